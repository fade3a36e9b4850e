//! The rules of SPIR-V's structured control flow (section 2.11 of its specification), with those
//! that SPV_KHR_maximal_reconvergence adds.

use super::Fault;
use crate::{Block, Construct, Exit, Listing, Node};

const DEEPEST: usize = 1023;

/// The loop around each node.
pub(super) struct Loops<'a> {
    listing: &'a Listing<'a>,
    /// The header of the innermost construct, not counting the node's own.
    parent: Vec<Option<Node>>,
}

impl Loops<'_> {
    /// The constructs that a node's branch is in, innermost first, each with its header.
    fn constructs(&self, node: Node) -> impl Iterator<Item = (Node, Construct)> + '_ {
        std::iter::successors(Some(node), |node| self.parent[node.index()])
            .filter_map(|node| Some((node, self.listing[node].construct?)))
    }

    /// The graph's header for each loop around a node, innermost first.
    pub fn around(&self, node: Node) -> impl Iterator<Item = Block> + '_ {
        self.constructs(node).filter_map(|(_, construct)| match construct {
            Construct::Loop { header, .. } => Some(header),
            Construct::Selection { .. } => None,
        })
    }
}

fn merge_of(construct: Construct) -> Node {
    let (Construct::Selection { merge } | Construct::Loop { merge, .. }) = construct;
    merge
}

fn require(holds: bool, node: Node, rule: &'static str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::Nesting(node, rule)) }
}

pub(super) fn check<'a>(listing: &'a Listing<'a>) -> Result<Loops<'a>, Fault> {
    let count = listing.nodes().len();
    let mut loops = Loops { listing, parent: Vec::with_capacity(count) };
    let mut may_join = vec![false; count];
    let mut open: Vec<(Node, Node)> = Vec::new();
    for (node, data) in listing.nodes() {
        may_join[node.index()] |= open.pop_if(|(_, merge)| *merge == node).is_some();
        loops.parent.push(open.last().map(|&(header, _)| header));
        let Some(construct) = data.construct else { continue };
        let merge = merge_of(construct);
        let limit = open.last().map_or(count, |(_, outer)| outer.index());
        require(
            node < merge && merge.index() < limit,
            node,
            "a merge block is not its header's own",
        )?;
        open.push((node, merge));
        require(open.len() <= DEEPEST, node, "constructs nest too deeply")?;
        if let Construct::Loop { latch, .. } = construct {
            let last = &listing[latch];
            let closes =
                node < latch && latch.index() + 1 == merge.index() && last.targets[..] == [node];
            require(closes, node, "a loop does not end in its continue target")?;
            (may_join[node.index()], may_join[latch.index()]) = (true, true);
        }
    }

    let mut arrivals = vec![0; count];
    for (node, data) in listing.nodes() {
        let innermost = loops.constructs(node).next();
        let is_switch = |header: Node| matches!(listing[header].exit, Exit::Switch(_));
        let mut reachable = loops.constructs(node).take_while(|&(header, _)| !is_switch(header));
        let jumps = reachable.find_map(|(header, construct)| match construct {
            Construct::Loop { merge, latch, .. } => Some((header, merge, latch)),
            Construct::Selection { .. } => None,
        });
        let is_jump = |to: Node| jumps.is_some_and(|(_, merge, latch)| to == merge || to == latch);
        for &to in &data.targets {
            let stays =
                to > node && loops.parent[to.index()] == innermost.map(|(header, _)| header);
            let merges = innermost.is_some_and(|(_, construct)| merge_of(construct) == to);
            let repeats = jumps.is_some_and(|(header, _, latch)| (node, to) == (latch, header));
            require(
                stays || merges || repeats || is_jump(to),
                node,
                "a branch leaves its construct",
            )?;
            arrivals[to.index()] += 1;
            require(
                arrivals[to.index()] == 1 || may_join[to.index()],
                to,
                "paths join in a plain block",
            )?;
        }
        let selects = matches!(data.construct, Some(Construct::Selection { .. }));
        let fits = match (&data.exit, &data.targets[..]) {
            (Exit::Jump, [_]) => !selects,
            (Exit::If(_), &[yes, no]) => yes != no && (selects || is_jump(yes) || is_jump(no)),
            (Exit::Idle, &[out, _]) => {
                matches!(data.construct, Some(Construct::Loop { merge, .. }) if merge == out)
            }
            (Exit::Switch(tests), targets) => {
                selects
                    && targets.len() == tests.len() + 1
                    && targets.iter().all(|to| !may_join[to.index()])
            }
            (Exit::Leave(_) | Exit::Unreachable, []) => data.construct.is_none(),
            _ => false,
        };
        require(fits, node, "a branch and its merge instruction do not fit")?;
    }
    Ok(loops)
}
