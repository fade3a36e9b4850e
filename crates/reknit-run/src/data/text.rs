//! Reads a text file of numbers, in the forms that editors, spreadsheets and NumPy save.
//!
//! The text is gone over several times, so that nothing but it and the buffer has to be kept.

use super::cells::{self, cells, is_word};
use super::shape::ParamShape;
use super::table::Table;
use super::{doubts, json, number, quote};

/// The bytes of the numbers in a text file, for the parameter `name`.
pub(super) fn read(shape: ParamShape, name: &str, bytes: &[u8]) -> Result<Vec<u8>, String> {
    // A byte order mark says if it is UTF-16. Stray bytes can stand in headings and comments.
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err("this is not text; a file of raw bytes must have the extension .bin".into());
    }
    if text.trim_start().starts_with('{') {
        return json::read_member(shape, name, &text);
    }
    let table = Table::new(&text)?;
    doubts::check_order(shape, &table.headings)?;
    doubts::check_commas(shape, &table)?;
    doubts::check_spaces(shape, &table)?;

    let mut count = 0;
    for row in table.rows() {
        count += check_row(shape, &table.headings, row.text).map_err(|cause| row.at(cause))?;
    }
    shape.check_row(table.headings.len())?;

    let mut all = table.rows().flat_map(|row| cells(row.text).map(move |cell| (row, cell)));
    shape.encode(shape.elements(count)?, |_, scalar| {
        let (row, cell) = all.next().expect("the cells have been counted");
        number::parse(cell, scalar).map_err(|cause| row.at(cause))
    })
}

/// Checks that a row has a cell in each column, and gives their number.
fn check_row(shape: ParamShape, headings: &[&str], row: &str) -> Result<usize, String> {
    cells::check(row)?;
    let count = cells(row).count();
    let columns = headings.len();
    // A spreadsheet writes a lone empty cell in quotes.
    if count == 0 || row.trim_end().ends_with([',', ';']) && count < columns {
        return Err("a number is missing in the last column".into());
    }
    if row.contains('#')
        && let Some(cell) = cells(row).find(|cell| cell.starts_with('#'))
    {
        return Err(format!("{} is not a number; a comment begins with `# `", quote(cell)));
    }
    // One heading may name a whole element. A word is reported later, as no number.
    let fits = columns == 0 || count == columns || columns == 1 && count == shape.width;
    if fits || cells(row).any(is_word) {
        return Ok(count);
    }
    let there_are = match columns {
        1 => "there is 1 heading".into(),
        _ => format!("there are {columns} headings"),
    };
    let remedy =
        if count > columns { "; remove any row names, and put `# ` before a title" } else { "" };
    Err(format!("{there_are}, but this row has {count}{remedy}"))
}
