//! The structured tree as a list of basic blocks with merge blocks and continue targets, which is
//! how SPIR-V spells it.
//!
//! The shapes keep to what every known consumer reads rightly: only loop headers, merge blocks
//! and continue targets have several predecessors; each case of a switch has a block of its own
//! and leaves through the merge block; a continue construct is one block with a plain branch.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::{SmallVec, smallvec};

use crate::tree::Jumps;
use crate::{Block, Cfg, End, Graph, Jump, Sequence, Statement, Structured, Test};

/// A conditional jump needs no merge block, but readers nest all that follows one without it.
/// A loop gets this many.
const BARE_JUMPS: u32 = 8;

/// A basic block of a [`Listing`]. The numbers give the order to write them in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Node(u32);
entity_impl!(Node, "n");

impl Node {
    /// The node's number.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The construct that a node is the header of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    /// An `if` or a switch.
    Selection {
        /// Where its arms meet.
        merge: Node,
    },
    /// A loop.
    Loop {
        /// Where its exits meet.
        merge: Node,
        /// Its continue target, which has the one back edge.
        latch: Node,
        /// Its first entry in the graph.
        header: Block,
    },
}

/// How a node picks among its targets.
#[derive(Clone, Debug, Default)]
pub enum Exit<'a> {
    /// It has one.
    Jump,
    /// The first if the test holds, else the second.
    If(&'a Test),
    /// The first unless a test holds; after it, one for each test.
    Switch(Vec<&'a Test>),
    /// Always the second; the first is its loop's merge block. See [`Listing::with_idle_exits`].
    Idle,
    /// It leaves the graph as this block does.
    Leave(Block),
    /// No lane gets here.
    #[default]
    Unreachable,
}

/// The contents of a node.
#[derive(Clone, Debug, Default)]
pub struct NodeData<'a> {
    pub(crate) blocks: Range<u32>,
    /// The construct that begins at its branch.
    pub construct: Option<Construct>,
    /// Its branch.
    pub exit: Exit<'a>,
    /// The targets of its branch, all different.
    pub targets: SmallVec<[Node; 2]>,
}

/// A structured graph. Node 0 is its entry, and every construct is a range of nodes.
#[derive(Clone, Debug)]
pub struct Listing<'a> {
    pub(crate) structured: &'a Structured,
    pub(crate) nodes: PrimaryMap<Node, NodeData<'a>>,
    pub(crate) blocks: Vec<Block>,
    /// For each block, its node and its index in `blocks`.
    homes: Vec<(Node, u32)>,
}

impl<'a> Listing<'a> {
    /// Lists the tree that [`structurize`](crate::structurize) gave for `cfg`.
    pub fn new(cfg: &Cfg, structured: &'a Structured) -> Self {
        Self::write(cfg, structured, None)
    }

    /// The same, but a loop begins with an exit that no lane takes, unless a real one comes after
    /// none but `quiet` blocks. All that the loop computes then leaves it through phis, which some
    /// drivers need. [`check`](crate::check) does not take such a listing.
    pub fn with_idle_exits(cfg: &Cfg, structured: &'a Structured, quiet: &[bool]) -> Self {
        Self::write(cfg, structured, Some(quiet))
    }

    fn write(cfg: &Cfg, structured: &'a Structured, quiet: Option<&[bool]>) -> Self {
        let nodes = PrimaryMap::with_capacity(cfg.block_count() + cfg.block_count() / 2);
        let homes = vec![(Node::default(), 0); cfg.block_count()];
        let listing = Self { structured, nodes, blocks: Vec::new(), homes };
        let mut writer =
            Writer { cfg, quiet, listing, innermost: Open::default(), last_merge: None };
        writer.start([]);
        writer.sequence(&structured.body);
        writer.listing
    }

    /// The nodes, in order.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = (Node, &NodeData<'a>)> {
        self.nodes.iter()
    }

    /// The blocks that run in a node, in order.
    pub fn blocks(&self, node: Node) -> &[Block] {
        let Range { start, end } = self.nodes[node].blocks;
        &self.blocks[start as usize..end as usize]
    }

    /// The node that a reachable block runs in.
    pub fn home(&self, block: Block) -> Node {
        self.homes[block.index()].0
    }

    /// How many blocks stand before a reachable block.
    pub fn position(&self, block: Block) -> usize {
        self.homes[block.index()].1 as usize
    }

    /// See [`Structured::labels`].
    pub fn labels(&self, block: Block) -> &'a [(Block, u32)] {
        self.structured.labels(block)
    }
}

impl<'a> std::ops::Index<Node> for Listing<'a> {
    type Output = NodeData<'a>;

    fn index(&self, node: Node) -> &NodeData<'a> {
        &self.nodes[node]
    }
}

/// The nodes as a graph, each as the block with its number.
impl Graph for Listing<'_> {
    fn block_count(&self) -> usize {
        self.nodes.len()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.nodes[Node(block.as_u32())].targets.iter().map(|node| Block::new(node.index()))
    }
}

/// A node and the index of a target of its that does not exist yet.
type Loose = (Node, usize);

/// The loop that is being written.
#[derive(Default)]
struct Open {
    header: Option<Node>,
    breaks: Vec<Loose>,
    continues: Vec<Loose>,
    bare_jumps: u32,
}

struct Writer<'a, 'c> {
    cfg: &'c Cfg,
    quiet: Option<&'c [bool]>,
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
        edges.into_iter().for_each(|(from, index)| self.listing.nodes[from].targets[index] = node);
        node
    }

    fn start_merge(&mut self, edges: Vec<Loose>) -> Node {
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

    fn merge(&mut self, header: Node, fallen: Vec<Loose>) {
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
        let mut fallen = Vec::new();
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
        if self.quiet.is_some_and(|quiet| !tests_first(body, quiet)) {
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
            && self.listing.blocks(last).iter().all(|block| self.cfg.fits_latch[block.index()]);
        if !last_will_do {
            continues.extend(fallen);
            self.start(continues);
        }
        latch.into_iter().for_each(|block| self.run(block));
        let latch = self.end(Exit::Jump, 1);
        self.listing.nodes[latch].targets[0] = top;
        let merge = self.start_merge(breaks);
        self.listing.nodes[top].construct = Some(Construct::Loop { merge, latch, header });
    }
}

/// Whether a loop's body may break before it has run any but quiet blocks.
fn tests_first(body: &Sequence<Jump>, quiet: &[bool]) -> bool {
    let is_quiet =
        |s: &&Statement<Jump>| matches!(s, Statement::Run(block) if quiet[block.index()]);
    let Some(Statement::If(_, arms)) = body.statements.iter().find(|s| !is_quiet(s)) else {
        return false;
    };
    arms.iter().any(|arm| arm.end == End::Jump(Jump::Break))
}
