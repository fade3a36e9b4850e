//! Checks the levels that the author fixed, and shares out the rest.
//!
//! An innermost loop gets the finest level that is free, each loop around it the next, and the
//! outermost all that remain. For nests of plain loops, from the outside in, that gives:
//!
//! ```text
//! one loop:     gang + worker + vector
//! two loops:    gang + worker;  vector
//! three loops:  gang;  worker;  vector
//! four loops:   gang;  worker;  none, so it runs in sequence;  vector
//! ```

use cranelift_entity::SecondaryMap;

use super::tree::{LoopId, Tree};
use super::{Finding, Level, Levels};

/// Levels are numbered from 0 here, coarsest first. This is one past the finest.
const END: usize = Level::ALL.len();

/// For each level, the loop of a nest that has fixed it.
type Holders = [Option<LoopId>; END];

/// Reports each loop that fixes a level which is no finer than one that a loop around it has fixed.
pub fn check(tree: &Tree, findings: &mut Vec<Finding>) {
    // The holders among each loop and those around it.
    let mut holders = SecondaryMap::<LoopId, Holders>::new();
    for (id, par_loop) in &tree.loops {
        let outer = par_loop.parent.map_or([None; END], |parent| holders[parent]);
        if let Some(Clash { level, taken, holder }) = find_clash(par_loop.mark.fixed, &outer) {
            let head = par_loop.mark.span;
            let outer = tree.loops[holder].mark.span;
            findings.push(Finding::Misplaced { head, level, outer, taken });
        }
        holders[id] = outer;
        for level in par_loop.mark.fixed.iter() {
            holders[id][level as usize] = Some(id);
        }
    }
}

/// A loop cannot have `level`, because `holder` is around it and has `taken`.
struct Clash {
    level: Level,
    taken: Level,
    holder: LoopId,
}

/// Finds why a loop cannot have the levels `fixed` inside the loops `outer`.
fn find_clash(fixed: Levels, outer: &Holders) -> Option<Clash> {
    // A level that is used twice makes the clearer message, so that is looked for first.
    for level in fixed.iter() {
        if let Some(holder) = outer[level as usize] {
            return Some(Clash { level, taken: level, holder });
        }
    }
    let coarsest = fixed.iter().next()?;
    for taken in Level::ALL {
        if taken > coarsest
            && let Some(holder) = outer[taken as usize]
        {
            return Some(Clash { level: coarsest, taken, holder });
        }
    }
    None
}

/// Gives every loop its levels, and works out the teams.
pub fn assign(tree: &mut Tree) {
    // From the inside out: the coarsest level that is fixed inside each loop, and the coarsest
    // that would be taken inside it if every plain loop there got a level of its own.
    let mut fixed_inside = SecondaryMap::with_default(END);
    let mut wanted_inside = SecondaryMap::with_default(END);
    for (id, par_loop) in tree.loops.iter().rev() {
        let Some(parent) = par_loop.parent else { continue };
        let own = par_loop.mark.fixed.iter().next().map(|coarsest| coarsest as usize);
        let fixed = own.unwrap_or(fixed_inside[id]);
        let wanted = own.unwrap_or(wanted_inside[id].saturating_sub(1));
        fixed_inside[parent] = fixed_inside[parent].min(fixed);
        wanted_inside[parent] = wanted_inside[parent].min(wanted);
    }

    // From the outside in: the coarsest level that is still free inside each loop.
    let mut free_inside = SecondaryMap::<LoopId, usize>::new();
    for (id, par_loop) in &mut tree.loops {
        let first_free = match par_loop.parent {
            Some(parent) => free_inside[parent],
            None if par_loop.may_be_gang => Level::Gang as usize,
            None => Level::Worker as usize,
        };
        par_loop.levels = if par_loop.mark.fixed.is_empty() {
            choose(first_free, wanted_inside[id], fixed_inside[id])
        } else {
            par_loop.mark.fixed
        };
        par_loop.is_divided = !par_loop.levels.is_empty();
        let finest = par_loop.levels.iter().next_back();
        free_inside[id] = finest.map_or(first_free, |level| level as usize + 1);
    }
    tree.update_teams();
}

/// The levels of a plain loop: the free ones that the loops inside it do not want.
fn choose(first_free: usize, wanted_inside: usize, fixed_inside: usize) -> Levels {
    // In a nest that is too deep the inner loops want everything. This loop then still takes one
    // level, unless that is the last free one, which is kept for the innermost loop. But `gang` is
    // never kept for a loop further in.
    let kept_back = if first_free == Level::Gang as usize { 0 } else { 1 };
    let may_take_one = first_free + kept_back < fixed_inside;
    let least_end = if may_take_one { first_free + 1 } else { first_free };
    Level::ALL[first_free..wanted_inside.max(least_end)].iter().copied().collect()
}
