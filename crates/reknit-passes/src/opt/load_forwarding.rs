//! Load forwarding: a load gives the value that was last stored to its place, or loaded from it. A
//! store of the value that its place holds already is dropped.
//!
//! It is part of `gvn`'s walk over the dominator tree, and remembers a few places for each
//! variable. What a write makes it forget stays forgotten, even in blocks that the write does not
//! dominate. So at a join it knows only what no earlier block has changed. The writes of a loop
//! come later in the walk than its header, so what the loop changes is forgotten there.
//!
//! A view may overlap any part of its buffer, and other variables never overlap. An atomic changes its variable. A barrier, a fence or a call
//! with effects changes all variables that are not [private](Context::is_private).

use reknit_cfg::LoopKind;
use reknit_ir::{Args, Block, Op, Prim, Value, Var};
use rustc_hash::FxHashMap;

use super::analyses::{Analyses, Writes};
use super::context::Context;

/// How many places of one variable are remembered.
pub(super) const MOST_PLACES: usize = 8;

/// A place in a variable, and the value that it is known to hold.
struct KnownPlace {
    var: Var,
    path: Args,
    value: Value,
    /// The block of the access that showed it. It is known only in the blocks that this dominates.
    block: Block,
    /// The [`Memory::time`] of that access.
    time: u32,
}

/// An access that can be removed.
pub(super) enum Redundant {
    /// A load that would give this value.
    Load(Value),
    /// A store that changes nothing.
    Store,
}

/// What is known of memory at the instruction that the walk has come to.
pub(super) struct Memory<'a> {
    analyses: &'a Analyses,
    writes: &'a Writes,
    /// For each [owner](Context::owner), oldest first. What is out of date is dropped at its next access.
    places: FxHashMap<Var, Vec<KnownPlace>>,
    /// A clock that ticks for each place that is remembered. To forget many variables at once is
    /// only to note the time.
    time: u32,
    /// When the private variables were last all forgotten.
    private_forgotten_at: u32,
    /// When all other variables were.
    others_forgotten_at: u32,
}

impl<'a> Memory<'a> {
    pub fn new(analyses: &'a Analyses, writes: &'a Writes) -> Self {
        let places = FxHashMap::default();
        Self { analyses, writes, places, time: 0, private_forgotten_at: 0, others_forgotten_at: 0 }
    }

    /// Forgets what blocks that have not been visited may change on the way to this one.
    pub fn enter(&mut self, block: Block) {
        let knows_nothing =
            self.private_forgotten_at == self.time && self.others_forgotten_at == self.time;
        if knows_nothing {
            return;
        }
        let Analyses { cfg, dominators, loops } = self.analyses;
        let sources = cfg.predecessors(block).iter();
        let position = |block: Block| dominators.span(block).start;
        let mut unvisited = sources.filter(|&&from| position(from) >= position(block)).peekable();
        if unvisited.peek().is_none() {
            return;
        }
        // If those are all latches of a natural loop, it is known what may be written on the way.
        if let Some(id) = loops.entered_at(block)
            && loops.kind(id) == LoopKind::Natural
            && unvisited.all(|&from| loops.contains(id, from))
        {
            for &var in &self.writes.vars[id.index()] {
                self.forget(var);
            }
            if self.writes.all[id.index()] {
                self.others_forgotten_at = self.time;
            }
        } else {
            self.private_forgotten_at = self.time;
            self.others_forgotten_at = self.time;
        }
    }

    fn forget(&mut self, var: Var) {
        if let Some(places) = self.places.get_mut(&var) {
            places.clear();
        }
    }

    /// Takes note of an instruction that is not pure, and tells whether it can be removed.
    pub fn visit(&mut self, cx: &mut Context, block: Block, value: Value) -> Option<Redundant> {
        let op = cx.function[value].op;
        if let Op::Load(var) | Op::Store(var) = op {
            return self.access(cx, block, value, var);
        }
        if let Some(var) = op.var() {
            self.forget(cx.owner(var));
        } else if cx.has_effect(op) {
            self.others_forgotten_at = self.time;
        }
        None
    }

    /// Handles a load from `var` or a store to it.
    fn access(
        &mut self,
        cx: &mut Context,
        block: Block,
        access: Value,
        var: Var,
    ) -> Option<Redundant> {
        let forgotten_at =
            if cx.is_private(var) { self.private_forgotten_at } else { self.others_forgotten_at };
        let dominators = &self.analyses.dominators;
        let places = self.places.entry(cx.owner(var)).or_default();
        places.retain(|old| old.time > forgotten_at && dominators.dominates(old.block, block));

        let (path, operands) = cx.function[access].path();
        let stored = operands.first().copied();
        let held = value_at(places, var, path);
        if stored.is_some() {
            if held == stored {
                return Some(Redundant::Store);
            }
            places.retain(|old| old.var == var && !may_overlap(cx, &old.path, path));
        } else if let Some(held) = held {
            return Some(Redundant::Load(held));
        } else if let Some((&last, outer_path)) = path.split_last()
            && let Some(whole) = value_at(places, var, outer_path)
            && let Some(index) = cx.bits(last)
            && index < cx.types.member_count(cx.function[whole].ty).into()
        {
            // A load of a member of a known value becomes an extraction.
            let inst = &mut cx.function.values[access];
            inst.op = Op::Extract(index as u32);
            inst.args = Args::from_elem(whole, 1);
            return cx.simplify(access).map(Redundant::Load);
        }

        if places.len() == MOST_PLACES {
            places.remove(0);
        }
        self.time += 1;
        let value = stored.unwrap_or(access);
        places.push(KnownPlace {
            var,
            path: Args::from_slice(path),
            value,
            block,
            time: self.time,
        });
        None
    }
}

/// The value that the place with exactly this path is known to hold.
fn value_at(places: &[KnownPlace], var: Var, path: &[Value]) -> Option<Value> {
    places.iter().find(|place| place.var == var && place.path[..] == *path).map(|place| place.value)
}

/// An index as `base + offset`, in wrapping arithmetic. A constant has no base.
struct SplitIndex {
    base: Option<Value>,
    offset: u32,
}

impl SplitIndex {
    fn new(cx: &Context, index: Value) -> Self {
        match cx.prim(index) {
            Some((Prim::Add, &[base, offset])) if let Some(bits) = cx.bits(offset) => {
                Self { base: Some(base), offset: bits as u32 }
            }
            Some((Prim::Sub, &[base, offset])) if let Some(bits) = cx.bits(offset) => {
                Self { base: Some(base), offset: (bits as u32).wrapping_neg() }
            }
            _ => match cx.bits(index) {
                Some(bits) => Self { base: None, offset: bits as u32 },
                None => Self { base: Some(index), offset: 0 },
            },
        }
    }
}

/// Whether two paths into one variable may share memory. They cannot if at some depth their indices
/// differ only by a constant, as `i` and `i + 1` do.
pub(super) fn may_overlap(cx: &Context, a: &[Value], b: &[Value]) -> bool {
    a.iter().zip(b).all(|(&a, &b)| {
        let a = SplitIndex::new(cx, a);
        let b = SplitIndex::new(cx, b);
        a.base != b.base || a.offset == b.offset
    })
}
