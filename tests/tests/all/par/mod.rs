//! `par` loops give the result of one thread, whatever runs them.

mod findings;
mod nests;

use fastrand::Rng;
use reknit_ir::{Op, Prim, Scalar};
use reknit_run::Settings;
use reknit_tests::{Launch, Program, Runner};

const DISPATCHES: [&[usize]; 5] = [&[1], &[3], &[2, 1, 2], &[1, 2], &[2, 3, 2]];

/// The runner, and in the interpreter also other sizes of subgroup.
fn runners(runner: Runner) -> Vec<Runner> {
    let others = [1, 4].map(Runner::Interpreter).into_iter().filter(|_| runner != Runner::Device);
    others.chain([runner]).collect()
}

/// `REKNIT_NESTS=1000..2000` runs other seeds. Of the usual ones, a device gets only the short
/// programs, since lavapipe takes many seconds to compile a long one, and those whose types it has.
fn random_nests(runner: Runner) {
    let (seeds, longest) = match (std::env::var("REKNIT_NESTS"), runner) {
        (Ok(seeds), _) => (seeds, usize::MAX),
        (_, Runner::Device) => ("1000..1030".into(), 1500),
        _ => ("0..60".into(), usize::MAX),
    };
    let mut done = 0;
    let (first, end) = seeds.split_once("..").expect("REKNIT_NESTS is a range");
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let [source, plain] = nests::generate(seed);
        if source.len() > longest || source.contains("u64") && !runner.has(Scalar::U64) {
            continue;
        }
        done += 1;
        let run = |program: &Program, groups: &[usize], runner| {
            let mut rng = Rng::with_seed(seed);
            let mut launch = program.launch("k", groups);
            for len in [nests::SMALL, nests::SIZE, nests::SIZE, nests::SMALL] {
                launch = launch.buffer(&(0..len).map(|_| rng.u32(..)).collect::<Vec<_>>());
            }
            let output = launch.run(runner);
            [1, 2, 3].map(|buffer| output.get::<u32>(buffer))
        };
        println!("seed {seed}");
        let expected = run(&Program::new(&plain), &[1], Runner::Interpreter(1));
        let check = |program: &Program, groups: &[usize], runner| {
            let got = run(program, groups, runner);
            assert!(got == expected, "seed {seed} differs in {groups:?} on {runner:?}:\n{source}");
        };
        check(&Program::sequential(&source), &[2], Runner::Interpreter(1));
        let (program, mut rng) = (Program::new(&source), Rng::with_seed(seed));
        assert!(!has_subgroup_barrier(&program), "seed {seed}:\n{source}");
        for _ in 0..if runner == Runner::Device { 1 } else { 2 } {
            let subgroups = Runner::Interpreter(1 << rng.u32(..6));
            let runner = if runner == Runner::Device { runner } else { subgroups };
            check(&program, DISPATCHES[rng.usize(..DISPATCHES.len())], runner);
        }
    }
    println!("{done} programs");
    assert!(done > 0, "no seed gave a program");
}

/// On Metal, naga makes one a barrier of the workgroup, which hangs if a subgroup passes it by.
fn has_subgroup_barrier(program: &Program) -> bool {
    let mut insts = program.module.functions.values().flat_map(|function| function.insts());
    insts.any(|inst| inst.op == Op::Prim(Prim::SubgroupBarrier))
}

/// Runs a kernel `k` in all the ways.
fn each_way(runner: Runner, source: &str, check: impl Fn(Launch, Runner)) {
    let program = Program::new(source);
    for (runner, groups) in
        runners(runner).into_iter().flat_map(|r| [1, 2].map(|d| (r, DISPATCHES[d])))
    {
        check(program.launch("k", groups), runner);
    }
}

