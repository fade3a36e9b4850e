//! Shows a forest of loops or of regions as indented text. The two views share this layout:
//!
//! ```text
//! loop at <place>
//!     entries: b1
//!     <the view's own rows>
//!     exits: b1 -> b4
//!     <the loops inside it>
//! ```

use reknit_cfg::{Block, Loop, LoopKind, Loops};

use crate::subject::{Flow, printable};

/// A line such as `blocks: b1, b2`. It is not shown if it has no items.
pub struct TitledList {
    pub title: &'static str,
    pub items: Vec<String>,
}

/// Shows the function as a whole, and then each loop of the forest before those inside it. `noun`
/// is what the view calls a loop. `rows` describes one, or the function for `None`, and is given
/// those of its blocks that are in no inner loop.
pub fn show(
    flow: &Flow,
    forest: &Loops,
    noun: &str,
    rows: impl Fn(Option<Loop>, &[Block]) -> Vec<TitledList>,
) -> String {
    // The whole function is number 0, and each loop is one past its own number.
    let number = |id: Option<Loop>| id.map_or(0, |id| id.index() + 1);
    let mut blocks = vec![Vec::new(); forest.iter().len() + 1];
    let mut children = vec![Vec::new(); blocks.len()];
    for &block in flow.cfg.order() {
        blocks[number(forest.innermost(block))].push(block);
    }
    for id in forest.iter() {
        children[number(forest.parent(id))].push(id);
    }
    let exits = forest.exits(&flow.cfg);

    let mut out = String::new();
    let mut stack = vec![(None, 0)];
    while let Some((current, depth)) = stack.pop() {
        let mut rows = rows(current, &blocks[number(current)]);
        if let Some(id) = current {
            let place = flow[forest.header(id)].place.as_deref();
            let place = place.map(|place| format!(" at {}", printable(place))).unwrap_or_default();
            out += &format!("{}{}{place}\n", "    ".repeat(depth - 1), title(forest, id, noun));
            let entries = flow.names(forest.entries(id).iter().copied());
            rows.insert(0, TitledList { title: "entries", items: entries });
            let edge = |&(from, to): &(Block, Block)| flow.names([from, to]).join(" -> ");
            let exits = exits[id.index()].iter().map(edge).collect();
            rows.push(TitledList { title: "exits", items: exits });
        }
        for TitledList { title, items } in rows {
            if !items.is_empty() {
                out += &format!("{}{title}: {}\n", "    ".repeat(depth), items.join(", "));
            }
        }
        // The inner loops are pushed in reverse, so that they are shown in the order of the graph.
        let inner = &mut children[number(current)];
        inner.sort_by_key(|&id| flow.cfg.rank(forest.header(id)));
        stack.extend(inner.iter().rev().map(|&id| (Some(id), depth + 1)));
    }
    out
}

/// The noun, with the kind of loop unless that is natural.
pub fn title(forest: &Loops, id: Loop, noun: &str) -> String {
    match forest.kind(id) {
        LoopKind::Natural => noun.into(),
        LoopKind::Irreducible => format!("irreducible {noun}"),
        LoopKind::Flattened => format!("flattened {noun}"),
    }
}
