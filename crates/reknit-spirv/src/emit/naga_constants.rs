//! Infinities and NaNs, which naga refuses as constants. wgpu reads every module through it.

use reknit_ir::{Const, ConstData, Scalar, Value};
use rustc_hash::FxHashMap;
use spirv::{Op as Spv, Word};

use super::Emitter;
use super::function::Body;

impl Emitter<'_> {
    /// Whether a constant holds an infinity or a NaN.
    fn is_unusual(&self, constant: Const, seen: &mut FxHashMap<Const, bool>) -> bool {
        match self.module.consts[constant] {
            ConstData::Bits(bits) => {
                let scalar = self.module.consts.ty(constant).scalar();
                scalar.is_some_and(|s| s.is_float() && !s.to_float(bits).is_finite())
            }
            ConstData::Members(ref members) => seen.get(&constant).copied().unwrap_or_else(|| {
                let any = members.iter().any(|&member| self.is_unusual(member, seen));
                *seen.entry(constant).or_insert(any)
            }),
            _ => false,
        }
    }

    /// Computes a constant, with each infinity and NaN made from its bits.
    fn compute(&mut self, constant: Const, seen: &mut Seen) -> Word {
        if !self.is_unusual(constant, &mut seen.unusual) {
            return self.constant(constant);
        } else if let Some(&id) = seen.ids.get(&constant) {
            return id;
        }
        let (consts, ty) = (&self.module.consts, self.module.consts.ty(constant));
        let val = if let ConstData::Members(members) = &consts[constant] {
            let ids: Vec<Word> = members.iter().map(|&member| self.compute(member, seen)).collect();
            self.raw(Spv::CompositeConstruct, ty, &ids)
        } else {
            let unsigned = ty.scalar().map_or(Scalar::U32, Scalar::unsigned);
            let bits = self.splat(unsigned.into(), consts.component(constant, 0).unwrap_or(0));
            self.float_from_bits(bits, ty)
        };
        *seen.ids.entry(constant).or_insert(val.id)
    }
}

/// What is known of the constants in one function.
#[derive(Default)]
struct Seen {
    unusual: FxHashMap<Const, bool>,
    ids: FxHashMap<Const, Word>,
}

impl Body<'_, '_> {
    /// naga takes only finite floats as constants, so a function computes the others at its start.
    pub(super) fn compute_constants(&mut self) {
        let (function, mut seen) = (self.function, Seen::default());
        let is_unusual = |&(_, constant): &_| self.e.is_unusual(constant, &mut seen.unusual);
        let mut waiting: FxHashMap<Value, Const> =
            function.constants().filter(is_unusual).collect();
        if waiting.is_empty() {
            return;
        }
        let args = function.insts().flat_map(|inst| inst.args.iter().copied());
        for value in args.chain(function.blocks.values().flat_map(|data| data.terminator.uses())) {
            if let Some(constant) = waiting.remove(&value) {
                self.ids[value] = self.e.compute(constant, &mut seen);
            }
        }
    }
}
