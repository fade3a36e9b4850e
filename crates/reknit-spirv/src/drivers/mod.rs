//! Rewrites valid shapes that a driver in wide use runs wrongly. Nothing here changes a result,
//! or which lanes run together.

mod fragile_loops;
mod late_exits;
mod loose_vectors;
mod missing_lanes;

use std::borrow::Cow;

use reknit_cfg::{Cfg, Regions};
use reknit_ir::{Builder, Function, Module};

use self::fragile_loops::Findings;

/// The module as it should be written. It is copied only if something must change.
pub fn work_around(original: &Module) -> Cow<'_, Module> {
    let mut module = Cow::Borrowed(original);
    for func in original.live_functions() {
        let function = &original.functions[func];
        if !may_loop(function) {
            continue;
        }
        let cfg = Cfg::new(function);
        let regions = Regions::new(&cfg);
        let Findings { loops, vectors } =
            fragile_loops::find(&original.types, function, &cfg, &regions);
        if loops.is_empty() && vectors.is_empty() {
            continue;
        }
        let Module { types, consts, functions, .. } = module.to_mut();
        let mut b = Builder::new(types, consts, &mut functions[func]);
        for (header, vectors) in vectors {
            loose_vectors::split(&mut b, &cfg, header, &vectors);
        }
        if !loops.is_empty() {
            late_exits::rewrite(b, &cfg, &regions, loops);
        }
    }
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
    debug_assert_eq!(reknit_ir::verify(&module).map_err(|error| error.to_string()), Ok(()));
    module
}

/// Every cycle has an edge to a block whose number is no higher.
fn may_loop(function: &Function) -> bool {
    function
        .blocks
        .iter()
        .any(|(from, data)| data.terminator.edges().iter().any(|edge| edge.target <= from))
}
