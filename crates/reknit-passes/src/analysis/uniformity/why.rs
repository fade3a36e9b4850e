//! The reasons that the analysis keeps for each difference between lanes, so that an error can
//! show where it comes from.

use std::collections::BTreeMap;
use std::rc::Rc;

use reknit_ir::{Op, Span, Var};

use super::Cause;
use super::parts::Parts;

/// How many steps of a chain of causes or calls are kept, beside its end.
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
    pub fn source(span: Span, op: Op) -> Rc<Self> {
        Rc::new(Self { steps: Vec::new(), root: Root::Source(span, op) })
    }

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
        // A helper that has had too many patterns takes more to vary than does. Any reason will
        // have to do then.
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
    pub reasons: Vec<(Parts, Rc<Why>)>,
}

impl Variation {
    pub fn parts(&self) -> Parts {
        self.reasons.iter().fold(Parts::NONE, |all, &(parts, _)| all | parts)
    }

    pub fn add(&mut self, parts: Parts, why: &Rc<Why>) {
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
