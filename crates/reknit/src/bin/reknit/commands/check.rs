//! `reknit check` reports the errors and warnings of source files, and writes no output.

use std::path::PathBuf;

use reknit::Format;
use reknit::pipeline::Goal;

use crate::failure::{self, Outcome};
use crate::files::Input;
use crate::flags;

#[derive(clap::Args)]
pub struct Args {
    /// The source files, which need not hold a kernel
    #[arg(value_name = "IN.rk", required = true)]
    inputs: Vec<PathBuf>,
    /// How to show diagnostics
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
    #[command(flatten)]
    compiler: flags::Compiler,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MessageFormat {
    Human,
    Short,
    Json,
}

pub fn execute(args: &Args) -> Outcome {
    let format = match args.message_format {
        MessageFormat::Human => failure::human(),
        MessageFormat::Short => Format::Short,
        MessageFormat::Json => Format::Json,
    };
    let options = args.compiler.options();
    let check =
        |path: &PathBuf| Input::read(path)?.compile(&options, Goal::Check, format).map(drop);
    failure::all(args.inputs.iter().map(check), format)
}
