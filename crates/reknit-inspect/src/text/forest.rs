//! A forest of loops or regions as indented text.

use reknit_cfg::{Block, Loop, LoopKind, Loops};

use crate::subject::{Flow, printable};

/// Titled lists. An empty one is not shown.
pub type Rows = Vec<(&'static str, Vec<String>)>;

/// Shows the function, and then each `noun` of the forest, outermost first. `rows` describes one,
/// given those of its blocks that are in none inside it.
pub fn show(
    flow: &Flow,
    forest: &Loops,
    noun: &str,
    rows: impl Fn(Option<Loop>, &[Block]) -> Rows,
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
    while let Some((node, depth)) = stack.pop() {
        let mut rows = rows(node, &blocks[number(node)]);
        if let Some(id) = node {
            let place = flow[forest.header(id)].place.as_deref();
            let place = place.map(|place| format!(" at {}", printable(place))).unwrap_or_default();
            out += &format!("{}{}{place}\n", "    ".repeat(depth - 1), title(forest, id, noun));
            rows.insert(0, ("entries", flow.names(forest.entries(id).iter().copied())));
            let edge = |&(from, to): &(Block, Block)| flow.names([from, to]).join(" -> ");
            rows.push(("exits", exits[id.index()].iter().map(edge).collect()));
        }
        for (title, words) in rows.into_iter().filter(|row| !row.1.is_empty()) {
            out += &format!("{}{title}: {}\n", "    ".repeat(depth), words.join(", "));
        }
        let inner = &mut children[number(node)];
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
