//! The reknit spelling of what people bring from GLSL, HLSL, WGSL, CUDA and Rust.

use reknit_ir::{Atomic, Group, Prim};

/// Foreign names, and after the colon, the spelling that means the same here.
const NAMES: &[&str] = &[
    "int isize:i32",
    "uint unsigned usize size_t uint32_t:u32",
    "float:f32",
    "double:f64",
    "half float16_t:f16",
    "long int64_t:i64",
    "ulong uint64_t:u64",
    "__syncthreads workgroupBarrier storageBarrier GroupMemoryBarrierWithGroupSync:barrier()",
    "__syncwarp:subgroup_barrier()",
    "__threadfence memoryBarrier:fence()",
    "gl_GlobalInvocationID global_invocation_id:global_id()",
    "gl_LocalInvocationID local_invocation_id threadIdx:local_id()",
    "gl_LocalInvocationIndex local_invocation_index:local_index()",
    "gl_WorkGroupID blockIdx:workgroup_id()",
    "gl_NumWorkGroups gridDim:num_workgroups()",
    "gl_WorkGroupSize blockDim:workgroup_size()",
    "gl_SubgroupInvocationID subgroup_invocation_id WaveGetLaneIndex:lane_id()",
    "gl_SubgroupID:subgroup_id()",
    "gl_SubgroupSize warpSize:subgroup_size()",
    "subgroupBroadcastFirst WaveReadLaneFirst:subgroup_first",
    "subgroupBroadcast __shfl_sync:subgroup_shuffle",
    "WaveActiveSum:subgroup_add",
    "__ballot_sync:subgroup_ballot",
    "atomicCompSwap atomicCAS atomicCompareExchangeWeak:atomic_compare_exchange",
    "bitCount countOneBits __popc:count_ones",
    "floatBitsToUint asuint:x.to_bits()",
    "uintBitsToFloat asfloat:f32::from_bits(x)",
    "arrayLength:a.len()",
    "rsqrt:inverse_sqrt",
    "lerp:mix",
    "frac:fract",
    "sinh:(exp(x) - exp(-x)) / 2.0",
    "cosh:(exp(x) + exp(-x)) / 2.0",
    "log10:log2(x) * 0.30103",
    "reflect:i - 2.0 * dot(n, i) * n",
    "saturate:clamp(x, 0.0, 1.0)",
    "count_zeros:count_ones(!x)",
    "leading_ones:leading_zeros(!x)",
    "trailing_ones:trailing_zeros(!x)",
    "printf println debugPrintfEXT:print(\"x = {}\", x)",
    "ln:log",
    "mul_add:fma",
    "wrapping_add:a + b",
    "wrapping_sub:a - b",
    "wrapping_mul:a * b",
];

/// Foreign names that nothing here stands for, though something may look as if it did. After the
/// colon is what to know instead.
const LACKING: &[&str] = &[
    "u8 i8 u16 i16 char uchar short ushort int8_t uint8_t int16_t uint16_t:there are no integers \
     of 8 or 16 bits; keep several in a word, and take them out with shifts and masks",
    "powi:multiply, as in `x * x * x`, or in a loop; no built-in raises a negative number to a power",
    "powf:`pow(x, y)` is the same only where `x` is above 0; below 0 it is undefined",
    "signum:`sign(x)` is the same only for integers; for a float of zero it gives 0",
    "bitcast:a float has `x.to_bits()` and `f32::from_bits(x)`, and `as` keeps an integer's bits",
    "atomic_nand:loop on `atomic_compare_exchange`",
];

