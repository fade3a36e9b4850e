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
    /// Whether the items with those names need no `use`. To a program they are then like built-ins.
    pub is_global: bool,
    /// Whether only a path leads to its items, so that a program needs it only if it also has `std` or `core`.
    /// Nearly every program has the word `workgroup`.
    pub needs_path: bool,
}

macro_rules! file {
    (global $module:literal, $needs:expr, $names:literal) => {
        File { is_global: true, ..file!($module, $needs, $names) }
    };
    (by path $module:literal, $needs:expr) => {
        File { needs_path: true, ..file!($module, $needs, $module) }
    };
    ($module:literal, $needs:expr, $names:literal) => {
        File {
            module: $module,
            text: include_str!(concat!("../std/", $module, ".rk")),
            names: $names,
            needs: &$needs,
            is_global: false,
            needs_path: false,
        }
    };
}

/// Every file, each before those that it needs.
pub const FILES: &[File] = &[
    file!(by path "device", ["workgroup", "integer"]),
    file!(by path "workgroup", ["num"]),
    file!(by path "subgroup", ["vector", "array"]),
    file!(by path "random", []),
    file!(
        global "matrix",
        ["vector", "ops", "array"],
        "mat2 mat3 mat4 mat2x2 mat2x3 mat2x4 mat3x2 mat3x3 mat3x4 mat4x2 mat4x3 mat4x4 \
        transpose determinant inverse"
    ),
    file!(
        global "graphics",
        ["vector", "ops"],
        "saturate step smoothstep degrees radians reflect refract face_forward"
    ),
    file!(global "exponents", ["vector"], "is_inf ldexp frexp modf log10"),
    file!(global "hyperbolic", ["vector"], "sinh cosh asinh acosh atanh"),
    file!(global "bits", ["vector", "marker"], "bitcast extract_bits insert_bits dot4"),
    file!(
        global "pack",
        [],
        "pack4x8unorm pack4x8snorm pack2x16unorm pack2x16snorm \
        unpack4x8unorm unpack4x8snorm unpack2x16unorm unpack2x16snorm"
    ),
    file!(
        global "lanes",
        ["vector"],
        "subgroup_all_equal subgroup_rotate quad_broadcast quad_swap_x quad_swap_y quad_swap_diagonal"
    ),
    file!(
        global "texture",
        ["image"],
        "Sampler Texture1d Texture2d Texture3d Texture2dArray TextureCube"
    ),
    file!(
        global "image",
        ["num"],
        "Image1d Image2d Image3d Image2dArray \
        R8Unorm R8Snorm R8Uint R8Sint Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint Rgba8Unorm Rgba8Snorm \
        Rgba8Uint Rgba8Sint Bgra8Unorm Rgb10a2Unorm Rgb10a2Uint R16Unorm R16Snorm R16Uint \
        R16Sint R16Float Rg16Unorm Rg16Snorm Rg16Uint Rg16Sint Rg16Float Rgba16Unorm \
        Rgba16Snorm Rgba16Uint Rgba16Sint Rgba16Float R32Uint R32Sint R32Float Rg32Uint \
        Rg32Sint Rg32Float Rgba32Uint Rgba32Sint Rgba32Float Rg11b10Ufloat"
    ),
    file!(global "tile", ["num", "ops"], "TileA TileB TileC"),
    file!("vector", ["num"], "Components"),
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

/// The names of the functions and types in the files that are [global](File::is_global).
pub fn global_names() -> impl Iterator<Item = &'static str> {
    FILES.iter().filter(|file| file.is_global).flat_map(|file| file.names.split(' '))
}

/// Whether a span is in a file of the library.
pub fn is_in_library(span: Span) -> bool {
    span.start >= START
}

/// The span of the file at this position in [`FILES`].
pub(crate) fn span_of(position: usize) -> Span {
    let start = START + STRIDE * position as u32;
    Span { start, end: start + FILES[position].text.len() as u32 }
}

/// The name and the span of the library's file that a span is in.
pub fn library_file(span: Span) -> Option<(&'static str, Span)> {
    let position = (span.start.checked_sub(START)? / STRIDE) as usize;
    Some((FILES.get(position)?.module, span_of(position)))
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
    let has_paths = has_name("std") || has_name("core");
    for (position, file) in FILES.iter().enumerate() {
        let is_named = (has_paths || !file.needs_path) && file.names.split(' ').any(&has_name);
        if wanted.contains(&file.module) || is_named {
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
    fn each_global_function_and_each_method_of_numbers_and_slices_loads_its_file() {
        let mut count = 0;
        for file in FILES {
            let start = match file.module {
                "checked" | "wrapping" | "integer" | "float" | "slice" => "pub fn ",
                _ if file.is_global => "\npub fn ",
                _ => continue,
            };
            for rest in file.text.split(start).skip(1) {
                let method = rest.split(['(', '<']).next().unwrap();
                assert!(file.names.split(' ').any(|name| name == method), "{method}");
                count += 1;
            }
        }
        assert!(count > 40, "{count}");
    }
}
