//! Combines the partial results of a loop: by a subgroup operation among lanes, through shared
//! memory among subgroups, and by one atomic update among workgroups.
//!
//! All lanes of a workgroup fold its subgroups' results in the same order, so that they get the
//! same bits, and go on to take the same branches.

use reknit_ir::{Op, Prim, Type, Value};

use super::Level;
use super::barriers::Barriers;
use super::effects::FOLDS;
use super::lanes::{Among, Lanes};
use super::tree::{Id, Node, Team, Tree};

/// Whether more than the first lane of a workgroup has partial results.
fn is_shared_out(node: &Node) -> bool {
    node.team == Team::Subgroup || node.levels.iter().any(|level| level != Level::Gang)
}

/// Whether the subgroups of a workgroup meet after a loop.
pub fn uses_shared_memory(tree: &Tree, id: Id) -> bool {
    let node = &tree.nodes[id];
    !node.mark.reductions.is_empty()
        && is_shared_out(node)
        && tree.team(node.context) <= Team::Workgroup
}

/// `is_last` says that no reduction uses shared memory after this one.
pub fn combine(lanes: &mut Lanes, tree: &Tree, id: Id, barriers: &Barriers, is_last: bool) {
    let node = &tree.nodes[id];
    let (reductions, team) = (&node.mark.reductions[..], tree.team(node.context));
    if reductions.is_empty() {
        return;
    }
    let partials =
        lanes.b.function.blocks[node.parts.header].params[2..][..reductions.len()].to_vec();
    let exit = lanes.reopen(node.parts.exit);
    lanes.b.span = node.mark.span;
    let mut totals = partials.clone();
    if node.team == Team::Lane && is_shared_out(node) {
        for (reduction, total) in reductions.iter().zip(&mut totals) {
            let name = format!("subgroup_{}", reduction.prim.name());
            *total = lanes.b.prim(Prim::named(&name).unwrap_or(Prim::SubgroupAdd), &[*total]);
        }
    }
    if uses_shared_memory(tree, id) {
        totals = among_subgroups(lanes, node, &totals, is_last);
    }

    let function = &mut *lanes.b.function;
    let after = exit.terminator.edges().iter().flat_map(|edge| &function.blocks[edge.target].insts);
    for &value in exit.insts.iter().chain(after) {
        for arg in &mut function.values[value].args {
            *arg =
                partials.iter().position(|partial| partial == arg).map_or(*arg, |nth| totals[nth]);
        }
    }
    if exit.insts.iter().any(|&value| barriers.before.contains(value)) {
        lanes.barrier(team);
    }
    if !exit.insts.is_empty() {
        let is_gang = node.levels.has(Level::Gang);
        let leads = lanes.leads(if is_gang { Team::Workgroup } else { team });
        lanes.when(leads, &[], |lanes| {
            match is_gang {
                // A `gang` loop reduces only into buffers, so each reduction has a fold here.
                true => {
                    for (fold, &start) in exit.insts.chunks(3).zip(&node.starts) {
                        among_gangs(lanes, fold[0], fold[1], start);
                    }
                }
                false => lanes.b.function.blocks[lanes.b.block].insts = exit.insts,
            }
            Vec::new()
        });
    }
    lanes.b.end(exit.terminator);
}

/// Folds the values of a workgroup's subgroups, in several rounds if shared memory is short. Only
/// the leader gets the results, unless one of them goes into a local.
fn among_subgroups(lanes: &mut Lanes, node: &Node, values: &[Value], is_last: bool) -> Vec<Value> {
    let (reductions, for_all) = (&node.mark.reductions, node.local_reduction.is_some());
    let types: Vec<Type> = values.iter().map(|&value| lanes.b.ty(value)).collect();
    let (arrays, slots) = lanes.scratch(&types);
    let (worker, workers) = (lanes.index(Among::Workers), lanes.count(Among::Workers));
    let leads = lanes.leads(Team::Subgroup);

    // The lanes where `writes` holds each fill one of the first `filled` slots.
    let round = |lanes: &mut Lanes, [writes, slot, filled]: [Value; 3], totals: &[Value]| {
        lanes.when(writes, &[], |lanes| {
            for (&array, &value) in arrays.iter().zip(values) {
                lanes.b.access(Op::Store(array), Type::UNIT, &[slot], &[value]);
            }
            Vec::new()
        });
        lanes.barrier(Team::Workgroup);
        let fold = |lanes: &mut Lanes| {
            repeat(lanes, filled, 1, totals, |lanes, slot, totals| {
                let fold = |index: usize| {
                    let value = lanes.b.inst(Op::Load(arrays[index]), types[index], &[slot]);
                    lanes.b.prim(reductions[index].prim, &[totals[index], value])
                };
                (0..totals.len()).map(fold).collect()
            })
        };
        let totals = if for_all {
            fold(lanes)
        } else {
            let leads = lanes.leads(Team::Workgroup);
            lanes.when(leads, totals, fold)
        };
        if slots.is_some() || !is_last {
            lanes.barrier(Team::Workgroup);
        }
        totals
    };
    let Some(slots) = slots else { return round(lanes, [leads, worker, workers], &node.starts) };
    repeat(lanes, workers, slots, &node.starts, |lanes, base, totals| {
        let (slots, b) = (lanes.u32(slots), &mut lanes.b);
        let [slot, left] = [worker, workers].map(|value| b.prim(Prim::Sub, &[value, base]));
        let has_slot = b.prim(Prim::Lt, &[slot, slots]);
        let (writes, filled) =
            (b.prim(Prim::And, &[has_slot, leads]), b.prim(Prim::Min, &[left, slots]));
        round(lanes, [writes, slot, filled], totals)
    })
}

/// Builds `for index in (0..end).step_by(step)`, which carries values from one turn to the next.
fn repeat(
    lanes: &mut Lanes,
    end: Value,
    step: u32,
    start: &[Value],
    turn: impl FnOnce(&mut Lanes, Value, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let [header, body, done] = [(); 3].map(|()| lanes.b.function.add_block());
    let (first, step) = ([&[lanes.u32(0)], start].concat(), lanes.u32(step));
    let params = lanes.params(header, &first);
    lanes.b.jump(header, &first);
    lanes.b.move_to(header);
    let more = lanes.b.prim(Prim::Lt, &[params[0], end]);
    lanes.b.branch(more, body, done);
    lanes.b.move_to(body);
    let mut next = turn(lanes, params[0], &params[1..]);
    next.insert(0, lanes.b.prim(Prim::Add, &[params[0], step]));
    lanes.b.jump(header, &next);
    lanes.b.move_to(done);
    params[1..].to_vec()
}

/// Does atomically what a load and the fold after it did. If the total is still what it started
/// from, that would change nothing, and is left out.
fn among_gangs(lanes: &mut Lanes, load: Value, fold: Value, start: Value) {
    let (load, fold) = (lanes.b.function[load].clone(), lanes.b.function[fold].clone());
    let (Op::Load(buffer), Op::Prim(prim), total) = (load.op, fold.op, fold.args[1]) else {
        return;
    };
    lanes.b.span = fold.span;
    let bits = [total, start].map(|value| lanes.b.to_bits(value));
    let matters = lanes.b.prim(Prim::Ne, &bits);
    lanes.when(matters, &[], |lanes| {
        match FOLDS.into_iter().find(|row| row.0 == prim && fold.ty != Type::F32) {
            Some((_, atomic)) => {
                lanes.b.access(Op::Atomic(atomic, buffer), fold.ty, &load.args, &[total])
            }
            None => lanes.b.atomic_loop(prim, buffer, &load.args, total),
        };
        Vec::new()
    });
}
