//! Finds where each `break`, `continue` and `goto` leads.
//!
//! The first two name a loop or a block around them, so they are resolved on the spot, and labels
//! that only they use may repeat. A `goto` may name any label of its function, a later one too, so
//! the `goto`s wait until the whole body has been seen.

use reknit_ir::Span;
use reknit_syntax::ast::{Expr, ExprKind, Label, LabelId, Name, Symbol};
use reknit_syntax::{Diagnostic, MOST_SUGGESTIONS, suggest};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Resolver, duplicates};
use crate::editor::Subject;

/// Among how many labels a near one is sought for a `goto` whose label is not found.
const MOST_COMPARED: usize = 1000;

/// How a label is used.
#[derive(Clone, Copy, Debug, Default)]
pub struct LabelInfo {
    /// Where it stands, if a `goto` names it.
    pub(crate) span: Span,
    /// How many jumps name it.
    pub(crate) uses: u32,
    /// If a `goto` names it, its place in its function's [`goto_labels`](super::Names::goto_labels).
    pub goto_number: Option<u32>,
}

/// A `goto` into a loop, which gives the loop a second entry.
#[derive(Clone, Copy, Debug)]
pub struct SideEntry {
    /// The [`goto_number`](LabelInfo::goto_number) of the label inside the loop.
    pub label: u32,
    /// Whether this is the only jump into the loop and to the label, and enters no other loop.
    pub is_alone: bool,
}

/// The labels and jumps of one body, so far.
#[derive(Default)]
pub(super) struct Labels<'a> {
    declared: Vec<Declared>,
    /// For each name, the loops and blocks around this point that have it, outermost first.
    enclosing: FxHashMap<Symbol, Vec<(LabelId, &'a Expr<'a>)>>,
    loops: Vec<SourceLoop<'a>>,
    /// The innermost loop around this point, as an index into `loops`.
    innermost_loop: Option<usize>,
    gotos: Vec<(&'a Expr<'a>, Name)>,
}

#[derive(Clone, Copy)]
struct Declared {
    label: Label,
    /// The innermost loop around it, as an index into [`Labels::loops`].
    within: Option<usize>,
}

struct SourceLoop<'a> {
    expr: &'a Expr<'a>,
    /// The loop around it, as an index into [`Labels::loops`].
    parent: Option<usize>,
}

