//! Runs a subgroup operation, once [`super::workgroup`] has found the lanes that take part.
//!
//! All the operations come down to a few actions, such as a ballot, a fold and a shuffle. A
//! fold combines the values in the order of the lanes, which fixes how a sum of floats is rounded.

use reknit_ir::prim::{Family, Subgroup};
use reknit_ir::{Fold, FoldedLanes, Prim, Scalar, eval};

use super::code::{ConvergentOp, Poison, Reg, Word, position_register};
use super::lane::SubgroupState;
use super::machine::{Cursor, Machine, Outcome};
use super::registers::{LaneId, Registers};

/// What a subgroup operation does, in terms that several share.
#[derive(Clone, Copy)]
enum SubgroupAction {
    /// Gives true in the lowest lane alone.
    Elect,
    /// Gives a bit for each lane whose value is true.
    Ballot,
    /// Gives the value of the lowest lane.
    First,
    /// Combines the lanes' values.
    Fold(Fold),
    /// Takes the value from another lane, given this lane's id and the second argument. With
    /// `None`, that lane would be outside every subgroup.
    Shuffle(fn(usize, usize) -> Option<usize>),
}

/// Whether an operation takes its value from another lane, which may not be there.
pub fn is_shuffle(prim: Prim) -> bool {
    matches!(prim.family(), Family::Subgroup(operation) if matches!(SubgroupAction::of(operation), SubgroupAction::Shuffle(_)))
}

impl SubgroupAction {
    fn of(operation: Subgroup) -> Self {
        use Subgroup::*;
        let fold = |operation, lanes| Self::Fold(Fold { operation, lanes });
        match operation {
            SubgroupAll => fold(Prim::And, FoldedLanes::All),
            SubgroupAny => fold(Prim::Or, FoldedLanes::All),
            SubgroupCount => fold(Prim::Add, FoldedLanes::All),
            SubgroupRank => fold(Prim::Add, FoldedLanes::BelowOwn),
            SubgroupFirst => Self::First,
            SubgroupElect => Self::Elect,
            SubgroupBallot => Self::Ballot,
            SubgroupBroadcast | SubgroupShuffle => Self::Shuffle(|_, source| Some(source)),
            SubgroupShuffleXor => Self::Shuffle(|id, mask| Some(id ^ mask)),
            SubgroupShuffleUp => Self::Shuffle(usize::checked_sub),
            SubgroupShuffleDown => Self::Shuffle(usize::checked_add),
            _ => Self::Fold(operation.fold().expect("the others are reductions and scans")),
        }
    }
}

