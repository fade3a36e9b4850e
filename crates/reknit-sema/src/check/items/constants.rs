//! Constant expressions, and how the checker learns their values.
//!
//! A type may depend on one, as `[f32; N * 2]` does, so constants are evaluated while other code is
//! still being checked. Lowering and the IR's evaluator do that work, so that an operation means the
//! same in a constant and in a kernel. Those stages come after the checker, which therefore knows
//! them only through the trait [`Evaluate`].
//!
//! An expression that names generic parameters is checked at once, and evaluated for each instance.

use std::ops::RangeInclusive;

use reknit_ir::{Class, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Block, Expr, ExprId, ExprKind, Item};

use super::Phase;
use crate::check::Checker;
use crate::check::body::{BodyKind, Checked};
use crate::check::types::rules::Rule;
use crate::instance::{Code, Instance};
use crate::program::{Meaning, Program};
use crate::types::{ConstValue, Ty, TyKind, TyList};

/// Evaluates instances of constant expressions that have no errors, and call nothing that has. `program`
/// is checked only as far as they need. Each method gives `None` after it has reported why there is no
/// value.
pub trait Evaluate: Send {
    /// The value of an expression. Only a [computed](Program::computed_constants) one may read overrides,
    /// and gets their defaults.
    fn constant(
        &mut self,
        program: &Program,
        instance: Instance,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<ConstValue>;

    /// The [formula](ConstValue::Formula) of an integer expression that names overrides.
    fn formula(
        &mut self,
        program: &Program,
        instance: Instance,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<ConstValue>;
}

impl<'a> Checker<'a, '_> {
    pub(super) fn define_constant(&mut self, item: &Item<'a>, value: Option<&'a Expr<'a>>) {
        let wanted = self.constant_type(item);
        let is_free = self.names.items[item.id].parent.is_none();
        let kind = if is_free { BodyKind::FreeConstant } else { BodyKind::Constant };
        match value {
            Some(value) => {
                self.definitions.values[item.id] = self.typed_constant(kind, wanted, value)
            }
            None => _ = self.already_failed(),
        }
    }

    /// The type of a `const` or an `override`, as its own value sees it.
    pub(super) fn constant_type(&mut self, item: &Item<'a>) -> Ty {
        self.demand(item.id, Phase::Head, item.name.span);
        let ty = self.normalize_now(self.definitions.types[item.id], item.name.span);
        if self.program.types.is_indirect(ty) {
            let error = Diagnostic::error(item.name.span, "a constant cannot hold a reference");
            return self
                .fail(error.help("make it the value itself, as in `const A: [u32; 2] = [1, 2];`"));
        }
        ty
    }

    /// Checks an expression as a body of its own, and gives its value as a constant. `constrain` is
    /// given its type, and reports it if that is wrong.
    pub(super) fn evaluate(
        &mut self,
        kind: BodyKind,
        expr: &'a Expr<'a>,
        constrain: impl FnOnce(&mut Self, Ty),
    ) -> Ty {
        let (owner, scope) = (self.body.owner, self.body.scope);
        let outer = self.begin_body(kind, owner, expr.span);
        self.body.scope = scope;
        self.body.code = Some(Code::Constant(expr.id));
        self.body.flow.code = expr.id;
        let found = self.value(expr);
        constrain(self, found);
        if self.body.names_override && kind == BodyKind::FreeConstant {
            self.program.computed_constants.insert(expr.id);
        } else if self.body.names_override {
            self.instances.formulas.insert(expr.id);
        }
        let checked = self.end_body(outer);
        if !checked.is_sound {
            return self.already_failed();
        }
        // `N` and `{ N }` are that constant itself, so that it can be inferred.
        let inner = match expr.kind {
            ExprKind::Block(block @ Block { statements: [_], .. }) => block.tail().unwrap_or(expr),
            _ => expr,
        };
        if let Meaning::Constant(value) = self.program.meaning(inner) {
            return value;
        }
        let args = self.args_in_use(&checked);
        self.program.constants.insert(expr.id, expr);
        self.checked.insert(expr.id, checked);
        match args {
            Some(_) if self.program.computed_constants.contains(expr.id) => {
                let message =
                    "a constant cannot depend on both an override and a generic parameter";
                self.fail(Diagnostic::error(expr.span, message).help("make it a `let`"))
            }
            Some(args) => self.make(TyKind::Unevaluated { expr: expr.id, args }),
            None => self.value_of(expr.id, TyList::default(), expr.span),
        }
    }

    /// The present item's parameters, with `()` for each that a checked expression does not need, so that
    /// its value need not wait until those are inferred. `None` if it needs none.
    fn args_in_use(&mut self, checked: &Checked) -> Option<TyList> {
        let mut work: Vec<Ty> = checked.generic_types.iter().map(|&(ty, _)| ty).collect();
        for rule in &checked.rules {
            rule.map(|ty| {
                work.push(ty);
                ty
            });
        }
        if work.is_empty() {
            return None;
        }
        let mut args = vec![Ty::UNIT; self.own_args(self.body.owner).len()];
        while let Some(ty) = work.pop() {
            match self.program.types[ty] {
                TyKind::Param(id) => args[self.names.generic(id).index as usize] = ty,
                kind => work.extend(self.program.types.parts(kind)),
            }
        }
        Some(self.list(&args))
    }

    /// The value of a checked expression for arguments that are not generic. It is needed at `span`.
    pub(crate) fn value_of(&mut self, expr: ExprId, args: TyList, span: Span) -> Ty {
        let instance = self.instance(Code::Constant(expr), args, span);
        let value = match self.instances.values.get(&instance) {
            Some(&known) => known,
            None => self.nested(span, |this| this.run(instance, expr, span)).unwrap_or(Ty::ERROR),
        };
        self.instances.values.insert(instance, value);
        self.body.has_errors |= value == Ty::ERROR;
        value
    }

    fn run(&mut self, instance: Instance, expr: ExprId, span: Span) -> Ty {
        self.explore(instance, span);
        let value = if !self.program.instances[instance].is_sound_throughout {
            None
        } else if self.instances.formulas.contains(expr) {
            self.evaluator.formula(&self.program, instance, self.diagnostics)
        } else if self.program.computed_constants.contains(expr) {
            // That it has a value for the overrides' defaults shows that it asks nothing of a lane.
            self.evaluator
                .constant(&self.program, instance, self.diagnostics)
                .map(|_| ConstValue::Computed(expr))
        } else {
            self.evaluator.constant(&self.program, instance, self.diagnostics)
        };
        value.map_or(Ty::ERROR, |value| self.make(TyKind::Const(value)))
    }

    /// Evaluates an expression that must have this type.
    pub(crate) fn typed_constant(&mut self, kind: BodyKind, wanted: Ty, value: &'a Expr<'a>) -> Ty {
        // Most generic arguments are a literal, which would take a function of its own to evaluate.
        if let ExprKind::Int { value: number, suffix: None } = value.kind
            && wanted.is_in(Class::INT)
            && wanted.scalar().is_some_and(|scalar| i128::from(number) <= scalar.range().1)
        {
            return self.number(number);
        }
        self.evaluate(kind, value, |this, found| {
            this.body.has_errors |= wanted == Ty::ERROR;
            this.agree(value, found, wanted);
        })
    }

    /// Evaluates a constant integer that must be in a range. `what` says in an error what it is for.
    pub(crate) fn integer(
        &mut self,
        kind: BodyKind,
        expr: &'a Expr<'a>,
        range: RangeInclusive<u32>,
        what: &'static str,
    ) -> Ty {
        let span = expr.span;
        if let ExprKind::Int { value, suffix: None } = expr.kind {
            return if self.in_range(span, value.into(), range, what) {
                self.number(value)
            } else {
                Ty::ERROR
            };
        }
        let value = self.evaluate(kind, expr, |this, found| {
            this.body.likely_same.push((found, Ty::U32));
            this.require(span, found, Class::INT, what);
        });
        match (self.kind(value), self.program.ty(expr).scalar()) {
            (
                TyKind::Const(ConstValue::Scalar(bits) | ConstValue::Formula { default: bits, .. }),
                Some(scalar),
            ) if !self.in_range(span, scalar.to_int(bits), range.clone(), what) => {
                return Ty::ERROR;
            }
            (TyKind::Const(_) | TyKind::Error, _) => {}
            _ => {
                let (least, most) = range.into_inner();
                self.body.rules.push(Rule::InRange { value, least, most, what, span });
            }
        }
        value
    }
}
