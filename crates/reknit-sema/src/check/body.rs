//! A *body* is what is checked in one walk: a function with its closures, a constant expression, or
//! the head of an item. Unknown types never leave their body.
//!
//! This file has the state of that walk, and what happens at its end: the unknown types are
//! settled, and then the rules that need every type are applied.

use std::mem::{replace, take};

use reknit_ir::{Scalar, Span};
use reknit_syntax::ast::{Expr, ExprId, ItemId, Pattern, PatternId};
use reknit_syntax::{Diagnostic, Fix};
use rustc_hash::FxHashMap;

use super::Checker;
use super::exprs::closures::OpenClosure;
use super::exprs::jumps::Jumps;
use super::items::lints::Lint;
use super::traits::Predicate;
use super::traits::obligations::Obligations;
use super::types::infer::Inference;
use super::types::rules::Rule;
use crate::instance::{Code, Instance};
use crate::par;
use crate::program::{LocalKind, Meaning};
use crate::resolve::{Local, Scope};
use crate::types::{Ty, TyKind, Unknown};

/// What a body is, which decides what it may do.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum BodyKind {
    Function,
    Constant,
    /// The value of a `const` outside any `impl`: a constant that may name overrides.
    FreeConstant,
    /// The default of an override, which is a constant too.
    OverrideDefault,
    /// The size of a workgroup or of a variable: an integer that may name overrides.
    Size,
    /// No code, but types: a signature, an item's bounds, or the types of an instance.
    #[default]
    Head,
}

#[derive(Default)]
pub(super) struct Body<'a> {
    pub kind: BodyKind,
    /// The function or the constant expression, unless it is a head.
    pub code: Option<Code>,
    /// The item whose generic parameters it can name.
    pub owner: Option<ItemId>,
    /// What is known of those parameters, once that has been asked for.
    pub bounds: Option<Vec<Predicate>>,
    /// The instance whose types are being worked out, if that is what this body is for.
    pub instance: Option<Instance>,
    /// The scope of the point that is being checked.
    pub scope: Scope,
    /// About where that point is, for the errors that have no better place.
    pub span: Span,
    pub has_errors: bool,
    pub names_override: bool,
    pub flow: Flow<'a>,
    /// The closures around that point, outermost first.
    pub closures: Vec<OpenClosure>,
    /// A closure that is about to be checked, with the parameters and the result that its callee wants.
    pub expected_closure: Option<(ExprId, Ty, Ty)>,
    pub inference: Inference,
    pub obligations: Obligations<'a>,

    // The rest waits for the end of the body.
    /// Pairs of types that are made the same if nothing else decides them.
    pub likely_same: Vec<(Ty, Ty)>,
    pub bit_casts: Vec<BitCast<'a>>,
    /// The generic arguments that were left out, and so must be inferred.
    pub left_out: Vec<LeftOut>,
    pub rules: Vec<Rule>,
    pub calls: Vec<Call>,
    pub locals: Vec<Local>,
    /// The constants that lowering needs and that no expression has: lengths, and numbers of copies.
    pub constants: Vec<(Ty, Span)>,
    /// The expressions and the patterns whose types were not final when they were checked.
    unsettled: Vec<&'a Expr<'a>>,
    pub unsettled_patterns: Vec<(PatternId, Span)>,
    pub finished_closures: Vec<ExprId>,
    pub matches: Vec<&'a Expr<'a>>,
    /// The patterns that must take every value, each with its type.
    pub irrefutable: Vec<(&'a Pattern<'a>, Ty)>,
    /// The `par` loops that are in the body of no other, each with the code that it is in.
    pub par_loops: Vec<(ExprId, &'a Expr<'a>)>,
}

/// What a function and each closure in it have of their own.
#[derive(Default)]
pub(super) struct Flow<'a> {
    /// The expression that is the body.
    pub code: ExprId,
    /// The type that `return` takes. A constant has none.
    pub result: Option<Ty>,
    /// Whether no lane can get to the point that is being checked.
    pub diverges: bool,
    /// Whether the unreachable code at that point has had its warning.
    pub warned_unreachable: bool,
    /// Whether that point is in the body of a `par` loop.
    pub is_in_par: bool,
    pub jumps: Jumps<'a>,
}

/// A call of `to_bits` on a float whose type was not known. Each of the two types decides the other.
pub(super) struct BitCast<'a> {
    pub call: &'a Expr<'a>,
    pub float: Ty,
    pub bits: Ty,
}

