//! A diagnostic for tools: one JSON object on one line. The field names here are the format.
//!
//! serde_json writes the values. Its own objects would sort the fields, and serde's derive would lengthen the first
//! build of every project that includes a kernel.

use reknit_ir::Span;
use serde_json::json;

use super::{MAX_LABELS, tidy};
use crate::{Diagnostic, Sources};

pub(super) fn render(sources: &Sources, diagnostic: &Diagnostic) -> String {
    let severity = json!(diagnostic.severity.name());
    let message = json!(tidy(&diagnostic.message));
    let place = match diagnostic.span {
        Some(span) => labelled_span(sources, span, &diagnostic.label),
        None => "null".into(),
    };
    let others = diagnostic.others.iter().take(MAX_LABELS);
    let also: Vec<String> =
        others.map(|(span, label)| labelled_span(sources, *span, label)).collect();
    let also = also.join(",");
    let notes = json!(diagnostic.notes.iter().map(|note| tidy(note)).collect::<Vec<_>>());
    let help = json!(diagnostic.helps.iter().map(|help| tidy(help)).collect::<Vec<_>>());
    format!(
        r#"{{"severity":{severity},"message":{message},"place":{place},"also":[{also}],"notes":{notes},"help":{help}}}"#
    ) + "\n"
}

fn labelled_span(sources: &Sources, span: Span, label: &str) -> String {
    let start = sources.locate(span);
    let end = sources.locate(Span { start: span.end, ..span });
    let (file, label) = (json!(start.file), json!(tidy(label)));
    format!(
        r#"{{"file":{file},"line":{},"column":{},"end_line":{},"end_column":{},"label":{label}}}"#,
        start.line, start.column, end.line, end.column
    )
}
