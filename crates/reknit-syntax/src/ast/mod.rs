//! The syntax tree, with a type of node for each of items, statements, expressions, patterns and
//! types.
//!
//! The nodes live in an [`Arena`] and point to their children, so a tree is freed all at once. They
//! never change. A later stage keeps what it learns about a node in a table, under the node's id.
//!
//! A file with syntax errors has a tree too. What did not parse stands in it as
//! [`StmtKind::Error`] or [`ExprKind::Error`], and an item that did not parse is left out.

mod expressions;
mod generics;
mod items;
mod patterns;
mod statements;
mod types;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use reknit_ir::Span;
use rustc_hash::FxHashMap;

pub use self::expressions::*;
pub use self::generics::*;
pub use self::items::*;
pub use self::patterns::*;
pub use self::statements::*;
pub use self::types::*;

/// The memory that holds the nodes of a tree.
pub type Arena = bumpalo::Bump;

/// All the files of a program, parsed.
#[derive(Debug, Default)]
pub struct Ast<'a> {
    /// The items outside all others, in source order. An imported file's items stand where it is
    /// first imported.
    pub top_level: Vec<&'a Item<'a>>,
    /// The modules of `std` that the program may need.
    pub library: Vec<&'a Item<'a>>,
    /// Every item by its id, those inside others too.
    pub items: PrimaryMap<ItemId, &'a Item<'a>>,
    /// The attributes that are written `#![…]`, each with the span of its file.
    pub file_attributes: Vec<(Attribute<'a>, Span)>,
    /// The text of each symbol.
    pub symbols: PrimaryMap<Symbol, &'a str>,
    pub(crate) symbols_by_text: FxHashMap<&'a str, Symbol>,
    /// Each comment with its `//` or `/* */`. Those of one file are in order.
    pub comments: Vec<Span>,
    /// The names in text that did not parse. That text may have declared them, so it is no further
    /// error if one of them is not found.
    pub lost_names: EntitySet<Symbol>,
    /// Whether the parser gave up before the end, as it does at a limit. Such a tree lacks too much
    /// to be checked, and may be too deep to walk.
    pub is_cut_short: bool,
    /// How many ids there are of each kind, so that tables can be made at their full size.
    pub counts: Counts,
    /// How deep a walk of the tree recurses. See [`with_stack_for`](crate::with_stack_for).
    pub depth: u16,
    /// The spans of the files that `import` brought in.
    pub imported: Vec<Span>,
}

/// How many ids of each kind a tree has. They count from zero.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Counts {
    pub exprs: u32,
    pub patterns: u32,
    pub segments: u32,
    pub labels: u32,
    pub generics: u32,
}

impl<'a> Ast<'a> {
    /// How a name is spelt.
    pub fn text(&self, name: Name) -> &'a str {
        self.symbols[name.symbol]
    }

    /// The symbol of a word, if the tree has that word.
    pub fn symbol(&self, text: &str) -> Option<Symbol> {
        self.symbols_by_text.get(text).copied()
    }
}

/// An interned identifier: two are spelt alike exactly if their symbols are equal.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

/// The symbols that every tree has.
#[allow(missing_docs)]
impl Symbol {
    pub const UNDERSCORE: Self = Self(0);
    pub const SELF_VALUE: Self = Self(1);
    pub const SELF_TYPE: Self = Self(2);

    /// Their texts, in that order.
    pub(crate) const FIXED: [&str; 3] = ["_", "self", "Self"];
}

/// An identifier at a place in the source.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

/// Identifies a [`Segment`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SegmentId(u32);
entity_impl!(SegmentId, "segment");

/// A name in a [`Path`], with its generic arguments. Name resolution finds what it stands for.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Segment<'a> {
    pub id: SegmentId,
    pub name: Name,
    pub args: Option<&'a GenericArgs<'a>>,
}

impl<'a> Segment<'a> {
    /// The generic arguments that are written, if any.
    pub fn arg_list(&self) -> &'a [GenericArg<'a>] {
        self.args.map_or(&[], |args| args.list)
    }
}

/// A use of something by its name: `x`, `u32::MAX`, `shapes::Pair::<f32>::new`.
#[derive(Clone, Copy, Debug)]
pub struct Path<'a> {
    /// What stands before the first segment, in `<T as Trait>::name` and `vec3::<f32>::name`.
    pub root: Option<&'a PathRoot<'a>>,
    /// One or more.
    pub segments: &'a [Segment<'a>],
}

/// `<ty>` or `<ty as as_trait>`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct PathRoot<'a> {
    pub ty: &'a TypeExpr<'a>,
    pub as_trait: Option<Path<'a>>,
}

impl<'a> Path<'a> {
    /// The segment that names the thing itself, as `MAX` does in `u32::MAX`.
    pub fn last(self) -> &'a Segment<'a> {
        &self.segments[self.segments.len() - 1]
    }

    /// The one segment, if the path is nothing but a name.
    #[inline]
    pub fn as_lone(self) -> Option<&'a Segment<'a>> {
        match self {
            Self { root: None, segments: [only @ Segment { args: None, .. }] } => Some(only),
            _ => None,
        }
    }

    /// The span from its first name or type to its last name.
    pub fn span(self) -> Span {
        let first = self.root.map_or(self.segments[0].name.span, |root| root.ty.span);
        first.to(self.last().name.span)
    }
}
