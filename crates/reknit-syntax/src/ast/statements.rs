//! The nodes for blocks and the statements in them. Assignments and jumps are expressions.

use cranelift_entity::entity_impl;
use reknit_ir::Span;

use super::{Attribute, Expr, Item, Name, Pattern, TypeExpr};

/// `{ statements }`.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// All the statements, the tail included.
    pub statements: &'a [Stmt<'a>],
    /// Whether the last statement is an expression that gives the block its value.
    pub has_tail: bool,
}

impl<'a> Block<'a> {
    /// The expression that gives the block its value, if there is one.
    pub fn tail(self) -> Option<&'a Expr<'a>> {
        match self.statements.last()?.kind {
            StmtKind::Expr(expr) if self.has_tail => Some(expr),
            _ => None,
        }
    }
}

/// A statement, with the labels and attributes before it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Stmt<'a> {
    /// The statement without its marks.
    pub span: Span,
    pub marks: &'a Marks<'a>,
    pub kind: StmtKind<'a>,
}

/// The forms of a statement.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum StmtKind<'a> {
    /// A lone `;`. It also carries the marks that stand just before the end of a block.
    Empty,
    Let(Let<'a>),
    /// `shared pattern: ty;`.
    Shared {
        pattern: &'a Pattern<'a>,
        ty: &'a TypeExpr<'a>,
    },

    Item(&'a Item<'a>),
    Expr(&'a Expr<'a>),
    /// Text that did not parse, with the variables that it seems to declare.
    Error {
        declared: &'a [Name],
    },
}

/// `let pattern: ty = value else { otherwise };`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Let<'a> {
    pub pattern: &'a Pattern<'a>,
    pub ty: Option<&'a TypeExpr<'a>>,
    pub value: Option<&'a Expr<'a>>,
    pub otherwise: Option<&'a Expr<'a>>,
}

/// What may stand before a statement.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Marks<'a> {
    pub labels: &'a [Label],
    pub attributes: &'a [Attribute<'a>],
}

impl Marks<'_> {
    /// What most statements have.
    pub const NONE: &'static Marks<'static> = &Marks { labels: &[], attributes: &[] };
}

/// Identifies a [`Label`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelId(u32);
entity_impl!(LabelId, "label");

/// `'name:`. The name's span includes the quote, and its text does not.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Label {
    pub id: LabelId,
    pub name: Name,
    /// From the quote to the colon.
    pub span: Span,
}
