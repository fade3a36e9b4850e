//! Finds the strongly connected components that [`Loops`](crate::Loops) makes its loops of.
//!
//! This is Tarjan's search in Pearce's form, which keeps one number for each block. The number
//! starts as the block's position on the stack of open blocks, and sinks to the least position
//! that the block can reach. A block whose number has not sunk when its search ends is the root
//! of a component, which consists of that block and all those above it on the stack.
//!
//! The search keeps its own stack of frames, so it does not recurse.

use crate::{Block, Cfg};

/// The number of a block that the search has not reached.
const UNSEEN: u32 = 0;
/// The number of a block whose component is complete. It is too large to lower any other.
const DONE: u32 = u32::MAX;

/// Room for any number of searches in one graph.
pub(crate) struct Components {
    /// For each block, [`UNSEEN`], [`DONE`], or the least position that it is known to reach.
    lowlink: Vec<u32>,
    /// The blocks that have been seen and are in no component yet. Positions here count from 1.
    open: Vec<Block>,
    /// The path from the root of the search to the block in hand.
    path: Vec<Frame>,
}

/// A block on the path of the depth-first search.
struct Frame {
    block: Block,
    /// Its own position among the open blocks.
    position: u32,
    /// How many of its edges have yet to be looked at.
    edges_left: u32,
}

impl Components {
    pub fn new(block_count: usize) -> Self {
        Self {
            lowlink: vec![UNSEEN; block_count],
            open: Vec::with_capacity(block_count),
            path: Vec::with_capacity(block_count.min(64)),
        }
    }

    /// The components among `blocks` that hold a cycle, by way of targets that `follow` accepts.
    pub fn cycles(
        &mut self,
        cfg: &Cfg,
        blocks: &[Block],
        follow: impl Fn(Block) -> bool,
    ) -> Vec<Vec<Block>> {
        for block in blocks {
            self.lowlink[block.index()] = UNSEEN;
        }
        let mut cycles = Vec::new();
        for &root in blocks {
            if self.lowlink[root.index()] == UNSEEN {
                self.enter(cfg, root);
            }
            while let Some(frame) = self.path.last_mut() {
                let Frame { block, position, edges_left } = *frame;
                // The last edge mostly leads on in the source, so the search stays in the cache.
                match cfg.successors(block)[..edges_left as usize].last() {
                    Some(&to) if !follow(to) => frame.edges_left -= 1,
                    // The edge stays, so the next arm sees it once the target has been searched.
                    Some(&to) if self.lowlink[to.index()] == UNSEEN => self.enter(cfg, to),
                    Some(&to) => {
                        frame.edges_left -= 1;
                        let least = self.lowlink[block.index()].min(self.lowlink[to.index()]);
                        self.lowlink[block.index()] = least;
                    }
                    None => {
                        self.path.pop();
                        if self.lowlink[block.index()] == position {
                            self.close(cfg, position, &follow, &mut cycles);
                        }
                    }
                }
            }
        }
        cycles
    }

    fn enter(&mut self, cfg: &Cfg, block: Block) {
        self.open.push(block);
        let position = self.open.len() as u32;
        self.lowlink[block.index()] = position;
        self.path.push(Frame { block, position, edges_left: cfg.successors(block).len() as u32 });
    }

    /// Takes the open blocks from a position on as one component, and adds it to `cycles` unless
    /// it is a single block with no edge to itself.
    fn close(
        &mut self,
        cfg: &Cfg,
        position: u32,
        follow: impl Fn(Block) -> bool,
        cycles: &mut Vec<Vec<Block>>,
    ) {
        let start = position as usize - 1;
        let members = &self.open[start..];
        for member in members {
            self.lowlink[member.index()] = DONE;
        }
        let has_cycle = match *members {
            [only] => follow(only) && cfg.successors(only).contains(&only),
            _ => true,
        };
        if has_cycle {
            cycles.push(members.to_vec());
        }
        self.open.truncate(start);
    }
}
