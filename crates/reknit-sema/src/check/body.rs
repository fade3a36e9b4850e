//! A *body* is what is checked in one walk: a function, or a constant expression. Unknown types
//! never leave their body.
//!
//! This file has the state of that walk, and what happens at its end: the unknown types are
//! settled, and then the rules that need every type are applied.

use std::mem::take;

use reknit_ir::{Scalar, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprId, Function, Item, ItemId};

use super::Checker;
use super::jumps::Jumps;
use super::mismatch::Requirement;
use super::written_types::MOST_IN_VALUE;
use crate::par;
use crate::program::LocalKind;
use crate::resolve::Local;
use crate::types::{Ty, TyKind, Unknown};

/// What a body is, which decides what it may do.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum BodyKind {
    Function {
        item: ItemId,
        result: Ty,
    },
    #[default]
    Constant,
    /// The default of an override, which is a constant too.
    OverrideDefault,
    /// The size of a workgroup or of a shared array: a constant that may name overrides.
    Size,
}

#[derive(Default)]
pub(super) struct Body<'a> {
    pub kind: BodyKind,
    pub has_errors: bool,
    pub names_override: bool,
    /// Whether no lane can get to the point that is being checked.
    pub diverges: bool,
    /// Whether the unreachable code at that point has had its warning.
    pub warned_unreachable: bool,
    /// Whether that point is in the body of a `par` loop.
    pub is_in_par: bool,
    pub jumps: Jumps<'a>,

    // The rest waits for the end of the body.
    /// Pairs of types that are made the same if nothing else decides them.
    pub likely_same: Vec<(Ty, Ty)>,
    pub bit_casts: Vec<BitCast<'a>>,
    pub requirements: Vec<Requirement>,
    pub locals: Vec<Local>,
    /// The expressions whose types were not final when they were checked.
    unsettled: Vec<ExprId>,
    pub matches: Vec<&'a Expr<'a>>,
    /// The `par` loops that are in the body of no other.
    pub par_loops: Vec<&'a Expr<'a>>,
}

impl Body<'_> {
    /// The function that this is the body of, unless it is a constant expression.
    pub fn function(&self) -> Option<ItemId> {
        match self.kind {
            BodyKind::Function { item, .. } => Some(item),
            BodyKind::Constant | BodyKind::OverrideDefault | BodyKind::Size => None,
        }
    }
}

/// A call of `to_bits` on a float whose type was not known. Each of the two types decides the other.
pub(super) struct BitCast<'a> {
    pub call: &'a Expr<'a>,
    pub float: Ty,
    pub bits: Ty,
}

