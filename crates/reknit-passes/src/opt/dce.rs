//! Removes dead code and dead stores. Everything is dead until an effect or a branch needs it, so
//! cycles of values that only feed each other go too. One sweep from the end finds nearly all that
//! is live, in the order of memory; what a back edge needs behind it is followed from a list.
//!
//! A store is dead if nothing loads from its variable, or if its block stores to the same place
//! again before anything could see it.

use cranelift_entity::EntityRef;
use reknit_ir::{Op, Params, Value, Var};
use rustc_hash::FxHashMap;

use super::context::Context;
use super::load_forwarding::{MOST_PLACES, may_overlap};
use super::tables::Chains;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    /// The sweep has yet to come to it.
    Ahead,
    /// The sweep went past it before anything needed it.
    Passed,
    Live,
}

struct Live {
    marks: Vec<Mark>,
    /// The live values that the sweep has come to, whose arguments are yet to be marked.
    work: Vec<Value>,
    /// What the edges pass to the parameters that are not yet live.
    passed: Chains<Value>,
    /// The stores that matter only once a load from their variable does; after that, `None`.
    waiting: FxHashMap<Var, Option<Vec<Value>>>,
}

impl Live {
    #[inline]
    fn add(&mut self, value: Value) {
        if std::mem::replace(&mut self.marks[value.index()], Mark::Live) == Mark::Passed {
            self.work.push(value);
        }
    }

    fn contains(&self, value: Value) -> bool {
        self.marks[value.index()] == Mark::Live
    }

    #[inline]
    fn sweep(&mut self, cx: &Context, value: Value) {
        match &mut self.marks[value.index()] {
            Mark::Live => self.follow(cx, value),
            mark => *mark = Mark::Passed,
        }
    }

    /// Marks what a live value needs.
    #[inline]
    fn follow(&mut self, cx: &Context, value: Value) {
        let inst = &cx.function[value];
        for &arg in &inst.args {
            self.add(arg);
        }
        match inst.op {
            Op::Param => {
                while let Some(arg) = self.passed.pop(value) {
                    self.add(arg);
                }
            }
            Op::Load(var) | Op::Atomic(_, var) if cx.facts.is_owned(var) => {
                let stores = self.waiting.insert(var, None).flatten();
                for store in stores.into_iter().flatten() {
                    self.add(store);
                }
            }
            _ => {}
        }
    }
}

pub(super) fn run(cx: &mut Context) {
    let function = &*cx.function;
    let (marks, passed) = (vec![Mark::Ahead; function.values.len()], Chains::new(function));
    let mut live = Live { marks, work: Vec::new(), passed, waiting: FxHashMap::default() };
    let (mut later, params) = (Vec::new(), Params::new(function));
    for block in function.blocks.values().rev() {
        if let Some(operand) = block.terminator.operand() {
            live.add(operand);
        }
        for edge in block.terminator.edges() {
            for (param, arg) in params.bind(edge) {
                if live.contains(param) { live.add(arg) } else { live.passed.push(param, arg) }
            }
        }
        later.clear();
        for &value in block.insts.iter().rev() {
            match function[value].op {
                op if cx.is_pure(op) => {}
                _ if is_overwritten(cx, value, &mut later) => {}
                Op::Store(var) if cx.facts.is_owned(var) => {
                    match live.waiting.entry(var).or_insert(Some(Vec::new())) {
                        Some(stores) => stores.push(value),
                        None => live.add(value),
                    }
                }
                op if cx.has_effect(op) => live.add(value),
                _ => {}
            }
            live.sweep(cx, value);
        }
        for &param in &block.params {
            live.sweep(cx, param);
        }
        while let Some(value) = live.work.pop() {
            live.follow(cx, value);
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
