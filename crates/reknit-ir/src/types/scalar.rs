//! The scalar types, and how their values are held in 64 bits.
//!
//! A value's *bits* are its representation in the type's width, extended with zeros.
//!
//! All that is known of a type comes from its row in [`Scalar::row`]. Code that must treat types
//! apart matches on [`ScalarKind`], or on the type with no wildcard arm, so that the compiler lists
//! the places that a new type concerns.

use super::float16;

/// A type with one component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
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

/// What the bits of a scalar stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarKind {
    /// A truth value.
    Bool,
    /// An integer from 0.
    Unsigned,
    /// An integer in two's complement.
    Signed,
    /// A float of IEEE 754.
    Float,
}

/// What defines a scalar type.
struct Row {
    name: &'static str,
    kind: ScalarKind,
    width: u32,
}

impl Scalar {
    /// Every scalar type, in the order of the discriminants.
    pub const ALL: [Self; 12] = {
        use Scalar::*;
        [Bool, I32, U32, F32, I64, U64, F16, F64, I8, U8, I16, U16]
    };

    const fn row(self) -> Row {
        use ScalarKind::{Bool, Float, Signed, Unsigned};
        match self {
            Self::Bool => Row { name: "bool", kind: Bool, width: 1 },
            Self::I32 => Row { name: "i32", kind: Signed, width: 32 },
            Self::U32 => Row { name: "u32", kind: Unsigned, width: 32 },
            Self::F32 => Row { name: "f32", kind: Float, width: 32 },
            Self::I64 => Row { name: "i64", kind: Signed, width: 64 },
            Self::U64 => Row { name: "u64", kind: Unsigned, width: 64 },
            Self::F16 => Row { name: "f16", kind: Float, width: 16 },
            Self::F64 => Row { name: "f64", kind: Float, width: 64 },
            Self::I8 => Row { name: "i8", kind: Signed, width: 8 },
            Self::U8 => Row { name: "u8", kind: Unsigned, width: 8 },
            Self::I16 => Row { name: "i16", kind: Signed, width: 16 },
            Self::U16 => Row { name: "u16", kind: Unsigned, width: 16 },
        }
    }

    /// The type's name in source.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// What its bits stand for.
    pub const fn kind(self) -> ScalarKind {
        self.row().kind
    }

    /// The width in bits.
    pub const fn width(self) -> u32 {
        self.row().width
    }

    /// The type with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.name() == name)
    }

    /// The type of a kind and a width, if there is one.
    pub fn with(kind: ScalarKind, width: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.kind() == kind && scalar.width() == width)
    }

    /// Whether this is an integer type.
    pub fn is_int(self) -> bool {
        matches!(self.kind(), ScalarKind::Signed | ScalarKind::Unsigned)
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        self.kind() == ScalarKind::Signed
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        self.kind() == ScalarKind::Float
    }

    /// The unsigned type that holds this type's bits. For an `f16` that is `u32`, as `to_bits` gives.
    pub fn unsigned(self) -> Self {
        match self {
            Self::Bool | Self::I32 | Self::U32 | Self::F16 | Self::F32 => Self::U32,
            Self::I64 | Self::U64 | Self::F64 => Self::U64,
            Self::I8 | Self::U8 => Self::U8,
            Self::I16 | Self::U16 => Self::U16,
        }
    }

    /// All of the type's bits set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    /// The least and the greatest value of an integer type.
    pub fn range(self) -> (i128, i128) {
        let mask = i128::from(self.mask());
        if self.is_signed() { (-(mask / 2) - 1, mask / 2) } else { (0, mask) }
    }

    /// The number that an integer's bits stand for.
    pub fn to_int(self, bits: u64) -> i128 {
        if !self.is_signed() {
            return bits.into();
        }
        // Up to the top and down again, which copies the sign.
        let unused = 64 - self.width();
        ((bits << unused) as i64 >> unused).into()
    }

    /// The bits of an integer, wrapped to this type.
    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & self.mask()
    }

    /// The number that a float's bits stand for. A type that is no float is treated as `f64`.
    #[inline]
    pub fn to_float(self, bits: u64) -> f64 {
        match self {
            Self::F16 => float16::to_f64(bits as u16),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the nearest float of this type, or for another type, of the nearest `f64`. All
    /// NaNs give the same bits, because processors differ in the ones that they make.
    #[inline]
    pub fn round(self, value: f64) -> u64 {
        let value = if value.is_nan() { f64::from_bits(0x7FF8 << 48) } else { value };
        match self {
            Self::F16 => float16::from_f64(value).into(),
            Self::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The bits of a small number in this type.
    pub fn number(self, value: i32) -> u64 {
        if self.is_float() { self.round(value.into()) } else { self.wrap(value.into()) }
    }

    /// The shortest text that reads back as the same value.
    pub fn show(self, bits: u64) -> String {
        match self.kind() {
            ScalarKind::Bool => (bits != 0).to_string(),
            ScalarKind::Signed | ScalarKind::Unsigned => self.to_int(bits).to_string(),
            ScalarKind::Float if self.width() <= 32 => format!("{:?}", self.to_float(bits) as f32),
            ScalarKind::Float => format!("{:?}", self.to_float(bits)),
        }
    }
}
