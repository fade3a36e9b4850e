//! The syntax tree. Expressions, statements, types and patterns are all nodes of one arena, so
//! later stages keep their results in dense tables, and dropping a tree does not recurse.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
use reknit_ir::{Prim, Scalar, Span};

/// A node of the tree. Its children have lower numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Expr(u32);
entity_impl!(Expr, "expr");

/// An interned identifier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Item(u32);
entity_impl!(Item, "item");

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

/// A name being declared.
#[derive(Clone, Copy, Debug)]
pub struct Binder {
    pub name: Name,
    pub mutable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Prim(Prim),
    AndAlso,
    OrElse,
}

pub type List = Box<[Expr]>;

/// A binary operator's node, the operator, and its right operand.
pub type Link = (Expr, Operator, Expr);

/// The operation of a reduction, as it is written.
#[derive(Clone, Copy, Debug)]
pub enum Fold {
    Operator(Operator),
    Named(Name),
}

/// `reduce(+: a, b, max: c)`: the keyword, and each place with the operation before it.
pub type Clause = (Name, Vec<(Option<Fold>, Expr)>);

/// What a `par for` has beside the parts of a `for`.
#[derive(Debug)]
pub struct Par {
    pub levels: Vec<Name>,
    pub clauses: Vec<Clause>,
}

impl Par {
    pub fn places(&self) -> impl Iterator<Item = Expr> {
        self.clauses.iter().flat_map(|clause| &clause.1).map(|place| place.1)
    }
}

#[derive(Debug)]
pub enum Kind {
    /// An empty statement, or what stands for something that did not parse.
    Empty,
    Bool(bool),
    Int(u64, Option<Scalar>),
    /// Read at both widths, so that neither is rounded twice.
    Float(f64, f32, Option<Scalar>),
    /// A string, with its quotes and escapes.
    Text(Name),
    Name(Name),
    /// `T::NAME`, or with an argument, `T::name(x)`.
    Associated(Name, Name, Option<Expr>),
    Unary(Prim, Expr),
    Binary(Operator, Expr, Expr),
    Cast(Expr, Expr),
    /// `&x` or `&mut x`, as an argument or as a type.
    Borrow {
        mutable: bool,
        of: Expr,
    },
    Deref(Expr),
    Field(Expr, Name),
    Index(Expr, Expr),
    Range {
        start: Option<Expr>,
        end: Option<Expr>,
        inclusive: bool,
    },
    Call(Name, List),
    /// The receiver is the first argument.
    Method(Name, List),
    Vector(u32, Option<Name>, List),
    VectorType(u32, Name),
    Array(List),
    /// `[x; n]`, as a value or as a type.
    Repeat(Expr, Expr),
    SliceType(Expr),
    Struct(Name, Box<[(Name, Expr)]>),
    /// The statements, and the last one again if it gives the block's value.
    Block(List, Option<Expr>),
    If {
        condition: Expr,
        then: Expr,
        otherwise: Option<Expr>,
    },
    /// Each arm has its patterns and its body.
    Match(Expr, Box<[(List, Expr)]>),
    /// `loop`, or with a condition, `while`.
    Loop(Option<Expr>, Expr),
    For {
        counter: Binder,
        range: Expr,
        body: Expr,
        par: Option<Box<Par>>,
    },
    Let {
        binder: Binder,
        ty: Option<Expr>,
        value: Option<Expr>,
    },
    Shared(Name, Expr),
    Const {
        name: Name,
        ty: Expr,
        value: Expr,
    },
    Assign(Option<Prim>, Expr, Expr),
    Break(Option<Name>, Option<Expr>),
    Continue(Option<Name>),
    Goto(Name),
    Return(Option<Expr>),
    /// A label is a statement of its own, before the one that it names.
    Label(Name),
    /// So is an attribute.
    Attribute(Name, List),
}

