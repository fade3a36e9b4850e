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
//!
//! A phi of the header is safe only if it is a scalar. The driver turns it into a choice between
//! the old value and the next, which it may then make by component, and those are no phis. A lane
//! that got its next value before it left ends up with that.
//!
//! A loop with a result that is not safe gets an [idle exit](reknit_cfg::Listing::with_idle_exits).

use std::cell::LazyCell;

use reknit_cfg::{Block, Cfg, Dominators, Loop, LoopKind, Regions};
use reknit_ir::{Function, Group, Homes, Op, Prim, Terminator, Type, TypeData, Types, Value};

#[derive(Clone, Default)]
struct Facts {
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

fn holds_vector(types: &Types, ty: Type) -> bool {
    match &types[ty] {
        TypeData::Vector(..) => true,
        TypeData::Array(element, _) => holds_vector(types, *element),
        _ => types.members(ty).any(|member| holds_vector(types, member)),
    }
}

fn gather(function: &Function, homes: &Homes, cfg: &Cfg, regions: &Regions) -> Vec<Facts> {
    let mut facts = vec![Facts::default(); regions.iter().len()];
    for &block in cfg.order() {
        let data = &function.blocks[block];
        if regions.innermost(block).is_some() {
            let has_barrier = cfg.is_convergent(block)
                && data.insts.iter().any(|&inst| function[inst].op == Op::Prim(Prim::Barrier));
            for id in regions.around(block) {
                facts[id.index()].has_barrier |= has_barrier;
                facts[id.index()].exits_by_label |=
                    is_switch(function, block) || !regions.loops().contains(id, block);
            }
        }
        let mut note = |value: Value, user: Block| {
            let Some(home) = homes[value].expand().filter(|&home| home != user) else { return };
            let left = regions.around(home).take_while(|&id| !regions.contains(id, user));
            for id in left {
                facts[id.index()].results.push((value, home));
            }
        };
        for &inst in &data.insts {
            for &value in &function[inst].args {
                note(value, block);
            }
        }
        if let Some(value) = data.terminator.operand() {
            note(value, block);
        }
        for edge in data.terminator.edges() {
            for &value in &edge.args {
                note(value, edge.target);
            }
        }
    }
    facts
}

/// Whether each loop may lose a result.
pub fn find(
    types: &Types,
    function: &Function,
    homes: &Homes,
    cfg: &Cfg,
    regions: &Regions,
) -> Vec<bool> {
    if regions.iter().len() == 0 {
        return Vec::new();
    }
    let facts = gather(function, homes, cfg, regions);
    let all_exits = regions.exits(cfg);
    let dominators = LazyCell::new(|| Dominators::new(cfg));
    let is_fragile = |id: Loop| {
        let (facts, exits, header) =
            (&facts[id.index()], &all_exits[id.index()], regions.header(id));
        if facts.has_barrier {
            return false;
        }
        let Some(&(first, _)) = exits.first() else { return false };
        let is_natural = regions.kind(id) == LoopKind::Natural;
        let follows = |block: Block| first == header || dominators.dominates(first, block);
        let mut above = std::iter::successors(Some(first), |&block| {
            (block != header).then(|| dominators.parent(block)).flatten()
        });
        // Whether the first exit is a `break` of its own, and comes before all the others.
        let shields = is_natural
            && regions.loops().innermost(first) == Some(id)
            && exits.iter().all(|exit| follows(exit.0))
            && above.all(|block| !is_switch(function, block));

        let params = &function.blocks[header].params;
        // What the back edges pass for a parameter.
        let nexts = |param: Value| {
            let index = params.iter().position(|&other| other == param);
            let latches =
                cfg.predecessors(header).iter().filter(|&&from| regions.contains(id, from));
            let edges = latches.flat_map(|&from| function.blocks[from].terminator.edges());
            let edges = edges.filter(move |edge| edge.target == header);
            index.map(|index| edges.map(move |edge| edge.args[index]))
        };
        let is_inside =
            |value: &Value| homes[*value].expand().is_some_and(|home| regions.contains(id, home));
        // Whether lanes leave before anything but the header has run, and that only reads `param`.
        let leaves_early = |param: Value| {
            let is_later = |next: Value| homes[next] != header.into();
            exits.iter().all(|exit| exit.0 == header)
                && nexts(param).is_some_and(|mut nexts| {
                    nexts.all(|next| is_later(next) && function[next].op != Op::Param)
                })
        };
        let is_safe = |&(value, home): &(Value, Block)| {
            let ty = function[value].ty;
            if shields && home != first && follows(home) {
                return true;
            }
            match function[value].op {
                Op::Param if home == header && is_natural => {
                    !holds_vector(types, ty) || leaves_early(value)
                }
                // A counter's next value shares the counter's place, or else can be computed again.
                Op::Prim(prim) if prim.group() == Group::Operator && ty.components() == 1 => {
                    let mut inner = function[value].args.iter().copied().filter(is_inside);
                    inner.all(|arg| nexts(arg).is_some_and(|mut all| all.all(|next| next == value)))
                }
                _ => false,
            }
        };
        !shields && facts.exits_by_label || !facts.results.iter().all(is_safe)
    };
    regions.iter().map(is_fragile).collect()
}
