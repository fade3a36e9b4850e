//! Whether a function is validly structured as it stands: section 2.11 of the SPIR-V
//! specification, as spirv-val reads it, in one pass over the dominator tree.
//!
//! Dominance here is *structural*: a header also has edges to its merge block and its continue
//! target. Both are then its children in the tree, and the tree gives each block its construct.

use reknit_cfg::{Block, Cfg, Dominators};
use rustc_hash::FxHashMap;
use spirv::Op;

use super::function::{Body, Merge};
use super::module::Module;

const DEEPEST: u32 = 1023;
const VERSION_1_6: u32 = 0x0001_0600;

/// A construct, named by its header.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Construct {
    #[default]
    Function,
    Selection(Block),
    /// With the case's first block.
    Case(Block, Block),
    Loop(Block),
    Continue(Block),
}

/// Where a block or a branch stands.
#[derive(Clone, Copy, Default)]
struct Scope {
    construct: Construct,
    /// The innermost loop, unless its continue construct is nearer.
    repeat: Option<Block>,
    /// The innermost switch, unless a loop is nearer.
    switch: Option<Block>,
    /// Whether a continue construct is around it, at any distance.
    continues: bool,
    depth: u32,
}

struct Rules<'a> {
    module: &'a Module<'a>,
    body: &'a Body,
    structural: Cfg,
    dominators: Dominators,
    /// Each block's scope, its own construct left out.
    scopes: Vec<Scope>,
    /// The switch that each case begins at.
    switches: Vec<Option<Block>>,
}

/// `Some` if a rule holds, so that `?` can end the check.
fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

/// `cfg` is that of `body`.
pub(super) fn hold(module: &Module, body: &Body, cfg: &Cfg) -> bool {
    check(module, body, cfg).is_some()
}

fn check(module: &Module, body: &Body, cfg: &Cfg) -> Option<()> {
    require(!body.has_stray_merge)?;
    let count = body.blocks.len();
    // A search takes the last edge first; this order makes it spirv-val's search.
    let mut edges = Vec::new();
    for (from, data) in blocks(body).zip(&body.blocks) {
        let declared = data.merge.into_iter().flat_map(|merge| [merge.next, Some(merge.block)]);
        edges.extend(
            data.targets.iter().rev().copied().chain(declared.flatten()).map(|to| (from, to)),
        );
    }
    let structural = Cfg::from_edges(count, cfg.entry(), &edges);
    selections_are_declared(module, body, &structural)?;
    blocks_fit(module, body)?;
    if structural.order().len() < count {
        cycles_have_headers(body, edges)?;
    }
    let real = Dominators::new(cfg);
    require(cfg.order().iter().all(|&block| real.parent(block) < Some(block)))?;

    let dominators = Dominators::new(&structural);
    let (scopes, switches) = (vec![Scope::default(); count], vec![None; count]);
    let mut rules = Rules { module, body, structural, dominators, scopes, switches };
    rules.nest()?;
    rules.branches()
}

fn blocks(body: &Body) -> impl DoubleEndedIterator<Item = Block> + use<> {
    (0..body.blocks.len()).map(Block::new)
}

fn is_switch(module: &Module, body: &Body, block: Block) -> bool {
    module.at(body[block].terminator).is(Op::Switch)
}

fn is_loop(body: &Body, block: Block) -> bool {
    body[block].merge.is_some_and(|merge| merge.next.is_some())
}

/// A branch without a selection merge may open one new path at most.
fn selections_are_declared(module: &Module, body: &Body, structural: &Cfg) -> Option<()> {
    let mut seen = vec![false; body.blocks.len()];
    let mut is_new = |block: &Block| !std::mem::replace(&mut seen[block.index()], true);
    for &block in structural.order() {
        let data = &body[block];
        if let Some(merge) = data.merge {
            for block in merge.next.iter().chain([&merge.block]) {
                is_new(block);
            }
        }
        let is_switch = is_switch(module, body, block);
        if is_switch || data.targets.len() > 1 {
            let new = data.targets.iter().filter(|target| is_new(target)).count();
            require(data.merge.is_some_and(|merge| merge.next.is_none()) || !is_switch && new < 2)?;
        }
    }
    Some(())
}

/// The rules that hold for unreachable blocks too.
fn blocks_fit(module: &Module, body: &Body) -> Option<()> {
    let count = body.blocks.len();
    let (mut is_merge, mut may_join) = (vec![false; count], vec![false; count]);
    let (mut source, mut joins) = (vec![None; count], Vec::new());
    for (block, data) in blocks(body).zip(&body.blocks) {
        if let Some(Merge { block: merge, next }) = data.merge {
            require(merge != block && next != Some(merge))?;
            require(!std::mem::replace(&mut is_merge[merge.index()], true))?;
            for b in next.iter().flat_map(|&next| [block, next]) {
                may_join[b.index()] = true;
            }
        }
        let is_switch = is_switch(module, body, block);
        if let (false, [yes, no]) = (is_switch, &data.targets[..]) {
            require(yes != no || module.words[1] < VERSION_1_6 && !body.is_maximal)?;
        }
        for target in data.targets.iter().map(|target| target.index()) {
            require(target != 0)?;
            may_join[target] |= is_switch;
            if *source[target].get_or_insert(block) != block {
                joins.push(target);
            }
        }
    }
    require(!body.is_maximal || joins.iter().all(|&join| is_merge[join] || may_join[join]))
}

