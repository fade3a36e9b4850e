//! Load forwarding: a load gives the value that was last stored to its place, or loaded from it.
//!
//! It follows the walk of `gvn`, and remembers a few places for each variable. What a write
//! makes it forget stays forgotten, so at a join it knows only what no earlier block has changed;
//! what a loop changes is forgotten at its header. Different variables never overlap. An atomic
//! changes its variable; a barrier, a fence or a call that acts changes all that is not private.

use reknit_cfg::LoopKind;
use reknit_ir::{Args, Block, Op, Prim, Value, Var};
use rustc_hash::FxHashMap;

use super::analyses::{Analyses, Writes};
use super::context::Context;

/// How many places of one variable are remembered.
pub(super) const MOST_PLACES: usize = 8;

struct Known {
    path: Args,
    value: Value,
    block: Block,
    time: u32,
}

pub(super) struct Memory<'a> {
    analyses: &'a Analyses,
    writes: &'a Writes,
    places: FxHashMap<Var, Vec<Known>>,
    time: u32,
    /// When all memory was last forgotten, and when all that is not private.
    forgotten: [u32; 2],
}

impl<'a> Memory<'a> {
    pub fn new(analyses: &'a Analyses, writes: &'a Writes) -> Self {
        Self { analyses, writes, places: FxHashMap::default(), time: 0, forgotten: [0; 2] }
    }

    /// Forgets what blocks that have not been visited may change on the way to this one.
    pub fn enter(&mut self, block: Block) {
        if self.forgotten == [self.time; 2] {
            return;
        }
        let Analyses { cfg, dominators, loops } = self.analyses;
        let sources = cfg.predecessors(block).iter();
        let position = |block: Block| dominators.span(block).start;
        let mut later = sources.filter(|&&from| position(from) >= position(block)).peekable();
        if later.peek().is_none() {
            return;
        }
        let natural = loops.entered_at(block).filter(|&id| loops.kind(id) == LoopKind::Natural);
        match natural.filter(|&id| later.all(|&from| loops.contains(id, from))) {
            None => self.forgotten = [self.time; 2],
            Some(id) => {
                for &var in &self.writes.vars[id.index()] {
                    self.forget(var);
                }
                if self.writes.all[id.index()] {
                    self.forgotten[1] = self.time;
                }
            }
        }
    }

    fn forget(&mut self, var: Var) {
        self.places.get_mut(&var).into_iter().for_each(Vec::clear);
    }

    /// Takes note of an instruction that is not pure. Gives the value of a load if that is known,
    /// and a store itself if the place holds its value already. A load from within a known value
    /// becomes an extraction.
    pub fn visit(&mut self, cx: &mut Context, block: Block, value: Value) -> Option<Value> {
        let inst = &cx.function[value];
        let (Op::Load(var) | Op::Store(var)) = inst.op else {
            match inst.op.var() {
                Some(var) => self.forget(var),
                None if cx.has_effect(inst.op) => self.forgotten[1] = self.time,
                None => {}
            }
            return None;
        };
        let (path, stored) = (inst.path().0, inst.path().1.first().copied());
        let since = self.forgotten[usize::from(!cx.is_private(var))];
        let places = self.places.entry(var).or_default();
        places
            .retain(|old| old.time > since && self.analyses.dominators.dominates(old.block, block));
        let held = places.iter().find(|old| old.path[..] == *path).map(|old| old.value);
        if let (None, None, Some((&last, around))) = (held, stored, path.split_last())
            && let Some(whole) = places.iter().find(|old| old.path[..] == *around)
            && let Some(index) = cx.bits(last)
            && index < cx.types.member_count(cx.function[whole.value].ty).into()
        {
            let inst = &mut cx.function.values[value];
            (inst.op, inst.args) = (Op::Extract(index as u32), Args::from_elem(whole.value, 1));
            return cx.simplify(value);
        }
        match stored {
            None if held.is_some() => return held,
            None => {}
            Some(_) if held == stored => return Some(value),
            Some(_) => places.retain(|old| !may_overlap(cx, &old.path, path)),
        }
        if places.len() == MOST_PLACES {
            places.remove(0);
        }
        self.time += 1;
        let (path, value) = (Args::from_slice(path), stored.unwrap_or(value));
        places.push(Known { path, value, block, time: self.time });
        None
    }
}

/// Whether two paths into one variable may share memory.
pub(super) fn may_overlap(cx: &Context, a: &[Value], b: &[Value]) -> bool {
    let split = |index: Value| match cx.prim(index) {
        Some((Prim::Add, &[base, offset])) if let Some(bits) = cx.bits(offset) => {
            (Some(base), bits as u32)
        }
        Some((Prim::Sub, &[base, offset])) if let Some(bits) = cx.bits(offset) => {
            (Some(base), (bits as u32).wrapping_neg())
        }
        _ => cx.bits(index).map_or((Some(index), 0), |bits| (None, bits as u32)),
    };
    a.iter().zip(b).map(|(&a, &b)| (split(a), split(b))).all(|(a, b)| a.0 != b.0 || a.1 == b.1)
}
