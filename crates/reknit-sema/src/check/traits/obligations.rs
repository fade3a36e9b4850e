//! What a body has yet to show: the bounds of its calls, and the operators whose operands had no known
//! types when they were met, as in `|a, b| a + b`.
//!
//! Each is tried once. If it depends on unknown types, it waits for those, and is tried again only when
//! one of them is solved. So the work stays linear, however many are waiting.

use std::collections::VecDeque;

use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::ItemId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Predicate;
use super::select::Outcome;
use crate::check::Checker;
use crate::check::exprs::operators::Deferred;
use crate::check::items::bounds::Requirement;
use crate::types::{Ty, TyKind, Unknown};

/// How many predicates may each be required by the one before.
const DEEPEST: u32 = 128;

/// How many one bound may require in all.
const MOST_NESTED: usize = 50_000;

/// A predicate that must hold for the code at `span`.
#[derive(Clone, Copy)]
pub struct Obligation {
    pub predicate: Predicate,
    pub span: Span,
    /// The bound that it comes from, if one is written.
    pub bound: Option<Span>,
    /// The predicate of that bound, if this one is required by an `impl` for it.
    pub root: Option<Predicate>,
    depth: u32,
}

#[derive(Clone, Copy)]
enum Task<'a> {
    Show(Obligation),
    Operator(Deferred<'a>),
}

#[derive(Default)]
pub struct Obligations<'a> {
    /// Every task so far. One that is done is `None`.
    tasks: Vec<Option<Task<'a>>>,
    /// The positions of those that are worth trying.
    ready: VecDeque<usize>,
    /// For each unknown type, the positions of those that wait for it.
    waiting: FxHashMap<Ty, Vec<usize>>,
    /// For the unknown result of each deferred operator, its position.
    operators: FxHashMap<Ty, usize>,
    /// The predicates with no unknowns that have been taken on already.
    shown: FxHashSet<Predicate>,
    is_running: bool,
    pub trials: Trials,
}

/// The progress of [`Checker::may_all_hold`].
#[derive(Default)]
pub struct Trials {
    pub nesting: u32,
    pub steps: u32,
}

impl<'a> Obligations<'a> {
    /// Notes that an unknown has been solved.
    #[inline]
    pub fn wake(&mut self, solved: Ty) {
        if !self.waiting.is_empty() {
            self.ready.extend(self.waiting.remove(&solved).unwrap_or_default());
        }
    }

    fn add(&mut self, task: Task<'a>) -> usize {
        self.tasks.push(Some(task));
        self.tasks.len() - 1
    }
}

