//! What the body of a `par` loop may not do: leave the loop, change a local from outside it, or
//! name a reduction's place other than to update it. The same walk finds the updates.

use reknit_ir::par::Reduction;
use reknit_ir::{Prim, Span};

use super::Open;
use super::overlap::Path;
use crate::Diagnostic;
use crate::check::{LocalKind, Meaning};
use crate::lower::Lowerer;
use crate::syntax::ast::{Counter, Expr, Kind, Operator};

/// A walk over one loop's body. The bodies of the `par` loops in it have walks of their own.
struct Walk<'w, 'a> {
    lowerer: &'w mut Lowerer<'a>,
    node: Expr,
    head: Span,
    work: Vec<Expr>,
}

impl Lowerer<'_> {
    pub(super) fn review_body(&mut self, node: Expr, head: Span, body: Expr) {
        let mut walk = Walk { lowerer: self, node, head, work: vec![body] };
        while let Some(expr) = walk.work.pop() {
            walk.visit(expr);
        }
    }
}

impl Walk<'_, '_> {
    fn visit(&mut self, expr: Expr) {
        let (ast, tables) = (self.lowerer.ast, self.lowerer.tables);
        match (&ast[expr], tables.meanings[expr]) {
            (Kind::Block(statements, _), _) => return self.work.extend(**statements),
            (Kind::For { counter: Counter { par: Some(par), range, .. }, .. }, _) => {
                for place in par.places() {
                    self.clause(place);
                }
                return self.work.push(*range);
            }
            (&Kind::Assign(prim, place, value), _) => return self.assign(expr, prim, place, value),
            (Kind::Method((_, args)), Meaning::Len) => return self.indices(args[0]),
            (Kind::Name(_) | Kind::Field(..) | Kind::Index(..) | Kind::Deref(_), _) => {
                self.mention(expr);
                return self.indices(expr);
            }
            (Kind::Call((_, args)), Meaning::Function(item)) => {
                for (&arg, &param) in args.iter().zip(&tables.functions[item].params) {
                    if tables.locals[param].kind == (LocalKind::Reference { mutable: true }) {
                        self.change(arg);
                    }
                }
            }
            (Kind::Return(_), _) => self.leave(expr, "return"),
            (Kind::Break(..), Meaning::Target(to)) if !self.holds(to) => self.leave(expr, "break"),
            (Kind::Continue(_), Meaning::Target(to)) if !self.holds(to) && to != self.node => {
                self.leave(expr, "continue");
            }
            (Kind::Goto(_), Meaning::Label(to))
                if !self.holds(self.lowerer.labels[to as usize]) =>
            {
                self.leave(expr, "goto");
            }
            _ => {}
        }
        ast[expr].for_each_child(|child| self.work.push(child));
    }

    /// Whether a node is inside the loop.
    fn holds(&self, node: Expr) -> bool {
        let [whole, part] = [self.node, node].map(|node| self.lowerer.ast.span(node));
        (whole.start + 1..whole.end).contains(&part.start)
    }

    fn leave(&mut self, jump: Expr, keyword: &str) {
        let message = format!("`{keyword}` cannot leave a `par` loop");
        let error = Diagnostic::error(self.lowerer.ast.span(jump), message)
            .also(self.head, "all iterations of this loop run, in no order")
            .help("`continue` ends one iteration; to find the first match, use `reduce(min: …)`");
        self.lowerer.fail(error);
    }

    /// Queues what is evaluated on the way to a place.
    fn indices(&mut self, mut place: Expr) {
        loop {
            place = match self.lowerer.ast[place] {
                Kind::Index(of, index) => {
                    self.work.push(index);
                    of
                }
                Kind::Field(of, _) | Kind::Deref(of) => of,
                Kind::Name(_) => return,
                _ => return self.work.push(place),
            };
        }
    }

    /// The innermost reduction that a place is not allowed beside.
    fn reduction_of(&self, path: &Path) -> Option<&Open> {
        self.lowerer.reductions.open.iter().rfind(|open| self.lowerer.clash(&open.path, path))
    }

