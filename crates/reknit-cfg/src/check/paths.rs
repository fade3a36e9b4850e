//! Follows all the graph's edges through the listing at once. A lane that takes an edge must next
//! run the edge's target, and may repeat a loop only on its way to that loop's entry.

use std::collections::BTreeSet;

use super::Fault;
use crate::{Block, Cfg, Construct, Exit, Listing, Node, Regions, Test};

/// The lanes at a point of the listing.
#[derive(Default)]
struct Lanes {
    /// Their labels, where set, and the blocks that they must run next.
    bound: BTreeSet<(Option<u32>, Block)>,
    /// The block that all have just run, with no branch since.
    fresh: Option<Block>,
}

impl Lanes {
    fn join(&mut self, mut other: Self) {
        // Lanes that come by two ways have not all just run one block.
        self.fresh = if self.bound.is_empty() { other.fresh } else { None };
        if self.bound.len() < other.bound.len() {
            std::mem::swap(&mut self.bound, &mut other.bound);
        }
        self.bound.extend(other.bound);
    }

    /// Takes away the lanes for which a test holds.
    fn split(&mut self, test: &Test, listing: &Listing) -> Result<Self, &'static str> {
        let start = |label| (Some(label), Block::new(0));
        let bound = match test {
            _ if self.bound.is_empty() => BTreeSet::new(),
            Test::Takes(block, _) if self.fresh != Some(*block) => {
                return Err("a block's branch does not follow the block");
            }
            Test::Takes(block, targets) => {
                let labels = listing.labels(*block);
                let lanes = targets.iter().map(|&target| (label(labels, target), target));
                lanes.filter(|lane| self.bound.remove(lane)).collect()
            }
            Test::Label(_) if self.bound.first().is_some_and(|lane| lane.0.is_none()) => {
                return Err("the label is tested and may not be set");
            }
            Test::Label(range) => {
                self.bound.extract_if(start(range.start)..start(range.end), |_| true).collect()
            }
        };
        Ok(Self { bound, fresh: None })
    }
}

fn label(labels: &[(Block, u32)], target: Block) -> Option<u32> {
    labels.iter().find(|label| label.0 == target).map(|label| label.1)
}

pub(super) fn check(cfg: &Cfg, regions: &Regions, listing: &Listing) -> Result<(), Fault> {
    let mut lanes: Vec<Lanes> = listing.nodes().map(|_| Lanes::default()).collect();
    lanes[0].bound.insert((None, cfg.entry()));
    // The first sweep starts every edge. The second finishes those that took a back edge.
    for first_sweep in [true, false] {
        for (node, _) in listing.nodes() {
            let walk = Walk { cfg, regions, listing, first_sweep };
            walk.visit(node, &mut lanes).map_err(|what| Fault::Path(node, what))?;
        }
    }
    Ok(())
}

struct Walk<'a> {
    cfg: &'a Cfg,
    regions: &'a Regions,
    listing: &'a Listing<'a>,
    first_sweep: bool,
}

impl Walk<'_> {
    fn visit(&self, node: Node, lanes: &mut [Lanes]) -> Result<(), &'static str> {
        let Self { cfg, regions, listing, first_sweep } = *self;
        let mut here = std::mem::take(&mut lanes[node.index()]);
        let data = &listing[node];
        let blocks = listing.blocks(node);
        for &block in blocks {
            if here.bound.iter().any(|lane| lane.1 != block) {
                return Err("a lane runs a block that its edge does not lead to");
            }
            let leaves = matches!(data.exit, Exit::Leave(last) if last == block && blocks.last() == Some(&last));
            if leaves != cfg.successors(block).is_empty() {
                return Err("the listing and the graph end in different places");
            }
            let started = if first_sweep { cfg.successors(block) } else { &[] };
            let bound = started.iter().map(|&to| (label(listing.labels(block), to), to)).collect();
            here = Lanes { bound, fresh: Some(block) };
        }
        let (tests, rest) = match &data.exit {
            Exit::Jump => (&[][..], 0),
            Exit::Idle => (&[][..], 1),
            Exit::If(test) => (std::slice::from_ref(test), 1),
            Exit::Switch(tests) => (&tests[..], 0),
            _ if here.bound.is_empty() => return Ok(()),
            _ => return Err("a lane stops on its way to a block"),
        };
        for (index, test) in tests.iter().enumerate() {
            let taken = here.split(test, listing)?;
            lanes[data.targets[index + 1 - rest].index()].join(taken);
        }
        let to = data.targets[rest];
        if let (true, Some(Construct::Loop { header, .. })) = (to <= node, listing[to].construct) {
            let repeats = |lane: &(_, Block)| {
                first_sweep
                    && regions.entered_at(lane.1).is_some_and(|id| regions.header(id) == header)
            };
            if !here.bound.iter().all(repeats) {
                return Err("a loop repeats where the graph's does not");
            }
        }
        if !tests.is_empty() || to <= node {
            here.fresh = None;
        }
        lanes[to.index()].join(here);
        Ok(())
    }
}
