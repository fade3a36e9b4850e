//! Remarks, by which a pass tells the author what it did, such as "unrolled this loop by 4". They
//! are made only on request, and `--remarks` shows them.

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
