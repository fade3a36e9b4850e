//! The rules about the types that each instruction takes and gives.

use std::iter::{empty, repeat_n};

use super::{Check, ensure};
use crate::host::BufferKind;
use crate::{Atomic, Function, Inst, Module, Op, Scalar, Space, Type, TypeData, Types, Value, Var};

pub(super) fn same(types: &Types, expected: Type, found: Type) -> Check {
    ensure!(
        expected == found,
        "expected `{}`, found `{}`",
        types.name(expected),
        types.name(found)
    );
    Ok(())
}

/// Checks a type that a parameter or an argument has.
pub(super) fn value_type(types: &Types, ty: Type) -> Check {
    let is_value = !matches!(types[ty], TypeData::Unit | TypeData::Slice(_));
    ensure!(is_value, "`{}` is not the type of a value", types.name(ty));
    Ok(())
}

pub(super) fn index(types: &Types, ty: Type) -> Check {
    if ty == Type::I32 { Ok(()) } else { same(types, Type::U32, ty) }
}

pub(super) fn arguments(
    types: &Types,
    function: &Function,
    args: &[Value],
    mut expected: impl Iterator<Item = Type>,
) -> Check {
    for &arg in args {
        same(types, expected.next().ok_or("too many arguments")?, function[arg].ty)?;
    }
    ensure!(expected.next().is_none(), "too few arguments");
    Ok(())
}

pub(super) fn inst(module: &Module, function: &Function, inst: &Inst) -> Check {
    let (types, ty) = (&module.types, inst.ty);
    let takes =
        |expected: &[Type]| arguments(types, function, &inst.args, expected.iter().copied());
    let arg = |n: usize| inst.args.get(n).map_or(Type::UNIT, |&arg| function[arg].ty);
    let first = arg(0);
    let refused = || format!("it cannot make `{}` of `{}`", types.name(ty), types.name(first));
    let member = |n: u32| {
        let member = types.member_in_range(first, n);
        member.ok_or_else(|| format!("`{}` has no member {n}", types.name(first)))
    };
    let vector = || {
        ensure!(first.components() > 1, "`{}` is not a vector", types.name(first));
        Ok(first.component())
    };
    let gives = match inst.op {
        Op::Override(spec) => {
            takes(&[])?;
            module.overrides.specs.get(spec).ok_or("the override does not exist")?.0.into()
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
            let row = prim.signature();
            arguments(types, function, &inst.args, row.params.iter().map(|param| param.at(first)))?;
            let accepted = row.params.is_empty() || row.accepts(first);
            ensure!(accepted, "it does not take `{}`", types.name(first));
            row.result.at(first)
        }
        Op::Convert => {
            takes(&[first])?;
            let to = ty.scalar().filter(|&to| to != Scalar::Bool && first.scalar().is_some());
            first.with(to.ok_or_else(refused)?)
        }
        Op::FromBits => {
            let float = ty.scalar().filter(|to| to.is_float()).ok_or_else(refused)?;
            takes(&[ty.with(float.unsigned())])?;
            ty
        }
        Op::Construct if ty.components() > 1 => {
            let parts = || inst.args.iter().map(|&arg| function[arg].ty);
            parts().try_for_each(|part| same(types, ty.component(), part.component()))?;
            let count: u32 = parts().map(Type::components).sum();
            ensure!(count == ty.components(), "it has {count} components");
            ty
        }
        Op::Construct => {
            ensure!(types.member_count(ty) > 0, "{}", refused());
            arguments(types, function, &inst.args, types.members(ty))?;
            ty
        }
        Op::Extract(n) => takes(&[first]).and(member(n))?,
        Op::Insert(n) => takes(&[first, member(n)?]).map(|()| first)?,
        Op::ExtractAt => takes(&[first, arg(1)]).and(index(types, arg(1))).and(vector())?,
        Op::InsertAt => {
            takes(&[first, vector()?, arg(2)]).and(index(types, arg(2))).map(|()| first)?
        }
        Op::Swizzle(picks) => {
            takes(&[first])?;
            ensure!(vector()? == ty.component() && ty.components() > 1, "{}", refused());
            let mut picks = picks.iter().take(ty.components() as usize);
            picks.try_for_each(|&pick| member(pick.into()).map(drop))?;
            ty
        }
        Op::Load(var) | Op::Store(var) | Op::Atomic(_, var) => access(module, function, inst, var)?,
        Op::Len(var) => {
            arguments(types, function, &inst.args, empty())?;
            ensure!(matches!(types[module.vars[var].ty], TypeData::Slice(_)), "it needs a slice");
            ensure!(module.vars[var].space != Space::Shared, "the length is an override");
            Type::U32
        }
        Op::Call { callee, .. } => {
            let callee = &module.functions[callee];
            let params = callee.params().iter().map(|&param| callee[param].ty);
            arguments(types, function, &inst.args, params)?;
            callee.result
        }
    };
    same(types, gives, ty)
}

/// Checks a load, a store or an atomic operation, and gives the type of its result.
fn access(module: &Module, function: &Function, inst: &Inst, var: Var) -> Check<Type> {
    let (types, var) = (&module.types, &module.vars[var]);
    let (path, operands) = inst.path();
    let mut place = var.ty;
    for &step in path {
        index(types, function[step].ty)?;
        let known = function.as_const(step).and_then(|step| module.consts.component(step, 0));
        let is_struct = matches!(types[place], TypeData::Struct(..));
        ensure!(known.is_some() || !is_struct, "the path picks a field with no constant");
        let member = types.member(place, known.unwrap_or(0) as u32);
        place = member.ok_or_else(|| format!("the path leaves `{}`", types.name(place)))?;
    }
    value_type(types, place)?;
    let (count, gives) = match inst.op {
        Op::Store(_) | Op::Atomic(Atomic::Store, _) => (1, Type::UNIT),
        Op::Atomic(atomic, _) => (atomic.operands(), place),
        _ => (0, place),
    };
    arguments(types, function, operands, repeat_n(place, count))?;
    let writable = match var.space {
        Space::Buffer(binding) => binding.kind == BufferKind::Write,
        Space::Shared | Space::Local => true,
        Space::Push | Space::Constant(_) => false,
    };
    ensure!(writable || count == 0, "`{}` is only for reading", var.name);
    if let Op::Atomic(atomic, _) = inst.op {
        let shared = matches!(var.space, Space::Buffer(_) | Space::Shared);
        ensure!(shared, "`{}` is not in a buffer or in shared memory", var.name);
        let is_int = place.components() == 1 && place.scalar().is_some_and(Scalar::is_int);
        let on_bits =
            place == Type::F32 && matches!(atomic, Atomic::Load | Atomic::CompareExchange);
        ensure!(is_int || on_bits, "it does not take `{}`", types.name(place));
    }
    Ok(gives)
}
