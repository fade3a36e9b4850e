//! Collapses each loop to one vertex and takes the back edges away, which leaves a graph with no
//! cycles for [`build`](super::build) to lay out. It also gives each block its label.
//!
//! A loop's vertex has an edge to each of its entries and to each target of its exits. This is
//! where a region's exits merge into one: whatever leaves the loop leaves that vertex.
//!
//! ```text
//! a; while b { c } d        a → b, b → c, c → b, b → d
//! collapsed                 a → L, L → b, b → c, L → d
//! ```

use std::ops::Range;

use super::tails;
use crate::{Block, Cfg, Dominators, Loop, LoopKind, Loops, Regions};

/// A vertex of the collapsed graph. The blocks keep their numbers, and the loops follow them.
pub(super) type Vertex = Block;

/// Where an edge of the original graph leads in the collapsed one.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// Forward, to a vertex.
    Vertex(Vertex),
    /// To the next iteration of a loop.
    Repeat(Loop),
}

/// What has been decided for one loop.
#[derive(Clone, Default)]
pub(super) struct LoopPlan {
    /// The labels of its blocks. Those of its entries come first.
    pub labels: Range<u32>,
    /// The block that becomes its continue target.
    pub latch: Option<Block>,
    /// Whether a convergent block lies on an exit path. Given `if c { op; break }`, some drivers
    /// move `op` behind the loop, so here such paths rejoin the others before they leave.
    pub rejoins: bool,
}

/// The collapsed graph, and all else that the builder needs to know beforehand.
pub(super) struct Plan<'a> {
    /// The loops of the output: the regions, with the [`tails`] that have moved into them.
    pub loops: Loops,
    /// The same loops without their exit paths.
    pub cycles: &'a Loops,
    /// For each loop, by its number.
    pub of_loop: Vec<LoopPlan>,
    /// The vertex at which execution starts.
    pub root: Vertex,
    /// The dominator tree of the collapsed graph.
    pub dominators: Dominators,
    /// For each edge of the original graph, where it leads.
    pub targets: Vec<Target>,
    /// For each vertex, how many edges of the original graph lead to it. The root and the entries
    /// of loops count as having one.
    pub arrivals: Vec<u32>,
    /// For each block, the label of a lane that is on its way there.
    pub labels: Vec<u32>,
}

impl<'a> Plan<'a> {
    pub fn new(cfg: &Cfg, regions: &'a Regions) -> Self {
        let cycles = regions.loops();
        let mut of_loop = vec![LoopPlan::default(); regions.iter().len()];
        for &block in cfg.order().iter().filter(|&&block| cfg.is_convergent(block)) {
            for id in regions.around(block) {
                of_loop[id.index()].rejoins |= !cycles.contains(id, block);
            }
        }
        let mut loops = Loops::clone(regions);
        tails::absorb(cfg, &mut loops, |id| !of_loop[id.index()].rejoins);
        for id in loops.iter() {
            of_loop[id.index()].latch = find_latch(cfg, &loops, id);
        }

        let Collapsed { graph, targets, arrivals } = collapse(cfg, &loops, &of_loop);
        let mut plan = Self {
            loops,
            cycles,
            of_loop,
            root: graph.entry(),
            dominators: Dominators::new(&graph),
            targets,
            arrivals,
            labels: vec![0; cfg.block_count()],
        };
        plan.assign_labels(cfg, &graph);
        plan
    }

    /// Gives each block a label. The labels of a loop form one range, as do those of its entries,
    /// so one test tells whether a lane stays in a loop, or is on its way into it.
    fn assign_labels(&mut self, cfg: &Cfg, collapsed: &Cfg) {
        let mut sizes = vec![0; self.of_loop.len()];
        for &block in cfg.order() {
            for id in self.loops.around(block) {
                sizes[id.index()] += 1;
            }
        }
        // The next free label in each loop, and in the last element, outside all loops.
        let outside = sizes.len();
        let mut next = vec![0; sizes.len() + 1];
        for &vertex in collapsed.order() {
            let level = self.loop_around(vertex).map_or(outside, Loop::index);
            let start = next[level];
            if let Some(id) = self.as_loop(vertex) {
                next[level] += sizes[id.index()];
                let plan = &mut self.of_loop[id.index()];
                plan.labels = start..next[level];
                next[id.index()] = start;
                // The latch is numbered here too, since the collapsed graph has no edge to it.
                for block in self.loops.entries(id).iter().chain(&plan.latch) {
                    self.labels[block.index()] = next[id.index()];
                    next[id.index()] += 1;
                }
            } else if self.loops.entered_at(vertex).is_none() {
                self.labels[vertex.index()] = start;
                next[level] += 1;
            }
        }
    }

