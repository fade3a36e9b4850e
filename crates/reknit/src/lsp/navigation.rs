//! Finds where a name is declared, and everywhere that it is used.

use std::collections::BTreeMap;

use gen_lsp_types::{
    DefinitionParams, Location, Range, ReferenceParams, TextDocumentPositionParams,
};
use reknit_ir::Span;
use reknit_sema::editor::Subject;
use reknit_syntax::ast::ItemKind;

use super::analysis::{Query, View};
use super::workspace::{File, Workspace};

pub fn definition(workspace: &Workspace, params: &DefinitionParams) -> Option<Location> {
    let at = &params.text_document_position_params;
    let file = workspace.file(&at.text_document.uri);
    Query::around(workspace, &file).ask(|view| {
        let subject = view.mention_in(&file, at.position)?.subject;
        let name = view.program.declaration(subject)?;
        // A module is defined by its file, if it has one.
        if let Subject::Item(item) = subject
            && let ItemKind::Module([first, ..]) = view.program.ast.items[item].kind
            && let Some(whole) = view.places.file_around(first.span)
            && (view.places.file_around(name) != Some(whole) || reknit_syntax::is_in_library(name))
        {
            return view.places.location(Span { end: whole.start, ..whole });
        }
        view.places.location(name)
    })
}

/// What a name refers to, in a form that holds from one program to another.
pub struct Target {
    /// See [`View::origin`].
    origin: Location,
    /// The file of that, unless it is in the library.
    pub home: Option<File>,
    /// The name at the cursor, which is not the declared one after `use … as`.
    pub text: String,
    pub range: Range,
}

/// A place where a target is named.
pub struct Use {
    pub file: File,
    pub range: Range,
    pub text: String,
    pub is_declaration: bool,
    pub shorthand: Option<Shorthand>,
}

/// In `Point { x }`, one word names both a field and a variable.
#[derive(Clone, Copy)]
pub enum Shorthand {
    /// The target is the field. The range is the empty one before the word, and before its `mut` or `ref`.
    Field(Range),
    /// The target is the variable.
    Variable(Range),
}

pub fn target_at(workspace: &Workspace, at: &TextDocumentPositionParams) -> Option<Target> {
    let file = workspace.file(&at.text_document.uri);
    Query::around(workspace, &file).ask(|view| {
        let mention = view.mention_in(&file, at.position)?;
        let origin = view.origin(mention.subject)?;
        let name = without_quote(view, mention.span);
        Some(Target {
            origin: view.places.location(origin)?,
            home: view.places.find(origin).map(|(file, _)| file.clone()),
            text: view.text(name).into(),
            range: view.places.range(name)?,
        })
    })
}

/// The span of a label has its quote.
fn without_quote(view: &View, name: Span) -> Span {
    Span { start: name.start + u32::from(view.text(name).starts_with('\'')), ..name }
}

/// The uses of a target in all the programs that have its file. For one of the library, it is those of `file`.
pub fn uses_of(workspace: &Workspace, target: &Target, file: &File) -> Vec<Use> {
    let mut found = BTreeMap::new();
    for root in workspace.roots_of(target.home.as_ref().unwrap_or(file)) {
        for each in Query::of_root(workspace, root)
            .ask(|view| Some(uses_in(view, target)))
            .unwrap_or_default()
        {
            found.insert((each.file.clone(), each.range.start), each);
        }
    }
    found.into_values().collect()
}

fn uses_in(view: &View, target: &Target) -> Vec<Use> {
    let mut is_target = BTreeMap::new();
    let mut found = Vec::new();
    for together in view.mentions.chunk_by(|a, b| a.span == b.span) {
        for mention in together {
            let Some(origin) = view.origin(mention.subject) else { continue };
            if !*is_target
                .entry(origin)
                .or_insert_with(|| view.places.location(origin).as_ref() == Some(&target.origin))
            {
                continue;
            }
            let name = without_quote(view, mention.span);
            let Some((file, range)) = view.places.find(name) else { continue };
            let shorthand = match (together.len(), mention.subject) {
                (1, _) => None,
                (_, Subject::Field(..)) => before_modes(view, name).map(Shorthand::Field),
                _ => before_modes(view, name).map(Shorthand::Variable),
            };
            let is_declaration = view.program.declaration(mention.subject) == Some(mention.span);
            found.push(Use {
                file: file.clone(),
                range,
                text: view.text(name).into(),
                is_declaration,
                shorthand,
            });
        }
    }
    found
}

/// The place before `ref mut name`.
fn before_modes(view: &View, name: Span) -> Option<Range> {
    let file = view.places.file_around(name)?;
    let mut before = view.text(Span { end: name.start, ..file });
    for mode in ["mut", "ref"] {
        before = before.trim_end_matches(' ').strip_suffix(mode).unwrap_or(before);
    }
    let start = file.start + before.len() as u32;
    view.places.range(Span { start, end: start })
}

pub fn references(workspace: &Workspace, params: &ReferenceParams) -> Option<Vec<Location>> {
    let at = &params.text_document_position_params;
    let target = target_at(workspace, at)?;
    let mut locations = Vec::new();
    for each in uses_of(workspace, &target, &workspace.file(&at.text_document.uri)) {
        // `Self` refers to an `impl`, and is no use of it that a reader looks for.
        if (params.context.include_declaration || !each.is_declaration)
            && (each.text != "Self" || target.text == "Self")
        {
            locations.push(Location { uri: workspace.uri(&each.file)?, range: each.range });
        }
    }
    Some(locations)
}
