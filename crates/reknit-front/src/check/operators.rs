//! Unary and binary operators, and `as`.

use reknit_ir::{Class, Prim, Scalar, Span};

use super::Checker;
use super::infer::{Open, Shape, Ty};
use crate::Diagnostic;
use crate::syntax::ast::{Expr, Kind, Operator};

#[inline(never)]
fn symbol(prim: Prim) -> &'static str {
    match prim {
        Prim::Add => "+",
        Prim::Sub | Prim::Neg => "-",
        Prim::Mul => "*",
        Prim::Div => "/",
        Prim::Rem => "%",
        Prim::And => "&",
        Prim::Or => "|",
        Prim::Xor => "^",
        Prim::Not => "!",
        Prim::Shl => "<<",
        Prim::Shr => ">>",
        Prim::Eq => "==",
        Prim::Ne => "!=",
        Prim::Lt => "<",
        Prim::Le => "<=",
        Prim::Gt => ">",
        _ => ">=",
    }
}

impl Checker<'_> {
    /// A vector's component type and size; for any other type, itself and 1.
    pub(super) fn components(&mut self, ty: Ty) -> (Ty, u32) {
        match self.shape(ty) {
            Shape::Vector(component, n) => (component, n),
            Shape::Error => (Ty::Error, 1),
            _ => (ty, 1),
        }
    }

    pub(super) fn unary(&mut self, prim: Prim, of: Expr) -> Ty {
        let ty = self.value(of);
        let class = if prim == Prim::Neg { Class::SIGNED } else { Class::BITS };
        let (component, _) = self.components(ty);
        if self.require(self.ast.span(of), component, class, symbol(prim)) { ty } else { Ty::Error }
    }

    pub(super) fn chain(&mut self, expr: Expr) -> Ty {
        let outer = self.links.len();
        let mut left = self.ast.chain(expr, &mut self.links);
        let mut ty = self.value(left);
        while self.links.len() > outer
            && let Some((node, operator, right)) = self.links.pop()
        {
            ty = match operator {
                Operator::Prim(prim) => {
                    let right_ty = match (prim, self.ast[right]) {
                        // An amount need not fit the type that is shifted.
                        (Prim::Shl | Prim::Shr, Kind::Int(64.., _)) => self.value(right),
                        _ => self.value_like(right, ty),
                    };
                    self.binary(prim, (left, ty), (right, right_ty))
                }
                Operator::AndAlso | Operator::OrElse => {
                    self.agree(left, ty, Ty::BOOL);
                    let diverges = self.body.diverges;
                    self.expect(right, Ty::BOOL);
                    self.body.diverges = diverges;
                    Ty::BOOL
                }
            };
            self.record(node, ty);
            left = node;
        }
        ty
    }

    #[inline]
    pub(super) fn binary(&mut self, prim: Prim, left: (Expr, Ty), right: (Expr, Ty)) -> Ty {
        let signature = prim.signature();
        match left.1 {
            Ty::Known(ty) if left.1 == right.1 && left.1.is_in(signature.class) => {
                Ty::Known(signature.result.at(ty))
            }
            _ => self.mixed(prim, left, right),
        }
    }

    /// `==` or `!=` on arrays, which compares all their numbers.
    fn arrays(&mut self, prim: Prim, left: (Expr, Ty), right: (Expr, Ty)) -> Ty {
        let mut inner = left.1;
        while let Shape::Array(part, _) | Shape::Vector(part, _) = self.shape(inner) {
            inner = part;
        }
        if self.agree(right.0, right.1, left.1) {
            self.require(self.ast.span(left.0), inner, Class::ANY, symbol(prim));
        }
        Ty::BOOL
    }

    /// A scalar beside a vector stands for each component, except in a comparison.
    fn mixed(&mut self, prim: Prim, left: (Expr, Ty), right: (Expr, Ty)) -> Ty {
        if matches!((prim, self.shape(left.1)), (Prim::Eq | Prim::Ne, Shape::Array(..))) {
            return self.arrays(prim, left, right);
        }
        let ((a, n), (b, m)) = (self.components(left.1), self.components(right.1));
        let (left_span, right_span) = (self.ast.span(left.0), self.ast.span(right.0));
        let signature = prim.signature();
        let compares = signature.result != signature.params[0];
        let shifts = matches!(prim, Prim::Shl | Prim::Shr);
        if a == Ty::Error || b == Ty::Error {
            return Ty::Error;
        }
        if n != m && (compares || n.min(m) > 1) || !shifts && !self.unify(a, b) {
            let (left_name, right_name) = (self.show(left.1), self.show(right.1));
            let message =
                format!("mismatched types: `{}` on {left_name} and {right_name}", symbol(prim));
            let error =
                Diagnostic::error(right_span, message).label(right_name).also(left_span, left_name);
            let (wrong, wanted) = if matches!(self.ast[left.0], Kind::Int(..)) {
                (left, right)
            } else {
                (right, left)
            };
            let help = self.conversion(wrong.0, wrong.1, wanted.1);
            return self.fail(help.into_iter().fold(error, Diagnostic::help));
        }
        let class = if compares { Class::ANY } else { signature.class };
        if !self.require(left_span, a, class, symbol(prim))
            || shifts && !self.require(right_span, b, class, symbol(prim))
        {
            return Ty::Error;
        }
        if shifts {
            self.body.likely_same.extend(
                matches!(self.ast[right.0], Kind::Int(..))
                    .then_some((b, Ty::Known(Scalar::U64.into()))),
            );
        }
        match (compares, n >= m) {
            (true, _) => self.inference.vector(Ty::BOOL, n),
            (false, true) => left.1,
            (false, false) => self.inference.vector(a, m),
        }
    }

    pub(super) fn cast(&mut self, span: Span, value: Expr, ty: Expr) -> Ty {
        let from = self.value(value);
        let Some(to) = self.value_type(ty) else { return Ty::Error };
        let (component, n) = self.components(from);
        // As in Rust, a bare literal takes the type that it is cast to, if it can.
        if matches!(self.ast[value], Kind::Int(..) | Kind::Float(..)) {
            self.unify(from, Ty::Known(to));
        }
        let is_bool = self.inference.root(component) == Ty::BOOL;
        let help = match (self.shape(component), to.scalar()) {
            (Shape::Error, _) => return Ty::Known(to),
            (Shape::Scalar, Some(scalar)) if n > 1 && n != to.components() => {
                format!("write `as vec{n}<{}>`", scalar.name())
            }
            (Shape::Scalar, Some(_)) if n != to.components() => {
                format!("write `vec{}(x)`", to.components())
            }
            (Shape::Scalar, Some(Scalar::Bool)) if !is_bool => "compare it, as in `x != 0`".into(),
            (Shape::Scalar, Some(scalar)) if is_bool && scalar.is_float() => {
                "go through an integer, as in `b as u32 as f32`".into()
            }
            (Shape::Scalar, Some(_)) => return Ty::Known(to),
            _ => "`as` converts numbers, `bool` to integers, and vectors of those".into(),
        };
        let message = format!("cannot convert {} to {}", self.show(from), self.show(Ty::Known(to)));
        self.fail(Diagnostic::error(span, message).help(help))
    }

    /// The type of something that never gives a value, which fits anywhere.
    pub(super) fn never(&mut self) -> Ty {
        self.body.diverges = true;
        self.inference.fresh(Open::Any)
    }
}
