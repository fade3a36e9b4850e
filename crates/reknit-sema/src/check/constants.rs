//! Constant expressions, and how the checker learns their values.
//!
//! A type may depend on one, as `[f32; N * 2]` does, so constants are evaluated while other code is
//! still being checked. Lowering and the IR's evaluator do that work, so that an operation means the
//! same in a constant and in a kernel. Those stages come after the checker, which therefore knows
//! them only through the trait [`Evaluate`].

use std::ops::RangeInclusive;

use reknit_ir::{Class, Span, Spec};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind, TypeExpr};

use super::Checker;
use super::body::BodyKind;
use crate::program::{ConstValue, Program, Size};
use crate::types::Ty;

/// Evaluates expressions that have been checked and have no errors. `program` is checked only as far
/// as the expression needs. Each method gives `None` after it has reported why there is no value.
pub trait Evaluate {
    /// The value of an expression that names no override.
    fn constant<'a>(
        &mut self,
        program: &Program<'a>,
        expr: &'a Expr<'a>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<ConstValue>;

    /// The formula of an integer expression that names overrides, and its value for their defaults.
    fn formula<'a>(
        &mut self,
        program: &Program<'a>,
        expr: &'a Expr<'a>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<(Spec, ConstValue)>;
}

/// An evaluated constant expression.
#[derive(Clone, Copy)]
pub(super) struct Constant {
    pub ty: Ty,
    pub value: ConstValue,
    /// If it names overrides, how it follows from them. `value` is then for their defaults.
    formula: Option<Spec>,
}

impl Constant {
    /// The number that it is, if it is an integer or a `bool`.
    pub fn as_int(self) -> Option<i128> {
        let ConstValue::Scalar(bits) = self.value else { return None };
        Some(self.ty.scalar()?.to_int(bits))
    }
}

impl<'a> Checker<'a, '_> {
    /// Checks and evaluates an expression as a body of its own. `constrain` is given its type, and
    /// reports it if that is wrong.
    fn evaluate(
        &mut self,
        kind: BodyKind,
        expr: &'a Expr<'a>,
        constrain: impl FnOnce(&mut Self, Ty),
    ) -> Option<Constant> {
        let outer = self.begin_body(kind);
        let found = self.value(expr);
        constrain(self, found);
        let names_override = self.body.names_override;
        let is_sound = self.end_body(outer);

        let ty = self.program.ty(expr);
        let constant = if !is_sound {
            None
        } else if names_override {
            let evaluated = self.evaluator.formula(&self.program, expr, self.diagnostics);
            evaluated.map(|(formula, value)| Constant { ty, value, formula: Some(formula) })
        } else {
            let evaluated = self.evaluator.constant(&self.program, expr, self.diagnostics);
            evaluated.map(|value| Constant { ty, value, formula: None })
        };
        self.body.has_errors |= constant.is_none();
        constant
    }

    /// Evaluates the `value` of a `const` or an `override` whose type is written as `ty`.
    pub(super) fn typed_constant(
        &mut self,
        kind: BodyKind,
        ty: &TypeExpr<'a>,
        value: &'a Expr<'a>,
    ) -> Option<Constant> {
        let wanted = self.value_type(ty);
        self.evaluate(kind, value, |this, found| {
            this.body.has_errors |= wanted == Ty::ERROR;
            this.agree(value, found, wanted);
        })
    }

    /// Evaluates a constant integer that must be in a range. `what` says in an error what it is for.
    pub(super) fn number(
        &mut self,
        expr: &'a Expr<'a>,
        range: RangeInclusive<u32>,
        what: &'static str,
    ) -> Option<u32> {
        Some(self.integer(BodyKind::Constant, expr, range, what)?.default)
    }

    /// The same for a size, which may name overrides. With their defaults it must be from 1 to `most`.
    pub(super) fn size(
        &mut self,
        expr: &'a Expr<'a>,
        most: u32,
        what: &'static str,
    ) -> Option<Size> {
        self.integer(BodyKind::Size, expr, 1..=most, what)
    }

    fn integer(
        &mut self,
        kind: BodyKind,
        expr: &'a Expr<'a>,
        range: RangeInclusive<u32>,
        what: &'static str,
    ) -> Option<Size> {
        // Most are a literal, which would take a function of its own to evaluate.
        if let ExprKind::Int { value, suffix: None } = expr.kind
            && let Ok(number) = u32::try_from(value)
        {
            return self.in_range(expr.span, number.into(), range, what).map(Size::fixed);
        }
        let constant = self.evaluate(kind, expr, |this, found| {
            this.body.likely_same.push((found, Ty::U32));
            this.require(expr.span, found, Class::INT, what);
        })?;
        let default = self.in_range(expr.span, constant.as_int()?, range, what)?;
        Some(Size { default, formula: constant.formula })
    }

    fn in_range(
        &mut self,
        span: Span,
        value: i128,
        range: RangeInclusive<u32>,
        what: &str,
    ) -> Option<u32> {
        match u32::try_from(value) {
            Ok(number) if range.contains(&number) => Some(number),
            _ => {
                let message = format!("{what} must be from {} to {}", range.start(), range.end());
                self.fail(Diagnostic::error(span, message).label(format!("this is {value}")));
                None
            }
        }
    }
}
