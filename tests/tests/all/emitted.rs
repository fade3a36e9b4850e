//! What only the emitted code shows, since software drivers hide it.

fn assembly(source: &str, optimize: bool) -> String {
    let mut options = reknit::Options::default();
    options.optimize = optimize;
    let words = reknit::compile("k.rk", source, &options).unwrap().words;
    reknit_spirv::disassemble(&words).unwrap()
}

/// The operation that defines the last operand of the one instruction with this operation.
fn last_operand_of(assembly: &str, op: &str) -> String {
    let lines = || assembly.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let users: Vec<_> = lines().filter(|words| words.get(2) == Some(&op)).collect();
    assert_eq!(users.len(), 1, "{assembly}");
    lines().find(|words| words.first() == users[0].last()).unwrap()[2].into()
}

#[test]
fn what_spirv_leaves_undefined_is_guarded() {
    let cases = [
        ("i32", "x[0] % x[1]", "OpSDiv", "OpSelect"),
        ("i32", "x[0] / x[1]", "OpSDiv", "OpSelect"),
        ("u32", "x[0] % x[1]", "OpUMod", "OpExtInst"),
        ("u32", "x[0] << x[1]", "OpShiftLeftLogical", "OpBitwiseAnd"),
        ("i32", "f32::from_bits(x[0] as u32) as i32", "OpConvertFToS", "OpSelect"),
    ];
    for (ty, value, op, guard) in cases {
        for optimize in [false, true] {
            let text =
                assembly(&format!("kernel k(x: &mut [{ty}]) {{ x[0] = {value}; }}"), optimize);
            assert_eq!(last_operand_of(&text, op), guard, "{text}");
            assert!(!text.contains("OpSRem") && !text.contains("OpSMod"), "{text}");
        }
    }
}

#[test]
fn a_skipped_condition_cannot_poison_a_branch() {
    let source = "kernel k(x: &mut [f32]) {
        let v = x[0];
        let small = sqrt(v) < 2.0;
        if v >= 0.0 && small { x[1] = v; }
    }";
    let text = assembly(source, true);
    let id_of =
        |op| text.lines().find(|line| line.contains(op)).unwrap().split(' ').next().unwrap();
    let (guard, guarded) = (id_of("OpFOrdLessThanEqual"), id_of("OpFOrdLessThan "));
    assert!(text.contains(&format!("{guard} {guarded} {guard}\n")), "{text}");
}

/// Whether an instruction stands behind a conditional branch.
fn is_behind_a_branch(assembly: &str, op: &str) -> bool {
    let (before, _) = assembly.split_once(op).unwrap_or_else(|| panic!("no {op} in\n{assembly}"));
    before.contains("OpBranchConditional")
}

#[test]
fn poison_is_never_converted_or_divided_by_ahead_of_its_test() {
    let cases = [
        ("if v >= 0.0 { r = sqrt(v) as u32; }", "OpConvertFToU"),
        ("let root = sqrt(v); if v >= 0.0 { r = root as i32 as u32; }", "OpConvertFToS"),
        ("r = (v >= 0.0 && sqrt(v) as u32 > n) as u32;", "OpConvertFToU"),
        ("r = (v < 0.0 || n / sqrt(v).to_bits() > 3) as u32;", "OpUDiv"),
        ("let d = log(v).to_bits(); for i in 0..n { out[i] = n % d; }", "OpUMod"),
        ("let root = sqrt(v); for i in 0..n { out[i] = root as u32; }", "OpConvertFToU"),
    ];
    for (body, op) in cases {
        for optimize in [false, true] {
            let source = format!(
                "kernel k(out: &mut [u32], v: f32, n: u32) {{ let mut r = 0; {body} out[n] = r; }}"
            );
            let text = assembly(&source, optimize);
            assert!(is_behind_a_branch(&text, op), "{body}\n{text}");
        }
    }
}

#[test]
fn tanh_is_not_left_to_the_driver_where_it_saturates() {
    for ty in ["f32", "f16", "vec2<f32>"] {
        let text = assembly(&format!("kernel k(x: &mut {ty}) {{ *x = tanh(*x); }}"), true);
        assert_eq!(last_operand_of(&text, "OpSelect"), "OpExtInst");
        assert!(text.contains("FSign"), "{text}");
    }
}

