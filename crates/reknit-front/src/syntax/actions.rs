//! What the grammar's rules do: add nodes, apply precedence, and note errors.

use bumpalo::Bump;
use cranelift_entity::EntityRef;
use reknit_ir::{Prim, Span};

use super::ast::{Ast, Expr, ItemData, ItemKind, Kind, List, Name, Node, Operator};
use super::errors::Error;
use super::lexer::{Lexer, Token};
use super::seq::Seq;
use super::symbols::Interner;
use super::{MAX_NESTING, MOST_ERRORS, grammar, number, span, too_deep};
use crate::{Diagnostic, Sources};

pub struct Actions<'a> {
    /// The text of all the sources.
    text: &'a str,
    arena: &'a Bump,
    pub ast: Ast<'a>,
    pub interner: Interner<'a>,
    /// Those that do not stop the parser.
    pub errors: Vec<Diagnostic>,
    /// Those of the `match` arm that is being read.
    pub patterns: Seq<'a, Expr>,
    /// For each node, how deep a walk from it recurses.
    depths: Vec<u16>,
    /// The operands and operators that wait for a right operand.
    waiting: Vec<(Expr, Operator)>,
    item_start: u32,
    tokens: u32,
}

const COMPARISON: u8 = 3;

fn precedence(operator: Operator) -> u8 {
    match operator {
        Operator::OrElse => 1,
        Operator::AndAlso => 2,
        Operator::Prim(Prim::Or) => 4,
        Operator::Prim(Prim::Xor) => 5,
        Operator::Prim(Prim::And) => 6,
        Operator::Prim(Prim::Shl | Prim::Shr) => 7,
        Operator::Prim(Prim::Add | Prim::Sub) => 8,
        Operator::Prim(Prim::Mul | Prim::Div | Prim::Rem) => 9,
        Operator::Prim(_) => COMPARISON,
    }
}

impl<'a> Actions<'a> {
    pub fn new(sources: &'a Sources, arena: &'a Bump) -> Self {
        let (ast, interner, errors, patterns, depths, waiting, item_start, tokens) =
            Default::default();
        Self {
            text: sources.all(),
            arena,
            ast,
            interner,
            errors,
            patterns,
            depths,
            waiting,
            item_start,
            tokens,
        }
    }

    /// Adds the items of a text that begins at `start` among the sources.
    pub fn parse(&mut self, text: &str, start: usize) -> Result<(), Error> {
        // Dense code has a node for every three bytes.
        let nodes = (text.len() / 3).min(1 << 20);
        self.ast.nodes.reserve(nodes);
        self.depths.reserve(nodes);
        let mut lexer = Lexer::new(text, start, self.tokens);
        let result = grammar::FileParser::new().parse(self, &mut lexer);
        self.tokens = lexer.count;
        result
    }

