//! Lays out what has commas between brackets. In order, a list tries to stand on one line, to do so with only its
//! last entry *overflowing* onto further lines, and to have a line for each entry.
//!
//! ```text
//! f(a, b)        f(a, |x| {        f(
//!                    g(x)              a,
//!                })                    b,
//!                                  )
//! ```

use super::Layout;
use super::blocks::{Separators, column, in_braces};
use super::room::{LINE, Room, TAB, Text};
use crate::node::{Entry, List, ListKind, Node, Prefix};

/// The most columns that the entries may take on one line, by the kind of list.
const ARGUMENTS_WIDTH: usize = 60;
const ATTRIBUTE_WIDTH: usize = 70;
const FIELDS_WIDTH: usize = 18;

/// Simple entries that are all as short as this fill their lines.
const SHORT_ENTRY: usize = 10;

impl Layout {
    pub fn list(&mut self, list: &List, room: Room) -> Option<String> {
        let List { head, brackets: (open, close), entries, .. } = list;
        let comma = if list.is_tuple_of_one() { "," } else { "" };
        let inside = room.after(head.width() + 1)?.before(1 + comma.len());
        let on_one_line = |inner: &str| Some(format!("{head}{open}{inner}{comma}{close}"));
        if entries.is_empty() {
            return inside.and(on_one_line(""));
        }
        let has_comments = entries.iter().any(Entry::has_comment);
        let most = match list.kind {
            ListKind::Patterns | ListKind::Generics if *open != "[" => LINE,
            ListKind::Attribute if head == "derive" => LINE,
            ListKind::Attribute => ATTRIBUTE_WIDTH,
            _ => ARGUMENTS_WIDTH,
        };
        if let Some(inside) = inside
            && !has_comments
            && let Some(inner) = self.overflowing(list, inside, most, room)
        {
            return on_one_line(&inner);
        }

        let texts = self.each(entries, room)?;
        let joined = texts.join(", ");
        let limit = inside.map_or(0, |inside| {
            if entries.len() == 1 { inside.width } else { inside.width.min(most) }
        });
        if !has_comments && joined.is_one_line() && joined.width() <= limit {
            return on_one_line(&joined);
        }
        // A macro may care whether it has a last comma.
        let last_comma = !matches!(list.kind, ListKind::Macro | ListKind::Attribute)
            || list.has_last_comma
            || head == "derive";
        let lines = match compact(list, &texts, room.nested()) {
            Some(lines) if !has_comments => lines + if last_comma { "," } else { "" },
            _ => column(
                entries,
                texts,
                room,
                Separators { commas: true, last_comma, blank_lines: false },
            ),
        };
        Some(format!("{head}{open}{}{lines}{}{close}", room.nested().new_line(), room.new_line()))
    }

    /// The entries from the list's own line on, if the last may go on below. `inside` is the room between the
    /// brackets, of which the entries' first line may take `most` columns.
    fn overflowing(
        &mut self,
        list: &List,
        inside: Room,
        most: usize,
        room: Room,
    ) -> Option<String> {
        let (last, others) = list.entries.split_last()?;
        let last = &last.node;
        // A line of its own would not move the one argument of `f(…)` to the left.
        let has_values =
            !matches!(list.kind, ListKind::Types | ListKind::Patterns | ListKind::Generics);
        let has_short_head = others.is_empty() && has_values && list.head.len() < TAB;
        if !has_short_head && !may_overflow(last, others.is_empty(), list.kind) {
            return None;
        }
        let mut text = String::new();
        for other in self.each(others, room)? {
            text += &format!("{other}, ");
        }
        let limited = Room { width: inside.width.min(most), ..inside };
        let last_room = if others.is_empty() && !last.core().is_call() {
            inside
        } else {
            limited.after(text.width())?
        };

        let keeps_chains_whole = self.keeps_chains_whole;
        self.keeps_chains_whole |= !has_short_head && last.core().is_method_call();
        let overflowed = match last {
            Node::Closure { .. }
                if others.iter().any(|other| matches!(other.node, Node::Closure { .. })) =>
            {
                None
            }
            Node::Closure { head, has_result, body } => {
                self.last_closure(head, *has_result, body, last_room)
            }
            _ if self.has_long_head(last, last_room) => None,
            _ => self.node(last, last_room),
        };
        self.keeps_chains_whole = keeps_chains_whole;
        let overflowed = overflowed?;
        if !text.is_one_line() || text.width() + overflowed.first_line().width() > limited.width {
            return None;
        }
        // Rather than break a lone argument just once, keep it whole on a line of its own.
        if others.is_empty() && overflowed.lines().count() == 2 {
            let alone = self.node(last, room.nested().before(1)?);
            if alone.is_some_and(|alone| alone.is_one_line()) {
                return None;
            }
        }
        Some(text + &overflowed)
    }

