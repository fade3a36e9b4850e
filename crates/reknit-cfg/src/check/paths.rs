//! Checks that a listing keeps the paths of the graph. A lane that takes an edge must next run the
//! edge's target, and may repeat a loop only on its way to that loop's entry.
//!
//! All the edges are followed at once. After each block, one imagined lane sets out along each of
//! its edges, with the label that the block sets for it. The lanes are carried through the nodes in
//! order, and divided at each test, until they meet their next block.

use std::collections::BTreeSet;

use super::Fault;
use crate::{Block, Cfg, Construct, Exit, Listing, Node, Regions, Test};

/// A check that fails with what is wrong.
type Check<T = ()> = Result<T, &'static str>;

/// A lane that has taken an edge. Lanes sort by label, so a test of the label selects a range of
/// them, and those with no label come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lane {
    /// Its label, if the edge sets one.
    label: Option<u32>,
    /// The block that it must run next.
    target: Block,
}

impl Lane {
    /// The lane that takes an edge of the graph.
    fn on_edge(listing: &Listing, from: Block, target: Block) -> Self {
        let entry = listing.labels(from).iter().find(|&&(to, _)| to == target);
        Self { label: entry.map(|&(_, label)| label), target }
    }
}

/// The lanes at a point of the listing.
#[derive(Default)]
struct Lanes {
    set: BTreeSet<Lane>,
    /// The block that all have just run, with no test since. Only then may its branch be tested.
    just_ran: Option<Block>,
}

impl Lanes {
    fn join(&mut self, mut other: Self) {
        // Lanes that come by two ways have not all just run one block.
        self.just_ran = if self.set.is_empty() { other.just_ran } else { None };
        // Only the smaller set is copied.
        if self.set.len() < other.set.len() {
            std::mem::swap(&mut self.set, &mut other.set);
        }
        self.set.extend(other.set);
    }

    /// Takes away the lanes for which a test holds.
    fn split(&mut self, test: &Test, listing: &Listing) -> Check<Self> {
        let Some(first) = self.set.first() else { return Ok(Self::default()) };
        let set = match test {
            Test::Takes(block, targets) => {
                if self.just_ran != Some(*block) {
                    return Err("a block's branch does not follow the block");
                }
                let lanes = targets.iter().map(|&target| Lane::on_edge(listing, *block, target));
                lanes.filter_map(|lane| self.set.take(&lane)).collect()
            }
            Test::Label(range) => {
                if first.label.is_none() {
                    return Err("the label is tested and may not be set");
                }
                let least_with = |label| Lane { label: Some(label), target: Block::new(0) };
                let in_range = least_with(range.start)..least_with(range.end);
                self.set.extract_if(in_range, |_| true).collect()
            }
        };
        Ok(Self { set, just_ran: None })
    }
}

/// Checks the paths of a listing whose nesting is right.
pub(super) fn check(cfg: &Cfg, regions: &Regions, listing: &Listing) -> Result<(), Fault> {
    // The lanes that wait at the start of each node.
    let mut waiting: Vec<Lanes> = listing.nodes().map(|_| Lanes::default()).collect();
    waiting[0].set.insert(Lane { label: None, target: cfg.entry() });
    // The first sweep starts every edge. The second finishes those that took a back edge.
    Sweep { cfg, regions, listing, is_first: true }.run(&mut waiting)?;
    Sweep { cfg, regions, listing, is_first: false }.run(&mut waiting)
}

/// One pass over the nodes, in order.
struct Sweep<'a> {
    cfg: &'a Cfg,
    regions: &'a Regions,
    listing: &'a Listing<'a>,
    is_first: bool,
}

impl Sweep<'_> {
    fn run(&self, waiting: &mut [Lanes]) -> Result<(), Fault> {
        for (node, _) in self.listing.nodes() {
            let arrived = std::mem::take(&mut waiting[node.index()]);
            self.run_blocks(node, arrived)
                .and_then(|lanes| self.branch(node, lanes, waiting))
                .map_err(|what| Fault::Path(node, what))?;
        }
        Ok(())
    }

    /// Takes lanes through the blocks of a node, and gives the lanes that reach its branch.
    fn run_blocks(&self, node: Node, mut lanes: Lanes) -> Check<Lanes> {
        let Self { cfg, listing, .. } = *self;
        let blocks = listing.blocks(node);
        for &block in blocks {
            if lanes.set.iter().any(|lane| lane.target != block) {
                return Err("a lane runs a block that its edge does not lead to");
            }
            let leaves = blocks.last() == Some(&block)
                && matches!(listing[node].exit, Exit::Leave(last) if last == block);
            if leaves != cfg.successors(block).is_empty() {
                return Err("the listing and the graph end in different places");
            }
            let targets = if self.is_first { cfg.successors(block) } else { &[] };
            let set = targets.iter().map(|&target| Lane::on_edge(listing, block, target)).collect();
            lanes = Lanes { set, just_ran: Some(block) };
        }
        Ok(lanes)
    }

    /// Sends the lanes at the end of a node on to its targets.
    fn branch(&self, node: Node, mut lanes: Lanes, waiting: &mut [Lanes]) -> Check {
        let data = &self.listing[node];
        let targets = &data.targets[..];
        let (tests, test_targets, default) = match &data.exit {
            Exit::Jump => (&[][..], &[][..], targets[0]),
            Exit::Idle => (&[][..], &[][..], targets[1]),
            Exit::If(test) => (std::slice::from_ref(test), &targets[..1], targets[1]),
            Exit::Switch(tests) => (&tests[..], &targets[1..], targets[0]),
            Exit::Leave(_) | Exit::Unreachable if lanes.set.is_empty() => return Ok(()),
            Exit::Leave(_) | Exit::Unreachable => return Err("a lane stops on its way to a block"),
        };
        for (test, target) in tests.iter().zip(test_targets) {
            let taken = lanes.split(test, self.listing)?;
            waiting[target.index()].join(taken);
        }

        let is_back_edge = default <= node;
        if is_back_edge
            && let Some(Construct::Loop { header, .. }) = self.listing[default].construct
            && !lanes.set.iter().all(|lane| self.may_repeat(lane, header))
        {
            return Err("a loop repeats where the graph's does not");
        }
        if !tests.is_empty() || is_back_edge {
            lanes.just_ran = None;
        }
        waiting[default.index()].join(lanes);
        Ok(())
    }

    /// Whether a lane may take the back edge of the loop with this header. It must be on its way to
    /// an entry of that loop, and in the second sweep it has taken a back edge already.
    fn may_repeat(&self, lane: &Lane, header: Block) -> bool {
        let entered = self.regions.entered_at(lane.target);
        self.is_first && entered.is_some_and(|id| self.regions.header(id) == header)
    }
}
