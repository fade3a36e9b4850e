//! The nodes for items: the named definitions, and the `impl`s and `use`s that stand among them.

use cranelift_entity::entity_impl;
use reknit_ir::Span;

use super::{Bound, Expr, Generics, Name, Path, Pattern, TypeExpr};

/// Identifies an [`Item`]. An item has a higher id than the items inside it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(u32);
entity_impl!(ItemId, "item");

/// A definition in a file, a module, a trait, an `impl`, an enum or a block.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Item<'a> {
    pub id: ItemId,
    /// All of it but the attributes and the visibility.
    pub span: Span,
    pub attributes: &'a [Attribute<'a>],
    pub visibility: Visibility,
    /// An `impl` and a `use` have `_` here, with the span of their keyword.
    pub name: Name,
    pub generics: &'a Generics<'a>,
    pub kind: ItemKind<'a>,
    /// Whether the parser reported an error inside it.
    pub has_syntax_errors: bool,
    /// About how many expressions it has. Lowering reserves room by that.
    pub size: u32,
    /// How deep a walk from it recurses.
    pub(crate) depth: u16,
}

impl<'a> Item<'a> {
    /// The item as a kernel or a helper, if it is one.
    pub fn as_function(&self) -> Option<&Function<'a>> {
        if let ItemKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    /// Whether it is a kernel, or the named instance of one.
    pub fn is_kernel(&self) -> bool {
        match self.kind {
            ItemKind::Function(function) => function.is_kernel,
            ItemKind::KernelInstance(_) => true,
            _ => false,
        }
    }

    /// The items of a module, a trait or an `impl`, or the variants of an enum.
    pub fn members(&self) -> &'a [&'a Item<'a>] {
        match self.kind {
            ItemKind::Module(members)
            | ItemKind::Enum(members)
            | ItemKind::Trait(members)
            | ItemKind::Impl { members, .. } => members,
            _ => &[],
        }
    }

    /// The fields of a struct or a variant.
    pub fn fields(&self) -> Option<Fields<'a>> {
        match self.kind {
            ItemKind::Struct(fields) | ItemKind::Variant { fields, .. } => Some(fields),
            _ => None,
        }
    }

    /// What it is, with the article, for a message.
    pub fn description(&self) -> &'static str {
        match self.kind {
            ItemKind::Function(Function { is_kernel: false, .. }) => "a function",
            ItemKind::Function(_) | ItemKind::KernelInstance(_) => "a kernel",
            ItemKind::Struct(_) => "a struct",
            ItemKind::Enum(_) => "an enum",
            ItemKind::Variant { .. } => "a variant",
            ItemKind::Const { .. } => "a constant",
            ItemKind::Override { .. } => "an override",
            ItemKind::Alias { .. } => "a type",
            ItemKind::Trait(_) => "a trait",
            ItemKind::Impl { .. } => "an `impl`",
            ItemKind::Module(_) => "a module",
            ItemKind::Use(_) => "a `use`",
        }
    }
}

/// What an item defines. Only in a trait may a body, a value or a type be left out.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum ItemKind<'a> {
    Function(Function<'a>),
    /// `kernel name = generic::<f32, 64>;`.
    KernelInstance(Path<'a>),
    Struct(Fields<'a>),
    /// Its members are its variants.
    Enum(&'a [&'a Item<'a>]),
    Variant {
        fields: Fields<'a>,
        discriminant: Option<&'a Expr<'a>>,
    },
    /// `const NAME: ty = value;`.
    Const {
        ty: &'a TypeExpr<'a>,
        value: Option<&'a Expr<'a>>,
        /// The value in the source, if `-D` has put another in its place.
        replaced: Option<&'a Expr<'a>>,
    },
    /// `override NAME: ty = default;`.
    Override {
        ty: &'a TypeExpr<'a>,
        default: &'a Expr<'a>,
    },
    /// `type Name = ty;`, or in a trait, `type Name: bounds;`.
    Alias {
        bounds: &'a [Bound<'a>],
        ty: Option<&'a TypeExpr<'a>>,
    },
    /// The first of its generic parameters is `Self`, whose bounds are the supertraits.
    Trait(&'a [&'a Item<'a>]),
    /// `impl ty { … }` or `impl of_trait for ty { … }`.
    Impl {
        of_trait: Option<Path<'a>>,
        ty: &'a TypeExpr<'a>,
        members: &'a [&'a Item<'a>],
    },
    /// `mod name { … }`, or `mod name;` with the items of its file.
    Module(&'a [&'a Item<'a>]),
    Use(&'a [Import<'a>]),
}

/// From where an item or a field may be named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// From its module, and the modules inside that.
    Private,
    /// `pub(super)`: from the module around its own too.
    Parent,
    /// `pub` or `pub(crate)`: from anywhere.
    Public,
}

/// `kernel name(params) { … }` or `fn name(params) -> result { … }`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Function<'a> {
    pub is_kernel: bool,
    /// Whether the first parameter is called `self`.
    pub has_self: bool,
    pub params: &'a [Param<'a>],
    /// `None` if no result is written, or `()` is.
    pub result: Option<&'a TypeExpr<'a>>,
    /// A block.
    pub body: Option<&'a Expr<'a>>,
}

/// `pattern: ty`, in the head of a function. `&self` stands here as `self: &Self`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Param<'a> {
    pub attributes: &'a [Attribute<'a>],
    pub pattern: &'a Pattern<'a>,
    pub ty: &'a TypeExpr<'a>,
}

/// The fields of a struct or a variant.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Fields<'a> {
    pub style: FieldStyle,
    pub list: &'a [Field<'a>],
}

/// How the fields of a struct or a variant are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldStyle {
    /// `Name`.
    Unit,
    /// `Name(A, B)`. Their names are `0`, `1` and so on.
    Tuple,
    /// `Name { a: A, b: B }`.
    Named,
}

/// `name: ty`, in the definition of a struct or a variant.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Field<'a> {
    pub attributes: &'a [Attribute<'a>],
    pub visibility: Visibility,
    pub name: Name,
    pub ty: &'a TypeExpr<'a>,
}

/// One of the things that a `use` brings in. `use a::{b as c, d::*};` has two.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Import<'a> {
    pub path: &'a [Name],
    /// The name that it gets, or `None` for `*`.
    pub name: Option<Name>,
}

/// `#[name]` or `#[name(args)]`, before an item, a field, a parameter or a statement.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Attribute<'a> {
    pub span: Span,
    pub name: Name,
    pub args: &'a [&'a Expr<'a>],
}
