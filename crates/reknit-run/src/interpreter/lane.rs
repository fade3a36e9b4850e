//! The interpreter's inner loop, which runs one lane by itself.
//!
//! The lane runs until it ends or reaches a convergent operation. There it records its position and
//! stops, and [`super::workgroup`] decides which lanes run the operation together.

use reknit_ir::{Atomic, Prim, Scalar, eval};

use super::Fault;
use super::code::{Count, Meeting, MicroOp, Move, Poison, Reg, Site, Word};
use super::machine::{Cursor, Machine, Outcome, Position, UniformChoice};

/// The steps that a convergent operation or a check of `#[uniform]` counts for. Slow operations
/// count for more than one, so that the step limit bounds the time of a run.
const SYNCHRONISATION_STEPS: u64 = 16;
/// The steps that a fence counts for.
const FENCE_STEPS: u64 = 128;

/// The steps in a turn, where lanes [take turns](super::code::Program::takes_turns).
const TURN_STEPS: u64 = 512;

/// The state of one invocation of the kernel.
pub struct Lane<'p> {
    /// Its `local_index()`.
    pub index: u32,
    pub regs: Vec<Word>,
    /// The `pc` at which it goes on.
    pub next: usize,
    /// The calls that it is in, outermost first.
    pub calls: Vec<ActiveCall<'p>>,
    /// The operation that it waits at; `None` once it has ended.
    pub waiting_at: Option<&'p Meeting>,
    /// Whether it has stopped only because its turn is over.
    pub is_paused: bool,
    /// Where it waits.
    pub position: Position,
}

impl Lane<'_> {
    /// The `pc` of the convergent operation or the return at which it stopped.
    pub fn stopped_at(&self) -> usize {
        self.next - 1
    }
}

/// A call that has not returned yet.
pub struct ActiveCall<'p> {
    pub pc: usize,
    site: &'p Site,
}

/// Overwrites `position` with that of a lane at `site`. It gives false if the lane is inside an
/// irreducible loop, where positions do not say which lanes run together.
fn set_position(position: &mut Position, calls: &[ActiveCall], site: &Site, regs: &[Word]) -> bool {
    position.clear();
    let mut append = |site: &Site| {
        for region in &site.regions {
            position.push(region.header_rank as u64);
            position.push(regs[region.counter].bits);
        }
        position.push(site.block_rank as u64);
        position.push(site.index as u64);
    };
    for call in calls {
        append(call.site);
        if !call.site.natural {
            return false;
        }
    }
    append(site);
    site.natural
}

