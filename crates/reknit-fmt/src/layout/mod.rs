//! Chooses the line breaks. Each node is asked for its text in some [`Room`], and gives none if it cannot fit there.
//! Its parent may then ask again with other room, as on the next line, and compare the answers.
//!
//! A text's first line has no indentation, since the parent places it. Its other lines have theirs.

mod blocks;
mod chains;
mod closures;
mod control;
mod items;
mod lists;
mod operators;
mod room;

use rustc_hash::FxHashMap;

use self::room::{Room, Text};
use crate::node::{Entry, Node};

/// The text of a whole file.
pub fn file(entries: &[Entry]) -> String {
    let text = Layout::default().lines(entries, 0);
    if text.is_empty() { text } else { text + "\n" }
}

/// Where an expression stands. As a statement, a block or an `if` never stands on one line.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Statement,
    Operand,
}

#[derive(Default)]
struct Layout {
    /// Whether a chain may not be broken, because it is the last argument of a call that is to stay on its line.
    keeps_chains_whole: bool,
    /// The answers so far. Without them, the time would double with each level of nesting.
    known: FxHashMap<Question, Option<String>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Question {
    /// The address of a node.
    node: usize,
    room: Room,
    place: Place,
    keeps_chains_whole: bool,
}

impl Layout {
    fn node(&mut self, node: &Node, room: Room) -> Option<String> {
        self.placed(node, room, Place::Operand)
    }

    fn placed(&mut self, node: &Node, room: Room, place: Place) -> Option<String> {
        if let Node::Text(text, _) = node {
            return (text.width() <= room.width).then(|| text.clone());
        }
        let question = Question {
            node: std::ptr::from_ref(node).addr(),
            room,
            place,
            keeps_chains_whole: self.keeps_chains_whole,
        };
        if let Some(answer) = self.known.get(&question) {
            return answer.clone();
        }
        let answer = self.work_out(node, room, place);
        self.known.insert(question, answer.clone());
        answer
    }

    fn work_out(&mut self, node: &Node, room: Room, place: Place) -> Option<String> {
        match node {
            Node::Text(text, _) => Some(text.clone()),
            Node::Comment(text) | Node::Verbatim(text) => Some((*text).into()),
            Node::Prefix(prefix, kind, inner) => {
                let place =
                    if *kind == crate::node::Prefix::Marks { place } else { Place::Operand };
                Some(format!("{prefix}{}", self.placed(inner, room.after(prefix.width())?, place)?))
            }
            Node::Suffix(inner, suffix) => {
                Some(self.placed(inner, room.before(suffix.len())?, Place::Statement)? + suffix)
            }
            Node::Enclosed(open, inner, close) => {
                let inner = self.node(inner, room.after(open.len())?.before(close.len())?)?;
                Some(format!("{open}{inner}{close}"))
            }
            Node::List(list) => self.list(list, room),
            Node::Struct { path, fields } => self.struct_fields(path, fields, room),
            Node::Field(name, value) => self.field(name, value, room),
            Node::Chain { root, links } => self.chain(root, links, room),
            Node::Binary { first, rest } => self.binary(first, rest, room),
            Node::Pair(left, between, right) => self.pair(left, between, right, room),
            Node::Index { base, index } => self.index(base, index, room),
            Node::Assign { left, sign, right } => self.assign(left, sign, right, room),
            Node::LetElse(declaration, otherwise) => self.let_else(declaration, otherwise, room),
            Node::Alternatives(alternatives) => self.alternatives(alternatives, room),
            Node::Block(body) => Some(self.block(body, room, place)),
            Node::Flow(branches) => self.flow(branches, room, place),
            Node::Match { selector, arms } => self.match_expr(selector, arms, room),
            Node::Arm { pattern, guard, body } => self.arm(pattern, guard.as_deref(), body, room),
            Node::Closure { head, has_result, body } => self.closure(head, *has_result, body, room),
            Node::Item(item) => self.item(item, room, true),
            Node::Use(visibility, tree) => {
                let head = format!("{visibility}use ");
                Some(format!(
                    "{head}{};",
                    items::use_tree(tree, room.after(head.len())?.before(1)?)
                ))
            }
        }
    }
}