#[test]
fn a_straight_helper_with_two_subgroup_operations_is_inlined_at_every_level() {
    let filler = "x = x * x + 3; ".repeat(20);
    let calls = |helpers: &str, optimize| {
        let source = format!("{helpers} kernel k(d: &mut [u32]) {{ d[0] = f(d[1]) + f(d[2]); }}");
        assembly(&source, optimize).matches("OpFunctionCall").count()
    };
    let one = format!("fn g(mut x: u32) -> u32 {{ {filler} subgroup_add(x) }}");
    let two = format!("fn f(mut x: u32) -> u32 {{ {filler} subgroup_add(x) ^ subgroup_max(x) }}");
    for optimize in [false, true] {
        assert_eq!(calls(&two, optimize), 0);
        assert_eq!(calls(&one.replace("fn g", "fn f"), optimize), 2);
        // `f` holds two through its calls, and those stay.
        let outer = format!("{one} fn f(mut x: u32) -> u32 {{ {filler} g(x) ^ g(x + 1) }}");
        assert_eq!(calls(&outer, optimize), 4);
    }
}

#[test]
fn inlining_straight_helpers_stops_at_its_limit() {
    let mut source = "fn f0(x: u32) -> u32 { subgroup_add(subgroup_max(x)) }".to_owned();
    for i in 0..40 {
        source += &format!("fn f{}(x: u32) -> u32 {{ f{i}(f{i}(x)) }}", i + 1);
    }
    source += "kernel k(d: &mut u32) { *d = f40(*d); }";
    assert!(assembly(&source, false).lines().count() < 100_000);
}

#[test]
fn a_float_minimum_or_maximum_starts_from_no_infinity() {
    let source = "kernel k(x: &[f32], out: &mut [f32]) {
        par for row in 0..4u32 reduce(min: out[0]) {
            let mut most = x[row];
            par for i in 0..x.len() reduce(max: most, min: out[0]) {
                most = max(most, x[i]);
                out[0] = min(out[0], x[i]);
            }
            out[0] = min(out[0], most);
        }
    }";
    for optimize in [false, true] {
        let text = assembly(source, optimize);
        for infinity in [f32::INFINITY, f32::NEG_INFINITY] {
            assert!(!text.contains(&infinity.to_bits().to_string()), "{text}");
        }
    }
}

#[test]
fn a_barrier_concerns_only_its_own_kernel() {
    let source = "fn wait() { barrier(); }
        kernel meets(passed: &mut [u32]) { passed[local_index()] = 1; wait(); passed[0] += passed[1]; }
        kernel alone(own: &mut [u32]) { own[global_id().x] += 1; }";
    for optimize in [false, true] {
        let text = assembly(source, optimize);
        let lines_with = |part| text.lines().filter(move |line| line.contains(part));
        let id = lines_with("\"passed\"").next().unwrap().split(' ').nth(1).unwrap();
        let coherent: Vec<&str> = lines_with("Coherent").collect();
        assert_eq!(coherent, [format!("OpDecorate {id} Coherent")], "{text}");
        // AcquireRelease, UniformMemory and WorkgroupMemory.
        assert!(text.contains(&format!("  {}\n", 0x148)), "{text}");
    }
}

/// Vulkan wants the same index into push constants in all lanes.
#[test]
fn push_constants_are_copied_before_a_varying_index() {
    for optimize in [false, true] {
        let source = "kernel k(x: &mut [u32], a: [u32; 4]) { x[0] = a[local_index()]; }";
        let text = assembly(source, optimize);
        let mut chains = text.lines().filter(|line| line.contains("OpAccessChain"));
        let local = text.lines().filter(|line| line.contains("OpTypePointer Function"));
        let local: Vec<_> =
            local.map(|line| format!(" {} ", line.split(' ').next().unwrap())).collect();
        assert!(chains.any(|chain| local.iter().any(|ty| chain.contains(ty))), "{text}");
    }
}

#[test]
fn a_barrier_orders_two_writes_to_a_buffer_that_nothing_reads() {
    let (first, second) = ("x[local_index()] = 1;", "x[63 - local_index()] = 2;");
    let cases = [
        (format!("{first} barrier(); {second}"), true),
        (format!("for _i in 0..n {{ barrier(); if n > 9 {{ {first} }} }}"), true),
        (format!("put(x); barrier(); {second}"), true),
        (format!("{first} wait(); {second}"), true),
        (format!("barrier(); {second}"), false),
    ];
    for (body, is_ordered) in cases {
        for optimize in [false, true] {
            let source = format!(
                "fn put(x: &mut [u32]) {{ {first} }} fn wait() {{ barrier(); }}
                 #[workgroup(64)] kernel k(x: &mut [u32], n: u32) {{ {body} }}"
            );
            let text = assembly(&source, optimize);
            assert_eq!(text.contains("Coherent"), is_ordered, "{text}");
            // AcquireRelease and WorkgroupMemory, with UniformMemory or without.
            let semantics = format!("  {}\n", if is_ordered { 0x148 } else { 0x108 });
            assert!(text.contains(&semantics), "{text}");
        }
    }
}

