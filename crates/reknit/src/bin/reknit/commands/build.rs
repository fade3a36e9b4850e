//! `reknit build` compiles a source file to a SPIR-V module. It can also write the module's
//! description as JSON or as Rust, the module as WGSL, and a depfile.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use reknit::Target;
use reknit::disk::Disk;

use crate::failure::{Failure, Outcome, human, say};
use crate::files::{self, Input, Output};
use crate::{depfile, flags, validator};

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
    /// Write the module as WGSL too, for browsers; it implies --target-env webgpu
    #[arg(long, value_name = "OUT.wgsl")]
    wgsl: Option<PathBuf>,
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
    let mut paths = vec![output.as_path()];
    paths.extend(
        [&args.reflect, &args.rust, &args.wgsl, &args.depfile]
            .into_iter()
            .filter_map(Option::as_deref),
    );
    check_distinct(&paths)?;
    let input = Input::read(&args.input)?;
    for path in &paths {
        files::protect_sources(path, &args.input)?;
    }

    let name = input.name;
    let mut options = args.compiler.options();
    if args.wgsl.is_some() {
        if args.compiler.target_env.is_some_and(|target| target != Target::WebGpu) {
            return Err(Failure::usage("`--wgsl` is only for `--target-env webgpu`"));
        }
        options.target = Target::WebGpu;
    }
    let program = reknit::compile_with(&name, input.bytes, &options, &mut Disk)?;
    say(&program.warnings.render(human()));
    if args.validate {
        validator::compiled(&name, &program.words, options.target)?;
    }

    // These are in the same order as `paths`.
    let mut contents = vec![files::module_bytes(&program.words)];
    if args.reflect.is_some() {
        contents.push(program.to_json().into());
    }
    if args.rust.is_some() {
        contents.push(program.to_rust().into());
    }
    if args.wgsl.is_some() {
        contents.push(program.wgsl.clone().expect("the target is WebGPU").into());
    }
    if args.depfile.is_some() {
        contents.push(depfile::depfile(&output, &args.input, &program.imports)?.into());
    }
    write_outputs(&paths, &contents, &program.imports)
}

/// Refuses two outputs that would go to the same file, or both to standard output.
fn check_distinct(paths: &[&Path]) -> Outcome {
    for (index, &path) in paths.iter().enumerate() {
        let clashes = |other: &&Path| {
            files::same_file(path, other) || files::is_standard(path) && files::is_standard(other)
        };
        if paths[..index].iter().any(clashes) {
            return Err(Failure::usage(format!("two outputs would go to `{}`", path.display())));
        }
    }
    Ok(())
}

/// Writes each of `contents` to its path, unless that would replace an import. The first is the
/// module.
fn write_outputs(paths: &[&Path], contents: &[Vec<u8>], imports: &[String]) -> Outcome {
    // Nothing is replaced until all can be written.
    let mut outputs = Vec::new();
    for (path, bytes) in paths.iter().zip(contents) {
        for import in imports {
            files::protect_sources(path, import.as_ref())?;
        }
        outputs.push(Output::prepare(path, bytes)?);
    }
    // The module is written last, so that a build tool never takes it for done without the others.
    for output in outputs.into_iter().rev() {
        output.commit()?;
    }
    Ok(())
}
