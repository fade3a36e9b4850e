//! Checks that the iterations of `par` loops are independent, while one lane runs them in order.
//!
//! In `par for i in 0..n { a[i + 1] = a[i]; }`, iteration 1 reads what iteration 0 wrote. One lane
//! gets a definite result from that, but a device would not, so it is a fault.
//!
//! An earlier access is *parallel* with the present one if it lies in an earlier iteration of a
//! loop that is still running. For each scalar and kind of access it is enough to remember one: a
//! new access replaces the old unless the two are parallel. That is the rule of Feng and
//! Leiserson's SP-bags (1997). The reductions into buffers count as one more iteration, after the
//! last.

use std::rc::Rc;

use reknit_ir::{Scalar, Span, Var};
use rustc_hash::FxHashMap;

use super::Fault;
use super::code::{Reg, Word};
use super::machine::{Cursor, Machine, Outcome};
use super::races::AccessKind;

/// What a lane reports as it passes through a `par` loop.
pub enum ParEvent {
    /// The lane is about to enter the loop.
    Enter,
    /// The lane is at the end of the loop's header.
    Iterate {
        /// It holds true if the body comes next, and false if the reductions do.
        more: Reg,
        /// It holds the value of the loop's variable, whose type is `scalar`.
        counter: Reg,
        scalar: Scalar,
        source: Rc<ParLoopSource>,
    },
    /// The loop and its reductions are over.
    Leave,
}

/// What a fault says about a `par` loop.
pub struct ParLoopSource {
    /// The name of the loop's variable.
    pub counter: Box<str>,
    pub span: Span,
}

/// One iteration of a `par` loop. Its times are values of [`Independence::now`].
struct Iteration {
    source: Rc<ParLoopSource>,
    /// The counter's value; `None` for the reductions.
    value: Option<i128>,
    /// When the lane entered the loop.
    loop_began: u64,
    /// When this iteration began.
    began: u64,
    /// The iteration of the `par` loop around this one.
    outer: Option<Rc<Iteration>>,
}

impl Iteration {
    /// This iteration and those around it, innermost first.
    fn nest(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |iteration| iteration.outer.as_deref())
    }

    /// The iteration of this nest that is parallel with `earlier`, if there is one. That is so if
    /// `earlier` began while the iteration's loop was running, but before the iteration itself.
    fn parallel_with(&self, earlier: &Self) -> Option<&Self> {
        self.nest().find(|ours| (ours.loop_began..ours.began).contains(&earlier.began))
    }

    /// Its name in a fault, such as "iteration `row` = 1, `i` = 2".
    fn name(&self) -> String {
        let mut counters = Vec::new();
        for iteration in self.nest() {
            if let Some(value) = iteration.value {
                counters.push(format!("`{}` = {value}", iteration.source.counter));
            }
        }
        counters.reverse();
        let counters = counters.join(", ");
        match self.value {
            Some(_) => format!("iteration {counters}"),
            None if counters.is_empty() => "the reduction".into(),
            None => format!("the reduction in iteration {counters}"),
        }
    }
}

/// An access to a scalar inside a `par` loop.
struct ParAccess {
    kind: AccessKind,
    pc: usize,
    iteration: Rc<Iteration>,
}

/// A `par` loop that the lane has entered and not yet left.
#[derive(Clone, Default)]
struct RunningLoop {
    began: u64,
    /// The iteration of the `par` loop around it.
    outer: Option<Rc<Iteration>>,
}

/// Where the lane is in its `par` loops, and what it has accessed in them.
#[derive(Default)]
pub struct Independence {
    /// The number of events so far.
    now: u64,
    /// The running loops, outermost first.
    running: Vec<RunningLoop>,
    /// The iteration of the innermost one.
    current: Option<Rc<Iteration>>,
    /// For each scalar, by its variable and byte offset, at most one access of each kind.
    past: FxHashMap<(Var, usize), Vec<ParAccess>>,
}

impl Independence {
    /// Follows the lane into a loop, to its next iteration, or out of it.
    pub fn note(&mut self, event: &ParEvent, regs: &[Word]) {
        self.now += 1;
        match *event {
            ParEvent::Enter => {
                self.running.push(RunningLoop { began: self.now, outer: self.current.clone() });
            }
            ParEvent::Iterate { more, counter, scalar, ref source } => {
                let innermost = self.running.last().cloned().unwrap_or_default();
                let value = (regs[more].bits != 0).then(|| scalar.to_int(regs[counter].bits));
                self.current = Some(Rc::new(Iteration {
                    source: source.clone(),
                    value,
                    loop_began: innermost.began,
                    began: self.now,
                    outer: innermost.outer,
                }));
            }
            ParEvent::Leave => self.current = self.running.pop().and_then(|left| left.outer),
        }
    }
}

impl Machine<'_> {
    /// Checks and records an access to a scalar, if it is in a `par` loop.
    pub fn check_independence(
        &mut self,
        cursor: Cursor,
        var: Var,
        offset: usize,
        kind: AccessKind,
    ) -> Outcome {
        let Some(iteration) = &self.independence.current else { return Ok(()) };
        let past = self.independence.past.entry((var, offset)).or_default();
        for other in past.iter().filter(|other| kind.races_with(other.kind)) {
            let Some(parallel) = iteration.parallel_with(&other.iteration) else { continue };
            let name = self.memory.name(var, offset);
            let (first, second) = (other.iteration.name(), iteration.name());
            let (did, does) = (other.kind.verb(), kind.verb());
            let message = format!(
                "the iterations of a `par` loop are not independent: {first} {did} `{name}`, and {second} {does} it"
            );
            let fault = Fault::new(message, self.program.spans[cursor.pc])
                .with(self.program.spans[other.pc], format!("{first} {did} it here"))
                .with(parallel.source.span, "this loop runs them in no order");
            return Err(Box::new(fault));
        }
        let access = ParAccess { kind, pc: cursor.pc, iteration: iteration.clone() };
        match past.iter_mut().find(|other| other.kind == kind) {
            // The old access stays: whatever is parallel with the new one later is so with it too.
            Some(other) if iteration.parallel_with(&other.iteration).is_some() => {}
            Some(other) => *other = access,
            None => {
                // There is such a list for every scalar, so it gets no spare room.
                past.reserve_exact(1);
                past.push(access);
            }
        }
        Ok(())
    }
}
