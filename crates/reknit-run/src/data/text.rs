//! Numbers as text, the way that editors, spreadsheets and NumPy save them.

use reknit_ir::Scalar;

use super::shape::Shape;
use super::{number, quote};

/// The bytes of the numbers in a text file.
pub(super) fn read(shape: Shape, bytes: &[u8]) -> Result<Vec<u8>, String> {
    let text = decode(bytes).replace("\r\n", "\n");
    if text.contains('\0') {
        return Err("this is not text; a file of raw bytes must have the extension .bin".into());
    }
    let lines = text.split(['\n', '\r']).map(without_comment);
    let mut rows: Vec<_> = (1..).zip(lines).collect();
    rows.retain(|(_, row)| !row.chars().all(is_separator) && !row.starts_with("sep="));

    let mut header = "";
    if let [(_, first), _, ..] = rows[..]
        && is_header(first)
    {
        header = rows.remove(0).1;
    }
    if header.starts_with([',', ';']) {
        return Err("the first column has no heading, so it may be row numbers; remove it".into());
    }
    if let Some((line, cell)) = doubtful_comma(shape, header, &rows) {
        return Err(format!(
            "line {line}: {} could be one number with a decimal comma or two numbers; write \
             decimal points, or separate numbers with spaces",
            quote(cell)
        ));
    }

    let mut numbers = Vec::new();
    for (line, row) in rows {
        let cells = cells(row).map_err(|cause| format!("line {line}: {cause}"))?;
        let columns = header.trim_end_matches(is_separator).split([',', ';']).count();
        if row.trim_end().ends_with([',', ';']) && cells.len() < columns {
            return Err(format!("line {line}: a number is missing in the last column"));
        }
        numbers.extend(cells.into_iter().map(|cell| (line, cell)));
    }
    shape.encode(shape.elements(numbers.len())?, |index, scalar| {
        let (line, cell) = numbers[index];
        number::parse(cell, scalar).map_err(|cause| format!("line {line}: {cause}"))
    })
}

/// A spreadsheet's `#N/A` or `#DIV/0!` is no comment, and so is reported as no number.
fn without_comment(line: &str) -> &str {
    const ERRORS: [&str; 7] = ["N/A", "DIV/0!", "NAME?", "NULL!", "NUM!", "REF!", "VALUE!"];
    match line.split_once('#') {
        Some((data, rest)) if !ERRORS.iter().any(|error| rest.starts_with(error)) => data,
        _ => line,
    }
}

/// Splits one row. A comma or semicolon may end it, but may not follow another.
pub(super) fn cells(row: &str) -> Result<Vec<&str>, String> {
    let mut inside = row.split('(').skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    if let Some(lone) = inside.find(|text| !text.is_empty() && !text.contains(is_separator)) {
        return Err(format!("({lone}) could be a negative number; write it without brackets"));
    }
    let row = row.trim_end_matches(is_separator);
    let mut cells = Vec::new();
    for column in row.split([',', ';']).filter(|_| !row.is_empty()) {
        let before = cells.len();
        cells.extend(column.split(is_separator).filter(|cell| !cell.is_empty()));
        if cells.len() == before {
            return Err("a number is missing before a comma or semicolon".into());
        }
    }
    Ok(cells)
}

/// Whether `cell` is not even an attempt at a number.
pub(super) fn is_word(cell: &str) -> bool {
    !cell.starts_with(|c: char| c.is_ascii_digit() || "+-−.".contains(c))
        && number::parse(cell, Scalar::F64).is_err()
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || ",;\"[]()".contains(c)
}

/// Whether every column of `row` starts with a word, as in `x;Sample 2`.
fn is_header(row: &str) -> bool {
    let starts = row.split([',', ';', '\t']);
    starts.filter_map(|column| column.split(is_separator).find(|c| !c.is_empty())).all(is_word)
}

/// UTF-16 after its byte order mark, else UTF-8. Stray bytes can stand in headers and comments.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (units, rest) = bytes.as_chunks();
        let units: Vec<_> = units.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units) + if rest.is_empty() { "" } else { "\u{FFFD}" }
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
    }
}

/// The first text such as `1,5`, unless the file shows that its commas separate numbers.
fn doubtful_comma<'a>(
    shape: Shape,
    header: &str,
    rows: &[(usize, &'a str)],
) -> Option<(usize, &'a str)> {
    let groups = || {
        rows.iter().flat_map(|&(line, row)| {
            let groups = row.split(|c| c != ',' && is_separator(c));
            groups.map(move |group| (line, group.trim_matches(',')))
        })
    };
    let suspect = groups().find(|(_, group)| group.matches(',').count() == 1)?;
    if rows.iter().any(|(_, row)| row.contains([';', '\t', '"'])) {
        return Some(suspect);
    }
    let separates = header.contains(',')
        || !shape.scalars().into_iter().any(Scalar::is_float)
        || groups().any(|(_, group)| group.contains(',') && group.matches([',', '.']).count() > 1)
        || shape.width == 2 && rows.iter().all(|(_, row)| cells(row).is_ok_and(|c| c.len() == 2));
    (!separates).then_some(suspect)
}
