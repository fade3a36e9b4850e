//! The graph with each loop collapsed to one node and the back edges taken away.
//!
//! A loop's node has an edge to each of its entries and to each target of its exits. This is
//! where a region's exits merge into one: whatever leaves the loop leaves that node.

use std::ops::Range;

use super::tails;
use crate::{Block, Cfg, Dominators, Loop, LoopKind, Loops, Regions};

/// A node of the collapsed graph. Its number is a block's, or past those, a loop's.
pub(super) type Node = Block;

/// Where an edge leads.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// Forward, to a node.
    Node(Node),
    /// To the next iteration of a loop.
    Repeat(Loop),
}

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

pub(super) struct Plan<'a> {
    pub loops: Loops,
    /// The loops without their exit paths.
    pub cycles: &'a Loops,
    pub of_loop: Vec<LoopPlan>,
    pub root: Node,
    pub dominators: Dominators,
    /// For each edge of the graph.
    pub targets: Vec<Target>,
    /// For each node, how many edges of the graph lead to it; for an entry, 1.
    pub arrivals: Vec<u32>,
    /// For each block.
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
            of_loop[id.index()].latch = latch(cfg, &loops, id);
        }

        let blocks = cfg.block_count();
        let loop_node = |id: Loop| Node::new(blocks + id.index());
        let mut arrivals = vec![0; blocks + of_loop.len()];
        let mut edges = Vec::with_capacity(cfg.edge_count() + of_loop.len());
        for id in loops.iter() {
            for &entry in loops.entries(id) {
                edges.push((loop_node(id), entry));
                arrivals[entry.index()] = 1;
            }
        }
        let mut targets = vec![Target::Node(cfg.entry()); cfg.edge_count()];
        for &from in cfg.order() {
            for edge in cfg.edges(from) {
                let to = cfg.target(edge);
                let latched =
                    loops.innermost(to).filter(|id| of_loop[id.index()].latch == Some(to));
                let (node, level) = match loops.entered_at(to).or(latched) {
                    Some(id) if loops.contains(id, from) => {
                        targets[edge] = Target::Repeat(id);
                        continue;
                    }
                    Some(id) => (loop_node(id), loops.parent(id)),
                    None => (to, loops.innermost(to)),
                };
                let left = loops.around(from).take_while(|&id| Some(id) != level).last();
                edges.push((left.map_or(from, loop_node), node));
                targets[edge] = Target::Node(node);
                arrivals[node.index()] += 1;
            }
        }
        let root = loops.entered_at(cfg.entry()).map_or(cfg.entry(), loop_node);
        arrivals[root.index()] = 1;
        let collapsed = Cfg::from_edges(arrivals.len(), root, &edges);
        let dominators = Dominators::new(&collapsed);
        let labels = vec![0; blocks];
        let mut plan = Self { loops, cycles, of_loop, root, dominators, targets, arrivals, labels };
        plan.number(cfg, &collapsed);
        plan
    }

    /// Gives each block a label, so that those of a loop form one range.
    fn number(&mut self, cfg: &Cfg, collapsed: &Cfg) {
        let mut sizes = vec![0; self.of_loop.len()];
        for &block in cfg.order() {
            for id in self.loops.around(block) {
                sizes[id.index()] += 1;
            }
        }
        // The next free label in each loop, and last, outside all of them.
        let mut next = vec![0; sizes.len() + 1];
        for &node in collapsed.order() {
            let level = self.level(node).map_or(sizes.len(), Loop::index);
            let start = next[level];
            if let Some(id) = self.as_loop(node) {
                next[level] += sizes[id.index()];
                let plan = &mut self.of_loop[id.index()];
                plan.labels = start..next[level];
                next[id.index()] = start;
                for block in self.loops.entries(id).iter().chain(&plan.latch) {
                    self.labels[block.index()] = next[id.index()];
                    next[id.index()] += 1;
                }
            } else if self.loops.entered_at(node).is_none() {
                self.labels[node.index()] = start;
                next[level] += 1;
            }
        }
    }

    pub fn as_loop(&self, node: Node) -> Option<Loop> {
        node.index().checked_sub(self.labels.len()).map(|index| Loop::from_u32(index as u32))
    }

    /// The loop directly around a node.
    pub fn level(&self, node: Node) -> Option<Loop> {
        match self.as_loop(node) {
            Some(id) => self.loops.parent(id),
            None => self.loops.innermost(node),
        }
    }

    /// The labels of the lanes that are on their way to a node.
    pub fn labels_of(&self, node: Node) -> Range<u32> {
        let (first, count) = match self.as_loop(node) {
            Some(id) => (self.loops.header(id), self.loops.entries(id).len() as u32),
            None => (node, 1),
        };
        self.labels[first.index()]..self.labels[first.index()] + count
    }
}

/// The block that all iterations end in, if paths join there. As the continue target it can be
/// reached from any depth without a label.
fn latch(cfg: &Cfg, loops: &Loops, id: Loop) -> Option<Block> {
    let header = loops.header(id);
    let mut latches = cfg.predecessors(header).iter().filter(|&&from| loops.contains(id, from));
    let (&latch, None) = (latches.next()?, latches.next()) else { return None };
    let fits = loops.kind(id) == LoopKind::Natural
        && latch != header
        && loops.innermost(latch) == Some(id)
        && cfg.predecessors(latch).len() > 1
        && cfg.fits_latch(latch);
    fits.then_some(latch)
}
