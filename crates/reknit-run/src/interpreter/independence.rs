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

use reknit_ir::{Scalar, Span, Var};

use super::Fault;
use super::code::{MicroOp, Reg};
use super::machine::{Machine, Outcome};
use super::races::AccessKind;
use super::registers::Registers;
use super::table::{Paged, Room};

/// What a lane reports as it passes through a `par` loop.
pub enum ParEvent {
    /// The lane is about to enter the loop.
    Enter,
    /// The lane is at the end of the loop's header.
    Iterate {
        /// It holds true if the body comes next, and false if the reductions do.
        more: Reg,
        /// It holds the value of the loop's variable.
        counter: Reg,
        source: Box<ParLoopSource>,
    },
    /// The loop and its reductions are over.
    Leave,
}

/// What a fault says about a `par` loop.
pub struct ParLoopSource {
    /// The name and the type of the loop's variable.
    pub counter: Box<str>,
    pub scalar: Scalar,
    pub span: Span,
}

/// Numbers the iterations of all loops from 1, in the order in which they begin. 0 stands for none.
type IterationId = u32;

/// What is kept of an iteration, to name it in a fault.
#[derive(Clone, Copy, Default)]
struct Iteration {
    /// The bits of the counter.
    value: u64,
    /// The iteration of the `par` loop around this one.
    outer: IterationId,
    /// Where its [`ParEvent::Iterate`] is, or [`Self::REDUCTIONS`].
    pc: u32,
}

impl Iteration {
    /// No `Iterate` is the first micro-operation, since an `Enter` comes before it.
    const REDUCTIONS: u32 = 0;
}

/// An access to a scalar inside a `par` loop.
#[derive(Clone, Copy, Default)]
struct ParAccess {
    iteration: IterationId,
    pc: u32,
}

/// A `par` loop that the lane has entered and not yet left. The iterations from `first` up to `current` are its
/// earlier ones, and those of the loops inside them.
struct RunningLoop {
    first: IterationId,
    current: IterationId,
    span: Span,
}

/// Where the lane is in its `par` loops, and what it has accessed in them.
#[derive(Default)]
pub struct Independence {
    iterations: Paged<Iteration>,
    latest: IterationId,
    /// The running loops, outermost first.
    running: Vec<RunningLoop>,
    /// For each variable and each kind of access, the one that is remembered of each scalar.
    past: Vec<[Paged<ParAccess>; AccessKind::ALL.len()]>,
}

impl Independence {
    /// The state before a run of a module with this many variables.
    pub fn new(variables: usize) -> Self {
        Self {
            past: std::iter::repeat_with(Default::default).take(variables).collect(),
            ..Self::default()
        }
    }

    /// Follows the lane into a loop, to its next iteration, or out of it.
    pub fn note(&mut self, event: &ParEvent, pc: usize, regs: &Registers, room: &mut Room) {
        match event {
            ParEvent::Enter => {
                // Until its first iteration, the lane is still in that of the loop around it.
                let current = self.running.last().map_or(0, |outer| outer.current);
                self.running.push(RunningLoop {
                    first: self.latest + 1,
                    current,
                    span: Span::default(),
                });
            }
            ParEvent::Iterate { more, counter, source } => {
                let [around @ .., innermost] = &mut self.running[..] else { return };
                // The table would take 64 GiB before this overflows.
                self.latest = self.latest.checked_add(1).expect("fewer than 2^32 iterations");
                (innermost.current, innermost.span) = (self.latest, source.span);
                *self.iterations.entry(self.latest as usize, room) = Iteration {
                    value: regs.bits(*counter, 0),
                    outer: around.last().map_or(0, |outer| outer.current),
                    pc: if regs.bits(*more, 0) != 0 { pc as u32 } else { Iteration::REDUCTIONS },
                };
            }
            ParEvent::Leave => _ = self.running.pop(),
        }
    }
}

/// The running loop in which an earlier iteration is parallel with the present one, if there is such a loop.
fn parallel_in(running: &[RunningLoop], earlier: IterationId) -> Option<&RunningLoop> {
    running.iter().find(|each| (each.first..each.current).contains(&earlier))
}

impl Machine<'_> {
    /// Checks and records an access to a scalar, if it is in a `par` loop.
    pub fn check_independence(
        &mut self,
        pc: usize,
        var: Var,
        offset: usize,
        kind: AccessKind,
    ) -> Outcome {
        let Independence { running, past, .. } = &mut self.independence;
        let Some(innermost) = running.last() else { return Ok(()) };
        let access = ParAccess { iteration: innermost.current, pc: pc as u32 };
        let tables = &mut past[var.as_u32() as usize];
        let index = self.memory.storage[var.as_u32() as usize].scalar_index(offset);
        for other_kind in AccessKind::ALL {
            if kind.races_with(other_kind)
                && let Some(&other) = tables[other_kind.index()].get(index)
                && let Some(parallel) = parallel_in(running, other.iteration)
            {
                let span = parallel.span;
                return Err(self.dependence(
                    var,
                    offset,
                    span,
                    [(other, other_kind), (access, kind)],
                ));
            }
        }
        let remembered = tables[kind.index()].entry(index, &mut self.room);
        // A parallel access stays: whatever is parallel with the new one later is so with it too.
        if parallel_in(running, remembered.iteration).is_none() {
            *remembered = access;
        }
        Ok(())
    }

    /// The fault of two accesses in different iterations of the loop at `span`.
    #[cold]
    fn dependence(
        &self,
        var: Var,
        offset: usize,
        span: Span,
        accesses: [(ParAccess, AccessKind); 2],
    ) -> Box<Fault> {
        let name = self.memory.name(var, offset);
        let [first, second] = accesses.map(|(access, _)| self.iteration_name(access.iteration));
        let [did, does] = accesses.map(|(_, kind)| kind.verb());
        let [there, here] = accesses.map(|(access, _)| self.program.spans[access.pc as usize]);
        let message = format!(
            "the iterations of a `par` loop are not independent: {first} {did} `{name}`, and {second} {does} it"
        );
        let fault = Fault::new(message, here).with(there, format!("{first} {did} it here"));
        Box::new(fault.with(span, "this loop runs them in no order"))
    }

    /// An iteration's name in a fault, such as "iteration `row` = 1, `i` = 2".
    fn iteration_name(&self, id: IterationId) -> String {
        let get = |id: IterationId| match id {
            0 => None,
            _ => self.independence.iterations.get(id as usize),
        };
        let mut counters = Vec::new();
        for iteration in std::iter::successors(get(id), |inner| get(inner.outer)) {
            if let MicroOp::Par(ParEvent::Iterate { source, .. }) =
                &self.program.code[iteration.pc as usize]
            {
                counters.push(format!(
                    "`{}` = {}",
                    source.counter,
                    source.scalar.to_int(iteration.value)
                ));
            }
        }
        counters.reverse();
        let counters = counters.join(", ");
        match get(id).is_some_and(|iteration| iteration.pc == Iteration::REDUCTIONS) {
            false => format!("iteration {counters}"),
            true if counters.is_empty() => "the reduction".into(),
            true => format!("the reduction in iteration {counters}"),
        }
    }
}
