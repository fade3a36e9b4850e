//! Images and textures: every format, and sampling, in the interpreter against a driver; and the faults.
//! `tests/cases/` has their results that are worked by hand.

use std::path::Path;

use fastrand::Rng;
use reknit::Options;
use reknit::host::{Dimension, Opaque, Scalar, TexelFormat};
use reknit::pipeline::{Goal, compile};
use reknit_ir::Encoding;
use reknit_run::data;
use reknit_run::image::Shape;
use reknit_run::{Settings, interpret};
use reknit_tests::{Program, Runner, is_through_wgpu, left_out, run_on_device};

/// The numbers of each `&mut` parameter after a run with these arguments, or why there is no run.
fn run(
    runner: Runner,
    source: &str,
    arguments: &str,
    bounds_checks: bool,
) -> Result<Vec<Vec<f64>>, String> {
    let mut options = Options::default();
    options.bounds_checks = bounds_checks;
    let program = compile("k.rk", source.as_bytes(), &options, Goal::Run)
        .unwrap_or_else(|error| panic!("{error}"));
    reknit_tests::validate(&program.words, "vulkan1.1");
    let (module, kernel) = (&program.module, &program.kernels[0]);
    let arguments: Vec<&str> = arguments.split(' ').collect();
    let mut dispatch = data::dispatch(kernel, [1; 3], &arguments, Path::new("")).unwrap();
    match runner {
        Runner::Device => run_on_device(&program.words, kernel, &mut dispatch)?,
        Runner::Interpreter(_) => {
            let module = program.sequential.as_ref().unwrap_or(module);
            interpret(module, &module.kernels[0], &mut dispatch, &Settings::default())
                .map_err(|fault| fault.message)?;
        }
    }
    let numbers = |line: &str| {
        line.split_once(" = ").unwrap().1.split(", ").map(|each| each.parse().unwrap()).collect()
    };
    Ok(data::to_text(kernel, &dispatch, &[]).lines().map(numbers).collect())
}

/// Each format is stored to and loaded from. The codes follow from Vulkan's rules for conversions.
fn every_format(runner: Runner) {
    let mut lacking = Vec::new();
    for format in TexelFormat::all() {
        let (name, row) = (format.name(), format.row());
        let (channel, texel): (_, [f64; 4]) = match row.encoding {
            Encoding::Unorm => ("f32", [0.2, 1.5, -1.0, 1.0 / 3.0]),
            Encoding::Snorm => ("f32", [-0.2, 1.5, -1.0, 0.0]),
            Encoding::Uint => ("u32", [200.0, 7.0, 0.0, 2.0]),
            Encoding::Sint => ("i32", [-100.0, 7.0, 127.0, -2.0]),
            _ => ("f32", [0.375, 1024.0, 2.0, -7.5]),
        };
        let code = |(&width, number): (&u32, f64)| match row.encoding {
            Encoding::Unorm => (number.clamp(0.0, 1.0) * (2f64.powi(width as i32) - 1.0)).round(),
            Encoding::Snorm => {
                (number.clamp(-1.0, 1.0) * (2f64.powi(width as i32 - 1) - 1.0)).round()
            }
            _ => number,
        };
        let codes: Vec<f64> = row.bits.iter().zip(texel).map(code).collect();
        let list =
            |numbers: &[f64]| numbers.iter().map(f64::to_string).collect::<Vec<_>>().join(",");
        let source = format!(
            "#[workgroup(1)]
             kernel k(from: &Image2d<{name}>, to: &mut Image2d<{name}>, texel: &mut vec4<{channel}>) {{
                 to.store(vec2(0, 0), *texel);
                 *texel = from.load(vec2(0, 0));
             }}"
        );
        let arguments = format!("from=1x1:{} to=zeros:1x1 texel={}", list(&codes), list(&texel));
        let found = match run(runner, &source, &arguments, false) {
            Ok(found) => found,
            // docs/wgpu.md says that naga reads no image of this format.
            Err(why) if why.contains("it lacks") || name == "Bgra8Unorm" && is_through_wgpu() => {
                lacking.push(name);
                continue;
            }
            Err(why) => panic!("{name}: {why}"),
        };
        assert_eq!(found[0], codes, "{name}");
        for (index, &loaded) in found[1].iter().enumerate() {
            let expected = match row.encoding {
                _ if index >= row.bits.len() => f64::from(index == 3),
                Encoding::Unorm => texel[index].clamp(0.0, 1.0),
                Encoding::Snorm => texel[index].clamp(-1.0, 1.0),
                _ => texel[index],
            };
            assert!((loaded - expected).abs() < 0.004, "{name} gives {:?}", found[1]);
        }
    }
    assert!(lacking.len() < 20, "{lacking:?}");
    if !lacking.is_empty() {
        left_out(&format!("the formats that this device lacks: {}", lacking.join(", ")));
    }
}

