//! Converts between byte offsets and the protocol's positions, which count lines and UTF-16 units.
//!
//! A position means the same whether lines end in LF or CRLF. So the compiler's text, which has only LF, gives
//! positions that are right for the editor's.

use std::ops;

use gen_lsp_types::{Position, Range, TextEdit};

/// A text, with where each of its lines starts.
pub struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let bytes = text.as_bytes();
        let mut starts = vec![0];
        for (at, &byte) in bytes.iter().enumerate() {
            if byte == b'\n' || byte == b'\r' && bytes.get(at + 1) != Some(&b'\n') {
                starts.push(at + 1);
            }
        }
        Self { text, starts }
    }

    /// A position beyond the end of its line, or of the text, stands for that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.starts.get(position.line as usize) else { return self.text.len() };
        let mut units = 0;
        for (at, character) in self.text[start..].char_indices() {
            units += character.len_utf16();
            if units > position.character as usize || matches!(character, '\r' | '\n') {
                return start + at;
            }
        }
        self.text.len()
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        let character = self.text[self.starts[line]..offset].encode_utf16().count();
        Position { line: line as u32, character: character as u32 }
    }

    pub fn range(&self, bytes: ops::Range<usize>) -> Range {
        Range { start: self.position(bytes.start), end: self.position(bytes.end) }
    }

    pub fn bytes(&self, range: Range) -> ops::Range<usize> {
        let start = self.offset(range.start);
        start..self.offset(range.end).max(start)
    }
}

/// A text after some edits that do not overlap.
pub fn edited(text: &str, edits: &[TextEdit]) -> String {
    let lines = Lines::new(text);
    let mut edits: Vec<_> =
        edits.iter().map(|edit| (lines.bytes(edit.range), &edit.new_text)).collect();
    edits.sort_by_key(|(bytes, _)| bytes.start);
    let mut text = text.to_owned();
    for (bytes, new_text) in edits.into_iter().rev() {
        text.replace_range(bytes, new_text);
    }
    text
}

/// Whether a character may be a part of a name.
pub fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_utf16_units_under_every_line_end() {
        let lines = Lines::new("é𝛼x\r\ny\rz\n");
        let at = |line, character| Position { line, character };
        for (offset, position) in
            [(2, at(0, 1)), (6, at(0, 3)), (9, at(1, 0)), (11, at(2, 0)), (13, at(3, 0))]
        {
            assert_eq!(lines.position(offset), position);
            assert_eq!(lines.offset(position), offset);
        }
        // Inside a pair of surrogates, beyond a line, and beyond the text.
        assert_eq!(
            [at(0, 2), at(0, 99), at(9, 0)].map(|position| lines.offset(position)),
            [2, 7, 13]
        );
    }
}
