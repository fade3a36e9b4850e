//! Rewrites the code beside the divided loops, which a whole team runs, so that it acts once.
//!
//! Every lane of the team computes the same values, but only the leader stores and runs atomics:
//!
//! ```text
//! out[row] = sum;               becomes    if leads { out[row] = sum; }
//! let old = atomic_add(…);      becomes    if leads { own = atomic_add(…); }
//!                                          let old = /* the leader's `own` */;
//! ```
//!
//! The barriers that [`super::barriers`] chose are added on the way.

use cranelift_entity::SecondaryMap;
use reknit_ir::{Args, Atomic, Block, Builder, Inst, Op, Prim, Type, Value};
use rustc_hash::FxHashMap;

use super::barriers::Barriers;
use super::effects::is_side_effect;
use super::lanes::{Among, Lanes};
use super::tree::{ParLoop, Team, Tree};
use super::{Level, Levels};

/// Rewrites all blocks but the headers and exits of divided loops. That may split a block into
/// several, so it gives the block in which each one ends afterwards.
///
/// With `mark_uniform`, branches that a whole workgroup takes alike are marked so. A kernel that
/// reads local memory needs that, because the uniformity analysis cannot see that every lane's
/// local memory holds the same there.
pub fn guard(
    lanes: &mut Lanes,
    tree: &Tree,
    barriers: &Barriers,
    mark_uniform: bool,
) -> SecondaryMap<Block, Block> {
    // The divided loop of which a block is the header or the exit.
    let mut owner = SecondaryMap::<Block, Option<&ParLoop>>::new();
    for (_, par_loop) in tree.divided() {
        owner[par_loop.parts.header] = Some(par_loop);
        owner[par_loop.parts.exit] = Some(par_loop);
    }
    let seeds = tree.outermost_seeds();
    let mut ends = SecondaryMap::with_default(Block::new(0));
    for block in tree.blocks() {
        lanes.b.block = block;
        // The lanes that take the same edge from this block.
        let team = match owner[block] {
            Some(par_loop) => par_loop.team,
            None => {
                let team = tree.team(tree.context(block));
                let old = lanes.reopen(block);
                rewrite_insts(lanes, tree, barriers, &seeds, team, &old.insts);
                lanes.b.span = old.span;
                lanes.b.end(old.terminator);
                team
            }
        };
        ends[block] = lanes.b.block;
        let end = &mut lanes.b.function.blocks[ends[block]];
        end.uniform_branch =
            mark_uniform && team <= Team::Workgroup && end.terminator.edges().len() > 1;
    }

    // The barrier before a loop goes at the end of its preheader, where it runs once.
    for (_, par_loop) in tree.divided() {
        if barriers.before.contains(par_loop.parts.again) {
            lanes.b.block = ends[par_loop.preheader];
            lanes.b.span = par_loop.mark.span;
            lanes.barrier(tree.team(par_loop.context));
        }
    }
    ends
}

/// Puts back the instructions that were taken from a block, each for the lanes that must run it.
fn rewrite_insts(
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
        let op = lanes.b.function[value].op;
        let is_for_leader = is_side_effect(lanes.vars, op) || barriers.leader_loads.contains(value);
        if barriers.before.contains(value) {
            flush(lanes, team, &mut waiting);
            lanes.b.span = lanes.b.function[value].span;
            lanes.barrier(team);
        }
        if team == Team::Grid
            && let Some(&levels) = seeds.get(&value)
        {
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
        let gang = lanes.index(Among::Gangs);
        let zero = lanes.u32(0);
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
    inst.op = Op::Param;
    inst.args = Args::new();
    b.function.blocks[next].params.push(value);
}

/// Appends an instruction to the current block. An atomic sum, minimum or maximum of `f32`s, which
/// [`super::gather`] made of a compare-exchange loop, becomes that loop again.
fn emit(lanes: &mut Lanes, value: Value) {
    let b = &mut lanes.b;
    let inst = b.function[value].clone();
    if let Inst { op: Op::Atomic(atomic, var), ty: Type::F32, .. } = inst
        && let Some(prim) = super::effects::operation_of(atomic)
    {
        b.span = inst.span;
        let (path, operands) = inst.path();
        let found = b.atomic_loop(prim, var, path, operands[0]);
        redefine(b, value, found);
    } else {
        b.function.blocks[b.block].insts.push(value);
    }
}

/// Has the leader run the instructions that are waiting, all behind one branch.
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

/// Has the leader run what is waiting and then `value`, and gives the whole team the result.
fn broadcast(lanes: &mut Lanes, team: Team, waiting: &mut Vec<Value>, value: Value) {
    // The leader runs a copy. `value` itself becomes the instruction by which every lane gets the
    // result, so that its uses need not change.
    let inst = lanes.b.function[value].clone();
    let Inst { ty, span, .. } = inst;
    let copy = lanes.b.function.values.push(inst);
    waiting.push(copy);
    let zero = lanes.u32(0);
    lanes.b.span = span;
    let receive = |lanes: &mut Lanes, op: Op, arg: Value| {
        lanes.b.function.values[value] = Inst { op, ty, args: Args::from_slice(&[arg]), span };
        emit(lanes, value);
    };

    if team == Team::Subgroup {
        let leads = lanes.leads(team);
        let unused = lanes.b.bits(ty, 0);
        let results = lanes.when(leads, &[unused], |lanes| {
            for value in waiting.drain(..) {
                emit(lanes, value);
            }
            vec![copy]
        });
        receive(lanes, Op::Prim(Prim::SubgroupFirst), results[0]);
    } else {
        // A larger team gets the result through shared memory.
        let mailbox = lanes.mailbox(ty);
        let args = Args::from_slice(&[zero, copy]);
        let store = Inst { op: Op::Store(mailbox), ty: Type::UNIT, args, span };
        waiting.push(lanes.b.function.values.push(store));
        flush(lanes, team, waiting);
        lanes.barrier(team);
        receive(lanes, Op::Load(mailbox), zero);
        // The leader must not fill the mailbox again before every lane has read it.
        lanes.barrier(team);
    }
}
