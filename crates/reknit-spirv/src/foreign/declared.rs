//! Reads convergence from the loop merges that a function has, however few or wrong they are.
//!
//! A block is in a declared loop if every path to it has passed the header, and has not since
//! reached the merge block. Selection merges add nothing: lanes meet as early as they can anyway.

use reknit_cfg::{Block, Cfg, MAX_LOOP_DEPTH};

use super::function::{Body, Merge};

/// Gives each block the header of the innermost declared loop that it is in.
pub(super) fn mark_loops(body: &mut Body) {
    if !body.blocks.iter().any(|block| block.merge.is_some_and(|merge| merge.next.is_some())) {
        return;
    }
    let cfg = Cfg::new(body);
    // The loop that each block's branch is in, and how many loops are around that branch.
    let mut open = vec![(None::<Block>, 0); body.blocks.len()];
    for &block in cfg.order() {
        let depth = |header: Option<Block>| header.map_or(0, |header| open[header.index()].1);
        let outer = |header: Option<Block>| body[header?].within;
        let earlier =
            cfg.predecessors(block).iter().filter(|&&from| cfg.rank(from) < cfg.rank(block));
        let common = earlier.map(|from| open[from.index()].0).reduce(|mut a, mut b| {
            while a != b {
                (a, b) = if depth(a) > depth(b) { (outer(a), b) } else { (a, outer(b)) };
            }
            a
        });
        let mut within = common.flatten();
        for header in std::iter::successors(within, |&header| body[header].within) {
            match body[header].merge {
                Some(merge) if merge.block == block => within = body[header].within,
                Some(merge) if merge.next == Some(block) => within = Some(header),
                _ => {}
            }
        }
        let depth = depth(within);
        // A merge block that does not come after its header cannot be honoured.
        let opens = matches!(body[block].merge, Some(Merge { block: merge, next: Some(_) })
            if cfg.rank(merge) > cfg.rank(block) && depth < MAX_LOOP_DEPTH);
        open[block.index()] = if opens { (Some(block), depth + 1) } else { (within, depth) };
        body.blocks[block.index()].within = within;
    }
}
