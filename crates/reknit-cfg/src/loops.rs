//! The loop forest of any graph, after Steensgaard ("Sequentializing Program Dependence Graphs
//! for Irreducible Programs", 1993): a loop is a strongly connected component, its entries are
//! the blocks reached from outside it, and its inner loops are the components that remain when
//! the edges to the entries are taken away.
//!
//! Each level of nesting takes one linear pass. To bound the levels, a loop that lies too deep is
//! *flattened*: its inner loops are not looked for, and their headers count as its own entries.

use cranelift_entity::{PrimaryMap, entity_impl, packed_option::PackedOption};
use smallvec::SmallVec;

use crate::components::Components;
use crate::{Block, Cfg};

/// A loop at this depth is flattened, unless convergence depends on the loops inside it. That keeps
/// the output within what drivers can nest.
const DEPTH_BUDGET: u32 = 16;

/// An irreducible loop with more blocks than this is flattened too, with the same exception. Taking
/// its entries away tends to leave it almost whole, so each level would cost a pass over all of it.
const LARGEST_IRREDUCIBLE: usize = 1024;

/// Loops nested deeper than this always become one.
pub const MAX_LOOP_DEPTH: u32 = 255;

/// A loop of a [`Loops`] forest, numbered from 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

impl Loop {
    /// The loop's number.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a loop is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    /// Through its header alone. Each arrival there begins an iteration.
    Natural,
    /// At several blocks. It has no iterations that lanes could share.
    Irreducible,
    /// It stands for a nest that is too deep; every header in that nest counts as an entry.
    Flattened,
}

#[derive(Clone, Debug)]
struct LoopData {
    parent: Option<Loop>,
    kind: LoopKind,
    entries: SmallVec<[Block; 2]>,
}

/// The loops of a graph, and how they nest.
#[derive(Clone, Debug)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    /// For each block, the innermost loop that holds it.
    innermost: Vec<PackedOption<Loop>>,
    /// For each block, whether it is an entry of that loop.
    is_entry: Vec<bool>,
}

/// Blocks that have yet to be searched for loops: those of one loop, or of the whole graph.
struct Unsearched {
    /// The loop that they make up.
    parent: Option<Loop>,
    /// The depth of the loops that will be found, from 1.
    depth: u32,
    blocks: Vec<Block>,
}

/// An edge that leaves a loop.
pub(crate) struct ExitEdge {
    /// The loop that it leaves.
    pub id: Loop,
    pub from: Block,
    pub to: Block,
}

impl Loops {
    /// Finds the loops.
    pub fn new(cfg: &Cfg) -> Self {
        let count = cfg.block_count();
        let mut forest = Self {
            loops: PrimaryMap::new(),
            innermost: vec![None.into(); count],
            is_entry: vec![false; count],
        };
        let has_cycle = cfg.order().iter().any(|&block| cfg.is_returned_to(block));
        if !has_cycle {
            return forest;
        }
        let mut is_named = vec![false; count];
        for within in &cfg.within {
            is_named[within.header.index()] = true;
        }
        let affects_convergence =
            |&block: &Block| cfg.is_convergent(block) || is_named[block.index()];

        let mut search = Components::new(count);
        let mut work = vec![Unsearched { parent: None, depth: 1, blocks: cfg.order().to_vec() }];
        while let Some(Unsearched { parent, depth, blocks }) = work.pop() {
            // Stay in the parent, and leave out the edges to its entries.
            let follow = |to: Block| forest.innermost(to) == parent && !forest.is_entry[to.index()];
            for cycle in search.cycles(cfg, &blocks, follow) {
                let keeps_inner_loops = |kind| {
                    let is_cheap = kind == LoopKind::Natural || cycle.len() <= LARGEST_IRREDUCIBLE;
                    (depth < DEPTH_BUDGET && is_cheap)
                        || (depth < MAX_LOOP_DEPTH && cycle.iter().any(affects_convergence))
                };
                let (id, may_have_inner_loops) = forest.add(cfg, parent, &cycle, keeps_inner_loops);
                if may_have_inner_loops {
                    work.push(Unsearched { parent: Some(id), depth: depth + 1, blocks: cycle });
                }
            }
        }
        forest
    }

