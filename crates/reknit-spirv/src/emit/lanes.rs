//! Positions, barriers and subgroup operations.
//!
//! naga reads neither `OpGroupNonUniformElect`, nor the bit counts of a ballot, nor the logical
//! reductions, so those are built from other operations.

use reknit_ir::{Group, Kernel, Prim, Scalar, Type};
use rspirv::dr::Operand;
use smallvec::SmallVec;
use spirv::{
    BuiltIn, Capability, Decoration, GroupOperation, MemorySemantics, Op, Scope, StorageClass, Word,
};

use super::code::{Val, by_kind};
use super::function::Body;

const SIZE: Type = Type::of(Scalar::U32, 3);

impl Body<'_, '_> {
    pub(super) fn lanes(&mut self, prim: Prim, ty: Type, args: &[Val]) -> Word {
        match prim.group() {
            Group::Position => self.position(prim, ty).id,
            Group::Subgroup => self.subgroup(prim, ty, args).id,
            _ => {
                self.synchronise(prim);
                0
            }
        }
    }

    pub(super) fn word(&mut self, value: Word) -> Word {
        self.e.number(Type::U32, value.into())
    }

    fn position(&mut self, prim: Prim, ty: Type) -> Val {
        let built_in = match prim {
            Prim::GlobalId => BuiltIn::GlobalInvocationId,
            Prim::LocalId => BuiltIn::LocalInvocationId,
            Prim::WorkgroupId => BuiltIn::WorkgroupId,
            Prim::NumWorkgroups => BuiltIn::NumWorkgroups,
            Prim::LocalIndex => BuiltIn::LocalInvocationIndex,
            Prim::LaneId => BuiltIn::SubgroupLocalInvocationId,
            Prim::SubgroupId => BuiltIn::SubgroupId,
            Prim::NumSubgroups => BuiltIn::NumSubgroups,
            Prim::SubgroupSize => BuiltIn::SubgroupSize,
            _ => BuiltIn::WorkgroupSize,
        };
        // That built-in would apply to every entry point. A helper that kernels of several sizes
        // may call reads a variable instead, which each kernel sets.
        let is_input = built_in != BuiltIn::WorkgroupSize;
        let kernels = &self.e.module.kernels;
        let size = |kernel: &Kernel| (kernel.workgroup, kernel.overridden);
        let common =
            || kernels.first().filter(|first| kernels.iter().all(|k| size(k) == size(first)));
        if !is_input && let Some(kernel) = self.kernel().or_else(common) {
            return self.workgroup_size(kernel);
        }
        if matches!(prim, Prim::LaneId | Prim::SubgroupId | Prim::NumSubgroups | Prim::SubgroupSize)
        {
            self.e.require(Capability::GroupNonUniform);
        }
        let e = &mut *self.e;
        let variable = e.ids.positions.get(&prim).copied().unwrap_or_else(|| {
            let (class, type_id) =
                (if is_input { StorageClass::Input } else { StorageClass::Private }, e.ty(ty));
            let pointer = e.pointer(class, type_id);
            let id = e.declare(Op::Variable, Some(pointer), [class.into()]);
            if is_input {
                e.decorate(id, None, Decoration::BuiltIn, Some(Operand::BuiltIn(built_in)));
            }
            *e.ids.positions.entry(prim).or_insert(id)
        });
        e.ids.globals[self.func].push((variable, is_input));
        e.raw(Op::Load, ty, &[variable])
    }

    fn workgroup_size(&mut self, kernel: &Kernel) -> Val {
        let sizes = self.e.workgroup(kernel);
        self.e.raw(Op::CompositeConstruct, SIZE, &sizes)
    }

    /// At the start of a kernel, sets the variable that helpers read, if they have asked for it.
    pub(super) fn announce_workgroup_size(&mut self) {
        if let Some((&variable, kernel)) =
            self.e.ids.positions.get(&Prim::WorkgroupSize).zip(self.kernel())
        {
            let size = self.workgroup_size(kernel);
            self.e.stream.inst(Op::Store, &[variable, size.id]);
            self.e.ids.globals[self.func].push((variable, false));
        }
    }

    fn synchronise(&mut self, prim: Prim) {
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        semantics.set(
            MemorySemantics::UNIFORM_MEMORY,
            self.e.usage.through_buffers || prim == Prim::Fence,
        );
        let scope = match prim {
            Prim::Fence => Scope::Device,
            Prim::Barrier => Scope::Workgroup,
            _ => {
                self.e.require(Capability::GroupNonUniform);
                Scope::Subgroup
            }
        };
        let [scope, semantics] = [scope as Word, semantics.bits()].map(|value| self.word(value));
        match prim {
            Prim::Fence => self.e.stream.inst(Op::MemoryBarrier, &[scope, semantics]),
            _ => self.e.stream.inst(Op::ControlBarrier, &[scope, scope, semantics]),
        }
    }

