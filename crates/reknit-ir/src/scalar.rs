//! The scalar types, and how their values are held in 64 bits.
//!
//! A value's *bits* are its representation in the type's width, extended with zeros.

use half::f16;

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
}

impl Scalar {
    /// Every scalar type, in the order of the discriminants.
    pub const ALL: [Self; 8] =
        [Self::Bool, Self::I32, Self::U32, Self::F32, Self::I64, Self::U64, Self::F16, Self::F64];

    /// The type's name in source.
    pub fn name(self) -> &'static str {
        ["bool", "i32", "u32", "f32", "i64", "u64", "f16", "f64"][self as usize]
    }

    /// The type with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.name() == name)
    }

    /// The width in bits.
    pub fn width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::F16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 => 64,
        }
    }

    /// Whether this is an integer type.
    pub fn is_int(self) -> bool {
        matches!(self, Self::I32 | Self::U32 | Self::I64 | Self::U64)
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The unsigned type that holds this type's bits: `u32`, or `u64` for 64-bit types.
    pub fn unsigned(self) -> Self {
        if self.width() == 64 { Self::U64 } else { Self::U32 }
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
        match self {
            Self::I32 => (bits as i32).into(),
            Self::I64 => (bits as i64).into(),
            _ => bits.into(),
        }
    }

    /// The bits of an integer, wrapped to this type.
    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & self.mask()
    }

    /// The number that a float's bits stand for.
    pub fn to_float(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64_const(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the nearest float of this type. All NaNs give the same bits, because
    /// processors differ in the ones that they make.
    pub fn round(self, value: f64) -> u64 {
        let value = if value.is_nan() { f64::from_bits(0x7FF8 << 48) } else { value };
        match self {
            Self::F16 => f16::from_f64_const(value).to_bits().into(),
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
        match self {
            Self::Bool => (bits != 0).to_string(),
            Self::F16 | Self::F32 => format!("{:?}", self.to_float(bits) as f32),
            Self::F64 => format!("{:?}", self.to_float(bits)),
            _ => self.to_int(bits).to_string(),
        }
    }
}