fn ranges_at_the_ends_of_their_types(runner: Runner) {
    let source = "#[workgroup(20)] kernel k(a: &mut [u32], b: &mut [u32], c: &mut [u32], d: &mut [u32], n: u32) {
        par for i in u32::MAX - n..=u32::MAX { a[u32::MAX - i] += 1; }
        par for i in (i32::MIN..=i32::MAX).step_by(0x1000_0000).rev() { b[(i >> 28) + 8] += 1; }
        par for i in (0..=u64::MAX).rev().step_by(1u64 << 62) { c[(i >> 62) as u32] += i as u32; }
        par for i in n..n - 1 { d[0] += i + 1; }
    }";
    each_way(runner, source, |launch, runner| {
        let output = launch.zeros(100).zeros(16).zeros(4).zeros(1).value(98u32).run(runner);
        assert_eq!(output.get::<u32>(0), [&[1; 99][..], &[0]].concat());
        assert_eq!(output.get::<u32>(1), [1; 16]);
        assert_eq!(output.get::<u32>(2), [u32::MAX; 4]);
        assert_eq!(output.get::<u32>(3), [0]);
    });
}

/// The numbers are small integers and powers of two, so no order of operations rounds.
fn reductions_of_each_type(runner: Runner) {
    let source = "#[workgroup(36)] kernel k(x: &[f32], f: &mut [f32], i: &mut [i32], w: &mut [u64]) {
        let mut sum = vec3(1.0, 2.0, 3.0);
        let mut wide = 5u64;
        let mut half = 0.5f64;
        let mut seen = false;
        let mut low = vec2(0, 0);
        par(worker, vector) for n in 0..x.len() reduce(+: sum, wide, half, |: seen, min: low) {
            sum += vec3(x[n], 1.0, -x[n]);
            wide += (n as u64) << 32;
            half += x[n] as f64;
            seen |= n == 77;
            low = low.min(vec2(x[n] as i32, -(n as i32)));
        }
        w[0] = wide + seen as u64;
        w[1] = (sum.x + sum.y * 4.0 + sum.z * 2.0) as u64 + (half * 2.0) as u64;
        w[2] = -(low.x + low.y) as u64;
        par(gang, worker, vector) for n in 0..x.len() reduce(+: f[0], *: f[1], min: f[2], max: f[3], *: i[0], max: i[1]) {
            f[0] += x[n];
            f[1] *= if n % 25 == 0 { -2.0 } else { 1.0 };
            f[2] = min(f[2], x[n] + 100.0);
            f[3] = max(x[n] - 100.0, f[3]);
            i[0] *= n as i32 | 1;
            i[1] = max(i[1], -5 - n as i32);
        }
    }";
    let x: Vec<f32> = (0..101).map(|n| (n * 7 % 23 - 9) as f32).collect();
    let total: f32 = x.iter().sum();
    let product = (0..101).fold(3i32, |product, n| product.wrapping_mul(n | 1));
    each_way(runner, source, |launch, runner| {
        let launch = launch.buffer(&x).buffer(&[0.5f32, 3.0, 1e3, -1e3]).buffer(&[3, -99]);
        let output = launch.zeros(6).run(runner);
        assert_eq!(output.get::<f32>(1), [total + 0.5, -96.0, 91.0, -87.0]);
        assert_eq!(output.get::<i32>(2), [product, -5]);
        let mixed = (1.0 + total) + 103.0 * 4.0 + (3.0 - total) * 2.0 + (1.0 + 2.0 * total);
        assert_eq!(output.get::<u64>(3), [(5050 << 32) + 6, mixed as u64, 109]);
    });
}

/// Shared memory has no room for a value of each subgroup, if those are single lanes.
fn reductions_in_several_rounds(runner: Runner) {
    let source = "#[workgroup(520)] kernel k(out: &mut [vec4<u32>]) {
        let mut sum = vec4(1u32, 2, 3, 4);
        par(worker, vector) for n in 0..1000u32 reduce(+: sum) { sum += vec4(n, 1, n * n, 0); }
        out[0] = sum;
    }";
    each_way(runner, source, |launch, runner| {
        let squares: u32 = (0..1000).map(|n| n * n).sum();
        assert_eq!(launch.zeros(4).run(runner).get::<u32>(0), [499_501, 1002, squares + 3, 4]);
    });
}

