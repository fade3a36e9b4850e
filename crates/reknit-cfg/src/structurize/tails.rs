//! Moves short exit paths into their loops.
//!
//! In `loop { if a { x; break; } if b { y; break; } }` the blocks `x` and `y` are outside the
//! natural loop, which therefore has two exit targets and would need a label to tell them
//! apart. With both inside it has one. A block that is not convergent may stand on either side,
//! so this changes the shape of the output and nothing else.

use crate::lists::Lists;
use crate::{Block, Cfg, Dominators, Loop, LoopKind, Loops};

/// The most blocks that one exit path may have and still move. Code in a loop costs time in each
/// iteration that some lane leaves in; the bound also keeps this step linear.
const LONGEST_TAIL: usize = 48;

/// Grows each loop for which `may_grow` holds.
pub(super) fn absorb(cfg: &Cfg, loops: &mut Loops, may_grow: impl Fn(Loop) -> bool) {
    let mut targets = vec![None; loops.iter().len()];
    if loops.leaving(cfg).all(|(id, _, to)| *targets[id.index()].get_or_insert(to) == to) {
        return;
    }
    let dominators = Dominators::new(cfg);
    let members = cfg.order().iter().flat_map(|&b| loops.around(b).map(move |id| (id.index(), b)));
    let members = Lists::group(loops.iter().len(), members);
    // Outer loops go first, since a tail must be in the outer loop to move into the inner one.
    let mut order: Vec<Loop> = loops.iter().filter(|&id| may_grow(id)).collect();
    order.sort_by_cached_key(|&id| loops.around(loops.header(id)).count());
    for id in order {
        if loops.kind(id) == LoopKind::Flattened {
            continue;
        }
        let search = Search { cfg, dominators: &dominators, loops, id };
        for tail in search.tails(members.get(id.index())) {
            for &block in &dominators.preorder()[dominators.span(tail)] {
                if !loops.contains(id, block) {
                    loops.absorb(id, block);
                }
            }
        }
    }
}

struct Search<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
    id: Loop,
}

/// A block outside the loop whose immediate dominator is inside, with all that it dominates.
struct Tail {
    first: Block,
    /// Where its edges lead; `None` if it may not move.
    targets: Option<Vec<Block>>,
}

impl Search<'_> {
    /// The first blocks of the tails that should move into the loop.
    fn tails(&self, members: &[Block]) -> Vec<Block> {
        let Self { cfg, dominators, .. } = *self;
        let outside = |block: &&Block| !self.loops.contains(self.id, **block);
        let firsts =
            members.iter().flat_map(|&block| dominators.children(block)).filter(|b| outside(&b));
        let mut tails: Vec<Tail> =
            firsts.map(|first| Tail { first, targets: self.targets(first) }).collect();
        tails.sort_unstable_by_key(|tail| cfg.rank(tail.first));
        let own = |block: Block| {
            dominators.parent(block).is_some_and(|parent| self.loops.contains(self.id, parent))
                && cfg.rank(block) > cfg.rank(self.loops.header(self.id))
        };
        let exits = members.iter().flat_map(|&block| cfg.successors(block)).filter(outside);
        let foreign: Vec<Block> = exits.copied().filter(|&block| !own(block)).collect();

        // A dead end, such as an early return, can always move. One way out must stay.
        let is_dead_end = |tail: &Tail| {
            tail.targets.as_ref().is_some_and(Vec::is_empty)
                && cfg.predecessors(tail.first).len() == 1
        };
        let (mut moved, rest): (Vec<Tail>, Vec<Tail>) = tails.into_iter().partition(is_dead_end);
        if rest.is_empty() && foreign.is_empty() {
            moved.sort_by_key(|tail| dominators.span(tail.first).len());
            moved.pop();
        }

        // The others move only if that leaves a single exit target: the last tail, or else one
        // block that is no tail of this loop.
        let leaves = |tails: &[Tail]| -> Option<Vec<Block>> {
            let mut left = foreign.clone();
            for tail in tails {
                left.extend(tail.targets.as_ref()?.iter().filter(|&&block| !own(block)));
            }
            Some(left)
        };
        let but_last = &rest[..rest.len().saturating_sub(1)];
        let joined = if leaves(but_last).is_some_and(|left| left.is_empty()) {
            but_last
        } else if leaves(&rest).is_some_and(|left| left.iter().all(|&block| block == left[0])) {
            &rest[..]
        } else {
            &[]
        };
        moved.iter().chain(joined).map(|tail| tail.first).collect()
    }

    fn targets(&self, first: Block) -> Option<Vec<Block>> {
        let Self { cfg, dominators, loops, id } = *self;
        let blocks = &dominators.preorder()[dominators.span(first)];
        let parent = loops.parent(id);
        let beside = match loops.entered_at(first) {
            Some(other) => loops.parent(other) == parent && loops.kind(other) == LoopKind::Natural,
            None => loops.innermost(first) == parent,
        };
        let may_move = |&block: &Block| {
            !cfg.is_convergent(block) && parent.is_none_or(|parent| loops.contains(parent, block))
        };
        (beside && blocks.len() <= LONGEST_TAIL && blocks.iter().all(may_move)).then(|| {
            let targets = blocks.iter().flat_map(|&block| cfg.successors(block)).copied();
            targets.filter(|&target| !dominators.dominates(first, target)).collect()
        })
    }
}
