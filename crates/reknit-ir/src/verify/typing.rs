//! Checks the types that each instruction takes and gives.
//!
//! For each operation, [`check_inst`] checks the arguments and works out the type of the result,
//! which must be the one that the instruction has.

use std::iter::{empty, repeat_n};

use super::{Check, ensure};
use crate::host::{BufferKind, Dimension, Opaque};
use crate::{
    Atomic, Class, Function, ImageOp, Inst, Module, Op, Operand, Scalar, Space, Type, TypeData,
    Types, Value, Var,
};

pub(super) fn expect_type(types: &Types, expected: Type, found: Type) -> Check {
    ensure!(
        expected == found,
        "expected `{}`, found `{}`",
        types.name(expected),
        types.name(found)
    );
    Ok(())
}

/// Checks a type that a parameter or an argument has.
pub(super) fn check_value_type(types: &Types, ty: Type) -> Check {
    let is_value = ty != Type::UNIT && !types.is_unsized(ty);
    ensure!(is_value, "`{}` is not the type of a value", types.name(ty));
    Ok(())
}

/// Checks that a type is `i32` or `u32`.
pub(super) fn check_index_type(types: &Types, ty: Type) -> Check {
    if ty == Type::I32 { Ok(()) } else { expect_type(types, Type::U32, ty) }
}

/// Checks that there is one argument of each expected type, in order.
pub(super) fn check_arguments(
    types: &Types,
    function: &Function,
    args: &[Value],
    mut expected: impl Iterator<Item = Type>,
) -> Check {
    for &arg in args {
        expect_type(types, expected.next().ok_or("too many arguments")?, function[arg].ty)?;
    }
    ensure!(expected.next().is_none(), "too few arguments");
    Ok(())
}

