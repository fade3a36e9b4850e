//! Recognises a loop's basic induction variables, and the test that ends it.
//!
//! ```text
//! preheader:     jump header(start)
//! header(i):     branch i < bound, body, exit
//! latch:         jump header(i + step)
//! ```
//!
//! The three blocks are a [`SimpleLoop`], and `i` is a [`BasicVariable`] of it. If `step` is a
//! constant, `i` and the test are its [`Counter`], which may also tell how often the loop runs.

use reknit_cfg::Loop;
use reknit_ir::{Block, Function, Prim, Scalar, Terminator, Value};

use super::analyses::Analyses;
use super::context::Context;

/// A loop whose header has just two edges leading to it: one from outside, and one back edge.
#[derive(Clone, Copy)]
pub(super) struct SimpleLoop {
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
}

/// An integer parameter of a header, which each iteration changes by adding or subtracting `step`.
#[derive(Clone, Copy)]
pub(super) struct BasicVariable {
    pub param: Value,
    /// What the preheader passes to it.
    pub start: Value,
    pub step: Value,
    /// Whether the step is subtracted.
    pub descends: bool,
    /// Its type.
    pub scalar: Scalar,
}

impl SimpleLoop {
    pub fn new(function: &Function, analyses: &Analyses, id: Loop) -> Option<Self> {
        let preheader = analyses.preheader(id)?;
        let mut latches = analyses.latches(id);
        let (Some(latch), None) = (latches.next(), latches.next()) else { return None };
        // `passed` searches the latch's edges for each parameter, so a switch there is refused.
        let is_short = function.blocks[latch].terminator.edges().len() <= 2;
        is_short.then_some(Self { preheader, header: analyses.loops.header(id), latch })
    }

    /// What a block passes to one of the header's parameters.
    pub fn passed(&self, function: &Function, from: Block, index: usize) -> Option<Value> {
        let edges = function.blocks[from].terminator.edges();
        Some(edges.iter().find(|edge| edge.target == self.header)?.args[index])
    }

    /// The header's parameter with this index, if it is a basic variable. The caller must still
    /// check that its step does not change in the loop.
    pub fn basic(&self, cx: &Context, index: usize) -> Option<BasicVariable> {
        let param = cx.function.blocks[self.header].params[index];
        let ty = cx.function[param].ty;
        let scalar = ty.scalar().filter(|scalar| scalar.is_int() && ty.components() == 1)?;
        let (step, descends) = match cx.prim(self.passed(cx.function, self.latch, index)?)? {
            (Prim::Add, &[a, step] | &[step, a]) if a == param => (step, false),
            (Prim::Sub, &[a, step]) if a == param => (step, true),
            _ => return None,
        };
        let start = self.passed(cx.function, self.preheader, index)?;
        Some(BasicVariable { param, start, step, descends, scalar })
    }
}

/// A loop whose header ends it when an induction variable with a constant step reaches a bound.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub variable: BasicVariable,
    /// The step, with its sign.
    pub stride: i128,
    /// What the variable is compared with. It is not known to be invariant.
    pub bound: Value,
    /// Whether the loop goes on while the variable is short of the bound, rather than up to it.
    pub is_strict: bool,
    /// The comparison.
    pub test: Value,
    /// Where the header leads while the loop goes on.
    pub body: Block,
    /// How often it leads there, if that is a constant. Other exits may end the loop sooner.
    pub trips: Option<u64>,
}

impl Counter {
    pub fn new(cx: &Context, analyses: &Analyses, id: Loop) -> Option<Self> {
        let simple_loop = SimpleLoop::new(cx.function, analyses, id)?;
        let header = &cx.function.blocks[simple_loop.header];
        let &Terminator::Branch(test, ref edges) = &header.terminator else { return None };
        let [stays_if_true, stays_if_false] =
            edges.each_ref().map(|edge| analyses.loops.contains(id, edge.target));
        if stays_if_true == stays_if_false {
            // The test does not decide whether the loop goes on.
            return None;
        }
        // The loop goes on while `low` is below `high`.
        let (mut low, mut high, mut is_strict) = match cx.prim(test)? {
            (prim @ (Prim::Lt | Prim::Le), &[a, b]) => (a, b, prim == Prim::Lt),
            (prim @ (Prim::Gt | Prim::Ge), &[a, b]) => (b, a, prim == Prim::Gt),
            _ => return None,
        };
        if stays_if_false {
            std::mem::swap(&mut low, &mut high);
            is_strict = !is_strict;
        }
        let body = if stays_if_true { edges[0].target } else { edges[1].target };

        // The counter that compares `param` with `bound`, if its stride has this sign.
        let towards = |param: Value, bound: Value, sign: i128| {
            let position = header.params.iter().position(|&other| other == param)?;
            let variable = simple_loop.basic(cx, position)?;
            let step = cx.int(variable.step)?;
            let stride = if variable.descends { -step } else { step };
            let counter = Self { variable, stride, bound, is_strict, test, body, trips: None };
            (stride.signum() == sign).then_some(counter)
        };
        // Either `low` rises to `high`, or `high` falls to `low`.
        let mut counter = towards(low, high, 1).or_else(|| towards(high, low, -1))?;
        counter.trips = counter.count_trips(cx);
        Some(counter)
    }

    /// How often the test lets the loop go on, if the start and the bound are constants.
    fn count_trips(&self, cx: &Context) -> Option<u64> {
        let start = cx.int(self.variable.start)?;
        let distance = (cx.int(self.bound)? - start) * self.stride.signum();
        // How many numbers pass the test, from the start on.
        let passing = if self.is_strict { distance } else { distance + 1 };
        let size = self.stride.abs();
        let trips = (passing.max(0) + size - 1) / size;
        // If the step past the bound wraps, the test does not fail there.
        let (least, most) = self.variable.scalar.range();
        let count = u64::try_from(trips).ok()?;
        let wraps = !(least..=most).contains(&(start + trips * self.stride));
        if wraps { None } else { Some(count) }
    }

    /// Whether the variable is known to move one way only. With steps of one, a variable that is
    /// short of any bound has room for another step.
    pub fn cannot_wrap(&self) -> bool {
        self.trips.is_some() || self.is_strict && self.stride.abs() == 1
    }
}
