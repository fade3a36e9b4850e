//! `reknit run` compiles kernels and dispatches them, on a Vulkan device or in the interpreter.
//! The data comes from the command line, and the `&mut` buffers are printed or written to files.

use std::path::{Path, PathBuf};

use reknit::Options;
use reknit::pipeline::{Goal, Program};
use reknit_ir::host::{Dispatch, Interface};
use reknit_run::data::{self, Buffers, Format, Step};

use crate::failure::{Failure, Outcome, error, human, say};
use crate::files::{self, Input, Output};
use crate::flags::{self, On};
use crate::machine::{self, DeviceSearch, Machine};

#[derive(clap::Args)]
pub struct Args {
    /// The source file
    #[arg(value_name = "IN.rk")]
    input: PathBuf,
    /// Each parameter, and any override: a number, 1,2,3, zeros:N, iota:N or @FILE (.npy, raw .bin, or text).
    /// An image is @FILE.png, @FILE.npy or zeros:WxH, and a sampler is linear or nearest
    #[arg(value_name = "NAME=VALUE")]
    arguments: Vec<String>,
    /// How many workgroups to run [default: 1, or many for `par` loops that they can share]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = data::parse_groups)]
    groups: Option<[u32; 3]>,
    /// A further dispatch, as in '--entry second --groups 4 n=8'. A buffer that it does not give is the one of
    /// that name from the dispatches before
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true, value_parser = Step::parse)]
    then: Vec<Step>,
    /// Where to run [default: on Vulkan if there is a device]
    #[arg(long, value_name = "MACHINE")]
    on: Option<On>,
    /// Print the buffers as {"name": [...]}
    #[arg(long)]
    json: bool,
    /// Write a buffer to a file (.npy, raw .bin, .json, .csv, or text), or an image to a .png
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    out: Vec<OutFile>,
    /// Say how long the kernel took
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    compiler: flags::Compiler,
    #[command(flatten)]
    interpreter: flags::Interpreter,
}

/// The value of one `--out`.
#[derive(Clone)]
struct OutFile {
    /// The name of the buffer.
    name: String,
    path: PathBuf,
}

fn named_file(text: &str) -> Result<OutFile, &'static str> {
    match text.split_once('=') {
        Some((name, path)) if !name.is_empty() && !path.is_empty() => {
            Ok(OutFile { name: name.into(), path: path.into() })
        }
        _ => Err("write NAME=FILE"),
    }
}

pub fn execute(args: &Args) -> Outcome {
    let on = requested_machine(args)?;
    let input = Input::read(&args.input)?;
    protect_inputs(args)?;
    let device = match on {
        Some(On::Interpreter) => DeviceSearch::Skipped,
        Some(On::Vulkan) => machine::open_device(true)?,
        None => machine::open_device(false)?,
    };
    let machine = match &device {
        DeviceSearch::Found(device) => Machine::Vulkan(device),
        _ => Machine::interpreter(&args.interpreter),
    };

    let mut options = machine.options(&args.compiler);
    let mut steps = vec![Step::new(options.entry.clone(), args.groups, args.arguments.clone())];
    steps.extend(args.then.iter().cloned());
    if steps.len() > 1 {
        options.entry = None;
    }
    let program = input.compile(&options, Goal::Run, human())?;
    let mut kernels = Vec::new();
    for step in &mut steps {
        let kernel = program.choose_kernel(step.entry.as_deref()).map_err(error)?;
        step.groups.get_or_insert(machine.groups(&program.kernels[kernel]));
        kernels.push(kernel);
    }
    for path in args.out.iter().map(|out| &out.path) {
        for import in &program.imports {
            files::protect_sources(path, import.as_ref())?;
        }
    }

    let mut buffers = Buffers::default();
    for (index, (step, &kernel)) in steps.iter().zip(&kernels).enumerate() {
        let interface = &program.kernels[kernel];
        let mut dispatch = step.dispatch(interface, &buffers, Path::new(""))?;
        if index == 0 {
            // A wrong name is better found before a long run than after it.
            let interfaces: Vec<&Interface> =
                kernels.iter().map(|&each| &program.kernels[each]).collect();
            for out in &args.out {
                data::check_result_name(&interfaces, &out.name)?;
            }
            announce(machine, &device, &options, &program);
        }
        let machine = machine.with_subgroup_size(step.subgroup_size);
        let machine =
            machine.ok_or_else(|| Failure::usage("`--subgroup-size` needs the interpreter"))?;
        let time = machine.run(&program, kernel, &mut dispatch)?;
        if args.time {
            say(&(time + "\n"));
        }
        buffers.keep(step, interface, dispatch);
    }
    write_results(args, &buffers.interface, &buffers.dispatch)
}

