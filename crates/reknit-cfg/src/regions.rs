//! Convergence regions: each loop, with the paths from its exits to the blocks that belong to
//! its iterations. The idea is that of the SPIR-V back end of LLVM, with [`Graph::within`] in
//! the place of its tokens.
//!
//! Two lanes run a convergent block together exactly when they are in the same iteration of
//! every region around it.
//!
//! [`Graph::within`]: crate::Graph::within

use crate::{Block, Cfg, Dominators, Loop, LoopKind, Loops};

/// The tree of convergence regions. It reads as a [`Loops`] forest whose loops have grown.
#[derive(Clone, Debug)]
pub struct Regions {
    grown: Loops,
    loops: Loops,
}

impl Regions {
    /// Finds the loops, and grows each one over the blocks that name its header.
    pub fn new(cfg: &Cfg) -> Self {
        let loops = Loops::new(cfg);
        let mut grown = loops.clone();
        let mut dominators = None;
        let mut work = Vec::new();
        for &(block, header) in &cfg.within {
            let Some(region) = grown.innermost(header) else { continue };
            if grown.contains(region, block)
                || !dominators.get_or_insert_with(|| Dominators::new(cfg)).dominates(header, block)
            {
                continue;
            }
            // The header dominates the block, so every backward path ends in the region.
            work.push(block);
            while let Some(block) = work.pop() {
                if grown.contains(region, block) {
                    continue;
                }
                match grown.absorb(region, block) {
                    Some(inner) => {
                        work.extend(grown.entries(inner).iter().flat_map(|&b| cfg.predecessors(b)));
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

    /// The convergent blocks for which no lanes are defined, because a region around them has
    /// several entries; each with that region.
    pub fn undefined<'a>(&'a self, cfg: &'a Cfg) -> impl Iterator<Item = (Block, Loop)> + 'a {
        cfg.order().iter().filter(|&&block| cfg.is_convergent(block)).filter_map(|&block| {
            Some((block, self.around(block).find(|&id| self.kind(id) != LoopKind::Natural)?))
        })
    }
}

impl std::ops::Deref for Regions {
    type Target = Loops;

    fn deref(&self) -> &Loops {
        &self.grown
    }
}
