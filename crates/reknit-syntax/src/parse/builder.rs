//! What the grammar's rules call to make nodes. It puts each in the arena, gives it an id, and keeps
//! the tree within the limit of depth.
//!
//! The parser tells where a node is by two offsets, `start` and `end`, in the text of all sources.

use cranelift_entity::EntityRef;
use reknit_ir::Span;

use super::recovery::Recovery;
use super::symbols::Interner;
use super::{depth, number};
use crate::ast::*;
use crate::lexer::span;
use crate::nesting::{MAX_NESTING, too_deep};
use crate::{Diagnostic, Sources};

/// The tree while it grows.
pub struct Builder<'a> {
    pub sources: &'a Sources,
    /// The file that is being parsed.
    pub file: Span,
    /// How many tokens the files before it have.
    pub token_count: u32,
    arena: &'a Arena,
    /// Its `top_level` has only the items of the present file.
    pub ast: Ast<'a>,
    pub interner: Interner<'a>,
    pub recovery: Recovery,
    /// How many expressions there were when the last top-level item ended.
    exprs_before_item: u32,
}

/// One of the things that may stand before a statement, in any order.
#[derive(Clone, Copy)]
pub enum Mark<'a> {
    Label(Label),
    Attribute(Attribute<'a>),
}

/// Takes the next id of a kind from the count of those so far.
fn next_id<Id: EntityRef>(count: &mut u32) -> Id {
    *count += 1;
    Id::new(*count as usize - 1)
}

impl<'a> Builder<'a> {
    pub fn new(sources: &'a Sources, arena: &'a Arena) -> Self {
        Self {
            sources,
            file: Span::default(),
            token_count: 0,
            arena,
            ast: Ast::default(),
            interner: Interner::new(arena),
            recovery: Recovery::default(),
            exprs_before_item: 0,
        }
    }

