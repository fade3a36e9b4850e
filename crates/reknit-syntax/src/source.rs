//! Source files, decoded and laid end to end in one text, so that a [`Span`] needs no file number.
//!
//! However a file was saved, its text here is UTF-8 with LF line ends.

use std::fmt;
use std::sync::OnceLock;

use reknit_ir::Span;

use crate::{Diagnostic, library};

/// The size of the largest source file, in bytes.
pub const MAX_SOURCE_BYTES: usize = 64 << 20;

/// The greatest size of all the files of a compilation together, once decoded.
const MAX_TOTAL_BYTES: usize = 256 << 20;

/// The files of one compilation.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// Each file's text and a line end, so that no offset belongs to two files.
    text: String,
    files: Vec<File>,
}

#[derive(Clone, Debug)]
struct File {
    name: Box<str>,
    span: Span,
    /// Where each line starts. It is worked out on demand, since most compilations never ask.
    lines: OnceLock<Vec<u32>>,
}

/// A line of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Line {
    /// Which of the files it is in, counted from 0.
    pub file: usize,
    /// Its number in that file, counted from 1.
    pub number: u32,
    /// Its text, without the line end.
    pub span: Span,
}

/// A place as people name it. It prints as `file:line:column`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// The name that the file was added with.
    pub file: &'a str,
    /// The line, from 1.
    pub line: u32,
    /// The character in the line, from 1.
    pub column: u32,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Sources {
    /// Decodes a file, and gives the span of its text. Bytes that the encoding does not allow
    /// become U+FFFD, so that they may stand in comments.
    #[expect(clippy::result_large_err, reason = "it is called once for a file")]
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<Span, Diagnostic> {
        let refuse = |why: &str| Diagnostic::error(None, format!("`{name}` {why}"));
        if bytes.len() > MAX_SOURCE_BYTES {
            let limit = MAX_SOURCE_BYTES >> 20;
            return Err(refuse(&format!("is larger than the limit of {limit} MiB")));
        }
        if bytes.starts_with(&[0x03, 0x02, 0x23, 0x07]) {
            return Err(refuse("is a SPIR-V module, not source text"));
        }
        // A byte order mark says if it is UTF-16.
        let (mut text, _, _) = encoding_rs::UTF_8.decode(bytes);
        if text.bytes().take(2).any(|byte| byte == 0) {
            let help = "save it as UTF-8, or as UTF-16 with a byte order mark";
            return Err(refuse("is not text in an encoding that reknit reads").help(help));
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        let end = self.text.len() + text.len();
        if end > MAX_TOTAL_BYTES {
            let limit = MAX_TOTAL_BYTES >> 20;
            return Err(refuse(&format!("takes the source files past {limit} MiB in all")));
        }
        let span = Span { start: self.text.len() as u32, end: end as u32 };
        self.text.reserve(text.len() + 1);
        self.text.push_str(&text);
        self.text.push('\n');
        self.files.push(File { name: name.into(), span, lines: OnceLock::new() });
        Ok(span)
    }

    /// The span of each file's text.
    pub fn files(&self) -> impl Iterator<Item = Span> {
        self.files.iter().map(|file| file.span)
    }

    /// The text of a span; empty if the span is neither from these sources nor from the library.
    #[inline]
    pub fn text(&self, span: Span) -> &str {
        let text = self.text.get(span.start as usize..span.end as usize);
        text.or_else(|| library::text(span)).unwrap_or_default()
    }

    /// The text that all spans are in.
    pub(crate) fn all(&self) -> &str {
        &self.text
    }

    /// The name of the file that a span is in.
    pub fn name(&self, span: Span) -> &str {
        let files_before = self.files.partition_point(|file| file.span.start <= span.start);
        self.files[..files_before].last().map_or("", |file| &file.name)
    }

    /// Where a span starts.
    pub fn locate(&self, span: Span) -> Location<'_> {
        let line = self.line(span.start);
        let before = self.text(Span { start: line.span.start, end: self.boundary(span.start) });
        let column = before.chars().count() as u32 + 1;
        Location { file: self.name(span), line: line.number, column }
    }

    /// The line that an offset is in.
    pub(crate) fn line(&self, offset: u32) -> Line {
        let files_before = self.files.partition_point(|file| file.span.start <= offset);
        let Some(file) = self.files[..files_before].last() else {
            return Line { number: 1, ..Line::default() };
        };
        let starts = file.lines.get_or_init(|| {
            let mut starts = vec![file.span.start];
            for (line_end, _) in self.text(file.span).match_indices('\n') {
                starts.push(file.span.start + line_end as u32 + 1);
            }
            starts
        });
        let number = starts.partition_point(|&start| start <= offset);
        let end = starts.get(number).map_or(file.span.end, |next| next - 1);
        let span = Span { start: starts[number - 1], end };
        Line { file: files_before - 1, number: number as u32, span }
    }

    /// The start of the character at an offset.
    pub(crate) fn boundary(&self, offset: u32) -> u32 {
        self.text.floor_char_boundary(offset as usize) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(bytes: &[u8]) -> Result<String, String> {
        let mut sources = Sources::default();
        let span = sources.add("a.rk", bytes).map_err(|error| error.message().to_owned())?;
        Ok(sources.text(span).to_owned())
    }

    #[test]
    fn every_way_to_save_a_file_gives_the_same_text() {
        let clean = "é\n\n𝛼 = 1;\n";
        for end in ["\n", "\r\n", "\r"] {
            let plain = clean.replace('\n', end);
            let marked = format!("\u{FEFF}{plain}");
            let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [plain.into_bytes(), marked.into_bytes(), little, big] {
                assert_eq!(decoded(&bytes).unwrap(), clean);
            }
        }
    }

    #[test]
    fn bad_bytes_are_replaced() {
        assert_eq!(decoded(b"// caf\xE9\nx").unwrap(), "// caf\u{FFFD}\nx");
        assert_eq!(decoded(b"\xFF\xFE\x00\xD8a\x00b").unwrap(), "\u{FFFD}a\u{FFFD}");
    }

    #[test]
    fn what_is_not_source_is_refused() {
        assert!(decoded(b"f\0n\0").unwrap_err().contains("encoding"));
        assert!(decoded(&[3, 2, 0x23, 7]).unwrap_err().contains("SPIR-V"));
        assert!(decoded(&vec![0; MAX_SOURCE_BYTES + 1]).unwrap_err().contains("64 MiB"));
    }

    #[test]
    fn places_count_characters_and_the_end_belongs_to_its_file() {
        let mut sources = Sources::default();
        let a = sources.add("a.rk", "x\n\téé y".as_bytes()).unwrap();
        let empty = sources.add("empty.rk", b"").unwrap();
        let b = sources.add("b.rk", b"\r\nz\r\n").unwrap();
        let place = |start| sources.locate(Span { start, end: start }).to_string();
        let places = [0, 1, a.end - 1, a.end, empty.start, b.start + 1, b.end].map(place);
        assert_eq!(
            places.join(" "),
            "a.rk:1:1 a.rk:1:2 a.rk:2:5 a.rk:2:6 empty.rk:1:1 b.rk:2:1 b.rk:3:1"
        );
    }
}
