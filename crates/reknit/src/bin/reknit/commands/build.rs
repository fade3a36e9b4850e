//! `reknit build`: a source file to a SPIR-V module.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use reknit::internal::{self, Goal};

use crate::failure::{Failure, Outcome, human};
use crate::files::{self, Input, Output};
use crate::{depfile, flags, reflect, validator};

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
    /// Write what the host needs to know, as JSON
    #[arg(long, value_name = "OUT.json")]
    reflect: Option<PathBuf>,
    /// Write the module and its interface as Rust, for the crate reknit-host
    #[arg(long, value_name = "OUT.rs")]
    rust: Option<PathBuf>,
    /// Write the files that the module depends on, for Make, Ninja or CMake
    #[arg(long, value_name = "OUT.d")]
    depfile: Option<PathBuf>,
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
    let paths: Vec<&PathBuf> =
        [&output].into_iter().chain(&args.reflect).chain(&args.rust).chain(&args.depfile).collect();
    for (index, &path) in paths.iter().enumerate() {
        let clashes = |other: &&PathBuf| {
            files::same_file(path, other) || files::is_standard(path) && files::is_standard(other)
        };
        if paths[..index].iter().any(clashes) {
            return Err(Failure::usage(format!("two outputs would go to `{}`", path.display())));
        }
    }
    let input = Input::read(&args.input)?;
    paths.iter().try_for_each(|path| files::spare_source(path, &args.input))?;
    let (name, options) = (input.name.clone(), args.compiler.options());
    let program = input.compile(&options, Goal::Spirv, human())?;
    if args.validate {
        validator::compiled(&name, &program.words, options.target)?;
    }
    let mut contents = vec![files::module_bytes(&program.words)];
    if args.reflect.is_some() {
        contents.push(reflect::reflect(&program, options.target)?.into());
    }
    if args.rust.is_some() {
        contents.push(internal::to_rust(&program.words, &program.kernels).into());
    }
    if args.depfile.is_some() {
        contents.push(depfile::depfile(&output, &args.input, &program.imports)?.into());
    }
    let outputs = paths.iter().zip(&contents).map(|(path, bytes)| {
        program.imports.iter().try_for_each(|import| files::spare_source(path, import.as_ref()))?;
        Output::prepare(path, bytes)
    });
    // The module comes last, so that a build tool never takes it for done without the others.
    outputs.collect::<Outcome<Vec<_>>>()?.into_iter().rev().try_for_each(Output::commit)?;
    // The process ends here, which frees it sooner.
    std::mem::forget(program);
    Ok(())
}
