//! Where lanes that part at a branch are together again.
//!
//! Plain post-dominance would say that in `loop { if c { barrier(); break; } }` all lanes reach the
//! barrier, though they do so in different iterations. So the graph gets one more node for each
//! region, its *latch*, which takes the back edges and leads to the header and to every exit.

use reknit_cfg::{Block, Cfg, Dominators, Loop, LoopKind, Regions};
use reknit_ir::Function;

pub(super) struct Control {
    pub cfg: Cfg,
    pub regions: Regions,
    /// The graph with latches and one exit node, reversed.
    reversed: Cfg,
    after: Dominators,
}

impl Control {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let regions = Regions::new(&cfg);
        let latch = |id: Loop| Block::new(cfg.block_count() + id.index());
        let exit = Block::new(cfg.block_count() + regions.iter().len());
        let is_natural = |id: &Loop| regions.kind(*id) == LoopKind::Natural;
        let mut edges: Vec<_> =
            regions.iter().filter(is_natural).map(|id| (regions.header(id), latch(id))).collect();
        let mut has_exit = vec![false; regions.iter().len()];
        for &from in cfg.order() {
            let targets = cfg.successors(from);
            for to in targets.iter().copied().map(Some).chain(targets.is_empty().then_some(None)) {
                let repeated = to
                    .and_then(|to| regions.entered_at(to))
                    .filter(|&id| is_natural(&id) && regions.contains(id, from));
                let node = repeated.map(latch).or(to).unwrap_or(exit);
                let left = regions
                    .around(from)
                    .take_while(|&id| to.is_none_or(|to| !regions.contains(id, to)));
                // By the author's word, lanes decide together to leave a uniform loop.
                let promised = to.and_then(|to| promised_exit(function, &regions, from, to));
                edges.push((node, promised.map_or(from, latch)));
                for id in left.filter(|&id| {
                    promised.is_none_or(|inner| regions.contains(id, regions.header(inner)))
                }) {
                    has_exit[id.index()] = true;
                    edges.extend(is_natural(&id).then(|| (node, latch(id))));
                }
            }
        }
        for id in regions.iter().filter(|id| !has_exit[id.index()]) {
            edges.push((exit, if is_natural(&id) { latch(id) } else { regions.header(id) }));
        }
        let reversed = Cfg::from_edges(exit.index() + 1, exit, &edges);
        Self { after: Dominators::new(&reversed), cfg, regions, reversed }
    }

    pub fn node_count(&self) -> usize {
        self.reversed.block_count()
    }

    /// Finds the nodes that only some of the lanes may reach which part at `node`, and that have
    /// not been found before. `skip` begins as the identity; it leads past those that have.
    pub fn dependents(&self, node: Block, skip: &mut [Block], found: &mut Vec<Block>) {
        let Some(meeting) = self.after.parent(node) else { return };
        for mut next in self.reversed.predecessors(node).iter().copied() {
            loop {
                while skip[next.index()] != next {
                    skip[next.index()] = skip[skip[next.index()].index()];
                    next = skip[next.index()];
                }
                match self.after.parent(next) {
                    Some(parent) if self.after.depth(next) > self.after.depth(meeting) => {
                        skip[next.index()] = parent
                    }
                    _ => break,
                }
                found.push(next);
            }
        }
    }
}

/// The outermost loop with `#[uniform]` that an edge leaves for good.
pub(super) fn promised_exit(
    function: &Function,
    regions: &Regions,
    from: Block,
    to: Block,
) -> Option<Loop> {
    let cycles = regions.loops();
    let left = cycles.around(from).take_while(|&id| !cycles.contains(id, to));
    left.filter(|&id| {
        cycles.kind(id) == LoopKind::Natural && function.blocks[cycles.header(id)].uniform_loop
    })
    .last()
}
