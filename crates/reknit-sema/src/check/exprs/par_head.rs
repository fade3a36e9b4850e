//! Checks the head of a `par` loop: its levels, as in `par(gang)`, and its `reduce(…)` clauses. The
//! rules for its body are in [`crate::par`].

use reknit_ir::Prim;
use reknit_ir::par::{Level, Reduction};
use reknit_syntax::ast::{Clause, Expr, Par};
use reknit_syntax::{Diagnostic, suggest};

use crate::check::Checker;
use crate::types::Ty;

impl<'a> Checker<'a, '_> {
    pub(crate) fn par_head(&mut self, par: Par<'a>) {
        self.distinct(par.levels.iter().copied(), "named");
        for &name in par.levels {
            let text = self.ast.text(name);
            if Level::named(text).is_none() {
                let error = Diagnostic::error(name.span, format!("`{text}` is not a level"))
                    .note("the levels are `gang`, `worker` and `vector`");
                self.fail(suggest(error, text, Level::ALL.into_iter().map(Level::name)));
            }
        }
        for clause in par.clauses {
            self.reduce_clause(clause);
        }
    }

    fn reduce_clause(&mut self, clause: &Clause<'a>) {
        let keyword = self.ast.text(clause.keyword);
        if keyword != "reduce" {
            self.refuse(
                clause.keyword.span,
                format!("expected `reduce` or `{{`, found `{keyword}`"),
            );
        }
        // An operation holds for the places after it, up to the next operation.
        for group in clause.entries.chunk_by(|_, next| next.operation.is_none()) {
            let mut operators = Reduction::OPERATORS.into_iter();
            let operator = operators.find(|&(_, spelling)| group[0].operation == Some(spelling));
            if operator.is_none() {
                let message = "a reduction needs one of `+ * min max & | ^`";
                let error = Diagnostic::error(group[0].place.span, message);
                self.fail(error.help("write it as in `reduce(+: sum, max: peak)`"));
            }
            for entry in group {
                let ty = self.value(entry.place);
                if let Some((prim, _)) = operator {
                    self.reduction(prim, entry.place, ty);
                }
            }
        }
    }

    /// Requires that a checked place of type `ty` can be reduced into by an operation.
    fn reduction(&mut self, prim: Prim, place: &'a Expr<'a>, ty: Ty) {
        let (component, _) = self.components(ty);
        self.require(place.span, component, prim.signature().class, "this reduction");
        self.change(place, "reduce into");
        self.program.reductions.operations.insert(place.id, prim);
    }
}
