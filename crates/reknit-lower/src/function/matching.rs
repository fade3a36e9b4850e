//! `match`. One that a number decides becomes a [switch](super::switch). In any other the arms are tried one
//! after another, and the lanes that an arm does not take meet again at the next.
//!
//! As in Rust, the guard of an arm with `|` runs for each alternative that fits, until it holds. So it is
//! copied for each, and the copies lead to one body.

use reknit_ir::{Block, Type, Value};
use reknit_sema::{Local, TyKind};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Arm, Expr, Pattern, PatternKind};

use super::Lowerer;
use super::bundles::Bundle;
use super::operators::MOST_SPECULATED;
use super::patterns::{Bindings, Picks};

/// How many copies of one guard there may be.
const MOST_COPIES: usize = 1024;

impl<'a> Lowerer<'a, '_> {
    pub(crate) fn match_expr(
        &mut self,
        expr: &Expr,
        selector: &'a Expr<'a>,
        arms: &[Arm<'a>],
    ) -> Value {
        let mut value = self.bundle(selector);
        self.at(selector);
        if self.program.cases.contains_key(&expr.id) {
            let ty = self.program.types.peel(self.ty(selector));
            let place = self.place_of(value.clone(), ty);
            let is_enum = matches!(self.program.types[ty], TyKind::Named { .. });
            let number = if is_enum { self.tag(&place, ty) } else { self.read(&place) };
            if !is_enum
                && !self.is_indirect(selector)
                && !arms.iter().any(|arm| self.binds_reference(arm.pattern))
            {
                value = Bundle::Data(self.whole(number));
            }
            // For an enum of two variants, one branch does better.
            if !is_enum || self.ir.ty(number) != Type::BOOL {
                return self.switch(expr, number, &value, arms);
            }
        }
        let join = self.join(expr);
        let is_uniform = self.program.uniform.contains(expr.id);
        for (position, arm) in arms.iter().enumerate() {
            let next = self.new_block();
            match arm.guard {
                Some(guard) => self.guarded_arm(arm.pattern, guard, &value, next, is_uniform),
                None => {
                    // The last arm takes all that is left.
                    if position + 1 < arms.len() {
                        let fits = self.test(arm.pattern, &value, &Picks::new());
                        self.ir.span = arm.pattern.span;
                        self.go_on_if(fits, next, is_uniform);
                    }
                    self.bind(arm.pattern, &value, self.may_skip());
                }
            }
            self.lead_to(join, arm.body);
            self.ir.move_to(next);
        }
        // After a last arm with a guard, the graph has a path that no lane takes.
        let nothing = self.stand_in(expr);
        self.jump_to_join(expr, join, nothing);
        self.go_on_at(join)
    }

    fn binds_reference(&self, pattern: &Pattern) -> bool {
        let mut binds = self.program.names.bindings[pattern.id]
            .is_some_and(|local| self.is_indirect_local(local));
        pattern.kind.for_each_child(|child| binds = binds || self.binds_reference(child));
        binds
    }

    /// Declares the variables of an arm with a guard, and sends the lanes that it does not take to `next`.
    fn guarded_arm(
        &mut self,
        pattern: &'a Pattern<'a>,
        guard: &'a Expr<'a>,
        value: &Bundle,
        next: Block,
        is_uniform: bool,
    ) {
        let has_alternatives = pattern.has_alternatives();
        let mut budget = MOST_SPECULATED;
        // A guard with no effect would give the same answer again.
        if !has_alternatives || !self.declares_any(pattern) && self.is_harmless(guard, &mut budget)
        {
            self.try_alternative(pattern, guard, value, &Picks::new(), next, is_uniform);
            return;
        }
        let mut all = vec![Picks::new()];
        expand(pattern, &mut all);
        let length = (guard.span.end - guard.span.start) as usize;
        self.at(guard);
        if all.len() > MOST_COPIES {
            let message = format!("an arm with a guard has at most {MOST_COPIES} alternatives");
            self.fail(Diagnostic::error(pattern.span, message));
        }
        if all.len() > MOST_COPIES || !self.afford(all.len() * length) {
            all.truncate(1);
        }

        let body = self.new_block();
        let first_value = self.ir.function.values.len();
        let mut locals = Vec::new();
        for picks in &all {
            let next_alternative = self.new_block();
            let mut bindings =
                self.try_alternative(pattern, guard, value, picks, next_alternative, is_uniform);
            // The body also sees the variables of the guard's own `let`s.
            for local in self.variables_of_lets(guard) {
                let home = self.variable_bundle(local, guard.span);
                bindings.push((local, self.snapshot(home)));
            }
            locals = self.bring(body, bindings);
            self.ir.move_to(next_alternative);
        }
        self.ir.jump(next, &[]);
        let copies = &self.ir.function.values.as_values_slice()[first_value..];
        if let Some(operation) = copies.iter().find(|inst| inst.op.is_convergent()) {
            let error = Diagnostic::error(
                operation.span,
                "a convergent operation in the guard of an arm with `|`",
            )
            .label("a lane may run this once for each alternative that fits")
            .help("work the condition out before the `match`, or give each alternative an arm");
            self.fail(error);
        }
        let bindings = self.receive_bindings(body, locals);
        self.declare_all(bindings, self.may_skip());
    }

    fn variables_of_lets(&self, guard: &'a Expr<'a>) -> Vec<Local> {
        let mut links = Vec::new();
        let first = guard.split_condition(&mut links);
        let mut work: Vec<&Pattern> = Vec::new();
        for operand in links.iter().map(|link| link.right).chain([first]) {
            if let reknit_syntax::ast::ExprKind::Let { pattern, .. } = operand.kind {
                work.push(pattern);
            }
        }
        let mut locals = Vec::new();
        while let Some(pattern) = work.pop() {
            locals.extend(self.program.names.bindings[pattern.id]);
            pattern.kind.for_each_child(|child| work.push(child));
        }
        locals.sort_unstable();
        locals.dedup();
        locals
    }

    /// Tests a value against a pattern and then its guard, and gives the variables that it has declared.
    fn try_alternative(
        &mut self,
        pattern: &'a Pattern<'a>,
        guard: &'a Expr<'a>,
        value: &Bundle,
        picks: &Picks<'a>,
        otherwise: Block,
        is_uniform: bool,
    ) -> Bindings {
        if let Some(fits) = self.test(pattern, value, picks) {
            self.ir.span = pattern.span;
            self.go_on_if(Some(fits), otherwise, is_uniform);
        }
        let mut bindings = Bindings::new();
        self.bindings(pattern, value, picks, &mut bindings);
        self.declare_all(bindings.clone(), self.may_skip());
        self.condition(guard, otherwise, is_uniform);
        bindings
    }
}

/// Replaces each list of picks with one for each way to pick the alternatives in a pattern, in Rust's order.
/// It stops once there are too many.
fn expand<'a>(pattern: &'a Pattern<'a>, all: &mut Vec<Picks<'a>>) {
    let PatternKind::Or(alternatives) = pattern.kind else {
        return pattern.kind.for_each_child(|child| expand(child, all));
    };
    for picks in std::mem::take(all) {
        for &alternative in alternatives {
            let mut own = vec![picks.iter().copied().chain([(pattern.id, alternative)]).collect()];
            expand(alternative, &mut own);
            all.extend(own);
            if all.len() > MOST_COPIES {
                return;
            }
        }
    }
}
