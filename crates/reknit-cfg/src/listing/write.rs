//! Writes the nodes of a listing in order, in one walk of the structured tree.
//!
//! There is always a current node, the last one, which takes the blocks that run next. A branch
//! ends it, mostly before its targets exist. Such an edge stays *loose*, and is handed around
//! until the node that it leads to begins.

use cranelift_entity::{EntitySet, PrimaryMap};
use smallvec::{SmallVec, smallvec};

use super::{Construct, Exit, Home, Listing, Node, NodeData};
use crate::tree::Jumps;
use crate::{Block, Cfg, End, Jump, Sequence, Statement, Structured, Test};

/// How many conditional jumps of one loop may be *bare*, that is, written without a merge block.
/// SPIR-V needs none for them, but readers then nest all the code that follows.
const MOST_BARE_JUMPS: u32 = 8;

/// A question about a loop, given its header and its body.
type LoopTest<'a> = &'a dyn Fn(Block, &Sequence<Jump>) -> bool;

impl<'a> Listing<'a> {
    pub(super) fn write(cfg: &Cfg, structured: &'a Structured, has_idle_exit: LoopTest) -> Self {
        let listing = Self {
            structured,
            nodes: PrimaryMap::with_capacity(cfg.block_count() + cfg.block_count() / 2),
            homes: vec![Home::default(); cfg.block_count()],
            blocks: Vec::with_capacity(cfg.order().len()),
            idle: EntitySet::new(),
        };
        let innermost = OpenLoop::default();
        let mut writer = Writer { cfg, has_idle_exit, listing, innermost, last_merge: None };
        writer.start([]);
        writer.write_sequence(&structured.body);
        writer.listing
    }
}

/// An edge whose target does not exist yet.
#[derive(Clone, Copy)]
struct LooseEdge {
    from: Node,
    /// Which of that node's targets it is.
    index: usize,
}

type LooseEdges = SmallVec<[LooseEdge; 2]>;

/// A loop whose body is being written.
#[derive(Default)]
struct OpenLoop {
    /// Its first node; `None` outside all loops.
    header: Option<Node>,
    /// The edges to its merge block.
    breaks: LooseEdges,
    /// The edges to its continue target.
    continues: LooseEdges,
    /// How many bare jumps it has so far.
    bare_jumps: u32,
}

struct Writer<'a, 'c> {
    cfg: &'c Cfg,
    has_idle_exit: LoopTest<'c>,
    listing: Listing<'a>,
    innermost: OpenLoop,
    /// The latest node that is the merge block of some construct.
    last_merge: Option<Node>,
}

