//! `reknit test` checks source files against the expectations in their comments.
//!
//! A file is one test. It is compiled and validated, and then each of its `// run:` comments is run
//! in the interpreter and on the Vulkan device. Whatever could not be checked on this computer is
//! listed before the count of the tests that passed.

mod case;

use std::path::{Path, PathBuf};

use reknit::pipeline::Goal;
use reknit_run::data::{Step, Test};

use self::case::Case;
use crate::failure::{self, Failure, Outcome, human};
use crate::files;
use crate::flags::{self, On};
use crate::machine::{self, DeviceSearch, Machine};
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

impl Args {
    /// Whether `--on` allows this machine.
    fn runs_on(&self, on: On) -> bool {
        self.on.is_empty() || self.on.contains(&on)
    }
}

pub fn execute(args: &Args) -> Outcome {
    if args.compiler.entry.is_some() {
        return Err(Failure::usage(
            "a test names its kernel with `--entry` in its `// run:` comment",
        ));
    }
    let mut paths = Vec::new();
    for path in &args.paths {
        paths.extend(files::find_sources(path)?);
    }
    let device = if args.runs_on(On::Vulkan) {
        // A device is required only if `--on` names it.
        machine::open_device(!args.on.is_empty())?
    } else {
        DeviceSearch::Skipped
    };
    let mut tester = Tester::new(args, &device);
    files::print(
        tester.machines.iter().map(|on| format!("running on {on}\n")).collect::<String>(),
    )?;

    // The files are tested as `failure::all` asks for them, so each failure is shown at once.
    let mut passed = 0;
    let outcomes = paths.iter().map(|path| match tester.test_file(path) {
        Ok(done) => {
            files::print(format!("ok     {} ({done})\n", path.display()))?;
            passed += 1;
            Ok(())
        }
        Err(failure) => {
            files::print(format!("FAILED {}\n", path.display()))?;
            Err(failure)
        }
    });
    let outcome = failure::all(outcomes, human());
    let left_out: String =
        tester.left_out.iter().map(|what| format!("left out: {what}\n")).collect();
    files::print(format!("{left_out}{passed} passed, {} failed\n", paths.len() - passed))?;
    outcome
}

/// What all the tests of one command share.
struct Tester<'a> {
    args: &'a Args,
    /// Whether to run spirv-val.
    validate: bool,
    /// The machines that each run is done on, in order.
    machines: Vec<Machine<'a>>,
    /// What could not be checked, each with the reason.
    left_out: Vec<String>,
}

impl<'a> Tester<'a> {
    fn new(args: &'a Args, device: &'a DeviceSearch) -> Self {
        let mut machines = Vec::new();
        let mut left_out = Vec::new();
        let validate = args.validate || !validator::is_missing();
        if !validate {
            left_out.push(format!("validation, for want of spirv-val; {}", validator::INSTALL));
        }
        // The interpreter goes first, so that a kernel with a fault never reaches a device.
        if args.runs_on(On::Interpreter) {
            machines.push(Machine::interpreter(&args.interpreter));
        }
        match device {
            DeviceSearch::Found(device) => machines.push(Machine::Vulkan(device)),
            DeviceSearch::Unavailable(reason) => left_out.push(format!("runs on Vulkan: {reason}")),
            DeviceSearch::Skipped => {}
        }
        Self { args, validate, machines, left_out }
    }

    /// Tests a file, and says what was done.
    fn test_file(&mut self, path: &Path) -> Outcome<String> {
        let (case, test) = Case::read(path)?;
        let options = self.args.compiler.options();
        let runs = match test {
            Test::Errors(expected) => {
                case.check_errors(&options, &expected)?;
                return Ok("refused as expected".into());
            }
            Test::Runs(runs) => runs,
        };
        let program = case.input.clone().compile(&options, Goal::Check, human())?;
        if self.validate && !program.words.is_empty() {
            validator::compiled(&case.input.name, &program.words, options.target)?;
        }
        let mut done = 0;
        for &machine in &self.machines {
            // A machine may need other options, as the interpreter does to keep `print`.
            let machine_options = machine.options(&self.args.compiler);
            let recompiled = if machine_options == options {
                None
            } else {
                Some(case.compile(&machine_options)?)
            };
            let program = recompiled.as_ref().unwrap_or(&program);
            for run in &runs {
                let is_beyond =
                    |step: &&Step| machine.with_subgroup_size(step.subgroup_size).is_none();
                if let Some(Step { line, subgroup_size: Some(size), .. }) =
                    run.steps.iter().find(is_beyond)
                {
                    let place = format!("{}:{line}", case.input.name);
                    self.left_out.push(format!("{place} on Vulkan: it needs subgroups of {size}"));
                    continue;
                }
                case.run(program, run, machine)?;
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
