//! The state that all lanes share while a dispatch runs. This file also checks the step limit and
//! `#[uniform]`, prints messages, and has the helpers with which the other files word a fault.

use reknit_ir::{Message, Scalar, Var};
use rustc_hash::FxHashMap;

use super::Fault;
use super::batches::Batch;
use super::code::{Poison, Program, Reg, UniformClaim};
use super::fault::workgroup_name;
use super::independence::Independence;
use super::memory::Memory;
use super::order::HappensBefore;
use super::registers::{LaneId, Registers};
use super::table::Room;

/// The most choices that are remembered between two barriers, to check `#[uniform]` against.
const MAX_CHOICES: usize = 1 << 20;
/// The steps that a line of output counts for, so that the step limit bounds the time of a run.
const PRINT_STEPS: u64 = 256;

/// The result of running some code. The fault is boxed, so that success is cheap to return.
pub type Outcome<T = ()> = Result<T, Box<Fault>>;

/// How far a lane has come, as a list of numbers that is compared lexicographically.
///
/// It holds the [`Site`](super::code::Site) of each call that the lane is in, outermost first, and
/// then that of the lane's own instruction. Each site adds the header's rank and the current
/// iteration of every region around it, and then the rank of its block and its index there. Lanes
/// run together exactly when their positions are equal, and a lane's position only grows.
pub type Position = Vec<u64>;

/// A lane of the running workgroup, and the micro-operation that it is running.
#[derive(Clone, Copy)]
pub struct Cursor {
    /// The lane's `local_index()`.
    pub lane: u32,
    pub id: LaneId,
    pub pc: usize,
}

/// How the lanes of a subgroup get from one convergent operation to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// One after another.
    Alone,
    /// In [batches](super::batches), which is several times as fast.
    InStep,
}

/// What a lane did at a `#[uniform]` branch or loop.
pub struct UniformChoice {
    pub cursor: Cursor,
    /// Where it went, as in [`UniformClaim::target`].
    pub target: u32,
    /// For a loop, the iteration in which it left.
    pub iteration: Option<u64>,
}

/// A read of shared memory that nothing had written.
pub struct UnwrittenRead {
    pub var: Var,
    pub fault: Box<Fault>,
}

/// All the state of a dispatch, apart from the lanes.
pub struct Machine<'p> {
    pub program: &'p Program,
    pub memory: Memory<'p>,
    pub pace: Pace,
    /// Which accesses are ordered before which, for finding races. It also knows which workgroup runs.
    pub order: HappensBefore,
    /// The number of workgroups along each axis.
    pub groups: [u32; 3],
    /// The steps that the lanes of the running workgroup have taken.
    pub steps: u64,
    pub step_limit: u64,
    /// It takes each line that the kernel prints.
    pub printer: &'p mut dyn FnMut(&str),
    /// For each position with a `#[uniform]` claim since the last barrier, what the first lane did.
    pub choices: FxHashMap<Position, UniformChoice>,
    /// The first read of unwritten shared memory. It is held back until the next barrier, since
    /// a race on the same variable would tell more.
    pub unwritten_read: Option<UnwrittenRead>,
    /// Checks that no two iterations of a `par` loop depend on each other.
    pub independence: Independence,
    /// Watches the memory that the records of accesses take.
    pub room: Room,
}

