//! `reknit inspect`: a stage of the compiler's work, as text or as a picture. The views of control
//! flow all read a [`Subject`], so blocks have the same names in each of them.

mod dot;
mod draw;
mod forest;
mod html;
mod layout;
mod loops;
mod module;
mod paint;
mod picture;
mod regions;
mod route;
mod source;
mod structured;
mod subject;
mod svg;
mod uniformity;

use std::path::PathBuf;

use reknit::internal::Goal;
use reknit_spirv::foreign::Module;

use self::subject::{Subject, printable};
use super::structurize::structurize;
use crate::failure::{Failure, Outcome, error, human};
use crate::files::{self, Input};
use crate::flags;

#[derive(clap::Args)]
pub struct Args {
    /// A source file (.rk) or a module (.spv)
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// What to show
    #[arg(long, value_name = "STAGE", default_value = "ir")]
    show: Stage,
    /// Show the functions as the optimizer leaves them
    #[arg(long)]
    optimized: bool,
    #[command(flatten)]
    compiler: flags::Compiler,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Stage {
    /// The SSA form
    Ir,
    /// The SSA form after the optimizer
    Optimized,
    /// The loops of each function
    Loops,
    /// The convergence regions of each function
    Regions,
    /// The lanes that agree, for each line of source
    Uniformity,
    /// The structurizer's result for each function
    Structured,
    /// The SPIR-V module
    Asm,
    /// Each function before and after structurization, for Graphviz
    Dot,
    /// The same, drawn
    Svg,
    /// The same, drawn on a page beside the source
    Html,
}

pub fn execute(args: &Args) -> Outcome {
    let input = Input::read(&args.input)?;
    if input.starts_as_module() || files::has_extension(&args.input, "spv") {
        return files::print(foreign(&input, args)?);
    }
    let is_late = args.optimized || matches!(args.show, Stage::Optimized | Stage::Asm);
    let goal = if is_late { Goal::Spirv } else { Goal::Ir };
    let name = input.name.clone();
    let program = input.compile(&args.compiler.options(), goal, human())?;
    if program.kernels.is_empty() {
        return Err(error("there is no kernel, and only what a kernel calls is compiled").into());
    }
    let subject = || -> Subject { source::describe(&name, &program) };
    files::print(match args.show {
        Stage::Ir | Stage::Optimized => program.module.to_string(),
        Stage::Loops => loops::par_nests(&program) + &subject().each_function(loops::show),
        Stage::Regions => subject().each_function(regions::show),
        Stage::Uniformity => uniformity::show(&subject()),
        Stage::Structured => subject().each_function(structured::show),
        Stage::Dot => dot::show(&subject()),
        Stage::Svg => svg::show(&subject()),
        Stage::Html => html::show(&subject()),
        Stage::Asm => {
            let text = reknit_spirv::disassemble(&program.words);
            text.map_err(|cause| error(cause.to_string()))?.trim_end().to_owned() + "\n"
        }
    })
}

/// Shows a stage for another compiler's module.
fn foreign(input: &Input, args: &Args) -> Outcome<String> {
    if args.optimized {
        return Err(Failure::usage("`--optimized` needs a source file, and this is a module"));
    }
    let words = match args.show {
        Stage::Asm => structurize(input, args.compiler.options().warnings_are_errors)?,
        _ => input.words()?,
    };
    let read = Module::read(&words).map_err(|cause| error(format!("`{}`, {cause}", input.name)))?;
    let subject = || module::describe(&input.name, &read);
    Ok(match args.show {
        Stage::Ir | Stage::Asm => read.lines().map(|line| printable(&line) + "\n").collect(),
        Stage::Loops => subject().each_function(loops::show),
        Stage::Regions => subject().each_function(regions::show),
        Stage::Structured => subject().each_function(structured::show),
        Stage::Dot => dot::show(&subject()),
        Stage::Svg => svg::show(&subject()),
        Stage::Html => html::show(&subject()),
        Stage::Optimized | Stage::Uniformity => {
            return Err(Failure::usage("that stage needs a source file, and this is a module"));
        }
    })
}
