//! The head of a `par` loop: its levels and its `reduce` clause.

use reknit_ir::Prim;
use reknit_ir::par::{Level, Reduction};

use super::Checker;
use super::infer::Ty;
use crate::Diagnostic;
use crate::spelling::suggest;
use crate::syntax::ast::{Fold, Operator, Par};

impl Checker<'_> {
    /// Gives each place of the clause its operation, in [`Tables::reductions`](super::Tables).
    pub(super) fn par(&mut self, par: &Par) {
        self.distinct(par.levels.iter().copied(), "named");
        for &name in par.levels {
            let text = self.ast.text(name);
            if Level::named(text).is_none() {
                let error = Diagnostic::error(name.span, format!("`{text}` is not a level"))
                    .note("the levels are `gang`, `worker` and `vector`");
                self.fail(suggest(error, text, Level::ALL.into_iter().map(Level::name)));
            }
        }
        for (keyword, places) in par.clauses {
            if self.ast.text(*keyword) != "reduce" {
                let message =
                    format!("expected `reduce` or `{{`, found `{}`", self.ast.text(*keyword));
                self.refuse(keyword.span, message);
            }
            let mut current = None;
            for (position, &(fold, place)) in places.iter().enumerate() {
                if fold.is_some() || position == 0 {
                    current = fold.and_then(|fold| self.fold(fold));
                }
                let (ty, span) = (self.value(place), self.ast.span(place));
                let Some(prim) = current else {
                    if fold.is_some() || position == 0 {
                        let error =
                            Diagnostic::error(span, "a reduction needs one of `+ * min max & | ^`");
                        self.fail(error.help("write it as in `reduce(+: sum, max: peak)`"));
                    }
                    continue;
                };
                if ty != Ty::Error {
                    let (component, _) = self.components(ty);
                    self.require(span, component, prim.signature().class, "this reduction");
                }
                self.change(place, "reduce into");
                self.tables.reductions.insert(place, prim);
            }
        }
    }

    fn fold(&self, fold: Fold) -> Option<Prim> {
        let is_it = |&(prim, spelling): &(Prim, &str)| match fold {
            Fold::Operator(operator) => operator == Operator::Prim(prim),
            Fold::Named(name) => self.ast.text(name) == spelling,
        };
        Reduction::OPERATORS.into_iter().find(is_it).map(|row| row.0)
    }
}
