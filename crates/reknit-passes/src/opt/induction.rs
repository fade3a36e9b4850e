//! Rewrites each loop to keep the induction variables that `induction_cost` finds cheapest.
//!
//! That reduces multiplications to additions, removes redundant counters, and replaces the exit
//! test of a counter that nothing else needs:
//!
//! ```text
//! for i in 0..10 { f(i * 12); }     becomes     j = 0; while j != 120 { f(j); j += 12; }
//! ```
//!
//! All that is invariant is computed in the preheader. What is no longer needed is left for `dce`.

use reknit_ir::{Args, Block, Op, Prim, Terminator, Type, Value};

use super::affine::{self, Amount, Family};
use super::analyses::Analyses;
use super::context::Context;
use super::counter::{Counter, SimpleLoop};
use super::induction_cost::{Computation, KEEP_COST, Plan, signed};
use super::licm::LoopHomes;
use super::tables::Aliases;
use crate::Remark;

/// Gives the number of loops that it changed.
pub(super) fn run(cx: &mut Context, analyses: &Analyses, homes: &LoopHomes) -> usize {
    let mut aliases = Aliases::default();
    let mut changed = 0;
    for family in &affine::families(cx, analyses, homes) {
        let plan = family.cheapest(cx);
        if cx.remarks.is_some() {
            let remark = explain(cx, analyses, family, &plan);
            if let Some(remarks) = &mut cx.remarks {
                remarks.push(remark);
            }
        }
        if plan.kept != family.basics() {
            rewrite(cx, family, &plan, &mut aliases);
            changed += 1;
        }
    }
    aliases.apply(cx.function);
    changed
}

impl Context<'_> {
    /// Adds an operation on two integers of one type to a block.
    fn arithmetic(&mut self, block: Block, prim: Prim, a: Value, b: Value) -> Value {
        self.add(block, Op::Prim(prim), self.function[a].ty, &[a, b])
    }

    /// `value as ty`, computed in a block.
    fn converted(&mut self, block: Block, value: Value, ty: Type) -> Value {
        let is_same = self.function[value].ty == ty;
        if is_same { value } else { self.add(block, Op::Convert, ty, &[value]) }
    }

    /// An amount as a value of this type, computed in a block.
    fn amount(&mut self, block: Block, amount: Amount, ty: Type) -> Value {
        let factor = self.splat(ty, amount.factor);
        let Some(symbol) = amount.symbol else { return factor };
        let symbol = self.converted(block, symbol, ty);
        self.arithmetic(block, Prim::Mul, symbol, factor)
    }

    /// Has the edge from one block to another pass one more argument.
    fn add_edge_arg(&mut self, from: Block, to: Block, value: Value) {
        for edge in self.function.blocks[from].terminator.edges_mut() {
            if edge.target == to {
                edge.args.push(value);
            }
        }
    }
}

/// Carries out a plan. Values that others take the place of are added to `aliases`.
fn rewrite(cx: &mut Context, family: &Family, plan: &Plan, aliases: &mut Aliases) {
    let starts = first_values(cx, family);
    let values = family.variables.iter().map(|variable| variable.value).collect();
    let mut rewriter = Rewriter { family, starts, values, aliases };
    for index in plan.kept.iter() {
        if family.variables[index].basic.is_none() {
            rewriter.keep(cx, index);
        }
    }

    // The header's own code may use the scaled variables, so theirs goes before it.
    let header = family.simple_loop.header;
    let own_code = std::mem::take(&mut cx.function.blocks[header].insts);
    for index in 0..family.variables.len() {
        if let Computation::Scaled { base, ratio } = plan.computations[index] {
            rewriter.scale(cx, index, base, ratio);
        }
    }
    cx.function.blocks[header].insts.extend(own_code);

    if let Some(index) = plan.exit
        && let Some(exit) = &family.exit
    {
        rewriter.replace_exit_test(cx, &exit.counter, index);
    }
}

/// Computes in the preheader what each variable is in the first iteration. For a derived one, that
/// is its own instruction, run on the first values of the others.
fn first_values(cx: &mut Context, family: &Family) -> Vec<Value> {
    let mut starts: Vec<Value> = Vec::new();
    for variable in &family.variables {
        if let Some(basic) = variable.basic {
            starts.push(basic.start);
            continue;
        }
        let mut inst = cx.function[variable.value].clone();
        for arg in &mut inst.args {
            let is_arg = |&&index: &&usize| family.variables[index].value == *arg;
            if let Some(&index) = variable.args.iter().find(is_arg) {
                *arg = starts[index];
            }
        }
        starts.push(cx.add(family.simple_loop.preheader, inst.op, inst.ty, &inst.args));
    }
    starts
}

/// The rewriting of one loop. Variables are named by their indices in the family.
struct Rewriter<'a> {
    family: &'a Family,
    /// What each variable is in the first iteration.
    starts: Vec<Value>,
    /// What each variable is in the current iteration: for a kept one, the header's parameter.
    values: Vec<Value>,
    aliases: &'a mut Aliases,
}

