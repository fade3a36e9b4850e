//! The syntax tree, with a type of node for each of items, statements, expressions, patterns and
//! types.
//!
//! The nodes live in an [`Arena`] and point to their children, so a tree is freed all at once. They
//! never change. A later stage keeps what it learns about a node in a table, under the node's id.
//!
//! A file with syntax errors has a tree too. What did not parse stands in it as
//! [`StmtKind::Error`] or [`ExprKind::Error`], and an item that did not parse is left out.

mod expressions;
mod items;
mod patterns;
mod statements;
mod types;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use reknit_ir::Span;

pub use self::expressions::*;
pub use self::items::*;
pub use self::patterns::*;
pub use self::statements::*;
pub use self::types::*;

/// The memory that holds the nodes of a tree.
pub type Arena = bumpalo::Bump;

/// All the files of a program, parsed.
#[derive(Debug, Default)]
pub struct Ast<'a> {
    /// The items outside functions, in source order. An imported file's items stand where it is
    /// first imported.
    pub top_level: Vec<&'a Item<'a>>,
    /// Every item by its id, those inside functions too.
    pub items: PrimaryMap<ItemId, &'a Item<'a>>,
    /// The text of each symbol.
    pub symbols: PrimaryMap<Symbol, &'a str>,
    /// Each comment with its `//` or `/* */`, in the order of their spans.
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
    /// The span of the file that imports the others.
    pub root: Span,
}

/// How many ids of each kind a tree has. They count from zero.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Counts {
    pub exprs: u32,
    pub patterns: u32,
    pub segments: u32,
    pub labels: u32,
}

impl<'a> Ast<'a> {
    /// How a name is spelt.
    pub fn text(&self, name: Name) -> &'a str {
        self.symbols[name.symbol]
    }
}

/// An interned identifier: two are spelt alike exactly if their symbols are equal.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

impl Symbol {
    /// The symbol of `_`, which every tree has.
    pub const UNDERSCORE: Self = Self(0);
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

/// A name in a [`Path`]. Name resolution finds what it stands for.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Segment {
    pub id: SegmentId,
    pub name: Name,
}

/// A use of something by its name: `x`, or `u32::MAX`.
#[derive(Clone, Copy, Debug)]
pub struct Path<'a> {
    /// One or more.
    pub segments: &'a [Segment],
}

impl<'a> Path<'a> {
    /// The segment that names the thing itself, as `MAX` does in `u32::MAX`.
    pub fn last(self) -> &'a Segment {
        &self.segments[self.segments.len() - 1]
    }

    /// The span of all the segments.
    pub fn span(self) -> Span {
        self.segments[0].name.span.to(self.last().name.span)
    }
}
