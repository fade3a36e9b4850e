//! Which values and blocks are the same for all lanes of a workgroup, or of a subgroup.
//!
//! A block is *divergent* if it is control dependent on a branch on a varying value. A value is
//! *varying* if it comes from a source that differs between lanes, is computed from a varying
//! value or in a divergent block, or is a parameter that divergent edges give different values.
//! That covers values which leave a loop in different iterations, since such a loop is divergent.
//! The components of a vector and the fields of a struct are judged one by one. Each helper
//! is analysed once for each pattern of varying arguments.
//!
//! | file | holds |
//! |---|---|
//! | `sources` | the operations at which differences between lanes begin and end |
//! | `spread` | the worklist that follows them through one function |
//! | `calls` | the summaries that carry them across calls |
//! | `control`, `function_index` | control dependence, and the users of each value |
//! | `parts`, `origins` | the parts of a value, and where each was made |
//! | `why` | the reasons that an error shows |
//!
//! The outline is Karrenberg and Hack's ("Whole-Function Vectorization", 2011); control dependence
//! is as Ferrante, Ottenstein and Warren define it (1987).

mod calls;
mod control;
mod function_index;
mod origins;
mod parts;
mod sources;
mod spread;
mod why;

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_cfg::Block;
use reknit_ir::{Func, Module, Op, Prim, Span, Value};

use self::calls::Program;
pub use self::control::deciding_branches;

/// The lanes among which something is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// All lanes of a workgroup.
    Workgroup,
    /// All lanes of a subgroup.
    Subgroup,
    /// It may differ from lane to lane.
    Varying,
}

/// A step by which a difference between lanes spreads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// This operation makes it.
    Source(Op),
    /// Lanes go different ways at this branch, and so assign different values.
    Branch,
    /// It is stored to a local here.
    Store,
    /// It is passed to this call.
    Call,
}

/// A barrier that some lanes of a workgroup may reach without the others.
#[derive(Clone, Debug)]
pub struct DivergentBarrier {
    /// The barrier.
    pub barrier: Span,
    /// The calls that lead from the branch to the barrier, outermost first.
    pub calls: Vec<Span>,
    /// The condition of the branch at which lanes go different ways.
    pub branch: Span,
    /// Why that differs between lanes: the last steps, backwards, and then the source.
    pub causes: Vec<(Span, Cause)>,
}

/// Finds the barriers that only some lanes of a workgroup may reach: one for each branch at fault.
pub fn divergent_barriers(module: &Module) -> Vec<DivergentBarrier> {
    find_barriers(module, Level::Workgroup, false)
}

/// The same for the operations on tiles that only some lanes of a subgroup may reach.
pub fn divergent_tile_operations(module: &Module) -> Vec<DivergentBarrier> {
    find_barriers(module, Level::Subgroup, false)
}

/// The same, if all that is read from a writable buffer counts as varying.
pub fn barriers_decided_by_buffers(module: &Module) -> Vec<DivergentBarrier> {
    find_barriers(module, Level::Workgroup, true)
}

/// Why a value differs among the lanes of a workgroup, as [`DivergentBarrier::causes`] has it. There is no source if
/// that is a parameter of its function.
pub fn why_value_varies(module: &Module, func: Func, value: Value) -> Vec<(Span, Cause)> {
    let mut program = Program::new(module, Level::Workgroup);
    program.watched = Some((func, value));
    for kernel in &module.kernels {
        program.analyse(kernel);
    }
    program.why_watched_varies.get().map_or(Vec::new(), |why| why.causes())
}

/// The functions that may run a barrier, themselves or through a call.
pub fn waiting_functions(module: &Module) -> EntitySet<Func> {
    let mut waiting = EntitySet::new();
    for func in module.live_functions() {
        if module.functions[func].insts().any(|inst| may_wait(inst.op, &waiting)) {
            waiting.insert(func);
        }
    }
    waiting
}

/// Whether an operation is a barrier, or a call of one of the [`waiting_functions`].
pub fn may_wait(op: Op, waiting: &EntitySet<Func>) -> bool {
    op == Op::Prim(Prim::Barrier)
        || matches!(op, Op::Call { callee, .. } if waiting.contains(callee))
}

fn find_barriers(module: &Module, level: Level, doubts_buffers: bool) -> Vec<DivergentBarrier> {
    let is_barrier = |inst: &reknit_ir::Inst| calls::needs_all_lanes(inst.op, level);
    if !module.functions.values().any(|function| function.values.values().any(is_barrier)) {
        return Vec::new();
    }
    let mut program = Program::new(module, level);
    program.doubts_buffers = doubts_buffers;
    let mut found: Vec<_> =
        module.kernels.iter().flat_map(|kernel| program.barriers(kernel)).collect();
    found.sort_by_key(|barrier| barrier.branch);
    found.dedup_by_key(|barrier| barrier.branch);
    found
}

/// What differs between lanes in one function, in any call of it.
#[derive(Clone, Default)]
struct Differences {
    /// The values of which some part varies.
    values: EntitySet<Value>,
    /// The blocks that only some lanes may reach.
    blocks: EntitySet<Block>,
    /// The blocks from which lanes may take different edges.
    branches: EntitySet<Block>,
}

/// The level of everything in a module. In a helper it is the worst over all calls, and control
/// is measured from the helper's entry.
pub struct Uniformity {
    /// What differs among the lanes of a workgroup.
    in_workgroup: SecondaryMap<Func, Differences>,
    /// What differs even among the lanes of a subgroup.
    in_subgroup: SecondaryMap<Func, Differences>,
}

impl Uniformity {
    /// Analyses the functions that the kernels reach.
    pub fn new(module: &Module) -> Self {
        let differences = |level| {
            let mut program = Program::new(module, level);
            for kernel in &module.kernels {
                program.analyse(kernel);
            }
            program.differences
        };
        Self {
            in_workgroup: differences(Level::Workgroup),
            in_subgroup: differences(Level::Subgroup),
        }
    }

    /// The largest set of lanes among which `differs` finds no difference.
    fn level(&self, func: Func, differs: impl Fn(&Differences) -> bool) -> Level {
        if !differs(&self.in_workgroup[func]) {
            Level::Workgroup
        } else if !differs(&self.in_subgroup[func]) {
            Level::Subgroup
        } else {
            Level::Varying
        }
    }

    /// The lanes that agree on all parts of a value.
    pub fn value(&self, func: Func, value: Value) -> Level {
        self.level(func, |found| found.values.contains(value))
    }

    /// The lanes that reach a block together.
    pub fn control(&self, func: Func, block: Block) -> Level {
        self.level(func, |found| found.blocks.contains(block))
    }

    /// The lanes that, having reached a block, take the same edge from it.
    pub fn branch(&self, func: Func, block: Block) -> Level {
        self.level(func, |found| found.branches.contains(block))
    }
}
