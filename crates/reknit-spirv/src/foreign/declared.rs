//! Reads convergence from the loop merges that a function has, however few or wrong they are.
//!
//! A block is in a declared loop if every path to it has passed the header, and has not since
//! reached the merge block. Selection merges add nothing: lanes meet as early as they can anyway.

use reknit_cfg::{Block, Cfg, MAX_LOOP_DEPTH};

use super::function::Body;

/// The declared loops that are around a block's branch. They are those around the block, and its
/// own if it is a header.
#[derive(Clone, Copy, Default)]
struct OpenLoops {
    /// The header of the innermost.
    innermost: Option<Block>,
    /// How many there are.
    depth: u32,
}

/// Gives each block the header of the innermost declared loop that it is in.
pub(super) fn mark_loops(body: &mut Body) {
    if !body.blocks.iter().any(|block| block.declares_loop()) {
        return;
    }
    let cfg = Cfg::new(body);
    let mut open = vec![OpenLoops::default(); body.blocks.len()];
    for &block in cfg.order() {
        let depth = |header: Option<Block>| header.map_or(0, |header| open[header.index()].depth);
        let outer = |header: Option<Block>| body[header?].within;
        // The innermost loop that is around two others: the deeper one steps out until they meet.
        let common_loop = |mut a: Option<Block>, mut b: Option<Block>| {
            while a != b {
                if depth(a) > depth(b) {
                    a = outer(a);
                } else {
                    b = outer(b);
                }
            }
            a
        };
        // The block starts out in the loops that are around all its predecessors, back edges aside.
        let earlier =
            cfg.predecessors(block).iter().filter(|&&from| cfg.rank(from) < cfg.rank(block));
        let common = earlier.map(|from| open[from.index()].innermost).reduce(common_loop).flatten();
        // A merge block ends its loop, and a continue target ends those inside its loop.
        let mut within = common;
        for header in std::iter::successors(common, |&header| body[header].within) {
            match body[header].merge {
                Some(merge) if merge.block == block => within = body[header].within,
                Some(merge) if merge.continue_target == Some(block) => within = Some(header),
                _ => {}
            }
        }
        let depth = depth(within);
        // A merge block that does not come after its header cannot be honoured.
        let opens_loop = body[block].declares_loop()
            && body[block].merge.is_some_and(|merge| cfg.rank(merge.block) > cfg.rank(block))
            && depth < MAX_LOOP_DEPTH;
        open[block.index()] = if opens_loop {
            OpenLoops { innermost: Some(block), depth: depth + 1 }
        } else {
            OpenLoops { innermost: within, depth }
        };
        body.blocks[block.index()].within = within;
    }
}
