//! Value numbering over the dominator tree (Briggs, Cooper and Simpson, 1997). The same walk
//! simplifies each instruction and forwards loads, so that each of the three feeds the others.
//!
//! The walk is in preorder, so an entry that does not dominate the block in hand never will again,
//! and the table needs no scopes. Convergent operations are not pure, and never get a number.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::context::{Aliases, Context};
use super::forward::Memory;
use super::shape::{Shape, Writes};
use crate::{Block, Inst, Op, Prim, Space, Terminator, Type, Value};

/// An instruction of up to four arguments, with a value that does not exist for the rest.
type Key = (Op, Type, [Value; 4]);

fn key(inst: &Inst) -> Option<Key> {
    let mut args = [Value::from_u32(u32::MAX - 1); 4];
    args.get_mut(..inst.args.len())?.copy_from_slice(&inst.args);
    Some((inst.op, inst.ty, args))
}

pub(super) fn run(cx: &mut Context, shape: &Shape, writes: &Writes) {
    let count = cx.function.blocks.values().map(|block| block.insts.len()).sum();
    let mut table = FxHashMap::<Key, (Value, Block)>::default();
    table.reserve(count);
    let mut aliases = Aliases::default();
    let mut memory = Memory::new(shape, writes);
    // For a condition, the last block that was entered only where it is true, or only where false.
    let mut decided = SecondaryMap::<Value, Option<(Block, bool)>>::new();
    let entry = shape.cfg.entry();
    for &block in shape.dominators.preorder() {
        memory.enter(block);
        if let &[from] = shape.cfg.predecessors(block)
            && let Terminator::Branch(condition, [yes, _]) = &cx.function.blocks[from].terminator
        {
            decided[*condition] = Some((block, yes.target == block));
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
                let key = key(inst)?;
                if is_input(cx, inst) {
                    home = entry;
                }
                let known = table.entry(key).or_insert((value, home));
                if !shape.dominators.dominates(known.1, block) {
                    *known = (value, home);
                }
                Some(known.0).filter(|&known| known != value)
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
        terminator.uses_mut().for_each(|arg| *arg = aliases.resolve(*arg));
        if let Terminator::Branch(condition, edges) = &mut terminator {
            if let Some((Prim::Not, &[opposite])) = cx.prim(*condition) {
                *condition = opposite;
                edges.swap(0, 1);
            }
            if let Some((since, holds)) = decided[*condition]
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
