//! What a kernel runs on: the interpreter, or a Vulkan device.

use std::fmt;
use std::time::{Duration, Instant};

use reknit::Options;
use reknit::pipeline::{self, Program};
use reknit_ir::Span;
use reknit_ir::host::{Dispatch, Groups, Interface};
use reknit_run::Settings;
use reknit_run::vulkan::{self, Device};
use reknit_syntax::Diagnostic;

use crate::failure::{Failure, Outcome, say};
use crate::flags::{self, Compiler};

#[derive(Clone, Copy)]
pub enum Machine<'a> {
    /// With `sequential`, a kernel with `par` loops is run only as one thread would.
    Interpreter {
        settings: Settings,
        sequential: bool,
    },
    Vulkan(&'a Device),
}

/// Opens the Vulkan device. Unless it is `required`, having none is an answer, with the reason.
pub fn open_device(required: bool) -> Outcome<Result<Device, String>> {
    match Device::open() {
        Err(vulkan::Error::Unavailable(reason)) if !required => Ok(Err(reason)),
        opened => Ok(Ok(opened?)),
    }
}

/// The number of the kernel to run: the one that is named, or the only one.
pub fn choose_kernel(program: &Program, entry: Option<&str>) -> Result<usize, String> {
    let names = || pipeline::kernel_names(&program.module);
    match (entry, program.kernels.len()) {
        (_, 0) => Err("there is no kernel to run".into()),
        (None, 1) => Ok(0),
        (None, _) => Err(format!("there are several kernels; choose with `--entry`: {}", names())),
        (Some(entry), _) => (program.kernels.iter().position(|kernel| kernel.name == entry))
            .ok_or_else(|| format!("there is no kernel `{entry}`, only {}", names())),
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
            options.maximal_reconvergence = device.supports_maximal_reconvergence();
        }
        options
    }

    pub fn subgroup_size(self) -> u32 {
        match self {
            Self::Interpreter { settings, .. } => settings.subgroup_size,
            Self::Vulkan(device) => device.info().subgroup_size,
        }
    }

    /// How many workgroups to run when the user does not say: on a device, enough lanes to fill a
    /// large one. A software driver gives each thread a run of workgroups, so there is a row for
    /// each thread: rows share even a short loop.
    pub fn groups(self, interface: &Interface) -> [u32; 3] {
        match (interface.groups, self) {
            (Groups::Any, Self::Interpreter { .. }) => [4, 1, 1],
            (Groups::Any, Self::Vulkan(_)) => {
                let lanes =
                    interface.workgroup.iter().fold(1, |n: u32, &size| n.saturating_mul(size));
                let rows =
                    std::thread::available_parallelism().map_or(1, |n| n.get().min(64) as u32);
                // Strides that are powers of two collide in caches.
                [((1_u32 << 18).div_ceil(lanes).min(4096) / rows) | 1, rows, 1]
            }
            _ => [1; 3],
        }
    }

    /// Runs a kernel of the program, and says how long that took.
    pub fn run(self, program: &Program, kernel: usize, dispatch: &mut Dispatch) -> Outcome<String> {
        let ms = |time: Duration| format!("{:.3} ms", time.as_secs_f64() * 1e3);
        let start = Instant::now();
        match self {
            Self::Interpreter { settings, sequential } => {
                let kernel = &program.module.kernels[kernel];
                let interpret = |module, dispatch: &mut Dispatch, prints: bool| {
                    let mut printer = |line: &str| {
                        if prints {
                            say(&format!("{line}\n"))
                        }
                    };
                    reknit_run::interpret_printing(
                        module,
                        kernel,
                        dispatch,
                        &settings,
                        &mut printer,
                    )
                    .map_err(|fault| Failure::at(&program.sources, diagnostic(fault)))
                };
                let has_par = kernel.groups != Groups::Given;
                match &program.sequential {
                    Some(module) if has_par && sequential => interpret(module, dispatch, true)?,
                    // One thread goes first, to find the iterations that are not independent.
                    Some(module) if has_par => {
                        if interpret(module, &mut dispatch.clone(), false).is_err() {
                            // Once more, to show what is printed before the fault.
                            return interpret(module, dispatch, true).map(|()| String::new());
                        }
                        interpret(&program.module, dispatch, true)?;
                    }
                    _ => interpret(&program.module, dispatch, true)?,
                }
                Ok(format!("interpreter time: {}", ms(start.elapsed())))
            }
            Self::Vulkan(device) => {
                let timing = device.run(&program.words, &program.kernels[kernel], dispatch)?;
                let dispatch = timing.device.map_or("unknown, for want of timestamps".into(), ms);
                let (pipeline, whole) = (ms(timing.pipeline), ms(start.elapsed()));
                Ok(format!(
                    "device time: {dispatch} (making the pipeline {pipeline}, in all {whole})"
                ))
            }
        }
    }
}

fn diagnostic(fault: reknit_run::Fault) -> Diagnostic {
    let error =
        Diagnostic::error(Some(fault.span).filter(|&at| at != Span::default()), fault.message);
    fault.related.into_iter().fold(error, |error, (span, text)| error.also(span, text))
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
