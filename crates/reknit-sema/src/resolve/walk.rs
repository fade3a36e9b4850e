//! The resolver's walk over statements and expressions: which nodes open a scope, which declare a
//! name, and in which namespace each use of a name is looked up.

use reknit_syntax::ast::{
    Block, Closure, Expr, ExprKind, For, ItemKind, Label, Let, Par, Stmt, StmtKind,
};

use super::paths::TYPE;
use super::patterns::Position;
use super::{Definition, ItemInfo, Namespace, Resolver};

impl<'a> Resolver<'a, '_> {
    /// Resolves an expression that is evaluated at compile time.
    pub(super) fn constant(&mut self, expr: &'a Expr<'a>) {
        if !matches!(expr.kind, ExprKind::Int { .. }) {
            self.in_body(None, |this| this.expr(expr));
        }
    }

    #[inline]
    pub(super) fn expr(&mut self, expr: &'a Expr<'a>) {
        // Half of all expressions are leaves, which are not worth a call.
        match expr.kind {
            ExprKind::Path(path) => self.value_path(path),
            ExprKind::Int { .. } | ExprKind::Float { .. } => {}
            _ => self.labelled_expr(expr, &[]),
        }
    }

    /// Resolves an expression that stands after these labels.
    fn labelled_expr(&mut self, expr: &'a Expr<'a>, labels: &'a [Label]) {
        match expr.kind {
            ExprKind::Path(path) => self.value_path(path),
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
                    self.guarded(Some(condition), then);
                    rest = otherwise;
                }
                if let Some(last) = rest {
                    self.expr(last);
                }
            }
            ExprKind::Block(block) if labels.is_empty() => self.block(expr, block),
            ExprKind::Block(block) => {
                self.in_breakable(expr, labels, |this| this.block(expr, block))
            }
            ExprKind::Loop { condition, body } => {
                self.in_breakable(expr, labels, |this| this.guarded(condition, body));
            }
            ExprKind::For(parts) => self.for_loop(expr, labels, parts),
            ExprKind::Match { selector, arms } => {
                self.expr(selector);
                for arm in arms {
                    self.in_scope(|this| {
                        this.patterns([arm.pattern], Position::Test);
                        this.guarded(arm.guard, arm.body);
                    });
                }
            }
            ExprKind::Let { pattern, value } => {
                self.expr(value);
                self.patterns([pattern], Position::Test);
            }
            ExprKind::Matches { value, pattern } => {
                self.expr(value);
                self.in_scope(|this| this.patterns([pattern], Position::Test));
            }
            ExprKind::Closure(closure) => self.closure(closure),
            ExprKind::Call { callee: &Expr { kind: ExprKind::Path(path), .. }, args } => {
                self.called_path(path);
                for arg in args {
                    self.expr(arg);
                }
            }
            ExprKind::Assign { op: None, place, value } => {
                self.assigned(place);
                self.expr(value);
            }
            _ => {
                self.own_names(expr);
                expr.kind.for_each_child(|child| self.expr(child));
            }
        }
    }

    /// Resolves what an expression names apart from its children.
    fn own_names(&mut self, expr: &'a Expr<'a>) {
        match expr.kind {
            ExprKind::Cast { ty, .. } | ExprKind::Vector { component: Some(ty), .. } => self.ty(ty),
            ExprKind::Struct(literal) => self.path(TYPE, literal.path),
            ExprKind::MethodCall { method, .. } => {
                for &arg in method.arg_list() {
                    self.generic_arg(arg);
                }
            }
            ExprKind::Repeat { len, .. } => self.constant(len),
            ExprKind::Break { label, .. } => self.resolve_break(expr, label, "break"),
            ExprKind::Continue(label) => self.resolve_break(expr, label, "continue"),
            ExprKind::Goto(label) => self.note_goto(expr, label),
            _ => {}
        }
    }

    /// Resolves the left side of `=`, in which `_` takes a value and drops it.
    fn assigned(&mut self, place: &'a Expr<'a>) {
        match place.kind {
            _ if place.is_underscore() => {}
            ExprKind::Tuple(_) | ExprKind::Array(_) | ExprKind::Struct(_) => {
                self.own_names(place);
                place.kind.for_each_child(|member| self.assigned(member));
            }
            _ => self.expr(place),
        }
    }

    /// Resolves a condition, and the code that runs if it holds. That sees the variables of its `let`s.
    fn guarded(&mut self, condition: Option<&'a Expr<'a>>, code: &'a Expr<'a>) {
        self.in_scope(|this| {
            match condition {
                Some(condition) if condition.has_let() => {
                    // From left to right, since each operand sees the variables of those before it.
                    let mut links = Vec::new();
                    let first = condition.split_condition(&mut links);
                    this.expr(first);
                    for link in links.into_iter().rev() {
                        this.expr(link.right);
                    }
                }
                Some(condition) => this.expr(condition),
                None => {}
            }
            this.expr(code);
        });
    }

    fn for_loop(&mut self, expr: &'a Expr<'a>, labels: &'a [Label], parts: &For<'a>) {
        // The head is evaluated before the loop begins.
        for place in parts.par.into_iter().flat_map(Par::places) {
            self.expr(place);
        }
        self.expr(parts.range);
        self.in_scope(|this| {
            this.patterns([parts.pattern], Position::Declaration);
            this.in_breakable(expr, labels, |this| this.expr(parts.body));
        });
    }

    /// A closure sees the variables around it, but not the labels or the loops.
    fn closure(&mut self, closure: &Closure<'a>) {
        for ty in closure.params.iter().filter_map(|param| param.ty).chain(closure.result) {
            self.ty(ty);
        }
        let outer_labels = std::mem::take(&mut self.body.labels);
        self.in_scope(|this| {
            this.patterns(closure.params.iter().map(|param| param.pattern), Position::Declaration);
            this.expr(closure.body);
        });
        self.resolve_gotos(closure.body);
        self.body.labels = outer_labels;
    }

    fn block(&mut self, expr: &Expr, block: Block<'a>) {
        let mut items = Vec::new();
        for statement in block.statements {
            if let StmtKind::Item(item) = statement.kind {
                items.push(item);
            }
        }
        let outer_scope = self.scope;
        if !items.is_empty() {
            self.scope = self.declare_block(&items);
            self.names.block_scopes.insert(expr.id, self.scope);
            self.check_imports(self.scope);
        }
        self.in_scope(|this| {
            for statement in block.statements {
                this.statement(statement);
            }
        });
        self.scope = outer_scope;
    }

    fn statement(&mut self, statement: &Stmt<'a>) {
        self.attributes(statement.marks.attributes);
        for &label in statement.marks.labels {
            self.declare_label(label);
        }
        match statement.kind {
            StmtKind::Empty => {}
            StmtKind::Let(Let { pattern, ty, value, otherwise }) => {
                if let Some(ty) = ty {
                    self.ty(ty);
                }
                // The value comes first, since `let x = x + 1;` names an earlier `x`.
                for expr in value.into_iter().chain(otherwise) {
                    self.expr(expr);
                }
                let position =
                    if otherwise.is_some() { Position::Test } else { Position::Declaration };
                self.patterns([pattern], position);
            }
            StmtKind::Shared { pattern, ty } => {
                self.ty(ty);
                self.patterns([pattern], Position::Declaration);
            }
            StmtKind::Item(item) => {
                let is_constant = matches!(item.kind, ItemKind::Const { .. });
                let parent = if is_constant { self.item.map(|outer| outer.id) } else { None };
                self.item(item, ItemInfo { scope: self.scope, parent, position: 0 });
                if is_constant {
                    self.named_items.extend(&self.names.dependencies[item.id]);
                    self.locals.declare(
                        Namespace::Value,
                        item.name.symbol,
                        Definition::Item(item.id),
                    );
                }
            }
            StmtKind::Expr(expr) => self.labelled_expr(expr, statement.marks.labels),
            StmtKind::Error { declared } => {
                for name in declared {
                    self.locals.declare(Namespace::Value, name.symbol, Definition::Error);
                }
            }
        }
    }
}
