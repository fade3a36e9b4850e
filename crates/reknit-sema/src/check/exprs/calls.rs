//! Calls: what is called, and whether the arguments fit its parameters.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind, FieldStyle, GenericArg, ItemId, Name, Path};

use super::paths::Named;
use crate::check::Checker;
use crate::check::body::Call;
use crate::check::traits::Predicate;
use crate::check::traits::select::Outcome;
use crate::editor::Subject;
use crate::program::Meaning;
use crate::resolve::Definition;
use crate::types::{Parts, Ty, TyKind};

/// A call or a method call, as it is written.
#[derive(Clone, Copy)]
pub struct CallSite<'a> {
    pub expr: &'a Expr<'a>,
    /// The name of the function or the method.
    pub name: Name,
    /// What stands in `::<…>` after that name.
    pub generic_args: &'a [GenericArg<'a>],
    /// A method's receiver is the first of them.
    pub args: &'a [&'a Expr<'a>],
    /// For a method, the type of its receiver, which has been checked.
    pub receiver: Option<Ty>,
}

impl<'a> CallSite<'a> {
    /// The arguments that have yet to be checked.
    fn unchecked(self) -> &'a [&'a Expr<'a>] {
        &self.args[usize::from(self.receiver.is_some())..]
    }
}

impl<'a> Checker<'a, '_> {
    pub(crate) fn call(
        &mut self,
        expr: &'a Expr<'a>,
        callee: &'a Expr<'a>,
        args: &'a [&'a Expr<'a>],
    ) -> Ty {
        let ExprKind::Path(path) = callee.kind else {
            let name = Name { symbol: reknit_syntax::ast::Symbol::UNDERSCORE, span: callee.span };
            let ty = self.value(callee);
            return self
                .call_value(CallSite { expr, name, generic_args: &[], args, receiver: None }, ty);
        };
        let (name, generic_args) = (path.last().name, path.last().arg_list());
        let site = CallSite { expr, name, generic_args, args, receiver: None };
        match self.called(path) {
            Named::Function(item, generic_args) => self.call_function(site, item, &generic_args),
            Named::Constructor(item, generic_args) => {
                self.call_constructor(site, item, &generic_args)
            }
            Named::BuiltIn(built_in, operand) => self.call_built_in(site, built_in, operand),
            Named::FromBits(float) => self.call_from_bits(site, float),
            Named::Error => self.skip_call(site),
            named @ (Named::Local(_) | Named::Value(..)) => {
                let (meaning, ty) = self.named_value(named, site.name);
                if let Meaning::Local(local) = meaning {
                    self.program.locals[local].is_called = true;
                }
                self.mean(callee, meaning);
                self.record(callee, ty);
                self.call_value(site, ty)
            }
        }
    }

    /// What a path that is called names. A variable hides a function only if it can be called itself.
    fn called(&mut self, path: Path<'a>) -> Named {
        let id = path.last().id;
        if let Some(&local) = self.names.called_variables.get(&id) {
            let ty = self.reveal(self.program.locals[local].ty);
            let is_callable = ty != Ty::ERROR
                && matches!(self.call_signature(ty, &mut Vec::new()), Outcome::Yes(_));
            if is_callable || self.names.definitions[id] == Definition::Local(local) {
                self.mention(path.last().name, Subject::Local(local));
                return Named::Local(local);
            }
        }
        self.named(path)
    }

    /// Checks the arguments of a call that is wrong anyway, for errors of their own.
    pub(crate) fn skip_call(&mut self, site: CallSite<'a>) -> Ty {
        self.already_failed();
        self.skip(site.unchecked());
        Ty::ERROR
    }

    pub(crate) fn skip(&mut self, args: &[&'a Expr<'a>]) {
        for &arg in args {
            match arg.kind {
                ExprKind::Text(_) => {}
                ExprKind::Closure(_) => {
                    self.body.expected_closure = Some((arg.id, Ty::ERROR, Ty::ERROR));
                    self.operand(arg);
                }
                _ => _ = self.operand(arg),
            }
        }
    }

    /// Requires this many arguments, a method's receiver included. If there are more or fewer, it
    /// checks them as well as it can, and gives the error.
    pub(crate) fn count_args(
        &mut self,
        site: CallSite<'a>,
        wanted: usize,
    ) -> Result<(), Box<Diagnostic>> {
        if site.args.len() == wanted {
            return Ok(());
        }
        self.skip_call(site);
        // The error counts as the author does, without the receiver.
        let receivers = if site.receiver.is_some() && wanted > 0 { 1 } else { 0 };
        let (wanted, given) = (wanted - receivers, site.args.len() - receivers);
        let plural = if wanted == 1 { "" } else { "s" };
        let name = match self.ast.text(site.name) {
            "_" => "this".into(),
            name => format!("`{name}`"),
        };
        Err(Diagnostic::error(
            site.name.span,
            format!("{name} takes {wanted} argument{plural}, not {given}"),
        )
        .into())
    }

    /// Notes that an expression calls something of type `callee`, so that each instance finds its target.
    pub(crate) fn note_call(&mut self, expr: &Expr, callee: Ty, span: reknit_ir::Span) {
        self.program.meanings[expr.id] = self.add_call(callee, span);
    }

    /// The same, for a caller that gives the expression its meaning itself.
    pub(crate) fn add_call(&mut self, callee: Ty, span: reknit_ir::Span) -> Meaning {
        self.body.calls.push(Call { callee, span, code: self.body.flow.code });
        Meaning::Call(self.body.calls.len() as u32 - 1)
    }

    /// Checks a call of a helper or a method with these generic arguments.
    pub(crate) fn call_function(
        &mut self,
        site: CallSite<'a>,
        item: ItemId,
        generic_args: &[Ty],
    ) -> Ty {
        let span = site.name.span;
        let generic_args: Parts =
            generic_args.iter().map(|&arg| self.normalize(arg, span)).collect();
        self.body.span = span;
        let Some((params, result)) = self.signature_for(item, &generic_args) else {
            return self.skip_call(site);
        };
        if let Err(error) = self.count_args(site, params.len()) {
            self.fail(error.also(self.ast.items[item].name.span, "defined here"));
            return if generic_args.is_empty() { result } else { Ty::ERROR };
        }
        let bounds = self.oblige_bounds(item, &generic_args, span);
        let args = self.list(&generic_args);
        let callee = self.make(TyKind::Function { item, args });
        self.note_call(site.expr, callee, span);
        let params: Parts = params.into_iter().map(|ty| self.normalize(ty, span)).collect();
        if self.global_function(site.name) == Some(item) {
            // Like the built-ins that they stand beside, these follow references by themselves.
            for (arg, &param) in
                site.args.iter().zip(&params).skip(usize::from(site.receiver.is_some()))
            {
                let found = self.argument(arg);
                self.agree(arg, found, param);
                self.meet_ready_obligations();
            }
        } else {
            self.arguments(site, &params, &bounds);
        }
        self.normalize_now(result, span)
    }

    fn call_constructor(&mut self, site: CallSite<'a>, item: ItemId, generic_args: &[Ty]) -> Ty {
        let span = site.name.span;
        if self.ast.items[item].fields().is_some_and(|fields| fields.style == FieldStyle::Named) {
            self.needs_braces(item, site.name);
            return self.skip_call(site);
        }
        let Some((fields, ty)) = self.signature_for(item, generic_args) else {
            return self.skip_call(site);
        };
        if let Err(error) = self.count_args(site, fields.len()) {
            return self.fail(error.also(self.ast.items[item].name.span, "defined here"));
        }
        self.require_fields_visible(item, site.name);
        let fields: Parts = fields.into_iter().map(|ty| self.normalize(ty, span)).collect();
        self.arguments(site, &fields, &[]);
        self.program.meanings[site.expr.id] = Meaning::Construct(item);
        ty
    }

    /// Checks a call of a closure, or of anything else whose type is `callee`.
    fn call_value(&mut self, site: CallSite<'a>, callee: Ty) -> Ty {
        let span = site.name.span;
        let inner = self.reveal(callee);
        let mut nested = Vec::new();
        let (params, result) = match self.call_signature(inner, &mut nested) {
            Outcome::Yes((Ty::ERROR, _)) => return self.skip_call(site),
            Outcome::Yes(signature) => signature,
            Outcome::Ambiguous => {
                self.must_be_known(span);
                return self.skip_call(site);
            }
            Outcome::No => {
                let error =
                    Diagnostic::error(span, format!("{} cannot be called", self.show(inner)))
                        .label("this is no closure, and there is no such function");
                let error = self.suggest_bound(error, inner, "Fn(…)");
                self.fail(error);
                return self.skip_call(site);
            }
        };
        for predicate in nested {
            self.oblige(predicate, span);
        }
        let params = self.tuple_members(params);
        if let Err(error) = self.count_args(site, params.len()) {
            return self.fail(*error);
        }
        self.note_call(site.expr, inner, span);
        self.arguments(site, &params, &[]);
        result
    }

    /// Checks the arguments against the parameters. As in Rust the closures come last, since the other
    /// arguments and the callee's `bounds` may tell the types of their parameters.
    fn arguments(&mut self, site: CallSite<'a>, params: &[Ty], bounds: &[Predicate]) {
        let unchecked_params = &params[usize::from(site.receiver.is_some())..];
        // A `&self` needs no more: lowering passes the receiver's place, or if that is not in memory, its value.
        if let Some(receiver) = site.receiver
            && let TyKind::Reference { mutable: true, .. } = self.kind(params[0])
        {
            self.borrow_receiver(site.args[0], receiver);
        }
        let mut closures = Vec::new();
        for (&arg, &param) in site.unchecked().iter().zip(unchecked_params) {
            let inner = if let ExprKind::Borrow { place, .. } = arg.kind { place } else { arg };
            if let ExprKind::Closure(_) = inner.kind {
                closures.push((arg, inner.id, param));
                continue;
            }
            self.expect(arg, param);
            if let TyKind::Reference { mutable: true, .. } = self.kind(param) {
                self.program.lent_mutably.insert(arg.id);
            }
        }
        for (arg, closure, param) in closures {
            self.meet_ready_obligations();
            let wanted = self.peel(param);
            for &bound in bounds {
                if let Predicate::Calls { callee, params, result } = bound
                    && self.root(callee) == wanted
                {
                    self.body.expected_closure = Some((closure, params, result));
                }
            }
            self.expect(arg, param);
        }
        self.meet_ready_obligations();
    }
}
