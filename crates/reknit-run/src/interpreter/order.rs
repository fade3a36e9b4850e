//! Tracks the happens-before relation, against which [`super::races`] checks each access.
//!
//! One access happens before another if a chain of these leads from the first to the second: the
//! order of one lane's own steps, a barrier, and two fences that are joined by atomics, as here.
//!
//! ```text
//! lane 0:  write data;  fence;  atomically write flag
//! lane 1:                       atomically read flag;  fence;  read data
//! ```
//!
//! The first fence releases the write, the atomics carry it over, and the second fence acquires it.
//! Each lane has vector clocks for this (Fidge; Mattern). A workgroup barrier needs only its time,
//! so the clocks stay empty in a kernel that synchronises in no other way.

use super::clock::Clock;

/// A point in the run of one lane.
#[derive(Clone, Copy)]
pub struct Moment {
    pub lane: u32,
    /// The value of [`HappensBefore::now`] at that point. It tells the workgroup too.
    pub time: u64,
}

/// The clocks of one lane. Each stands for a set of moments: those that are earlier than the time
/// which it has for their lane, or than the time which it has for their whole workgroup.
#[derive(Clone, Default)]
struct LaneClocks {
    /// What happens before the lane's next step.
    seen: Clock,
    /// What a fence has released, for atomic writes to pass on.
    released: Clock,
    /// What atomic reads have picked up, for a fence to acquire.
    pending: Clock,
}

impl LaneClocks {
    fn join(&mut self, other: &Self) {
        self.seen.join(&other.seen);
        self.released.join(&other.released);
        self.pending.join(&other.pending);
    }
}

/// The relation, as far as the lanes of the running workgroup know it.
#[derive(Default)]
pub struct HappensBefore {
    /// The clocks of each lane, by its `local_index()`.
    lanes: Vec<LaneClocks>,
    /// Whether any of those clocks may be other than empty. Until then, a barrier skips them.
    clocks_used: bool,
    /// For each workgroup that has begun, the time of its last fence, or 0.
    last_fence: Vec<u64>,
    /// And when it began.
    starts: Vec<u64>,
    /// Whether the kernel has a fence or a subgroup barrier. Otherwise no clock ever has an entry.
    pub has_fences: bool,
    /// The bits that a workgroup's number takes in a key.
    group_bits: u32,
    /// The running workgroup.
    pub group: u32,
    /// The current time. It advances with each workgroup, barrier and fence.
    pub now: u64,
    /// When the workgroup began.
    pub start: u64,
    /// When it last met at a barrier, or began.
    pub barrier: u64,
}

impl HappensBefore {
    /// The state before a dispatch of this many workgroups.
    pub fn new(groups: u32, has_fences: bool) -> Self {
        // A digit of a clock's key has two bits, and the workgroup takes whole digits.
        let group_bits = (u32::BITS - groups.leading_zeros()).next_multiple_of(2);
        Self { group_bits, has_fences, ..Self::default() }
    }

    /// Begins the next workgroup.
    pub fn begin_workgroup(&mut self, lanes: usize) {
        if std::mem::take(&mut self.clocks_used) {
            self.lanes.clear();
        }
        self.lanes.resize_with(lanes, LaneClocks::default);
        self.group = self.last_fence.len() as u32;
        self.last_fence.push(0);
        self.now += 1;
        self.start = self.now;
        self.starts.push(self.now);
        self.barrier = self.now;
    }

    /// The key of a lane in a clock, or that of a whole workgroup. The workgroup takes the low
    /// digits, so its lanes form one subtree, which clocks can share.
    fn key(&self, group: u32, lane: Option<u32>) -> u64 {
        lane.map_or(0, |lane| u64::from(lane) + 1) << self.group_bits | u64::from(group)
    }

    /// The workgroup that ran at a moment.
    pub fn group_at(&self, moment: &Moment) -> u32 {
        if moment.time >= self.start {
            return self.group;
        }
        self.starts.partition_point(|&start| start <= moment.time) as u32 - 1
    }

    /// Whether the moment happens before the lane's next step.
    #[inline]
    pub fn precedes(&self, moment: &Moment, lane: u32) -> bool {
        if moment.time >= self.start && (moment.lane == lane || moment.time < self.barrier) {
            return true;
        }
        self.has_fences && self.is_seen(moment, lane)
    }

    fn is_seen(&self, moment: &Moment, lane: u32) -> bool {
        let (seen, group) = (&self.lanes[lane as usize].seen, self.group_at(moment));
        moment.time < seen.get(self.key(group, None))
            || moment.time < seen.get(self.key(group, Some(moment.lane)))
    }

    /// Whether the moment can precede nothing to come: its workgroup ended with no later fence.
    pub fn is_stranded(&self, moment: &Moment) -> bool {
        moment.time < self.start && moment.time >= self.last_fence[self.group_at(moment) as usize]
    }

    /// Orders all that the workgroup has done before all that it does next. Each lane also learns
    /// what any of them knew of other workgroups.
    pub fn workgroup_barrier(&mut self) {
        self.now += 1;
        self.barrier = self.now;
        if self.clocks_used {
            let mut all = LaneClocks::default();
            for lane in &self.lanes {
                all.join(lane);
            }
            self.lanes.fill(all);
        }
    }

    /// Orders all that these lanes have done before all that they do next.
    pub fn subgroup_barrier(&mut self, lanes: impl Iterator<Item = u32> + Clone) {
        self.now += 1;
        self.clocks_used = true;
        let mut all = LaneClocks::default();
        for lane in lanes.clone() {
            all.join(&self.lanes[lane as usize]);
        }
        for lane in lanes.clone() {
            all.seen.set(self.key(self.group, Some(lane)), self.now);
        }
        for lane in lanes {
            self.lanes[lane as usize] = all.clone();
        }
    }

    /// Acquires what the lane's atomic reads have picked up, and releases all that it has seen.
    pub fn fence(&mut self, lane: u32) {
        self.now += 1;
        self.clocks_used = true;
        self.last_fence[self.group as usize] = self.now;
        let group_key = self.key(self.group, None);
        let lane_key = self.key(self.group, Some(lane));
        let LaneClocks { seen, released, pending } = &mut self.lanes[lane as usize];
        seen.join(pending);
        // `precedes` needs no clock for the lane's own past, nor for its workgroup's up to the last
        // barrier. The lane that acquires them does, so they are entered here.
        seen.set(group_key, self.barrier);
        seen.set(lane_key, self.now);
        released.join(seen);
    }

    /// Picks up the clock of a place that the lane reads atomically, for its next fence to acquire.
    pub fn atomic_read(&mut self, lane: u32, place: &Clock) {
        self.clocks_used = true;
        self.lanes[lane as usize].pending.join(place);
    }

    /// Adds what the lane has released to the clock of a place that it writes atomically.
    pub fn atomic_write(&self, lane: u32, place: &mut Clock) {
        place.join(&self.lanes[lane as usize].released);
    }
}
