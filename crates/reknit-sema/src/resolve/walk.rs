//! The resolver's walk over the tree: which nodes open a scope, which declare a name, and in which
//! namespace each use of a name is looked up.

use reknit_ir::Scalar;
use reknit_syntax::ast::{
    Attribute, Block, Expr, ExprKind, For, Item, ItemKind, Label, Name, Par, Path, Pattern,
    PatternKind, Segment, Stmt, StmtKind, Symbol, TypeExpr, TypeKind,
};
use reknit_syntax::{Diagnostic, MOST_SUGGESTIONS};

use super::{Declaration, Definition, Local, Namespace, Resolver, not_found};
use crate::built_ins::BuiltIn;

impl<'a> Resolver<'a, '_> {
    pub(super) fn item(&mut self, item: &'a Item<'a>) {
        self.attributes(item.attributes);
        match item.kind {
            ItemKind::Function(function) => {
                // The signature's constants, such as the length of an array, see no parameter.
                for param in function.params {
                    self.attributes(param.attributes);
                    self.ty(param.ty);
                }
                if let Some(result) = function.result {
                    self.ty(result);
                }
                self.in_body(Some(item), |this| {
                    for param in function.params {
                        this.bind(param.pattern);
                    }
                    this.expr(function.body);
                });
            }
            ItemKind::Struct(fields) => {
                for field in fields {
                    self.ty(field.ty);
                }
            }
            ItemKind::Const { ty, value, .. } | ItemKind::Override { ty, default: value } => {
                self.ty(ty);
                self.constant(value);
            }
        }
    }

    fn attributes(&mut self, attributes: &[Attribute<'a>]) {
        for &arg in attributes.iter().flat_map(|attribute| attribute.args) {
            self.constant(arg);
        }
    }

    /// Resolves an expression that is evaluated at compile time.
    pub(super) fn constant(&mut self, expr: &'a Expr<'a>) {
        self.in_body(None, |this| this.expr(expr));
    }

    fn ty(&mut self, ty: &TypeExpr<'a>) {
        match ty.kind {
            TypeKind::Path(path) | TypeKind::Vector { component: path, .. } => {
                self.path(Namespace::Type, path);
            }
            TypeKind::Array { element, len } => {
                self.ty(element);
                self.constant(len);
            }
            TypeKind::Slice(inner) | TypeKind::Reference { referent: inner, .. } => self.ty(inner),
        }
    }

    #[inline]
    fn expr(&mut self, expr: &'a Expr<'a>) {
        // Half of all expressions are leaves, which are not worth a call.
        match expr.kind {
            ExprKind::Path(path) => self.path(Namespace::Value, path),
            ExprKind::Int { .. } | ExprKind::Float { .. } => {}
            _ => self.labelled_expr(expr, &[]),
        }
    }

    /// Resolves an expression that stands after these labels.
    fn labelled_expr(&mut self, expr: &'a Expr<'a>, labels: &'a [Label]) {
        match expr.kind {
            ExprKind::Path(path) => self.path(Namespace::Value, path),
            ExprKind::Binary { .. } => {
                // By a loop, since a chain of operators may have any length.
                let mut rest = expr;
                while let ExprKind::Binary { left, right, .. } = rest.kind {
                    self.expr(right);
                    rest = left;
                }
                self.expr(rest);
            }
            ExprKind::If { .. } => {
                // So may a chain of `else if`s.
                let mut rest = Some(expr);
                while let Some(ExprKind::If { condition, then, otherwise }) = rest.map(|e| e.kind) {
                    self.expr(condition);
                    self.expr(then);
                    rest = otherwise;
                }
                if let Some(last) = rest {
                    self.expr(last);
                }
            }
            ExprKind::Block(block) if labels.is_empty() => self.block(block),
            ExprKind::Block(block) => self.in_breakable(expr, labels, |this| this.block(block)),
            ExprKind::Loop { .. } => self.in_breakable(expr, labels, |this| this.children(expr)),
            ExprKind::For(parts) => self.for_loop(expr, labels, parts),
            ExprKind::Match { selector, arms } => {
                self.expr(selector);
                for arm in arms {
                    self.in_scope(|this| {
                        this.arm_pattern(arm.pattern);
                        this.expr(arm.body);
                    });
                }
            }
            ExprKind::Assign { op: None, place, value } if place.is_underscore() => {
                self.expr(value)
            }
            _ => {
                self.own_names(expr);
                self.children(expr);
            }
        }
    }

    fn children(&mut self, expr: &Expr<'a>) {
        expr.kind.for_each_child(|child| self.expr(child));
    }

    /// Resolves what an expression names apart from its children.
    fn own_names(&mut self, expr: &'a Expr<'a>) {
        match expr.kind {
            ExprKind::Cast { ty, .. } => self.ty(ty),
            ExprKind::Call { callee, .. } => self.path(Namespace::Function, callee),
            ExprKind::Vector { component: Some(&path), .. } => self.path(Namespace::Type, path),
            ExprKind::Struct(literal) => self.path(Namespace::Type, literal.path),
            ExprKind::Repeat { len, .. } => self.constant(len),
            ExprKind::Break { label, .. } => self.resolve_break(expr, label, "break"),
            ExprKind::Continue(label) => self.resolve_break(expr, label, "continue"),
            ExprKind::Goto(label) => self.note_goto(expr, label),
            _ => {}
        }
    }

    fn for_loop(&mut self, expr: &'a Expr<'a>, labels: &'a [Label], parts: &For<'a>) {
        // The head is evaluated before the loop begins.
        for place in parts.par.into_iter().flat_map(Par::places) {
            self.expr(place);
        }
        self.expr(parts.range);
        self.in_scope(|this| {
            this.bind(parts.pattern);
            this.in_breakable(expr, labels, |this| this.expr(parts.body));
        });
    }

    fn block(&mut self, block: Block<'a>) {
        self.in_scope(|this| {
            for statement in block.statements {
                this.statement(statement);
            }
        });
    }

    fn statement(&mut self, statement: &Stmt<'a>) {
        self.attributes(statement.marks.attributes);
        for &label in statement.marks.labels {
            self.declare_label(label);
        }
        match statement.kind {
            StmtKind::Empty => {}
            StmtKind::Let { pattern, ty, value } => {
                if let Some(ty) = ty {
                    self.ty(ty);
                }
                // The value comes first, since `let x = x + 1;` names an earlier `x`.
                if let Some(value) = value {
                    self.expr(value);
                }
                self.bind(pattern);
            }
            StmtKind::Shared { pattern, ty } => {
                self.ty(ty);
                self.bind(pattern);
            }
            StmtKind::Item(item) => {
                self.item(item);
                self.scopes.declare(Namespace::of(item), item.name, Definition::Item(item.id));
            }
            StmtKind::Expr(expr) => self.labelled_expr(expr, statement.marks.labels),
            StmtKind::Error { declared } => {
                for &name in declared {
                    self.scopes.declare(Namespace::Value, name, Definition::Error);
                }
            }
        }
    }

    /// Declares the variable of a pattern that is a name.
    fn bind(&mut self, pattern: &Pattern) {
        let PatternKind::Name { segment: Segment { name, .. }, .. } = pattern.kind else {
            unreachable!("the grammar lets only a name be declared")
        };
        let local = self.names.locals.push(Declaration { name, number: self.body.local_count });
        self.body.local_count += 1;
        self.names.bindings[pattern.id] = Some(local);
        if name.symbol != Symbol::UNDERSCORE {
            self.scopes.declare(Namespace::Value, name, Definition::Local(local));
        }
    }

    fn arm_pattern(&mut self, pattern: &Pattern<'a>) {
        match pattern.kind {
            PatternKind::Name { segment, .. } if self.is_new_variable(segment.name) => {
                self.bind(pattern);
            }
            _ => self.constant_pattern(pattern),
        }
    }

    /// Whether a name that is the whole pattern of an arm declares a variable. As in Rust it does
    /// unless it names an item. One in capitals is taken for a misspelt constant.
    fn is_new_variable(&self, name: Name) -> bool {
        let is_item = self.names.items[name.symbol].is_some()
            || matches!(self.scopes.look_up(Namespace::Value, name), Some(Definition::Item(_)));
        !is_item && !self.ast.text(name).starts_with(char::is_uppercase)
    }

    /// Resolves a pattern that declares nothing.
    fn constant_pattern(&mut self, pattern: &Pattern<'a>) {
        match pattern.kind {
            PatternKind::Wildcard => {}
            PatternKind::Name { segment, .. } => self.segment(Namespace::Value, segment),
            PatternKind::Value(value) => self.expr(value),
            PatternKind::Range(range) => {
                for bound in range.bounds() {
                    self.expr(bound);
                }
            }
            PatternKind::Or(alternatives) => {
                for alternative in alternatives {
                    self.constant_pattern(alternative);
                }
            }
        }
    }

    #[inline]
    fn path(&mut self, namespace: Namespace, path: Path) {
        // A longer path begins with a type, and the checker finds the rest in that.
        let namespace = if path.segments.len() == 1 { namespace } else { Namespace::Type };
        self.segment(namespace, path.segments[0]);
    }

    fn segment(&mut self, namespace: Namespace, Segment { id, name }: Segment) {
        self.names.definitions[id] = match self.scopes.look_up(namespace, name) {
            Some(Definition::Local(local)) if local.as_u32() < self.body.first_local => {
                self.report_not_constant(name, local)
            }
            Some(Definition::Item(item)) => {
                self.named_items.push(item);
                Definition::Item(item)
            }
            Some(definition) => definition,
            None => self.built_in(namespace, name),
        };
    }

    /// Looks a name up in the outermost scope, and reports it if it is not there either.
    fn built_in(&mut self, namespace: Namespace, name: Name) -> Definition {
        let text = self.ast.text(name);
        let found = match namespace {
            Namespace::Value => None,
            Namespace::Function => BuiltIn::named(text).map(Definition::BuiltIn),
            Namespace::Type => Scalar::named(text).map(Definition::Scalar),
        };
        if found.is_none() && !self.ast.lost_names.contains(name.symbol) {
            let most = if self.diagnostics.len() < MOST_SUGGESTIONS { usize::MAX } else { 0 };
            let visible = self.scopes.symbols(namespace).take(most);
            let visible = visible.map(|symbol| self.ast.symbols[symbol]);
            self.diagnostics.push(not_found(self.ast, &self.names, name, namespace, visible));
        }
        found.unwrap_or(Definition::Error)
    }

    /// Reports that a constant expression names a variable from outside itself.
    #[cold]
    fn report_not_constant(&mut self, name: Name, local: Local) -> Definition {
        let message = format!("`{}` is not a constant", self.ast.text(name));
        let error = Diagnostic::error(name.span, message)
            .label("its value is needed at compile time")
            .also(self.names.locals[local].name.span, "this is a variable");
        self.diagnostics.push(error);
        Definition::Error
    }
}
