//! Runs loads, stores and atomic operations, and checks each of them. It is a fault to index out of
//! range, to race with another lane, or to read shared memory that nothing has written.

use reknit_ir::{Atomic, Prim, Scalar, Var, eval};

use super::Fault;
use super::clock::Clock;
use super::code::{Index, Path, Place, Reg, ScalarBytes, Word};
use super::machine::{Cursor, Machine, Outcome, UnwrittenRead};
use super::order::Moment;
use super::races::{Access, AccessKind};

impl Machine<'_> {
    /// The register or byte that a path leads to, if all its indices are in range.
    #[inline]
    pub fn address(&self, cursor: Cursor, regs: &[Word], path: &Path) -> Outcome<usize> {
        let mut address = path.base;
        for index in &path.indices {
            let word = &regs[index.reg];
            if word.poison.is_some() || word.bits >= index.bound {
                return Err(self.bad_index(cursor, path, index, *word));
            }
            address += word.bits as usize * index.stride;
        }
        Ok(address)
    }

    #[cold]
    fn bad_index(&self, cursor: Cursor, path: &Path, index: &Index, word: Word) -> Box<Fault> {
        if let Some(poison) = word.poison {
            return self.poisoned(cursor, poison, "an index");
        }
        let name = match path.var {
            Some(var) => format!("`{}`", self.memory.module.vars[var].name),
            None => "a vector".into(),
        };
        let (number, len) = (index.scalar.to_int(word.bits), index.len);
        let lane = self.lane_name(cursor.lane);
        self.fault(
            cursor,
            format!(
                "index {number} is out of range for {name}, where the length is {len}, in {lane}"
            ),
        )
    }

    /// Reads a place into the registers from `dst` on.
    pub fn load(
        &mut self,
        cursor: Cursor,
        regs: &mut [Word],
        place: &Place,
        mut dst: Reg,
    ) -> Outcome {
        let base = self.address(cursor, regs, &place.path)?;
        self.steps += place.scalars.len() as u64;
        let index = place.var.as_u32() as usize;
        for &ScalarBytes { offset, size } in &*place.scalars {
            let storage = &self.memory.storage.as_slice()[index];
            regs[dst] = Word { bits: storage.read(base + offset, size), poison: None };
            if storage.writable {
                self.record_scalar(cursor, place.var, base + offset, size, AccessKind::Read, true)?;
            }
            dst += 1;
        }
        Ok(())
    }

    /// Writes the registers from `src` on to a place.
    pub fn store(&mut self, cursor: Cursor, regs: &[Word], place: &Place, src: Reg) -> Outcome {
        let base = self.address(cursor, regs, &place.path)?;
        self.steps += place.scalars.len() as u64;
        for (&ScalarBytes { offset, size }, word) in place.scalars.iter().zip(&regs[src..]) {
            if let Some(poison) = word.poison {
                return Err(self.poisoned(cursor, poison, "a store"));
            }
            let storage = &self.memory.storage[place.var.as_u32() as usize];
            let is_same =
                storage.has_same_value_races && storage.read(base + offset, size) == word.bits;
            let kind = if is_same { AccessKind::Rewrite } else { AccessKind::Write };
            self.record_scalar(cursor, place.var, base + offset, size, kind, false)?;
            self.memory.storage[place.var.as_u32() as usize].write(base + offset, size, word.bits);
        }
        Ok(())
    }

    /// Runs an atomic operation, and gives the value that the place had. Only a compare-exchange
    /// uses `expected`.
    pub fn atomic(
        &mut self,
        cursor: Cursor,
        regs: &[Word],
        place: &Place,
        atomic: Atomic,
        scalar: Scalar,
        [expected, operand]: [Word; 2],
    ) -> Outcome<u64> {
        let offset = self.address(cursor, regs, &place.path)?;
        if let Some(poison) = expected.poison.or(operand.poison) {
            return Err(self.poisoned(cursor, poison, "an atomic operation"));
        }
        let index = place.var.as_u32() as usize;
        let size = place.scalars[0].size;
        let old = self.memory.storage[index].read(offset, size);
        let apply = |prim| eval::component(prim, scalar, old, operand.bits, 0);
        let new = match atomic {
            Atomic::Load => None,
            Atomic::Store | Atomic::Exchange => Some(operand.bits),
            Atomic::CompareExchange if old == expected.bits => Some(operand.bits),
            Atomic::CompareExchange => None,
            Atomic::Add => apply(Prim::Add),
            Atomic::Sub => apply(Prim::Sub),
            Atomic::Min => apply(Prim::Min),
            Atomic::Max => apply(Prim::Max),
            Atomic::And => apply(Prim::And),
            Atomic::Or => apply(Prim::Or),
            Atomic::Xor => apply(Prim::Xor),
        };
        if !self.memory.storage[index].writable {
            return Ok(old);
        }
        let kind = if new.is_some() { AccessKind::AtomicWrite } else { AccessKind::AtomicRead };
        self.record_scalar(cursor, place.var, offset, size, kind, atomic != Atomic::Store)?;

        // The scalar carries what its writers had released. A store drops that with the old value.
        // Any other operation reads the old value, so it picks the clock up and leaves it in place.
        let storage = &mut self.memory.storage[index];
        let scalar_index = storage.scalar_index(offset);
        let clock = &mut storage.histories.entry(scalar_index, &mut self.room).clock;
        match atomic {
            Atomic::Store => *clock = Clock::default(),
            _ => self.order.atomic_read(cursor.lane, clock),
        }
        if let Some(new) = new {
            self.order.atomic_write(cursor.lane, clock);
            storage.write(offset, size, new);
        }
        Ok(old)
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

    /// Checks an access to what the kernel can write, and adds it to the history at its offset.
    /// `reads` says whether it uses the old value, as every access but a store does.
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
            return self.check_independence(cursor, var, offset, kind);
        }
        let storage = &mut self.memory.storage[var.as_u32() as usize];
        let (index, shared) = (storage.scalar_index(offset), storage.shared);
        let (order, room) = (&self.order, &mut self.room);
        let access = Access {
            kind,
            moment: Moment { lane: cursor.lane, time: order.now },
            pc: cursor.pc as u32,
        };
        let history = if shared {
            let history = storage.histories.entry(index, room);
            history.expire(order);
            history
        } else {
            let brief = storage.briefs.entry(index, room);
            if brief.record(access, order) {
                return Ok(());
            }
            let history = storage.histories.entry(index, room);
            brief.give_up(history);
            history
        };
        if let Some(earlier) = history.record(access, order, room) {
            return Err(self.race(cursor, var, offset, kind, earlier));
        }
        if !reads {
            history.written = true;
        } else if shared && !history.written && self.unwritten_read.is_none() {
            self.note_unwritten_read(cursor, var, offset);
        }
        Ok(())
    }

    #[cold]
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
    #[cold]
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
