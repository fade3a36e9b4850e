//! Lays out what has a line for each entry: blocks, fields, arms, and any list that is too long for one line.

use super::room::{LINE, Room, TAB, Text};
use super::{Layout, Place};
use crate::node::{Entry, Node, lone_expression};

impl Layout {
    /// Statements or items. The first line has no indentation.
    pub fn lines(&mut self, entries: &[Entry], indent: usize) -> String {
        let keeps_chains_whole = std::mem::take(&mut self.keeps_chains_whole);
        let last = entries.iter().rposition(|entry| !entry.is_remark());
        let mut text = String::new();
        for (position, entry) in entries.iter().enumerate() {
            if position > 0 {
                let follows_attribute =
                    entries[position - 1].is_remark() && !entries[position - 1].has_comment();
                let keeps_gap =
                    !follows_attribute || entries[position - 1].source.starts_with("#!");
                text += if entry.follows_blank_line && keeps_gap { "\n" } else { "" };
                text += &Room::line(indent).new_line();
            }
            let place = if Some(position) == last { Place::Operand } else { Place::Statement };
            text +=
                &self.statement(&entry.node, indent, place).unwrap_or_else(|| entry.source.into());
            for comment in &entry.trailing {
                text += &format!(" {comment}");
            }
        }
        self.keeps_chains_whole = keeps_chains_whole;
        text
    }

    /// A jump gets a `;` even at the end of a block.
    pub fn statement(&mut self, node: &Node, indent: usize, place: Place) -> Option<String> {
        let end = if node.is_jump() { ";" } else { "" };
        Some(self.placed(node, Room::line(indent).before(end.len())?, place)? + end)
    }

    /// A block that has its lines inside, or none.
    pub fn open_block(&mut self, body: &[Entry], room: Room) -> String {
        if body.is_empty() {
            return format!("{{{}}}", room.new_line());
        }
        in_braces(&self.lines(body, room.indent + TAB), room)
    }

    pub fn block(&mut self, body: &[Entry], room: Room, place: Place) -> String {
        if body.is_empty() {
            return "{}".into();
        }
        let on_one_line =
            if place == Place::Operand { self.one_line_block(body, room) } else { None };
        on_one_line.unwrap_or_else(|| self.open_block(body, room))
    }

    /// `{ expression }`.
    pub fn one_line_block(&mut self, body: &[Entry], room: Room) -> Option<String> {
        let inner = self.placed(lone_expression(body)?, room, Place::Statement)?;
        (inner.is_one_line() && inner.width() + 4 <= room.width).then(|| format!("{{ {inner} }}"))
    }

    /// The text of each entry, for a line of its own with a comma after it.
    pub fn each(&mut self, entries: &[Entry], room: Room) -> Option<Vec<String>> {
        entries.iter().map(|entry| self.node(&entry.node, room.nested().before(1)?)).collect()
    }
}

/// `{`, some lines one level further in, and `}`.
pub fn in_braces(lines: &str, room: Room) -> String {
    format!("{{{}{lines}{}}}", room.nested().new_line(), room.new_line())
}

/// What [`column`] puts between entries.
#[derive(Clone, Copy)]
pub struct Separators {
    pub commas: bool,
    pub last_comma: bool,
    pub blank_lines: bool,
}

/// The `texts` of some entries, one below another and one level further in than `room`.
pub fn column(
    entries: &[Entry],
    mut texts: Vec<String>,
    room: Room,
    separators: Separators,
) -> String {
    let last = entries.iter().rposition(|entry| !entry.is_remark());
    for (position, (entry, text)) in entries.iter().zip(&mut texts).enumerate() {
        let has_comma =
            if Some(position) == last { separators.last_comma } else { separators.commas };
        if has_comma && !entry.is_remark() {
            text.push(',');
        }
    }
    let nested = room.nested();
    // Trailing comments on neighbouring lines begin in one column, where they fit.
    let is_aligned =
        |position: usize| !entries[position].trailing.is_empty() && texts[position].is_one_line();
    let mut aligned_width = 0;
    let mut out = String::new();
    for (position, (entry, text)) in entries.iter().zip(&texts).enumerate() {
        let has_gap = entry.follows_blank_line && (separators.blank_lines || entry.is_remark());
        if position > 0 {
            out += if has_gap { "\n" } else { "" };
            out += &nested.new_line();
        }
        out += text;
        if position == 0 || !is_aligned(position - 1) || has_gap {
            let continues = |&later: &usize| {
                is_aligned(later) && (later == position || !entries[later].follows_blank_line)
            };
            aligned_width = (position..entries.len())
                .take_while(continues)
                .map(|each| texts[each].width())
                .max()
                .unwrap_or(0);
        }
        let comments = entry.trailing.join(" ");
        if is_aligned(position) && nested.indent + aligned_width + 1 + comments.width() <= LINE {
            out += &" ".repeat(aligned_width.saturating_sub(text.width()));
        }
        if !comments.is_empty() {
            out += &format!(" {comments}");
        }
    }
    out
}
