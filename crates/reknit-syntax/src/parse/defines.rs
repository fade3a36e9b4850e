//! `-D NAME=VALUE`, which gives one of the program's constants another value.
//!
//! Each `-D` is a small source file of its own, `const NAME: _ = VALUE;`, so that errors in the
//! value can be shown like any others. Here its value is moved into the program's constant.

use reknit_ir::Span;

use super::builder::Builder;
use crate::ast::{Item, ItemKind};
use crate::{Diagnostic, suggest};

/// Applies one `-D` to the program's `items`. `parsed` has the items of its `file`.
pub fn apply<'a>(
    builder: &mut Builder<'a>,
    file: Span,
    parsed: &[&'a Item<'a>],
    items: &mut [&'a Item<'a>],
) -> Result<(), Box<Diagnostic>> {
    let [&Item { name, kind: ItemKind::Const { value: new_value, .. }, .. }] = *parsed else {
        return Err(Diagnostic::error(file, "`-D` takes a name and one expression").into());
    };
    let text = builder.sources.text(name.span);
    if let Some(item) = items.iter_mut().find(|item| item.name.symbol == name.symbol) {
        match item.kind {
            ItemKind::Const { ty, value, replaced } => {
                let replaced = replaced.or(Some(value));
                let kind = ItemKind::Const { ty, value: new_value, replaced };
                *item = builder.keep(Item { kind, ..**item });
                builder.ast.items[item.id] = item;
                return Ok(());
            }
            ItemKind::Override { .. } => {
                let message = format!("`-D` cannot set `{text}`, which is an `override`");
                let help =
                    format!("set it when the pipeline is made, or with `{text}=…` in `reknit run`");
                return Err(Diagnostic::error(item.name.span, message).help(help).into());
            }
            ItemKind::Function(_) | ItemKind::Struct(_) => {}
        }
    }
    let message = format!("`-D` names `{text}`, and there is no such `const`");
    let constants = items.iter().filter(|item| matches!(item.kind, ItemKind::Const { .. }));
    let names = constants.map(|item| builder.sources.text(item.name.span));
    Err(suggest(Diagnostic::error(None, message), text, names).into())
}