impl Kind {
    pub fn for_each_child(&self, visit: impl FnMut(Expr)) {
        let (one, two, three, list) = match *self {
            Self::For { range, body, par: Some(ref par), .. } => {
                return par.places().chain([range, body]).for_each(visit);
            }
            Self::Unary(_, a)
            | Self::Borrow { of: a, .. }
            | Self::Deref(a)
            | Self::Field(a, _)
            | Self::SliceType(a)
            | Self::Shared(_, a) => (Some(a), None, None, &[][..]),
            Self::Associated(_, _, a) | Self::Break(_, a) | Self::Return(a) => {
                (a, None, None, &[][..])
            }
            Self::Binary(_, a, b)
            | Self::Cast(a, b)
            | Self::Index(a, b)
            | Self::Repeat(a, b)
            | Self::For { range: a, body: b, .. }
            | Self::Const { ty: a, value: b, .. }
            | Self::Assign(_, a, b) => (Some(a), Some(b), None, &[][..]),
            Self::Range { start: a, end: b, .. } | Self::Let { ty: a, value: b, .. } => {
                (a, b, None, &[][..])
            }
            Self::Loop(a, b) => (a, Some(b), None, &[][..]),
            Self::If { condition, then, otherwise } => {
                (Some(condition), Some(then), otherwise, &[][..])
            }
            Self::Call(_, ref list)
            | Self::Method(_, ref list)
            | Self::Vector(_, _, ref list)
            | Self::Array(ref list)
            | Self::Attribute(_, ref list) => (None, None, None, &list[..]),
            Self::Block(ref list, tail) => (tail, None, None, &list[..]),
            Self::Struct(_, ref fields) => {
                return fields.iter().map(|field| field.1).for_each(visit);
            }
            Self::Match(on, ref arms) => {
                return arms.iter().map(|arm| arm.1).chain([on]).for_each(visit);
            }
            _ => return,
        };
        [one, two, three].iter().flatten().chain(list).copied().for_each(visit);
    }

    /// Whether it ends in a brace, and so is a statement without a semicolon.
    pub fn is_block_like(&self) -> bool {
        matches!(
            self,
            Self::Block(..) | Self::If { .. } | Self::Match(..) | Self::Loop(..) | Self::For { .. }
        )
    }
}

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Debug)]
pub struct Param {
    pub attributes: Vec<Expr>,
    pub binder: Binder,
    pub ty: Expr,
}

#[derive(Debug)]
pub enum ItemKind {
    Function { is_kernel: bool, params: Vec<Param>, result: Option<Expr>, body: Expr },
    Struct(Vec<(Name, Expr)>),
    Const { ty: Expr, value: Expr },
    Override { ty: Expr, value: Expr },
}

#[derive(Debug)]
pub struct ItemData {
    pub attributes: Vec<Expr>,
    pub name: Name,
    pub kind: ItemKind,
    pub(super) nodes: Range<u32>,
    /// The nodes of the value that `-D` gives it.
    pub(super) defined: Range<u32>,
}

impl ItemData {
    /// All of the item's nodes.
    pub fn nodes(&self) -> impl Iterator<Item = Expr> + use<> {
        self.nodes.clone().chain(self.defined.clone()).map(Expr)
    }

    /// Whether `-D` gives it its value.
    pub fn is_replaced(&self) -> bool {
        !self.defined.is_empty()
    }

    pub fn is_kernel(&self) -> bool {
        matches!(self.kind, ItemKind::Function { is_kernel: true, .. })
    }
}

#[derive(Debug, Default)]
pub struct Ast<'a> {
    pub items: PrimaryMap<Item, ItemData>,
    pub nodes: PrimaryMap<Expr, Node>,
    pub symbols: PrimaryMap<Symbol, &'a str>,
    /// How deep a walk of the tree recurses.
    pub depth: u16,
    /// The file that imports the others.
    pub root: Span,
}

impl<'a> Ast<'a> {
    pub fn span(&self, expr: Expr) -> Span {
        self.nodes[expr].span
    }

    pub fn text(&self, name: Name) -> &'a str {
        self.symbols[name.symbol]
    }

    /// The operators of `a + b - c` from right to left; then `a`. Such a chain may be of any
    /// length, so nothing recurses on it.
    pub fn chain(&self, mut expr: Expr) -> (smallvec::SmallVec<[Link; 8]>, Expr) {
        let mut links = smallvec::SmallVec::new();
        while let Kind::Binary(operator, left, right) = self[expr] {
            links.push((expr, operator, right));
            expr = left;
        }
        (links, expr)
    }
}

impl std::ops::Index<Expr> for Ast<'_> {
    type Output = Kind;

    fn index(&self, expr: Expr) -> &Kind {
        &self.nodes[expr].kind
    }
}
