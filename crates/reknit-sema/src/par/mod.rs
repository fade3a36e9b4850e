//! The rules for the body of a `par` loop. Its iterations run in any order and on any lanes, so it
//! may not
//!
//! - leave the loop, by `break`, `return` or `goto`;
//! - change a local from outside the loop, of which each lane has its own copy;
//! - name a place that the loop reduces into, other than to update it as in `sum += x`.
//!
//! The walk that applies these rules also finds those updates, for lowering.
//!
//! In a helper, the last two rules depend on whether a reference leads into a buffer or into a local
//! of a caller. The checker takes every reference for a buffer, which is the lenient case. Lowering
//! makes an instance of the helper for each choice of variables, and calls [`check_par_instance`]
//! for those that are given a local. It also catches a change of a local by way of a reference in a
//! variable or of a closure, since only it knows where those lead.

mod overlap;

use reknit_ir::par::Reduction;
use reknit_ir::{Prim, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{BinaryOp, Expr, ExprId, ExprKind, For, Par};
use rustc_hash::FxHashSet;

pub use self::overlap::LocalReferent;
use self::overlap::{Place, Places};
use crate::built_ins::{BuiltIn, prim_of};
use crate::program::{Meaning, Program, Update};
use crate::types::TyKind;

/// What a walk over some `par` loops has found. See [`crate::Reductions`] for the last two.
#[derive(Default)]
pub(crate) struct Review<'a> {
    pub errors: Vec<Diagnostic>,
    pub outer: Vec<(ExprId, ExprId)>,
    pub updates: Vec<(ExprId, Update<'a>)>,
}

/// Applies the rules to some `par` loops and to those inside them. The references that are not among
/// `referents` lead into buffers.
pub(crate) fn review<'a>(
    program: &Program<'a>,
    loops: &[&'a Expr<'a>],
    referents: &[LocalReferent],
) -> Review<'a> {
    let mut reviewer = Reviewer {
        program,
        places: Places { program, referents },
        reductions: Vec::new(),
        found: Review::default(),
    };
    for par_loop in loops {
        reviewer.review_loop(par_loop);
    }
    reviewer.found
}

/// The errors that the `par` loops in some `code` have only because its references lead into these locals.
pub fn check_par_instance(
    program: &Program,
    code: &Expr,
    referents: &[LocalReferent],
) -> Vec<Diagnostic> {
    let loops = &program.par_loops[&code.id];
    let mut errors = review(program, loops, referents).errors;
    if !errors.is_empty() {
        let reported = review(program, loops, &[]).errors;
        let reported: FxHashSet<_> = reported.iter().map(Diagnostic::span).collect();
        errors.retain(|error| !reported.contains(&error.span()));
    }
    errors
}

struct Reviewer<'a, 'p> {
    program: &'p Program<'a>,
    places: Places<'a, 'p>,
    /// The reductions of the loop that is being reviewed and of those around it, outermost first.
    reductions: Vec<OpenReduction<'a>>,
    found: Review<'a>,
}

struct OpenReduction<'a> {
    /// The place, as the clause has it.
    written: &'a Expr<'a>,
    place: Place<'a>,
    prim: Prim,
    /// The loop whose clause it is in.
    owner: ExprId,
}

impl<'a> Reviewer<'a, '_> {
    fn review_loop(&mut self, par_loop: &'a Expr<'a>) {
        let ExprKind::For(&For { par: Some(par), range, body, .. }) = par_loop.kind else {
            unreachable!("only `par` loops are reviewed")
        };
        let outer_count = self.reductions.len();
        for place in par.places() {
            self.open_reduction(par_loop, place);
        }
        let head = par_loop.span.to(range.span);
        let mut walk =
            BodyWalk { reviewer: self, par_loop, head, work: vec![body], inner_loops: Vec::new() };
        while let Some(expr) = walk.work.pop() {
            walk.visit(expr);
        }
        for inner in walk.inner_loops {
            self.review_loop(inner);
        }
        self.reductions.truncate(outer_count);
    }

    fn open_reduction(&mut self, par_loop: &Expr, written: &'a Expr<'a>) {
        let Some(place) = self.places.named_by(written, par_loop) else { return };
        let mut siblings =
            self.reductions.iter().rev().take_while(|open| open.owner == par_loop.id);
        if let Some(other) = siblings.find(|open| self.places.clashes(&open.place, &place)) {
            let error = Diagnostic::error(written.span, "this place is reduced twice")
                .also(other.written.span, "it overlaps this one");
            self.found.errors.push(self.places.note_doubt(error, &other.place, &place));
        }
        let prim = self.program.reductions.operations[&written.id];
        self.reductions.push(OpenReduction { written, place, prim, owner: par_loop.id });
    }

    /// The innermost reduction in whose loop a place may stand only in an update.
    fn reduction_of(&self, place: &Place) -> Option<&OpenReduction<'a>> {
        self.reductions.iter().rfind(|open| self.places.clashes(&open.place, place))
    }
}

