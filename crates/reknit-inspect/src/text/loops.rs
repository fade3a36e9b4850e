//! `--show loops`: the nests of `par` loops in each kernel, and then the loops of each function's
//! graph. Unlike regions, these loops are the cycles alone, without their exit paths.

use reknit_ir::Module;
use reknit_passes::par::Division;
use reknit_syntax::Sources;

use super::forest::{self, TitledList};
use crate::subject::Flow;

/// The tree of `par` loops in each kernel that has any, with the levels that they got.
pub fn par_nests(module: &Module, divisions: &[Division], sources: &Sources) -> String {
    let mut out = String::new();
    for nest in divisions.chunk_by(|a, b| a.kernel == b.kernel) {
        let kernel = module.kernels.iter().find(|kernel| kernel.function == nest[0].kernel);
        let Some(kernel) = kernel else { continue };
        out += &format!("par loops of {}\n", module.name(kernel));
        for division in nest {
            let indent = "    ".repeat(division.depth + 1);
            let place = sources.locate(division.mark.span);
            out += &format!("{indent}{division} at {place}\n");
        }
        out += "\n";
    }
    out
}

/// The loops of one function, each with its own blocks and its latches.
pub fn show(flow: &Flow) -> String {
    let loops = flow.regions.loops();
    if loops.iter().len() == 0 {
        return "no loops\n".into();
    }
    forest::show(flow, loops, "loop", |id, own| {
        let Some(id) = id else { return Vec::new() };
        let sources = loops.entries(id).iter().flat_map(|&entry| flow.cfg.predecessors(entry));
        let mut latches: Vec<_> =
            sources.copied().filter(|&from| loops.contains(id, from)).collect();
        latches.sort_unstable_by_key(|&block| flow.cfg.rank(block));
        latches.dedup();
        vec![
            TitledList { title: "blocks", items: flow.names(own.iter().copied()) },
            TitledList { title: "latches", items: flow.names(latches) },
        ]
    })
}