/// The poison of a result, given some in the arguments. An argument that cannot affect the
/// result does not count, as in `0 * poisoned`, or in the arm that a select does not choose.
fn propagate_poison(prim: Prim, scalar: Scalar, [a, b, c]: [Word; 3]) -> Option<Poison> {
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
    /// Runs a lane until it waits, pauses or ends. A fault gets a note for each call that the lane is in.
    pub fn run_lane(&mut self, lane: &mut Lane<'p>) -> Outcome {
        let Err(mut fault) = self.execute(lane) else { return Ok(()) };
        self.add_call_notes(&mut fault, lane);
        Err(fault)
    }

    /// Adds the calls that a lane is in to a fault, innermost first.
    pub fn add_call_notes(&self, fault: &mut Fault, lane: &Lane) {
        for call in lane.calls.iter().rev() {
            fault.related.push((self.program.spans[call.pc], "in this call".into()));
        }
    }

    fn execute(&mut self, lane: &mut Lane<'p>) -> Outcome {
        let code = self.program.code.as_slice();
        let labels = self.program.labels.as_slice();
        let regs = lane.regs.as_mut_slice();
        let mut next = lane.next;
        let index = lane.index;
        let end_of_turn = if self.program.takes_turns { self.steps + TURN_STEPS } else { u64::MAX };
        lane.is_paused = false;
        loop {
            let cursor = Cursor { lane: index, pc: next };
            next += 1;
            self.steps += 1;
            match code[cursor.pc] {
                MicroOp::Operator { apply, dst, args } => {
                    regs[dst].bits = apply(regs[args[0]].bits, regs[args[1]].bits)
                }
                MicroOp::Component { prim, scalar, dst, args } => {
                    let (a, b, c) = (regs[args[0]], regs[args[1]], regs[args[2]]);
                    let poison = match (a.poison, b.poison, c.poison) {
                        (None, None, None) => None,
                        _ => propagate_poison(prim, scalar, [a, b, c]),
                    };
                    let bits = eval::component(prim, scalar, a.bits, b.bits, c.bits);
                    regs[dst] = Word { bits: bits.unwrap_or(0), poison };
                }
                MicroOp::Convert { from, to, dst, src } => {
                    let Word { bits, poison } = regs[src];
                    regs[dst] = Word { bits: eval::convert(from, to, bits), poison };
                }
                MicroOp::Vector { op, arg_ty, result_ty, dst, args } => {
                    let mut inputs = [[0; 4]; 2];
                    let mut poison = None;
                    for i in 0..arg_ty.components() as usize {
                        let (a, b) = (regs[args[0] + i], regs[args[1] + i]);
                        inputs[0][i] = a.bits;
                        inputs[1][i] = b.bits;
                        poison = poison.or(a.poison).or(b.poison);
                    }
                    let output = eval::pure(op, arg_ty, result_ty, &inputs).unwrap_or_default();
                    for i in 0..result_ty.components() as usize {
                        regs[dst + i] = Word { bits: output[i], poison };
                    }
                }
                MicroOp::Move { dst, src } => regs[dst] = regs[src],
                MicroOp::Copy { dst, src, len } => self.copy(regs, dst, src, len),
                MicroOp::Get { dst, ref path, len } => {
                    let src = self.address(cursor, regs, path)?;
                    self.copy(regs, dst, src, len);
                }
                MicroOp::Set { src, ref path, len } => {
                    let dst = self.address(cursor, regs, path)?;
                    self.copy(regs, dst, src, len);
                }
                MicroOp::Load { dst, ref place } => self.load(cursor, regs, place, dst)?,
                MicroOp::Store { src, ref place } => self.store(cursor, regs, place, src)?,
                MicroOp::Atomic { atomic, scalar, dst, args, ref place } => {
                    let operands = [regs[args[0]], regs[args[1]]];
                    let old = self.atomic(cursor, regs, place, atomic, scalar, operands)?;
                    // A store has no result, and so no register of its own at `dst`.
                    if atomic != Atomic::Store {
                        regs[dst] = old.into();
                    }
                }
                MicroOp::LoadTexel { dst, ref place } => {
                    self.load_texel(cursor, regs, place, dst)?
                }
                MicroOp::StoreTexel { src, ref place } => {
                    self.store_texel(cursor, regs, place, src)?
                }
                MicroOp::Sample { dst, ref place, sampler } => {
                    self.sample(cursor, regs, place, sampler, dst)?
                }
                MicroOp::Print(message, ref args) => self.print(cursor, regs, message, args)?,
                MicroOp::Fence => {
                    self.steps += FENCE_STEPS;
                    self.order.fence(lane.index);
                }
                MicroOp::Wait(ref op, ref site) => {
                    self.steps += SYNCHRONISATION_STEPS;
                    set_position(&mut lane.position, &lane.calls, site, regs);
                    lane.waiting_at = Some(op);
                    lane.next = next;
                    return Ok(());
                }
                MicroOp::CheckUniform(ref claim) => {
                    self.steps += SYNCHRONISATION_STEPS;
                    if set_position(&mut lane.position, &lane.calls, &claim.site, regs) {
                        let iteration = claim.iteration.map(|counter| regs[counter].bits);
                        let choice = UniformChoice { cursor, target: claim.target, iteration };
                        self.check_uniform(claim, &lane.position, choice)?;
                    }
                }
                MicroOp::Par(ref event) => {
                    self.independence.note(event, cursor.pc, regs, &mut self.room)
                }
                MicroOp::Edge { count, ref moves, target } => {
                    self.steps += moves.len() as u64;
                    for &Move { dst, src } in moves {
                        regs[dst].bits = regs[src].bits;
                    }
                    // A long run must keep looping or calling, so only those check the limits.
                    if let Some(Count { counter, is_first }) = count {
                        regs[counter].bits = if is_first { 0 } else { regs[counter].bits + 1 };
                        self.check_limits(cursor)?;
                        if self.steps >= end_of_turn {
                            (lane.next, lane.is_paused) = (labels[target], true);
                            return Ok(());
                        }
                    }
                    next = labels[target];
                }
                MicroOp::Jump(label) => next = labels[label],
                MicroOp::Branch { condition, if_true, if_false } => {
                    let holds = self.branch_operand(cursor, regs[condition])? != 0;
                    next = labels[if holds { if_true } else { if_false }];
                }
                MicroOp::Switch { selector, ref cases, default } => {
                    let selector = self.branch_operand(cursor, regs[selector])? as u32;
                    let case = cases.binary_search_by_key(&selector, |case| case.value);
                    next = labels[case.map_or(default, |index| cases[index].target)];
                }
                MicroOp::Call { entry, ref site } => {
                    self.check_limits(cursor)?;
                    lane.calls.push(ActiveCall { pc: cursor.pc, site });
                    next = labels[entry];
                }
                MicroOp::Return => match lane.calls.pop() {
                    Some(call) => next = call.pc + 1,
                    None => {
                        lane.waiting_at = None;
                        lane.next = next;
                        return Ok(());
                    }
                },
                MicroOp::Unreachable => {
                    let lane = self.lane_name(cursor.lane);
                    return Err(self.fault(cursor, format!("{lane} reaches unreachable code")));
                }
            }
        }
    }

    /// Copies registers. Four of them count for one step.
    fn copy(&mut self, regs: &mut [Word], dst: Reg, src: Reg, len: usize) {
        self.steps += len as u64 / 4;
        regs.copy_within(src..src + len, dst);
    }

    /// The bits of a value that decides a branch, and so must not be poisoned.
    fn branch_operand(&self, cursor: Cursor, word: Word) -> Outcome<u64> {
        match word.poison {
            None => Ok(word.bits),
            Some(poison) => Err(self.poisoned(cursor, poison, "a branch")),
        }
    }
}
