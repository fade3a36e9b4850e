//! Lays out `if`, the loops, `match` and `let … else`.

use super::blocks::{Separators, column, in_braces};
use super::closures::without_braces;
use super::operators::is_better_below;
use super::room::{Room, TAB, Text};
use super::{Layout, Place};
use crate::node::{Branch, Entry, ListKind, Node, Prefix, lone_expression};

/// The most columns of an `if … else` or a `let … else` on one line.
const ONE_LINE_WIDTH: usize = 50;

impl Layout {
    pub fn flow(&mut self, branches: &[Branch], room: Room, place: Place) -> Option<String> {
        if place == Place::Operand
            && let Some(text) = self.if_else_on_one_line(branches, room)
        {
            return Some(text);
        }
        let mut text = String::new();
        for branch in branches {
            // An `else` follows the `} ` of the branch before it.
            let start = if text.is_empty() { room } else { Room::line(room.indent).after(2)? };
            let head = self.head(branch, start)?;
            let is_short = head.is_one_line() && head.width() + 2 <= start.to_line_end().width;
            let is_flush = head.ends_in_closers()
                && head.last_line().len() - head.last_line().trim_start().len() <= room.start();
            text += if text.is_empty() { "" } else { " " };
            text += &head;
            text += &if is_short || is_flush { " ".into() } else { room.new_line() };
            text += &if branches.len() == 1 && branch.body.is_empty() {
                "{}".into()
            } else {
                self.open_block(&branch.body, room)
            };
        }
        Some(text)
    }

    /// All of a branch before its brace.
    fn head(&mut self, branch: &Branch, room: Room) -> Option<String> {
        let room = room.to_line_end();
        let Some(head) = &branch.head else {
            return room.after(branch.keyword.len()).map(|_| branch.keyword.clone());
        };
        let mut text = format!(
            "{} {}",
            branch.keyword,
            self.node(head, room.after(branch.keyword.len() + 1)?)?
        );
        for clause in &branch.clauses {
            let rest = room.after(text.width() + 1).and_then(|rest| rest.before(2));
            let beside = match rest {
                Some(rest) if text.is_one_line() => self.node(clause, rest),
                _ => None,
            };
            match beside {
                Some(clause) if clause.is_one_line() => text += &format!(" {clause}"),
                _ => text += &(room.nested().new_line() + &self.node(clause, room.nested())?),
            }
        }
        Some(text)
    }

    /// Whether a node is an `if`, a loop or a `match` whose head takes several lines.
    pub fn has_long_head(&mut self, node: &Node, room: Room) -> bool {
        let head = match node {
            Node::Flow(branches) => self.head(&branches[0], room),
            Node::Match { selector, .. } => {
                room.after("match ".len() + 2).and_then(|rest| self.node(selector, rest))
            }
            _ => None,
        };
        head.is_some_and(|head| !head.is_one_line())
    }

    fn if_else_on_one_line(&mut self, branches: &[Branch], room: Room) -> Option<String> {
        let [then, otherwise @ Branch { head: None, .. }] = branches else { return None };
        let (yes, no) =
            (self.one_line_block(&then.body, room)?, self.one_line_block(&otherwise.body, room)?);
        let has_jump = [then, otherwise]
            .iter()
            .any(|branch| lone_expression(&branch.body).is_some_and(Node::is_jump));
        let text = format!("{} {yes} else {no}", self.head(then, room)?);
        (!has_jump && text.is_one_line() && text.width() <= room.width.min(ONE_LINE_WIDTH))
            .then_some(text)
    }

    pub fn let_else(
        &mut self,
        declaration: &Node,
        otherwise: &[Entry],
        room: Room,
    ) -> Option<String> {
        let mut text = self.node(declaration, room.before(1)?)?;
        let has_room = match text.is_one_line() {
            true => text.width() + " else {".len() <= room.width,
            false => {
                text.ends_in_closers()
                    && text.last_line().len() - text.last_line().trim_start().len() == room.indent
            }
        };
        text += &if has_room { " ".into() } else { room.new_line() };
        text += "else ";
        let rest = Room { width: room.width.min(ONE_LINE_WIDTH), ..room }.after(text.width() + 1);
        let short = match rest {
            Some(rest) if text.is_one_line() => self.one_line_block(otherwise, rest),
            _ => None,
        };
        Some(text + &short.unwrap_or_else(|| self.block(otherwise, room, Place::Statement)) + ";")
    }

