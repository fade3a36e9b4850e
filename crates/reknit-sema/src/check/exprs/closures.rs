//! Checks closures, and finds the variables that each one captures.
//!
//! A closure is checked as a part of the function around it, so the two infer each other's types. It has
//! its own `return`, its own loops and its own labels.

use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Closure, Expr};

use crate::check::Checker;
use crate::check::body::Flow;
use crate::check::types::rules::Rule;
use crate::program::{Capture, ClosureInfo, LocalKind};
use crate::resolve::Local;
use crate::types::{Parts, Ty, TyKind, Unknown};

/// A closure whose body is being checked.
pub struct OpenClosure {
    span: Span,
    captures: Vec<Capture>,
}

impl<'a> Checker<'a, '_> {
    pub(crate) fn closure(&mut self, expr: &'a Expr<'a>, closure: &'a Closure<'a>) -> Ty {
        let expected = self.body.expected_closure.take().filter(|&(id, ..)| id == expr.id);
        let mut expected_params =
            expected.map(|(_, params, _)| self.tuple_members(params)).unwrap_or_default();
        if expected_params.len() != closure.params.len() {
            let after_error = expected.is_some_and(|(_, params, _)| params == Ty::ERROR);
            expected_params = closure
                .params
                .iter()
                .map(|_| if after_error { Ty::ERROR } else { self.fresh(Unknown::Any) })
                .collect();
        }
        let result = match (closure.result, expected) {
            (Some(written), _) => self.value_type(written),
            (None, Some((.., result))) => result,
            (None, None) => self.fresh(Unknown::Any),
        };

        let inner = Flow { code: closure.body.id, result: Some(result), ..Flow::default() };
        let outer = std::mem::replace(&mut self.body.flow, inner);
        self.body.closures.push(OpenClosure { span: expr.span, captures: Vec::new() });
        let mut params = Parts::new();
        for (param, mut ty) in closure.params.iter().zip(expected_params) {
            if let Some(written) = param.ty {
                // If the two differ, the bound reports it.
                let own = self.value_type(written);
                self.unify(ty, own);
                ty = own;
            }
            self.declaration(param.pattern, ty, LocalKind::Immutable);
            params.push(ty);
        }
        let found = self.statement_expr(closure.body);
        self.agree(closure.body, found, result);
        self.check_gotos_and_labels();
        let captures = self.body.closures.pop().map(|open| open.captures).unwrap_or_default();
        self.body.flow = outer;

        // A closure sees later changes of what it captures by reference, so that must be in memory.
        if !closure.is_move {
            for capture in &captures {
                self.program.locals[capture.local].is_borrowed = true;
            }
        }
        self.body.rules.push(Rule::Returnable { ty: result, span: closure.body.span });
        let Some(owner) = self.body.code else { return self.already_failed() };
        let params = self.tuple(&params);
        self.program.closures.insert(
            expr.id,
            ClosureInfo { syntax: closure, span: expr.span, owner, params, result, captures },
        );
        self.body.finished_closures.push(expr.id);
        let args = self.own_args(self.body.owner);
        let args = self.list(&args);
        self.make(TyKind::Closure { expr: expr.id, args })
    }

    /// Notes that a variable is named, and gives its type.
    pub(crate) fn use_local(&mut self, local: Local) -> Ty {
        self.capture(local, false);
        let data = &mut self.program.locals[local];
        data.is_used = true;
        data.ty
    }

    /// Makes each closure between this point and a variable's declaration capture it.
    pub(crate) fn capture(&mut self, local: Local, is_changed: bool) {
        let declared = self.program.locals[local].name.span;
        for open in self.body.closures.iter_mut().filter(|open| !open.span.contains(declared)) {
            match open.captures.iter_mut().find(|capture| capture.local == local) {
                Some(capture) => capture.is_changed |= is_changed,
                None => open.captures.push(Capture { local, is_changed }),
            }
        }
    }

    /// Whether a variable is declared outside the innermost closure around this point.
    pub(crate) fn is_captured(&self, local: Local) -> bool {
        self.body
            .closures
            .last()
            .is_some_and(|open| !open.span.contains(self.program.locals[local].name.span))
    }

    /// Reports that what stands at `span` is used in a way that needs its type, which is not inferred.
    pub(crate) fn must_be_known(&mut self, span: Span) -> Ty {
        if self.body.has_errors {
            return Ty::ERROR;
        }
        let error = Diagnostic::error(span, "the type of this must be known here");
        self.fail(
            error.help("write the type where it is declared, as in `|x: f32|` or `let x: f32`"),
        )
    }
}
