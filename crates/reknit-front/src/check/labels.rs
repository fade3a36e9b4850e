//! Labels, and where `break`, `continue` and `goto` lead.

use std::ops::Range;

use reknit_ir::Span;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::infer::Ty;
use super::names::MOST_SUGGESTIONS;
use super::{Checker, Meaning, SideEntry};
use crate::Diagnostic;
use crate::spelling::suggest;
use crate::syntax::ast::{Expr, Item, Kind, Name, Symbol};

/// The labels of one statement, as indices into [`Jumps::labels`].
pub(super) type Labels = Range<usize>;

struct Label {
    name: Name,
    node: Expr,
    uses: u32,
    /// The innermost thing around it that no `goto` may enter, and what that is.
    sealed_in: Option<(Span, &'static str)>,
    /// The innermost loop around it, as an index into [`Jumps::loops`].
    within: Option<usize>,
}

/// A loop or labelled block around the point that is being checked.
struct Breakable {
    node: Expr,
    labels: Labels,
    /// The type that its `break`s give, once there is one.
    broken: Option<Ty>,
    within: Option<usize>,
}

#[derive(Default)]
pub(super) struct Jumps {
    labels: Vec<Label>,
    /// The labels with no `sealed_in` so far.
    unsealed: Vec<usize>,
    open: Vec<Breakable>,
    /// For each name, the indices in `open` and in `labels` of those that have it.
    named: FxHashMap<Symbol, Vec<(usize, usize)>>,
    /// Each loop, with the one around it.
    loops: Vec<(Expr, Option<usize>)>,
    gotos: Vec<(Expr, Name)>,
    goto_names: FxHashSet<Symbol>,
    /// Where the labels with those names begin, in order.
    goto_targets: Vec<u32>,
}

impl Jumps {
    pub fn label_count(&self) -> usize {
        self.labels.len()
    }

    pub fn mark(&self) -> usize {
        self.unsealed.len()
    }

    /// Forbids jumps from outside `span` to the labels that came since the mark.
    pub fn seal(&mut self, mark: usize, span: Span, what: &'static str) {
        for label in self.unsealed.drain(mark..) {
            self.labels[label].sealed_in = Some((span, what));
        }
    }

