//! Diagnostics as text, for people and for tools.
//!
//! The text stays short however long a line, a span or a name is and however many diagnostics
//! there are, and no control character of the source reaches the terminal.

mod human;
mod json;
#[cfg(test)]
mod tests;

use anstream::adapter::strip_str;

use crate::{Diagnostic, Sources};

/// How many diagnostics are shown.
const MAX_DIAGNOSTICS: usize = 50;
/// How many secondary labels of one diagnostic are shown.
const MAX_LABELS: usize = 12;
/// How many characters of a message, label or note are shown.
const MAX_TEXT: usize = 500;

/// A way to show diagnostics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// With the source lines, in plain text.
    #[default]
    Human,
    /// With the source lines, and a terminal's colours.
    Colored,
    /// One line each: `file:line:column: error: message`.
    Short,
    /// One JSON object a line.
    Json,
}

impl Sources {
    /// Shows diagnostics in order. Of too many, the gravest are shown and the rest are counted.
    pub fn render(&self, diagnostics: &[Diagnostic], format: Format) -> String {
        let mut shown: Vec<usize> = (0..diagnostics.len()).collect();
        shown.sort_by_key(|&index| diagnostics[index].severity);
        shown.truncate(MAX_DIAGNOSTICS);
        shown.sort_unstable();
        let hidden = diagnostics.len() - shown.len();
        let rest = Diagnostic::remark(None, format!("{hidden} more not shown"));
        let rest = (hidden > 0).then_some(rest);
        let render = |diagnostic| match format {
            Format::Human => strip_str(&human::render(self, diagnostic)).to_string(),
            Format::Colored => human::render(self, diagnostic),
            Format::Short => short(self, diagnostic),
            Format::Json => json::render(self, diagnostic),
        };
        shown.iter().map(|&index| &diagnostics[index]).chain(&rest).map(render).collect()
    }
}

fn short(sources: &Sources, diagnostic: &Diagnostic) -> String {
    let place = diagnostic.span.map(|span| format!("{}: ", sources.locate(span)));
    let place = place.unwrap_or_default();
    let kind = diagnostic.severity.name();
    let line = format!("{place}{kind}: {}", tidy(&diagnostic.message));
    line.chars().map(printable).chain(['\n']).collect()
}

/// The character, or a stand-in for one that would act on a terminal, end a line or turn the
/// direction of the text.
fn printable(c: char) -> char {
    match c {
        '\t' => c,
        '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_whitespace() => ' ',
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}

/// A message, label or note as it is shown: printable, and without its middle if it is long.
fn tidy(text: &str) -> String {
    let clean = |c| if c == '\n' { c } else { printable(c) };
    if text.chars().nth(MAX_TEXT).is_none() {
        return text.chars().map(clean).collect();
    }
    let tail = text.char_indices().nth_back(MAX_TEXT / 5).map_or("", |(at, _)| &text[at..]);
    text.chars().take(MAX_TEXT / 5).chain(['…']).chain(tail.chars()).map(clean).collect()
}