    fn subgroup(&mut self, prim: Prim, ty: Type, args: &[Val]) -> Val {
        let scalar = args.first().map_or(Scalar::U32, |arg| arg.scalar());
        let op = match prim {
            Prim::SubgroupElect => return self.elect(),
            Prim::SubgroupCount | Prim::SubgroupRank => {
                let sum = if prim == Prim::SubgroupCount {
                    Prim::SubgroupAdd
                } else {
                    Prim::SubgroupExclusiveAdd
                };
                let ones = self.e.convert(args[0], ty);
                return self.subgroup(sum, ty, &[ones]);
            }
            Prim::SubgroupAll => Op::GroupNonUniformAll,
            Prim::SubgroupAny => Op::GroupNonUniformAny,
            Prim::SubgroupBallot => Op::GroupNonUniformBallot,
            Prim::SubgroupFirst => Op::GroupNonUniformBroadcastFirst,
            Prim::SubgroupShuffle => Op::GroupNonUniformShuffle,
            Prim::SubgroupShuffleXor => Op::GroupNonUniformShuffleXor,
            Prim::SubgroupShuffleUp => Op::GroupNonUniformShuffleUp,
            Prim::SubgroupShuffleDown => Op::GroupNonUniformShuffleDown,
            Prim::SubgroupAnd | Prim::SubgroupOr | Prim::SubgroupXor if scalar == Scalar::Bool => {
                let ones = self.e.convert(args[0], ty.with(Scalar::U32));
                let result = self.subgroup(prim, ones.ty, &[ones]);
                return self.e.compare_with(Op::INotEqual, result, 0);
            }
            Prim::SubgroupAnd => Op::GroupNonUniformBitwiseAnd,
            Prim::SubgroupOr => Op::GroupNonUniformBitwiseOr,
            Prim::SubgroupXor => Op::GroupNonUniformBitwiseXor,
            Prim::SubgroupMin => by_kind(
                scalar,
                [Op::GroupNonUniformUMin, Op::GroupNonUniformSMin, Op::GroupNonUniformFMin],
            ),
            Prim::SubgroupMax => by_kind(
                scalar,
                [Op::GroupNonUniformUMax, Op::GroupNonUniformSMax, Op::GroupNonUniformFMax],
            ),
            Prim::SubgroupMul if scalar.is_float() => Op::GroupNonUniformFMul,
            Prim::SubgroupMul => Op::GroupNonUniformIMul,
            _ if scalar.is_float() => Op::GroupNonUniformFAdd,
            _ => Op::GroupNonUniformIAdd,
        };
        self.e.require(Capability::GroupNonUniform);
        self.e.require(capability(prim));
        let operation =
            (capability(prim) == Capability::GroupNonUniformArithmetic).then_some(match prim {
                Prim::SubgroupInclusiveAdd => GroupOperation::InclusiveScan as Word,
                Prim::SubgroupExclusiveAdd => GroupOperation::ExclusiveScan as Word,
                _ => GroupOperation::Reduce as Word,
            });
        let scope = self.word(Scope::Subgroup as Word);
        let operands: SmallVec<[Word; 4]> =
            [scope].into_iter().chain(operation).chain(args.iter().map(|arg| arg.id)).collect();
        self.e.raw(op, ty, &operands)
    }

    /// The lowest lane has no lanes before it, and its number is the first. The count serves where
    /// it saves the module a capability.
    fn elect(&mut self) -> Val {
        let has = |prim| self.e.usage.subgroups.contains(&capability(prim));
        if has(Prim::SubgroupExclusiveAdd) && !has(Prim::SubgroupFirst) {
            let one = self.e.splat(Type::U32, 1);
            let before = self.subgroup(Prim::SubgroupExclusiveAdd, Type::U32, &[one]);
            return self.e.compare_with(Op::IEqual, before, 0);
        }
        let lane = self.position(Prim::LaneId, Type::U32);
        let first = self.subgroup(Prim::SubgroupFirst, Type::U32, &[lane]);
        self.e.raw(Op::IEqual, Type::BOOL, &[lane.id, first.id])
    }
}

/// What a subgroup operation needs. `subgroup_elect` adapts itself to the others.
pub(super) fn capability(prim: Prim) -> Capability {
    use Prim::*;
    match prim {
        SubgroupElect => Capability::GroupNonUniform,
        SubgroupAll | SubgroupAny => Capability::GroupNonUniformVote,
        SubgroupBallot | SubgroupFirst => Capability::GroupNonUniformBallot,
        SubgroupShuffle | SubgroupShuffleXor => Capability::GroupNonUniformShuffle,
        SubgroupShuffleUp | SubgroupShuffleDown => Capability::GroupNonUniformShuffleRelative,
        _ => Capability::GroupNonUniformArithmetic,
    }
}

impl<'a> Body<'a, '_> {
    fn kernel(&self) -> Option<&'a Kernel> {
        self.e.usage.kernels[self.func].map(|index| &self.e.module.kernels[index])
    }
}
