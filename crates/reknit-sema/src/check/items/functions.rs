//! The signature and the body of a helper or a kernel.

use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Function, Item, ItemId};

use super::Phase;
use crate::check::Checker;
use crate::check::body::BodyKind;
use crate::check::types::rules::Rule;
use crate::instance::Code;
use crate::program::LocalKind;
use crate::types::{Parts, Ty};

/// SPIR-V's limit on the parameters of a function.
const MOST_PARAMS: usize = 255;

impl<'a> Checker<'a, '_> {
    pub(super) fn check_function(&mut self, item: &Item<'a>) {
        self.demand(item.id, Phase::Value, item.name.span);
        let Some(function) = item.as_function().filter(|function| !function.is_kernel) else {
            return;
        };
        for param in function.params {
            self.no_attributes(param.attributes);
        }
        if function.params.len() > MOST_PARAMS {
            self.refuse(
                item.name.span,
                format!("a function takes at most {MOST_PARAMS} parameters"),
            );
        }
    }

    pub(super) fn signature(&mut self, item: ItemId, function: Function<'a>) {
        let params: Parts = function.params.iter().map(|param| self.sized_type(param.ty)).collect();
        self.definitions.lists[item] = self.list(&params);
        self.definitions.types[item] =
            function.result.map_or(Ty::UNIT, |result| self.sized_type(result));
    }

    pub(super) fn function_body(&mut self, item: &Item<'a>, function: Function<'a>) {
        let has_signature = self.demand(item.id, Phase::Head, item.name.span);
        let Some(body) = function.body else { return };
        let outer = self.begin_body(BodyKind::Function, Some(item.id), item.name.span);
        self.body.code = Some(Code::Function(item.id));
        self.body.flow.code = body.id;
        self.body.has_errors =
            !has_signature || item.has_syntax_errors || self.names.has_errors.contains(item.id);

        for (param, ty) in function.params.iter().zip(self.listed(self.definitions.lists[item.id]))
        {
            let ty = self.signature_type(ty, param.ty.span);
            self.declaration(param.pattern, ty, LocalKind::Immutable);
        }
        let mut result = self.definitions.types[item.id];
        if let Some(written) = function.result
            && !result.is_basic()
        {
            result = self.signature_type(result, written.span);
            self.check_returnable(result, written.span);
            self.body.rules.push(Rule::Returnable { ty: result, span: written.span });
        }
        self.body.flow.result = Some(result);

        let found = self.statement_expr(body);
        match function.result {
            Some(written) if found == Ty::UNIT && !self.unify(result, found) => {
                let brace = Span { start: body.span.end - 1, end: body.span.end };
                let error = Diagnostic::error(brace, "this function may end without a result")
                    .label("no value is given here")
                    .also(written.span, format!("it returns {}", self.show(result)))
                    .help("end it with `return`, or with an expression that has no `;`");
                self.fail(error);
            }
            _ => _ = self.agree(body, found, result),
        }
        let checked = self.end_body(outer);
        self.checked.insert(body.id, checked);
    }

    /// A type of the signature, as the body sees it.
    fn signature_type(&mut self, ty: Ty, span: Span) -> Ty {
        if ty.is_basic() {
            return ty;
        }
        let ty = self.normalize_now(ty, span);
        if self.measure(ty, span).is_some() { ty } else { Ty::ERROR }
    }
}
