//! How deep a walk recurses that starts from a node. The builder works that out for each new node
//! from its children, and holds it to the limit of [`crate::nesting`].
//!
//! A leaf has depth 0, and any other node one more than its deepest child. Every walk takes a chain
//! of binary operators or of `else if`s by a loop, so the length of those does not count.

use crate::ast::*;

/// The depth of a node, while its children are added.
#[derive(Default)]
struct Depth(u16);

impl Depth {
    fn child(&mut self, depth: u16) {
        self.0 = self.0.max(depth.saturating_add(1));
    }

    fn exprs<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr<'a>>) {
        for expr in exprs {
            self.child(expr.depth);
        }
    }

    fn types<'a>(&mut self, types: impl IntoIterator<Item = &'a TypeExpr<'a>>) {
        for ty in types {
            self.child(ty.depth);
        }
    }

    fn path(&mut self, path: Path) {
        if let Some(root) = path.root {
            self.child(root.ty.depth);
            if let Some(as_trait) = root.as_trait {
                self.path(as_trait);
            }
        }
        for args in path.segments.iter().filter_map(|segment| segment.args) {
            self.child(args.depth);
        }
    }

    fn generic_arg(&mut self, arg: GenericArg) {
        match arg {
            GenericArg::Type(ty) | GenericArg::Binding { ty, .. } => self.child(ty.depth),
            GenericArg::Const(value) => self.child(value.depth),
        }
    }

    fn bounds(&mut self, bounds: &[Bound]) {
        for bound in bounds {
            self.path(bound.path);
            if let Some(signature) = bound.signature {
                self.types(signature.params.iter().copied().chain(signature.result));
            }
        }
    }

    fn attributes(&mut self, attributes: &[Attribute]) {
        self.exprs(attributes.iter().flat_map(|attribute| attribute.args).copied());
    }

    fn statement(&mut self, statement: &Stmt) {
        let mut inner = Self::default();
        match statement.kind {
            StmtKind::Empty | StmtKind::Error { .. } => {}
            StmtKind::Expr(expr) => inner.0 = expr.depth,
            StmtKind::Item(item) => inner.0 = item.depth,
            StmtKind::Let(Let { pattern, ty, value, otherwise }) => {
                inner.child(pattern.depth);
                inner.types(ty);
                inner.exprs(value);
                inner.exprs(otherwise);
            }
            StmtKind::Shared { ty, .. } => inner.child(ty.depth),
        }
        inner.attributes(statement.marks.attributes);
        self.child(inner.0);
    }
}

#[inline]
pub fn of_binary(left: &Expr, right: &Expr) -> u16 {
    let continues_chain = matches!(left.kind, ExprKind::Binary { .. });
    let through_left = if continues_chain { left.depth } else { left.depth.saturating_add(1) };
    through_left.max(right.depth.saturating_add(1))
}

pub fn of_expr(kind: &ExprKind) -> u16 {
    let mut depth = Depth::default();
    // First the kinds whose children count in their own way, and what the others have beside children.
    match *kind {
        ExprKind::Binary { left, right, .. } => return of_binary(left, right),
        ExprKind::If { condition, then, otherwise: Some(next) }
            if matches!(next.kind, ExprKind::If { .. }) =>
        {
            depth.exprs([condition, then]);
            return depth.0.max(next.depth);
        }
        ExprKind::Block(block) => {
            for statement in block.statements {
                depth.statement(statement);
            }
            return depth.0;
        }
        ExprKind::Path(path) | ExprKind::Struct(&StructLiteral { path, .. }) => depth.path(path),
        ExprKind::MethodCall { method: Segment { args: Some(args), .. }, .. } => {
            depth.child(args.depth);
        }
        ExprKind::Cast { ty, .. } | ExprKind::Vector { component: Some(ty), .. } => {
            depth.child(ty.depth);
        }
        ExprKind::Repeat { len, .. } => depth.child(len.depth),
        ExprKind::Let { pattern, .. }
        | ExprKind::Matches { pattern, .. }
        | ExprKind::For(&For { pattern, .. }) => depth.child(pattern.depth),
        ExprKind::Match { arms, .. } => {
            for arm in arms {
                depth.child(arm.pattern.depth);
            }
        }
        ExprKind::Closure(closure) => {
            for param in closure.params {
                depth.child(param.pattern.depth);
                depth.types(param.ty);
            }
            depth.types(closure.result);
        }
        _ => {}
    }
    kind.for_each_child(|child| depth.child(child.depth));
    depth.0
}

pub fn of_type(kind: &TypeKind) -> u16 {
    let mut depth = Depth::default();
    match *kind {
        TypeKind::Path(path) => depth.path(path),
        TypeKind::Vector { component, .. } => depth.types(component),
        TypeKind::Array { element, len } => depth.child(element.depth.max(len.depth)),
        TypeKind::Slice(inner) | TypeKind::Reference { referent: inner, .. } => {
            depth.types([inner])
        }
        TypeKind::Tuple(members) => depth.types(members.iter().copied()),
        TypeKind::Impl(param) => depth.bounds(param.bounds),
        TypeKind::Error => {}
    }
    depth.0
}

pub fn of_pattern(kind: &PatternKind) -> u16 {
    let mut depth = Depth::default();
    match *kind {
        PatternKind::Value(value) => depth.child(value.depth),
        PatternKind::Range(range) => depth.exprs(range.bounds()),
        PatternKind::TupleStruct { path, .. } | PatternKind::Struct { path, .. } => {
            depth.path(*path)
        }
        _ => {}
    }
    kind.for_each_child(|child| depth.child(child.depth));
    depth.0
}

pub fn of_generic_args(args: &[GenericArg]) -> u16 {
    let mut depth = Depth::default();
    for &arg in args {
        depth.generic_arg(arg);
    }
    depth.0
}

/// The depth that an item adds to the block that it stands in.
pub fn of_item(item: &Item) -> u16 {
    let mut depth = Depth::default();
    depth.attributes(item.attributes);
    for param in item.generics.params {
        depth.bounds(param.bounds);
        if let GenericKind::Const(ty) = param.kind {
            depth.child(ty.depth);
        }
        if let Some(default) = param.default {
            depth.generic_arg(default);
        }
    }
    for clause in item.generics.clauses {
        depth.child(clause.ty.depth);
        depth.bounds(clause.bounds);
    }
    for member in item.members() {
        depth.child(member.depth);
    }
    depth.types(item.fields().iter().flat_map(|fields| fields.list).map(|field| field.ty));
    match item.kind {
        ItemKind::Function(function) => {
            for param in function.params {
                depth.attributes(param.attributes);
                depth.child(param.pattern.depth.max(param.ty.depth));
            }
            depth.types(function.result);
            depth.exprs(function.body);
        }
        ItemKind::KernelInstance(path) => depth.path(path),
        ItemKind::Variant { discriminant, .. } => depth.exprs(discriminant),
        ItemKind::Const { ty, value, .. } => {
            depth.child(ty.depth);
            depth.exprs(value);
        }
        ItemKind::Override { ty, default } => depth.child(ty.depth.max(default.depth)),
        ItemKind::Alias { bounds, ty } => {
            depth.bounds(bounds);
            depth.types(ty);
        }
        ItemKind::Impl { of_trait, ty, .. } => {
            depth.child(ty.depth);
            if let Some(path) = of_trait {
                depth.path(path);
            }
        }
        ItemKind::Struct(_)
        | ItemKind::Enum(_)
        | ItemKind::Trait(_)
        | ItemKind::Module(_)
        | ItemKind::Use(_) => {}
    }
    depth.0
}
