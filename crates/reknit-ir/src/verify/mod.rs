//! Checks that a module keeps the rules that the passes, the interpreter and the emitter rely on.
//!
//! It takes any module, in time linear in its size. A fault that it finds in the compiler's own
//! work is a bug in the compiler, never in the user's program.

mod flow;
mod overrides;
mod tiles;
mod typing;

use std::fmt;

use cranelift_entity::SecondaryMap;

use self::flow::BlockError;
use crate::host::{BufferKind, Opaque};
use crate::{Func, Kernel, Module, Space, Type, TypeData, Types, Var, VarData, layout};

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

/// Fails the enclosing check with a formatted message, unless a condition holds.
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
        check_members(&module.types, ty).map_err(|message| VerifyError {
            place: format!("type `{}`", module.types.name(ty)),
            message,
        })?;
    }
    overrides::check(module)
        .map_err(|message| VerifyError { place: "the overrides".into(), message })?;
    for (var, data) in &module.vars {
        check_variable(module, var).map_err(|message| VerifyError {
            place: format!("variable `{}`", data.name),
            message,
        })?;
    }
    for (index, kernel) in module.kernels.iter().enumerate() {
        check_kernel(module, kernel)
            .map_err(|message| VerifyError { place: format!("kernel {index}"), message })?;
    }
    // The call order below looks into every function, so all their handles must be checked first.
    for (func, function) in &module.functions {
        flow::check_handles(module, function).map_err(|error| in_function(module, func, error))?;
    }
    // Callees come first, so one that has no answer here yet is part of a cycle.
    let mut convergent = SecondaryMap::new();
    for func in module.call_order(module.functions.keys()) {
        let is_convergent = flow::check_function(module, &module.functions[func], &convergent)
            .map_err(|error| in_function(module, func, error))?;
        convergent[func] = Some(is_convergent);
    }
    Ok(())
}

/// Checks one function. It does not look into the callees, so it finds neither recursion nor a call
/// that should be marked as convergent.
pub fn verify_function(module: &Module, func: Func) -> Result<(), VerifyError> {
    let function = &module.functions[func];
    let none_is_convergent = SecondaryMap::with_default(Some(false));
    let locate = |error| in_function(module, func, error);
    flow::check_handles(module, function).map_err(locate)?;
    flow::check_function(module, function, &none_is_convergent).map_err(locate)?;
    Ok(())
}

fn in_function(module: &Module, func: Func, error: BlockError) -> VerifyError {
    let place = format!("function `{}`, {}", module.functions[func].name, error.block);
    VerifyError { place, message: error.message }
}

/// Checks that a type is made of types that values can have.
fn check_members(types: &Types, ty: Type) -> Check {
    match types[ty] {
        TypeData::Struct(_, ref fields) => {
            let sized = fields.len() - usize::from(types.items(ty).is_some());
            for &(_, field) in &fields[..sized] {
                typing::check_value_type(types, field)?;
            }
            Ok(())
        }
        // Overrides may size several levels of a shared variable, which is then a slice of slices.
        TypeData::Slice(element) if matches!(types[element], TypeData::Slice(_)) => Ok(()),
        TypeData::Array(element, _) | TypeData::Slice(element) => {
            typing::check_value_type(types, element)
        }
        TypeData::Unit
        | TypeData::Scalar(_)
        | TypeData::Vector(..)
        | TypeData::Opaque(_)
        | TypeData::Tile(_) => Ok(()),
    }
}

/// Checks that a variable's type suits its address space.
fn check_variable(module: &Module, var: Var) -> Check {
    let types = &module.types;
    let space = module.vars[var].space;
    // The slices that overrides size have been checked with the overrides.
    let ty = module.element(var);
    ensure!(ty != Type::UNIT, "it holds `()`");
    ensure!(
        !types.is_unsized(ty) || matches!(space, Space::Buffer(_)),
        "only a buffer may be a slice"
    );
    let element = types.items(ty).and_then(|items| types.member(items, 0));
    ensure!(
        !element.is_some_and(|element| types.is_unsized(element)),
        "it holds slices that have no length"
    );
    if let Space::Buffer(binding) = space {
        use BufferKind::*;
        let suits = match types[ty] {
            TypeData::Opaque(Opaque::Image(..)) => {
                matches!(binding.kind, ReadImage | WriteImage | ReadWriteImage)
            }
            TypeData::Opaque(Opaque::Texture(..)) => binding.kind == Texture,
            TypeData::Opaque(Opaque::Sampler) => binding.kind == Sampler,
            _ => matches!(binding.kind, Read | Write | Uniform),
        };
        ensure!(suits, "its binding does not suit its type");
    }
    if let Some(buffer) = module.vars[var].viewed {
        let is_owner = |owner: &VarData| owner.viewed.is_none() && owner.space == space;
        ensure!(
            module.vars.get(buffer).is_some_and(is_owner),
            "it views no buffer with its binding"
        );
        ensure!(matches!(types[ty], TypeData::Slice(_)), "a view is a slice");
    }
    let seen_by_host = layout::Rules::of(space).is_some();
    ensure!(!seen_by_host || !types.holds(ty, crate::Scalar::Bool), "the host sees a `bool`");
    match space {
        Space::Push => ensure!(matches!(types[ty], TypeData::Struct(..)), "it is not a struct"),
        Space::Constant(constant) => typing::expect_type(types, ty, module.consts.ty(constant))?,
        _ => {}
    }
    Ok(())
}

fn check_kernel(module: &Module, kernel: &Kernel) -> Check {
    let body = module.functions.get(kernel.function).ok_or("its body does not exist")?;
    let has_params = body.blocks.values().next().is_some_and(|entry| !entry.params.is_empty());
    ensure!(!has_params && body.result == Type::UNIT, "its body has parameters or a result");
    ensure!(!kernel.workgroup.contains(&0), "its workgroup is empty");
    let space = |var| module.vars.get(var).map(|var| var.space);
    for &var in &kernel.buffers {
        ensure!(matches!(space(var), Some(Space::Buffer(_))), "{var} is not a buffer");
    }
    if let Some(var) = kernel.push {
        let holds_values = match space(var) {
            Some(Space::Buffer(binding)) => binding.kind == crate::host::BufferKind::Uniform,
            other => other == Some(Space::Push),
        };
        ensure!(holds_values, "{var} is not a push-constant block");
    }
    Ok(())
}
