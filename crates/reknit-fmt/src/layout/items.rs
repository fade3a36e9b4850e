//! Lays out the items that may have braces, and `use`.

use super::Layout;
use super::blocks::{Separators, column, in_braces};
use super::lists::fill;
use super::room::{Room, Text};
use crate::node::{Body, Entry, Item, Node, UseTree, flat_entries};

/// The most columns of a variant's named fields on one line.
const VARIANT_WIDTH: usize = 35;

const FIELDS: Separators = Separators { commas: true, last_comma: true, blank_lines: true };

impl Layout {
    /// Only if `may_be_short` may the fields of a variant stand on one line.
    pub fn item(&mut self, item: &Item, room: Room, may_be_short: bool) -> Option<String> {
        // The columns that must follow on the head's last line.
        let ending = match item.body {
            Body::None => ";".len(),
            _ if item.clauses.is_empty() => " {".len(),
            _ => 0,
        };
        let mut text = self.node(&item.head, room.before(ending)?)?;
        let mut has_broken_tail = false;
        if let Some(params) = &item.params {
            text += &self.params(params, item, &text, room, ending)?;
        }
        for piece in &item.tail {
            let beside = room.after(room.taken_by(&text)).and_then(|rest| self.node(piece, rest));
            match beside.filter(|piece| piece.is_one_line() || item.params.is_some()) {
                Some(piece) => text += &piece,
                None => {
                    let below = self.node(piece, room.nested())?;
                    let (sign, below) =
                        below.split_once(' ').expect("each piece begins with a space or a sign");
                    text += &format!("{sign}{}{below}", room.nested().new_line());
                    has_broken_tail = true;
                }
            }
        }
        if !item.clauses.is_empty() {
            let follows_bracket = !text.is_one_line() && text.last_line().trim_start() == ")";
            let separators = Separators { last_comma: !matches!(item.body, Body::None), ..FIELDS };
            let lines = column(&item.clauses, self.each(&item.clauses, room)?, room, separators);
            text += &if follows_bracket { " ".into() } else { room.new_line() };
            text += &format!("where{}{lines}", room.nested().new_line());
        }

        let is_brace_below =
            !item.clauses.is_empty() || has_broken_tail || room.taken_by(&text) + 2 > room.width;
        let gap = if is_brace_below { room.new_line() } else { " ".into() };
        let body = match &item.body {
            Body::None => return Some(text + ";"),
            Body::Lines(entries)
            | Body::Fields(entries)
            | Body::VariantFields(entries)
            | Body::Variants(entries)
                if entries.is_empty() =>
            {
                if text.is_one_line() && room.taken_by(&text) + 3 <= room.width {
                    "{}".into()
                } else {
                    self.open_block(&[], room)
                }
            }
            Body::Lines(entries) => self.open_block(entries, room),
            Body::VariantFields(fields)
                if may_be_short
                    && !fields.iter().any(Entry::is_remark)
                    && let Some(short) = flat_entries(fields)
                    && short.width()
                        <= VARIANT_WIDTH.min(room.width.saturating_sub(text.width() + 5)) =>
            {
                format!("{{ {short} }}")
            }
            Body::Fields(fields) | Body::VariantFields(fields) => {
                in_braces(&column(fields, self.each(fields, room)?, room, FIELDS), room)
            }
            Body::Variants(variants) => {
                in_braces(&column(variants, self.variants(variants, room)?, room, FIELDS), room)
            }
        };
        Some(text + &gap + &body)
    }

    /// The parentheses of a function, after its `head`.
    fn params(
        &mut self,
        params: &[Entry],
        item: &Item,
        head: &str,
        room: Room,
        ending: usize,
    ) -> Option<String> {
        let result = item.tail.first().map_or(Some(String::new()), Node::flat);
        if let Some(flat) = flat_entries(params)
            && let Some(result) = result
            && (params.is_empty()
                || head.is_one_line()
                    && head.width() + flat.width() + 2 + result.width() + ending <= room.width)
        {
            return Some(format!("({flat})"));
        }
        let lines = column(params, self.each(params, room)?, room, FIELDS);
        Some(format!("({}{lines}{})", room.nested().new_line(), room.new_line()))
    }

    /// If some variants take several lines, even by a comment above them, and some do not, all with named fields do.
    fn variants(&mut self, variants: &[Entry], room: Room) -> Option<Vec<String>> {
        let mut texts = self.each(variants, room)?;
        let mut are_long = Vec::new();
        for position in (0..variants.len()).filter(|&position| !variants[position].is_remark()) {
            let above = variants[..position].last().map_or("", |above| above.source);
            are_long.push(
                !texts[position].is_one_line()
                    || above.starts_with("///")
                    || above.starts_with("#["),
            );
        }
        if are_long.contains(&true) && are_long.contains(&false) {
            for (variant, text) in variants.iter().zip(&mut texts) {
                if let Node::Item(item) = &variant.node {
                    *text = self.item(item, room.nested().before(1)?, false)?;
                }
            }
        }
        Some(texts)
    }
}

/// A list stands on one line if it fits and holds no other. Otherwise plain names fill their lines.
pub fn use_tree(tree: &UseTree, room: Room) -> String {
    let mut text = tree.path.join("::");
    if let Some(name) = &tree.renamed {
        text += &format!(" as {name}");
    }
    let Some(list) = &tree.list else { return text };
    text += if tree.path.is_empty() { "" } else { "::" };
    let line = room.nested();
    let texts: Vec<String> =
        list.iter().map(|inner| use_tree(inner, line.before(1).unwrap_or(line))).collect();
    let has_inner_lists = list.iter().any(|inner| inner.list.is_some());
    let joined = texts.join(", ");
    if !has_inner_lists && text.width() + joined.width() + 2 <= room.width {
        return format!("{text}{{{joined}}}");
    }
    let runs = texts.chunk_by(|a, b| !has_inner_lists || !a.contains("::") && !b.contains("::"));
    let lines: Vec<String> = runs.map(|run| fill(run, line, line.width) + ",").collect();
    text + &in_braces(&lines.join(&line.new_line()), room)
}
