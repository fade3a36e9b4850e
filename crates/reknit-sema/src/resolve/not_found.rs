//! The error for a name that stands for nothing, with the best guess at what was meant.

use reknit_ir::Scalar;
use reknit_syntax::ast::{Ast, ItemKind, Name};
use reknit_syntax::{Diagnostic, suggest};

use super::{Names, Namespace};
use crate::built_ins::BuiltIn;
use crate::habits;

/// `visible` has the program's own names in the namespace, of which a near one is suggested.
#[cold]
pub fn not_found<'a>(
    ast: &Ast<'a>,
    names: &Names,
    name: Name,
    namespace: Namespace,
    visible: impl Iterator<Item = &'a str>,
) -> Diagnostic {
    let text = ast.text(name);
    let wanted = match namespace {
        Namespace::Value => "value",
        Namespace::Function => "function",
        Namespace::Type => "type",
    };
    let error = Diagnostic::error(name.span, format!("cannot find the {wanted} `{text}`"))
        .label("not found");

    // The name may exist, as another kind of thing.
    if let Some(item) = names.items[name.symbol] {
        let item = ast.items[item];
        let found = match item.kind {
            ItemKind::Function(_) if item.is_kernel() => "a kernel, which only the host can call",
            ItemKind::Function(_) => "a function",
            ItemKind::Struct(_) => "a struct",
            ItemKind::Const { .. } => "a constant",
            ItemKind::Override { .. } => "an override",
        };
        return error.also(item.name.span, format!("`{text}` is {found}"));
    }
    if namespace == Namespace::Value && matches!(BuiltIn::named(text), Some(BuiltIn::Prim(_))) {
        return error.help(format!("`{text}` is a function; call it as `{text}(…)`"));
    }

    // It may come from another language, as `float(x)` and `u32(x)` do.
    let ours = habits::spelling(text).or_else(|| Scalar::named(text).map(|_| text.into()));
    if let Some(ours) = ours {
        let converts = namespace == Namespace::Function && Scalar::named(&ours).is_some();
        return error.help(if converts {
            format!("write `x as {ours}`")
        } else {
            format!("write `{ours}`")
        });
    }
    if let Some(advice) = habits::advice(text) {
        return error.help(advice);
    }

    // Or it is misspelt.
    let mut built_ins: Vec<&str> = match namespace {
        Namespace::Value => Vec::new(),
        Namespace::Function => BuiltIn::names().collect(),
        Namespace::Type => Scalar::ALL.map(Scalar::name).into(),
    };
    built_ins.retain(|ours| text.len() <= ours.len() + 1 && habits::is_slip_for(text, ours));
    suggest(error, text, visible.chain(built_ins))
}
