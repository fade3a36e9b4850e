//! What a pass tells the author about its work.

use reknit_ir::Span;

/// Something that the compiler did or left undone, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// The source that it is about.
    pub span: Span,
    /// What happened, in one line.
    pub message: String,
    /// The reasons, a line each.
    pub notes: Vec<String>,
}
