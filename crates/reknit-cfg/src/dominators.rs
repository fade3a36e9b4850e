//! The dominator tree, by the simple form of Lengauer and Tarjan's algorithm ("A Fast Algorithm
//! for Finding Dominators in a Flowgraph", 1979): O(E log V) on any graph, with no recursion.

use cranelift_entity::packed_option::PackedOption;

use crate::{Block, Cfg};

const NONE: u32 = u32::MAX;

/// Which blocks lie on every path from the entry to which others.
#[derive(Clone, Debug)]
pub struct Dominators {
    places: Vec<Place>,
    preorder: Vec<Block>,
}

/// A block's place in the tree. An unreachable block has size 0.
#[derive(Clone, Copy, Debug)]
struct Place {
    parent: PackedOption<Block>,
    first: u32,
    size: u32,
    depth: u32,
}

impl Dominators {
    /// Computes the tree.
    pub fn new(cfg: &Cfg) -> Self {
        let count = cfg.block_count();
        let mut places = vec![Place { parent: None.into(), first: NONE, size: 0, depth: 0 }; count];
        for (&(block, _), vertex) in cfg.preorder.iter().zip(immediate_dominators(cfg)).skip(1) {
            places[block.index()].parent = cfg.preorder[vertex.dominator as usize].0.into();
        }
        for block in cfg.order().iter().rev() {
            // Until it is known, `first` is how far from the end of its parent's span it starts.
            places[block.index()].size += 1;
            let Place { parent, size, .. } = places[block.index()];
            if let Some(parent) = parent.expand() {
                places[parent.index()].size += size;
                places[block.index()].first = places[parent.index()].size;
            }
        }
        let mut preorder = vec![cfg.entry(); cfg.order().len()];
        places[cfg.entry().index()].first = 0;
        for &block in cfg.order() {
            let Some(parent) = places[block.index()].parent.expand() else { continue };
            let (above, place) = (places[parent.index()], &mut places[block.index()]);
            (place.first, place.depth) = (above.first + above.size - place.first, above.depth + 1);
            preorder[place.first as usize] = block;
        }
        Self { places, preorder }
    }

    /// The block's immediate dominator; `None` for the entry and for unreachable blocks.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.places[block.index()].parent.expand()
    }

    /// The blocks whose immediate dominator this is, in [`Cfg::order`].
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        let mut rest = self.preorder.get(self.span(block)).and_then(|all| all.get(1..));
        std::iter::from_fn(move || {
            let &child = rest?.first()?;
            rest = rest?.get(self.places[child.index()].size as usize..);
            Some(child)
        })
    }

    /// Whether `a` is on every path to `b`. A reachable block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (self.places[a.index()], self.places[b.index()]);
        b.first.wrapping_sub(a.first) < a.size
    }

    /// How many other blocks dominate this one.
    pub fn depth(&self, block: Block) -> u32 {
        self.places[block.index()].depth
    }

    /// The reachable blocks, each followed by all that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The part of [`Dominators::preorder`] that a reachable block dominates.
    pub fn span(&self, block: Block) -> std::ops::Range<usize> {
        let Place { first, size, .. } = self.places[block.index()];
        first as usize..first as usize + size as usize
    }
}

/// The immediate dominator of each vertex. Vertices are blocks numbered in depth-first preorder.
fn immediate_dominators(cfg: &Cfg) -> Vec<Vertex> {
    let count = cfg.preorder.len();
    let mut number = vec![NONE; cfg.block_count()];
    for (vertex, (block, _)) in cfg.preorder.iter().enumerate() {
        number[block.index()] = vertex as u32;
    }
    let parents = cfg.preorder.iter().map(|&(_, parent)| number[parent.index()]);
    let link = |ancestor| Link { ancestor, least: Least::default() };
    let mut forest: Vec<Link> = parents.map(link).collect();
    let mut vertices = vec![Vertex { semi: 0, dominator: 0, bucket: NONE, next: NONE }; count];
    for vertex in (1..count as u32).rev() {
        let parent = forest[vertex as usize].ancestor;
        let mut semi = parent;
        for predecessor in cfg.predecessors(cfg.preorder[vertex as usize].0) {
            let from = number[predecessor.index()];
            semi =
                semi.min(if from <= vertex { from } else { least(&mut forest, from, vertex).semi });
        }
        forest[vertex as usize].least = Least { semi, vertex };
        (vertices[vertex as usize].semi, vertices[vertex as usize].dominator) = (semi, parent);
        if semi != parent {
            vertices[vertex as usize].next =
                std::mem::replace(&mut vertices[semi as usize].bucket, vertex);
        }
        let mut waiting = std::mem::replace(&mut vertices[parent as usize].bucket, NONE);
        while waiting != NONE {
            let least = least(&mut forest, waiting, vertex - 1);
            let settled = &mut vertices[waiting as usize];
            settled.dominator = if least.semi < parent { least.vertex } else { parent };
            waiting = settled.next;
        }
    }
    for vertex in 1..count {
        let Vertex { dominator, semi, .. } = vertices[vertex];
        if dominator != semi {
            vertices[vertex].dominator = vertices[dominator as usize].dominator;
        }
    }
    vertices
}

#[derive(Clone, Copy)]
struct Vertex {
    semi: u32,
    dominator: u32,
    /// The first of the vertices whose semidominator this is.
    bucket: u32,
    /// The next in the same bucket.
    next: u32,
}

/// The vertex of a path that has the least semidominator.
#[derive(Clone, Copy, Default)]
struct Least {
    semi: u32,
    vertex: u32,
}

impl Least {
    fn or(self, other: Self) -> Self {
        if other.semi < self.semi { other } else { self }
    }
}

/// A path up the depth-first tree, from a vertex to just below an ancestor.
#[derive(Clone, Copy)]
struct Link {
    ancestor: u32,
    least: Least,
}

/// Follows the path from `start` through the vertices after `last_root`, and halves it.
fn least(forest: &mut [Link], start: u32, last_root: u32) -> Least {
    let (mut least, mut vertex) = (forest[start as usize].least, start);
    while vertex > last_root {
        let mut link = forest[vertex as usize];
        if link.ancestor > last_root {
            let above = forest[link.ancestor as usize];
            link = Link { ancestor: above.ancestor, least: link.least.or(above.least) };
            forest[vertex as usize] = link;
        }
        (least, vertex) = (least.or(link.least), link.ancestor);
    }
    least
}
