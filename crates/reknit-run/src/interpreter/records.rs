//! Checks each access to what the kernel can write against the record of earlier ones, and adds it. It is a fault to
//! race with another lane, or to read shared memory that nothing has written.

use reknit_ir::Var;

use super::Fault;
use super::batches::Batch;
use super::code::ScalarBytes;
use super::machine::{Cursor, Machine, Outcome, UnwrittenRead};
use super::memory::Storage;
use super::order::HappensBefore;
use super::races::{Access, AccessKind};
use super::registers::{LaneId, Row};
use super::table::Room;

/// What is wrong with an access.
enum Finding {
    /// It races with this earlier one.
    Race(Access),
    Unwritten,
}

impl Storage {
    /// `reads` says whether the access uses the old value, as every one but a store does.
    #[inline(always)]
    fn record(
        &mut self,
        offset: usize,
        access: Access,
        reads: bool,
        order: &HappensBefore,
        room: &mut Room,
    ) -> Result<(), Finding> {
        let index = self.scalar_index(offset);
        let history = if self.shared {
            let history = self.histories.entry(index, room);
            history.expire(order);
            history
        } else {
            if self.briefs.record(index, access, order, room) {
                return Ok(());
            }
            let history = self.histories.entry(index, room);
            self.briefs.give_up(index, history, room);
            history
        };
        if let Some(earlier) = history.record(access, order, room) {
            return Err(Finding::Race(earlier));
        }
        if !reads {
            history.written = true;
        } else if self.shared && !history.written {
            return Err(Finding::Unwritten);
        }
        Ok(())
    }

    /// Records a plain read or write by each lane, at `offset` from its address, up to the first that is wrong.
    // Apart from the inner loop, it has the processor's registers to itself.
    #[inline(never)]
    fn record_batch(
        &mut self,
        batch: Batch,
        addresses: &Row,
        offset: usize,
        kind: AccessKind,
        order: &HappensBefore,
        room: &mut Room,
    ) -> Result<(), (LaneId, Finding)> {
        for &id in batch.ids {
            let access = Access::now(batch.cursor(id), kind, order);
            let outcome = self.record(
                addresses[id].get() as usize + offset,
                access,
                kind == AccessKind::Read,
                order,
                room,
            );
            outcome.map_err(|finding| (id, finding))?;
        }
        Ok(())
    }
}

impl Machine<'_> {
    /// Records a plain read or write of one scalar by each lane of a batch.
    #[inline(always)]
    pub fn record_batch(
        &mut self,
        batch: Batch,
        var: Var,
        addresses: &Row,
        scalar: ScalarBytes,
        kind: AccessKind,
    ) -> Outcome {
        let offset = |id: LaneId| addresses[id].get() as usize + scalar.offset;
        let storage = &mut self.memory.storage[var.as_u32() as usize];
        if self.program.is_sequential || storage.part_size().is_some() {
            for &id in batch.ids {
                self.record_scalar(
                    batch.cursor(id),
                    var,
                    offset(id),
                    scalar.size,
                    kind,
                    kind == AccessKind::Read,
                )?;
            }
            return Ok(());
        }
        // Any finding fails the run, so the lanes after it need no record.
        match storage.record_batch(
            batch,
            addresses,
            scalar.offset,
            kind,
            &self.order,
            &mut self.room,
        ) {
            Ok(()) => Ok(()),
            Err((id, finding)) => self.report(batch.cursor(id), var, offset(id), kind, finding),
        }
    }

    /// Records an access to a scalar of `size` bytes. In a buffer with views another scalar may overlap just
    /// a part of it, so there each part is recorded.
    #[inline(always)]
    pub fn record_scalar(
        &mut self,
        cursor: Cursor,
        var: Var,
        offset: usize,
        size: usize,
        kind: AccessKind,
        reads: bool,
    ) -> Outcome {
        let Some(part) = self.memory.storage[var.as_u32() as usize].part_size() else {
            return self.record_access(cursor, var, offset, kind, reads);
        };
        for start in (offset..offset + size).step_by(part) {
            self.record_access(cursor, var, start, kind, reads)?;
        }
        Ok(())
    }

    /// Records one lane's access at an offset.
    pub fn record_access(
        &mut self,
        cursor: Cursor,
        var: Var,
        offset: usize,
        kind: AccessKind,
        reads: bool,
    ) -> Outcome {
        // One lane cannot race, and a kernel with `par` loops has no shared memory of its own.
        if self.program.is_sequential {
            return self.check_independence(cursor.pc, var, offset, kind);
        }
        let access = Access::now(cursor, kind, &self.order);
        let storage = &mut self.memory.storage[var.as_u32() as usize];
        match storage.record(offset, access, reads, &self.order, &mut self.room) {
            Ok(()) => Ok(()),
            Err(finding) => self.report(cursor, var, offset, kind, finding),
        }
    }

    #[cold]
    fn report(
        &mut self,
        cursor: Cursor,
        var: Var,
        offset: usize,
        kind: AccessKind,
        finding: Finding,
    ) -> Outcome {
        match finding {
            Finding::Race(earlier) => return Err(self.race(cursor, var, offset, kind, earlier)),
            Finding::Unwritten if self.unwritten_read.is_none() => {
                self.note_unwritten_read(cursor, var, offset)
            }
            Finding::Unwritten => {}
        }
        Ok(())
    }

    fn note_unwritten_read(&mut self, cursor: Cursor, var: Var, offset: usize) {
        let name = self.memory.name(var, offset);
        let lane = self.lane_name(cursor.lane);
        let message =
            format!("read of unwritten shared memory: {lane} reads `{name}` before any write");
        let declaration = self.memory.module.vars[var].span;
        let fault = self.fault(cursor, message).with(declaration, "it has no initial value");
        self.unwritten_read = Some(UnwrittenRead { var, fault: Box::new(fault) });
    }

    /// The fault of an access that races with the earlier access `other`.
    fn race(
        &mut self,
        cursor: Cursor,
        var: Var,
        offset: usize,
        kind: AccessKind,
        other: Access,
    ) -> Box<Fault> {
        // A race on the variable explains a read that came too early, so it is reported instead.
        self.unwritten_read.take_if(|read| read.var == var);
        let storage = &self.memory.storage[var.as_u32() as usize];
        let history = storage.histories.get(storage.scalar_index(offset));
        let unwritten = storage.shared && history.is_some_and(|history| !history.written);
        let name = self.memory.name(var, offset);
        let (verb, other_verb) = (kind.verb(), other.kind.verb());
        let lane = self.lane_name(cursor.lane);
        let other_lane = self.lane_name_in(self.order.group_at(&other.moment), other.moment.lane);
        let message = format!(
            "data race on `{name}`: {lane} {verb} it and {other_lane} {other_verb} it, with \
             nothing to order them"
        );
        let state = if unwritten { ", while it is still unwritten" } else { "" };
        let note = format!("{other_lane} {other_verb} it here{state}");
        Box::new(self.fault(cursor, message).with(self.program.spans[other.pc as usize], note))
    }
}
