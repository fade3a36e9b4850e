//! Dominators, loops, convergence regions and a structurizer for any control-flow graph.

mod dominators;
mod graph;
mod loops;
mod regions;

pub use dominators::Dominators;
pub use graph::{Block, Cfg, Graph};
pub use loops::{Loop, LoopKind, Loops, MAX_LOOP_DEPTH};
pub use regions::Regions;