impl Machine<'_> {
    /// Runs an operation for some of the lanes of a subgroup. `active` has the `lane_id()` of
    /// each lane that takes part, in rising order.
    pub fn run_subgroup_op(
        &mut self,
        op: &ConvergentOp,
        subgroup: &mut SubgroupState,
        active: &[LaneId],
    ) -> Outcome {
        let ConvergentOp { prim, ty, dst, args: [value, selector], .. } = *op;
        // The only other convergent operation of a subgroup is its barrier.
        let Family::Subgroup(operation) = prim.family() else {
            self.order.subgroup_barrier(active.iter().map(|&id| subgroup.lanes[id].index));
            return Ok(());
        };
        let action = SubgroupAction::of(operation);
        let components = ty.components() as usize;
        let first = subgroup.cursor(active[0]);

        // A shuffle only moves a value, so poison in it is not yet a fault.
        let inspected = match action {
            SubgroupAction::Elect => 0..0,
            SubgroupAction::Shuffle(_) => selector..selector + 1,
            SubgroupAction::Ballot | SubgroupAction::First | SubgroupAction::Fold(_) => {
                value..value + components
            }
        };
        for &id in active {
            if let Some(poison) = inspected.clone().find_map(|reg| subgroup.regs.poison(reg, id)) {
                return Err(self.poisoned(subgroup.cursor(id), poison, "a subgroup operation"));
            }
        }

        if operation == Subgroup::SubgroupBroadcast {
            self.check_same_source(selector, subgroup, active)?;
        }

        let regs = &mut subgroup.regs;
        match action {
            SubgroupAction::Elect => {
                for &id in active {
                    regs.set(dst, id, u64::from(id == active[0]).into());
                }
            }
            SubgroupAction::Ballot => {
                let mut ballot = [Word::default(); 4];
                for &id in active {
                    ballot[id / 32].bits |= regs.bits(value, id) << (id % 32);
                }
                for &id in active {
                    for (reg, word) in (dst..).zip(ballot) {
                        regs.set(reg, id, word);
                    }
                }
            }
            SubgroupAction::First => {
                for &id in active {
                    for i in 0..components {
                        regs.set(dst + i, id, regs.get(value + i, first.id));
                    }
                }
            }
            SubgroupAction::Fold(how) => {
                let size = self.cluster_size(how, selector, first, regs)?;
                for cluster in active.chunk_by(|a, b| a / size == b / size) {
                    for component in 0..components {
                        fold(op, how, component, regs, cluster);
                    }
                }
            }
            SubgroupAction::Shuffle(source_of) => shuffle(op, source_of, subgroup, active),
        }
        Ok(())
    }

    /// Checks that the lanes of a broadcast all name one source, as the barrier check takes them to.
    fn check_same_source(
        &self,
        selector: Reg,
        subgroup: &SubgroupState,
        active: &[LaneId],
    ) -> Outcome {
        let first = subgroup.cursor(active[0]);
        let source = |lane: Cursor| subgroup.regs.bits(selector, lane.id);
        let Some(other) = active
            .iter()
            .map(|&id| subgroup.cursor(id))
            .find(|&lane| source(lane) != source(first))
        else {
            return Ok(());
        };
        let message = format!(
            "the lanes of a broadcast name different sources: lane {} names {}, and {} names {}; \
             use `subgroup_shuffle`",
            first.lane,
            source(first),
            self.lane_name(other.lane),
            source(other)
        );
        Err(self.fault(other, message))
    }

    /// How many lanes are combined apart from the others. For most folds that is all of them.
    fn cluster_size(
        &self,
        how: Fold,
        selector: Reg,
        cursor: Cursor,
        regs: &Registers,
    ) -> Outcome<usize> {
        let subgroup_size = regs.bits(position_register(Prim::SubgroupSize), cursor.id);
        let size = if how.lanes == FoldedLanes::Cluster {
            regs.bits(selector, cursor.id)
        } else {
            subgroup_size
        };
        if size > subgroup_size {
            let message = format!(
                "a cluster of {size} lanes is larger than the subgroup, which has {subgroup_size}"
            );
            return Err(self.fault(cursor, message));
        }
        Ok(size.max(1) as usize)
    }
}

/// Computes one component of a reduction or a scan.
fn fold(op: &ConvergentOp, how: Fold, component: usize, regs: &mut Registers, active: &[LaneId]) {
    let dst = op.dst + component;
    let value = op.args[0] + component;
    // It computes in the type of the result: a count adds `bool`s as `u32`s.
    let scalar = op.prim.signature().result.at(op.ty).scalar().unwrap_or(Scalar::U32);
    let mut total = how.identity(scalar);
    for &id in active {
        let below = total;
        let own = regs.bits(value, id);
        if id == active[0] {
            total = own;
        } else {
            total = eval::component(how.operation, scalar, total, own, 0).unwrap_or(0);
        }
        regs.set(dst, id, if how.lanes == FoldedLanes::BelowOwn { below } else { total }.into());
    }
    if matches!(how.lanes, FoldedLanes::All | FoldedLanes::Cluster) {
        for &id in active {
            regs.set(dst, id, total.into());
        }
    }
}

/// Gives each lane the value of its source lane, or poison if that lane does not take part.
fn shuffle(
    op: &ConvergentOp,
    source_of: fn(usize, usize) -> Option<usize>,
    subgroup: &mut SubgroupState,
    active: &[LaneId],
) {
    let ConvergentOp { ty, dst, args: [value, selector], .. } = *op;
    let SubgroupState { lanes, regs, .. } = subgroup;
    let pc = lanes[active[0]].stopped_at() as u32;
    for &id in active {
        let operand = regs.bits(selector, id) as usize;
        let source = source_of(id, operand).filter(|&source| source < lanes.len());
        let poison = Poison { pc, lane: lanes[id].index as u16, source: source.map(|s| s as u8) };
        let source = source.filter(|source| active.binary_search(source).is_ok());
        for i in 0..ty.components() as usize {
            regs.set(
                dst + i,
                id,
                match source {
                    Some(source) => regs.get(value + i, source),
                    None => Word { bits: 0, poison: Some(poison) },
                },
            );
        }
    }
}
