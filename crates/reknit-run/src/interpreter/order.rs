//! Which accesses to memory happen before which: program order, barriers, and fences joined by
//! atomics, closed under transitivity. Each lane has a vector clock (Fidge; Mattern), which stays
//! empty in a kernel that has only workgroup barriers.

use super::clock::Clock;

/// A point in the run of one lane.
#[derive(Clone, Copy)]
pub struct Moment {
    pub group: u32,
    pub lane: u32,
    pub time: u64,
}

/// A clock covers the moments before the time that it has for their lane or for their workgroup.
#[derive(Clone, Default)]
struct Knowledge {
    /// What happens before the lane's next step.
    seen: Clock,
    /// What a fence has released, for atomic writes to pass on.
    released: Clock,
    /// What atomic reads have picked up, for a fence to acquire.
    pending: Clock,
}

impl Knowledge {
    fn join(&mut self, other: &Self) {
        self.seen.join(&other.seen);
        self.released.join(&other.released);
        self.pending.join(&other.pending);
    }
}

/// The order, as the lanes of the running workgroup know it.
#[derive(Default)]
pub struct Order {
    lanes: Vec<Knowledge>,
    /// Whether any of `lanes` may be other than empty.
    informed: bool,
    /// The time of each workgroup's last fence.
    last_fence: Vec<u64>,
    /// The bits that a workgroup's number takes in a key.
    group_bits: u32,
    /// The running workgroup.
    pub group: u32,
    /// It advances at each synchronisation.
    pub now: u64,
    /// When the workgroup began.
    pub start: u64,
    /// When it last met at a barrier, or began.
    pub barrier: u64,
}

impl Order {
    pub fn new(groups: u32) -> Self {
        let group_bits = (u32::BITS - groups.leading_zeros()).next_multiple_of(2);
        Self { group_bits, ..Self::default() }
    }

    /// Begins the next workgroup.
    pub fn begin(&mut self, lanes: usize) {
        if std::mem::take(&mut self.informed) {
            self.lanes.clear();
        }
        self.lanes.resize_with(lanes, Knowledge::default);
        self.group = self.last_fence.len() as u32;
        self.last_fence.push(0);
        self.now += 1;
        (self.start, self.barrier) = (self.now, self.now);
    }

    /// The key of a lane in a clock, or that of a whole workgroup. The workgroup takes the low
    /// digits, so its lanes form one subtree, which clocks can share.
    fn key(&self, group: u32, lane: Option<u32>) -> u64 {
        lane.map_or(0, |lane| u64::from(lane) + 1) << self.group_bits | u64::from(group)
    }

    /// Whether the moment happens before the lane's next step.
    pub fn precedes(&self, moment: &Moment, lane: u32) -> bool {
        if moment.group == self.group && (moment.lane == lane || moment.time < self.barrier) {
            return true;
        }
        let seen = &self.lanes[lane as usize].seen;
        moment.time < seen.get(self.key(moment.group, None))
            || moment.time < seen.get(self.key(moment.group, Some(moment.lane)))
    }

    /// Whether the moment can precede nothing to come: its workgroup ended with no later fence.
    pub fn is_stranded(&self, moment: &Moment) -> bool {
        moment.group != self.group && moment.time >= self.last_fence[moment.group as usize]
    }

    pub fn workgroup_barrier(&mut self) {
        self.now += 1;
        self.barrier = self.now;
        if self.informed {
            let mut all = Knowledge::default();
            for lane in &self.lanes {
                all.join(lane);
            }
            self.lanes.fill(all);
        }
    }

    pub fn subgroup_barrier(&mut self, lanes: impl Iterator<Item = u32> + Clone) {
        self.now += 1;
        self.informed = true;
        let mut all = Knowledge::default();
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

    pub fn fence(&mut self, lane: u32) {
        self.now += 1;
        self.informed = true;
        self.last_fence[self.group as usize] = self.now;
        let (group, own) = (self.key(self.group, None), self.key(self.group, Some(lane)));
        let Knowledge { seen, released, pending } = &mut self.lanes[lane as usize];
        seen.join(pending);
        seen.set(group, self.barrier);
        seen.set(own, self.now);
        released.join(seen);
    }

    /// An atomic read of a place that carries this clock.
    pub fn pick_up(&mut self, lane: u32, place: &Clock) {
        self.informed = true;
        self.lanes[lane as usize].pending.join(place);
    }

    /// An atomic write to a place that carries this clock.
    pub fn pass_on(&self, lane: u32, place: &mut Clock) {
        place.join(&self.lanes[lane as usize].released);
    }
}
