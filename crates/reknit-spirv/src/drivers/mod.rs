//! Rewrites code that is valid, but that a driver in wide use runs wrongly. Nothing here changes a
//! result, or which lanes run together.
//!
//! These are the [workarounds](Workaround) that change a module or its structure. Those that only
//! spell an instruction in another way stand beside that instruction's code.

mod fragile_loops;
mod missing_lanes;
mod straight_helpers;
mod structure;

use std::borrow::Cow;

use reknit_ir::{Builder, Module};
use reknit_passes::{Workaround, Workarounds};
pub use structure::Structure;

/// Applies the workarounds that change the IR, and returns the module that the emitter writes. It
/// is copied only if something must change.
pub fn work_around(original: &Module, workarounds: Workarounds) -> Cow<'_, Module> {
    let mut module = Cow::Borrowed(original);
    if workarounds.has(Workaround::MissingLanes) {
        for kernel in &original.kernels {
            if missing_lanes::need_guard(original, kernel) {
                let Module { types, consts, functions, .. } = module.to_mut();
                let builder = Builder::new(types, consts, &mut functions[kernel.function]);
                missing_lanes::guard(builder, kernel);
            }
        }
    }
    if workarounds.has(Workaround::SubgroupCount) {
        for func in missing_lanes::miscounting(original) {
            let Module { types, consts, functions, .. } = module.to_mut();
            missing_lanes::recount(Builder::new(types, consts, &mut functions[func]));
        }
    }
    if workarounds.has(Workaround::StraightHelpers) {
        straight_helpers::inline(&mut module);
    }
    debug_assert_eq!(reknit_ir::verify(&module).map_err(|error| error.to_string()), Ok(()));
    module
}
