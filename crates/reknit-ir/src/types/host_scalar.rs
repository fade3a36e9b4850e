//! The scalar types as the library's users see them.
//!
//! The compiler's own [`super::Scalar`] is matched exhaustively, and gains variants and methods
//! freely. This one is a promise: it may gain variants, and nothing else about it changes.

use super::Scalar as Inner;

/// A type with one component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Scalar {
    Bool,
    I32,
    U32,
    F32,
    I64,
    U64,
    F16,
    F64,
    I8,
    U8,
    I16,
    U16,
}

#[doc(hidden)]
impl From<Inner> for Scalar {
    fn from(scalar: Inner) -> Self {
        match scalar {
            Inner::Bool => Self::Bool,
            Inner::I32 => Self::I32,
            Inner::U32 => Self::U32,
            Inner::F32 => Self::F32,
            Inner::I64 => Self::I64,
            Inner::U64 => Self::U64,
            Inner::F16 => Self::F16,
            Inner::F64 => Self::F64,
            Inner::I8 => Self::I8,
            Inner::U8 => Self::U8,
            Inner::I16 => Self::I16,
            Inner::U16 => Self::U16,
        }
    }
}

impl Scalar {
    /// The types of the first release, in the order of the discriminants. The length of the array
    /// is a part of the API, so later types are not added to it.
    pub const ALL: [Self; 8] =
        [Self::Bool, Self::I32, Self::U32, Self::F32, Self::I64, Self::U64, Self::F16, Self::F64];

    /// The compiler's own type. It is not a stable API.
    #[doc(hidden)]
    pub fn inner(self) -> Inner {
        match self {
            Self::Bool => Inner::Bool,
            Self::I32 => Inner::I32,
            Self::U32 => Inner::U32,
            Self::F32 => Inner::F32,
            Self::I64 => Inner::I64,
            Self::U64 => Inner::U64,
            Self::F16 => Inner::F16,
            Self::F64 => Inner::F64,
            Self::I8 => Inner::I8,
            Self::U8 => Inner::U8,
            Self::I16 => Inner::I16,
            Self::U16 => Inner::U16,
        }
    }

    /// The type's name in source.
    pub fn name(self) -> &'static str {
        self.inner().name()
    }

    /// The type with this name.
    pub fn named(name: &str) -> Option<Self> {
        Inner::named(name).map(Self::from)
    }

    /// The width in bits.
    pub fn width(self) -> u32 {
        self.inner().width()
    }

    /// Whether this is an integer type.
    pub fn is_int(self) -> bool {
        self.inner().is_int()
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        self.inner().is_signed()
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        self.inner().is_float()
    }

    /// The unsigned type that holds this type's bits. It is as wide, but `u32` for `bool` and `f16`.
    pub fn unsigned(self) -> Self {
        self.inner().unsigned().into()
    }

    /// All of the type's bits set.
    pub fn mask(self) -> u64 {
        self.inner().mask()
    }

    /// The least and the greatest value of an integer type.
    pub fn range(self) -> (i128, i128) {
        self.inner().range()
    }

    /// The number that an integer's bits stand for.
    pub fn to_int(self, bits: u64) -> i128 {
        self.inner().to_int(bits)
    }

    /// The bits of an integer, wrapped to this type.
    pub fn wrap(self, value: i128) -> u64 {
        self.inner().wrap(value)
    }

    /// The number that a float's bits stand for.
    pub fn to_float(self, bits: u64) -> f64 {
        self.inner().to_float(bits)
    }

    /// The bits of the nearest float of this type. All NaNs give the same bits.
    pub fn round(self, value: f64) -> u64 {
        self.inner().round(value)
    }

    /// The bits of a small number in this type.
    pub fn number(self, value: i32) -> u64 {
        self.inner().number(value)
    }

    /// The shortest text that reads back as the same value.
    pub fn show(self, bits: u64) -> String {
        self.inner().show(bits)
    }
}
