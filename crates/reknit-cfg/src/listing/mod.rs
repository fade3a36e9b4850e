//! The structured tree as a list of basic blocks with merge blocks and continue targets, which is
//! how SPIR-V spells it.
//!
//! The shapes keep to what every known consumer reads rightly: only loop headers, merge blocks
//! and continue targets have several predecessors; each case of a switch has a block of its own
//! and leaves through the merge block; a continue construct is one block with a plain branch.

mod write;

use std::ops::Range;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use smallvec::SmallVec;

use crate::{Block, Cfg, Graph, Jump, Sequence, Structured, Test};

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
    /// The blocks that run in it, as a range of the listing's.
    pub(crate) blocks: Range<u32>,
    /// The construct that begins at its branch.
    pub construct: Option<Construct>,
    /// Its branch.
    pub exit: Exit<'a>,
    /// The targets of its branch, all different.
    pub targets: SmallVec<[Node; 2]>,
}

/// Where a block of the graph stands in a listing.
#[derive(Clone, Copy, Debug, Default)]
struct Home {
    node: Node,
    /// Its index among the listing's blocks.
    position: u32,
}

/// A structured graph. Node 0 is its entry, and every construct is a range of nodes.
#[derive(Clone, Debug)]
pub struct Listing<'a> {
    pub(crate) structured: &'a Structured,
    pub(crate) nodes: PrimaryMap<Node, NodeData<'a>>,
    /// The blocks of one node after another.
    pub(crate) blocks: Vec<Block>,
    /// For each reachable block, where it stands.
    homes: Vec<Home>,
    /// The nodes that end in an idle exit.
    pub(crate) idle: EntitySet<Node>,
}

impl<'a> Listing<'a> {
    /// Lists the tree that [`structurize`](crate::structurize()) gave for `cfg`.
    pub fn new(cfg: &Cfg, structured: &'a Structured) -> Self {
        Self::with_idle_exits(cfg, structured, |_, _| false)
    }

    /// Like [`Listing::new`], but some loops begin with an exit that no lane takes: those for whose
    /// header and body `is_chosen` holds. All that such a loop computes then leaves it through
    /// phis, which some drivers need.
    pub fn with_idle_exits(
        cfg: &Cfg,
        structured: &'a Structured,
        is_chosen: impl Fn(Block, &Sequence<Jump>) -> bool,
    ) -> Self {
        Self::write(cfg, structured, &is_chosen)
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
        self.homes[block.index()].node
    }

    /// How many blocks stand before a reachable block.
    pub fn position(&self, block: Block) -> usize {
        self.homes[block.index()].position as usize
    }

    /// Whether any block sets the label.
    pub fn has_labels(&self) -> bool {
        !self.structured.labels.is_empty()
    }

    /// Whether it has paths that the graph lacks, which no lane takes. Without any, each block
    /// dominates all that it does in the graph.
    pub fn adds_paths(&self) -> bool {
        !self.idle.is_empty() || self.has_labels()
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
