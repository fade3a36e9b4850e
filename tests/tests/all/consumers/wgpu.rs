//! The tests on the device again, through wgpu; and what its reader, naga, does not take.

use std::panic::{AssertUnwindSafe, catch_unwind};

use reknit::{Compiled, Narrow, Options, Target};
use reknit_ir::host::Dispatch;
use reknit_tests::{Driver, through_wgpu};
use wgpu::naga;

/// wgpu asks more of subgroups than lavapipe 22.3 has.
#[test]
fn gives_the_same_results() {
    let Some(driver) = Driver::current_lavapipe(8, "the tests through wgpu") else { return };
    let tests = ["::on_device::", "::slice_of", "comments_of_the_suite_hold"];
    // That one has `to_bits` of an `f16`, which only the current naga reads.
    let halves = "arithmetic::on_device::f16s";
    let driver = driver.with("REKNIT_WGPU", "");
    driver.rerun(&[halves]);
    driver.with("REKNIT_PREVIOUS_NAGA", "").rerun_except(&tests, &[halves]);
}

/// The SPIR-V for WebGPU has its values in a buffer. This is also where its `f16` arithmetic runs, which the
/// browser lacks.
#[test]
fn gives_the_same_results_for_webgpu() {
    let Some(driver) = Driver::current_lavapipe(8, "the target `webgpu` through wgpu") else {
        return;
    };
    let driver = driver
        .with("REKNIT_WGPU", "")
        .with("REKNIT_PREVIOUS_NAGA", "")
        .with("REKNIT_WEBGPU", "spirv");
    driver.rerun(&["comments_of_the_suite_hold", "slice_of_packed", "library::on_device::"]);
}

/// The rows of the table in `docs/wgpu.md` that concern only naga 29 and 30, and their neighbours.
#[test]
fn the_previous_naga_refuses_what_the_docs_say() {
    for (source, is_read) in [
        ("kernel k(x: &f16, y: &mut u32) { *y = (*x + 1.0).to_bits(); }", false),
        ("kernel k(x: &mut f16, y: &u32) { *x += f16::from_bits(*y); }", false),
        ("kernel k(x: &mut f16, y: &mut u32) { *x = f16::from_bits(*y); *y = x.to_bits(); }", true),
        ("kernel k(x: &f16, y: &mut i32) { *y = *x as i32 + is_nan(*x) as i32; }", true),
        ("override N: i64 = 9; kernel k(x: &mut i64) { *x = N; }", false),
        ("override N: i32 = 9; kernel k(x: &mut i64) { *x = N as i64; }", true),
    ] {
        let words = reknit::compile("k.rk", source, &Options::default()).unwrap().words;
        assert_eq!(through_wgpu::read_with_previous_naga(&words).is_ok(), is_read, "{source}");
    }
}

/// Runs a kernel on zeros.
fn run(source: &str, choose: fn(&mut Options)) -> Result<(), String> {
    let mut options = Options::default();
    choose(&mut options);
    let Compiled { words, kernels, .. } = reknit::compile("k.rk", source, &options).unwrap();
    let buffers = vec![vec![0; 256]; kernels[0].buffers.len()];
    let push = vec![0; kernels[0].push_size as usize];
    let mut dispatch = Dispatch { groups: [1; 3], buffers, push, overrides: Vec::new() };
    let run = AssertUnwindSafe(|| through_wgpu::run(&words, &kernels[0], &mut dispatch));
    catch_unwind(run).unwrap_or(Err("naga panics".into()))
}

