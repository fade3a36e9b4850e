//! `reknit structurize` gives structured control flow to a SPIR-V module from another compiler.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use reknit::Target;

use super::validate::oldest_target;
use crate::failure::{Failure, Outcome, human, say};
use crate::files::{self, Input, Output};
use crate::{flags, validator};

#[derive(clap::Args)]
pub struct Args {
    /// The module
    #[arg(value_name = "IN.spv")]
    input: PathBuf,
    /// Where to write the result, which may be the input's place [default: standard output]
    #[arg(short, long, value_name = "OUT.spv")]
    output: Option<PathBuf>,
    /// Check the result with spirv-val before writing it
    #[arg(long)]
    validate: bool,
    /// The Vulkan to validate for [default: the oldest that takes the module]
    #[arg(long, value_name = "ENV", value_parser = flags::target_parser(), requires = "validate")]
    target_env: Option<Target>,
    /// -Werror makes warnings errors
    #[arg(short = 'W', value_name = "error", value_parser = ["error"], hide_possible_values = true)]
    warnings: Option<String>,
}

pub fn execute(args: &Args) -> Outcome {
    let output = args.output.clone().unwrap_or_else(|| "-".into());
    if files::is_standard(&output) && io::stdout().is_terminal() {
        return Err(Failure::usage("SPIR-V is not for a terminal; name a file with `-o`"));
    }
    let input = Input::read(&args.input)?;
    // The output may replace the input here, so `-` stands in for the input's name.
    files::protect_sources(&output, "-".as_ref())?;
    let words = structurize(&input, args.warnings.is_some())?;
    let bytes = files::module_bytes(&words);
    if args.validate {
        let target = args.target_env.or(oldest_target(&bytes)).unwrap_or_default();
        validator::structurized(&input.name, &bytes, target)?;
    }
    Output::prepare(&output, &bytes)?.commit()
}

/// Structurizes a module, and shows the warnings.
pub fn structurize(input: &Input, warnings_are_errors: bool) -> Outcome<Vec<u32>> {
    let mut options = reknit::Options::default();
    options.warnings_are_errors = warnings_are_errors;
    let done = reknit::pipeline::structurize(&input.name, &input.words()?, &options)?;
    say(&done.warnings.render(human()));
    Ok(done.words)
}
