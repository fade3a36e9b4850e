//! The one error type of the command. Whatever goes wrong becomes a [`Failure`], which is shown on
//! standard error in the form of the compiler's diagnostics, and which gives the exit status.

use std::any::Any;
use std::env;
use std::io::{self, IsTerminal, Write};

use reknit::{Format, pipeline};
use reknit_run::{data, vulkan};
use reknit_syntax::{Diagnostic, Sources};

/// An exit status other than 0. A graver one is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// The input is bad, or a check has failed.
    Failed = 1,
    /// The command line is wrong.
    Usage = 2,
    /// reknit itself is at fault.
    Bug = 101,
}

/// Why a command failed.
pub struct Failure {
    /// The files that the diagnostics point into.
    pub sources: Sources,
    /// What there is to report. It is empty if that has been done already.
    pub diagnostics: Vec<Diagnostic>,
    pub status: Status,
}

/// The result of a command, or of a part of one.
pub type Outcome<T = ()> = Result<T, Failure>;

/// An error with no place in a source file.
pub fn error(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(None, message)
}

impl Failure {
    /// An error at a place in these sources.
    pub fn at(sources: &Sources, diagnostic: Diagnostic) -> Self {
        Self { sources: sources.clone(), ..diagnostic.into() }
    }

    /// An error in the command line that clap cannot find.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { status: Status::Usage, ..error(message).into() }
    }

    /// The failure for a panic with this payload.
    pub fn bug(panic: &dyn Any) -> Self {
        Self { status: Status::Bug, ..pipeline::bug(panic).into() }
    }

    /// Writes the diagnostics to standard error.
    pub fn report(self, format: Format) -> Status {
        say(&self.sources.render(&self.diagnostics, format));
        self.status
    }
}

/// Reports each failure as it comes, goes on to the end, and then fails as the gravest did.
pub fn all(outcomes: impl Iterator<Item = Outcome>, format: Format) -> Outcome {
    let mut gravest = None;
    for failure in outcomes.filter_map(Result::err) {
        gravest = gravest.max(Some(failure.report(format)));
    }
    match gravest {
        Some(status) => {
            Err(Failure { sources: Sources::default(), diagnostics: Vec::new(), status })
        }
        None => Ok(()),
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { sources: Sources::default(), diagnostics: vec![diagnostic], status: Status::Failed }
    }
}

impl From<reknit::Error> for Failure {
    fn from(error: reknit::Error) -> Self {
        let status = if error.is_internal() { Status::Bug } else { Status::Failed };
        let (sources, diagnostics) = pipeline::into_parts(error);
        Self { sources, diagnostics, status }
    }
}

impl From<vulkan::Error> for Failure {
    fn from(cause: vulkan::Error) -> Self {
        error(cause.to_string()).into()
    }
}

impl From<data::Error> for Failure {
    fn from(cause: data::Error) -> Self {
        error(cause.to_string()).into()
    }
}

/// The format for people: coloured on a terminal, unless the environment asks for none.
pub fn human() -> Format {
    let unwanted = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|name| name == "dumb");
    if io::stderr().is_terminal() && !unwanted { Format::Colored } else { Format::Human }
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn say(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}
