//! Schedules the lanes of each workgroup, and so decides which lanes run together.
//!
//! Every lane runs until it waits at a convergent operation, at some
//! [`Position`](super::machine::Position). In a subgroup, the waiting lanes with the least position
//! go first. Positions only grow, so every other lane is past that point, and none can still
//! arrive.
//!
//! ```text
//! if lane_id() < 4 { a = subgroup_add(x); }   // lanes 0-3 wait here, and go first
//! b = subgroup_add(y);                        // the others wait here until those four arrive
//! ```
//!
//! A barrier needs all the lanes of the workgroup at one position. Anything else is a fault.

use reknit_ir::Span;
use rustc_hash::FxHashMap;

use super::code::{Meeting, Program};
use super::fault::{coordinates, lane_names, workgroup_name};
use super::independence::Independence;
use super::lane::{Lane, SubgroupState};
use super::machine::{Machine, Outcome, Pace};
use super::memory::Memory;
use super::order::HappensBefore;
use super::registers::LaneId;
use super::table::Room;
use super::{Fault, Settings};

/// Runs all the workgroups of a dispatch, one after another. `size` is the size of a workgroup.
pub fn run_all<'p>(
    program: &'p Program,
    memory: Memory<'p>,
    size: [u32; 3],
    groups: [u32; 3],
    &Settings { subgroup_size, step_limit }: &Settings,
    pace: Pace,
    printer: &mut dyn FnMut(&str),
) -> Result<(), Fault> {
    let Ok(group_count) = u32::try_from(groups.map(u128::from).iter().product::<u128>()) else {
        let message = format!("the interpreter runs at most {} workgroups", u32::MAX);
        return Err(Fault::new(message, Span::default()));
    };
    let mut subgroups = SubgroupState::all(program, size, groups, subgroup_size);
    let independence = Independence::new(memory.storage.len());
    let mut machine = Machine {
        program,
        memory,
        pace,
        order: HappensBefore::new(group_count, program.has_fences),
        groups,
        steps: 0,
        step_limit,
        printer,
        choices: FxHashMap::default(),
        unwritten_read: None,
        independence,
        room: Room::default(),
    };
    for group in 0..group_count {
        for subgroup in &mut subgroups {
            subgroup.restart(program, size, coordinates(group, groups));
        }
        let outcome = machine.run_workgroup(&mut subgroups);
        // A read of unwritten memory may be the cause of whatever came after it.
        if let Some(read) = machine.unwritten_read.take() {
            return Err(*read.fault);
        }
        outcome.map_err(|fault| *fault)?;
        if machine.room.has_run_out() {
            return Err(Fault::out_of_memory());
        }
    }
    Ok(())
}

impl<'p> Machine<'p> {
    /// Runs a workgroup from barrier to barrier, until all its lanes have ended.
    fn run_workgroup(&mut self, subgroups: &mut [SubgroupState<'p>]) -> Outcome {
        self.steps = 0;
        self.order.begin_workgroup(subgroups.iter().map(|subgroup| subgroup.lanes.len()).sum());
        let mut active = Vec::new();
        loop {
            // All lanes are at one position here, so none comes back to an earlier claim.
            self.choices.clear();
            for subgroup in &mut *subgroups {
                self.run_subgroup(subgroup, &mut active)?;
            }
            let lanes = || subgroups.iter().flat_map(|subgroup| &subgroup.lanes);
            // The caller reports a read of unwritten memory.
            if self.unwritten_read.is_some() || lanes().all(|lane| lane.waiting_at().is_none()) {
                return Ok(());
            }
            if !lanes().all(|lane| together(lane, &subgroups[0].lanes[0])) {
                return Err(Box::new(self.divergent_barrier(&lanes().collect::<Vec<_>>())));
            }
            self.order.workgroup_barrier();
        }
    }

    /// Runs a subgroup until all its lanes have ended, or those with the least position wait at a
    /// workgroup barrier. `active` is only room to work in.
    fn run_subgroup(
        &mut self,
        subgroup: &mut SubgroupState<'p>,
        active: &mut Vec<LaneId>,
    ) -> Outcome {
        active.clear();
        active.extend(0..subgroup.lanes.len());
        loop {
            self.run_lanes(subgroup, active)?;
            match least_position(&subgroup.lanes, active).and_then(Lane::waiting_at) {
                Some(Meeting::Subgroup(op)) => self.run_subgroup_op(op, subgroup, active)?,
                Some(Meeting::Tile(op)) => self.run_tile_op(op, subgroup, active)?,
                Some(Meeting::Barrier) | None => return Ok(()),
            }
        }
    }

    /// The fault of a barrier that only some lanes have reached. It points at the barrier with the
    /// least position, and says where one of the other lanes is.
    fn divergent_barrier(&self, lanes: &[&Lane]) -> Fault {
        let waiting = lanes.iter().filter(|lane| lane.waiting_at().is_some());
        let here = waiting.min_by_key(|lane| &lane.position).unwrap_or(&lanes[0]);
        let elsewhere = lanes.iter().find(|lane| !together(lane, here)).unwrap_or(here);

        let (mut present, mut absent) = (Vec::new(), Vec::new());
        for lane in lanes {
            if together(lane, here) {
                present.push(lane.index);
            } else {
                absent.push(lane.index);
            }
        }
        let (present, absent) = (lane_names(&present), lane_names(&absent));
        let group = workgroup_name(self.order.group, self.groups);
        let message =
            format!("divergent barrier: in {group} it is reached by {present} without {absent}");

        let mut calls = here.calls.iter().zip(&elsewhere.calls);
        let (pc, state) = match calls.find(|(ours, theirs)| ours.pc != theirs.pc) {
            Some((_, theirs)) => (theirs.pc, "waits in this call instead"),
            None if elsewhere.waiting_at().is_none() => (elsewhere.stopped_at(), "has ended here"),
            None if elsewhere.next == here.next => {
                (here.stopped_at(), "is here in a later iteration")
            }
            None => (elsewhere.stopped_at(), "waits here instead"),
        };
        let spans = &self.program.spans;
        let mut fault = Fault::new(message, spans[here.stopped_at()])
            .with(spans[pc], format!("lane {} {state}", elsewhere.index));
        self.add_call_notes(&mut fault, here);
        fault
    }
}

/// Finds the waiting lanes with the least position. It overwrites `ids` with their indices in
/// `lanes`, in rising order, and gives the first of them.
fn least_position<'a, 'p>(lanes: &'a [Lane<'p>], ids: &mut Vec<LaneId>) -> Option<&'a Lane<'p>> {
    ids.clear();
    let mut least: Option<&Lane> = None;
    for (id, lane) in lanes.iter().enumerate().filter(|(_, lane)| lane.waiting_at().is_some()) {
        match least {
            Some(least) if lane.position == least.position => ids.push(id),
            Some(least) if lane.position > least.position => {}
            _ => {
                least = Some(lane);
                ids.clear();
                ids.push(id);
            }
        }
    }
    least
}

/// Whether both lanes wait at the same position.
fn together(a: &Lane, b: &Lane) -> bool {
    a.waiting_at().is_some() && b.waiting_at().is_some() && a.position == b.position
}
