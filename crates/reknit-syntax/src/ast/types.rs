//! The nodes for types as they are written.

use reknit_ir::{Scalar, Span};

use super::{Expr, GenericParam, Path};

/// The scalar type that a name in the source stands for.
pub fn scalar_named(name: &str) -> Option<Scalar> {
    match name {
        "usize" => Some(Scalar::U32),
        "isize" => Some(Scalar::I32),
        _ => Scalar::named(name),
    }
}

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
    /// `u32`, `Option<T>`, `T::Output` or `_`.
    Path(Path<'a>),
    /// `vec3<f32>`. Only in a path such as `vec3::default` may the component be left out.
    Vector { size: u8, component: Option<&'a TypeExpr<'a>> },
    /// `(A, B)` or `()`.
    Tuple(&'a [&'a TypeExpr<'a>]),
    /// `impl Trait`, which is a generic parameter with no name.
    Impl(&'a GenericParam<'a>),
    /// A type that is missing, which has been reported.
    Error,
    /// `[element; len]`.
    Array { element: &'a TypeExpr<'a>, len: &'a Expr<'a> },
    /// `[element]`.
    Slice(&'a TypeExpr<'a>),
    /// `&referent` or `&mut referent`.
    Reference { mutable: bool, referent: &'a TypeExpr<'a> },
}