impl<'a> Resolver<'a, '_> {
    pub(super) fn declare_label(&mut self, label: Label) {
        let labels = &mut self.body.labels;
        labels.declared.push(Declared { label, within: labels.innermost_loop });
        self.mention_subject(label.name, Subject::Label(label.name.span));
    }

    /// Resolves the inside of a loop or of a labelled block, through `walk`.
    pub(super) fn in_breakable(
        &mut self,
        expr: &'a Expr<'a>,
        own_labels: &[Label],
        walk: impl FnOnce(&mut Self),
    ) {
        let labels = &mut self.body.labels;
        let outer_loop = labels.innermost_loop;
        if !matches!(expr.kind, ExprKind::Block(_)) {
            labels.innermost_loop = Some(labels.loops.len());
            labels.loops.push(SourceLoop { expr, parent: outer_loop });
        }
        for label in own_labels {
            labels.enclosing.entry(label.name.symbol).or_default().push((label.id, expr));
        }
        walk(self);
        let labels = &mut self.body.labels;
        labels.innermost_loop = outer_loop;
        for label in own_labels {
            labels.enclosing.entry(label.name.symbol).or_default().pop();
        }
    }

    /// Resolves a `break` or a `continue`, as `keyword` says.
    pub(super) fn resolve_break(&mut self, jump: &Expr, label: Option<Name>, keyword: &str) {
        let labels = &self.body.labels;
        let target = match label {
            None => labels.innermost_loop.map(|index| labels.loops[index].expr),
            Some(name) => match labels.enclosing.get(&name.symbol).and_then(|all| all.last()) {
                Some(&(label, target)) => {
                    self.names.labels[label].uses += 1;
                    if self.names.notes.is_some()
                        && let Some(found) =
                            labels.declared.iter().rfind(|each| each.label.id == label)
                    {
                        self.mention_subject(name, Subject::Label(found.label.name.span));
                    }
                    Some(target)
                }
                None => None,
            },
        };
        match (target, label) {
            (Some(target), _) => _ = self.names.break_targets.insert(jump.id, target),
            (None, None) => {
                let message = format!("`{keyword}` outside a loop");
                self.report_jump(Diagnostic::error(jump.span, message));
            }
            (None, Some(name)) => {
                let text = self.ast.text(name);
                let message = format!("no loop or block around this has the label `'{text}`");
                let note = "only `goto` can jump to a label elsewhere";
                self.report_jump(Diagnostic::error(name.span, message).note(note));
            }
        }
    }

    /// Reports a jump that leads nowhere, unless its loop or label may be in text that did not parse.
    fn report_jump(&mut self, error: Diagnostic) {
        if !self.item.is_some_and(|item| item.has_syntax_errors) {
            self.diagnostics.push(error);
        }
    }

    pub(super) fn note_goto(&mut self, goto: &'a Expr<'a>, label: Name) {
        if self.body.is_function {
            self.body.labels.gotos.push((goto, label));
        } else {
            self.report_jump(Diagnostic::error(goto.span, "`goto` cannot stand in a constant"));
        }
    }

    /// Resolves the `goto`s in the `code` of a function or a closure, which has just ended.
    pub(super) fn resolve_gotos(&mut self, code: &Expr) {
        let Labels { declared, loops, gotos, .. } = std::mem::take(&mut self.body.labels);
        let wanted: FxHashSet<Symbol> = gotos.iter().map(|(_, name)| name.symbol).collect();
        let mut targets = declared.clone();
        targets.retain(|target| wanted.contains(&target.label.name.symbol));
        targets.sort_by_key(|target| target.label.span);
        let names = targets.iter().map(|target| target.label.name);
        let how = "used by `goto`, and so cannot be a label";
        self.diagnostics.extend(duplicates(self.ast, names, how));

        let mut numbers = FxHashMap::default();
        for (number, Declared { label, .. }) in (0..).zip(&targets) {
            numbers.insert(label.name.symbol, number);
            self.names.labels[label.id].goto_number = Some(number);
            self.names.labels[label.id].span = label.span;
            self.names.goto_labels.entry(code.id).or_default().push(label.name.span);
        }
        let mut resolved = Vec::new();
        for (goto, name) in gotos {
            let Some(&number) = numbers.get(&name.symbol) else {
                self.report_missing_label(name, &declared);
                continue;
            };
            let label = targets[number as usize].label.id;
            self.mention_subject(name, Subject::Label(targets[number as usize].label.name.span));
            self.names.goto_targets.insert(goto.id, label);
            self.names.labels[label].uses += 1;
            resolved.push((goto.span, number));
        }
        // This needs to know how often each label is used in all.
        for (goto, number) in resolved {
            self.note_side_entries(goto, number, targets[number as usize], &loops);
        }
    }

    /// Notes the loops that the `goto` at `from` enters: those around its label and not around it.
    fn note_side_entries(&mut self, from: Span, number: u32, to: Declared, loops: &[SourceLoop]) {
        let mut entered = Vec::new();
        let mut next = to.within;
        while let Some(SourceLoop { expr, parent }) = next.map(|index| &loops[index])
            && !expr.span.contains(from)
        {
            entered.push(expr.id);
            next = *parent;
        }
        let is_alone = entered.len() == 1 && self.names.labels[to.label.id].uses == 1;
        for id in entered {
            let entry = self.names.side_entries.entry(id);
            entry
                .and_modify(|earlier| earlier.is_alone = false)
                .or_insert(SideEntry { label: number, is_alone });
        }
    }

    fn report_missing_label(&mut self, name: Name, declared: &[Declared]) {
        let text = self.ast.text(name);
        let error = Diagnostic::error(name.span, format!("cannot find the label `'{text}`"))
            .label("not in this function");
        let most = if self.diagnostics.len() < MOST_SUGGESTIONS { MOST_COMPARED } else { 0 };
        let others = declared.iter().take(most).map(|other| self.ast.text(other.label.name));
        self.report_jump(suggest(error, text, others));
    }
}
