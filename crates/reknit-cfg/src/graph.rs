//! The trait that a client's graph implements, and the snapshot of it that the analyses read.
//!
//! A [`Graph`] only has to name each block's successors. [`Cfg::new`] asks it once, and stores the
//! answers in flat arrays with what every analysis needs besides: the predecessors, and the
//! reachable blocks in reverse postorder.

use cranelift_entity::{EntityRef, entity_impl};

use crate::lists::Lists;

/// A basic block, numbered from 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Block(u32);
entity_impl!(Block, "b");

impl Block {
    /// The block with this number.
    pub fn new(index: usize) -> Self {
        EntityRef::new(index)
    }

    /// The block's number.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A control-flow graph. Any shape will do, unreachable blocks and irreducible cycles included.
pub trait Graph {
    /// How many blocks there are; at least one.
    fn block_count(&self) -> usize;

    /// The blocks that `block` may branch to. A target may be repeated.
    fn successors(&self, block: Block) -> impl Iterator<Item = Block>;

    /// Where execution starts.
    fn entry(&self) -> Block {
        Block(0)
    }

    /// Whether the block's effect depends on which lanes run it together.
    fn is_convergent(&self, _block: Block) -> bool {
        false
    }

    /// The header of a loop whose iterations `block` belongs to, even if it cannot lead back
    /// there. For a header, this names the loop around its own.
    ///
    /// In `loop { if c { sum(); break; } }` the graph alone does not tell `sum()` from code after
    /// the loop. A header that does not dominate `block` is ignored.
    fn within(&self, _block: Block) -> Option<Block> {
        None
    }

    /// Whether the block's code may stand in a loop's continue target, which can save a block or
    /// a guard. That of a convergent block never does.
    fn fits_latch(&self, _block: Block) -> bool {
        true
    }
}

/// The rank of a block that no path from the entry leads to.
const UNREACHABLE: u32 = u32::MAX;

/// What a block's code means for where the structurizer may put it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Placement {
    /// It may stand anywhere but in a continue target.
    Plain,
    /// It must stand in exactly the loops of its regions.
    Convergent,
    /// It may stand in a continue target too.
    FitsLatch,
}

/// A block as the depth-first search reaches it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Visit {
    pub block: Block,
    /// The block that the search came from. The entry is its own parent.
    pub parent: Block,
}

/// A block for which [`Graph::within`] names a header.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Within {
    pub block: Block,
    pub header: Block,
}

/// A snapshot of a [`Graph`], with predecessors and an order of its reachable blocks.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Lists<Block>,
    predecessors: Lists<Block>,
    /// The reachable blocks in reverse postorder.
    order: Vec<Block>,
    /// For each block, its position in `order`, or [`UNREACHABLE`].
    rank: Vec<u32>,
    /// The reachable blocks in the order in which the depth-first search reached them.
    pub(crate) preorder: Vec<Visit>,
    placement: Vec<Placement>,
    /// The blocks that name a header, in [`Cfg::order`].
    pub(crate) within: Vec<Within>,
}

impl Cfg {
    /// Reads a graph, in linear time.
    ///
    /// # Panics
    /// If the graph names a block that it does not have.
    pub fn new(graph: &impl Graph) -> Self {
        let count = graph.block_count();
        // The first two steps each need a mark for every block, and borrow this vector for it.
        let mut rank = vec![UNREACHABLE; count];
        let successors = distinct_successors(graph, &mut rank);
        rank.fill(UNREACHABLE);
        let (preorder, order) = depth_first_orders(&successors, graph.entry(), &mut rank);

        let mut placement = vec![Placement::Plain; count];
        let mut within = Vec::new();
        for (position, &block) in order.iter().enumerate() {
            rank[block.index()] = position as u32;
            if graph.is_convergent(block) {
                placement[block.index()] = Placement::Convergent;
            } else if successors.get(block.index()).len() == 1 && graph.fits_latch(block) {
                placement[block.index()] = Placement::FitsLatch;
            }
            if let Some(header) = graph.within(block) {
                within.push(Within { block, header });
            }
        }

        let edges = order.iter().flat_map(|&source| {
            successors.get(source.index()).iter().map(move |target| (target.index(), source))
        });
        let predecessors = Lists::group(count, edges);
        Self { successors, predecessors, order, rank, preorder, placement, within }
    }

