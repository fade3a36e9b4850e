//! The reasons that the analysis keeps for each difference between lanes, so that an error can
//! show where it comes from.
//!
//! A reason is a chain of causes, of which only the root and the last few steps are kept. Inside a
//! helper the root may be one of its inputs. Each call then joins that chain to its own reason for
//! the input, so that one summary of the helper serves all its callers.

use std::collections::BTreeMap;
use std::rc::Rc;

use reknit_ir::{Op, Span, Var};

use super::Cause;
use super::parts::PartSet;

/// How many steps of a chain of causes or calls are kept, beside the source or barrier at its end.
pub(super) const STEPS_KEPT: usize = 3;

/// Something that a function receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Input {
    /// The parameter at this position.
    Param(usize),
    /// A local variable that it shares with its callers.
    Local(Var),
}

/// The inputs of one call that differ between lanes.
pub(super) type Inputs = BTreeMap<Input, Variation>;

/// Where a chain of causes begins.
#[derive(Clone, Copy, Debug)]
enum Root {
    /// At an operation such as `local_index()`.
    Source(Span, Op),
    /// At a part of an input of the function. The caller knows the rest.
    Input(Input, u32),
}

/// Why something differs between lanes.
#[derive(Clone, Debug)]
pub(super) struct Why {
    /// The latest steps, backwards.
    steps: Vec<(Span, Cause)>,
    root: Root,
}

impl Why {
    /// The operation at `span` makes lanes differ.
    pub fn source(span: Span, op: Op) -> Rc<Self> {
        Rc::new(Self { steps: Vec::new(), root: Root::Source(span, op) })
    }

    /// The caller passes a value of which this part differs.
    pub fn input(input: Input, part: u32) -> Rc<Self> {
        Rc::new(Self { steps: Vec::new(), root: Root::Input(input, part) })
    }

    /// The same reason, one step further on.
    pub fn then(&self, span: Span, cause: Cause) -> Rc<Self> {
        let mut steps = vec![(span, cause)];
        steps.extend(self.steps.iter().take(STEPS_KEPT - 1));
        Rc::new(Self { steps, root: self.root })
    }

    /// The reason as a caller sees it, given why its inputs to the call at `span` vary.
    pub fn at_call(self: &Rc<Self>, span: Span, inputs: &Inputs) -> Rc<Self> {
        let Root::Input(input, part) = self.root else { return self.clone() };
        // A helper with too many patterns is analysed as if more inputs varied than really do. If
        // this input is one of those, the reason for any other has to serve.
        let variation = inputs.get(&input).or(inputs.values().next());
        let Some(passed) = variation.and_then(|variation| variation.why(part)) else {
            return self.clone();
        };
        let passed = passed.then(span, Cause::Call);
        let steps = self.steps.iter().chain(&passed.steps).copied().take(STEPS_KEPT).collect();
        Rc::new(Self { steps, root: passed.root })
    }

    /// The steps, backwards, and then the source.
    pub fn causes(&self) -> Vec<(Span, Cause)> {
        let mut causes = self.steps.clone();
        if let Root::Source(span, op) = self.root {
            causes.push((span, Cause::Source(op)));
        }
        causes
    }
}

/// The parts of a value or a variable that differ between lanes, each with the first reason found.
#[derive(Clone, Default)]
pub(super) struct Variation {
    /// No two of these have a part in common.
    pub reasons: Vec<(PartSet, Rc<Why>)>,
}

impl Variation {
    /// All the parts that differ.
    pub fn parts(&self) -> PartSet {
        self.reasons.iter().fold(PartSet::NONE, |all, &(parts, _)| all | parts)
    }

    /// Gives a reason to those of the parts that have none yet.
    pub fn add(&mut self, parts: PartSet, why: &Rc<Why>) {
        let new = parts.without(self.parts());
        if !new.is_empty() {
            self.reasons.push((new, why.clone()));
        }
    }

    /// The reason for one part, or else for any.
    fn why(&self, part: u32) -> Option<&Rc<Why>> {
        let own = self.reasons.iter().find(|(parts, _)| parts.contains(part));
        own.or(self.reasons.first()).map(|(_, why)| why)
    }
}
