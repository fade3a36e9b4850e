//! The built-ins that are written in the library, on edge values that arrive at run time, against
//! plain Rust.

use half::f16;
use reknit_tests::{Number, Program, Runner};

/// The value of each expression for each row. An expression has the type `R`, and may name the
/// row's numbers as `a`, `b`, `c` and `d`.
fn evaluate<A: Number, R: Number>(
    runner: Runner,
    expressions: &[&str],
    rows: &[[A; 4]],
) -> Vec<Vec<R>> {
    let (count, argument, result) = (rows.len(), A::SCALAR.name(), R::SCALAR.name());
    let mut source = format!(
        "kernel k(rows: &[[{argument}; 4]], out: &mut [{result}]) {{
             let i = global_id().x;
             if i >= {count} {{ return; }}
             let [a, b, c, d] = rows[i];\n"
    );
    for (index, expression) in expressions.iter().enumerate() {
        source += &format!("out[{} + i] = {expression};\n", index * count);
    }
    let program = Program::new(&(source + "}")).with_narrow(runner.narrow());
    let launch = program.launch("k", &[count.div_ceil(64)]).buffer(rows.as_flattened());
    let out = launch.bits(R::SCALAR, &vec![0; expressions.len() * count]).run(runner).get(1);
    out.chunks(count).map(<[R]>::to_vec).collect()
}

/// An expression, and what Rust makes of a row.
type Case<'a, A, R> = (&'a str, &'a dyn Fn([A; 4]) -> R);

fn check_exact<A: Number + std::fmt::Debug, R: Number>(
    runner: Runner,
    rows: &[[A; 4]],
    cases: &[Case<A, R>],
) {
    let expressions: Vec<&str> = cases.iter().map(|case| case.0).collect();
    for ((expression, reference), results) in
        cases.iter().zip(evaluate::<A, R>(runner, &expressions, rows))
    {
        for (&row, result) in rows.iter().zip(results) {
            assert_eq!(result.bits(), reference(row).bits(), "`{expression}` of {row:?}");
        }
    }
}

/// Compares with a result in `f64`, within a share of its size plus an absolute error. A device need not
/// have infinities, NaNs or subnormal numbers, so only the interpreter is asked for those.
fn check_near(
    runner: Runner,
    rows: &[[f32; 4]],
    [share, absolute]: [f64; 2],
    cases: &[Case<f64, f64>],
) {
    let expressions: Vec<&str> = cases.iter().map(|case| case.0).collect();
    let is_plain = |x: f32| x == 0.0 || x.is_normal();
    for ((expression, reference), results) in
        cases.iter().zip(evaluate::<f32, f32>(runner, &expressions, rows))
    {
        let mut judged = 0;
        for (&row, got) in rows.iter().zip(results) {
            let expected = reference(row.map(f64::from)) as f32;
            if runner == Runner::Device && !(is_plain(expected) && row.into_iter().all(is_plain)) {
                continue;
            }
            let slack = share * f64::from(expected.abs().max(f32::MIN_POSITIVE)) + absolute;
            let is_near =
                expected.is_finite() && (f64::from(got) - f64::from(expected)).abs() <= slack;
            let is_same = got == expected || got.is_nan() && expected.is_nan();
            assert!(
                is_near || is_same,
                "`{expression}` of {row:?} gives {got:e}, not {expected:e}"
            );
            judged += 1;
        }
        assert!(judged >= 10, "`{expression}` has few rows with a result");
    }
}

/// Rows that begin with each pair of two lists.
fn pairs<T: Copy>(first: &[T], second: &[T]) -> Vec<[T; 4]> {
    first.iter().flat_map(|&a| second.iter().map(move |&b| [a, b, b, a])).collect()
}

fn edges() -> Vec<f32> {
    let small = [0.0, 1e-45, 1e-39, f32::MIN_POSITIVE, 1e-20, 1e-4, 0.1, 0.499, 0.5, 0.75, 0.99999];
    let large = [
        1.0,
        1.00001,
        1.5,
        2.0,
        7.3,
        88.0,
        89.4,
        100.0,
        4096.0,
        4097.0,
        1e20,
        f32::MAX,
        f32::INFINITY,
    ];
    let sizes = small.into_iter().chain(large);
    sizes.flat_map(|x| [x, -x]).chain([f32::NAN]).collect()
}

