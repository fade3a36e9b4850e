//! The first stage of the reknit compiler: from the bytes of source files to a syntax tree. The
//! diagnostics that all later stages report are defined and shown here too.
//!
//! [`Sources`] decodes the files, [`Files::load`] follows their imports, and [`parse`] gives an
//! [`ast::Ast`]. Nothing here knows what a name means or what type an expression has.

pub mod ast;
mod diagnostic;
mod escapes;
mod files;
pub mod habits;
mod keywords;
mod lexer;
mod library;
mod nesting;
mod parse;
mod render;
mod source;
mod spelling;

pub use ast::Arena;
pub use diagnostic::{Diagnostic, Fix, Severity};
pub use escapes::unescape;
pub use files::{Files, Loader};
pub use lexer::{Token, tokens};
pub use library::{global_names, is_in_library, library_file};
pub use nesting::{SHALLOW, with_stack_for};
pub use parse::parse;
pub use render::Format;
pub use source::{Location, MAX_SOURCE_BYTES, Sources};
pub use spelling::{MOST_SUGGESTIONS, suggest};
