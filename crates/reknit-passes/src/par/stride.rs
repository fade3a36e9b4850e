//! Shares out the iterations of a divided loop among the parts of its team, which are workgroups,
//! subgroups or lanes.
//!
//! Of n parts, each takes every n-th iteration, starting from its own number, so that neighbouring
//! lanes touch neighbouring elements. The loop keeps the form that [`reknit_ir::par`] shows; only
//! its start, its step and its bound change. No iteration has an index past the last, so the loop
//! ends even where adding the stride would wrap.

use reknit_ir::{Block, Prim, Terminator, Value};

use super::Level;
use super::lanes::{Among, Lanes};
use super::tree::{LoopId, ParLoop, Team, Tree};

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

    let b = &mut lanes.b;
    let last = b.function[par_loop.parts.again].args[1];
    let ty = b.ty(last);
    let first = b.convert(share.index, ty);
    let stride = b.convert(share.count, ty);
    let one = b.bits(ty, 1);

    // A lane enters the body if the range is not empty, and it has an iteration in that range.
    let first_is_in_range = b.prim(Prim::Le, &[first, last]);
    let mut enters = entry.args[1];
    if let Some(takes_part) = takes_part {
        enters = b.prim(Prim::And, &[enters, takes_part]);
    }
    enters = b.prim(Prim::And, &[enters, first_is_in_range]);

    // Another iteration follows while `index + stride <= last`. That sum may wrap, so the test is
    // `index < last - (stride - 1)`, with a subtraction that stops at zero.
    let gap = b.prim(Prim::Sub, &[stride, one]);
    let at_least_gap = b.prim(Prim::Max, &[last, gap]);
    b.function.values[par_loop.parts.again].args[1] = b.prim(Prim::Sub, &[at_least_gap, gap]);
    b.function.values[par_loop.parts.next].args[1] = stride;
    entry.args[0] = first;
    entry.args[1] = enters;
    b.end(Terminator::Jump(entry));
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