fn functions_of_one_float(runner: Runner) {
    let rows = pairs(&edges(), &[0.0]);
    // A device's `exp` may be off by 3 + 2|x| units in the last place.
    let share = if runner == Runner::Device { 3e-5 } else { 1e-6 };
    let cases: &[Case<f64, f64>] = &[
        ("sinh(a)", &|[a, ..]| a.sinh()),
        ("cosh(vec2(b, a)).y", &|[a, ..]| a.cosh()),
        ("asinh(a)", &|[a, ..]| a.asinh()),
        ("acosh(a)", &|[a, ..]| a.acosh()),
        ("a.atanh()", &|[a, ..]| a.atanh()),
        ("degrees(a)", &|[a, ..]| a.to_degrees()),
        ("radians(vec3(a)).z", &|[a, ..]| a.to_radians()),
    ];
    check_near(runner, &rows, [share, 0.0], cases);
    let positive: Vec<_> = rows.iter().copied().filter(|row| row[0] > 0.0).collect();
    check_near(runner, &positive, [1e-6, 2e-7], &[("log10(a)", &|[a, ..]| a.log10())]);
    let cases: &[Case<f64, f64>] = &[
        ("saturate(a)", &|[a, ..]| if a.is_nan() { 0.0 } else { a.clamp(0.0, 1.0) }),
        ("modf(a).0", &|[a, ..]| a.fract()),
        ("modf(vec2(a, b)).1.x", &|[a, ..]| a.trunc()),
    ];
    check_near(runner, &rows, [0.0; 2], cases);
}

/// The fraction and the exponent, by halving and doubling.
fn frexp(x: f32) -> (f32, i32) {
    let (mut fraction, mut exponent) = (f64::from(x), 0);
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    while fraction.abs() >= 1.0 {
        (fraction, exponent) = (fraction / 2.0, exponent + 1);
    }
    while fraction.abs() < 0.5 {
        (fraction, exponent) = (fraction * 2.0, exponent - 1);
    }
    (fraction as f32, exponent)
}

fn exponents(runner: Runner) {
    let cases: &[Case<f32, u32>] = &[
        ("is_inf(a) as u32", &|[a, ..]| a.is_infinite().into()),
        ("frexp(a).0.to_bits()", &|[a, ..]| frexp(a).0.to_bits()),
        ("frexp(vec2(b, a)).1.y as u32", &|[a, ..]| frexp(a).1 as u32),
    ];
    check_exact(runner, &pairs(&edges(), &[0.0]), cases);
    let powers =
        [0.0, 1.0, -1.0, 126.0, 127.0, 128.0, -126.0, -149.0, 200.0, -250.0, 276.0, 2e9, -2e9];
    let ldexp: Case<f64, f64> =
        ("ldexp(a, b as i32)", &|[a, b, ..]| a * b.clamp(-400.0, 400.0).exp2());
    check_near(runner, &pairs(&edges(), &powers), [0.0; 2], &[ldexp]);
}