pub(super) fn check_inst(module: &Module, function: &Function, inst: &Inst) -> Check {
    let types = &module.types;
    let ty = inst.ty;
    let takes =
        |expected: &[Type]| check_arguments(types, function, &inst.args, expected.iter().copied());
    // A missing argument reads as `()`, which no operation takes.
    let arg = |n: usize| inst.args.get(n).map_or(Type::UNIT, |&arg| function[arg].ty);
    let first = arg(0);
    let refused = || format!("it cannot make `{}` of `{}`", types.name(ty), types.name(first));
    // These two give the type of a part of the first argument, and fail if it has no such part.
    let member = |n: u32| {
        let member = types.member_in_range(first, n);
        member.ok_or_else(|| format!("`{}` has no member {n}", types.name(first)))
    };
    let vector_component = || {
        ensure!(first.components() > 1, "`{}` is not a vector", types.name(first));
        Ok(first.component())
    };
    let gives = match inst.op {
        Op::Override(spec) => {
            takes(&[])?;
            ensure!(module.overrides.specs.is_valid(spec), "the override does not exist");
            module.overrides.scalar(spec).into()
        }
        Op::Print(message) => {
            let text = &module.messages.get(message).ok_or("the message does not exist")?.text;
            let holes = text.matches(crate::MessageData::HOLE).count();
            ensure!(holes == inst.args.len(), "the message has {holes} holes");
            let is_scalar = |n| matches!(types[arg(n)], TypeData::Scalar(_));
            ensure!((0..holes).all(is_scalar), "it takes scalars");
            Type::UNIT
        }
        Op::Const(_) | Op::Param => return Err("it may not stand in a block".into()),
        Op::Get(_) | Op::Set(_) => return Err("a slot is left in the SSA form".into()),
        Op::Precise(prim)
            if !matches!(prim.group(), crate::Group::Operator | crate::Group::Maths) =>
        {
            return Err("only arithmetic can be precise".into());
        }
        Op::Prim(prim) | Op::Precise(prim) => {
            let signature = prim.signature();
            let params = signature.params.iter().map(|param| param.at(first));
            check_arguments(types, function, &inst.args, params)?;
            let accepted = signature.params.is_empty() || signature.accepts(first);
            ensure!(accepted, "it does not take `{}`", types.name(first));
            if signature.params.last() == Some(&Operand::ClusterSize) {
                ensure!(
                    function.as_const(inst.args[1]).is_some(),
                    "the cluster's size is no constant"
                );
            }
            signature.result.at(first)
        }
        Op::Convert => {
            takes(&[first])?;
            match (first.scalar(), ty.scalar()) {
                (Some(_), Some(to)) if to != Scalar::Bool => first.with(to),
                _ => return Err(refused()),
            }
        }
        Op::Uniform => {
            ty.scalar().ok_or_else(refused)?;
            takes(&[ty])?;
            ty
        }
        Op::FromBits => {
            let float = ty.scalar().filter(|to| to.is_float()).ok_or_else(refused)?;
            takes(&[ty.with(float.unsigned())])?;
            ty
        }
        Op::Bitcast => {
            takes(&[first])?;
            let is_number = |ty: Type| ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool);
            ensure!(
                is_number(first) && is_number(ty) && first.width() == ty.width(),
                "{}",
                refused()
            );
            ty
        }
        Op::Construct if ty.components() > 1 => {
            let mut count = 0;
            for part in inst.args.iter().map(|&arg| function[arg].ty) {
                expect_type(types, ty.component(), part.component())?;
                count += part.components();
            }
            ensure!(count == ty.components(), "it has {count} components");
            ty
        }
        Op::Construct => {
            ensure!(types.member_count(ty) > 0, "{}", refused());
            check_arguments(types, function, &inst.args, types.members(ty))?;
            ty
        }
        Op::Extract(n) => {
            takes(&[first])?;
            member(n)?
        }
        Op::Insert(n) => {
            takes(&[first, member(n)?])?;
            first
        }
        Op::ExtractAt => {
            takes(&[first, arg(1)])?;
            check_index_type(types, arg(1))?;
            vector_component()?
        }
        Op::InsertAt => {
            takes(&[first, vector_component()?, arg(2)])?;
            check_index_type(types, arg(2))?;
            first
        }
        Op::Swizzle(picks) => {
            takes(&[first])?;
            ensure!(vector_component()? == ty.component() && ty.components() > 1, "{}", refused());
            for &pick in &picks[..ty.components() as usize] {
                member(pick.into())?;
            }
            ty
        }
        Op::Load(var) | Op::Store(var) | Op::Atomic(_, var) => {
            check_access(module, function, inst, var)?
        }
        Op::Len(var) => {
            check_arguments(types, function, &inst.args, empty())?;
            ensure!(types.items(module.vars[var].ty).is_some(), "it needs a slice");
            ensure!(module.overrides.lengths[var].is_empty(), "the length is an override");
            Type::U32
        }
        Op::Image(operation, var) => {
            let (params, result) = image_signature(module, operation, var)?;
            takes(&params)?;
            result
        }
        Op::Tile(operation) => {
            let (params, result) = super::tiles::signature(module, function, operation, inst)?;
            takes(&params)?;
            result
        }
        Op::TileAccess(access, var) => {
            let (path, operands) = inst.path();
            let element = type_at_path(module, function, module.vars[var].ty, path)?;
            let (params, result) =
                super::tiles::access_signature(module, function, access, inst, element)?;
            check_arguments(types, function, operands, params.into_iter())?;
            result
        }
        Op::Sample { texture, sampler } => {
            let [texture, sampler] = [texture, sampler].map(|var| &types[module.vars[var].ty]);
            let TypeData::Opaque(Opaque::Texture(dimension, crate::host::Scalar::F32)) = texture
            else {
                return Err("it needs a texture of `f32`s".into());
            };
            ensure!(*sampler == TypeData::Opaque(Opaque::Sampler), "it needs a sampler");
            takes(&[Type::of(Scalar::F32, dimension.coordinates()), Type::F32])?;
            Type::of(Scalar::F32, 4)
        }
        Op::Call { callee, .. } => {
            let callee = &module.functions[callee];
            let params = callee.params().iter().map(|&param| callee[param].ty);
            check_arguments(types, function, &inst.args, params)?;
            callee.result
        }
    };
    expect_type(types, gives, ty)
}

