//! Sets of scalar types, such as those that an operator takes.

use super::{Scalar, ScalarKind};

/// A set of scalar types, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Class(u32);

impl Class {
    /// `bool`.
    pub const BOOL: Self = Self::of_kind(ScalarKind::Bool);
    /// The integers that have a sign.
    pub const SIGNED_INT: Self = Self::of_kind(ScalarKind::Signed);
    /// The integers.
    pub const INT: Self = Self::SIGNED_INT.or(Self::of_kind(ScalarKind::Unsigned));
    /// The floats for which devices have exponential and trigonometric functions.
    pub const NARROW_FLOAT: Self = Self::only(Scalar::F16).or(Self::only(Scalar::F32));
    /// The floats.
    pub const FLOAT: Self = Self::of_kind(ScalarKind::Float);
    /// Integers and floats.
    pub const NUMBER: Self = Self::INT.or(Self::FLOAT);
    /// The numbers that have a sign.
    pub const SIGNED: Self = Self::SIGNED_INT.or(Self::FLOAT);
    /// Integers and `bool`.
    pub const BITS: Self = Self::INT.or(Self::BOOL);
    /// The integers of 8 and 16 bits.
    pub const NARROW_INT: Self = Self::of(&[Scalar::I8, Scalar::U8, Scalar::I16, Scalar::U16]);
    /// The numbers of 8 and 16 bits, which not every device has.
    pub const NARROW: Self = Self::NARROW_INT.or(Self::only(Scalar::F16));
    /// The integers of 32 bits.
    pub const WORD: Self = Self::of(&[Scalar::I32, Scalar::U32]);
    /// The integers that atomics take.
    pub const ATOMIC: Self = Self::WORD.or(Self::of(&[Scalar::I64, Scalar::U64]));
    /// `u32` alone.
    pub const U32: Self = Self::only(Scalar::U32);
    /// `f32` alone.
    pub const F32: Self = Self::only(Scalar::F32);
    /// Every scalar.
    pub const ANY: Self = Self::NUMBER.or(Self::BOOL);

    /// The set with just this type.
    pub const fn only(scalar: Scalar) -> Self {
        Self(1 << scalar as u32)
    }

    /// The set with just these types.
    const fn of(scalars: &[Scalar]) -> Self {
        match scalars {
            [] => Self(0),
            [first, rest @ ..] => Self::only(*first).or(Self::of(rest)),
        }
    }

    /// All types of a kind. A `const fn` has neither `for` nor `==` on an enum.
    const fn of_kind(kind: ScalarKind) -> Self {
        let mut class = Self(0);
        let mut index = 0;
        while index < Scalar::ALL.len() {
            if Scalar::ALL[index].kind() as u8 == kind as u8 {
                class = class.or(Self::only(Scalar::ALL[index]));
            }
            index += 1;
        }
        class
    }

    /// The types in either set.
    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether every type of another set is in this one.
    pub fn includes(self, other: Self) -> bool {
        self.or(other) == self
    }

    /// Whether some type is in both sets.
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether the type is in the set.
    pub fn contains(self, scalar: Scalar) -> bool {
        self.0 & Self::only(scalar).0 != 0
    }
}
