//! The reknit spelling of what people bring from GLSL, HLSL, WGSL, CUDA and Rust.

use reknit_ir::{Atomic, Prim};

/// Foreign names, with ours after the colon.
const NAMES: &[&str] = &[
    "int isize i8 i16 short:i32",
    "uint unsigned usize size_t u8 u16 uint32_t:u32",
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
    "floatBitsToUint asuint bitcast:x.to_bits()",
    "uintBitsToFloat asfloat:f32::from_bits(x)",
    "arrayLength:a.len()",
    "rsqrt:inverse_sqrt",
    "lerp:mix",
    "printf println debugPrintfEXT:print(\"x = {}\", x)",
    "ln:log",
    "powf powi:pow",
    "mul_add:fma",
    "signum:sign",
    "wrapping_add:a + b",
    "wrapping_sub:a - b",
    "wrapping_mul:a * b",
];

/// Our spelling of a foreign type, function or variable.
pub fn spelling(name: &str) -> Option<String> {
    let mut rows = NAMES.iter().filter_map(|row| row.split_once(':'));
    if let Some((_, ours)) = rows.find(|(theirs, _)| theirs.split(' ').any(|word| word == name)) {
        return Some(ours.into());
    }
    let same = |ours: &&str| *ours != name && ours.replace('_', "").eq_ignore_ascii_case(name);
    let built_in =
        Prim::ALL.iter().map(|prim| prim.name()).chain(Atomic::ALL.map(|row| row.1)).find(same);
    built_in.map(String::from).or_else(|| vector(name))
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
    let ty =
        spelling(last).or_else(|| Some(last.into())).filter(is_type).filter(|_| !next.is_empty());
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
        _ => match ty? {
            ty if ty.len() == 4 => format!("write `let {next}: {ty}<f32> = …;`"),
            ty => format!("write `let {next}: {ty} = …;`, or `{next}: {ty}` for a parameter"),
        },
    })
}
