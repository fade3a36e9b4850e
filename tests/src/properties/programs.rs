//! The property of generated programs: accepted implies valid, and one result at every level.

use fastrand::Rng;
use reknit::Options;
use reknit::pipeline::{self, Goal};
use reknit_ir::host::{Dispatch, Interface, Layout};
use reknit_ir::{Module, Scalar};
use reknit_run::data::to_text;
use reknit_run::vulkan::Needs;
use reknit_run::{Fault, Settings};

use super::compile;
use crate::number::pack;
use crate::typed::{Floats, LARGEST_EXACT, Typed};
use crate::{device, run_on_device};

/// How far a program got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Compared {
    /// It has an error.
    Refused,
    /// Its modules are valid. It has no single result, so it is not run.
    Valid,
    /// Its modules are valid, but it takes more steps than the interpreter is given.
    TooLong,
    /// The optimizer keeps its result in the interpreter.
    Interpreted,
    /// The device gives that result too, at both levels.
    OnDevice,
}

/// The bytes are the choices of [`Typed`].
pub fn program(bytes: &[u8]) -> bool {
    compare(&Typed::new(bytes), false) != Compared::Refused
}

/// Validates a program at both levels and compares its results, on the device too if asked.
pub fn compare(typed: &Typed, on_device: bool) -> Compared {
    let Typed { source, options, .. } = typed;
    let _shown = ShownOnPanic(typed);
    let level = |optimize| {
        let mut options = options.clone();
        options.optimize = optimize;
        compile(source.as_bytes(), &options)
    };
    let Ok(plain) = level(false) else { return Compared::Refused };
    let optimized = level(true).expect("the optimizer adds no error");
    if !typed.is_determined {
        return Compared::Valid;
    }
    let kernel = &plain.kernels[0];
    let input = input(kernel, typed.floats);
    // The generator writes no race and no index out of range, so any other fault is reknit's.
    let interpret = |module: &Module| {
        let mut dispatch = input.clone();
        let settings = Settings { subgroup_size: 4, step_limit: 200_000 };
        match reknit_run::interpret(module, &module.kernels[0], &mut dispatch, &settings) {
            Ok(()) => Some(to_text(kernel, &dispatch, &[])),
            Err(fault) if is_step_limit(&fault) => None,
            Err(fault) => panic!("the interpreter finds a fault: {}", fault.message),
        }
    };
    let mut checking: Options = options.clone();
    checking.interpreted = true;
    let reference = pipeline::compile("fuzz.rk", source.as_bytes(), &checking, Goal::Ir).unwrap();
    let expected = interpret(reference.sequential.as_ref().unwrap_or(&reference.module));
    // With `par`, every lane takes steps, so the second may run out where the first does not.
    let (Some(expected), Some(unoptimized)) = (expected, interpret(&plain.module)) else {
        return Compared::TooLong;
    };
    assert_eq!(unoptimized, expected, "in the interpreter, at -O0");
    assert_eq!(interpret(&optimized.module), Some(expected.clone()), "with the optimizer");

    if !on_device
        || typed.floats == Floats::Any
        || options.debug
        || !fits_device(&plain.words, kernel)
    {
        return Compared::Interpreted;
    }
    // A device need not keep the sign of a zero.
    let expected = expected.replace("-0.0", "0.0");
    for (level, words) in [("-O0", &plain.words), ("the optimizer", &optimized.words)] {
        let mut dispatch = input.clone();
        run_on_device(words, kernel, &mut dispatch).unwrap();
        let found = to_text(kernel, &dispatch, &[]).replace("-0.0", "0.0");
        assert_eq!(found, expected, "on {}, with {level}", device().info().name);
    }
    Compared::OnDevice
}

fn is_step_limit(fault: &Fault) -> bool {
    fault.message.contains(" steps")
}

fn fits_device(words: &[u32], kernel: &Interface) -> bool {
    let needs = Needs::of(words, &kernel.name).unwrap();
    // Vulkan promises no more than 128 bytes of push constants.
    kernel.push_size <= 128 && needs.features.iter().all(|&feature| device().info().has(feature))
}

/// One workgroup, slices of three elements, and bytes that are often at the ends of their range.
fn input(kernel: &Interface, floats: Floats) -> Dispatch {
    let mut rng = Rng::with_seed(1);
    let mut value = |layout: &Layout| {
        let size = match *layout {
            Layout::Array { stride, len, .. } => stride * len.unwrap_or(3),
            _ => layout.size().unwrap(),
        };
        let word = |_| [0, 1, 5, 1 << 31, u32::MAX, rng.u32(..), rng.u32(..)][rng.usize(..7)];
        let mut bytes: Vec<u8> =
            (0..size).map(word).flat_map(u32::to_le_bytes).take(size as usize).collect();
        if floats == Floats::Exact {
            make_floats_exact(layout, &mut bytes, &mut rng);
        }
        bytes
    };
    let buffers = kernel.buffers.iter().map(|buffer| value(&buffer.layout)).collect();
    let mut push = vec![0; kernel.push_size as usize];
    // The first value is `zero`.
    for field in &kernel.values[1..] {
        let bytes = value(&field.layout);
        push[field.offset as usize..][..bytes.len()].copy_from_slice(&bytes);
    }
    Dispatch { groups: [1; 3], buffers, push, overrides: Vec::new() }
}

/// Gives each float in the bytes of a layout a small whole value.
fn make_floats_exact(layout: &Layout, bytes: &mut [u8], rng: &mut Rng) {
    let mut fill = |scalar: Scalar, count: u32| {
        if scalar.is_float() {
            let number = |_| scalar.number(rng.i32(-LARGEST_EXACT..=LARGEST_EXACT));
            let packed = pack(scalar, &Vec::from_iter((0..count).map(number)));
            bytes[..packed.len()].copy_from_slice(&packed);
        }
    };
    match layout {
        &Layout::Scalar(scalar) => fill(scalar.inner(), 1),
        &Layout::Vector(scalar, len) => fill(scalar.inner(), len),
        Layout::Array { element, stride, len, .. } => {
            for index in 0..len.unwrap_or(3) {
                make_floats_exact(element, &mut bytes[(index * stride) as usize..], rng);
            }
        }
        Layout::Struct { fields, .. } => {
            for field in fields {
                make_floats_exact(&field.layout, &mut bytes[field.offset as usize..], rng);
            }
        }
        _ => unreachable!("the compiler gives no other layout"),
    }
}

struct ShownOnPanic<'a>(&'a Typed);

impl Drop for ShownOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{:?}\n{}", self.0.options, self.0.source);
        }
    }
}
