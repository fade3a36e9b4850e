//! Marks the divisions, shifts and conversions whose guards cannot fire, for the emitter to write
//! bare. It runs last, since a mark holds only where its instruction stands.
//!
//! One walk over the dominator tree gives each integer a range, and narrows it below a branch that
//! tests it. A loop's counter keeps the bound that it moves away from.

use cranelift_entity::SecondaryMap;
use reknit_ir::{Block, Function, Inst, Op, Prim, Scalar, Terminator, Type, Value};

use super::analyses::Analyses;
use super::context::Context;
use super::counter::Counter;
use super::ranges::{self, Range, hull};

/// How deep `&&`, `||` and `!` are followed in a condition.
const REACH: u32 = 3;

#[derive(Default)]
struct Ranges {
    known: SecondaryMap<Value, Option<Range>>,
    /// What held before a branch, each with the position in the walk at which it holds again.
    undo: Vec<(usize, Value, Option<Range>)>,
}

pub(super) fn run(cx: &mut Context) {
    if !cx.facts.holds[cx.func].guards {
        return;
    }
    let (analyses, mut ranges) = (Analyses::new(cx.function), Ranges::default());
    let mut passed = SecondaryMap::<Value, Option<Range>>::new();
    let mut bare = Vec::new();
    for (position, &block) in analyses.dominators.preorder().iter().enumerate() {
        while let Some((_, value, old)) = ranges.undo.pop_if(|entry| entry.0 <= position) {
            ranges.known[value] = old;
        }
        let (data, sources) = (&cx.function.blocks[block], analyses.cfg.predecessors(block));
        if sources.iter().all(|&from| analyses.dominators.span(from).start < position) {
            for &param in &data.params {
                ranges.known[param] = passed[param];
            }
        } else if let Some((param, range)) = counted(cx, &analyses, block, &passed) {
            ranges.known[param] = Some(range);
        }
        if let &[from] = sources
            && let Terminator::Branch(test, [yes, _]) = &cx.function.blocks[from].terminator
        {
            ranges.assume(
                cx,
                (*test, yes.target == block),
                analyses.dominators.span(block).end,
                REACH,
            );
        }
        for &value in &data.insts {
            let inst = &cx.function[value];
            ranges.known[value] = ranges::of_inst(cx, inst, |arg| ranges.of(cx, arg));
            if has_guard(cx.function, inst) && ranges.is_safe(cx, value) {
                bare.push(value);
            }
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in cx.function.blocks[edge.target].params.iter().zip(&edge.args) {
                let range = ranges.of(cx, arg);
                passed[param] = Some(passed[param].map_or(range, |old| hull(old, range)));
            }
        }
    }
    for value in bare {
        cx.function.unguarded.insert(value);
        let Inst { op, span, .. } = cx.function[value];
        cx.remark(span, || format!("this `{}` needs no guard", op.name()));
    }
}

/// The range of the counter of the loop with this header.
fn counted(
    cx: &Context,
    analyses: &Analyses,
    header: Block,
    passed: &SecondaryMap<Value, Option<Range>>,
) -> Option<(Value, Range)> {
    let counter = Counter::new(cx, analyses, analyses.loops.entered_at(header)?)?;
    let (param, (least, most)) = (counter.variable.param, counter.variable.scalar.range());
    if !counter.cannot_wrap() {
        return None;
    }
    let first = passed[param]?;
    Some((param, if counter.stride > 0 { (first.0, most) } else { (least, first.1) }))
}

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
    fn of(&self, cx: &Context, value: Value) -> Range {
        let whole = || cx.function[value].ty.scalar().map_or((0, 0), Scalar::range);
        self.known[value].or_else(|| cx.int(value).map(|n| (n, n))).unwrap_or_else(whole)
    }

    fn is_safe(&self, cx: &Context, value: Value) -> bool {
        let inst = &cx.function[value];
        let arg = |index: usize| self.of(cx, inst.args[index]);
        let width = inst.ty.scalar().map_or(0, Scalar::width);
        match inst.op {
            Op::Prim(Prim::Div) => arg(1).0 > 0,
            Op::Prim(Prim::Rem) => arg(1).0 > 0 && arg(0).0 >= 0,
            Op::Prim(_) => arg(1).0 >= 0 && arg(1).1 < width.into(),
            _ => self.known[value].is_some(),
        }
    }

    /// Narrows ranges, up to a position in the walk, by the outcome of a test.
    fn assume(&mut self, cx: &Context, (test, holds): (Value, bool), until: usize, reach: u32) {
        let Some((prim, args)) = cx.prim(test) else { return };
        let (a, b) = match (prim, holds, args) {
            (Prim::And, true, _) | (Prim::Or, false, _) | (Prim::Not, ..) if reach > 0 => {
                let holds = holds != (prim == Prim::Not);
                for &arg in args {
                    self.assume(cx, (arg, holds), until, reach - 1);
                }
                return;
            }
            (.., &[a, b]) if is_one_int(cx.function[a].ty) => {
                if holds {
                    (a, b)
                } else {
                    (b, a)
                }
            }
            _ => return,
        };
        let (x, y) = (self.of(cx, a), self.of(cx, b));
        let without = |x: Range, y: Range| match y.0 == y.1 {
            true => (x.0 + i128::from(x.0 == y.0), x.1 - i128::from(x.1 == y.0)),
            false => x,
        };
        let narrowed = match (prim, holds) {
            (Prim::Lt | Prim::Le, _) => {
                let gap = i128::from((prim == Prim::Lt) == holds);
                [(x.0, x.1.min(y.1 - gap)), (y.0.max(x.0 + gap), y.1)]
            }
            (Prim::Eq, true) | (Prim::Ne, false) => [(x.0.max(y.0), x.1.min(y.1)); 2],
            (Prim::Eq | Prim::Ne, _) => [without(x, y), without(y, x)],
            _ => return,
        };
        for (value, range) in [a, b].into_iter().zip(narrowed).filter(|(_, r)| r.0 <= r.1) {
            self.undo.push((until, value, self.known[value].replace(range)));
        }
    }
}

fn is_one_int(ty: Type) -> bool {
    ty.components() == 1 && ty.scalar().is_some_and(Scalar::is_int)
}
