//! Reads number literals, which are spelled as in Rust.

use std::borrow::Cow;
use std::num::IntErrorKind;

use reknit_ir::{Scalar, Span};

use crate::Diagnostic;
use crate::ast::{ExprKind, scalar_named};

/// The expression for the text of a number, which stands at `span`.
pub fn read(text: &str, span: Span) -> Result<ExprKind<'static>, Box<Diagnostic>> {
    match read_plain(text.as_bytes()) {
        Some(kind) => Ok(kind),
        None => read_any(text, span),
    }
}

/// Reads what most numbers are: a few digits, with or without a point. Compared with [`read_any`]
/// alone, this saves two or three percent of a whole compilation.
fn read_plain(text: &[u8]) -> Option<ExprKind<'static>> {
    if text.len() > 15 {
        return None;
    }
    // The number is `digits / scale`.
    let mut digits = 0;
    let mut scale = None;
    for &byte in text {
        match byte {
            b'0'..=b'9' => {
                digits = digits * 10 + u64::from(byte - b'0');
                scale = scale.map(|scale: u64| scale * 10);
            }
            b'.' => scale = Some(1),
            _ => return None,
        }
    }
    match scale {
        None => Some(ExprKind::Int { value: digits, suffix: None }),
        // Both are exact as `f32`s, so each quotient is rounded once (Clinger, 1990).
        Some(scale) if digits.max(scale) < 1 << 24 => Some(ExprKind::Float {
            wide: digits as f64 / scale as f64,
            narrow: digits as f32 / scale as f32,
            suffix: None,
        }),
        Some(_) => None,
    }
}

/// Reads any number: with underscores, a radix, an exponent or a suffix.
fn read_any(text: &str, span: Span) -> Result<ExprKind<'static>, Box<Diagnostic>> {
    let text: Cow<str> =
        if text.contains('_') { text.replace('_', "").into() } else { text.into() };
    let (radix, rest) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'o', ..] => (8, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        _ => (10, &text[..]),
    };
    let is_digit = |c: char| match radix {
        16 => c.is_ascii_hexdigit(),
        _ => c.is_ascii_digit() || radix == 10 && ".eE+-".contains(c),
    };
    let (digits, suffix) = rest.split_at(rest.find(|c| !is_digit(c)).unwrap_or(rest.len()));
    let has_fraction = radix == 10 && !digits.bytes().all(|byte| byte.is_ascii_digit());
    let scalar = scalar_named(suffix).filter(|scalar| match scalar.is_float() {
        true => radix == 10,
        false => scalar.is_int() && !has_fraction,
    });
    if scalar.is_none() && !suffix.is_empty() {
        return Err(wrong_suffix(&text[..text.len() - suffix.len()], suffix, span).into());
    }
    let malformed = || Diagnostic::error(span, "this is not a number").into();
    if has_fraction || scalar.is_some_and(Scalar::is_float) {
        let (Ok(wide), Ok(narrow)) = (digits.parse(), digits.parse()) else {
            return Err(malformed());
        };
        return Ok(ExprKind::Float { wide, narrow, suffix: scalar });
    }
    match u64::from_str_radix(digits, radix) {
        Ok(value) => Ok(ExprKind::Int { value, suffix: scalar }),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            Err(Diagnostic::error(span, "this literal does not fit any integer type").into())
        }
        Err(_) => Err(malformed()),
    }
}

/// The error for a suffix that is no type of the number `bare`. It knows those of C and WGSL.
fn wrong_suffix(bare: &str, suffix: &str, span: Span) -> Diagnostic {
    let error = Diagnostic::error(span, "this number has a suffix that is not its type");
    let meant = match suffix.to_ascii_lowercase().as_str() {
        "u" => "u32",
        "i" => "i32",
        "f" => "f32",
        "h" | "hf" => "f16",
        "lf" => "f64",
        "l" | "ll" | "li" => "i64",
        "ul" | "ull" | "lu" => "u64",
        _ => {
            let help =
                "integers take `i8` to `i64`, or `u8` to `u64`; floats `f16`, `f32` or `f64`";
            return error.help(help);
        }
    };
    error.help(format!("write `{bare}{meant}`, or just `{bare}`"))
}
