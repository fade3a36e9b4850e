//! Gives the whole workgroup to `vector` loops that need a barrier between them.
//!
//! ```text
//! par(gang, worker) for row in … {
//!     par(vector) for c in … { a[row * n + c] = …; }
//!     par(vector) for c in … { b[row * n + c] = a[row * n + n - 1 - c]; }
//! }
//! ```
//!
//! Each subgroup has rows of its own here, so a subgroup barrier would do. But for Metal and WGSL,
//! naga turns that into a barrier of the workgroup, which hangs where one subgroup has more rows
//! than another. So `worker` moves inward: the workgroup takes one row at a time, all its lanes
//! share the inner loops, and all reach the barrier.

use cranelift_entity::EntitySet;
use reknit_ir::{Function, Module};

use super::tree::{Team, Tree};
use super::{Level, barriers};

/// Changes the levels so that no subgroup by itself needs a barrier.
pub fn widen_teams(module: &Module, function: &Function, tree: &mut Tree) {
    let barriers = barriers::place(module, function, tree);
    // A context is *narrow* if its team is a subgroup that needs a barrier. These are the loops
    // with such a body, and whether the code outside all loops is narrow.
    let mut narrow_bodies = EntitySet::new();
    let mut is_top_narrow = false;
    for block in tree.blocks() {
        let context = tree.context(block);
        let has_barrier = function.blocks[block].insts.iter().any(|&v| barriers.before.contains(v));
        if has_barrier && tree.team(context) == Team::Subgroup {
            match context {
                Some(id) => _ = narrow_bodies.insert(id),
                None => is_top_narrow = true,
            }
        }
    }
    // `worker` moves from each narrow loop to the divided loops directly inside it.
    for (id, par_loop) in &mut tree.loops {
        let is_in_narrow =
            par_loop.context.map_or(is_top_narrow, |outer| narrow_bodies.contains(outer));
        if narrow_bodies.contains(id) {
            par_loop.levels =
                par_loop.levels.iter().filter(|&level| level != Level::Worker).collect();
        } else if is_in_narrow && par_loop.is_divided {
            par_loop.levels = [Level::Worker, Level::Vector].into_iter().collect();
        }
    }
    tree.update_teams();
}
