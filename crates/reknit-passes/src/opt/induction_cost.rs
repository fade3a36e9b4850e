//! The cost model for induction variables, after GCC's ivopts.
//!
//! Any variable of a loop's [`Family`] may be *kept*: it is then a parameter of the header, which
//! takes a register and an addition in each iteration. Every other variable that is needed is
//! computed in the cheapest way from those that are kept. For example, where a loop uses only
//! `i * 12`, to keep that in place of `i` saves the multiplication.
//!
//! A [`Plan`] gives the cost of one set of kept variables, and a local search finds a cheap set.

use reknit_ir::{Scalar, ScalarKind};

use super::affine::{Amount, ExitTest, Family, MOST_VARIABLES};
use super::context::Context;
use crate::Workaround;

/// What it costs to keep a variable: 1 for its increment, and 2 for its register.
pub(super) const KEEP_COST: u32 = 3;
/// The cost of what cannot be done.
const IMPOSSIBLE: u32 = 1 << 20;
/// The search tries swaps only from sets up to this size, since there are many of them.
const MOST_FOR_SWAPS: u32 = 4;

/// A set of a family's variables, with one bit for each index.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct VariableSet(u32);

impl VariableSet {
    pub fn contains(self, index: usize) -> bool {
        self.0 >> index & 1 == 1
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    fn insert(&mut self, index: usize) {
        self.0 |= 1 << index;
    }

    /// The set without this variable if it has it, and otherwise with it.
    pub fn toggled(self, index: usize) -> Self {
        Self(self.0 ^ 1 << index)
    }

    /// The indices, from the lowest up.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        // Each step clears the lowest bit that is set.
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }
}

/// How a variable gets its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Computation {
    /// Nothing needs it.
    Unneeded,
    /// It is a parameter of the header.
    Kept,
    /// Its own instruction computes it.
    AsWritten,
    /// It is the kept variable with the index `base`, times `ratio`, plus an invariant.
    Scaled { base: usize, ratio: Amount },
}

/// A way to compute all that a loop needs of its family.
pub(super) struct Plan {
    /// The variables that are kept.
    pub kept: VariableSet,
    /// How each variable is computed, by its index.
    pub computations: [Computation; MOST_VARIABLES],
    /// The kept variable that the exit test is to compare instead of its own.
    pub exit: Option<usize>,
    /// What one iteration costs.
    pub cost: u32,
}

impl Plan {
    /// False if a basic variable is needed, is not kept, and follows from none that is.
    pub fn is_possible(&self) -> bool {
        self.cost < IMPOSSIBLE
    }
}

/// The cheapest computation of each variable from a set of kept ones, whether it is needed or not.
struct Choices {
    computations: [Computation; MOST_VARIABLES],
    /// The cost of each, without that of the variables which it takes.
    costs: [u32; MOST_VARIABLES],
}

impl Family {
    /// The basic variables, which are the ones that the source keeps.
    pub fn basics(&self) -> VariableSet {
        let count = self.variables.iter().filter(|variable| variable.basic.is_some()).count();
        VariableSet((1 << count) - 1)
    }

    /// Whether any other set could be cheaper: one of several counters might be redundant, or an
    /// instruction might cost as much as keeping its result.
    pub fn has_choice(&self) -> bool {
        self.basics().count() != 1
            || self.variables.iter().any(|variable| variable.cost >= KEEP_COST)
    }

    /// Starts from the basic variables, and adds, drops or swaps one at a time while that helps.
    pub fn cheapest(&self, cx: &Context) -> Plan {
        let mut best = self.plan(cx, self.basics());
        loop {
            let plans = self.neighbours(best.kept).map(|kept| self.plan(cx, kept));
            match plans.min_by_key(|plan| plan.cost) {
                Some(plan) if plan.cost < best.cost => best = plan,
                _ => return best,
            }
        }
    }

    /// The sets that the search tries after this one.
    fn neighbours(&self, kept: VariableSet) -> impl Iterator<Item = VariableSet> + use<> {
        let indices = 0..self.variables.len();
        let added_or_dropped = indices.clone().map(move |index| kept.toggled(index));
        let swapped = indices
            .filter(move |&new| !kept.contains(new) && kept.count() <= MOST_FOR_SWAPS)
            .flat_map(move |new| kept.iter().map(move |old| kept.toggled(new).toggled(old)));
        added_or_dropped.chain(swapped)
    }

