//! Checks that the iterations of `par` loops are independent, while one lane runs them in order.
//!
//! An earlier access is *parallel* with the present if it lies in an earlier iteration of a loop
//! that is still running. For each scalar and kind of access it is enough to remember one: a new
//! access replaces the old unless the two are parallel. That is the rule of Feng and Leiserson's
//! SP-bags (1997). The reductions into buffers count as one more iteration, after the last.

use std::rc::Rc;

use reknit_ir::{Scalar, Span, Var};
use rustc_hash::FxHashMap;

use super::Fault;
use super::code::{Reg, Word};
use super::machine::{Machine, Outcome, Turn};
use super::races::Kind;

/// What a lane reports as it passes through a `par` loop.
pub enum Event {
    Enter,
    /// It is at the end of the header.
    Iterate {
        more: Reg,
        counter: Reg,
        scalar: Scalar,
        head: Rc<Head>,
    },
    Leave,
}

pub struct Head {
    pub counter: Box<str>,
    pub span: Span,
}

struct Iteration {
    head: Rc<Head>,
    /// The counter's value; `None` for the reductions.
    value: Option<i128>,
    /// When the loop began, and when this iteration did.
    times: std::ops::Range<u64>,
    outer: Option<Rc<Iteration>>,
}

impl Iteration {
    /// This one and those around it, innermost first.
    fn nest(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |iteration| iteration.outer.as_deref())
    }

    /// The iteration around this one that is parallel with an earlier one.
    fn parted_from(&self, earlier: &Self) -> Option<&Self> {
        self.nest().find(|iteration| iteration.times.contains(&earlier.times.end))
    }

    /// "iteration `row` = 1, `i` = 2".
    fn name(&self) -> String {
        let counters = self
            .nest()
            .filter_map(|each| Some(format!("`{}` = {}", each.head.counter, each.value?)));
        let mut counters: Vec<String> = counters.collect();
        counters.reverse();
        match (self.value, counters.join(", ")) {
            (Some(_), counters) => format!("iteration {counters}"),
            (None, counters) if counters.is_empty() => "the reduction".into(),
            (None, counters) => format!("the reduction in iteration {counters}"),
        }
    }
}

struct Access {
    kind: Kind,
    step: usize,
    iteration: Rc<Iteration>,
}

#[derive(Default)]
pub struct Independence {
    now: u64,
    /// For each running loop, when it began and the iteration around it.
    running: Vec<(u64, Option<Rc<Iteration>>)>,
    current: Option<Rc<Iteration>>,
    past: FxHashMap<(Var, usize), Vec<Access>>,
}

impl Independence {
    pub fn note(&mut self, event: &Event, regs: &[Word]) {
        self.now += 1;
        match *event {
            Event::Enter => self.running.push((self.now, self.current.clone())),
            Event::Iterate { more, counter, scalar, ref head } => {
                let (began, outer) = self.running.last().cloned().unwrap_or_default();
                let value = (regs[more].bits != 0).then(|| scalar.to_int(regs[counter].bits));
                self.current = Some(Rc::new(Iteration {
                    head: head.clone(),
                    value,
                    times: began..self.now,
                    outer,
                }));
            }
            Event::Leave => self.current = self.running.pop().and_then(|running| running.1),
        }
    }
}

impl Machine<'_> {
    /// Checks and records an access to a scalar, if it is in a `par` loop.
    pub fn check_independence(&mut self, turn: Turn, var: Var, at: usize, kind: Kind) -> Outcome {
        let Some(iteration) = &self.independence.current else { return Ok(()) };
        let past = self.independence.past.entry((var, at)).or_default();
        for other in past.iter().filter(|other| kind.races_with(other.kind)) {
            let Some(parted) = iteration.parted_from(&other.iteration) else { continue };
            let (first, second) = (other.iteration.name(), iteration.name());
            let (name, did, does) = (self.memory.name(var, at), other.kind.verb(), kind.verb());
            let message = format!(
                "the iterations of a `par` loop are not independent: {first} {did} `{name}`, and {second} {does} it"
            );
            let fault = Fault::new(message, self.program.spans[turn.step])
                .with(self.program.spans[other.step], format!("{first} {did} it here"))
                .with(parted.head.span, "this loop runs them in no order");
            return Err(Box::new(fault));
        }
        let access = Access { kind, step: turn.step, iteration: iteration.clone() };
        match past.iter_mut().find(|other| other.kind == kind) {
            Some(other) if iteration.parted_from(&other.iteration).is_some() => {}
            Some(other) => *other = access,
            None => {
                past.reserve_exact(1);
                past.push(access);
            }
        }
        Ok(())
    }
}
