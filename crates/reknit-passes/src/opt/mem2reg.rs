//! Promotes local variables from memory to SSA values. A variable that only this function names,
//! and only by constant paths, is split into slots, which [`reknit_ir::ssa`] turns into values.
//!
//! A variable is split no further than its accesses reach, so a large array of which a few
//! elements are used takes a few slots.

use cranelift_entity::PrimaryMap;
use reknit_ir::{Args, Block, Op, Slot, Type, Value, Var, ssa};
use rustc_hash::FxHashMap;

use super::context::Context;

/// A variable stays in memory if one access would have to gather more scalars than this from slots.
const MOST_SCALARS: u64 = 64;

/// A variable, or a member of it at any depth.
#[derive(Clone, Copy)]
struct Piece {
    var: Var,
    ty: Type,
    /// Whether some access reaches inside it. Its members then have slots, and its own is unused.
    is_split: bool,
    /// Whether some access takes all of it.
    is_accessed_whole: bool,
}

impl Piece {
    fn new(var: Var, ty: Type) -> Self {
        Self { var, ty, is_split: false, is_accessed_whole: false }
    }
}

/// For each variable, a tree of the pieces that its accesses reach. Each piece has a slot.
#[derive(Default)]
struct Pieces {
    all: PrimaryMap<Slot, Piece>,
    /// The piece that is the whole variable. `None` for a variable that stays in memory.
    roots: FxHashMap<Var, Option<Slot>>,
    /// The member of a piece at an index.
    members: FxHashMap<(Slot, u32), Slot>,
}

/// Where a path leads.
#[derive(Clone, Copy)]
struct Location {
    slot: Slot,
    /// The component, if the path goes on into a vector. A vector is never split.
    component: Option<u32>,
}

/// The last of the instructions that do the work of an access. It has not been added, since the
/// access itself will become it, so that the uses of a load need not change.
struct LastInst {
    op: Op,
    args: Args,
}

impl LastInst {
    fn new(op: Op, args: &[Value]) -> Self {
        Self { op, args: Args::from_slice(args) }
    }
}

/// Tells whether any variable was replaced.
pub(super) fn run(cx: &mut Context) -> bool {
    if !cx.facts.contents[cx.func].locals {
        return false;
    }
    let mut pieces = Pieces::new(cx);
    let roots = pieces.roots.iter();
    let mut promoted: Vec<Var> =
        roots.filter(|(_, root)| root.is_some()).map(|(&var, _)| var).collect();
    if promoted.is_empty() {
        return false;
    }
    promoted.sort_unstable();
    for var in promoted {
        let data = &cx.vars[var];
        cx.remark(data.span, || format!("`{}` is kept in registers", data.name));
    }

    cx.function.sort_blocks();
    for block in cx.function.blocks.keys() {
        for value in std::mem::take(&mut cx.function.blocks[block].insts) {
            let inst = &cx.function[value];
            if let Some(var) = inst.op.var()
                && let Some(Some(_)) = pieces.roots.get(&var)
                && let Some(location) = pieces.locate(cx, var, inst.path().0)
            {
                pieces.rewrite(cx, block, value, location);
            }
            cx.function.blocks[block].insts.push(value);
        }
    }
    let slots = pieces.all.values().map(|piece| piece.ty).collect();
    ssa::construct(cx.function, cx.consts, &slots);
    cx.function.prune_params();
    true
}

impl Pieces {
    /// Looks at all accesses to private variables, to find which can leave memory, in what pieces.
    fn new(cx: &Context) -> Self {
        let mut pieces = Self::default();
        for inst in cx.function.insts() {
            let Some(var) = inst.op.var().filter(|&var| cx.is_private(var)) else { continue };
            let (path, _) = inst.path();
            if matches!(inst.op, Op::Load(_) | Op::Store(_)) && cx.is_in_range(var, path) {
                pieces.locate(cx, var, path);
            } else {
                pieces.roots.insert(var, None);
            }
        }
        for piece in pieces.all.values() {
            if piece.is_split
                && piece.is_accessed_whole
                && cx.types.scalar_count(piece.ty) > MOST_SCALARS
            {
                pieces.roots.insert(piece.var, None);
            }
        }
        pieces
    }

