//! Removes the blocks that no lane reaches, and the block parameters that nothing uses.

use cranelift_entity::{EntityRef, EntitySet};
use reknit_cfg::{Block, Cfg, Regions};

use crate::{Function, Op, Value};

pub(crate) fn set_of<K: EntityRef>(items: impl IntoIterator<Item = K>) -> EntitySet<K> {
    let mut set = EntitySet::new();
    set.extend(items);
    set
}

impl Function {
    /// The blocks that some block is [`within`](crate::BlockData::within).
    pub(crate) fn named_blocks(&self) -> EntitySet<Block> {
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
        self.blocks.values_mut().for_each(|block| block.within = None);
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
        let cfg = Cfg::new(self);
        let renamed = |block: Block| Block::from_u32(cfg.rank(block));
        let sorted = cfg.order().iter().map(|&block| {
            let mut data = std::mem::take(&mut self.blocks[block]);
            data.terminator
                .edges_mut()
                .iter_mut()
                .for_each(|edge| edge.target = renamed(edge.target));
            data.within = data.within.filter(|&header| cfg.is_reachable(header)).map(renamed);
            data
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

    /// Drops the parameters that lead to no instruction and no terminator's operand.
    pub fn prune_params(&mut self) {
        let sources = self.param_sources();
        if sources.is_empty() {
            return;
        }
        let operands = self.blocks.values().filter_map(|block| block.terminator.operand());
        let uses = self.insts().flat_map(|inst| inst.args.iter().copied()).chain(operands);
        let mut work: Vec<Value> = uses.filter(|&value| self[value].op == Op::Param).collect();
        let mut live = EntitySet::with_capacity(self.values.len());
        while let Some(value) = work.pop() {
            if live.insert(value) {
                let rest = &sources[sources.partition_point(|pair| pair.0 < value)..];
                work.extend(rest.iter().take_while(|pair| pair.0 == value).map(|pair| pair.1));
            }
        }
        self.retain_params(|param| live.contains(param));
    }

    /// Keeps the parameters for which `keep` holds, with their arguments, and the function's own.
    pub fn retain_params(&mut self, keep: impl Fn(Value) -> bool) {
        for block in self.blocks.keys() {
            let mut terminator = std::mem::take(&mut self.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                let mut params = self.blocks[edge.target].params.iter();
                edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
            }
            self.blocks[block].terminator = terminator;
        }
        self.blocks
            .values_mut()
            .skip(1)
            .for_each(|block| block.params.retain(|param| keep(*param)));
    }
}
