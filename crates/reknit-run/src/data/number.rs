//! Reads one number from text, as the bits of a scalar type.
//!
//! It takes `1_000`, `1.5E3`, `inf`, `NaN` and Unicode's minus sign, and for an integer also `0xff`
//! and `0b101`. A number that is out of the type's range is an error, and is never wrapped.

use std::borrow::Cow;

use reknit_ir::host::Scalar;

use super::quote;

/// Reads a number that `scalar` can hold. Floats are rounded; integers must be exact.
pub(super) fn parse(text: &str, scalar: Scalar) -> Result<u64, String> {
    // A file may have millions of numbers, nearly all of which need no copy.
    let plain = if text.contains(|c: char| c == '_' || c == '−' || c.is_ascii_uppercase()) {
        Cow::Owned(text.replace('_', "").replace('−', "-").to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    };
    let (negative, magnitude) = match plain.strip_prefix('-') {
        Some(magnitude) => (true, magnitude),
        None => (false, plain.strip_prefix('+').unwrap_or(&plain)),
    };
    let (digits, radix) = match magnitude.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (magnitude, 10),
    };
    let whole = !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix));
    if whole && !scalar.is_float() {
        // The digits are valid, so this fails only by overflow, which is out of every type's range.
        let value = i128::from_str_radix(digits, radix).unwrap_or(i128::MAX);
        return integer(if negative { -value } else { value }, scalar, text);
    }

    let value: f64 = plain.parse().map_err(|_| format!("{} is not a number", quote(text)))?;
    if !scalar.is_float() {
        // NumPy's `savetxt` writes even integers as 1.000e+00. Past 2^53 that form drops digits.
        if value.fract() != 0.0 || value.abs() >= 2f64.powi(53) {
            return Err(format!("{} is not an exact `{}`", quote(text), scalar.name()));
        }
        return integer(value as i128, scalar, text);
    }
    // Rounding through f64 would round twice.
    let single = if scalar == Scalar::F32 { plain.parse::<f32>().ok() } else { None };
    let bits = scalar.round(single.map_or(value, f64::from));
    if scalar.to_float(bits).is_infinite() && !magnitude.starts_with("inf") {
        return Err(format!("{} is too large for `{}`", quote(text), scalar.name()));
    }
    Ok(bits)
}

/// The bits of the number `index` itself, which is what `iota:N` has at that index. An integer wraps around.
#[inline]
pub(super) fn nth(index: usize, scalar: Scalar) -> Result<u64, String> {
    if !scalar.is_float() {
        return Ok(scalar.wrap(index as i128));
    }
    let bits = scalar.round(index as f64);
    // No other float is too small for an index.
    if scalar == Scalar::F16 && scalar.to_float(bits).is_infinite() {
        return Err(format!("{index} is too large for `{}`", scalar.name()));
    }
    Ok(bits)
}

/// The bits of an integer, if `scalar` can hold it. `text` is how the user wrote it.
fn integer(value: i128, scalar: Scalar, text: &str) -> Result<u64, String> {
    let (least, most) = scalar.range();
    if (least..=most).contains(&value) {
        Ok(scalar.wrap(value))
    } else {
        Err(format!("{} is outside `{}`, which is {least} to {most}", quote(text), scalar.name()))
    }
}
