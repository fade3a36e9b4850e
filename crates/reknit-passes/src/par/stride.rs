//! Gives each part of a team every n-th iteration of a loop, starting from its own number, so
//! that neighbouring lanes touch neighbouring elements. No index passes the last, so none wraps.

use reknit_ir::{Block, Prim, Terminator};

use super::Level;
use super::lanes::{Among, Lanes};
use super::tree::{Id, Team, Tree};

/// `before` is the block that now jumps to the header.
pub fn divide(lanes: &mut Lanes, tree: &Tree, id: Id, before: Block) {
    let node = &tree.nodes[id];
    let Terminator::Jump(mut edge) = lanes.b.function.blocks[before].terminator.clone() else {
        return;
    };
    (lanes.b.block, lanes.b.span) = (before, node.mark.span);

    let parts: Vec<_> =
        Among::of(node.levels).map(|among| (lanes.index(among), lanes.count(among))).collect();
    let whole = parts.into_iter().reduce(|(outer, outers), (inner, inners)| {
        (lanes.nested(outer, inners, inner), lanes.b.prim(Prim::Mul, &[outers, inners]))
    });
    // With no levels left, the one team takes every iteration.
    let (first, stride) = whole.unwrap_or_else(|| (lanes.u32(0), lanes.u32(1)));
    // A level that neither this loop nor its body divides leaves the work to its first part.
    let team = if node.is_repeated_by_gangs() { Team::Workgroup } else { Team::Grid }
        .max(tree.team(node.context));
    let idle = Level::ALL.into_iter().filter(|&level| (team..node.team).contains(&Team::of(level)));
    let takes_part = lanes.is_first(idle.filter(|&level| !node.levels.has(level)));

    let b = &mut lanes.b;
    let last = b.function[node.parts.again].args[1];
    let ty = b.ty(last);
    let (first, stride, one) = (b.convert(first, ty), b.convert(stride, ty), b.bits(ty, 1));
    let has_one = b.prim(Prim::Le, &[first, last]);
    let any = takes_part
        .into_iter()
        .chain([has_one])
        .fold(edge.args[1], |any, also| b.prim(Prim::And, &[any, also]));
    // Another iteration follows while `index + stride <= last`.
    let gap = b.prim(Prim::Sub, &[stride, one]);
    let at_least_gap = b.prim(Prim::Max, &[last, gap]);
    b.function.values[node.parts.again].args[1] = b.prim(Prim::Sub, &[at_least_gap, gap]);
    b.function.values[node.parts.next].args[1] = stride;
    (edge.args[0], edge.args[1]) = (first, any);
    b.end(Terminator::Jump(edge));
}
