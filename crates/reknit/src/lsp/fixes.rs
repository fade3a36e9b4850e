//! Offers the compiler's suggestions as quick fixes. Each is tried first, and is offered only if it works.

use gen_lsp_types::{CodeAction, CodeActionKind, CodeActionParams, TextEdit, WorkspaceEdit};
use reknit_ir::Span;
use reknit_syntax::{Diagnostic, Fix};

use super::analysis::Places;
use super::diagnostics::{check, convert};
use super::text::edited;
use super::workspace::{Edited, File, Workspace};

/// Each costs a compilation, and an editor may ask about a whole file.
const MOST_FIXES: usize = 16;

pub fn actions(workspace: &Workspace, params: &CodeActionParams) -> Option<Vec<CodeAction>> {
    let uri = &params.text_document.uri;
    let file = workspace.file(uri);
    let root = workspace.main_root_of(&file);
    let text = workspace.raw_text(&file)?;
    let (sources, before) = check(workspace, &root, &Edited::new());
    let places = Places::new(workspace, &sources);

    let mut actions = Vec::new();
    for diagnostic in &before {
        let Some(fix) = diagnostic.as_fix() else { continue };
        let (in_file, shown) = convert(&places, &root, diagnostic);
        let is_asked =
            shown.range.start <= params.range.end && params.range.start <= shown.range.end;
        if in_file != file || !is_asked || actions.len() == MOST_FIXES {
            continue;
        }
        let Some((title, mut edit)) = edit_for(&places, &file, fix) else { continue };
        if text.contains("\r\n") {
            edit.new_text = edit.new_text.replace('\n', "\r\n");
        }
        let edits = vec![edit];
        let (_, after) =
            check(workspace, &root, &Edited::from([(file.clone(), edited(&text, &edits))]));
        if is_cured(diagnostic, &before, &after) {
            actions.push(CodeAction {
                title,
                kind: Some(CodeActionKind::QuickFix),
                diagnostics: Some(vec![shown]),
                is_preferred: Some(true),
                edit: Some(WorkspaceEdit {
                    changes: Some([(uri.clone(), edits)].into()),
                    ..Default::default()
                }),
                ..Default::default()
            });
        }
    }
    Some(actions)
}

/// The cure of an error may bring to light those that it hid, but that of a warning must cause none.
fn is_cured(diagnostic: &Diagnostic, before: &[Diagnostic], after: &[Diagnostic]) -> bool {
    let alike = |all: &[Diagnostic]| {
        all.iter().filter(|each| each.message() == diagnostic.message()).count()
    };
    let errors = |all: &[Diagnostic]| all.iter().filter(|each| each.is_error()).count();
    alike(after) < alike(before) && (diagnostic.is_error() || errors(after) <= errors(before))
}

/// A title, and the edit.
fn edit_for(places: &Places, file: &File, fix: &Fix) -> Option<(String, TextEdit)> {
    let whole = places.span_of(file)?;
    let (title, span, new_text) = match fix {
        Fix::Replace(span, text) if span.start == span.end => {
            (format!("Add `{text}`"), *span, text.clone())
        }
        Fix::Replace(span, text) => (format!("Change to `{text}`"), *span, text.clone()),
        Fix::DropMut(name) => {
            let before = places.sources.text(Span { end: name.start, ..whole });
            let kept = before.trim_end().strip_suffix("mut")?;
            (
                "Remove `mut`".into(),
                Span { start: whole.start + kept.len() as u32, end: name.start },
                String::new(),
            )
        }
        Fix::Use(path) => {
            let start = whole.start + place_for_use(places.sources.text(whole)) as u32;
            (format!("Add `use {path};`"), Span { start, end: start }, format!("use {path};\n"))
        }
    };
    Some((title, TextEdit { range: places.range(span)?, new_text }))
}

/// The start of the first item, with its attributes and its doc comment. The file's own come before that.
fn place_for_use(text: &str) -> usize {
    let is_heading = |line: &&str| {
        let line = line.trim();
        line.is_empty()
            || line.starts_with("#!")
            || line.starts_with("//") && !line.starts_with("///")
    };
    text.split_inclusive('\n').take_while(is_heading).map(str::len).sum()
}
