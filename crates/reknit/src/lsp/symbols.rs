//! The outline of a file, and the search through the outlines of all. Both need only the parser.

use gen_lsp_types::{
    BaseSymbolInformation, DocumentSymbol, DocumentSymbolParams, Location, SymbolInformation,
    SymbolKind, WorkspaceSymbolParams,
};
use reknit_ir::Span;
use reknit_syntax::ast::{FieldStyle, Item, ItemKind};
use reknit_syntax::{Arena, Files};

use super::analysis::Places;
use super::workspace::{File, Workspace};

pub fn in_document(
    workspace: &Workspace,
    params: &DocumentSymbolParams,
) -> Option<Vec<DocumentSymbol>> {
    outline(workspace, &workspace.file(&params.text_document.uri))
}

fn outline(workspace: &Workspace, file: &File) -> Option<Vec<DocumentSymbol>> {
    let (sources, whole) = workspace.sources(file)?;
    let arena = Arena::new();
    let ast = reknit_syntax::parse(&sources, &Files::from(whole), &arena, &mut Vec::new());
    let places = Places::new(workspace, &sources);
    Some(ast.top_level.iter().filter_map(|item| of_item(&places, item)).collect())
}

fn of_item(places: &Places, item: &Item) -> Option<DocumentSymbol> {
    let text = |span| places.sources.text(span);
    let kind = match item.kind {
        ItemKind::Function(function) if function.has_self => SymbolKind::Method,
        ItemKind::Function(_) | ItemKind::KernelInstance(_) => SymbolKind::Function,
        ItemKind::Struct(_) => SymbolKind::Struct,
        ItemKind::Enum(_) => SymbolKind::Enum,
        ItemKind::Variant { .. } => SymbolKind::EnumMember,
        ItemKind::Const { .. } | ItemKind::Override { .. } => SymbolKind::Constant,
        ItemKind::Alias { .. } => SymbolKind::TypeParameter,
        ItemKind::Trait(_) => SymbolKind::Interface,
        ItemKind::Impl { .. } => SymbolKind::Object,
        ItemKind::Module(_) => SymbolKind::Module,
        ItemKind::Use(_) => return None,
    };
    let mut found = symbol(places, kind, item.span, item.name.span)?;
    match item.kind {
        ItemKind::Impl { of_trait: Some(path), ty, .. } => {
            found.name = format!("impl {} for {}", text(path.span()), text(ty.span))
        }
        ItemKind::Impl { ty, .. } => found.name = format!("impl {}", text(ty.span)),
        _ if item.is_kernel() => found.detail = Some("kernel".into()),
        _ => {}
    }
    let mut children: Vec<_> =
        item.members().iter().filter_map(|member| of_item(places, member)).collect();
    if let Some(fields) = item.fields()
        && fields.style == FieldStyle::Named
    {
        for field in fields.list {
            children.extend(symbol(
                places,
                SymbolKind::Field,
                field.name.span.to(field.ty.span),
                field.name.span,
            ));
        }
    }
    found.children = (!children.is_empty()).then_some(children);
    Some(found)
}

#[expect(deprecated, reason = "a struct's value must name the deprecated field too")]
fn symbol(places: &Places, kind: SymbolKind, whole: Span, name: Span) -> Option<DocumentSymbol> {
    Some(DocumentSymbol {
        name: places.sources.text(name).into(),
        detail: None,
        kind,
        tags: None,
        deprecated: None,
        range: places.range(whole)?,
        selection_range: places.range(name)?,
        children: None,
    })
}

/// The symbols whose names have the letters of the query, in that order.
#[expect(deprecated, reason = "a struct's value must name the deprecated field too")]
pub fn in_workspace(
    workspace: &Workspace,
    params: &WorkspaceSymbolParams,
) -> Vec<SymbolInformation> {
    let query = params.query.to_lowercase();
    let mut found = Vec::new();
    for file in workspace.known_files() {
        let (Some(uri), Some(outline)) = (workspace.uri(file), outline(workspace, file)) else {
            continue;
        };
        let mut work: Vec<_> = outline.into_iter().rev().map(|symbol| (symbol, None)).collect();
        while let Some((symbol, container_name)) = work.pop() {
            let DocumentSymbol { name, kind, selection_range, children, .. } = symbol;
            work.extend(
                children.into_iter().flatten().rev().map(|child| (child, Some(name.clone()))),
            );
            let mut letters = name.chars().flat_map(char::to_lowercase);
            if kind != SymbolKind::Object
                && query.chars().all(|wanted| letters.any(|letter| letter == wanted))
            {
                found.push(SymbolInformation {
                    deprecated: None,
                    location: Location { uri: uri.clone(), range: selection_range },
                    base_symbol_information: BaseSymbolInformation {
                        name,
                        kind,
                        tags: None,
                        container_name,
                    },
                });
            }
        }
    }
    found
}