    /// Moves something into the arena.
    pub fn keep<T: Copy>(&self, value: T) -> &'a T {
        self.arena.alloc(value)
    }

    /// Copies a list into the arena.
    pub fn list<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }

    /// Notes how deep a new node is. The first that is too deep ends the use of the tree.
    #[inline]
    fn note_depth(&mut self, span: Span, depth: u16) {
        if depth > self.ast.depth {
            if depth > MAX_NESTING && self.ast.depth <= MAX_NESTING {
                self.recovery.give_up(too_deep(Span { end: span.start + 1, ..span }));
            }
            self.ast.depth = depth;
        }
    }

    // ---- Names

    pub fn name(&mut self, start: usize, end: usize) -> Name {
        let symbol = self.interner.intern(&self.sources.all()[start..end]);
        Name { symbol, span: span(start, end) }
    }

    /// The name of a label, whose text leaves out the quote.
    pub fn label_name(&mut self, start: usize, end: usize) -> Name {
        Name { span: span(start, end), ..self.name(start + 1, end) }
    }

    fn segment(&mut self, name: Name) -> Segment {
        Segment { id: next_id(&mut self.ast.counts.segments), name }
    }

    #[inline]
    pub fn path<const N: usize>(&mut self, names: [Name; N]) -> Path<'a> {
        let segments = names.map(|name| self.segment(name));
        Path { segments: self.keep(segments) }
    }

    // ---- Expressions

    #[inline]
    fn add_expr(&mut self, span: Span, kind: ExprKind<'a>, depth: u16) -> &'a Expr<'a> {
        self.note_depth(span, depth);
        let id = next_id(&mut self.ast.counts.exprs);
        self.keep(Expr { id, span, kind, depth })
    }

    pub fn expr(&mut self, start: usize, end: usize, kind: ExprKind<'a>) -> &'a Expr<'a> {
        self.add_expr(span(start, end), kind, depth::of_expr(&kind))
    }

    /// An expression that is one name.
    pub fn variable(&mut self, name: Name) -> &'a Expr<'a> {
        let path = self.path([name]);
        self.add_expr(name.span, ExprKind::Path(path), 0)
    }

    pub fn number(&mut self, start: usize, end: usize) -> &'a Expr<'a> {
        let span = span(start, end);
        let kind = number::read(self.sources.text(span), span).unwrap_or_else(|error| {
            self.recovery.report(*error);
            ExprKind::Error
        });
        self.add_expr(span, kind, 0)
    }

    pub fn text(&mut self, start: usize, end: usize) -> &'a Expr<'a> {
        self.expr(start, end, ExprKind::Text(self.sources.text(span(start, end))))
    }

    pub fn binary(&mut self, left: &'a Expr, op: BinaryOp, right: &'a Expr) -> &'a Expr<'a> {
        let kind = ExprKind::Binary { op, left, right };
        self.add_expr(left.span.to(right.span), kind, depth::of_binary(left, right))
    }

    /// Reports that the result of a comparison is compared again, as in `a < b < c`.
    pub fn compared_again(&mut self, comparison: &Expr) -> &'a Expr<'a> {
        // In a longer chain, the part before has been reported.
        if !matches!(comparison.kind, ExprKind::Error) {
            let error = Diagnostic::error(comparison.span, "comparisons cannot be chained")
                .label("this is compared again")
                .help("write `a < b && b < c`");
            self.recovery.report(error);
        }
        self.add_expr(comparison.span, ExprKind::Error, 0)
    }

    /// `receiver.name(args)`.
    pub fn method_call(&self, receiver: &'a Expr, name: Name, args: &[&'a Expr]) -> ExprKind<'a> {
        let all = self.arena.alloc_slice_fill_copy(args.len() + 1, receiver);
        all[1..].copy_from_slice(args);
        ExprKind::MethodCall { name, args: all }
    }

    // ---- Types and patterns

    pub fn ty(&mut self, start: usize, end: usize, kind: TypeKind<'a>) -> &'a TypeExpr<'a> {
        let ty = TypeExpr { span: span(start, end), kind, depth: depth::of_type(&kind) };
        self.note_depth(ty.span, ty.depth);
        self.keep(ty)
    }

    pub fn pattern(&mut self, span: Span, kind: PatternKind<'a>) -> &'a Pattern<'a> {
        let id = next_id(&mut self.ast.counts.patterns);
        self.keep(Pattern { id, span, kind })
    }

    /// The pattern `name` or `mut name`. Its span is that of the name.
    pub fn name_pattern(&mut self, mutable: bool, name: Name) -> &'a Pattern<'a> {
        let segment = self.segment(name);
        self.pattern(name.span, PatternKind::Name { mutable, segment })
    }

    /// A pattern in a `match` that was parsed as an expression, since it might have begun a range.
    pub fn value_pattern(&mut self, value: &'a Expr) -> &'a Pattern<'a> {
        match value.as_name() {
            Some(_) if value.is_underscore() => self.pattern(value.span, PatternKind::Wildcard),
            Some(name) => self.name_pattern(false, name),
            None => self.pattern(value.span, PatternKind::Value(value)),
        }
    }

    /// The pattern that takes what any of one or more alternatives takes.
    pub fn or_pattern(&mut self, alternatives: &[&'a Pattern]) -> &'a Pattern<'a> {
        match *alternatives {
            [first, .., last] => {
                self.pattern(first.span.to(last.span), PatternKind::Or(self.list(alternatives)))
            }
            _ => alternatives[0],
        }
    }

    // ---- Statements

    pub fn label(&mut self, start: usize, end: usize, name: Name) -> Label {
        Label { id: next_id(&mut self.ast.counts.labels), name, span: span(start, end) }
    }

    /// Sorts what stands before a statement into labels and attributes.
    pub fn marks(&self, marks: &[Mark<'a>]) -> &'a Marks<'a> {
        let mut labels = Vec::new();
        let mut attributes = Vec::new();
        for &mark in marks {
            match mark {
                Mark::Label(label) => labels.push(label),
                Mark::Attribute(attribute) => attributes.push(attribute),
            }
        }
        self.keep(Marks { labels: self.list(&labels), attributes: self.list(&attributes) })
    }

    /// A statement with no marks so far.
    #[inline]
    pub fn statement(&mut self, span: Span, kind: StmtKind<'a>) -> Stmt<'a> {
        if self.recovery.distrusts(span) {
            return self.broken_statement(span);
        }
        Stmt { span, marks: Marks::NONE, kind }
    }

    #[inline]
    pub fn expr_statement(&mut self, expr: &'a Expr) -> Stmt<'a> {
        self.statement(expr.span, StmtKind::Expr(expr))
    }

    /// A block. `last` is what follows its statements with no semicolon.
    pub fn block(
        &mut self,
        start: usize,
        end: usize,
        mut statements: Vec<Stmt<'a>>,
        last: Option<Stmt<'a>>,
    ) -> &'a Expr<'a> {
        statements.extend(last);
        let has_tail = match statements.last().map(|statement| statement.kind) {
            // An `if` at the end of a block is parsed as a statement, and still gives the value.
            Some(StmtKind::Expr(expr)) => last.is_some() || expr.is_block_like(),
            _ => false,
        };
        let block = Block { statements: self.list(&statements), has_tail };
        self.expr(start, end, ExprKind::Block(block))
    }

    /// Only a statement can have marks, so an expression that has some gets a block around it.
    pub fn marked_expr(
        &mut self,
        start: usize,
        end: usize,
        marks: &'a Marks,
        expr: &'a Expr,
    ) -> &'a Expr<'a> {
        let statement = Stmt { marks, ..self.expr_statement(expr) };
        self.block(start, end, Vec::new(), Some(statement))
    }

    // ---- Items

    /// An item in a block.
    pub fn inner_item(&mut self, name: Name, kind: ItemKind<'a>) -> &'a Item<'a> {
        let id = self.ast.items.next_key();
        let item =
            self.keep(Item { id, attributes: &[], name, kind, has_syntax_errors: false, size: 0 });
        self.ast.items.push(item);
        item
    }

    /// Adds an item outside all functions.
    pub fn top_level_item(&mut self, attributes: &'a [Attribute], name: Name, kind: ItemKind<'a>) {
        let id = self.ast.items.next_key();
        let has_syntax_errors = self.recovery.end_item();
        let size = self.ast.counts.exprs - self.exprs_before_item;
        self.exprs_before_item = self.ast.counts.exprs;
        let item = self.keep(Item { id, attributes, name, kind, has_syntax_errors, size });
        self.ast.items.push(item);
        self.ast.top_level.push(item);
    }
}
