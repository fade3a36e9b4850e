//! Lays out `a.b().c`: on one line, on one line up to the arguments of the last call, or with a line for each link.

use super::Layout;
use super::room::{Room, TAB, Text};
use crate::node::{Link, Node};

/// The most columns that a chain of several links may take on one line.
const CHAIN_WIDTH: usize = 60;

impl Layout {
    pub fn chain(&mut self, root: &Link, all: &[Link], room: Room) -> Option<String> {
        let mut first = self.link(root, room)?;
        let mut ends_in_block = ends_in_block(&root.node, &first);
        // A root that is no wider than the indentation keeps the next link on its line.
        let mut links = all;
        while let [next, rest @ ..] = links
            && first.width() + room.offset <= TAB
            && let Some(text) = self.link(next, room.after(first.width())?)
        {
            first += &text;
            ends_in_block = first.ends_in_closers();
            links = rest;
        }
        let Some((last, middle)) = links.split_last() else {
            return room.holds(&first).then_some(first);
        };

        let line = if ends_in_block { Room::line(room.indent) } else { room.nested() };
        let mut texts = vec![first];
        for link in middle {
            texts.push(self.link(link, line)?);
        }
        let most = if all.len() == 1 { room.width } else { room.width.min(CHAIN_WIDTH) };
        let (last, is_joined) = self.last_link(last, &texts, room, line, most)?;
        texts.push(last);
        if !is_joined && self.keeps_chains_whole {
            return None;
        }
        let text = texts.join(&if is_joined { String::new() } else { line.new_line() });
        room.holds(&text).then_some(text)
    }

    fn link(&mut self, link: &Link, room: Room) -> Option<String> {
        Some(self.node(&link.node, room.before(link.tries)?)? + &"?".repeat(link.tries))
    }

    /// The text of the last link, and whether the chain is joined on one line up to it. `line` is the room of a link
    /// on a line of its own, and `most` the columns of the joined line.
    fn last_link(
        &mut self,
        last: &Link,
        before: &[String],
        room: Room,
        line: Room,
        most: usize,
    ) -> Option<(String, bool)> {
        let taken = before.iter().map(|text| text.width()).sum::<usize>();
        let left = most.saturating_sub(taken + last.tries);
        let may_join = left > 0 && before.iter().all(|text| text.is_one_line());
        let joined =
            if may_join { room.after(taken).and_then(|rest| self.link(last, rest)) } else { None };
        let joined = joined.filter(|text| text.first_line().width() <= left);
        if let Some(joined) = joined.as_ref().filter(|joined| joined.lines().count() >= 5) {
            return Some((joined.clone(), true));
        }
        match (joined, line.before(room.reserved()).and_then(|line| self.link(last, line))) {
            (Some(joined), Some(apart)) if apart.lines().count() < joined.lines().count() => {
                Some((apart, false))
            }
            (Some(joined), _) => Some((joined, true)),
            (None, apart) => Some((apart?, false)),
        }
    }
}

/// Whether the text of a node ends in a bracket at the start of a line, so that the links need no indentation.
fn ends_in_block(node: &Node, text: &str) -> bool {
    match node {
        Node::List(_)
        | Node::Struct { .. }
        | Node::Block(_)
        | Node::Flow(_)
        | Node::Match { .. } => !text.is_one_line(),
        Node::Chain { .. } => node.is_method_call() && !text.is_one_line(),
        Node::Enclosed("(", inner, _)
        | Node::Prefix(_, _, inner)
        | Node::Index { index: inner, .. } => ends_in_block(inner, text),
        Node::Binary { rest, .. } => rest.last().is_some_and(|(_, last)| ends_in_block(last, text)),
        _ => false,
    }
}
