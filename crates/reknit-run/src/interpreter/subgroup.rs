//! The subgroup operations, on the lanes that run one together. Sums go in the order of the lanes.

use reknit_ir::prim::{Family, Subgroup};
use reknit_ir::{Prim, Scalar, eval};

use super::code::{Meeting, Poison, Word};
use super::lane::Lane;
use super::machine::{Machine, Outcome, Turn};

/// What a subgroup operation does, in terms that several share.
#[derive(Clone, Copy)]
enum Action {
    Elect,
    Ballot,
    /// Combines the lanes' values by an operation, or with none, keeps the first.
    Fold(Option<Prim>, Reach),
    /// Takes the value from another lane, given this lane's id and the second argument. With
    /// `None`, that lane would be outside every subgroup.
    Shuffle(fn(usize, usize) -> Option<usize>),
}

/// The lanes whose values a lane gets the fold of.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    All,
    UpToOwn,
    BelowOwn,
}

impl Action {
    fn of(operation: Subgroup) -> Self {
        use Subgroup::*;
        let reduce = |prim| Self::Fold(Some(prim), Reach::All);
        match operation {
            SubgroupAdd | SubgroupCount => reduce(Prim::Add),
            SubgroupMul => reduce(Prim::Mul),
            SubgroupMin => reduce(Prim::Min),
            SubgroupMax => reduce(Prim::Max),
            SubgroupAnd | SubgroupAll => reduce(Prim::And),
            SubgroupOr | SubgroupAny => reduce(Prim::Or),
            SubgroupXor => reduce(Prim::Xor),
            SubgroupInclusiveAdd => Self::Fold(Some(Prim::Add), Reach::UpToOwn),
            SubgroupExclusiveAdd | SubgroupRank => Self::Fold(Some(Prim::Add), Reach::BelowOwn),
            SubgroupFirst => Self::Fold(None, Reach::All),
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
    /// Runs an operation for the lanes of a subgroup whose ids, in rising order, are `active`.
    pub fn meet(&mut self, meeting: &Meeting, lanes: &mut [Lane], active: &[usize]) -> Outcome {
        let Meeting { prim, ty, to, args: [value, selector], .. } = *meeting;
        // The only other meeting of a subgroup is its barrier.
        let Family::Subgroup(operation) = prim.family() else {
            self.order.subgroup_barrier(active.iter().map(|&id| lanes[id].index));
            return Ok(());
        };
        let action = Action::of(operation);
        let components = ty.components() as usize;
        let step = lanes[active[0]].next - 1;

        // A shuffle only moves a value, so poison in it is not yet a fault.
        let inspected = match action {
            Action::Elect => 0..0,
            Action::Shuffle(_) => selector..selector + 1,
            Action::Ballot | Action::Fold(..) => value..value + components,
        };
        for lane in active.iter().map(|&id| &lanes[id]) {
            if let Some(poison) = lane.regs[inspected.clone()].iter().find_map(|word| word.poison) {
                let turn = Turn { lane: lane.index, step };
                return Err(self.poisoned(turn, poison, "a subgroup operation"));
            }
        }

        match action {
            Action::Elect => {
                for &id in active {
                    lanes[id].regs[to] = u64::from(id == active[0]).into();
                }
            }
            Action::Ballot => {
                let mut ballot = [Word::default(); 4];
                for &id in active {
                    ballot[id / 32].bits |= lanes[id].regs[value].bits << (id % 32);
                }
                for &id in active {
                    lanes[id].regs[to..to + 4].copy_from_slice(&ballot);
                }
            }
            Action::Fold(combine, reach) => {
                for component in 0..components {
                    fold(meeting, combine, reach, component, lanes, active);
                }
            }
            Action::Shuffle(source_of) => shuffle(meeting, source_of, step as u32, lanes, active),
        }
        Ok(())
    }
}

/// One component of a reduction or a scan.
fn fold(
    meeting: &Meeting,
    combine: Option<Prim>,
    reach: Reach,
    component: usize,
    lanes: &mut [Lane],
    active: &[usize],
) {
    let (to, value) = (meeting.to + component, meeting.args[0] + component);
    // It computes in the type of the result: a count adds `bool`s as `u32`s.
    let scalar = meeting.prim.signature().result.at(meeting.ty).scalar().unwrap_or(Scalar::U32);
    // The first lane of an exclusive sum gets this zero.
    let mut total = 0;
    for &id in active {
        let regs = &mut lanes[id].regs;
        let (below, own) = (total, regs[value].bits);
        if id == active[0] {
            total = own;
        } else if let Some(prim) = combine {
            total = eval::component(prim, scalar, total, own, 0).unwrap_or(0);
        }
        regs[to] = if reach == Reach::BelowOwn { below } else { total }.into();
    }
    if reach == Reach::All {
        for &id in active {
            lanes[id].regs[to] = total.into();
        }
    }
}

/// A lane whose source does not take part gets poison.
fn shuffle(
    meeting: &Meeting,
    source_of: fn(usize, usize) -> Option<usize>,
    step: u32,
    lanes: &mut [Lane],
    active: &[usize],
) {
    let Meeting { ty, to, args: [value, selector], .. } = *meeting;
    for &id in active {
        let operand = lanes[id].regs[selector].bits as usize;
        let source = source_of(id, operand).filter(|&source| source < lanes.len());
        let poison = Poison { step, lane: lanes[id].index as u16, source: source.map(|s| s as u8) };
        let source = source.filter(|source| active.binary_search(source).is_ok());
        for i in 0..ty.components() as usize {
            lanes[id].regs[to + i] = match source {
                Some(source) => lanes[source].regs[value + i],
                None => Word { bits: 0, poison: Some(poison) },
            };
        }
    }
}