impl<'a> Writer<'a, '_> {
    fn current(&self) -> Node {
        Node(self.listing.nodes.len() as u32 - 1)
    }

    /// Begins a node that these edges lead to.
    fn start(&mut self, edges: impl IntoIterator<Item = LooseEdge>) -> Node {
        let end = self.listing.blocks.len() as u32;
        let node = self.listing.nodes.push(NodeData { blocks: end..end, ..NodeData::default() });
        for LooseEdge { from, index } in edges {
            self.listing.nodes[from].targets[index] = node;
        }
        node
    }

    /// Begins a merge block that these edges lead to.
    fn start_merge(&mut self, edges: LooseEdges) -> Node {
        let merge = self.start(edges);
        self.last_merge = Some(merge);
        merge
    }

    /// Ends the current node with so many loose edges, and gives it.
    fn end(&mut self, exit: Exit<'a>, target_count: usize) -> Node {
        let node = self.current();
        let data = &mut self.listing.nodes[node];
        data.exit = exit;
        // The node stands in for its targets until they exist.
        data.targets = smallvec![node; target_count];
        node
    }

    fn end_with_jump(&mut self) -> LooseEdge {
        LooseEdge { from: self.end(Exit::Jump, 1), index: 0 }
    }

    /// Ends the current node as the header of a selection. A node heads only one construct, so if
    /// it is a loop's header, the selection gets a node of its own.
    fn end_with_selection(&mut self, exit: Exit<'a>, target_count: usize) -> Node {
        if self.innermost.header == Some(self.current()) {
            let edge = self.end_with_jump();
            self.start([edge]);
        }
        self.end(exit, target_count)
    }

    /// Adds a block to the current node.
    fn run(&mut self, block: Block) {
        let node = self.current();
        let position = self.listing.blocks.len() as u32;
        self.listing.homes[block.index()] = Home { node, position };
        self.listing.blocks.push(block);
        self.listing.nodes[node].blocks.end += 1;
    }

    /// Makes an edge a `break` or a `continue` of the innermost loop.
    fn jump(&mut self, jump: Jump, edge: LooseEdge) {
        match jump {
            Jump::Break => self.innermost.breaks.push(edge),
            Jump::Continue => self.innermost.continues.push(edge),
        }
    }

    /// Writes a sequence from the current node on, and gives the edge that falls out of it.
    fn write_sequence<J: Jumps>(&mut self, sequence: &'a Sequence<J>) -> Option<LooseEdge> {
        for statement in &sequence.statements {
            match statement {
                Statement::Run(block) => self.run(*block),
                Statement::If(test, arms) => self.write_if(test, arms),
                Statement::Switch { cases, default } => self.write_switch(cases, default),
                Statement::Loop { header, body, latch } => self.write_loop(*header, body, *latch),
            }
        }
        match sequence.end {
            End::Fall => return Some(self.end_with_jump()),
            End::Jump(jump) => {
                let edge = self.end_with_jump();
                self.jump(jump.jump(), edge);
            }
            End::Leave(block) => {
                self.end(Exit::Leave(block), 0);
            }
            // That is the exit which a node starts with.
            End::Unreachable => {}
        }
        None
    }

    /// Writes a sequence from a new node on, which `edge` leads to. If an edge falls out of it,
    /// that joins `fallen`.
    fn write_arm<J: Jumps>(
        &mut self,
        arm: &'a Sequence<J>,
        edge: LooseEdge,
        fallen: &mut LooseEdges,
    ) {
        self.start([edge]);
        if let Some(edge) = self.write_sequence(arm) {
            fallen.push(edge);
        }
    }

    /// Begins the merge block of a selection, given the edges that fell out of its arms.
    fn close_selection(&mut self, header: Node, fallen: LooseEdges) {
        let merge = self.start_merge(fallen);
        self.listing.nodes[header].construct = Some(Construct::Selection { merge });
    }

    fn write_if<J: Jumps>(&mut self, test: &'a Test, arms: &'a [Sequence<J>; 2]) {
        let is_bare = arms.iter().all(|arm| arm.statements.is_empty())
            && self.innermost.bare_jumps < MOST_BARE_JUMPS;
        let header = if is_bare {
            self.end(Exit::If(test), 2)
        } else {
            self.end_with_selection(Exit::If(test), 2)
        };
        let mut fallen = LooseEdges::new();
        for (index, arm) in arms.iter().enumerate() {
            let edge = LooseEdge { from: header, index };
            // An arm that only falls out or jumps needs no node.
            match (&arm.statements[..], arm.end) {
                ([], End::Fall) => fallen.push(edge),
                ([], End::Jump(jump)) => self.jump(jump.jump(), edge),
                _ => self.write_arm(arm, edge, &mut fallen),
            }
        }
        if is_bare {
            self.innermost.bare_jumps += 1;
            self.start(fallen);
        } else {
            self.close_selection(header, fallen);
        }
    }

    fn write_switch<J: Jumps>(
        &mut self,
        cases: &'a [(Test, Sequence<J>)],
        default: &'a Sequence<J>,
    ) {
        let tests = cases.iter().map(|(test, _)| test).collect();
        let header = self.end_with_selection(Exit::Switch(tests), cases.len() + 1);
        let mut fallen = LooseEdges::new();
        // The default is the first of the targets, but is written last.
        for (index, (_, case)) in cases.iter().enumerate() {
            self.write_arm(case, LooseEdge { from: header, index: index + 1 }, &mut fallen);
        }
        self.write_arm(default, LooseEdge { from: header, index: 0 }, &mut fallen);
        self.close_selection(header, fallen);
    }

    fn write_loop(&mut self, header: Block, body: &'a Sequence<Jump>, latch: Option<Block>) {
        let entry = self.end_with_jump();
        let top = self.start([entry]);
        let this_loop = OpenLoop { header: Some(top), ..OpenLoop::default() };
        let outer = std::mem::replace(&mut self.innermost, this_loop);
        if (self.has_idle_exit)(header, body) {
            self.listing.idle.insert(top);
            self.end(Exit::Idle, 2);
            self.jump(Jump::Break, LooseEdge { from: top, index: 0 });
            self.start([LooseEdge { from: top, index: 1 }]);
        }
        let fallen = self.write_sequence(body);
        let OpenLoop { breaks, mut continues, .. } = std::mem::replace(&mut self.innermost, outer);

        // The body's last node can be the continue target if every iteration ends in it, it has no
        // other role, and its code may stand there. Otherwise that takes a new node.
        let last = self.current();
        let last_is_continue_target = fallen.is_some()
            && continues.is_empty()
            && last != top
            && Some(last) != self.last_merge
            && self.listing.blocks(last).iter().all(|&block| self.cfg.fits_latch(block));
        if !last_is_continue_target {
            continues.extend(fallen);
            self.start(continues);
        }
        if let Some(block) = latch {
            self.run(block);
        }
        let latch = self.end(Exit::Jump, 1);
        self.listing.nodes[latch].targets[0] = top;

        let merge = self.start_merge(breaks);
        self.listing.nodes[top].construct = Some(Construct::Loop { merge, latch, header });
    }
}
