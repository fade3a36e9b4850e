//! Finds the loops whose results lavapipe 22.3 and SwiftShader lose.
//!
//! Such a driver keeps only phis apart by lane. It computes every other value again in each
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
//! A local variable is no safer than a value, since the driver turns it into values first, after it
//! has inlined the helpers.
//!
//! A loop with a result that is not safe gets an [idle exit](reknit_cfg::Listing::with_idle_exits).

use std::cell::LazyCell;

use reknit_cfg::{Block, Cfg, Dominators, Loop, LoopKind, Regions};
use reknit_ir::{
    Function, Group, Homes, Inst, Module, Op, Prim, Space, Terminator, Type, TypeData, Types, Value,
};

/// What one walk over the function finds out about a loop.
#[derive(Clone, Default)]
struct LoopSummary {
    /// Whether all lanes of a workgroup leave together, as they must if it holds a barrier.
    has_barrier: bool,
    /// Whether an exit may set the structurizer's label and `break` on that later, which makes
    /// the label one of the loop's results.
    exits_by_label: bool,
    /// The values that it defines and that are used outside it, once for each use.
    results: Vec<LoopResult>,
}

/// A value that is defined in a loop and used outside it, or an instruction that may leave one in a
/// local variable.
#[derive(Clone, Copy)]
struct LoopResult {
    value: Value,
    /// The block that defines it.
    home: Block,
}

/// Whether the block ends in a switch with more than two edges.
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

/// Whether an instruction may write a part of a local variable that a driver can turn into a value.
fn may_assign_local(module: &Module, function: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Store(var) if module.vars[var].space == Space::Local => {
            let (path, _) = inst.path();
            path.iter().all(|&index| function.as_const(index).is_some())
        }
        Op::Call { .. } => true,
        _ => false,
    }
}

