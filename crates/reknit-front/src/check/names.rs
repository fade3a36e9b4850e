//! Scopes, and what a name stands for.

use cranelift_entity::SecondaryMap;
use reknit_ir::{Const, Group, Prim, Scalar, Type};

use super::infer::Ty;
use super::items::State;
use super::tables::LocalData;
use super::{Checker, Local, LocalKind, Meaning};
use crate::spelling::suggest;
use crate::syntax::ast::{Binder, Expr, ItemKind, Name, Symbol};
use crate::{Diagnostic, habits};

/// Looking for a near name takes time in the number of names, so only the first errors do it.
pub(super) const MOST_SUGGESTIONS: usize = 100;

#[derive(Clone, Copy)]
pub(super) enum Bound {
    Local(Local, Ty),
    /// `None` if it has errors.
    Const(Option<Const>),
}

#[derive(Default)]
pub(super) struct Scope {
    bound: SecondaryMap<Symbol, Option<Bound>>,
    shadowed: Vec<(Symbol, Option<Bound>)>,
}

impl Scope {
    pub fn get(&self, name: Name) -> Option<Bound> {
        self.bound[name.symbol]
    }

    pub fn add(&mut self, name: Name, bound: Bound) {
        self.shadowed.push((name.symbol, self.bound[name.symbol].replace(bound)));
    }

    pub fn mark(&self) -> usize {
        self.shadowed.len()
    }

    /// Forgets what was added since the mark.
    pub fn leave(&mut self, mark: usize) {
        for (symbol, old) in self.shadowed.drain(mark..).rev() {
            self.bound[symbol] = old;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Value,
    Function,
    Type,
}

impl Checker<'_> {
    pub(super) fn new_local(&mut self, name: Name, kind: LocalKind, ty: Type) -> Local {
        let (number, is_borrowed, is_used, is_changed) = Default::default();
        let data = LocalData { name, ty, kind, number, is_borrowed, is_used, is_changed };
        self.tables.locals.push(data)
    }

    pub(super) fn bind(&mut self, local: Local, ty: Ty) {
        let name = self.tables.locals[local].name;
        if self.ast.text(name) != "_" {
            self.scope.add(name, Bound::Local(local, ty));
        }
        self.tables.locals[local].number = self.body.locals.len() as u32;
        self.body.locals.push((local, ty));
    }

    /// Declares the variable of the node `by`. It is of kind `plain` unless it has `mut`.
    pub(super) fn declare(&mut self, by: Expr, binder: Binder, plain: LocalKind, ty: Ty) {
        let kind = if binder.mutable { LocalKind::Mutable } else { plain };
        let local = self.new_local(binder.name, kind, Type::UNIT);
        self.tables.meanings[by] = Meaning::Local(local);
        self.bind(local, ty);
    }

    /// The type of what most names are: a variable of this body that is no reference.
    #[inline]
    pub(super) fn own_variable(&mut self, expr: Expr, name: Name) -> Option<Ty> {
        let Some(Bound::Local(local, ty)) = self.scope.get(name) else { return None };
        let data = &mut self.tables.locals[local];
        let is_value = !matches!(data.kind, LocalKind::Reference { .. } | LocalKind::Shared);
        (is_value && self.body.function.is_some()).then(|| {
            (data.is_used, self.tables.meanings[expr]) = (true, Meaning::Local(local));
            ty
        })
    }

    pub(super) fn name(&mut self, expr: Expr, name: Name) -> Ty {
        let text = self.ast.text(name);
        let constant = match (self.scope.get(name), self.items[name.symbol]) {
            (Some(Bound::Local(local, _)), _)
                if self.body.function.is_none()
                    && (local.as_u32() as usize) < self.body.first_local =>
            {
                self.tables.locals[local].is_used = true;
                let error = Diagnostic::error(name.span, format!("`{text}` is not a constant"))
                    .label("its value is needed at compile time");
                return self
                    .fail(error.also(self.tables.locals[local].name.span, "this is a variable"));
            }
            (Some(Bound::Local(local, ty)), _) => {
                self.tables.meanings[expr] = Meaning::Local(local);
                self.tables.locals[local].is_used = true;
                return ty;
            }
            (Some(Bound::Const(constant)), _) => constant,
            (None, Some(item)) if matches!(self.ast.items[item].kind, ItemKind::Const { .. }) => {
                match self.state(item, name) {
                    State::Const(constant) => Some(constant),
                    _ => None,
                }
            }
            (None, Some(item))
                if matches!(self.ast.items[item].kind, ItemKind::Override { .. }) =>
            {
                return self.name_override(expr, name, item);
            }
            _ => return self.unknown(name, Wanted::Value),
        };
        let Some(constant) = constant else { return Ty::Error };
        self.tables.meanings[expr] = Meaning::Const(constant);
        Ty::Known(self.module.consts.ty(constant))
    }

    /// Reports a name that stands for nothing of the kind that is wanted.
    #[cold]
    pub(super) fn unknown(&mut self, name: Name, wanted: Wanted) -> Ty {
        let text = self.ast.text(name);
        let what = ["value", "function", "type"][wanted as usize];
        let error = Diagnostic::error(name.span, format!("cannot find the {what} `{text}`"))
            .label("not found");
        let is_built_in = |prim: Prim| prim.group() != Group::Operator;
        let error = if let Some(item) = self.items[name.symbol] {
            self.used.insert(item);
            let item = &self.ast.items[item];
            let is = match item.kind {
                ItemKind::Function { is_kernel: true, .. } => {
                    "a kernel, which only the host can call"
                }
                ItemKind::Function { .. } => "a function",
                ItemKind::Struct(_) => "a struct",
                ItemKind::Const { .. } => "a constant",
                ItemKind::Override { .. } => "an override",
            };
            error.also(item.name.span, format!("`{text}` is {is}"))
        } else if wanted == Wanted::Value && Prim::named(text).is_some_and(is_built_in) {
            error.help(format!("`{text}` is a function; call it as `{text}(…)`"))
        } else if let Some(ours) =
            habits::spelling(text).or_else(|| Scalar::named(text).map(|_| text.into()))
        {
            let converts = wanted == Wanted::Function && Scalar::named(&ours).is_some();
            error.help(if converts {
                format!("write `x as {ours}`")
            } else {
                format!("write `{ours}`")
            })
        } else if let Some(advice) = habits::advice(text) {
            error.help(advice)
        } else {
            let items = self.ast.items.values().filter(|item| match item.kind {
                ItemKind::Function { .. } => wanted == Wanted::Function,
                ItemKind::Struct(_) => wanted == Wanted::Type,
                ItemKind::Const { .. } | ItemKind::Override { .. } => wanted == Wanted::Value,
            });
            let others: Vec<&str> = match wanted {
                _ if self.diagnostics.len() > MOST_SUGGESTIONS => return self.fail(error),
                Wanted::Value => {
                    self.scope.shadowed.iter().map(|entry| self.ast.symbols[entry.0]).collect()
                }
                Wanted::Type => slips(text, Scalar::ALL.into_iter().map(Scalar::name)),
                Wanted::Function => slips(text, habits::built_in_functions()),
            };
            suggest(error, text, items.map(|item| self.ast.text(item.name)).chain(others))
        };
        self.fail(error)
    }
}

/// The built-in names that `text` may be a mistyped form of.
fn slips(text: &str, built_ins: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    built_ins
        .filter(|name| text.len() <= name.len() + 1 && habits::is_slip_for(text, name))
        .collect()
}