    /// The plan that keeps these variables.
    pub fn plan(&self, cx: &Context, kept: VariableSet) -> Plan {
        let Choices { mut computations, costs } = self.choose_computations(cx, kept);
        let mut needed = kept;
        for (index, variable) in self.variables.iter().enumerate() {
            if variable.is_used {
                needed.insert(index);
            }
        }
        let tested = self.exit.map(|exit| exit.variable);
        let mut cost = KEEP_COST * kept.count();
        // Without its own counter, a loop's length is harder for a driver to see.
        if tested.is_some_and(|index| !kept.contains(index)) {
            cost += 1;
        }

        // From the last to the first, so that all that could need a variable have been seen.
        let mut exit = None;
        for (index, variable) in self.variables.iter().enumerate().rev() {
            // If only the exit test needs this variable, a kept one may serve that test instead.
            if tested == Some(index) && !needed.contains(index) {
                exit = kept.iter().find(|&other| self.can_end_loop(cx, other));
                if exit.is_none() {
                    needed.insert(index);
                }
            }
            if !needed.contains(index) {
                computations[index] = Computation::Unneeded;
                continue;
            }
            if computations[index] == Computation::AsWritten {
                for &arg in &variable.args {
                    needed.insert(arg);
                }
            }
            cost += costs[index];
        }
        Plan { kept, computations, exit, cost }
    }

    /// For each variable that is not kept, compares its own instruction with scaling a kept one.
    fn choose_computations(&self, cx: &Context, kept: VariableSet) -> Choices {
        let mut computations = [Computation::Kept; MOST_VARIABLES];
        let mut costs = [0; MOST_VARIABLES];
        // The cost of each variable together with all that it is computed from.
        let mut totals = [0; MOST_VARIABLES];
        for (index, variable) in self.variables.iter().enumerate() {
            if kept.contains(index) {
                continue;
            }
            computations[index] = Computation::AsWritten;
            // A basic variable has no instruction of its own.
            costs[index] = if variable.basic.is_some() { IMPOSSIBLE } else { variable.cost };
            let of_args = variable.args.iter().map(|&arg| totals[arg]).sum::<u32>();
            totals[index] = IMPOSSIBLE.min(costs[index] + of_args);
            for base in kept.iter() {
                if let Some((ratio, cost)) = self.scaling(cx, index, base)
                    && cost < totals[index]
                {
                    computations[index] = Computation::Scaled { base, ratio };
                    costs[index] = cost;
                    totals[index] = cost;
                }
            }
        }
        Choices { computations, costs }
    }

    /// The type of a variable.
    pub fn scalar(&self, cx: &Context, index: usize) -> Scalar {
        cx.function[self.variables[index].value].ty.scalar().unwrap_or(Scalar::U32)
    }

    /// What the variable `base` must be multiplied by to step as the variable `index` does, and the
    /// cost of computing the one from the other. `None` unless that ratio is a whole number.
    fn scaling(&self, cx: &Context, index: usize, base: usize) -> Option<(Amount, u32)> {
        let scalar = self.scalar(cx, index);
        let wanted = &self.variables[index];
        let given = &self.variables[base];
        let wanted_factor = signed(scalar, wanted.step.factor);
        let given_factor = signed(scalar, given.step.factor);
        if scalar != self.scalar(cx, base) || wanted_factor.checked_rem(given_factor)? != 0 {
            return None;
        }
        let factor = wanted_factor / given_factor;
        // A symbol in the base's step must cancel, since nothing can be divided by it.
        let symbol = match given.step.symbol {
            None => wanted.step.symbol,
            symbol if symbol == wanted.step.symbol => None,
            _ => return None,
        };
        let starts_alike = wanted.basic.zip(given.basic).is_some_and(|(a, b)| a.start == b.start);
        // It takes an addition for the offset, unless the two are equal, and a multiplication.
        let cost = match (factor, symbol) {
            (1, None) if starts_alike => 0,
            (1 | -1, None) => 1,
            (_, None) => 1 + cx.multiplication_cost(Some(factor.unsigned_abs() as u64)),
            (_, Some(_)) => 1 + cx.multiplication_cost(None),
        };
        Some((Amount { factor: scalar.wrap(factor), symbol }, cost))
    }

    /// Whether a variable has its last value in no earlier iteration, so that a test for that
    /// value can end the loop.
    fn can_end_loop(&self, cx: &Context, index: usize) -> bool {
        let variable = &self.variables[index];
        let scalar = self.scalar(cx, index);
        let Some(ExitTest { counter, .. }) = self.exit else { return false };
        if variable.step.symbol.is_some() {
            return false;
        }
        let size = signed(scalar, variable.step.factor).unsigned_abs();
        match counter.trips {
            Some(trips) if cx.facts.workarounds.has(Workaround::WrappingExitTests) => {
                // NVIDIA's driver may never leave a loop whose tested variable goes around its type,
                // probably because it divides the distance by the step to count the iterations. So
                // that division must be right too.
                let distance = size * u128::from(trips);
                variable.has_constant_start && size != 0 && distance <= (scalar.mask() >> 1).into()
            }
            Some(trips) => {
                // The values repeat after this many steps.
                let period = (u128::from(scalar.mask()) + 1) >> size.trailing_zeros().min(64);
                variable.has_constant_start && size != 0 && u128::from(trips) < period
            }
            // With steps of one, it takes as many different values as the counter can.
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
    let signed_type = Scalar::with(ScalarKind::Signed, scalar.width()).unwrap_or(scalar);
    signed_type.to_int(bits)
}
