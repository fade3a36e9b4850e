//! The syntax tree. Expressions, statements, types and patterns are all nodes of one arena, so
//! later stages keep their results in dense tables, and dropping a tree does not walk it.

use std::num::NonZeroU32;
use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use reknit_ir::{Prim, Scalar, Span};

/// A node of the tree. Its children have lower numbers. It holds its number plus one, so that an
/// `Option` of it is no larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Expr(NonZeroU32);

impl EntityRef for Expr {
    fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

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

/// A slice behind a thin pointer, which keeps a node small.
pub type List<'a, T = Expr> = &'a &'a [T];

/// The patterns and the body.
pub type Arm<'a> = (List<'a>, Expr);

/// A binary operator's node, the operator, and its right operand.
pub type Link = (Expr, Operator, Expr);

/// The operation of a reduction, as it is written.
#[derive(Clone, Copy, Debug)]
pub enum Fold {
    Operator(Operator),
    Named(Name),
}

/// `reduce(+: a, b, max: c)`: the keyword, and each place with the operation before it.
pub type Clause<'a> = (Name, List<'a, (Option<Fold>, Expr)>);

/// What a `par for` has beside the parts of a `for`.
#[derive(Clone, Copy, Debug)]
pub struct Par<'a> {
    pub levels: &'a [Name],
    pub clauses: &'a [Clause<'a>],
}

impl Par<'_> {
    pub fn places(&self) -> impl Iterator<Item = Expr> {
        self.clauses.iter().flat_map(|clause| *clause.1).map(|place| place.1)
    }
}

/// The variable of a `for`, its values, and how they are shared out.
#[derive(Clone, Copy, Debug)]
pub struct Counter<'a> {
    pub binder: Binder,
    pub range: Expr,
    pub par: Option<Par<'a>>,
}

/// What stands between the braces of a struct's value.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a> {
    pub given: &'a [(Name, Expr)],
    /// `..base`, which gives the other fields.
    pub base: Option<Expr>,
}