impl<'a> Checker<'a, '_> {
    /// Requires a predicate of the code at `span`.
    pub(crate) fn oblige(&mut self, predicate: Predicate, span: Span) {
        self.add_obligation(Obligation { predicate, span, bound: None, root: None, depth: 0 });
    }

    /// Requires what a use of an item at `span` must meet, and gives those predicates.
    pub(crate) fn oblige_bounds(
        &mut self,
        item: ItemId,
        args: &[Ty],
        span: Span,
    ) -> Vec<Predicate> {
        if args.is_empty() {
            return Vec::new();
        }
        let bounds = self.bounds_for(item, args);
        self.oblige_all(bounds, span)
    }

    /// The same for the item's own bounds alone.
    pub(crate) fn oblige_own_bounds(&mut self, item: ItemId, args: &[Ty], span: Span) {
        let bounds = self.own_bounds(item, args);
        self.oblige_all(bounds, span);
    }

    fn oblige_all(&mut self, bounds: Vec<Requirement>, span: Span) -> Vec<Predicate> {
        let mut predicates = Vec::new();
        for Requirement { predicate, span: bound } in bounds {
            let predicate = self.map_predicate(predicate, |this, ty| this.normalize(ty, span));
            let bound = Some(bound).filter(|&bound| bound != Span::default());
            self.add_obligation(Obligation { predicate, span, bound, root: None, depth: 0 });
            predicates.push(predicate);
        }
        predicates
    }

    fn add_obligation(&mut self, obligation: Obligation) {
        let position = self.body.obligations.add(Task::Show(obligation));
        self.body.obligations.ready.push_back(position);
    }

    /// Puts off an operator until the type `awaited` is known.
    pub(crate) fn defer(&mut self, operator: Deferred<'a>, awaited: Ty) {
        let (awaited, result) = (self.root(awaited), self.root(operator.result));
        let obligations = &mut self.body.obligations;
        let position = obligations.add(Task::Operator(operator));
        obligations.waiting.entry(awaited).or_default().push(position);
        obligations.operators.insert(result, position);
    }

    /// Tries the tasks that are ready, and those that become so.
    #[inline]
    pub(crate) fn meet_ready_obligations(&mut self) {
        let obligations = &self.body.obligations;
        if !obligations.ready.is_empty()
            && !obligations.is_running
            && !self.body.inference.is_probing()
        {
            self.run_tasks();
        }
    }

    fn run_tasks(&mut self) {
        self.body.obligations.is_running = true;
        let span = self.body.span;
        while let Some(position) = self.body.obligations.ready.pop_front() {
            match self.body.obligations.tasks[position].take() {
                Some(Task::Show(obligation)) => self.show_or_wait(obligation),
                Some(Task::Operator(operator)) => self.resume(operator, false),
                None => {}
            }
        }
        self.body.span = span;
        self.body.obligations.is_running = false;
    }

    /// Works through an obligation and those nested in it, depth first. Those that must wait become tasks.
    fn show_or_wait(&mut self, first: Obligation) {
        self.body.span = first.span;
        let mut work = vec![first];
        let mut count = 0;
        while let Some(mut obligation) = work.pop() {
            count += 1;
            if obligation.depth > DEEPEST || count > MOST_NESTED {
                let note = format!(
                    "the limit is {DEEPEST} bounds that each require the next, and {MOST_NESTED} in all"
                );
                self.fail(
                    Diagnostic::error(first.span, "the bounds that this requires have no end")
                        .note(note),
                );
                return;
            }
            let mut nested = Vec::new();
            obligation.predicate = self.map_predicate(obligation.predicate, |this, ty| {
                let known = this.substitute(ty);
                this.normalize_into(known, &mut nested, 0)
            });
            let unknowns = self.unknowns_of(obligation.predicate);
            if unknowns.is_empty() && !self.body.obligations.shown.insert(obligation.predicate) {
                continue;
            }
            match self.step(obligation.predicate, &mut nested) {
                Outcome::Yes(()) => {}
                Outcome::No => self.report_unmet(obligation),
                Outcome::Ambiguous => {
                    let position = self.body.obligations.add(Task::Show(obligation));
                    for unknown in unknowns {
                        self.body.obligations.waiting.entry(unknown).or_default().push(position);
                    }
                }
            }
            let root = obligation.root.or(Some(obligation.predicate));
            let depth = obligation.depth + 1;
            work.extend(nested.into_iter().rev().map(|predicate| Obligation {
                predicate,
                root,
                depth,
                ..obligation
            }));
        }
    }

    fn unknowns_of(&mut self, predicate: Predicate) -> Vec<Ty> {
        let mut unknowns = Vec::new();
        self.map_predicate(predicate, |this, ty| {
            let known = this.substitute(ty);
            unknowns.extend(this.unknowns_in(known));
            ty
        });
        unknowns
    }

    /// What is left of a type without its references, after all has been done to infer it.
    #[inline]
    pub(crate) fn reveal(&mut self, ty: Ty) -> Ty {
        if ty.is_basic() {
            return ty;
        }
        self.meet_ready_obligations();
        let ty = self.peel(ty);
        if self.is_open(ty)
            && let Some(&position) = self.body.obligations.operators.get(&ty)
        {
            self.force_operator(position);
        }
        self.peel(ty)
    }

    /// Takes the operands of a deferred operator for numbers, for want of anything better.
    fn force_operator(&mut self, position: usize) {
        if let Some(Task::Operator(operator)) = self.body.obligations.tasks[position] {
            self.body.obligations.tasks[position] = None;
            self.resume(operator, true);
            self.meet_ready_obligations();
        }
    }

    /// At the end of a body, gives the literals that tasks wait for their default types, and reports the
    /// tasks that even that does not settle.
    pub(crate) fn meet_all_obligations(&mut self) {
        self.meet_ready_obligations();
        // A task that is tried again and still waits moves to the end of the list.
        let mut position = 0;
        while position < self.body.obligations.tasks.len() {
            if let Some(Task::Show(obligation)) = self.body.obligations.tasks[position] {
                for unknown in self.unknowns_of(obligation.predicate) {
                    if self.kind(unknown) != TyKind::Unknown(Unknown::Any) {
                        self.default_unknown(unknown);
                    }
                }
                self.meet_ready_obligations();
            }
            self.force_operator(position);
            position += 1;
        }
        for task in std::mem::take(&mut self.body.obligations.tasks) {
            if let Some(Task::Show(obligation)) = task
                && !self.body.has_errors
            {
                self.report_ambiguous(obligation);
            }
        }
        self.body.obligations.waiting.clear();
        self.body.obligations.operators.clear();
    }
}
