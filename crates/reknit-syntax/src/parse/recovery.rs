//! Going on after a syntax error. The grammar says where parsing resumes; this decides which errors
//! are worth reporting, and what stands in the tree for the text that was skipped.
//!
//! The aim is that the rest of the program can be checked with no false errors. Skipped text may
//! have declared something, so the tree keeps the names in it. After
//!
//! ```text
//! let x = 1 + ;
//! ```
//!
//! there is a variable `x` of no known type, and no use of it is an error.

use lalrpop_util::ParseError;
use reknit_ir::Span;

use super::builder::Builder;
use super::errors::{Error, explain};
use crate::Diagnostic;
use crate::ast::{Marks, Name, Stmt, StmtKind};
use crate::lexer::{Lexer, Token};

/// No more syntax errors than this are reported for a file.
const MOST_ERRORS: usize = 50;

/// How often the parser recovers in a file, counting the errors that are not reported.
const MOST_RECOVERIES: usize = 4 * MOST_ERRORS;

/// What the parser remembers of its errors.
#[derive(Default)]
pub struct Recovery {
    /// Whether there has been an error, in any file, after which the tree must not be used.
    pub has_given_up: bool,
    /// Whether an item of any file is missing from the tree.
    pub has_lost_items: bool,
    file: FileErrors,
}

/// The part of that which starts afresh with each file.
#[derive(Default)]
struct FileErrors {
    errors: Vec<Diagnostic>,
    recoveries: usize,
    /// Where the last error was.
    last_error: Option<u32>,
    /// Whether the rest of a statement or an item is being skipped. Errors there are not reported.
    is_skipping: bool,
    /// Errors before this offset are not reported either, and the statements that end before it
    /// may not be what their author meant. See [`Builder::missing_semicolon`].
    doubtful_until: usize,
}

impl Recovery {
    /// Notes an error after which the parser simply goes on.
    pub fn report(&mut self, error: Diagnostic) {
        self.file.last_error = self.file.last_error.max(error.span().map(|span| span.start));
        if self.file.errors.len() < MOST_ERRORS {
            self.file.errors.push(error);
        }
    }

    /// Notes an error after which the tree must not be used.
    pub fn give_up(&mut self, error: Diagnostic) {
        self.has_given_up = true;
        self.has_lost_items = true;
        self.file.errors.push(error);
    }

    /// Whether a statement that has just been parsed did so only thanks to a guess.
    #[inline]
    pub fn distrusts(&self, statement: Span) -> bool {
        statement.end as usize <= self.file.doubtful_until
    }

    /// Whether there has been an error in the present file, at an offset or after it.
    pub fn has_error_since(&self, offset: u32) -> bool {
        self.file.last_error >= Some(offset)
    }

    /// Gives the file's errors, and is ready for the next file.
    pub fn end_file(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.file).errors
    }
}

/// The actions of the grammar's rules for errors. One that fails stops the parser.
impl<'a> Builder<'a> {
    pub fn begin_skipping(&mut self, error: Error) -> Result<(), Box<Diagnostic>> {
        self.recover_from(error)?;
        self.recovery.file.is_skipping = true;
        Ok(())
    }

    /// Ends the skipping of some text, and gives the variables that it seems to declare.
    pub fn end_skipping(&mut self, skipped: Span) -> &'a [Name] {
        self.recovery.file.is_skipping = false;
        let mut declared = Vec::new();
        let mut is_in_declaration = false;
        for (start, token, end) in Lexer::new(self.sources, skipped, 0).map_while(Result::ok) {
            match token {
                Token::Name => {
                    let name = self.name(start, end);
                    self.ast.lost_names.insert(name.symbol);
                    if is_in_declaration {
                        declared.push(name);
                    }
                }
                Token::Fn | Token::Struct | Token::Enum | Token::Impl | Token::Use => {
                    is_in_declaration = false;
                }
                Token::Let | Token::Const | Token::Shared => {
                    // One that is not first stands in an inner block.
                    is_in_declaration = start == skipped.start as usize;
                }
                Token::Colon | Token::Equals => is_in_declaration = false,
                _ => {}
            }
        }
        self.list(&declared)
    }

    /// Ends the skipping of a statement, and gives what stands for it.
    #[cold]
    pub fn broken_statement(&mut self, span: Span) -> Stmt<'a> {
        let declared = self.end_skipping(span);
        Stmt { span, marks: Marks::NONE, kind: StmtKind::Error { declared } }
    }

    /// Ends the skipping of an item.
    pub fn lose_item(&mut self, span: Span) {
        self.end_skipping(span);
        self.recovery.has_lost_items = true;
        // The error belongs to the text that is lost, even if it was found at the next item's keyword.
        self.recovery.file.last_error = Some(span.start.saturating_sub(1));
    }

    /// The parser goes on as if a `;` stood before the token that it did not expect.
    pub fn missing_semicolon(&mut self, error: Error) -> Result<(), Box<Diagnostic>> {
        let at = self.offset_of(&error);
        self.recover_from(error)?;
        // That is a good guess at the start of a line. Within one, as in `unsigned int x`, the rest
        // of the line is likely part of the same mistake.
        let (before, after) = self.sources.all().split_at(at);
        let starts_line = before[before.trim_end().len()..].contains('\n');
        let rest_of_line = after.find('\n').unwrap_or(after.len());
        self.recovery.file.doubtful_until = if starts_line { at } else { at + rest_of_line };
        Ok(())
    }

    fn recover_from(&mut self, error: Error) -> Result<(), Box<Diagnostic>> {
        let at = self.offset_of(&error);
        let file = &mut self.recovery.file;
        file.recoveries += 1;
        if file.errors.len() >= MOST_ERRORS || file.recoveries > MOST_RECOVERIES {
            return Err(Diagnostic::error(None, "too many syntax errors to go on").into());
        }
        file.last_error = Some(at as u32);
        if !file.is_skipping && at >= file.doubtful_until {
            self.recovery.report(explain(self.sources, self.file, error));
        }
        Ok(())
    }

    /// Where the token that the parser did not expect begins.
    fn offset_of(&self, error: &Error) -> usize {
        match *error {
            ParseError::UnrecognizedToken { token: (start, ..), .. } => start,
            _ => self.file.end as usize,
        }
    }
}
