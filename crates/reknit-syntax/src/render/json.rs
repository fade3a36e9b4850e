//! A diagnostic for tools: one JSON object on one line. The field names here are the format.

use reknit_ir::Span;
use serde::Serialize;

use super::{MAX_LABELS, tidy};
use crate::{Diagnostic, Sources};

#[derive(Serialize)]
struct Message<'a> {
    severity: &'static str,
    message: String,
    place: Option<LabelledSpan<'a>>,
    also: Vec<LabelledSpan<'a>>,
    notes: Vec<String>,
    help: Vec<String>,
}

#[derive(Serialize)]
struct LabelledSpan<'a> {
    file: &'a str,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    label: String,
}

pub(super) fn render(sources: &Sources, diagnostic: &Diagnostic) -> String {
    let place = |span: Span, label: &str| {
        let start = sources.locate(span);
        let end = sources.locate(Span { start: span.end, ..span });
        LabelledSpan {
            file: start.file,
            line: start.line,
            column: start.column,
            end_line: end.line,
            end_column: end.column,
            label: tidy(label),
        }
    };
    let others = diagnostic.others.iter().take(MAX_LABELS);
    let message = Message {
        severity: diagnostic.severity.name(),
        message: tidy(&diagnostic.message),
        place: diagnostic.span.map(|span| place(span, &diagnostic.label)),
        also: others.map(|(span, label)| place(*span, label)).collect(),
        notes: diagnostic.notes.iter().map(|note| tidy(note)).collect(),
        help: diagnostic.helps.iter().map(|help| tidy(help)).collect(),
    };
    serde_json::to_string(&message).expect("strings and numbers can always be written") + "\n"
}