impl Machine<'_> {
    /// Checks the limit on steps, and that memory is left.
    #[inline]
    pub fn check_limits(&self, cursor: Cursor) -> Outcome {
        if self.steps <= self.step_limit && !self.room.has_run_out() {
            Ok(())
        } else {
            Err(self.over_limit(cursor))
        }
    }

    #[cold]
    fn over_limit(&self, cursor: Cursor) -> Box<Fault> {
        if self.room.has_run_out() {
            return Box::new(Fault::out_of_memory());
        }
        let limit = self.step_limit;
        let lane = self.lane_name(cursor.lane);
        let message = format!(
            "step limit reached: {lane} is still running after its workgroup has taken {limit} steps"
        );
        self.fault(cursor, message)
    }

    /// Checks that a lane makes the same choice as the first lane at this position did.
    pub fn check_uniform(
        &mut self,
        claim: &UniformClaim,
        position: &Position,
        choice: UniformChoice,
    ) -> Outcome {
        let Some(first) = self.choices.get(position) else {
            // Past the limit, which bounds the memory, further positions go unchecked.
            if self.choices.len() < MAX_CHOICES {
                self.choices.insert(position.clone(), choice);
            }
            return Ok(());
        };
        if first.target == choice.target && first.iteration == choice.iteration {
            return Ok(());
        }
        let difference = match (first.iteration, choice.iteration) {
            (Some(i), Some(j)) if i != j => format!("leave the loop in iterations {i} and {j}"),
            (Some(_), _) => "leave the loop for different places".into(),
            _ => "take different branches".into(),
        };
        let (a, b) = (first.cursor.lane, choice.cursor.lane);
        let group = workgroup_name(self.order.group, self.groups);
        let message = format!("`#[uniform]` is false: lanes {a} and {b} of {group} {difference}");
        let mut fault = Fault::new(message, claim.span);
        if claim.iteration.is_some() {
            for Cursor { lane, pc, .. } in [first.cursor, choice.cursor] {
                fault = fault.with(self.program.spans[pc], format!("lane {lane} leaves here"));
            }
        }
        Err(Box::new(fault))
    }

    /// Prints a message. If the message tells of a failed check, it becomes a fault instead.
    pub fn print(
        &mut self,
        cursor: Cursor,
        regs: &Registers,
        message: Message,
        args: &[(Scalar, Reg)],
    ) -> Outcome {
        if let Some(poison) = args.iter().find_map(|&(_, reg)| regs.poison(reg, cursor.id)) {
            return Err(self.poisoned(cursor, poison, "a message"));
        }
        let data = &self.memory.module.messages[message];
        let text = data.fill(
            args.iter().map(|&(scalar, reg)| scalar.show(regs.bits(reg, cursor.id))),
            str::to_owned,
        );
        if data.is_failure {
            return Err(self.fault(cursor, format!("{text}, in {}", self.lane_name(cursor.lane))));
        }
        self.steps += PRINT_STEPS + text.len() as u64;
        (self.printer)(&text);
        Ok(())
    }

    /// The name of a lane of the running workgroup.
    pub fn lane_name(&self, lane: u32) -> String {
        self.lane_name_in(self.order.group, lane)
    }

    /// The name of a lane of any workgroup, such as "lane 3 of workgroup 1".
    pub fn lane_name_in(&self, group: u32, lane: u32) -> String {
        format!("lane {lane} of {}", workgroup_name(group, self.groups))
    }

    /// A fault at the source of the cursor's micro-operation.
    pub fn fault(&self, cursor: Cursor, message: String) -> Box<Fault> {
        Box::new(Fault::new(message, self.program.spans[cursor.pc]))
    }

    /// Checks that a register, which is about to reach `what`, is poisoned in none of the lanes.
    #[inline(always)]
    pub fn check_poison(&self, batch: Batch, regs: &Registers, reg: Reg, what: &str) -> Outcome {
        if self.program.may_poison {
            for &id in batch.ids {
                if let Some(poison) = regs.poison(reg, id) {
                    return Err(self.poisoned(batch.cursor(id), poison, what));
                }
            }
        }
        Ok(())
    }

    /// The fault of a poisoned value that reaches `what`, such as "a store". It points at the
    /// shuffle, and has a note at the use.
    #[cold]
    pub fn poisoned(&self, cursor: Cursor, poison: Poison, what: &str) -> Box<Fault> {
        let lane = self.lane_name(poison.lane.into());
        let source = match poison.source {
            Some(id) => format!("`lane_id()` {id}, which does not take part"),
            None => "a lane that its subgroup does not have".into(),
        };
        let message = format!("shuffle from an inactive lane: {lane} reads {source}");
        let note = format!("the result reaches {what} here, in lane {}", cursor.lane);
        let fault = Fault::new(message, self.program.spans[poison.pc as usize]);
        Box::new(fault.with(self.program.spans[cursor.pc], note))
    }
}
