//! `reknit test`: source files against the expectations in their comments.
//!
//! A file is one test. Whatever could not be checked on this machine is listed before the count.

mod case;

use std::path::{Path, PathBuf};

use reknit::pipeline::Goal;
use reknit_run::Settings;
use reknit_run::data::Test;
use walkdir::WalkDir;

use self::case::Case;
use crate::failure::{self, Failure, Outcome, error, human};
use crate::files;
use crate::flags::{self, On};
use crate::machine::{self, Machine};
use crate::validator;

#[derive(clap::Args)]
pub struct Args {
    /// Source files, and folders to search for them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Where to run; both may be named [default: the interpreter, and Vulkan if there is a device]
    #[arg(long, value_name = "MACHINE", value_delimiter = ',')]
    on: Vec<On>,
    /// Fail if spirv-val is not installed
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    compiler: flags::Compiler,
    #[command(flatten)]
    interpreter: flags::Interpreter,
}

pub fn execute(args: &Args) -> Outcome {
    if args.compiler.entry.is_some() {
        return Err(Failure::usage(
            "a test names its kernel with `--entry` in its `// run:` comment",
        ));
    }
    let paths = args.paths.iter().map(|path| find(path)).collect::<Outcome<Vec<_>>>()?.concat();
    let wanted = |on| args.on.is_empty() || args.on.contains(&on);
    let device =
        wanted(On::Vulkan).then(|| machine::open_device(!args.on.is_empty())).transpose()?;
    let validate = args.validate || !validator::is_missing();
    let mut tester = Tester { args, validate, machines: Vec::new(), left_out: Vec::new() };
    if !validate {
        tester.left_out.push(format!("validation, for want of spirv-val; {}", validator::INSTALL));
    }
    // The interpreter goes first, so that a kernel with a fault never reaches a device.
    if wanted(On::Interpreter) {
        tester.machines.push(Machine::interpreter(&args.interpreter));
    }
    match &device {
        Some(Ok(device)) => tester.machines.push(Machine::Vulkan(device)),
        Some(Err(reason)) => tester.left_out.push(format!("runs on Vulkan: {reason}")),
        None => {}
    }
    files::print(
        tester.machines.iter().map(|on| format!("running on {on}\n")).collect::<String>(),
    )?;

    let mut passed = 0;
    let outcomes = paths.iter().map(|path| {
        let outcome = tester.file(path);
        files::print(match &outcome {
            Ok(done) => format!("ok     {} ({done})\n", path.display()),
            Err(_) => format!("FAILED {}\n", path.display()),
        })?;
        outcome.map(|_| passed += 1)
    });
    let outcome = failure::all(outcomes, human());
    let left_out: String =
        tester.left_out.iter().map(|what| format!("left out: {what}\n")).collect();
    files::print(format!("{left_out}{passed} passed, {} failed\n", paths.len() - passed))?;
    outcome
}

/// A file itself, or the source files under a folder that are not hidden, in order.
fn find(path: &Path) -> Outcome<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    for entry in entries {
        let path = entry.map_err(|cause| error(cause.to_string()))?.into_path();
        if files::has_extension(&path, "rk") && !path.is_dir() {
            found.push(path);
        }
    }
    if found.is_empty() {
        return Err(error(format!("there is no .rk file under `{}`", path.display())).into());
    }
    Ok(found)
}

struct Tester<'a> {
    args: &'a Args,
    validate: bool,
    machines: Vec<Machine<'a>>,
    left_out: Vec<String>,
}

impl Tester<'_> {
    /// Tests a file, and says what was done.
    fn file(&mut self, path: &Path) -> Outcome<String> {
        let (case, test) = Case::read(path)?;
        let options = self.args.compiler.options();
        let runs = match test {
            Test::Errors(expected) => return case.refused(&options, &expected),
            Test::Runs(runs) => runs,
        };
        let program = case.input.clone().compile(&options, Goal::Check, human())?;
        if self.validate && !program.words.is_empty() {
            validator::compiled(&case.input.name, &program.words, options.target)?;
        }
        let mut done = 0;
        for &machine in &self.machines {
            let theirs = machine.options(&self.args.compiler);
            let again = (theirs != options).then(|| case.compile(&theirs)).transpose()?;
            for run in &runs {
                let size = run.subgroup_size.unwrap_or(machine.subgroup_size());
                let machine = match machine {
                    Machine::Interpreter { settings, sequential } => {
                        let settings = Settings { subgroup_size: size, ..settings };
                        Machine::Interpreter { settings, sequential }
                    }
                    Machine::Vulkan(_) if size == machine.subgroup_size() => machine,
                    Machine::Vulkan(_) => {
                        let (name, line) = (&case.input.name, run.line);
                        let what = format!("{name}:{line} on Vulkan: it needs subgroups of {size}");
                        self.left_out.push(what);
                        continue;
                    }
                };
                case.run(again.as_ref().unwrap_or(&program), run, machine)?;
                done += 1;
            }
        }
        Ok(match done {
            0 if runs.is_empty() => "compiled; it has no `// run:` comment".into(),
            1 => "1 run".into(),
            _ => format!("{done} runs"),
        })
    }
}
