//! A diagnostic for people: the message, the source lines as ariadne draws them, and the notes.

use ariadne::{Color, Config, Fmt, Label, Report, ReportKind, Source};
use reknit_ir::Span;

use super::excerpt::excerpt;
use super::{MAX_LABELS, printable, tidy};
use crate::{Diagnostic, Severity, Sources};

/// Past this line only the place is named: ariadne needs a table of all the lines before.
const MAX_DRAWN_LINE: u32 = 200_000;

struct Mark {
    span: Span,
    text: String,
    color: Color,
}

pub(super) fn render(sources: &Sources, diagnostic: &Diagnostic, colored: bool) -> String {
    let paint = |text: &str, color: Color| text.fg(colored.then_some(color)).to_string();
    let color = match diagnostic.severity {
        Severity::Error => Color::Red,
        Severity::Warning => Color::Yellow,
        Severity::Remark => Color::Green,
    };
    let kind = paint(diagnostic.severity.name(), color);
    let mut out = format!("{kind}: {}\n", tidy(&diagnostic.message));

    let primary = diagnostic.span.map(|span| (span, &*diagnostic.label, color));
    let others = diagnostic.others.iter().map(|(span, text)| (*span, &**text, Color::Cyan));
    let mut files: Vec<(&str, Vec<Mark>)> = Vec::new();
    for (span, text, color) in primary.into_iter().chain(others.take(MAX_LABELS)) {
        // A file is known by where its name is stored, since two may have the same name.
        let name = sources.line(span.start).0;
        let text = if text.is_empty() { "here".into() } else { tidy(text) };
        let mark = Mark { span, text, color };
        match files.iter_mut().find(|file| std::ptr::eq(file.0, name)) {
            Some((_, marks)) => marks.push(mark),
            None => files.push((name, vec![mark])),
        }
    }
    out.extend(files.into_iter().map(|(_, marks)| draw(sources, marks, colored)));

    for (kind, texts) in [("note", &diagnostic.notes), ("help", &diagnostic.helps)] {
        for text in texts {
            let text = tidy(text).replace('\n', "\n        ");
            out += &format!("  {}: {text}\n", paint(kind, Color::Cyan));
        }
    }
    out
}

/// One frame, for the marks of one file, headed with the place of the first.
fn draw(sources: &Sources, mut marks: Vec<Mark>, colored: bool) -> String {
    let place = |mark: &Mark| -> String {
        sources.locate(mark.span).to_string().chars().map(printable).collect()
    };
    if marks.iter().any(|mark| sources.line(mark.span.start).1 > MAX_DRAWN_LINE) {
        return marks.iter().map(|mark| format!("  {}: {}\n", place(mark), mark.text)).collect();
    }
    let heading = place(&marks[0]);
    marks.sort_by_key(|mark| mark.span);
    let (text, ranges) = excerpt(sources, &marks.iter().map(|m| m.span).collect::<Vec<_>>());
    let labels = (marks.iter().zip(ranges)).map(|(mark, range)| {
        Label::new(("", range)).with_message(&mark.text).with_color(mark.color)
    });
    let mut drawn = Vec::new();
    Report::build(ReportKind::Error, ("", 0..0))
        .with_config(Config::new().with_color(colored))
        .with_labels(labels)
        .finish()
        .write(("", Source::from(text)), &mut drawn)
        .expect("a vector takes any bytes");
    // ariadne's own title is dropped. Its heading would count columns in the excerpt, so it was
    // given no name and the excerpt's start, which make way for the true place.
    let drawn = String::from_utf8_lossy(&drawn).replacen(":1:1", &heading, 1);
    drawn.lines().skip(1).flat_map(|line| [line.trim_end(), "\n"]).collect()
}
