//! SSA construction: turns *slots*, which are assigned many times, into values and block
//! parameters.
//!
//! ```text
//! b0: set x, 1; branch c, b1, b2          b0: branch c, b1, b2(1)
//! b1: set x, 2; jump b2             →     b1: jump b2(2)
//! b2: return get x                        b2(v): return v
//! ```
//!
//! It follows Cytron et al. (1991), in three steps:
//!
//! 1. [`Slots`] notes the reads and writes while a function is built.
//! 2. [`Plan::new`] finds the blocks that may need a parameter for each slot: the iterated
//!    dominance frontier of its writes.
//! 3. [`Plan::apply`] replaces each read with the value that reaches it. Of the planned parameters,
//!    it adds only those that some read depends on.
//!
//! A slot is undefined until it is set, and again whenever control leaves the subtree of the
//! dominator tree that holds all its uses.

mod frontiers;
mod rename;

use cranelift_entity::{PrimaryMap, entity_impl, packed_option::PackedOption};
use reknit_cfg::{Block, Cfg, Dominators};

use self::frontiers::Frontiers;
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

struct SlotData {
    ty: Type,
    /// The head of the list that [`AccessData::previous`] links.
    last_access: PackedOption<Access>,
}

/// A function's slots and the accesses to them, which stand in no block.
#[derive(Default)]
pub struct Slots {
    slots: PrimaryMap<Slot, SlotData>,
    accesses: PrimaryMap<Access, AccessData>,
}

impl Slots {
    /// No slots yet, with room for so many accesses.
    pub fn with_capacity(accesses: usize) -> Self {
        Self { slots: PrimaryMap::new(), accesses: PrimaryMap::with_capacity(accesses) }
    }

    /// Adds a slot.
    pub fn add(&mut self, ty: Type) -> Slot {
        self.slots.push(SlotData { ty, last_access: None.into() })
    }

    /// Whether there is no slot.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Reads a slot at the end of a block. If the slot's last access was in that block, the value
    /// is known at once. Otherwise the result is a placeholder, which [`Plan::apply`] replaces.
    #[inline]
    pub fn get(&mut self, function: &mut Function, block: Block, slot: Slot) -> Value {
        match self.last_access_in(block, slot) {
            Some(last) => last.value,
            None => self.add_placeholder(function, block, slot),
        }
    }

    fn add_placeholder(&mut self, function: &mut Function, block: Block, slot: Slot) -> Value {
        let value = function.values.push(self.param_for(slot));
        self.note(block, slot, value, false);
        value
    }

    /// The definition of a parameter of the slot's type.
    fn param_for(&self, slot: Slot) -> Inst {
        Inst { op: Op::Param, ty: self.slots[slot].ty, args: Args::new(), span: Span::default() }
    }

    /// Writes a slot at the end of a block.
    #[inline]
    pub fn set(&mut self, block: Block, slot: Slot, value: Value) {
        match self.last_access_in(block, slot) {
            // The reads since that write have its value already, so it need not be kept.
            Some(last) if last.is_write => last.value = value,
            _ => self.note(block, slot, value, true),
        }
    }

    /// The slot's last access, if it was in this block.
    #[inline]
    fn last_access_in(&mut self, block: Block, slot: Slot) -> Option<&mut AccessData> {
        let last = &mut self.accesses[self.slots[slot].last_access.expand()?];
        if last.block == block { Some(last) } else { None }
    }

    fn note(&mut self, block: Block, slot: Slot, value: Value, is_write: bool) {
        let last = &mut self.slots[slot].last_access;
        let data = AccessData { block, slot, value, is_write, previous: *last };
        *last = self.accesses.push(data).into();
    }

    /// The accesses to a slot, from the last to the first.
    fn accesses_to(&self, slot: Slot) -> impl Iterator<Item = &AccessData> + Clone {
        let data = |access: PackedOption<Access>| access.map(|access| &self.accesses[access]);
        std::iter::successors(data(self.slots[slot].last_access), move |later| data(later.previous))
    }
}