/// A walk over the body of one loop. It does not enter the bodies of the `par` loops in that.
struct BodyWalk<'a, 'p, 'r> {
    reviewer: &'r mut Reviewer<'a, 'p>,
    par_loop: &'a Expr<'a>,
    /// From `par` to the end of the range.
    head: Span,
    /// The expressions that are still to be visited.
    work: Vec<&'a Expr<'a>>,
    inner_loops: Vec<&'a Expr<'a>>,
}

impl<'a> BodyWalk<'a, '_, '_> {
    fn visit(&mut self, expr: &'a Expr<'a>) {
        let program = self.reviewer.program;
        if program.lent_mutably.contains(expr.id) {
            self.refuse_if_outer_local(expr);
        }
        match (expr.kind, program.meaning(expr)) {
            // Its body is code of its own, which cannot update a reduction.
            (ExprKind::Closure(_), _) => return self.refuse_reduced_captures(expr),
            (ExprKind::For(&For { par: Some(par), range, .. }), _) => {
                self.inner_clauses(par);
                self.inner_loops.push(expr);
                return self.work.push(range);
            }
            (ExprKind::Assign { op, place, value }, _) => {
                return self.assign(expr, op, place, value);
            }
            // To take the length of a place is not to read it.
            (ExprKind::MethodCall { args, .. }, Meaning::Len) => {
                return self.visit_indices(args[0]);
            }
            (
                ExprKind::Path(_)
                | ExprKind::Field { .. }
                | ExprKind::Index { .. }
                | ExprKind::Deref(_),
                _,
            ) => {
                self.refuse_if_reduced(expr);
                return self.visit_indices(expr);
            }
            _ => self.refuse_if_leaving(expr),
        }
        expr.kind.for_each_child(|child| self.work.push(child));
    }

    fn report(&mut self, error: Diagnostic) {
        self.reviewer.found.errors.push(error);
    }

