//! A diagnostic for people, in colour: the message, the source lines as ariadne draws them, and the
//! notes. The plain format is the same without the colours.
//!
//! ariadne is given only the lines that have labels, with empty lines between them to keep their
//! numbers. So the cost does not depend on the size of a file, and control characters can be
//! replaced first. A line that is too long or too far down to draw is named instead.

use std::fmt;
use std::ops::Range;

use ariadne::{Color, Fmt, Label, Report, ReportKind};
use reknit_ir::Span;

use super::{MAX_LABELS, printable, tidy};
use crate::{Diagnostic, Severity, Sources};

/// A line past this one is not drawn, since ariadne needs a table of all the lines before it.
const MAX_DRAWN_LINE: u32 = 200_000;

/// A line with more bytes than this is not drawn.
const MAX_DRAWN_LENGTH: u32 = 500;

/// How many characters are quoted from a label's place in a line that is not drawn.
const QUOTED: usize = 40;

/// A place that the diagnostic points to.
struct Pointer {
    span: Span,
    text: String,
    color: Color,
}

/// How ariadne knows a file. Two files may have the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct FileId {
    number: usize,
    name: String,
}

impl fmt::Display for FileId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}

pub(super) fn render(sources: &Sources, diagnostic: &Diagnostic) -> String {
    let color = match diagnostic.severity {
        Severity::Error => Color::Red,
        Severity::Warning => Color::Yellow,
        Severity::Remark => Color::Green,
    };
    let mut pointers = Vec::new();
    let mut point = |span, text: &str, color| {
        let text = if text.is_empty() { "here".into() } else { tidy(text) };
        pointers.push(Pointer { span, text, color });
    };
    if let Some(span) = diagnostic.span {
        point(span, &diagnostic.label, color);
    }
    for (span, text) in diagnostic.others.iter().take(MAX_LABELS) {
        point(*span, text, Color::Cyan);
    }
    let (drawn, named): (Vec<_>, Vec<_>) = pointers.into_iter().partition(|pointer| {
        let line = sources.line(pointer.span.start);
        line.number <= MAX_DRAWN_LINE && line.span.end - line.span.start <= MAX_DRAWN_LENGTH
    });

    let kind = ReportKind::Custom(diagnostic.severity.name(), color);
    let mut out = draw(sources, kind, &diagnostic.message, drawn);
    for Pointer { span, text, .. } in named {
        let place: String = sources.locate(span).to_string().chars().map(printable).collect();
        let quote: String = sources.text(span).chars().take(QUOTED).map(printable).collect();
        out += &format!("  {place}, at `{quote}`: {text}\n");
    }
    for (kind, texts) in [("note", &diagnostic.notes), ("help", &diagnostic.helps)] {
        for text in texts {
            // Further lines of the text start under its first.
            let text = tidy(text).replace('\n', "\n        ");
            out += &format!("  {}: {text}\n", kind.fg(Color::Cyan));
        }
    }
    out
}

/// The message, and a frame with the pointers under their lines. The first pointer's place heads it.
fn draw(sources: &Sources, kind: ReportKind, message: &str, mut pointers: Vec<Pointer>) -> String {
    let file_of = |span: Span| sources.line(span.start).file;
    let first = pointers.first().map(|pointer| pointer.span);
    // The first pointer's file comes first, and each file's lines are in order.
    pointers
        .sort_by_key(|pointer| (Some(file_of(pointer.span)) != first.map(file_of), pointer.span));

    let mut heading = (FileId { number: 0, name: String::new() }, 0..0);
    let mut excerpts = Vec::new();
    let mut labels = Vec::new();
    for in_file in pointers.chunk_by(|a, b| file_of(a.span) == file_of(b.span)) {
        let name = sources.name(in_file[0].span).chars().map(printable).collect();
        let file = FileId { number: file_of(in_file[0].span), name };
        let mut excerpt = Excerpt::default();
        for pointer in in_file {
            let place = (file.clone(), excerpt.add(sources, pointer.span));
            if Some(pointer.span) == first {
                heading = place.clone();
            }
            labels.push(Label::new(place).with_message(&pointer.text).with_color(pointer.color));
        }
        excerpts.push((file, excerpt.text));
    }

    let report = Report::build(kind, heading).with_message(tidy(message)).with_labels(labels);
    let mut bytes = Vec::new();
    report
        .finish()
        .write(ariadne::sources(excerpts), &mut bytes)
        .expect("a vector takes any bytes");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The text of a file up to some line, in which only the lines with labels are filled in.
#[derive(Default)]
struct Excerpt {
    text: String,
    /// How many lines the text has.
    lines: u32,
    /// How many characters come before its last line.
    last_line_start: usize,
}

impl Excerpt {
    /// Adds the line on which a span starts, and gives the characters that stand for the span.
    /// Those are never none, and end with that line. Spans must come in order.
    fn add(&mut self, sources: &Sources, span: Span) -> Range<usize> {
        let line = sources.line(span.start);
        if line.number > self.lines {
            self.text += &"\n".repeat((line.number - 1 - self.lines) as usize);
            self.last_line_start = self.text.chars().count();
            self.text.extend(sources.text(line.span).chars().map(printable));
            self.text.push('\n');
            self.lines = line.number;
        }
        let position = |offset: u32| {
            let end = sources.boundary(offset.clamp(line.span.start, line.span.end));
            self.last_line_start + sources.text(Span { end, ..line.span }).chars().count()
        };
        let start = position(span.start);
        start..position(span.end).max(start + 1)
    }
}
