//! Writes the nodes of a listing in order, in one walk of the tree. An edge to a node that does not
//! exist yet stays loose until that node begins.

use cranelift_entity::{EntitySet, PrimaryMap};
use smallvec::{SmallVec, smallvec};

use super::{Construct, Exit, Listing, Node, NodeData};
use crate::tree::Jumps;
use crate::{Block, Cfg, End, Jump, Sequence, Statement, Structured, Test};

/// A conditional jump needs no merge block, but readers nest all that follows one without it.
/// A loop gets this many.
const BARE_JUMPS: u32 = 8;

type LoopTest<'a> = &'a dyn Fn(Block, &Sequence<Jump>) -> bool;

impl<'a> Listing<'a> {
    pub(super) fn write(cfg: &Cfg, structured: &'a Structured, has_idle_exit: LoopTest) -> Self {
        let nodes = PrimaryMap::with_capacity(cfg.block_count() + cfg.block_count() / 2);
        let homes = vec![(Node::default(), 0); cfg.block_count()];
        let blocks = Vec::with_capacity(cfg.order().len());
        let listing = Self { structured, nodes, blocks, homes, idle: EntitySet::new() };
        let mut writer =
            Writer { cfg, has_idle_exit, listing, innermost: Open::default(), last_merge: None };
        writer.start([]);
        writer.sequence(&structured.body);
        writer.listing
    }
}

/// A node and the index of a target of its that does not exist yet.
type Loose = (Node, usize);
type Edges = SmallVec<[Loose; 2]>;

/// The loop that is being written.
#[derive(Default)]
struct Open {
    header: Option<Node>,
    breaks: Edges,
    continues: Edges,
    bare_jumps: u32,
}

struct Writer<'a, 'c> {
    cfg: &'c Cfg,
    has_idle_exit: LoopTest<'c>,
    listing: Listing<'a>,
    innermost: Open,
    last_merge: Option<Node>,
}

impl<'a> Writer<'a, '_> {
    fn current(&self) -> Node {
        Node(self.listing.nodes.len() as u32 - 1)
    }

    /// Begins a node that these edges lead to.
    fn start(&mut self, edges: impl IntoIterator<Item = Loose>) -> Node {
        let end = self.listing.blocks.len() as u32;
        let node = self.listing.nodes.push(NodeData { blocks: end..end, ..NodeData::default() });
        for (from, index) in edges {
            self.listing.nodes[from].targets[index] = node;
        }
        node
    }

    fn start_merge(&mut self, edges: Edges) -> Node {
        let merge = self.start(edges);
        *self.last_merge.insert(merge)
    }

    /// Ends the current node, and gives it.
    fn end(&mut self, exit: Exit<'a>, targets: usize) -> Node {
        let node = self.current();
        let data = &mut self.listing.nodes[node];
        (data.exit, data.targets) = (exit, smallvec![node; targets]);
        node
    }

    fn end_with_jump(&mut self) -> Loose {
        (self.end(Exit::Jump, 1), 0)
    }

    /// Ends a node that can be the header of a selection, which that of a loop cannot.
    fn end_with_selection(&mut self, exit: Exit<'a>, targets: usize) -> Node {
        if self.innermost.header == Some(self.current()) {
            let edge = self.end_with_jump();
            self.start([edge]);
        }
        self.end(exit, targets)
    }

    fn run(&mut self, block: Block) {
        let node = self.current();
        self.listing.homes[block.index()] = (node, self.listing.blocks.len() as u32);
        self.listing.blocks.push(block);
        self.listing.nodes[node].blocks.end += 1;
    }

    fn jump(&mut self, jump: Jump, edge: Loose) {
        match jump {
            Jump::Break => self.innermost.breaks.push(edge),
            Jump::Continue => self.innermost.continues.push(edge),
        }
    }

    /// Writes a sequence from the current node on, and gives the edge that falls out of it.
    fn sequence<J: Jumps>(&mut self, sequence: &'a Sequence<J>) -> Option<Loose> {
        for statement in &sequence.statements {
            match statement {
                Statement::Run(block) => self.run(*block),
                Statement::If(test, arms) => self.conditional(test, arms),
                Statement::Switch { cases, default } => {
                    let tests = cases.iter().map(|case| &case.0).collect();
                    let header = self.end_with_selection(Exit::Switch(tests), cases.len() + 1);
                    let arms = cases.iter().map(|case| &case.1).zip(1..).chain([(default, 0)]);
                    let fallen =
                        arms.filter_map(|(arm, index)| self.arm(arm, (header, index))).collect();
                    self.merge(header, fallen);
                }
                Statement::Loop { header, body, latch } => self.repeat(*header, body, *latch),
            }
        }
        match sequence.end {
            End::Fall => return Some(self.end_with_jump()),
            End::Jump(jump) => {
                let edge = self.end_with_jump();
                self.jump(jump.jump(), edge);
            }
            End::Leave(block) => _ = self.end(Exit::Leave(block), 0),
            End::Unreachable => {}
        }
        None
    }

    fn arm<J: Jumps>(&mut self, arm: &'a Sequence<J>, edge: Loose) -> Option<Loose> {
        self.start([edge]);
        self.sequence(arm)
    }

    fn merge(&mut self, header: Node, fallen: Edges) {
        let merge = self.start_merge(fallen);
        self.listing.nodes[header].construct = Some(Construct::Selection { merge });
    }

    fn conditional<J: Jumps>(&mut self, test: &'a Test, arms: &'a [Sequence<J>; 2]) {
        let is_bare = arms.iter().all(|arm| arm.statements.is_empty())
            && self.innermost.bare_jumps < BARE_JUMPS;
        let header = match is_bare {
            true => self.end(Exit::If(test), 2),
            false => self.end_with_selection(Exit::If(test), 2),
        };
        let mut fallen = Edges::new();
        for (index, arm) in arms.iter().enumerate() {
            match (&arm.statements[..], arm.end) {
                ([], End::Fall) => fallen.push((header, index)),
                ([], End::Jump(jump)) => self.jump(jump.jump(), (header, index)),
                _ => fallen.extend(self.arm(arm, (header, index))),
            }
        }
        if is_bare {
            self.innermost.bare_jumps += 1;
            self.start(fallen);
        } else {
            self.merge(header, fallen);
        }
    }

    fn repeat(&mut self, header: Block, body: &'a Sequence<Jump>, latch: Option<Block>) {
        let entry = self.end_with_jump();
        let top = self.start([entry]);
        let outer =
            std::mem::replace(&mut self.innermost, Open { header: Some(top), ..Open::default() });
        if (self.has_idle_exit)(header, body) {
            self.listing.idle.insert(top);
            self.end(Exit::Idle, 2);
            self.jump(Jump::Break, (top, 0));
            self.start([(top, 1)]);
        }
        let fallen = self.sequence(body);
        let Open { breaks, mut continues, .. } = std::mem::replace(&mut self.innermost, outer);
        let last = self.current();
        let last_will_do = fallen.is_some()
            && continues.is_empty()
            && last != top
            && Some(last) != self.last_merge
            && self.listing.blocks(last).iter().all(|&block| self.cfg.fits_latch(block));
        if !last_will_do {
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
