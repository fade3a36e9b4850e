//! The operations that make lanes differ, and those that make them agree.

use super::Level;
use crate::{Group, Op, Prim};

/// The lanes that agree on an operation's result when they agree on its arguments.
pub(super) fn own_level(op: Op) -> Level {
    use Prim::*;
    match op {
        Op::Prim(WorkgroupId | NumWorkgroups | WorkgroupSize | NumSubgroups | SubgroupSize) => {
            Level::Workgroup
        }
        Op::Prim(SubgroupId) => Level::Subgroup,
        op if is_reduction(op) => Level::Subgroup,
        Op::Prim(prim) if matches!(prim.group(), Group::Position | Group::Subgroup) => {
            Level::Varying
        }
        Op::Atomic(..) => Level::Varying,
        _ => Level::Workgroup,
    }
}

/// Whether all lanes that run it together get the same result, whatever their arguments.
pub(super) fn is_reduction(op: Op) -> bool {
    use Prim::*;
    let Op::Prim(prim) = op else { return false };
    matches!(
        prim,
        SubgroupAdd
            | SubgroupMul
            | SubgroupMin
            | SubgroupMax
            | SubgroupAnd
            | SubgroupOr
            | SubgroupXor
    ) || matches!(prim, SubgroupAll | SubgroupAny | SubgroupBallot | SubgroupCount | SubgroupFirst)
}
