//! Calls of built-in functions, checked by their rows in the table of [`Prim`].

use reknit_ir::{Atomic, Class, Group, Op, Operand, Prim, Type};

use super::infer::{Open, Shape, Ty};
use super::{Checker, Meaning};
use crate::Diagnostic;
use crate::syntax::ast::{Expr, Kind, Name};

impl Checker<'_> {
    /// `None` if no built-in function has this name.
    pub(super) fn built_in(
        &mut self,
        expr: Expr,
        name: Name,
        args: &[Expr],
        is_method: bool,
    ) -> Option<Ty> {
        let text = self.ast.text(name);
        let (meaning, count) =
            match Prim::named(text).filter(|prim| prim.group() != Group::Operator) {
                Some(prim) => (Meaning::Prim(prim), prim.signature().params.len()),
                None => Atomic::named(text)
                    .map(|atomic| (Meaning::Atomic(atomic), 1 + atomic.operands()))?,
            };
        self.tables.meanings[expr] = meaning;
        Some(match meaning {
            _ if !self.count(name, args, count, is_method) => Ty::Error,
            Meaning::Prim(prim) => self.prim(expr, prim, args, is_method),
            Meaning::Atomic(atomic) => self.atomic(atomic, args, is_method),
            _ => Ty::Error,
        })
    }

    fn prim(&mut self, expr: Expr, prim: Prim, args: &[Expr], is_method: bool) -> Ty {
        let signature = prim.signature();
        if let Some((function, _)) = self.body.function {
            self.tables.functions[function].is_convergent |= Op::Prim(prim).is_convergent();
        }
        let Some((&first, rest)) = args.split_first() else {
            return Ty::Known(signature.result.at(Type::UNIT));
        };
        let mut t = if is_method { self.operand(first) } else { self.value(first) };
        let (component, n) = self.components(t);
        let (least, most) = signature.components;
        if !self.require(self.ast.span(first), component, signature.class, signature.name) {
            t = Ty::Error;
        } else if component != Ty::Error && !(least..=most).contains(&n) {
            let wanted = match (least, most) {
                (1, _) => "a scalar",
                (3, 3) => "a `vec3`",
                _ => "a vector",
            };
            let message = format!("`{}` takes {wanted}, not {}", signature.name, self.show(t));
            t = self.refuse(self.ast.span(first), message);
        }
        if self.shape(t) == Shape::Error {
            self.skip(rest);
            return Ty::Error;
        }
        for (&arg, &param) in rest.iter().zip(&signature.params[1..]) {
            let found = self.value(arg);
            let (part, parts) = self.components(found);
            // One condition, amount or weight may stand for all components.
            let size = if parts == 1 { 1 } else { n };
            let wanted = match param {
                Operand::Amount | Operand::Fixed(Type::U32) => {
                    self.require(self.ast.span(arg), part, Class::INT, signature.name);
                    self.inference.vector(part, if param == Operand::Amount { size } else { 1 })
                }
                Operand::Spread => self.inference.vector(component, size),
                Operand::Each(scalar) => Ty::Known(Type::of(scalar, size)),
                _ => t,
            };
            self.agree(arg, found, wanted);
            if param == Operand::Fixed(Type::U32) {
                self.body.likely_same.push((found, Ty::Known(Type::U32)));
            }
        }
        match signature.result {
            Operand::Component => component,
            Operand::Each(_) | Operand::Fixed(_) => {
                Ty::Known(signature.result.at(Type::of(reknit_ir::Scalar::U32, n)))
            }
            Operand::Unsigned if self.inference.as_open(component).is_some() => {
                let integer = self.inference.fresh(Open::Int);
                let bits = self.inference.vector(integer, n);
                self.body.open_bits.push((expr, t, bits));
                bits
            }
            Operand::Unsigned => {
                let settled = self.inference.settle(&mut self.module.types, t);
                settled.map_or(Ty::Error, |t| Ty::Known(signature.result.at(t)))
            }
            _ => t,
        }
    }

    fn atomic(&mut self, atomic: Atomic, args: &[Expr], is_method: bool) -> Ty {
        let (place, changes) = (args[0], atomic != Atomic::Load);
        let ty = if is_method && !matches!(self.ast[place], Kind::Borrow { .. }) {
            let ty = self.operand(place);
            self.borrow(place, changes);
            ty
        } else {
            self.borrowed(place, changes)
        };
        let span = self.ast.span(place);
        if ty == Ty::Known(Type::F32) && atomic != Atomic::Add {
            let error =
                Diagnostic::error(span, format!("`{}` takes integers, not `f32`", atomic.name()));
            self.fail(error.note("of the atomics only `atomic_add` takes `f32`"));
        } else if ty != Ty::Known(Type::F32) {
            self.require(span, ty, Class::INT, atomic.name());
        }
        for &arg in &args[1..] {
            self.expect(arg, ty);
        }
        if atomic == Atomic::Store { Ty::UNIT } else { ty }
    }
}
