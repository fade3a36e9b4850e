//! Shares out the iterations of a divided loop among the parts of its team, which are workgroups,
//! subgroups or lanes.
//!
//! Of n parts, each takes every n-th iteration, starting from its own number, so that neighbouring
//! lanes touch neighbouring elements.
//!
//! Nearly every loop becomes what one would write by hand, `while index < count { …; index += stride; }`. But the
//! count of `0..=u32::MAX` does not fit its type. So a loop over an inclusive range keeps the form that
//! [`reknit_ir::par`] shows, in which a GPU pays for carrying the test from one iteration to the next.

use reknit_ir::{Block, Edge, Function, Op, Prim, Terminator, Value};

use super::lanes::{Among, Lanes};
use super::tree::{LoopId, ParLoop, Team, Tree};
use super::{Level, LoopParts};

/// Where a lane's part stands among all the parts that share a loop.
struct Share {
    /// The number of the part, which is its first iteration.
    index: Value,
    /// How many parts there are, which is the stride.
    count: Value,
}

/// Makes each part of the team run its own iterations. `preheader` is the block that jumps to the
/// header since [`super::beside`] rewrote the code before the loop.
pub fn divide(lanes: &mut Lanes, tree: &Tree, id: LoopId, preheader: Block) {
    let par_loop = &tree.loops[id];
    let Terminator::Jump(mut entry) = lanes.b.function.blocks[preheader].terminator.clone() else {
        return;
    };
    lanes.b.block = preheader;
    lanes.b.span = par_loop.mark.span;
    let share = own_share(lanes, par_loop);
    let takes_part = takes_part(lanes, tree, par_loop);
    let ty = lanes.b.ty(entry.args[0]);
    let share =
        Share { index: lanes.b.convert(share.index, ty), count: lanes.b.convert(share.count, ty) };
    entry.args[0] = share.index;

    let last = lanes.b.function[par_loop.parts.again].args[1];
    match iteration_count(lanes, entry.args[1], last) {
        Some(count) => run_below_count(lanes, par_loop, &share, count, takes_part),
        None => run_to_last(lanes, par_loop, &share, &mut entry, takes_part),
    }
    lanes.b.block = preheader;
    lanes.b.end(Terminator::Jump(entry));
}

/// The number of iterations, if it surely fits the index's type. `any` tells whether there is one at all.
fn iteration_count(lanes: &mut Lanes, any: Value, last: Value) -> Option<Value> {
    let b = &mut lanes.b;
    let (test, ty) = (b.function[any].clone(), b.ty(last));
    let is_small = b.as_int(last).is_some_and(|last| last < i128::from(u32::MAX));
    if test.op != Op::Prim(Prim::Lt) && !is_small {
        return None;
    }
    let (zero, one) = (b.bits(ty, 0), b.bits(ty, 1));
    // For `0..n`, it is `n` itself.
    if let [low, high] = test.args[..]
        && b.as_int(low) == Some(0)
        && b.function[last].op == Op::Prim(Prim::Sub)
        && let [top, step] = b.function[last].args[..]
        && top == high
        && b.as_int(step) == Some(1)
    {
        return Some(high);
    }
    let count = b.prim(Prim::Add, &[last, one]);
    Some(b.select(any, count, zero))
}

