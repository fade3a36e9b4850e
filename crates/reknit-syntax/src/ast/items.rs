//! The nodes for items: kernels, helpers, structs, constants and overrides.

use cranelift_entity::entity_impl;
use reknit_ir::Span;

use super::{Expr, Name, Pattern, TypeExpr};

/// Identifies an [`Item`].
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(u32);
entity_impl!(ItemId, "item");

/// A named definition. Only a constant may also stand inside a function.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Item<'a> {
    pub id: ItemId,
    pub attributes: &'a [Attribute<'a>],
    pub name: Name,
    pub kind: ItemKind<'a>,
    /// Whether the parser reported an error inside it.
    pub has_syntax_errors: bool,
    /// How many expressions it has. Lowering reserves room by that.
    pub size: u32,
}

impl<'a> Item<'a> {
    /// The item as a kernel or a helper, if it is one.
    pub fn as_function(&self) -> Option<&Function<'a>> {
        match &self.kind {
            ItemKind::Function(function) => Some(function),
            ItemKind::Struct(_) | ItemKind::Const { .. } | ItemKind::Override { .. } => None,
        }
    }

    /// Whether it is a kernel.
    pub fn is_kernel(&self) -> bool {
        self.as_function().is_some_and(|function| function.is_kernel)
    }
}

/// What an item defines.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum ItemKind<'a> {
    Function(Function<'a>),
    /// `struct Name { field: T, … }`.
    Struct(&'a [Field<'a>]),
    /// `const NAME: ty = value;`.
    Const {
        ty: &'a TypeExpr<'a>,
        value: &'a Expr<'a>,
        /// The value in the source, if `-D` has put another in its place.
        replaced: Option<&'a Expr<'a>>,
    },
    /// `override NAME: ty = default;`.
    Override {
        ty: &'a TypeExpr<'a>,
        default: &'a Expr<'a>,
    },
}

/// `kernel name(params) { … }` or `fn name(params) -> result { … }`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Function<'a> {
    pub is_kernel: bool,
    pub params: &'a [Param<'a>],
    /// `None` if no result is written, or `()` is.
    pub result: Option<&'a TypeExpr<'a>>,
    /// A block.
    pub body: &'a Expr<'a>,
}

/// `pattern: ty`, in the head of a function.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Param<'a> {
    pub attributes: &'a [Attribute<'a>],
    pub pattern: &'a Pattern<'a>,
    pub ty: &'a TypeExpr<'a>,
}

/// `name: ty`, in the definition of a struct.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Field<'a> {
    pub name: Name,
    pub ty: &'a TypeExpr<'a>,
}

/// `#[name]` or `#[name(args)]`, before an item, a parameter or a statement.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Attribute<'a> {
    pub span: Span,
    pub name: Name,
    pub args: &'a [&'a Expr<'a>],
}
