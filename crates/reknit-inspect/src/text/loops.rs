//! `--show loops`: the loops that the graph alone defines, after the nests of `par` loops.

use reknit_ir::Module;
use reknit_passes::par::Division;
use reknit_syntax::Sources;

use super::forest;
use crate::subject::Flow;

/// The tree of `par` loops in each kernel that has any, with the levels that they got.
pub fn par_nests(module: &Module, divisions: &[Division], sources: &Sources) -> String {
    let mut out = String::new();
    for nest in divisions.chunk_by(|a, b| a.kernel == b.kernel) {
        let kernel = module.kernels.iter().find(|kernel| kernel.function == nest[0].kernel);
        let Some(kernel) = kernel else { continue };
        out += &format!("par loops of {}\n", module.name(kernel));
        for each in nest {
            let (indent, place) = ("    ".repeat(each.depth + 1), sources.locate(each.mark.span));
            out += &format!("{indent}{each} at {place}\n");
        }
        out += "\n";
    }
    out
}

pub fn show(flow: &Flow) -> String {
    let loops = flow.regions.loops();
    if loops.iter().len() == 0 {
        return "no loops\n".into();
    }
    forest::show(flow, loops, "loop", |node, own| {
        let Some(id) = node else { return Vec::new() };
        let sources = loops.entries(id).iter().flat_map(|&entry| flow.cfg.predecessors(entry));
        let mut latches: Vec<_> = sources.copied().filter(|&b| loops.contains(id, b)).collect();
        latches.sort_unstable_by_key(|&block| flow.cfg.rank(block));
        latches.dedup();
        vec![("blocks", flow.names(own.iter().copied())), ("latches", flow.names(latches))]
    })
}
