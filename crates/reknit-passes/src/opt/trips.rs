//! Counts the iterations of a loop for `unroll`, by running it on constants.

use reknit_cfg::Loop;
use reknit_ir::{Const, Terminator, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::analyses::Analyses;
use super::context::Context;
use super::counter::Circuit;
use super::sccp::taken;

/// The most iterations that are counted.
const MOST_TRIPS: usize = 1024;
/// How many instructions may lie between a header's parameters and what is computed from them.
const REACH: u32 = 4;

/// Runs the loop on those of its header's parameters that are constants. Gives the edge that the
/// header takes each time, if that is known and the last one leaves the loop. Each value that it
/// looks at takes one of `steps`.
pub(super) fn trace(
    cx: &mut Context,
    analyses: &Analyses,
    id: Loop,
    steps: &mut usize,
) -> Option<Vec<usize>> {
    let circuit = Circuit::new(cx.function, analyses, id)?;
    let header = &cx.function.blocks[circuit.header];
    let (params, terminator) = (header.params.clone(), header.terminator.clone());
    let &Terminator::Branch(test, ref edges) = &terminator else { return None };
    let stays = edges.each_ref().map(|edge| analyses.loops.contains(id, edge.target));
    let (mut from, mut known, mut path) = (circuit.preheader, FxHashMap::default(), Vec::new());
    let mut indices: Vec<usize> = (0..params.len()).collect();
    while path.len() <= MOST_TRIPS && stays[0] != stays[1] {
        let mut next = FxHashMap::default();
        indices.retain(|&index| {
            let passed = circuit.passed(cx.function, from, index);
            let constant = passed.and_then(|value| compute(cx, &known, value, REACH, steps));
            constant.map(|constant| next.insert(params[index], constant)).is_some()
        });
        (from, known) = (circuit.latch, next);
        let outcome = compute(cx, &known, test, REACH, steps)?;
        let edge = taken(&terminator, cx.consts.component(outcome, 0)?);
        path.push(edge);
        if !stays[edge] {
            return Some(path);
        }
    }
    None
}

fn compute(
    cx: &mut Context,
    known: &FxHashMap<Value, Const>,
    value: Value,
    reach: u32,
    steps: &mut usize,
) -> Option<Const> {
    *steps = steps.checked_sub(1)?;
    cx.function.as_const(value).or(known.get(&value).copied()).or_else(|| {
        let mut args = SmallVec::<[(Value, Const); 4]>::new();
        for arg in Some(&cx.function[value].args).filter(|args| args.len() <= 4)?.clone() {
            args.push((arg, compute(cx, known, arg, reach.checked_sub(1)?, steps)?));
        }
        cx.evaluate(value, |_, arg| args.iter().find(|pair| pair.0 == arg).map(|pair| pair.1))
    })
}
