//! The interpreter's inner loop, which runs one lane or a [batch](super::batches) of them.
//!
//! A lane runs until it ends or reaches a convergent operation. There it records its position and
//! stops, and [`super::workgroup`] decides which lanes run the operation together.

use reknit_ir::Atomic;

use super::Fault;
use super::batches::Batch;
use super::code::{ADDRESS, Count, MicroOp, Move, Reg};
use super::lane::{ActiveCall, Lane, LaneState, SubgroupState};
use super::machine::{Machine, Outcome, Pace, UniformChoice};
use super::operators;
use super::registers::{LaneId, Registers};

/// The steps that a convergent operation or a check of `#[uniform]` counts for. Slow operations
/// count for more than one, so that the step limit bounds the time of a run.
const SYNCHRONISATION_STEPS: u64 = 16;
/// The steps that a fence counts for.
const FENCE_STEPS: u64 = 128;
/// How many registers are copied in one step.
const COPIED_IN_A_STEP: usize = 4;

/// The steps in a turn, where lanes [take turns](super::code::Program::takes_turns).
const TURN_STEPS: u64 = 512;

/// Stops some lanes, which are to go on at `next`.
fn stop<'p>(lanes: &mut [Lane<'p>], ids: &[LaneId], next: usize, state: LaneState<'p>) {
    for &id in ids {
        lanes[id].next = next;
        lanes[id].state = state;
    }
}

impl<'p> Machine<'p> {
    /// Runs lanes that have all stopped at one `pc`, until each waits or ends.
    pub fn run_lanes(&mut self, subgroup: &mut SubgroupState<'p>, ids: &[LaneId]) -> Outcome {
        let start = subgroup.lanes[ids[0]].next;
        match self.pace {
            Pace::Alone => stop(&mut subgroup.lanes, ids, start, LaneState::Paused),
            Pace::InStep => {
                self.execute(subgroup, ids, start, Pace::InStep)?;
                let mut batch = Vec::new();
                while let Some(pc) = subgroup.batches.take_next(&mut batch) {
                    self.execute(subgroup, &batch, pc, Pace::InStep)?;
                }
            }
        }
        while ids.iter().any(|&id| subgroup.lanes[id].is_paused()) {
            for &id in ids {
                let lane = &subgroup.lanes[id];
                if lane.is_paused()
                    && let Err(mut fault) = self.execute(subgroup, &[id], lane.next, Pace::Alone)
                {
                    self.add_call_notes(&mut fault, &subgroup.lanes[id]);
                    return Err(fault);
                }
            }
        }
        Ok(())
    }

    /// Adds the calls that a lane is in to a fault, innermost first.
    pub fn add_call_notes(&self, fault: &mut Fault, lane: &Lane) {
        for call in lane.calls.iter().rev() {
            fault.related.push((self.program.spans[call.pc], "in this call".into()));
        }
    }