#[test]
fn a_struct_in_a_buffer_is_its_own_block_unless_it_is_copied_whole() {
    let structs = |body| {
        let source = format!("struct S {{ a: u32, b: u32 }} kernel k(s: &mut S) {{ {body} }}");
        let text = assembly(&source, true);
        (text.matches("OpTypeStruct").count(), text.matches("\"S\"").count())
    };
    assert_eq!(structs("s.a = s.b;"), (1, 0));
    assert_eq!(structs("*s = S { a: s.b, b: 1 };"), (2, 1));
}

#[test]
fn what_naga_refuses_is_spelt_otherwise() {
    let cases = [
        ("x[0] = any((v.xy == v.zw) & (v.xy < v.yz)) as u32;", "OpLogical"),
        ("x[0] = ((v as vec4<i32>) / (v.wzyx as vec4<i32>)).x as u32;", "OpLogical"),
        ("x[0] = subgroup_xor(v.x > 1) as u32;", "OpGroupNonUniformLogical"),
        ("f[0] = vec2(1.0, f32::INFINITY);", "inf"),
    ];
    let source =
        |body| format!("kernel k(x: &mut [u32], f: &mut [vec2<f32>], v: vec4<u32>) {{ {body} }}");
    for (body, refused) in cases {
        let text = assembly(&source(body), true);
        assert!(!text.contains(refused), "{text}");
    }
    let text = assembly("kernel k(x: &[u32], y: &mut [u32]) { y[0] = x[0]; }", true);
    let read_only: Vec<_> = text.lines().filter(|line| line.contains("NonWritable")).collect();
    assert!(matches!(read_only[..], [line] if line.contains("OpDecorate")), "{text}");
    // AcquireRelease, SubgroupMemory and WorkgroupMemory.
    assert!(assembly(&source("subgroup_barrier();"), true).contains(&format!("  {}\n", 0x188)));
    let after_loop = "let mut n = 0; while n < v.x { n += 2; } atomic_add(&mut x[0], n);";
    assert_eq!(
        last_operand_of(&assembly(&source(after_loop), true), "OpAtomicIAdd"),
        "OpCopyObject"
    );
    let in_branch = "let n = x[1]; if n > 3 { atomic_add(&mut x[0], n); }";
    assert_eq!(last_operand_of(&assembly(&source(in_branch), true), "OpAtomicIAdd"), "OpLoad");
}

#[test]
fn a_scalar_packs_behind_a_vec3() {
    let text =
        assembly("struct P { a: vec3<f32>, b: f32 } kernel k(p: &mut [P]) { p[0].b = 1.0; }", true);
    assert!(text.contains("1 Offset 12") && text.contains("ArrayStride 16"), "{text}");
}

#[test]
fn scalars_and_vectors_take_no_memory_and_no_other_capability() {
    let source = "
        override BITS: u32 = 3;
        #[workgroup(1 << BITS)]
        kernel k(x: &mut [f32]) {
            let mut v = vec2(x[0], 1.0);
            for i in 0..x.len() { if x[i] > 0.0 { continue; } v.y += x[i]; }
            x[0] = v.y;
        }";
    let text = assembly(source, false);
    assert!(
        !text.lines().any(|line| line.contains("OpVariable") && line.ends_with("Function")),
        "{text}"
    );
    assert_eq!(text.matches("OpCapability").count(), 1, "{text}");
}

#[test]
fn early_exits_and_inlined_calls_grow_the_code_linearly() {
    let size = |count: usize| {
        let step = |i| format!("a = step(a, x[{i}]); if a == {i} {{ break 'all; }}");
        let steps: String = (0..count).map(step).collect();
        let helper = "fn step(a: u32, b: u32) -> u32 { if a > b { return a - b; } a * b }";
        let source = format!(
            "{helper} kernel k(x: &mut [u32]) {{ let mut a = x[0]; 'all: {{ {steps} }} x[0] = a; }}"
        );
        assembly(&source, true).lines().count()
    };
    assert!(size(1000) < 12 * size(100));
}