impl<'a> Checker<'a, '_> {
    /// Notes the type of an expression, and gives it back.
    #[inline(always)]
    pub(super) fn record(&mut self, expr: &Expr, ty: Ty) -> Ty {
        self.program.expr_types[expr.id] = ty;
        if ty.scalar().is_some() || ty == Ty::UNIT {
            return ty;
        }
        self.body.unsettled.push(expr.id);
        self.root(ty)
    }

    pub(super) fn function_body(&mut self, item: &Item, function: &Function<'a>) {
        let info = &self.program.functions[item.id];
        let result = info.result.unwrap_or(Ty::ERROR);
        let params = info.params.clone();
        let outer = self.begin_body(BodyKind::Function { item: item.id, result });
        self.body.has_errors = result == Ty::ERROR || item.has_syntax_errors;
        self.body.locals = params;

        let found = self.statement_expr(function.body);
        match function.result {
            Some(written) if found == Ty::UNIT && !self.unify(result, found) => {
                let end = function.body.span.end;
                let brace = Span { start: end - 1, end };
                let error = Diagnostic::error(brace, "this function may end without a result")
                    .label("no value is given here")
                    .also(written.span, format!("it returns {}", self.show(result)))
                    .help("end it with `return`, or with an expression that has no `;`");
                self.fail(error);
            }
            _ => _ = self.agree(function.body, found, result),
        }
        self.body.has_errors |= self.names.has_errors.contains(item.id);
        self.program.functions[item.id].is_sound = self.end_body(outer);
    }

    /// Begins a body, and gives the one around it, to be passed to [`Self::end_body`].
    pub(super) fn begin_body(&mut self, kind: BodyKind) -> Body<'a> {
        std::mem::replace(&mut self.body, Body { kind, ..Body::default() })
    }

    /// Finishes a body, goes back to the one around it, and tells whether it can be lowered.
    pub(super) fn end_body(&mut self, outer: Body<'a>) -> bool {
        self.check_gotos_and_labels();
        self.settle_types();
        let mut is_sound = !self.body.has_errors;
        if is_sound {
            self.check_matches();
            self.check_par_loops();
            // A function that breaks only these rules can be lowered, which may find further errors.
            // A constant that breaks them has no value.
            is_sound = !self.body.has_errors || self.body.function().is_some();
        }
        self.body = outer;
        is_sound
    }

    /// Solves the unknowns that are left, by the weaker evidence first and then by their defaults.
    fn settle_types(&mut self) {
        for cast in take(&mut self.body.bit_casts) {
            self.settle_bit_cast(cast);
        }
        for (a, b) in take(&mut self.body.likely_same) {
            self.unify(a, b);
        }
        for local in take(&mut self.body.locals) {
            self.settle_local(local);
            self.review_local(local);
        }
        for id in take(&mut self.body.unsettled) {
            self.program.expr_types[id] = self.settle(self.program.expr_types[id]);
        }
        for requirement in take(&mut self.body.requirements) {
            self.settle(requirement.ty);
            self.meet(requirement);
        }
    }

    fn settle_bit_cast(&mut self, BitCast { call, float, bits }: BitCast) {
        // Bits that are used as a `u64` come from an `f64`.
        if self.components(bits).0 == Scalar::U64.into() {
            let (component, _) = self.components(float);
            self.unify(component, Scalar::F64.into());
        }
        let float = self.settle(float);
        if !self.body.has_errors {
            let unsigned = |scalar: Scalar| Ty::of(scalar.unsigned(), float.components());
            self.agree(call, float.scalar().map_or(float, unsigned), bits);
        }
    }

    fn settle_local(&mut self, local: Local) {
        let data = self.program.locals[local];
        if self.kind(data.ty) == TyKind::Unknown(Unknown::Any)
            && data.is_used
            && !self.body.has_errors
        {
            let error = Diagnostic::error(data.name.span, "the type of this variable is not known")
                .help(format!("give it one, as in `let {}: u32`", self.ast.text(data.name)));
            self.fail(error);
        }
        self.program.locals[local].ty = self.settle(data.ty);
    }

    /// Reports a variable that is too large, unused, or needlessly `mut`.
    fn review_local(&mut self, local: Local) {
        let data = &self.program.locals[local];
        let (name, span) = (self.ast.text(data.name), data.name.span);
        let size = self.program.types.summary(data.ty).scalar_count;
        if size > MOST_IN_VALUE && !data.kind.is_reference() {
            let error = Diagnostic::error(span, format!("`{name}` is too large"))
                .note(format!("a variable holds at most {MOST_IN_VALUE} numbers"))
                .help("use a buffer");
            self.fail(error);
        } else if self.body.has_errors {
            // No warning, since a use or a change may have been in the code that was wrong.
        } else if !data.is_used && !name.starts_with('_') {
            let warning = Diagnostic::warning(span, format!("unused variable `{name}`"));
            self.diagnostics.push(warning.help(format!("if that is meant, call it `_{name}`")));
        } else if data.kind == LocalKind::Mutable && !data.is_changed {
            let message = format!("`{name}` does not need to be mutable");
            self.diagnostics.push(Diagnostic::warning(span, message).help("remove `mut`"));
        }
    }

    fn check_par_loops(&mut self) {
        let loops = take(&mut self.body.par_loops);
        if loops.is_empty() {
            return;
        }
        let review = par::review(&self.program, &loops, &[]);
        self.program.reductions.outer.extend(review.outer);
        self.program.reductions.updates.extend(review.updates);
        for error in review.errors {
            self.fail(error);
        }
        if let Some(function) = self.body.function() {
            self.program.functions[function].par_loops = loops;
        }
    }
}
