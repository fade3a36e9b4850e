//! Convergence regions: each loop, with the paths from its exits to the blocks that belong to
//! its iterations. The idea is that of the SPIR-V back end of LLVM, with [`Graph::within`] in
//! the place of its tokens.
//!
//! Two lanes run a convergent block together exactly when they are in the same iteration of
//! every region around it. In `loop { if c { sum(); break; } }` the block of `sum()` is in no
//! cycle, but it names the loop's header. So it is in the loop's region, and lanes that leave in
//! different iterations do not run it together.
//!
//! [`Graph::within`]: crate::Graph::within

use crate::graph::Within;
use crate::{Block, Cfg, Dominators, Loop, LoopKind, Loops};

/// The tree of convergence regions. It reads as a [`Loops`] forest whose loops have grown.
#[derive(Clone, Debug)]
pub struct Regions {
    /// The regions.
    grown: Loops,
    /// The loops that they grew from.
    loops: Loops,
}

impl Regions {
    /// Finds the loops, and grows each one over the blocks that name its header.
    pub fn new(cfg: &Cfg) -> Self {
        let loops = Loops::new(cfg);
        let mut grown = loops.clone();
        // The dominators are computed only if some block lies outside the loop that it names.
        let mut dominators = None;
        let mut work = Vec::new();
        for &Within { block, header } in &cfg.within {
            let Some(region) = grown.innermost(header) else { continue };
            if grown.contains(region, block) {
                continue;
            }
            let dominators = dominators.get_or_insert_with(|| Dominators::new(cfg));
            if !dominators.dominates(header, block) {
                continue;
            }
            // Absorb the block and the paths to it, walking backwards. The header dominates the
            // block, so every such walk ends in the region.
            work.push(block);
            while let Some(block) = work.pop() {
                if grown.contains(region, block) {
                    continue;
                }
                match grown.absorb(region, block) {
                    // A whole loop has moved in, so the walk goes on from its entries.
                    Some(inner) => {
                        for &entry in grown.entries(inner) {
                            work.extend(cfg.predecessors(entry));
                        }
                    }
                    None => work.extend(cfg.predecessors(block)),
                }
            }
        }
        Self { grown, loops }
    }

    /// The loops before they grew. A loop and its region have the same number.
    pub fn loops(&self) -> &Loops {
        &self.loops
    }

    /// The convergent blocks for which it is undefined which lanes run them together, because a
    /// region around them has several entries. Each comes with the innermost such region.
    pub fn undefined<'a>(&'a self, cfg: &'a Cfg) -> impl Iterator<Item = (Block, Loop)> + 'a {
        cfg.order().iter().filter(|&&block| cfg.is_convergent(block)).filter_map(|&block| {
            let region = self.around(block).find(|&id| self.kind(id) != LoopKind::Natural)?;
            Some((block, region))
        })
    }
}

impl std::ops::Deref for Regions {
    type Target = Loops;

    fn deref(&self) -> &Loops {
        &self.grown
    }
}