/// The second loop reads what other lanes wrote in the first, and not every row has the two.
fn sibling_vector_loops(runner: Runner) {
    let (rows, width) = (11, 13);
    let inner = "if row % 3 != 1 {
        par(vector) for c in 0..13u32 { a[row * 13 + c] = row * 100 + c; }
        par(vector) for c in 0..13u32 { b[row * 13 + c] = a[row * 13 + 12 - c]; }
    }";
    let cell = |i: u32| if i / width % 3 == 1 { 0 } else { i / width * 100 + 12 - i % width };
    for nest in [
        format!("par for row in 0..11u32 {{ {inner} }}"),
        format!("par(worker) for row in 0..11u32 {{ {inner} }}"),
        format!("par(gang) for row in 0..11u32 {{ {inner} }}"),
        format!("for row in 0..11u32 {{ {inner} }}"),
        format!(
            "par for y in 0..4u32 {{ par for row in 3 * y..min(3 * y + 3, 11) {{ {inner} }} }}"
        ),
        format!(
            "par(worker) for row in 0..11u32 {{ {inner} }} par(gang) for i in 0..1 {{ c[i] = 1; }}"
        ),
    ] {
        let source = format!("kernel k(a: &mut [u32], b: &mut [u32], c: &mut [u32]) {{ {nest} }}");
        assert!(!has_subgroup_barrier(&Program::new(&source)), "{nest}");
        each_way(runner, &source, |launch, runner| {
            let size = (rows * width) as usize;
            let output = launch.zeros(size).zeros(size).zeros(1).run(runner);
            assert_eq!(output.get::<u32>(1), Vec::from_iter((0..rows * width).map(cell)), "{nest}");
        });
    }
}

/// Each starts from its place's value, which wins in some and loses in others.
fn float_minima_and_maxima(runner: Runner) {
    let source = "#[workgroup(24)]
    kernel k(x: &[f32], all: &mut [f32], one: &mut [f32], rows: &mut [f32], cells: &mut [f32]) {
        par(gang, worker, vector) for i in 0..x.len() reduce(min: all[0], all[1], max: all[2]) {
            all[0] = min(all[0], x[i]);
            all[1] = min(all[1], x[i]);
            all[2] = max(all[2], x[i]);
        }
        one[0] = -70.0;
        par(worker, vector) for i in 0..x.len() reduce(max: one[0], one[1]) {
            one[0] = max(one[0], x[i] - 50.0);
            one[1] = max(one[1], x[i]);
        }
        par(gang) for row in 0..rows.len() {
            par for i in 0..row * 9 reduce(min: rows[row]) { rows[row] = min(rows[row], x[i]); }
        }
        par(gang, worker) for row in 0..cells.len() {
            let mut most = -30.0;
            par for i in 0..row reduce(max: most, min: cells[row]) {
                most = max(most, x[i]);
                cells[row] = min(cells[row], x[i]);
            }
            cells[row] += 100.0 * most;
        }
    }";
    let x: Vec<f32> = (0..101).map(|n| (n * 7 % 23 - 9) as f32).collect();
    each_way(runner, source, |launch, runner| {
        let launch = launch.buffer(&x).buffer(&[5f32, -20.0, -1.0]).buffer(&[0f32, 99.0]);
        let output = launch.buffer(&[7f32, 7.0, -10.0]).buffer(&[7f32, 7.0, -10.0]).run(runner);
        assert_eq!(output.get::<f32>(1), [-9.0, -20.0, 13.0]);
        assert_eq!(output.get::<f32>(2), [-37.0, 99.0]);
        assert_eq!(output.get::<f32>(3), [7.0, -9.0, -10.0]);
        assert_eq!(output.get::<f32>(4), [7.0 - 3000.0, -9.0 - 900.0, -10.0 - 200.0]);
    });
}

