//! `if`, `match` and loops.

use reknit_ir::Class;

use super::infer::{Open, Ty};
use super::labels::Labels;
use super::names::Bound;
use super::{Checker, LocalKind, Meaning};
use crate::Diagnostic;
use crate::syntax::ast::{Binder, Expr, Kind, List};

impl Checker<'_> {
    /// An `if` with all of its `else if`s.
    pub(super) fn conditional(&mut self, first: Expr) -> Ty {
        let mut arms = smallvec::SmallVec::<[(Expr, Ty); 4]>::new();
        let (mut next, mut all_diverge) = (Some(first), true);
        while let Some(&Kind::If { condition, then, otherwise }) = next.map(|expr| &self.ast[expr])
        {
            self.expect(condition, Ty::BOOL);
            let before = self.body.diverges;
            arms.push((then, self.statement(then)));
            all_diverge &= std::mem::replace(&mut self.body.diverges, before);
            next = otherwise;
        }
        arms.extend(next.map(|otherwise| (otherwise, self.statement(otherwise))));
        self.body.diverges &= all_diverge;
        let ty = if next.is_some() { arms[0].1 } else { Ty::UNIT };
        for (arm, found) in arms {
            if next.is_some() {
                self.agree(arm, found, ty);
            } else if !self.unify(found, ty) {
                let message = format!("this `if` gives {}, but has no `else`", self.show(found));
                let error = Diagnostic::error(self.ast.span(first), message);
                self.fail(error.help("add an `else`, or end the block with `;`"));
                return self.record(first, Ty::Error);
            }
        }
        self.record(first, ty)
    }

    pub(super) fn matching(&mut self, on: Expr, arms: &[(List, Expr)]) -> Ty {
        let mut selector = self.value(on);
        if selector != Ty::BOOL && !self.require(self.ast.span(on), selector, Class::INT, "match") {
            selector = Ty::Error;
        }
        let ty = self.inference.fresh(Open::Any);
        let (before, mut all_diverge) = (self.body.diverges, true);
        for (patterns, arm) in arms {
            let scope = self.scope.mark();
            for &pattern in patterns.iter() {
                self.pattern(pattern, selector, patterns.len() == 1);
            }
            let found = self.statement(*arm);
            self.agree(*arm, found, ty);
            all_diverge &= std::mem::replace(&mut self.body.diverges, before);
            self.scope.leave(scope);
        }
        self.body.diverges = all_diverge;
        self.inference.root(ty)
    }

    fn pattern(&mut self, pattern: Expr, selector: Ty, is_alone: bool) {
        match self.ast[pattern] {
            Kind::Name(name) if self.ast.text(name) == "_" => {}
            // As in Rust, a new name takes all values. One in capitals is a misspelt constant.
            Kind::Name(name)
                if is_alone
                    && self.items[name.symbol].is_none()
                    && !matches!(self.scope.get(name), Some(Bound::Const(_)))
                    && !self.ast.text(name).starts_with(char::is_uppercase) =>
            {
                self.declare(
                    pattern,
                    Binder { name, mutable: false },
                    LocalKind::Immutable,
                    selector,
                );
            }
            Kind::Range { start, end, .. } => {
                for bound in start.into_iter().chain(end) {
                    self.bound(bound, selector);
                }
            }
            _ => self.bound(pattern, selector),
        }
    }

    fn bound(&mut self, bound: Expr, selector: Ty) {
        self.expect(bound, selector);
        let leaf = if let Kind::Unary(_, of) = self.ast[bound] { of } else { bound };
        if let Meaning::Local(_) | Meaning::Override(_) = self.tables.meanings[leaf] {
            self.refuse(self.ast.span(bound), "a pattern must be a constant");
        }
    }

    /// `loop` and `while`.
    pub(super) fn repeat(
        &mut self,
        expr: Expr,
        labels: Labels,
        condition: Option<Expr>,
        body: Expr,
    ) -> Ty {
        let before = self.body.diverges;
        self.enter(expr, labels);
        if let Some(condition) = condition {
            self.expect(condition, Ty::BOOL);
        }
        self.loop_body(body);
        match (self.exit(), condition) {
            (Some(broken), _) => broken,
            (None, None) => self.never(),
            (None, Some(_)) => {
                self.body.diverges = before && !self.holds_goto_target(expr);
                Ty::UNIT
            }
        }
    }

    fn loop_body(&mut self, body: Expr) {
        let found = self.statement(body);
        self.agree(body, found, Ty::UNIT);
    }

    pub(super) fn count_over(
        &mut self,
        expr: Expr,
        labels: Labels,
        counter: Binder,
        range: Expr,
        body: Expr,
    ) -> Ty {
        let ty = self.range(range, false);
        let (before, scope, unsealed) =
            (self.body.diverges, self.scope.mark(), self.body.jumps.mark());
        self.declare(expr, counter, LocalKind::Immutable, ty);
        self.enter(expr, labels);
        self.loop_body(body);
        self.exit();
        self.body.jumps.seal(unsealed, self.ast.span(body), "a `for` loop");
        self.scope.leave(scope);
        self.body.diverges = before;
        Ty::UNIT
    }

    /// What a `for` counts over. Gives the counter's type.
    fn range(&mut self, range: Expr, has_step: bool) -> Ty {
        match self.ast[range] {
            Kind::Range { start: Some(start), end: Some(end), .. } => {
                let (ty, last) = (self.value(start), self.value(end));
                let counts = self.agree(end, last, ty)
                    && self.require(self.ast.span(range), ty, Class::INT, "a range");
                if counts { ty } else { Ty::Error }
            }
            Kind::Method(&(name, args)) if self.ast.text(name) == "rev" && args.len() == 1 => {
                self.range(args[0], has_step)
            }
            Kind::Method(&(name, args))
                if self.ast.text(name) == "step_by" && args.len() == 2 && !has_step =>
            {
                let (ty, step) = (self.range(args[0], true), self.value(args[1]));
                self.require(self.ast.span(args[1]), step, Class::INT, "step_by");
                self.body.likely_same.push((ty, step));
                ty
            }
            _ => {
                let error = Diagnostic::error(self.ast.span(range), "`for` counts over a range");
                self.fail(
                    error.help("write `a..b`, `a..=b`, `(a..b).step_by(s)` or `(a..b).rev()`"),
                )
            }
        }
    }
}
