//! Counts the iterations of a loop for `unroll`, by running it on constants.
//!
//! Only the header's parameters and its test are computed. That counts any loop whose test follows
//! from constants, such as `n = 64; while n > 0 { n /= 2; }`, and not only those that add a step.

use reknit_cfg::Loop;
use reknit_ir::{Const, Terminator, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::analyses::Analyses;
use super::context::Context;
use super::counter::SimpleLoop;
use super::sccp::taken_edge;

/// The most iterations that are counted.
const MOST_TRIPS: usize = 1024;
/// How many instructions may lie between a header's parameters and what is computed from them.
const REACH: u32 = 4;
/// An instruction with more arguments is not computed.
const MOST_ARGS: usize = 4;

/// Runs the loop on those of its header's parameters that are constants. Gives the index of the
/// edge that the header takes each time, if that is known and the last one leaves the loop. Each
/// value that it looks at takes one of `steps`.
pub(super) fn trace(
    cx: &mut Context,
    analyses: &Analyses,
    id: Loop,
    steps: &mut usize,
) -> Option<Vec<usize>> {
    let simple_loop = SimpleLoop::new(cx.function, analyses, id)?;
    let header = &cx.function.blocks[simple_loop.header];
    let params = header.params.clone();
    let terminator = header.terminator.clone();
    let &Terminator::Branch(test, ref edges) = &terminator else { return None };
    let stays_in_loop = edges.each_ref().map(|edge| analyses.loops.contains(id, edge.target));
    if stays_in_loop[0] == stays_in_loop[1] {
        return None;
    }

    // The positions of the parameters that have been constants so far, and their last values.
    let mut tracked: Vec<usize> = (0..params.len()).collect();
    let mut known = FxHashMap::default();
    let mut from = simple_loop.preheader;
    let mut edges_taken = Vec::new();
    while edges_taken.len() <= MOST_TRIPS {
        let mut next = FxHashMap::default();
        for &position in &tracked {
            if let Some(passed) = simple_loop.passed(cx.function, from, position)
                && let Some(constant) = compute(cx, &known, passed, REACH, steps)
            {
                next.insert(params[position], constant);
            }
        }
        if next.len() < tracked.len() {
            tracked.retain(|&position| next.contains_key(&params[position]));
        }
        known = next;
        from = simple_loop.latch;

        let outcome = compute(cx, &known, test, REACH, steps)?;
        let edge = taken_edge(&terminator, cx.consts.component(outcome, 0)?);
        edges_taken.push(edge);
        if !stays_in_loop[edge] {
            return Some(edges_taken);
        }
    }
    None
}

/// The constant that a value is, when the header's parameters are as `known` says.
fn compute(
    cx: &mut Context,
    known: &FxHashMap<Value, Const>,
    value: Value,
    reach: u32,
    steps: &mut usize,
) -> Option<Const> {
    *steps = steps.checked_sub(1)?;
    if let Some(constant) = cx.function.as_const(value).or(known.get(&value).copied()) {
        return Some(constant);
    }
    if cx.function[value].args.len() > MOST_ARGS {
        return None;
    }
    let mut constants = SmallVec::<[Const; MOST_ARGS]>::new();
    for arg in cx.function[value].args.clone() {
        constants.push(compute(cx, known, arg, reach.checked_sub(1)?, steps)?);
    }
    cx.evaluate_on(value, &constants)
}