impl Rewriter<'_> {
    /// Makes a derived variable a parameter of the header, which the latch steps.
    fn keep(&mut self, cx: &mut Context, index: usize) {
        let SimpleLoop { preheader, header, latch } = self.family.simple_loop;
        let derived = self.values[index];
        let ty = cx.function[derived].ty;
        let param = cx.function.add_param(header, ty, cx.function[derived].span);
        let step = cx.amount(preheader, self.family.variables[index].step, ty);
        let next = cx.arithmetic(latch, Prim::Add, param, step);
        cx.add_edge_arg(preheader, header, self.starts[index]);
        cx.add_edge_arg(latch, header, next);
        self.aliases.set(derived, param);
        self.values[index] = param;
    }

    /// Computes a variable as `offset + base * ratio`, where `offset` is the invariant that makes
    /// this true of their first values. For a negative ratio it is `offset - base * -ratio`.
    fn scale(&mut self, cx: &mut Context, index: usize, base: usize, ratio: Amount) {
        let SimpleLoop { preheader, header, .. } = self.family.simple_loop;
        let variable = &self.family.variables[index];
        let ty = cx.function[variable.value].ty;
        let scalar = self.family.scalar(cx, index);
        let factor = signed(scalar, ratio.factor);
        let size = cx.amount(preheader, Amount { factor: scalar.wrap(factor.abs()), ..ratio }, ty);
        let [apply, undo] =
            if factor < 0 { [Prim::Sub, Prim::Add] } else { [Prim::Add, Prim::Sub] };
        let first_scaled = cx.arithmetic(preheader, Prim::Mul, self.starts[base], size);
        let offset = cx.arithmetic(preheader, undo, self.starts[index], first_scaled);
        let scaled = cx.arithmetic(header, Prim::Mul, self.values[base], size);
        // A parameter needs a new instruction to stand for it. An instruction changes in place.
        if variable.basic.is_some() {
            self.aliases.set(variable.value, cx.arithmetic(header, apply, offset, scaled));
        } else {
            let inst = &mut cx.function.values[variable.value];
            inst.op = Op::Prim(apply);
            inst.args = Args::from_slice(&[offset, scaled]);
        }
    }

    /// Has the loop go on until a kept variable reaches `start + trips * step`.
    fn replace_exit_test(&self, cx: &mut Context, counter: &Counter, index: usize) {
        let SimpleLoop { preheader, header, .. } = self.family.simple_loop;
        let ty = cx.function[self.values[index]].ty;
        let trips = match counter.trips {
            Some(trips) => cx.splat(ty, trips),
            // The counter then steps by one up to its bound, so this is the distance to that, or
            // zero if it starts beyond.
            None => {
                let start = counter.variable.start;
                let [low, high] = if counter.stride > 0 {
                    [start, counter.bound]
                } else {
                    [counter.bound, start]
                };
                let at_least_low = cx.arithmetic(preheader, Prim::Max, high, low);
                let distance = cx.arithmetic(preheader, Prim::Sub, at_least_low, low);
                cx.converted(preheader, distance, ty)
            }
        };
        let step = cx.amount(preheader, self.family.variables[index].step, ty);
        let all_steps = cx.arithmetic(preheader, Prim::Mul, trips, step);
        let end = cx.arithmetic(preheader, Prim::Add, self.starts[index], all_steps);
        let goes_on = cx.add(header, Op::Prim(Prim::Ne), Type::BOOL, &[self.values[index], end]);
        if let Terminator::Branch(test, edges) = &mut cx.function.blocks[header].terminator {
            *test = goes_on;
            if edges[0].target != counter.body {
                edges.swap(0, 1);
            }
        }
    }
}

/// The remark that says which variables a plan keeps, and what the alternatives would cost.
fn explain(cx: &Context, analyses: &Analyses, family: &Family, plan: &Plan) -> Remark {
    let as_written = family.plan(cx, family.basics());
    let message = if plan.kept == as_written.kept {
        format!("kept the induction variables as written, at a cost of {}", plan.cost)
    } else {
        let count = plan.kept.count();
        format!(
            "chose {count} induction variable{}: an iteration costs {} instead of {}",
            if count == 1 { "" } else { "s" },
            plan.cost,
            as_written.cost
        )
    };
    let mut notes = Vec::new();
    for (index, variable) in family.variables.iter().enumerate() {
        if variable.basic.is_some() || variable.is_used || plan.kept.contains(index) {
            notes.push(explain_variable(cx, family, plan, index));
        }
    }
    if plan.exit.is_some() {
        notes.push("the exit test now compares a variable that is kept".into());
    }
    Remark { span: analyses.span(cx.function, family.id), message, notes }
}

/// Says what a variable is, whether the plan keeps it, and what the other choice would cost.
fn explain_variable(cx: &Context, family: &Family, plan: &Plan, index: usize) -> String {
    let variable = &family.variables[index];
    let kind = match variable.basic {
        Some(_) => "a counter".into(),
        None => format!("the result of `{}`", cx.function[variable.value].op.name()),
    };
    let factor = signed(family.scalar(cx, index), variable.step.factor);
    let times = if variable.step.symbol.is_some() { " times an invariant" } else { "" };
    let other = family.plan(cx, plan.kept.toggled(index));
    let verdict = if !plan.kept.contains(index) {
        format!("not kept; with it the cost is {}", other.cost)
    } else if other.is_possible() {
        format!("kept, for {KEEP_COST}; without it the cost is {}", other.cost)
    } else {
        format!("kept, for {KEEP_COST}; no other can stand for it")
    };
    format!("{kind} that steps by {factor}{times}: {verdict}")
}
