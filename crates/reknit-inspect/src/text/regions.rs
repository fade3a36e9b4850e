//! `--show regions`: the tree of convergence regions. A region is a loop of the graph together with
//! its exit paths, whose blocks are listed as "beyond the loop".

use reknit_cfg::Block;

use super::forest::{self, TitledList};
use crate::subject::Flow;

/// The regions of one function.
pub fn show(flow: &Flow) -> String {
    let loops = flow.regions.loops();
    forest::show(flow, &flow.regions, "region", |region, own| {
        let row = |title, keep: &dyn Fn(Block) -> bool| TitledList {
            title,
            items: flow.names(own.iter().copied().filter(|&block| keep(block))),
        };
        vec![
            row("blocks", &|_| true),
            row("convergent", &|block| flow.cfg.is_convergent(block)),
            row("beyond the loop", &|block| region.is_some_and(|id| !loops.contains(id, block))),
        ]
    })
}
