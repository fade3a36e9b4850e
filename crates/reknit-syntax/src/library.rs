//! The standard library: the files under `std/`, which are written in reknit and built into the
//! compiler.
//!
//! A program pays only for what it uses. A file is parsed only if the program has one of the names
//! that the file defines, and the checker then looks only at the functions that are called.
//!
//! The files are not among a program's [`Sources`](crate::Sources). Their spans lie in a range of
//! their own, above those of any program. No diagnostic and no instruction keeps such a span: each
//! gets that of the program's call instead.

use reknit_ir::Span;

/// A file of the library, which is a module of `std`.
pub struct File {
    /// The name of the module.
    pub module: &'static str,
    pub text: &'static str,
    /// A program that has one of these words may need the file.
    pub names: &'static str,
    /// The modules that it needs itself.
    pub needs: &'static [&'static str],
}

macro_rules! file {
    ($module:literal, $needs:expr, $names:literal) => {
        File {
            module: $module,
            text: include_str!(concat!("../std/", $module, ".rk")),
            names: $names,
            needs: &$needs,
        }
    };
}

/// Every file, each before those that it needs.
pub const FILES: &[File] = &[
    file!("checked", ["option", "wrapping"], "checked_add checked_sub checked_mul checked_div"),
    file!(
        "wrapping",
        ["num"],
        "wrapping_add wrapping_sub wrapping_mul wrapping_neg \
        overflowing_add overflowing_sub overflowing_mul saturating_add saturating_sub saturating_mul"
    ),
    file!(
        "integer",
        ["num"],
        "pow div_ceil next_multiple_of div_euclid rem_euclid abs_diff \
        unsigned_abs signum is_power_of_two next_power_of_two ilog2 count_zeros swap_bytes"
    ),
    file!(
        "float",
        ["num"],
        "powi powf ln recip mul_add copysign hypot sin_cos to_radians \
        to_degrees is_finite is_infinite signum div_euclid rem_euclid"
    ),
    file!("slice", ["num"], "swap fill is_empty"),
    file!("num", ["cmp", "default"], "num Number Integer Float"),
    file!("option", ["cmp", "default"], "option Option Some None then then_some"),
    file!("array", [], "array from_fn map"),
    file!("mem", [], "mem"),
    file!("ops", [], "ops"),
    file!("cmp", [], "cmp PartialEq Eq PartialOrd Ord eq ne"),
    file!("default", [], "default Default"),
    file!("convert", [], "convert From Into from into"),
    file!("clone", [], "clone Clone"),
    file!("marker", [], "marker Copy Sized Send Sync"),
    file!("fmt", [], "fmt Debug"),
    file!("f32", [], "consts"),
    file!("f64", [], "consts"),
];

/// Where the first file begins. It is above the limit for all of a program's files together.
const START: u32 = 1 << 30;

/// How far apart the files begin.
const STRIDE: u32 = 1 << 20;

/// Whether a span is in a file of the library.
pub fn is_in_library(span: Span) -> bool {
    span.start >= START
}

/// The span of the file at this position in [`FILES`].
pub(crate) fn span_of(position: usize) -> Span {
    let start = START + STRIDE * position as u32;
    Span { start, end: start + FILES[position].text.len() as u32 }
}

/// The text of a span, if it is in the library.
#[cold]
pub(crate) fn text(span: Span) -> Option<&'static str> {
    let file = FILES.get((span.start.checked_sub(START)? / STRIDE) as usize)?;
    file.text.get((span.start % STRIDE) as usize..(span.end % STRIDE) as usize)
}

/// The positions in [`FILES`] of the files that a program needs. `has_name` tells its names.
pub(crate) fn needed(has_name: impl Fn(&str) -> bool) -> Vec<usize> {
    let mut positions = Vec::new();
    let mut wanted = Vec::new();
    for (position, file) in FILES.iter().enumerate() {
        if wanted.contains(&file.module) || file.names.split(' ').any(&has_name) {
            positions.push(position);
            wanted.extend(file.needs);
        }
    }
    positions
}

#[cfg(test)]
mod tests {
    use super::FILES;

    #[test]
    fn a_file_comes_before_those_that_it_needs() {
        for (position, file) in FILES.iter().enumerate() {
            for &needed in file.needs {
                assert!(
                    FILES[position + 1..].iter().any(|later| later.module == needed),
                    "{needed}"
                );
            }
        }
    }

    /// The methods of other files are reached through a type or a trait that the program must name.
    #[test]
    fn each_method_of_numbers_and_slices_loads_its_file() {
        let mut count = 0;
        for file in FILES {
            if !["checked", "wrapping", "integer", "float", "slice"].contains(&file.module) {
                continue;
            }
            for rest in file.text.split("pub fn ").skip(1) {
                let method = rest.split(['(', '<']).next().unwrap();
                assert!(file.names.split(' ').any(|name| name == method), "{method}");
                count += 1;
            }
        }
        assert!(count > 40, "{count}");
    }
}
