//! The structurizer turns any graph into a tree of `if`s, switches and loops, in linear time.
//!
//! 1. [`tails`] moves short exit paths into their loops, so that most loops have one way out.
//! 2. [`plan`] collapses each loop to one vertex, which leaves a graph with no cycles.
//! 3. [`build`] lays that graph out along its dominator tree, as in Ramsey's "Beyond Relooper"
//!    (2022). SPIR-V has no jump out of several constructs, so a label and guards stand in.
//!
//! No block is copied, and each stands in exactly the loops of its regions. Lanes meet at the
//! end of every statement, so they reach a block together whenever the regions say so.

mod build;
mod pending;
mod plan;
mod tails;

use crate::{Cfg, Regions, Structured};

/// Gives a graph structured control flow. `regions` must be those of `cfg`.
pub fn structurize(cfg: &Cfg, regions: &Regions) -> Structured {
    build::build(cfg, &plan::Plan::new(cfg, regions))
}
