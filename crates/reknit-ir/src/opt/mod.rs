//! The optimizer. Each pass takes time linear in its function, and none changes which lanes run a
//! convergent operation together.

mod affine;
mod calls;
mod context;
mod counter;
mod dead;
mod facts;
mod forward;
mod guards;
mod hoist;
mod induction;
mod joins;
mod members;
mod number;
mod pricing;
mod promote;
mod propagate;
mod ranges;
mod selects;
mod shape;
mod simplify;
mod speculation;
mod split;
mod tables;
#[cfg(test)]
mod tests;
mod tidy;
mod trips;
mod unroll;

use context::Context;
use facts::{Effects, Facts};
pub use propagate::live_blocks;
use shape::{Shape, Writes};
use unroll::Budget;

use crate::{Func, Module, Remark};

/// How often the passes are repeated on a function while they find work for each other.
const MOST_ROUNDS: usize = 3;
/// They are repeated only for at least one change in this many blocks: a round takes time for the
/// whole function, and gains only near a change.
const BLOCKS_A_CHANGE: usize = 16;
/// How deep a nest of loops is unrolled.
const MOST_NESTED: usize = 8;

/// Optimizes the functions that the kernels reach, and drops the others. It adds to `remarks` what
/// it did and why. Loops marked `par` must have been lowered, and `#[uniform]` is forgotten.
pub fn optimize(module: &mut Module, mut remarks: Option<&mut Vec<Remark>>) {
    calls::run(module, remarks.as_deref_mut());
    let mut facts = Facts::new(module);
    let mut budget = Budget::FULL;
    for func in module.functions.keys() {
        let mut job = Job { module, facts: &facts, func, remarks: remarks.as_deref_mut() };
        job.check("calls");
        job.passes(&mut budget);
        if facts.called.contains(func) {
            facts.effects[func] = Effects::of(&job.context());
        }
    }
    if let Some(remarks) = remarks {
        remarks.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
        remarks.dedup();
    }
}

/// The work on one function.
struct Job<'a> {
    module: &'a mut Module,
    facts: &'a Facts,
    func: Func,
    remarks: Option<&'a mut Vec<Remark>>,
}

impl Job<'_> {
    fn passes(&mut self, budget: &mut Budget) {
        self.run("promote", promote::run);
        if propagate::may_pay(&self.module.functions[self.func]) {
            self.run("propagate", propagate::run);
        }
        self.run("tidy", |cx| tidy::run(cx, false));
        budget.function = Budget::FULL.function;
        for _ in 0..MOST_NESTED {
            if !self.run("unroll", |cx| unroll::run(cx, budget)) {
                break;
            }
            self.run("propagate", propagate::run);
            self.run("tidy", |cx| tidy::run(cx, false));
        }
        if self.run("split", split::run) {
            self.run("split", split::run);
            self.run("tidy", |cx| tidy::run(cx, true));
        }
        self.run("selects", selects::run);
        for round in 0..MOST_ROUNDS {
            let shape = Shape::new(&self.module.functions[self.func]);
            let writes = Writes::new(&self.context(), &shape);
            self.run("number", |cx| number::run(cx, &shape, &writes));
            let mut changes = 0;
            if shape.loops.iter().len() > 0 {
                let homes = self.run("hoist", |cx| hoist::run(cx, &shape, &writes));
                self.run("joins", |cx| joins::run(cx, &shape, &homes));
                if round == 0 {
                    changes = self.run("induction", |cx| induction::run(cx, &shape, &homes));
                }
            }
            self.run("dead", dead::run);
            let promoted = self.run("promote", promote::run);
            changes += self.run("tidy", |cx| tidy::run(cx, true));
            changes += self.run("selects", selects::run);
            if !promoted && changes * BLOCKS_A_CHANGE < shape.cfg.order().len() {
                break;
            }
        }
        self.run("guards", guards::run);
    }

    fn context(&mut self) -> Context<'_> {
        let Module { types, consts, vars, functions, .. } = &mut *self.module;
        let (function, remarks) = (&mut functions[self.func], self.remarks.as_deref_mut());
        Context { types, consts, vars, facts: self.facts, func: self.func, function, remarks }
    }

    fn run<T>(&mut self, name: &str, pass: impl FnOnce(&mut Context) -> T) -> T {
        let result = pass(&mut self.context());
        self.check(name);
        result
    }

    fn check(&self, pass: &str) {
        if cfg!(debug_assertions)
            && let Err(error) = crate::verify::function(self.module, self.func)
        {
            panic!("after the pass `{pass}`, {error}");
        }
    }
}
