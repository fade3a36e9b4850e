//! `reknit run`: one dispatch of a kernel, with its data from the command line.

use std::path::{Path, PathBuf};

use reknit::pipeline::Goal;
use reknit_run::data::{self, Format};

use crate::failure::{Failure, Outcome, error, human, say};
use crate::files::{self, Input, Output};
use crate::flags::{self, On};
use crate::machine::{self, Machine};

#[derive(clap::Args)]
pub struct Args {
    /// The source file
    #[arg(value_name = "IN.rk")]
    input: PathBuf,
    /// Each parameter, and any override: a number, 1,2,3, zeros:N, iota:N or @FILE (.npy, raw .bin, or text)
    #[arg(value_name = "NAME=VALUE")]
    arguments: Vec<String>,
    /// How many workgroups to run [default: 1, or many for `par` loops that they can share]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = data::parse_groups)]
    groups: Option<[u32; 3]>,
    /// Where to run [default: on Vulkan if there is a device]
    #[arg(long, value_name = "MACHINE")]
    on: Option<On>,
    /// Print the buffers as {"name": [...]}
    #[arg(long)]
    json: bool,
    /// Write a buffer to a file (.npy, raw .bin, .json, .csv, or text)
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    out: Vec<(String, PathBuf)>,
    /// Say how long the kernel took
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    compiler: flags::Compiler,
    #[command(flatten)]
    interpreter: flags::Interpreter,
}

fn named_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(name, path)| !name.is_empty() && !path.is_empty());
    parts.map(|(name, path)| (name.into(), path.into())).ok_or("write NAME=FILE")
}

pub fn execute(args: &Args) -> Outcome {
    let on = match (args.on, args.interpreter.is_given()) {
        (Some(On::Vulkan), true) => {
            return Err(Failure::usage(
                "`--subgroup-size`, `--step-limit` and `--sequential` need the interpreter",
            ));
        }
        (None, true) => Some(On::Interpreter),
        (on, _) => on,
    };
    let input = Input::read(&args.input)?;
    spare_inputs(args)?;
    let device = (on != Some(On::Interpreter)).then(|| machine::open_device(on.is_some()));
    let device = device.transpose()?;
    let machine = match &device {
        Some(Ok(device)) => Machine::Vulkan(device),
        _ => Machine::interpreter(&args.interpreter),
    };

    let options = machine.options(&args.compiler);
    let program = input.compile(&options, Goal::Run, human())?;
    let kernel = machine::choose_kernel(&program, None).map_err(error)?;
    let interface = &program.kernels[kernel];
    let groups = args.groups.unwrap_or(machine.groups(interface));
    let mut dispatch = data::dispatch(interface, groups, &args.arguments, Path::new(""))?;
    // A wrong name is better found before a long run than after it.
    for (name, path) in &args.out {
        program.imports.iter().try_for_each(|import| files::spare_source(path, import.as_ref()))?;
        data::export(interface, &dispatch, name, Format::Raw)?;
    }

    let remark = match &device {
        Some(Err(reason)) => format!(" (no Vulkan: {reason})"),
        Some(Ok(_)) if options.maximal_reconvergence => " and maximal reconvergence".into(),
        _ => String::new(),
    };
    say(&format!("running on {machine}{remark}\n"));
    if !options.interpreted && !options.debug && !program.module.messages.is_empty() {
        say(
            "note: `print` and `assert` do nothing here; use `--on interpreter`, or `-g` under the validation layer\n",
        );
    }
    let time = machine.run(&program, kernel, &mut dispatch)?;
    if args.time {
        say(&(time + "\n"));
    }

    let export = |(name, path): &(String, PathBuf)| {
        data::export(interface, &dispatch, name, Format::of(path))
    };
    let contents = args.out.iter().map(export).collect::<Result<Vec<_>, _>>()?;
    let outputs =
        args.out.iter().zip(&contents).map(|((_, path), bytes)| Output::prepare(path, bytes));
    let outputs = outputs.collect::<Outcome<Vec<_>>>()?;
    let written: Vec<&str> = args.out.iter().map(|(name, _)| name.as_str()).collect();
    files::print(match args.json {
        true => data::to_json(interface, &dispatch),
        false => data::to_text(interface, &dispatch, &written),
    })?;
    outputs.into_iter().try_for_each(Output::commit)
}

/// Refuses an `--out` that would replace the source, another output, or another parameter's data.
/// A buffer may go back to the file that it came from.
fn spare_inputs(args: &Args) -> Outcome {
    for (index, (name, path)) in args.out.iter().enumerate() {
        files::spare_source(path, &args.input)?;
        let read = args.arguments.iter().filter_map(|argument| argument.split_once("=@"));
        let read = read.map(|(name, path)| (name, Path::new(path)));
        let written = args.out[..index].iter().map(|(name, path)| (&**name, &**path));
        let mut others = read.chain(written).filter(|(other, _)| other != name);
        if let Some((other, _)) = others.find(|(_, theirs)| files::same_file(path, theirs)) {
            let message = format!("the output `{}` is the file of `{other}`", path.display());
            return Err(error(message).help("choose another name for the output").into());
        }
    }
    Ok(())
}
