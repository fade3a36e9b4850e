//! Errors and warnings as a caller gets them. They carry their source, so they print by themselves.

use std::fmt;

use reknit_syntax::{Diagnostic, Sources};

use crate::{Format, Location, Severity};

/// The errors, warnings and remarks of a compilation. They print as on the command line, without
/// colour.
#[derive(Clone)]
pub struct Diagnostics {
    pub(crate) sources: Sources,
    pub(crate) list: Vec<Diagnostic>,
}

/// One error or warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message<'a> {
    /// How grave it is.
    pub severity: Severity,
    /// The cause, in one line.
    pub text: &'a str,
    /// Where it is, if it has a place.
    pub location: Option<Location<'a>>,
}

impl Diagnostics {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Each one's cause and place.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Message<'_>> {
        self.list.iter().map(|diagnostic| Message {
            severity: diagnostic.severity(),
            text: diagnostic.message(),
            location: diagnostic.span().map(|span| self.sources.locate(span)),
        })
    }

    /// The text in one of the command's formats.
    pub fn render(&self, format: Format) -> String {
        self.sources.render(&self.list, format)
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.render(Format::Human).trim_end())
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// A failed compilation. It prints as on the command line, from `unwrap` and from `main` too.
#[derive(Clone)]
pub struct Error {
    pub(crate) diagnostics: Diagnostics,
    pub(crate) internal: bool,
}

impl Error {
    /// The errors, of which there is at least one, and the warnings.
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// Whether the cause is a bug in reknit, not in the source.
    pub fn is_internal(&self) -> bool {
        self.internal
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.diagnostics, f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}
