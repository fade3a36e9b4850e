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
    if !has_loop_with_several_exit_targets(cfg, loops) {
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
        let search = TailSearch { cfg, dominators: &dominators, loops, id };
        for tail in search.tails_to_move(members.get(id.index())) {
            for &block in &dominators.preorder()[dominators.span(tail)] {
                if !loops.contains(id, block) {
                    loops.absorb(id, block);
                }
            }
        }
    }
}

fn has_loop_with_several_exit_targets(cfg: &Cfg, loops: &Loops) -> bool {
    let mut first_targets = vec![None; loops.iter().len()];
    for exit in loops.exit_edges(cfg) {
        if *first_targets[exit.id.index()].get_or_insert(exit.to) != exit.to {
            return true;
        }
    }
    false
}

/// The search for the tails of one loop.
struct TailSearch<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
    id: Loop,
}

/// A block outside the loop whose immediate dominator is inside, with all that it dominates.
struct Tail {
    first: Block,
    /// Where the edges that leave it lead; `None` if it may not move.
    targets: Option<Vec<Block>>,
}

impl TailSearch<'_> {
    /// The first blocks of the tails that should move into the loop, whose blocks are `members`.
    fn tails_to_move(&self, members: &[Block]) -> Vec<Block> {
        let Self { cfg, dominators, .. } = *self;
        // The exit targets that begin no tail. They stay outside whatever moves.
        let successors = members.iter().flat_map(|&block| cfg.successors(block)).copied();
        let fixed_targets: Vec<Block> =
            successors.filter(|&to| self.is_outside(to) && !self.begins_tail(to)).collect();

        // A dead end, such as an early return, can always move.
        let is_dead_end = |tail: &Tail| {
            tail.targets.as_ref().is_some_and(Vec::is_empty)
                && cfg.predecessors(tail.first).len() == 1
        };
        let (mut dead_ends, others): (Vec<Tail>, Vec<Tail>) =
            self.tails(members).into_iter().partition(is_dead_end);
        // One way out must stay, so if there is no other, the largest dead end does.
        if others.is_empty() && fixed_targets.is_empty() {
            dead_ends.sort_by_key(|tail| dominators.span(tail.first).len());
            dead_ends.pop();
        }

        let joining = self.tails_that_leave_one_target(&others, &fixed_targets);
        dead_ends.iter().chain(joining).map(|tail| tail.first).collect()
    }

    /// All the tails of the loop, in [`Cfg::order`].
    fn tails(&self, members: &[Block]) -> Vec<Tail> {
        let mut tails = Vec::new();
        for &member in members {
            for first in self.dominators.children(member) {
                if self.is_outside(first) {
                    tails.push(Tail { first, targets: self.targets_if_movable(first) });
                }
            }
        }
        tails.sort_unstable_by_key(|tail| self.cfg.rank(tail.first));
        tails
    }

    /// The tails to move so that the loop has a single exit target: either the last tail, or one
    /// block that begins no tail. If neither is possible, none of them is worth moving.
    fn tails_that_leave_one_target<'t>(
        &self,
        tails: &'t [Tail],
        fixed_targets: &[Block],
    ) -> &'t [Tail] {
        // The exit targets other than tails once these have moved; `None` if one may not move.
        let targets_after_moving = |moved: &[Tail]| -> Option<Vec<Block>> {
            let mut targets = fixed_targets.to_vec();
            for tail in moved {
                targets.extend(tail.targets.as_ref()?.iter().filter(|&&to| !self.begins_tail(to)));
            }
            Some(targets)
        };
        let are_all_same = |targets: Vec<Block>| targets.iter().all(|&to| to == targets[0]);
        let all_but_last = &tails[..tails.len().saturating_sub(1)];
        if targets_after_moving(all_but_last).is_some_and(|targets| targets.is_empty()) {
            all_but_last
        } else if targets_after_moving(tails).is_some_and(are_all_same) {
            tails
        } else {
            &[]
        }
    }

    fn is_outside(&self, block: Block) -> bool {
        !self.loops.contains(self.id, block)
    }

    /// Whether a block outside the loop is the first of one of its tails.
    fn begins_tail(&self, block: Block) -> bool {
        let Self { cfg, dominators, loops, id } = *self;
        dominators.parent(block).is_some_and(|parent| loops.contains(id, parent))
            && cfg.rank(block) > cfg.rank(loops.header(id))
    }

    /// Where the edges lead that leave the tail which begins at `first`; `None` if it may not move.
    fn targets_if_movable(&self, first: Block) -> Option<Vec<Block>> {
        let Self { cfg, dominators, loops, id } = *self;
        let blocks = &dominators.preorder()[dominators.span(first)];
        // The tail moves just one level inwards. So it must begin directly in the loop around this
        // one, perhaps with a natural loop of its own, and all of it must lie in that outer loop.
        let parent = loops.parent(id);
        let begins_beside_loop = match loops.entered_at(first) {
            Some(other) => loops.parent(other) == parent && loops.kind(other) == LoopKind::Natural,
            None => loops.innermost(first) == parent,
        };
        let may_move = |&block: &Block| {
            !cfg.is_convergent(block) && parent.is_none_or(|parent| loops.contains(parent, block))
        };
        if !begins_beside_loop || blocks.len() > LONGEST_TAIL || !blocks.iter().all(may_move) {
            return None;
        }
        let targets = blocks.iter().flat_map(|&block| cfg.successors(block)).copied();
        Some(targets.filter(|&target| !dominators.dominates(first, target)).collect())
    }
}
