//! Lays out what has a sign between two sides. A line is broken before an operator, and after a `=`.

use super::Layout;
use super::room::{Room, TAB, Text};
use crate::node::{Atom, ListKind, Node, Prefix};

/// Simple alternatives that are all as short as this fill their lines.
const SHORT_PATTERN: usize = 20;

impl Layout {
    pub fn binary(&mut self, first: &Node, rest: &[(&str, Node)], room: Room) -> Option<String> {
        let line = room.nested().before(room.reserved())?;
        let mut text = self.node(first, room)?;
        if may_share_line(first, rest)
            && let Some(joined) = self.binary_on_one_line(&text, rest, room, line)
        {
            return Some(joined);
        }
        for (operator, operand) in rest {
            // A break after a very short operand would gain nothing.
            let start = if text.is_one_line() { room.start() } else { 0 };
            if start + text.last_line().width() <= line.start()
                && let Some(rest) = room.after(text.last_line().trim().width() + operator.len() + 2)
                && let Some(operand) = self.node(operand, rest)
            {
                text += &format!(" {operator} {operand}");
            } else {
                let operand = self.node(operand, line.after(operator.len() + 1)?)?;
                text += &format!("{}{operator} {operand}", line.new_line());
            }
        }
        Some(text)
    }

    /// The last operand may go on below if it is a block, or if little stands before it.
    fn binary_on_one_line(
        &mut self,
        first: &str,
        rest: &[(&str, Node)],
        room: Room,
        line: Room,
    ) -> Option<String> {
        let ((last_operator, last), middle) = rest.split_last()?;
        let mut text = first.to_owned();
        for (operator, operand) in middle {
            text +=
                &format!(" {operator} {}", self.node(operand, line.after(operator.len() + 1)?)?);
            room.after(text.width())?;
        }
        text += &format!(" {last_operator} ");
        if !text.is_one_line() {
            return None;
        }
        let last = self.node(last, room.after(text.width())?)?;
        let may_overflow = last.starts_with('{') || !last.starts_with('(') && text.len() <= TAB;
        let is_allowed = last.is_one_line() || may_overflow;
        text += &last;
        (is_allowed && room.holds(&text)).then_some(text)
    }

    pub fn pair(&mut self, left: &Node, between: &str, right: &Node, room: Room) -> Option<String> {
        let left = self.node(left, room.to_line_end())?;
        if let Some(rest) = room.after(left.last_line().width() + between.len())
            && let Some(right) = self.node(right, rest)
            && (right.is_one_line()
                || between == ": "
                || left.len() <= TAB
                || right.first_line().ends_with('{'))
        {
            return Some(format!("{left}{between}{right}"));
        }
        let line = room.nested().before(room.reserved())?;
        let (ends_line, begins_line) = if between.starts_with([';', ':']) {
            (between.trim_end(), "")
        } else {
            ("", between.trim_start())
        };
        let right = self.node(right, line.after(begins_line.len())?)?;
        Some(format!("{left}{ends_line}{}{begins_line}{right}", line.new_line()))
    }

    pub fn index(&mut self, base: &Node, index: &Node, room: Room) -> Option<String> {
        let base = self.node(base, room)?;
        let rest = match base.is_one_line() {
            true => room.after(base.width() + 1).and_then(|rest| rest.before(1)),
            false => Room::line(room.indent)
                .after(base.last_line().width() + 1)
                .and_then(|rest| rest.before(1 + room.reserved())),
        };
        let beside = rest.and_then(|rest| self.node(index, rest));
        if let Some(index) = beside.as_ref().filter(|index| index.is_one_line()) {
            return Some(format!("{base}[{index}]"));
        }
        let below = self.node(index, room.nested().after(1)?.before(1 + room.reserved())?);
        match (beside, below) {
            (beside, Some(below)) if beside.is_none() || below.is_one_line() => {
                Some(format!("{base}{}[{below}]", room.nested().new_line()))
            }
            (beside, _) => Some(format!("{base}[{}]", beside?)),
        }
    }

    pub fn assign(&mut self, left: &Node, sign: &str, right: &Node, room: Room) -> Option<String> {
        // The `=` of a `let` may stand in the last columns.
        let is_declaration = matches!(left, Node::Prefix(_, Prefix::Other, _));
        let left_room = if is_declaration { room } else { room.before(sign.len() + 1)? };
        let left = format!("{} {sign}", self.node(left, left_room)?);
        let taken = left.last_line().width()
            - if left.is_one_line() { 0 } else { room.indent.min(left.last_line().width()) };
        let beside = room.after(taken + 1).and_then(|rest| self.node(right, rest));
        if let Some(beside) = beside.as_ref().filter(|beside| beside.is_one_line()) {
            return Some(format!("{left} {beside}"));
        }
        let line = room.nested().before(room.reserved())?;
        match (beside, self.node(right, line)) {
            (Some(beside), Some(below))
                if !line.holds(&below) || !is_better_below(&beside, &below) =>
            {
                Some(format!("{left} {beside}"))
            }
            (_, Some(below)) => Some(format!("{left}{}{below}", line.new_line())),
            (beside, None) => Some(format!("{left} {}", beside?)),
        }
    }

    pub fn alternatives(&mut self, alternatives: &[Node], room: Room) -> Option<String> {
        let texts: Vec<String> =
            alternatives.iter().map(|each| self.node(each, room)).collect::<Option<_>>()?;
        let joined = texts.join(" | ");
        if joined.is_one_line() && joined.width() <= room.width {
            return Some(joined);
        }
        let fills = alternatives.iter().all(is_short_pattern)
            && texts.iter().all(|text| text.len() <= SHORT_PATTERN);
        let mut out = texts[0].clone();
        let mut taken = out.width();
        for text in &texts[1..] {
            if fills && taken + 3 + text.width() <= room.width {
                out += " ";
                taken += 1;
            } else {
                out += &room.new_line();
                taken = 0;
            }
            out += &format!("| {text}");
            taken += 2 + text.width();
        }
        Some(out)
    }
}

/// Whether a text that takes several lines beside a `=` or a `=>` is better on the next line.
pub fn is_better_below(beside: &str, below: &str) -> bool {
    let breaks_sooner =
        |bracket| beside.first_line().ends_with(bracket) && !below.first_line().ends_with(bracket);
    below.is_one_line()
        || beside.lines().count() > below.lines().count() + 1
        || ['(', '{', '['].into_iter().any(breaks_sooner)
}

/// A condition with a `let` has a line for each part, unless it is like `ready && let Some(x) = y`.
fn may_share_line(first: &Node, rest: &[(&str, Node)]) -> bool {
    let is_let = |node: &Node| matches!(node, Node::Assign { .. });
    let has_let = is_let(first) || rest.iter().any(|(_, operand)| is_let(operand));
    !has_let || rest.len() == 1 && matches!(first.core(), Node::Text(_, Atom::Name))
}

fn is_short_pattern(pattern: &Node) -> bool {
    match pattern.core() {
        Node::Text(_, atom) => *atom != Atom::Other,
        Node::List(list) => {
            let is_plain_variant = list.kind == ListKind::Patterns
                && !list.head.is_empty()
                && !list.head.contains("::");
            is_plain_variant && list.entries.len() <= 1
        }
        _ => false,
    }
}
