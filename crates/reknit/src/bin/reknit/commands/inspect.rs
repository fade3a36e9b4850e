//! `reknit inspect` shows a stage of the compiler's work, as text or as a picture. This file only
//! takes the input as far as that stage; the views themselves are in the crate `reknit-inspect`.

use std::borrow::Cow;
use std::path::PathBuf;

use reknit::pipeline::Goal;
use reknit_inspect::{View, describe, printable};
use reknit_spirv::foreign::Module;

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

impl Stage {
    /// The view of control flow that the stage stands for; `None` for a listing of code.
    fn view(self) -> Option<View> {
        match self {
            Self::Ir | Self::Optimized | Self::Asm => None,
            Self::Loops => Some(View::Loops),
            Self::Regions => Some(View::Regions),
            Self::Uniformity => Some(View::Uniformity),
            Self::Structured => Some(View::Structured),
            Self::Dot => Some(View::Dot),
            Self::Svg => Some(View::Svg),
            Self::Html => Some(View::Html),
        }
    }
}

pub fn execute(args: &Args) -> Outcome {
    let input = Input::read(&args.input)?;
    if input.starts_as_module() || files::has_extension(&args.input, "spv") {
        files::print(show_module(&input, args)?)
    } else {
        files::print(show_source(input, args)?)
    }
}

/// Shows a stage for a source file.
fn show_source(input: Input, args: &Args) -> Outcome<String> {
    let options = args.compiler.options();
    let after_optimizer = args.optimized || matches!(args.show, Stage::Optimized | Stage::Asm);
    let goal = if after_optimizer { Goal::Spirv } else { Goal::Ir };
    let name = input.name.clone();
    let program = input.compile(&options, goal, human())?;
    if program.kernels.is_empty() {
        return Err(error("there is no kernel, and only what a kernel calls is compiled").into());
    }
    if args.show == Stage::Asm {
        let text = reknit_spirv::disassemble(&program.words);
        return Ok(text.map_err(|cause| error(cause.to_string()))?.trim_end().to_owned() + "\n");
    }
    // Some workarounds add code after the optimizer. It is shown, since it is in the SPIR-V too.
    let module = if after_optimizer {
        reknit_spirv::work_around(&program.module, options.workarounds())
    } else {
        Cow::Borrowed(&program.module)
    };
    let Some(view) = args.show.view() else { return Ok(module.to_string()) };
    let mut text = String::new();
    if view == View::Loops {
        text = reknit_inspect::par_nests(&module, &program.divisions, &program.sources);
    }
    let subject = describe::program(&name, &module, &program.sources, options.workarounds());
    Ok(text + &view.show(&subject))
}

/// Shows a stage for another compiler's module.
fn show_module(input: &Input, args: &Args) -> Outcome<String> {
    if args.optimized {
        return Err(Failure::usage("`--optimized` needs a source file, and this is a module"));
    }
    // `asm` lists the structurizer's result. Every other stage starts from the module as it is.
    let words = match args.show {
        Stage::Asm => structurize(input, args.compiler.options().warnings_are_errors)?,
        _ => input.words()?,
    };
    let read = Module::read(&words).map_err(|cause| error(format!("`{}`, {cause}", input.name)))?;
    if matches!(args.show, Stage::Optimized | Stage::Uniformity) {
        return Err(Failure::usage("that stage needs a source file, and this is a module"));
    }
    Ok(match args.show.view() {
        Some(view) => view.show(&describe::spirv_module(&input.name, &read)),
        None => read.lines().map(|line| printable(&line) + "\n").collect(),
    })
}
