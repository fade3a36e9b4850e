//! `-D NAME=VALUE`, which gives one of the program's constants another value, or one of its aliases
//! another type.
//!
//! Each `-D` is a small source file of its own, `const NAME: _ = VALUE;` or `type NAME = VALUE;`, so
//! that errors in the value can be shown like any others. Here the value is moved into the program's
//! item.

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
    let [&Item { name, kind: new, .. }] = *parsed else {
        return Err(Diagnostic::error(file, "`-D` takes a name and one expression").into());
    };
    let text = builder.sources.text(name.span);
    for item in items.iter_mut().filter(|item| item.name.symbol == name.symbol) {
        let kind = match (item.kind, new) {
            (ItemKind::Const { ty, value, replaced }, ItemKind::Const { value: new_value, .. }) => {
                ItemKind::Const { ty, value: new_value, replaced: replaced.or(value) }
            }
            (ItemKind::Alias { .. }, ItemKind::Alias { .. }) => new,
            (ItemKind::Override { .. }, _) => {
                let message = format!("`-D` cannot set `{text}`, which is an `override`");
                let help =
                    format!("set it when the pipeline is made, or with `{text}=…` in `reknit run`");
                return Err(Diagnostic::error(item.name.span, message).help(help).into());
            }
            _ => continue,
        };
        *item = builder.keep(Item { kind, ..**item });
        builder.ast.items[item.id] = item;
        // The item that carried the value is no part of the program.
        builder.ast.items[parsed[0].id] =
            builder.keep(Item { kind: ItemKind::Use(&[]), ..*parsed[0] });
        return Ok(());
    }
    let message = format!("`-D` names `{text}`, and there is no such `const` or `type`");
    let constants = items
        .iter()
        .filter(|item| matches!(item.kind, ItemKind::Const { .. } | ItemKind::Alias { .. }));
    let names = constants.map(|item| builder.sources.text(item.name.span));
    Err(suggest(Diagnostic::error(None, message), text, names).into())
}