    /// Runs a batch from `next` on, until it stops, splits, or catches up with another.
    // Each caller gets a copy. In the one for a lane alone the loops over `ids` fold away.
    #[inline(always)]
    fn execute(
        &mut self,
        subgroup: &mut SubgroupState<'p>,
        ids: &[LaneId],
        mut next: usize,
        pace: Pace,
    ) -> Outcome {
        let SubgroupState { lanes, regs, batches } = subgroup;
        let code = self.program.code.as_slice();
        let labels = self.program.labels.as_slice();
        let first_lane = lanes[0].index;
        let lane_count = ids.len() as u64;
        let other_batch = batches.least_pc().unwrap_or(usize::MAX);
        let mut end_of_turn = u64::MAX;
        while next < other_batch {
            let pc = next;
            let batch = Batch { ids, first_lane, pc };
            let cursor = |id| batch.cursor(id);
            next += 1;
            self.steps += lane_count;
            match code[pc] {
                MicroOp::Operator { apply, dst, args } => apply(regs, ids, dst, args[0], args[1]),
                MicroOp::Component { prim, scalar, dst, args } => {
                    for &id in ids {
                        let operands = args.map(|arg| regs.get(arg, id));
                        regs.set(dst, id, operators::component(prim, scalar, operands));
                    }
                }
                MicroOp::Convert { from, to, dst, src } => {
                    for &id in ids {
                        regs.set(dst, id, operators::convert(from, to, regs.get(src, id)));
                    }
                }
                MicroOp::Vector(ref op) => {
                    for &id in ids {
                        operators::vector(op, regs, id);
                    }
                }
                MicroOp::Move { dst, src } => regs.copy(ids, dst, src),
                MicroOp::Copy { dst, src, len } => self.copy(regs, ids, dst, src, len),
                MicroOp::Get { dst, ref path, len } => {
                    self.addresses(batch, regs, path)?;
                    for &id in ids {
                        self.copy(regs, &[id], dst, regs.bits(ADDRESS, id) as Reg, len);
                    }
                }
                MicroOp::Set { src, ref path, len } => {
                    self.addresses(batch, regs, path)?;
                    for &id in ids {
                        self.copy(regs, &[id], regs.bits(ADDRESS, id) as Reg, src, len);
                    }
                }
                MicroOp::Load { dst, ref place } => self.load(batch, regs, place, dst)?,
                MicroOp::Store { src, ref place } => self.store(batch, regs, place, src)?,
                // Here the order of the lanes shows, and one may be waiting for another. So they go on one by one.
                MicroOp::Atomic { .. } if pace == Pace::InStep => {
                    // They will come to this micro-operation again.
                    self.steps -= lane_count;
                    stop(lanes, ids, pc, LaneState::Paused);
                    return Ok(());
                }
                MicroOp::Atomic { atomic, scalar, dst, args, ref place } => {
                    // A turn counts from here, so that atomics have one order whether or not the lanes began in step.
                    if self.program.takes_turns {
                        end_of_turn = end_of_turn.min(self.steps + TURN_STEPS);
                    }
                    for &id in ids {
                        let operands = args.map(|arg| regs.get(arg, id));
                        let old = self.atomic(cursor(id), regs, place, atomic, scalar, operands)?;
                        // A store has no result, and so no register of its own at `dst`.
                        if atomic != Atomic::Store {
                            regs.set(dst, id, old.into());
                        }
                    }
                }
                MicroOp::LoadTexel { dst, ref place } => {
                    for &id in ids {
                        self.load_texel(cursor(id), regs, place, dst)?;
                    }
                }
                MicroOp::StoreTexel { src, ref place } => {
                    for &id in ids {
                        self.store_texel(cursor(id), regs, place, src)?;
                    }
                }
                MicroOp::Sample { dst, ref place, sampler } => {
                    for &id in ids {
                        self.sample(cursor(id), regs, place, sampler, dst)?;
                    }
                }
                MicroOp::Print(message, ref args) => {
                    for &id in ids {
                        self.print(cursor(id), regs, message, args)?;
                    }
                }
                MicroOp::Fence => {
                    self.steps += FENCE_STEPS * lane_count;
                    for &id in ids {
                        self.order.fence(lanes[id].index);
                    }
                }
                MicroOp::Wait(ref meeting, ref site) => {
                    self.steps += SYNCHRONISATION_STEPS * lane_count;
                    for &id in ids {
                        lanes[id].set_position(site, regs, id);
                    }
                    stop(lanes, ids, next, LaneState::Waiting(meeting));
                    return Ok(());
                }
                MicroOp::CheckUniform(ref claim) => {
                    self.steps += SYNCHRONISATION_STEPS * lane_count;
                    for &id in ids {
                        if lanes[id].set_position(&claim.site, regs, id) {
                            let iteration = claim.iteration.map(|counter| regs.bits(counter, id));
                            let choice = UniformChoice {
                                cursor: cursor(id),
                                target: claim.target,
                                iteration,
                            };
                            self.check_uniform(claim, &lanes[id].position, choice)?;
                        }
                    }
                }
                MicroOp::Par(ref event) => self.independence.note(event, pc, regs, &mut self.room),
                MicroOp::Edge { count, ref moves, target } => {
                    self.steps += moves.len() as u64 * lane_count;
                    for &Move { dst, src } in moves {
                        regs.copy(ids, dst, src);
                    }
                    next = labels[target];
                    // A long run must keep looping or calling, so only those check the limits.
                    if let Some(Count { counter, is_first }) = count {
                        let iterations = regs.row(counter);
                        for &id in ids {
                            iterations[id].set(if is_first { 0 } else { iterations[id].get() + 1 });
                        }
                        self.check_limits(cursor(ids[0]))?;
                        if self.steps >= end_of_turn {
                            stop(lanes, ids, next, LaneState::Paused);
                            return Ok(());
                        }
                    }
                }
                MicroOp::Jump(label) => next = labels[label],
                MicroOp::Branch { condition, if_true, if_false } => {
                    self.check_poison(batch, regs, condition, "a branch")?;
                    let (holds, if_true, if_false) =
                        (regs.row(condition), labels[if_true], labels[if_false]);
                    let target = |id: LaneId| if holds[id].get() != 0 { if_true } else { if_false };
                    let Some(common) = batches.send(ids, target) else { return Ok(()) };
                    next = common;
                }
                MicroOp::Switch { selector, ref cases, default } => {
                    self.check_poison(batch, regs, selector, "a branch")?;
                    let target = |id| {
                        let value = regs.bits(selector, id) as u32;
                        let case = cases.binary_search_by_key(&value, |case| case.value);
                        labels[case.map_or(default, |index| cases[index].target)]
                    };
                    let Some(common) = batches.send(ids, target) else { return Ok(()) };
                    next = common;
                }
                MicroOp::Call { entry, ref site } => {
                    self.check_limits(cursor(ids[0]))?;
                    for &id in ids {
                        lanes[id].calls.push(ActiveCall { pc, site });
                    }
                    next = labels[entry];
                }
                MicroOp::Return if lanes[ids[0]].calls.is_empty() => {
                    stop(lanes, ids, next, LaneState::Ended);
                    return Ok(());
                }
                // The lanes of a batch may have come into a helper by different calls.
                MicroOp::Return => {
                    let target = |id: LaneId| {
                        lanes[id].calls.pop().expect("a helper has been called").pc + 1
                    };
                    let Some(common) = batches.send(ids, target) else { return Ok(()) };
                    next = common;
                }
                MicroOp::Unreachable => {
                    let cursor = cursor(ids[0]);
                    let lane = self.lane_name(cursor.lane);
                    return Err(self.fault(cursor, format!("{lane} reaches unreachable code")));
                }
            }
        }
        batches.add(next, ids);
        Ok(())
    }

    /// Copies `len` registers in each of some lanes.
    #[inline]
    fn copy(&mut self, regs: &mut Registers, ids: &[LaneId], dst: Reg, src: Reg, len: usize) {
        self.steps += (len / COPIED_IN_A_STEP * ids.len()) as u64;
        for i in 0..len {
            regs.copy(ids, dst + i, src + i);
        }
    }
}
