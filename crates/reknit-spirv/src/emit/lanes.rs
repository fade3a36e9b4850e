//! Positions, barriers and subgroup operations.
//!
//! naga reads neither `OpGroupNonUniformElect`, nor the bit counts of a ballot, nor a reduction or
//! a shuffle of `bool`s, so those are built from other operations.

use reknit_ir::{Block, Func, Function, Group, Kernel, Prim, Scalar, Type, Value};
use rspirv::dr::Operand;
use smallvec::SmallVec;
use spirv::{
    BuiltIn, Capability, Decoration, GroupOperation, MemorySemantics, Op, Scope, StorageClass, Word,
};

use super::Emitter;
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
        if !is_input && let Some(kernel) = self.e.kernel(self.func).or_else(common) {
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
            self.e.ids.positions.get(&Prim::WorkgroupSize).zip(self.e.kernel(self.func))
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
            self.e.usage.orders_buffers.contains(self.func) || prim == Prim::Fence,
        );
        let scope = match prim {
            Prim::Fence => Scope::Device,
            Prim::Barrier => Scope::Workgroup,
            _ => {
                self.e.require(Capability::GroupNonUniform);
                // Vulkan ignores this bit, but without it naga makes the whole workgroup wait.
                semantics |= MemorySemantics::SUBGROUP_MEMORY;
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
            // The rest give a value of their first argument's type. A `bool` goes as 0 or 1.
            _ if scalar == Scalar::Bool => {
                let mut args = args.to_vec();
                args[0] = self.e.convert(args[0], ty.with(Scalar::U32));
                let result = self.subgroup(prim, args[0].ty, &args);
                return self.e.compare_with(Op::INotEqual, result, 0);
            }
            Prim::SubgroupFirst => Op::GroupNonUniformBroadcastFirst,
            Prim::SubgroupShuffle => Op::GroupNonUniformShuffle,
            Prim::SubgroupShuffleXor => Op::GroupNonUniformShuffleXor,
            Prim::SubgroupShuffleUp => Op::GroupNonUniformShuffleUp,
            Prim::SubgroupShuffleDown => Op::GroupNonUniformShuffleDown,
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

    /// Only the lowest lane has the first of numbers that all differ.
    fn elect(&mut self) -> Val {
        let lane = match self.lane_number.filter(|&value| self.ids[value] != 0) {
            Some(value) => self.val(value),
            // naga gives no `lane_id()` in a workgroup of several dimensions.
            None => self.position(Prim::LocalIndex, Type::U32),
        };
        let first = self.subgroup(Prim::SubgroupFirst, Type::U32, &[lane]);
        self.e.raw(Op::IEqual, Type::BOOL, &[lane.id, first.id])
    }
}

/// A position that the entry block reads, and that differs in all lanes of a workgroup.
pub(super) fn lane_number(function: &Function, kernel: Option<&Kernel>) -> Option<Value> {
    use reknit_ir::Op::{Extract, Prim as Is};
    let is_row = kernel.is_some_and(|k| k.overridden.is_none() && k.workgroup[1..] == [1, 1]);
    let mut values = function.blocks[Block::new(0)].insts.iter().copied();
    values.find(|&value| match function[value].op {
        Extract(0) if is_row => {
            matches!(function[function[value].args[0]].op, Is(Prim::GlobalId | Prim::LocalId))
        }
        op => matches!(op, Is(Prim::LaneId | Prim::LocalIndex)),
    })
}

fn capability(prim: Prim) -> Capability {
    use Prim::*;
    match prim {
        SubgroupAll | SubgroupAny => Capability::GroupNonUniformVote,
        SubgroupBallot | SubgroupFirst => Capability::GroupNonUniformBallot,
        SubgroupShuffle | SubgroupShuffleXor => Capability::GroupNonUniformShuffle,
        SubgroupShuffleUp | SubgroupShuffleDown => Capability::GroupNonUniformShuffleRelative,
        _ => Capability::GroupNonUniformArithmetic,
    }
}

impl<'a> Emitter<'a> {
    /// The kernel whose body a function is.
    pub(super) fn kernel(&self, func: Func) -> Option<&'a Kernel> {
        self.usage.kernels[func].map(|index| &self.module.kernels[index])
    }
}
