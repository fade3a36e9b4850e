//! Checks `if`, `match` and loops: the types of their parts, and whether a lane can get past them.
//!
//! The second is tracked in `Body::diverges`. A jump sets it, and where paths meet it stays set only
//! if it is set on all of them.

use std::mem::replace;

use reknit_ir::{Class, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Arm, Expr, ExprKind, For, Pattern, PatternKind, Range};
use smallvec::SmallVec;

use super::Checker;
use super::operators::Typed;
use crate::program::{LocalKind, Meaning};
use crate::types::{Ty, Unknown};

impl<'a> Checker<'a, '_> {
    /// Checks an `if` with all of its `else if`s, by a loop since there may be any number.
    pub(super) fn conditional(&mut self, first: &'a Expr<'a>) -> Ty {
        let mut arms = SmallVec::<[Typed; 4]>::new();
        let mut all_diverge = true;
        let mut rest = Some(first);
        while let Some(ExprKind::If { condition, then, otherwise }) = rest.map(|expr| expr.kind) {
            self.expect(condition, Ty::BOOL);
            let before = self.body.diverges;
            arms.push(Typed { expr: then, ty: self.statement_expr(then) });
            all_diverge &= replace(&mut self.body.diverges, before);
            rest = otherwise;
        }
        if let Some(otherwise) = rest {
            arms.push(Typed { expr: otherwise, ty: self.statement_expr(otherwise) });
        }
        self.body.diverges &= all_diverge;

        if rest.is_some() {
            let ty = arms[0].ty;
            for arm in arms {
                self.agree(arm.expr, arm.ty, ty);
            }
            return ty;
        }
        for arm in arms {
            if !self.unify(arm.ty, Ty::UNIT) {
                let message = format!("this `if` gives {}, but has no `else`", self.show(arm.ty));
                let help = "add an `else`, or end the block with `;`";
                return self.fail(Diagnostic::error(first.span, message).help(help));
            }
        }
        Ty::UNIT
    }

    pub(super) fn match_expr(
        &mut self,
        expr: &'a Expr<'a>,
        selector: &'a Expr<'a>,
        arms: &[Arm<'a>],
    ) -> Ty {
        // Whether the arms take every value can be told only once the selector's type is settled.
        self.body.matches.push(expr);
        let mut selector_ty = self.value(selector);
        if selector_ty != Ty::BOOL && !self.require(selector.span, selector_ty, Class::INT, "match")
        {
            selector_ty = Ty::ERROR;
        }
        let ty = self.fresh(Unknown::Any);
        let before = self.body.diverges;
        let mut all_diverge = true;
        for arm in arms {
            self.pattern(arm.pattern, selector_ty);
            let found = self.statement_expr(arm.body);
            self.agree(arm.body, found, ty);
            all_diverge &= replace(&mut self.body.diverges, before);
        }
        self.body.diverges = all_diverge;
        ty
    }

    /// Checks a pattern that is matched against values of type `selector`.
    fn pattern(&mut self, pattern: &Pattern<'a>, selector: Ty) {
        match pattern.kind {
            PatternKind::Wildcard => {}
            PatternKind::Name { .. } if self.names.bindings[pattern.id].is_some() => {
                self.declare(pattern, LocalKind::Immutable, selector);
            }
            PatternKind::Name { segment, .. } => {
                let (found, meaning) = self.named_value(&segment);
                if !self.unify(selector, found) {
                    self.mismatch(pattern.span, None, found, selector);
                }
                self.require_constant(pattern.span, meaning);
            }
            PatternKind::Value(value) => self.pattern_value(value, selector),
            PatternKind::Range(range) => {
                for bound in range.bounds() {
                    self.pattern_value(bound, selector);
                }
            }
            PatternKind::Or(alternatives) => {
                for alternative in alternatives {
                    self.pattern(alternative, selector);
                }
            }
        }
    }

    fn pattern_value(&mut self, value: &'a Expr<'a>, selector: Ty) {
        self.expect(value, selector);
        let unsigned =
            if let ExprKind::Unary { operand, .. } = value.kind { operand } else { value };
        self.require_constant(value.span, self.program.meaning(unsigned));
    }

    fn require_constant(&mut self, span: Span, meaning: Meaning) {
        if let Meaning::Local(_) | Meaning::Override(_) = meaning {
            self.refuse(span, "a pattern must be a constant");
        }
    }

    /// `loop` and `while`.
    pub(super) fn loop_expr(
        &mut self,
        expr: &'a Expr<'a>,
        condition: Option<&'a Expr<'a>>,
        body: &'a Expr<'a>,
    ) -> Ty {
        let before = self.body.diverges;
        self.enter_breakable(expr);
        if let Some(condition) = condition {
            self.expect(condition, Ty::BOOL);
        }
        self.loop_body(body);
        match (self.leave_breakable(), condition) {
            (Some(broken), _) => broken,
            (None, None) => self.never(),
            (None, Some(_)) => {
                // Any lane that gets into a `while` can get out.
                self.body.diverges = before && !self.holds_goto_target(expr.span);
                Ty::UNIT
            }
        }
    }

    fn loop_body(&mut self, body: &'a Expr<'a>) {
        let found = self.statement_expr(body);
        self.agree(body, found, Ty::UNIT);
    }

    pub(super) fn for_loop(&mut self, expr: &'a Expr<'a>, parts: &For<'a>) -> Ty {
        let was_in_par = self.body.is_in_par;
        if let Some(par) = parts.par {
            self.par_head(par);
            if !was_in_par {
                self.body.par_loops.push(expr);
            }
        }
        let counter = self.counted_range(parts.range, false);
        self.declare(parts.pattern, LocalKind::Immutable, counter);

        let before = self.body.diverges;
        let labels = self.body.jumps.labels_from_here();
        self.body.is_in_par |= parts.par.is_some();
        self.enter_breakable(expr);
        self.loop_body(parts.body);
        self.leave_breakable();
        self.body.is_in_par = was_in_par;
        // A lane that jumped into the body would have no counter.
        self.body.jumps.seal(labels, parts.body.span, "a `for` loop");
        self.body.diverges = before;
        Ty::UNIT
    }

    /// Checks what a `for` counts over, and gives the counter's type. That is a range with any number
    /// of `.rev()`s and at most one `.step_by(…)`; `has_step` says whether that has been seen.
    fn counted_range(&mut self, range: &'a Expr<'a>, has_step: bool) -> Ty {
        match range.kind {
            ExprKind::Range(Range { start: Some(start), end: Some(end), .. }) => {
                let ty = self.value(start);
                let end_ty = self.value(end);
                let counts = self.agree(end, end_ty, ty)
                    && self.require(range.span, ty, Class::INT, "a range");
                if counts { ty } else { Ty::ERROR }
            }
            ExprKind::MethodCall { name, args: [inner] } if self.ast.text(name) == "rev" => {
                self.counted_range(inner, has_step)
            }
            ExprKind::MethodCall { name, args: [inner, step] }
                if self.ast.text(name) == "step_by" && !has_step =>
            {
                let ty = self.counted_range(inner, true);
                let step_ty = self.value(step);
                self.require(step.span, step_ty, Class::INT, "step_by");
                self.body.likely_same.push((ty, step_ty));
                ty
            }
            ExprKind::Error => self.already_failed(),
            _ => {
                let error = Diagnostic::error(range.span, "`for` counts over a range");
                self.fail(
                    error.help("write `a..b`, `a..=b`, `(a..b).step_by(s)` or `(a..b).rev()`"),
                )
            }
        }
    }
}
