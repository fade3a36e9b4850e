//! Sorts the reductions and the scans among the subgroup operations. Each combines the values of some
//! lanes by one operation, so the stages that run or write them need only those two facts.

use crate::prim::Subgroup;
use crate::{Prim, Scalar};

/// A reduction or a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    /// How two values are combined: `Add`, `Mul`, `Min`, `Max`, `And`, `Or` or `Xor`.
    pub operation: Prim,
    /// Whose values a lane gets the result of.
    pub lanes: FoldedLanes,
}

/// Some of the lanes that run an operation together, as one of them sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldedLanes {
    /// All of them.
    All,
    /// Those below it, and itself.
    UpToOwn,
    /// Those below it.
    BelowOwn,
    /// Those in its cluster, which is an aligned run of as many lanes as the second argument says.
    Cluster,
}

impl Fold {
    /// The bits of the result for no lanes at all, which the lowest lane of an exclusive scan gets.
    pub fn identity(self, scalar: Scalar) -> u64 {
        let (least, most) = scalar.range();
        match self.operation {
            Prim::Mul => scalar.number(1),
            Prim::And => scalar.mask(),
            Prim::Min if scalar.is_float() => scalar.round(f64::INFINITY),
            Prim::Max if scalar.is_float() => scalar.round(f64::NEG_INFINITY),
            Prim::Min => scalar.wrap(most),
            Prim::Max => scalar.wrap(least),
            _ => 0,
        }
    }
}

impl Subgroup {
    /// The reduction or the scan that it is, if it is one.
    pub fn fold(self) -> Option<Fold> {
        use FoldedLanes::{All, BelowOwn, Cluster, UpToOwn};
        use Prim::{Add, And, Max, Min, Mul, Or, Xor};
        use Subgroup::*;
        let (operation, lanes) = match self {
            SubgroupAdd => (Add, All),
            SubgroupMul => (Mul, All),
            SubgroupMin => (Min, All),
            SubgroupMax => (Max, All),
            SubgroupAnd => (And, All),
            SubgroupOr => (Or, All),
            SubgroupXor => (Xor, All),
            SubgroupInclusiveAdd => (Add, UpToOwn),
            SubgroupInclusiveMul => (Mul, UpToOwn),
            SubgroupInclusiveMin => (Min, UpToOwn),
            SubgroupInclusiveMax => (Max, UpToOwn),
            SubgroupInclusiveAnd => (And, UpToOwn),
            SubgroupInclusiveOr => (Or, UpToOwn),
            SubgroupInclusiveXor => (Xor, UpToOwn),
            SubgroupExclusiveAdd => (Add, BelowOwn),
            SubgroupExclusiveMul => (Mul, BelowOwn),
            SubgroupExclusiveMin => (Min, BelowOwn),
            SubgroupExclusiveMax => (Max, BelowOwn),
            SubgroupExclusiveAnd => (And, BelowOwn),
            SubgroupExclusiveOr => (Or, BelowOwn),
            SubgroupExclusiveXor => (Xor, BelowOwn),
            SubgroupClusteredAdd => (Add, Cluster),
            SubgroupClusteredMul => (Mul, Cluster),
            SubgroupClusteredMin => (Min, Cluster),
            SubgroupClusteredMax => (Max, Cluster),
            SubgroupClusteredAnd => (And, Cluster),
            SubgroupClusteredOr => (Or, Cluster),
            SubgroupClusteredXor => (Xor, Cluster),
            SubgroupAll | SubgroupAny | SubgroupElect | SubgroupBallot | SubgroupCount
            | SubgroupRank | SubgroupFirst | SubgroupBroadcast | SubgroupShuffle
            | SubgroupShuffleXor | SubgroupShuffleUp | SubgroupShuffleDown => return None,
        };
        Some(Fold { operation, lanes })
    }
}
