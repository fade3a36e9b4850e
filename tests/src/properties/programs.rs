//! The property of generated programs: accepted implies valid, and one result at every level.

use fastrand::Rng;
use reknit::pipeline::{self, Goal};
use reknit::{Narrow, Options, Target};
use reknit_ir::host::{Dispatch, Interface, Layout};
use reknit_ir::{Module, Scalar};
use reknit_run::data::to_text;
use reknit_run::image::Shape;
use reknit_run::vulkan::Needs;
use reknit_run::{Fault, Settings};

use super::compile;
use crate::number::pack;
use crate::typed::{Floats, LARGEST_EXACT, Typed};
use crate::{device, is_for_webgpu, run_compiled};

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

/// Validates a program at both levels and compares its results, on the device too if asked. One with
/// narrow numbers is compared with `--narrow packed` too.
pub fn compare(typed: &Typed, on_device: bool) -> Compared {
    let native = compare_as(typed, Narrow::Native, on_device);
    let has_narrow_numbers =
        ["u8", "i8", "u16", "i16", "f16", "view"].iter().any(|ty| typed.source.contains(ty));
    if has_narrow_numbers {
        native.max(compare_as(typed, Narrow::Packed, on_device))
    } else {
        native
    }
}

/// The same for one way to hold narrow numbers. The expected result is that of the source, whichever it is.
pub fn compare_as(typed: &Typed, narrow: Narrow, on_device: bool) -> Compared {
    let source = &typed.source;
    let mut options = typed.options.clone();
    if on_device && is_for_webgpu() {
        options.target = Target::WebGpu;
    }
    let _shown = ShownOnPanic(typed, narrow);
    let level = |optimize| {
        let mut options = options.clone();
        (options.optimize, options.narrow) = (optimize, narrow);
        compile(source.as_bytes(), &options)
    };
    let Ok(plain) = level(false) else { return Compared::Refused };
    let optimized =
        level(true).unwrap_or_else(|error| panic!("the optimizer adds an error: {error}"));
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
    for (level, program) in [("-O0", plain.clone()), ("the optimizer", optimized)] {
        let mut dispatch = input.clone();
        match run_compiled(&program.into_compiled(options.target), kernel, &mut dispatch) {
            // docs/wgpu.md has a table of what it does not read.
            Err(why) if why.starts_with("naga refuses") => return Compared::Interpreted,
            result => result.unwrap(),
        }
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

/// The length of each slice. With it, any buffer is whole words.
const ELEMENTS: u32 = 4;

/// One workgroup, short slices, and bytes that are often at the ends of their range.
fn input(kernel: &Interface, floats: Floats) -> Dispatch {
    let mut rng = Rng::with_seed(1);
    let mut value = |layout: &Layout| {
        if let Layout::Opaque(ty) = *layout {
            return Shape::new(ty, [3, 2, 1], 1).unwrap().zeros().unwrap();
        }
        let size = size(layout);
        let word = |_| [0, 1, 5, 1 << 31, u32::MAX, rng.u32(..), rng.u32(..)][rng.usize(..7)];
        let mut bytes: Vec<u8> =
            (0..size).map(word).flat_map(u32::to_le_bytes).take(size as usize).collect();
        if floats == Floats::Exact {
            make_floats_exact(layout, &mut bytes, &mut rng);
        }
        bytes
    };
    let mut buffers = Vec::new();
    for buffer in &kernel.buffers {
        let mut bytes = value(&buffer.layout);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        buffers.push(bytes);
    }
    let mut push = vec![0; kernel.values_size() as usize];
    // The first value is `zero`.
    for field in &kernel.values[1..] {
        let bytes = value(&field.layout);
        push[field.offset as usize..][..bytes.len()].copy_from_slice(&bytes);
    }
    Dispatch { groups: [1; 3], buffers, push, overrides: Vec::new() }
}

fn size(layout: &Layout) -> u32 {
    match layout {
        Layout::Array { stride, len: None, .. } => stride * ELEMENTS,
        Layout::Struct { fields, size: header, .. } if layout.size().is_none() => {
            header + size(&fields[fields.len() - 1].layout)
        }
        _ => layout.size().unwrap(),
    }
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
            for index in 0..len.unwrap_or(ELEMENTS) {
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

struct ShownOnPanic<'a>(&'a Typed, Narrow);

impl Drop for ShownOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{:?}, as {:?}\n{}", self.0.options, self.1, self.0.source);
        }
    }
}
