//! Finds the divisions, shifts and conversions that need no guard.
//!
//! SPIR-V leaves some cases undefined that the language defines, such as division by zero, so the
//! emitter writes a *guard* that avoids them. In `if n > 0 { x / n }` that guard does nothing. This
//! pass adds such instructions to [`Function::unguarded`]. It runs last, since that mark holds only
//! while its instruction stays where it is.
//!
//! One walk over the dominator tree gives each integer a range, and narrows it below a branch that
//! tests it. A loop's counter keeps the bound that it moves away from.

use cranelift_entity::SecondaryMap;
use reknit_ir::{Block, Function, Inst, Op, Prim, Scalar, Terminator, Type, Value};

use super::analyses::Analyses;
use super::context::Context;
use super::counter::Counter;
use super::ranges::{self, Range};

/// How deep `&&`, `||` and `!` are followed in a condition.
const REACH: u32 = 3;

/// What is known of the integers in the block that the walk has come to.
#[derive(Default)]
struct Ranges {
    known: SecondaryMap<Value, Option<Range>>,
    /// For each block parameter, the hull of what the edges seen so far pass to it.
    passed: SecondaryMap<Value, Option<Range>>,
    /// The narrowings that are in force, innermost last.
    narrowings: Vec<Narrowing>,
}

/// A value's range was narrowed by a branch, for the blocks that one of its targets dominates.
struct Narrowing {
    value: Value,
    /// The range to go back to.
    before: Option<Range>,
    /// The position in the walk at which those blocks end.
    until: usize,
}

pub(super) fn run(cx: &mut Context) {
    if !cx.facts.contents[cx.func].guards {
        return;
    }
    let analyses = Analyses::new(cx.function);
    let mut ranges = Ranges::default();
    let mut unguarded = Vec::new();
    for (position, &block) in analyses.dominators.preorder().iter().enumerate() {
        ranges.enter(cx, &analyses, block, position);
        for &value in &cx.function.blocks[block].insts {
            let inst = &cx.function[value];
            ranges.known[value] = ranges::of_inst(cx, inst, |arg| ranges.of(cx, arg));
            if has_guard(cx.function, inst) && ranges.is_safe(cx, value) {
                unguarded.push(value);
            }
        }
        ranges.leave(cx, block);
    }
    for value in unguarded {
        cx.function.unguarded.insert(value);
        let Inst { op, span, .. } = cx.function[value];
        cx.remark(span, || format!("this `{}` needs no guard", op.name()));
    }
}

/// Whether an instruction has a guard that ranges could remove. A constant divisor or amount needs
/// no range, but a signed remainder also depends on the sign of its dividend.
pub(super) fn has_guard(function: &Function, inst: &Inst) -> bool {
    let is_int = || inst.ty.scalar().is_some_and(Scalar::is_int);
    match inst.op {
        Op::Prim(Prim::Rem) if is_int() && inst.ty.scalar().is_some_and(Scalar::is_signed) => true,
        Op::Prim(Prim::Div | Prim::Rem | Prim::Shl | Prim::Shr) => {
            is_int() && function.as_const(inst.args[1]).is_none()
        }
        Op::Convert => is_int() && function[inst.args[0]].ty.scalar().is_some_and(Scalar::is_float),
        _ => false,
    }
}

impl Ranges {
    /// The range of a value. If nothing is known, it is that of the value's type.
    fn of(&self, cx: &Context, value: Value) -> Range {
        let whole = || cx.function[value].ty.scalar().map_or(Range::only(0), Range::of_type);
        self.known[value].or_else(|| cx.int(value).map(Range::only)).unwrap_or_else(whole)
    }

    /// Comes to the block at this position of the walk: drops what does not hold there, and learns
    /// from its parameters and from the branch that leads to it.
    fn enter(&mut self, cx: &Context, analyses: &Analyses, block: Block, position: usize) {
        while let Some(ended) = self.narrowings.pop_if(|last| last.until <= position) {
            self.known[ended.value] = ended.before;
        }
        let sources = analyses.cfg.predecessors(block);
        let is_visited = |&from: &Block| analyses.dominators.span(from).start < position;
        if sources.iter().all(is_visited) {
            for &param in &cx.function.blocks[block].params {
                self.known[param] = self.passed[param];
            }
        } else {
            self.bound_counter(cx, analyses, block);
        }
        if let &[from] = sources
            && let Terminator::Branch(test, [yes, _]) = &cx.function.blocks[from].terminator
        {
            let until = analyses.dominators.span(block).end;
            self.assume(cx, *test, yes.target == block, until, REACH);
        }
    }

