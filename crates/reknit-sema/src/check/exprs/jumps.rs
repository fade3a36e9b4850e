//! Checks `break`, `continue`, `goto`, `return` and `?`. Name resolution has found where each leads.
//!
//! A `goto` may enter any branch or loop, but not a `for` or a block whose value is used. Whether a
//! value is used depends on types, so that rule is applied here: when such a construct ends, the
//! labels in it are *sealed*, and a `goto` to a sealed label must come from inside the construct.

use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind, Label, LabelId};
use rustc_hash::FxHashMap;

use crate::check::Checker;
use crate::check::items::lints::Lint;
use crate::types::{Ty, Unknown};

/// The labels and jumps of one body, so far.
#[derive(Default)]
pub struct Jumps<'a> {
    /// The loops and labelled blocks around the point that is being checked, outermost first.
    breakables: Vec<Breakable<'a>>,
    labels: Vec<Label>,
    /// The labels that a `goto` names, and that are not sealed so far.
    unsealed: Vec<Label>,
    sealed: FxHashMap<LabelId, Seal>,
    /// Where each `goto` stands, and its label.
    gotos: Vec<(Span, LabelId)>,
}

struct Breakable<'a> {
    expr: &'a Expr<'a>,
    /// The type that its `break`s give, once there is one.
    broken: Option<Ty>,
}

/// The innermost construct around a label that no `goto` may enter.
struct Seal {
    label: Label,
    construct: Span,
    description: &'static str,
}

/// The labels from some point on, as an index into [`Jumps::unsealed`].
pub struct LabelsFrom(usize);

impl Jumps<'_> {
    pub fn labels_from_here(&self) -> LabelsFrom {
        LabelsFrom(self.unsealed.len())
    }

    /// Forbids jumps to these labels from outside a construct, which an error calls `description`.
    pub fn seal(&mut self, labels: LabelsFrom, construct: Span, description: &'static str) {
        for label in self.unsealed.drain(labels.0..) {
            self.sealed.insert(label.id, Seal { label, construct, description });
        }
    }
}

