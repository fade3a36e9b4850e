//! The `reknit` command. This file parses the command line, calls a subcommand in [`commands`], and
//! turns its failure, or a panic, into diagnostics and an exit status.
//!
//! clap makes the text of `--help` from the doc comments on the types that derive its traits, and
//! on their fields and variants. A remark for the reader of the code is a plain comment there.

mod commands;
mod depfile;
mod failure;
mod files;
mod flags;
mod machine;
mod validator;

use std::backtrace::{Backtrace, BacktraceStatus};
use std::panic;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::commands::{
    build, check, devices, fmt, inspect, lsp, run, stats, structurize, test, validate,
};
use crate::failure::{Failure, Outcome, human, say};

/// Compiles a Rust-like kernel language to SPIR-V, and runs and tests the kernels.
#[derive(Parser)]
#[command(name = "reknit", version, arg_required_else_help = true, after_help = AFTER_HELP)]
// Build systems append flags, so the last one wins.
#[command(args_override_self = true)]
// Only the subcommand that runs has its flags built.
#[command(defer = true)]
enum Command {
    /// Compile a source file to SPIR-V
    Build(build::Args),
    /// Report errors and warnings, and write nothing
    Check(check::Args),
    /// Run spirv-val on modules, or on what source files compile to
    Validate(validate::Args),
    /// Run a kernel, and print its `&mut` buffers
    Run(run::Args),
    /// Compile, validate and run kernels against the expectations in their comments
    Test(test::Args),
    /// Give another compiler's SPIR-V structured control flow
    Structurize(structurize::Args),
    /// Show a stage of the compiler's work
    Inspect(inspect::Args),
    /// Show what a driver's compiler makes of each kernel
    Stats(stats::Args),
    /// Format source files in place
    Fmt(fmt::Args),
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Lsp(lsp::Args),
    /// List the Vulkan devices
    Devices,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

const AFTER_HELP: &str = "`-` is standard input or output.\n\
    Exit status: 0 done, 1 bad input or a failed check, 2 bad usage, 101 a bug in reknit.";

fn main() -> ExitCode {
    // A panic's message is reported where it is caught. Only the hook learns of its place.
    panic::set_hook(Box::new(|info| {
        if let Some(place) = info.location() {
            say(&format!("reknit failed at {place}\n"));
        }
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            say(&backtrace.to_string());
        }
    }));
    let outcome = panic::catch_unwind(|| execute(Command::parse()));
    match outcome.unwrap_or_else(|panic| Err(Failure::bug(&*panic))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => ExitCode::from(failure.report(human()) as u8),
    }
}

fn execute(command: Command) -> Outcome {
    match command {
        Command::Build(args) => build::execute(&args),
        Command::Check(args) => check::execute(&args),
        Command::Validate(args) => validate::execute(&args),
        Command::Run(args) => run::execute(&args),
        Command::Test(args) => test::execute(&args),
        Command::Structurize(args) => structurize::execute(&args),
        Command::Inspect(args) => inspect::execute(&args),
        Command::Stats(args) => stats::execute(&args),
        Command::Fmt(args) => fmt::execute(&args),
        Command::Lsp(_) => lsp::execute(),
        Command::Devices => devices::execute(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "reknit", &mut script);
            files::print(script)
        }
    }
}