    pub fn keep<T: Copy>(&self, value: T) -> &'a T {
        self.arena.alloc(value)
    }

    pub fn then<T: Copy>(&self, items: Seq<'a, T>, item: T) -> Seq<'a, T> {
        items.then(item, self.arena)
    }

    pub fn list<T: Copy>(&self, items: Seq<'a, T>) -> List<'a, T> {
        self.ending(items, None)
    }

    #[inline(never)]
    pub fn ending<T: Copy>(&self, items: Seq<'a, T>, last: Option<T>) -> List<'a, T> {
        self.keep(items.finish(last, self.arena))
    }

    #[inline(always)]
    fn add(&mut self, span: Span, kind: Kind<'a>, depth: u16) -> Expr {
        if depth > self.ast.depth {
            if depth > MAX_NESTING && self.ast.depth <= MAX_NESTING {
                self.errors.push(too_deep(Span { end: span.start + 1, ..span }));
            }
            self.ast.depth = depth;
        }
        self.depths.push(depth);
        self.ast.nodes.push(Node { kind, span })
    }

    /// How deep a walk recurses that goes into a child, by a loop if `is_flat`.
    fn depth(&self, child: Expr, is_flat: bool) -> u16 {
        self.depths[child.index()].saturating_add(u16::from(!is_flat))
    }

    #[inline(never)]
    pub fn node(&mut self, start: usize, end: usize, kind: Kind<'a>) -> Expr {
        // Walks loop over a chain of `else if`.
        let flat = match kind {
            Kind::If { otherwise: Some(next), .. } if matches!(self.ast[next], Kind::If { .. }) => {
                Some(next)
            }
            _ => None,
        };
        let mut depth = 0;
        kind.for_each_child(|child| depth = depth.max(self.depth(child, Some(child) == flat)));
        self.ast.has_goto |= matches!(kind, Kind::Goto(_));
        self.add(span(start, end), kind, depth)
    }

    #[inline(never)]
    pub fn name(&mut self, start: usize, end: usize) -> Name {
        Name {
            symbol: self.interner.name(&self.text[start..end], self.arena),
            span: span(start, end),
        }
    }

    pub fn label(&mut self, start: usize, end: usize) -> Name {
        Name { span: span(start, end), ..self.name(start + 1, end) }
    }

    #[inline(never)]
    pub fn variable(&mut self, start: usize, end: usize) -> Expr {
        let span = span(start, end);
        let symbol = self.interner.name(&self.text[start..end], self.arena);
        self.add(span, Kind::Name(Name { symbol, span }), 0)
    }

    pub fn text(&mut self, start: usize, end: usize) -> Expr {
        let span = span(start, end);
        let symbol = self.interner.symbols.push(&self.text[start..end]);
        self.node(start, end, Kind::Text(Name { symbol, span }))
    }

    #[inline(never)]
    pub fn number(&mut self, start: usize, end: usize) -> Expr {
        let span = span(start, end);
        if let Some(kind) = number::plain(&self.text.as_bytes()[start..end]) {
            return self.add(span, kind, 0);
        }
        let kind = number::read(&self.text[start..end], span).unwrap_or_else(|error| {
            if self.errors.len() < MOST_ERRORS {
                self.errors.push(*error);
            }
            Kind::Empty
        });
        self.add(span, kind, 0)
    }

    /// The commonest statement, without the dispatch in [`Actions::node`].
    #[inline(never)]
    pub fn assign(&mut self, place: Expr, operator: Token, value: Expr, span: Span) -> Expr {
        let prim = if let Token::Compound(prim) = operator { Some(prim) } else { None };
        let depth = self.depth(place, false).max(self.depth(value, false));
        self.add(span, Kind::Assign(prim, place, value), depth)
    }

    pub fn block(
        &mut self,
        start: usize,
        end: usize,
        all: Seq<'a, Expr>,
        last: Option<Expr>,
    ) -> Expr {
        let statements = self.ending(all, last);
        let tail = statements.last().filter(|&&s| last.is_some() || self.ast[s].is_block_like());
        self.node(start, end, Kind::Block(statements, tail.copied()))
    }

    pub fn method(
        &mut self,
        start: usize,
        end: usize,
        of: Expr,
        name: Name,
        args: &[Expr],
    ) -> Expr {
        let all = self.arena.alloc_slice_fill_copy(args.len() + 1, of);
        all[1..].copy_from_slice(args);
        self.node(start, end, Kind::Method(self.keep((name, &*all))))
    }

    /// Adds an operand and the operator after it to a chain, of which so many are `waiting`, and
    /// tells how many are then (Dijkstra's shunting yard).
    #[inline(never)]
    pub fn link(&mut self, mut waiting: u32, operand: Expr, operator: Operator) -> u32 {
        let left = self.reduce(&mut waiting, operand, precedence(operator));
        self.waiting.push((left, operator));
        waiting + 1
    }

    #[inline(never)]
    pub fn close(&mut self, mut waiting: u32, last: Expr) -> Expr {
        self.reduce(&mut waiting, last, 0)
    }

    /// Applies the operators that wait and bind at least as tightly as `level`.
    #[inline(always)]
    fn reduce(&mut self, waiting: &mut u32, mut right: Expr, level: u8) -> Expr {
        while *waiting > 0
            && let Some((left, operator)) = self.waiting.pop_if(|top| precedence(top.1) >= level)
        {
            let span = self.ast.span(left).to(self.ast.span(right));
            if level == COMPARISON && precedence(operator) == COMPARISON {
                self.compared_again(span);
            }
            // Walks loop over a chain of operators.
            let is_flat = matches!(self.ast[left], Kind::Binary(..));
            let depth = self.depth(left, is_flat).max(self.depth(right, false));
            right = self.add(span, Kind::Binary(operator, left, right), depth);
            *waiting -= 1;
        }
        right
    }

    #[cold]
    fn compared_again(&mut self, span: Span) {
        if self.errors.len() < MOST_ERRORS {
            let error = Diagnostic::error(span, "comparisons cannot be chained");
            self.errors.push(error.label("this is compared again").help("write `a < b && b < c`"));
        }
    }

    pub fn item(&mut self, attributes: &'a [Expr], name: Name, kind: ItemKind<'a>) {
        let end = self.ast.nodes.len() as u32;
        let nodes = std::mem::replace(&mut self.item_start, end)..end;
        self.ast.items.push(ItemData { attributes, name, kind, nodes, defined: 0..0 });
    }
}
