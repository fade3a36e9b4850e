//! Advice for the syntax and the type names that people bring from GLSL, HLSL, WGSL, CUDA and Rust.
//!
//! It works on the text around a syntax error, since there is no tree for that text.

use reknit_ir::Scalar;

/// Our spelling of a foreign type's name, such as `uint` or `vec3f`.
pub fn type_spelling(name: &str) -> Option<String> {
    let scalar = match name {
        "int" | "isize" => "i32",
        "uint" | "unsigned" | "usize" | "size_t" | "uint32_t" => "u32",
        "float" => "f32",
        "double" => "f64",
        "half" | "float16_t" => "f16",
        "long" | "int64_t" => "i64",
        "ulong" | "uint64_t" => "u64",
        _ => return vector_spelling(name),
    };
    Some(scalar.into())
}

/// Our spelling of `uvec3`, `vec3f`, `float3` and the like.
fn vector_spelling(name: &str) -> Option<String> {
    let size = name.find(['2', '3', '4'])?;
    let scalar = match (&name[..size], &name[size + 1..]) {
        ("vec", "f") | ("float", "") => "f32",
        ("vec", "u") | ("uvec" | "uint", "") => "u32",
        ("vec", "i") | ("ivec" | "int", "") => "i32",
        _ => return None,
    };
    Some(format!("vec{}<{scalar}>", &name[size..=size]))
}

/// What to do about an integer type of 8 or 16 bits.
pub const NO_NARROW_INTEGERS: &str = "there are no integers of 8 or 16 bits; keep several in a \
    word, and take them out with shifts and masks";

/// Advice for a syntax error. `after` begins with the token that was not expected, and `before` is
/// the text up to it.
pub(crate) fn in_syntax(before: &str, after: &str) -> Option<String> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let code_before = before.trim_end();
    // The words on each side of the error. Either is empty where a sign stands instead.
    let last = &code_before[code_before.trim_end_matches(in_word).len()..];
    let next = &after[..after.len() - after.trim_start_matches(in_word).len()];
    let is_at_double = |sign: &str| {
        let double = sign.repeat(2);
        before.ends_with(sign) && after.starts_with(sign)
            || before.ends_with(&double)
            || after.starts_with(&double)
    };
    let is_in_c_loop = match code_before.strip_suffix('(') {
        Some(rest) => rest.trim_end().ends_with("for"),
        None => last == "for" && after.starts_with('('),
    };
    let advice = match (last, next) {
        _ if is_at_double("+") => "there is no `++`; write `i += 1`",
        _ if is_at_double("-") => "there is no `--`; write `i -= 1`",
        _ if after.starts_with('?') => "write `if c { a } else { b }`, or `select(b, a, c)`",
        _ if after.starts_with('@') => {
            "write `#[workgroup(64)] kernel name(data: &mut [f32]) { … }`"
        }
        _ if is_in_c_loop => "write `for i in 0..n { … }`",
        ("var" | "auto", _) => return Some(format!("write `let mut {next} = …;`")),
        ("switch", _) | (_, "switch" | "case") => "write `match x { 0 => { … } _ => { … } }`",
        ("__shared__" | "groupshared", _) => "write `shared name: [f32; 64];`",
        (_, "void" | "__global__" | "layout") => {
            "write `kernel name(data: &mut [f32]) { … }` or `fn name(x: u32) -> u32 { … }`"
        }
        (_, "include" | "use" | "mod") | ("import", _) => {
            r#"write `import "path.rk";` outside functions"#
        }
        ("assert" | "print" | "println", _) if after.starts_with('!') => {
            r#"there are no macros; write `assert(c)` or `print("x = {}", x)`"#
        }
        (_, "pub") => "items need no `pub`",
        (_, "") => return None,
        ("char" | "uchar" | "short" | "ushort", _) => NO_NARROW_INTEGERS,
        _ => return in_c_declaration(last, next),
    };
    Some(advice.into())
}

/// Advice for two words in a row, if the first is a type, as in `float x`.
fn in_c_declaration(ty: &str, name: &str) -> Option<String> {
    let ty = type_spelling(ty).unwrap_or_else(|| ty.into());
    if matches!(&*ty, "vec2" | "vec3" | "vec4") {
        // In GLSL these are vectors of floats.
        Some(format!("write `let {name}: {ty}<f32> = …;`"))
    } else if ty.starts_with("vec") || Scalar::named(&ty).is_some() {
        Some(format!("write `let {name}: {ty} = …;`, or `{name}: {ty}` for a parameter"))
    } else {
        None
    }
}
