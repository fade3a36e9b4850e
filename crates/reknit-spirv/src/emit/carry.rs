//! Keeps a function in SSA form under its structured control flow.
//!
//! The structurizer adds paths that no lane takes. When two exits of a loop are led through one
//! merge block, for example, a value that is defined before only one of them no longer dominates
//! the code behind that exit. [`Repair`] places the phis that carry such a value to its uses, and
//! those for the block parameters. This file tells it which values and parameters there are.

use reknit_cfg::{Assignment, Block, Cfg, Listing, Operand, Parameter, Regions, Repair};
use reknit_ir::Value;
use rustc_hash::FxHashMap;
use spirv::Word;

use super::function::{Carried, FunctionEmitter};

/// A block that uses a value whose definition no longer dominates it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LostUse {
    value: Value,
    /// The block that defines the value.
    home: Block,
    user: Block,
}

/// What a block uses in the place of a value that no longer dominates it.
type StandIns = FxHashMap<(Block, Value), Operand<Value>>;

impl FunctionEmitter<'_, '_> {
    /// Plans the phis, loads and stores that the function's values need, and fills in `carried` and
    /// `params`.
    pub(super) fn repair<'l>(
        &mut self,
        cfg: &Cfg,
        listing: &'l Listing,
        regions: &'l Regions,
    ) -> Repair<'l, Value, Word> {
        let mut repair = Repair::new(listing, regions);
        // Without added paths every definition still dominates its uses, so the search is skipped.
        debug_assert!(listing.adds_paths() || self.lost_uses(cfg, &repair).is_empty());
        let lost = if listing.adds_paths() { self.lost_uses(cfg, &repair) } else { Vec::new() };
        let stand_ins = self.carry_values(&lost, &mut repair);
        self.carry_parameters(cfg, &stand_ins, &mut repair);
        repair
    }

    /// All the lost uses, each once, sorted by value.
    fn lost_uses(&self, cfg: &Cfg, repair: &Repair<Value, Word>) -> Vec<LostUse> {
        let mut lost = Vec::new();
        for &block in cfg.order() {
            let data = &self.function.blocks[block];
            let mut check = |value: Value| match self.homes[value].expand() {
                Some(home) if home != block && !repair.reaches(home, block) => {
                    lost.push(LostUse { value, home, user: block });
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

    /// Gets a stand-in for each lost use.
    fn carry_values(&mut self, lost: &[LostUse], repair: &mut Repair<Value, Word>) -> StandIns {
        let mut stand_ins = StandIns::default();
        for uses in lost.chunk_by(|a, b| a.value == b.value) {
            let LostUse { value, home, .. } = uses[0];
            let users: Vec<Block> = uses.iter().map(|lost| lost.user).collect();
            let ty = self.emitter.ty(self.function[value].ty);
            for (&user, stand_in) in users.iter().zip(repair.value(value, ty, home, &users)) {
                self.carried.entry(user).or_default().push(Carried { value, stand_in });
                stand_ins.insert((user, value), stand_in);
            }
        }
        stand_ins
    }

    /// Tells SSA repair what each edge passes for each block parameter, and records the result.
    fn carry_parameters(
        &mut self,
        cfg: &Cfg,
        stand_ins: &StandIns,
        repair: &mut Repair<Value, Word>,
    ) {
        let function = self.function;
        // The parameters of all blocks stand in one list, and `starts` has the index of each
        // block's first. A block without predecessors needs no phis, and is left out.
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
            ty: self.emitter.ty(function[param].ty),
            passed: Default::default(),
        };
        let mut all: Vec<_> = params.iter().map(parameter).collect();
        for &block in cfg.order() {
            for edge in function.blocks[block].terminator.edges() {
                let targets = &mut all[starts[edge.target.index()] as usize..];
                for (parameter, &arg) in targets.iter_mut().zip(&edge.args) {
                    let (value, home) = match stand_ins.get(&(block, arg)) {
                        // A stand-in is known to be usable only in the block that it was made for.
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
    }
}
