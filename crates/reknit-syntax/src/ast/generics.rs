//! The nodes for generic parameters, their bounds, and the arguments that are given for them.

use cranelift_entity::entity_impl;

use super::{Expr, Name, Path, TypeExpr};

/// `<T: Copy, const N: usize>` and `where …` of an item.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Generics<'a> {
    /// Those of a function end with one for each `impl Trait` among its parameters' types.
    pub params: &'a [&'a GenericParam<'a>],
    pub clauses: &'a [WhereClause<'a>],
}

impl Generics<'_> {
    /// What most items have.
    pub const NONE: &'static Generics<'static> = &Generics { params: &[], clauses: &[] };
}

/// Identifies a [`GenericParam`].
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GenericId(u32);
entity_impl!(GenericId, "generic");

/// `T: bounds = default`, or `const N: ty = default`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct GenericParam<'a> {
    pub id: GenericId,
    /// That of an `impl Trait` is all of that text, so no path can name it.
    pub name: Name,
    pub kind: GenericKind<'a>,
    pub bounds: &'a [Bound<'a>],
    pub default: Option<GenericArg<'a>>,
}

/// What a generic parameter stands for.
#[derive(Clone, Copy, Debug)]
pub enum GenericKind<'a> {
    /// A type.
    Type,
    /// The type of an `impl Trait`, which a call cannot give and is always inferred.
    Anonymous,
    /// A constant of this type.
    Const(&'a TypeExpr<'a>),
}

/// `ty: bounds`, after `where`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct WhereClause<'a> {
    pub ty: &'a TypeExpr<'a>,
    pub bounds: &'a [Bound<'a>],
}

/// A trait that a type must have: `Copy`, `Add<Output = T>` or `Fn(T) -> U`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Bound<'a> {
    pub path: Path<'a>,
    pub signature: Option<CallSignature<'a>>,
}

/// The `(T) -> U` of `Fn(T) -> U`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct CallSignature<'a> {
    pub params: &'a [&'a TypeExpr<'a>],
    pub result: Option<&'a TypeExpr<'a>>,
}

/// `<f32, 4, Output = T>`, after a name in a path.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct GenericArgs<'a> {
    pub list: &'a [GenericArg<'a>],
    /// How deep a walk from it recurses.
    pub(crate) depth: u16,
}

/// One of some [`GenericArgs`].
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum GenericArg<'a> {
    /// A type, or the name of a constant, which the parser cannot tell from one.
    Type(&'a TypeExpr<'a>),
    /// A literal, or an expression in braces.
    Const(&'a Expr<'a>),
    /// `name = ty`, which fixes an associated type in a bound.
    Binding { name: Name, ty: &'a TypeExpr<'a> },
}

impl GenericArg<'_> {
    /// Where it stands.
    pub fn span(self) -> reknit_ir::Span {
        match self {
            Self::Type(ty) => ty.span,
            Self::Const(value) => value.span,
            Self::Binding { name, ty } => name.span.to(ty.span),
        }
    }
}
