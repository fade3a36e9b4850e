//! Finds data races, after FastTrack (Flanagan and Freund, 2009): each scalar remembers its last
//! plain write and the other accesses since, and a new access must happen after all those that
//! it conflicts with.

use super::clock::Clock;
use super::order::{Moment, Order};

/// How a scalar is accessed. Each kind is one bit of a set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read = 1,
    Write = 2,
    AtomicRead = 4,
    AtomicWrite = 8,
}

impl Kind {
    /// The kinds that must not be concurrent with this one, beside a plain write.
    fn conflicts(self) -> u8 {
        match self {
            Self::Read => Self::AtomicWrite as u8,
            Self::Write => u8::MAX,
            Self::AtomicRead => 0,
            Self::AtomicWrite => Self::Read as u8,
        }
    }

    /// Whether two accesses of these kinds must be ordered.
    pub fn races_with(self, other: Self) -> bool {
        other == Self::Write || self.conflicts() & other as u8 != 0
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::AtomicRead => "atomically reads",
            Self::AtomicWrite => "atomically writes",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Access {
    pub kind: Kind,
    pub at: Moment,
    pub step: u32,
}

/// The past of one scalar.
#[derive(Default)]
pub struct History {
    write: Option<Access>,
    others: Vec<Access>,
    /// The kinds in `others`.
    kinds: u8,
    /// The time of the last access.
    time: u64,
    pub written: bool,
    /// What the writers of its value had released.
    pub clock: Clock,
}

impl History {
    /// Forgets what no longer matters, for a scalar that no other workgroup sees.
    pub fn expire(&mut self, order: &Order) {
        if self.time < order.barrier {
            (self.write, self.kinds) = (None, 0);
            self.others.clear();
            if self.time < order.start {
                (self.written, self.clock) = (false, Clock::default());
            }
        }
    }

    /// Adds an access, or gives an earlier one that races with it.
    pub fn record(&mut self, access: Access, order: &Order) -> Option<Access> {
        let (lane, conflicts) = (access.at.lane, access.kind.conflicts());
        if let Some(write) = &self.write
            && !order.precedes(&write.at, lane)
        {
            return self.write;
        }
        if self.kinds & conflicts != 0 {
            for other in &self.others {
                if other.kind as u8 & conflicts != 0 && !order.precedes(&other.at, lane) {
                    return Some(*other);
                }
            }
        }
        self.time = access.at.time;
        if let Kind::Write = access.kind {
            (self.write, self.kinds, self.clock) = (Some(access), 0, Clock::default());
            self.others.clear();
            return None;
        }
        self.kinds |= access.kind as u8;
        match self.others.last_mut() {
            Some(last) if last.kind == access.kind && order.precedes(&last.at, lane) => {
                *last = access;
            }
            Some(_) => {
                if self.others.len() == self.others.capacity() && self.others.len() >= 512 {
                    self.thin_out(order);
                }
                self.others.push(access);
            }
            None => self.others = vec![access],
        }
        None
    }

    /// Keeps one access of each kind for each lane, its last, and one for all that are stranded.
    /// Whatever races with an access that goes also races with one that stays.
    fn thin_out(&mut self, order: &Order) {
        let class = |&Access { kind, at, .. }: &Access| {
            (kind as u8, if order.is_stranded(&at) { None } else { Some((at.group, at.lane)) })
        };
        self.others.sort_by_cached_key(|access| (class(access), u64::MAX - access.at.time));
        self.others.dedup_by_key(|access| class(access));
        self.others.reserve(self.others.len());
    }
}
