//! Rewrites each loop to keep the induction variables that `induction_cost` finds cheapest. That reduces
//! multiplications to additions, removes redundant counters, and replaces the exit test of a
//! counter that nothing else needs.

use reknit_ir::{Args, Block, Op, Prim, Terminator, Type, Value};

use super::affine::{self, Family, Step};
use super::analyses::Analyses;
use super::context::Context;
use super::induction_cost::{KEEP, Plan, Way, members, signed};
use super::licm::Homes;
use super::tables::Aliases;
use crate::Remark;

/// Gives the number of loops that it changed. What is no longer needed is left for `dce`.
pub(super) fn run(cx: &mut Context, analyses: &Analyses, homes: &Homes) -> usize {
    let (mut aliases, mut changed) = (Aliases::default(), 0);
    for family in &affine::families(cx, analyses, homes) {
        let plan = family.cheapest(cx);
        if cx.remarks.is_some() {
            let remark = explain(cx, analyses, family, &plan);
            if let Some(remarks) = &mut cx.remarks {
                remarks.push(remark.clone());
            }
        }
        if plan.set != family.basics() {
            rewrite(cx, family, &plan, &mut aliases);
            changed += 1;
        }
    }
    aliases.apply(cx.function);
    changed
}

impl Context<'_> {
    fn arithmetic(&mut self, block: Block, prim: Prim, a: Value, b: Value) -> Value {
        self.add(block, Op::Prim(prim), self.function[a].ty, &[a, b])
    }

    fn converted(&mut self, block: Block, value: Value, ty: Type) -> Value {
        let is_same = self.function[value].ty == ty;
        if is_same { value } else { self.add(block, Op::Convert, ty, &[value]) }
    }

    fn amount(&mut self, block: Block, step: Step, ty: Type) -> Value {
        let factor = self.splat(ty, step.factor);
        let Some(symbol) = step.symbol else { return factor };
        let symbol = self.converted(block, symbol, ty);
        self.arithmetic(block, Prim::Mul, symbol, factor)
    }

    fn pass(&mut self, from: Block, to: Block, value: Value) {
        let edges = self.function.blocks[from].terminator.edges_mut().iter_mut();
        for edge in edges.filter(|edge| edge.target == to) {
            edge.args.push(value);
        }
    }
}

fn rewrite(cx: &mut Context, family: &Family, plan: &Plan, aliases: &mut Aliases) {
    let (nodes, before, header) = (&family.nodes, family.circuit.preheader, family.circuit.header);
    // A node's first value comes from its own instruction, run on the first values of the others.
    let mut starts: Vec<Value> = Vec::new();
    for node in nodes {
        let start = node.basic.map(|basic| basic.start).unwrap_or_else(|| {
            let mut inst = cx.function[node.value].clone();
            for arg in &mut inst.args {
                *arg = node
                    .args
                    .iter()
                    .find(|&&i| nodes[i].value == *arg)
                    .map_or(*arg, |&i| starts[i]);
            }
            cx.add(before, inst.op, inst.ty, &inst.args)
        });
        starts.push(start);
    }
    let mut values: Vec<Value> = nodes.iter().map(|node| node.value).collect();
    for index in members(plan.set & !family.basics()) {
        let (ty, span) = (cx.function[values[index]].ty, cx.function[values[index]].span);
        let param = cx.function.add_param(header, ty, span);
        let step = cx.amount(before, nodes[index].step, ty);
        let next = cx.arithmetic(family.circuit.latch, Prim::Add, param, step);
        cx.pass(before, header, starts[index]);
        cx.pass(family.circuit.latch, header, next);
        aliases.set(std::mem::replace(&mut values[index], param), param);
    }

    let rest = std::mem::take(&mut cx.function.blocks[header].insts);
    for (index, node) in nodes.iter().enumerate() {
        let Way::From(kept, ratio) = plan.ways[index] else { continue };
        let (ty, scalar) = (cx.function[node.value].ty, family.scalar(cx, index));
        let factor = signed(scalar, ratio.factor);
        let size = cx.amount(before, Step { factor: scalar.wrap(factor.abs()), ..ratio }, ty);
        let [forward, back] =
            if factor < 0 { [Prim::Sub, Prim::Add] } else { [Prim::Add, Prim::Sub] };
        let first = cx.arithmetic(before, Prim::Mul, starts[kept], size);
        let offset = cx.arithmetic(before, back, starts[index], first);
        let scaled = cx.arithmetic(header, Prim::Mul, values[kept], size);
        if node.basic.is_some() {
            aliases.set(node.value, cx.arithmetic(header, forward, offset, scaled));
        } else {
            let inst = &mut cx.function.values[node.value];
            (inst.op, inst.args) = (Op::Prim(forward), Args::from_slice(&[offset, scaled]));
        }
    }
    cx.function.blocks[header].insts.extend(rest);

    let Some((kept, (counter, _))) = plan.exit.zip(family.exit) else { return };
    let ty = cx.function[values[kept]].ty;
    let trips = counter.trips.map(|trips| cx.splat(ty, trips)).unwrap_or_else(|| {
        let ends = [counter.variable.start, counter.bound];
        let [low, high] = if counter.stride > 0 { ends } else { [ends[1], ends[0]] };
        let top = cx.arithmetic(before, Prim::Max, high, low);
        let trips = cx.arithmetic(before, Prim::Sub, top, low);
        cx.converted(before, trips, ty)
    });
    let step = cx.amount(before, nodes[kept].step, ty);
    let reach = cx.arithmetic(before, Prim::Mul, trips, step);
    let last = cx.arithmetic(before, Prim::Add, starts[kept], reach);
    let more = cx.add(header, Op::Prim(Prim::Ne), Type::BOOL, &[values[kept], last]);
    if let Terminator::Branch(test, edges) = &mut cx.function.blocks[header].terminator {
        *test = more;
        if edges[0].target != counter.body {
            edges.swap(0, 1);
        }
    }
}

fn explain(cx: &Context, analyses: &Analyses, family: &Family, plan: &Plan) -> Remark {
    let (written, kept) = (family.plan(cx, family.basics()), plan.set.count_ones());
    let message = match plan.set == written.set {
        true => format!("kept the induction variables as written, at a cost of {}", plan.cost),
        false => format!(
            "chose {kept} induction variable{}: an iteration costs {} instead of {}",
            if kept == 1 { "" } else { "s" },
            plan.cost,
            written.cost
        ),
    };
    let shown = family.nodes.iter().enumerate().filter(|&(index, node)| {
        node.basic.is_some() || node.is_used || plan.set >> index & 1 == 1
    });
    let notes = shown.map(|(index, node)| {
        let kind = match node.basic {
            Some(_) => "a counter".into(),
            None => format!("the result of `{}`", cx.function[node.value].op.name()),
        };
        let factor = signed(family.scalar(cx, index), node.step.factor);
        let times = if node.step.symbol.is_some() { " times an invariant" } else { "" };
        let other = family.plan(cx, plan.set ^ 1 << index);
        let verdict = match (plan.set >> index & 1 == 1, other.is_possible()) {
            (true, true) => format!("kept, for {KEEP}; without it the cost is {}", other.cost),
            (true, false) => format!("kept, for {KEEP}; no other can stand for it"),
            (false, _) => format!("not kept; with it the cost is {}", other.cost),
        };
        format!("{kind} that steps by {factor}{times}: {verdict}")
    });
    let exit = plan.exit.map(|_| "the exit test now compares a variable that is kept".into());
    Remark {
        span: analyses.span(cx.function, family.id),
        message,
        notes: notes.chain(exit).collect(),
    }
}
