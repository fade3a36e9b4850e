//! Blocks and the statements in them.

use reknit_ir::Unroll;

use super::infer::{Open, Shape, Ty};
use super::labels::Labels;
use super::names::Bound;
use super::{Checker, LocalKind};
use crate::Diagnostic;
use crate::syntax::ast::{Binder, Expr, Kind, Name};

/// The greatest `n` in `#[unroll(n)]`.
const MOST_COPIES: u32 = 1024;

impl Checker<'_> {
    /// Checks a node that stands as a statement, as an arm, or last in a block.
    pub(super) fn statement(&mut self, expr: Expr) -> Ty {
        self.labelled(expr, 0..0)
    }

    fn labelled(&mut self, expr: Expr, labels: Labels) -> Ty {
        let ty = match self.ast[expr] {
            Kind::Block(statements, tail) => self.block(expr, labels, statements, tail),
            Kind::If { .. } => return self.conditional(expr),
            Kind::Match(on, arms) => self.matching(on, arms),
            Kind::Loop(condition, body) => self.repeat(expr, labels, condition, body),
            Kind::For { counter, body } => {
                if let Some(par) = &counter.par {
                    self.par(par);
                }
                self.count_over(expr, labels, counter.binder, counter.range, body)
            }
            Kind::Break(label, value) => self.leave(expr, label.copied(), value),
            Kind::Continue(label) => self.go_on(expr, label.copied()),
            Kind::Goto(label) => self.goto(expr, label),
            Kind::Return(value) => self.give_back(expr, value),
            Kind::Let(&(binder, ty), value) => self.variable(expr, binder, ty, value),
            Kind::Shared(&name, ty) => self.shared(expr, name, ty),
            Kind::Const(&(name, ty), value) => {
                let constant = self.typed_constant(ty, value);
                self.scope.add(name, Bound::Const(constant));
                Ty::UNIT
            }
            Kind::Assign(prim, place, value) => {
                self.assign(prim, place, value);
                Ty::UNIT
            }
            Kind::Empty => Ty::UNIT,
            _ => return self.value(expr),
        };
        self.record(expr, ty)
    }

    fn block(&mut self, expr: Expr, labels: Labels, statements: &[Expr], tail: Option<Expr>) -> Ty {
        let (scope, unsealed) = (self.scope.mark(), self.body.jumps.mark());
        let is_labelled = !labels.is_empty();
        if is_labelled {
            self.enter(expr, labels);
        }
        let mut ty = Ty::UNIT;
        let mut first_label = self.body.jumps.label_count();
        let mut attributes = Vec::new();
        for &statement in statements {
            match self.ast[statement] {
                Kind::Label(name) => self.label(statement, name),
                Kind::Attribute(..) => attributes.push(statement),
                _ => {
                    self.warn_if_unreachable(statement);
                    for &attribute in &attributes {
                        self.attach(attribute, statement);
                    }
                    attributes.clear();
                    ty = self.labelled(statement, first_label..self.body.jumps.label_count());
                    first_label = self.body.jumps.label_count();
                }
            }
        }
        self.no_attributes(&attributes);
        self.scope.leave(scope);
        match tail {
            None if self.body.diverges => ty = self.never(),
            None => ty = Ty::UNIT,
            Some(_)
                if ty == Ty::UNIT || matches!(self.shape(ty), Shape::Unknown | Shape::Error) => {}
            Some(_) => {
                self.body.jumps.seal(unsealed, self.ast.span(expr), "a block whose value is used")
            }
        }
        match is_labelled.then(|| self.exit()).flatten() {
            Some(broken) => {
                self.agree(expr, ty, broken);
                broken
            }
            None => ty,
        }
    }

    fn warn_if_unreachable(&mut self, statement: Expr) {
        if !self.body.diverges {
            self.body.warned_unreachable = false;
        } else if !self.body.warned_unreachable && !matches!(self.ast[statement], Kind::Empty) {
            // A `goto` may lead into it.
            if !self.holds_goto_target(statement) && !self.body.has_errors {
                self.diagnostics
                    .push(Diagnostic::warning(self.ast.span(statement), "unreachable statement"));
            }
            self.body.warned_unreachable = true;
        }
    }

    fn attach(&mut self, attribute: Expr, statement: Expr) {
        let branches = matches!(
            self.ast[statement],
            Kind::If { .. } | Kind::Match(..) | Kind::Loop(..) | Kind::For { .. }
        );
        match &self.ast[attribute] {
            Kind::Attribute((name, args))
                if self.ast.text(*name) == "uniform" && args.is_empty() && branches =>
            {
                self.tables.uniform.insert(statement);
            }
            Kind::Attribute((name, args))
                if matches!(self.ast.text(*name), "unroll" | "no_unroll")
                    && matches!(self.ast[statement], Kind::Loop(..) | Kind::For { .. }) =>
            {
                self.unroll(attribute, self.ast.text(*name), args, statement);
            }
            _ => self.misplaced(attribute),
        }
    }

    fn unroll(&mut self, attribute: Expr, name: &str, args: &[Expr], statement: Expr) {
        let span = self.ast.span(attribute);
        let wish = match (name, args) {
            ("no_unroll", []) => Unroll::By(1),
            ("unroll", []) => Unroll::Fully,
            ("unroll", &[count]) => {
                Unroll::By(self.number(count, 1..=MOST_COPIES, "a number of copies").unwrap_or(1))
            }
            _ => {
                self.refuse(span, "write `#[unroll]`, `#[unroll(n)]` or `#[no_unroll]`");
                return;
            }
        };
        if self.tables.unroll.insert(statement, wish).is_some() {
            self.refuse(span, "a loop takes only one of `#[unroll]` and `#[no_unroll]`");
        }
    }

    fn variable(
        &mut self,
        expr: Expr,
        binder: Binder,
        ty: Option<Expr>,
        value: Option<Expr>,
    ) -> Ty {
        let written = ty.map(|ty| self.value_type(ty).map_or(Ty::Error, Ty::Known));
        let ty = match (written, value) {
            (Some(written), _) => {
                if let Some(value) = value {
                    self.expect(value, written);
                }
                written
            }
            (None, Some(value)) => self.value(value),
            (None, None) => self.inference.fresh(Open::Any),
        };
        self.declare(
            expr,
            binder,
            if value.is_some() { LocalKind::Immutable } else { LocalKind::Deferred },
            ty,
        );
        Ty::UNIT
    }

    fn shared(&mut self, expr: Expr, name: Name, ty: Expr) -> Ty {
        if !self.body.function.is_some_and(|(item, _)| self.ast.items[item].is_kernel()) {
            let error =
                Diagnostic::error(self.ast.span(expr), "only a kernel can declare `shared` memory");
            self.fail(
                error.help("declare it in the kernel, and pass it here as a `&mut` parameter"),
            );
        }
        let (ty, lengths) = self
            .shared_type(ty)
            .map_or((Ty::Error, Vec::new()), |(ty, lengths)| (Ty::Known(ty), lengths));
        if !lengths.is_empty() {
            self.tables.lengths.insert(self.tables.locals.next_key(), lengths);
        }
        self.declare(expr, Binder { name, mutable: false }, LocalKind::Shared, ty);
        Ty::UNIT
    }

    fn give_back(&mut self, expr: Expr, value: Option<Expr>) -> Ty {
        let span = self.ast.span(expr);
        match (self.body.function, value) {
            (None, _) => _ = self.refuse(span, "`return` cannot stand in a constant"),
            (Some((_, result)), Some(value)) => self.expect(value, result),
            (Some((_, Ty::UNIT | Ty::Error)), None) => {}
            (Some((_, result)), None) => {
                let message = format!("this `return` needs a value of type {}", self.show(result));
                self.refuse(span, message);
            }
        }
        self.never()
    }
}
