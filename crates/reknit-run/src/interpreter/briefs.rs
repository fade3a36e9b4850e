//! A record of accesses that takes 8 bytes for a scalar, where a [`History`] takes ten times as many.
//!
//! Most scalars of a large buffer are only read and written plainly, with each access ordered after the one before.
//! Order is transitive, so a new access need only be compared with the last. At the first access that is otherwise,
//! the scalar gets a full history.

use super::order::{HappensBefore, Moment};
use super::races::{Access, AccessKind, History};
use super::table::{Paged, Room};

/// A plain access whose numbers are small enough.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Stamp {
    /// Twice the time, and one more for a write. It is 0 for no access, since time starts at 1.
    time_and_kind: u32,
    lane: u16,
    pc: u16,
}

impl Stamp {
    /// Says that the scalar has a full history. No access is made at time 0.
    const GIVEN_UP: Self = Self { time_and_kind: 1, lane: 0, pc: 0 };

    #[inline]
    fn of(Access { kind, moment, pc }: Access) -> Option<Self> {
        let write_bit = match kind {
            AccessKind::Read => 0,
            AccessKind::Write => 1,
            AccessKind::AtomicRead | AccessKind::AtomicWrite | AccessKind::Rewrite => return None,
        };
        Some(Self {
            time_and_kind: (2 * moment.time + write_bit).try_into().ok()?,
            lane: moment.lane.try_into().ok()?,
            pc: pc.try_into().ok()?,
        })
    }

    #[inline]
    fn access(self) -> Option<Access> {
        let kind = if self.time_and_kind % 2 == 1 { AccessKind::Write } else { AccessKind::Read };
        let moment = Moment { lane: self.lane.into(), time: (self.time_and_kind / 2).into() };
        (moment.time != 0).then_some(Access { kind, moment, pc: self.pc.into() })
    }
}

/// The brief records of a buffer's scalars.
#[derive(Default)]
pub struct Briefs {
    last: Paged<Stamp>,
    /// The last write that a read has followed. Many kernels never read what they wrote, and so make no page of this.
    writes: Paged<Stamp>,
}

impl Briefs {
    /// Adds an access to a scalar, if it is plain and happens after the last, and says whether it did.
    #[inline(always)]
    pub fn record(
        &mut self,
        index: usize,
        access: Access,
        order: &HappensBefore,
        room: &mut Room,
    ) -> bool {
        let last = self.last.entry(index, room);
        let Some(stamp) = Stamp::of(access) else { return false };
        match last.access() {
            None if *last == Stamp::GIVEN_UP => return false,
            None => {}
            Some(earlier) if !order.precedes(&earlier.moment, access.moment.lane) => return false,
            Some(Access { kind: AccessKind::Write, .. }) if access.kind == AccessKind::Read => {
                *self.writes.entry(index, room) = *last;
            }
            Some(_) => {}
        }
        *last = stamp;
        true
    }

    /// Hands what is known of a scalar to its history, unless that has been done.
    pub fn give_up(&mut self, index: usize, history: &mut History, room: &mut Room) {
        match std::mem::replace(self.last.entry(index, room), Stamp::GIVEN_UP).access() {
            None => {}
            Some(write @ Access { kind: AccessKind::Write, .. }) => {
                *history = History::after(Some(write), None)
            }
            Some(read) => {
                let write = self.writes.get(index).and_then(|stamp| stamp.access());
                *history = History::after(write, Some(read));
            }
        }
    }
}
