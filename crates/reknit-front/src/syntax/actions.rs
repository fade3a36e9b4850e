//! What the grammar's rules do: add nodes to the tree, and keep track of how deep it is.
//!
//! Later stages walk the tree by recursion, so its depth is limited here, once for all of them.

use bumpalo::Bump;
use cranelift_entity::EntityRef;
use reknit_ir::Span;

use super::ast::{Ast, Expr, ItemData, ItemKind, Kind, List, Name, Node, Operator};
use super::errors::explain;
use super::lexer::Lexer;
use super::recovery::Recovery;
use super::symbols::Interner;
use super::{MAX_NESTING, grammar, number, span, too_deep};
use crate::{Diagnostic, Sources};

/// The tree while it grows.
pub struct Actions<'a> {
    pub sources: &'a Sources,
    /// The file that is being parsed.
    pub file: Span,
    /// Holds the tree's lists.
    arena: &'a Bump,
    pub ast: Ast<'a>,
    pub interner: Interner<'a>,
    pub recovery: Recovery,
    /// For each node, how deep a walk from it recurses.
    depths: Vec<u16>,
    /// The first node of the item that is being parsed.
    item_start: u32,
    /// How many tokens the files so far have had.
    tokens: u32,
}

impl<'a> Actions<'a> {
    pub fn new(sources: &'a Sources, arena: &'a Bump) -> Self {
        Self {
            sources,
            file: Span::default(),
            arena,
            ast: Ast::default(),
            interner: Interner::default(),
            recovery: Recovery::default(),
            depths: Vec::new(),
            item_start: 0,
            tokens: 0,
        }
    }

    /// Adds the items of a file, and gives its errors.
    pub fn parse(&mut self, file: Span) -> Vec<Diagnostic> {
        self.file = file;
        let text = self.sources.text(file);
        // Dense code has a node for every three bytes.
        let nodes = (text.len() / 3).min(1 << 20);
        self.ast.nodes.reserve(nodes);
        self.depths.reserve(nodes);
        let mut lexer = Lexer::new(text, file.start as usize, self.tokens);
        if let Err(error) = grammar::FileParser::new().parse(self, &mut lexer) {
            self.recovery.give_up(explain(self.sources, file, error));
        }
        self.tokens = lexer.count;
        self.recovery.end_file()
    }

    /// Moves something into the arena, so that a node need only point to it.
    pub fn keep<T: Copy>(&self, value: T) -> &'a T {
        self.arena.alloc(value)
    }

    pub fn list<T: Copy>(&self, items: &[T]) -> List<'a, T> {
        self.keep(&*self.arena.alloc_slice_copy(items))
    }

    /// Adds a node from which a walk recurses so deep.
    fn add(&mut self, span: Span, kind: Kind<'a>, depth: u16) -> Expr {
        if depth > MAX_NESTING && self.ast.depth <= MAX_NESTING {
            self.recovery.give_up(too_deep(Span { end: span.start + 1, ..span }));
        }
        self.ast.depth = self.ast.depth.max(depth);
        self.depths.push(depth);
        self.ast.nodes.push(Node { kind, span })
    }

    /// How deep a walk recurses that goes into a child, by a loop if `is_flat`.
    fn depth(&self, child: Expr, is_flat: bool) -> u16 {
        self.depths[child.index()].saturating_add(u16::from(!is_flat))
    }

    /// Adds a node for the text between two offsets.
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

    pub fn binary(&mut self, left: Expr, operator: Operator, right: Expr) -> Expr {
        // Walks loop over a chain of operators.
        let is_flat = matches!(self.ast[left], Kind::Binary(..));
        let depth = self.depth(left, is_flat).max(self.depth(right, false));
        let span = self.ast.span(left).to(self.ast.span(right));
        self.add(span, Kind::Binary(operator, left, right), depth)
    }

    /// Reports that the result of a comparison is compared again, as in `a < b < c`.
    pub fn compared_again(&mut self, comparison: Expr) -> Expr {
        let error = Diagnostic::error(self.ast.span(comparison), "comparisons cannot be chained");
        self.recovery.report(error.label("this is compared again").help("write `a < b && b < c`"));
        comparison
    }

    pub fn name(&mut self, start: usize, end: usize) -> Name {
        let symbol = self.interner.name(&self.sources.all()[start..end], self.arena);
        Name { symbol, span: span(start, end) }
    }

    /// The name of a label, without its quote.
    pub fn label(&mut self, start: usize, end: usize) -> Name {
        Name { span: span(start, end), ..self.name(start + 1, end) }
    }

    pub fn variable(&mut self, start: usize, end: usize) -> Expr {
        let name = self.name(start, end);
        self.add(name.span, Kind::Name(name), 0)
    }

    pub fn text(&mut self, start: usize, end: usize) -> Expr {
        let span = span(start, end);
        let symbol = self.interner.symbols.push(self.sources.text(span));
        self.add(span, Kind::Text(Name { symbol, span }), 0)
    }

    pub fn number(&mut self, start: usize, end: usize) -> Expr {
        let span = span(start, end);
        let kind = number::read(self.sources.text(span), span).unwrap_or_else(|error| {
            self.recovery.report(*error);
            Kind::Empty
        });
        self.add(span, kind, 0)
    }

    /// A block. `last` is what follows its statements with no semicolon.
    pub fn block(
        &mut self,
        start: usize,
        end: usize,
        mut statements: Vec<Expr>,
        last: Option<Expr>,
    ) -> Expr {
        // An `if` at the end of a block is parsed as a statement, and still gives the block's value.
        let tail = last.or(statements.last().copied().filter(|&s| self.ast[s].is_block_like()));
        statements.extend(last);
        self.node(start, end, Kind::Block(self.list(&statements), tail))
    }

    /// `receiver.name(args)`, which is kept as `name(receiver, args)`.
    pub fn method(
        &mut self,
        start: usize,
        end: usize,
        receiver: Expr,
        name: Name,
        args: &[Expr],
    ) -> Expr {
        let all = self.arena.alloc_slice_fill_copy(args.len() + 1, receiver);
        all[1..].copy_from_slice(args);
        self.node(start, end, Kind::Method(self.keep((name, &*all))))
    }

    pub fn item(&mut self, attributes: &'a [Expr], name: Name, kind: ItemKind<'a>) {
        let body = match kind {
            ItemKind::Function { body, .. } => Some(self.ast.span(body)),
            ItemKind::Struct(_) | ItemKind::Const { .. } | ItemKind::Override { .. } => None,
        };
        let has_syntax_errors = self.recovery.end_item(body);
        let nodes = self.item_start..self.ast.nodes.len() as u32;
        self.item_start = nodes.end;
        let defined = 0..0;
        self.ast.items.push(ItemData { attributes, name, kind, has_syntax_errors, nodes, defined });
    }
}
