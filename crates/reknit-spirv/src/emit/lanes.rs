//! Positions, barriers and subgroup operations.
//!
//! naga reads neither `OpGroupNonUniformElect` nor the bit counts of a ballot, so `subgroup_elect`,
//! `subgroup_count` and `subgroup_rank` are built from other operations.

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
        if let Some(kernel) = self.kernel().or(kernels.first().filter(|first| {
            kernels
                .iter()
                .all(|k| (k.workgroup, k.overridden) == (first.workgroup, first.overridden))
        })) && !is_input
        {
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
        use Capability::{
            GroupNonUniformArithmetic, GroupNonUniformBallot, GroupNonUniformShuffle,
            GroupNonUniformShuffleRelative, GroupNonUniformVote,
        };
        let scalar = args.first().map_or(Scalar::U32, |arg| arg.scalar());
        let bitwise = |int, logical| if scalar == Scalar::Bool { logical } else { int };
        let arithmetic = |op| (op, GroupNonUniformArithmetic);
        let (op, capability) = match prim {
            Prim::SubgroupElect => {
                let lane = self.position(Prim::LaneId, Type::U32);
                let first = self.subgroup(Prim::SubgroupFirst, Type::U32, &[lane]);
                return self.e.raw(Op::IEqual, ty, &[lane.id, first.id]);
            }
            Prim::SubgroupCount | Prim::SubgroupRank => {
                let sum = if prim == Prim::SubgroupCount {
                    Prim::SubgroupAdd
                } else {
                    Prim::SubgroupExclusiveAdd
                };
                let ones = self.e.convert(args[0], ty);
                return self.subgroup(sum, ty, &[ones]);
            }
            Prim::SubgroupAll => (Op::GroupNonUniformAll, GroupNonUniformVote),
            Prim::SubgroupAny => (Op::GroupNonUniformAny, GroupNonUniformVote),
            Prim::SubgroupBallot => (Op::GroupNonUniformBallot, GroupNonUniformBallot),
            Prim::SubgroupFirst => (Op::GroupNonUniformBroadcastFirst, GroupNonUniformBallot),
            Prim::SubgroupShuffle => (Op::GroupNonUniformShuffle, GroupNonUniformShuffle),
            Prim::SubgroupShuffleXor => (Op::GroupNonUniformShuffleXor, GroupNonUniformShuffle),
            Prim::SubgroupShuffleUp => {
                (Op::GroupNonUniformShuffleUp, GroupNonUniformShuffleRelative)
            }
            Prim::SubgroupShuffleDown => {
                (Op::GroupNonUniformShuffleDown, GroupNonUniformShuffleRelative)
            }
            Prim::SubgroupAnd => {
                arithmetic(bitwise(Op::GroupNonUniformBitwiseAnd, Op::GroupNonUniformLogicalAnd))
            }
            Prim::SubgroupOr => {
                arithmetic(bitwise(Op::GroupNonUniformBitwiseOr, Op::GroupNonUniformLogicalOr))
            }
            Prim::SubgroupXor => {
                arithmetic(bitwise(Op::GroupNonUniformBitwiseXor, Op::GroupNonUniformLogicalXor))
            }
            Prim::SubgroupMin => arithmetic(by_kind(
                scalar,
                [Op::GroupNonUniformUMin, Op::GroupNonUniformSMin, Op::GroupNonUniformFMin],
            )),
            Prim::SubgroupMax => arithmetic(by_kind(
                scalar,
                [Op::GroupNonUniformUMax, Op::GroupNonUniformSMax, Op::GroupNonUniformFMax],
            )),
            Prim::SubgroupMul => arithmetic(if scalar.is_float() {
                Op::GroupNonUniformFMul
            } else {
                Op::GroupNonUniformIMul
            }),
            _ => arithmetic(if scalar.is_float() {
                Op::GroupNonUniformFAdd
            } else {
                Op::GroupNonUniformIAdd
            }),
        };
        self.e.require(Capability::GroupNonUniform);
        self.e.require(capability);
        let operation = (capability == GroupNonUniformArithmetic).then_some(match prim {
            Prim::SubgroupInclusiveAdd => GroupOperation::InclusiveScan as Word,
            Prim::SubgroupExclusiveAdd => GroupOperation::ExclusiveScan as Word,
            _ => GroupOperation::Reduce as Word,
        });
        let scope = self.word(Scope::Subgroup as Word);
        let operands: SmallVec<[Word; 4]> =
            [scope].into_iter().chain(operation).chain(args.iter().map(|arg| arg.id)).collect();
        self.e.raw(op, ty, &operands)
    }
}

impl<'a> Body<'a, '_> {
    fn kernel(&self) -> Option<&'a Kernel> {
        self.e.module.kernels.iter().find(|kernel| kernel.function == self.func)
    }
}
