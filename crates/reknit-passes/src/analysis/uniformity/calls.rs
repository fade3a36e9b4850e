//! Carries the analysis across calls.
//!
//! What varies in a helper depends on what it is given: `f(0)` may be uniform where
//! `f(local_index())` is not. So a helper is analysed once for each [`Pattern`] of varying inputs,
//! and the resulting [`Summary`] serves all calls with that pattern. When an analysis comes to a
//! call that has no summary yet, it waits on a stack while the callee is analysed.

use std::collections::BTreeMap;
use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::{Func, Kernel, Module, Op, Prim, Space, Span, Var};
use rustc_hash::FxHashMap;

use super::function_index::FunctionIndex;
use super::parts::{PartLayout, PartSet};
use super::spread::Propagation;
use super::why::{Input, STEPS_KEPT, Variation, Why};
use super::{Differences, DivergentBarrier, Level, sources};

/// A function gets this many exact patterns, and as many again in which each input varies as a
/// whole or not at all. In further calls all its inputs count as varying.
const MOST_PATTERNS: u32 = 256;

/// A barrier, with the calls that lead to it.
#[derive(Clone, Debug)]
pub(super) struct Route {
    pub barrier: Span,
    /// The outermost few of the calls, outermost first.
    pub calls: Vec<Span>,
}

/// A barrier behind a branch on a varying value.
#[derive(Clone)]
pub(super) struct BarrierFinding {
    pub route: Route,
    /// The branch's condition.
    pub branch: Span,
    /// Why that varies.
    pub why: Rc<Why>,
}

/// What a call with one pattern leads to.
#[derive(Default)]
pub(super) struct Summary {
    /// What varies in its result.
    pub result: Variation,
    /// The locals that vary when it returns.
    pub locals: BTreeMap<Var, Variation>,
    /// The barriers in it, or in its callees, that only some lanes may reach.
    pub findings: Vec<BarrierFinding>,
}

/// What holds for a function whatever it is given.
#[derive(Clone, Default)]
pub(super) struct FunctionFacts {
    /// A barrier that it may run.
    pub barrier: Option<Route>,
    /// The locals that it shares with other functions, each with the parts that it may write.
    pub locals: BTreeMap<Var, PartSet>,
    /// How many patterns have been analysed.
    patterns: u32,
    /// It is built for the first pattern.
    function_index: Option<Rc<FunctionIndex>>,
}

/// A function, and all that decides what varies in it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pattern {
    pub func: Func,
    /// The axes along which the kernel's workgroups have more than one lane.
    pub axes: PartSet,
    /// The inputs that vary, in order, each with the parts that do.
    pub inputs: Vec<(Input, PartSet)>,
}

/// The analysis of a whole module, for one level.
pub(super) struct Program<'a> {
    pub module: &'a Module,
    pub layout: PartLayout<'a>,
    /// The lanes that are compared.
    pub level: Level,
    /// Whether all that is read from a writable buffer counts as varying, as it does in WGSL.
    pub doubts_buffers: bool,
    /// A value whose first reason to vary is kept.
    pub watched: Option<(Func, reknit_ir::Value)>,
    pub why_watched_varies: std::cell::OnceCell<Rc<Why>>,
    pub facts: SecondaryMap<Func, FunctionFacts>,
    /// What differs in each function, over all its patterns so far.
    pub differences: SecondaryMap<Func, Differences>,
    summaries: FxHashMap<Pattern, Rc<Summary>>,
}

/// The local variables that more than one function names: those that are passed by reference.
fn shared_locals(module: &Module, functions: &[Func]) -> EntitySet<Var> {
    let mut first_users = SecondaryMap::<Var, Option<Func>>::new();
    let mut shared = EntitySet::new();
    for &func in functions {
        for var in module.functions[func].insts().filter_map(|inst| inst.op.var()) {
            let first_user = *first_users[var].get_or_insert(func);
            if first_user != func && module.vars[var].space == Space::Local {
                shared.insert(var);
            }
        }
    }
    shared
}