    /// Records a component as a loop, and tells whether it must be searched for inner loops. It is
    /// flattened instead if `keeps_inner_loops` is false for its kind.
    fn add(
        &mut self,
        cfg: &Cfg,
        parent: Option<Loop>,
        cycle: &[Block],
        keeps_inner_loops: impl Fn(LoopKind) -> bool,
    ) -> (Loop, bool) {
        let id = self.loops.next_key();
        for block in cycle {
            self.innermost[block.index()] = id.into();
        }
        let mut entries = SmallVec::<[Block; 2]>::new();
        // A cycle that avoids the entries passes through one of these.
        let mut inner_headers = Vec::new();
        for &block in cycle {
            let is_outside = |&from: &Block| self.innermost(from) != Some(id);
            if block == cfg.entry() || cfg.predecessors(block).iter().any(is_outside) {
                entries.push(block);
            } else if cfg.is_returned_to(block) {
                inner_headers.push(block);
            }
        }
        let mut kind = if entries.len() == 1 { LoopKind::Natural } else { LoopKind::Irreducible };
        if !inner_headers.is_empty() && !keeps_inner_loops(kind) {
            kind = LoopKind::Flattened;
            entries.extend(inner_headers.drain(..));
        }
        entries.sort_unstable_by_key(|&block| cfg.rank(block));
        for block in &entries {
            self.is_entry[block.index()] = true;
        }
        self.loops.push(LoopData { parent, kind, entries });
        (id, !inner_headers.is_empty())
    }

    /// All the loops.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Loop> + use<> {
        self.loops.keys()
    }

    /// The loop directly around this one.
    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    /// How the loop is entered.
    pub fn kind(&self, id: Loop) -> LoopKind {
        self.loops[id].kind
    }

    /// The blocks at which the loop is entered, in [`Cfg::order`].
    pub fn entries(&self, id: Loop) -> &[Block] {
        &self.loops[id].entries
    }

    /// The loop's first entry: the only one, if it is natural.
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].entries[0]
    }

    /// The innermost loop that holds the block.
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block.index()].expand()
    }

    /// The loop that the block is an entry of. No block is an entry of two.
    pub fn entered_at(&self, block: Block) -> Option<Loop> {
        let id = self.innermost(block)?;
        self.is_entry[block.index()].then_some(id)
    }

    /// The loops that hold the block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> + Clone + '_ {
        std::iter::successors(self.innermost(block), |&id| self.parent(id))
    }

    /// Whether the block is in the loop, or in a loop inside it.
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.around(block).any(|around| around == id)
    }

    /// The edges that leave each loop, indexed by the loop's number.
    pub fn exits(&self, cfg: &Cfg) -> Vec<Vec<(Block, Block)>> {
        let mut exits = vec![Vec::new(); self.loops.len()];
        for ExitEdge { id, from, to } in self.exit_edges(cfg) {
            exits[id.index()].push((from, to));
        }
        exits
    }

    /// The edges that leave loops, each once for every loop that it leaves.
    pub(crate) fn exit_edges(&self, cfg: &Cfg) -> impl Iterator<Item = ExitEdge> {
        let inside = cfg.order().iter().filter(|&&from| self.innermost(from).is_some());
        let edges = inside.flat_map(|&from| cfg.successors(from).iter().map(move |&to| (from, to)));
        edges.flat_map(move |(from, to)| {
            self.around(from)
                .take_while(move |&id| !self.contains(id, to))
                .map(move |id| ExitEdge { id, from, to })
        })
    }

    /// Moves a block from outside `id` into it. If the block is in loops that are not around
    /// `id`, the outermost of them moves whole, and is returned.
    pub(crate) fn absorb(&mut self, id: Loop, block: Block) -> Option<Loop> {
        let header = self.header(id);
        let whole = self.around(block).take_while(|&other| !self.contains(other, header)).last();
        match whole {
            Some(other) => self.loops[other].parent = Some(id),
            None => self.innermost[block.index()] = id.into(),
        }
        whole
    }
}