    fn within(&self) -> Option<usize> {
        self.open.last().and_then(|open| open.within)
    }
}

fn holds(outer: Span, inner: Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl Checker<'_> {
    /// Finds out ahead which labels a `goto` may make reachable.
    pub(super) fn note_gotos(&mut self, item: Item) {
        if !self.ast.has_goto {
            return;
        }
        let (ast, jumps) = (self.ast, &mut self.body.jumps);
        let kinds = || ast.items[item].nodes().map(|node| &ast[node]);
        jumps.goto_names.extend(
            kinds().filter_map(
                |kind| if let Kind::Goto(name) = kind { Some(name.symbol) } else { None },
            ),
        );
        if !jumps.goto_names.is_empty() {
            let labels = kinds()
                .filter_map(|kind| if let Kind::Label(name) = kind { Some(name) } else { None });
            let targets = labels.filter(|name| jumps.goto_names.contains(&name.symbol));
            jumps.goto_targets = targets.map(|name| name.span.start).collect();
        }
    }

    pub(super) fn holds_goto_target(&self, expr: Expr) -> bool {
        let (targets, span) = (&self.body.jumps.goto_targets, self.ast.span(expr));
        targets.get(targets.partition_point(|&at| at < span.start)).is_some_and(|&at| at < span.end)
    }

    pub(super) fn label(&mut self, node: Expr, name: Name) {
        let jumps = &mut self.body.jumps;
        self.body.diverges &= !jumps.goto_names.contains(&name.symbol);
        jumps.unsealed.push(jumps.labels.len());
        jumps.labels.push(Label { name, node, uses: 0, sealed_in: None, within: jumps.within() });
    }

    /// Begins a loop or a labelled block.
    pub(super) fn enter(&mut self, node: Expr, labels: Labels) {
        let jumps = &mut self.body.jumps;
        let mut within = jumps.within();
        if !matches!(self.ast[node], Kind::Block(..)) {
            jumps.loops.push((node, within));
            within = Some(jumps.loops.len() - 1);
        }
        for label in labels.clone() {
            let name = jumps.labels[label].name.symbol;
            jumps.named.entry(name).or_default().push((jumps.open.len(), label));
        }
        jumps.open.push(Breakable { node, labels, broken: None, within });
    }

    /// Ends it, and gives the type of its `break`s if it has any.
    pub(super) fn exit(&mut self) -> Option<Ty> {
        let jumps = &mut self.body.jumps;
        let Breakable { labels, broken, .. } = jumps.open.pop()?;
        for label in &jumps.labels[labels] {
            jumps.named.get_mut(&label.name.symbol).and_then(Vec::pop);
        }
        self.body.diverges &= broken.is_none();
        broken
    }

    /// The index in [`Jumps::open`] of what a `break` or a `continue` names.
    fn target(&mut self, expr: Expr, label: Option<Name>, keyword: &str) -> Option<usize> {
        let (ast, jumps) = (self.ast, &mut self.body.jumps);
        let found = match label {
            None => jumps.open.iter().rposition(|open| !matches!(ast[open.node], Kind::Block(..))),
            Some(name) => {
                jumps.named.get(&name.symbol).and_then(|all| all.last()).map(|&(open, label)| {
                    jumps.labels[label].uses += 1;
                    open
                })
            }
        };
        let error = match (found, label) {
            (Some(index), _) => {
                self.tables.meanings[expr] = Meaning::Target(jumps.open[index].node);
                return found;
            }
            (None, None) => {
                Diagnostic::error(ast.span(expr), format!("`{keyword}` outside a loop"))
            }
            (None, Some(name)) => {
                let message =
                    format!("no loop or block around this has the label `'{}`", ast.text(name));
                Diagnostic::error(name.span, message)
                    .note("only `goto` can jump to a label elsewhere")
            }
        };
        self.fail(error);
        None
    }

    pub(super) fn leave(&mut self, expr: Expr, label: Option<Name>, value: Option<Expr>) -> Ty {
        let found = value.map_or(Ty::UNIT, |value| self.value(value));
        if let Some(index) = self.target(expr, label, "break") {
            let open = &mut self.body.jumps.open[index];
            if value.is_some()
                && matches!(self.ast[open.node], Kind::Loop(Some(_), _) | Kind::For { .. })
            {
                open.broken = Some(Ty::UNIT);
                self.refuse(
                    self.ast.span(expr),
                    "only a `loop` or a labelled block can `break` with a value",
                );
            } else {
                let wanted = *open.broken.get_or_insert(found);
                self.agree(value.unwrap_or(expr), found, wanted);
            }
        }
        self.never()
    }

    pub(super) fn go_on(&mut self, expr: Expr, label: Option<Name>) -> Ty {
        let target =
            self.target(expr, label, "continue").map(|index| self.body.jumps.open[index].node);
        if target.is_some_and(|node| matches!(self.ast[node], Kind::Block(..))) {
            let error = Diagnostic::error(
                self.ast.span(expr),
                "`continue` needs a loop, and this label is a block's",
            );
            self.fail(error.help("`break` leaves the block, and `goto` starts it again"));
        }
        self.never()
    }

    pub(super) fn goto(&mut self, expr: Expr, label: Name) -> Ty {
        match self.body.function {
            Some(_) => self.body.jumps.gotos.push((expr, label)),
            None => _ = self.refuse(self.ast.span(expr), "`goto` cannot stand in a constant"),
        }
        self.never()
    }

    pub(super) fn resolve_gotos(&mut self) {
        let Jumps { mut labels, loops, gotos, goto_names, .. } =
            std::mem::take(&mut self.body.jumps);
        let ast = self.ast;
        let targets =
            labels.iter().enumerate().filter(|(_, label)| goto_names.contains(&label.name.symbol));
        self.distinct(
            targets.clone().map(|(_, label)| label.name),
            "used by `goto`, and so cannot be a label",
        );
        let mut by_name = FxHashMap::with_capacity_and_hasher(goto_names.len(), FxBuildHasher);
        by_name.extend(targets.map(|(index, label)| (label.name.symbol, index as u32)));
        let found: Vec<_> =
            gotos.iter().map(|(_, name)| by_name.get(&name.symbol).copied()).collect();
        for &index in found.iter().flatten() {
            labels[index as usize].uses += 1;
        }
        if !gotos.is_empty()
            && let Some((item, _)) = self.body.function
        {
            self.tables.functions[item].labels = labels.iter().map(|label| label.node).collect();
        }
        for ((goto, name), found) in gotos.into_iter().zip(found) {
            let span = ast.span(goto);
            let Some((index, label)) = found.map(|index| (index, &labels[index as usize])) else {
                let error = Diagnostic::error(
                    name.span,
                    format!("cannot find the label `'{}`", ast.text(name)),
                );
                let most = if self.diagnostics.len() < MOST_SUGGESTIONS { 1000 } else { 0 };
                let near = labels.iter().take(most).map(|label| ast.text(label.name));
                self.fail(suggest(error.label("not in this function"), ast.text(name), near));
                continue;
            };
            if let Some((_, what)) = label.sealed_in.filter(|sealed| !holds(sealed.0, span)) {
                let error = Diagnostic::error(span, format!("`goto` cannot jump into {what}"));
                self.fail(
                    error
                        .label("this jump comes from outside")
                        .also(label.name.span, "the label is inside"),
                );
            }
            self.tables.meanings[goto] = Meaning::Label(index);
            self.tables.meanings[label.node] = Meaning::Label(index);
            let around = std::iter::successors(label.within, |&index| loops[index].1)
                .map(|index| loops[index].0);
            let entered: Vec<Expr> =
                around.take_while(|&node| !holds(ast.span(node), span)).collect();
            let entry = SideEntry { label: index, is_alone: entered.len() == 1 && label.uses == 1 };
            for node in entered {
                self.tables
                    .side_entries
                    .entry(node)
                    .and_modify(|other| other.is_alone = false)
                    .or_insert(entry);
            }
        }
        for label in labels.iter().filter(|label| label.uses == 0 && !self.body.has_errors) {
            let message = format!("unused label `'{}`", ast.text(label.name));
            self.diagnostics.push(Diagnostic::warning(label.name.span, message));
        }
    }
}
