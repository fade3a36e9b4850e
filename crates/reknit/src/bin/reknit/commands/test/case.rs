//! Runs the checks of one test file. An expectation that is not met is reported as a diagnostic
//! that points at the comment which states it.

use std::path::Path;

use reknit::Options;
use reknit::pipeline::{Goal, Program};
use reknit_ir::Span;
use reknit_run::data::{self, Buffers, ExpectedError, Run, Test};
use reknit_syntax::{Diagnostic, Sources};

use crate::failure::{Failure, Outcome, Status};
use crate::files::Input;
use crate::machine::Machine;

/// A source file under test.
pub struct Case<'a> {
    pub input: Input,
    /// Its folder, where a relative `@FILE` is looked up.
    folder: &'a Path,
    /// The file alone, for diagnostics about its comments.
    sources: Sources,
    /// Its whole text in `sources`.
    text: Span,
}

impl<'a> Case<'a> {
    /// Reads a file, and the test that its comments describe.
    pub fn read(path: &'a Path) -> Outcome<(Self, Test)> {
        let input = Input::read(path)?;
        let mut sources = Sources::default();
        let text = sources.add(&input.name, &input.bytes)?;
        let case = Self { input, folder: path.parent().unwrap_or(path), sources, text };
        let test =
            Test::parse(case.sources.text(text)).map_err(|cause| case.failure(cause, None))?;
        Ok((case, test))
    }

    /// Compiles it without showing warnings.
    pub fn compile(&self, options: &Options) -> Outcome<Program> {
        self.input.clone().compile_quietly(options, Goal::Check)
    }

    /// The span of the line with this number, from 1, without the white space around it.
    fn line(&self, number: usize) -> Span {
        let mut lines = self.sources.text(self.text).split_inclusive('\n');
        let before: usize = lines.by_ref().take(number - 1).map(str::len).sum();
        let line = lines.next().unwrap_or_default();
        let start = self.text.start + (before + line.len() - line.trim_start().len()) as u32;
        Span { start, end: start + line.trim().len() as u32 }
    }

    /// The failure for an error at a test comment. `on` is the machine, if a run gave the error.
    fn failure(&self, cause: data::Error, on: Option<Machine>) -> Failure {
        let error = Diagnostic::error(cause.line.map(|line| self.line(line)), cause.message);
        Failure::at(&self.sources, error.label(on.map_or(String::new(), |on| format!("on {on}"))))
    }

    /// Does the dispatches of one run, and checks the results after each. The machine must be able to have
    /// their subgroups.
    pub fn run(&self, program: &Program, run: &Run, machine: Machine) -> Outcome {
        let mut buffers = Buffers::default();
        for step in &run.steps {
            let machine = machine.with_subgroup_size(step.subgroup_size).unwrap_or(machine);
            let kernel = program.choose_kernel(step.entry.as_deref()).map_err(|cause| {
                Failure::at(&self.sources, Diagnostic::error(self.line(step.line), cause))
            })?;
            let interface = &program.kernels[kernel];
            let mut dispatch = step
                .dispatch(interface, &buffers, self.folder)
                .map_err(|cause| self.failure(cause, None))?;
            machine.run(program, kernel, &mut dispatch).map_err(|failure| {
                let note = format!("in the run at {}:{}, on {machine}", self.input.name, step.line);
                let diagnostics = failure.diagnostics.into_iter().map(|d| d.note(&note)).collect();
                Failure { diagnostics, ..failure }
            })?;
            buffers.keep(step, interface, dispatch);
            step.check(&buffers, self.folder)
                .map_err(|cause| self.failure(cause, Some(machine)))?;
        }
        Ok(())
    }

    /// Checks that the file does not compile, and that the diagnostics hold each expected text.
    pub fn check_errors(&self, options: &Options, expected: &[ExpectedError]) -> Outcome {
        let unmet =
            |want: &ExpectedError, message| Diagnostic::error(self.line(want.line), message);
        let Err(mut failure) = self.compile(options) else {
            let error = unmet(&expected[0], "the file compiles, but an error is expected");
            return Err(Failure::at(&self.sources, error));
        };
        let said = || failure.diagnostics.iter().flat_map(Diagnostic::texts);
        match expected.iter().find(|want| !said().any(|text| text.contains(&want.text))) {
            None if failure.status != Status::Bug => return Ok(()),
            // A panic in the compiler fails the test, whatever the diagnostics say.
            None => {}
            Some(want) => failure.diagnostics.push(unmet(want, "no diagnostic says this")),
        }
        Err(failure)
    }
}
