//! The front end of the reknit compiler: source text to SSA.

mod diagnostic;
mod render;
mod source;

pub use diagnostic::{Diagnostic, Severity};
pub use render::Format;
pub use source::{Location, MAX_SOURCE_BYTES, Sources};
