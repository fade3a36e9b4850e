//! Recognises a loop's basic induction variables, and the test that ends it.

use reknit_cfg::Loop;
use reknit_ir::{Block, Function, Prim, Scalar, Terminator, Value};

use super::analyses::Analyses;
use super::context::Context;

/// The two edges to a loop's header, where it has no others.
#[derive(Clone, Copy)]
pub(super) struct Circuit {
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
}

/// An integer parameter of a header, which each iteration changes by adding or subtracting `step`.
#[derive(Clone, Copy)]
pub(super) struct Basic {
    pub param: Value,
    pub start: Value,
    pub step: Value,
    pub descends: bool,
    pub scalar: Scalar,
}

impl Circuit {
    pub fn new(function: &Function, analyses: &Analyses, id: Loop) -> Option<Self> {
        let (preheader, mut latches) = (analyses.preheader(id)?, analyses.latches(id));
        let (Some(latch), None) = (latches.next(), latches.next()) else { return None };
        let is_short = function.blocks[latch].terminator.edges().len() <= 2;
        is_short.then_some(Self { preheader, header: analyses.loops.header(id), latch })
    }

    /// What a block passes to one of the header's parameters.
    pub fn passed(&self, function: &Function, from: Block, index: usize) -> Option<Value> {
        let edges = function.blocks[from].terminator.edges();
        Some(edges.iter().find(|edge| edge.target == self.header)?.args[index])
    }

    /// The parameter with this index. Whether its step changes in the loop is for the caller to see.
    pub fn basic(&self, cx: &Context, index: usize) -> Option<Basic> {
        let param = cx.function.blocks[self.header].params[index];
        let ty = cx.function[param].ty;
        let scalar = ty.scalar().filter(|scalar| scalar.is_int() && ty.components() == 1)?;
        let (step, descends) = match cx.prim(self.passed(cx.function, self.latch, index)?)? {
            (Prim::Add, &[a, step] | &[step, a]) if a == param => (step, false),
            (Prim::Sub, &[a, step]) if a == param => (step, true),
            _ => return None,
        };
        let start = self.passed(cx.function, self.preheader, index)?;
        Some(Basic { param, start, step, descends, scalar })
    }
}

/// A loop whose header ends it when an induction variable with a constant step reaches a bound.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub variable: Basic,
    /// The step, with its sign.
    pub stride: i128,
    pub bound: Value,
    /// Whether the loop goes on while the variable is short of the bound, rather than up to it.
    pub is_strict: bool,
    /// The comparison.
    pub test: Value,
    /// Where the header leads while the loop goes on.
    pub body: Block,
    /// How often it does, if that is a constant. Other exits may end the loop sooner.
    pub trips: Option<u64>,
}

impl Counter {
    pub fn new(cx: &Context, analyses: &Analyses, id: Loop) -> Option<Self> {
        let circuit = Circuit::new(cx.function, analyses, id)?;
        let header = &cx.function.blocks[circuit.header];
        let &Terminator::Branch(test, ref edges) = &header.terminator else { return None };
        let [yes, no] = edges.each_ref().map(|edge| analyses.loops.contains(id, edge.target));
        if yes == no {
            // The test does not decide whether the loop goes on.
            return None;
        }
        // The loop goes on while `low` is below `high`.
        let (mut low, mut high, mut is_strict) = match cx.prim(test)? {
            (prim @ (Prim::Lt | Prim::Le), &[a, b]) => (a, b, prim == Prim::Lt),
            (prim @ (Prim::Gt | Prim::Ge), &[a, b]) => (b, a, prim == Prim::Gt),
            _ => return None,
        };
        if no {
            (low, high, is_strict) = (high, low, !is_strict);
        }
        let body = edges[usize::from(no)].target;
        [(low, high, 1), (high, low, -1)].into_iter().find_map(|(param, bound, sign)| {
            let variable = circuit.basic(cx, header.params.iter().position(|&p| p == param)?)?;
            let stride = cx.int(variable.step)? * if variable.descends { -1 } else { 1 };
            let mut counter = Self { variable, stride, bound, is_strict, test, body, trips: None };
            (stride.signum() == sign).then(|| {
                counter.trips = counter.count(cx);
                counter
            })
        })
    }

    fn count(&self, cx: &Context) -> Option<u64> {
        let (start, size) = (cx.int(self.variable.start)?, self.stride.abs());
        let room =
            (cx.int(self.bound)? - start) * self.stride.signum() + i128::from(!self.is_strict);
        let trips = (room.max(0) + size - 1) / size;
        // A variable that wraps never meets its bound.
        let (least, most) = self.variable.scalar.range();
        let count = u64::try_from(trips).ok()?;
        let wraps = !(least..=most).contains(&(start + trips * self.stride));
        if wraps { None } else { Some(count) }
    }

    /// Whether the variable is known to move one way only.
    pub fn cannot_wrap(&self) -> bool {
        self.trips.is_some() || self.is_strict && self.stride.abs() == 1
    }
}
