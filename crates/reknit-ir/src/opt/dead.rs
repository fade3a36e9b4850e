//! Removes dead code and dead stores. Everything is dead until an effect or a branch needs it, so
//! cycles of values that only feed each other go too.
//!
//! A store is dead if nothing loads from its variable, or if its block stores to the same place
//! again before anything could see it.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::context::{Chains, Context};
use super::forward::{MOST_PLACES, may_overlap};
use crate::{Op, Value, Var};

struct Live {
    marks: Vec<bool>,
    /// The live values whose arguments are yet to be marked.
    work: Vec<Value>,
}

impl Live {
    fn add(&mut self, value: Value) {
        if !std::mem::replace(&mut self.marks[value.index()], true) {
            self.work.push(value);
        }
    }

    fn contains(&self, value: Value) -> bool {
        self.marks[value.index()]
    }
}

pub(super) fn run(cx: &mut Context) {
    let function = &*cx.function;
    let mut passed = Chains::new(function);
    // The stores that matter only once a load from their variable does.
    let mut waiting = FxHashMap::<Var, Vec<Value>>::default();
    let mut live = Live { marks: vec![false; function.values.len()], work: Vec::new() };
    let mut later = Vec::new();
    for block in function.blocks.values() {
        block.terminator.operand().into_iter().for_each(|operand| live.add(operand));
        for edge in block.terminator.edges() {
            let pairs = function.blocks[edge.target].params.iter().zip(&edge.args);
            pairs.for_each(|(&param, &arg)| passed.push(param, arg));
        }
        later.clear();
        for &value in block.insts.iter().rev() {
            match function[value].op {
                op if cx.is_pure(op) => {}
                _ if is_overwritten(cx, value, &mut later) => {}
                Op::Store(var) if cx.facts.is_owned(var) => {
                    waiting.entry(var).or_default().push(value);
                }
                op if cx.has_effect(op) => live.add(value),
                _ => {}
            }
        }
    }
    while let Some(value) = live.work.pop() {
        let inst = &function[value];
        inst.args.iter().for_each(|&arg| live.add(arg));
        match inst.op {
            Op::Param => std::iter::from_fn(|| passed.pop(value)).for_each(|arg| live.add(arg)),
            Op::Load(var) | Op::Atomic(_, var) if !waiting.is_empty() => {
                waiting.remove(&var).into_iter().flatten().for_each(|store| live.add(store));
            }
            _ => {}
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

/// Steps backward over an impure instruction. `later` has stores that nothing may see before.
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
        Op::Load(var) => later.retain(|other| {
            store(other).op != Op::Store(var) || !may_overlap(cx, store(other).path().0, path)
        }),
        _ => later.clear(),
    }
    false
}
