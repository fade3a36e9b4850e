//! Combines the partial results that the lanes have when a divided loop ends.
//!
//! Each level has its own means: a subgroup operation among lanes, shared memory among subgroups,
//! and atomic updates among workgroups. All of that code goes into the loop's exit.
//!
//! Where such an update is one instruction, each subgroup makes its own, which saves the shared memory and the barrier.
//! A compare-exchange loop is left to one lane of the workgroup, since its retries grow with the square of those who try.
//!
//! All lanes of a workgroup fold its subgroups' results in the same order, so that they get the
//! same bits, and go on to take the same branches.

use reknit_ir::{BlockData, Function, Op, Prim, Type, Value, Var};

use super::Level;
use super::barriers::Barriers;
use super::effects::native_atomic_for;
use super::lanes::{Among, Lanes, Scratch};
use super::tree::{BufferFold, FIRST_PARTIAL, LoopId, ParLoop, Team, Tree};

/// Whether more than the first lane of a workgroup has partial results.
fn is_shared_out(par_loop: &ParLoop) -> bool {
    par_loop.team == Team::Subgroup || par_loop.levels.iter().any(|level| level != Level::Gang)
}

/// Whether each subgroup folds its own results into the buffers.
fn subgroups_fold_apart(par_loop: &ParLoop) -> bool {
    par_loop.levels.has(Level::Gang) && par_loop.has_atomic_reductions && is_shared_out(par_loop)
}

/// Whether the subgroups of a workgroup combine results after a loop, and so meet at a barrier.
pub fn uses_shared_memory(tree: &Tree, id: LoopId) -> bool {
    let par_loop = &tree.loops[id];
    !par_loop.mark.reductions.is_empty()
        && is_shared_out(par_loop)
        && !subgroups_fold_apart(par_loop)
        && tree.team(par_loop.context) <= Team::Workgroup
}

/// Rewrites the exit of a divided loop to combine its partial results. `is_last` says that no
/// reduction uses shared memory after this one.
pub fn combine(lanes: &mut Lanes, tree: &Tree, id: LoopId, barriers: &Barriers, is_last: bool) {
    let par_loop = &tree.loops[id];
    let reductions = &par_loop.mark.reductions;
    if reductions.is_empty() {
        return;
    }
    let team = tree.team(par_loop.context);
    let header = &lanes.b.function.blocks[par_loop.parts.header];
    let partials = header.params[FIRST_PARTIAL..][..reductions.len()].to_vec();
    let exit = lanes.reopen(par_loop.parts.exit);
    lanes.b.span = par_loop.mark.span;

    let mut totals = partials.clone();
    // If the body's team is a subgroup or more, the lanes of a subgroup agree already.
    if par_loop.team == Team::Lane && is_shared_out(par_loop) {
        for (reduction, total) in reductions.iter().zip(&mut totals) {
            let name = format!("subgroup_{}", reduction.prim.name());
            *total = lanes.b.prim(Prim::named(&name).unwrap_or(Prim::SubgroupAdd), &[*total]);
        }
    }
    if uses_shared_memory(tree, id) {
        totals = among_subgroups(lanes, par_loop, &totals, is_last);
    }
    use_totals(lanes.b.function, &exit, &partials, &totals);

    if exit.insts.iter().any(|&value| barriers.before.contains(value)) {
        lanes.barrier(team);
    }
    if !exit.insts.is_empty() {
        fold_into_buffers(lanes, par_loop, team, exit.insts);
    }
    lanes.b.end(exit.terminator);
}

/// Makes the folds after a loop take the totals in place of the partial results. Those into
/// buffers are in the exit, and those into locals are in the block that follows it.
fn use_totals(function: &mut Function, exit: &BlockData, partials: &[Value], totals: &[Value]) {
    let after = exit.terminator.edges().iter().flat_map(|edge| &function.blocks[edge.target].insts);
    for &value in exit.insts.iter().chain(after) {
        for arg in &mut function.values[value].args {
            if let Some(nth) = partials.iter().position(|partial| partial == arg) {
                *arg = totals[nth];
            }
        }
    }
}

/// Has a leader do the folds that the exit held. `team` runs the code around the loop.
fn fold_into_buffers(lanes: &mut Lanes, par_loop: &ParLoop, team: Team, folds: Vec<Value>) {
    let is_gang = par_loop.levels.has(Level::Gang);
    // After a `gang` loop, each workgroup or subgroup has totals of its own to fold in.
    let leads = if !subgroups_fold_apart(par_loop) {
        lanes.leads(if is_gang { Team::Workgroup } else { team })
    } else if par_loop.team == Team::Lane {
        // This is right even if the lanes have not met again, since those that run together then have a total of their own.
        lanes.b.prim(Prim::SubgroupElect, &[])
    } else {
        lanes.leads(Team::Subgroup)
    };
    lanes.when(leads, &[], |lanes| {
        if is_gang {
            // A `gang` loop reduces only into buffers, so each reduction has a fold here.
            for (fold, &start) in BufferFold::all_in(&folds).zip(&par_loop.starts) {
                among_gangs(lanes, fold, start);
            }
        } else {
            lanes.b.function.blocks[lanes.b.block].insts = folds;
        }
        Vec::new()
    });
}