/// The rows of the table in `docs/wgpu.md`.
#[test]
fn naga_refuses_what_the_docs_say() {
    let is_refused = |result: Result<(), String>| result.is_err_and(|why| why.starts_with("naga"));
    assert!(is_refused(run("kernel k() {}", |options| options.maximal_reconvergence = true)));
    for source in [
        "override N: u32 = 2; #[workgroup(N)] kernel k() {}",
        "override N: u32 = 2; kernel k(x: &mut u32) { shared s: [u32; N]; s[*x] = 1; *x = s[0]; }",
        "#[workgroup(2, 8)] kernel k(x: &mut u32) { *x = lane_id(); }",
        "kernel k(x: &mut f16, y: f16) { *x = y; }",
        "kernel k(x: &mut [vec2<u32>]) { atomic_add(&mut x[0].x, 1); }",
        "kernel k(x: &mut u32) { shared s: [u32; 2]; s = [0; 2]; *x = atomic_add(&mut s[0], 1); }",
        "override N: u32 = 2; kernel k(x: &mut u32) { let mut a = [0; N]; a[*x] = 1; *x = a[0]; }",
        "kernel k(x: &mut u32) { *x = subgroup_inclusive_max(*x); }",
        "kernel k(x: &mut u32) { *x = subgroup_clustered_add::<4>(*x); }",
        "kernel k(x: &mut u32, m: [mat2<f32>; 2]) { *x = m[1][1][1] as u32; }",
        "kernel k(x: &mut vec3<u32>, t: &Texture2dArray<f32>) { *x = t.size(); }",
        "kernel k(x: &mut Image1d<R32Uint>) { x.store(0, x.load(1)); fence(); }",
        "kernel k(x: &mut Image2d<Bgra8Unorm>) { x.store(vec2(0), vec4(1.0)); }",
        "override N: f32 = f32::INFINITY; kernel k(x: &mut f32) { *x = N; }",
        "const T: [f32; 2] = [1.0, f32::INFINITY]; kernel k(x: &mut f32) { *x = T[*x as u32]; }",
    ] {
        assert!(is_refused(run(source, |_| {})), "{source}");
    }
}

#[test]
fn naga_reads_these_only_if_they_are_packed() {
    for source in [
        "kernel k(x: &mut [u8]) { x[0] = x[1]; }",
        "kernel k(x: &mut [u32]) { x[0] = x.view::<vec2<u32>>()[1].y; }",
        "kernel k(x: &mut [u32]) { x[0] = mul_high(x[1], x[2]); }",
        "kernel k(x: &mut f32, y: f16) { *x = y as f32; }",
        "kernel k(x: &mut [vec2<u32>]) { atomic_add(&mut x[0].x, 1); }",
    ] {
        assert!(run(source, |_| {}).is_err(), "{source}");
        assert_eq!(run(source, |options| options.narrow = Narrow::Packed), Ok(()), "{source}");
    }
}

#[test]
fn naga_reads_their_neighbours_and_the_other_options() {
    for source in [
        "override N: u32 = 2; kernel k(x: &mut u32) { *x = 2 * N + 1; }",
        "override N: f32 = 1.0; kernel k(x: &mut f32) { *x = min(N, f32::INFINITY * *x); }",
        "struct S { a: u32, b: f32 } kernel k(x: &mut [S]) { atomic_add(&mut x[0].a, 1); x[1].b = 1.0; }",
        "kernel k(x: &mut u32) { *x = 1; fence(); atomic_store(x, 2); }",
        "kernel k(x: &mut [u32]) { match x[0] as u64 { 0 => x[1] = 1, 5 => x[2] = 1, _ => {} } }",
        "kernel k(x: &mut u32) { if *x == 7 { loop {} } }",
    ] {
        assert_eq!(run(source, |_| {}), Ok(()), "{source}");
    }
    let source = "kernel k(x: &mut [u32]) { x[x[0]] = 1; print(\"{}\", x[1]); }";
    assert_eq!(run(source, |options| options.debug = true), Ok(()));
    assert_eq!(run(source, |options| options.bounds_checks = true), Ok(()));
    assert_eq!(run(source, |options| options.target = Target::Vulkan1_3), Ok(()));
}

/// As a workgroup's barrier it could hang a GPU, which lavapipe would not show.
#[test]
fn a_subgroup_barrier_stays_one() {
    let source = "kernel k() { subgroup_barrier(); }";
    let words = reknit::compile("k.rk", source, &Options::default()).unwrap().words;
    let module = naga::front::spv::Frontend::new(words.into_iter(), &Default::default()).parse();
    let module = module.unwrap();
    let mut all = module.functions.iter().flat_map(|(_, function)| &function.body);
    assert!(all.any(|each| {
        matches!(each, naga::Statement::ControlBarrier(of) if of.contains(naga::Barrier::SUB_GROUP))
    }));
}