    /// Reports a place that is a reduction's, and tells whether it is.
    fn mention(&mut self, place: Expr) -> bool {
        let Some(path) = self.lowerer.path(place) else { return false };
        let Some(open) = self.reduction_of(&path) else { return false };
        let form = match Reduction::spelling(open.reduction.prim).unwrap_or_default() {
            name @ ("min" | "max") => format!("… = {name}(…)"),
            operator => format!("{operator}="),
        };
        let message =
            format!("in its loop, a reduction's place appears only in updates by `{form}`");
        let error = Diagnostic::error(self.lowerer.ast.span(place), message)
            .label("it has no value until the loop ends")
            .also(open.reduction.span, "reduced here");
        self.lowerer.fail(self.lowerer.note_doubt(error, &open.path, &path));
        true
    }

    /// Reports a change to a local from outside the loop.
    fn change(&mut self, place: Expr) {
        let this = &*self.lowerer;
        let Some(path) = this.path(place).filter(|path| !this.is_in_buffer(path.root)) else {
            return;
        };
        if self.reduction_of(&path).is_some() {
            return;
        }
        let data = &this.tables.locals[path.local];
        let name = this.ast.text(data.name);
        let declared = match data.kind {
            LocalKind::Reference { .. } => "a caller passes a local here",
            _ => "declared outside the loop",
        };
        let error =
            Diagnostic::error(this.ast.span(place), format!("a `par` loop cannot change `{name}`"))
                .also(data.name.span, declared)
                .also(self.head, "each lane that runs this loop has its own copy")
                .help("name it in the loop's `reduce(…)`, declare it in the body, or use a buffer");
        self.lowerer.fail(error);
    }

    /// The reduction that folding `prim` into a place updates, if it is one.
    fn updated(&mut self, place: Expr, prim: Prim) -> Option<crate::lower::places::Place> {
        let path = self.lowerer.path(place)?;
        let open =
            self.reduction_of(&path).filter(|open| self.lowerer.is_same(&open.path, &path))?;
        let partial = (open.reduction.prim == prim).then(|| open.partial.clone())?;
        if open.node != self.node {
            let message = "this updates the reduction of an outer loop";
            let error = Diagnostic::error(self.lowerer.ast.span(place), message)
                .also(open.reduction.span, "reduced here")
                .also(self.head, "but not here")
                .help("give each `par` loop around the update the same `reduce(…)`");
            self.lowerer.fail(error);
        }
        Some(partial)
    }

    /// A place in the clause of an inner loop.
    fn clause(&mut self, place: Expr) {
        match self.updated(place, self.lowerer.tables.reductions[&place]) {
            Some(partial) => _ = self.lowerer.reductions.nested.insert(place, partial),
            None => self.write(place),
        }
    }

    fn write(&mut self, place: Expr) {
        if !self.mention(place) {
            self.change(place);
        }
        self.indices(place);
    }

    fn assign(&mut self, expr: Expr, prim: Option<Prim>, place: Expr, value: Expr) {
        let update = prim.map(|prim| (prim, value)).or_else(|| self.spelt_out(place, value));
        if let Some((prim, operand)) = update
            && let Some(partial) = self.updated(place, prim)
        {
            self.lowerer.reductions.updates.insert(expr, (partial, prim, operand));
            return self.work.push(operand);
        }
        self.write(place);
        self.work.push(value);
    }

    /// The operation and `e`, if the value is `op(p, e)` or `op(e, p)` for the place `p`.
    fn spelt_out(&self, place: Expr, value: Expr) -> Option<(Prim, Expr)> {
        let this = &*self.lowerer;
        let (prim, a, b) = match (&this.ast[value], this.tables.meanings[value]) {
            (&Kind::Binary(Operator::Prim(prim), a, b), _) => (prim, a, b),
            (Kind::Call((_, args)) | Kind::Method((_, args)), Meaning::Prim(prim))
                if args.len() == 2 =>
            {
                (prim, args[0], args[1])
            }
            _ => return None,
        };
        let path = this.path(place)?;
        let is_place = |side: Expr| {
            !matches!(this.tables.meanings[side], Meaning::Swizzle(_))
                && this.path(side).is_some_and(|side| this.is_same(&path, &side))
        };
        [(a, b), (b, a)].into_iter().find(|pair| is_place(pair.0)).map(|pair| (prim, pair.1))
    }
}
