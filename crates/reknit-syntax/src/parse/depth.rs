//! How deep a walk recurses that starts from a node. The builder works that out for each new node
//! from its children, and holds it to the limit of [`crate::nesting`].
//!
//! A leaf has depth 0, and any other node one more than its deepest child. Every walk takes a chain
//! of binary operators or of `else if`s by a loop, so the length of those does not count.

use crate::ast::{Expr, ExprKind, ItemKind, Stmt, StmtKind, TypeKind};

/// The depth of a node with a child of this depth.
fn above(child: u16) -> u16 {
    child.saturating_add(1)
}

#[inline]
pub fn of_binary(left: &Expr, right: &Expr) -> u16 {
    let continues_chain = matches!(left.kind, ExprKind::Binary { .. });
    let through_left = if continues_chain { left.depth } else { above(left.depth) };
    through_left.max(above(right.depth))
}

pub fn of_expr(kind: &ExprKind) -> u16 {
    match *kind {
        ExprKind::Binary { left, right, .. } => of_binary(left, right),
        ExprKind::If { condition, then, otherwise: Some(next) }
            if matches!(next.kind, ExprKind::If { .. }) =>
        {
            above(condition.depth.max(then.depth)).max(next.depth)
        }
        ExprKind::Cast { value, ty } => above(value.depth.max(ty.depth)),
        ExprKind::Repeat { element, len } => above(element.depth.max(len.depth)),
        ExprKind::Block(block) => block.statements.iter().map(of_statement).max().map_or(0, above),
        _ => {
            let mut depth = 0;
            kind.for_each_child(|child| depth = depth.max(above(child.depth)));
            depth
        }
    }
}

pub fn of_type(kind: &TypeKind) -> u16 {
    match *kind {
        TypeKind::Path(_) | TypeKind::Vector { .. } => 0,
        TypeKind::Array { element, len } => above(element.depth.max(len.depth)),
        TypeKind::Slice(inner) | TypeKind::Reference { referent: inner, .. } => above(inner.depth),
    }
}

fn of_statement(statement: &Stmt) -> u16 {
    let mut depth = match statement.kind {
        StmtKind::Empty | StmtKind::Error { .. } => 0,
        StmtKind::Expr(expr) => expr.depth,
        StmtKind::Let { ty, value, .. } => {
            let deepest = ty.map(|ty| ty.depth).max(value.map(|value| value.depth));
            deepest.map_or(0, above)
        }
        StmtKind::Shared { ty, .. } => above(ty.depth),
        StmtKind::Item(item) => match item.kind {
            ItemKind::Const { ty, value, .. } => above(ty.depth.max(value.depth)),
            _ => unreachable!("the only item that can stand in a block is a constant"),
        },
    };
    for arg in statement.marks.attributes.iter().flat_map(|attribute| attribute.args) {
        depth = depth.max(above(arg.depth));
    }
    depth
}
