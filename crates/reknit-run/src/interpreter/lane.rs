//! The state of each lane, and of a subgroup of them.

use reknit_ir::Prim;

use super::batches::Batches;
use super::code::{Meeting, Program, Site, position_register};
use super::fault::coordinates;
use super::machine::{Cursor, Position};
use super::registers::{LaneId, Registers};

/// One invocation of the kernel, apart from its registers.
pub struct Lane<'p> {
    /// Its `local_index()`.
    pub index: u32,
    /// The `pc` at which it goes on, once it has stopped.
    pub next: usize,
    pub state: LaneState<'p>,
    /// The calls that it is in, outermost first.
    pub calls: Vec<ActiveCall<'p>>,
    /// Where it waits.
    pub position: Position,
}

/// Why a lane has last stopped.
#[derive(Clone, Copy)]
pub enum LaneState<'p> {
    /// It can go on by itself, when its turn comes.
    Paused,
    /// It waits for other lanes.
    Waiting(&'p Meeting),
    Ended,
}

/// A call that has not returned yet.
pub struct ActiveCall<'p> {
    pub pc: usize,
    pub site: &'p Site,
}

impl<'p> Lane<'p> {
    /// The `pc` of the convergent operation or the return at which it stopped.
    pub fn stopped_at(&self) -> usize {
        self.next - 1
    }

    pub fn waiting_at(&self) -> Option<&'p Meeting> {
        match self.state {
            LaneState::Waiting(meeting) => Some(meeting),
            LaneState::Paused | LaneState::Ended => None,
        }
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.state, LaneState::Paused)
    }

    /// Sets its position to that at `site`. It gives false if the lane is inside an irreducible loop,
    /// where positions do not say which lanes run together.
    pub fn set_position(&mut self, site: &Site, regs: &Registers, id: LaneId) -> bool {
        self.position.clear();
        for site in self.calls.iter().map(|call| call.site).chain([site]) {
            for region in &site.regions {
                self.position.push(region.header_rank.into());
                self.position.push(regs.bits(region.counter, id));
            }
            self.position.push(site.block_rank.into());
            self.position.push(site.index.into());
            if !site.natural {
                return false;
            }
        }
        true
    }
}

/// The lanes of one subgroup. They serve each workgroup in turn.
pub struct SubgroupState<'p> {
    pub lanes: Vec<Lane<'p>>,
    pub regs: Registers,
    pub batches: Batches,
}

impl SubgroupState<'_> {
    /// All the subgroups of a workgroup of this `size`, with the position built-ins that they have in the first workgroup.
    pub fn all(
        program: &Program,
        size: [u32; 3],
        groups: [u32; 3],
        subgroup_size: u32,
    ) -> Vec<Self> {
        let lane_count: u32 = size.iter().product();
        let mut subgroups = Vec::new();
        for first in (0..lane_count).step_by(subgroup_size as usize) {
            let indices = first..lane_count.min(first + subgroup_size);
            let mut regs = Registers::new(program, indices.len());
            let mut lanes = Vec::new();
            for (id, index) in indices.enumerate() {
                let mut set = |prim, numbers: [u32; 3]| {
                    for (axis, number) in numbers.into_iter().enumerate() {
                        regs.set(position_register(prim) + axis, id, u64::from(number).into());
                    }
                };
                set(Prim::GlobalId, coordinates(index, size));
                set(Prim::LocalId, coordinates(index, size));
                set(Prim::NumWorkgroups, groups);
                set(Prim::WorkgroupSize, size);
                set(Prim::LocalIndex, [index; 3]);
                set(Prim::LaneId, [id as u32; 3]);
                set(Prim::SubgroupId, [index / subgroup_size; 3]);
                set(Prim::NumSubgroups, [lane_count.div_ceil(subgroup_size); 3]);
                set(Prim::SubgroupSize, [subgroup_size; 3]);
                lanes.push(Lane {
                    index,
                    next: 0,
                    state: LaneState::Ended,
                    calls: Vec::new(),
                    position: Vec::new(),
                });
            }
            subgroups.push(Self { lanes, regs, batches: Batches::default() });
        }
        subgroups
    }

    /// Puts the lanes at the start of the kernel, as those of the workgroup at `group`. The registers of SSA
    /// values keep their old contents, since each is written before it is read.
    pub fn restart(&mut self, program: &Program, size: [u32; 3], group: [u32; 3]) {
        let regs = &mut self.regs;
        for axis in 0..3 {
            let [global_id, workgroup_id, local_id] =
                [Prim::GlobalId, Prim::WorkgroupId, Prim::LocalId]
                    .map(|prim| position_register(prim) + axis);
            // Mostly just one axis has changed.
            if regs.bits(workgroup_id, 0) == u64::from(group[axis]) {
                continue;
            }
            regs.fill(workgroup_id..workgroup_id + 1, group[axis].into());
            let start = group[axis].wrapping_mul(size[axis]);
            for (global, local) in regs.row(global_id).iter().zip(regs.row(local_id)) {
                global.set(start.wrapping_add(local.get() as u32).into());
            }
        }
        for variable in &program.locals {
            regs.fill(variable.clone(), 0);
        }
        for lane in &mut self.lanes {
            lane.next = program.labels[program.entry];
        }
    }

    /// A lane at the convergent operation where it has stopped.
    pub fn cursor(&self, id: LaneId) -> Cursor {
        let lane = &self.lanes[id];
        Cursor { lane: lane.index, id, pc: lane.stopped_at() }
    }
}
