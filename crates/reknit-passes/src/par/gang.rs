//! Finds the `gang` loops that would need one workgroup to wait for another.

use cranelift_entity::SecondaryMap;
use reknit_cfg::Cfg;
use reknit_ir::{Block, Function, Module, Op, Type};

use super::effects::{Effects, Kind, Summaries, Touch};
use super::tree::{Id, Node, Tree};
use super::{Level, Obstacle};

/// A touch outside all divided loops, or one by such a loop, which then counts at its header.
type Event = (Block, Touch);

pub fn obstacles(
    module: &Module,
    function: &Function,
    tree: &Tree,
    summaries: &Summaries,
) -> Vec<(Id, Obstacle)> {
    let gangs: Vec<_> = tree.divided().filter(|(_, node)| node.levels.has(Level::Gang)).collect();
    if gangs.is_empty() {
        return Vec::new();
    }
    let (events, common) = survey(module, function, tree, summaries);
    let mut found: Vec<_> = gangs.iter().map(|(_, node)| reduction(function, node)).collect();

    let (flow, mut events) = (tree.flow(), events);
    events.sort_by_key(|event| event.1.buffer);
    for events in events.chunk_by(|a, b| a.1.buffer == b.1.buffer) {
        let (at, first) = events[0];
        let is_one_fold = events.iter().all(|event| (event.0, event.1.kind) == (at, first.kind));
        if is_one_fold && matches!(first.kind, Kind::Fold(_)) {
            continue;
        }
        let mut own = SecondaryMap::<Block, [Option<Touch>; 2]>::new();
        for &(block, touch) in events {
            own[block][usize::from(touch.writes())] = Some(touch);
        }
        // A read must not meet a write, and a write must meet nothing.
        for (writes, forward) in [(true, true), (false, true), (true, false), (false, false)] {
            let met =
                spread(&flow, events.iter().filter(|event| writes || event.1.writes()), forward);
            for ((_, node), found) in gangs.iter().zip(&mut found) {
                let header = node.parts.header;
                let (Some(inside), Some((block, other))) =
                    (own[header][usize::from(writes)], met[header])
                else {
                    continue;
                };
                let (buffer, write) =
                    (inside.buffer, if writes { inside.span } else { other.span });
                found.get_or_insert(match block == header {
                    true => Obstacle::Repeated { buffer, write },
                    false => {
                        Obstacle::Crossing { buffer, inside: inside.span, outside: other.span }
                    }
                });
            }
        }
    }
    gangs.iter().zip(found).filter_map(|(gang, found)| Some((gang.0, found.or(common)?))).collect()
}

fn reduction(function: &Function, node: &Node) -> Option<Obstacle> {
    let local = node.local_reduction.map(|reduction| Obstacle::LocalReduction(reduction.span));
    let partials = &function.blocks[node.parts.header].params[2..];
    let mut types = node
        .mark
        .reductions
        .iter()
        .zip(partials)
        .map(|(each, &partial)| (each.span, function[partial].ty));
    let wide = types.find(|each| ![Type::I32, Type::U32, Type::F32].contains(&each.1));
    local.or(wide.map(|(span, ty)| Obstacle::WideReduction(span, ty)))
}

/// The events of a kernel, and what keeps its workgroups from all computing the same values.
fn survey(
    module: &Module,
    function: &Function,
    tree: &Tree,
    summaries: &Summaries,
) -> (Vec<Event>, Option<Obstacle>) {
    let (mut events, mut exits, mut repeated) = (Vec::new(), SecondaryMap::new(), Vec::new());
    for (_, node) in tree.divided().filter(|(_, node)| node.context.is_none()) {
        let mut effects = node.effects.clone();
        for fold in function.blocks[node.parts.exit].insts.chunks(3) {
            let (Some(touch), Op::Prim(prim)) =
                (Touch::of(module, &function[fold[2]], false), function[fold[1]].op)
            else {
                continue;
            };
            effects.add(Touch { kind: Kind::Fold(prim), ..touch });
            effects.first_act.get_or_insert(touch.span);
        }
        exits[node.parts.exit] = true;
        events.extend(effects.touches.iter().map(|&touch| (node.parts.header, touch)));
        if let Some(reduction) = node.local_reduction
            && node.is_repeated_by_gangs()
        {
            repeated.push((reduction.span, effects));
        }
    }

    let (mut everywhere, mut obstacle) = (Effects::default(), None);
    // A seed belongs to the fold of its loop, which has been counted.
    let seeds = tree.outermost_seeds();
    for block in tree.blocks().filter(|&block| tree.context(block).is_none() && !exits[block]) {
        for &value in function.blocks[block].insts.iter().filter(|value| !seeds.contains_key(value))
        {
            let (inst, is_used) = (&function[value], tree.used.contains(value));
            events.extend(Touch::of(module, inst, is_used).map(|touch| (block, touch)));
            everywhere.include(module, summaries, inst, is_used);
            if is_used && matches!(inst.op, Op::Atomic(..)) {
                obstacle.get_or_insert(Obstacle::AtomicResult(inst.span));
            }
        }
    }
    for (reduction, effects) in repeated {
        obstacle = obstacle
            .or(effects.first_act.map(|effect| Obstacle::OtherReduction { reduction, effect }));
        everywhere.absorb(&effects);
    }
    let mut all = Effects::default();
    for event in &events {
        all.add(event.1);
    }
    let mut reads = everywhere.touches.iter().filter(|touch| !touch.writes());
    let read = reads.find_map(|&Touch { buffer, span: read, .. }| {
        Some(Obstacle::Read { buffer, read, write: all.write(buffer)? })
    });
    (events, obstacle.or(read))
}

/// For each block, one of the events that can come before it, or else after it.
fn spread<'a>(
    flow: &Cfg,
    events: impl Iterator<Item = &'a Event>,
    forward: bool,
) -> SecondaryMap<Block, Option<Event>> {
    let mut met = SecondaryMap::<Block, Option<Event>>::new();
    let mut work: Vec<(Block, Event)> = events.map(|&event| (event.0, event)).collect();
    while let Some((block, event)) = work.pop() {
        for &next in if forward { flow.successors(block) } else { flow.predecessors(block) } {
            if met[next].is_none() {
                met[next] = Some(event);
                work.push((next, event));
            }
        }
    }
    met
}
