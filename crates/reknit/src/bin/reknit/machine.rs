//! Lets `reknit run` and `reknit test` treat the interpreter and a Vulkan device alike. A
//! [`Machine`] says how to compile for it and how many workgroups suit it, and runs a kernel.

use std::fmt;
use std::time::{Duration, Instant};

use reknit::pipeline::Program;
use reknit::{Options, Target};
use reknit_ir::host::{Dispatch, Groups, Interface};
use reknit_run::Settings;
use reknit_run::vulkan::{self, Device};

use crate::failure::{Outcome, say};
use crate::flags::{self, Compiler};

/// What a kernel runs on.
#[derive(Clone, Copy)]
pub enum Machine<'a> {
    /// With `sequential`, a kernel with `par` loops is run only as one thread would.
    Interpreter {
        settings: Settings,
        sequential: bool,
    },
    Vulkan(&'a Device),
}

/// What came of looking for a Vulkan device.
pub enum DeviceSearch {
    /// The command line asks for the interpreter alone.
    Skipped,
    /// There is no device, for this reason.
    Unavailable(String),
    /// The device is open.
    Found(Box<Device>),
}

/// Opens the Vulkan device. To have none is a failure only if it is `required`.
pub fn open_device(required: bool) -> Outcome<DeviceSearch> {
    match Device::open() {
        Ok(device) => Ok(DeviceSearch::Found(Box::new(device))),
        Err(vulkan::Error::Unavailable(reason)) if !required => {
            Ok(DeviceSearch::Unavailable(reason))
        }
        Err(error) => Err(error.into()),
    }
}

impl Machine<'_> {
    /// The interpreter, as the flags set it up.
    pub fn interpreter(flags: &flags::Interpreter) -> Self {
        Self::Interpreter { settings: flags.settings(), sequential: flags.sequential }
    }

    /// The options to compile with: maximal reconvergence where it is offered, unless the flags
    /// say otherwise.
    pub fn options(self, flags: &Compiler) -> Options {
        let mut options = flags.options();
        options.interpreted = matches!(self, Self::Interpreter { .. });
        if let (Self::Vulkan(device), None) = (self, flags.reconvergence) {
            options.maximal_reconvergence =
                device.supports_maximal_reconvergence() && options.target != Target::WebGpu;
        }
        options
    }

    /// The machine with subgroups of this size, if one is given. The interpreter can have any, but a device
    /// only its own.
    pub fn with_subgroup_size(self, size: Option<u32>) -> Option<Self> {
        match (self, size) {
            (Self::Interpreter { settings, sequential }, Some(subgroup_size)) => {
                Some(Self::Interpreter {
                    settings: Settings { subgroup_size, ..settings },
                    sequential,
                })
            }
            _ => size.is_none_or(|size| size == self.subgroup_size()).then_some(self),
        }
    }

    pub fn subgroup_size(self) -> u32 {
        match self {
            Self::Interpreter { settings, .. } => settings.subgroup_size,
            Self::Vulkan(device) => device.info().subgroup_size,
        }
    }

    /// How many workgroups to run when the user does not say. It is one, unless the kernel is made
    /// of `par` loops that workgroups can share.
    pub fn groups(self, interface: &Interface) -> [u32; 3] {
        match (interface.groups, self) {
            (Groups::Any, Self::Interpreter { .. }) => [4, 1, 1],
            (Groups::Any, Self::Vulkan(_)) => groups_to_fill_a_device(interface.workgroup),
            _ => [1; 3],
        }
    }

    /// Runs a kernel of the program, and gives a line that says how long that took.
    pub fn run(self, program: &Program, kernel: usize, dispatch: &mut Dispatch) -> Outcome<String> {
        let ms = |time: Duration| format!("{:.3} ms", time.as_secs_f64() * 1e3);
        let start = Instant::now();
        match self {
            Self::Interpreter { settings, sequential } => {
                interpret(program, kernel, dispatch, &settings, sequential)?;
                Ok(format!("interpreter time: {}", ms(start.elapsed())))
            }
            Self::Vulkan(device) => {
                let timing = device.run(&program.words, &program.kernels[kernel], dispatch)?;
                let dispatch = timing.device.map_or("unknown, for want of timestamps".into(), ms);
                let pipeline = ms(timing.pipeline);
                let whole = ms(start.elapsed());
                Ok(format!(
                    "device time: {dispatch} (making the pipeline {pipeline}, in all {whole})"
                ))
            }
        }
    }
}

/// Enough workgroups of this size to fill a large device.
fn groups_to_fill_a_device(workgroup: [u32; 3]) -> [u32; 3] {
    const WANTED_LANES: u32 = 1 << 18;
    const MAX_GROUPS: u32 = 4096;
    const MAX_ROWS: usize = 64;
    let lanes = workgroup.iter().fold(1, |n: u32, &size| n.saturating_mul(size));
    let groups = WANTED_LANES.div_ceil(lanes).min(MAX_GROUPS);
    // A software driver gives each of its threads a run of consecutive workgroups. Rows share even
    // a short loop, so there is a row for each thread.
    let rows = std::thread::available_parallelism().map_or(1, |n| n.get().min(MAX_ROWS) as u32);
    // The length of a row is odd, since strides that are powers of two collide in caches.
    [(groups / rows) | 1, rows, 1]
}

/// Runs a kernel in the interpreter. With `only_sequential`, its `par` loops are run only as they are written.
fn interpret(
    program: &Program,
    kernel: usize,
    dispatch: &mut Dispatch,
    settings: &Settings,
    only_sequential: bool,
) -> Outcome {
    let kernel = &program.module.kernels[kernel];
    let (module, sequential) = match &program.sequential {
        Some(sequential) if only_sequential => (sequential, None),
        sequential => (&program.module, sequential.as_ref()),
    };
    let mut printer = |line: &str| say(&format!("{line}\n"));
    reknit_run::interpret_both_ways(module, sequential, kernel, dispatch, settings, &mut printer)
        .map_err(|fault| program.error_at(fault.span, fault.message, fault.related).into())
}

impl fmt::Display for Machine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Interpreter { sequential: true, .. } => {
                f.write_str("the interpreter (`par` loops in sequence)")
            }
            Self::Interpreter { .. } => f.write_str("the interpreter"),
            Self::Vulkan(device) => write!(f, "the Vulkan device {}", device.info().name),
        }?;
        write!(f, ", with subgroups of {}", self.subgroup_size())
    }
}
