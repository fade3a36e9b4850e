//! The nodes for expressions. As in Rust, blocks, loops, assignments and jumps are among them.

use cranelift_entity::entity_impl;
use reknit_ir::{Scalar, Span};

use super::{Block, Let, Name, Path, Pattern, Segment, StmtKind, Symbol, TypeExpr};

/// Identifies an [`Expr`].
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExprId(u32);
entity_impl!(ExprId, "expr");

/// An expression. Parentheses have no node, and are not a part of the span.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Expr<'a> {
    pub id: ExprId,
    pub span: Span,
    pub kind: ExprKind<'a>,
    /// How deep a walk from it recurses.
    pub(crate) depth: u16,
}

/// The forms of an expression. The rare large ones stand behind a reference, to keep all small.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum ExprKind<'a> {
    Bool(bool),
    /// `7` or `7u32`. A minus sign is an operator.
    Int {
        value: u64,
        suffix: Option<Scalar>,
    },
    /// `1.5` or `1.5f64`. It is read at both widths, so that neither is rounded twice.
    Float {
        wide: f64,
        narrow: f32,
        suffix: Option<Scalar>,
    },
    /// A string as it is written, with its quotes and escapes.
    Text(&'a str),
    Path(Path<'a>),
    Unary {
        op: UnaryOp,
        operand: &'a Expr<'a>,
    },
    Binary {
        op: BinaryOp,
        left: &'a Expr<'a>,
        right: &'a Expr<'a>,
    },
    /// `value as ty`.
    Cast {
        value: &'a Expr<'a>,
        ty: &'a TypeExpr<'a>,
    },
    /// `&place` or `&mut place`.
    Borrow {
        mutable: bool,
        place: &'a Expr<'a>,
    },
    /// `*reference`.
    Deref(&'a Expr<'a>),
    /// `base.name`: a field, a member of a tuple, or a swizzle of a vector.
    Field {
        base: &'a Expr<'a>,
        name: Name,
    },
    /// `base[index]`. If the index is a range, this is a sub-slice.
    Index {
        base: &'a Expr<'a>,
        index: &'a Expr<'a>,
    },
    Range(Range<'a>),
    /// `callee(args)`.
    Call {
        callee: &'a Expr<'a>,
        args: &'a [&'a Expr<'a>],
    },
    /// `receiver.method(…)`. The receiver is the first of the arguments.
    MethodCall {
        method: &'a Segment<'a>,
        args: &'a [&'a Expr<'a>],
    },
    /// `assert!(args)` and its like. A format among the arguments has only `{}` for its values.
    Macro {
        kind: Macro,
        args: &'a [&'a Expr<'a>],
    },
    /// `matches!(value, pattern)`.
    Matches {
        value: &'a Expr<'a>,
        pattern: &'a Pattern<'a>,
    },
    /// `let pattern = value`, as a condition or among the `&&`s of one.
    Let {
        pattern: &'a Pattern<'a>,
        value: &'a Expr<'a>,
    },
    /// `value?`.
    Try(&'a Expr<'a>),
    Closure(&'a Closure<'a>),
    /// `(a, b)` or `()`.
    Tuple(&'a [&'a Expr<'a>]),
    /// `vec3(args)` or `vec3<component>(args)`.
    Vector {
        size: u8,
        component: Option<&'a TypeExpr<'a>>,
        args: &'a [&'a Expr<'a>],
    },
    /// `[a, b, c]`.
    Array(&'a [&'a Expr<'a>]),
    /// `[element; len]`.
    Repeat {
        element: &'a Expr<'a>,
        len: &'a Expr<'a>,
    },
    Struct(&'a StructLiteral<'a>),
    Block(Block<'a>),
    /// `then` is a block, and `otherwise` is a block or another `if`.
    If {
        condition: &'a Expr<'a>,
        then: &'a Expr<'a>,
        otherwise: Option<&'a Expr<'a>>,
    },
    Match {
        selector: &'a Expr<'a>,
        arms: &'a [Arm<'a>],
    },
    /// `while condition { … }`, or without a condition, `loop { … }`.
    Loop {
        condition: Option<&'a Expr<'a>>,
        body: &'a Expr<'a>,
    },
    For(&'a For<'a>),
    /// `place = value`, or with an operator, `place += value`.
    Assign {
        op: Option<BinaryOp>,
        place: &'a Expr<'a>,
        value: &'a Expr<'a>,
    },
    Break {
        label: Option<Name>,
        value: Option<&'a Expr<'a>>,
    },
    Continue(Option<Name>),
    Goto(Name),
    Return(Option<&'a Expr<'a>>),
    /// Text that did not parse.
    Error,
}

/// A macro other than `matches!`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Macro {
    /// `assert!` or `debug_assert!`.
    Assert,
    AssertEq,
    Unreachable,
}

impl Macro {
    /// How many arguments it takes before its message.
    pub fn operands(self) -> usize {
        match self {
            Self::Unreachable => 0,
            Self::Assert => 1,
            Self::AssertEq => 2,
        }
    }
}

/// `move |params| -> result body`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Closure<'a> {
    pub is_move: bool,
    pub params: &'a [ClosureParam<'a>],
    pub result: Option<&'a TypeExpr<'a>>,
    pub body: &'a Expr<'a>,
}

/// `pattern` or `pattern: ty`, between the bars of a closure.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct ClosureParam<'a> {
    pub pattern: &'a Pattern<'a>,
    pub ty: Option<&'a TypeExpr<'a>>,
}