/// The summary of each loop, by its number.
fn summarize(
    module: &Module,
    function: &Function,
    homes: &Homes,
    cfg: &Cfg,
    regions: &Regions,
) -> Vec<LoopSummary> {
    let mut summaries = vec![LoopSummary::default(); regions.iter().len()];
    for &block in cfg.order() {
        let data = &function.blocks[block];
        if regions.innermost(block).is_some() {
            let has_barrier = cfg.is_convergent(block)
                && data.insts.iter().any(|&inst| function[inst].op == Op::Prim(Prim::Barrier));
            let assignment = data
                .insts
                .iter()
                .find(|&&inst| may_assign_local(module, function, &function[inst]));
            for id in regions.around(block) {
                if let Some(&value) = assignment {
                    summaries[id.index()].results.push(LoopResult { value, home: block });
                }
                summaries[id.index()].has_barrier |= has_barrier;
                // A switch cannot `break` from the loop directly. A block that is in the region but
                // not in the loop itself is on an exit path.
                summaries[id.index()].exits_by_label |=
                    is_switch(function, block) || !regions.loops().contains(id, block);
            }
        }
        let mut note = |value: Value, user: Block| {
            let Some(home) = homes[value].expand().filter(|&home| home != user) else { return };
            // The value is a result of each loop that is around its definition and not this use.
            for id in regions.around(home).take_while(|&id| !regions.contains(id, user)) {
                summaries[id.index()].results.push(LoopResult { value, home });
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
    summaries
}

/// For each loop, by its number, whether it may lose a result.
pub fn find(
    module: &Module,
    function: &Function,
    homes: &Homes,
    cfg: &Cfg,
    regions: &Regions,
) -> Vec<bool> {
    if regions.iter().len() == 0 {
        return Vec::new();
    }
    let summaries = summarize(module, function, homes, cfg, regions);
    let exits = regions.exits(cfg);
    let dominators = LazyCell::new(|| Dominators::new(cfg));
    let dominators = || &*dominators;
    let is_fragile = |id: Loop| {
        let summary = &summaries[id.index()];
        let exits = &exits[id.index()];
        // Nothing is lost if all lanes leave together, or if none ever leaves.
        if summary.has_barrier || exits.is_empty() {
            return false;
        }
        let (first_exit, _) = exits[0];
        let check = LoopCheck {
            types: &module.types,
            function,
            homes,
            cfg,
            regions,
            dominators: &dominators,
            id,
            header: regions.header(id),
            exits,
            first_exit,
        };
        check.may_lose_result(summary)
    };
    regions.iter().map(is_fragile).collect()
}

/// One loop that has an exit, and the function around it.
struct LoopCheck<'a, 'd> {
    types: &'a Types,
    function: &'a Function,
    homes: &'a Homes,
    cfg: &'a Cfg,
    regions: &'a Regions,
    /// Gives the dominator tree, which is computed only if some loop needs it.
    dominators: &'a dyn Fn() -> &'d Dominators,
    id: Loop,
    header: Block,
    /// The edges that leave the loop.
    exits: &'a [(Block, Block)],
    /// The block from which the first of those edges leaves.
    first_exit: Block,
}

impl LoopCheck<'_, '_> {
    fn may_lose_result(&self, summary: &LoopSummary) -> bool {
        let has_early_break = self.has_early_break();
        // The label is a result like any other, and only an earlier `break` makes it safe.
        if summary.exits_by_label && !has_early_break {
            return true;
        }
        summary.results.iter().any(|&result| {
            let is_passed_by = has_early_break
                && result.home != self.first_exit
                && self.follows_first_exit(result.home);
            !is_passed_by && !self.is_kept_by_phi(result)
        })
    }

    fn is_natural(&self) -> bool {
        self.regions.kind(self.id) == LoopKind::Natural
    }

    /// Whether each iteration runs the first exit's block no later than this block of the loop.
    fn follows_first_exit(&self, block: Block) -> bool {
        self.first_exit == self.header || (self.dominators)().dominates(self.first_exit, block)
    }

    /// Whether the first exit is a `break` of its own, and comes before all the others. It must not
    /// be in an inner loop, on an exit path or under a switch.
    fn has_early_break(&self) -> bool {
        let mut up_to_header = std::iter::successors(Some(self.first_exit), |&block| {
            if block == self.header { None } else { (self.dominators)().parent(block) }
        });
        self.is_natural()
            && self.regions.loops().innermost(self.first_exit) == Some(self.id)
            && self.exits.iter().all(|&(from, _)| self.follows_first_exit(from))
            && up_to_header.all(|block| !is_switch(self.function, block))
    }

    /// Whether a phi of the header keeps a result apart by lane.
    fn is_kept_by_phi(&self, LoopResult { value, home }: LoopResult) -> bool {
        let inst = &self.function[value];
        match inst.op {
            Op::Param if home == self.header && self.is_natural() => {
                !holds_vector(self.types, inst.ty) || self.leaves_before_update(value)
            }
            // A counter's next value shares the counter's place, or else can be computed again.
            Op::Prim(prim) if prim.group() == Group::Operator && inst.ty.components() == 1 => {
                let mut inner = inst.args.iter().filter(|&&arg| self.is_defined_inside(arg));
                inner.all(|&arg| self.all_next_values(arg, |next| next == value))
            }
            _ => false,
        }
    }

    fn is_defined_inside(&self, value: Value) -> bool {
        self.homes[value].expand().is_some_and(|home| self.regions.contains(self.id, home))
    }

    /// Whether lanes leave before anything but the header has run, and that only reads `param`.
    fn leaves_before_update(&self, param: Value) -> bool {
        let is_computed_later = |next: Value| {
            self.homes[next] != self.header.into() && self.function[next].op != Op::Param
        };
        self.exits.iter().all(|&(from, _)| from == self.header)
            && self.all_next_values(param, is_computed_later)
    }

    /// Whether `param` is a parameter of the header, and `holds` is true of each value that a back
    /// edge passes for it.
    fn all_next_values(&self, param: Value, holds: impl Fn(Value) -> bool) -> bool {
        let params = &self.function.blocks[self.header].params;
        let Some(index) = params.iter().position(|&other| other == param) else { return false };
        let predecessors = self.cfg.predecessors(self.header).iter();
        let latches = predecessors.filter(|&&from| self.regions.contains(self.id, from));
        let edges = latches.flat_map(|&from| self.function.blocks[from].terminator.edges());
        edges.filter(|edge| edge.target == self.header).all(|edge| holds(edge.args[index]))
    }
}