    pub fn struct_fields(&mut self, path: &str, fields: &[Entry], room: Room) -> Option<String> {
        let inside = room.after(path.width() + 2)?.before(3);
        if fields.is_empty() {
            return Some(format!("{path} {{}}"));
        }
        let texts = self.each(fields, room)?;
        let joined = texts.join(", ");
        let most = inside.map_or(0, |inside| inside.width.min(FIELDS_WIDTH));
        if joined.is_one_line() && !fields.iter().any(Entry::has_comment) {
            if joined.width() <= most {
                return Some(format!("{path} {{ {joined} }}"));
            }
            // The fields of a pattern that only its `..` takes over the limit share a line.
            if joined.strip_suffix(", ..").is_some_and(|fields| fields.width() <= most) {
                return Some(format!("{path} {}", in_braces(&joined, room)));
            }
        }
        let last = fields.iter().zip(&texts).rfind(|(field, _)| !field.is_remark());
        let has_rest = last.is_some_and(|(field, _)| is_rest(&field.node));
        let lines = column(
            fields,
            texts,
            room,
            Separators { commas: true, last_comma: !has_rest, blank_lines: true },
        );
        Some(format!("{path} {}", in_braces(&lines, room)))
    }

    pub fn field(&mut self, name: &str, value: &Node, room: Room) -> Option<String> {
        match room.after(name.width()).and_then(|rest| self.node(value, rest)) {
            Some(value) => Some(format!("{name}{value}")),
            None => Some(format!(
                "{}{}{}",
                name.trim_end(),
                room.nested().new_line(),
                self.node(value, room.nested())?
            )),
        }
    }
}

/// Whether a field is `..` or `..base`, which no comma may follow.
fn is_rest(node: &Node) -> bool {
    match node {
        Node::Prefix(_, Prefix::Marks, inner) => is_rest(inner),
        Node::Text(text, _) | Node::Prefix(text, ..) => text == "..",
        _ => false,
    }
}

fn may_overflow(last: &Node, is_alone: bool, kind: ListKind) -> bool {
    match (last.core(), kind) {
        (Node::List(list), ListKind::Types | ListKind::Generics) => {
            is_alone && list.kind == ListKind::Types
        }
        (_, ListKind::Attribute) => false,
        (Node::Block(_) | Node::Closure { .. }, _) => true,
        (Node::List(list), _) => is_alone && list.kind != ListKind::Generics,
        (Node::Struct { .. } | Node::Flow(_) | Node::Match { .. }, _) => is_alone,
        (other, _) => is_alone && other.is_method_call(),
    }
}

/// The lines of a list whose entries are simple enough to share them.
fn compact(list: &List, texts: &[String], line: Room) -> Option<String> {
    let is_simple = list.entries.iter().all(|entry| entry.node.is_simple());
    let width = line.width.checked_sub(1)?;
    // The format of a macro has a line of its own, between one for its operands and one for its values.
    let operands = match list.head.as_str() {
        "assert!" | "debug_assert!" => Some(1),
        "assert_eq!" => Some(2),
        "unreachable!" | "print" => Some(0),
        _ => None,
    };
    if let Some(operands) = operands
        && texts.len() > operands
    {
        let mut groups = vec![
            texts[..operands].join(", "),
            texts[operands].clone(),
            texts[operands + 1..].join(", "),
        ];
        groups.retain(|group| !group.is_empty());
        let fits = groups.iter().all(|group| group.is_one_line() && group.width() <= width);
        return (is_simple && fits).then(|| groups.join(&format!(",{}", line.new_line())));
    }
    let has_values =
        matches!(list.kind, ListKind::Call | ListKind::Macro | ListKind::Array | ListKind::Tuple);
    let is_short = has_values && texts.iter().all(|text| text.len() <= SHORT_ENTRY);
    (is_simple && (is_short || list.head == "derive")).then(|| fill(texts, line, width))
}

/// As many entries on each line as fit in `width` with their commas.
pub fn fill(texts: &[String], line: Room, width: usize) -> String {
    let mut out = String::new();
    let mut taken = 0;
    for text in texts {
        if taken > 0 && taken + 1 + text.width() + 1 > width {
            out += &format!(",{}", line.new_line());
            taken = 0;
        } else if taken > 0 {
            out += ", ";
            taken += 1;
        }
        out += text;
        taken += text.width() + 1;
    }
    out
}
