//! Renames a thing in all the files that name it.
//!
//! A new name can collide with another, or hide one. No rule here tries to foresee that. The edited programs are
//! analysed instead, and the edit is refused unless every name still refers to what it did.

use std::collections::{BTreeMap, BTreeSet};

use gen_lsp_types::{
    PrepareRenameParams, Range, RenameParams, TextDocumentPositionParams, TextEdit, WorkspaceEdit,
};
use reknit_ir::Span;
use reknit_sema::editor::Subject;
use reknit_syntax::{Arena, Diagnostic, Files};

use super::analysis::{Query, View};
use super::navigation::{Shorthand, Target, Use, target_at, uses_of};
use super::text::{edited, is_in_word};
use super::workspace::{Edited, File, Workspace};
use super::{Answer, refuse};

fn renamable(workspace: &Workspace, at: &TextDocumentPositionParams) -> Answer<Target> {
    let Some(target) = target_at(workspace, at) else {
        return refuse("there is nothing to rename here");
    };
    if target.home.is_none() {
        return refuse(format!("`{}` belongs to the standard library", target.text));
    }
    if !is_name(&target.text) {
        return refuse(format!("`{}` cannot be renamed", target.text));
    }
    Ok(target)
}

/// The compiler finds the keywords, when it tries the name.
fn is_name(text: &str) -> bool {
    text.chars().all(is_in_word)
        && text.starts_with(|first: char| !first.is_numeric())
        && !matches!(text, "_" | "self" | "Self" | "super" | "crate")
}

pub fn prepare(workspace: &Workspace, params: &PrepareRenameParams) -> Answer<Range> {
    Ok(renamable(workspace, &params.text_document_position_params)?.range)
}

pub fn rename(workspace: &Workspace, params: &RenameParams) -> Answer<WorkspaceEdit> {
    let at = &params.text_document_position_params;
    let target = renamable(workspace, at)?;
    let new = params.new_name.trim_start_matches('\'');
    if !is_name(new) {
        return refuse(format!("`{new}` is not a name"));
    }
    let mut edits: BTreeMap<File, Vec<TextEdit>> = BTreeMap::new();
    for each in uses_of(workspace, &target, &workspace.file(&at.text_document.uri)) {
        if each.text == target.text {
            edits.entry(each.file.clone()).or_default().extend(edits_for(&each, new));
        }
    }

    let mut texts = Edited::new();
    for (file, edits) in &edits {
        texts.insert(file.clone(), edited(&workspace.text(file).unwrap_or_default(), edits));
    }
    let roots: BTreeSet<_> = edits.keys().flat_map(|file| workspace.roots_of(file)).collect();
    for root in roots {
        verify(workspace, root, &texts, new)?;
    }
    let changes =
        edits.into_iter().filter_map(|(file, edits)| Some((workspace.uri(&file)?, edits)));
    Ok(WorkspaceEdit { changes: Some(changes.collect()), ..Default::default() })
}

fn edits_for(each: &Use, new: &str) -> Vec<TextEdit> {
    let edit = |range, new_text| TextEdit { range, new_text };
    let old = &each.text;
    match each.shorthand {
        None => vec![edit(each.range, new.into())],
        Some(Shorthand::Field(front)) => vec![edit(front, format!("{new}: "))],
        Some(Shorthand::Variable(front)) if front.start == each.range.start => {
            vec![edit(each.range, format!("{old}: {new}"))]
        }
        Some(Shorthand::Variable(front)) => {
            vec![edit(front, format!("{old}: ")), edit(each.range, new.into())]
        }
    }
}

fn verify(workspace: &Workspace, root: File, texts: &Edited, new: &str) -> Answer<()> {
    let analyse = |texts| {
        Query::of_root(workspace, root.clone())
            .supposing(texts)
            .analyse(|view| Some(meanings(view)))
    };
    let (before, after) = (analyse(Edited::new()), analyse(texts.clone()));

    // A use in text that did not parse would be left behind.
    for file in before.sources.files() {
        let mut errors = Vec::new();
        reknit_syntax::parse(&before.sources, &Files::from(file), &Arena::new(), &mut errors);
        if let Some(span) = errors.iter().filter(|each| each.is_error()).find_map(Diagnostic::span)
        {
            return refuse(format!(
                "mend the syntax error at {} first",
                before.sources.locate(span)
            ));
        }
    }
    let errors = |all: &[Diagnostic]| -> Vec<String> {
        all.iter().filter(|each| each.is_error()).map(|each| each.message().into()).collect()
    };
    let (old_errors, new_errors) = (errors(&before.diagnostics), errors(&after.diagnostics));
    if new_errors.len() > old_errors.len() {
        let error =
            new_errors.iter().find(|error| !old_errors.contains(error)).unwrap_or(&new_errors[0]);
        return refuse(format!("the name `{new}` would cause an error: {error}"));
    }
    if before.answer != after.answer {
        return refuse(format!("the name `{new}` would hide another, or be hidden by one"));
    }
    Ok(())
}

/// What each name refers to, in order. Things are numbered as they are declared, so no new name changes that.
fn meanings(view: &View) -> Vec<Subject> {
    let number = |subject| match subject {
        // A label is known by its span, which does move.
        Subject::Label(span) => {
            let position = view.mentions.partition_point(|mention| mention.span < span) as u32;
            Subject::Label(Span { start: position, end: position })
        }
        other => other,
    };
    view.mentions.iter().map(|mention| number(mention.subject)).collect()
}
