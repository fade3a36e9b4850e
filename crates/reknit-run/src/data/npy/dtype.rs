//! NumPy's types, as far as they say where the numbers of a record lie. They print as in Python.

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
    /// In bytes, but for `U` in characters.
    pub size: usize,
}

impl From<Scalar> for Plain {
    fn from(scalar: Scalar) -> Self {
        let kind = match scalar {
            _ if scalar.is_float() => 'f',
            _ if scalar.is_signed() => 'i',
            _ => 'u',
        };
        Self { order: '<', kind, size: shape::size(scalar) }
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

#[derive(Clone, Debug, PartialEq)]
pub(super) enum DType {
    Plain(Plain),
    /// Fields with no gaps between them.
    Record(Vec<Field>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub dtype: DType,
    /// The lengths of the array that it is; none if it is one value.
    pub shape: Vec<usize>,
}

/// The elements of an array with these lengths. `None` if the lengths but 0 overflow.
pub(super) fn count(shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(1usize, |all, &len| all.checked_mul(len.max(1)))?;
    Some(shape.iter().product())
}

impl DType {
    /// The type of `layout` without its padding. The lengths of the arrays and the vector that
    /// it is are added to `shape`.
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

    /// Its bytes; `None` if they overflow.
    pub fn size(&self) -> Option<usize> {
        match self {
            Self::Plain(plain) => plain.size.checked_mul(if plain.kind == 'U' { 4 } else { 1 }),
            Self::Record(fields) => fields.iter().try_fold(0usize, |sum, field| {
                sum.checked_add(field.dtype.size()?.checked_mul(count(&field.shape)?)?)
            }),
        }
    }
}

/// Lengths as a tuple.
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
