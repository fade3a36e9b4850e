//! The optimizer. Each pass takes time linear in its function, and none changes which lanes run a
//! convergent operation together.

mod affine;
mod analyses;
mod context;
mod counter;
mod dce;
mod facts;
mod guards;
mod gvn;
mod if_conversion;
mod induction;
mod induction_cost;
mod inlining;
mod licm;
mod load_forwarding;
mod mem2reg;
mod members;
mod phi_to_select;
mod ranges;
mod sccp;
mod simplify;
mod simplify_cfg;
mod speculation;
mod sroa;
mod tables;
#[cfg(test)]
mod tests;
mod trips;
mod unroll;

use reknit_ir::{Func, Module};

use analyses::{Analyses, Writes};
use context::Context;
use facts::{Effects, Facts};
pub use sccp::live_blocks;
use unroll::Budget;

use crate::{Remark, Workarounds};

/// How often the passes are repeated on a function while they find work for each other.
const MOST_ROUNDS: usize = 3;
/// They are repeated only for at least one change in this many blocks: a round takes time for the
/// whole function, and gains only near a change.
const BLOCKS_A_CHANGE: usize = 16;
/// How deep a nest of loops is unrolled.
const MOST_NESTED: usize = 8;

/// Optimizes the functions that the kernels reach, and drops the others. It adds to `remarks` what
/// it did and why. Loops marked `par` must have been lowered, and `#[uniform]` is forgotten.
pub fn optimize(
    module: &mut Module,
    workarounds: Workarounds,
    mut remarks: Option<&mut Vec<Remark>>,
) {
    inlining::run(module, remarks.as_deref_mut());
    let mut facts = Facts::new(module, workarounds);
    let mut budget = Budget::FULL;
    for func in module.functions.keys() {
        let mut job = Job { module, facts: &facts, func, remarks: remarks.as_deref_mut() };
        job.check("inlining");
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
        self.run("mem2reg", mem2reg::run);
        if sccp::may_pay(&self.module.functions[self.func]) {
            self.run("sccp", sccp::run);
        }
        self.run("simplify_cfg", |cx| simplify_cfg::run(cx, false));
        budget.function = Budget::FULL.function;
        for _ in 0..MOST_NESTED {
            if !self.run("unroll", |cx| unroll::run(cx, budget)) {
                break;
            }
            self.run("sccp", sccp::run);
            self.run("simplify_cfg", |cx| simplify_cfg::run(cx, false));
        }
        if self.run("sroa", sroa::run) {
            self.run("sroa", sroa::run);
            self.run("simplify_cfg", |cx| simplify_cfg::run(cx, true));
        }
        self.run("if_conversion", if_conversion::run);
        for round in 0..MOST_ROUNDS {
            let analyses = Analyses::new(&self.module.functions[self.func]);
            let writes = Writes::new(&self.context(), &analyses);
            self.run("gvn", |cx| gvn::run(cx, &analyses, &writes));
            let mut changes = 0;
            if analyses.loops.iter().len() > 0 {
                let homes = self.run("licm", |cx| licm::run(cx, &analyses, &writes));
                self.run("phi_to_select", |cx| phi_to_select::run(cx, &analyses, &homes));
                if round == 0 {
                    changes = self.run("induction", |cx| induction::run(cx, &analyses, &homes));
                }
            }
            self.run("dce", dce::run);
            let promoted = self.run("mem2reg", mem2reg::run);
            changes += self.run("simplify_cfg", |cx| simplify_cfg::run(cx, true));
            changes += self.run("if_conversion", if_conversion::run);
            if !promoted && changes * BLOCKS_A_CHANGE < analyses.cfg.order().len() {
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
            && let Err(error) = reknit_ir::verify_function(self.module, self.func)
        {
            panic!("after the pass `{pass}`, {error}");
        }
    }
}