fn run_below_count(
    lanes: &mut Lanes,
    par_loop: &ParLoop,
    share: &Share,
    count: Value,
    takes_part: Option<Value>,
) {
    let LoopParts { header, again, next, .. } = par_loop.parts;
    // A stride is at most 2¹⁶ workgroups of 2¹⁵ lanes, since any further workgroups have returned. Added to an index
    // below 2³¹, it cannot wrap.
    let is_below_half = lanes.b.upper_bound(count, lanes.vars) < 1 << 31;
    let b = &mut lanes.b;
    let ty = b.ty(count);
    let zero = b.bits(ty, 0);
    let bound = takes_part.map_or(count, |takes_part| b.select(takes_part, count, zero));
    b.function.values[again].args[1] = bound;
    if let Some(condition) = b.function.blocks[header].terminator.parts_mut().0 {
        *condition = again;
    }

    // The index advances at the end of the body, so that one register holds it.
    let Some(latch) = latch(b.function, &par_loop.parts) else { return };
    let mut index = b.function[next].args[0];
    if !is_below_half {
        // Where the sum would wrap, it stops at the greatest number, which is below no count.
        let greatest = b.prim(Prim::Not, &[share.count]);
        b.block = latch;
        index = b.prim(Prim::Min, &[index, greatest]);
    }
    b.function.blocks[header].insts.retain(|&value| value != next);
    b.function.blocks[latch].insts.push(next);
    b.function.values[next].args = [index, share.count].into_iter().collect();
}

/// The block that leads on to the next iteration. A body that never ends has none.
fn latch(function: &Function, parts: &LoopParts) -> Option<Block> {
    function.blocks.keys().find(|&block| match &function.blocks[block].terminator {
        Terminator::Jump(edge) => edge.target == parts.header && edge.args[0] == parts.next,
        _ => false,
    })
}

fn run_to_last(
    lanes: &mut Lanes,
    par_loop: &ParLoop,
    share: &Share,
    entry: &mut Edge,
    takes_part: Option<Value>,
) {
    let b = &mut lanes.b;
    let last = b.function[par_loop.parts.again].args[1];
    let one = b.bits(b.ty(last), 1);

    // A lane enters the body if the range is not empty, and it has an iteration in that range.
    let first_is_in_range = b.prim(Prim::Le, &[share.index, last]);
    let mut enters = entry.args[1];
    if let Some(takes_part) = takes_part {
        enters = b.prim(Prim::And, &[enters, takes_part]);
    }
    entry.args[1] = b.prim(Prim::And, &[enters, first_is_in_range]);

    // Another iteration follows while `index + stride <= last`. That sum may wrap, so the test is
    // `index < last - (stride - 1)`, with a subtraction that stops at zero.
    let gap = b.prim(Prim::Sub, &[share.count, one]);
    let at_least_gap = b.prim(Prim::Max, &[last, gap]);
    b.function.values[par_loop.parts.again].args[1] = b.prim(Prim::Sub, &[at_least_gap, gap]);
    b.function.values[par_loop.parts.next].args[1] = share.count;
}

/// Numbers the parts over all of a loop's levels, with the finest level counting fastest.
fn own_share(lanes: &mut Lanes, par_loop: &ParLoop) -> Share {
    let by_level: Vec<Share> = Among::of(par_loop.levels)
        .map(|among| Share { index: lanes.index(among), count: lanes.count(among) })
        .collect();
    let whole = by_level.into_iter().reduce(|outer, inner| Share {
        index: lanes.flat_index(outer.index, inner.count, inner.index),
        count: lanes.b.prim(Prim::Mul, &[outer.count, inner.count]),
    });
    // With no levels left, the one team takes every iteration.
    whole.unwrap_or_else(|| Share { index: lanes.u32(0), count: lanes.u32(1) })
}

/// Whether this lane runs the loop at all; `None` if every lane does. At a level that neither the
/// loop nor its body divides, all parts would do the same work, so it is left to the first.
fn takes_part(lanes: &mut Lanes, tree: &Tree, par_loop: &ParLoop) -> Option<Value> {
    let mut team = tree.team(par_loop.context);
    if par_loop.is_repeated_by_gangs() {
        // Every workgroup needs the result, so none of them is left out.
        team = team.max(Team::Workgroup);
    }
    let is_undivided = |&level: &Level| {
        (team..par_loop.team).contains(&Team::of(level)) && !par_loop.levels.has(level)
    };
    lanes.is_first(Level::ALL.into_iter().filter(is_undivided))
}
