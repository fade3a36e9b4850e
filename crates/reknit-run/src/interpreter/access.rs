//! Runs loads, stores and atomic operations. It is a fault to index out of range, and [`super::records`] finds
//! what else may be wrong with an access.

use reknit_ir::{Atomic, Prim, Scalar, Var, eval};

use super::Fault;
use super::batches::Batch;
use super::clock::Clock;
use super::code::{ADDRESS, Index, Path, Place, Reg, Word};
use super::machine::{Cursor, Machine, Outcome};
use super::races::AccessKind;
use super::registers::{LaneId, Registers, Row};

impl Machine<'_> {
    /// The register or byte that a path leads to in each lane, if all its indices are in range.
    #[inline(always)]
    pub fn addresses<'r>(
        &self,
        batch: Batch,
        regs: &'r Registers,
        path: &Path,
    ) -> Outcome<&'r Row> {
        let addresses = regs.row(ADDRESS);
        let base = path.base as u64;
        if path.indices.is_empty() {
            for &id in batch.ids {
                addresses[id].set(base);
            }
        }
        for (nth, index) in path.indices.iter().enumerate() {
            self.check_poison(batch, regs, index.reg, "an index")?;
            let numbers = regs.row(index.reg);
            let (bound, stride) = (index.bound, index.stride as u64);
            for &id in batch.ids {
                let number = numbers[id].get();
                if number >= bound {
                    return Err(self.out_of_range(batch.cursor(id), path, index, number));
                }
                let so_far = if nth == 0 { base } else { addresses[id].get() };
                addresses[id].set(so_far + number * stride);
            }
        }
        Ok(addresses)
    }

    /// The same for one lane.
    #[inline(always)]
    pub fn address(&self, cursor: Cursor, regs: &Registers, path: &Path) -> Outcome<usize> {
        let batch =
            Batch { ids: &[cursor.id], first_lane: cursor.lane - cursor.id as u32, pc: cursor.pc };
        Ok(self.addresses(batch, regs, path)?[cursor.id].get() as usize)
    }

    #[cold]
    fn out_of_range(&self, cursor: Cursor, path: &Path, index: &Index, bits: u64) -> Box<Fault> {
        let name = match path.var {
            Some(var) => format!("`{}`", self.memory.module.vars[var].name),
            None => "a vector".into(),
        };
        let (number, len) = (index.scalar.to_int(bits), index.len);
        let lane = self.lane_name(cursor.lane);
        self.fault(
            cursor,
            format!(
                "index {number} is out of range for {name}, where the length is {len}, in {lane}"
            ),
        )
    }

    /// Reads a place into the registers from `dst` on.
    #[inline(always)]
    pub fn load(&mut self, batch: Batch, regs: &Registers, place: &Place, dst: Reg) -> Outcome {
        let addresses = self.addresses(batch, regs, &place.path)?;
        self.steps += (place.scalars.len() * batch.ids.len()) as u64;
        for (&scalar, reg) in place.scalars.iter().zip(dst..) {
            let storage = &self.memory.storage[place.var.as_u32() as usize];
            storage.gather(batch.ids, addresses, scalar, regs.row(reg));
            if storage.writable {
                self.record_batch(batch, place.var, addresses, scalar, AccessKind::Read)?;
            }
        }
        Ok(())
    }

    /// Writes the registers from `src` on to a place.
    #[inline(always)]
    pub fn store(&mut self, batch: Batch, regs: &Registers, place: &Place, src: Reg) -> Outcome {
        let addresses = self.addresses(batch, regs, &place.path)?;
        self.steps += (place.scalars.len() * batch.ids.len()) as u64;
        let index = place.var.as_u32() as usize;
        for (&scalar, reg) in place.scalars.iter().zip(src..) {
            self.check_poison(batch, regs, reg, "a store")?;
            let stored = regs.row(reg);
            let offset = |id: LaneId| addresses[id].get() as usize + scalar.offset;
            if self.memory.storage[index].has_same_value_races {
                for &id in batch.ids {
                    self.store_or_rewrite(
                        batch.cursor(id),
                        place.var,
                        offset(id),
                        scalar.size,
                        stored[id].get(),
                    )?;
                }
                continue;
            }
            self.record_batch(batch, place.var, addresses, scalar, AccessKind::Write)?;
            self.memory.storage[index].scatter(batch.ids, addresses, scalar, stored);
        }
        Ok(())
    }

    /// Writes a scalar of a variable with `#[same_value_races]`. The kind of access depends on what the lane before wrote.
    fn store_or_rewrite(
        &mut self,
        cursor: Cursor,
        var: Var,
        offset: usize,
        size: usize,
        bits: u64,
    ) -> Outcome {
        let storage = &mut self.memory.storage[var.as_u32() as usize];
        let kind = if storage.read(offset, size) == bits {
            AccessKind::Rewrite
        } else {
            AccessKind::Write
        };
        self.record_scalar(cursor, var, offset, size, kind, false)?;
        self.memory.storage[var.as_u32() as usize].write(offset, size, bits);
        Ok(())
    }

    /// Runs an atomic operation, and gives the value that the place had. Only a compare-exchange
    /// uses `expected`.
    pub fn atomic(
        &mut self,
        cursor: Cursor,
        regs: &Registers,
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
}