/// Random texels from 0 to 1, at random coordinates and levels, for each kind of texture and of sampler.
fn sampling_agrees_with_the_interpreter(runner: Runner) {
    const COUNT: usize = 256;
    let mut rng = Rng::with_seed(1);
    for (dimension, size, levels, at) in [
        (Dimension::D1, [5, 1, 1], 1, "x"),
        (Dimension::D2, [8, 5, 1], 4, "xy"),
        (Dimension::D3, [4, 3, 5], 2, "xyz"),
        (Dimension::D2Array, [4, 6, 3], 3, "xyz"),
        (Dimension::Cube, [4, 4, 6], 2, "xyz"),
    ] {
        let ty = Opaque::Texture(dimension, Scalar::F32);
        let program = Program::new(&format!(
            "kernel k(t: &{ty}, s: &Sampler, at: &[vec4<f32>], out: &mut [vec4<f32>]) {{
                 let i = global_id().x;
                 out[i] = t.sample(s, at[i].{at}, at[i].w);
             }}"
        ));
        let mut texture = Shape::new(ty, size, levels).unwrap().zeros().unwrap();
        for channel in texture[Shape::HEADER..].as_chunks_mut().0 {
            *channel = rng.f32().to_le_bytes();
        }
        // None is so near the edge of a texel, or so near a tie, that a device may take the other side.
        let mut coordinate = |index: usize| match index % 4 {
            3 => rng.i32(-2..9) as f32 * 0.5 - 0.125,
            _ if dimension == Dimension::Cube => rng.f32() * 2.0 - 1.0,
            _ => (rng.i32(-240..480) as f32 + 0.5) / 120.0,
        };
        let places: Vec<f32> = (0..4 * COUNT).map(&mut coordinate).collect();
        for sampler in [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2]] {
            let is_swiftshader = reknit_tests::device().info().name.contains("SwiftShader");
            if is_swiftshader && dimension == Dimension::Cube && sampler[0] == 1 {
                left_out("a cube with a linear sampler, whose edges SwiftShader gets wrong");
                break;
            }
            let launch = program
                .launch("k", &[COUNT / 64])
                .raw(&texture)
                .raw(&sampler)
                .buffer(&places)
                .zeros(4 * COUNT);
            let [expected, found] =
                [Runner::Interpreter(4), runner].map(|runner| launch.run(runner).get::<f32>(3));
            // Vulkan promises four bits of each weight, and these drivers have at least eight.
            let worst = (0..4 * COUNT)
                .max_by(|&a, &b| {
                    (expected[a] - found[a]).abs().total_cmp(&(expected[b] - found[b]).abs())
                })
                .unwrap();
            let (expected, found, at) =
                (expected[worst], found[worst], &places[worst / 4 * 4..][..4]);
            assert!(
                (expected - found).abs() < 0.02,
                "{ty} with {sampler:?} at {at:?}: {found}, not {expected}"
            );
        }
    }
}

fn bounds_checks_give_zeros_and_drop_stores(runner: Runner) {
    let source = "#[workgroup(1)]
        kernel k(t: &Texture2d<u32>, image: &mut Image2d<R32Uint>, out: &mut [vec4<u32>], far: &i32) {
            image.store(vec2(*far, 0), vec4(9));
            image.store(vec2(0, -1), vec4(9));
            out[0] = image.load(vec2(0, *far));
            out[1] = t.load(vec2(*far, 0), 0);
            out[2] = t.load(vec2(0, 0), *far - 1);
            out[3] = t.load(vec2(1, 0), 0);
        }";
    let found = run(runner, source, "t=2x1:5,6 image=2x2:1,2,3,4 out=iota:4 far=2", true).unwrap();
    assert_eq!(found[0], [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(found[1], [[0.0; 4], [0.0; 4], [0.0; 4], [6.0, 0.0, 0.0, 1.0]].concat());
}

on_both!(every_format, bounds_checks_give_zeros_and_drop_stores);

mod compared {
    /// The reruns on other drivers choose their tests by this module's name.
    mod on_device {
        #[test]
        fn sampling_agrees_with_the_interpreter() {
            super::super::sampling_agrees_with_the_interpreter(reknit_tests::Runner::Device);
        }
    }
}

#[test]
fn the_interpreter_finds_faults_in_images() {
    for (body, message) in [
        (
            "image.store(vec2(local_index(), 0), vec4(1));",
            "texel [3, 0] is out of range for `image`, where the size is 3x2",
        ),
        ("_ = image.load(vec2(0, -1));", "texel [0, -1] is out of range"),
        ("_ = t.load(0, 1);", "level 1 is out of range for `t`, which has 1"),
        ("image.store(vec2(2, 1), vec4(1));", "data race on `image[2, 1]`"),
        (
            "image.store(vec2(local_index() % 2, local_index() / 2), image.load(vec2(0, 0)));",
            "data race on `image[0, 0]`",
        ),
        (
            "par for x in 0..2 { image.store(vec2(x + 1, 0), image.load(vec2(x, 0))); }",
            "not independent",
        ),
    ] {
        let source = format!(
            "#[workgroup(4)] kernel k(image: &mut Image2d<R8Uint>, t: &Texture1d<f32>) {{ {body} }}"
        );
        let fault =
            run(Runner::Interpreter(4), &source, "image=zeros:3x2 t=zeros:4", false).unwrap_err();
        assert!(fault.contains(message), "{fault}");
    }
}
