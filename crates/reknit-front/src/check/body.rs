//! The state of one function or constant while it is checked, and what is settled at its end.

use reknit_ir::{Class, Const, Operand, Scalar, Span, Type};

use super::infer::{Open, Shape, Ty};
use super::labels::Jumps;
use super::types::MOST_IN_VALUE;
use super::{Checker, Local, LocalKind};
use crate::Diagnostic;
use crate::syntax::ast::{Expr, Item, ItemKind};

#[derive(Default)]
pub(super) struct Body {
    /// The function and the type of its result; `None` in a constant.
    pub function: Option<(Item, Ty)>,
    /// Locals below this number belong to a body around this one.
    pub first_local: usize,
    pub has_errors: bool,
    /// In a size, which may depend on overrides, whether it does.
    pub names_override: Option<bool>,
    /// Whether no lane gets to the point that is being checked.
    pub diverges: bool,
    pub warned_unreachable: bool,
    pub jumps: Jumps,
    /// Pairs of types that are made the same if nothing else decides them.
    pub likely_same: Vec<(Ty, Ty)>,
    /// For each `to_bits` of a float whose type was open: the call, that type, and the result's.
    pub open_bits: Vec<(Expr, Ty, Ty)>,
    pub locals: Vec<(Local, Ty)>,
    open_nodes: Vec<(Expr, Ty)>,
    open_classes: Vec<(Span, Ty, Class, &'static str)>,
}

impl Checker<'_> {
    #[inline(always)]
    pub(super) fn record(&mut self, expr: Expr, ty: Ty) -> Ty {
        let Ty::Known(known) = ty else { return self.record_open(expr, ty) };
        self.tables.types[expr] = known;
        ty
    }

    fn record_open(&mut self, expr: Expr, ty: Ty) -> Ty {
        self.body.open_nodes.push((expr, ty));
        self.inference.root(ty)
    }

    /// Requires that a scalar type is in a class, now or once it is known. `what` takes it.
    #[inline]
    pub(super) fn require(&mut self, span: Span, ty: Ty, class: Class, what: &'static str) -> bool {
        ty.is_in(class) || self.require_open(span, ty, class, what)
    }

    fn require_open(&mut self, span: Span, ty: Ty, class: Class, what: &'static str) -> bool {
        let fits = |all: Class| class.or(all) == class;
        match (self.inference.root(ty), self.inference.as_open(ty)) {
            (known @ Ty::Known(_), _) if !known.is_in(class) => {}
            (_, Some(Open::Vector(..) | Open::Array(..) | Open::Slice(_))) => {}
            (_, Some(Open::Int)) if fits(Class::INT) => return true,
            (_, Some(Open::Float)) if fits(Class::FLOAT) => return true,
            (_, open) => {
                self.body.open_classes.extend(open.map(|_| (span, ty, class, what)));
                return true;
            }
        }
        let wanted = match class {
            Class::INT => "integers",
            Class::FLOAT => "floats",
            Class::NARROW_FLOAT => "`f32` or `f16`",
            Class::NUMBER => "numbers",
            Class::SIGNED => "signed integers or floats",
            Class::BITS => "integers or `bool`",
            Class::BOOL => "`bool`",
            Class::ANY => "numbers or `bool`",
            _ => "`u32` or `i32`",
        };
        let found = self.show(ty);
        let what = if what.contains(' ') { what.into() } else { format!("`{what}`") };
        let error = Diagnostic::error(span, format!("{what} takes {wanted}, not {found}"));
        self.fail(error.label(format!("this has type {found}")));
        false
    }

    pub(super) fn begin(&mut self, function: Option<(Item, Ty)>) -> Body {
        let first_local = self.tables.locals.len();
        std::mem::replace(&mut self.body, Body { function, first_local, ..Body::default() })
    }

    /// Settles what is open, goes back to the body around, and tells whether all was well.
    pub(super) fn end(&mut self, outer: Body) -> bool {
        self.resolve_gotos();
        for (call, float, bits) in std::mem::take(&mut self.body.open_bits) {
            let (float_part, bits_part) = (self.components(float).0, self.components(bits).0);
            if self.inference.root(bits_part) == Ty::Known(Scalar::U64.into()) {
                self.unify(float_part, Ty::Known(Scalar::F64.into()));
            }
            let found = Operand::Unsigned.at(self.settle(float));
            if !self.body.has_errors {
                self.agree(call, Ty::Known(found), bits);
            }
        }
        for (a, b) in std::mem::take(&mut self.body.likely_same) {
            self.unify(a, b);
        }
        for (local, ty) in std::mem::take(&mut self.body.locals) {
            let name = self.tables.locals[local].name;
            if self.shape(ty) == Shape::Unknown
                && !self.body.has_errors
                && self.tables.locals[local].is_used
            {
                let error = Diagnostic::error(name.span, "the type of this variable is not known");
                self.fail(
                    error.help(format!("give it one, as in `let {}: u32`", self.ast.text(name))),
                );
            }
            self.tables.locals[local].ty = self.settle(ty);
            self.review(local);
        }
        for (expr, ty) in std::mem::take(&mut self.body.open_nodes) {
            self.tables.types[expr] = self.settle(ty);
        }
        for (span, ty, class, what) in std::mem::take(&mut self.body.open_classes) {
            if let Some(ty) = self.inference.settle(&mut self.module.types, ty) {
                self.require(span, Ty::Known(ty), class, what);
            }
        }
        !std::mem::replace(&mut self.body, outer).has_errors
    }

