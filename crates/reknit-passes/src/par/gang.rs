//! Finds the `gang` loops that would need one workgroup to wait for another.
//!
//! No barrier spans workgroups. So in
//!
//! ```text
//! par for i in 0..n { a[i] = …; }
//! par for i in 0..n { b[i] = a[n - 1 - i]; }
//! ```
//!
//! neither loop can be `gang`, since one workgroup could read `a` before another has written it.
//!
//! There are three kinds of [`Obstacle`], which are reported in this order: a reduction that
//! atomics cannot do, a touch of a buffer that must come before or after the loop's own, and code
//! outside the loops that would not compute the same values in every workgroup.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_cfg::Cfg;
use reknit_ir::{Block, Function, Module, Op, Type};

use super::effects::{Effects, Summaries, Touch, TouchKind};
use super::tree::{BufferFold, FIRST_PARTIAL, LoopId, ParLoop, Tree};
use super::{Level, Obstacle};

/// A touch of a buffer, as the code outside all divided loops sees it.
#[derive(Clone, Copy)]
struct TouchAt {
    /// Its block. The touches of a divided loop all count at the loop's header.
    block: Block,
    touch: Touch,
}

/// A loop that has `gang` so far.
struct GangLoop {
    id: LoopId,
    header: Block,
    /// The first reason found why it cannot keep that level.
    obstacle: Option<Obstacle>,
}

/// The loops that have been given `gang` and cannot keep it, each with one reason.
pub fn obstacles(
    module: &Module,
    function: &Function,
    tree: &Tree,
    summaries: &Summaries,
) -> Vec<(LoopId, Obstacle)> {
    let mut gangs = Vec::new();
    for (id, par_loop) in tree.divided() {
        if par_loop.levels.has(Level::Gang) {
            let obstacle = reduction_obstacle(function, par_loop);
            gangs.push(GangLoop { id, header: par_loop.parts.header, obstacle });
        }
    }
    if gangs.is_empty() {
        return Vec::new();
    }

    let Survey { mut touches, common_obstacle } = Survey::new(module, function, tree, summaries);
    let flow = tree.team_flow();
    touches.sort_by_key(|at| at.touch.buffer);
    for of_buffer in touches.chunk_by(|a, b| a.touch.buffer == b.touch.buffer) {
        find_conflicts(&flow, of_buffer, &mut gangs);
    }
    gangs.iter().filter_map(|gang| Some((gang.id, gang.obstacle.or(common_obstacle)?))).collect()
}

/// Workgroups combine their results by atomics, so a reduction must go into a buffer, and have a
/// type for which every device has them.
fn reduction_obstacle(function: &Function, par_loop: &ParLoop) -> Option<Obstacle> {
    if let Some(reduction) = par_loop.local_reduction {
        return Some(Obstacle::LocalReduction(reduction.span));
    }
    let partials = &function.blocks[par_loop.parts.header].params[FIRST_PARTIAL..];
    for (reduction, &partial) in par_loop.mark.reductions.iter().zip(partials) {
        let ty = function[partial].ty;
        if ![Type::I32, Type::U32, Type::F32].contains(&ty) {
            return Some(Obstacle::WideReduction(reduction.span, ty));
        }
    }
    None
}

/// Gives an obstacle to each loop that touches a buffer before or after another touch of it, if
/// one of the two writes. `touches` are all those of one buffer.
fn find_conflicts(flow: &Cfg, touches: &[TouchAt], gangs: &mut [GangLoop]) {
    // One kind of fold in one block needs no order, however often it is repeated.
    let first = touches[0];
    let is_like_first = |at: &TouchAt| at.block == first.block && at.touch.kind == first.touch.kind;
    if matches!(first.touch.kind, TouchKind::Fold(_)) && touches.iter().all(is_like_first) {
        return;
    }

    let mut reads = SecondaryMap::<Block, Option<Touch>>::new();
    let mut writes = SecondaryMap::<Block, Option<Touch>>::new();
    for at in touches {
        let table = if at.touch.writes() { &mut writes } else { &mut reads };
        table[at.block] = Some(at.touch);
    }
    for direction in [Direction::Forward, Direction::Backward] {
        // A loop's write conflicts with any touch, and its read with a write.
        let any_touch = reaching(flow, touches.iter(), direction);
        let any_write = reaching(flow, touches.iter().filter(|at| at.touch.writes()), direction);
        for gang in gangs.iter_mut() {
            let header = gang.header;
            gang.obstacle = gang
                .obstacle
                .or_else(|| Some(conflict(header, writes[header]?, any_touch[header]?)))
                .or_else(|| Some(conflict(header, reads[header]?, any_write[header]?)));
        }
    }
}