/// The unknown that stands for a generic argument of the path at `span`.
pub(super) struct LeftOut {
    pub ty: Ty,
    pub span: Span,
    /// The name of the parameter, unless `_` is written in a type.
    pub param: Option<reknit_syntax::ast::Name>,
}

/// A call, whose target each instance works out.
#[derive(Clone, Copy)]
pub(super) struct Call {
    /// The type of what is called: a function's name, a closure, or a parameter that stands for one.
    pub callee: Ty,
    pub span: Span,
    /// The body of the function or the closure that makes the call.
    pub code: ExprId,
}

/// What is left of a checked body for its instances.
#[derive(Clone, Default)]
pub(super) struct Checked {
    pub is_sound: bool,
    pub calls: Vec<Call>,
    /// Each generic type and constant in its tables, with the first place that has it.
    pub generic_types: Vec<(Ty, Span)>,
    /// The rules that only an instance can be held to.
    pub rules: Vec<Rule>,
}

/// The distinct types in the tables of a body.
#[derive(Default)]
struct Census {
    first_places: FxHashMap<Ty, Span>,
    in_order: Vec<Ty>,
}

impl<'a> Checker<'a, '_> {
    /// Notes the type of an expression, and gives it back.
    #[inline(always)]
    pub(super) fn record(&mut self, expr: &'a Expr<'a>, ty: Ty) -> Ty {
        self.program.expr_types[expr.id] = ty;
        if ty.is_basic() {
            return ty;
        }
        self.body.unsettled.push(expr);
        self.root(ty)
    }

    /// Notes what an expression refers to.
    pub(super) fn mean(&mut self, expr: &'a Expr<'a>, meaning: Meaning) {
        self.program.meanings[expr.id] = meaning;
        if let Meaning::Constant(_) | Meaning::NumberConstant(..) = meaning {
            self.body.unsettled.push(expr);
        }
    }

    /// Begins a body in an item, and gives the one around it, to be passed to [`Self::end_body`].
    pub(super) fn begin_body(
        &mut self,
        kind: BodyKind,
        owner: Option<ItemId>,
        span: Span,
    ) -> Box<Body<'a>> {
        let scope = owner.map_or(self.body.scope, |owner| self.names.items[owner].scope);
        replace(&mut self.body, Box::new(Body { kind, owner, scope, span, ..Body::default() }))
    }

    /// Finishes a body, and goes back to the one around it.
    pub(super) fn end_body(&mut self, outer: Box<Body<'a>>) -> Checked {
        self.check_gotos_and_labels();
        self.infer_the_rest();
        let generic_types = self.settle_tables();
        let rules = self.apply_rules();
        let mut is_sound = !self.body.has_errors;
        if is_sound {
            self.check_patterns();
            self.check_par_loops();
            // A function that breaks only these rules can be lowered, which may find further errors.
            // A constant that breaks them has no value.
            is_sound = !self.body.has_errors || self.body.kind == BodyKind::Function;
        }
        let calls = replace(&mut self.body, outer).calls;
        Checked { is_sound, calls, generic_types, rules }
    }

    /// Solves the unknowns that are left, by the weaker evidence first and then by their defaults.
    fn infer_the_rest(&mut self) {
        self.meet_ready_obligations();
        for cast in take(&mut self.body.bit_casts) {
            self.settle_bit_cast(cast);
        }
        for (a, b) in take(&mut self.body.likely_same) {
            self.unify(a, b);
        }
        self.meet_all_obligations();
        for LeftOut { ty, span, param } in take(&mut self.body.left_out) {
            if self.kind(ty) == TyKind::Unknown(Unknown::Any) && !self.body.has_errors {
                let what = param
                    .map_or("this type".into(), |name| format!("`{}` here", self.ast.text(name)));
                let error = Diagnostic::error(span, format!("cannot infer {what}"))
                    .help("write it, as in `f::<u32>(…)`, or give the variable a type");
                self.fail(error);
            }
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

    /// Puts the final types into the tables. It holds those that are not generic to the limits, and gives
    /// the others.
    fn settle_tables(&mut self) -> Vec<(Ty, Span)> {
        let mut census = Census::default();
        for local in take(&mut self.body.locals) {
            self.settle_local(local, &mut census);
        }
        for expr in take(&mut self.body.unsettled) {
            self.program.expr_types[expr.id] =
                self.tally(self.program.ty(expr), expr.span, &mut census);
            self.program.meanings[expr.id] =
                self.settle_meaning(self.program.meaning(expr), expr.span, &mut census);
        }
        for (pattern, span) in take(&mut self.body.unsettled_patterns) {
            let mut info = self.program.patterns[&pattern];
            info.ty = self.tally(info.ty, span, &mut census);
            info.meaning = self.settle_meaning(info.meaning, span, &mut census);
            self.program.patterns.insert(pattern, info);
        }
        for (constant, span) in take(&mut self.body.constants) {
            self.tally(constant, span, &mut census);
        }
        for position in 0..self.body.calls.len() {
            let Call { callee, span, .. } = self.body.calls[position];
            self.body.calls[position].callee = self.tally(callee, span, &mut census);
        }
        for closure in take(&mut self.body.finished_closures) {
            let info = &self.program.closures[&closure];
            let (params, result, span) = (info.params, info.result, info.span);
            let settled =
                (self.tally(params, span, &mut census), self.tally(result, span, &mut census));
            if let Some(info) = self.program.closures.get_mut(&closure) {
                (info.params, info.result) = settled;
            }
        }

        let mut generic_types = Vec::new();
        for ty in census.in_order {
            let span = census.first_places[&ty];
            if self.program.types.is_generic(ty) {
                generic_types.push((ty, span));
            } else if !self.body.has_errors {
                self.measure(ty, span);
            }
        }
        generic_types
    }

    /// Settles a type that stands at `span`, and adds it to the census.
    fn tally(&mut self, ty: Ty, span: Span, census: &mut Census) -> Ty {
        self.body.span = span;
        let settled = self.settle(ty);
        if !settled.is_basic() {
            census.first_places.entry(settled).or_insert_with(|| {
                census.in_order.push(settled);
                span
            });
        }
        settled
    }

    fn settle_meaning(&mut self, meaning: Meaning, span: Span, census: &mut Census) -> Meaning {
        match meaning {
            Meaning::Constant(value) => Meaning::Constant(self.tally(value, span, census)),
            Meaning::NumberConstant(which, ty) => {
                Meaning::NumberConstant(which, self.tally(ty, span, census))
            }
            _ => meaning,
        }
    }

    /// Settles a variable's type, and reports one that is unknown, unused, or needlessly `mut`.
    fn settle_local(&mut self, local: Local, census: &mut Census) {
        let data = self.program.locals[local];
        let (name, span) = (self.ast.text(data.name), data.name.span);
        if !data.ty.is_basic() {
            if self.kind(data.ty) == TyKind::Unknown(Unknown::Any)
                && data.is_used
                && !self.body.has_errors
            {
                let error = Diagnostic::error(span, "the type of this variable is not known")
                    .help(format!("give it one, as in `let {name}: u32`"));
                self.fail(error);
            }
            let ty = self.tally(data.ty, span, census);
            self.program.locals[local].ty = ty;
            // Of an array that overrides size, only the elements are held to the rule.
            let mut ty = ty;
            for _ in self.program.lengths.get(&local).into_iter().flatten() {
                if let TyKind::Slice(element) = self.program.types[ty] {
                    ty = element;
                }
            }
            if !ty.is_basic() {
                self.body.rules.push(Rule::FitsVariable { ty, name: data.name });
            }
        }
        if self.body.has_errors {
            // No warning, since a use or a change may have been in the code that was wrong.
        } else if !data.is_used && !name.starts_with('_') && name != "self" {
            let warning = Diagnostic::warning(span, format!("unused variable `{name}`"));
            self.warn(
                Lint::UnusedVariables,
                warning
                    .help(format!("if that is meant, call it `_{name}`"))
                    .fix(Fix::Replace(span, format!("_{name}"))),
            );
        } else if data.kind == LocalKind::Mutable && data.changes == 0 && !data.is_called {
            let message = format!("`{name}` does not need to be mutable");
            self.warn(
                Lint::UnusedMut,
                Diagnostic::warning(span, message).help("remove `mut`").fix(Fix::DropMut(span)),
            );
        }
    }

    fn check_par_loops(&mut self) {
        for (code, par_loop) in take(&mut self.body.par_loops) {
            let review = par::review(&self.program, &[par_loop], &[]);
            self.program.reductions.outer.extend(review.outer);
            self.program.reductions.updates.extend(review.updates);
            for error in review.errors {
                self.fail(error);
            }
            self.program.par_loops.entry(code).or_default().push(par_loop);
        }
    }
}
