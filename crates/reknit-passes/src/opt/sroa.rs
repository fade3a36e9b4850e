//! Scalar replacement of values: a small struct or array that is updated member by member is
//! passed between blocks member by member too.
//!
//! Each insertion and each parameter of such a type becomes a construction from its members. What
//! then takes a member finds it at once, and the constructions that nothing else needs are dead.

use reknit_ir::{Args, Block, Op, Type, Value, set_of};

use super::context::Context;

/// Larger values stay whole.
const MOST_MEMBERS: u32 = 8;

/// Tells whether it split anything. Members that are aggregates themselves wait for the next run.
pub(super) fn run(cx: &mut Context) -> bool {
    if !cx.facts.holds[cx.func].insertions {
        return false;
    }
    let insertions = cx.function.insts().filter(|inst| matches!(inst.op, Op::Insert(_)));
    let is_small = |&ty: &Type| cx.is_aggregate(ty) && cx.types.member_count(ty) <= MOST_MEMBERS;
    let types = set_of(insertions.map(|inst| inst.ty).filter(is_small));
    if types.is_empty() {
        return false;
    }
    // The type of each argument tells which parameters are split.
    for block in cx.function.blocks.keys() {
        let insts = std::mem::take(&mut cx.function.blocks[block].insts);
        if block.index() > 0 {
            for param in std::mem::take(&mut cx.function.blocks[block].params) {
                let (ty, span) = (cx.function[param].ty, cx.function[param].span);
                if types.contains(ty) {
                    let parts =
                        cx.types.members(ty).map(|ty| cx.function.add_param(block, ty, span));
                    let parts = parts.collect();
                    construct(cx, block, param, parts);
                } else {
                    cx.function.blocks[block].params.push(param);
                }
            }
        }
        for value in insts {
            match (cx.function[value].op, &cx.function[value].args[..]) {
                (Op::Insert(member), &[whole, part]) if types.contains(cx.function[value].ty) => {
                    let mut parts = members(cx, block, whole);
                    parts[member as usize] = part;
                    construct(cx, block, value, parts);
                }
                _ => cx.function.blocks[block].insts.push(value),
            }
        }
        let mut terminator = std::mem::take(&mut cx.function.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            for arg in std::mem::take(&mut edge.args) {
                match types.contains(cx.function[arg].ty) {
                    true => edge.args.extend(members(cx, block, arg)),
                    false => edge.args.push(arg),
                }
            }
        }
        cx.function.blocks[block].terminator = terminator;
    }
    true
}

fn members(cx: &mut Context, block: Block, whole: Value) -> Args {
    let types: Vec<Type> = cx.types.members(cx.function[whole].ty).collect();
    (0..).zip(types).map(|(index, ty)| cx.add(block, Op::Extract(index), ty, &[whole])).collect()
}

fn construct(cx: &mut Context, block: Block, value: Value, parts: Args) {
    let inst = &mut cx.function.values[value];
    (inst.op, inst.args) = (Op::Construct, parts);
    cx.function.blocks[block].insts.push(value);
}
