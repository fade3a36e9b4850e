//! The operations at which differences between lanes begin, and those at which they end.
//!
//! Most operations give lanes the same result if they have the same arguments. A *source*, such as
//! `local_index()` or an atomic, does not. A *reduction*, such as `subgroup_add(x)`, gives all
//! lanes of a subgroup the same result even where their arguments differ.

use reknit_ir::prim::{Family, Position, Subgroup};
use reknit_ir::{FoldedLanes, Formula, ImageOp, Kernel, Module, Op, Prim, TileOp};

use super::Level;
use super::parts::PartSet;

/// The axes along which a kernel's workgroups may have more than one lane, as parts of a `vec3`.
pub(super) fn long_axes(module: &Module, kernel: &Kernel) -> PartSet {
    let mut axes = PartSet::NONE;
    for axis in 0..3 {
        let is_one = match kernel.overridden {
            Some(sizes) => {
                let (_, formula) = &module.overrides.specs[sizes[axis]];
                *formula == Formula::Literal(1)
            }
            None => kernel.workgroup[axis] == 1,
        };
        if !is_one {
            axes |= PartSet::one(axis as u32);
        }
    }
    axes
}

/// The parts of an operation's result that differ among the lanes of a level even where they agree
/// on its arguments. `axes` are the kernel's [`long_axes`].
pub(super) fn varying_parts(op: Op, level: Level, axes: PartSet) -> PartSet {
    match op {
        Op::Prim(Prim::GlobalId | Prim::LocalId) => axes,
        Op::Prim(Prim::LocalIndex) if axes.is_empty() => PartSet::NONE,
        _ if own_level(op) > level => PartSet::ALL,
        _ => PartSet::NONE,
    }
}

/// Whether an operation reads a buffer or an image that the kernel may write.
pub(super) fn reads_writable_buffer(module: &Module, op: Op) -> bool {
    let (Op::Load(var) | Op::Image(ImageOp::Load, var)) = op else { return false };
    module.vars[var].is_writable_buffer()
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
        Op::Atomic(..) | Op::Tile(TileOp::Get) => Level::Varying,
        _ => Level::Workgroup,
    }
}

/// Whether all lanes that run it together get the same result, whatever their arguments.
pub(super) fn is_reduction(op: Op) -> bool {
    use Subgroup::*;
    let Op::Prim(prim) = op else { return matches!(op, Op::Uniform | Op::Tile(TileOp::ShareLen)) };
    let Family::Subgroup(operation) = prim.family() else { return false };
    match operation.fold() {
        Some(fold) => fold.lanes == FoldedLanes::All,
        None => matches!(
            operation,
            SubgroupAll
                | SubgroupAny
                | SubgroupBallot
                | SubgroupCount
                | SubgroupFirst
                | SubgroupBroadcast
        ),
    }
}
