//! Tarjan's search for strongly connected components, in Pearce's one-array form, with no recursion.

use crate::{Block, Cfg};

/// Room for any number of searches in one graph.
pub(crate) struct Components {
    /// 0 before a block is seen; then the least number that it reaches; `u32::MAX` when done.
    number: Vec<u32>,
    open: Vec<Block>,
    /// Each block, its number, and how many of its edges are left.
    path: Vec<(Block, u32, u32)>,
}

impl Components {
    pub fn new(count: usize) -> Self {
        let (open, path) = (Vec::with_capacity(count), Vec::with_capacity(count.min(64)));
        Self { number: vec![0; count], open, path }
    }

    /// The components among `blocks` that hold a cycle, by way of targets that `follow` accepts.
    pub fn cycles(
        &mut self,
        cfg: &Cfg,
        blocks: &[Block],
        follow: impl Fn(Block) -> bool,
    ) -> Vec<Vec<Block>> {
        for block in blocks {
            self.number[block.index()] = 0;
        }
        let mut cycles = Vec::new();
        for &root in blocks {
            if self.number[root.index()] == 0 {
                self.enter(cfg, root);
            }
            while let Some(&mut (block, own, ref mut left)) = self.path.last_mut() {
                // The last edge mostly leads on in the source, so the search stays in the cache.
                match cfg.successors(block)[..*left as usize].last() {
                    Some(&to) if !follow(to) => *left -= 1,
                    Some(&to) if self.number[to.index()] == 0 => self.enter(cfg, to),
                    Some(&to) => {
                        *left -= 1;
                        let least = self.number[block.index()].min(self.number[to.index()]);
                        self.number[block.index()] = least;
                    }
                    None => {
                        self.path.pop();
                        if self.number[block.index()] == own {
                            let members = &self.open[own as usize - 1..];
                            for done in members {
                                self.number[done.index()] = u32::MAX;
                            }
                            if members.len() > 1
                                || follow(block) && cfg.successors(block).contains(&block)
                            {
                                cycles.push(members.to_vec());
                            }
                            self.open.truncate(own as usize - 1);
                        }
                    }
                }
            }
        }
        cycles
    }

    fn enter(&mut self, cfg: &Cfg, block: Block) {
        self.open.push(block);
        self.number[block.index()] = self.open.len() as u32;
        self.path.push((block, self.open.len() as u32, cfg.successors(block).len() as u32));
    }
}
