//! Rounds to `f16`, and gets at the bits of one, with only the instructions that every device has.
//!
//! An `f32` holds each `f16` exactly. `pack2x16float` may round either way, so it is given only such exact
//! values, and the rounding is spelt out here.

use reknit_ir::{Args, Builder, Op, Prim, Scalar, Type, Value};

/// The bits that an `f32` has beyond an `f16`'s in its fraction.
const EXTRA_BITS: u64 = 13;

fn bits_of(number: f32) -> u64 {
    number.to_bits().into()
}

/// The `f32` that holds the `f16` nearest to a number. A tie goes to the even one.
pub(super) fn round(b: &mut Builder, number: Value) -> Value {
    use Prim::*;
    let single = to_single(b, number);
    let ty = b.ty(single);
    let bits = b.to_bits(single);
    let size = b.binary_with(And, bits, 0x7FFF_FFFF);
    let sign = b.binary(Xor, bits, size);

    // Adding just under half of the last place carries into it from above a tie. If that place is odd, one
    // more makes it carry from the tie too.
    let last_place = b.binary_with(Shr, size, EXTRA_BITS);
    let is_odd = b.binary_with(And, last_place, 1);
    let raised = b.binary_with(Add, size, (1 << (EXTRA_BITS - 1)) - 1);
    let raised = b.binary(Add, raised, is_odd);
    let mut rounded = b.binary_with(And, raised, u64::MAX << EXTRA_BITS);

    // Below 2^-14 an `f16` is a multiple of 2^-24, and has fewer digits.
    let magnitude = b.inst(Op::FromBits, ty, &[size]);
    let steps = b.binary_with(Mul, magnitude, bits_of(16_777_216.0));
    let steps = b.prim(Round, &[steps]);
    let small = b.binary_with(Mul, steps, bits_of(1.0 / 16_777_216.0));
    let small = b.to_bits(small);
    let is_small = b.binary_with(Lt, size, bits_of(1.0 / 16_384.0));
    rounded = b.select(is_small, small, rounded);

    // From halfway past the greatest `f16` it is infinite, and a NaN stays one.
    let infinity = bits_of(f32::INFINITY);
    for (least, result) in
        [(bits_of(65_520.0), infinity), (infinity + 1, Scalar::F32.round(f64::NAN))]
    {
        let is_beyond = b.binary_with(Ge, size, least);
        let result = b.bits(b.ty(size), result);
        rounded = b.select(is_beyond, result, rounded);
    }
    let signed = b.binary(Or, rounded, sign);
    b.inst(Op::FromBits, ty, &[signed])
}

/// An `f32` that rounds to the same `f16` as a number does.
fn to_single(b: &mut Builder, number: Value) -> Value {
    let ty = b.ty(number);
    let single = b.convert(number, ty.with(Scalar::F32));
    // An integer that an `f32` cannot hold is far beyond the greatest `f16`.
    if ty.scalar() != Some(Scalar::F64) {
        return single;
    }
    // An `f64` just off a tie could be rounded to that tie. So of its two neighbours it gets the one whose
    // last bit is set, which is no tie. That is *rounding to odd* (Boldo and Melquiond, 2008).
    let back = b.convert(single, ty);
    let [size, back_size] = [number, back].map(|value| b.prim(Prim::Abs, &[value]));
    let bits = b.to_bits(single);
    let [went_up, is_inexact] = [Prim::Gt, Prim::Ne].map(|comparison| {
        let holds = b.binary(comparison, back_size, size);
        b.convert(holds, ty.with(Scalar::U32))
    });
    let below = b.binary(Prim::Sub, bits, went_up);
    let odd = b.binary(Prim::Or, below, is_inexact);
    b.inst(Op::FromBits, ty.with(Scalar::F32), &[odd])
}

/// The bits of each component of an `f16`, or of the `f32` that holds one.
pub(super) fn to_bits(b: &mut Builder, half: Value) -> Value {
    let single = b.convert(half, b.ty(half).with(Scalar::F32));
    let zero = b.bits(Type::F32, 0);
    let mut words = Args::new();
    for component in b.components(single) {
        let pair = b.vector(&[component, zero]);
        words.push(b.prim(Prim::PackHalves, &[pair]));
    }
    b.vector(&words)
}

/// The `f16` in the low half of each component, as a float of type `ty`.
pub(super) fn from_bits(b: &mut Builder, bits: Value, ty: Type) -> Value {
    let mut singles = Args::new();
    for word in b.components(bits) {
        let pair = b.prim(Prim::UnpackHalves, &[word]);
        singles.push(b.inst(Op::Extract(0), Type::F32, &[pair]));
    }
    let single = b.vector(&singles);
    b.convert(single, ty)
}
