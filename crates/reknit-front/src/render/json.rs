//! A diagnostic for tools: one JSON object on one line.

use reknit_ir::Span;

use super::{MAX_LABELS, tidy};
use crate::{Diagnostic, Sources};

pub(super) fn render(sources: &Sources, diagnostic: &Diagnostic) -> String {
    let label = |span: Span, text: &str| {
        let start = sources.locate(span);
        let end = sources.locate(Span { start: span.end, ..span });
        let (file, text) = (string(start.file), string(&tidy(text)));
        let start = format!(r#""line":{},"column":{}"#, start.line, start.column);
        let end = format!(r#""end_line":{},"end_column":{}"#, end.line, end.column);
        format!(r#"{{"file":{file},{start},{end},"label":{text}}}"#)
    };
    let texts = |texts: &[String]| list(texts.iter().map(|text| string(&tidy(text))));
    let severity = diagnostic.severity.name();
    let message = string(&tidy(&diagnostic.message));
    let place = diagnostic.span.map_or("null".into(), |span| label(span, &diagnostic.label));
    let also = list(diagnostic.others.iter().take(MAX_LABELS).map(|(at, text)| label(*at, text)));
    let (notes, help) = (texts(&diagnostic.notes), texts(&diagnostic.helps));
    let head = format!(r#""severity":"{severity}","message":{message},"place":{place}"#);
    format!(r#"{{{head},"also":{also},"notes":{notes},"help":{help}}}"#) + "\n"
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(","))
}

fn string(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            _ if c.is_control() => out += &format!("\\u{:04x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out + "\""
}
