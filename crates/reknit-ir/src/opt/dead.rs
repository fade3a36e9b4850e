//! Removes dead code and dead stores. Everything is dead until an effect or a branch needs it, so
//! cycles of values that only feed each other go too.
//!
//! A store is dead if nothing loads from its variable, or if its block stores to the same place
//! again before anything could see it.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::context::{Chains, Context};
use super::forward::{MOST_PLACES, may_overlap};
use crate::{Op, Value, Var};

pub(super) fn run(cx: &mut Context) {
    let function = &*cx.function;
    let mut passed = Chains::new(function);
    // The stores that matter only once a load from their variable does.
    let mut waiting = FxHashMap::<Var, Vec<Value>>::default();
    let (mut work, mut later) = (Vec::new(), Vec::new());
    for block in function.blocks.values() {
        work.extend(block.terminator.operand());
        for edge in block.terminator.edges() {
            let pairs = function.blocks[edge.target].params.iter().zip(&edge.args);
            pairs.for_each(|(&param, &arg)| passed.push(param, arg));
        }
        later.clear();
        for &value in block.insts.iter().rev() {
            match function[value].op {
                _ if is_overwritten(cx, value, &mut later) => {}
                Op::Store(var) if cx.facts.is_owned(var) => {
                    waiting.entry(var).or_default().push(value);
                }
                op if cx.has_effect(op) => work.push(value),
                _ => {}
            }
        }
    }
    let mut live = EntitySet::with_capacity(function.values.len());
    while let Some(value) = work.pop() {
        if live.insert(value) {
            let inst = &function[value];
            work.extend_from_slice(&inst.args);
            match inst.op {
                Op::Param => work.extend(std::iter::from_fn(|| passed.pop(value))),
                Op::Load(var) | Op::Atomic(_, var) => {
                    work.extend(waiting.remove(&var).into_iter().flatten());
                }
                _ => {}
            }
        }
    }
    let mut has_dead_params = false;
    for block in cx.function.blocks.values_mut() {
        block.insts.retain(|&value| live.contains(value));
        has_dead_params |= block.params.iter().any(|&param| !live.contains(param));
    }
    if has_dead_params {
        cx.function.retain_params(|param| live.contains(param));
    }
}

/// Steps backward over an instruction. `later` has stores after it that nothing may see before.
fn is_overwritten(cx: &Context, value: Value, later: &mut Vec<Value>) -> bool {
    let inst = &cx.function[value];
    let (path, store) = (inst.path().0, |&store: &Value| &cx.function[store]);
    match inst.op {
        Op::Store(_) => {
            if later.iter().map(store).any(|s| s.op == inst.op && path.starts_with(s.path().0)) {
                return true;
            } else if later.len() == MOST_PLACES {
                later.remove(0);
            }
            later.push(value);
        }
        _ if later.is_empty() || cx.is_pure(inst.op) => {}
        Op::Load(var) => later.retain(|other| {
            store(other).op != Op::Store(var) || !may_overlap(cx, store(other).path().0, path)
        }),
        _ => later.clear(),
    }
    false
}