/// The machine that the flags ask for, if they do. Any of the interpreter's own flags asks for it.
fn requested_machine(args: &Args) -> Outcome<Option<On>> {
    if !args.interpreter.is_given() && args.then.iter().all(|step| step.subgroup_size.is_none()) {
        return Ok(args.on);
    }
    if args.on == Some(On::Vulkan) {
        return Err(Failure::usage(
            "`--subgroup-size`, `--step-limit` and `--sequential` need the interpreter",
        ));
    }
    Ok(Some(On::Interpreter))
}

/// Says on standard error where the kernel runs, and whether its messages will be lost there.
fn announce(machine: Machine, device: &DeviceSearch, options: &Options, program: &Program) {
    let remark = match device {
        DeviceSearch::Unavailable(reason) => format!(" (no Vulkan: {reason})"),
        DeviceSearch::Found(_) if options.maximal_reconvergence => {
            " and maximal reconvergence".into()
        }
        _ => String::new(),
    };
    say(&format!("running on {machine}{remark}\n"));
    if !options.interpreted && !options.debug && !program.module.messages.is_empty() {
        say(
            "note: `print` and `assert` do nothing here; use `--on interpreter`, or `-g` under the validation layer\n",
        );
    }
}

/// Writes the buffers that `--out` names to their files, and prints the others. JSON has them all.
fn write_results(args: &Args, interface: &Interface, dispatch: &Dispatch) -> Outcome {
    let mut contents = Vec::new();
    for OutFile { name, path } in &args.out {
        contents.push(data::export(interface, dispatch, name, Format::of(path))?);
    }
    // No file is replaced until all can be written.
    let mut outputs = Vec::new();
    for (out, bytes) in args.out.iter().zip(&contents) {
        outputs.push(Output::prepare(&out.path, bytes)?);
    }
    if args.json {
        files::print(data::to_json(interface, dispatch))?;
    } else {
        let written: Vec<&str> = args.out.iter().map(|out| out.name.as_str()).collect();
        files::print(data::to_text(interface, dispatch, &written))?;
    }
    for output in outputs {
        output.commit()?;
    }
    Ok(())
}

/// Refuses an `--out` that would replace the source, another output, or another parameter's data.
/// A buffer may go back to the file that it came from.
fn protect_inputs(args: &Args) -> Outcome {
    for (index, OutFile { name, path }) in args.out.iter().enumerate() {
        files::protect_sources(path, &args.input)?;
        let arguments =
            args.arguments.iter().chain(args.then.iter().flat_map(|step| &step.arguments));
        let read = arguments.filter_map(|argument| argument.split_once("=@"));
        // A texture may have a file for each level.
        let read = read
            .flat_map(|(name, paths)| paths.split(",@").map(move |path| (name, Path::new(path))));
        let written = args.out[..index].iter().map(|out| (out.name.as_str(), out.path.as_path()));
        let mut others = read.chain(written).filter(|(other, _)| other != name);
        if let Some((other, _)) = others.find(|(_, theirs)| files::same_file(path, theirs)) {
            let message = format!("the output `{}` is the file of `{other}`", path.display());
            return Err(error(message).help("choose another name for the output").into());
        }
    }
    Ok(())
}
