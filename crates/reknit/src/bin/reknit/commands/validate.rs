//! `reknit validate` runs spirv-val on modules, or on what source files compile to.

use std::path::{Path, PathBuf};

use reknit::Target;
use reknit::pipeline::Goal;

use crate::failure::{self, Outcome, human};
use crate::files::{self, Input};
use crate::{flags, validator};

#[derive(clap::Args)]
pub struct Args {
    /// Modules (.spv) and source files (.rk)
    #[arg(value_name = "FILE", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    compiler: flags::Compiler,
}

pub fn execute(args: &Args) -> Outcome {
    failure::all(args.inputs.iter().map(|path| validate(path, &args.compiler)), human())
}

fn validate(path: &Path, flags: &flags::Compiler) -> Outcome {
    let input = Input::read(path)?;
    let options = flags.options();
    let name = input.name.clone();
    let oldest = oldest_target(&input.bytes);
    let target = flags.target_env.or(oldest).unwrap_or(options.target);
    if oldest.is_some() || files::has_extension(path, "spv") {
        validator::module(&name, &input.bytes, target)?;
    } else {
        let program = input.compile(&options, Goal::Spirv, human())?;
        validator::compiled(&name, &program.words, target)?;
    }
    files::print(format!("{name}: valid for {}\n", target.name()))
}

/// The oldest target that takes a module's version of SPIR-V; `None` if it is not a module.
pub fn oldest_target(bytes: &[u8]) -> Option<Target> {
    // The magic number gives the byte order. The word after it is the version, `0x00MMmm00`.
    let ([3, 2, 0x23, 7, _, minor, ..] | [7, 0x23, 2, 3, _, _, minor, ..]) = bytes else {
        return None;
    };
    Some(match minor {
        ..=3 => Target::Vulkan1_1,
        4 | 5 => Target::Vulkan1_2,
        _ => Target::Vulkan1_3,
    })
}
