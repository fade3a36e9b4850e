//! Scalar replacement: a local variable that only this function names, and only by constant paths,
//! is split into slots, which [`reknit_ir::ssa`] turns into values.
//!
//! A variable is split no further than its accesses reach, so a large array of which a few
//! elements are used takes a few slots.

use cranelift_entity::PrimaryMap;
use reknit_ir::{Args, Block, Inst, Op, Slot, Type, Value, Var, ssa};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::context::Context;

/// An access to more parts than this keeps its variable in memory.
const MOST_PARTS: u64 = 64;

/// A variable, or a member of it.
#[derive(Clone, Copy)]
struct Part {
    ty: Type,
    /// Whether some access reaches inside it. Otherwise it is held in one slot.
    is_split: bool,
    /// Whether some access takes all of it.
    is_whole: bool,
    var: Var,
}

#[derive(Default)]
struct Parts {
    all: PrimaryMap<Slot, Part>,
    /// `None` for a variable that stays in memory.
    roots: FxHashMap<Var, Option<Slot>>,
    members: FxHashMap<(Slot, u32), Slot>,
}

/// Tells whether any variable was replaced.
pub(super) fn run(cx: &mut Context) -> bool {
    if !cx.facts.holds[cx.func].locals {
        return false;
    }
    let mut parts = Parts::default();
    for inst in cx.function.insts() {
        let Some(var) = inst.op.var().filter(|&var| cx.is_private(var)) else { continue };
        if matches!(inst.op, Op::Load(_) | Op::Store(_)) && cx.is_in_range(var, inst.path().0) {
            parts.find(cx, var, inst.path().0);
        } else {
            parts.roots.insert(var, None);
        }
    }
    for part in parts.all.values().filter(|part| part.is_split && part.is_whole) {
        if cx.types.scalar_count(part.ty) > MOST_PARTS {
            parts.roots.insert(part.var, None);
        }
    }
    let mut vars: Vec<Var> = parts.roots.iter().filter_map(|(&v, root)| root.map(|_| v)).collect();
    if vars.is_empty() {
        return false;
    }
    vars.sort_unstable();
    for data in vars.into_iter().map(|var| &cx.vars[var]) {
        cx.remark(data.span, || format!("`{}` is kept in registers", data.name));
    }
    cx.function.sort_blocks();
    for block in cx.function.blocks.keys() {
        for value in std::mem::take(&mut cx.function.blocks[block].insts) {
            let inst = &cx.function[value];
            let var = inst.op.var().filter(|var| parts.roots.get(var).is_some_and(Option::is_some));
            let found = var.and_then(|var| parts.find(cx, var, inst.path().0));
            if let Some((slot, component)) = found {
                parts.rewrite(cx, block, value, slot, component);
            }
            cx.function.blocks[block].insts.push(value);
        }
    }
    let slots = parts.all.values().map(|part| part.ty).collect();
    ssa::construct(cx.function, cx.consts, &slots);
    cx.function.prune_params();
    true
}

impl Parts {
    /// The part that a path leads to, and the component if it goes on into a vector.
    fn find(&mut self, cx: &Context, var: Var, path: &[Value]) -> Option<(Slot, Option<u32>)> {
        let root = Part { ty: cx.vars[var].ty, is_split: false, is_whole: false, var };
        let mut slot = (*self.roots.entry(var).or_insert_with(|| Some(self.all.push(root))))?;
        for &index in path {
            let index = cx.bits(index)? as u32;
            if !cx.is_aggregate(self.all[slot].ty) {
                return Some((slot, Some(index)));
            }
            self.all[slot].is_split = true;
            slot = self.member(cx, slot, index);
        }
        self.all[slot].is_whole = true;
        Some((slot, None))
    }

    fn member(&mut self, cx: &Context, slot: Slot, index: u32) -> Slot {
        let Part { ty, var, .. } = self.all[slot];
        let ty = cx.types.member(ty, index).unwrap_or(ty);
        let part = Part { ty, is_split: false, is_whole: false, var };
        *self.members.entry((slot, index)).or_insert_with(|| self.all.push(part))
    }

    /// Makes an access into the last of the instructions that do its work on slots.
    fn rewrite(
        &mut self,
        cx: &mut Context,
        block: Block,
        value: Value,
        slot: Slot,
        at: Option<u32>,
    ) {
        let (ty, stored) = (self.all[slot].ty, cx.function[value].path().1.first().copied());
        let last = match (stored, at) {
            (None, None) => self.read(cx, block, slot),
            (Some(stored), None) => self.write(cx, block, slot, stored),
            (None, Some(index)) => {
                (Op::Extract(index), Args::from_elem(cx.add(block, Op::Get(slot), ty, &[]), 1))
            }
            (Some(stored), Some(index)) => {
                let old = cx.add(block, Op::Get(slot), ty, &[]);
                let new = cx.add(block, Op::Insert(index), ty, &[old, stored]);
                (Op::Set(slot), Args::from_elem(new, 1))
            }
        };
        let Inst { op, args, .. } = &mut cx.function.values[value];
        (*op, *args) = last;
    }

    /// Adds all but the last instruction of a read, and gives that one.
    fn read(&mut self, cx: &mut Context, block: Block, slot: Slot) -> (Op, Args) {
        if !self.all[slot].is_split {
            return (Op::Get(slot), SmallVec::new());
        }
        let members = (0..cx.types.member_count(self.all[slot].ty)).map(|index| {
            let member = self.member(cx, slot, index);
            let (op, args) = self.read(cx, block, member);
            cx.add(block, op, self.all[member].ty, &args)
        });
        (Op::Construct, members.collect())
    }

    /// Adds all but the last instruction of a write, and gives that one.
    fn write(&mut self, cx: &mut Context, block: Block, slot: Slot, value: Value) -> (Op, Args) {
        let mut last = (Op::Set(slot), Args::from_elem(value, 1));
        let Part { ty, is_split, .. } = self.all[slot];
        if !is_split {
            return last;
        }
        for index in 0..cx.types.member_count(ty) {
            if index > 0 {
                cx.add(block, last.0, Type::UNIT, &last.1);
            }
            let member = self.member(cx, slot, index);
            let part = cx.add(block, Op::Extract(index), self.all[member].ty, &[value]);
            last = self.write(cx, block, member, part);
        }
        last
    }
}
