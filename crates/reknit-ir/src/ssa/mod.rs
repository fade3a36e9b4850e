//! Turns slots into values: block parameters at iterated dominance frontiers, then renaming along
//! the dominator tree (Cytron et al., 1991).
//!
//! A slot is undefined until it is set, and again whenever control leaves the subtree of the
//! dominator tree that holds all its uses. A parameter is added only if some read leads to it.

mod frontiers;
mod rename;

use cranelift_entity::{PrimaryMap, entity_impl, packed_option::PackedOption};
use reknit_cfg::{Block, Cfg, Dominators};

pub use self::rename::Renamed;
use crate::{Args, Consts, Function, Inst, Op, Slot, Span, Type, Value};

/// A read or a write of a slot. Those of one block are numbered in order.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Access(u32);
entity_impl!(Access);

struct AccessData {
    block: Block,
    slot: Slot,
    /// What is written, or what stands for the value that is read.
    value: Value,
    is_write: bool,
    /// The access to the same slot that was noted before this one.
    previous: PackedOption<Access>,
}

/// A function's slots and the accesses to them, which stand in no block.
#[derive(Default)]
pub struct Slots {
    slots: PrimaryMap<Slot, (Type, PackedOption<Access>)>,
    accesses: PrimaryMap<Access, AccessData>,
}

impl Slots {
    /// Has room for so many accesses.
    pub fn with_capacity(accesses: usize) -> Self {
        Self { slots: PrimaryMap::new(), accesses: PrimaryMap::with_capacity(accesses) }
    }

    /// Adds a slot.
    pub fn add(&mut self, ty: Type) -> Slot {
        self.slots.push((ty, None.into()))
    }

    /// Whether there is no slot.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// What a slot holds at the end of a block, so far. If the block does not tell, it is a value
    /// that stands in until [`Plan::apply`].
    #[inline]
    pub fn get(&mut self, function: &mut Function, block: Block, slot: Slot) -> Value {
        match self.last_in(block, slot) {
            Some(last) => last.value,
            None => self.first_get(function, block, slot),
        }
    }

    fn first_get(&mut self, function: &mut Function, block: Block, slot: Slot) -> Value {
        let (ty, args, span) = (self.slots[slot].0, Args::new(), Span::default());
        let value = function.values.push(Inst { op: Op::Param, ty, args, span });
        self.note(block, slot, value, false);
        value
    }

    /// Writes a slot at the end of a block.
    #[inline]
    pub fn set(&mut self, block: Block, slot: Slot, value: Value) {
        match self.last_in(block, slot) {
            Some(last) if last.is_write => last.value = value,
            _ => self.note(block, slot, value, true),
        }
    }

    #[inline]
    fn last_in(&mut self, block: Block, slot: Slot) -> Option<&mut AccessData> {
        let last = self.slots[slot].1.expand()?;
        Some(&mut self.accesses[last]).filter(|last| last.block == block)
    }

    fn note(&mut self, block: Block, slot: Slot, value: Value, is_write: bool) {
        let last = &mut self.slots[slot].1;
        let data = AccessData { block, slot, value, is_write, previous: *last };
        *last = self.accesses.push(data).into();
    }

    /// The accesses to a slot, from the last.
    fn of(&self, slot: Slot) -> impl Iterator<Item = &AccessData> + Clone {
        let data = |access: PackedOption<Access>| access.map(|access| &self.accesses[access]);
        std::iter::successors(data(self.slots[slot].1), move |later| data(later.previous))
    }
}

/// Removes the `Get`s and `Set`s from a function whose blocks are all reachable.
pub fn construct(function: &mut Function, consts: &mut Consts, types: &PrimaryMap<Slot, Type>) {
    let mut slots = Slots::default();
    for &ty in types.values() {
        slots.add(ty);
    }
    for (block, data) in &mut function.blocks {
        data.insts.retain(|&value| {
            let inst = &function.values[value];
            match inst.op {
                Op::Get(slot) => slots.note(block, slot, value, false),
                Op::Set(slot) => slots.note(block, slot, inst.args[0], true),
                _ => return true,
            }
            false
        });
    }
    Plan::new(&function.shape(), &slots, usize::MAX).apply(function, consts);
}

/// A block parameter that a slot may need.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Phi(u32);
entity_impl!(Phi);

/// The parameters that the blocks may need.
pub struct Plan<'a> {
    /// How many arguments the edges to them take. It can be quadratic in the function's size.
    pub arguments: usize,
    cfg: &'a Cfg,
    slots: &'a Slots,
    dominators: Dominators,
    /// For each block, its first.
    first: Vec<PackedOption<Phi>>,
    /// Each one's slot, and the next of its block.
    phis: PrimaryMap<Phi, (Slot, PackedOption<Phi>)>,
}

impl<'a> Plan<'a> {
    /// Stops once there are more than `most` arguments. Such a plan must not be applied.
    pub fn new(cfg: &'a Cfg, slots: &'a Slots, most: usize) -> Self {
        let (dominators, mut arguments) = (Dominators::new(cfg), 0);
        let mut first = vec![PackedOption::default(); cfg.block_count()];
        let mut phis = PrimaryMap::<Phi, (Slot, _)>::with_capacity(slots.accesses.len() / 2);
        let mut frontiers = frontiers::Frontiers::new(cfg, &dominators);
        let mut work = Vec::new();
        for slot in slots.slots.keys().rev() {
            let (mut is_read, mut low, mut high) = (false, usize::MAX, 0);
            for access in slots.of(slot).filter(|access| cfg.is_reachable(access.block)) {
                let position = dominators.span(access.block).start;
                (low, high) = (low.min(position), high.max(position));
                is_read |= !access.is_write;
                if access.is_write {
                    work.push(access.block);
                }
            }
            if !is_read {
                work.clear();
                continue;
            }
            // The slot is dead outside the subtree that holds all its uses.
            let mut top = dominators.preorder()[low];
            while dominators.span(top).end <= high
                && let Some(parent) = dominators.parent(top)
            {
                top = parent;
            }
            work.retain(|&block| block != top);
            while let Some(block) = work.pop() {
                frontiers.take(block, |target| {
                    let first: &mut PackedOption<Phi> = &mut first[target.index()];
                    if first.map(|phi| phis[phi].0) != Some(slot)
                        && dominators.dominates(top, target)
                    {
                        *first = phis.push((slot, *first)).into();
                        arguments += cfg.predecessors(target).len();
                        work.push(target);
                    }
                });
            }
            frontiers.put_back();
            if arguments > most {
                break;
            }
        }
        Self { arguments, cfg, slots, dominators, first, phis }
    }

    /// A block's parameters, each with its slot.
    fn phis_of(&self, block: Block) -> impl Iterator<Item = (Phi, Slot)> {
        std::iter::successors(self.first[block.index()].expand(), |&phi| self.phis[phi].1.expand())
            .map(|phi| (phi, self.phis[phi].0))
    }
}
