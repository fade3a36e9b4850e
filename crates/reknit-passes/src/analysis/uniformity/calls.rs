//! The analysis across calls: a summary for each function and each pattern of varying inputs.

use std::collections::BTreeMap;
use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::{Func, Kernel, Module, Op, Prim, Space, Span, Var};
use rustc_hash::FxHashMap;

use super::parts::{Anatomy, Parts};
use super::shape::Shape;
use super::spread::Spread;
use super::why::{Input, STEPS_KEPT, Variation, Why};
use super::{Differences, DivergentBarrier, Level, sources};

/// A function gets this many exact patterns, and as many again in which each input varies as a
/// whole or not at all. In further calls all its inputs count as varying.
const MOST_PATTERNS: u32 = 256;

/// A barrier, with the calls that lead to it.
#[derive(Clone, Debug)]
pub(super) struct Route {
    pub barrier: Span,
    pub calls: Vec<Span>,
}

/// A barrier behind a branch on a varying value.
#[derive(Clone)]
pub(super) struct Finding {
    pub route: Route,
    pub branch: Span,
    pub why: Rc<Why>,
}

/// What a call with one pattern leads to.
#[derive(Default)]
pub(super) struct Summary {
    pub result: Variation,
    /// The locals that vary when it returns.
    pub locals: BTreeMap<Var, Variation>,
    pub findings: Vec<Finding>,
}

/// What holds for a function whatever it is given.
#[derive(Clone, Default)]
pub(super) struct Facts {
    /// A barrier that it may run.
    pub barrier: Option<Route>,
    /// The locals that it shares with other functions, each with the parts that it may write.
    pub locals: BTreeMap<Var, Parts>,
    /// How many patterns have been analysed.
    patterns: u32,
    shape: Option<Rc<Shape>>,
}

/// A function, and all that decides what varies in it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pattern {
    pub func: Func,
    /// The axes along which the kernel's workgroups have more than one lane.
    pub axes: Parts,
    /// The inputs that vary, in order, each with the parts that do.
    pub inputs: Vec<(Input, Parts)>,
}

pub(super) struct Program<'a> {
    pub module: &'a Module,
    pub anatomy: Anatomy<'a>,
    /// The lanes that are compared.
    pub level: Level,
    pub facts: SecondaryMap<Func, Facts>,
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
    pub fn new(module: &'a Module, level: Level) -> Self {
        let anatomy = Anatomy::new(module);
        let callees_first = module.live_functions();
        let shared = shared_locals(module, &callees_first);
        let mut facts = SecondaryMap::<Func, Facts>::new();
        for func in callees_first {
            let function = &module.functions[func];
            let mut own = Facts::default();
            for inst in function.insts() {
                own.barrier = own.barrier.or_else(|| route(&facts, inst.op, inst.span));
                match inst.op {
                    Op::Call { callee, .. } => {
                        for (&var, &written) in &facts[callee].locals {
                            *own.locals.entry(var).or_default() |= written;
                        }
                    }
                    Op::Load(var) if shared.contains(var) => _ = own.locals.entry(var).or_default(),
                    Op::Store(var) if shared.contains(var) => {
                        let written = anatomy.place(function, var, inst).all();
                        *own.locals.entry(var).or_default() |= written;
                    }
                    _ => {}
                }
            }
            facts[func] = own;
        }
        let (differences, summaries) = (SecondaryMap::new(), FxHashMap::default());
        Self { module, anatomy, level, facts, differences, summaries }
    }

    /// The summary for a pattern, or else the pattern that must be analysed first.
    pub fn summary(&self, mut pattern: Pattern) -> Result<Rc<Summary>, Pattern> {
        let facts = &self.facts[pattern.func];
        if facts.patterns >= MOST_PATTERNS && !self.summaries.contains_key(&pattern) {
            for (_, parts) in &mut pattern.inputs {
                *parts = Parts::ALL;
            }
        }
        if facts.patterns >= 2 * MOST_PATTERNS && !self.summaries.contains_key(&pattern) {
            let params = (0..self.module.functions[pattern.func].params().len()).map(Input::Param);
            let locals = facts.locals.keys().copied().map(Input::Local);
            pattern.inputs = params.chain(locals).map(|input| (input, Parts::ALL)).collect();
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
            let summary = Rc::new(current.finish(&self.facts, &mut self.differences[pattern.func]));
            self.facts[pattern.func].patterns += 1;
            self.summaries.insert(pattern, summary.clone());
            let Some(caller) = waiting.pop() else { return summary };
            current = caller;
        }
    }

    fn begin(&mut self, pattern: Pattern) -> Spread<'a> {
        let function = &self.module.functions[pattern.func];
        let shape = &mut self.facts[pattern.func].shape;
        let shape = shape.get_or_insert_with(|| Rc::new(Shape::new(&self.anatomy, function)));
        let shape = shape.clone();
        Spread::new(self, shape, pattern)
    }

    pub fn barriers(&mut self, kernel: &Kernel) -> Vec<DivergentBarrier> {
        let report = |Finding { route: Route { barrier, calls }, branch, why }| DivergentBarrier {
            barrier,
            calls,
            branch,
            causes: why.causes(),
        };
        self.analyse(kernel).findings.iter().cloned().map(report).collect()
    }
}

/// The way from an instruction to a barrier that it may run.
pub(super) fn route(facts: &SecondaryMap<Func, Facts>, op: Op, span: Span) -> Option<Route> {
    match op {
        Op::Prim(Prim::Barrier) => Some(Route { barrier: span, calls: Vec::new() }),
        Op::Call { callee, .. } => facts[callee].barrier.as_ref().map(|inner| Route {
            barrier: inner.barrier,
            calls: [span].into_iter().chain(inner.calls.iter().copied()).take(STEPS_KEPT).collect(),
        }),
        _ => None,
    }
}
