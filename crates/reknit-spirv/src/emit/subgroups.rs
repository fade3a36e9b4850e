//! Writes subgroup operations.
//!
//! Each is one instruction of SPIR-V. But naga reads neither `OpGroupNonUniformElect`, nor the bit
//! count of a ballot, nor a reduction or a shuffle of `bool`s, so those are built from others.

use reknit_ir::prim::{Position, Subgroup};
use reknit_ir::{Block, Fold, FoldedLanes, Function, Kernel, Prim, Scalar, Type, Value};
use reknit_passes::Workaround;
use spirv::{Capability, GroupOperation, Op, Scope, Word};

use super::code::{ByKind, Val};
use super::function::FunctionEmitter;

impl FunctionEmitter<'_, '_> {
    /// Writes a subgroup operation whose result has the type `ty`.
    pub(super) fn subgroup(&mut self, operation: Subgroup, ty: Type, args: &[Val]) -> Val {
        use Capability::*;
        use GroupOperation::{ExclusiveScan, Reduce};
        use Subgroup::*;
        if self.emitter.has(Workaround::NagaSubgroups)
            && let Some(result) = self.subgroup_for_naga(operation, ty, args)
        {
            return result;
        }
        let (op, capability) = match operation {
            SubgroupAll => (Op::GroupNonUniformAll, GroupNonUniformVote),
            SubgroupAny => (Op::GroupNonUniformAny, GroupNonUniformVote),
            SubgroupElect => (Op::GroupNonUniformElect, GroupNonUniform),
            SubgroupBallot => (Op::GroupNonUniformBallot, GroupNonUniformBallot),
            SubgroupCount => return self.count_ballot(Reduce, args),
            SubgroupRank => return self.count_ballot(ExclusiveScan, args),
            SubgroupFirst => (Op::GroupNonUniformBroadcastFirst, GroupNonUniformBallot),
            SubgroupBroadcast => (Op::GroupNonUniformBroadcast, GroupNonUniformBallot),
            SubgroupShuffle => (Op::GroupNonUniformShuffle, GroupNonUniformShuffle),
            SubgroupShuffleXor => (Op::GroupNonUniformShuffleXor, GroupNonUniformShuffle),
            SubgroupShuffleUp => (Op::GroupNonUniformShuffleUp, GroupNonUniformShuffleRelative),
            SubgroupShuffleDown => (Op::GroupNonUniformShuffleDown, GroupNonUniformShuffleRelative),
            _ => {
                return self
                    .fold(operation.fold().expect("the others are reductions and scans"), args);
            }
        };
        self.emitter.require(capability);
        self.group_instruction(op, None, ty, args)
    }

    fn fold(&mut self, fold: Fold, args: &[Val]) -> Val {
        let ops = match fold.operation {
            Prim::Add => ByKind::number(Op::GroupNonUniformIAdd, Op::GroupNonUniformFAdd),
            Prim::Mul => ByKind::number(Op::GroupNonUniformIMul, Op::GroupNonUniformFMul),
            Prim::Min => ByKind::ordered(
                Op::GroupNonUniformUMin,
                Op::GroupNonUniformSMin,
                Op::GroupNonUniformFMin,
            ),
            Prim::Max => ByKind::ordered(
                Op::GroupNonUniformUMax,
                Op::GroupNonUniformSMax,
                Op::GroupNonUniformFMax,
            ),
            Prim::And => ByKind::bits(Op::GroupNonUniformBitwiseAnd, Op::GroupNonUniformLogicalAnd),
            Prim::Or => ByKind::bits(Op::GroupNonUniformBitwiseOr, Op::GroupNonUniformLogicalOr),
            Prim::Xor => ByKind::bits(Op::GroupNonUniformBitwiseXor, Op::GroupNonUniformLogicalXor),
            other => unreachable!("no subgroup operation combines by `{}`", other.name()),
        };
        let (how, capability) = match fold.lanes {
            FoldedLanes::All => (GroupOperation::Reduce, Capability::GroupNonUniformArithmetic),
            FoldedLanes::UpToOwn => {
                (GroupOperation::InclusiveScan, Capability::GroupNonUniformArithmetic)
            }
            FoldedLanes::BelowOwn => {
                (GroupOperation::ExclusiveScan, Capability::GroupNonUniformArithmetic)
            }
            FoldedLanes::Cluster => {
                (GroupOperation::ClusteredReduce, Capability::GroupNonUniformClustered)
            }
        };
        self.emitter.require(capability);
        self.group_instruction(ops.of(args[0].scalar()), Some(how), args[0].ty, args)
    }

