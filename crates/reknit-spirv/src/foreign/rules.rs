//! Tests whether a function is validly structured as it stands, so that it can be kept word for
//! word. The rules are those of section 2.11 of the SPIR-V specification, as spirv-val reads them.
//!
//! Dominance here is *structural*: a header also has edges to its merge block and its continue
//! target. Both are then its children in the dominator tree, and one pass over that tree gives each
//! block its construct. A second pass checks that each branch stays in its construct, or leaves it
//! in one of the ways that are allowed.
//!
//! No reason is needed for a failure, so each check returns an `Option<()>`, and `?` ends the test
//! at the first rule that is broken.

use reknit_cfg::{Block, Cfg, Dominators};
use rustc_hash::FxHashMap;
use spirv::Op;

use super::function::{Body, Merge};
use super::module::Module;

/// SPIR-V's limit on the nesting of constructs.
const DEEPEST: u32 = 1023;
/// The version word of SPIR-V 1.6.
const VERSION_1_6: u32 = 0x0001_0600;

/// A construct, named by its header.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Construct {
    /// What lies outside all constructs.
    #[default]
    Function,
    /// The arms of an `if`.
    Selection(Block),
    /// One case of a switch.
    Case { header: Block, first: Block },
    /// A loop's body, without its continue construct.
    Loop(Block),
    /// The blocks of a loop from its continue target to its back edge.
    Continue(Block),
}

/// The constructs around a block or a branch.
#[derive(Clone, Copy, Default)]
struct Nesting {
    /// The innermost construct.
    construct: Construct,
    /// The header of the innermost loop, unless its continue construct is nearer.
    loop_header: Option<Block>,
    /// The header of the innermost switch, unless a loop is nearer.
    switch_header: Option<Block>,
    /// Whether a continue construct is around it, at any distance.
    is_in_continue: bool,
    /// How many constructs are around it.
    depth: u32,
}

/// The checks that need the structural dominator tree.
struct Checker<'a> {
    module: &'a Module<'a>,
    body: &'a Body,
    /// The graph with the edges from each header to its merge block and its continue target.
    structural: Cfg,
    /// The dominators in that graph.
    dominators: Dominators,
    /// The nesting of each block, without the construct that it is the header of.
    nestings: Vec<Nesting>,
    /// For the first block of each case, the header of its switch.
    switches: Vec<Option<Block>>,
}

/// For the first block of each case that falls through, that of the case which it falls into.
type Fallthroughs = FxHashMap<Block, Block>;

/// `Some` if a rule holds, so that `?` can end the check.
fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

/// Whether a function obeys all the rules. `cfg` is its graph.
pub(super) fn hold(module: &Module, body: &Body, cfg: &Cfg) -> bool {
    check(module, body, cfg).is_some()
}

fn check(module: &Module, body: &Body, cfg: &Cfg) -> Option<()> {
    require(!body.has_stray_merge)?;
    let count = body.blocks.len();
    let edges = structural_edges(body);
    let structural = Cfg::from_edges(count, cfg.entry(), &edges);
    selections_are_declared(module, body, &structural)?;
    blocks_fit(module, body)?;
    if structural.order().len() < count {
        cycles_have_headers(body, edges)?;
    }
    // In the module, each block must stand after its dominator in the real graph.
    let real = Dominators::new(cfg);
    require(cfg.order().iter().all(|&block| real.parent(block) < Some(block)))?;

    let mut checker = Checker {
        module,
        body,
        dominators: Dominators::new(&structural),
        structural,
        nestings: vec![Nesting::default(); count],
        switches: vec![None; count],
    };
    checker.nest()?;
    checker.branches()
}

/// The real edges, and those from each header to its continue target and its merge block. A search
/// takes a block's last edge first, and this order makes it the same search as spirv-val's.
fn structural_edges(body: &Body) -> Vec<(Block, Block)> {
    let mut edges = Vec::new();
    for (from, data) in blocks(body).zip(&body.blocks) {
        edges.extend(data.targets.iter().rev().map(|&to| (from, to)));
        if let Some(merge) = data.merge {
            if let Some(continue_target) = merge.continue_target {
                edges.push((from, continue_target));
            }
            edges.push((from, merge.block));
        }
    }
    edges
}

fn blocks(body: &Body) -> impl DoubleEndedIterator<Item = Block> + use<> {
    (0..body.blocks.len()).map(Block::new)
}

fn is_switch(module: &Module, body: &Body, block: Block) -> bool {
    module.at(body[block].terminator).is(Op::Switch)
}

