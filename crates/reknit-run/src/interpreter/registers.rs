//! The registers of one subgroup's lanes.

use std::cell::Cell;
use std::ops::Range;

use super::code::{Poison, Program, Reg, Word};

/// A lane's `lane_id()`: its place in its subgroup.
pub type LaneId = usize;

/// The bits of one register in each lane. They are cells, since an operation reads some rows while it writes another.
pub type Row = [Cell<u64>];

/// A [`Word`] for each register and lane. The lanes' bits for one register lie side by side, in a [`Row`].
pub struct Registers {
    bits: Vec<Cell<u64>>,
    /// It is empty if the kernel cannot make poison.
    poison: Vec<Option<Poison>>,
    lane_count: usize,
}

impl Registers {
    pub fn new(program: &Program, lane_count: usize) -> Self {
        let row = |&bits| std::iter::repeat_n(Cell::new(bits), lane_count);
        let bits: Vec<_> = program.registers.iter().flat_map(row).collect();
        let poison = vec![None; if program.may_poison { bits.len() } else { 0 }];
        Self { bits, poison, lane_count }
    }

    /// A write through this leaves the register's poison as it was. So it suits a register that never has any.
    #[inline]
    pub fn row(&self, reg: Reg) -> &Row {
        &self.bits[reg * self.lane_count..][..self.lane_count]
    }

    #[inline]
    pub fn bits(&self, reg: Reg, id: LaneId) -> u64 {
        self.bits[reg * self.lane_count + id].get()
    }

    #[inline]
    pub fn poison(&self, reg: Reg, id: LaneId) -> Option<Poison> {
        *self.poison.get(reg * self.lane_count + id)?
    }

    #[inline]
    pub fn get(&self, reg: Reg, id: LaneId) -> Word {
        Word { bits: self.bits(reg, id), poison: self.poison(reg, id) }
    }

    #[inline]
    pub fn set(&mut self, reg: Reg, id: LaneId, word: Word) {
        let index = reg * self.lane_count + id;
        self.bits[index].set(word.bits);
        if let Some(poison) = self.poison.get_mut(index) {
            *poison = word.poison;
        }
    }

    /// Copies one register in each of some lanes.
    #[inline]
    pub fn copy(&mut self, ids: &[LaneId], dst: Reg, src: Reg) {
        let (to, from) = (self.row(dst), self.row(src));
        for &id in ids {
            to[id].set(from[id].get());
        }
        if !self.poison.is_empty() {
            for &id in ids {
                self.poison[dst * self.lane_count + id] = self.poison(src, id);
            }
        }
    }

    /// Gives some registers one value, in all the lanes.
    pub fn fill(&mut self, regs: Range<Reg>, bits: u64) {
        let words = regs.start * self.lane_count..regs.end * self.lane_count;
        self.bits[words.clone()].fill(Cell::new(bits));
        if let Some(poison) = self.poison.get_mut(words) {
            poison.fill(None);
        }
    }
}