/// Describes the conflict between a touch inside the loop with this header and another touch.
fn conflict(header: Block, inside: Touch, other: TouchAt) -> Obstacle {
    let buffer = inside.buffer;
    if other.block == header {
        // The loop can follow itself only if a sequential loop around it repeats it.
        let write = if inside.writes() { inside.span } else { other.touch.span };
        Obstacle::Repeated { buffer, write }
    } else {
        Obstacle::Crossing { buffer, inside: inside.span, outside: other.touch.span }
    }
}

/// Whether edges are followed to their targets or to their sources.
#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}

/// For each block, one of the touches that reach it by one edge or more.
fn reaching<'a>(
    flow: &Cfg,
    touches: impl Iterator<Item = &'a TouchAt>,
    direction: Direction,
) -> SecondaryMap<Block, Option<TouchAt>> {
    let mut reached = SecondaryMap::<Block, Option<TouchAt>>::new();
    let mut work: Vec<(Block, TouchAt)> = touches.map(|&at| (at.block, at)).collect();
    while let Some((block, touch)) = work.pop() {
        let neighbours = match direction {
            Direction::Forward => flow.successors(block),
            Direction::Backward => flow.predecessors(block),
        };
        for &next in neighbours {
            if reached[next].is_none() {
                reached[next] = Some(touch);
                work.push((next, touch));
            }
        }
    }
    reached
}

/// What a kernel does, as seen from outside its divided loops.
struct Survey {
    /// Its touches of the buffers that it may write.
    touches: Vec<TouchAt>,
    /// What keeps its workgroups from all computing the same values outside the loops. That stands
    /// in the way of every `gang` loop.
    common_obstacle: Option<Obstacle>,
}

impl Survey {
    fn new(module: &Module, function: &Function, tree: &Tree, summaries: &Summaries) -> Self {
        let mut touches = Vec::new();
        let mut exits = EntitySet::new();
        // The loops that every workgroup runs in full: the reduction that makes it so, and effects.
        let mut repeated = Vec::new();
        for par_loop in tree.outermost() {
            let effects = effects_with_exit(module, function, par_loop);
            exits.insert(par_loop.parts.exit);
            let block = par_loop.parts.header;
            touches.extend(effects.touches.iter().map(|&touch| TouchAt { block, touch }));
            if let Some(reduction) = par_loop.local_reduction
                && par_loop.is_repeated_by_gangs()
            {
                repeated.push((reduction.span, effects));
            }
        }

        // The effects of the code that every workgroup runs.
        let mut everywhere = Effects::default();
        let mut obstacle = None;
        let seeds = tree.outermost_seeds();
        for block in tree.blocks() {
            if tree.context(block).is_some() || exits.contains(block) {
                continue;
            }
            for &value in &function.blocks[block].insts {
                // A seed belongs to the fold of its loop, which has been counted.
                if seeds.contains_key(&value) {
                    continue;
                }
                let inst = &function[value];
                let is_used = tree.used.contains(value);
                if let Some(touch) = Touch::of(module, inst, is_used) {
                    touches.push(TouchAt { block, touch });
                }
                everywhere.include(module, summaries, inst, is_used);
                if is_used && matches!(inst.op, Op::Atomic(..)) {
                    obstacle.get_or_insert(Obstacle::AtomicResult(inst.span));
                }
            }
        }
        for (reduction, effects) in repeated {
            if let Some(effect) = effects.first_side_effect {
                obstacle.get_or_insert(Obstacle::OtherReduction { reduction, effect });
            }
            everywhere.absorb(&effects);
        }
        let common_obstacle = obstacle.or_else(|| read_of_written_buffer(&everywhere, &touches));
        Self { touches, common_obstacle }
    }
}

/// The effects of a loop's body, and of the folds into buffers at its exit.
fn effects_with_exit(module: &Module, function: &Function, par_loop: &ParLoop) -> Effects {
    let mut effects = par_loop.effects.clone();
    for fold in BufferFold::all_in(&function.blocks[par_loop.parts.exit].insts) {
        if let Some(store) = Touch::of(module, &function[fold.store], false)
            && let Op::Prim(prim) = function[fold.update].op
        {
            effects.add(Touch { kind: TouchKind::Fold(prim), ..store });
            effects.first_side_effect.get_or_insert(store.span);
        }
    }
    effects
}

/// Finds a read that every workgroup makes, of a buffer that one of the kernel's `touches` writes.
/// Some workgroups could read it before the write, and others after.
fn read_of_written_buffer(everywhere: &Effects, touches: &[TouchAt]) -> Option<Obstacle> {
    let mut whole_kernel = Effects::default();
    for at in touches {
        whole_kernel.add(at.touch);
    }
    let mut reads = everywhere.touches.iter().filter(|touch| !touch.writes());
    reads.find_map(|&Touch { buffer, span: read, .. }| {
        Some(Obstacle::Read { buffer, read, write: whole_kernel.first_write(buffer)? })
    })
}