    pub fn match_expr(&mut self, selector: &Node, arms: &[Entry], room: Room) -> Option<String> {
        let rest = room.to_line_end().after("match ".len())?;
        let selector = self.node(selector, rest)?;
        let has_room = selector.ends_in_closers()
            || selector.is_one_line() && selector.width() + 2 <= rest.width;
        let head =
            format!("match {selector}{}", if has_room { " ".into() } else { room.new_line() });
        if arms.is_empty() {
            return Some(head + "{}");
        }
        let keeps_chains_whole = std::mem::take(&mut self.keeps_chains_whole);
        let texts = arms
            .iter()
            .map(|arm| self.node(&arm.node, room.nested()).unwrap_or_else(|| arm.source.into()))
            .collect();
        self.keeps_chains_whole = keeps_chains_whole;
        // Each arm has its own comma, if it needs one.
        let lines = column(
            arms,
            texts,
            room,
            Separators { commas: false, last_comma: false, blank_lines: true },
        );
        Some(head + &in_braces(&lines, room))
    }

    pub fn arm(
        &mut self,
        pattern: &Node,
        guard: Option<&Node>,
        body: &Node,
        room: Room,
    ) -> Option<String> {
        let mut left = self.node(pattern, room.before(" => {".len())?)?;
        let mut has_guard_below = false;
        if let Some(guard) = guard {
            let taken = left.last_line().trim_start().width();
            let is_short = taken <= TAB;
            let rest = room.after(taken + " if ".len()).and_then(|rest| rest.before(" => {".len()));
            let beside = match rest {
                Some(rest) if is_short || left.is_one_line() => self.node(guard, rest),
                _ => None,
            };
            let text = match beside.filter(|guard| is_short || guard.is_one_line()) {
                Some(guard) => format!(" if {guard}"),
                None => {
                    let guard =
                        self.node(guard, room.nested().after("if ".len())?.before(" => {".len())?)?;
                    format!("{}if {guard}", room.nested().new_line())
                }
            };
            has_guard_below = !text.is_one_line();
            left += &text;
        }
        let rest = room.after(room.taken_by(&left) + " => ".len());
        Some(format!("{left} =>{}", self.arm_body(body, rest, room, has_guard_below)?))
    }

    /// What follows the `=>` of an arm in `room`. `rest` is what is left of that line.
    fn arm_body(
        &mut self,
        written: &Node,
        rest: Option<Room>,
        room: Room,
        has_guard_below: bool,
    ) -> Option<String> {
        let mut body = without_braces(written);
        if rest.is_some_and(|rest| self.has_long_head(body, rest)) {
            body = written;
        }
        let before_brace = if has_guard_below { room.new_line() } else { " ".into() };
        if let Node::Block(entries) = body {
            let before = if entries.is_empty() { " " } else { &before_brace };
            return Some(format!("{before}{}", self.block(entries, room, Place::Statement)));
        }
        let rest = if has_guard_below { None } else { rest.and_then(|rest| rest.before(1)) };
        let beside = rest.and_then(|rest| self.placed(body, rest, Place::Statement));
        if let Some(beside) = beside.as_ref().filter(|beside| beside.is_one_line()) {
            return Some(format!(" {beside},"));
        }
        let below = self.statement(body, room.indent + TAB, Place::Statement);
        match (beside, below) {
            (Some(beside), Some(below)) if may_hang(body) && !is_better_below(&beside, &below) => {
                Some(format!(" {beside},"))
            }
            (_, Some(below)) => Some(before_brace + &in_braces(&below, room)),
            (beside, None) => Some(format!(" {},", beside?)),
        }
    }
}

/// Whether the body of an arm may take several lines without braces around it.
fn may_hang(body: &Node) -> bool {
    match body.core() {
        Node::Flow(branches) => branches[0].head.is_none(),
        Node::List(list) => list.kind != ListKind::Generics,
        Node::Index { base, .. } => may_hang(base),
        Node::Match { .. } | Node::Block(_) | Node::Closure { .. } | Node::Struct { .. } => true,
        Node::Prefix(_, Prefix::Jump | Prefix::Other, _) => false,
        other => other.is_method_call(),
    }
}
