//! The tree that is laid out. A node says how something may be broken into lines, and not what it means: a call, an
//! array, a tuple's type and the pattern `Some(x)` are all a [`List`].

/// A piece of source.
pub enum Node<'a> {
    /// What is never broken.
    Text(String, Atom),
    Comment(&'a str),
    /// Source that is kept as it is written.
    Verbatim(&'a str),
    /// `-x`, `&mut x`, `return x`, `'outer: loop { … }`.
    Prefix(String, Prefix, Box<Node<'a>>),
    /// `x;`.
    Suffix(Box<Node<'a>>, &'static str),
    /// `(x)`, `[T]`, `#[x]`: brackets that stay on the lines of what they hold.
    Enclosed(&'static str, Box<Node<'a>>, &'static str),
    List(List<'a>),
    /// `Path { a: 1, ..rest }`, as a value or a pattern.
    Struct {
        path: String,
        fields: Vec<Entry<'a>>,
    },
    /// `name: ` and a value, which goes to the next line only if it must.
    Field(String, Box<Node<'a>>),
    /// `root.link.link`. Each link begins with its dot.
    Chain {
        root: Box<Link<'a>>,
        links: Vec<Link<'a>>,
    },
    /// `first + b + c`.
    Binary {
        first: Box<Node<'a>>,
        rest: Vec<(&'static str, Node<'a>)>,
    },
    /// `a as T`, `a..b`, `a; n`, `a: T`. The text between has its spaces.
    Pair(Box<Node<'a>>, &'static str, Box<Node<'a>>),
    Index {
        base: Box<Node<'a>>,
        index: Box<Node<'a>>,
    },
    /// `left = right`, `let left = right`, `left in right`. The right side may go to the next line.
    Assign {
        left: Box<Node<'a>>,
        sign: String,
        right: Box<Node<'a>>,
    },
    /// An [`Node::Assign`], and the block after its `else`.
    LetElse(Box<Node<'a>>, Vec<Entry<'a>>),
    /// `a | b`, in a pattern.
    Alternatives(Vec<Node<'a>>),
    Block(Vec<Entry<'a>>),
    /// A loop, or an `if` with all its `else`s.
    Flow(Vec<Branch<'a>>),
    Match {
        selector: Box<Node<'a>>,
        arms: Vec<Entry<'a>>,
    },
    Arm {
        pattern: Box<Node<'a>>,
        guard: Option<Box<Node<'a>>>,
        body: Box<Node<'a>>,
    },
    /// `head` is all from `move` to the result's type.
    Closure {
        head: String,
        has_result: bool,
        body: Box<Node<'a>>,
    },
    Item(Box<Item<'a>>),
    /// `use tree;`, after a visibility.
    Use(String, UseTree),
}

/// What some rules want to know of a [`Node::Text`].
#[derive(Clone, Copy, PartialEq)]
pub enum Atom {
    Literal,
    Name,
    /// `continue`, and its like with no value.
    Jump,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Prefix {
    /// Most rules look through it, at the operand.
    Operator,
    Jump,
    /// Labels and attributes.
    Marks,
    Other,
}

/// `head(a, b)`, with any kind of bracket.
pub struct List<'a> {
    pub head: String,
    pub brackets: (&'static str, &'static str),
    pub kind: ListKind,
    pub entries: Vec<Entry<'a>>,
    /// Whether the source has a comma after the last entry.
    pub has_last_comma: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ListKind {
    Call,
    Macro,
    Array,
    /// A tuple of values.
    Tuple,
    /// The types of a tuple, or of a tuple struct.
    Types,
    Patterns,
    Generics,
    Attribute,
}

/// A member of a list, or a line of a block: a statement, an item, an arm, a field, an attribute or a comment.
pub struct Entry<'a> {
    pub node: Node<'a>,
    /// How it is written.
    pub source: &'a str,
    pub follows_blank_line: bool,
    /// The comments after it on its last line.
    pub trailing: Vec<&'a str>,
}

/// A field or a method call in a chain, or the chain's root, with the number of `?`s after it.
pub struct Link<'a> {
    pub node: Node<'a>,
    pub tries: usize,
}

/// `keyword head clauses { body }`.
pub struct Branch<'a> {
    /// Such as `else if` or `par(gang) for`.
    pub keyword: String,
    pub head: Option<Node<'a>>,
    /// Each `reduce(…)`.
    pub clauses: Vec<Node<'a>>,
    pub body: Vec<Entry<'a>>,
}

/// An item that may have braces: `head<generics>(params) tail where clauses { body }`.
pub struct Item<'a> {
    /// All up to the name, as a [`Node::Text`], or with the generic parameters, as a [`Node::List`].
    pub head: Node<'a>,
    /// A function's.
    pub params: Option<Vec<Entry<'a>>>,
    /// Such as ` -> T`, `: Bound`, ` Trait` and ` for T`. Each piece may go to a line of its own.
    pub tail: Vec<Node<'a>>,
    pub clauses: Vec<Entry<'a>>,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    /// It ends in `;`.
    None,
    Lines(Vec<Entry<'a>>),
    Fields(Vec<Entry<'a>>),
    /// The fields of a variant, which stand on one line if they are short.
    VariantFields(Vec<Entry<'a>>),
    Variants(Vec<Entry<'a>>),
}

/// `a::b as c`, `a::*` or `a::{…}`.
pub struct UseTree {
    pub path: Vec<String>,
    pub renamed: Option<String>,
    pub list: Option<Vec<UseTree>>,
}

impl<'a> Node<'a> {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into(), Atom::Other)
    }

    pub fn after(self, prefix: impl Into<String>, kind: Prefix) -> Self {
        let prefix = prefix.into();
        if prefix.is_empty() { self } else { Self::Prefix(prefix, kind, Box::new(self)) }
    }

    pub fn before(self, suffix: &'static str) -> Self {
        Self::Suffix(Box::new(self), suffix)
    }

    pub fn inside(self, open: &'static str, close: &'static str) -> Self {
        Self::Enclosed(open, Box::new(self), close)
    }

    pub fn pair(self, between: &'static str, right: Self) -> Self {
        Self::Pair(Box::new(self), between, Box::new(right))
    }

    pub fn assign(self, sign: impl Into<String>, right: Self) -> Self {
        Self::Assign { left: Box::new(self), sign: sign.into(), right: Box::new(right) }
    }

    /// What is under its unary operators, casts, `?`s and labels.
    pub fn core(&self) -> &Self {
        match self {
            Self::Prefix(_, Prefix::Operator | Prefix::Marks, inner)
            | Self::Pair(inner, " as ", _) => inner.core(),
            Self::Chain { root, links } if links.is_empty() => root.node.core(),
            _ => self,
        }
    }

    /// Whether it is a block, a loop, an `if` or a `match`.
    pub fn is_block_like(&self) -> bool {
        match self {
            Self::Prefix(_, Prefix::Marks, inner) => inner.is_block_like(),
            _ => matches!(self, Self::Block(_) | Self::Flow(_) | Self::Match { .. }),
        }
    }

    pub fn is_jump(&self) -> bool {
        matches!(self, Self::Text(_, Atom::Jump) | Self::Prefix(_, Prefix::Jump, _))
    }

    /// Whether it is a call of a function or of a macro.
    pub fn is_call(&self) -> bool {
        matches!(self, Self::List(List { kind: ListKind::Call | ListKind::Macro, .. }))
    }

    pub fn is_method_call(&self) -> bool {
        matches!(self, Self::Chain { links, .. } if links.last().is_some_and(|last| last.node.is_call()))
    }

    /// Whether it is a literal or a name, perhaps with fields, indices, casts and unary operators.
    pub fn is_simple(&self) -> bool {
        match self.core() {
            Self::Text(_, atom) => matches!(atom, Atom::Literal | Atom::Name),
            Self::Chain { root, links } => {
                root.node.is_simple() && !links.iter().any(|link| link.node.is_call())
            }
            Self::Index { base, index } => base.is_simple() && index.is_simple(),
            Self::Enclosed("[", inner, _) => {
                matches!(&**inner, Self::Pair(a, _, b) if a.is_simple() && b.is_simple())
            }
            _ => false,
        }
    }

    /// Its text on one line, whatever its length. There is none if it holds a statement or a comment.
    pub fn flat(&self) -> Option<String> {
        Some(match self {
            Self::Text(text, _) => text.clone(),
            Self::Prefix(prefix, _, inner) | Self::Field(prefix, inner) => {
                format!("{prefix}{}", inner.flat()?)
            }
            Self::Suffix(inner, suffix) => inner.flat()? + suffix,
            Self::Enclosed(open, inner, close) => format!("{open}{}{close}", inner.flat()?),
            Self::List(list) => {
                let comma = if list.is_tuple_of_one() { "," } else { "" };
                format!(
                    "{}{}{}{comma}{}",
                    list.head,
                    list.brackets.0,
                    flat_entries(&list.entries)?,
                    list.brackets.1
                )
            }
            Self::Struct { path, fields } if fields.is_empty() => format!("{path} {{}}"),
            Self::Struct { path, fields } => format!("{path} {{ {} }}", flat_entries(fields)?),
            Self::Chain { root, links } => {
                let mut text = String::new();
                for link in [&**root].into_iter().chain(links) {
                    text += &(link.node.flat()? + &"?".repeat(link.tries));
                }
                text
            }
            Self::Binary { first, rest } => {
                let mut text = first.flat()?;
                for (operator, operand) in rest {
                    text += &format!(" {operator} {}", operand.flat()?);
                }
                text
            }
            Self::Pair(left, between, right) => {
                format!("{}{between}{}", left.flat()?, right.flat()?)
            }
            Self::Index { base, index } => format!("{}[{}]", base.flat()?, index.flat()?),
            Self::Assign { left, sign, right } => {
                format!("{} {sign} {}", left.flat()?, right.flat()?)
            }
            Self::Alternatives(all) => {
                all.iter().map(Self::flat).collect::<Option<Vec<_>>>()?.join(" | ")
            }
            Self::Block(body) => format!("{{ {} }}", lone_expression(body)?.flat()?),
            Self::Comment(_)
            | Self::Verbatim(_)
            | Self::LetElse(..)
            | Self::Flow(_)
            | Self::Match { .. } => return None,
            Self::Arm { .. } | Self::Closure { .. } | Self::Item(_) | Self::Use(..) => return None,
        })
    }
}

/// Some entries on one line, with commas between them.
pub fn flat_entries(entries: &[Entry]) -> Option<String> {
    let flat = |entry: &Entry| if entry.trailing.is_empty() { entry.node.flat() } else { None };
    Some(entries.iter().map(flat).collect::<Option<Vec<_>>>()?.join(", "))
}

/// The expression, if a block holds one and nothing else.
pub fn lone_expression<'n, 'a>(body: &'n [Entry<'a>]) -> Option<&'n Node<'a>> {
    let [Entry { node, trailing, .. }] = body else { return None };
    let is_other = matches!(
        node,
        Node::Comment(_)
            | Node::Verbatim(_)
            | Node::Suffix(..)
            | Node::LetElse(..)
            | Node::Item(_)
            | Node::Use(..)
    );
    // A label on anything but a loop or a block must stay in its block.
    let has_marks = matches!(node, Node::Prefix(_, Prefix::Marks, inner) if !inner.is_block_like());
    (trailing.is_empty() && !is_other && !has_marks).then_some(node)
}

impl List<'_> {
    /// Whether it needs its comma even on one line. `(..)` is a tuple without one.
    pub fn is_tuple_of_one(&self) -> bool {
        let is_tuple =
            self.head.is_empty() && self.brackets.0 == "(" && self.kind != ListKind::Call;
        is_tuple && self.has_last_comma && self.entries.len() == 1
    }
}

impl Entry<'_> {
    pub fn has_comment(&self) -> bool {
        !self.trailing.is_empty() || matches!(self.node, Node::Comment(_))
    }

    /// Whether it is a comment or an attribute, which no comma follows.
    pub fn is_remark(&self) -> bool {
        match self.node.core() {
            Node::Comment(_) | Node::Enclosed("#[" | "#![", ..) => true,
            Node::Verbatim(text) => text.starts_with('#'),
            _ => false,
        }
    }
}
