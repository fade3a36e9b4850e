//! Tells [`Repair`] what the structured function must carry: the values that no longer dominate
//! their uses, and the arguments of each block parameter.

use reknit_cfg::{Assignment, Block, Cfg, Listing, Operand, Parameter, Regions, Repair};
use reknit_ir::Value;
use rustc_hash::FxHashMap;
use spirv::Word;

use super::function::Body;

impl Body<'_, '_> {
    /// Each use of a value that no longer reaches it: the value, its block, and the user's; sorted.
    fn lost(&self, cfg: &Cfg, repair: &Repair<Value, Word>) -> Vec<(Value, Block, Block)> {
        let mut lost = Vec::new();
        for &block in cfg.order() {
            let data = &self.function.blocks[block];
            let mut check = |value: Value| match self.homes[value].expand() {
                Some(home) if home != block && !repair.reaches(home, block) => {
                    lost.push((value, home, block));
                }
                _ => {}
            };
            for &inst in &data.insts {
                for &arg in &self.function[inst].args {
                    check(arg);
                }
            }
            data.terminator.uses().for_each(check);
        }
        lost.sort_unstable();
        lost.dedup();
        lost
    }

    pub(super) fn repair<'l>(
        &mut self,
        cfg: &Cfg,
        listing: &'l Listing,
        regions: &'l Regions,
    ) -> Repair<'l, Value, Word> {
        let (function, mut repair) = (self.function, Repair::new(listing, regions));
        debug_assert!(listing.adds_paths() || self.lost(cfg, &repair).is_empty());
        let lost = if listing.adds_paths() { self.lost(cfg, &repair) } else { Vec::new() };
        let mut stand_ins = FxHashMap::default();
        for uses in lost.chunk_by(|a, b| a.0 == b.0) {
            let (value, home, _) = uses[0];
            let users: Vec<Block> = uses.iter().map(|each| each.2).collect();
            for (&user, operand) in
                users.iter().zip(repair.value(value, self.e.ty(function[value].ty), home, &users))
            {
                self.carried.entry(user).or_default().push((value, operand));
                stand_ins.insert((user, value), operand);
            }
        }

        // Each block's parameters stand together, from its start on.
        let mut starts = Vec::with_capacity(cfg.block_count());
        let mut params = Vec::with_capacity(cfg.block_count());
        for (block, data) in &function.blocks {
            starts.push(params.len() as u32);
            if !cfg.predecessors(block).is_empty() {
                params.extend(data.params.iter().map(|&param| (block, param)));
            }
        }
        let parameter = |&(block, param): &(Block, Value)| Parameter {
            block,
            ty: self.e.ty(function[param].ty),
            passed: Default::default(),
        };
        let mut all: Vec<_> = params.iter().map(parameter).collect();
        for &block in cfg.order() {
            for edge in function.blocks[block].terminator.edges() {
                let targets = &mut all[starts[edge.target.index()] as usize..];
                for (parameter, &arg) in targets.iter_mut().zip(&edge.args) {
                    let (value, home) = match stand_ins.get(&(block, arg)) {
                        Some(&value) => (value, Some(block)),
                        None => (Operand::Value(arg), self.homes[arg].expand()),
                    };
                    parameter.passed.push(Assignment { block, value, home });
                }
            }
        }
        self.params.resize(function.values.len());
        for ((_, param), value) in params.into_iter().zip(repair.parameters(&all)) {
            self.params[param] = Some(value);
        }
        repair
    }
}