    /// The loop that a vertex stands for; `None` if it is a block.
    pub fn as_loop(&self, vertex: Vertex) -> Option<Loop> {
        let block_count = self.labels.len();
        let index = vertex.index().checked_sub(block_count)?;
        Some(Loop::from_u32(index as u32))
    }

    /// The loop directly around a vertex.
    pub fn loop_around(&self, vertex: Vertex) -> Option<Loop> {
        match self.as_loop(vertex) {
            Some(id) => self.loops.parent(id),
            None => self.loops.innermost(vertex),
        }
    }

    /// The labels of the lanes that are on their way to a vertex.
    pub fn labels_of(&self, vertex: Vertex) -> Range<u32> {
        let (first, count) = match self.as_loop(vertex) {
            Some(id) => (self.loops.header(id), self.loops.entries(id).len() as u32),
            None => (vertex, 1),
        };
        self.labels[first.index()]..self.labels[first.index()] + count
    }
}

/// The collapsed graph, with [`Plan::targets`] and [`Plan::arrivals`].
struct Collapsed {
    graph: Cfg,
    targets: Vec<Target>,
    arrivals: Vec<u32>,
}

fn collapse(cfg: &Cfg, loops: &Loops, of_loop: &[LoopPlan]) -> Collapsed {
    let block_count = cfg.block_count();
    let vertex_of = |id: Loop| Vertex::new(block_count + id.index());
    let mut arrivals = vec![0; block_count + of_loop.len()];
    let mut edges = Vec::with_capacity(cfg.edge_count() + of_loop.len());
    for id in loops.iter() {
        for &entry in loops.entries(id) {
            edges.push((vertex_of(id), entry));
            arrivals[entry.index()] = 1;
        }
    }

    let mut targets = vec![Target::Vertex(cfg.entry()); cfg.edge_count()];
    for &from in cfg.order() {
        for edge in cfg.edges(from) {
            let to = cfg.target(edge);
            // An edge to a loop's latch is a `continue`, just as a back edge is.
            let with_this_latch =
                loops.innermost(to).filter(|id| of_loop[id.index()].latch == Some(to));
            let (target, around_target) = match loops.entered_at(to).or(with_this_latch) {
                Some(id) if loops.contains(id, from) => {
                    targets[edge] = Target::Repeat(id);
                    continue;
                }
                Some(id) => (vertex_of(id), loops.parent(id)),
                None => (to, loops.innermost(to)),
            };
            // An edge that leaves loops starts at the outermost of them.
            let left = loops.around(from).take_while(|&id| Some(id) != around_target).last();
            edges.push((left.map_or(from, vertex_of), target));
            targets[edge] = Target::Vertex(target);
            arrivals[target.index()] += 1;
        }
    }

    let root = loops.entered_at(cfg.entry()).map_or(cfg.entry(), vertex_of);
    arrivals[root.index()] = 1;
    Collapsed { graph: Cfg::from_edges(arrivals.len(), root, &edges), targets, arrivals }
}

/// The block that all iterations end in, if paths join there. As the continue target it can be
/// reached from any depth without a label.
fn find_latch(cfg: &Cfg, loops: &Loops, id: Loop) -> Option<Block> {
    let header = loops.header(id);
    let mut latches = cfg.predecessors(header).iter().filter(|&&from| loops.contains(id, from));
    let &latch = latches.next()?;
    let fits = latches.next().is_none()
        && loops.kind(id) == LoopKind::Natural
        && latch != header
        && loops.innermost(latch) == Some(id)
        && cfg.predecessors(latch).len() > 1
        && cfg.fits_latch(latch);
    fits.then_some(latch)
}
