//! Lays out closures. Braces around one expression are dropped where it fits on the line, and added where it does
//! not.

use super::blocks::in_braces;
use super::room::{Room, TAB, Text};
use super::{Layout, Place};
use crate::node::{Node, Prefix, lone_expression};

impl Layout {
    pub fn closure(
        &mut self,
        head: &str,
        has_result: bool,
        body: &Node,
        room: Room,
    ) -> Option<String> {
        let rest = room.after(head.width() + 1)?;
        let text = match body {
            Node::Block(_) if has_result => self.node(body, rest)?,
            Node::Block(_) => {
                let inner = without_braces(body);
                let text = if needs_braces(inner) {
                    self.with_braces(inner, rest)
                } else {
                    self.bare(inner, rest)
                };
                text.or_else(|| self.node(body, rest))?
            }
            _ => self.bare(body, rest).or_else(|| self.with_braces(body, rest))?,
        };
        Some(format!("{head} {text}"))
    }

    /// A closure that is the last argument of a call, and begins on the call's line.
    pub fn last_closure(
        &mut self,
        head: &str,
        has_result: bool,
        body: &Node,
        room: Room,
    ) -> Option<String> {
        let (inner, rest) = (without_braces(body), room.after(head.width() + 1)?);
        if has_result || !needs_braces(inner) && !self.has_long_head(inner, rest) {
            return self.closure(head, has_result, body, room);
        }
        let on_one_line = self.bare(inner, rest).filter(|text| text.is_one_line());
        Some(format!("{head} {}", on_one_line.or_else(|| self.with_braces(inner, rest))?))
    }

    /// A body with no braces of its own.
    fn bare(&mut self, body: &Node, room: Room) -> Option<String> {
        let text = self.node(body, room)?;
        let brings_braces =
            matches!(body.core(), Node::Match { .. } | Node::Block(_) | Node::Struct { .. });
        (text.is_one_line() || brings_braces || !can_begin_block(body)).then_some(text)
    }

    fn with_braces(&mut self, body: &Node, room: Room) -> Option<String> {
        if !can_begin_block(body) {
            return None;
        }
        let keeps_chains_whole = std::mem::take(&mut self.keeps_chains_whole);
        let inner = self.statement(body, room.indent + TAB, Place::Operand);
        self.keeps_chains_whole = keeps_chains_whole;
        Some(in_braces(&inner?, room))
    }
}

/// The expression inside any number of blocks that hold nothing else.
pub fn without_braces<'n, 'a>(mut node: &'n Node<'a>) -> &'n Node<'a> {
    while let Node::Block(body) = node
        && let Some(inner) = lone_expression(body)
    {
        node = inner;
    }
    node
}

fn needs_braces(body: &Node) -> bool {
    matches!(body.core(), Node::Flow(_))
}

/// Whether an expression means the same at the start of a block. `if a { 1 } else { 2 } + 3` would be two
/// statements there, and neither a range nor a string can stand there.
fn can_begin_block(node: &Node) -> bool {
    let mut first = node;
    loop {
        first = match first {
            Node::Pair(_, ".." | "..=", _) | Node::Prefix(_, Prefix::Other, _) => return false,
            Node::Text(text, _) if text.starts_with('"') => return false,
            Node::Binary { first: left, .. }
            | Node::Pair(left, ..)
            | Node::Index { base: left, .. } => left,
            Node::Assign { left, .. } => left,
            Node::Chain { root, .. } => &root.node,
            _ => return std::ptr::eq(first, node) || !first.is_block_like(),
        };
    }
}
