//! Scalar replacement of values: a small struct or array that is updated member by member is
//! passed between blocks member by member too. So is a small struct that is built from its members,
//! as tuples and enums are.
//!
//! Each insertion and each parameter of such a type becomes a construction from its members. What
//! then takes a member finds it at once, and the constructions that nothing else needs are dead.

use cranelift_entity::EntitySet;
use reknit_ir::{Args, Block, Inst, Op, Type, TypeData, Types, Value, set_of};

use super::context::Context;

/// Larger values stay whole.
const MOST_MEMBERS: u32 = 8;

/// Tells whether it split anything. Members that are aggregates themselves wait for the next run.
pub(super) fn run(cx: &mut Context) -> bool {
    if !cx.facts.contents[cx.func].assembles {
        return false;
    }
    // A construction is in members already, so only a parameter of its type has anything to gain.
    let params = cx.function.blocks.values().skip(1).flat_map(|block| &block.params);
    let passed = set_of(params.map(|&param| cx.function[param].ty));
    let may_gain = |inst: &&Inst| inst.op != Op::Construct || passed.contains(inst.ty);
    let assembled = cx.function.insts().filter(|inst| is_assembly(cx.types, inst)).filter(may_gain);
    let is_small = |&ty: &Type| cx.types.member_count(ty) <= MOST_MEMBERS;
    let types = set_of(assembled.map(|inst| inst.ty).filter(is_small));
    if types.is_empty() {
        return false;
    }
    // The type alone decides what is split. So the arguments of an edge match the parameters of its
    // target afterwards, whichever of the two blocks comes first.
    for block in cx.function.blocks.keys() {
        let insts = std::mem::take(&mut cx.function.blocks[block].insts);
        // The entry's parameters are the function's, which its callers pass whole.
        if block.index() > 0 {
            split_params(cx, block, &types);
        }
        for value in insts {
            match (cx.function[value].op, &cx.function[value].args[..]) {
                (Op::Insert(member), &[whole, part]) if types.contains(cx.function[value].ty) => {
                    let mut parts = extract_members(cx, block, whole);
                    parts[member as usize] = part;
                    construct(cx, block, value, parts);
                }
                _ => cx.function.blocks[block].insts.push(value),
            }
        }
        split_edge_args(cx, block, &types);
    }
    true
}

/// Whether an instruction builds a struct, or replaces a member of a struct or an array.
pub(super) fn is_assembly(types: &Types, inst: &Inst) -> bool {
    match inst.op {
        Op::Insert(_) => inst.ty.scalar().is_none(),
        Op::Construct => matches!(types[inst.ty], TypeData::Struct(..)),
        _ => false,
    }
}

/// Gives a block a parameter for each member, in the place of each parameter of these types.
fn split_params(cx: &mut Context, block: Block, types: &EntitySet<Type>) {
    for param in std::mem::take(&mut cx.function.blocks[block].params) {
        let Inst { ty, span, .. } = cx.function[param];
        if types.contains(ty) {
            let parts = cx.types.members(ty).map(|ty| cx.function.add_param(block, ty, span));
            let parts = parts.collect();
            construct(cx, block, param, parts);
        } else {
            cx.function.blocks[block].params.push(param);
        }
    }
}

/// Has a block's edges pass the members, in the place of each argument of these types.
fn split_edge_args(cx: &mut Context, block: Block, types: &EntitySet<Type>) {
    let mut terminator = std::mem::take(&mut cx.function.blocks[block].terminator);
    for edge in terminator.edges_mut() {
        for arg in std::mem::take(&mut edge.args) {
            if types.contains(cx.function[arg].ty) {
                edge.args.extend(extract_members(cx, block, arg));
            } else {
                edge.args.push(arg);
            }
        }
    }
    cx.function.blocks[block].terminator = terminator;
}

/// All members of a value. Those that are not at hand are extracted at the end of the block.
fn extract_members(cx: &mut Context, block: Block, whole: Value) -> Args {
    let types: Vec<Type> = cx.types.members(cx.function[whole].ty).collect();
    (0..).zip(types).map(|(index, ty)| cx.add(block, Op::Extract(index), ty, &[whole])).collect()
}

/// Redefines a value as a construction at the end of a block, so that its uses need not change.
fn construct(cx: &mut Context, block: Block, value: Value, parts: Args) {
    let inst = &mut cx.function.values[value];
    inst.op = Op::Construct;
    inst.args = parts;
    cx.function.blocks[block].insts.push(value);
}
