//! The operations that make lanes differ, and those that make them agree.

use reknit_ir::prim::{Family, Position, Subgroup};
use reknit_ir::{Formula, Kernel, Module, Op, Prim};

use super::Level;
use super::parts::Parts;

/// The axes along which a kernel's workgroups may have more than one lane, as parts of a `vec3`.
pub(super) fn long_axes(module: &Module, kernel: &Kernel) -> Parts {
    let mut axes = Parts::NONE;
    for axis in 0..3 {
        let is_one = match kernel.overridden {
            Some(sizes) => module.overrides.specs[sizes[axis]].1 == Formula::Literal(1),
            None => kernel.workgroup[axis] == 1,
        };
        if !is_one {
            axes |= Parts::one(axis as u32);
        }
    }
    axes
}

/// The parts of an operation's result that differ among the lanes of a level even where they agree
/// on its arguments. `axes` are the kernel's [`long_axes`].
pub(super) fn varying_parts(op: Op, level: Level, axes: Parts) -> Parts {
    match op {
        Op::Prim(Prim::GlobalId | Prim::LocalId) => axes,
        Op::Prim(Prim::LocalIndex) if axes.is_empty() => Parts::NONE,
        _ if own_level(op) > level => Parts::ALL,
        _ => Parts::NONE,
    }
}

/// The lanes that agree on an operation's result when they agree on its arguments.
fn own_level(op: Op) -> Level {
    use Position::*;
    match op {
        Op::Prim(prim) => match prim.family() {
            Family::Position(GlobalId | LocalId | LocalIndex | LaneId) => Level::Varying,
            Family::Position(SubgroupId) => Level::Subgroup,
            Family::Position(
                WorkgroupId | NumWorkgroups | WorkgroupSize | NumSubgroups | SubgroupSize,
            ) => Level::Workgroup,
            Family::Subgroup(_) if is_reduction(op) => Level::Subgroup,
            Family::Subgroup(_) => Level::Varying,
            Family::Operator(_) | Family::Maths(_) | Family::Fence(_) | Family::Barrier(_) => {
                Level::Workgroup
            }
        },
        Op::Atomic(..) => Level::Varying,
        _ => Level::Workgroup,
    }
}

/// Whether all lanes that run it together get the same result, whatever their arguments.
pub(super) fn is_reduction(op: Op) -> bool {
    use Subgroup::*;
    let Op::Prim(prim) = op else { return false };
    let Family::Subgroup(operation) = prim.family() else { return false };
    match operation {
        SubgroupAdd | SubgroupMul | SubgroupMin | SubgroupMax | SubgroupAnd | SubgroupOr
        | SubgroupXor | SubgroupAll | SubgroupAny | SubgroupBallot | SubgroupCount
        | SubgroupFirst => true,
        SubgroupInclusiveAdd | SubgroupExclusiveAdd | SubgroupRank | SubgroupElect
        | SubgroupShuffle | SubgroupShuffleXor | SubgroupShuffleUp | SubgroupShuffleDown => false,
    }
}
