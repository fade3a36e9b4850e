//! Dominance frontiers. They are not stored, since they can be quadratic.
//!
//! As Sreedhar and Gao showed (1995), a block's frontier is the targets, no deeper than it, of the
//! join edges that leave its subtree. A tree of minima finds those edges in time proportional to
//! their number.

use reknit_cfg::{Block, Cfg, Dominators};

/// The edges that are not in the dominator tree, sorted by their sources' preorder.
pub(super) struct Frontiers<'a> {
    dominators: &'a Dominators,
    targets: Vec<Block>,
    /// For each position in the preorder, the first edge from there on.
    starts: Vec<u32>,
    /// A binary tree whose leaves are the targets' depths, and whose other nodes are minima.
    least: Vec<u32>,
    /// The leaves that have been taken, with what they held.
    taken: Vec<(u32, u32)>,
}

impl<'a> Frontiers<'a> {
    pub fn new(cfg: &Cfg, dominators: &'a Dominators) -> Self {
        let count = cfg.block_count() + 1;
        let (mut targets, mut starts) = (Vec::with_capacity(count), Vec::with_capacity(count));
        starts.push(0);
        for &block in dominators.preorder() {
            let successors = cfg.successors(block).iter().copied();
            targets.extend(successors.filter(|&to| dominators.parent(to) != Some(block)));
            starts.push(targets.len() as u32);
        }
        let leaves = targets.iter().map(|&to| dominators.depth(to));
        let mut least: Vec<u32> = std::iter::repeat_n(0, targets.len()).chain(leaves).collect();
        for node in (1..targets.len()).rev() {
            least[node] = least[2 * node].min(least[2 * node + 1]);
        }
        let taken = Vec::with_capacity(targets.len());
        Self { dominators, targets, starts, least, taken }
    }

    /// Visits a block's frontier, by way of the edges that have not been taken yet.
    pub fn take(&mut self, block: Block, mut visit: impl FnMut(Block)) {
        let (sources, depth) = (self.dominators.span(block), self.dominators.depth(block));
        let leaves = self.targets.len();
        let [mut low, mut high] =
            [sources.start, sources.end].map(|position| self.starts[position] as usize + leaves);
        while low < high {
            for (root, is_whole) in [(low, low % 2 == 1), (high - 1, high % 2 == 1)] {
                while is_whole && self.least[root] <= depth {
                    let mut node = root;
                    while node < leaves {
                        node = 2 * node + usize::from(self.least[2 * node] > depth);
                    }
                    self.taken.push((node as u32, self.least[node]));
                    self.set(node, u32::MAX);
                    visit(self.targets[node - leaves]);
                }
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
    }

    /// Undoes every [`Frontiers::take`].
    pub fn put_back(&mut self) {
        while let Some((node, depth)) = self.taken.pop() {
            self.set(node as usize, depth);
        }
    }

    fn set(&mut self, mut node: usize, depth: u32) {
        self.least[node] = depth;
        while node > 1 {
            node /= 2;
            let least = self.least[2 * node].min(self.least[2 * node + 1]);
            if std::mem::replace(&mut self.least[node], least) == least {
                break;
            }
        }
    }
}
