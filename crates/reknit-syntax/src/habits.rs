//! Advice for the syntax and the type names that people bring from GLSL, HLSL, WGSL, CUDA and Rust.
//!
//! It works on the text around a syntax error, since there is no tree for that text.

use reknit_ir::Scalar;

/// Our spelling of a foreign type's name, such as `uint` or `vec3f`.
pub fn type_spelling(name: &str) -> Option<String> {
    let scalar = match name {
        "int" => "i32",
        "uint" | "unsigned" | "size_t" | "uint32_t" => "u32",
        "float" => "f32",
        "double" => "f64",
        "half" | "float16_t" => "f16",
        "int8_t" => "i8",
        "uchar" | "uint8_t" => "u8",
        "short" | "int16_t" => "i16",
        "ushort" | "uint16_t" => "u16",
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

/// What to say about a syntax error beyond what the parser expected.
pub(crate) struct Advice {
    /// What the language lacks, if that is the cause. It takes the place of the parser's message.
    pub lack: Option<&'static str>,
    pub help: String,
}

/// The text on each side of a syntax error.
struct Around<'a> {
    before: &'a str,
    /// It begins with the token that was not expected.
    after: &'a str,
    /// The words next to the error. Either is empty where a sign stands instead.
    last: &'a str,
    next: &'a str,
}

/// Advice for a syntax error. `after` begins with the token that was not expected, and `before` is
/// the text up to it.
pub(crate) fn in_syntax(before: &str, after: &str) -> Option<Advice> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let code_before = before.trim_end();
    let last = &code_before[code_before.trim_end_matches(in_word).len()..];
    let next = &after[..after.len() - after.trim_start_matches(in_word).len()];
    let around = Around { before, after, last, next };
    match lack_from_c(&around).or_else(|| lack_from_rust(&around)) {
        Some((lack, help)) => Some(Advice { lack: Some(lack), help: help.into() }),
        None => Some(Advice { lack: None, help: other_spelling(&around)? }),
    }
}

/// The operator or statement of C, GLSL or WGSL that the language lacks, and what to write instead.
fn lack_from_c(
    &Around { before, after, last, next }: &Around,
) -> Option<(&'static str, &'static str)> {
    let code_before = before.trim_end();
    let is_at_double = |sign: &str| {
        let double = sign.repeat(2);
        before.ends_with(sign) && after.starts_with(sign)
            || before.ends_with(&double)
            || after.starts_with(&double)
    };
    let is_in_c_loop = last == "for" && after.starts_with('(')
        || code_before.rsplit_once("for").is_some_and(|(_, head)| {
            head.trim_start().starts_with('(') && !head.contains([')', '\n', ';'])
        });
    // The parser takes the `?` for Rust's, and stumbles over what follows it.
    let (statement_before, rest) =
        (code_before.rsplit([';', '{', '}']).next()?, after.split(';').next()?);
    let is_ternary = statement_before.contains('?') && rest.replace("::", "").contains(':');
    Some(match (last, next) {
        _ if is_at_double("+") => ("there is no `++`", "write `i += 1`"),
        _ if is_at_double("-") => ("there is no `--`", "write `i -= 1`"),
        _ if after.starts_with('~') => {
            ("there is no `~`", "write `!x`, which flips an integer's bits")
        }
        _ if is_ternary => {
            ("there is no `c ? a : b`", "write `if c { a } else { b }`, or `select(b, a, c)`")
        }
        _ if is_in_c_loop => ("there is no `for (…; …; …)`", "write `for i in 0..n { … }`"),
        ("switch", _) | (_, "switch" | "case") => {
            ("there is no `switch`", "write `match x { 0 => { … } _ => { … } }`")
        }
        _ => return None,
    })
}

/// The same for Rust.
fn lack_from_rust(
    &Around { before, after, last, next }: &Around,
) -> Option<(&'static str, &'static str)> {
    let code_before = before.trim_end();
    let is_character = |text: &str| text.starts_with('\'') && text.chars().nth(2) == Some('\'');
    Some(match (last, next) {
        _ if is_character(after)
            || after.starts_with('\'') && before.ends_with(&format!("'{last}")) =>
        {
            ("there are no characters or strings", "write the character's number, as in `97`")
        }
        _ if after.starts_with('\'') && code_before.ends_with(['&', '<', ',', ':', '+']) => (
            "there are no lifetimes",
            "leave it out; a reference is never returned or stored in a struct, so none needs one",
        ),
        ("dyn", _) | (_, "dyn") => (
            "there is no `dyn`, since every call is resolved at compile time",
            "take an `impl Trait` parameter, or use an enum to choose at run time",
        ),
        (_, "fn") | ("fn", "") if after.trim_start_matches("fn").starts_with('(') => {
            ("there are no function pointers", "take an `impl Fn(T) -> U` parameter")
        }
        ("macro_rules", _) | (_, "macro_rules") => (NO_MACROS, WRITE_A_FUNCTION),
        _ if code_before.ends_with("macro_rules!") => (NO_MACROS, WRITE_A_FUNCTION),
        _ if code_before.ends_with("vec!") => {
            ("there is no heap, and so no `vec!`", "write an array, as in `[0; 16]`")
        }
        ("static", _) | (_, "static") => (
            "there is no `static`",
            "write `const`, or for memory that changes, a `shared` variable or a buffer",
        ),
        ("unsafe", _) | (_, "unsafe") => ("there is no `unsafe`", "leave it out"),
        ("async", _) | (_, "async") => ("there is no `async`", "leave it out"),
        ("extern", _) | (_, "extern") => {
            ("there is no `extern`", "bring in a file with `mod name;`")
        }
        ("union", _) | (_, "union") => {
            ("there are no unions", "use an enum, or `x.to_bits()` and `f32::from_bits(x)`")
        }
        _ if after.starts_with("*const") || after.starts_with("*mut") => {
            ("there are no pointers", "take a reference, or an index")
        }
        _ => return None,
    })
}

const NO_MACROS: &str = "a program cannot define macros";
const WRITE_A_FUNCTION: &str = "write a function, which may be generic";

/// How to write a declaration that other languages spell differently.
fn other_spelling(&Around { after, last, next, .. }: &Around) -> Option<String> {
    let help = match (last, next) {
        _ if after.starts_with('@') => {
            "write `#[workgroup(64)] kernel name(data: &mut [f32]) { … }`"
        }
        ("var" | "auto", _) => return Some(format!("write `let mut {next} = …;`")),
        ("__shared__" | "groupshared", _) => "write `shared name: [f32; 64];`",
        (_, "void" | "__global__" | "layout") => {
            "write `kernel name(data: &mut [f32]) { … }` or `fn name(x: u32) -> u32 { … }`"
        }
        (_, "include" | "import") | ("import", _) => {
            r#"write `import "path.rk";` outside functions and modules, or `mod name;`"#
        }
        (_, "") => return None,
        ("char", _) => "write `let name: u8 = …;`, or `i8` for a byte with a sign",
        _ => return in_c_declaration(last, next),
    };
    Some(help.into())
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
