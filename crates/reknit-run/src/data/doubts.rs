//! Refuses a table of numbers that could be read in two ways.
//!
//! Commas and spaces separate numbers here, but a spreadsheet may also put them inside a number:
//! `1,5` may mean one and a half, and `1 200` may mean twelve hundred. To read those as two numbers
//! would give wrong results in silence. To refuse them all would refuse `1,5` in an ordinary CSV
//! file. So each check looks at the whole file for signs of which is meant.

use reknit_ir::host::Layout;
use reknit_ir::host::Scalar;

use super::cells::{cells, is_separator};
use super::quote;
use super::shape::ParamShape;
use super::table::{Row, Table};

/// A stretch of a row in which only one kind of separator joins the cells, and which may therefore
/// be one number. For commas, the row `1,5; 2,25` has the groups `1,5` and `2,25`.
struct CellGroup<'a> {
    row: Row<'a>,
    text: &'a str,
    is_quoted: bool,
}

/// The groups of two or more cells, where `joins` picks the separator that holds a group together.
fn groups<'a>(table: &Table<'a>, joins: fn(char) -> bool) -> impl Iterator<Item = CellGroup<'a>> {
    table.rows().flat_map(move |row| {
        // Every second part of a row is in quotes.
        row.text.split('"').enumerate().flat_map(move |(index, part)| {
            let texts = part.split(move |c| is_separator(c) && !joins(c));
            let texts = texts.map(move |text| text.trim_matches(joins));
            let texts = texts.filter(move |text| text.contains(joins));
            texts.map(move |text| CellGroup { row, text, is_quoted: index % 2 == 1 })
        })
    })
}

fn rows_differ_in_length(table: &Table) -> bool {
    let mut lengths = table.rows().map(|row| cells(row.text).count());
    let first = lengths.next();
    lengths.any(|length| Some(length) != first)
}

/// Refuses the first comma that may stand inside a number.
///
/// A group that looks like one number is doubtful if it is in quotes, if something other than
/// commas divides the columns, or if the whole file looks as if it were written with such commas.
pub(super) fn check_commas(shape: ParamShape, table: &Table) -> Result<(), String> {
    if !table.text.contains(',') {
        return Ok(());
    }
    let groups = || groups(table, |c| c == ',');
    let has_columns = table.rows().any(|row| row.text.contains([';', '\t']));
    // Commas between the headings show that commas divide the columns.
    let header_has_commas = table.header.contains(',');
    // Every group could be one float. Rows of two are expected, though, if an element is a pair.
    let all_look_decimal = !header_has_commas
        && shape.scalars().into_iter().any(Scalar::is_float)
        && groups().all(|group| group.text.matches([',', '.']).count() == 1)
        && !(shape.width == 2 && table.rows().all(|row| cells(row.text).count() == 2));
    // `100,200` could be a row of two numbers. Ragged rows, or a leading zero as in `1,050`,
    // suggest otherwise, unless a row ends with a comma, as in a list that runs over several lines.
    let all_look_like_thousands = !header_has_commas
        && groups().all(|group| has_thousands(group.text, |c| c == ','))
        && !table.rows().any(|row| row.text.trim_end().ends_with(','))
        && (rows_differ_in_length(table) || groups().any(|group| group.text.contains(",0")));
    for CellGroup { row, text, is_quoted } in groups() {
        let is_decimal = has_decimal_comma(text);
        let is_thousands = has_thousands(text, |c| c == ',');
        let is_one_field = is_quoted || has_columns;
        let is_doubtful = is_decimal && (is_one_field || all_look_decimal)
            || is_thousands && (is_one_field || all_look_like_thousands);
        if !is_doubtful {
            continue;
        }
        let (kind, remedy) = match (is_decimal, is_thousands) {
            (true, false) => ("a decimal comma", "write decimal points"),
            (true, true) => ("a decimal or thousands comma", "write numbers without commas"),
            (false, _) => ("thousands commas", "write numbers without commas"),
        };
        return Err(row.at(format!(
            "{} could be one number with {kind}, or several; {remedy}, or separate numbers with \
             spaces",
            quote(text)
        )));
    }
    Ok(())
}

/// Refuses the first space that may stand between the thousands of a number, as in `1 200.5`.
///
/// A no-break or a narrow space is made for that. Plain ones separate numbers, unless every one of
/// them stands where a thousands space would, and the file gives a further reason to doubt.
pub(super) fn check_spaces(shape: ParamShape, table: &Table) -> Result<(), String> {
    let is_unusual = |c: char| c.is_whitespace() && !c.is_ascii();
    let mut doubtful = None;
    if !table.text.is_ascii() {
        doubtful = groups(table, is_unusual).find(|group| has_thousands(group.text, is_unusual));
    }
    let is_plain = |c| c == ' ';
    if doubtful.is_none()
        && table.text.contains(' ')
        && let Some(first) = groups(table, is_plain).next()
        && groups(table, is_plain).all(|group| has_thousands(group.text, is_plain))
    {
        let is_under_one_name =
            !table.header.is_empty() && cells(first.text).count() != shape.width;
        let has_columns = table.rows().any(|row| row.text.contains([',', ';', '\t']));
        if first.is_quoted || is_under_one_name || has_columns || rows_differ_in_length(table) {
            doubtful = Some(first);
        }
    }
    match doubtful {
        Some(CellGroup { row, text, .. }) => Err(row.at(format!(
            "{} could be one number with spaces between its thousands, or several; write numbers \
             without spaces, and separate them with commas",
            quote(text)
        ))),
        None => Ok(()),
    }
}

/// Whether a group could be one number with a decimal comma, like `-1,5`, `1.000,5` and `1,5e-3`.
fn has_decimal_comma(group: &str) -> bool {
    group.split_once(',').is_some_and(|(_, after)| {
        after.starts_with(|c: char| c.is_ascii_digit()) && !after.contains([',', '.'])
    })
}

/// Whether a group could be one number with marks between its thousands. If `is_mark` holds for a
/// comma, `-1,000` and `12,345,678.5` could.
fn has_thousands(group: &str, is_mark: fn(char) -> bool) -> bool {
    let whole = match group.split_once('.') {
        Some((whole, fraction)) if !fraction.contains(is_mark) => whole,
        _ => group,
    };
    let mut parts = whole.trim_start_matches(['+', '-', '−']).split(is_mark);
    let digits = |part: &str| part.bytes().all(|c| c.is_ascii_digit());
    parts.next().is_some_and(|first| digits(first) && first.len() <= 3 && !first.starts_with('0'))
        && parts.all(|part| digits(part) && part.len() == 3)
}

/// Refuses headings that name the parts of an element in another order than the source does.
pub(super) fn check_order(shape: ParamShape, headings: &[&str]) -> Result<(), String> {
    let names: Vec<&str> = match shape.element {
        Layout::Struct { fields, .. } => fields.iter().map(|field| &*field.name).collect(),
        Layout::Vector(_, len) => ["x", "y", "z", "w"][..*len as usize].to_vec(),
        _ => return Ok(()),
    };
    let member_index = |heading: &&str| {
        let exact = names.iter().position(|name| name == heading);
        exact.or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(heading)))
    };
    if headings.iter().filter_map(member_index).is_sorted() {
        return Ok(());
    }
    Err(format!(
        "columns are read in source order, not by heading; order them {}",
        names.join(", ")
    ))
}
