//! Finds data races, after FastTrack (Flanagan and Freund, 2009): each scalar remembers its last
//! plain write and the other accesses since, and a new access must happen after all those that
//! it conflicts with.

use std::cmp::Reverse;

use super::clock::Clock;
use super::machine::Cursor;
use super::order::{HappensBefore, Moment};
use super::table::Room;

/// The length from which a history's list of accesses is thinned out before it grows.
const THIN_OUT_FROM: usize = 512;

/// How a scalar is accessed. Each kind is one bit, so that a `u8` holds a set of kinds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessKind {
    Read = 1,
    Write = 2,
    AtomicRead = 4,
    AtomicWrite = 8,
    /// A write of the value that the scalar has already, in a variable with `#[same_value_races]`.
    Rewrite = 16,
}

impl AccessKind {
    /// All kinds, the writes first.
    pub const ALL: [Self; 5] =
        [Self::Write, Self::Rewrite, Self::AtomicWrite, Self::Read, Self::AtomicRead];

    /// A number below the count of the kinds.
    pub fn index(self) -> usize {
        (self as u8).trailing_zeros() as usize
    }

    /// The set of kinds that must not be concurrent with this one.
    fn conflicts(self) -> u8 {
        let writes = Self::Write as u8 | Self::Rewrite as u8;
        match self {
            Self::Read => writes | Self::AtomicWrite as u8,
            Self::Write => u8::MAX,
            Self::AtomicRead => writes,
            Self::AtomicWrite => writes | Self::Read as u8,
            Self::Rewrite => !writes,
        }
    }

    /// Whether two accesses of these kinds must be ordered.
    pub fn races_with(self, other: Self) -> bool {
        self.conflicts() & other as u8 != 0
    }

    /// What a fault says that the lane does.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write | Self::Rewrite => "writes",
            Self::AtomicRead => "atomically reads",
            Self::AtomicWrite => "atomically writes",
        }
    }
}

/// One access to a scalar.
#[derive(Clone, Copy)]
pub struct Access {
    pub kind: AccessKind,
    pub moment: Moment,
    pub pc: u32,
}

impl Access {
    /// One that a lane makes at the present time.
    #[inline]
    pub fn now(cursor: Cursor, kind: AccessKind, order: &HappensBefore) -> Self {
        Self { kind, moment: Moment { lane: cursor.lane, time: order.now }, pc: cursor.pc as u32 }
    }
}

/// The accesses to one scalar that a later access could race with.
#[derive(Default)]
pub struct History {
    /// The last plain write.
    write: Option<Access>,
    /// The other accesses since that write.
    others: Vec<Access>,
    /// The set of the kinds in `others`, which lets most accesses skip the search of that list.
    kinds: u8,
    /// The time of the last access.
    time: u64,
    /// Whether the scalar has been stored to. Shared memory has no value until then.
    pub written: bool,
    /// What the lanes whose atomic writes led to its value had released with a fence.
    pub clock: Clock,
}

impl History {
    /// The history of a plain write, and of a plain read after it.
    pub fn after(write: Option<Access>, read: Option<Access>) -> Self {
        Self {
            write,
            others: read.into_iter().collect(),
            kinds: AccessKind::Read as u8,
            ..Self::default()
        }
    }

    /// Forgets what no longer matters about a scalar in shared memory.
    pub fn expire(&mut self, order: &HappensBefore) {
        // No other workgroup sees the scalar, so nothing can race with an access before a barrier.
        if self.time < order.barrier {
            self.write = None;
            self.others.clear();
            self.kinds = 0;
            // The bytes are reused from an earlier workgroup, but their value does not count.
            if self.time < order.start {
                self.written = false;
                self.clock = Clock::default();
            }
        }
    }

    /// Adds an access, or gives an earlier one that races with it.
    #[inline(always)]
    pub fn record(
        &mut self,
        access: Access,
        order: &HappensBefore,
        room: &mut Room,
    ) -> Option<Access> {
        let lane = access.moment.lane;
        let conflicts = access.kind.conflicts();
        if let Some(write) = &self.write
            && access.kind.races_with(AccessKind::Write)
            && !order.precedes(&write.moment, lane)
        {
            return self.write;
        }
        if self.kinds & conflicts != 0 {
            for other in &self.others {
                if other.kind as u8 & conflicts != 0 && !order.precedes(&other.moment, lane) {
                    return Some(*other);
                }
            }
        }
        self.time = access.moment.time;
        if let AccessKind::Write = access.kind {
            // All earlier accesses happen before this write, so it stands for them from here on.
            self.write = Some(access);
            self.others.clear();
            self.kinds = 0;
            self.clock = Clock::default();
            return None;
        }
        self.kinds |= access.kind as u8;
        let is_like = |other: &Access| other.kind == access.kind;
        match &mut self.others[..] {
            // An access also stands for an earlier one of its kind that happens before it.
            [.., last] if is_like(last) && order.precedes(&last.moment, lane) => *last = access,
            // Where only barriers order lanes, two lanes' accesses that are unordered with this one stand for it. Whatever
            // happens after both is past a barrier, and so after this one too. If they are another workgroup's, nothing does.
            [.., before, last]
                if !order.has_fences
                    && is_like(before)
                    && is_like(last)
                    && before.moment.lane != last.moment.lane
                    && !order.precedes(&before.moment, lane) => {}
            _ => {
                if self.others.len() == self.others.capacity() {
                    self.make_room(order, room);
                }
                self.others.push(access);
            }
        }
        None
    }

    /// Lets a full list of accesses take one more.
    #[cold]
    fn make_room(&mut self, order: &HappensBefore, room: &mut Room) {
        let capacity = self.others.capacity();
        if capacity >= THIN_OUT_FROM {
            self.thin_out(order);
        }
        // The list must at least double before it is full again, which pays for thinning it out.
        self.others.reserve_exact(self.others.len().max(1));
        room.take((self.others.capacity() - capacity) * size_of::<Access>());
    }

    /// Shortens `others`. Of each kind it keeps the last access of each lane, and one of all those
    /// that are [stranded](HappensBefore::is_stranded). Whatever races with an access that goes
    /// also races with one that stays.
    fn thin_out(&mut self, order: &HappensBefore) {
        let class = |&Access { kind, moment, .. }: &Access| {
            let lane = if order.is_stranded(&moment) {
                None
            } else {
                Some((order.group_at(&moment), moment.lane))
            };
            (kind as u8, lane)
        };
        self.others.sort_by_cached_key(|access| (class(access), Reverse(access.moment.time)));
        self.others.dedup_by_key(|access| class(access));
    }
}