/// `-` and `!`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum UnaryOp {
    Neg,
    Not,
}

impl UnaryOp {
    /// How it is written.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Neg => "-",
            Self::Not => "!",
        }
    }
}

/// An operator between two operands. [`Self::symbol`] says how each is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    AndAlso,
    OrElse,
}

impl BinaryOp {
    /// How it is written.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
            Self::AndAlso => "&&",
            Self::OrElse => "||",
        }
    }

    /// Whether it is one of the six that compare.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// Whether it is `<<` or `>>`.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}

/// `start..end` or `start..=end`. Either bound may be missing.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Range<'a> {
    pub start: Option<&'a Expr<'a>>,
    pub end: Option<&'a Expr<'a>>,
    /// Whether the range holds its end.
    pub inclusive: bool,
}

impl<'a> Range<'a> {
    /// The bounds that are written.
    pub fn bounds(self) -> impl Iterator<Item = &'a Expr<'a>> {
        self.start.into_iter().chain(self.end)
    }
}

/// `Name { field: value, ..base }`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct StructLiteral<'a> {
    pub path: Path<'a>,
    pub fields: &'a [FieldValue<'a>],
    /// A struct that gives the fields which are not listed.
    pub base: Option<&'a Expr<'a>>,
}

/// `name: value`. A lone `name` is short for `name: name`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct FieldValue<'a> {
    pub name: Name,
    pub value: &'a Expr<'a>,
}

/// `pattern if guard => body`, in a `match`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Arm<'a> {
    pub pattern: &'a Pattern<'a>,
    pub guard: Option<&'a Expr<'a>>,
    pub body: &'a Expr<'a>,
}

/// `for pattern in range { … }`, with or without `par`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct For<'a> {
    pub pattern: &'a Pattern<'a>,
    pub range: &'a Expr<'a>,
    pub par: Option<Par<'a>>,
    pub body: &'a Expr<'a>,
}

/// What `par(levels) for … reduce(…)` has beside the parts of a `for`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Par<'a> {
    pub levels: &'a [Name],
    pub clauses: &'a [Clause<'a>],
}

impl<'a> Par<'a> {
    /// The places of all the clauses, in order.
    pub fn places(self) -> impl Iterator<Item = &'a Expr<'a>> {
        self.clauses.iter().flat_map(|clause| clause.entries).map(|entry| entry.place)
    }
}

/// `reduce(+: a, b, max: c)`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Clause<'a> {
    /// The parser takes any name here, so that `reduce` need not be reserved.
    pub keyword: Name,
    pub entries: &'a [ClauseEntry<'a>],
}

/// `+: a` or `b` in a [`Clause`].
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct ClauseEntry<'a> {
    /// How the operation is written, as `+` or `max`. Without one, it is that of the entry before.
    pub operation: Option<&'a str>,
    pub place: &'a Expr<'a>,
}

/// One operator of a chain such as `a + b - c`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Link<'a> {
    /// The whole chain up to and including this operator's right operand.
    pub expr: &'a Expr<'a>,
    pub op: BinaryOp,
    pub right: &'a Expr<'a>,
}

