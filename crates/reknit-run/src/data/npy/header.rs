//! The header of a `.npy` file, in versions 1 to 3 of NumPy's format: a Python dictionary.
//!
//! It is read by recursive descent, in linear time. npyz would do it with a parser of all Python
//! literals, which backtracks for exponential time.

use super::dtype::{DType, Field, Plain, count, tuple};

/// How every `.npy` file starts.
pub(in crate::data) const MAGIC: &[u8] = b"\x93NUMPY";

/// How deep records may nest, and as in NumPy, how many dimensions an array may have.
const MOST_LEVELS: usize = 64;

#[derive(Debug, PartialEq)]
pub(super) struct Header {
    pub dtype: DType,
    /// Whether the first index changes fastest.
    pub is_fortran: bool,
    /// Its product does not overflow.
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
        let mut parser = Parser(&text);
        let (mut dtype, mut is_fortran, mut shape) = (None, None, None);
        parser.list("{", "}", |parser| {
            let key = parser.string()?;
            parser.take(":")?;
            let is_new = match key {
                "descr" => dtype.replace(parser.dtype(0)?).is_none(),
                "fortran_order" => is_fortran.replace(parser.truth()?).is_none(),
                "shape" => shape.replace(parser.shape()?).is_none(),
                _ => false,
            };
            is_new.then_some(())
        })?;
        let header = Self { dtype: dtype?, is_fortran: is_fortran?, shape: shape? };
        parser.0.trim().is_empty().then_some((header, data))
    }

    /// The start of a file. Its data then begins at a multiple of 64 bytes.
    pub fn write(&self) -> Vec<u8> {
        let (order, shape) = (if self.is_fortran { "True" } else { "False" }, tuple(&self.shape));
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

/// The text that is left.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn take(&mut self, word: &str) -> Option<()> {
        self.0 = self.0.trim_start();
        self.0 = self.0.strip_prefix(word)?;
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
        let end = self.0.find(|next: char| {
            let is_end = !is_escaped && quote.starts_with(next);
            is_escaped = !is_escaped && next == '\\';
            is_end
        })?;
        let text = &self.0[..end];
        self.0 = &self.0[end + 1..];
        Some(text)
    }

    fn truth(&mut self) -> Option<bool> {
        self.take("True").map(|()| true).or_else(|| self.take("False").map(|()| false))
    }

    fn number(&mut self) -> Option<usize> {
        let text = self.0.trim_start();
        self.0 = text.trim_start_matches(|next: char| next.is_ascii_digit());
        let number = text[..text.len() - self.0.len()].parse().ok();
        // Python 2 marks its long integers, as in `(2L,)`.
        _ = self.take("L");
        number
    }

    fn shape(&mut self) -> Option<Vec<usize>> {
        let shape = self.list("(", ")", Self::number)?;
        (shape.len() <= MOST_LEVELS && count(&shape).is_some()).then_some(shape)
    }

    fn dtype(&mut self, depth: usize) -> Option<DType> {
        if !self.0.trim_start().starts_with('[') {
            return plain(self.string()?).map(DType::Plain);
        } else if depth == MOST_LEVELS {
            return None;
        }
        self.list("[", "]", |parser| parser.field(depth + 1)).map(DType::Record)
    }

    /// `('name', dtype)` or `('name', dtype, shape)`.
    fn field(&mut self, depth: usize) -> Option<Field> {
        let (mut name, mut dtype, mut shape) = (None, None, None);
        self.list("(", ")", |parser| {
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
    let (order, kind) = (rest.next()?, rest.next().filter(char::is_ascii_alphabetic)?);
    let size = match kind {
        'O' => 0,
        'M' | 'm' => rest.as_str().split('[').next()?.parse().ok()?,
        _ => rest.as_str().parse().ok()?,
    };
    let needs_order = "iuf".contains(kind) && size > 1;
    (matches!(order, '<' | '>') || order == '|' && !needs_order).then_some(Plain {
        order,
        kind,
        size,
    })
}
