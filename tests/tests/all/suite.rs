//! The main kernels of `shaders/`, on seeded random data, against plain Rust.

use fastrand::Rng;
use reknit_tests::{Program, Runner};

fn random<T>(seed: u64, len: usize, mut one: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(seed);
    (0..len).map(|_| one(&mut rng)).collect()
}

/// Numbers from -1 to 1.
fn floats(seed: u64, len: usize) -> Vec<f32> {
    random(seed, len, |rng| 2.0 * rng.f32() - 1.0)
}

#[track_caller]
fn assert_close(got: &[f32], expected: impl IntoIterator<Item = f32>, tolerance: f32) {
    let expected: Vec<f32> = expected.into_iter().collect();
    assert_eq!(got.len(), expected.len());
    for (i, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!((got - expected).abs() <= tolerance, "element {i} is {got}, not {expected}");
    }
}

fn saxpy(runner: Runner) {
    let n = 20_011;
    let (x, y, program) = (floats(1, n), floats(2, n), Program::shader("saxpy"));
    let launch = program.launch("saxpy", &[n.div_ceil(64)]).value(2.5f32).buffer(&x).buffer(&y);
    assert_close(&launch.run(runner).get(1), (0..n).map(|i| 2.5 * x[i] + y[i]), 1e-6);
}

fn reduction_in_shared_memory(runner: Runner) {
    let (input, program) = (random(3, 30_011, |rng| rng.i32(..)), Program::shader("reduce_shared"));
    let output = program.launch("reduce_shared", &[7]).buffer(&input).zeros(1).run(runner);
    assert_eq!(output.get::<i32>(1), [input.iter().fold(0i32, |sum, &x| sum.wrapping_add(x))]);
}

fn reduction_in_subgroups(runner: Runner) {
    let input = random(4, 20_011, |rng| rng.i32(-99_999..99_999));
    let program = Program::shader("reduce_subgroup");
    let launch = program.launch("reduce_subgroup", &[9]).buffer(&input);
    let output = launch.buffer(&[0, i32::MAX, i32::MIN]).run(runner);
    let (least, most) = (*input.iter().min().unwrap(), *input.iter().max().unwrap());
    assert_eq!(output.get::<i32>(1), [input.iter().sum(), least, most]);
}

fn prefix_sum(runner: Runner) {
    fn scan(program: &Program, runner: Runner, data: &[u32]) -> Vec<u32> {
        let blocks = data.len().div_ceil(32);
        let output =
            program.launch("scan_blocks", &[blocks]).buffer(data).zeros(blocks).run(runner);
        if blocks == 1 {
            return output.get(0);
        }
        let carries = scan(program, runner, &output.get(1));
        let launch = program.launch("add_carries", &[blocks]).buffer(&output.get::<u32>(0));
        launch.buffer(&carries).run(runner).get(0)
    }
    let mut data = random(5, 4001, |rng| rng.u32(..1000));
    let got = scan(&Program::shader("prefix_sum"), runner, &data);
    for i in 1..data.len() {
        data[i] += data[i - 1];
    }
    assert_eq!(got, data);
}

fn histogram(runner: Runner) {
    let input = random(6, 10_007, |rng| 1.25 * rng.f32() - 0.125);
    let program = Program::shader("histogram");
    let launch = program.launch("histogram", &[input.len().div_ceil(64)]).buffer(&input).zeros(16);
    let mut bins = [0; 16];
    for x in &input {
        bins[((x * 16.0) as usize).min(15)] += 1;
    }
    assert_eq!(launch.value(16f32).run(runner).get::<u32>(1), bins);
}

fn matrix_product(runner: Runner) {
    let (m, k, n) = (37, 45, 29);
    let (a, b, program) = (floats(7, m * k), floats(8, k * n), Program::shader("matmul"));
    let launch = program.launch("matmul", &[n.div_ceil(8), m.div_ceil(8)]).buffer(&a).buffer(&b);
    let launch = launch.zeros(m * n).value(m as u32).value(k as u32).value(n as u32);
    let element = |i: usize| (0..k).map(|j| a[i / n * k + j] * b[j * n + i % n]).sum();
    assert_close(&launch.run(runner).get(2), (0..m * n).map(element), 1e-4);
}

fn transpose(runner: Runner) {
    let (rows, columns) = (83, 117);
    let (input, program) = (floats(9, rows * columns), Program::shader("transpose"));
    let launch = program.launch("transpose", &[columns.div_ceil(8), rows.div_ceil(8)]);
    let launch = launch.buffer(&input).zeros(input.len()).value(rows as u32).value(columns as u32);
    let expected = (0..input.len()).map(|i| input[i % rows * columns + i / rows]);
    assert_close(&launch.run(runner).get(1), expected, 0.0);
}

fn softmax(runner: Runner) {
    let (rows, width) = (23, 301);
    // Without the largest value taken off, `exp` would overflow.
    let input = random(10, rows * width, |rng| 90.0 + 8.0 * rng.f32());
    let program = Program::shader("softmax");
    let launch = program.launch("softmax", &[rows]).buffer(&input).zeros(input.len());
    let expected = input.chunks(width).flat_map(|row| {
        let sum: f64 = row.iter().map(|&x| f64::from(x).exp()).sum();
        row.iter().map(move |&x| (f64::from(x).exp() / sum) as f32)
    });
    assert_close(&launch.value(width as u32).run(runner).get(1), expected, 2e-7);
}

