//! Checks the levels that the author fixed, and shares out the rest. An innermost loop gets the
//! finest level that is free, each loop around it the next, and the outermost all that remain.

use cranelift_entity::SecondaryMap;

use super::tree::{Id, Tree};
use super::{Finding, Level};

/// Levels count from 0 here. This is one past the finest.
const END: usize = Level::ALL.len();

pub fn check(tree: &Tree, findings: &mut Vec<Finding>) {
    // For each level, the loop that holds it: this one, or one around it.
    let mut holders = SecondaryMap::<Id, [Option<Id>; END]>::new();
    for (id, node) in &tree.nodes {
        let outer = node.parent.map_or([None; END], |parent| holders[parent]);
        let fixed = node.mark.fixed;
        // A level that is used twice makes the clearer message, so that is looked for first. Then,
        // whether a loop around this one has a level that is finer than its coarsest.
        let repeated = fixed.iter().map(|level| (level, level));
        let inverted = fixed.iter().take(1).flat_map(|coarsest| {
            let finer = Level::ALL.into_iter().filter(move |&taken| taken > coarsest);
            finer.map(move |taken| (coarsest, taken))
        });
        for (level, taken) in repeated.chain(inverted) {
            if let Some(holder) = outer[taken as usize] {
                let outer = tree.nodes[holder].mark.span;
                findings.push(Finding::Misplaced { head: node.mark.span, level, outer, taken });
                break;
            }
        }
        holders[id] = outer;
        for level in fixed.iter() {
            holders[id][level as usize] = Some(id);
        }
    }
}

pub fn assign(tree: &mut Tree) {
    // The coarsest level inside each loop that is fixed, and the coarsest that is wanted.
    let (mut fixed, mut wanted) =
        (SecondaryMap::with_default(END), SecondaryMap::with_default(END));
    for (id, node) in tree.nodes.iter().rev() {
        let Some(parent) = node.parent else { continue };
        let own = node.mark.fixed.iter().next().map(|level| level as usize);
        fixed[parent] = own.unwrap_or(fixed[id]).min(fixed[parent]);
        wanted[parent] = own.unwrap_or(wanted[id].saturating_sub(1)).min(wanted[parent]);
    }
    // The coarsest level that is free inside each loop.
    let mut free = SecondaryMap::<Id, usize>::new();
    for (id, node) in &mut tree.nodes {
        let first = node.parent.map_or(usize::from(!node.may_be_gang), |parent| free[parent]);
        // In a nest that is too deep the last free level waits for the innermost loop, but
        // workgroups cannot wait.
        let may_take_one = first + usize::from(first != Level::Gang as usize) < fixed[id];
        let end = wanted[id].max(first + usize::from(may_take_one));
        let chosen = Level::ALL[first..end].iter().copied().collect();
        node.levels = if node.mark.fixed.is_empty() { chosen } else { node.mark.fixed };
        node.is_divided = !node.levels.is_empty();
        free[id] = node.levels.iter().next_back().map_or(first, |level| level as usize + 1);
    }
    tree.settle();
}
