//! The optimizer. Each pass takes time linear in its function, and none changes which lanes run a
//! convergent operation together.
//!
//! [`optimize`] inlines first, and then takes the functions one by one, callees before callers.
//! [`Optimizer::run_passes`] has the order of the passes. Each pass is a file with a function
//! `run`. The other files serve the passes:
//!
//! | file | holds |
//! |---|---|
//! | `context`, `facts` | the function with its surroundings, and what is known of the module |
//! | `analyses`, `tables` | dominators, loops and what they write; tables indexed by value |
//! | `simplify`, `members` | the rules that simplify one instruction |
//! | `load_forwarding` | what `gvn` knows of memory |
//! | `speculation` | which instructions may leave their branch |
//! | `counter`, `trips` | how a loop counts, and how often it runs |
//! | `affine`, `induction_cost` | the induction variables of a loop, and which of them to keep |
//! | `ranges` | the interval arithmetic of `guards` |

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
mod select_to_phi;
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
use facts::{CallEffects, ModuleFacts};
pub use sccp::live_blocks;
use simplify_cfg::BlockOrder;
use unroll::Budget;

use crate::{Remark, Workarounds};

/// How often the passes are repeated on a function while they find work for each other.
const MOST_ROUNDS: usize = 3;
/// They are repeated only for at least one change in this many blocks: a round takes time for the
/// whole function, and gains only near a change.
const BLOCKS_PER_CHANGE: usize = 16;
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
    let mut facts = ModuleFacts::new(module, workarounds);
    let mut budget = Budget::FULL;
    for func in module.functions.keys() {
        let mut optimizer =
            Optimizer { module, facts: &facts, func, remarks: remarks.as_deref_mut() };
        optimizer.verify_after("inlining");
        optimizer.run_passes(&mut budget);
        // Inlining left each function after its callees, so all its callers can use this.
        if facts.called.contains(func) {
            facts.effects[func] = CallEffects::of(&optimizer.context());
        }
    }
    // The copies of inlined or unrolled code each make the same remarks.
    if let Some(remarks) = remarks {
        remarks.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
        remarks.dedup();
    }
}

/// Runs `dce` alone, on every function.
pub(crate) fn eliminate_dead_code(module: &mut Module, workarounds: Workarounds) {
    let facts = ModuleFacts::new(module, workarounds);
    for func in module.functions.keys() {
        Optimizer { module, facts: &facts, func, remarks: None }.run("dce", dce::run);
    }
}

/// Runs the passes on one function.
struct Optimizer<'a> {
    module: &'a mut Module,
    facts: &'a ModuleFacts,
    func: Func,
    remarks: Option<&'a mut Vec<Remark>>,
}

impl Optimizer<'_> {
    /// The pipeline.
    fn run_passes(&mut self, budget: &mut Budget) {
        self.run("mem2reg", mem2reg::run);
        if sccp::may_pay(&self.module.functions[self.func]) {
            self.run("sccp", sccp::run);
        }
        self.run("simplify_cfg", |cx| simplify_cfg::run(cx, BlockOrder::Unknown));
        self.unroll_nests(budget);
        let has_split = self.run("sroa", sroa::run);
        if has_split {
            // The second run splits the members that are aggregates themselves.
            self.run("sroa", sroa::run);
            self.run("simplify_cfg", |cx| simplify_cfg::run(cx, BlockOrder::Sorted));
        }
        self.run("if_conversion", if_conversion::run);
        for round in 0..MOST_ROUNDS {
            let may_gain_more = self.run_round(round);
            if !may_gain_more {
                break;
            }
        }
        // The tag of an enum becomes a parameter of its own only by `sroa`.
        if has_split && self.run("select_to_phi", select_to_phi::run) {
            self.run("dce", dce::run);
        }
        self.run("guards", guards::run);
    }

    /// Unrolls marked loops, one level of a nest at a time. The constants of each copy are folded
    /// in between, so that the loops inside it can be counted.
    fn unroll_nests(&mut self, budget: &mut Budget) {
        budget.function = Budget::FULL.function;
        for _ in 0..MOST_NESTED {
            if !self.run("unroll", |cx| unroll::run(cx, budget)) {
                break;
            }
            self.run("sccp", sccp::run);
            self.run("simplify_cfg", |cx| simplify_cfg::run(cx, BlockOrder::Unknown));
        }
    }

    /// Runs the passes that find work for each other. Tells whether another round is worth its time.
    fn run_round(&mut self, round: usize) -> bool {
        // The passes up to `dce` leave the graph as it is, so they can share these.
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
        // An index that has become a constant may let a variable leave memory.
        let promoted = self.run("mem2reg", mem2reg::run);
        changes += self.run("simplify_cfg", |cx| simplify_cfg::run(cx, BlockOrder::Sorted));
        changes += self.run("if_conversion", if_conversion::run);
        promoted || changes * BLOCKS_PER_CHANGE >= analyses.cfg.order().len()
    }

    fn context(&mut self) -> Context<'_> {
        let Module { types, consts, vars, functions, .. } = &mut *self.module;
        let function = &mut functions[self.func];
        let remarks = self.remarks.as_deref_mut();
        Context { types, consts, vars, facts: self.facts, func: self.func, function, remarks }
    }

    /// Runs one pass, and gives its result.
    fn run<T>(&mut self, name: &str, pass: impl FnOnce(&mut Context) -> T) -> T {
        let result = pass(&mut self.context());
        self.verify_after(name);
        result
    }

    /// In a debug build, panics if the pass has left the function malformed.
    fn verify_after(&self, pass: &str) {
        if cfg!(debug_assertions)
            && let Err(error) = reknit_ir::verify_function(self.module, self.func)
        {
            panic!("after the pass `{pass}`, {error}");
        }
    }
}
