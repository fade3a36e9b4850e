//! Checks `if`, `match` and loops: the types of their parts, and whether a lane can get past them.
//!
//! The second is tracked in `Flow::diverges`. A jump sets it, and where paths meet it stays set only
//! if it is set on all of them.

use std::mem::replace;

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Arm, Expr, ExprKind, For};
use smallvec::SmallVec;

use super::operators::Typed;
use crate::check::Checker;
use crate::program::LocalKind;
use crate::types::{Ty, Unknown};

impl<'a> Checker<'a, '_> {
    /// Checks an `if` with all of its `else if`s, by a loop since there may be any number.
    pub(crate) fn conditional(&mut self, first: &'a Expr<'a>) -> Ty {
        let mut arms = SmallVec::<[Typed; 4]>::new();
        let mut all_diverge = true;
        let mut rest = Some(first);
        while let Some(ExprKind::If { condition, then, otherwise }) = rest.map(|expr| expr.kind) {
            self.expect(condition, Ty::BOOL);
            let before = self.body.flow.diverges;
            arms.push(Typed { expr: then, ty: self.statement_expr(then) });
            all_diverge &= replace(&mut self.body.flow.diverges, before);
            rest = otherwise;
        }
        if let Some(otherwise) = rest {
            arms.push(Typed { expr: otherwise, ty: self.statement_expr(otherwise) });
        }
        self.body.flow.diverges &= all_diverge;

        if rest.is_some() {
            let mut ty = arms[0].ty;
            for arm in arms {
                ty = self.merge(ty, arm.expr, arm.ty);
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

    pub(crate) fn match_expr(
        &mut self,
        expr: &'a Expr<'a>,
        selector: &'a Expr<'a>,
        arms: &[Arm<'a>],
    ) -> Ty {
        // Whether the arms take every value can be told only once the selector's type is settled.
        self.body.matches.push(expr);
        let selector_ty = self.operand(selector);
        let mut ty = self.fresh(Unknown::Any);
        let before = self.body.flow.diverges;
        let mut all_diverge = true;
        for arm in arms {
            self.pattern(arm.pattern, selector_ty);
            self.borrow_for(arm.pattern, selector);
            if let Some(guard) = arm.guard {
                self.guard(guard, arm.pattern.has_alternatives());
            }
            let found = self.statement_expr(arm.body);
            ty = self.merge(ty, arm.body, found);
            all_diverge &= replace(&mut self.body.flow.diverges, before);
        }
        self.body.flow.diverges = all_diverge;
        ty
    }

    /// Checks the guard of an arm. With alternatives in the pattern, lowering makes a copy for each.
    fn guard(&mut self, guard: &'a Expr<'a>, is_copied: bool) {
        let diverges = self.body.flow.diverges;
        self.expect(guard, Ty::BOOL);
        if is_copied && self.holds_goto_target(guard.span) {
            self.refuse(
                guard.span,
                "the guard of an arm with `|` cannot hold the label of a `goto`",
            );
        }
        self.body.flow.diverges = diverges;
    }

    /// `loop` and `while`.
    pub(crate) fn loop_expr(
        &mut self,
        expr: &'a Expr<'a>,
        condition: Option<&'a Expr<'a>>,
        body: &'a Expr<'a>,
    ) -> Ty {
        let before = self.body.flow.diverges;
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
                self.body.flow.diverges = before && !self.holds_goto_target(expr.span);
                Ty::UNIT
            }
        }
    }

    fn loop_body(&mut self, body: &'a Expr<'a>) {
        let found = self.statement_expr(body);
        self.agree(body, found, Ty::UNIT);
    }

    pub(crate) fn for_loop(&mut self, expr: &'a Expr<'a>, parts: &For<'a>) -> Ty {
        let was_in_par = self.body.flow.is_in_par;
        if let Some(par) = parts.par {
            self.par_head(par);
            if !was_in_par {
                self.body.par_loops.push((self.body.flow.code, expr));
            }
        }
        let mut arrays = Vec::new();
        let item = self.items_of(parts.range, &mut arrays);
        self.declaration(parts.pattern, item, LocalKind::Immutable);

        let before = self.body.flow.diverges;
        let labels = self.body.flow.jumps.labels_from_here();
        self.body.flow.is_in_par |= parts.par.is_some();
        self.enter_breakable(expr);
        self.loop_body(parts.body);
        self.leave_breakable();
        self.body.flow.is_in_par = was_in_par;
        self.note_steady_arrays(arrays);
        // A lane that jumped into the body would have no counter.
        self.body.flow.jumps.seal(labels, parts.body.span, "a `for` loop");
        self.body.flow.diverges = before;
        Ty::UNIT
    }
}
