//! Advice for a name that is not found, if it is one that people bring from GLSL, HLSL, WGSL, CUDA
//! or Rust.

use reknit_syntax::habits::type_spelling;

use crate::BuiltIn;

/// Foreign names, and after the colon, the spelling that means the same here.
const NAMES: &[&str] = &[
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
    "__shfl_sync WaveReadLaneAt:subgroup_shuffle",
    "bitfieldExtract:extract_bits",
    "bitfieldInsert:insert_bits",
    "umulExtended imulExtended __umulhi __mulhi:mul_high",
    "dot4I8Packed dot4U8Packed dotPacked4x8EXT __dp4a:dot4_packed",
    "packHalf2x16:pack2x16float",
    "unpackHalf2x16:unpack2x16float",
    "packUnorm4x8:pack4x8unorm",
    "unpackUnorm4x8:unpack4x8unorm",
    "transmute:bitcast::<U>(x)",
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
    "count_zeros:x.count_zeros()",
    "leading_ones:leading_zeros(!x)",
    "trailing_ones:trailing_zeros(!x)",
    "printf println debugPrintfEXT:print(\"x = {}\", x)",
    "ln:x.ln()",
    "powi:x.powi(n)",
    "powf:x.powf(y)",
    "signum:x.signum()",
    "mul_add:fma",
];

/// Foreign names that nothing here stands for, though something may look as if it did. After the
/// colon is what to know instead.
const LACKING: &[&str] = &[
    "Vec VecDeque Box Rc Arc HashMap HashSet BTreeMap collections vec boxed:there is no heap; use an \
        array, a buffer, or indices into one",
    "String str string:there are no strings, but for the format of a `print` or an `assert`",
    "Result Ok Err result:there is no `Result`; use `Option`, or an enum of your own",
    "Iterator IntoIterator iter:there is no `Iterator` trait; take a slice, and write a `for` loop",
    "Cell RefCell Mutex cell:there is no borrow checker, so take a `&mut` reference",
    "Index IndexMut Deref DerefMut Drop:this trait is not in the library; write a method",
    "char:there are no characters; a byte is a `u8`",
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
    // Such as `subgroupAdd` for `subgroup_add`.
    let same = |ours: &&str| *ours != name && ours.replace('_', "").eq_ignore_ascii_case(name);
    let built_in = BuiltIn::names().find(same);
    built_in.map(String::from).or_else(|| type_spelling(name))
}
