//! Checks blocks and the statements in them, and warns of statements that no lane can reach.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Block, Expr, ExprKind, Pattern, PatternKind, Stmt, StmtKind, TypeExpr};

use super::Checker;
use crate::program::LocalKind;
use crate::types::{Ty, TyKind, Unknown};

impl<'a> Checker<'a, '_> {
    /// Checks an expression that stands as a statement, an arm or a body. Unlike one that is an
    /// operand, a `goto` may lead into it.
    pub(super) fn statement_expr(&mut self, expr: &'a Expr<'a>) -> Ty {
        let ty = match expr.kind {
            ExprKind::Block(block) => self.block(expr, block),
            ExprKind::If { .. } => self.conditional(expr),
            ExprKind::Match { selector, arms } => self.match_expr(expr, selector, arms),
            ExprKind::Loop { condition, body } => self.loop_expr(expr, condition, body),
            ExprKind::For(parts) => self.for_loop(expr, parts),
            ExprKind::Break { value, .. } => self.break_expr(expr, value),
            ExprKind::Continue(_) => self.continue_expr(expr),
            ExprKind::Goto(_) => self.goto_expr(expr),
            ExprKind::Return(value) => self.return_expr(expr, value),
            ExprKind::Assign { op, place, value } => {
                self.assign(op, place, value);
                Ty::UNIT
            }
            _ => return self.value(expr),
        };
        self.record(expr, ty)
    }

    fn block(&mut self, expr: &Expr, block: Block<'a>) -> Ty {
        let labels = self.body.jumps.labels_from_here();
        let mut last = Ty::UNIT;
        for statement in block.statements {
            last = self.statement(statement);
        }
        if block.has_tail {
            // A lane that jumped into the block would not have the operands that wait for its value.
            if !matches!(
                self.kind(last),
                TyKind::Unit | TyKind::Unknown(Unknown::Any) | TyKind::Error
            ) {
                self.body.jumps.seal(labels, expr.span, "a block whose value is used");
            }
            last
        } else if matches!(block.statements, [.., Stmt { kind: StmtKind::Error { .. }, .. }]) {
            // What did not parse may have been the block's value.
            Ty::ERROR
        } else if self.body.diverges {
            self.never()
        } else {
            Ty::UNIT
        }
    }

    /// A block with labels, which a `break` can leave with a value.
    fn labelled_block(&mut self, expr: &'a Expr<'a>, block: Block<'a>) -> Ty {
        self.enter_breakable(expr);
        let mut ty = self.block(expr, block);
        if let Some(broken) = self.leave_breakable() {
            self.agree(expr, ty, broken);
            ty = broken;
        }
        self.record(expr, ty)
    }

    /// Checks a statement, and gives its type if it is an expression.
    fn statement(&mut self, statement: &Stmt<'a>) -> Ty {
        for &label in statement.marks.labels {
            self.label(label);
        }
        self.warn_if_unreachable(statement);
        for attribute in statement.marks.attributes {
            self.statement_attribute(attribute, statement);
        }
        match statement.kind {
            StmtKind::Expr(expr) => {
                return match expr.kind {
                    ExprKind::Block(block) if !statement.marks.labels.is_empty() => {
                        self.labelled_block(expr, block)
                    }
                    _ => self.statement_expr(expr),
                };
            }
            StmtKind::Let { pattern, ty, value } => self.let_statement(pattern, ty, value),
            StmtKind::Shared { pattern, ty } => self.shared_statement(statement, pattern, ty),
            StmtKind::Item(constant) => self.define(constant, 0),
            StmtKind::Error { .. } => _ = self.already_failed(),
            StmtKind::Empty => {}
        }
        Ty::UNIT
    }

    /// Warns of the first statement in each stretch that no lane reaches.
    fn warn_if_unreachable(&mut self, statement: &Stmt) {
        if !self.body.diverges {
            self.body.warned_unreachable = false;
        } else if !self.body.warned_unreachable && !matches!(statement.kind, StmtKind::Empty) {
            if !self.holds_goto_target(statement.span) && !self.body.has_errors {
                self.diagnostics.push(Diagnostic::warning(statement.span, "unreachable statement"));
            }
            self.body.warned_unreachable = true;
        }
    }

    fn let_statement(
        &mut self,
        pattern: &Pattern,
        ty: Option<&TypeExpr<'a>>,
        value: Option<&'a Expr<'a>>,
    ) {
        let written = ty.map(|ty| self.value_type(ty));
        let ty = match (written, value) {
            (Some(written), Some(value)) => {
                self.expect(value, written);
                written
            }
            (Some(written), None) => written,
            (None, Some(value)) => self.value(value),
            (None, None) => self.fresh(Unknown::Any),
        };
        let kind = if value.is_some() { LocalKind::Immutable } else { LocalKind::Deferred };
        self.declare(pattern, kind, ty);
    }

    fn shared_statement(&mut self, statement: &Stmt, pattern: &Pattern, ty: &TypeExpr<'a>) {
        if !self.body.function().is_some_and(|item| self.ast.items[item].is_kernel()) {
            let error =
                Diagnostic::error(statement.span, "only a kernel can declare `shared` memory");
            self.fail(
                error.help("declare it in the kernel, and pass it here as a `&mut` parameter"),
            );
        }
        let (ty, lengths) = self.shared_type(ty);
        if !lengths.is_empty() {
            self.program.lengths.insert(self.program.declared_by(pattern), lengths);
        }
        self.declare(pattern, LocalKind::Shared, ty);
    }

    /// Gives the variable of a pattern its type. It is of this `kind`, unless it has `mut`.
    pub(super) fn declare(&mut self, pattern: &Pattern, kind: LocalKind, ty: Ty) {
        let local = self.program.declared_by(pattern);
        let has_mut = matches!(pattern.kind, PatternKind::Name { mutable: true, .. });
        let data = &mut self.program.locals[local];
        data.kind = if has_mut { LocalKind::Mutable } else { kind };
        data.ty = ty;
        self.body.locals.push(local);
    }
}
