//! The nodes for patterns, which test a value or give it a name.
//!
//! An arm of a `match` may have any pattern. The variable of a `let`, a `shared`, a `for` or a
//! parameter is always a [`PatternKind::Name`].

use cranelift_entity::entity_impl;
use reknit_ir::Span;

use super::{Expr, Range, Segment};

/// Identifies a [`Pattern`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PatternId(u32);
entity_impl!(PatternId, "pattern");

/// A pattern in the source.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Pattern<'a> {
    pub id: PatternId,
    pub span: Span,
    pub kind: PatternKind<'a>,
}

/// The forms of a pattern.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum PatternKind<'a> {
    /// `_`, which takes every value.
    Wildcard,
    /// `x` or `mut x`. Name resolution decides if it is a new variable or names a constant.
    Name { mutable: bool, segment: Segment },
    /// A literal or a path, perhaps negated: `-1`, `true`, `u32::MAX`.
    Value(&'a Expr<'a>),
    /// `1..=9`, with such values as its bounds.
    Range(Range<'a>),
    /// `a | b | …`, with two or more alternatives. None of those is itself an `Or`.
    Or(&'a [&'a Pattern<'a>]),
}