    /// Follows a path, and splits the pieces on its way. `None` if the variable stays in memory.
    fn locate(&mut self, cx: &Context, var: Var, path: &[Value]) -> Option<Location> {
        let new_root = || Some(self.all.push(Piece::new(var, cx.vars[var].ty)));
        let mut slot = (*self.roots.entry(var).or_insert_with(new_root))?;
        for &index in path {
            let index = cx.bits(index)? as u32;
            if !cx.is_aggregate(self.all[slot].ty) {
                return Some(Location { slot, component: Some(index) });
            }
            self.all[slot].is_split = true;
            slot = self.member(cx, slot, index);
        }
        self.all[slot].is_accessed_whole = true;
        Some(Location { slot, component: None })
    }

    /// The slot of a piece's member, which is made when it is first needed.
    fn member(&mut self, cx: &Context, slot: Slot, index: u32) -> Slot {
        let Piece { ty, var, .. } = self.all[slot];
        let ty = cx.types.member(ty, index).unwrap_or(ty);
        *self.members.entry((slot, index)).or_insert_with(|| self.all.push(Piece::new(var, ty)))
    }

    /// Adds to a block the instructions that do the work of an access on slots, but for the last,
    /// which the access is changed into.
    fn rewrite(&mut self, cx: &mut Context, block: Block, access: Value, location: Location) {
        let Location { slot, component } = location;
        let ty = self.all[slot].ty;
        let (_, operands) = cx.function[access].path();
        let stored = operands.first().copied();
        let last = match (stored, component) {
            (None, None) => self.read(cx, block, slot),
            (Some(stored), None) => self.write(cx, block, slot, stored),
            (None, Some(index)) => {
                let vector = cx.add(block, Op::Get(slot), ty, &[]);
                LastInst::new(Op::Extract(index), &[vector])
            }
            (Some(stored), Some(index)) => {
                let old = cx.add(block, Op::Get(slot), ty, &[]);
                let new = cx.add(block, Op::Insert(index), ty, &[old, stored]);
                LastInst::new(Op::Set(slot), &[new])
            }
        };
        let inst = &mut cx.function.values[access];
        inst.op = last.op;
        inst.args = last.args;
    }

    /// Reads a whole piece. One that is split is put together from its members.
    fn read(&mut self, cx: &mut Context, block: Block, slot: Slot) -> LastInst {
        let Piece { ty, is_split, .. } = self.all[slot];
        if !is_split {
            return LastInst::new(Op::Get(slot), &[]);
        }
        let mut args = Args::new();
        for index in 0..cx.types.member_count(ty) {
            let member = self.member(cx, slot, index);
            let last = self.read(cx, block, member);
            args.push(cx.add(block, last.op, self.all[member].ty, &last.args));
        }
        LastInst { op: Op::Construct, args }
    }

    /// Writes a whole piece. One that is split is written member by member.
    fn write(&mut self, cx: &mut Context, block: Block, slot: Slot, value: Value) -> LastInst {
        let mut last = LastInst::new(Op::Set(slot), &[value]);
        let Piece { ty, is_split, .. } = self.all[slot];
        if !is_split {
            return last;
        }
        for index in 0..cx.types.member_count(ty) {
            // The write of the previous member was not the last after all.
            if index > 0 {
                cx.add(block, last.op, Type::UNIT, &last.args);
            }
            let member = self.member(cx, slot, index);
            let part = cx.add(block, Op::Extract(index), self.all[member].ty, &[value]);
            last = self.write(cx, block, member, part);
        }
        last
    }
}
