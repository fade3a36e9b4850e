//! Runs a subgroup operation, once [`super::workgroup`] has found the lanes that take part.
//!
//! All the operations come down to four actions: an election, a ballot, a fold and a shuffle. A
//! fold combines the values in the order of the lanes, which fixes how a sum of floats is rounded.

use reknit_ir::prim::{Family, Subgroup};
use reknit_ir::{Prim, Scalar, eval};

use super::code::{ConvergentOp, Poison, Word};
use super::lane::Lane;
use super::machine::{Cursor, Machine, Outcome};

/// What a subgroup operation does, in terms that several share.
#[derive(Clone, Copy)]
enum SubgroupAction {
    /// Gives true in the lowest lane alone.
    Elect,
    /// Gives a bit for each lane whose value is true.
    Ballot,
    /// Combines the lanes' values by an operation, or with none, keeps the first.
    Fold(Option<Prim>, FoldRange),
    /// Takes the value from another lane, given this lane's id and the second argument. With
    /// `None`, that lane would be outside every subgroup.
    Shuffle(fn(usize, usize) -> Option<usize>),
}

/// The lanes whose values a lane gets the fold of.
#[derive(Clone, Copy, PartialEq)]
enum FoldRange {
    All,
    UpToOwn,
    BelowOwn,
}

impl SubgroupAction {
    fn of(operation: Subgroup) -> Self {
        use Subgroup::*;
        let reduce = |prim| Self::Fold(Some(prim), FoldRange::All);
        match operation {
            SubgroupAdd | SubgroupCount => reduce(Prim::Add),
            SubgroupMul => reduce(Prim::Mul),
            SubgroupMin => reduce(Prim::Min),
            SubgroupMax => reduce(Prim::Max),
            SubgroupAnd | SubgroupAll => reduce(Prim::And),
            SubgroupOr | SubgroupAny => reduce(Prim::Or),
            SubgroupXor => reduce(Prim::Xor),
            SubgroupInclusiveAdd => Self::Fold(Some(Prim::Add), FoldRange::UpToOwn),
            SubgroupExclusiveAdd | SubgroupRank => Self::Fold(Some(Prim::Add), FoldRange::BelowOwn),
            SubgroupFirst => Self::Fold(None, FoldRange::All),
            SubgroupElect => Self::Elect,
            SubgroupBallot => Self::Ballot,
            SubgroupShuffle => Self::Shuffle(|_, source| Some(source)),
            SubgroupShuffleXor => Self::Shuffle(|id, mask| Some(id ^ mask)),
            SubgroupShuffleUp => Self::Shuffle(usize::checked_sub),
            SubgroupShuffleDown => Self::Shuffle(usize::checked_add),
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
            SubgroupAction::Ballot | SubgroupAction::Fold(..) => value..value + components,
        };
        for lane in active.iter().map(|&id| &lanes[id]) {
            if let Some(poison) = lane.regs[inspected.clone()].iter().find_map(|word| word.poison) {
                let cursor = Cursor { lane: lane.index, pc };
                return Err(self.poisoned(cursor, poison, "a subgroup operation"));
            }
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
            SubgroupAction::Fold(combine, range) => {
                for component in 0..components {
                    fold(op, combine, range, component, lanes, active);
                }
            }
            SubgroupAction::Shuffle(source_of) => shuffle(op, source_of, pc as u32, lanes, active),
        }
        Ok(())
    }
}

/// Computes one component of a reduction or a scan.
fn fold(
    op: &ConvergentOp,
    combine: Option<Prim>,
    range: FoldRange,
    component: usize,
    lanes: &mut [Lane],
    active: &[usize],
) {
    let dst = op.dst + component;
    let value = op.args[0] + component;
    // It computes in the type of the result: a count adds `bool`s as `u32`s.
    let scalar = op.prim.signature().result.at(op.ty).scalar().unwrap_or(Scalar::U32);
    // The first lane of an exclusive sum gets this zero.
    let mut total = 0;
    for &id in active {
        let regs = &mut lanes[id].regs;
        let below = total;
        let own = regs[value].bits;
        if id == active[0] {
            total = own;
        } else if let Some(prim) = combine {
            total = eval::component(prim, scalar, total, own, 0).unwrap_or(0);
        }
        regs[dst] = if range == FoldRange::BelowOwn { below } else { total }.into();
    }
    if range == FoldRange::All {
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
