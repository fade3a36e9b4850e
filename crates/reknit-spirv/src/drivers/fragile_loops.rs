//! Finds the loops whose results lavapipe 22.3 loses.
//!
//! That driver keeps only phis apart by lane. It computes every other value again in each
//! iteration, also for the lanes that have left. So in
//!
//! ```text
//! loop { v = data[i]; if v > x { break; } i += 1; }  out = v;
//! ```
//!
//! a lane that left early finds in `v` what the last iteration made of it. Arithmetic suffers as
//! loads do, since its operands may have moved on.
//!
//! A value is safe if an earlier `break` passes it by, as the test of a `for` or a `while` does:
//! it then leaves through a phi that the driver cannot fold away.

use cranelift_entity::SecondaryMap;
use reknit_cfg::{Block, Cfg, Dominators, Loop, LoopKind, Regions};
use reknit_ir::{Function, Group, Op, Prim, Terminator, Value};

/// A larger loop stays as it is, since rewriting it can take room in the square of its size.
const MOST_BLOCKS: u32 = 500;

#[derive(Clone, Default)]
struct Facts {
    blocks: u32,
    /// Whether all lanes of a workgroup leave together, as they must if it holds a barrier.
    has_barrier: bool,
    /// Whether an exit may set the structurizer's label and `break` on that later, which makes
    /// the label one of the loop's results.
    exits_by_label: bool,
    /// The values that it defines and that are used outside it, each with its block.
    results: Vec<(Value, Block)>,
}

fn is_switch(function: &Function, block: Block) -> bool {
    matches!(&function.blocks[block].terminator, Terminator::Switch(switch) if switch.edges.len() > 2)
}

pub(super) fn find(function: &Function, cfg: &Cfg, regions: &Regions) -> Vec<Loop> {
    let mut facts = vec![Facts::default(); regions.iter().len()];
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    homes.resize(function.values.len());
    for &block in cfg.order() {
        let data = &function.blocks[block];
        if regions.innermost(block).is_some() {
            data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
            let has_barrier =
                data.insts.iter().any(|&inst| function[inst].op == Op::Prim(Prim::Barrier));
            for id in regions.around(block) {
                facts[id.index()].blocks += 1;
                facts[id.index()].has_barrier |= has_barrier;
                facts[id.index()].exits_by_label |=
                    is_switch(function, block) || !regions.loops().contains(id, block);
            }
        }
        let args = data.insts.iter().flat_map(|&inst| function[inst].args.iter().copied());
        let passed = data
            .terminator
            .edges()
            .iter()
            .flat_map(|edge| edge.args.iter().map(|&arg| (arg, edge.target)));
        for (value, user) in
            args.chain(data.terminator.operand()).map(|value| (value, block)).chain(passed)
        {
            let Some(home) =
                homes[value].filter(|&home| regions.innermost(home) != regions.innermost(user))
            else {
                continue;
            };
            let left = regions.around(home).take_while(|&id| !regions.contains(id, user));
            left.for_each(|id| facts[id.index()].results.push((value, home)));
        }
    }

    let exits = regions.exits(cfg);
    let dominators = std::cell::LazyCell::new(|| Dominators::new(cfg));
    let is_fragile = |&id: &Loop| {
        let (facts, header) = (&facts[id.index()], regions.header(id));
        let Some(&(first, _)) =
            exits[id.index()].first().filter(|_| !facts.has_barrier && facts.blocks <= MOST_BLOCKS)
        else {
            return false;
        };
        let follows = |block: Block| first == header || dominators.dominates(first, block);
        let above = std::iter::successors(Some(first), |&block| {
            (block != header).then(|| dominators.parent(block)).flatten()
        });
        // Whether the first exit is a `break` of its own, and comes before all the others.
        let shields = regions.kind(id) == LoopKind::Natural
            && regions.loops().innermost(first) == Some(id)
            && exits[id.index()].iter().all(|exit| follows(exit.0))
            && { above }.all(|block| !is_switch(function, block));
        let is_inside =
            |value: &Value| homes[*value].is_some_and(|home| regions.contains(id, home));
        let is_safe = |&(value, home): &(Value, Block)| {
            let params = &function.blocks[header].params;
            let mut inner = function[value].args.iter().copied().filter(is_inside);
            shields && home != first && follows(home)
                || home == header && function[value].op == Op::Param && regions.kind(id) == LoopKind::Natural
                // A counter's next value shares the counter's place, or else can be computed again.
                || matches!(function[value].op, Op::Prim(prim) if prim.group() == Group::Operator)
                    && inner.all(|arg| params.iter().position(|&param| param == arg).is_some_and(|index| {
                        let latches = cfg.predecessors(header).iter().filter(|&&from| regions.contains(id, from));
                        let mut edges = latches.flat_map(|&from| function.blocks[from].terminator.edges());
                        edges.all(|edge| edge.target != header || edge.args[index] == value)
                    }))
        };
        !shields && facts.exits_by_label || !facts.results.iter().all(is_safe)
    };
    regions.iter().filter(is_fragile).collect()
}
