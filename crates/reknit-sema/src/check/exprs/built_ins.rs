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

use reknit_ir::{Atomic, Class, Op, Operand, Prim, Scalar, Signature, Span, Type};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, GenericArg, TypeExpr, TypeKind};

use super::calls::CallSite;
use crate::built_ins::BuiltIn;
use crate::check::Checker;
use crate::check::body::{BitCast, BodyKind};
use crate::check::traits::KnownTrait;
use crate::check::types::mismatch::ATOMIC_OR_F32;
use crate::check::types::rules::Rule;
use crate::program::Meaning;
use crate::types::{Ty, TyKind, Unknown};

/// The checker's form of a type that the table names. That is a scalar, a vector or `()`.
fn from_table(ty: Type) -> Ty {
    ty.scalar().map_or(Ty::UNIT, |scalar| Ty::of(scalar, ty.components()))
}

/// Whether it is written with a generic argument, as `subgroup_clustered_add::<4>` is.
pub(super) fn takes_cluster_size(prim: Prim) -> bool {
    prim.signature().params.last() == Some(&Operand::ClusterSize)
}

impl<'a> Checker<'a, '_> {
    /// Checks a call of a built-in function. If it is written as in `f32::sqrt`, `operand` is that type.
    pub(crate) fn call_built_in(
        &mut self,
        site: CallSite<'a>,
        built_in: BuiltIn,
        operand: Option<Ty>,
    ) -> Ty {
        self.program.meanings[site.expr.id] = Meaning::BuiltIn(built_in);
        match built_in {
            BuiltIn::Prim(prim) => self.call_prim(site, prim, operand),
            BuiltIn::Atomic(atomic) => self.call_atomic(site, atomic),
            BuiltIn::Print => self.call_print(site),
            BuiltIn::Assert => self.call_assert(site),
            BuiltIn::Intrinsic(intrinsic) => {
                if intrinsic.is_convergent() {
                    self.convergent.insert(self.body.flow.code);
                }
                for arg in site.args {
                    self.value(arg);
                }
                self.fresh(Unknown::Any)
            }
        }
    }

    /// `a.len()`, where `a` is an array or a slice.
    pub(crate) fn len(&mut self, site: CallSite<'a>) -> Ty {
        if let Err(error) = self.count_args(site, 1) {
            return self.fail(*error);
        }
        self.program.meanings[site.expr.id] = Meaning::Len;
        Ty::U32
    }

    /// `float::from_bits(x)`.
    pub(crate) fn call_from_bits(&mut self, site: CallSite<'a>, float: Ty) -> Ty {
        if let Err(error) = self.count_args(site, 1) {
            return self.fail(*error);
        }
        let bits = self.operand_type(Operand::Unsigned, float);
        self.expect(site.args[0], bits);
        self.program.meanings[site.expr.id] = Meaning::FromBits;
        float
    }

    /// Checks an argument, and gives its type. A built-in function follows references by itself.
    pub(super) fn argument(&mut self, arg: &'a Expr<'a>) -> Ty {
        let ty = self.value(arg);
        self.reveal(ty)
    }

    fn call_prim(&mut self, site: CallSite<'a>, prim: Prim, operand: Option<Ty>) -> Ty {
        let signature = prim.signature();
        let mut count = signature.params.len();
        if takes_cluster_size(prim) {
            self.cluster_size(site);
            count -= 1;
        }
        if let Err(error) = self.count_args(site, count) {
            return self.fail(*error);
        }
        // Lowering must know that of each function before it lowers the callers.
        if Op::Prim(prim).is_convergent() {
            self.convergent.insert(self.body.flow.code);
        }
        let Some((first, rest)) = site.args.split_first() else {
            return self.operand_type(signature.result, Ty::UNIT);
        };
        let mut t = match site.receiver {
            Some(receiver) => self.peel(receiver),
            None => self.argument(first),
        };
        if operand.is_some_and(|operand| !self.agree(first, t, operand))
            || !self.accepts(signature, first.span, t)
        {
            self.skip(rest);
            return Ty::ERROR;
        }
        if signature.class == Class::U32 {
            self.body.likely_same.push((t, Ty::U32));
        }
        for (arg, &param) in rest.iter().zip(&signature.params[1..]) {
            t = self.further_arg(signature, t, arg, param);
        }

        let (component, size) = self.components(t);
        if signature.result == Operand::Unsigned
            && matches!(self.kind(component), TyKind::Unknown(_))
        {
            // The float's width is not inferred yet, so the end of the body settles both types.
            let integer = self.fresh(Unknown::Integer);
            let bits = self.vector(integer, size);
            self.body.bit_casts.push(BitCast { call: site.expr, float: t, bits });
            return bits;
        }
        self.operand_type(signature.result, t)
    }

    /// Checks the `4` in `subgroup_clustered_add::<4>(x)`.
    fn cluster_size(&mut self, site: CallSite<'a>) {
        let size = match site.generic_args {
            [GenericArg::Const(size)] => self.typed_constant(BodyKind::Constant, Ty::U32, size),
            [GenericArg::Type(TypeExpr { kind: TypeKind::Path(path), .. })] => {
                self.named_constant_arg(*path, Ty::U32, "size")
            }
            _ => {
                let name = self.ast.text(site.name);
                let error = Diagnostic::error(
                    site.name.span,
                    format!("`{name}` needs the size of a cluster"),
                );
                self.fail(error.help(format!("write `{name}::<4>(x)`")))
            }
        };
        self.body.constants.push((size, site.name.span));
        self.program.cluster_sizes.insert(site.expr.id, size);
    }

    /// The type that an operand of the table stands for, where `T` is `t`.
    pub(crate) fn operand_type(&mut self, operand: Operand, t: Ty) -> Ty {
        let (component, size) = self.components(t);
        match operand {
            Operand::Same | Operand::Spread | Operand::Amount => t,
            Operand::Component => component,
            Operand::Each(scalar) => Ty::of(scalar, size),
            Operand::Fixed(ty) => from_table(ty),
            Operand::ClusterSize => Ty::U32,
            Operand::Unsigned if let Some(scalar) = component.scalar() => {
                Ty::of(scalar.unsigned(), size)
            }
            // For a generic float it is the associated type `Float::Bits`.
            Operand::Unsigned => match self.known_ref(KnownTrait::Float, &[component]) {
                Some(of) => {
                    let item = self.ast.items[of.item].members()[0].id;
                    let bits = self.make(TyKind::Associated { item, args: of.args });
                    self.vector(bits, size)
                }
                None => Ty::U32,
            },
        }
    }

    /// Requires that `t`, the type of the first argument at `span`, is one that `T` may be.
    pub(crate) fn accepts(&mut self, signature: &Signature, span: Span, t: Ty) -> bool {
        let (component, size) = self.components(t);
        if component == Ty::ERROR || !self.require(span, component, signature.class, signature.name)
        {
            return false;
        }
        let (least, most) = signature.components;
        if (least..=most).contains(&size) {
            return true;
        }
        let wanted = match (least, most) {
            (1, _) => "a scalar",
            (2, 2) => "a `vec2`",
            (3, 3) => "a `vec3`",
            _ => "a vector",
        };
        let message = format!("`{}` takes {wanted}, not {}", signature.name, self.show(t));
        self.refuse(span, message);
        false
    }

    /// Checks an argument after the first. It takes `T` as it is known so far, and gives it afterwards.
    fn further_arg(
        &mut self,
        signature: &Signature,
        mut t: Ty,
        arg: &'a Expr<'a>,
        mut param: Operand,
    ) -> Ty {
        let found = self.argument(arg);
        let (component, mut size) = self.components(t);
        let (found_component, found_size) = self.components(found);
        if signature.params[0] == Operand::Spread {
            if self.is_open(t) || self.is_open(found) {
                // A type that is not inferred yet is taken to be that of the other argument.
                param = Operand::Same;
            } else if size == 1 && found_size > 1 {
                // As in `max(0.0, v)`.
                (t, size) = (self.vector(component, found_size), found_size);
            }
        }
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
            Operand::ClusterSize => unreachable!("that is a generic argument"),
        };
        self.agree(arg, found, wanted);
        t
    }

    /// An atomic takes a reference to its place. Which memory that is in is known only to lowering.
    fn call_atomic(&mut self, site: CallSite<'a>, atomic: Atomic) -> Ty {
        if let Err(error) = self.count_args(site, 1 + atomic.operands()) {
            return self.fail(*error);
        }
        let place = site.args[0];
        let changes = atomic != Atomic::Load;
        let ty = match site.receiver {
            // A method borrows its receiver by itself.
            Some(receiver) if changes => {
                self.borrow_receiver(place, receiver);
                self.peel(receiver)
            }
            Some(receiver) => self.peel(receiver),
            None => {
                let ty = self.fresh(Unknown::Any);
                let found = self.value(place);
                let (wanted, inner) = (self.reference(changes, ty), self.peel(found));
                self.unify(ty, inner);
                if self.agree(place, found, wanted) { inner } else { Ty::ERROR }
            }
        };
        let takes_f32 =
            matches!(atomic, Atomic::Add | Atomic::Min | Atomic::Max | Atomic::Exchange);
        if self.bounded_class(ty).is_some() && takes_f32 {
            self.body.rules.push(Rule::InClass {
                ty,
                class: ATOMIC_OR_F32,
                user: atomic.name(),
                span: place.span,
            });
        } else if ty != Scalar::F32.into() {
            self.require(place.span, ty, Class::ATOMIC, atomic.name());
        } else if !takes_f32 {
            let message = format!("`{}` takes integers, not `f32`", atomic.name());
            let note = "`f32` has `atomic_add`, `atomic_min`, `atomic_max` and `atomic_exchange`";
            self.fail(Diagnostic::error(place.span, message).note(note));
        }
        for arg in &site.args[1..] {
            self.expect(arg, ty);
        }
        if atomic == Atomic::Store { Ty::UNIT } else { ty }
    }
}
