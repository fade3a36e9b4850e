//! The subgroup operations, on the lanes that run one together. Sums go in the order of the lanes.

use reknit_ir::{Prim, Scalar, eval};

use super::code::{Meeting, Poison, Word};
use super::lane::Lane;
use super::machine::{Machine, Outcome, Turn};

impl Machine<'_> {
    /// Runs an operation for the lanes of a subgroup whose ids, in rising order, are `active`.
    pub fn meet(&mut self, meeting: &Meeting, lanes: &mut [Lane], active: &[usize]) -> Outcome {
        use Prim::*;
        let Meeting { prim, ty, to, args: [value, selector], .. } = *meeting;
        let (first, components) = (active[0], ty.components() as usize);
        let step = lanes[first].next - 1;
        let is_shuffle = prim.signature().params.len() == 2;
        // A shuffle only moves a value, so poison in it is not yet a fault.
        let inspected = match prim {
            SubgroupBarrier | SubgroupElect => 0..0,
            _ if is_shuffle => selector..selector + 1,
            _ => value..value + components,
        };
        for lane in active.iter().map(|&id| &lanes[id]) {
            if let Some(poison) = lane.regs[inspected.clone()].iter().find_map(|word| word.poison) {
                let turn = Turn { lane: lane.index, step };
                return Err(self.poisoned(turn, poison, "a subgroup operation"));
            }
        }
        match prim {
            SubgroupBarrier => self.order.subgroup_barrier(active.iter().map(|&i| lanes[i].index)),
            SubgroupElect => {
                active.iter().for_each(|&id| lanes[id].regs[to] = u64::from(id == first).into());
            }
            SubgroupBallot => {
                let mut ballot = [Word::default(); 4];
                for &id in active {
                    ballot[id / 32].bits |= lanes[id].regs[value].bits << (id % 32);
                }
                active.iter().for_each(|&id| lanes[id].regs[to..to + 4].copy_from_slice(&ballot));
            }
            _ if is_shuffle => shuffle(meeting, step as u32, lanes, active),
            _ => (0..components).for_each(|component| fold(meeting, component, lanes, active)),
        }
        Ok(())
    }
}

/// One component of a reduction or a scan.
fn fold(meeting: &Meeting, component: usize, lanes: &mut [Lane], active: &[usize]) {
    use Prim::*;
    let (prim, to, value) = (meeting.prim, meeting.to + component, meeting.args[0] + component);
    let scalar = match prim {
        SubgroupCount | SubgroupRank => Scalar::U32,
        _ => meeting.ty.scalar().unwrap_or(Scalar::U32),
    };
    let op = match prim {
        SubgroupMul => Mul,
        SubgroupMin => Min,
        SubgroupMax => Max,
        SubgroupAnd | SubgroupAll => And,
        SubgroupOr | SubgroupAny => Or,
        SubgroupXor => Xor,
        _ => Add,
    };
    let mut total = 0;
    for &id in active {
        let regs = &mut lanes[id].regs;
        let (before, own) = (total, regs[value].bits);
        if id == active[0] {
            total = own;
        } else if prim != SubgroupFirst {
            total = eval::component(op, scalar, total, own, 0).unwrap_or(0);
        }
        regs[to] = if prim == SubgroupInclusiveAdd { total } else { before }.into();
    }
    if !matches!(prim, SubgroupInclusiveAdd | SubgroupExclusiveAdd | SubgroupRank) {
        active.iter().for_each(|&id| lanes[id].regs[to] = total.into());
    }
}

fn shuffle(meeting: &Meeting, step: u32, lanes: &mut [Lane], active: &[usize]) {
    let Meeting { prim, ty, to, args: [value, selector], .. } = *meeting;
    for &id in active {
        let operand = lanes[id].regs[selector].bits as usize;
        let source = match prim {
            Prim::SubgroupShuffleXor => Some(id ^ operand),
            Prim::SubgroupShuffleUp => id.checked_sub(operand),
            Prim::SubgroupShuffleDown => id.checked_add(operand),
            _ => Some(operand),
        };
        let source = source.filter(|&source| source < lanes.len());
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
