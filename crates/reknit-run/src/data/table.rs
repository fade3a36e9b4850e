//! Finds the headings and the rows of numbers in a text, and passes over comments and empty rows.
//!
//! Whatever is passed over is lost in silence, so the rules for a comment and for a heading are
//! strict. All else must be a number.

use super::cells::{cells, is_separator, is_word};
use super::quote;

/// A line that holds more than separators, without its comment.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    /// Its number, from 1.
    pub line: usize,
    pub text: &'a str,
}

impl Row<'_> {
    /// A message about this row.
    pub fn at(self, cause: String) -> String {
        format!("line {}: {cause}", self.line)
    }
}

/// A text that is seen as rows of numbers, perhaps under one row of headings.
pub(super) struct Table<'a> {
    /// The whole text.
    pub text: &'a str,
    /// The row of headings; empty if there is none.
    pub header: &'a str,
    /// That row, split into one heading for each column.
    pub headings: Vec<&'a str>,
}

impl<'a> Table<'a> {
    /// Finds the headings. The first row counts as a header only if another row follows it.
    pub fn new(text: &'a str) -> Result<Self, String> {
        let mut rows = all_rows(text);
        let (header, first) = match (rows.next(), rows.next()) {
            (Some(header), Some(first)) if is_header(header.text) => (header.text, Some(first)),
            (first, _) => ("", first),
        };
        // pandas leaves the heading of its row numbers empty, and R puts it in quotes too.
        if header.starts_with([',', ';']) || header.starts_with("\"\"") {
            let cause = "the first column has no heading, so it may be row numbers or names";
            return Err(format!("{cause}; remove it"));
        }
        if let Some(row) = first.filter(|row| is_header(row.text)) {
            return Err(row.at(format!(
                "{} is not a number; one row of headings may stand above the numbers, and other \
                 text needs `# ` before it",
                quote(split_headings(row.text)[0])
            )));
        }
        let mut headings = split_headings(header);
        // `x y` is two headings and `Sample 2` is one. Only the row below can tell.
        let words = split_outside_quotes(header, char::is_whitespace);
        if headings.len() == 1 && first.is_some_and(|row| cells(row.text).count() == words.len()) {
            headings = words;
        }
        Ok(Self { text, header, headings })
    }

    /// The rows below the headings.
    pub fn rows(&self) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let header_rows = if self.header.is_empty() { 0 } else { 1 };
        all_rows(self.text).skip(header_rows)
    }
}

/// The rows of a text, the header included.
fn all_rows(text: &str) -> impl Iterator<Item = Row<'_>> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let rows = (1..).zip(lines).map(|(line, text)| Row { line, text: without_comment(text) });
    // A spreadsheet writes a lone empty cell in quotes, and may begin by naming its separator.
    let is_blank = |text: &str| text.chars().all(is_separator) && text != "\"\"";
    rows.filter(move |row| !is_blank(row.text) && !row.text.starts_with("sep="))
}

/// Cuts the comment off a line. A comment begins with one `#` and a space, or with any number of
/// `#` before a word that has a small letter. That leaves out what a spreadsheet shows in place of
/// a number, in any language: `#N/A`, `#WERT!` and `#####`.
fn without_comment(line: &str) -> &str {
    let Some((data, rest)) = line.split_once('#') else { return line };
    let first_word = cells(rest.trim_start_matches('#')).next().unwrap_or_default();
    let is_alone = rest.chars().next().is_none_or(char::is_whitespace);
    if is_alone || first_word.contains(char::is_lowercase) { data } else { line }
}

/// Whether every column of `row` starts with a word, as in `x;Sample 2`.
fn is_header(row: &str) -> bool {
    // A row of numbers may be very long, so it is split only if its first cell is a heading.
    if !cells(row).next().is_some_and(is_heading) {
        return false;
    }
    split_headings(row).into_iter().filter_map(|heading| cells(heading).next()).all(is_heading)
}

/// Whether a word names a column, and is neither a missing number nor a number with a sign such as
/// `$1.50` or `<0.1`.
fn is_heading(word: &str) -> bool {
    let is_missing = ["n/a", "na", "none", "null"].iter().any(|it| word.eq_ignore_ascii_case(it));
    let is_marked_number = match word.find(char::is_numeric) {
        Some(digit) => {
            !word[..digit].contains(char::is_alphabetic)
                || word[..digit].ends_with(['$', '€', '£', '¥'])
        }
        None => false,
    };
    is_word(word) && !word.starts_with('#') && !is_missing && !is_marked_number
}

/// Splits a header at its semicolons if it has any, or else at its tabs, or else at its commas.
fn split_headings(header: &str) -> Vec<&str> {
    let between = [';', '\t'].into_iter().find(|&c| header.contains(c)).unwrap_or(',');
    split_outside_quotes(header, |c| c == between)
}

/// Splits a text, but not inside quotes or brackets, and drops the parts that are empty.
fn split_outside_quotes(text: &str, is_between: impl Fn(char) -> bool) -> Vec<&str> {
    let mut is_inside = false;
    let parts = text.split(|c| {
        match c {
            '(' | '[' => is_inside = true,
            ')' | ']' => is_inside = false,
            '"' => is_inside = !is_inside,
            _ => {}
        }
        is_between(c) && !is_inside
    });
    parts.map(|part| part.trim_matches(is_separator)).filter(|part| !part.is_empty()).collect()
}
