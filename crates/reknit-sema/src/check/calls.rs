//! Calls and method calls: what is called, and whether the arguments of a helper fit its parameters.

use reknit_syntax::ast::{Expr, ExprKind, ItemId, Name, Path};
use reknit_syntax::{Diagnostic, MOST_SUGGESTIONS};

use super::Checker;
use crate::built_ins::BuiltIn;
use crate::program::{Call, LocalKind, Meaning};
use crate::resolve::{Definition, Namespace, not_found};
use crate::types::{Ty, TyKind};

/// A call or a method call, as it is written.
#[derive(Clone, Copy)]
pub(super) struct CallSite<'a> {
    pub expr: &'a Expr<'a>,
    /// The name of the function or the method.
    pub name: Name,
    /// A method's receiver is the first of them.
    pub args: &'a [&'a Expr<'a>],
    pub is_method: bool,
}

impl<'a> Checker<'a, '_> {
    pub(super) fn call(
        &mut self,
        expr: &'a Expr<'a>,
        callee: Path,
        args: &'a [&'a Expr<'a>],
    ) -> Ty {
        let name = callee.last().name;
        if let [owner, _] = callee.segments {
            return self.associated_call(expr, owner, name, args);
        }
        let site = CallSite { expr, name, args, is_method: false };
        match self.names.definitions[callee.last().id] {
            Definition::Item(helper) => self.call_helper(site, helper),
            Definition::BuiltIn(built_in) => self.call_built_in(site, built_in),
            _ => {
                self.skip(args);
                self.already_failed()
            }
        }
    }

    /// The methods are `len`, and the built-in functions other than `print` and `assert`.
    pub(super) fn method_call(
        &mut self,
        expr: &'a Expr<'a>,
        name: Name,
        args: &'a [&'a Expr<'a>],
    ) -> Ty {
        let site = CallSite { expr, name, args, is_method: true };
        let text = self.ast.text(name);
        if text == "len" {
            return self.len(site);
        }
        if let Some(built_in @ (BuiltIn::Prim(_) | BuiltIn::Atomic(_))) = BuiltIn::named(text) {
            return self.call_built_in(site, built_in);
        }
        self.skip(args);
        let item = self.names.items[name.symbol].map(|item| self.ast.items[item]);
        if item.is_some_and(|item| item.as_function().is_some() && !item.is_kernel()) {
            let message = "only built-in functions can be written as methods";
            let error = Diagnostic::error(name.span, message).help(format!("write `{text}(x, …)`"));
            return self.fail(error);
        }
        let most = if self.diagnostics.len() < MOST_SUGGESTIONS { usize::MAX } else { 0 };
        let functions =
            self.ast.top_level.iter().take(most).filter(|item| item.as_function().is_some());
        let others = functions.map(|item| self.ast.text(item.name));
        self.fail(not_found(self.ast, self.names, name, Namespace::Function, others))
    }

    fn len(&mut self, site: CallSite<'a>) -> Ty {
        if let Err(error) = self.count_args(site, 1) {
            return self.fail(*error);
        }
        let ty = self.operand(site.args[0]);
        if !matches!(self.kind(ty), TyKind::Array { .. } | TyKind::Slice(_) | TyKind::Error) {
            let message = format!("{} has no `len`; arrays and slices do", self.show(ty));
            self.refuse(site.name.span, message);
        }
        self.program.meanings[site.expr.id] = Meaning::Len;
        Ty::U32
    }

    /// Checks the arguments of a call that is wrong anyway, for errors of their own.
    pub(super) fn skip(&mut self, args: &[&'a Expr<'a>]) {
        for &arg in args {
            match arg.kind {
                ExprKind::Text(_) => {}
                ExprKind::Borrow { place, .. } => _ = self.operand(place),
                _ => _ = self.operand(arg),
            }
        }
    }

    /// Requires this many arguments, a method's receiver included. If there are more or fewer, it
    /// checks them as well as it can, and gives the error.
    pub(super) fn count_args(
        &mut self,
        site: CallSite<'a>,
        wanted: usize,
    ) -> Result<(), Box<Diagnostic>> {
        if site.args.len() == wanted {
            return Ok(());
        }
        self.skip(site.args);
        // The error counts as the author does, without the receiver.
        let receivers = if site.is_method && wanted > 0 { 1 } else { 0 };
        Err(self.wrong_count(site.name, wanted - receivers, site.args.len() - receivers).into())
    }

    pub(super) fn wrong_count(&self, name: Name, wanted: usize, given: usize) -> Diagnostic {
        let plural = if wanted == 1 { "" } else { "s" };
        let message =
            format!("`{}` takes {wanted} argument{plural}, not {given}", self.ast.text(name));
        Diagnostic::error(name.span, message)
    }

    fn call_helper(&mut self, site: CallSite<'a>, helper: ItemId) -> Ty {
        let Some(caller) = self.body.function() else {
            let error = Diagnostic::error(site.name.span, "a constant cannot call a function");
            return self.fail(
                error.note("it can use operators, maths built-ins, `if`, `match` and loops"),
            );
        };
        self.program.functions[caller].calls.push(Call { callee: helper, span: site.name.span });
        self.program.meanings[site.expr.id] = Meaning::Helper(helper);
        let Some(result) = self.program.functions[helper].result else {
            self.skip(site.args);
            return Ty::ERROR;
        };
        if let Err(error) = self.count_args(site, self.program.functions[helper].params.len()) {
            self.fail(error.also(self.ast.items[helper].name.span, "defined here"));
            return result;
        }
        for (position, arg) in site.args.iter().enumerate() {
            let param = self.program.locals[self.program.functions[helper].params[position]];
            match param.kind {
                LocalKind::Reference { mutable } => self.pass_by_reference(arg, mutable, param.ty),
                _ => self.expect(arg, param.ty),
            }
        }
        result
    }

    /// Checks the argument for a parameter of type `&wanted` or `&mut wanted`.
    fn pass_by_reference(&mut self, arg: &'a Expr<'a>, mutable: bool, wanted: Ty) {
        let found = self.reference_arg(arg, mutable);
        // An array may stand for a slice of its elements.
        if let (TyKind::Array { element, .. }, TyKind::Slice(wanted_element)) =
            (self.kind(found), self.kind(wanted))
            && self.unify(element, wanted_element)
        {
            return;
        }
        self.agree(arg, found, wanted);
    }

    /// Checks an argument that must be a reference, and gives the type that it refers to. It is
    /// either `&place` or `&mut place`, or the name of a reference parameter that is passed on.
    pub(super) fn reference_arg(&mut self, arg: &'a Expr<'a>, wants_mutable: bool) -> Ty {
        let (place, is_mutable) = match arg.kind {
            ExprKind::Borrow { mutable, place } => (place, mutable),
            _ => (arg, wants_mutable),
        };
        let ty = self.operand(place);
        let is_reference =
            matches!(arg.kind, ExprKind::Borrow { .. }) || self.as_reference(arg).is_some();
        if ty != Ty::ERROR && (!is_reference || wants_mutable && !is_mutable) {
            let sign = if wants_mutable { "&mut" } else { "&" };
            let error = Diagnostic::error(arg.span, format!("expected a `{sign}` reference"));
            return self.fail(error.help(format!("write `{sign}` before the place")));
        }
        self.borrow(place, is_mutable);
        ty
    }
}
