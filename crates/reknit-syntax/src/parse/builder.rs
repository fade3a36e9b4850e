//! What the grammar's rules call to make nodes. It puts each in the arena, gives it an id, and keeps
//! the tree within the limit of depth.
//!
//! The parser tells where a node is by two offsets, `start` and `end`, in the text of all sources.

use cranelift_entity::EntityRef;
use reknit_ir::Span;
use rustc_hash::FxHashMap;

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
    pub arena: &'a Arena,
    pub ast: Ast<'a>,
    pub interner: Interner<'a>,
    pub recovery: Recovery,
    /// The items of the file of each `mod name;`, by the span of that name.
    pub module_files: FxHashMap<Span, &'a [&'a Item<'a>]>,
    /// How many expressions there were when the last item ended.
    pub exprs_before_item: u32,
}

/// A path whose end the parser has not reached.
pub struct GrowingPath<'a> {
    root: Option<PathRoot<'a>>,
    segments: Vec<Segment<'a>>,
}

impl<'a> GrowingPath<'a> {
    /// Gives the last name its generic arguments.
    pub fn with(mut self, args: &'a GenericArgs<'a>) -> Self {
        if let Some(last) = self.segments.last_mut() {
            last.args = Some(args);
        }
        self
    }
}

/// One of the things that may stand before a statement, in any order.
#[derive(Clone, Copy)]
pub enum Mark<'a> {
    Label(Label),
    Attribute(Attribute<'a>),
}

/// Takes the next id of a kind from the count of those so far.
pub fn next_id<Id: EntityRef>(count: &mut u32) -> Id {
    *count += 1;
    Id::new(*count as usize - 1)
}

impl<'a> Builder<'a> {
    pub fn new(sources: &'a Sources, arena: &'a Arena) -> Self {
        Self {
            sources,
            file: Span::default(),
            arena,
            ast: Ast::default(),
            interner: Interner::new(arena),
            recovery: Recovery::default(),
            module_files: FxHashMap::default(),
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
        let symbol = self.interner.intern(self.sources.text(span(start, end)));
        Name { symbol, span: span(start, end) }
    }

    /// The name of a label, whose text leaves out the quote.
    pub fn label_name(&mut self, start: usize, end: usize) -> Name {
        Name { span: span(start, end), ..self.name(start + 1, end) }
    }

    pub fn segment(&mut self, name: Name) -> Segment<'a> {
        Segment { id: next_id(&mut self.ast.counts.segments), name, args: None }
    }

    /// The path that is one name.
    #[inline]
    pub fn path(&mut self, name: Name) -> Path<'a> {
        let segment = self.segment(name);
        Path { root: None, segments: self.keep([segment]) }
    }

    pub fn begin_path(&mut self, root: Option<PathRoot<'a>>, name: Name) -> GrowingPath<'a> {
        GrowingPath { root, segments: vec![self.segment(name)] }
    }

    pub fn extend_path(&mut self, mut path: GrowingPath<'a>, name: Name) -> GrowingPath<'a> {
        path.segments.push(self.segment(name));
        path
    }

    pub fn end_path(&self, GrowingPath { root, segments }: GrowingPath<'a>) -> Path<'a> {
        Path { root: root.map(|root| self.keep(root)), segments: self.list(&segments) }
    }

    pub fn generic_args(&self, list: &'a [GenericArg<'a>]) -> &'a GenericArgs<'a> {
        self.keep(GenericArgs { list, depth: depth::of_generic_args(list) })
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
        let path = self.path(name);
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

    /// `receiver.method(args)`.
    pub fn method_call(
        &mut self,
        start: usize,
        end: usize,
        receiver: &'a Expr,
        method: Segment<'a>,
        args: &[&'a Expr],
    ) -> &'a Expr<'a> {
        let all = self.arena.alloc_slice_fill_copy(args.len() + 1, receiver);
        all[1..].copy_from_slice(args);
        self.expr(start, end, ExprKind::MethodCall { method: self.keep(method), args: all })
    }

    pub fn closure(&mut self, start: usize, end: usize, closure: Closure<'a>) -> &'a Expr<'a> {
        self.expr(start, end, ExprKind::Closure(self.keep(closure)))
    }

    // ---- Types and patterns

    pub fn ty(&mut self, start: usize, end: usize, kind: TypeKind<'a>) -> &'a TypeExpr<'a> {
        let ty = TypeExpr { span: span(start, end), kind, depth: depth::of_type(&kind) };
        self.note_depth(ty.span, ty.depth);
        self.keep(ty)
    }

    pub fn pattern(&mut self, span: Span, kind: PatternKind<'a>) -> &'a Pattern<'a> {
        let id = next_id(&mut self.ast.counts.patterns);
        let depth = depth::of_pattern(&kind);
        self.note_depth(span, depth);
        self.keep(Pattern { id, span, kind, depth })
    }

    /// The pattern `name` or `name @ inner`, perhaps after `mut` or `ref`. Its span is the name's.
    pub fn name_pattern(
        &mut self,
        mode: BindingMode,
        name: Name,
        inner: Option<&'a Pattern>,
    ) -> &'a Pattern<'a> {
        if name.symbol == Symbol::UNDERSCORE && mode == BindingMode::Plain && inner.is_none() {
            return self.pattern(name.span, PatternKind::Wildcard);
        }
        self.variable_pattern(mode, name, inner)
    }

    /// The same, but even `_` counts as a name.
    pub fn variable_pattern(
        &mut self,
        mode: BindingMode,
        name: Name,
        inner: Option<&'a Pattern>,
    ) -> &'a Pattern<'a> {
        let segment = self.segment(name);
        self.pattern(name.span, PatternKind::Name { mode, segment, inner })
    }

    pub fn value_pattern(&mut self, value: &'a Expr) -> &'a Pattern<'a> {
        self.pattern(value.span, PatternKind::Value(value))
    }

    /// `(inner)`, which is `inner`. Only `(..)` is a tuple.
    pub fn parenthesized_pattern(&mut self, inner: &'a Pattern) -> &'a Pattern<'a> {
        if !inner.is_rest() {
            return inner;
        }
        self.pattern(inner.span, PatternKind::Tuple(self.list(&[inner])))
    }

    /// `&inner`, or with two `signs`, `&&inner`. A `mut` belongs to the last of them.
    pub fn reference_pattern(
        &mut self,
        span: Span,
        signs: u32,
        mutable: bool,
        inner: &'a Pattern,
    ) -> &'a Pattern<'a> {
        let inner = self.pattern(span, PatternKind::Reference { mutable, inner });
        if signs == 1 {
            return inner;
        }
        self.pattern(span, PatternKind::Reference { mutable: false, inner })
    }

    /// The pattern that takes what any of one or more alternatives takes.
    pub fn or_pattern(&mut self, written: &[&'a Pattern]) -> &'a Pattern<'a> {
        let [first, .., last] = *written else { return written[0] };
        let mut alternatives = Vec::new();
        for &pattern in written {
            match pattern.kind {
                PatternKind::Or(inner) => alternatives.extend(inner),
                _ => alternatives.push(pattern),
            }
        }
        self.pattern(first.span.to(last.span), PatternKind::Or(self.list(&alternatives)))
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

    /// Notes a `#![…]`, which holds for the whole file.
    pub fn inner_attribute(&mut self, attribute: Attribute<'a>) {
        self.ast.file_attributes.push((attribute, self.file));
    }
}
