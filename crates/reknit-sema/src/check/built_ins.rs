//! Checks calls of built-in functions.
//!
//! Most are checked by their row in the IR's table of [`Prim`]s, so a new one needs no code here. A
//! row has one free type `T`, a scalar or a vector, which is that of the first argument. It gives
//! the other arguments and the result as [`Operand`]s, in terms of `T`:
//!
//! | function | arguments | result | where |
//! |---|---|---|---|
//! | `mix` | `Same, Same, Spread` | `Same` | `Spread` is `T` or one component of it |
//! | `rotate_left` | `Same, Amount` | `Same` | `Amount` is like `Spread`, of any integer type |
//! | `is_nan` | `Same` | `Each(Bool)` | `Each` has as many components as `T` |
//! | `to_bits` | `Same` | `Unsigned` | `Unsigned` is the integer type that holds the bits of `T` |
//! | `subgroup_shuffle` | `Same, Fixed(U32)` | `Same` | the only `u32` that a row takes is a lane's number |

use reknit_ir::{Atomic, Class, Op, Operand, Prim, Scalar, Signature, Type};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind};

use super::Checker;
use super::body::BitCast;
use super::calls::CallSite;
use crate::built_ins::BuiltIn;
use crate::program::Meaning;
use crate::types::{Ty, TyKind, Unknown};

/// The checker's form of a type that the table names. That is a scalar, a vector or `()`.
fn from_table(ty: Type) -> Ty {
    ty.scalar().map_or(Ty::UNIT, |scalar| Ty::of(scalar, ty.components()))
}

impl<'a> Checker<'a, '_> {
    pub(super) fn call_built_in(&mut self, site: CallSite<'a>, built_in: BuiltIn) -> Ty {
        self.program.meanings[site.expr.id] = Meaning::BuiltIn(built_in);
        match built_in {
            BuiltIn::Prim(prim) => self.call_prim(site, prim),
            BuiltIn::Atomic(atomic) => self.call_atomic(site, atomic),
            BuiltIn::Print => self.call_print(site),
            BuiltIn::Assert => self.call_assert(site),
        }
    }

    fn call_prim(&mut self, site: CallSite<'a>, prim: Prim) -> Ty {
        let signature = prim.signature();
        if let Err(error) = self.count_args(site, signature.params.len()) {
            return self.fail(*error);
        }
        if let Some(function) = self.body.function() {
            self.program.functions[function].is_convergent |= Op::Prim(prim).is_convergent();
        }
        let Some((first, rest)) = site.args.split_first() else {
            return from_table(signature.result.at(Type::UNIT));
        };
        // A method follows a reference by itself, so `r.sqrt()` needs no `*`.
        let t = if site.is_method { self.operand(first) } else { self.value(first) };
        if !self.accepts(signature, first, t) {
            self.skip(rest);
            return Ty::ERROR;
        }
        for (arg, &param) in rest.iter().zip(&signature.params[1..]) {
            self.further_arg(signature, t, arg, param);
        }

        let (component, size) = self.components(t);
        match signature.result {
            Operand::Same | Operand::Spread | Operand::Amount => t,
            Operand::Component => component,
            Operand::Each(scalar) => Ty::of(scalar, size),
            Operand::Fixed(ty) => from_table(ty),
            Operand::Unsigned => match self.kind(component) {
                TyKind::Scalar(float) => Ty::of(float.unsigned(), size),
                // The float's width is not inferred yet, so the end of the body settles both types.
                _ => {
                    let integer = self.fresh(Unknown::Integer);
                    let bits = self.vector(integer, size);
                    self.body.bit_casts.push(BitCast { call: site.expr, float: t, bits });
                    bits
                }
            },
        }
    }

    /// Requires that `t`, the type of the `first` argument, is one that `T` may be.
    fn accepts(&mut self, signature: &Signature, first: &Expr, t: Ty) -> bool {
        let (component, size) = self.components(t);
        if component == Ty::ERROR
            || !self.require(first.span, component, signature.class, signature.name)
        {
            return false;
        }
        let (least, most) = signature.components;
        if (least..=most).contains(&size) {
            return true;
        }
        let wanted = match (least, most) {
            (1, _) => "a scalar",
            (3, 3) => "a `vec3`",
            _ => "a vector",
        };
        let message = format!("`{}` takes {wanted}, not {}", signature.name, self.show(t));
        self.refuse(first.span, message);
        false
    }

    /// Checks an argument after the first. `t` is the type of the first.
    fn further_arg(&mut self, signature: &Signature, t: Ty, arg: &'a Expr<'a>, param: Operand) {
        let found = self.value(arg);
        let (component, size) = self.components(t);
        let (found_component, found_size) = self.components(found);
        // One condition, amount or weight may stand for all components.
        let size = if found_size == 1 { 1 } else { size };
        let wanted = match param {
            Operand::Amount => {
                self.require(arg.span, found_component, Class::INT, signature.name);
                self.vector(found_component, size)
            }
            // The number of a lane may have any integer type. A literal becomes a `u32`.
            Operand::Fixed(Type::U32) => {
                self.require(arg.span, found_component, Class::INT, signature.name);
                self.body.likely_same.push((found, Ty::U32));
                found_component
            }
            Operand::Fixed(ty) => from_table(ty),
            Operand::Spread => self.vector(component, size),
            Operand::Each(scalar) => Ty::of(scalar, size),
            Operand::Component => component,
            Operand::Same | Operand::Unsigned => t,
        };
        self.agree(arg, found, wanted);
    }

    /// An atomic takes a reference to its place. Which memory that is in is known only to lowering.
    fn call_atomic(&mut self, site: CallSite<'a>, atomic: Atomic) -> Ty {
        if let Err(error) = self.count_args(site, 1 + atomic.operands()) {
            return self.fail(*error);
        }
        let place = site.args[0];
        let changes = atomic != Atomic::Load;
        let ty = if site.is_method && !matches!(place.kind, ExprKind::Borrow { .. }) {
            // A method borrows its receiver by itself.
            let ty = self.operand(place);
            self.borrow(place, changes);
            ty
        } else {
            self.reference_arg(place, changes)
        };
        if ty != Scalar::F32.into() {
            self.require(place.span, ty, Class::INT, atomic.name());
        } else if atomic != Atomic::Add {
            let message = format!("`{}` takes integers, not `f32`", atomic.name());
            let note = "of the atomics only `atomic_add` takes `f32`";
            self.fail(Diagnostic::error(place.span, message).note(note));
        }
        for arg in &site.args[1..] {
            self.expect(arg, ty);
        }
        if atomic == Atomic::Store { Ty::UNIT } else { ty }
    }
}
