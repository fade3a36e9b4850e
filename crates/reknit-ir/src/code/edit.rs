//! Removes the blocks that no lane reaches, and the block parameters that nothing uses.

use cranelift_entity::{EntityRef, EntitySet};
use reknit_cfg::{Block, Cfg, Graph, Regions};

use crate::{Function, Params, Value, set_of};

impl Function {
    /// The blocks that some block is [`within`](crate::BlockData::within).
    pub fn named_blocks(&self) -> EntitySet<Block> {
        set_of(self.blocks.values().filter_map(|block| block.within))
    }

    /// Gives the convergent blocks, and those that `also` picks, the regions around them as their
    /// [`within`](crate::BlockData::within). No other block keeps one.
    pub fn name_regions(
        &mut self,
        cfg: &Cfg,
        regions: &Regions,
        also: impl Fn(&Self, Block) -> bool,
    ) {
        for block in self.blocks.values_mut() {
            block.within = None;
        }
        for &inner in cfg.order() {
            if !cfg.is_convergent(inner) && !also(self, inner) {
                continue;
            }
            let mut block = inner;
            for header in
                regions.around(inner).map(|id| regions.header(id)).filter(|&header| header != inner)
            {
                self.blocks[std::mem::replace(&mut block, header)].within = Some(header);
            }
        }
    }

    /// Drops the unreachable blocks, and numbers the others in reverse postorder.
    pub fn sort_blocks(&mut self) {
        self.sort_blocks_in(&self.shape());
    }

    /// The same as [`Function::sort_blocks`], for a caller that has the function's graph.
    pub fn sort_blocks_in(&mut self, cfg: &Cfg) {
        if cfg.order().iter().copied().eq(self.blocks.keys()) {
            return;
        }
        let renamed = |block: Block| Block::from_u32(cfg.rank(block));
        let sorted = cfg.order().iter().map(|&block| {
            let data = &mut self.blocks[block];
            for edge in data.terminator.edges_mut().iter_mut() {
                edge.target = renamed(edge.target);
            }
            data.within = data.within.filter(|&header| cfg.is_reachable(header)).map(renamed);
            std::mem::take(data)
        });
        self.blocks = sorted.collect();
    }

    /// For each block parameter, the values that edges pass to it: the pairs, sorted.
    pub fn param_sources(&self) -> Vec<(Value, Value)> {
        let edges = self.blocks.values().flat_map(|block| block.terminator.edges());
        let pairs = edges.flat_map(|edge| self.blocks[edge.target].params.iter().zip(&edge.args));
        let mut pairs: Vec<_> = pairs.map(|(&param, &arg)| (param, arg)).collect();
        pairs.sort_unstable();
        pairs
    }

    /// Adds to a set all that its values lead to along edges. Of a parameter and its argument,
    /// `direct` tells which leads to which.
    pub fn spread(
        &self,
        set: &mut EntitySet<Value>,
        direct: impl Fn(Value, Value) -> (Value, Value),
    ) {
        // For each value, a linked list of those that it leads to. No link has the number 0.
        let (mut first, mut links) = (vec![0; self.values.len()], vec![(Value::new(0), 0)]);
        let (mut work, params) = (Vec::new(), Params::new(self));
        for edge in self.blocks.values().flat_map(|block| block.terminator.edges()) {
            for (param, arg) in params.bind(edge) {
                let (from, to) = direct(param, arg);
                if set.contains(from) {
                    work.push(to);
                } else {
                    let next = std::mem::replace(&mut first[from.index()], links.len() as u32);
                    links.push((to, next));
                }
            }
        }
        while let Some(value) = work.pop() {
            let mut link = if set.insert(value) { first[value.index()] } else { 0 };
            while link != 0 {
                work.push(links[link as usize].0);
                link = links[link as usize].1;
            }
        }
    }

    /// Drops the parameters that lead to no instruction and no terminator's operand.
    pub fn prune_params(&mut self) {
        if self.blocks.values().skip(1).all(|block| block.params.is_empty()) {
            return;
        }
        let mut is_used = vec![false; self.values.len()];
        for block in self.blocks.values() {
            for &value in &block.insts {
                for arg in &self[value].args {
                    is_used[arg.index()] = true;
                }
            }
            if let Some(value) = block.terminator.operand() {
                is_used[value.index()] = true;
            }
        }
        let mut live = EntitySet::with_capacity(self.values.len());
        let params = self.blocks.values().flat_map(|block| &block.params);
        live.extend(params.copied().filter(|param| is_used[param.index()]));
        self.spread(&mut live, |param, arg| (param, arg));
        self.retain_params(|param| live.contains(param));
    }

    /// Keeps the parameters for which `keep` holds, with their arguments, and the function's own.
    pub fn retain_params(&mut self, keep: impl Fn(Value) -> bool) {
        let mut changed = EntitySet::new();
        for (block, data) in self.blocks.iter().skip(1) {
            if !data.params.iter().all(|&param| keep(param)) {
                changed.insert(block);
            }
        }
        if changed.is_empty() {
            return;
        }
        for block in self.blocks.keys() {
            if self.successors(block).any(|target| changed.contains(target)) {
                let mut terminator = std::mem::take(&mut self.blocks[block].terminator);
                for edge in terminator.edges_mut() {
                    let mut params = self.blocks[edge.target].params.iter();
                    edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
                }
                self.blocks[block].terminator = terminator;
            }
        }
        for block in changed.iter() {
            self.blocks[block].params.retain(|param| keep(*param));
        }
    }
}