fn steps_and_rays(runner: Runner) {
    let plain = [-2.0, -0.6, 0.0, 0.25, 0.8, 1.0, 3.0];
    let rows: Vec<_> = pairs(&plain, &plain)
        .iter()
        .flat_map(|&[a, b, ..]| plain.map(|c| [a, b, c, 0.0]))
        .collect();
    let smoothstep = |low: f64, high: f64, x: f64| {
        let t = if low == high {
            f64::from(x >= low)
        } else {
            ((x - low) / (high - low)).clamp(0.0, 1.0)
        };
        t * t * (3.0 - 2.0 * t)
    };
    // By Snell's law: the ray comes down onto the plane y = 0, and the sine of its angle is `a / 4`.
    let refracted = |[a, b, ..]: [f64; 4]| a / 4.0 * b.abs();
    let ray = "vec2(a / 4.0, -sqrt(1.0 - a * a / 16.0)), vec2(0.0, 1.0)";
    let [along, down] = ["x", "y"].map(|axis| format!("refract({ray}, abs(b)).{axis}"));
    let cases: &[Case<f64, f64>] = &[
        ("step(a, b)", &|[a, b, ..]| f64::from(b >= a)),
        ("step(a, vec2(b, c)).y", &|[a, _, c, _]| f64::from(c >= a)),
        ("smoothstep(a, b, c)", &|[a, b, c, _]| smoothstep(a, b, c)),
        ("smoothstep(a, b, vec3(c)).z", &|[a, b, c, _]| smoothstep(a, b, c)),
        ("min(vec2(a, b), c).y", &|[_, b, c, _]| b.min(c)),
        ("max(c, vec2(a, b)).x", &|[a, _, c, _]| a.max(c)),
        ("clamp(vec2(a, b), 0.0, 0.5).y", &|[_, b, ..]| b.clamp(0.0, 0.5)),
        ("pow(vec2(2.0, 3.0), a).y", &|[a, ..]| 3f64.powf(a)),
        ("reflect(vec3(a, b, c), vec3(0.0, 1.0, 0.0)).y", &|[_, b, ..]| -b),
        ("reflect(vec2(a, b), vec2(0.6, 0.8)).x", &|[a, b, ..]| 0.28 * a - 0.96 * b),
        ("face_forward(vec2(c, 1.0), vec2(a, 0.0), vec2(b, 9.0)).x", &|[a, b, c, _]| {
            if a * b < 0.0 { c } else { -c }
        }),
        (&along, &|row| if refracted(row).abs() > 1.0 { 0.0 } else { refracted(row) }),
        (&down, &|row| if refracted(row).abs() > 1.0 { 0.0 } else { -refracted(row).asin().cos() }),
    ];
    check_near(runner, &rows, [1e-5, 1e-5], cases);
}

/// The field of a number of `width` bits, bit by bit.
fn extract(value: u32, offset: u32, count: u32, width: u32, is_signed: bool) -> u32 {
    let bits: Vec<u32> = (offset..width).take(count as usize).map(|at| value >> at & 1).collect();
    let fill = if is_signed { bits.last().copied().unwrap_or(0) } else { 0 };
    (0..32).map(|at| bits.get(at).unwrap_or(&fill) << at).sum()
}

fn insert(mut value: u32, new: u32, offset: u32, count: u32, width: u32) -> u32 {
    for (from, to) in (0..count).zip(offset..width) {
        value = value & !(1 << to) | (new >> from & 1) << to;
    }
    value
}

fn bit_fields_and_casts(runner: Runner) {
    let places = [0, 1, 4, 7, 8, 15, 16, 17, 31, 32, 33, u32::MAX];
    let mut rows = Vec::new();
    for [offset, count, ..] in pairs(&places, &places) {
        rows.extend([[0x8765_C3A1, offset, count, 0x1F2E_3D4C], [0x7F80_FF01, offset, count, !0]]);
    }
    let dot = |a: u32, b: u32, read: fn(u8) -> i32| {
        a.to_le_bytes()
            .into_iter()
            .zip(b.to_le_bytes())
            .map(|(a, b)| read(a) * read(b))
            .sum::<i32>() as u32
    };
    let cases: &[Case<u32, u32>] = &[
        ("extract_bits(a, b, c)", &|[a, b, c, _]| extract(a, b, c, 32, false)),
        ("extract_bits(vec2(0, a as i32), b, c).y as u32", &|[a, b, c, _]| {
            extract(a, b, c, 32, true)
        }),
        ("extract_bits(a as i8, b, c) as u32", &|[a, b, c, _]| extract(a, b, c, 8, true)),
        ("extract_bits(a as u16, b, c) as u32", &|[a, b, c, _]| extract(a, b, c, 16, false)),
        ("insert_bits(a, d, b, c)", &|[a, b, c, d]| insert(a, d, b, c, 32)),
        ("insert_bits(a as i32, d as i32, b, c) as u32", &|[a, b, c, d]| insert(a, d, b, c, 32)),
        ("insert_bits(a as u8, d as u8, b, c) as u32", &|[a, b, c, d]| {
            insert(a & 0xFF, d, b, c, 8)
        }),
        ("bitcast::<vec4<u8>>(a).y as u32", &|[a, ..]| a.to_le_bytes()[1].into()),
        ("bitcast::<vec4<i8>>(a).w as u32", &|[a, ..]| a.to_le_bytes()[3] as i8 as u32),
        ("bitcast::<vec4<i16>>(vec2(a, d)).z as u32", &|[.., d]| d as i16 as u32),
        ("bitcast::<u32>(vec2(a as i16, d as i16))", &|[a, .., d]| a & 0xFFFF | d << 16),
        ("bitcast::<u32>(-bitcast::<f32>(a >> 2))", &|[a, ..]| a >> 2 | 1 << 31),
        ("dot4(bitcast::<vec4<u8>>(a), bitcast::<vec4<u8>>(d))", &|[a, .., d]| {
            dot(a, d, i32::from)
        }),
        ("dot4(bitcast::<vec4<i8>>(a), bitcast::<vec4<i8>>(d)) as u32", &|[a, .., d]| {
            dot(a, d, |byte| (byte as i8).into())
        }),
    ];
    check_exact(runner, &rows, cases);
}

