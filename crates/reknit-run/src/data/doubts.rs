//! Finds text in a table of numbers that could be read in two ways.

use reknit_ir::Scalar;
use reknit_ir::host::Layout;

use super::quote;
use super::shape::Shape;
use super::text::{cells, is_separator};

/// A line's number, and its text.
pub(super) type Row<'a> = (usize, &'a str);

/// The first comma that may stand inside a number, unless the file shows that it does not.
pub(super) fn commas(shape: Shape, header: &str, rows: &[Row]) -> Result<(), String> {
    // The stretches of numbers that only commas join, and whether each is in quotes.
    let groups = || {
        let parts = rows.iter().flat_map(|&(line, row)| {
            row.split('"').enumerate().map(move |(index, part)| (line, part, index % 2 == 1))
        });
        parts.flat_map(|(line, part, quoted)| {
            let groups = part.split(|c| c != ',' && is_separator(c)).map(|g| g.trim_matches(','));
            groups.filter(|group| group.contains(',')).map(move |group| (line, group, quoted))
        })
    };
    let has_columns = rows.iter().any(|(_, row)| row.contains([';', '\t']));
    let counts = || rows.iter().map(|(_, row)| cells(row).map_or(0, |cells| cells.len()));
    let is_table = header.contains(',');
    let decimals = !is_table
        && shape.scalars().into_iter().any(Scalar::is_float)
        && groups().all(|(_, group, _)| group.matches([',', '.']).count() == 1)
        && !(shape.width == 2 && counts().all(|count| count == 2));
    let thousands = !is_table
        && groups().all(|(_, group, _)| has_thousands(group))
        && !rows.iter().any(|(_, row)| row.trim_end().ends_with(','))
        && (counts().min() != counts().max() || groups().any(|(_, group, _)| group.contains(",0")));
    let doubtful = groups().find(|&(_, group, quoted)| {
        has_decimal_comma(group) && (quoted || has_columns || decimals)
            || has_thousands(group) && (quoted || has_columns || thousands)
    });
    let Some((line, group, _)) = doubtful else { return Ok(()) };
    let (kind, remedy) = match (has_decimal_comma(group), has_thousands(group)) {
        (true, false) => ("a decimal comma", "write decimal points"),
        (true, true) => ("a decimal or thousands comma", "write numbers without commas"),
        (false, _) => ("thousands commas", "write numbers without commas"),
    };
    Err(format!(
        "line {line}: {} could be one number with {kind}, or several; {remedy}, or separate \
         numbers with spaces",
        quote(group)
    ))
}

/// As `-1,5`, `1.000,5` and `1,5e-3` do.
fn has_decimal_comma(group: &str) -> bool {
    group.split_once(',').is_some_and(|(_, after)| {
        after.starts_with(|c: char| c.is_ascii_digit()) && !after.contains([',', '.'])
    })
}

/// As `-1,000` and `12,345,678.5` do.
fn has_thousands(group: &str) -> bool {
    let whole = group.split_once('.').filter(|parts| !parts.1.contains(',')).map_or(group, |p| p.0);
    let mut parts = whole.trim_start_matches(['+', '-', '−']).split(',');
    let digits = |part: &str| part.bytes().all(|c| c.is_ascii_digit());
    parts.next().is_some_and(|first| digits(first) && first.len() <= 3 && !first.starts_with('0'))
        && parts.all(|part| digits(part) && part.len() == 3)
}

/// Refuses headings that name the parts of an element in another order than the source does.
pub(super) fn order(shape: Shape, headings: &[&str]) -> Result<(), String> {
    let names: Vec<&str> = match shape.element {
        Layout::Struct { fields, .. } => fields.iter().map(|field| &*field.name).collect(),
        Layout::Vector(_, len) => ["x", "y", "z", "w"][..*len as usize].to_vec(),
        _ => return Ok(()),
    };
    let place = |heading: &&str| {
        let exact = names.iter().position(|name| name == heading);
        exact.or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(heading)))
    };
    if headings.iter().filter_map(place).is_sorted() {
        return Ok(());
    }
    Err(format!(
        "columns are read in source order, not by heading; order them {}",
        names.join(", ")
    ))
}
