//! `--show loops`: the loops that the graph alone defines.

use super::forest;
use super::subject::Flow;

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
