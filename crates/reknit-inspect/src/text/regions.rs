//! `--show regions`: the tree of convergence regions.

use reknit_cfg::Block;

use super::forest;
use crate::subject::Flow;

pub fn show(flow: &Flow) -> String {
    let loops = flow.regions.loops();
    forest::show(flow, &flow.regions, "region", |region, own| {
        let names = |keep: &dyn Fn(Block) -> bool| {
            flow.names(own.iter().copied().filter(|&block| keep(block)))
        };
        vec![
            ("blocks", names(&|_| true)),
            ("convergent", names(&|block| flow.cfg.is_convergent(block))),
            ("beyond the loop", names(&|b| region.is_some_and(|id| !loops.contains(id, b)))),
        ]
    })
}
