//! The dominator tree: a block dominates another if it lies on every path from the entry to it.
//!
//! The tree comes from the simple form of Lengauer and Tarjan's algorithm ("A Fast Algorithm for
//! Finding Dominators in a Flowgraph", 1979), in O(E log V) on any graph and with no recursion.
//! The blocks are then listed in the tree's preorder. All that a block dominates is one range of
//! that list, so a query for dominance is one comparison.

use cranelift_entity::packed_option::PackedOption;

use crate::{Block, Cfg};

const NONE: u32 = u32::MAX;

/// Which blocks lie on every path from the entry to which others.
#[derive(Clone, Debug)]
pub struct Dominators {
    /// For each block, the subtree that it is the root of.
    subtrees: Vec<Subtree>,
    preorder: Vec<Block>,
}

/// A block and all that it dominates.
#[derive(Clone, Copy, Debug)]
struct Subtree {
    /// The block's immediate dominator.
    parent: PackedOption<Block>,
    /// The block's position in the preorder.
    first: u32,
    /// How many blocks it dominates, itself included. It is 0 for an unreachable block.
    size: u32,
    /// How many other blocks dominate it.
    depth: u32,
}

impl Dominators {
    /// Computes the tree.
    pub fn new(cfg: &Cfg) -> Self {
        let unreachable = Subtree { parent: None.into(), first: NONE, size: 0, depth: 0 };
        let mut subtrees = vec![unreachable; cfg.block_count()];
        for (visit, state) in cfg.preorder.iter().zip(immediate_dominators(cfg)).skip(1) {
            let dominator = cfg.preorder[state.dominator as usize].block;
            subtrees[visit.block.index()].parent = dominator.into();
        }

        // Add up the sizes from the leaves. A parent meets its children from the last to the first,
        // so its size so far tells how far from the end of its range each child starts. That
        // distance is kept in `first` until the parent's own position is known.
        for block in cfg.order().iter().rev() {
            subtrees[block.index()].size += 1;
            let Subtree { parent, size, .. } = subtrees[block.index()];
            if let Some(parent) = parent.expand() {
                subtrees[parent.index()].size += size;
                subtrees[block.index()].first = subtrees[parent.index()].size;
            }
        }

        // Turn the distances into positions, from the root.
        let mut preorder = vec![cfg.entry(); cfg.order().len()];
        subtrees[cfg.entry().index()].first = 0;
        for &block in cfg.order() {
            let Some(parent) = subtrees[block.index()].parent.expand() else { continue };
            let above = subtrees[parent.index()];
            let subtree = &mut subtrees[block.index()];
            subtree.first = above.first + above.size - subtree.first;
            subtree.depth = above.depth + 1;
            preorder[subtree.first as usize] = block;
        }
        Self { subtrees, preorder }
    }

    /// The block's immediate dominator; `None` for the entry and for unreachable blocks.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.subtrees[block.index()].parent.expand()
    }

    /// The blocks whose immediate dominator this is, in [`Cfg::order`].
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        // The first child follows the block, and each other follows the subtree of the one before.
        let mut rest = self.preorder.get(self.span(block)).and_then(|all| all.get(1..));
        std::iter::from_fn(move || {
            let &child = rest?.first()?;
            rest = rest?.get(self.subtrees[child.index()].size as usize..);
            Some(child)
        })
    }

    /// Whether `a` is on every path to `b`. A reachable block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (self.subtrees[a.index()], self.subtrees[b.index()]);
        // If `b` stands before `a`, the difference wraps around and is too large.
        b.first.wrapping_sub(a.first) < a.size
    }

    /// How many other blocks dominate this one.
    pub fn depth(&self, block: Block) -> u32 {
        self.subtrees[block.index()].depth
    }

    /// The reachable blocks, each followed by all that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The part of [`Dominators::preorder`] that a reachable block dominates.
    pub fn span(&self, block: Block) -> std::ops::Range<usize> {
        let Subtree { first, size, .. } = self.subtrees[block.index()];
        first as usize..first as usize + size as usize
    }
}

