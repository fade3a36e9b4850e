//! Variables that change, until SSA construction turns them into values. A block reads each slot
//! at most once, and writes it at most once, at its end.

use reknit_cfg::Cfg;
use reknit_ir::{Block, Op, Slot, Type, Value, ssa};

use super::{Lowerer, MOST_IMPLIED};

/// What a slot was last seen to hold.
#[derive(Clone, Copy)]
pub(super) struct Latest {
    block: Block,
    value: Value,
    /// Whether the block still lacks the `Set`.
    is_new: bool,
}

impl Lowerer<'_> {
    #[inline]
    pub(super) fn get(&mut self, slot: Slot) -> Value {
        match self.latest[slot] {
            Some(Latest { block, value, .. }) if block == self.b.block => value,
            _ => self.first_get(slot),
        }
    }

    fn first_get(&mut self, slot: Slot) -> Value {
        let value = self.b.inst(Op::Get(slot), self.slots[slot], &[]);
        self.hold(slot, value, false);
        value
    }

    pub(super) fn set(&mut self, slot: Slot, value: Value) {
        self.hold(slot, value, true);
    }

    #[inline]
    fn hold(&mut self, slot: Slot, value: Value, is_new: bool) {
        let block = self.b.block;
        if let Some(old) = self.latest[slot].replace(Latest { block, value, is_new })
            && old.block != block
        {
            self.flush(slot, old);
        }
    }

    fn flush(&mut self, slot: Slot, Latest { block, value, is_new }: Latest) {
        if is_new {
            let current = std::mem::replace(&mut self.b.block, block);
            self.b.inst(Op::Set(slot), Type::UNIT, &[value]);
            self.b.block = current;
        }
    }

    /// Turns slots into values, and reports the variables that may not be assigned.
    pub(super) fn leave_slots(&mut self, cfg: &Cfg) {
        for (slot, &latest) in std::mem::take(&mut self.latest).iter() {
            latest.into_iter().for_each(|latest| self.flush(slot, latest));
        }
        if self.slots.is_empty() {
            return;
        }
        let room = MOST_IMPLIED.saturating_sub(self.shared.implied);
        let (function, consts) = (&mut *self.b.function, &mut *self.b.consts);
        let plan = ssa::Plan::new(cfg, function, &self.slots, room);
        let arguments = plan.arguments;
        let resolved = (arguments <= room).then(|| plan.apply(function, consts, &self.slots));
        self.afford(arguments);
        resolved.into_iter().for_each(|resolved| self.check_demands(|get| resolved[get].expand()));
    }
}
