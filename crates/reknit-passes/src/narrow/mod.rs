//! Rewrites the numbers of 8 and 16 bits into what a device has.
//!
//! Vulkan has a feature for *storing* each narrow type in buffers, and a rarer one for *computing* with
//! it. With the first alone, a narrow value may only be loaded, stored and converted, one scalar or vector
//! at a time. So the optimizer works on the source's own types, and they are removed around it:
//!
//! | step | does |
//! |---|---|
//! | [`plan`] | finds whether the module computes with `f16`, or only moves it |
//! | [`split`](split::run) | takes the loads and stores of arrays and structs apart |
//! | the optimizer | drops the parts that are not used, and brings neighbouring accesses into one block |
//! | [`words`] | for [`Narrow::Packed`], turns buffers into arrays of `u32` |
//! | the optimizer again | lets neighbouring bytes share the load of their word |
//! | [`bitcasts`] | spells each bit cast with shifts |
//! | [`widen`] | gives every narrow value 32 bits |
//!
//! The interpreter runs the module before all of this, so its agreement with a driver tests these passes.

mod address;
mod bitcasts;
mod halves;
mod integers;
mod partial_stores;
mod rewrite;
mod split;
mod widen;
mod words;

use cranelift_entity::EntitySet;
use reknit_ir::host::Narrow;
use reknit_ir::{Class, Function, Module, Op, Prim, Scalar, Space, Span, Var};

use crate::Workarounds;
use crate::opt::{eliminate_dead_code, optimize};

/// An atomic on 64 bits in a buffer that has become words, where no device could run it.
#[derive(Clone, Copy, Debug)]
pub struct WideAtomic(pub Span);

/// Notes in a module how its narrow numbers will be held. Its interfaces depend on that.
pub fn plan(module: &mut Module, narrow: Narrow) {
    module.narrow = narrow;
    module.only_stores_halves = has_work(module) && !needs_half_type(module);
}

/// The variables whose types `--narrow packed` changes.
pub fn changed_by_packing(module: &Module) -> EntitySet<Var> {
    let mut changed = words::would_be_packed(module);
    let is_narrow = |&var: &Var| module.types.holds_any(module.vars[var].ty, Class::NARROW);
    changed.extend(module.vars.keys().filter(is_narrow));
    changed
}

/// Whether a module has anything that the passes here rewrite. Most have not, and need neither [`split()`]
/// nor [`lower`].
pub fn has_work(module: &Module) -> bool {
    let is_narrow = |ty| module.types.holds_any(ty, Class::NARROW);
    let mut values = module.functions.values().flat_map(|function| function.values.values());
    module.vars.values().any(|var| is_narrow(var.ty))
        || !split::wholly_split(module).is_empty()
        || values.any(|inst| inst.op == Op::Bitcast || is_narrow(inst.ty))
}

/// Whether the kernels do anything with an `f16` that an `f32` of the same value cannot stand in for.
fn needs_half_type(module: &Module) -> bool {
    let mut is_needed = module.overrides.specs.values().any(|&(scalar, _)| scalar == Scalar::F16);
    is_needed |= module
        .types
        .iter()
        .any(|ty| module.types.tile(ty).is_some_and(|tile| tile.scalar == Scalar::F16));
    module.visit_live(|func, inst| {
        let function = &module.functions[func];
        is_needed |= match inst.op.plain() {
            Op::Prim(prim) => takes_halves(function, &inst.args) && !is_exact_for_halves(prim),
            // Shared memory is scarce, so it is widened only where no narrow type is allowed.
            Op::Load(var) | Op::Store(var) => {
                let data = &module.vars[var];
                data.space == Space::Shared
                    && module.narrow == Narrow::Native
                    && module.types.holds(data.ty, Scalar::F16)
            }
            _ => false,
        };
    });
    is_needed
}

fn takes_halves(function: &Function, args: &[reknit_ir::Value]) -> bool {
    args.first().is_some_and(|&first| function[first].ty.scalar() == Some(Scalar::F16))
}

/// Whether an operation only chooses, compares or looks at its arguments, and so has nothing to round.
fn is_exact_for_halves(prim: Prim) -> bool {
    use Prim::*;
    matches!(prim, Select | ToBits | IsNan | Neg | Abs | Eq | Ne | Lt | Le | Gt | Ge)
}

/// The step before the optimizer.
pub fn split(module: &mut Module) {
    split::run(module);
}

/// The steps after the optimizer. With `workarounds` for the optimizer, that cleans up after them.
pub fn lower(module: &mut Module, optimizer: Option<Workarounds>) -> Result<(), WideAtomic> {
    if module.narrow == Narrow::Packed
        && words::run(module)?
        && let Some(workarounds) = optimizer
    {
        // An instruction may go without its guard only while it stays where it is.
        for function in module.functions.values_mut() {
            function.unguarded.clear();
        }
        optimize(module, workarounds, None);
    }
    bitcasts::run(module);
    widen::run(module);
    // No other pass may run now. It could make a narrow constant, or pass a narrow value along an edge.
    if let Some(workarounds) = optimizer {
        eliminate_dead_code(module, workarounds);
    }
    Ok(())
}