    /// Notes what a block's edges pass on.
    fn leave(&mut self, cx: &Context, block: Block) {
        for edge in cx.function.blocks[block].terminator.edges() {
            for (&param, &arg) in cx.function.blocks[edge.target].params.iter().zip(&edge.args) {
                let range = self.of(cx, arg);
                self.passed[param] = Some(self.passed[param].map_or(range, |old| old.hull(range)));
            }
        }
    }

    /// At a loop's header the back edges have not been seen yet. But a counter that cannot wrap
    /// only moves away from its first value, so one of that value's bounds holds throughout.
    fn bound_counter(&mut self, cx: &Context, analyses: &Analyses, header: Block) {
        if let Some(id) = analyses.loops.entered_at(header)
            && let Some(counter) = Counter::new(cx, analyses, id)
            && counter.cannot_wrap()
            && let Some(first) = self.passed[counter.variable.param]
        {
            let whole = Range::of_type(counter.variable.scalar);
            self.known[counter.variable.param] = Some(if counter.stride > 0 {
                Range::new(first.lo, whole.hi)
            } else {
                Range::new(whole.lo, first.hi)
            });
        }
    }

    /// Whether SPIR-V defines an instruction that [has a guard](has_guard) for all its arguments.
    fn is_safe(&self, cx: &Context, value: Value) -> bool {
        let inst = &cx.function[value];
        let arg = |index: usize| self.of(cx, inst.args[index]);
        let width = inst.ty.scalar().map_or(0, Scalar::width);
        match inst.op {
            Op::Prim(Prim::Div) => arg(1).lo > 0,
            Op::Prim(Prim::Rem) => arg(1).lo > 0 && arg(0).lo >= 0,
            // A shift.
            Op::Prim(_) => arg(1).lo >= 0 && arg(1).hi < width.into(),
            // A conversion has a range only if the float is known to fit.
            _ => self.known[value].is_some(),
        }
    }

    /// Narrows ranges, up to the position `until` in the walk, by whether a test `holds`.
    fn assume(&mut self, cx: &Context, test: Value, holds: bool, until: usize, reach: u32) {
        let Some((prim, args)) = cx.prim(test) else { return };
        match (prim, holds, args) {
            (Prim::And, true, _) | (Prim::Or, false, _) if reach > 0 => {
                for &arg in args {
                    self.assume(cx, arg, holds, until, reach - 1);
                }
            }
            (Prim::Not, _, &[opposite]) if reach > 0 => {
                self.assume(cx, opposite, !holds, until, reach - 1);
            }
            (_, true, &[a, b]) => self.assume_comparison(cx, prim, a, b, until),
            // If `a < b` fails then `b <= a` holds, and so on.
            (Prim::Lt, false, &[a, b]) => self.assume_comparison(cx, Prim::Le, b, a, until),
            (Prim::Le, false, &[a, b]) => self.assume_comparison(cx, Prim::Lt, b, a, until),
            (Prim::Eq, false, &[a, b]) => self.assume_comparison(cx, Prim::Ne, b, a, until),
            (Prim::Ne, false, &[a, b]) => self.assume_comparison(cx, Prim::Eq, b, a, until),
            _ => {}
        }
    }

    /// Narrows the ranges of two integers by a comparison that holds. `simplify` has turned each
    /// `>` and `>=` around.
    fn assume_comparison(&mut self, cx: &Context, prim: Prim, a: Value, b: Value, until: usize) {
        if !is_scalar_int(cx.function[a].ty) {
            return;
        }
        let left = self.of(cx, a);
        let right = self.of(cx, b);
        let narrowed = match prim {
            Prim::Lt | Prim::Le => {
                let gap = if prim == Prim::Lt { 1 } else { 0 };
                [
                    Range::new(left.lo, left.hi.min(right.hi - gap)),
                    Range::new(right.lo.max(left.lo + gap), right.hi),
                ]
            }
            Prim::Eq => [left.intersection(right); 2],
            Prim::Ne => [left.differing_from(right), right.differing_from(left)],
            _ => return,
        };
        for (value, range) in [a, b].into_iter().zip(narrowed) {
            // An empty range means that no lane comes here. The old one will do then.
            if !range.is_empty() {
                let before = self.known[value].replace(range);
                self.narrowings.push(Narrowing { value, before, until });
            }
        }
    }
}

fn is_scalar_int(ty: Type) -> bool {
    ty.components() == 1 && ty.scalar().is_some_and(Scalar::is_int)
}
