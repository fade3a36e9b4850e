//! The error for a name that stands for nothing, with the best guess at what was meant.

use reknit_ir::Scalar;
use reknit_syntax::ast::{Ast, Name, Symbol};
use reknit_syntax::{Diagnostic, Fix, suggest};

use super::{Namespace, Scope, Scopes};
use crate::built_ins::BuiltIn;
use crate::habits;

/// The name stands in the scope `from`. `visible` has the program's own names in the namespace, of
/// which a near one is suggested. `may_search` allows a look through all the other modules.
#[cold]
pub fn not_found<'a>(
    ast: &Ast<'a>,
    scopes: &Scopes,
    from: Scope,
    name: Name,
    namespace: Namespace,
    visible: impl Iterator<Item = &'a str>,
    may_search: bool,
) -> Diagnostic {
    let text = ast.text(name);
    let wanted = match namespace {
        Namespace::Value => "value",
        Namespace::Function => "function",
        Namespace::Type => "type",
        Namespace::Kernel => "kernel",
    };
    let error = Diagnostic::error(name.span, format!("cannot find the {wanted} `{text}`"))
        .label("not found");
    if name.symbol == Symbol::SELF_VALUE {
        return error.help("a method takes `self`, `&self` or `&mut self` as its first parameter");
    } else if text == "super" {
        return Diagnostic::error(name.span, "there is no `super` outside a `mod`");
    } else if name.symbol == Symbol::SELF_TYPE {
        return error.note("`Self` has a meaning only in an `impl` or a trait");
    }

    // The name may exist, as another kind of thing.
    let mut nearby = scopes.outwards(from).flat_map(|scope| scopes.items_named(scope, name.symbol));
    if let Some(item) = nearby.next() {
        let why = if item.is_kernel() { ", which only the host can call" } else { "" };
        return error.also(item.name.span, format!("`{text}` is {}{why}", item.description()));
    }
    // Or in another module.
    let has_it = |&scope: &Scope| {
        scopes.all[scope].module == scope
            && scopes.items_named(scope, name.symbol).any(|item| namespace.holds(item))
    };
    if may_search && let Some(module) = scopes.all.keys().find(has_it) {
        let path = format!("{}::{text}", path_of(ast, scopes, module));
        return error.help(format!("write `use {path};`")).fix(Fix::Use(path));
    }

    // It may come from another language, as `float(x)` and `u32(x)` do.
    let ours = habits::spelling(text).or_else(|| Scalar::named(text).map(|_| text.into()));
    if let Some(ours) = ours {
        let converts = namespace == Namespace::Function && Scalar::named(&ours).is_some();
        if converts {
            return error.help(format!("write `x as {ours}`"));
        }
        return error.help(format!("write `{ours}`")).fix(Fix::Replace(name.span, ours));
    }
    if let Some(advice) = habits::advice(text) {
        return error.help(advice);
    }

    // Or it is misspelt.
    let mut built_ins: Vec<&str> = match namespace {
        Namespace::Value | Namespace::Kernel => Vec::new(),
        Namespace::Function => BuiltIn::names().collect(),
        Namespace::Type => Scalar::ALL.map(Scalar::name).into(),
    };
    built_ins.retain(|ours| text.len() <= ours.len() + 1 && habits::is_slip_for(text, ours));
    suggest(error, text, visible.chain(built_ins))
}

/// The path by which a `use` names a module or an enum.
pub fn path_of(ast: &Ast, scopes: &Scopes, module: Scope) -> String {
    let mut names = Vec::new();
    for scope in std::iter::successors(Some(module), |&scope| scopes.all[scope].parent) {
        match scopes.all[scope].name {
            Some(name) => names.push(ast.text(name)),
            None if scope == Scopes::ROOT => names.push("crate"),
            None if scope == Scopes::LIBRARY => names.push("std"),
            None => {}
        }
    }
    names.reverse();
    names.join("::")
}
