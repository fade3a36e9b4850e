//! Avoids valid shapes that a driver in wide use runs wrongly. Nothing here changes a result, or
//! which lanes run together.

pub mod fragile_loops;
mod missing_lanes;
mod straight_helpers;

use std::borrow::Cow;

use reknit_ir::{Builder, Module};

/// The module as it should be written. It is copied only if something must change.
pub fn work_around(original: &Module) -> Cow<'_, Module> {
    let mut module = Cow::Borrowed(original);
    for kernel in
        original.kernels.iter().filter(|kernel| missing_lanes::need_guard(original, kernel))
    {
        let Module { types, consts, functions, .. } = module.to_mut();
        missing_lanes::guard(Builder::new(types, consts, &mut functions[kernel.function]), kernel);
    }
    for func in missing_lanes::miscounting(original) {
        let Module { types, consts, functions, .. } = module.to_mut();
        missing_lanes::recount(Builder::new(types, consts, &mut functions[func]));
    }
    straight_helpers::inline(&mut module);
    debug_assert_eq!(reknit_ir::verify(&module).map_err(|error| error.to_string()), Ok(()));
    module
}