fn bitonic_sort(runner: Runner) {
    let (mut keys, program) =
        (random(11, 1501, |rng| rng.u32(..)), Program::shader("bitonic_sort"));
    let output =
        program.launch("bitonic_sort", &[keys.len().div_ceil(64)]).buffer(&keys).run(runner);
    keys.chunks_mut(64).for_each(<[u32]>::sort_unstable);
    assert_eq!(output.get::<u32>(0), keys);
}

fn radix_pass(runner: Runner) {
    let (mut keys, program) = (random(12, 2003, |rng| rng.u32(..)), Program::shader("radix_sort"));
    let (blocks, shift) = (keys.len().div_ceil(32), 6u32);
    let start = |kernel| program.launch(kernel, &[blocks]).buffer(&keys).value(shift);
    let counts: Vec<u32> = start("count_digits").zeros(4 * blocks).run(runner).get(1);
    let output = start("scatter").buffer(&counts).zeros(keys.len()).run(runner);
    keys.sort_by_key(|key| key >> shift & 3);
    assert_eq!(output.get::<u32>(2), keys);
}

fn compaction(runner: Runner) {
    let (input, program) = (random(13, 6007, |rng| rng.i32(-999..999)), Program::shader("compact"));
    let kept = |kernel, groups| {
        let launch = program.launch(kernel, &[groups]).buffer(&input).zeros(input.len()).zeros(1);
        let output = launch.run(runner);
        output.get::<i32>(1)[..output.get::<u32>(2)[0] as usize].to_vec()
    };
    let mut expected: Vec<i32> = input.iter().copied().filter(|&x| x > 0).collect();
    assert_eq!(kept("compact", 1), expected);
    let mut unordered = kept("compact_unordered", input.len().div_ceil(32));
    unordered.sort_unstable();
    expected.sort_unstable();
    assert_eq!(unordered, expected);
}

fn sparse_product(runner: Runner) {
    let x = floats(14, 500);
    let rows: Vec<Vec<(u32, f32)>> =
        random(15, 401, |rng| (0..rng.u32(..50)).map(|_| (rng.u32(..500), rng.f32())).collect());
    let mut starts = vec![0];
    for row in &rows {
        starts.push(starts[starts.len() - 1] + row.len() as u32);
    }
    let entries: Vec<u32> = rows.iter().flatten().flat_map(|e| [e.0, e.1.to_bits()]).collect();
    let program = Program::shader("spmv");
    for kernel in ["spmv", "spmv_subgroup"] {
        let launch = program.launch(kernel, &[rows.len().div_ceil(64)]).buffer(&starts);
        let output = launch.buffer(&entries).buffer(&x).zeros(rows.len()).run(runner);
        let expected = rows.iter().map(|row| row.iter().map(|e| e.1 * x[e.0 as usize]).sum());
        assert_close(&output.get(3), expected, 1e-4);
    }
}

fn n_body(runner: Runner) {
    let (count, dt, softening) = (131, 0.01, 0.05);
    // A body is a position, a mass, a velocity and a word of padding.
    let bodies = random(16, count, |rng| -> [f32; 8] {
        std::array::from_fn(|i| if i == 7 { 0.0 } else { rng.f32() })
    });
    let expected = bodies.iter().flat_map(|&(mut body)| {
        for other in &bodies {
            let offset = [0, 1, 2].map(|i| other[i] - body[i]);
            let cube = (offset.iter().map(|d| d * d).sum::<f32>() + softening).powf(1.5);
            for i in 0..3 {
                body[4 + i] += dt * other[3] * offset[i] / cube;
            }
        }
        for i in 0..3 {
            body[i] += dt * body[4 + i];
        }
        body
    });
    let program = Program::shader("nbody");
    let launch = program.launch("nbody", &[count.div_ceil(16)]).buffer(bodies.as_flattened());
    let output = launch.zeros(8 * count).value(dt).value(softening).run(runner);
    assert_close(&output.get(1), expected, 1e-4);
}

fn life(runner: Runner) {
    let (width, height) = (61, 43);
    let before = random(17, width * height, |rng| u32::from(rng.u8(..3) == 0));
    let next = |cell: usize| {
        let around = |at, size| [at + size - 1, at, at + 1].map(|i: usize| i % size);
        let row = |y: usize| around(cell % width, width).map(|x| before[y * width + x]);
        let alive: u32 = around(cell / width, height).into_iter().flat_map(row).sum();
        u32::from(alive == 3 || alive == 4 && before[cell] == 1)
    };
    let program = Program::shader("life");
    let launch = program.launch("life", &[width.div_ceil(8), height.div_ceil(8)]).buffer(&before);
    let output = launch.zeros(before.len()).value(width as u32).value(height as u32).run(runner);
    assert_eq!(output.get::<u32>(1), (0..before.len()).map(next).collect::<Vec<_>>());
}

fn binary_search(runner: Runner) {
    let mut table = random(18, 5000, |rng| rng.i32(-5000..5000));
    table.sort_unstable();
    table.dedup();
    let queries = random(19, 3001, |rng| rng.i32(-5100..5100));
    let program = Program::shader("binary_search");
    let launch = program.launch("binary_search", &[queries.len().div_ceil(64)]).buffer(&table);
    let output = launch.buffer(&queries).zeros(queries.len()).run(runner);
    let expected = queries.iter().map(|query| table.binary_search(query).map_or(-1, |i| i as i32));
    assert_eq!(output.get::<i32>(2), expected.collect::<Vec<_>>());
}

on_both!(
    saxpy,
    reduction_in_shared_memory,
    reduction_in_subgroups,
    prefix_sum,
    histogram,
    matrix_product,
    transpose,
    softmax,
    bitonic_sort,
    radix_pass,
    compaction,
    sparse_product,
    n_body,
    life,
    binary_search,
);
