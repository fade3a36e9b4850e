//! Lists what could be written at the cursor. The compiler's own passes find that; see [`reknit_sema::editor`].

use gen_lsp_types::{CompletionItem, CompletionItemKind as Kind, CompletionParams};
use reknit_sema::editor::{CURSOR, Subject};
use reknit_syntax::ast::ItemKind;

use super::analysis::{Query, View};
use super::hover::markdown;
use super::repairs::{Word, repairs, words};
use super::text::{Lines, is_in_word};
use super::workspace::{Edited, Workspace};

const IN_CODE: &str = "break const continue else false for goto if let loop match par return shared true vec2 vec3 vec4 while";
const BEFORE_ITEMS: &str =
    "const enum fn impl import kernel mod override pub struct trait type use";

fn keywords(list: &str) -> impl Iterator<Item = CompletionItem> {
    list.split(' ').map(|word| CompletionItem {
        label: word.into(),
        kind: Some(Kind::Keyword),
        ..Default::default()
    })
}

pub fn complete(workspace: &Workspace, params: &CompletionParams) -> Option<Vec<CompletionItem>> {
    let at = &params.text_document_position_params;
    let file = workspace.file(&at.text_document.uri);
    let text = workspace.text(&file)?;
    // The editor filters by the word that has been begun.
    let (before, after) = text.split_at(Lines::new(&text).offset(at.position));
    let (before, after) =
        (before.trim_end_matches(is_in_word), after.trim_start_matches(is_in_word));

    let marked = format!("{before}{CURSOR}");
    let previous = match words(&marked)[..] {
        [.., Word { text: previous, .. }, Word { text: CURSOR, .. }] => previous,
        [Word { text: CURSOR, .. }] => ";",
        // It is in a comment, a label or a number.
        _ => return Some(Vec::new()),
    };
    // A new name follows these.
    if matches!(
        previous,
        "fn" | "kernel" | "struct" | "enum" | "trait" | "mod" | "const" | "override" | "shared"
    ) {
        return Some(Vec::new());
    }
    for repaired in repairs(before, after) {
        let query =
            Query::around(workspace, &file).supposing(Edited::from([(file.clone(), repaired)]));
        if let Some(items) = query.ask(|view| offered(view)) {
            return Some(items);
        }
    }
    Some(if matches!(previous, ";" | "{" | "}" | "]" | "pub") {
        keywords(BEFORE_ITEMS).collect()
    } else {
        Vec::new()
    })
}

fn offered(view: &View) -> Option<Vec<CompletionItem>> {
    let offers = view.program.notes.as_ref()?.offers.as_ref()?;
    let mut items = Vec::new();
    for (name, subject) in &offers.names {
        // What is near at hand comes first.
        let rank = match (subject, view.program.declaration(*subject)) {
            (Subject::Local(_) | Subject::Field(..) | Subject::Component, _) => 0,
            (_, Some(span)) if !reknit_syntax::is_in_library(span) => 1,
            _ => 2,
        };
        let declaration = view.declaration_text(*subject);
        items.push(CompletionItem {
            label: name.clone(),
            kind: Some(kind_of(view, *subject)),
            detail: declaration
                .and_then(|text| Some(text.lines().next()?.trim_end_matches(" {").into())),
            documentation: view.documentation(*subject).map(|text| markdown(text).into()),
            sort_text: Some(format!("{rank}{name}")),
            ..Default::default()
        });
    }
    if offers.allows_keywords {
        items.extend(keywords(IN_CODE));
    }
    // The first of a name hides the others.
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| item.label != CURSOR && seen.insert(item.label.clone()));
    Some(items)
}

fn kind_of(view: &View, subject: Subject) -> Kind {
    match subject {
        Subject::Local(_) | Subject::Label(_) => Kind::Variable,
        Subject::Generic(_) => Kind::TypeParameter,
        Subject::Field(..) | Subject::Component => Kind::Field,
        Subject::Scalar(_) => Kind::Struct,
        Subject::BuiltIn(_) => Kind::Function,
        Subject::Member => Kind::Method,
        Subject::Item(item) => match view.program.ast.items[item].kind {
            ItemKind::Function(function) if function.has_self => Kind::Method,
            ItemKind::Function(_) | ItemKind::KernelInstance(_) => Kind::Function,
            ItemKind::Struct(_) | ItemKind::Alias { .. } | ItemKind::Impl { .. } => Kind::Struct,
            ItemKind::Enum(_) => Kind::Enum,
            ItemKind::Variant { .. } => Kind::EnumMember,
            ItemKind::Const { .. } | ItemKind::Override { .. } => Kind::Constant,
            ItemKind::Trait(_) => Kind::Interface,
            ItemKind::Module(_) | ItemKind::Use(_) => Kind::Module,
        },
    }
}