    /// The place that an expression names, if that is in a variable from outside the loop.
    fn outer_place(&self, expr: &'a Expr<'a>) -> Option<Place<'a>> {
        self.reviewer.places.named_by(expr, self.par_loop)
    }

    fn refuse_reduced_captures(&mut self, closure: &Expr) {
        let captures = &self.reviewer.program.closures[&closure.id].captures;
        let is_captured = |open: &&OpenReduction| {
            captures.iter().any(|capture| capture.local == open.place.local)
        };
        let mut in_locals = self
            .reviewer
            .reductions
            .iter()
            .filter(|open| !self.reviewer.places.is_in_buffer(&open.place));
        if let Some(reduced) = in_locals.find(is_captured).map(|open| open.written.span) {
            let error = Diagnostic::error(
                closure.span,
                "in its loop, a closure cannot name a reduction's variable",
            );
            self.report(
                error
                    .also(reduced, "reduced here")
                    .help("let the closure give the value, and add that in the loop"),
            );
        }
    }

    /// Reports a jump out of the loop.
    fn refuse_if_leaving(&mut self, jump: &Expr) {
        let names = self.reviewer.program.names;
        let whole = self.par_loop.span;
        let is_inside = |target: Span| whole.contains(target) && target != whole;
        let keyword = match jump.kind {
            ExprKind::Return(_) => "return",
            ExprKind::Try(_) => "?",
            ExprKind::Break { .. } if !is_inside(names.break_targets[&jump.id].span) => "break",
            // This one may name the loop itself.
            ExprKind::Continue(_) if !whole.contains(names.break_targets[&jump.id].span) => {
                "continue"
            }
            ExprKind::Goto(_) if !is_inside(names.labels[names.goto_targets[&jump.id]].span) => {
                "goto"
            }
            _ => return,
        };
        let error = Diagnostic::error(jump.span, format!("`{keyword}` cannot leave a `par` loop"))
            .also(self.head, "all iterations of this loop run, in no order")
            .help("`continue` ends one iteration; to find the first match, use `reduce(min: …)`");
        self.report(error);
    }

    /// Queues what is evaluated on the way to a place.
    fn visit_indices(&mut self, mut place: &'a Expr<'a>) {
        loop {
            place = match place.kind {
                ExprKind::Index { base, index } => {
                    self.work.push(index);
                    base
                }
                ExprKind::Field { base, .. } | ExprKind::Deref(base) => base,
                ExprKind::Path(_) => return,
                _ => return self.work.push(place),
            };
        }
    }

    /// Reports a use of a reduction's place that is no update, and tells whether this is one.
    fn refuse_if_reduced(&mut self, expr: &'a Expr<'a>) -> bool {
        let Some(place) = self.outer_place(expr) else { return false };
        let Some(reduction) = self.reviewer.reduction_of(&place) else { return false };
        let form = match Reduction::spelling(reduction.prim).unwrap_or_default() {
            name @ ("min" | "max") => format!("… = {name}(…)"),
            operator => format!("{operator}="),
        };
        let message =
            format!("in its loop, a reduction's place appears only in updates by `{form}`");
        let error = Diagnostic::error(expr.span, message)
            .label("it has no value until the loop ends")
            .also(reduction.written.span, "reduced here");
        self.report(self.reviewer.places.note_doubt(error, &reduction.place, &place));
        true
    }

    /// Reports a change to a local from outside the loop, unless the rule for reductions covers it.
    fn refuse_if_outer_local(&mut self, expr: &'a Expr<'a>) {
        let Some(place) = self.outer_place(expr) else { return };
        if self.reviewer.places.is_in_buffer(&place) || self.reviewer.reduction_of(&place).is_some()
        {
            return;
        }
        let program = self.reviewer.program;
        let local = &program.locals[place.local];
        let origin = match program.types[local.ty] {
            TyKind::Reference { .. } => "a caller passes a local here",
            _ => "declared outside the loop",
        };
        let message = format!("a `par` loop cannot change `{}`", program.ast.text(local.name));
        let error = Diagnostic::error(expr.span, message)
            .also(local.name.span, origin)
            .also(self.head, "each lane that runs this loop has its own copy")
            .help("name it in the loop's `reduce(…)`, declare it in the body, or use a buffer");
        self.report(error);
    }

    /// Visits a place that is written other than by an update.
    fn plain_write(&mut self, place: &'a Expr<'a>) {
        if let ExprKind::Tuple(_) | ExprKind::Array(_) | ExprKind::Struct(_) = place.kind {
            return place.kind.for_each_child(|member| self.plain_write(member));
        }
        // To point a reference elsewhere changes that variable, whatever it refers to.
        let program = self.reviewer.program;
        if let (Meaning::Local(local), TyKind::Reference { .. }) =
            (program.meaning(place), program.types[program.ty(place)])
            && !self.par_loop.span.contains(program.locals[local].name.span)
        {
            let error = Diagnostic::error(
                place.span,
                "a `par` loop cannot change a reference from outside it",
            );
            return self
                .report(error.also(self.head, "each lane that runs this loop has its own copy"));
        }
        if !self.refuse_if_reduced(place) {
            self.refuse_if_outer_local(place);
        }
        self.visit_indices(place);
    }

    /// The reduction that is updated by folding a value into a place with `prim`, if there is one.
    fn updated_reduction(&mut self, expr: &'a Expr<'a>, prim: Prim) -> Option<ExprId> {
        let place = self.outer_place(expr)?;
        let reduction = self.reviewer.reduction_of(&place)?;
        if reduction.prim != prim || !self.reviewer.places.are_same(&reduction.place, &place) {
            return None;
        }
        let written = reduction.written;
        if reduction.owner != self.par_loop.id {
            let error = Diagnostic::error(expr.span, "this updates the reduction of an outer loop")
                .also(written.span, "reduced here")
                .also(self.head, "but not here")
                .help("give each `par` loop around the update the same `reduce(…)`");
            self.report(error);
        }
        Some(written.id)
    }

    /// To this loop, a reduction of an inner loop is one update or one write of its place.
    fn inner_clauses(&mut self, inner: Par<'a>) {
        for place in inner.places() {
            let prim = self.reviewer.program.reductions.operations[&place.id];
            match self.updated_reduction(place, prim) {
                Some(outer) => self.reviewer.found.outer.push((place.id, outer)),
                None => self.plain_write(place),
            }
        }
    }

    fn assign(
        &mut self,
        assignment: &Expr,
        op: Option<BinaryOp>,
        place: &'a Expr<'a>,
        value: &'a Expr<'a>,
    ) {
        let fold = match op.and_then(prim_of) {
            // A program's own operator is no reduction.
            _ if matches!(self.reviewer.program.meaning(assignment), Meaning::Call(_)) => None,
            Some(prim) => Some((prim, value)),
            None => self.spelt_out_fold(place, value),
        };
        if let Some((prim, operand)) = fold
            && let Some(reduction) = self.updated_reduction(place, prim)
        {
            self.reviewer.found.updates.push((assignment.id, Update { reduction, operand }));
            return self.work.push(operand);
        }
        self.plain_write(place);
        self.work.push(value);
    }

    /// The operation and `x`, if the `value` that `p` is assigned is `op(p, x)` or `op(x, p)`.
    fn spelt_out_fold(&self, p: &'a Expr<'a>, value: &Expr<'a>) -> Option<(Prim, &'a Expr<'a>)> {
        let program = self.reviewer.program;
        let (prim, left, right) = match (value.kind, program.meaning(value)) {
            (ExprKind::Binary { op, left, right }, Meaning::Nothing) => (prim_of(op)?, left, right),
            (
                ExprKind::Call { args: &[left, right], .. }
                | ExprKind::MethodCall { args: &[left, right], .. },
                Meaning::BuiltIn(BuiltIn::Prim(prim)),
            ) => (prim, left, right),
            _ => return None,
        };
        let assigned = self.outer_place(p)?;
        let is_p = |side: &'a Expr<'a>| {
            // A swizzle counts as its whole vector, but has another value.
            !matches!(program.meaning(side), Meaning::Swizzle(_))
                && self
                    .outer_place(side)
                    .is_some_and(|side| self.reviewer.places.are_same(&assigned, &side))
        };
        if is_p(left) {
            Some((prim, right))
        } else if is_p(right) {
            Some((prim, left))
        } else {
            None
        }
    }
}
