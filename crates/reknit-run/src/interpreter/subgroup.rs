//! Runs a subgroup operation, once [`super::workgroup`] has found the lanes that take part.
//!
//! All the operations come down to a few actions, such as a ballot, a fold and a shuffle. A
//! fold combines the values in the order of the lanes, which fixes how a sum of floats is rounded.

use reknit_ir::prim::{Family, Subgroup};
use reknit_ir::{Fold, FoldedLanes, Prim, Scalar, eval};

use super::code::{ConvergentOp, Poison, Reg, Word, position_register};
use super::lane::Lane;
use super::machine::{Cursor, Machine, Outcome};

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
    /// Runs an operation for some of the `lanes` of a subgroup. `active` has the `lane_id()` of
    /// each lane that takes part, in rising order.
    pub fn run_subgroup_op(
        &mut self,
        op: &ConvergentOp,
        lanes: &mut [Lane],
        active: &[usize],
    ) -> Outcome {
        let ConvergentOp { prim, ty, dst, args: [value, selector], .. } = *op;
        // The only other convergent operation of a subgroup is its barrier.
        let Family::Subgroup(operation) = prim.family() else {
            self.order.subgroup_barrier(active.iter().map(|&id| lanes[id].index));
            return Ok(());
        };
        let action = SubgroupAction::of(operation);
        let components = ty.components() as usize;
        let pc = lanes[active[0]].stopped_at();

        // A shuffle only moves a value, so poison in it is not yet a fault.
        let inspected = match action {
            SubgroupAction::Elect => 0..0,
            SubgroupAction::Shuffle(_) => selector..selector + 1,
            SubgroupAction::Ballot | SubgroupAction::First | SubgroupAction::Fold(_) => {
                value..value + components
            }
        };
        for lane in active.iter().map(|&id| &lanes[id]) {
            if let Some(poison) = lane.regs[inspected.clone()].iter().find_map(|word| word.poison) {
                let cursor = Cursor { lane: lane.index, pc };
                return Err(self.poisoned(cursor, poison, "a subgroup operation"));
            }
        }

        if operation == Subgroup::SubgroupBroadcast {
            self.check_same_source(selector, pc, lanes, active)?;
        }

        match action {
            SubgroupAction::Elect => {
                for &id in active {
                    lanes[id].regs[dst] = u64::from(id == active[0]).into();
                }
            }
            SubgroupAction::Ballot => {
                let mut ballot = [Word::default(); 4];
                for &id in active {
                    ballot[id / 32].bits |= lanes[id].regs[value].bits << (id % 32);
                }
                for &id in active {
                    lanes[id].regs[dst..dst + 4].copy_from_slice(&ballot);
                }
            }
            SubgroupAction::First => {
                let first = lanes[active[0]].regs[value..][..components].to_vec();
                for &id in active {
                    lanes[id].regs[dst..][..components].copy_from_slice(&first);
                }
            }
            SubgroupAction::Fold(how) => {
                let size = self.cluster_size(how, selector, pc, &lanes[active[0]])?;
                for cluster in active.chunk_by(|a, b| a / size == b / size) {
                    for component in 0..components {
                        fold(op, how, component, lanes, cluster);
                    }
                }
            }
            SubgroupAction::Shuffle(source_of) => shuffle(op, source_of, pc as u32, lanes, active),
        }
        Ok(())
    }

    /// Checks that the lanes of a broadcast all name one source, as the barrier check takes them to.
    fn check_same_source(
        &self,
        selector: Reg,
        pc: usize,
        lanes: &[Lane],
        active: &[usize],
    ) -> Outcome {
        let first = &lanes[active[0]];
        let source = |lane: &Lane| lane.regs[selector].bits;
        let Some(other) =
            active.iter().map(|&id| &lanes[id]).find(|&lane| source(lane) != source(first))
        else {
            return Ok(());
        };
        let message = format!(
            "the lanes of a broadcast name different sources: lane {} names {}, and {} names {}; \
             use `subgroup_shuffle`",
            first.index,
            source(first),
            self.lane_name(other.index),
            source(other)
        );
        Err(self.fault(Cursor { lane: other.index, pc }, message))
    }

    /// How many lanes are combined apart from the others. For most folds that is all of them.
    fn cluster_size(&self, how: Fold, selector: Reg, pc: usize, lane: &Lane) -> Outcome<usize> {
        let subgroup_size = lane.regs[position_register(Prim::SubgroupSize)].bits;
        let size = if how.lanes == FoldedLanes::Cluster {
            lane.regs[selector].bits
        } else {
            subgroup_size
        };
        if size > subgroup_size {
            let message = format!(
                "a cluster of {size} lanes is larger than the subgroup, which has {subgroup_size}"
            );
            return Err(self.fault(Cursor { lane: lane.index, pc }, message));
        }
        Ok(size.max(1) as usize)
    }
}

/// Computes one component of a reduction or a scan.
fn fold(op: &ConvergentOp, how: Fold, component: usize, lanes: &mut [Lane], active: &[usize]) {
    let dst = op.dst + component;
    let value = op.args[0] + component;
    // It computes in the type of the result: a count adds `bool`s as `u32`s.
    let scalar = op.prim.signature().result.at(op.ty).scalar().unwrap_or(Scalar::U32);
    let mut total = how.identity(scalar);
    for &id in active {
        let regs = &mut lanes[id].regs;
        let below = total;
        let own = regs[value].bits;
        if id == active[0] {
            total = own;
        } else {
            total = eval::component(how.operation, scalar, total, own, 0).unwrap_or(0);
        }
        regs[dst] = if how.lanes == FoldedLanes::BelowOwn { below } else { total }.into();
    }
    if matches!(how.lanes, FoldedLanes::All | FoldedLanes::Cluster) {
        for &id in active {
            lanes[id].regs[dst] = total.into();
        }
    }
}

/// Gives each lane the value of its source lane, or poison if that lane does not take part.
fn shuffle(
    op: &ConvergentOp,
    source_of: fn(usize, usize) -> Option<usize>,
    pc: u32,
    lanes: &mut [Lane],
    active: &[usize],
) {
    let ConvergentOp { ty, dst, args: [value, selector], .. } = *op;
    for &id in active {
        let operand = lanes[id].regs[selector].bits as usize;
        let source = source_of(id, operand).filter(|&source| source < lanes.len());
        let poison = Poison { pc, lane: lanes[id].index as u16, source: source.map(|s| s as u8) };
        let source = source.filter(|source| active.binary_search(source).is_ok());
        for i in 0..ty.components() as usize {
            lanes[id].regs[dst + i] = match source {
                Some(source) => lanes[source].regs[value + i],
                None => Word { bits: 0, poison: Some(poison) },
            };
        }
    }
}