/// What Lengauer and Tarjan's algorithm knows of a vertex, which is a reachable block by its number
/// in the preorder of the depth-first search.
#[derive(Clone, Copy)]
struct VertexState {
    /// Its semidominator: the least vertex with a path to it that passes only greater ones than it.
    semi: u32,
    /// Its immediate dominator, or until the last step, a vertex that has the same one.
    dominator: u32,
    /// The first of the vertices whose semidominator this is, and which wait for their dominators.
    bucket: u32,
    /// The next vertex of the bucket that this one is in.
    next_in_bucket: u32,
}

/// Finds the immediate dominator of each vertex.
fn immediate_dominators(cfg: &Cfg) -> Vec<VertexState> {
    let count = cfg.preorder.len();
    let mut vertex_of = vec![NONE; cfg.block_count()];
    for (vertex, visit) in cfg.preorder.iter().enumerate() {
        vertex_of[visit.block.index()] = vertex as u32;
    }
    // The paper links each vertex to its parent when it is done. Here all links exist from the
    // start, and `eval` is told which vertices are done.
    let parents = cfg.preorder.iter().map(|visit| vertex_of[visit.parent.index()]);
    let mut forest: Vec<Link> =
        parents.map(|ancestor| Link { ancestor, least: LeastSemi::default() }).collect();
    let blank = VertexState { semi: 0, dominator: 0, bucket: NONE, next_in_bucket: NONE };
    let mut states = vec![blank; count];

    for vertex in (1..count as u32).rev() {
        let parent = forest[vertex as usize].ancestor;
        let mut semi = parent;
        for predecessor in cfg.predecessors(cfg.preorder[vertex as usize].block) {
            let from = vertex_of[predecessor.index()];
            let candidate =
                if from <= vertex { from } else { eval(&mut forest, from, vertex).semi };
            semi = semi.min(candidate);
        }
        forest[vertex as usize].least = LeastSemi { semi, vertex };
        states[vertex as usize].semi = semi;

        // A parent that is the semidominator is the dominator too. Any other vertex must wait until
        // the whole path from its semidominator down to it is done.
        states[vertex as usize].dominator = parent;
        if semi != parent {
            states[vertex as usize].next_in_bucket = states[semi as usize].bucket;
            states[semi as usize].bucket = vertex;
        }

        // That now holds for the vertices that wait on the parent. It dominates them, unless a
        // vertex on the path has a semidominator above it; then they share that vertex's dominator.
        let mut waiting = std::mem::replace(&mut states[parent as usize].bucket, NONE);
        while waiting != NONE {
            let least = eval(&mut forest, waiting, vertex - 1);
            let state = &mut states[waiting as usize];
            state.dominator = if least.semi < parent { least.vertex } else { parent };
            waiting = state.next_in_bucket;
        }
    }

    // Resolve the shared dominators. Each is that of an earlier vertex, so one pass is enough.
    for vertex in 1..count {
        let VertexState { dominator, semi, .. } = states[vertex];
        if dominator != semi {
            states[vertex].dominator = states[dominator as usize].dominator;
        }
    }
    states
}

/// The vertex of a path that has the least semidominator, with that semidominator.
#[derive(Clone, Copy, Default)]
struct LeastSemi {
    semi: u32,
    vertex: u32,
}

impl LeastSemi {
    fn min(self, other: Self) -> Self {
        if other.semi < self.semi { other } else { self }
    }
}

/// A path up the depth-first tree, from a vertex to just below an ancestor.
#[derive(Clone, Copy)]
struct Link {
    ancestor: u32,
    least: LeastSemi,
}

/// The paper's EVAL: the least semidominator on the path from `start` up through the vertices that
/// are done, which are those after `last_root`. It halves the path, to make later calls faster.
fn eval(forest: &mut [Link], start: u32, last_root: u32) -> LeastSemi {
    let mut least = forest[start as usize].least;
    let mut vertex = start;
    while vertex > last_root {
        let mut link = forest[vertex as usize];
        if link.ancestor > last_root {
            let above = forest[link.ancestor as usize];
            link = Link { ancestor: above.ancestor, least: link.least.min(above.least) };
            forest[vertex as usize] = link;
        }
        least = least.min(link.least);
        vertex = link.ancestor;
    }
    least
}
