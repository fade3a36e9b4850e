//! Reads and writes the header of a `.npy` file, in versions 1 to 3 of NumPy's format.
//!
//! After the magic bytes, the version and a length, the header is a Python dictionary:
//!
//! ```text
//! {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
//! ```
//!
//! It is read by recursive descent, in linear time. npyz would do it with a parser of all Python
//! literals, which backtracks for exponential time.

use super::dtype::{DType, Field, Plain, count, tuple};

/// How every `.npy` file starts.
pub(in crate::data) const MAGIC: &[u8] = b"\x93NUMPY";

/// How deep records may nest, and as in NumPy, how many dimensions an array may have.
const MOST_LEVELS: usize = 64;

/// What a file says of its array.
#[derive(Debug, PartialEq)]
pub(super) struct Header {
    pub dtype: DType,
    /// Whether the first index changes fastest.
    pub is_fortran: bool,
    /// The length of each dimension. Their product does not overflow.
    pub shape: Vec<usize>,
}

impl Header {
    /// The header and the bytes after it; `None` if it is damaged.
    pub fn read(file: &[u8]) -> Option<(Self, &[u8])> {
        let file = file.strip_prefix(MAGIC)?;
        let (len, rest) = match *file {
            [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
            [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
            _ => return None,
        };
        let (text, data) = rest.split_at_checked(len as usize)?;
        let text = match file[0] {
            1 | 2 => encoding_rs::mem::decode_latin1(text),
            _ => String::from_utf8_lossy(text),
        };
        let mut parser = Parser { rest: &text };
        let (mut dtype, mut is_fortran, mut shape) = (None, None, None);
        parser.list("{", "}", |parser| {
            let key = parser.string()?;
            parser.take(":")?;
            // An unknown key is an error, and so is one that comes twice.
            let is_new = match key {
                "descr" => dtype.replace(parser.dtype(0)?).is_none(),
                "fortran_order" => is_fortran.replace(parser.boolean()?).is_none(),
                "shape" => shape.replace(parser.shape()?).is_none(),
                _ => false,
            };
            is_new.then_some(())
        })?;
        let header = Self { dtype: dtype?, is_fortran: is_fortran?, shape: shape? };
        if parser.rest.trim().is_empty() { Some((header, data)) } else { None }
    }

    /// The bytes that start a file. They are padded so that the data begins at a multiple of 64.
    pub fn write(&self) -> Vec<u8> {
        let order = if self.is_fortran { "True" } else { "False" };
        let shape = tuple(&self.shape);
        let text =
            format!("{{'descr': {}, 'fortran_order': {order}, 'shape': {shape}, }}", self.dtype);
        // The first version has neither UTF-8 nor room for a long header.
        let (version, width) = if text.is_ascii() && text.len() < 65_000 { (1, 2) } else { (3, 4) };
        let start = MAGIC.len() + 2 + width;
        let len = (start + text.len() + 1).next_multiple_of(64) - start;
        let mut file =
            [MAGIC, &[version, 0], &len.to_le_bytes()[..width], text.as_bytes()].concat();
        file.resize(start + len - 1, b' ');
        file.push(b'\n');
        file
    }
}

/// A parser for the Python literals that a header may hold. Each method gives `None` if the text
/// does not go on as it expects.
struct Parser<'a> {
    /// The text that has not been read yet.
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// Skips white space, and then `word` if that comes next.
    fn take(&mut self, word: &str) -> Option<()> {
        self.rest = self.rest.trim_start();
        self.rest = self.rest.strip_prefix(word)?;
        Some(())
    }

    /// Items between brackets, with commas between them and perhaps after the last.
    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        self.take(open)?;
        let mut items = Vec::new();
        while self.take(close).is_none() {
            items.push(item(self)?);
            if self.take(",").is_none() {
                return self.take(close).map(|()| items);
            }
        }
        Some(items)
    }

    /// What stands between quotes, with its escapes as they are.
    fn string(&mut self) -> Option<&'a str> {
        // Python 2 marks the strings that are Unicode.
        _ = self.take("u");
        let quote = ["'", "\""].into_iter().find(|quote| self.take(quote).is_some())?;
        let mut is_escaped = false;
        let end = self.rest.find(|next: char| {
            let is_end = !is_escaped && quote.starts_with(next);
            is_escaped = !is_escaped && next == '\\';
            is_end
        })?;
        let text = &self.rest[..end];
        self.rest = &self.rest[end + 1..];
        Some(text)
    }

    fn boolean(&mut self) -> Option<bool> {
        if self.take("True").is_some() {
            return Some(true);
        }
        self.take("False")?;
        Some(false)
    }

    fn number(&mut self) -> Option<usize> {
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(|next: char| next.is_ascii_digit());
        let number = text[..text.len() - self.rest.len()].parse().ok();
        // Python 2 marks its long integers, as in `(2L,)`.
        _ = self.take("L");
        number
    }

    fn shape(&mut self) -> Option<Vec<usize>> {
        let shape = self.list("(", ")", Self::number)?;
        (shape.len() <= MOST_LEVELS && count(&shape).is_some()).then_some(shape)
    }

    /// A string such as `'<f4'`, or a list of fields. `depth` counts the records around it.
    fn dtype(&mut self, depth: usize) -> Option<DType> {
        if !self.rest.trim_start().starts_with('[') {
            return plain(self.string()?).map(DType::Plain);
        }
        if depth == MOST_LEVELS {
            return None;
        }
        self.list("[", "]", |parser| parser.field(depth + 1)).map(DType::Record)
    }

    /// `('name', dtype)` or `('name', dtype, shape)`.
    fn field(&mut self, depth: usize) -> Option<Field> {
        let (mut name, mut dtype, mut shape) = (None, None, None);
        self.list("(", ")", |parser| {
            // Each item fills the first part that is still missing.
            match (&name, &dtype, &shape) {
                (None, ..) => name = Some(parser.string()?.into()),
                (_, None, _) => dtype = Some(parser.dtype(depth)?),
                (.., None) => shape = Some(parser.shape()?),
                _ => return None,
            }
            Some(())
        })?;
        Some(Field { name: name?, dtype: dtype?, shape: shape.unwrap_or_default() })
    }
}

/// Reads `<f4` and its like. A date has its unit after that, and an object has no size.
fn plain(text: &str) -> Option<Plain> {
    let mut rest = text.chars();
    let order = rest.next()?;
    let kind = rest.next().filter(char::is_ascii_alphabetic)?;
    let size = match kind {
        'O' => 0,
        'M' | 'm' => rest.as_str().split('[').next()?.parse().ok()?,
        _ => rest.as_str().parse().ok()?,
    };
    let needs_order = "iuf".contains(kind) && size > 1;
    match order {
        '<' | '>' => Some(Plain { order, kind, size }),
        '|' if !needs_order => Some(Plain { order, kind, size }),
        _ => None,
    }
}
