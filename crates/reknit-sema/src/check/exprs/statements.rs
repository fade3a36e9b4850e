//! Checks blocks and the statements in them, and warns of statements that no lane can reach.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Block, Expr, ExprKind, Let, Pattern, Stmt, StmtKind, TypeExpr};

use crate::check::Checker;
use crate::check::body::BodyKind;
use crate::check::items::lints::Lint;
use crate::program::LocalKind;
use crate::types::{Ty, TyKind, Unknown};

impl<'a> Checker<'a, '_> {
    /// Checks an expression that stands as a statement, an arm or a body. Unlike one that is an
    /// operand, a `goto` may lead into it.
    pub(crate) fn statement_expr(&mut self, expr: &'a Expr<'a>) -> Ty {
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
                self.assign(expr, op, place, value);
                Ty::UNIT
            }
            _ => return self.value(expr),
        };
        self.record(expr, ty)
    }

    fn block(&mut self, expr: &Expr, block: Block<'a>) -> Ty {
        let labels = self.body.flow.jumps.labels_from_here();
        let outer_scope = self.body.scope;
        self.body.scope = self.names.block_scopes.get(&expr.id).copied().unwrap_or(outer_scope);
        let mut last = Ty::UNIT;
        for statement in block.statements {
            last = self.statement(statement);
        }
        self.body.scope = outer_scope;
        if block.has_tail {
            // A lane that jumped into the block would not have the operands that wait for its value.
            if !matches!(
                self.kind(last),
                TyKind::Unit | TyKind::Unknown(Unknown::Any) | TyKind::Error
            ) {
                self.body.flow.jumps.seal(labels, expr.span, "a block whose value is used");
            }
            last
        } else if matches!(block.statements, [.., Stmt { kind: StmtKind::Error { .. }, .. }]) {
            // What did not parse may have been the block's value.
            Ty::ERROR
        } else if self.body.flow.diverges {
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
        for attribute in statement.marks.attributes {
            self.statement_attribute(attribute, statement);
        }
        self.warn_if_unreachable(statement);
        match statement.kind {
            StmtKind::Expr(expr) => {
                return match expr.kind {
                    ExprKind::Block(block) if !statement.marks.labels.is_empty() => {
                        self.labelled_block(expr, block)
                    }
                    _ => self.statement_expr(expr),
                };
            }
            StmtKind::Let(parts) => self.let_statement(parts),
            StmtKind::Shared { pattern, ty } => self.shared_statement(statement, pattern, ty),
            StmtKind::Error { .. } => _ = self.already_failed(),
            // An item is checked by itself.
            StmtKind::Item(_) | StmtKind::Empty => {}
        }
        Ty::UNIT
    }

    /// Warns of the first statement in each stretch that no lane reaches.
    fn warn_if_unreachable(&mut self, statement: &Stmt) {
        if !self.body.flow.diverges {
            self.body.flow.warned_unreachable = false;
        } else if !self.body.flow.warned_unreachable
            && !matches!(statement.kind, StmtKind::Empty | StmtKind::Item(_))
        {
            if !self.holds_goto_target(statement.span) && !self.body.has_errors {
                self.warn(
                    Lint::UnreachableCode,
                    Diagnostic::warning(statement.span, "unreachable statement"),
                );
            }
            self.body.flow.warned_unreachable = true;
        }
    }

    fn let_statement(&mut self, Let { pattern, ty, value, otherwise }: Let<'a>) {
        if let (Some(local), Some(repeat), None) =
            (self.program.lone_variable(pattern), value, otherwise)
            && matches!(repeat.kind, ExprKind::Repeat { .. })
            && self.body.kind == BodyKind::Function
        {
            let ty = self.repeated_array(local, ty, repeat);
            return self.declaration(pattern, ty, LocalKind::Immutable);
        }
        let written = ty.map(|ty| self.value_type(ty));
        let is_lone = self.program.lone_variable(pattern).is_some();
        let ty = match (written, value) {
            (Some(written), Some(value)) => {
                self.expect(value, written);
                written
            }
            (Some(written), None) => written,
            (None, Some(value)) if is_lone => self.value(value),
            (None, Some(value)) => self.operand(value),
            (None, None) => self.fresh(Unknown::Any),
        };
        match otherwise {
            Some(otherwise) => {
                self.pattern(pattern, ty);
                self.let_else(otherwise);
            }
            None if value.is_some() => self.declaration(pattern, ty, LocalKind::Immutable),
            None => self.declaration(pattern, ty, LocalKind::Deferred),
        }
        if let Some(value) = value {
            self.borrow_for(pattern, value);
        }
    }

    /// Checks the block after the `else` of a `let`.
    fn let_else(&mut self, otherwise: &'a Expr<'a>) {
        let before = std::mem::replace(&mut self.body.flow.diverges, false);
        self.value(otherwise);
        if !std::mem::replace(&mut self.body.flow.diverges, before) && !self.body.has_errors {
            let error =
                Diagnostic::error(otherwise.span, "the `else` of a `let` must not reach its end");
            self.fail(error.help("end it with `return`, `break`, `continue` or `unreachable!()`"));
        }
    }

    fn shared_statement(&mut self, statement: &Stmt, pattern: &'a Pattern<'a>, ty: &TypeExpr<'a>) {
        if self.body.kind != BodyKind::Function {
            self.refuse(statement.span, "`shared` cannot stand in a constant");
        }
        let (mut ty, lengths) = self.shared_type(ty);
        if self.program.types.is_indirect(ty) {
            ty = self.refuse(statement.span, "shared memory cannot hold a reference");
        }
        if let Some(local) = self.program.lone_variable(pattern)
            && !lengths.is_empty()
        {
            self.program.lengths.insert(local, lengths);
        }
        self.declaration(pattern, ty, LocalKind::Shared);
    }
}
