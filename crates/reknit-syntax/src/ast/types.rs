//! The nodes for types as they are written.

use reknit_ir::Span;

use super::{Expr, Path};

/// A type in the source.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct TypeExpr<'a> {
    pub span: Span,
    pub kind: TypeKind<'a>,
    /// How deep a walk from it recurses.
    pub(crate) depth: u16,
}

/// The forms of a type.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum TypeKind<'a> {
    /// `u32`, or the name of a struct.
    Path(Path<'a>),
    /// `vec3<f32>`.
    Vector { size: u8, component: Path<'a> },
    /// `[element; len]`.
    Array { element: &'a TypeExpr<'a>, len: &'a Expr<'a> },
    /// `[element]`.
    Slice(&'a TypeExpr<'a>),
    /// `&referent` or `&mut referent`.
    Reference { mutable: bool, referent: &'a TypeExpr<'a> },
}