impl<'a> Expr<'a> {
    /// Takes a chain such as `a + b - c` apart: pushes its operators from right to left, and gives
    /// `a`. A chain may be of any length, so no walk may recurse on a left operand.
    #[inline]
    pub fn split_chain(&'a self, links: &mut Vec<Link<'a>>) -> &'a Self {
        let mut expr = self;
        while let ExprKind::Binary { op, left, right } = expr.kind {
            links.push(Link { expr, op, right });
            expr = left;
        }
        expr
    }

    /// The same for the `&&`s of a condition, and no other operators.
    pub fn split_condition(&'a self, links: &mut Vec<Link<'a>>) -> &'a Self {
        let mut expr = self;
        while let ExprKind::Binary { op: op @ BinaryOp::AndAlso, left, right } = expr.kind {
            links.push(Link { expr, op, right });
            expr = left;
        }
        expr
    }

    /// The name, if the expression is nothing but one.
    pub fn as_name(&self) -> Option<Name> {
        match self.kind {
            ExprKind::Path(path) => Some(path.as_lone()?.name),
            _ => None,
        }
    }

    /// Whether it is `_`, as in `_ = f();`.
    pub fn is_underscore(&self) -> bool {
        self.as_name().is_some_and(|name| name.symbol == Symbol::UNDERSCORE)
    }

    /// Whether it is a condition with a `let` among its `&&`s.
    pub fn has_let(&self) -> bool {
        let mut rest = self;
        while let ExprKind::Binary { op: BinaryOp::AndAlso, left, right } = rest.kind {
            if let ExprKind::Let { .. } = right.kind {
                return true;
            }
            rest = left;
        }
        matches!(rest.kind, ExprKind::Let { .. })
    }

    /// Whether it is `..` alone, as in `(first, ..) = triple;`.
    pub fn is_rest(&self) -> bool {
        matches!(self.kind, ExprKind::Range(Range { start: None, end: None, inclusive: false }))
    }

    /// Whether it ends in a brace, and so is a statement without a semicolon.
    pub fn is_block_like(&self) -> bool {
        use ExprKind::{Block, For, If, Loop, Match};
        matches!(self.kind, Block(_) | If { .. } | Match { .. } | Loop { .. } | For(_))
    }
}

impl<'a> ExprKind<'a> {
    /// Visits the expressions directly inside this one that run with the kernel. That leaves out the
    /// constant expressions in types, patterns, attributes, items and the length of `[x; len]`.
    #[inline]
    pub fn for_each_child(&self, mut visit: impl FnMut(&'a Expr<'a>)) {
        let mut visit_all = |children: &[&'a Expr<'a>]| {
            for &child in children {
                visit(child);
            }
        };
        match *self {
            Self::Bool(_) | Self::Int { .. } | Self::Float { .. } | Self::Text(_) => {}
            Self::Path(_) | Self::Continue(_) | Self::Goto(_) | Self::Error => {}
            Self::Unary { operand: only, .. }
            | Self::Cast { value: only, .. }
            | Self::Borrow { place: only, .. }
            | Self::Deref(only)
            | Self::Try(only)
            | Self::Let { value: only, .. }
            | Self::Matches { value: only, .. }
            | Self::Closure(&Closure { body: only, .. })
            | Self::Field { base: only, .. }
            | Self::Repeat { element: only, .. } => visit_all(&[only]),
            Self::Binary { left, right, .. } => visit_all(&[left, right]),
            Self::Index { base, index } => visit_all(&[base, index]),
            Self::Assign { place, value, .. } => visit_all(&[place, value]),
            Self::Break { value, .. } | Self::Return(value) => visit_all(value.as_slice()),
            Self::Call { callee, args } => {
                visit_all(&[callee]);
                visit_all(args);
            }
            Self::MethodCall { args, .. }
            | Self::Macro { args, .. }
            | Self::Tuple(args)
            | Self::Vector { args, .. }
            | Self::Array(args) => visit_all(args),
            Self::Range(Range { start, end, .. }) => {
                visit_all(start.as_slice());
                visit_all(end.as_slice());
            }
            Self::Struct(literal) => {
                for field in literal.fields {
                    visit_all(&[field.value]);
                }
                visit_all(literal.base.as_slice());
            }
            Self::Block(block) => {
                for statement in block.statements {
                    match statement.kind {
                        StmtKind::Expr(expr) => visit_all(&[expr]),
                        StmtKind::Let(Let { value, otherwise, .. }) => {
                            visit_all(value.as_slice());
                            visit_all(otherwise.as_slice());
                        }
                        _ => {}
                    }
                }
            }
            Self::If { condition, then, otherwise } => {
                visit_all(&[condition, then]);
                visit_all(otherwise.as_slice());
            }
            Self::Match { selector, arms } => {
                visit_all(&[selector]);
                for arm in arms {
                    visit_all(arm.guard.as_slice());
                    visit_all(&[arm.body]);
                }
            }
            Self::Loop { condition, body } => {
                visit_all(condition.as_slice());
                visit_all(&[body]);
            }
            Self::For(&For { range, par, body, .. }) => {
                for place in par.into_iter().flat_map(Par::places) {
                    visit_all(&[place]);
                }
                visit_all(&[range, body]);
            }
        }
    }
}
