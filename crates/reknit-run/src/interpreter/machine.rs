//! The state that the lanes of a workgroup share, and the checks that look at it alone: the step
//! limit and `#[uniform]`.

use reknit_ir::{Message, Scalar, Var};
use rustc_hash::FxHashMap;

use super::Fault;
use super::code::{Claim, Poison, Program, Reg, Word};
use super::fault::workgroup_name;
use super::independence::Independence;
use super::memory::Memory;
use super::order::Order;

/// The most choices that are remembered between two barriers, to check `#[uniform]` against.
const MAX_CHOICES: usize = 1 << 20;
/// What a line of output counts for, so that steps are a measure of time.
const PRINT_STEPS: u64 = 256;

pub type Outcome<T = ()> = Result<T, Box<Fault>>;

/// For each call frame, outermost first, its [`Site`](super::code::Site) with iteration counts.
/// Lanes run together exactly when their positions are equal, and a lane's position only grows.
pub type Position = Vec<u64>;

/// A lane at a step.
#[derive(Clone, Copy)]
pub struct Turn {
    pub lane: u32,
    pub step: usize,
}

/// What the first lane to reach a `#[uniform]` did there.
pub struct Choice {
    pub turn: Turn,
    pub target: u32,
    pub iteration: Option<u64>,
}

/// All that the lanes of a workgroup have in common.
pub struct Machine<'p> {
    pub program: &'p Program,
    pub memory: Memory<'p>,
    pub order: Order,
    pub groups: [u32; 3],
    pub steps: u64,
    pub step_limit: u64,
    pub printer: &'p mut dyn FnMut(&str),
    pub choices: FxHashMap<Position, Choice>,
    /// The first read of unwritten shared memory. It is held back until the next barrier, since
    /// a race on the same variable would tell more.
    pub unwritten: Option<(Var, Box<Fault>)>,
    pub independence: Independence,
}

impl Machine<'_> {
    pub fn check_limit(&self, turn: Turn) -> Outcome {
        if self.steps <= self.step_limit {
            return Ok(());
        }
        let (limit, lane) = (self.step_limit, self.name(self.order.group, turn.lane));
        let message = format!(
            "step limit reached: {lane} is still running after its workgroup has taken {limit} steps"
        );
        Err(self.fault(turn, message))
    }

    pub fn check(&mut self, claim: &Claim, position: &Position, choice: Choice) -> Outcome {
        let Some(first) = self.choices.get(position) else {
            if self.choices.len() < MAX_CHOICES {
                self.choices.insert(position.clone(), choice);
            }
            return Ok(());
        };
        if (first.target, first.iteration) == (choice.target, choice.iteration) {
            return Ok(());
        }
        let (a, b, group) = (first.turn.lane, choice.turn.lane, self.order.group);
        let difference = match (first.iteration, choice.iteration) {
            (Some(i), Some(j)) if i != j => format!("leave the loop in iterations {i} and {j}"),
            (Some(_), _) => "leave the loop for different places".into(),
            _ => "take different branches".into(),
        };
        let group = workgroup_name(group, self.groups);
        let message = format!("`#[uniform]` is false: lanes {a} and {b} of {group} {difference}");
        let mut fault = Fault::new(message, claim.span);
        for Turn { lane, step } in [first.turn, choice.turn] {
            if claim.iteration.is_some() {
                fault = fault.with(self.program.spans[step], format!("lane {lane} leaves here"));
            }
        }
        Err(Box::new(fault))
    }

    /// Shows a message, or stops with it.
    pub fn print(
        &mut self,
        turn: Turn,
        regs: &[Word],
        message: Message,
        args: &[(Scalar, Reg)],
    ) -> Outcome {
        if let Some(poison) = args.iter().find_map(|arg| regs[arg.1].poison) {
            return Err(self.poisoned(turn, poison, "a message"));
        }
        let data = &self.memory.module.messages[message];
        let text =
            data.fill(args.iter().map(|&(scalar, reg)| scalar.show(regs[reg].bits)), str::to_owned);
        if data.is_failure {
            return Err(
                self.fault(turn, format!("{text}, in {}", self.name(self.order.group, turn.lane)))
            );
        }
        self.steps += PRINT_STEPS + text.len() as u64;
        (self.printer)(&text);
        Ok(())
    }

    /// "lane 3 of workgroup 1".
    pub fn name(&self, group: u32, lane: u32) -> String {
        format!("lane {lane} of {}", workgroup_name(group, self.groups))
    }

    pub fn fault(&self, turn: Turn, message: String) -> Box<Fault> {
        Box::new(Fault::new(message, self.program.spans[turn.step]))
    }

    /// The fault of letting the result of a shuffle that had no source reach `what`.
    pub fn poisoned(&self, turn: Turn, poison: Poison, what: &str) -> Box<Fault> {
        let lane = self.name(self.order.group, poison.lane.into());
        let source = match poison.source {
            Some(id) => format!("`lane_id()` {id}, which does not take part"),
            None => "a lane that its subgroup does not have".into(),
        };
        let message = format!("shuffle from an inactive lane: {lane} reads {source}");
        let note = format!("the result reaches {what} here, in lane {}", turn.lane);
        let fault = Fault::new(message, self.program.spans[poison.step as usize]);
        Box::new(fault.with(self.program.spans[turn.step], note))
    }
}
