//! Finds dominance frontiers on demand. A block's frontier is where paths through it first meet
//! paths that avoid it. All frontiers together can take quadratic room, so they are not stored.
//!
//! A *join edge* is an edge that is not in the dominator tree. As Sreedhar and Gao showed (1995), a
//! block's frontier is the targets, no deeper than it, of the join edges that start in its subtree.
//!
//! With the join edges sorted by the preorder of their sources, those of a subtree are one range.
//! A segment tree over the depths of their targets finds the shallow ones in that range, in
//! logarithmic time for each.

use std::ops::Range;

use reknit_cfg::{Block, Cfg, Dominators};

/// The depth of an edge that has been taken: too deep for any search to find.
const TAKEN: u32 = u32::MAX;

/// The join edges of a graph.
pub(super) struct Frontiers<'a> {
    dominators: &'a Dominators,
    /// The target of each edge, in the preorder of their sources.
    targets: Vec<Block>,
    /// For each position in the preorder, and for the end, the first edge from there on.
    starts: Vec<u32>,
    /// The depth of each edge's target.
    depths: MinTree,
    /// The edges that have been taken.
    taken: Vec<usize>,
}

impl<'a> Frontiers<'a> {
    pub fn new(cfg: &Cfg, dominators: &'a Dominators) -> Self {
        let mut targets = Vec::with_capacity(cfg.block_count());
        let mut starts = Vec::with_capacity(cfg.block_count() + 1);
        for &block in dominators.preorder() {
            starts.push(targets.len() as u32);
            for &target in cfg.successors(block) {
                if dominators.parent(target) != Some(block) {
                    targets.push(target);
                }
            }
        }
        starts.push(targets.len() as u32);
        let depths = MinTree::new(targets.iter().map(|&target| dominators.depth(target)));
        Self { dominators, targets, starts, depths, taken: Vec::new() }
    }

    /// Visits a block's frontier, by way of the edges that have not been taken yet. So the iterated
    /// frontier of any number of blocks looks at each edge once.
    pub fn take(&mut self, block: Block, mut visit: impl FnMut(Block)) {
        let subtree = self.dominators.span(block);
        let edges = self.starts[subtree.start] as usize..self.starts[subtree.end] as usize;
        self.depths.take_up_to(edges, self.dominators.depth(block), |edge| {
            self.taken.push(edge);
            visit(self.targets[edge]);
        });
    }

    /// Undoes every [`Frontiers::take`].
    pub fn put_back(&mut self) {
        while let Some(edge) = self.taken.pop() {
            self.depths.set(edge, self.dominators.depth(self.targets[edge]));
        }
    }
}

/// A segment tree of minima. Node 1 is the root, the children of node `n` are `2n` and `2n + 1`,
/// and the second half of the nodes are the leaves.
struct MinTree {
    nodes: Vec<u32>,
    leaf_count: usize,
}

impl MinTree {
    fn new(leaves: impl ExactSizeIterator<Item = u32>) -> Self {
        let leaf_count = leaves.len();
        let mut nodes: Vec<u32> = std::iter::repeat_n(0, leaf_count).chain(leaves).collect();
        for node in (1..leaf_count).rev() {
            nodes[node] = nodes[2 * node].min(nodes[2 * node + 1]);
        }
        Self { nodes, leaf_count }
    }

    /// Visits each leaf in a range that holds at most `limit`, and sets it to [`TAKEN`].
    fn take_up_to(&mut self, leaves: Range<usize>, limit: u32, mut visit: impl FnMut(usize)) {
        // Climb from both ends. A node at an end whose sibling lies outside the range is searched
        // by itself; the others are covered by their parents on the next level.
        let mut low = self.leaf_count + leaves.start;
        let mut high = self.leaf_count + leaves.end;
        while low < high {
            if low % 2 == 1 {
                self.take_below(low, limit, &mut visit);
            }
            if high % 2 == 1 {
                self.take_below(high - 1, limit, &mut visit);
            }
            low = low.div_ceil(2);
            high /= 2;
        }
    }

    /// Does what [`MinTree::take_up_to`] does, for all the leaves below one node.
    fn take_below(&mut self, root: usize, limit: u32, visit: &mut impl FnMut(usize)) {
        while self.nodes[root] <= limit {
            let mut node = root;
            while node < self.leaf_count {
                let left = 2 * node;
                node = if self.nodes[left] <= limit { left } else { left + 1 };
            }
            let leaf = node - self.leaf_count;
            self.set(leaf, TAKEN);
            visit(leaf);
        }
    }

    /// Changes a leaf, and the minima above it.
    fn set(&mut self, leaf: usize, value: u32) {
        let mut node = self.leaf_count + leaf;
        self.nodes[node] = value;
        while node > 1 {
            node /= 2;
            let least = self.nodes[2 * node].min(self.nodes[2 * node + 1]);
            if self.nodes[node] == least {
                // Nothing above changes either.
                break;
            }
            self.nodes[node] = least;
        }
    }
}