/// Turns the [`Op::Get`]s and [`Op::Set`]s of a function into SSA form, given the type of each
/// slot. The function's blocks must all be reachable.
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
    Plan::new(&function.bare_cfg(), &slots, usize::MAX).apply(function, consts);
}

/// A block parameter that a slot may need.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Phi(u32);
entity_impl!(Phi);

struct PhiData {
    slot: Slot,
    /// The next one of the same block.
    next: PackedOption<Phi>,
}

/// The parameters that the blocks may need.
pub struct Plan<'a> {
    /// How many arguments the edges to them take. It can be quadratic in the function's size.
    pub arguments: usize,
    cfg: &'a Cfg,
    slots: &'a Slots,
    dominators: Dominators,
    /// For each block, the head of the list that [`PhiData::next`] links.
    first_phi: Vec<PackedOption<Phi>>,
    phis: PrimaryMap<Phi, PhiData>,
}

impl<'a> Plan<'a> {
    /// Plans the parameters for all slots, but stops once they take more than `most` arguments.
    /// Such a plan must not be applied.
    pub fn new(cfg: &'a Cfg, slots: &'a Slots, most: usize) -> Self {
        let dominators = Dominators::new(cfg);
        let mut frontiers = Frontiers::new(cfg, &dominators);
        let mut first_phi = vec![PackedOption::<Phi>::default(); cfg.block_count()];
        let mut phis = PrimaryMap::<Phi, PhiData>::with_capacity(slots.accesses.len() / 2);
        let mut arguments = 0;
        // The blocks that define the slot in hand, and whose frontiers have yet to be visited.
        let mut work = Vec::new();
        // Each phi goes to the front of its block's list, so this leaves them in the slots' order.
        for slot in slots.slots.keys().rev() {
            work.clear();
            let Some(scope) = scope_and_writers(cfg, &dominators, slots, slot, &mut work) else {
                continue;
            };
            // The slot is dead outside its scope, and nothing below that block is in its frontier.
            work.retain(|&block| block != scope);
            while let Some(block) = work.pop() {
                frontiers.take(block, |target| {
                    // If the target has a phi for this slot, that is its newest.
                    let first = &mut first_phi[target.index()];
                    let has_phi = first.expand().is_some_and(|phi| phis[phi].slot == slot);
                    if !has_phi && dominators.dominates(scope, target) {
                        *first = phis.push(PhiData { slot, next: *first }).into();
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
        Self { arguments, cfg, slots, dominators, first_phi, phis }
    }

    /// A block's planned parameters, each with its slot.
    fn phis_of(&self, block: Block) -> impl Iterator<Item = (Phi, Slot)> {
        let first = self.first_phi[block.index()].expand();
        std::iter::successors(first, |&phi| self.phis[phi].next.expand())
            .map(|phi| (phi, self.phis[phi].slot))
    }
}

/// Gives a slot's *scope*, the deepest block that dominates all its reachable accesses, and adds
/// the blocks that write it to `writers`. `None` if nothing reads the slot, which then needs no
/// phi.
fn scope_and_writers(
    cfg: &Cfg,
    dominators: &Dominators,
    slots: &Slots,
    slot: Slot,
    writers: &mut Vec<Block>,
) -> Option<Block> {
    // The first and the last position of an access in the preorder of the dominator tree.
    let (mut first, mut last) = (usize::MAX, 0);
    let mut is_read = false;
    for access in slots.accesses_to(slot).filter(|access| cfg.is_reachable(access.block)) {
        let position = dominators.span(access.block).start;
        first = first.min(position);
        last = last.max(position);
        if access.is_write {
            writers.push(access.block);
        } else {
            is_read = true;
        }
    }
    if !is_read {
        return None;
    }
    // A subtree is a range of the preorder, so one that holds those two holds all between them.
    let mut scope = dominators.preorder()[first];
    while dominators.span(scope).end <= last
        && let Some(parent) = dominators.parent(scope)
    {
        scope = parent;
    }
    Some(scope)
}
