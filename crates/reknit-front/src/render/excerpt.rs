//! The parts of a file that one diagnostic shows. Each labelled line keeps its number, the lines
//! between are empty, and a long line keeps only what is near its labels.

use std::ops::Range;

use reknit_ir::Span;

use super::printable;
use crate::Sources;

/// A line of up to this many bytes is shown whole.
const WHOLE_LINE: u32 = 200;
/// The bytes of a longer line that are shown before the start of a label.
const BEFORE: u32 = 30;
/// The bytes of a longer line that are shown from the start of a label.
const AFTER: u32 = 50;

/// The text to draw, and the characters in it that stand for each of `spans`, which are of one
/// file and in order. A span is cut at the end of its first line, and is never empty.
pub(super) fn excerpt(sources: &Sources, spans: &[Span]) -> (String, Vec<Range<usize>>) {
    let mut text: Vec<char> = Vec::new();
    let mut ranges = Vec::new();
    let mut lines = 0;
    let part = |start, end| sources.text(Span { start, end }).chars().map(printable);
    for on_line in spans.chunk_by(|a, b| sources.line(a.start) == sources.line(b.start)) {
        let (_, number, line) = sources.line(on_line[0].start);
        text.extend((lines + 1..number).map(|_| '\n'));
        lines = number;
        let clamp = |offset: u32| sources.boundary(offset.clamp(line.start, line.end));
        let (before, after) =
            if line.end - line.start > WHOLE_LINE { (BEFORE, AFTER) } else { (u32::MAX, u32::MAX) };
        let mut copied = line.start;
        for span in on_line {
            let start = clamp(span.start);
            let from = clamp(start.saturating_sub(before));
            if from > copied {
                text.push('…');
            }
            let to = clamp(start.saturating_add(after));
            text.extend(part(from.max(copied), to));
            copied = to;
            let first = text.len() - part(start, to).count();
            ranges.push(first..first + part(start, clamp(span.end).min(to)).count().max(1));
        }
        if copied < line.end {
            text.push('…');
        }
        text.push('\n');
    }
    (text.into_iter().collect(), ranges)
}