    /// An instruction with the subgroup as its scope. `how` chooses between a reduction and a scan,
    /// for the instructions that can do either.
    fn group_instruction(
        &mut self,
        op: Op,
        how: Option<GroupOperation>,
        ty: Type,
        args: &[Val],
    ) -> Val {
        let mut operands = vec![self.u32_constant(Scope::Subgroup as Word)];
        operands.extend(how.map(|how| how as Word));
        operands.extend(args.iter().map(|arg| arg.id));
        self.emitter.raw(op, ty, &operands)
    }

    /// In how many lanes a condition holds: in all, or in those below this one.
    fn count_ballot(&mut self, how: GroupOperation, condition: &[Val]) -> Val {
        let ballot = self.subgroup(Subgroup::SubgroupBallot, Type::of(Scalar::U32, 4), condition);
        self.group_instruction(Op::GroupNonUniformBallotBitCount, Some(how), Type::U32, &[ballot])
    }

    /// Writes an operation in another way, if naga would not read its own instruction.
    fn subgroup_for_naga(&mut self, operation: Subgroup, ty: Type, args: &[Val]) -> Option<Val> {
        use Subgroup::*;
        let sum = match operation {
            SubgroupElect => return Some(self.elect_by_comparing()),
            SubgroupAll | SubgroupAny | SubgroupBallot => return None,
            // Counting the lanes in which a condition holds is adding it up as 0 or 1.
            SubgroupCount => SubgroupAdd,
            SubgroupRank => SubgroupExclusiveAdd,
            // The rest give a value of their first argument's type. A `bool` goes as 0 or 1.
            _ if args[0].scalar() == Scalar::Bool => {
                let mut args = args.to_vec();
                args[0] = self.emitter.convert(args[0], ty.with(Scalar::U32));
                let result = self.subgroup(operation, args[0].ty, &args);
                return Some(self.emitter.compare_with(Op::INotEqual, result, 0));
            }
            _ => return None,
        };
        let ones = self.emitter.convert(args[0], ty);
        Some(self.subgroup(sum, ty, &[ones]))
    }

    /// Elects the lowest active lane. Each lane compares a number that no other has with that
    /// lane's number.
    fn elect_by_comparing(&mut self) -> Val {
        let number = match self.lane_number {
            // It may stand later in the entry block than this election.
            Some(value) if self.ids[value] != 0 => self.val(value),
            // naga gives no `lane_id()` in a workgroup of several dimensions.
            _ => self.position(Position::LocalIndex, Type::U32),
        };
        let first = self.subgroup(Subgroup::SubgroupFirst, Type::U32, &[number]);
        self.emitter.raw(Op::IEqual, Type::BOOL, &[number.id, first.id])
    }
}

/// A position that the entry block reads anyway, and that differs in all lanes of a workgroup. An
/// election that uses it needs no input variable of its own.
pub(super) fn lane_number(function: &Function, kernel: Option<&Kernel>) -> Option<Value> {
    use reknit_ir::Op;
    let is_one_row =
        kernel.is_some_and(|kernel| kernel.overridden.is_none() && kernel.workgroup[1..] == [1, 1]);
    let mut values = function.blocks[Block::new(0)].insts.iter().copied();
    values.find(|&value| match function[value].op {
        Op::Prim(Prim::LaneId | Prim::LocalIndex) => true,
        Op::Extract(0) if is_one_row => {
            matches!(function[function[value].args[0]].op, Op::Prim(Prim::GlobalId | Prim::LocalId))
        }
        _ => false,
    })
}
