//! The cost model for induction variables, after GCC's ivopts. Any of a loop's affine values is a
//! candidate to be kept in a register and stepped. Each use is then computed in the cheapest way
//! from those that are kept, and a local search finds a cheap set.

use reknit_ir::Scalar;

use super::affine::{Family, MOST_NODES, Step};
use super::context::Context;
use crate::Workaround;

/// What it costs to keep a variable: 1 for its increment, and 2 for its register.
pub(super) const KEEP: u32 = 3;
/// The price of what cannot be done.
const NEVER: u32 = 1 << 20;

/// Candidates, as one bit for each node.
pub(super) type Set = u32;

pub(super) fn members(set: Set) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// How a node gets its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    Unneeded,
    Kept,
    /// By its own instruction.
    Written,
    /// As a multiple of a kept node, plus an invariant.
    From(usize, Step),
}

pub(super) struct Plan {
    pub set: Set,
    pub ways: [Way; MOST_NODES],
    /// The kept node that the exit test is to compare instead of its own.
    pub exit: Option<usize>,
    /// Of one iteration.
    pub cost: u32,
}

impl Plan {
    pub fn is_possible(&self) -> bool {
        self.cost < NEVER
    }
}

impl Family {
    /// The candidates that the source keeps.
    pub fn basics(&self) -> Set {
        (1 << self.nodes.iter().filter(|node| node.basic.is_some()).count()) - 1
    }

    /// Whether any other set could be cheaper.
    pub fn has_choice(&self) -> bool {
        self.basics() != 1 || self.nodes.iter().any(|node| node.cost >= KEEP)
    }

    /// Adds, drops or swaps one candidate at a time, while that helps.
    pub fn cheapest(&self, cx: &Context) -> Plan {
        let mut best = self.plan(cx, self.basics());
        loop {
            let set = best.set;
            let toggled = (0..self.nodes.len()).map(|index| set ^ 1 << index);
            let added = toggled.clone().filter(|&more| more > set && set.count_ones() <= 4);
            let swapped = added.flat_map(|more| members(set).map(move |old| more ^ 1 << old));
            let plans = toggled.chain(swapped).map(|set| self.plan(cx, set));
            match plans.min_by_key(|plan| plan.cost) {
                Some(plan) if plan.cost < best.cost => best = plan,
                _ => return best,
            }
        }
    }

    pub fn plan(&self, cx: &Context, set: Set) -> Plan {
        // For each node: the way, its own cost, and its cost with all that it needs.
        let mut ways = [Way::Kept; MOST_NODES];
        let (mut own, mut whole) = ([0; MOST_NODES], [0; MOST_NODES]);
        for (index, node) in self.nodes.iter().enumerate().filter(|(i, _)| set >> i & 1 == 0) {
            own[index] = if node.basic.is_some() { NEVER } else { node.cost };
            let args = node.args.iter().map(|&arg| whole[arg]).sum::<u32>();
            (ways[index], whole[index]) = (Way::Written, NEVER.min(own[index] + args));
            for kept in members(set) {
                if let Some((ratio, price)) = self.relate(cx, index, kept)
                    && price < whole[index]
                {
                    (ways[index], own[index], whole[index]) =
                        (Way::From(kept, ratio), price, price);
                }
            }
        }
        let used = self.nodes.iter().enumerate().filter(|(_, node)| node.is_used);
        let mut needed = used.fold(set, |needed, (index, _)| needed | 1 << index);
        let (mut cost, mut exit) = (KEEP * set.count_ones(), None);
        // Without its own counter, a loop's length is harder for a driver to see.
        cost += u32::from(self.exit.is_some_and(|exit| set >> exit.1 & 1 == 0));
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if self.exit.is_some_and(|exit| exit.1 == index) && needed >> index & 1 == 0 {
                exit = members(set).find(|&kept| self.can_end(cx, kept));
                needed |= u32::from(exit.is_none()) << index;
            }
            if needed >> index & 1 == 0 {
                ways[index] = Way::Unneeded;
                continue;
            } else if ways[index] == Way::Written {
                for arg in &node.args {
                    needed |= 1 << arg;
                }
            }
            cost += own[index];
        }
        Plan { set, ways, exit, cost }
    }

    pub fn scalar(&self, cx: &Context, index: usize) -> Scalar {
        cx.function[self.nodes[index].value].ty.scalar().unwrap_or(Scalar::U32)
    }

    /// What a kept node must be multiplied by to step as another does, and the price of that.
    fn relate(&self, cx: &Context, index: usize, kept: usize) -> Option<(Step, u32)> {
        let (node, base, scalar) = (&self.nodes[index], &self.nodes[kept], self.scalar(cx, index));
        let [wanted, given] = [node, base].map(|node| signed(scalar, node.step.factor));
        if scalar != self.scalar(cx, kept) || wanted.checked_rem(given)? != 0 {
            return None;
        }
        let symbol = match base.step.symbol {
            None => node.step.symbol,
            symbol if symbol == node.step.symbol => None,
            _ => return None,
        };
        let (ratio, starts) = (wanted / given, [node, base].map(|n| n.basic.map(|b| b.start)));
        let price = match (ratio, symbol) {
            (1, None) if starts[0].is_some() && starts[0] == starts[1] => 0,
            (1 | -1, None) => 1,
            _ => 1 + cx.multiplying(symbol.is_none().then_some(ratio.unsigned_abs() as u64)),
        };
        Some((Step { factor: scalar.wrap(ratio), symbol }, price))
    }

    /// Whether a node has its last value in no earlier iteration, so that it can end the loop.
    fn can_end(&self, cx: &Context, kept: usize) -> bool {
        let (node, scalar) = (&self.nodes[kept], self.scalar(cx, kept));
        let Some((counter, _)) = self.exit else { return false };
        if node.step.symbol.is_some() {
            return false;
        }
        let size = signed(scalar, node.step.factor).unsigned_abs();
        match counter.trips {
            Some(trips) if cx.facts.workarounds.has(Workaround::WrappingExitTests) => {
                // NVIDIA's driver may never leave a loop whose tested variable goes around its type,
                // probably because it divides the distance by the step to count the iterations. So
                // that division must be right too.
                let distance = size * u128::from(trips);
                node.is_fixed && size != 0 && distance <= (scalar.mask() >> 1).into()
            }
            Some(trips) => {
                // The values repeat after this many steps.
                let period = (u128::from(scalar.mask()) + 1) >> size.trailing_zeros().min(64);
                node.is_fixed && size != 0 && u128::from(trips) < period
            }
            None => {
                counter.cannot_wrap()
                    && size == 1
                    && scalar.width() == counter.variable.scalar.width()
            }
        }
    }
}

/// The number nearest to zero that has these bits.
pub(super) fn signed(scalar: Scalar, bits: u64) -> i128 {
    if scalar.width() == 64 { Scalar::I64 } else { Scalar::I32 }.to_int(bits)
}
