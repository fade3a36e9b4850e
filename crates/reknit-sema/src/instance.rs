//! An *instance* is some code with a type or a value for each of its generic parameters. A function
//! that is not generic has one.
//!
//! The checker checks a generic body once, and its tables hold types such as `[T; N]`. An instance says
//! what each of those comes to, and which `impl` each call of a trait's method leads to. So lowering
//! sees nothing generic, and decides nothing about traits.

use cranelift_entity::entity_impl;
use reknit_ir::{Prim, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{BinaryOp, Expr, ExprId, ItemId, UnaryOp};
use rustc_hash::FxHashMap;

use crate::program::Program;
use crate::types::{Ty, TyKind, TyList};

/// Of the calls that led to an instance, an error shows so many.
const CALLS_SHOWN: usize = 4;

/// Identifies an instance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance(u32);
entity_impl!(Instance, "instance");

/// What an instance is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// A kernel or a helper.
    Function(ItemId),
    /// The closure that is this expression.
    Closure(ExprId),
    /// A constant expression.
    Constant(ExprId),
}

/// An instance.
#[derive(Debug)]
pub struct InstanceData {
    /// What it is an instance of.
    pub code: Code,
    /// The generic arguments. Those of a closure are those of the function around it.
    pub args: TyList,
    /// The instance whose `types` and `targets` serve this one: itself, or for a closure, the one
    /// around that.
    pub owner: Instance,
    /// What each generic type and constant in the body comes to.
    pub(crate) types: FxHashMap<Ty, Ty>,
    /// Where each call in the body leads, by the number in its [`Meaning::Call`](crate::Meaning::Call).
    pub targets: Vec<Target>,
    /// The types of its parameters.
    pub params: Vec<Ty>,
    /// The type of its result.
    pub result: Ty,
    /// The instance that first needed it, and the call there.
    pub(crate) origin: Option<(Option<Instance>, Span)>,
    /// Whether it has no errors.
    pub(crate) is_sound: bool,
    /// Whether that is so of all that it calls too. Only then can it be lowered, since an instance with
    /// errors may lack even a signature.
    pub is_sound_throughout: bool,
    /// Whether it holds a convergent operation, itself or through calls.
    pub is_convergent: bool,
    /// Whether it has `#[precise]`, or is called from code that has.
    pub is_precise: bool,
    /// The instances that it calls, each with the span of the call.
    pub(crate) callees: Vec<(Instance, Span)>,
}

/// What a call comes to in an instance. All but the first are the compiler's own operations, which
/// were reached through a trait or passed as a closure.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// A helper or a closure.
    Instance(Instance),
    /// An operator on numbers or vectors.
    Operator(BinaryOp),
    /// The same, with `=`. The first argument is a reference.
    Assign(BinaryOp),
    /// `-` or `!` on those.
    Unary(UnaryOp),
    /// `==` or `!=` on two references, part by part.
    Compare(BinaryOp),
    /// The default of the result's type, part by part.
    Default,
    /// The tuple struct or the variant with the arguments as its fields.
    Construct(ItemId),
    /// A built-in function.
    Prim(Prim),
    /// It leads nowhere, which has been reported.
    Error,
}

impl<'a> Program<'a> {
    /// What a type from the tables of a body comes to in an instance of that body.
    #[inline]
    pub fn ty_in(&self, instance: Instance, ty: Ty) -> Ty {
        if ty.is_basic() || !self.types.is_generic(ty) {
            return ty;
        }
        self.instances[self.instances[instance].owner].types[&ty]
    }

    /// The expression that gives the result of some code. A trait's method may have none.
    pub fn body_of(&self, code: Code) -> Option<&'a Expr<'a>> {
        match code {
            Code::Function(item) => self.ast.items[item].as_function()?.body,
            Code::Closure(expr) => Some(self.closures[&expr].syntax.body),
            Code::Constant(expr) => Some(self.constants[&expr]),
        }
    }

    /// Adds to an error in an instance the calls that made that instance. An error in the library
    /// moves to the first of those that is in the program.
    pub fn blame(&self, mut error: Diagnostic, instance: Instance) -> Diagnostic {
        let mut shown = 0;
        let mut next = Some(self.instances[instance].owner);
        while let Some(instance) = next
            && let InstanceData { origin: Some((caller, span)), code, args, .. } =
                self.instances[instance]
        {
            let is_in_library = error.span().is_some_and(reknit_syntax::is_in_library);
            let is_generic = !self.types[args].is_empty() && matches!(code, Code::Function(_));
            if is_in_library {
                error = error.at(span);
                if !reknit_syntax::is_in_library(span) {
                    error =
                        error.note(format!("that is inside `{}`", self.instance_name(instance)));
                }
            } else if self.types[args].is_empty() {
                break;
            } else if is_generic && shown < CALLS_SHOWN {
                error = error.also(span, format!("this makes `{}`", self.instance_name(instance)));
                shown += 1;
            }
            next = caller.map(|caller| self.instances[caller].owner);
        }
        error
    }

    /// The types of the fields of a struct, the members of a tuple, or the fields of an enum's variant.
    /// `ty` is not generic.
    pub fn member_types(&self, ty: Ty, variant: u32) -> &[Ty] {
        match self.types[ty] {
            TyKind::Tuple(members) => &self.types[members],
            TyKind::Named { .. } => &self.types[self.variants[&ty][variant as usize]],
            _ => &[],
        }
    }
}