/// What a table has after the colon, in the row that lists a name before it.
fn look_up(table: &[&'static str], name: &str) -> Option<&'static str> {
    let mut rows = table.iter().filter_map(|row| row.split_once(':'));
    let (_, text) = rows.find(|(names, _)| names.split(' ').any(|word| word == name))?;
    Some(text)
}

/// What to know about a foreign name that has no [`spelling`] here.
pub fn advice(name: &str) -> Option<&'static str> {
    look_up(LACKING, name)
}

/// Whether `written` is a mistyped `built_in`, and not the name of something else.
///
/// The names of maths functions and of types lie close together: `sinh` is no `sin`, `reflect` no
/// `select`, and `bf16` no `f16`. So a slip is one edit that leaves the digits alone, and in a
/// short name it puts no other letter at either end.
pub fn is_slip_for(written: &str, built_in: &str) -> bool {
    let written = written.to_lowercase();
    let digits = |name: &str| name.matches(char::is_numeric).collect::<String>();
    let ends = |name: &str| [name.chars().next(), name.chars().last()];
    let edits = strsim::osa_distance(&written, built_in);
    // Two letters that have changed places make no other word.
    let is_swap = edits < strsim::levenshtein(&written, built_in);
    let is_unfinished = built_in.starts_with(&written);
    edits <= 1
        && digits(&written) == digits(built_in)
        && (is_swap || is_unfinished || built_in.len() >= 7 || ends(&written) == ends(built_in))
}

/// Our spelling of a foreign type, function or variable.
pub fn spelling(name: &str) -> Option<String> {
    if let Some(ours) = look_up(NAMES, name) {
        return Some(ours.into());
    }
    let same = |ours: &&str| *ours != name && ours.replace('_', "").eq_ignore_ascii_case(name);
    let built_in = built_in_functions().find(same);
    built_in.map(String::from).or_else(|| vector(name))
}

/// The name of every function that the language has.
pub fn built_in_functions() -> impl Iterator<Item = &'static str> {
    let prims = Prim::ALL.iter().filter(|prim| prim.group() != Group::Operator);
    let atomics = Atomic::ALL.map(|(_, name)| name);
    prims.map(|prim| prim.name()).chain(atomics).chain(["assert", "print"])
}

/// `uvec3`, `vec3f` and `float3`.
fn vector(name: &str) -> Option<String> {
    let at = name.find(['2', '3', '4'])?;
    let scalar = match (&name[..at], &name[at + 1..]) {
        ("vec", "f") | ("float", "") => "f32",
        ("vec", "u") | ("uvec" | "uint", "") => "u32",
        ("vec", "i") | ("ivec" | "int", "") => "i32",
        _ => return None,
    };
    Some(format!("vec{}<{scalar}>", &name[at..=at]))
}

/// Advice for a syntax error between two texts.
pub fn in_syntax(before: &str, after: &str) -> Option<String> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let trimmed = before.trim_end();
    let last = &trimmed[trimmed.trim_end_matches(is_word).len()..];
    let next = &after[..after.len() - after.trim_start_matches(is_word).len()];
    let is_type =
        |ours: &String| ours.starts_with("vec") || reknit_ir::Scalar::named(ours).is_some();
    let ty = Some(spelling(last).unwrap_or(last.into()))
        .filter(|ours| is_type(ours) && !next.is_empty());
    let doubled = |sign: &str| {
        before.ends_with(sign) && after.starts_with(sign)
            || before.ends_with(&sign.repeat(2))
            || after.starts_with(&sign.repeat(2))
    };
    Some(match (last, next) {
        _ if doubled("+") => "there is no `++`; write `i += 1`".into(),
        _ if doubled("-") => "there is no `--`; write `i -= 1`".into(),
        _ if after.starts_with('?') => "write `if c { a } else { b }`, or `select(b, a, c)`".into(),
        _ if after.starts_with('@') => {
            "write `#[workgroup(64)] kernel name(data: &mut [f32]) { … }`".into()
        }
        _ if trimmed.strip_suffix('(').is_some_and(|rest| rest.trim_end().ends_with("for"))
            || last == "for" && after.starts_with('(') =>
        {
            "write `for i in 0..n { … }`".into()
        }
        ("var" | "auto", _) => format!("write `let mut {next} = …;`"),
        ("switch", _) | (_, "switch" | "case") => {
            "write `match x { 0 => { … } _ => { … } }`".into()
        }
        ("__shared__" | "groupshared", _) => "write `shared name: [f32; 64];`".into(),
        (_, "void" | "__global__" | "layout") => {
            "write `kernel name(data: &mut [f32]) { … }` or `fn name(x: u32) -> u32 { … }`".into()
        }
        (_, "include" | "use" | "mod") | ("import", _) => {
            r#"write `import "path.rk";` outside functions"#.into()
        }
        ("assert" | "print" | "println", _) if after.starts_with('!') => {
            r#"there are no macros; write `assert(c)` or `print("x = {}", x)`"#.into()
        }
        (_, "pub") => "items need no `pub`".into(),
        ("char" | "uchar" | "short" | "ushort", _) if !next.is_empty() => advice(last)?.into(),
        _ => match ty? {
            ty if ty.len() == 4 => format!("write `let {next}: {ty}<f32> = …;`"),
            ty => format!("write `let {next}: {ty} = …;`, or `{next}: {ty}` for a parameter"),
        },
    })
}
