//! `--show structured`: the structurizer's result as nested pseudo-code.

use crate::subject::Flow;

/// The structured tree of one function, and a line for each loop that has an idle exit.
pub fn show(flow: &Flow) -> String {
    let text = flow.tree.to_string();
    // The tree knows a block by its number alone, and writes it as `b7`. Each such word is replaced
    // with the block's name.
    let pieces = text.split_inclusive([' ', ':', '\n']).flat_map(|piece| {
        let (word, end) = piece.split_at(piece.len() - 1);
        let number = word.strip_prefix('b').and_then(|digits| digits.parse::<usize>().ok());
        [number.map_or(word, |number| &flow.blocks[number].name), end]
    });
    let mut shown: String = pieces.collect();
    for &header in &flow.idle_exits {
        let header = &flow[header].name;
        shown +=
            &format!("the loop of {header} begins with an exit that no lane takes (idle-exits)\n");
    }
    shown
}