/// A switch needs a selection merge. A conditional branch needs one too, unless at most one of its
/// targets is new: not named by any branch or merge instruction up to here.
fn selections_are_declared(module: &Module, body: &Body, structural: &Cfg) -> Option<()> {
    let mut seen = vec![false; body.blocks.len()];
    for &block in structural.order() {
        let data = &body[block];
        if let Some(merge) = data.merge {
            seen[merge.block.index()] = true;
            if let Some(continue_target) = merge.continue_target {
                seen[continue_target.index()] = true;
            }
        }
        let is_switch = is_switch(module, body, block);
        if is_switch || data.targets.len() > 1 {
            let mut new_targets = 0;
            for target in &data.targets {
                if !seen[target.index()] {
                    seen[target.index()] = true;
                    new_targets += 1;
                }
            }
            let declares_selection = data.merge.is_some() && !data.declares_loop();
            require(declares_selection || !is_switch && new_targets < 2)?;
        }
    }
    Some(())
}

/// The rules that hold for unreachable blocks too.
fn blocks_fit(module: &Module, body: &Body) -> Option<()> {
    let count = body.blocks.len();
    let mut is_merge = vec![false; count];
    // Under maximal reconvergence, only merge blocks and these may have several predecessors: loop
    // headers, continue targets and the targets of a switch.
    let mut may_join = vec![false; count];
    let mut first_predecessor = vec![None; count];
    let mut joins = Vec::new();
    for (block, data) in blocks(body).zip(&body.blocks) {
        if let Some(Merge { block: merge, continue_target }) = data.merge {
            require(merge != block && continue_target != Some(merge))?;
            // No block is the merge block of two headers.
            require(!is_merge[merge.index()])?;
            is_merge[merge.index()] = true;
            if let Some(continue_target) = continue_target {
                may_join[block.index()] = true;
                may_join[continue_target.index()] = true;
            }
        }
        let is_switch = is_switch(module, body, block);
        if !is_switch && let [yes, no] = data.targets[..] {
            // SPIR-V 1.6 and maximal reconvergence each forbid two equal targets.
            require(yes != no || module.words[1] < VERSION_1_6 && !body.is_maximal)?;
        }
        for target in data.targets.iter().map(|target| target.index()) {
            // No branch may lead to the entry.
            require(target != 0)?;
            may_join[target] |= is_switch;
            if *first_predecessor[target].get_or_insert(block) != block {
                joins.push(target);
            }
        }
    }
    require(!body.is_maximal || joins.iter().all(|&join| is_merge[join] || may_join[join]))
}

/// Even in unreachable code, a back edge must lead to a loop header.
fn cycles_have_headers(body: &Body, mut edges: Vec<(Block, Block)>) -> Option<()> {
    // A new root leads to every block, so that one search reaches them all.
    let root = Block::new(body.blocks.len());
    let mut is_target = vec![false; root.index()];
    for &(_, to) in &edges {
        is_target[to.index()] = true;
    }
    // The search takes the last edge first. So it starts from the blocks that nothing leads to, in
    // order, and only then enters the cycles that are left.
    let from_root = |block: Block| (root, block);
    edges.extend(blocks(body).rev().filter(|block| is_target[block.index()]).map(from_root));
    edges.extend(blocks(body).rev().filter(|block| !is_target[block.index()]).map(from_root));
    let all = Cfg::from_edges(root.index() + 1, root, &edges);
    let is_forward = |from: Block, to: Block| all.rank(to) > all.rank(from);
    require(edges.iter().all(|&(from, to)| is_forward(from, to) || body[to].declares_loop()))
}

