//! Edits of a whole function that both lowering and the passes need: marking which loops the blocks
//! are within, dropping unreachable blocks, and dropping block parameters that nothing uses.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use reknit_cfg::{Block, Cfg, Graph, Regions};

use crate::{Function, Params, Value, set_of};

impl Function {
    /// The blocks that some block is [`within`](crate::BlockData::within).
    pub fn named_blocks(&self) -> EntitySet<Block> {
        set_of(self.blocks.values().filter_map(|block| block.within))
    }

    /// Sets [`within`](crate::BlockData::within) afresh. Each convergent block, and each that
    /// `also` picks, names the header of its innermost region. That header names the next one, and
    /// so on outwards. No other block keeps a mark.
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
            for header in regions.around(inner).map(|id| regions.header(id)) {
                // A header names the region around its own.
                if header != inner {
                    self.blocks[block].within = Some(header);
                    block = header;
                }
            }
        }
    }

    /// Drops the unreachable blocks, and numbers the others in reverse postorder.
    pub fn sort_blocks(&mut self) {
        self.sort_blocks_in(&self.bare_cfg());
    }

    /// The same as [`Function::sort_blocks`], for a caller that has the function's graph.
    pub fn sort_blocks_in(&mut self, cfg: &Cfg) {
        if cfg.order().iter().copied().eq(self.blocks.keys()) {
            return;
        }
        let renamed = |block: Block| Block::from_u32(cfg.rank(block));
        let mut sorted = PrimaryMap::with_capacity(cfg.order().len());
        for &block in cfg.order() {
            let mut data = std::mem::take(&mut self.blocks[block]);
            for edge in data.terminator.edges_mut() {
                edge.target = renamed(edge.target);
            }
            data.within = data.within.filter(|&header| cfg.is_reachable(header)).map(renamed);
            sorted.push(data);
        }
        self.blocks = sorted;
    }

    /// Each block parameter paired with each value that an edge passes to it, sorted.
    pub fn param_sources(&self) -> Vec<(Value, Value)> {
        let edges = self.blocks.values().flat_map(|block| block.terminator.edges());
        let pairs = edges.flat_map(|edge| self.blocks[edge.target].params.iter().zip(&edge.args));
        let mut pairs: Vec<_> = pairs.map(|(&param, &arg)| (param, arg)).collect();
        pairs.sort_unstable();
        pairs
    }

    /// Grows a set of values along the function's edges, until nothing more can be added.
    ///
    /// `direct` gets a parameter and an argument that is passed to it, and orders them as
    /// `(from, to)`: if `from` is in the set, so is `to`. Liveness spreads from a parameter to its
    /// arguments, for example, and "may be undefined" the other way.
    pub fn propagate(
        &self,
        set: &mut EntitySet<Value>,
        direct: impl Fn(Value, Value) -> (Value, Value),
    ) {
        /// An item of a linked list of values.
        #[derive(Clone, Copy)]
        struct Link {
            to: Value,
            next: u32,
        }
        // The link with this index is a dummy, so that the heads can start as zeroed memory.
        const END: u32 = 0;

        // For each value that is not in the set yet, list those that must follow it in.
        let mut heads = vec![END; self.values.len()];
        let mut links = vec![Link { to: Value::new(0), next: END }];
        let mut work = Vec::new();
        let params = Params::new(self);
        for edge in self.blocks.values().flat_map(|block| block.terminator.edges()) {
            for (param, arg) in params.bind(edge) {
                let (from, to) = direct(param, arg);
                if set.contains(from) {
                    work.push(to);
                } else {
                    let next = heads[from.index()];
                    heads[from.index()] = links.len() as u32;
                    links.push(Link { to, next });
                }
            }
        }
        while let Some(value) = work.pop() {
            if !set.insert(value) {
                continue;
            }
            let mut link = heads[value.index()];
            while link != END {
                let Link { to, next } = links[link as usize];
                work.push(to);
                link = next;
            }
        }
    }

    /// Drops the block parameters whose values never get to an instruction, a condition or a
    /// `return`. That includes parameters which are only passed to each other around a loop.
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
        self.propagate(&mut live, |param, arg| (param, arg));
        self.retain_params(|param| live.contains(param));
    }

    /// Drops the block parameters for which `keep` is false, with the arguments that edges pass to
    /// them. The function's own parameters always stay.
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
        // The arguments go first, while they still line up with the parameters.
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
