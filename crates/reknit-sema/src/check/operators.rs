//! The types of unary and binary operators, and of `as`.
//!
//! Nothing converts by itself, so both operands have one type, with two exceptions. A scalar beside
//! a vector stands for each component, and the amount of a shift may be any integer.

use reknit_ir::{Class, Prim, Scalar, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{BinaryOp, Expr, ExprKind, Link, TypeExpr, UnaryOp};

use super::Checker;
use crate::built_ins::prim_of;
use crate::types::{Ty, TyKind};

/// An operand that has been checked.
#[derive(Clone, Copy)]
pub(super) struct Typed<'a> {
    pub expr: &'a Expr<'a>,
    pub ty: Ty,
}

fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
    matches!(op, Eq | Ne | Lt | Le | Gt | Ge)
}

fn is_shift(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Shl | BinaryOp::Shr)
}

fn is_integer_literal(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Int { .. })
}

impl<'a> Checker<'a, '_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &'a Expr<'a>) -> Ty {
        let ty = self.value(operand);
        let class = match op {
            UnaryOp::Neg => Class::SIGNED,
            UnaryOp::Not => Class::BITS,
        };
        let (component, _) = self.components(ty);
        if self.require(operand.span, component, class, op.symbol()) { ty } else { Ty::ERROR }
    }

    /// Checks a chain of binary operators such as `a + b - c`, from left to right and by a loop.
    pub(super) fn chain(&mut self, chain: &'a Expr<'a>) -> Ty {
        let outer_links = self.links.len();
        let first = chain.split_chain(&mut self.links);
        let mut left = Typed { expr: first, ty: self.value(first) };
        while self.links.len() > outer_links
            && let Some(Link { expr, op, right }) = self.links.pop()
        {
            let ty = match prim_of(op) {
                Some(prim) => {
                    let right_ty = match right.kind {
                        // Such an amount need not fit the type that is shifted.
                        ExprKind::Int { value: 64.., .. } if is_shift(op) => self.value(right),
                        _ => self.value_like(right, left.ty),
                    };
                    self.binary(op, prim, left, Typed { expr: right, ty: right_ty })
                }
                None => self.short_circuit(left, right),
            };
            self.record(expr, ty);
            left = Typed { expr, ty };
        }
        left.ty
    }

    /// `&&` and `||`.
    fn short_circuit(&mut self, left: Typed, right: &'a Expr<'a>) -> Ty {
        self.agree(left.expr, left.ty, Ty::BOOL);
        // The right side may not run, so a jump in it does not make the code after it unreachable.
        let diverges = self.body.diverges;
        self.expect(right, Ty::BOOL);
        self.body.diverges = diverges;
        Ty::BOOL
    }

    /// The type that an operator gives, whose operation is `prim`.
    #[inline]
    pub(super) fn binary(&mut self, op: BinaryOp, prim: Prim, left: Typed, right: Typed) -> Ty {
        let class = prim.signature().class;
        // Most operators have the same known scalar on both sides.
        if left.ty == right.ty && left.ty.is_in(class) {
            return if is_comparison(op) { Ty::BOOL } else { left.ty };
        }
        match (op, self.kind(left.ty)) {
            (BinaryOp::Eq | BinaryOp::Ne, TyKind::Array { .. }) => {
                self.compare_arrays(op, left, right)
            }
            // As in Rust, `<` and its like take `bool` too.
            _ if is_comparison(op) => self.by_component(op, Class::ANY, left, right),
            _ => self.by_component(op, class, left, right),
        }
    }

    /// `==` or `!=` on arrays, which compares all their numbers and gives one `bool`.
    fn compare_arrays(&mut self, op: BinaryOp, left: Typed, right: Typed) -> Ty {
        if self.agree(right.expr, right.ty, left.ty) {
            let number = self.innermost(left.ty);
            self.require(left.expr.span, number, Class::ANY, op.symbol());
        }
        Ty::BOOL
    }

    /// An operator on scalars or vectors whose components must be in `class`.
    fn by_component(&mut self, op: BinaryOp, class: Class, left: Typed, right: Typed) -> Ty {
        let (left_component, left_size) = self.components(left.ty);
        let (right_component, right_size) = self.components(right.ty);
        if left_component == Ty::ERROR || right_component == Ty::ERROR {
            return Ty::ERROR;
        }
        let spreads_scalar = left_size.min(right_size) == 1 && !is_comparison(op);
        let sizes_agree = left_size == right_size || spreads_scalar;
        if !sizes_agree || !is_shift(op) && !self.unify(left_component, right_component) {
            return self.mismatched_operands(op, left, right);
        }
        if !self.require(left.expr.span, left_component, class, op.symbol()) {
            return Ty::ERROR;
        }
        if is_shift(op) {
            if !self.require(right.expr.span, right_component, class, op.symbol()) {
                return Ty::ERROR;
            }
            // Every literal fits a `u64`.
            if is_integer_literal(right.expr) {
                self.body.likely_same.push((right_component, Scalar::U64.into()));
            }
        }
        let component = if is_comparison(op) { Ty::BOOL } else { left_component };
        self.vector(component, left_size.max(right_size))
    }

    #[cold]
    fn mismatched_operands(&mut self, op: BinaryOp, left: Typed, right: Typed) -> Ty {
        let (left_name, right_name) = (self.show(left.ty), self.show(right.ty));
        let message =
            format!("mismatched types: `{}` on {left_name} and {right_name}", op.symbol());
        // In `2 * x` it is the literal that should change, and otherwise the right side.
        let (wrong, other) =
            if is_integer_literal(left.expr) { (left, right) } else { (right, left) };
        let error = Diagnostic::error(right.expr.span, message)
            .label(right_name)
            .also(left.expr.span, left_name)
            .maybe_help(self.conversion_advice(Some(wrong.expr), wrong.ty, other.ty));
        self.fail(error)
    }

    /// `value as written`, which stands at `span`.
    pub(super) fn cast(&mut self, span: Span, value: &'a Expr<'a>, written: &TypeExpr<'a>) -> Ty {
        let from = self.value(value);
        let to = self.value_type(written);
        let (component, size) = self.components(from);
        if to == Ty::ERROR || component == Ty::ERROR {
            return to;
        }
        // As in Rust, a bare literal takes the type that it is cast to, if it can.
        if matches!(value.kind, ExprKind::Int { .. } | ExprKind::Float { .. }) {
            self.unify(from, to);
        }
        let from_bool = component == Ty::BOOL;
        let help = match to.scalar() {
            Some(scalar) if self.is_scalar(component) => {
                if size != to.components() && size > 1 {
                    format!("write `as vec{size}<{}>`", scalar.name())
                } else if size != to.components() {
                    format!("write `vec{}(x)`", to.components())
                } else if scalar == Scalar::Bool && !from_bool {
                    "compare it, as in `x != 0`".into()
                } else if scalar.is_float() && from_bool {
                    "go through an integer, as in `b as u32 as f32`".into()
                } else {
                    return to;
                }
            }
            _ => "`as` converts numbers, `bool` to integers, and vectors of those".into(),
        };
        let message = format!("cannot convert {} to {}", self.show(from), self.show(to));
        self.fail(Diagnostic::error(span, message).help(help))
    }
}