impl Checker<'_> {
    fn merge(&self, header: Block) -> Option<Block> {
        self.body[header].merge.map(|merge| merge.block)
    }

    fn continue_target(&self, header: Block) -> Option<Block> {
        self.body[header].merge?.continue_target
    }

    /// The nesting of the branch from `block` to `target`. If `block` is a header, the branch is
    /// inside its construct.
    fn nesting_of_branch(&self, block: Block, target: Block) -> Nesting {
        let outer = self.nestings[block.index()];
        let Some(merge) = self.body[block].merge else { return outer };
        let inner = Nesting { depth: outer.depth + 1, ..outer };
        if merge.continue_target == Some(block) {
            self.nesting_of_continue(block)
        } else if merge.continue_target.is_some() {
            let construct = Construct::Loop(block);
            Nesting { construct, loop_header: Some(block), switch_header: None, ..inner }
        } else if is_switch(self.module, self.body, block) {
            let construct = Construct::Case { header: block, first: target };
            Nesting { construct, switch_header: Some(block), ..inner }
        } else {
            Nesting { construct: Construct::Selection(block), ..inner }
        }
    }

    /// The nesting inside a loop's continue construct.
    fn nesting_of_continue(&self, header: Block) -> Nesting {
        Nesting {
            construct: Construct::Continue(header),
            loop_header: None,
            switch_header: None,
            is_in_continue: true,
            depth: self.nestings[header.index()].depth + 1,
        }
    }

    /// Gives each block its nesting, from the top of the dominator tree down. A header must be the
    /// immediate dominator of its merge block, its continue target and its cases.
    fn nest(&mut self) -> Option<()> {
        for &block in self.structural.order() {
            let is_child = |other: Block| self.dominators.parent(other) == Some(block);
            let merge = self.merge(block);
            let continue_target = self.continue_target(block);
            require(merge.is_none_or(is_child))?;
            require(continue_target.is_none_or(|target| target == block || is_child(target)))?;
            let is_switch = is_switch(self.module, self.body, block);
            if is_switch {
                for &case in &self.body[block].targets {
                    require(is_child(case))?;
                    // A case that leads straight to the merge block has no construct of its own.
                    self.switches[case.index()] = (Some(case) != merge).then_some(block);
                }
            }
            for child in self.dominators.children(block) {
                let nesting = if Some(child) == merge {
                    self.nestings[block.index()]
                } else if Some(child) == continue_target {
                    self.nesting_of_continue(block)
                } else {
                    // A loop that is its own continue target must be a single block.
                    require(continue_target != Some(block))?;
                    // Any other child of a switch would be a block that several cases share.
                    require(!is_switch || self.switches[child.index()].is_some())?;
                    self.nesting_of_branch(block, child)
                };
                require(nesting.depth <= DEEPEST)?;
                self.nestings[child.index()] = nesting;
            }
        }
        Some(())
    }

    /// Checks every branch, and then what the branches of each switch and each loop add up to.
    fn branches(&self) -> Option<()> {
        // For the header of each loop, the block that has its back edge.
        let mut latches = FxHashMap::default();
        let mut falls = Fallthroughs::default();
        for &from in self.structural.order() {
            let targets = &self.body[from].targets;
            // Every path through a continue construct ends in its back edge.
            require(!targets.is_empty() || !self.nestings[from.index()].is_in_continue)?;
            for &to in targets {
                if self.structural.rank(to) > self.structural.rank(from) {
                    self.forward_edge(from, to, &mut falls)?;
                    continue;
                }
                // A loop has one back edge. It comes from the continue construct, from a block
                // whose only other target may be the loop's merge block.
                require(self.nesting_of_branch(from, to).construct == Construct::Continue(to))?;
                require(targets.iter().all(|&other| other == to || Some(other) == self.merge(to)))?;
                require(*latches.entry(to).or_insert(from) == from)?;
            }
        }
        // No two cases fall into the same one.
        let mut fallen_into: Vec<Block> = falls.values().copied().collect();
        fallen_into.sort_unstable();
        require(fallen_into.windows(2).all(|pair| pair[0] != pair[1]))?;
        for &block in self.structural.order() {
            if is_switch(self.module, self.body, block) {
                falls_in_order(&self.body[block].targets, &falls)?;
            } else if self.body[block].declares_loop() {
                require(latches.contains_key(&block))?;
            }
        }
        Some(())
    }

    /// Checks an edge that is no back edge. If it falls from one case into another, that is
    /// recorded.
    fn forward_edge(&self, from: Block, to: Block, falls: &mut Fallthroughs) -> Option<()> {
        let Nesting { construct, loop_header, switch_header, .. } =
            self.nesting_of_branch(from, to);
        let is_merge_of = |header: Block| self.merge(header) == Some(to);
        let stays = construct == self.nestings[to.index()].construct;
        let breaks = loop_header.is_some_and(is_merge_of) || switch_header.is_some_and(is_merge_of);
        let continues = loop_header.is_some_and(|header| self.continue_target(header) == Some(to));
        if stays || breaks || continues {
            return Some(());
        }
        match construct {
            Construct::Selection(header) => require(is_merge_of(header)),
            // Only the block with the back edge may leave the loop from its continue construct.
            Construct::Continue(header) => {
                require(is_merge_of(header) && self.body[from].targets.contains(&header))
            }
            // A case may fall into one other case of the same switch.
            Construct::Case { header, first } => {
                require(self.switches[to.index()] == Some(header))?;
                require(*falls.entry(first).or_insert(to) == to)
            }
            Construct::Function | Construct::Loop(_) => None,
        }
    }
}

/// A case may fall only into the next in the switch's list. It may do that by way of the default,
/// if the default is not also listed as a case. `targets` are the default and then the cases.
fn falls_in_order(targets: &[Block], falls: &Fallthroughs) -> Option<()> {
    let default = targets[0];
    let cases = &targets[1..];
    let is_default_listed = cases.contains(&default);
    // Values in a row that have the same target count as one case.
    let mut cases = cases.chunk_by(Block::eq).map(|run| run[0]).peekable();
    while let Some(case) = cases.next() {
        let mut into = falls.get(&case);
        if into == Some(&default) && !is_default_listed {
            into = falls.get(&default);
        }
        require(into.is_none() || into == cases.peek())?;
    }
    Some(())
}