impl<'a> Program<'a> {
    /// Finds the facts of each function. No pattern is analysed yet.
    pub fn new(module: &'a Module, level: Level) -> Self {
        let layout = PartLayout::new(module);
        let callees_first = module.live_functions();
        let shared = shared_locals(module, &callees_first);
        let mut facts = SecondaryMap::<Func, FunctionFacts>::new();
        for func in callees_first {
            let function = &module.functions[func];
            let mut own = FunctionFacts::default();
            for inst in function.insts() {
                own.barrier = own.barrier.or_else(|| route(level, &facts, inst.op, inst.span));
                match inst.op {
                    Op::Call { callee, .. } => {
                        for (&var, &written) in &facts[callee].locals {
                            *own.locals.entry(var).or_default() |= written;
                        }
                    }
                    Op::Load(var) if shared.contains(var) => _ = own.locals.entry(var).or_default(),
                    Op::Store(var) if shared.contains(var) => {
                        let written = layout.window(function, var, inst).all();
                        *own.locals.entry(var).or_default() |= written;
                    }
                    _ => {}
                }
            }
            facts[func] = own;
        }
        let differences = SecondaryMap::new();
        let summaries = FxHashMap::default();
        Self {
            module,
            layout,
            level,
            doubts_buffers: false,
            watched: None,
            why_watched_varies: Default::default(),
            facts,
            differences,
            summaries,
        }
    }

    /// The summary for a pattern, or else the pattern that must be analysed first.
    pub fn summary(&self, mut pattern: Pattern) -> Result<Rc<Summary>, Pattern> {
        let facts = &self.facts[pattern.func];
        // There may be exponentially many patterns, so past the limits they are made coarser.
        if facts.patterns >= MOST_PATTERNS && !self.summaries.contains_key(&pattern) {
            for (_, parts) in &mut pattern.inputs {
                *parts = PartSet::ALL;
            }
        }
        if facts.patterns >= 2 * MOST_PATTERNS && !self.summaries.contains_key(&pattern) {
            let params = (0..self.module.functions[pattern.func].params().len()).map(Input::Param);
            let locals = facts.locals.keys().copied().map(Input::Local);
            pattern.inputs = params.chain(locals).map(|input| (input, PartSet::ALL)).collect();
        }
        self.summaries.get(&pattern).cloned().ok_or(pattern)
    }

    /// Analyses a kernel's body. The analyses that wait for a callee's are kept on a stack.
    pub fn analyse(&mut self, kernel: &Kernel) -> Rc<Summary> {
        let axes = sources::long_axes(self.module, kernel);
        let mut waiting = Vec::new();
        let mut current = self.begin(Pattern { func: kernel.function, axes, inputs: Vec::new() });
        loop {
            if let Err(callee) = current.run(self) {
                waiting.push(std::mem::replace(&mut current, self.begin(callee)));
                continue;
            }
            let pattern = current.pattern.clone();
            let summary = Rc::new(current.finish(
                self.level,
                &self.facts,
                &mut self.differences[pattern.func],
            ));
            self.facts[pattern.func].patterns += 1;
            self.summaries.insert(pattern, summary.clone());
            let Some(caller) = waiting.pop() else { return summary };
            current = caller;
        }
    }

    /// Sets up the analysis of one pattern.
    fn begin(&mut self, pattern: Pattern) -> Propagation<'a> {
        let function = &self.module.functions[pattern.func];
        let cached = &mut self.facts[pattern.func].function_index;
        let build = || Rc::new(FunctionIndex::new(&self.layout, function));
        let function_index = cached.get_or_insert_with(build).clone();
        Propagation::new(self, function_index, pattern)
    }

    /// Analyses a kernel, and gives the barriers that only some of its lanes may reach.
    pub fn barriers(&mut self, kernel: &Kernel) -> Vec<DivergentBarrier> {
        let report = |BarrierFinding { route: Route { barrier, calls }, branch, why }| {
            DivergentBarrier { barrier, calls, branch, causes: why.causes() }
        };
        self.analyse(kernel).findings.iter().cloned().map(report).collect()
    }
}

/// Whether all the lanes of a level must run an operation together.
pub(super) fn needs_all_lanes(op: Op, level: Level) -> bool {
    match op {
        Op::Prim(Prim::Barrier) => level == Level::Workgroup,
        Op::Tile(_) | Op::TileAccess(..) => level == Level::Subgroup && op.is_convergent(),
        _ => false,
    }
}

/// The way from an instruction to a barrier that it may run. To a subgroup, an operation on a tile is the barrier.
pub(super) fn route(
    level: Level,
    facts: &SecondaryMap<Func, FunctionFacts>,
    op: Op,
    span: Span,
) -> Option<Route> {
    match op {
        _ if needs_all_lanes(op, level) => Some(Route { barrier: span, calls: Vec::new() }),
        Op::Call { callee, .. } => facts[callee].barrier.as_ref().map(|inner| Route {
            barrier: inner.barrier,
            calls: [span].into_iter().chain(inner.calls.iter().copied()).take(STEPS_KEPT).collect(),
        }),
        _ => None,
    }
}