fn float_atomics_beside_loops_act_once(runner: Runner) {
    let source = "kernel k(count: &mut [f32], rows: &mut [f32], cells: &mut [f32]) {
        atomic_add(&mut count[0], 1.0);
        par(gang) for row in 0..rows.len() {
            let old = atomic_add(&mut rows[row], 2.0);
            par for i in 0..3u32 { atomic_add(&mut cells[i], old); }
        }
    }";
    each_way(runner, source, |launch, runner| {
        let output = launch.zeros(1).buffer(&[1f32, 2.0, 4.0]).zeros(3).run(runner);
        let got = [0, 1, 2].map(|buffer| output.get::<f32>(buffer));
        assert_eq!(got, [vec![1.0], vec![3.0, 4.0, 6.0], vec![7.0; 3]]);
    });
}

fn the_example_kernels(runner: Runner) {
    let (rows, width) = (13, 70);
    let mut rng = Rng::with_seed(1);
    let m: Vec<f32> = (0..rows * width).map(|_| rng.i32(-8..8) as f32).collect();
    let dot = |row: &[f32]| row.iter().zip(&m).map(|(a, b)| a * b).sum::<f32>();
    let [matvec, dot_product] = ["par_matvec", "par_dot_product"].map(Program::shader);
    for (runner, groups) in runners(runner).into_iter().zip(DISPATCHES.into_iter().rev()) {
        let launch = matvec.launch("matvec", groups).buffer(&m).buffer(&m[..width]).zeros(rows);
        assert_eq!(launch.run(runner).get::<f32>(2), m.chunks(width).map(dot).collect::<Vec<_>>());
        let launch = dot_product.launch("dot_product", groups).buffer(&m).buffer(&m).zeros(1);
        assert_eq!(launch.run(runner).get::<f32>(2), [dot(&m)]);
    }
}

on_both!(
    random_nests,
    ranges_at_the_ends_of_their_types,
    reductions_of_each_type,
    reductions_in_several_rounds,
    sibling_vector_loops,
    float_minima_and_maxima,
    float_atomics_beside_loops_act_once,
    the_example_kernels,
);

#[test]
fn workgroups_past_the_most_that_a_stride_allows_stay_idle() {
    let source =
        "#[workgroup(1)] kernel k(a: &mut [u32]) { par for i in 0..a.len() { a[i] += 1; } }";
    let program = Program::new(source);
    let output = program.launch("k", &[300, 220]).zeros(66_100).run(Runner::Interpreter(1));
    assert!(output.get::<u32>(0).iter().all(|&count| count == 1));
}

#[test]
fn dependent_iterations_are_named() {
    let bodies = [
        "par for i in 1..4 { a[i] = a[i - 1]; }",
        "par for i in (0..8).step_by(2).rev() { a[i / 4] = 1; }",
        "par for i in 0..4 { let x = a[3]; if i == 3 { a[3] = x; } }",
        "par for y in 0..2 { par for x in 0..3 { a[y * 2 + x] = 1; } }",
        "par for i in 0..4 { if i == 0 { atomic_add(&mut a[0], 1); } else { a[i] = a[0]; } }",
        "par for i in 0..4 reduce(+: a[2]) { a[2] += a[i]; }",
        "par for _y in 0..2 { par for x in 0..3 reduce(+: a[0]) { a[0] += x; } }",
    ];
    let report = bodies.map(|body| {
        let program = Program::sequential(&format!("kernel k(a: &mut [i32]) {{\n{body}\n}}"));
        let fault = program.launch("k", &[1]).zeros(8).interpret(&Settings::default()).unwrap_err();
        format!("{body}\n{}", program.explain(&fault))
    });
    insta::assert_snapshot!(report.join("\n"));
}
