//! Makes the code that a whole team runs act once: the leader alone stores and runs atomics, and
//! passes on their results. It also adds the barriers that [`super::barriers`] chose.

use cranelift_entity::SecondaryMap;
use reknit_ir::{Atomic, Block, Builder, Inst, Op, Prim, Type, Value};
use rustc_hash::FxHashMap;

use super::barriers::Barriers;
use super::effects::acts;
use super::lanes::{Among, Lanes};
use super::tree::{Node, Team, Tree};
use super::{Level, Levels};

/// Rewrites all blocks but the headers and exits of divided loops, and gives the block in which
/// each now ends. With `vouch`, branches that a whole workgroup takes alike are marked so: the
/// uniformity analysis cannot see that every lane's local memory holds the same there.
pub fn guard(
    lanes: &mut Lanes,
    tree: &Tree,
    barriers: &Barriers,
    vouch: bool,
) -> SecondaryMap<Block, Block> {
    let mut parts = SecondaryMap::<Block, Option<&Node>>::new();
    for (_, node) in tree.divided() {
        (parts[node.parts.header], parts[node.parts.exit]) = (Some(node), Some(node));
    }
    let seeds = tree.outermost_seeds();
    let mut ends = SecondaryMap::with_default(Block::new(0));
    for block in tree.blocks() {
        let mut team = tree.team(tree.context(block));
        lanes.b.block = block;
        match parts[block] {
            Some(node) => team = node.team,
            None => {
                let old = lanes.reopen(block);
                instructions(lanes, tree, barriers, &seeds, team, &old.insts);
                lanes.b.span = old.span;
                lanes.b.end(old.terminator);
            }
        }
        ends[block] = lanes.b.block;
        let end = &mut lanes.b.function.blocks[ends[block]];
        end.uniform_branch = vouch && team <= Team::Workgroup && end.terminator.edges().len() > 1;
    }
    for (_, node) in tree.divided().filter(|(_, node)| barriers.before.contains(node.parts.again)) {
        (lanes.b.block, lanes.b.span) = (ends[node.before], node.mark.span);
        lanes.barrier(tree.team(node.context));
    }
    ends
}

fn instructions(
    lanes: &mut Lanes,
    tree: &Tree,
    barriers: &Barriers,
    seeds: &FxHashMap<Value, Levels>,
    team: Team,
    insts: &[Value],
) {
    // What the leader has yet to do. It waits, so that several stores share one branch.
    let mut waiting = Vec::new();
    for &value in insts {
        let (op, needs_barrier) = (lanes.b.function[value].op, barriers.before.contains(value));
        let is_for_leader = acts(lanes.vars, op) || barriers.leader_loads.contains(value);
        if needs_barrier {
            flush(lanes, team, &mut waiting);
            lanes.b.span = lanes.b.function[value].span;
            lanes.barrier(team);
        }
        if let (Team::Grid, Some(&levels)) = (team, seeds.get(&value)) {
            read_seed(lanes, value, levels);
        } else if team == Team::Lane || !is_for_leader {
            emit(lanes, value);
        } else if tree.used.contains(value) {
            broadcast(lanes, team, &mut waiting, value);
        } else {
            waiting.push(value);
        }
    }
    flush(lanes, team, &mut waiting);
}

/// Reads the place that a loop with these levels reduces into, in code that all workgroups run.
fn read_seed(lanes: &mut Lanes, seed: Value, levels: Levels) {
    let load = lanes.b.function[seed].clone();
    let Op::Load(buffer) = load.op else { unreachable!("a seed is a load") };
    lanes.b.span = load.span;
    let found = if levels.has(Level::Gang) {
        // Another workgroup may have folded its result in already, which serves as well.
        lanes.b.access(Op::Atomic(Atomic::Load, buffer), load.ty, &load.args, &[])
    } else {
        // Only the first workgroup runs the loop. The others must not read what it will write.
        let (gang, zero) = (lanes.index(Among::Gangs), lanes.u32(0));
        let is_first = lanes.b.prim(Prim::Eq, &[gang, zero]);
        let unused = lanes.b.bits(load.ty, 0);
        lanes.when(is_first, &[unused], |lanes| vec![lanes.b.inst(load.op, load.ty, &load.args)])[0]
    };
    redefine(&mut lanes.b, seed, found);
}

/// Makes `value` a parameter that is passed `found`, so that its uses need not change.
fn redefine(b: &mut Builder, value: Value, found: Value) {
    let next = b.function.add_block();
    b.jump(next, &[found]);
    b.move_to(next);
    let inst = &mut b.function.values[value];
    (inst.op, inst.args) = (Op::Param, Default::default());
    b.function.blocks[next].params.push(value);
}

fn emit(lanes: &mut Lanes, value: Value) {
    let b = &mut lanes.b;
    let inst @ Inst { op: Op::Atomic(Atomic::Add, var), ty: Type::F32, .. } =
        &b.function[value].clone()
    else {
        return b.function.blocks[b.block].insts.push(value);
    };
    b.span = inst.span;
    let (path, operands) = inst.path();
    let found = b.atomic_loop(Prim::Add, *var, path, operands[0]);
    redefine(b, value, found);
}

fn flush(lanes: &mut Lanes, team: Team, waiting: &mut Vec<Value>) {
    if let Some(&first) = waiting.first() {
        lanes.b.span = lanes.b.function[first].span;
        let leads = lanes.leads(team);
        lanes.when(leads, &[], |lanes| {
            for value in waiting.drain(..) {
                emit(lanes, value);
            }
            Vec::new()
        });
    }
}

/// Has the leader do what waits, and then give the whole team a value.
fn broadcast(lanes: &mut Lanes, team: Team, waiting: &mut Vec<Value>, value: Value) {
    let inst = lanes.b.function[value].clone();
    let (ty, span) = (inst.ty, inst.span);
    let (own, zero) = (lanes.b.function.values.push(inst), lanes.u32(0));
    waiting.push(own);
    lanes.b.span = span;
    let (op, arg) = if team == Team::Subgroup {
        let (leads, nothing) = (lanes.leads(team), lanes.b.bits(ty, 0));
        let results = lanes.when(leads, &[nothing], |lanes| {
            for value in waiting.drain(..) {
                emit(lanes, value);
            }
            vec![own]
        });
        (Op::Prim(Prim::SubgroupFirst), results[0])
    } else {
        let scratch = lanes.mailbox(ty);
        let store =
            Inst { op: Op::Store(scratch), ty: Type::UNIT, args: [zero, own][..].into(), span };
        waiting.push(lanes.b.function.values.push(store));
        flush(lanes, team, waiting);
        lanes.barrier(team);
        (Op::Load(scratch), zero)
    };
    lanes.b.function.values[value] = Inst { op, ty, args: [arg][..].into(), span };
    emit(lanes, value);
    if team != Team::Subgroup {
        lanes.barrier(team);
    }
}