    /// The graph with `count` blocks and these edges, entered at `entry`.
    pub fn from_edges(count: usize, entry: Block, edges: &[(Block, Block)]) -> Self {
        struct EdgeLists {
            count: usize,
            entry: Block,
            successors: Lists<Block>,
        }
        impl Graph for EdgeLists {
            fn block_count(&self) -> usize {
                self.count
            }
            fn entry(&self) -> Block {
                self.entry
            }
            fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
                self.successors.get(block.index()).iter().copied()
            }
        }
        let successors = Lists::group(count, edges.iter().map(|&(from, to)| (from.index(), to)));
        Self::new(&EdgeLists { count, entry, successors })
    }

    /// How many blocks there are, reachable or not.
    pub fn block_count(&self) -> usize {
        self.rank.len()
    }

    /// Where execution starts.
    pub fn entry(&self) -> Block {
        self.order[0]
    }

    /// The block's targets, each once.
    pub fn successors(&self, block: Block) -> &[Block] {
        self.successors.get(block.index())
    }

    /// The reachable blocks that branch to this one, each once, in [`Cfg::order`].
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.get(block.index())
    }

    /// The reachable blocks in reverse postorder: each stands after its dominators.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The block's position in [`Cfg::order`], or `u32::MAX` if it is unreachable.
    pub fn rank(&self, block: Block) -> u32 {
        self.rank[block.index()]
    }

    /// Whether a path leads from the entry to the block.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block) != UNREACHABLE
    }

    /// Whether the block is reachable and [convergent](Graph::is_convergent).
    pub fn is_convergent(&self, block: Block) -> bool {
        self.placement[block.index()] == Placement::Convergent
    }

    /// Whether the block has one target, and may stand in a continue target.
    pub(crate) fn fits_latch(&self, block: Block) -> bool {
        self.placement[block.index()] == Placement::FitsLatch
    }

    /// Whether an edge leads to the block from itself or from later in [`Cfg::order`]. Every cycle
    /// has such a block.
    pub(crate) fn is_returned_to(&self, block: Block) -> bool {
        self.predecessors(block).last().is_some_and(|&from| self.rank(from) >= self.rank(block))
    }

    /// The numbers of the edges to the block's [`Cfg::successors`]. All the edges of the graph are
    /// numbered from 0, so that a vector can hold something for each.
    pub(crate) fn edges(&self, block: Block) -> std::ops::Range<usize> {
        let starts = &self.successors.starts;
        starts[block.index()] as usize..starts[block.index() + 1] as usize
    }

    pub(crate) fn edge_count(&self) -> usize {
        self.successors.items.len()
    }

    /// The block that the edge with this number leads to.
    pub(crate) fn target(&self, edge: usize) -> Block {
        self.successors.items[edge]
    }
}

/// Each block's successors, without repeats. `last_source` is room for the last block that was seen
/// to branch to each block, and must be filled with [`UNREACHABLE`].
fn distinct_successors(graph: &impl Graph, last_source: &mut [u32]) -> Lists<Block> {
    let count = last_source.len();
    let mut starts = Vec::with_capacity(count + 1);
    let mut items = Vec::with_capacity(count + count / 2);
    starts.push(0);
    for source in 0..count as u32 {
        for target in graph.successors(Block(source)) {
            if last_source[target.index()] != source {
                last_source[target.index()] = source;
                items.push(target);
            }
        }
        starts.push(items.len() as u32);
    }
    Lists { starts, items }
}

/// The reachable blocks in preorder, and in reverse postorder. `marks` must be filled with
/// [`UNREACHABLE`], and keeps that only for the blocks that are.
fn depth_first_orders(
    successors: &Lists<Block>,
    entry: Block,
    marks: &mut [u32],
) -> (Vec<Visit>, Vec<Block>) {
    const REACHED: u32 = 0;
    let count = marks.len();
    let mut postorder = Vec::with_capacity(count);
    let mut preorder = Vec::with_capacity(count);
    let mut path = Vec::with_capacity(count.min(64));
    path.push((entry, successors.get(entry.index())));
    preorder.push(Visit { block: entry, parent: entry });
    marks[entry.index()] = REACHED;
    while let Some((block, unsearched)) = path.last_mut() {
        // Searching the last successor first puts the first one first in the reverse postorder.
        let Some(&next) = unsearched.split_off_last() else {
            postorder.push(*block);
            path.pop();
            continue;
        };
        if marks[next.index()] == UNREACHABLE {
            marks[next.index()] = REACHED;
            preorder.push(Visit { block: next, parent: *block });
            path.push((next, successors.get(next.index())));
        }
    }
    postorder.reverse();
    (preorder, postorder)
}
