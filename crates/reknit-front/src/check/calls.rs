//! Calls: what the name means, and the arguments of helpers.

use reknit_ir::{Type, TypeData};

use super::infer::{Shape, Ty};
use super::names::Wanted;
use super::{Checker, LocalKind, Meaning};
use crate::Diagnostic;
use crate::syntax::ast::{Expr, Item, ItemKind, Kind, Name};

impl Checker<'_> {
    fn helper(&self, name: Name) -> Option<Item> {
        let is_helper = |item: &Item| {
            matches!(self.ast.items[*item].kind, ItemKind::Function { is_kernel: false, .. })
        };
        self.items[name.symbol].filter(is_helper)
    }

    pub(super) fn call(&mut self, expr: Expr, name: Name, args: &[Expr]) -> Ty {
        if let Some(item) = self.helper(name) {
            return self.call_helper(expr, name, item, args);
        }
        self.built_in(expr, name, args, false)
            .or_else(|| self.message(expr, name, args))
            .unwrap_or_else(|| {
                self.skip(args);
                self.unknown(name, Wanted::Function)
            })
    }

    pub(super) fn method(&mut self, expr: Expr, name: Name, args: &[Expr]) -> Ty {
        let text = self.ast.text(name);
        if text == "len" {
            return self.len(expr, name, args);
        }
        self.built_in(expr, name, args, true).unwrap_or_else(|| {
            self.skip(args);
            let Some(item) = self.helper(name) else { return self.unknown(name, Wanted::Function) };
            self.used.insert(item);
            let error =
                Diagnostic::error(name.span, "only built-in functions can be written as methods");
            self.fail(error.help(format!("write `{text}(x, …)`")))
        })
    }

    fn len(&mut self, expr: Expr, name: Name, args: &[Expr]) -> Ty {
        if !self.count(name, args, 1, true) {
            return Ty::Error;
        }
        let ty = self.operand(args[0]);
        if !matches!(self.shape(ty), Shape::Array(..) | Shape::Slice(_) | Shape::Error) {
            let message = format!("{} has no `len`; arrays and slices do", self.show(ty));
            self.refuse(name.span, message);
        }
        self.tables.meanings[expr] = Meaning::Len;
        Ty::Known(Type::U32)
    }

    /// Checks the arguments of a call that is wrong anyway.
    pub(super) fn skip(&mut self, args: &[Expr]) {
        for &arg in args {
            match self.ast[arg] {
                Kind::Borrow { of, .. } => self.operand(of),
                Kind::Text(_) => Ty::Error,
                _ => self.operand(arg),
            };
        }
    }

    /// Requires this many arguments, a method's receiver included.
    pub(super) fn count(
        &mut self,
        name: Name,
        args: &[Expr],
        wanted: usize,
        is_method: bool,
    ) -> bool {
        if args.len() != wanted {
            self.skip(args);
            let receiver = usize::from(is_method && wanted > 0);
            let (text, takes, given) =
                (self.ast.text(name), wanted - receiver, args.len() - receiver);
            let plural = if takes == 1 { "" } else { "s" };
            let mut error = Diagnostic::error(
                name.span,
                format!("`{text}` takes {takes} argument{plural}, not {given}"),
            );
            if !is_method && let Some(helper) = self.helper(name) {
                error = error.also(self.ast.items[helper].name.span, "defined here");
            }
            self.fail(error);
        }
        args.len() == wanted
    }

    fn call_helper(&mut self, expr: Expr, name: Name, item: Item, args: &[Expr]) -> Ty {
        self.used.insert(item);
        let Some((caller, _)) = self.body.function else {
            let error = Diagnostic::error(name.span, "a constant cannot call a function");
            return self.fail(
                error.note("it can use operators, maths built-ins, `if`, `match` and loops"),
            );
        };
        self.tables.functions[caller].calls.push((item, name.span));
        self.tables.meanings[expr] = Meaning::Function(item);
        let Some(result) = self.tables.functions[item].result else {
            self.skip(args);
            return Ty::Error;
        };
        if self.count(name, args, self.tables.functions[item].params.len(), false) {
            for (position, &arg) in args.iter().enumerate() {
                let param = &self.tables.locals[self.tables.functions[item].params[position]];
                match (param.kind, param.ty) {
                    (LocalKind::Reference { mutable }, wanted) => {
                        let found = self.borrowed(arg, mutable);
                        let is_slice_of = match (self.shape(found), &self.module.types[wanted]) {
                            (Shape::Array(element, _), &TypeData::Slice(wanted)) => {
                                self.unify(element, Ty::Known(wanted))
                            }
                            _ => false,
                        };
                        _ = is_slice_of || self.agree(arg, found, Ty::Known(wanted));
                    }
                    (_, wanted) => self.expect(arg, Ty::Known(wanted)),
                }
            }
        }
        Ty::Known(result)
    }

    /// Checks an argument that must be a reference, and gives the type that it refers to.
    pub(super) fn borrowed(&mut self, arg: Expr, wants_mutable: bool) -> Ty {
        let (place, sign) = match self.ast[arg] {
            Kind::Borrow { mutable, of } => (of, Some(mutable)),
            _ => (arg, None),
        };
        let ty = self.operand(place);
        let is_reference = sign.is_some() || self.reference(place).is_some();
        if ty != Ty::Error && (!is_reference || wants_mutable && sign == Some(false)) {
            let wanted = if wants_mutable { "&mut" } else { "&" };
            let error =
                Diagnostic::error(self.ast.span(arg), format!("expected a `{wanted}` reference"));
            return self.fail(error.help(format!("write `{wanted}` before the place")));
        }
        self.borrow(place, sign.unwrap_or(wants_mutable));
        ty
    }
}