/// Folds the `values` of a workgroup's subgroups, in several rounds if shared memory is short. Only
/// the leader gets the results, unless one of them goes into a local.
fn among_subgroups(
    lanes: &mut Lanes,
    par_loop: &ParLoop,
    values: &[Value],
    is_last: bool,
) -> Vec<Value> {
    let types: Vec<Type> = values.iter().map(|&value| lanes.b.ty(value)).collect();
    let Scratch { arrays, slot_limit } = lanes.scratch(&types);
    let worker = lanes.index(Among::Workers);
    let workers = lanes.count(Among::Workers);
    let leads = lanes.leads(Team::Subgroup);
    let is_reused = slot_limit.is_some() || !is_last;
    let exchange = Exchange { par_loop, values, types, arrays, is_reused };

    let Some(slots) = slot_limit else {
        let round = Round { writes: leads, slot: worker, filled: workers };
        return exchange.round(lanes, round, &par_loop.starts);
    };
    // Each round takes the subgroups from `base` up to `base + slots`.
    counted_loop(lanes, workers, slots, &par_loop.starts, |lanes, base, totals| {
        let slots = lanes.u32(slots);
        let b = &mut lanes.b;
        // For a subgroup of an earlier round this wraps, so that it has no slot either.
        let slot = b.prim(Prim::Sub, &[worker, base]);
        let remaining = b.prim(Prim::Sub, &[workers, base]);
        let has_slot = b.prim(Prim::Lt, &[slot, slots]);
        let writes = b.prim(Prim::And, &[has_slot, leads]);
        let filled = b.prim(Prim::Min, &[remaining, slots]);
        exchange.round(lanes, Round { writes, slot, filled }, totals)
    })
}

/// How the results of subgroups pass through shared memory. Each list has an entry for each of the
/// loop's reductions.
struct Exchange<'a> {
    par_loop: &'a ParLoop,
    /// The results of this lane's subgroup.
    values: &'a [Value],
    types: Vec<Type>,
    arrays: Vec<Var>,
    /// Whether another round or another loop may write the arrays afterwards.
    is_reused: bool,
}

/// Who fills which slots of the arrays in one round.
struct Round {
    /// Whether this lane fills one.
    writes: Value,
    /// The slot that it fills.
    slot: Value,
    /// How many are filled, from the first on.
    filled: Value,
}

impl Exchange<'_> {
    /// Builds one round, in which the slots are filled and then folded into `totals`.
    fn round(&self, lanes: &mut Lanes, round: Round, totals: &[Value]) -> Vec<Value> {
        lanes.when(round.writes, &[], |lanes| {
            for (&array, &value) in self.arrays.iter().zip(self.values) {
                lanes.b.access(Op::Store(array), Type::UNIT, &[round.slot], &[value]);
            }
            Vec::new()
        });
        lanes.barrier(Team::Workgroup);
        let totals = if self.par_loop.local_reduction.is_some() {
            self.fold_slots(lanes, round.filled, totals)
        } else {
            let leads = lanes.leads(Team::Workgroup);
            lanes.when(leads, totals, |lanes| self.fold_slots(lanes, round.filled, totals))
        };
        if self.is_reused {
            lanes.barrier(Team::Workgroup);
        }
        totals
    }

    /// Builds the loop that folds the first `filled` slots of each array into its total.
    fn fold_slots(&self, lanes: &mut Lanes, filled: Value, totals: &[Value]) -> Vec<Value> {
        counted_loop(lanes, filled, 1, totals, |lanes, slot, totals| {
            let mut next = Vec::new();
            for (nth, reduction) in self.par_loop.mark.reductions.iter().enumerate() {
                let value = lanes.b.inst(Op::Load(self.arrays[nth]), self.types[nth], &[slot]);
                next.push(lanes.b.prim(reduction.prim, &[totals[nth], value]));
            }
            next
        })
    }
}

/// Builds `for index in (0..end).step_by(step)`, which carries values from one iteration to the
/// next. They begin as `start`; `build_body` takes the index and those values, and gives the next
/// ones. The result is what they are after the loop.
fn counted_loop(
    lanes: &mut Lanes,
    end: Value,
    step: u32,
    start: &[Value],
    build_body: impl FnOnce(&mut Lanes, Value, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let header = lanes.b.function.add_block();
    let body = lanes.b.function.add_block();
    let done = lanes.b.function.add_block();
    let first = [&[lanes.u32(0)], start].concat();
    let step = lanes.u32(step);
    let params = lanes.add_params(header, &first);
    let index = params[0];
    let carried = &params[1..];
    lanes.b.jump(header, &first);

    lanes.b.move_to(header);
    let more = lanes.b.prim(Prim::Lt, &[index, end]);
    lanes.b.branch(more, body, done);

    lanes.b.move_to(body);
    let mut next = build_body(lanes, index, carried);
    next.insert(0, lanes.b.prim(Prim::Add, &[index, step]));
    lanes.b.jump(header, &next);

    lanes.b.move_to(done);
    carried.to_vec()
}

/// Does a fold atomically. If the total still has the bits of `start`, from which it began, the
/// fold would change nothing, and is skipped.
fn among_gangs(lanes: &mut Lanes, fold: BufferFold, start: Value) {
    let load = lanes.b.function[fold.load].clone();
    let update = lanes.b.function[fold.update].clone();
    let Op::Load(buffer) = load.op else { return };
    let Op::Prim(prim) = update.op else { return };
    let total = update.args[1];
    lanes.b.span = update.span;
    let bits = [total, start].map(|value| lanes.b.to_bits(value));
    let has_changed = lanes.b.prim(Prim::Ne, &bits);
    lanes.when(has_changed, &[], |lanes| {
        match native_atomic_for(prim, update.ty) {
            Some(atomic) => {
                lanes.b.access(Op::Atomic(atomic, buffer), update.ty, &load.args, &[total])
            }
            None => lanes.b.atomic_loop(prim, buffer, &load.args, total),
        };
        Vec::new()
    });
}
