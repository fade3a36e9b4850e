//! The analysis across calls: a summary for each function and each pattern of varying inputs.

use std::collections::BTreeMap;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::shape::Shape;
use super::spread::Spread;
use super::{Cause, Differences, DivergentBarrier, Level};
use crate::{Func, Module, Op, Prim, Space, Span, Var};

/// A function gets this many patterns; in further calls all its inputs count as varying.
const MOST_PATTERNS: u32 = 256;

/// How many steps of a chain of causes or calls are kept, beside its end.
const STEPS_KEPT: usize = 3;

/// Something that a function receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Input {
    Param(usize),
    Local(Var),
}

/// Why something differs between lanes.
#[derive(Clone, Debug)]
pub(super) struct Why {
    /// The latest steps, backwards.
    steps: Vec<(Span, Cause)>,
    origin: Result<(Span, Cause), Input>,
}

impl Why {
    pub fn source(span: Span, op: Op) -> Rc<Self> {
        Rc::new(Self { steps: Vec::new(), origin: Ok((span, Cause::Source(op))) })
    }

    pub fn input(input: Input) -> Rc<Self> {
        Rc::new(Self { steps: Vec::new(), origin: Err(input) })
    }

    pub fn then(&self, span: Span, cause: Cause) -> Rc<Self> {
        let steps = [(span, cause)]
            .into_iter()
            .chain(self.steps.iter().copied())
            .take(STEPS_KEPT)
            .collect();
        Rc::new(Self { steps, origin: self.origin })
    }

    /// The reason as a caller sees it, given why its inputs to the call at `span` vary.
    pub fn at_call(self: &Rc<Self>, span: Span, inputs: &BTreeMap<Input, Rc<Self>>) -> Rc<Self> {
        let Some(passed) =
            self.origin.err().and_then(|input| inputs.get(&input).or(inputs.values().next()))
        else {
            return self.clone();
        };
        let passed = passed.then(span, Cause::Call);
        Rc::new(Self {
            steps: self.steps.iter().chain(&passed.steps).copied().take(STEPS_KEPT).collect(),
            origin: passed.origin,
        })
    }
}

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

#[derive(Default)]
pub(super) struct Summary {
    pub result: Option<Rc<Why>>,
    /// The locals that vary when it returns.
    pub locals: BTreeMap<Var, Rc<Why>>,
    pub findings: Vec<Finding>,
}

/// What holds for a function whatever it is given.
#[derive(Clone, Default)]
pub(super) struct Facts {
    /// A barrier that it may run.
    pub barrier: Option<Route>,
    /// The locals that it shares with other functions, each with whether it may write it.
    pub locals: BTreeMap<Var, bool>,
    patterns: u32,
    shape: Option<Rc<Shape>>,
}

/// A function, with the inputs that vary, sorted.
pub(super) type Pattern = (Func, Vec<Input>);

pub(super) struct Program<'a> {
    pub module: &'a Module,
    /// The lanes that are compared.
    pub level: Level,
    pub facts: SecondaryMap<Func, Facts>,
    pub differences: SecondaryMap<Func, Differences>,
    summaries: FxHashMap<Pattern, Rc<Summary>>,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module, level: Level) -> Self {
        let functions = module.live_functions();
        let mut users = SecondaryMap::<Var, (Option<Func>, bool)>::new();
        for &func in &functions {
            for var in module.functions[func].insts().filter_map(|inst| inst.op.var()) {
                users[var].1 |= *users[var].0.get_or_insert(func) != func
                    && module.vars[var].space == Space::Local;
            }
        }
        let mut facts = SecondaryMap::<Func, Facts>::new();
        for func in functions {
            let mut own = Facts::default();
            for inst in module.functions[func].insts() {
                own.barrier = own.barrier.or_else(|| route(&facts, inst.op, inst.span));
                let mut touch =
                    |var: Var, writes: bool| *own.locals.entry(var).or_default() |= writes;
                match inst.op {
                    Op::Call { callee, .. } => {
                        facts[callee].locals.iter().for_each(|(&var, &writes)| touch(var, writes))
                    }
                    Op::Load(var) | Op::Store(var) if users[var].1 => {
                        touch(var, inst.op == Op::Store(var))
                    }
                    _ => {}
                }
            }
            facts[func] = own;
        }
        Self {
            module,
            level,
            facts,
            differences: SecondaryMap::new(),
            summaries: FxHashMap::default(),
        }
    }

    /// The summary for a pattern, or else the pattern that must be analysed first.
    pub fn summary(&self, mut pattern: Pattern) -> Result<Rc<Summary>, Pattern> {
        let facts = &self.facts[pattern.0];
        if facts.patterns >= MOST_PATTERNS && !self.summaries.contains_key(&pattern) {
            let params = (0..self.module.functions[pattern.0].params().len()).map(Input::Param);
            pattern.1 = params.chain(facts.locals.keys().copied().map(Input::Local)).collect();
        }
        self.summaries.get(&pattern).cloned().ok_or(pattern)
    }

    /// Analyses a kernel's body. The analyses that wait for a callee's are kept on a stack.
    pub fn analyse(&mut self, kernel: Func) -> Rc<Summary> {
        let mut waiting = Vec::new();
        let mut current = self.begin((kernel, Vec::new()));
        loop {
            if let Err(callee) = current.1.run(self) {
                waiting.push(std::mem::replace(&mut current, self.begin(callee)));
                continue;
            }
            let (pattern, spread) = current;
            let summary = Rc::new(spread.finish(&self.facts, &mut self.differences[pattern.0]));
            self.facts[pattern.0].patterns += 1;
            self.summaries.insert(pattern, summary.clone());
            let Some(caller) = waiting.pop() else { return summary };
            current = caller;
        }
    }

    fn begin(&mut self, pattern: Pattern) -> (Pattern, Spread<'a>) {
        let function = &self.module.functions[pattern.0];
        let shape = self.facts[pattern.0]
            .shape
            .get_or_insert_with(|| Rc::new(Shape::new(function)))
            .clone();
        let spread = Spread::new(function, shape, self.level, &pattern.1);
        (pattern, spread)
    }

    pub fn barriers(&mut self, kernel: Func) -> Vec<DivergentBarrier> {
        let report = |Finding { route: Route { barrier, calls }, branch, why }| DivergentBarrier {
            barrier,
            calls,
            branch,
            causes: why.steps.iter().copied().chain(why.origin).collect(),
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
