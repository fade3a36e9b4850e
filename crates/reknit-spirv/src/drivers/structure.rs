//! Structurizes a function, with the two workarounds that concern the shape of its loops.

use reknit_cfg::{Block, Cfg, Graph, Listing, Regions, Structured, structurize};
use reknit_ir::{Function, Homes, Module, Op, Type};
use reknit_passes::{Workaround, Workarounds};

use super::fragile_loops;

/// The control flow of a function as it is written. The emitter and the views share it.
pub struct Structure {
    /// The function's graph.
    pub cfg: Cfg,
    /// The regions of that graph.
    pub regions: Regions,
    /// The structurizer's result.
    pub tree: Structured,
    /// The block that defines each value.
    pub homes: Homes,
    /// For each region, whether it begins with an idle exit. Empty if none does.
    idle_exits: Vec<bool>,
}

impl Structure {
    /// Structurizes a function of `module`.
    pub fn new(module: &Module, function: &Function, workarounds: Workarounds) -> Self {
        let cfg = match workarounds.has(Workaround::ScalarLatches) {
            true => Cfg::new(&WithScalarLatches(function)),
            false => Cfg::new(function),
        };
        let regions = Regions::new(&cfg);
        let tree = structurize(&cfg, &regions);
        let homes = function.homes();
        let mut idle_exits = Vec::new();
        if workarounds.has(Workaround::IdleExits) {
            idle_exits = fragile_loops::find(module, function, &homes, &cfg, &regions);
        }
        Self { cfg, regions, tree, homes, idle_exits }
    }

    /// Whether the loop with this header begins with an exit that no lane takes.
    pub fn has_idle_exit(&self, header: Block) -> bool {
        let region = self.regions.entered_at(header);
        region.is_some_and(|id| self.idle_exits.get(id.index()) == Some(&true))
    }

    /// The basic blocks of the tree, with their merge blocks and continue targets.
    pub fn listing(&self) -> Listing<'_> {
        Listing::with_idle_exits(&self.cfg, &self.tree, |header, _| self.has_idle_exit(header))
    }
}

/// A function's graph, in which only scalar code may stand in a continue target. lavapipe 22.3 runs
/// vector code there once more for the lanes that have left the loop.
struct WithScalarLatches<'a>(&'a Function);

impl Graph for WithScalarLatches<'_> {
    fn block_count(&self) -> usize {
        self.0.block_count()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.0.successors(block)
    }

    fn is_convergent(&self, block: Block) -> bool {
        self.0.is_convergent(block)
    }

    fn within(&self, block: Block) -> Option<Block> {
        self.0.within(block)
    }

    fn fits_latch(&self, block: Block) -> bool {
        self.0.blocks[block].insts.iter().map(|&value| &self.0[value]).all(|inst| {
            let is_scalar = inst.ty.scalar().is_some() && inst.ty.components() == 1;
            // A helper may have vector code.
            (is_scalar || inst.ty == Type::UNIT) && !matches!(inst.op, Op::Call { .. })
        })
    }
}
