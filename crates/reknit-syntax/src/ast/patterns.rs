//! The nodes for patterns, which test a value, take it apart, and give names to its parts.

use cranelift_entity::entity_impl;
use reknit_ir::Span;

use super::{Expr, Name, Path, Range, Segment};

/// Identifies a [`Pattern`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PatternId(u32);
entity_impl!(PatternId, "pattern");

/// A pattern in the source. Parentheses have no node.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Pattern<'a> {
    pub id: PatternId,
    pub span: Span,
    pub kind: PatternKind<'a>,
    /// How deep a walk from it recurses.
    pub(crate) depth: u16,
}

/// The forms of a pattern.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum PatternKind<'a> {
    /// `_`, which takes every value.
    Wildcard,
    /// `x`, `mut x`, `ref x` or `x @ inner`. Name resolution decides if a lone name is a new
    /// variable, or names a constant or a variant.
    Name { mode: BindingMode, segment: Segment<'a>, inner: Option<&'a Pattern<'a>> },
    /// A literal, perhaps negated, or a path of several names: `-1`, `u32::MAX`, `Kind::Leaf`.
    Value(&'a Expr<'a>),
    /// `1..=9`, with such values as its bounds. `..` alone also stands for the rest of a list.
    Range(Range<'a>),
    /// `a | b | …`, with two or more alternatives. None of those is itself an `Or`.
    Or(&'a [&'a Pattern<'a>]),
    /// `(a, b)`.
    Tuple(&'a [&'a Pattern<'a>]),
    /// `[a, b]`.
    Array(&'a [&'a Pattern<'a>]),
    /// `Some(a)`.
    TupleStruct { path: &'a Path<'a>, members: &'a [&'a Pattern<'a>] },
    /// `Point { x, y: 0, .. }`.
    Struct { path: &'a Path<'a>, fields: &'a [FieldPattern<'a>], has_rest: bool },
    /// `&inner` or `&mut inner`.
    Reference { mutable: bool, inner: &'a Pattern<'a> },
}

/// What is written before a name in a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingMode {
    /// Nothing.
    Plain,
    /// `mut`.
    Mutable,
    /// `ref` or `ref mut`.
    Reference {
        /// Whether it is the second.
        mutable: bool,
    },
}

/// `name: pattern`. A lone `name` is short for `name: name`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct FieldPattern<'a> {
    pub name: Name,
    pub pattern: &'a Pattern<'a>,
}

impl<'a> Pattern<'a> {
    /// Whether it is `..` or `name @ ..`, which in a list stands for the members that are left out.
    pub fn is_rest(&self) -> bool {
        match self.kind {
            PatternKind::Range(Range { start: None, end: None, inclusive: false }) => true,
            PatternKind::Name { inner: Some(inner), .. } => inner.is_rest(),
            _ => false,
        }
    }

    /// Whether there is a `|` anywhere in it.
    pub fn has_alternatives(&self) -> bool {
        let mut found = matches!(self.kind, PatternKind::Or(_));
        self.kind.for_each_child(|child| found = found || child.has_alternatives());
        found
    }
}

impl<'a> PatternKind<'a> {
    /// Visits the patterns directly inside this one.
    pub fn for_each_child(&self, mut visit: impl FnMut(&'a Pattern<'a>)) {
        match *self {
            Self::Wildcard | Self::Value(_) | Self::Range(_) | Self::Name { inner: None, .. } => {}
            Self::Name { inner: Some(inner), .. } | Self::Reference { inner, .. } => visit(inner),
            Self::Or(members)
            | Self::Tuple(members)
            | Self::Array(members)
            | Self::TupleStruct { members, .. } => {
                for &member in members {
                    visit(member);
                }
            }
            Self::Struct { fields, .. } => {
                for field in fields {
                    visit(field.pattern);
                }
            }
        }
    }
}
