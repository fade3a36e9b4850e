//! Moves data into and out of a kernel. It reads `NAME=VALUE` arguments and the files that they
//! name, prints results, and checks the expectations in a source file's comments.
//!
//! Whatever its type, a parameter is written as its numbers in source order. Padding is added on
//! the way in and dropped on the way out. Input that could be read two ways is an error.

mod arguments;
mod cells;
mod comments;
mod doubts;
mod expectation;
mod images;
mod json;
mod npy;
mod number;
mod output;
mod picture;
mod png;
mod shape;
mod steps;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;

pub use arguments::{dispatch, parse_groups};
pub use comments::{ExpectedError, Run, Test};
pub use output::{Format, check_result_name, export, to_json, to_text};
pub use steps::{Buffers, Step};

/// What is wrong with an argument, a data file, a test comment or a result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The line of the test comment at fault, from 1. Only a [`Test`] and its steps set it.
    pub line: Option<usize>,
    /// The cause, and the remedy where there is one.
    pub message: String,
}

impl Error {
    fn at(line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self { line: None, message }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Quotes the user's text for a message: in backquotes, cut short, and without control characters.
fn quote(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { '\u{FFFD}' } else { c });
    let start: String = chars.by_ref().take(40).collect();
    format!("`{start}{}`", if chars.next().is_some() { "…" } else { "" })
}

/// The names in backquotes, or "none".
fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().map(quote).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
