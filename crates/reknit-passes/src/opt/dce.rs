//! Removes dead code and dead stores. Everything is dead until an effect or a branch needs it, so
//! cycles of values that only feed each other go too.
//!
//! Most values are defined before their uses, so one sweep from the end of the function finds
//! nearly all that is live, and goes through memory in order. A value that turns out to be needed
//! after the sweep has passed it, as by a back edge, goes on a worklist.
//!
//! A store is dead if nothing loads from its variable, or if its block stores to the same place
//! again before anything could see it.

use cranelift_entity::EntityRef;
use reknit_ir::{BlockData, Op, Params, Value, Var};
use rustc_hash::FxHashMap;

use super::context::Context;
use super::load_forwarding::{MOST_PLACES, may_overlap};
use super::tables::ValueLists;

/// What is known of one value.
#[derive(Clone, Copy, PartialEq)]
enum Liveness {
    /// Nothing needs it so far, and the sweep has yet to come to it.
    Ahead,
    /// The sweep went past it before anything needed it.
    Passed,
    Live,
}

/// The stores to a variable of which this function sees every access.
enum Stores {
    /// No load from the variable is live so far, so these stores are not either.
    Waiting(Vec<Value>),
    /// Some load is live, and so is each store that is not overwritten.
    Needed,
}

/// The search for the live values.
struct Live {
    /// By the number of the value.
    states: Vec<Liveness>,
    /// The live values that the sweep has passed, whose arguments are yet to be marked.
    work: Vec<Value>,
    /// What the edges pass to the parameters that are not yet live.
    passed: ValueLists<Value>,
    stores: FxHashMap<Var, Stores>,
    /// Stores further on in the current block, whose places nothing reads between here and there.
    later_stores: Vec<Value>,
}

impl Live {
    /// Notes that a value is needed. If it lies ahead, the sweep will see to its arguments.
    #[inline]
    fn add(&mut self, value: Value) {
        if std::mem::replace(&mut self.states[value.index()], Liveness::Live) == Liveness::Passed {
            self.work.push(value);
        }
    }

    fn contains(&self, value: Value) -> bool {
        self.states[value.index()] == Liveness::Live
    }

    /// Takes the sweep backward through a block.
    fn sweep_block(&mut self, cx: &Context, params: &Params, block: &BlockData) {
        if let Some(operand) = block.terminator.operand() {
            self.add(operand);
        }
        for edge in block.terminator.edges() {
            for (param, arg) in params.bind(edge) {
                if self.contains(param) { self.add(arg) } else { self.passed.push(param, arg) }
            }
        }
        self.later_stores.clear();
        for &value in block.insts.iter().rev() {
            if !cx.is_pure(cx.function[value].op) {
                self.visit_impure(cx, value);
            }
            self.sweep(cx, value);
        }
        for &param in &block.params {
            self.sweep(cx, param);
        }
        while let Some(value) = self.work.pop() {
            self.follow(cx, value);
        }
    }

    /// Marks an instruction if it must run for its effect.
    #[inline]
    fn visit_impure(&mut self, cx: &Context, value: Value) {
        if is_overwritten(cx, value, &mut self.later_stores) {
            return;
        }
        match cx.function[value].op {
            Op::Store(var) if cx.facts.is_owned(var) => {
                match self.stores.entry(var).or_insert(Stores::Waiting(Vec::new())) {
                    Stores::Waiting(stores) => stores.push(value),
                    Stores::Needed => self.add(value),
                }
            }
            op if cx.has_effect(op) => self.add(value),
            _ => {}
        }
    }

    /// Takes the sweep past one value.
    #[inline]
    fn sweep(&mut self, cx: &Context, value: Value) {
        match &mut self.states[value.index()] {
            Liveness::Live => self.follow(cx, value),
            state => *state = Liveness::Passed,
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
            Op::Load(var) | Op::Atomic(_, var) | Op::TileAccess(_, var)
                if cx.facts.is_owned(var) =>
            {
                if let Some(Stores::Waiting(stores)) = self.stores.insert(var, Stores::Needed) {
                    for store in stores {
                        self.add(store);
                    }
                }
            }
            _ => {}
        }
    }
}

pub(super) fn run(cx: &mut Context) {
    let function = &*cx.function;
    let mut live = Live {
        states: vec![Liveness::Ahead; function.values.len()],
        work: Vec::new(),
        passed: ValueLists::new(function),
        stores: FxHashMap::default(),
        later_stores: Vec::new(),
    };
    let params = Params::new(function);
    for block in function.blocks.values().rev() {
        live.sweep_block(cx, &params, block);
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

/// Steps backward over an impure instruction, and tells whether it is a store that one of the
/// `later` stores overwrites. Those that the instruction could observe are dropped from that list.
fn is_overwritten(cx: &Context, value: Value, later: &mut Vec<Value>) -> bool {
    let inst = &cx.function[value];
    let (path, _) = inst.path();
    // The path of a later store, if that is to this variable.
    let path_into = |var: Var, store: Value| {
        let store = &cx.function[store];
        (store.op == Op::Store(var)).then(|| store.path().0)
    };
    match inst.op {
        Op::Store(var) => {
            // A store to the same place overwrites it, and so does one to a place around that.
            let mut paths = later.iter().filter_map(|&store| path_into(var, store));
            if paths.any(|other| path.starts_with(other)) {
                return true;
            }
            if later.len() == MOST_PLACES {
                later.remove(0);
            }
            later.push(value);
        }
        Op::Load(var) => later.retain(|&store| {
            match path_into(var, store) {
                Some(other) => !may_overlap(cx, other, path),
                // Through a view, it may read any part of its buffer.
                None => {
                    cx.function[store].op.var().map(|stored| cx.owner(stored))
                        != Some(cx.owner(var))
                }
            }
        }),
        _ => later.clear(),
    }
    false
}
