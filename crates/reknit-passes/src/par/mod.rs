//! Divides the iterations of `par` loops among workgroups, subgroups and lanes.
//!
//! It takes kernels whose marked loops run in sequence (see [`ParMark`]), and leaves kernels that
//! give the same result for any number of workgroups, workgroup size and subgroup size.
//!
//! The levels are OpenACC's. Code outside the innermost loops is run by a whole *team* of lanes,
//! which all compute the same values; only the team's *leader* writes to buffers. So values need
//! no broadcast, and all lanes of a team reach each barrier together.
//!
//! The steps, for each kernel:
//!
//! | module | does |
//! |---|---|
//! | `gather` | inlines the helpers that the other steps must see into |
//! | `tree`, `effects` | find the nest of loops, and what each does to buffers |
//! | `levels`, `gang`, `widen` | give each loop its levels |
//! | `barriers` | decides where a team must meet |
//! | `beside` | leaves a team's stores to its leader, and adds the barriers |
//! | `stride` | gives each part of a team its own iterations |
//! | `reduce` | combines the partial results |
//!
//! The last three build their code with `lanes`.

mod barriers;
mod beside;
mod effects;
mod finding;
mod gang;
mod gather;
mod lanes;
mod levels;
mod reduce;
mod stride;
mod tree;
mod widen;

pub use finding::{Division, Finding, Obstacle};
use reknit_cfg::{Cfg, Regions};
use reknit_ir::host::Groups;
use reknit_ir::par::{Level, Levels, LoopParts, ParMark, Reduction};
use reknit_ir::{Func, Function, Module};

use self::effects::Summaries;
use self::lanes::Lanes;
use self::tree::{Team, Tree};
use crate::{Workaround, Workarounds};

/// Lowers every `par` loop, and tells how each was divided, outer loops before inner ones. If
/// any of the findings is an error, the module is well formed but must not be run.
pub fn lower(
    module: &mut Module,
    workarounds: Workarounds,
    findings: &mut Vec<Finding>,
) -> Vec<Division> {
    let mut divisions = Vec::new();
    if !module.functions.values().any(Function::has_par) {
        return divisions;
    }
    let summaries = Summaries::new(module);
    for index in 0..module.kernels.len() {
        let func = module.kernels[index].function;
        if summaries[func].first_par.is_some()
            && let Some(mut tree) = plan(module, func, &summaries, findings)
        {
            if workarounds.has(Workaround::WorkgroupBarriers) {
                widen::widen_teams(module, &module.functions[func], &mut tree);
            }
            divisions.extend(tree.divisions(func));
            let gains_from_groups = tree.team(None) == Team::Grid && !tree.has_repeated_work();
            let kernel = &mut module.kernels[index];
            if workarounds.has(Workaround::OneRow) {
                // A kernel with `par` loops cannot see the shape of its workgroups.
                kernel.workgroup = [kernel.lanes(), 1, 1];
                kernel.overridden =
                    kernel.overridden.map(|sizes| module.overrides.in_one_row(sizes));
            }
            kernel.groups = if gains_from_groups { Groups::Any } else { Groups::OneSuffices };
            findings.extend(rewrite(module, index, &tree, &summaries));
        }
    }
    for function in module.functions.values_mut() {
        for block in function.blocks.values_mut() {
            block.par = None;
        }
    }
    divisions
}

/// Brings a kernel's loops into its own body, and gives each its levels. `None` after an error.
fn plan(
    module: &mut Module,
    func: Func,
    summaries: &Summaries,
    findings: &mut Vec<Finding>,
) -> Option<Tree> {
    let first_new = findings.len();
    gather::forbid_lanes(module, func, summaries, findings);
    findings.extend(gather::gather(module, func, summaries));
    let function = &module.functions[func];
    let mut tree = Tree::new(function);
    levels::check(&tree, findings);
    // Those three find only errors.
    if findings.len() > first_new {
        return None;
    }
    tree.summarize(module, function, summaries);
    // A loop that gives up `gang` may stand in the way of others. That settles in three rounds.
    loop {
        levels::assign(&mut tree);
        let obstacles = gang::obstacles(module, function, &tree, summaries);
        if obstacles.is_empty() {
            break;
        }
        for (id, obstacle) in obstacles {
            let par_loop = &mut tree.loops[id];
            par_loop.may_be_gang = false;
            let is_fixed = !par_loop.mark.fixed.is_empty();
            findings.push(Finding::NoGang { head: par_loop.mark.span, is_fixed, obstacle });
        }
        if findings[first_new..].iter().any(Finding::is_error) {
            return None;
        }
    }
    for par_loop in tree.loops.values() {
        if !par_loop.is_divided {
            findings.push(Finding::Sequential(par_loop.mark.span));
        }
    }
    Some(tree)
}

/// Rewrites the kernel with this index as its tree says. Gives an error if lanes cannot meet
/// where the new code needs them to.
fn rewrite(
    module: &mut Module,
    kernel: usize,
    tree: &Tree,
    summaries: &Summaries,
) -> Option<Finding> {
    let func = module.kernels[kernel].function;
    let barriers = barriers::place(module, &module.functions[func], tree);
    let reads_locals = summaries[func].reads_locals;
    let mut lanes = Lanes::new(module, kernel, tree.team(None));
    let ends = beside::guard(&mut lanes, tree, &barriers, reads_locals);
    let last = tree.last_to_run(|id| reduce::uses_shared_memory(tree, id));
    for (id, par_loop) in tree.divided() {
        stride::divide(&mut lanes, tree, id, ends[par_loop.preheader]);
        reduce::combine(&mut lanes, tree, id, &barriers, last == Some(id));
    }
    lanes.finish();
    mark_regions(&mut module.functions[func])
}

/// Gives the convergent operations that the lowering has added their
/// [`within`](reknit_ir::BlockData::within). It is an error if one lies in a loop with several
/// entries, where it is not defined which lanes run together.
fn mark_regions(function: &mut Function) -> Option<Finding> {
    for block in function.blocks.values_mut() {
        block.within = None;
    }
    function.sort_blocks();
    let cfg = Cfg::new(function);
    let regions = Regions::new(&cfg);
    let Some((block, region)) = regions.undefined(&cfg).next() else {
        function
            .name_regions(&cfg, &regions, |function, block| function.blocks[block].uniform_branch);
        return None;
    };
    let labels = regions.entries(region).iter().filter_map(|&entry| function.blocks[entry].label);
    let at = function.first_convergent(block)?.span;
    Some(Finding::SeveralEntries { at, entries: labels.take(4).collect() })
}