    fn settle(&mut self, ty: Ty) -> Type {
        let settled = self.inference.settle(&mut self.module.types, ty);
        self.body.has_errors |= settled.is_none();
        settled.unwrap_or(Type::UNIT)
    }

    /// Reports a variable that is too large, unused, or needlessly `mut`.
    fn review(&mut self, local: Local) {
        let data = &self.tables.locals[local];
        let (name, span) = (self.ast.text(data.name), data.name.span);
        let is_own = !matches!(data.kind, LocalKind::Reference { .. });
        if is_own && self.module.types.scalar_count(data.ty) > MOST_IN_VALUE {
            let error = Diagnostic::error(span, format!("`{name}` is too large"));
            self.fail(
                error
                    .note(format!("a variable holds at most {MOST_IN_VALUE} numbers"))
                    .help("use a buffer"),
            );
        } else if self.body.has_errors {
            // A use may have been in what was wrong.
        } else if !data.is_used && !name.starts_with('_') {
            let warning = Diagnostic::warning(span, format!("unused variable `{name}`"));
            self.diagnostics.push(warning.help(format!("if that is meant, call it `_{name}`")));
        } else if data.kind == LocalKind::Mutable && !data.is_changed {
            let warning =
                Diagnostic::warning(span, format!("`{name}` does not need to be mutable"));
            self.diagnostics.push(warning.help("remove `mut`"));
        }
    }

    pub(super) fn function(&mut self, item: Item) {
        let ItemKind::Function { body, result: written, .. } = self.ast.items[item].kind else {
            return;
        };
        if self.ast.items[item].has_syntax_errors {
            // It stays marked as unsound, so it is not lowered either.
            return;
        }
        let info = &self.tables.functions[item];
        let (params, is_whole) = (info.params.clone(), info.result.is_some());
        let result = info.result.map_or(Ty::Error, Ty::Known);
        let outer = self.begin(Some((item, result)));
        self.body.has_errors = !is_whole;
        self.note_gotos(item);
        let mark = self.scope.mark();
        for local in params {
            let ty = self.tables.locals[local].ty;
            self.bind(local, if ty == Type::UNIT { Ty::Error } else { Ty::Known(ty) });
        }
        let found = self.statement(body);
        match written {
            Some(written) if found == Ty::UNIT && !self.unify(result, found) => {
                let (end, wanted) = (self.ast.span(body).end, self.show(result));
                let error = Diagnostic::error(
                    Span { start: end - 1, end },
                    "this function may end without a result",
                )
                .label("no value is given here")
                .also(self.ast.span(written), format!("it returns {wanted}"));
                self.fail(
                    error.help("end it with `return`, or with an expression that has no `;`"),
                );
            }
            _ => _ = self.agree(body, found, result),
        }
        self.scope.leave(mark);
        self.tables.functions[item].is_sound = self.end(outer);
    }

    /// Checks and evaluates a constant expression.
    pub(super) fn constant(
        &mut self,
        expr: Expr,
        wanted: impl FnOnce(&mut Self, Ty) -> bool,
    ) -> Option<Const> {
        let outer = self.begin(None);
        let found = self.value(expr);
        self.body.has_errors |= !wanted(self, found);
        let is_sound = self.end(outer);
        let constant = if is_sound { self.evaluate_constant(expr) } else { None };
        self.body.has_errors |= constant.is_none();
        constant
    }

    /// Evaluates a constant integer, which must be in a range. `what` names it.
    pub(super) fn number(
        &mut self,
        expr: Expr,
        range: std::ops::RangeInclusive<u32>,
        what: &'static str,
    ) -> Option<u32> {
        let span = self.ast.span(expr);
        let constant = self.constant(expr, |this, found| {
            this.body.likely_same.push((found, Ty::Known(Type::U32)));
            this.require(span, found, Class::INT, what)
        })?;
        self.constant_in(constant, span, range, what)
    }

    pub(super) fn constant_in(
        &mut self,
        constant: Const,
        span: Span,
        range: std::ops::RangeInclusive<u32>,
        what: &str,
    ) -> Option<u32> {
        let consts = &self.module.consts;
        let value = consts.ty(constant).scalar()?.to_int(consts.component(constant, 0)?);
        let number = u32::try_from(value).ok().filter(|number| range.contains(number));
        if number.is_none() {
            let message = format!("{what} must be from {} to {}", range.start(), range.end());
            self.fail(Diagnostic::error(span, message).label(format!("this is {value}")));
        }
        number
    }
}
