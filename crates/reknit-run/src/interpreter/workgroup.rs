//! Decides which lanes run together. In a subgroup, the waiting lanes with the least position go
//! first: every other lane is past that point, so none can still arrive. A barrier needs all the
//! lanes of the workgroup at one position.

use reknit_ir::{Prim, Span};

use super::code::{Program, Word};
use super::fault::{coordinates, lane_names, workgroup_name};
use super::lane::Lane;
use super::machine::{Machine, Outcome};
use super::memory::Memory;
use super::order::Order;
use super::{Fault, Settings};

/// Runs all the workgroups of a dispatch, one after another.
pub fn run_all<'p>(
    program: &'p Program,
    memory: Memory<'p>,
    size: [u32; 3],
    groups: [u32; 3],
    &Settings { subgroup_size, step_limit }: &Settings,
    printer: &mut dyn FnMut(&str),
) -> Result<(), Fault> {
    let Ok(count) = u32::try_from(groups.map(u128::from).iter().product::<u128>()) else {
        let message = format!("the interpreter runs at most {} workgroups", u32::MAX);
        return Err(Fault::new(message, Span::default()));
    };
    let lane_count: u32 = size.iter().product();
    let new_lane = |index| {
        let subgroups = lane_count.div_ceil(subgroup_size);
        let scalars =
            [index, index % subgroup_size, index / subgroup_size, subgroups, subgroup_size];
        // In the order of `POSITIONS`. The first two are set for each workgroup.
        let vectors = [[0; 3], [0; 3], coordinates(index, size), groups, size];
        let positions = vectors.into_iter().chain(scalars.map(|scalar| [scalar; 3])).flatten();
        let mut regs = program.registers.clone();
        for (word, number) in regs.iter_mut().zip(positions) {
            word.bits = number.into();
        }
        Lane { index, regs, next: 0, calls: Vec::new(), meeting: None, position: Vec::new() }
    };
    let mut lanes: Vec<Lane> = (0..lane_count).map(new_lane).collect();
    let (order, (choices, unwritten, steps, independence)) =
        (Order::new(count), Default::default());
    let mut machine = Machine {
        program,
        memory,
        order,
        groups,
        steps,
        step_limit,
        printer,
        choices,
        unwritten,
        independence,
    };
    for group in 0..count {
        let id = coordinates(group, groups);
        for lane in &mut lanes {
            let regs = lane.regs.as_mut_slice();
            for i in 0..3 {
                let global = id[i].wrapping_mul(size[i]).wrapping_add(regs[6 + i].bits as u32);
                (regs[i].bits, regs[3 + i].bits) = (global.into(), id[i].into());
            }
            for local in &program.locals {
                regs[local.clone()].fill(Word::default());
            }
            lane.next = program.labels[program.entry];
        }
        let outcome = machine.workgroup(&mut lanes, subgroup_size as usize);
        // A read of unwritten memory may be the cause of whatever came after it.
        machine.unwritten.take().map_or(outcome, |read| Err(read.1)).map_err(|fault| *fault)?;
    }
    Ok(())
}

impl<'p> Machine<'p> {
    fn workgroup(&mut self, lanes: &mut [Lane<'p>], subgroup_size: usize) -> Outcome {
        self.steps = 0;
        self.order.begin(lanes.len());
        loop {
            self.choices.clear();
            for subgroup in lanes.chunks_mut(subgroup_size) {
                self.subgroup(subgroup)?;
            }
            if self.unwritten.is_some() || lanes.iter().all(|lane| lane.meeting.is_none()) {
                return Ok(());
            }
            if !lanes.iter().all(|lane| together(lane, &lanes[0])) {
                return Err(Box::new(self.divergent_barrier(lanes)));
            }
            self.order.workgroup_barrier();
        }
    }

    /// Runs a subgroup until all its lanes have ended, or the hindmost wait at a barrier.
    fn subgroup(&mut self, lanes: &mut [Lane<'p>]) -> Outcome {
        let mut active: Vec<usize> = (0..lanes.len()).collect();
        loop {
            for &id in &active {
                self.run(&mut lanes[id])?;
            }
            active.clear();
            let mut least: Option<&Lane> = None;
            for (id, lane) in lanes.iter().enumerate().filter(|(_, lane)| lane.meeting.is_some()) {
                match least {
                    Some(least) if lane.position == least.position => {}
                    Some(least) if lane.position > least.position => {
                        continue;
                    }
                    _ => {
                        least = Some(lane);
                        active.clear();
                    }
                }
                active.push(id);
            }
            match least.and_then(|lane| lane.meeting) {
                Some(meeting) if meeting.prim != Prim::Barrier => {
                    self.meet(meeting, lanes, &active)?;
                }
                _ => return Ok(()),
            }
        }
    }

    fn divergent_barrier(&self, lanes: &[Lane]) -> Fault {
        let waiting = lanes.iter().filter(|lane| lane.meeting.is_some());
        let here = waiting.min_by_key(|lane| &lane.position).unwrap_or(&lanes[0]);
        let there = lanes.iter().find(|lane| !together(lane, here)).unwrap_or(here);
        let names = |keep: &dyn Fn(&Lane) -> bool| {
            lane_names(&lanes.iter().filter(|l| keep(l)).map(|l| l.index).collect::<Vec<_>>())
        };
        let (present, absent) = (names(&|l| together(l, here)), names(&|l| !together(l, here)));
        let group = workgroup_name(self.order.group, self.groups);
        let message =
            format!("divergent barrier: in {group} it is reached by {present} without {absent}");
        let spans = &self.program.spans;
        let fault = Fault::new(message, spans[here.next - 1]);
        let calls = here.calls.iter().zip(&there.calls);
        let (span, state) = match calls.into_iter().find(|(ours, theirs)| ours.0 != theirs.0) {
            Some((_, call)) => (spans[call.0], "waits in this call instead"),
            None if there.meeting.is_none() => (spans[there.next - 1], "has ended here"),
            None if there.next == here.next => (fault.span, "is here in a later iteration"),
            None => (spans[there.next - 1], "waits here instead"),
        };
        let mut fault = fault.with(span, format!("lane {} {state}", there.index));
        let calls = here.calls.iter().rev();
        fault.related.extend(calls.map(|call| (spans[call.0], "in this call".into())));
        fault
    }
}

/// Whether both lanes wait at the same position.
fn together(a: &Lane, b: &Lane) -> bool {
    a.meeting.is_some() && b.meeting.is_some() && a.position == b.position
}
