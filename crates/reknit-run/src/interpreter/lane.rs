//! Runs one lane by itself, up to its next convergent instruction.

use reknit_ir::{Prim, Scalar, eval};

use super::code::{Meeting, Poison, Site, Step, Word};
use super::machine::{Choice, Machine, Outcome, Position, Turn};

/// What a meeting or a check of `#[uniform]` counts for, so that steps are a measure of time.
const SYNCHRONISATION_STEPS: u64 = 16;
/// What a fence counts for.
const FENCE_STEPS: u64 = 128;

pub struct Lane<'p> {
    /// Its `local_index()`.
    pub index: u32,
    pub regs: Vec<Word>,
    /// The step that it takes next.
    pub next: usize,
    /// The calls that it is in.
    pub calls: Vec<(usize, &'p Site)>,
    /// What it waits at, just before `next`; `None` once it has ended.
    pub meeting: Option<&'p Meeting>,
    pub position: Position,
}

/// Works out the position of a site, and tells whether lanes can be said to share it.
fn locate(position: &mut Position, calls: &[(usize, &Site)], site: &Site, regs: &[Word]) -> bool {
    position.clear();
    let mut add = |site: &Site| {
        for &(rank, counter) in &site.regions {
            position.push(rank as u64);
            position.push(regs[counter].bits);
        }
        position.push(site.at[0] as u64);
        position.push(site.at[1] as u64);
        site.natural
    };
    calls.iter().all(|call| add(call.1)) && add(site)
}

/// The poison of a result, given some in the arguments. An argument that cannot affect the
/// result does not count.
fn spread(prim: Prim, scalar: Scalar, [a, b, c]: [Word; 3]) -> Option<Poison> {
    let either_is = |bits| [a, b].iter().any(|word| word.poison.is_none() && word.bits == bits);
    match prim {
        Prim::Select => c.poison.or(if c.bits != 0 { b.poison } else { a.poison }),
        Prim::And if either_is(0) => None,
        Prim::Or if either_is(scalar.mask()) => None,
        Prim::Mul if scalar.is_int() && either_is(0) => None,
        _ => a.poison.or(b.poison).or(c.poison),
    }
}

impl<'p> Machine<'p> {
    /// Runs a lane until it waits or ends.
    pub fn run(&mut self, lane: &mut Lane<'p>) -> Outcome {
        self.advance(lane).map_err(|mut fault| {
            let calls = lane.calls.iter().rev().map(|call| self.program.spans[call.0]);
            fault.related.extend(calls.map(|span| (span, "in this call".into())));
            fault
        })
    }

    fn advance(&mut self, lane: &mut Lane<'p>) -> Outcome {
        let (steps, labels) = (self.program.steps.as_slice(), self.program.labels.as_slice());
        let (regs, mut next) = (lane.regs.as_mut_slice(), lane.next);
        loop {
            let turn = Turn { lane: lane.index, step: next };
            next += 1;
            self.steps += 1;
            match steps[turn.step] {
                Step::Component { prim, scalar, to, args } => {
                    let (a, b, c) = (regs[args[0]], regs[args[1]], regs[args[2]]);
                    let poison = match (a.poison, b.poison, c.poison) {
                        (None, None, None) => None,
                        _ => spread(prim, scalar, [a, b, c]),
                    };
                    let bits = eval::component(prim, scalar, a.bits, b.bits, c.bits);
                    regs[to] = Word { bits: bits.unwrap_or(0), poison };
                }
                Step::Convert { from, scalar, to, arg } => {
                    regs[to] =
                        Word { bits: eval::convert(from, scalar, regs[arg].bits), ..regs[arg] };
                }
                Step::Vector { op, t, result, to, args } => {
                    let (mut inputs, mut poison) = ([[0; 4]; 2], None);
                    for i in 0..t.components() as usize {
                        let (a, b) = (regs[args[0] + i], regs[args[1] + i]);
                        (inputs[0][i], inputs[1][i]) = (a.bits, b.bits);
                        poison = poison.or(a.poison).or(b.poison);
                    }
                    let output = eval::pure(op, t, result, &inputs).unwrap_or_default();
                    for i in 0..result.components() as usize {
                        regs[to + i] = Word { bits: output[i], poison };
                    }
                }
                Step::Move { to, from } => regs[to] = regs[from],
                Step::Copy { to, from, len } => self.copy(regs, to, from, len),
                Step::Get { to, ref path, len } => {
                    let from = self.locate(turn, regs, path)?;
                    self.copy(regs, to, from, len);
                }
                Step::Set { from, ref path, len } => {
                    let to = self.locate(turn, regs, path)?;
                    self.copy(regs, to, from, len);
                }
                Step::Load { to, ref place } => self.load(turn, regs, place, to)?,
                Step::Store { from, ref place } => self.store(turn, regs, place, from)?,
                Step::Atomic { atomic, scalar, to, args, ref place } => {
                    let operands = [regs[args[0]], regs[args[1]]];
                    let old = self.atomic(turn, regs, place, (atomic, scalar), operands)?;
                    if atomic != reknit_ir::Atomic::Store {
                        regs[to] = old.into();
                    }
                }
                Step::Print(message, ref args) => self.print(turn, regs, message, args)?,
                Step::Fence => {
                    self.steps += FENCE_STEPS;
                    self.order.fence(lane.index);
                }
                Step::Meet(ref meeting) => {
                    self.steps += SYNCHRONISATION_STEPS;
                    locate(&mut lane.position, &lane.calls, &meeting.site, regs);
                    (lane.meeting, lane.next) = (Some(meeting), next);
                    return Ok(());
                }
                Step::Check(ref claim) => {
                    self.steps += SYNCHRONISATION_STEPS;
                    if locate(&mut lane.position, &lane.calls, &claim.site, regs) {
                        let iteration = claim.iteration.map(|counter| regs[counter].bits);
                        let choice = Choice { turn, target: claim.target, iteration };
                        self.check(claim, &lane.position, choice)?;
                    }
                }
                Step::Par(ref event) => self.independence.note(event, regs),
                Step::Count { counter, first } => {
                    regs[counter].bits = if first { 0 } else { regs[counter].bits + 1 };
                    self.check_limit(turn)?;
                }
                Step::Jump(label) => next = labels[label],
                Step::Branch(condition, [yes, no]) => {
                    let holds = self.decide(turn, regs[condition])? != 0;
                    next = labels[if holds { yes } else { no }];
                }
                Step::Switch(selector, ref cases, default) => {
                    let selector = self.decide(turn, regs[selector])? as u32;
                    let case = cases.binary_search_by_key(&selector, |case| case.0);
                    next = labels[case.map_or(default, |index| cases[index].1)];
                }
                Step::Call(label, ref site) => {
                    self.check_limit(turn)?;
                    lane.calls.push((turn.step, site));
                    next = labels[label];
                }
                Step::Return => match lane.calls.pop() {
                    Some((call, _)) => next = call + 1,
                    None => {
                        (lane.meeting, lane.next) = (None, next);
                        return Ok(());
                    }
                },
                Step::Unreachable => {
                    let lane = self.name(self.order.group, turn.lane);
                    return Err(self.fault(turn, format!("{lane} reaches unreachable code")));
                }
            }
        }
    }

    fn copy(&mut self, regs: &mut [Word], to: usize, from: usize, len: usize) {
        self.steps += len as u64 / 4;
        regs.copy_within(from..from + len, to);
    }

    fn decide(&self, turn: Turn, word: Word) -> Outcome<u64> {
        match word.poison {
            None => Ok(word.bits),
            Some(poison) => Err(self.poisoned(turn, poison, "a branch")),
        }
    }
}