impl<'a> Checker<'a, '_> {
    /// The type of an expression that never gives a value. It fits wherever it stands.
    pub(crate) fn never(&mut self) -> Ty {
        self.body.flow.diverges = true;
        self.fresh(Unknown::Any)
    }

    pub(crate) fn label(&mut self, label: Label) {
        self.body.flow.jumps.labels.push(label);
        if self.names.labels[label.id].goto_number.is_some() {
            self.body.flow.jumps.unsealed.push(label);
            self.body.flow.diverges = false;
        }
    }

    /// Whether some `goto` leads to a label inside a span.
    pub(crate) fn holds_goto_target(&self, span: Span) -> bool {
        let Some(labels) = self.names.goto_labels.get(&self.body.flow.code) else { return false };
        let before = labels.partition_point(|label| label.start < span.start);
        labels.get(before).is_some_and(|label| label.start < span.end)
    }

    /// Begins a loop or a labelled block.
    pub(crate) fn enter_breakable(&mut self, expr: &'a Expr<'a>) {
        self.body.flow.jumps.breakables.push(Breakable { expr, broken: None });
    }

    /// Ends it, and gives the type of its `break`s if it has any.
    pub(crate) fn leave_breakable(&mut self) -> Option<Ty> {
        let broken = self.body.flow.jumps.breakables.pop()?.broken;
        if broken.is_some() {
            self.body.flow.diverges = false;
        }
        broken
    }

    /// The loop or block that a `break` or a `continue` names, unless there is none.
    fn breakable_of(&mut self, jump: &Expr) -> Option<&mut Breakable<'a>> {
        let Some(target) = self.names.break_targets.get(&jump.id) else {
            self.already_failed();
            return None;
        };
        self.body.flow.jumps.breakables.iter_mut().rfind(|open| open.expr.id == target.id)
    }

    pub(crate) fn break_expr(&mut self, jump: &'a Expr<'a>, value: Option<&'a Expr<'a>>) -> Ty {
        let found = value.map_or(Ty::UNIT, |value| self.value(value));
        if let Some(target) = self.breakable_of(jump) {
            // These can end without a `break`, and then have no value to give.
            let ends_by_itself = matches!(
                target.expr.kind,
                ExprKind::Loop { condition: Some(_), .. } | ExprKind::For(_)
            );
            if ends_by_itself && value.is_some() {
                target.broken = Some(Ty::UNIT);
                self.refuse(
                    jump.span,
                    "only a `loop` or a labelled block can `break` with a value",
                );
            } else {
                let wanted = *target.broken.get_or_insert(found);
                self.agree(value.unwrap_or(jump), found, wanted);
            }
        }
        self.never()
    }

    pub(crate) fn continue_expr(&mut self, jump: &Expr) -> Ty {
        if self
            .breakable_of(jump)
            .is_some_and(|target| matches!(target.expr.kind, ExprKind::Block(_)))
        {
            let error = Diagnostic::error(
                jump.span,
                "`continue` needs a loop, and this label is a block's",
            );
            self.fail(error.help("`break` leaves the block, and `goto` starts it again"));
        }
        self.never()
    }

    pub(crate) fn goto_expr(&mut self, jump: &Expr) -> Ty {
        match self.names.goto_targets.get(&jump.id) {
            Some(&label) => self.body.flow.jumps.gotos.push((jump.span, label)),
            None => _ = self.already_failed(),
        }
        self.never()
    }

    pub(crate) fn return_expr(&mut self, jump: &Expr, value: Option<&'a Expr<'a>>) -> Ty {
        let Some(result) = self.body.flow.result else {
            self.refuse(jump.span, "`return` cannot stand in a constant");
            return self.never();
        };
        match value {
            Some(value) => self.expect(value, result),
            None if self.unify(result, Ty::UNIT) => {}
            None => {
                let message = format!("this `return` needs a value of type {}", self.show(result));
                self.refuse(jump.span, message);
            }
        }
        self.never()
    }

    /// `value?`, which gives what is in a `Some` and returns a `None`.
    pub(crate) fn try_expr(&mut self, expr: &Expr, value: &'a Expr<'a>) -> Ty {
        let found = self.value(value);
        self.reveal(found);
        let Some(payload) = self.payload_of(found) else {
            if self.root(found) == Ty::ERROR {
                return Ty::ERROR;
            }
            let message = format!("`?` takes an `Option`, not {}", self.show(found));
            return self.refuse(value.span, message);
        };
        let any_option = self.traits.option.map_or(Ty::ERROR, |option| {
            let args = self.fresh_args(option);
            self.constructed_type(option, &args)
        });
        if !self.body.flow.result.is_some_and(|result| self.unify(result, any_option)) {
            let error =
                Diagnostic::error(expr.span, "`?` needs a function that returns an `Option`");
            self.fail(error.help("write `let Some(x) = … else { return; };`, or `.unwrap_or(…)`"));
        }
        payload
    }

    /// At the end of a body, reports the `goto`s that enter what they may not, and the unused labels.
    pub(crate) fn check_gotos_and_labels(&mut self) {
        let Jumps { labels, sealed, gotos, .. } = std::mem::take(&mut self.body.flow.jumps);
        for (goto, label) in gotos {
            if let Some(seal) = sealed.get(&label)
                && !seal.construct.contains(goto)
            {
                let error = Diagnostic::error(
                    goto,
                    format!("`goto` cannot jump into {}", seal.description),
                )
                .label("this jump comes from outside")
                .also(seal.label.name.span, "the label is inside");
                self.fail(error);
            }
        }
        for label in labels {
            if self.names.labels[label.id].uses == 0 && !self.body.has_errors {
                let message = format!("unused label `'{}`", self.ast.text(label.name));
                self.warn(Lint::UnusedLabels, Diagnostic::warning(label.name.span, message));
            }
        }
    }
}
