//! NumPy's data types, or dtypes, with as much detail as it takes to find the numbers in a record.
//!
//! They print as Python writes them, such as `[('id', '<u4'), ('at', '<f4', (3,))]`. That text goes
//! into the header of a file, and into messages.

use std::fmt;

use reknit_ir::host::Layout;
use reknit_ir::host::Scalar;

use crate::data::shape;

/// A type with no parts, such as `<f4`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Plain {
    /// `<` if the least byte is first, `>` if it is last, and `|` where that means nothing.
    pub order: char,
    /// `i`, `u` and `f` are what reknit has; `V` is padding, and `O` a Python object.
    pub kind: char,
    /// The size in bytes, or for the string type `U`, in characters.
    pub size: usize,
}

impl From<Scalar> for Plain {
    fn from(scalar: Scalar) -> Self {
        let kind = match scalar {
            _ if scalar.is_float() => 'f',
            _ if scalar.is_signed() => 'i',
            _ => 'u',
        };
        let size = shape::size(scalar);
        Self { order: if size == 1 { '|' } else { '<' }, kind, size }
    }
}

impl Plain {
    /// What NumPy's users call it.
    pub fn name(self) -> String {
        let family = match self.kind {
            'i' => "int",
            'u' => "uint",
            'f' => "float",
            'c' => "complex",
            'b' => return "bool".into(),
            _ => return DType::Plain(self).to_string(),
        };
        format!("{family}{}", self.size.saturating_mul(8))
    }
}

/// The type of an array's elements.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum DType {
    Plain(Plain),
    /// Fields with no gaps between them.
    Record(Vec<Field>),
}

/// A field of a record. Padding is a field too, of the kind `V`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub dtype: DType,
    /// If the field is an array, the length of each dimension; empty if it is one value.
    pub shape: Vec<usize>,
}

/// How many elements an array with these lengths has. It is `None` if the product of the lengths
/// other than 0 overflows, so that a caller may safely multiply any of them.
pub(super) fn count(shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(1usize, |all, &len| all.checked_mul(len.max(1)))?;
    Some(shape.iter().product())
}

impl DType {
    /// The dtype of `layout` without its padding. NumPy keeps dimensions apart from the dtype, so
    /// for `[vec3<f32>; 2]` this gives `<f4`, and appends 2 and 3 to `shape`.
    pub fn packed(layout: &Layout, shape: &mut Vec<usize>) -> Self {
        match layout {
            Layout::Scalar(scalar) => Self::Plain((*scalar).into()),
            Layout::Vector(scalar, len) => {
                shape.push(*len as usize);
                Self::Plain((*scalar).into())
            }
            Layout::Array { element, len, .. } => {
                shape.push(len.unwrap_or(0) as usize);
                Self::packed(element, shape)
            }
            Layout::Struct { fields, .. } => {
                let fields = fields.iter().map(|field| {
                    let mut shape = Vec::new();
                    let dtype = Self::packed(&field.layout, &mut shape);
                    Field { name: field.name.clone(), dtype, shape }
                });
                Self::Record(fields.collect())
            }
            _ => unreachable!("{}", shape::UNKNOWN_LAYOUT),
        }
    }

    pub fn holds_objects(&self) -> bool {
        match self {
            Self::Plain(plain) => plain.kind == 'O',
            Self::Record(fields) => fields.iter().any(|field| field.dtype.holds_objects()),
        }
    }

    /// Its size in bytes; `None` if that overflows.
    pub fn size(&self) -> Option<usize> {
        match self {
            Self::Plain(plain) => plain.size.checked_mul(if plain.kind == 'U' { 4 } else { 1 }),
            Self::Record(fields) => fields.iter().try_fold(0usize, |sum, field| {
                sum.checked_add(field.dtype.size()?.checked_mul(count(&field.shape)?)?)
            }),
        }
    }
}

/// Writes lengths as a Python tuple, such as `(2, 3)` or `(2,)`.
pub(super) fn tuple(shape: &[usize]) -> String {
    let lengths: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lengths.join(", "), if shape.len() == 1 { "," } else { "" })
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |Field { name, dtype, shape }: &Field| match shape[..] {
            [] => format!("('{name}', {dtype})"),
            _ => format!("('{name}', {dtype}, {})", tuple(shape)),
        };
        match self {
            Self::Plain(Plain { order, kind, size }) => write!(f, "'{order}{kind}{size}'"),
            Self::Record(all) => {
                write!(f, "[{}]", all.iter().map(show).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
