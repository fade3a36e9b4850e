//! Checks `break`, `continue`, `goto` and `return`. Name resolution has found where each leads.
//!
//! A `goto` may enter any branch or loop, but not a `for` or a block whose value is used. Whether a
//! value is used depends on types, so that rule is applied here: when such a construct ends, the
//! labels in it are *sealed*, and a `goto` to a sealed label must come from inside the construct.

use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind, Label, LabelId};
use rustc_hash::FxHashMap;

use super::Checker;
use super::body::BodyKind;
use crate::types::{Ty, Unknown};

/// The labels and jumps of one body, so far.
#[derive(Default)]
pub(super) struct Jumps<'a> {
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
pub(super) struct LabelsFrom(usize);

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
    pub(super) fn never(&mut self) -> Ty {
        self.body.diverges = true;
        self.fresh(Unknown::Any)
    }

    pub(super) fn label(&mut self, label: Label) {
        self.body.jumps.labels.push(label);
        if self.names.labels[label.id].goto_number.is_some() {
            self.body.jumps.unsealed.push(label);
            self.body.diverges = false;
        }
    }

    /// Whether some `goto` leads to a label inside a span.
    pub(super) fn holds_goto_target(&self, span: Span) -> bool {
        let Some(function) = self.body.function() else { return false };
        let labels = &self.names.goto_labels[function];
        let before = labels.partition_point(|label| label.start < span.start);
        labels.get(before).is_some_and(|label| label.start < span.end)
    }

    /// Begins a loop or a labelled block.
    pub(super) fn enter_breakable(&mut self, expr: &'a Expr<'a>) {
        self.body.jumps.breakables.push(Breakable { expr, broken: None });
    }

    /// Ends it, and gives the type of its `break`s if it has any.
    pub(super) fn leave_breakable(&mut self) -> Option<Ty> {
        let broken = self.body.jumps.breakables.pop()?.broken;
        if broken.is_some() {
            self.body.diverges = false;
        }
        broken
    }

    /// The loop or block that a `break` or a `continue` names, unless there is none.
    fn target(&mut self, jump: &Expr) -> Option<&mut Breakable<'a>> {
        let Some(target) = self.names.break_targets.get(&jump.id) else {
            self.already_failed();
            return None;
        };
        self.body.jumps.breakables.iter_mut().rfind(|open| open.expr.id == target.id)
    }

    pub(super) fn break_expr(&mut self, jump: &'a Expr<'a>, value: Option<&'a Expr<'a>>) -> Ty {
        let found = value.map_or(Ty::UNIT, |value| self.value(value));
        if let Some(target) = self.target(jump) {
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

    pub(super) fn continue_expr(&mut self, jump: &Expr) -> Ty {
        if self.target(jump).is_some_and(|target| matches!(target.expr.kind, ExprKind::Block(_))) {
            let error = Diagnostic::error(
                jump.span,
                "`continue` needs a loop, and this label is a block's",
            );
            self.fail(error.help("`break` leaves the block, and `goto` starts it again"));
        }
        self.never()
    }

    pub(super) fn goto_expr(&mut self, jump: &Expr) -> Ty {
        match self.names.goto_targets.get(&jump.id) {
            Some(&label) => self.body.jumps.gotos.push((jump.span, label)),
            None => _ = self.already_failed(),
        }
        self.never()
    }

    pub(super) fn return_expr(&mut self, jump: &Expr, value: Option<&'a Expr<'a>>) -> Ty {
        let BodyKind::Function { result, .. } = self.body.kind else {
            self.refuse(jump.span, "`return` cannot stand in a constant");
            return self.never();
        };
        match value {
            Some(value) => self.expect(value, result),
            None if result == Ty::UNIT || result == Ty::ERROR => {}
            None => {
                let message = format!("this `return` needs a value of type {}", self.show(result));
                self.refuse(jump.span, message);
            }
        }
        self.never()
    }

    /// At the end of a body, reports the `goto`s that enter what they may not, and the unused labels.
    pub(super) fn check_gotos_and_labels(&mut self) {
        let Jumps { labels, sealed, gotos, .. } = std::mem::take(&mut self.body.jumps);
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
                self.diagnostics.push(Diagnostic::warning(label.name.span, message));
            }
        }
    }
}
