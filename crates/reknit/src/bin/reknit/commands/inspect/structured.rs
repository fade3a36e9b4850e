//! `--show structured`: the structurizer's result as nested pseudo-code.

use super::subject::Flow;

pub fn show(flow: &Flow) -> String {
    let text = reknit_cfg::structurize(&flow.cfg, &flow.regions).to_string();
    // The tree knows a block by its number alone, and writes it as `b7`.
    let pieces = text.split_inclusive([' ', ':', '\n']).flat_map(|piece| {
        let (word, end) = piece.split_at(piece.len() - 1);
        let number = word.strip_prefix('b').and_then(|digits| digits.parse::<usize>().ok());
        [number.map_or(word, |number| &flow.blocks[number].name), end]
    });
    pieces.collect()
}
