//! `-D NAME=VALUE`. It is parsed as a constant of its own, whose value replaces the program's.

use cranelift_entity::PrimaryMap;
use reknit_ir::Span;

use super::ast::{Item, ItemData, ItemKind};
use crate::{Diagnostic, Sources};

/// Takes the items that the text of a `-D` came to. Gives an error if it replaces nothing.
pub(super) fn apply<'a>(
    sources: &Sources,
    file: Span,
    parsed: PrimaryMap<Item, ItemData<'a>>,
    items: &mut [ItemData<'a>],
) -> Option<Diagnostic> {
    let [ItemData { name, kind: ItemKind::Const { value: new, .. }, nodes, .. }] =
        parsed.values().as_slice()
    else {
        return Some(Diagnostic::error(file, "`-D` takes a name and one expression"));
    };
    let text = sources.text(name.span);
    let error =
        Diagnostic::error(None, format!("`-D` names `{text}`, and there is no such `const`"));
    match items.iter_mut().find(|item| item.name.symbol == name.symbol) {
        Some(ItemData { kind: ItemKind::Const { value, .. }, defined, .. }) => {
            (*value, *defined) = (*new, nodes.clone());
            None
        }
        Some(ItemData { kind: ItemKind::Override { .. }, name, .. }) => Some(
            Diagnostic::error(
                name.span,
                format!("`-D` cannot set `{text}`, which is an `override`"),
            )
            .help(format!("set it when the pipeline is made, or with `{text}=…` in `reknit run`")),
        ),
        _ => {
            let constants = items.iter().filter(|item| matches!(item.kind, ItemKind::Const { .. }));
            Some(crate::spelling::suggest(
                error,
                text,
                constants.map(|item| sources.text(item.name.span)),
            ))
        }
    }
}
