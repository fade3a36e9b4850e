//! Collects the syntax errors of a file. The grammar says where parsing goes on after each; this
//! says which are worth reporting, and how much of the tree can still be trusted.
//!
//! An error inside a function's body spoils only that body, so the other items can be checked. An
//! error elsewhere may have cost a name or a signature, and every use of that would be a false error.

use lalrpop_util::ParseError;
use reknit_ir::Span;

use super::actions::Actions;
use super::errors::{Error, explain};
use crate::Diagnostic;

/// No more syntax errors are reported in a file that has this many.
const MOST_ERRORS: usize = 50;

/// Nor does the parser recover more often than this, with the errors that are not reported.
const MOST_RECOVERIES: usize = 4 * MOST_ERRORS;

#[derive(Default)]
pub struct Recovery {
    /// Whether there has been an error outside the bodies of functions, in any file.
    pub has_lost_items: bool,
    /// Those of this file.
    errors: Vec<Diagnostic>,
    recoveries: usize,
    /// Where the first error in the present item is.
    first_in_item: Option<u32>,
    /// Whether the rest of a statement or an item is being skipped. An error in there is no news.
    is_skipping: bool,
    /// Nor is one before this offset.
    quiet_until: usize,
}

impl Recovery {
    /// Notes an error after which the parser simply goes on.
    pub fn report(&mut self, error: Diagnostic) {
        self.first_in_item.get_or_insert(error.span().map_or(0, |span| span.start));
        if self.errors.len() < MOST_ERRORS {
            self.errors.push(error);
        }
    }

    /// Notes an error after which the tree must not be used.
    pub fn give_up(&mut self, error: Diagnostic) {
        self.has_lost_items = true;
        self.errors.push(error);
    }

    /// Tells whether the item that has just ended has errors. `body` is where a function's is.
    pub fn end_item(&mut self, body: Option<Span>) -> bool {
        let Some(first) = self.first_in_item.take() else { return false };
        self.has_lost_items |= body.is_none_or(|body| first < body.start);
        true
    }

    /// Gives the file's errors, and is ready for the next.
    pub fn end_file(&mut self) -> Vec<Diagnostic> {
        let fresh = Self { has_lost_items: self.has_lost_items, ..Self::default() };
        std::mem::replace(self, fresh).errors
    }
}

/// The actions of the grammar's rules for errors. One that fails stops the parser.
impl Actions<'_> {
    pub fn begin_skipping(&mut self, error: Error) -> Result<(), Box<Diagnostic>> {
        self.recover_from(error)?;
        self.recovery.is_skipping = true;
        Ok(())
    }

    pub fn end_skipping(&mut self) {
        self.recovery.is_skipping = false;
    }

    /// Ends the skipping of an item.
    pub fn lose_item(&mut self) {
        self.recovery.has_lost_items = true;
        self.end_skipping();
    }

    /// The parser goes on as if a `;` stood before the token that it did not expect.
    pub fn missing_semicolon(&mut self, error: Error) -> Result<(), Box<Diagnostic>> {
        let at = self.offset(&error);
        self.recover_from(error)?;
        // That is a good guess at the start of a line. Within one, as in `unsigned int x`, the rest
        // of the line is likely part of the same mistake.
        let (before, after) = self.sources.all().split_at(at);
        let gap = &before[before.trim_end().len()..];
        if !gap.contains('\n') {
            self.recovery.quiet_until = at + after.find('\n').unwrap_or(after.len());
        }
        Ok(())
    }

    fn recover_from(&mut self, error: Error) -> Result<(), Box<Diagnostic>> {
        let at = self.offset(&error);
        let recovery = &mut self.recovery;
        recovery.recoveries += 1;
        if recovery.errors.len() >= MOST_ERRORS || recovery.recoveries > MOST_RECOVERIES {
            return Err(Diagnostic::error(None, "too many syntax errors to go on").into());
        }
        recovery.first_in_item.get_or_insert(at as u32);
        if !recovery.is_skipping && at >= recovery.quiet_until {
            recovery.report(explain(self.sources, self.file, error));
        }
        Ok(())
    }

    /// Where the token that the parser did not expect begins.
    fn offset(&self, error: &Error) -> usize {
        match *error {
            ParseError::UnrecognizedToken { token: (start, ..), .. } => start,
            _ => self.file.end as usize,
        }
    }
}
