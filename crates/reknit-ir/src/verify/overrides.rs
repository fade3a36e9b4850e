//! Checks the formulas of a module's overrides, and the sizes that depend on them.

use super::{Check, ensure};
use crate::{Formula, Module, Op, Overrides, Scalar, Space, Spec, Type, TypeData};

pub(super) fn check(module: &Module) -> Check {
    let specs = &module.overrides.specs;
    for spec in specs.keys() {
        check_formula(&module.overrides, spec)?;
    }

    let is_size = |&spec: &Spec| matches!(specs.get(spec), Some((Scalar::U32, _)));
    let mut sizes = module.kernels.iter().flat_map(|kernel| kernel.overridden.iter().flatten());
    ensure!(sizes.all(is_size), "the size of a workgroup is no `u32`");

    // Each length of a variable stands for one level of slice in its type.
    for (var, data) in &module.vars {
        let mut ty = data.ty;
        for len in &module.overrides.lengths[var] {
            ty = match module.types[ty] {
                TypeData::Slice(element)
                    if is_size(len) && matches!(data.space, Space::Shared | Space::Local) =>
                {
                    element
                }
                _ => return Err(format!("{len} cannot be a length in `{}`", data.name)),
            };
        }
    }
    Ok(())
}

/// Checks that a formula which applies an operation is well-typed integer arithmetic on earlier
/// ones.
fn check_formula(overrides: &Overrides, spec: Spec) -> Check {
    let (result, Formula::Apply(op, args)) = &overrides.specs[spec] else { return Ok(()) };
    ensure!(args.iter().all(|&arg| arg < spec), "{spec} takes a later one");
    let types: Vec<Type> = args.iter().map(|&arg| overrides.scalar(arg).into()).collect();
    let is_well_typed = match (op, &types[..]) {
        (Op::Convert, [_]) => result.is_int(),
        (Op::Prim(prim), &[first, ..]) => {
            let signature = prim.signature();
            let params = signature.params.iter().map(|param| param.at(first));
            signature.accepts(first)
                && params.eq(types.iter().copied())
                && signature.result.at(first) == (*result).into()
        }
        _ => false,
    };
    let has_float = args.iter().any(|&arg| overrides.scalar(arg).is_float());
    ensure!(
        Formula::allows(*op) && is_well_typed && !has_float,
        "{spec} is not integer arithmetic"
    );
    Ok(())
}