/// The types of the arguments and of the result of an operation on an image, if the variable allows it.
fn image_signature(module: &Module, operation: ImageOp, var: Var) -> Check<(Vec<Type>, Type)> {
    use BufferKind::{ReadImage, ReadWriteImage, Texture, WriteImage};
    let data = &module.vars[var];
    let refusal = || format!("`{}` does not allow it", data.name);
    let (&TypeData::Opaque(opaque), Space::Buffer(binding)) = (&module.types[data.ty], data.space)
    else {
        return Err(refusal());
    };
    let (dimension, texel) = opaque.texels().ok_or_else(refusal)?;
    let at = dimension.size_type();
    Ok(match (operation, binding.kind) {
        (ImageOp::Size, _) => (vec![], at),
        (ImageOp::Levels, Texture) => (vec![], Type::U32),
        (ImageOp::Load, Texture) if dimension != Dimension::Cube => (vec![at, Type::U32], texel),
        (ImageOp::Load, ReadImage | ReadWriteImage) => (vec![at], texel),
        (ImageOp::Store, WriteImage | ReadWriteImage) => (vec![at, texel], Type::UNIT),
        _ => return Err(refusal()),
    })
}

/// Checks a load, a store or an atomic operation, and gives the type of its result.
fn check_access(module: &Module, function: &Function, inst: &Inst, var: Var) -> Check<Type> {
    let types = &module.types;
    let var = &module.vars[var];
    let (path, operands) = inst.path();
    let place = type_at_path(module, function, var.ty, path)?;
    check_value_type(types, place)?;
    let (operand_count, gives) = match inst.op {
        Op::Store(_) | Op::Atomic(Atomic::Store, _) => (1, Type::UNIT),
        Op::Atomic(atomic, _) => (atomic.operands(), place),
        _ => (0, place),
    };
    check_arguments(types, function, operands, repeat_n(place, operand_count))?;
    let writable = match var.space {
        Space::Buffer(binding) => binding.kind == BufferKind::Write,
        Space::Shared | Space::Local => true,
        Space::Push | Space::Constant(_) => false,
    };
    // Every access that has an operand writes.
    ensure!(writable || operand_count == 0, "`{}` is only for reading", var.name);
    if let Op::Atomic(atomic, _) = inst.op {
        let shared = matches!(var.space, Space::Buffer(_) | Space::Shared);
        ensure!(shared, "`{}` is not in a buffer or in shared memory", var.name);
        let is_int = place.components() == 1
            && types.holds_any(place, Class::ATOMIC)
            && place.scalar().is_some();
        let on_bits = place == Type::F32
            && matches!(atomic, Atomic::Load | Atomic::Exchange | Atomic::CompareExchange);
        ensure!(is_int || on_bits, "it does not take `{}`", types.name(place));
    }
    Ok(gives)
}

/// Checks a path into a variable of type `ty`, and gives the type of the part that it leads to.
fn type_at_path(module: &Module, function: &Function, mut ty: Type, path: &[Value]) -> Check<Type> {
    let types = &module.types;
    for &step in path {
        check_index_type(types, function[step].ty)?;
        let constant = function.as_const(step).and_then(|step| module.consts.component(step, 0));
        let is_struct = matches!(types[ty], TypeData::Struct(..));
        ensure!(constant.is_some() || !is_struct, "the path picks a field with no constant");
        let member = types.member(ty, constant.unwrap_or(0) as u32);
        ty = member.ok_or_else(|| format!("the path leaves `{}`", types.name(ty)))?;
    }
    Ok(ty)
}
