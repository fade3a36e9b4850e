//! The Rust types that match the language's numbers.

use half::f16;
use reknit_ir::Scalar;

/// A number that a buffer can hold.
pub trait Number: Copy {
    /// The language's type for it.
    const SCALAR: Scalar;

    /// Its bits, extended with zeros.
    fn bits(self) -> u64;

    /// The number with the low ones of these bits.
    fn with_bits(bits: u64) -> Self;
}

macro_rules! numbers {
    ($($number:ty: $scalar:ident, $unsigned:ty;)+) => {$(
        impl Number for $number {
            const SCALAR: Scalar = Scalar::$scalar;

            fn bits(self) -> u64 {
                <$unsigned>::from_le_bytes(self.to_le_bytes()).into()
            }

            fn with_bits(bits: u64) -> Self {
                Self::from_le_bytes((bits as $unsigned).to_le_bytes())
            }
        }
    )+};
}

numbers! {
    i32: I32, u32;
    u32: U32, u32;
    f32: F32, u32;
    i64: I64, u64;
    u64: U64, u64;
    f16: F16, u16;
    f64: F64, u64;
    i8: I8, u8;
    u8: U8, u8;
    i16: I16, u16;
    u16: U16, u16;
}

/// The bytes that a scalar takes in a buffer, where `u32` stands in for `bool`.
fn size(scalar: Scalar) -> usize {
    if scalar == Scalar::Bool { 4 } else { scalar.width() as usize / 8 }
}

pub fn pack(scalar: Scalar, bits: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for bits in bits {
        bytes.extend_from_slice(&bits.to_le_bytes()[..size(scalar)]);
    }
    bytes
}

pub fn unpack(scalar: Scalar, bytes: &[u8]) -> Vec<u64> {
    let bits = |bytes: &[u8]| {
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        u64::from_le_bytes(word)
    };
    bytes.chunks(size(scalar)).map(bits).collect()
}
