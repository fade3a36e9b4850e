//! Splits a row of text, or a list on the command line, into cells, each of which should be a
//! number.
//!
//! Brackets and quotes only separate, so `1,2,3`, `1 2 3` and `[(1, 2), "3"]` have the same cells.

use reknit_ir::host::Scalar;

use super::number;

pub(super) fn is_separator(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ';' | '"' | '[' | ']' | '(' | ')')
}

/// The texts between the separators, without the empty ones.
pub(super) fn cells(row: &str) -> impl Iterator<Item = &str> {
    row.split(is_separator).filter(|cell| !cell.is_empty())
}

/// Refuses a row in which [`cells`] would pass over something that matters. A comma or a semicolon
/// may end a row, but may not follow another.
pub(super) fn check(row: &str) -> Result<(), String> {
    // Accountants write -5 as (5).
    let mut bracketed = row.split('(').skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    if let Some(lone) = bracketed.find(|text| !text.is_empty() && !text.contains(is_separator)) {
        return Err(format!("({lone}) could be a negative number; write it without brackets"));
    }
    let row = row.trim_end_matches(is_separator);
    if !row.is_empty() && row.split([',', ';']).any(|column| column.chars().all(is_separator)) {
        return Err("a number is missing before a comma or semicolon".into());
    }
    Ok(())
}

/// Whether `cell` is not even an attempt at a number.
pub(super) fn is_word(cell: &str) -> bool {
    !cell.starts_with(|c: char| c.is_numeric() || "+-−.".contains(c))
        && number::parse(cell, Scalar::F64).is_err()
}