/// Even in unreachable code, a back edge must lead to a loop header.
fn cycles_have_headers(body: &Body, mut edges: Vec<(Block, Block)>) -> Option<()> {
    let root = Block::new(body.blocks.len());
    let mut is_target = vec![false; root.index()];
    for edge in &edges {
        is_target[edge.1.index()] = true;
    }
    for targets in [true, false] {
        let starts = blocks(body).rev().filter(|block| is_target[block.index()] == targets);
        edges.extend(starts.map(|block| (root, block)));
    }
    let all = Cfg::from_edges(root.index() + 1, root, &edges);
    require(edges.iter().all(|&(from, to)| all.rank(to) > all.rank(from) || is_loop(body, to)))
}

impl Rules<'_> {
    fn merge(&self, header: Block) -> Option<Block> {
        self.body[header].merge.map(|merge| merge.block)
    }

    fn next(&self, header: Block) -> Option<Block> {
        self.body[header].merge?.next
    }

    /// The scope that `block`'s branch gives to `target`, unless it is a way out.
    fn inside(&self, block: Block, target: Block) -> Scope {
        let outer = self.scopes[block.index()];
        let Some(merge) = self.body[block].merge else { return outer };
        let inner = Scope { depth: outer.depth + 1, ..outer };
        if merge.next == Some(block) {
            self.continuing(block)
        } else if merge.next.is_some() {
            Scope { construct: Construct::Loop(block), repeat: Some(block), switch: None, ..inner }
        } else if is_switch(self.module, self.body, block) {
            Scope { construct: Construct::Case(block, target), switch: Some(block), ..inner }
        } else {
            Scope { construct: Construct::Selection(block), ..inner }
        }
    }

    fn continuing(&self, header: Block) -> Scope {
        let (construct, depth) =
            (Construct::Continue(header), self.scopes[header.index()].depth + 1);
        Scope { construct, repeat: None, switch: None, continues: true, depth }
    }

    /// Gives each block its scope.
    fn nest(&mut self) -> Option<()> {
        for &block in self.structural.order() {
            let is_child = |other: Block| self.dominators.parent(other) == Some(block);
            let (merge, next) = (self.merge(block), self.next(block));
            require(merge.is_none_or(is_child) && next.is_none_or(|b| b == block || is_child(b)))?;
            let is_switch = is_switch(self.module, self.body, block);
            if is_switch {
                for &case in &self.body[block].targets {
                    require(is_child(case))?;
                    // A case that leads straight to the merge block has no construct of its own.
                    self.switches[case.index()] = (Some(case) != merge).then_some(block);
                }
            }
            for child in self.dominators.children(block) {
                let scope = if Some(child) == merge {
                    self.scopes[block.index()]
                } else if Some(child) == next {
                    self.continuing(block)
                } else {
                    require(next != Some(block))?;
                    require(!is_switch || self.switches[child.index()].is_some())?;
                    self.inside(block, child)
                };
                require(scope.depth <= DEEPEST)?;
                self.scopes[child.index()] = scope;
            }
        }
        Some(())
    }

    fn branches(&self) -> Option<()> {
        let mut latches = FxHashMap::default();
        let mut falls = FxHashMap::default();
        for &from in self.structural.order() {
            let targets = &self.body[from].targets;
            // Every path through a continue construct ends in its back edge.
            require(!targets.is_empty() || !self.scopes[from.index()].continues)?;
            for &to in targets {
                let scope = self.inside(from, to);
                if self.structural.rank(to) <= self.structural.rank(from) {
                    require(scope.construct == Construct::Continue(to))?;
                    require(targets.iter().all(|&b| b == to || Some(b) == self.merge(to)))?;
                    require(*latches.entry(to).or_insert(from) == from)?;
                    continue;
                }
                let is_merge =
                    |header: Option<Block>| header.and_then(|h| self.merge(h)) == Some(to);
                let fits = scope.construct == self.scopes[to.index()].construct
                    || is_merge(scope.repeat)
                    || is_merge(scope.switch)
                    || scope.repeat.and_then(|header| self.next(header)) == Some(to);
                require(
                    fits || match scope.construct {
                        Construct::Selection(header) => is_merge(Some(header)),
                        Construct::Continue(header) => {
                            is_merge(Some(header)) && targets.contains(&header)
                        }
                        Construct::Case(header, case) => {
                            self.switches[to.index()] == Some(header)
                                && *falls.entry(case).or_insert(to) == to
                        }
                        Construct::Function | Construct::Loop(_) => false,
                    },
                )?;
            }
        }
        let mut falling: Vec<Block> = falls.values().copied().collect();
        falling.sort_unstable();
        require(falling.windows(2).all(|pair| pair[0] != pair[1]))?;
        require(self.structural.order().iter().all(|&block| {
            match is_switch(self.module, self.body, block) {
                true => falls_in_order(&self.body[block].targets, &falls),
                false => !is_loop(self.body, block) || latches.contains_key(&block),
            }
        }))
    }
}

/// A case may fall into the next in the list, directly or by way of an unlisted default.
fn falls_in_order(targets: &[Block], falls: &FxHashMap<Block, Block>) -> bool {
    let (default, cases) = (targets[0], &targets[1..]);
    let unlisted = Some(&default).filter(|default| !cases.contains(default));
    let mut runs = cases.chunk_by(Block::eq).map(|run| run[0]).peekable();
    std::iter::from_fn(|| Some((runs.next()?, runs.peek().copied()))).all(|(case, next)| {
        let into = falls.get(&case);
        let into = if into.is_some() && into == unlisted { falls.get(&default) } else { into };
        into.is_none_or(|&into| Some(into) == next)
    })
}
