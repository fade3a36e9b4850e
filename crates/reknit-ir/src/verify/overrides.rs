//! The rules about overrides, and the sizes that depend on them.

use super::{Check, ensure};
use crate::{Formula, Module, Op, Scalar, Space, Spec, Type, TypeData};

pub(super) fn check(module: &Module) -> Check {
    let specs = &module.overrides.specs;
    for (spec, (scalar, formula)) in specs {
        let Formula::Apply(op, args) = formula else { continue };
        ensure!(args.iter().all(|&arg| arg < spec), "{spec} takes a later one");
        let types: Vec<Type> = args.iter().map(|&arg| specs[arg].0.into()).collect();
        let fits = match (op, &types[..]) {
            (Op::Convert, [_]) => scalar.is_int(),
            (Op::Prim(prim), &[t, ..]) => {
                let row = prim.signature();
                let params = row.params.iter().map(|param| param.at(t));
                row.accepts(t)
                    && params.eq(types.iter().copied())
                    && row.result.at(t) == (*scalar).into()
            }
            _ => false,
        };
        let has_float = args.iter().any(|&arg| specs[arg].0.is_float());
        ensure!(Formula::allows(*op) && fits && !has_float, "{spec} is not integer arithmetic");
    }
    let is_size = |&spec: &Spec| specs.get(spec).is_some_and(|data| data.0 == Scalar::U32);
    let mut sizes = module.kernels.iter().flat_map(|kernel| kernel.overridden.iter().flatten());
    ensure!(sizes.all(is_size), "the size of a workgroup is no `u32`");
    for (var, data) in &module.vars {
        module.overrides.lengths[var].iter().try_fold(data.ty, |ty, len| {
            match module.types[ty] {
                TypeData::Slice(element) if is_size(len) && data.space == Space::Shared => {
                    Ok(element)
                }
                _ => Err(format!("{len} cannot be a length in `{}`", data.name)),
            }
        })?;
    }
    Ok(())
}