/// A name and its arguments.
pub type Applied<'a> = &'a (Name, &'a [Expr]);

/// What is rare or large stands behind a reference, which keeps a node small.
#[derive(Clone, Copy, Debug)]
pub enum Kind<'a> {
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
    Associated(&'a [Name; 2], Option<Expr>),
    Unary(Prim, Expr),
    Binary(Operator, Expr, Expr),
    Cast(Expr, Expr),
    /// `&x` or `&mut x`, as an argument or as a type.
    Borrow {
        mutable: bool,
        of: Expr,
    },
    Deref(Expr),
    Field(Expr, &'a Name),
    Index(Expr, Expr),
    Range {
        start: Option<Expr>,
        end: Option<Expr>,
        inclusive: bool,
    },
    Call(Applied<'a>),
    /// The receiver is the first argument.
    Method(Applied<'a>),
    Vector(u32, &'a (Option<Name>, &'a [Expr])),
    VectorType(u32, &'a Name),
    Array(List<'a>),
    /// `[x; n]`, as a value or as a type.
    Repeat(Expr, Expr),
    SliceType(Expr),
    Struct(&'a (Name, Fields<'a>)),
    /// The statements, and the last one again if it gives the block's value.
    Block(List<'a>, Option<Expr>),
    If {
        condition: Expr,
        then: Expr,
        otherwise: Option<Expr>,
    },
    Match(Expr, List<'a, Arm<'a>>),
    /// `loop`, or with a condition, `while`.
    Loop(Option<Expr>, Expr),
    For {
        counter: &'a Counter<'a>,
        body: Expr,
    },
    /// The variable with its type, and its value.
    Let(&'a (Binder, Option<Expr>), Option<Expr>),
    Shared(&'a Name, Expr),
    /// The name with its type, and its value.
    Const(&'a (Name, Expr), Expr),
    Assign(Option<Prim>, Expr, Expr),
    Break(Option<&'a Name>, Option<Expr>),
    Continue(Option<&'a Name>),
    Goto(Name),
    Return(Option<Expr>),
    /// A label is a statement of its own, before the one that it names.
    Label(Name),
    /// So is an attribute.
    Attribute(Applied<'a>),
}

impl Kind<'_> {
    #[inline]
    pub fn for_each_child(&self, mut visit: impl FnMut(Expr)) {
        match *self {
            Self::Unary(_, a)
            | Self::Borrow { of: a, .. }
            | Self::Deref(a)
            | Self::Field(a, _)
            | Self::SliceType(a)
            | Self::Shared(_, a) => visit(a),
            Self::Associated(_, a) | Self::Break(_, a) | Self::Return(a) => {
                a.into_iter().for_each(visit)
            }
            Self::Binary(_, a, b)
            | Self::Cast(a, b)
            | Self::Index(a, b)
            | Self::Repeat(a, b)
            | Self::Const(&(_, a), b)
            | Self::Assign(_, a, b) => {
                visit(a);
                visit(b);
            }
            Self::For { counter, body } => counter
                .par
                .iter()
                .flat_map(Par::places)
                .chain([counter.range, body])
                .for_each(visit),
            Self::Range { start: a, end: b, .. } | Self::Let(&(_, a), b) => {
                a.into_iter().chain(b).for_each(visit)
            }
            Self::Loop(a, b) => a.into_iter().chain([b]).for_each(visit),
            Self::If { condition, then, otherwise } => {
                [condition, then].into_iter().chain(otherwise).for_each(visit)
            }
            Self::Call((_, list))
            | Self::Method((_, list))
            | Self::Vector(_, (_, list))
            | Self::Array(list)
            | Self::Attribute((_, list))
            | Self::Block(list, _) => list.iter().copied().for_each(visit),
            Self::Struct((_, Fields { given, base })) => {
                given.iter().map(|field| field.1).chain(*base).for_each(visit)
            }
            Self::Match(on, arms) => arms.iter().map(|arm| arm.1).chain([on]).for_each(visit),
            _ => {}
        }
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
pub struct Node<'a> {
    pub kind: Kind<'a>,
    pub span: Span,
}

const _: () = assert!(size_of::<Node>() <= 24);

#[derive(Clone, Copy, Debug)]
pub struct Param<'a> {
    pub attributes: &'a [Expr],
    pub binder: Binder,
    pub ty: Expr,
}

#[derive(Debug)]
pub enum ItemKind<'a> {
    Function { is_kernel: bool, params: &'a [Param<'a>], result: Option<Expr>, body: Expr },
    Struct(&'a [(Name, Expr)]),
    Const { ty: Expr, value: Expr },
    Override { ty: Expr, value: Expr },
}

#[derive(Debug)]
pub struct ItemData<'a> {
    pub attributes: &'a [Expr],
    pub name: Name,
    pub kind: ItemKind<'a>,
    /// Whether it is a function whose body did not parse. Its signature can be used all the same.
    pub has_syntax_errors: bool,
    pub(super) nodes: Range<u32>,
    /// The nodes of the value that `-D` gives it.
    pub(super) defined: Range<u32>,
}

impl ItemData<'_> {
    /// All of the item's nodes.
    pub fn nodes(&self) -> impl Iterator<Item = Expr> + use<> {
        self.nodes.clone().chain(self.defined.clone()).map(|index| Expr::new(index as usize))
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len() + self.defined.len()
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
    pub items: PrimaryMap<Item, ItemData<'a>>,
    pub nodes: PrimaryMap<Expr, Node<'a>>,
    pub symbols: PrimaryMap<Symbol, &'a str>,
    /// How deep a walk of the tree recurses.
    pub depth: u16,
    /// Whether any function has a `goto`.
    pub has_goto: bool,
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

    /// Stacks the operators of `a + b - c` from right to left, and gives `a`. Such a chain may be
    /// of any length, so nothing recurses on it.
    #[inline]
    pub fn chain(&self, mut expr: Expr, links: &mut Vec<Link>) -> Expr {
        while let Kind::Binary(operator, left, right) = self[expr] {
            links.push((expr, operator, right));
            expr = left;
        }
        expr
    }
}

impl<'a> std::ops::Index<Expr> for Ast<'a> {
    type Output = Kind<'a>;

    fn index(&self, expr: Expr) -> &Kind<'a> {
        &self.nodes[expr].kind
    }
}