fn packing(runner: Runner) {
    let values = [0.0, 0.001, 0.25, 0.5, -0.5, 0.7, -0.3, 1.0, -1.0, 1.5, -9.0, 1e30];
    // The formula of WGSL's specification.
    let quantize =
        |x: f32, least: f32, most: f32| (0.5 + most * x.clamp(least, 1.0)).floor() as i32;
    let cases: &[Case<f32, u32>] = &[
        ("pack4x8unorm(vec4(a, b, c, d))", &|row| {
            u32::from_le_bytes(row.map(|x| quantize(x, 0.0, 255.0) as u8))
        }),
        ("pack4x8snorm(vec4(a, b, c, d))", &|row| {
            u32::from_le_bytes(row.map(|x| quantize(x, -1.0, 127.0) as u8))
        }),
        ("pack2x16unorm(vec2(a, b))", &|[a, b, ..]| {
            (quantize(a, 0.0, 65535.0) | quantize(b, 0.0, 65535.0) << 16) as u32
        }),
        ("pack2x16snorm(vec2(a, b))", &|[a, b, ..]| {
            (quantize(a, -1.0, 32767.0) & 0xFFFF | quantize(b, -1.0, 32767.0) << 16) as u32
        }),
    ];
    check_exact(runner, &pairs(&values, &values), cases);

    // A device may round to either neighbour, so these are `f16`s already.
    let halves = [0.0, 1.0, -2.5, 0.099975586, 65504.0, -6.1035156e-5];
    let bits = |x: f32| u32::from(f16::from_f32(x).to_bits());
    let cases: &[Case<f32, u32>] = &[
        ("pack2x16float(vec2(a, b))", &|[a, b, ..]| bits(a) | bits(b) << 16),
        ("unpack2x16float(pack2x16float(vec2(a, 0.0)) << 16).y.to_bits()", &|[a, ..]| a.to_bits()),
    ];
    check_exact(runner, &pairs(&halves, &halves), cases);

    let codes = [0.0, 1.0, 127.0, 128.0, 129.0, 255.0, 32767.0, 32768.0, 32769.0, 65535.0];
    let cases: &[Case<f64, f64>] = &[
        ("unpack4x8unorm((a as u32) << 16).z", &|[a, ..]| f64::from(a as u32 as u8) / 255.0),
        ("unpack4x8snorm((a as u32) << 24).w", &|[a, ..]| {
            (f64::from(a as u32 as i8) / 127.0).max(-1.0)
        }),
        ("unpack2x16unorm((a as u32) << 16).y", &|[a, ..]| a / 65535.0),
        ("unpack2x16snorm(a as u32).x", &|[a, ..]| {
            (f64::from(a as u32 as i16) / 32767.0).max(-1.0)
        }),
    ];
    check_near(runner, &pairs(&codes, &[0.0]), [4e-7, 0.0], cases);
}

on_both!(functions_of_one_float, exponents, steps_and_rays, bit_fields_and_casts, packing);
