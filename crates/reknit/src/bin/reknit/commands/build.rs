//! `reknit build`: a source file to a SPIR-V module.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use reknit::internal::Goal;

use crate::failure::{Failure, Outcome, human};
use crate::files::{self, Input, Output};
use crate::{flags, validator};

#[derive(clap::Args)]
pub struct Args {
    /// The source file
    #[arg(value_name = "IN.rk")]
    input: PathBuf,
    /// Where to write the module [default: IN.spv]
    #[arg(short, long, value_name = "OUT.spv")]
    output: Option<PathBuf>,
    /// Check the module with spirv-val before writing it
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    compiler: flags::Compiler,
}

pub fn execute(args: &Args) -> Outcome {
    let output = match &args.output {
        Some(output) => output.clone(),
        None if files::is_standard(&args.input) => "-".into(),
        None => args.input.with_extension("spv"),
    };
    if files::is_standard(&output) && io::stdout().is_terminal() {
        return Err(Failure::usage("SPIR-V is not for a terminal; name a file with `-o`"));
    }
    let input = Input::read(&args.input)?;
    files::spare_source(&output, &args.input)?;
    let options = args.compiler.options();
    let program = input.compile(&options, Goal::Spirv, human())?;
    if args.validate {
        validator::compiled(&input.name, &program.words, options.target)?;
    }
    Output::prepare(&output, &files::module_bytes(&program.words))?.commit()
}
