//! Checks that a module keeps the rules that the passes, the interpreter and the emitter rely on.
//!
//! It takes any module, in time linear in its size. A fault that it finds in the compiler's own
//! work is a bug in the compiler, never in the user's program.

mod flow;
mod overrides;
mod typing;

use std::fmt;

use cranelift_entity::SecondaryMap;

use crate::{Block, Func, Kernel, Module, Space, Type, TypeData, VarData, layout};

/// A broken rule, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    /// The function, with the block and instruction; or the type, variable or kernel.
    pub place: String,
    /// What is wrong there.
    pub message: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "in {}: {}", self.place, self.message)
    }
}

impl std::error::Error for VerifyError {}

/// A check that fails with what is wrong.
type Check<T = ()> = Result<T, String>;

macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}
use ensure;

/// Finds the first broken rule.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    for ty in module.types.iter() {
        let fields =
            if let TypeData::Struct(_, fields) = &module.types[ty] { fields.len() } else { 1 };
        let is_slice = |ty| matches!(module.types[ty], TypeData::Slice(_));
        let members = (0..fields as u32).filter_map(|index| module.types.member(ty, index));
        let mut members = members.filter(|&member| !(is_slice(ty) && is_slice(member)));
        members.try_for_each(|member| typing::value_type(&module.types, member)).map_err(
            |message| VerifyError { place: format!("type `{}`", module.types.name(ty)), message },
        )?;
    }
    overrides::check(module)
        .map_err(|message| VerifyError { place: "the overrides".into(), message })?;
    for (id, var) in &module.vars {
        variable(module, var, module.element(id)).map_err(|message| VerifyError {
            place: format!("variable `{}`", var.name),
            message,
        })?;
    }
    for (index, data) in module.kernels.iter().enumerate() {
        kernel(module, data)
            .map_err(|message| VerifyError { place: format!("kernel {index}"), message })?;
    }
    for (func, function) in &module.functions {
        flow::handles(module, function).map_err(|fault| at(module, func, fault))?;
    }
    // Callees come first, so one that has no answer here yet is part of a cycle.
    let mut convergent = SecondaryMap::new();
    for func in module.call_order(module.functions.keys()) {
        let checked = flow::function(module, &module.functions[func], &convergent);
        convergent[func] = Some(checked.map_err(|fault| at(module, func, fault))?);
    }
    Ok(())
}

/// Checks one function, all but whether its calls are rightly marked as convergent.
pub fn verify_function(module: &Module, func: Func) -> Result<(), VerifyError> {
    let (function, convergent) = (&module.functions[func], SecondaryMap::with_default(Some(false)));
    flow::handles(module, function)
        .and_then(|()| flow::function(module, function, &convergent).map(drop))
        .map_err(|fault| at(module, func, fault))
}

fn at(module: &Module, func: Func, (block, message): (Block, String)) -> VerifyError {
    VerifyError { place: format!("function `{}`, {block}", module.functions[func].name), message }
}

fn variable(module: &Module, var: &VarData, ty: Type) -> Check {
    let types = &module.types;
    ensure!(ty != Type::UNIT, "it holds `()`");
    let is_slice = matches!(types[ty], TypeData::Slice(_));
    ensure!(!is_slice || matches!(var.space, Space::Buffer(_)), "only a buffer may be a slice");
    let holds_slices =
        types.member(ty, 0).is_some_and(|member| matches!(types[member], TypeData::Slice(_)));
    ensure!(!holds_slices, "it holds slices that have no length");
    let seen_by_host = layout::Rules::of(var.space).is_some();
    ensure!(!seen_by_host || !types.holds(ty, crate::Scalar::Bool), "the host sees a `bool`");
    match var.space {
        Space::Push => ensure!(matches!(types[ty], TypeData::Struct(..)), "it is not a struct"),
        Space::Constant(constant) => typing::same(types, ty, module.consts.ty(constant))?,
        _ => {}
    }
    Ok(())
}

fn kernel(module: &Module, kernel: &Kernel) -> Check {
    let body = module.functions.get(kernel.function).ok_or("its body does not exist")?;
    let has_params = body.blocks.values().next().is_some_and(|entry| !entry.params.is_empty());
    ensure!(!has_params && body.result == Type::UNIT, "its body has parameters or a result");
    ensure!(!kernel.workgroup.contains(&0), "its workgroup is empty");
    let space = |var| module.vars.get(var).map(|var| var.space);
    for &var in &kernel.buffers {
        ensure!(matches!(space(var), Some(Space::Buffer(_))), "{var} is not a buffer");
    }
    if let Some(var) = kernel.push {
        ensure!(space(var) == Some(Space::Push), "{var} is not a push-constant block");
    }
    Ok(())
}
