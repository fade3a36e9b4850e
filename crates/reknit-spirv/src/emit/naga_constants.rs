//! Computes infinities and NaNs instead of declaring them as constants.
//!
//! wgpu reads every module through naga, which takes only finite floats as constants. So a function
//! that uses any other makes it at its start, by a bitcast from an integer constant. A vector, an
//! array or a struct that holds one is built there too.

use reknit_ir::{Const, ConstData, Scalar, Value};
use rustc_hash::FxHashMap;
use spirv::{Op as Spv, Word};

use super::Emitter;
use super::function::FunctionEmitter;

impl Emitter<'_> {
    /// Whether a constant holds an infinity or a NaN.
    fn is_non_finite(&self, constant: Const, cache: &mut ConstantCache) -> bool {
        match self.module.consts[constant] {
            ConstData::Bits(bits) => {
                let scalar = self.module.consts.ty(constant).scalar();
                scalar.is_some_and(|scalar| scalar.is_float() && !scalar.to_float(bits).is_finite())
            }
            ConstData::Members(ref members) => {
                if let Some(&known) = cache.is_non_finite.get(&constant) {
                    return known;
                }
                let any = members.iter().any(|&member| self.is_non_finite(member, cache));
                cache.is_non_finite.insert(constant, any);
                any
            }
            ConstData::Undefined | ConstData::Zero => false,
        }
    }

    /// Computes a constant, with each infinity and NaN made from its bits.
    fn compute(&mut self, constant: Const, cache: &mut ConstantCache) -> Word {
        if !self.is_non_finite(constant, cache) {
            return self.constant(constant);
        }
        if let Some(&id) = cache.ids.get(&constant) {
            return id;
        }
        let consts = &self.module.consts;
        let ty = consts.ty(constant);
        let val = if let ConstData::Members(members) = &consts[constant] {
            let ids: Vec<Word> =
                members.iter().map(|&member| self.compute(member, cache)).collect();
            self.raw(Spv::CompositeConstruct, ty, &ids)
        } else {
            let unsigned = ty.scalar().map_or(Scalar::U32, Scalar::unsigned);
            let bits = self.splat(unsigned.into(), consts.component(constant, 0).unwrap_or(0));
            self.float_from_bits(bits, ty)
        };
        cache.ids.insert(constant, val.id);
        val.id
    }
}

/// What is known of the constants in one function. Many composites may share a member.
#[derive(Default)]
struct ConstantCache {
    /// For each composite that has been looked at, whether it holds an infinity or a NaN.
    is_non_finite: FxHashMap<Const, bool>,
    /// The constants that the function has computed.
    ids: FxHashMap<Const, Word>,
}

impl FunctionEmitter<'_, '_> {
    /// At the start of the function, computes the constants that it uses and that naga refuses.
    pub(super) fn compute_constants(&mut self) {
        let function = self.function;
        let mut cache = ConstantCache::default();
        let mut waiting: FxHashMap<Value, Const> = function
            .constants()
            .filter(|&(_, constant)| self.emitter.is_non_finite(constant, &mut cache))
            .collect();
        if waiting.is_empty() {
            return;
        }
        // Only those that some instruction or terminator uses are computed, in the order of use.
        let args = function.insts().flat_map(|inst| inst.args.iter().copied());
        for value in args.chain(function.blocks.values().flat_map(|data| data.terminator.uses())) {
            if let Some(constant) = waiting.remove(&value) {
                self.ids[value] = self.emitter.compute(constant, &mut cache);
            }
        }
    }
}
