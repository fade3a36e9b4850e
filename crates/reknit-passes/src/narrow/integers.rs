//! The arithmetic of narrow integers, on the 32-bit integers that stand for them.
//!
//! Such a stand-in is always the same number as its narrow value. So comparisons need no change, and most
//! operations only need their result [cut](wrap) to size.

use reknit_ir::{Builder, Prim, Scalar, Type, Value};

/// The number of type `narrow` that has the low bits of a 32-bit integer.
fn wrap(b: &mut Builder, value: Value, narrow: Scalar) -> Value {
    if !narrow.is_signed() {
        return b.binary_with(Prim::And, value, narrow.mask());
    }
    // Up to the top and down again, which copies the sign.
    let unused = u64::from(32 - narrow.width());
    let top = b.binary_with(Prim::Shl, value, unused);
    b.binary_with(Prim::Shr, top, unused)
}

/// The number of type `narrow` that is nearest to a 32-bit integer.
fn saturate(b: &mut Builder, value: Value, narrow: Scalar) -> Value {
    let (least, most) = narrow.range();
    let capped = b.binary_with(Prim::Min, value, most as u64);
    if narrow.is_signed() { b.binary_with(Prim::Max, capped, least as u64) } else { capped }
}

/// `value as to`, where the value was of the type `from`, and `wide` stands for the result's.
pub(super) fn convert(
    b: &mut Builder,
    value: Value,
    from: Scalar,
    to: Scalar,
    wide: Type,
) -> Value {
    let converted = b.convert(value, wide);
    if from.is_float() {
        return saturate(b, converted, to);
    }
    let ((from_least, from_most), (least, most)) = (from.range(), to.range());
    if least <= from_least && from_most <= most { converted } else { wrap(b, converted, to) }
}

/// An operation whose first argument was of the type `narrow`.
pub(super) fn prim(b: &mut Builder, prim: Prim, narrow: Scalar, args: &[Value]) -> Value {
    use Prim::*;
    let x = args[0];
    let width = u64::from(narrow.width());
    // Its own bits alone, without the copies of a sign.
    let own_bits = |b: &mut Builder| b.binary_with(And, x, narrow.mask());
    let amount = |b: &mut Builder, written: Value| b.binary_with(And, written, width - 1);
    let result = match prim {
        // These give no number that the narrow type lacks.
        Eq | Ne | Lt | Le | Gt | Ge | And | Or | Xor | Rem | Min | Max | Clamp | Sign | Select => {
            return b.prim(prim, args);
        }
        Shr => {
            let amount = amount(b, args[1]);
            return b.binary(Shr, x, amount);
        }
        MulHigh => {
            let product = b.binary(Mul, x, args[1]);
            return b.binary_with(Shr, product, width);
        }
        ReverseBits => {
            let reversed = b.prim(prim, &[x]);
            return b.binary_with(Shr, reversed, 32 - width);
        }
        CountOnes => {
            let bits = own_bits(b);
            return b.prim(prim, &[bits]);
        }
        LeadingZeros => {
            let bits = own_bits(b);
            let count = b.prim(prim, &[bits]);
            return b.binary_with(Sub, count, 32 - width);
        }
        TrailingZeros => {
            let with_end = b.binary_with(Or, x, 1 << width);
            return b.prim(prim, &[with_end]);
        }
        // The lowest lane gets an end of the wide type's range.
        SubgroupExclusiveMin | SubgroupExclusiveMax => {
            let scanned = b.prim(prim, args);
            return saturate(b, scanned, narrow);
        }
        Shl => {
            let amount = amount(b, args[1]);
            b.binary(Shl, x, amount)
        }
        RotateLeft | RotateRight => {
            let whole = b.bits(b.ty(x), width);
            let opposite = b.binary(Sub, whole, args[1]);
            let [left, right] =
                if prim == RotateLeft { [args[1], opposite] } else { [opposite, args[1]] };
            let (bits, left, right) = (own_bits(b), amount(b, left), amount(b, right));
            let (high, low) = (b.binary(Shl, bits, left), b.binary(Shr, bits, right));
            b.binary(Or, high, low)
        }
        _ => b.prim(prim, args),
    };
    wrap(b, result, narrow)
}
