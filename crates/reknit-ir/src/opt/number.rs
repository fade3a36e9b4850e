//! Value numbering over the dominator tree (Briggs, Cooper and Simpson, 1997). The same walk
//! simplifies each instruction and forwards loads, so that each of the three feeds the others.
//!
//! The walk is in preorder, so an entry that does not dominate the block in hand never will again,
//! and the table needs no scopes. Convergent operations are not pure, and never get a number.

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use rustc_hash::FxHashMap;

use super::context::Context;
use super::forward::Memory;
use super::shape::{Shape, Writes};
use super::tables::Aliases;
use crate::{Block, Function, Inst, Op, Prim, Space, Terminator, Type, Value};

/// An instruction of up to four arguments, with a value that does not exist for the rest.
type Key = (Op, Type, [Value; 4]);

/// The instructions that have been seen, each with its block.
struct Table {
    /// For each value, the first instruction that has it as its newest argument. Most values have
    /// no other, so most instructions are never hashed.
    first: SecondaryMap<Value, (PackedOption<Value>, Block)>,
    others: FxHashMap<Key, (PackedOption<Value>, Block)>,
}

impl Table {
    /// The one place for all instructions that are like this one.
    fn place(
        &mut self,
        function: &Function,
        inst: &Inst,
    ) -> Option<&mut (PackedOption<Value>, Block)> {
        let newest = match inst.args[..] {
            [a, b] => Some(a.max(b)),
            ref args => args.iter().copied().max(),
        };
        if let Some(newest) = newest {
            let place = &mut self.first[newest];
            let is_like =
                |old: &Inst| old.op == inst.op && old.ty == inst.ty && old.args == inst.args;
            if place.0.expand().is_none_or(|old| is_like(&function[old])) {
                return Some(place);
            }
        }
        let mut args = [Value::from_u32(u32::MAX - 1); 4];
        args.get_mut(..inst.args.len())?.copy_from_slice(&inst.args);
        Some(self.others.entry((inst.op, inst.ty, args)).or_default())
    }
}

pub(super) fn run(cx: &mut Context, shape: &Shape, writes: &Writes) {
    let mut table = Table { first: SecondaryMap::new(), others: FxHashMap::default() };
    table.first.resize(cx.function.values.len());
    let mut aliases = Aliases::default();
    let mut memory = Memory::new(shape, writes);
    // For a condition, the last block that was entered only where it is true, or only where false.
    let mut decided = FxHashMap::<Value, (Block, bool)>::default();
    let entry = shape.cfg.entry();
    for &block in shape.dominators.preorder() {
        memory.enter(block);
        if let &[from] = shape.cfg.predecessors(block)
            && let Terminator::Branch(condition, [yes, _]) = &cx.function.blocks[from].terminator
        {
            decided.insert(*condition, (block, yes.target == block));
        }
        let mut insts = std::mem::take(&mut cx.function.blocks[block].insts);
        insts.retain(|&value| {
            cx.function.values[value].args.iter_mut().for_each(|arg| *arg = aliases.resolve(*arg));
            let mut home = block;
            let other = cx.simplify(value).or_else(|| {
                let inst = &cx.function[value];
                if !cx.is_pure(inst.op) {
                    return memory.visit(cx, block, value);
                }
                let place = table.place(cx.function, inst)?;
                if place.0.is_some() && shape.dominators.dominates(place.1, block) {
                    return place.0.expand();
                } else if is_input(cx, inst) {
                    home = entry;
                }
                *place = (value.into(), home);
                None
            });
            match other {
                // A store that changes nothing stands for itself.
                Some(other) if other == value => {}
                Some(other) => aliases.set(value, other),
                None if home != block => cx.function.blocks[home].insts.push(value),
                None => return true,
            }
            false
        });
        cx.function.blocks[block].insts = insts;

        let mut terminator = std::mem::take(&mut cx.function.blocks[block].terminator);
        terminator.map_uses(|arg| aliases.resolve(arg));
        if let Terminator::Branch(condition, edges) = &mut terminator {
            if let Some((Prim::Not, &[opposite])) = cx.prim(*condition) {
                *condition = opposite;
                edges.swap(0, 1);
            }
            if let Some(&(since, holds)) = decided.get(condition)
                && shape.dominators.dominates(since, block)
            {
                *condition = cx.splat(Type::BOOL, holds.into());
            }
        }
        cx.function.blocks[block].terminator = terminator;
    }
}

/// Whether it reads a position, a length or a value parameter, or a component of one. Those are
/// read once, in the entry block.
fn is_input(cx: &Context, inst: &Inst) -> bool {
    let reads = |inst: &Inst| match inst.op {
        Op::Prim(_) | Op::Len(_) | Op::Override(_) => inst.args.is_empty() && cx.is_pure(inst.op),
        Op::Load(var) => {
            cx.vars[var].space == Space::Push && inst.args.len() <= 4 && cx.can_speculate(inst)
        }
        _ => false,
    };
    reads(if let Op::Extract(_) = inst.op { &cx.function[inst.args[0]] } else { inst })
}
