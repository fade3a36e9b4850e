//! Which values and blocks are the same for all lanes of a workgroup, or of a subgroup.
//!
//! A block is *divergent* if it is control dependent on a branch on a varying value. A value is
//! *varying* if it comes from a source that differs between lanes, is computed from a varying
//! value or in a divergent block, or is a parameter that divergent edges give different values.
//! That covers values which leave a loop in different iterations, since such a loop is divergent.
//! The components of a vector and the fields of a struct are judged one by one. Each helper
//! is analysed once for each pattern of varying arguments.
//!
//! The outline is Karrenberg and Hack's ("Whole-Function Vectorization", 2011); control dependence
//! is as Ferrante, Ottenstein and Warren define it (1987).

mod calls;
mod control;
mod origins;
mod parts;
mod shape;
mod sources;
mod spread;
mod why;

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_cfg::Block;
use reknit_ir::{Func, Module, Op, Prim, Span, Value};

use self::calls::Program;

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
    /// The condition at which lanes part.
    pub branch: Span,
    /// Why that differs between lanes: the last steps, backwards, and then the source.
    pub causes: Vec<(Span, Cause)>,
}

/// Finds the barriers that lanes may reach apart: one for each branch at fault.
pub fn divergent_barriers(module: &Module) -> Vec<DivergentBarrier> {
    let is_barrier = |inst: &reknit_ir::Inst| inst.op == Op::Prim(Prim::Barrier);
    if !module.functions.values().any(|function| function.values.values().any(is_barrier)) {
        return Vec::new();
    }
    let mut program = Program::new(module, Level::Workgroup);
    let mut found: Vec<_> =
        module.kernels.iter().flat_map(|kernel| program.barriers(kernel)).collect();
    found.sort_by_key(|each| each.branch);
    found.dedup_by_key(|each| each.branch);
    found
}

/// What differs between lanes in one function, in any call of it.
#[derive(Clone, Default)]
struct Differences {
    values: EntitySet<Value>,
    blocks: EntitySet<Block>,
    branches: EntitySet<Block>,
}

/// The level of everything in a module. In a helper it is the worst over all calls, and control
/// is measured from the helper's entry.
pub struct Uniformity([SecondaryMap<Func, Differences>; 2]);

impl Uniformity {
    /// Analyses the functions that the kernels reach.
    pub fn new(module: &Module) -> Self {
        Self([Level::Workgroup, Level::Subgroup].map(|level| {
            let mut program = Program::new(module, level);
            for kernel in &module.kernels {
                program.analyse(kernel);
            }
            program.differences
        }))
    }

    fn level(&self, func: Func, differs: impl Fn(&Differences) -> bool) -> Level {
        match self.0.each_ref().map(|all| differs(&all[func])) {
            [false, _] => Level::Workgroup,
            [true, false] => Level::Subgroup,
            [true, true] => Level::Varying,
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
