//! Checks `x.view::<U>()`. Whether `x` lies in a storage buffer is known only to lowering.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::GenericArg;

use super::calls::CallSite;
use crate::check::Checker;
use crate::check::types::rules::Rule;
use crate::program::Meaning;
use crate::types::{Ty, TyKind};

impl<'a> Checker<'a, '_> {
    /// The receiver has been checked, and is an array or a slice of the type `receiver`, or refers to one.
    pub(crate) fn view(&mut self, site: CallSite<'a>, receiver: Ty) -> Ty {
        if let Err(error) = self.count_args(site, 1) {
            return self.fail(*error);
        }
        let span = site.name.span;
        let element = match site.generic_args {
            [] => self.left_out(span, None),
            [GenericArg::Type(written)] => self.value_type(written),
            _ => {
                let error = Diagnostic::error(span, "`view` takes one type");
                return self.fail(error.help("write `x.view::<u32>()`"));
            }
        };
        self.body.rules.push(Rule::HasLayout { ty: element, span });
        self.program.meanings[site.expr.id] = Meaning::View;
        let mutable = self.is_behind_mutable_references(site.args[0], receiver);
        let slice = self.make(TyKind::Slice(element));
        self.reference(mutable, slice)
    }
}
