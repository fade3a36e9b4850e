//! Conversions between `f64` and the bits of an `f16`, which has a sign, 5 bits of exponent and 10 of fraction.
//!
//! The crate `half` has these too, and the tests compare with it. But it drops the low half of an `f64` before it
//! rounds, and with what it depends on, it would be a tenth of the first build of a project that includes a kernel.

const SIGN: u16 = 0x8000;
const INFINITY: u16 = 0x7C00;
const QUIET_NAN: u16 = 0x7E00;
const FRACTION_BITS: i32 = 10;
/// The exponent of the least normal number. Subnormal numbers lie as far apart as those with this exponent.
const LEAST_EXPONENT: i32 = -14;

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

pub(super) fn to_f64(bits: u16) -> f64 {
    let field = i32::from((bits & INFINITY) >> FRACTION_BITS);
    let fraction = f64::from(bits & 0x3FF);
    let magnitude = match field {
        0 => fraction * power_of_two(LEAST_EXPONENT - FRACTION_BITS),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * power_of_two(field - 1 + LEAST_EXPONENT - FRACTION_BITS),
    };
    if bits & SIGN == 0 { magnitude } else { -magnitude }
}

/// The nearest `f16`; of two, the even one.
pub(super) fn from_f64(value: f64) -> u16 {
    if value.is_nan() {
        return QUIET_NAN;
    }
    let sign = if value.is_sign_negative() { SIGN } else { 0 };
    // From 2¹⁶ on, all numbers give infinity alike.
    let magnitude = value.abs().min(65536.0);
    let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(LEAST_EXPONENT);
    // This counts the number in units of its last place, with a normal number's leading 1. That adds one to the
    // exponent's field, or two if it has been rounded up to a power of two.
    let units = (magnitude * power_of_two(FRACTION_BITS - exponent)).round_ties_even() as u16;
    sign | ((((exponent - LEAST_EXPONENT) as u16) << FRACTION_BITS) + units)
}

#[cfg(test)]
mod tests {
    use half::f16;

    use super::*;

    #[test]
    fn every_number_converts_as_in_the_crate_half() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (to_f64(bits), f16::from_bits(bits).to_f64());
            if theirs.is_nan() {
                assert!(ours.is_nan() && f16::from_bits(from_f64(ours)).is_nan());
            } else {
                assert_eq!((ours.to_bits(), from_f64(ours)), (theirs.to_bits(), bits));
            }
        }
        for number in [65536.0, 1e30, f32::INFINITY, 1e-30, f32::MIN_POSITIVE] {
            assert_eq!(from_f64(number.into()), f16::from_f32(number).to_bits());
        }
    }

    #[test]
    fn a_number_between_two_goes_to_the_nearer_or_else_the_even() {
        for below in 0..INFINITY {
            let above = below + 1;
            let upper = if above == INFINITY { 65536.0 } else { f16::from_bits(above).to_f64() };
            let middle = (f16::from_bits(below).to_f64() + upper) / 2.0;
            let even = if below % 2 == 0 { below } else { above };
            for (number, nearest) in
                [(middle.next_down(), below), (middle, even), (middle.next_up(), above)]
            {
                assert_eq!(
                    [from_f64(number), from_f64(-number)],
                    [nearest, SIGN | nearest],
                    "{number}"
                );
            }
        }
    }
}
