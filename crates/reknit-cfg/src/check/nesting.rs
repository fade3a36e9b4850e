//! Checks that a listing keeps the rules of SPIR-V's structured control flow (section 2.11 of its
//! specification), with those that SPV_KHR_maximal_reconvergence adds.
//!
//! In a listing, a construct is the range of nodes from its header up to its merge block. A first
//! pass checks that those ranges nest, and a second that each branch keeps to them.

use super::Fault;
use crate::{Block, Construct, Exit, Listing, Node};

/// SPIR-V's limit on the depth of constructs.
const DEEPEST: usize = 1023;

/// How the constructs of a listing nest.
pub(super) struct ConstructTree<'a> {
    listing: &'a Listing<'a>,
    /// For each node, the header of the innermost construct around it, not counting its own.
    parent: Vec<Option<Node>>,
    /// For each node, whether it may have several predecessors: whether it is a merge block, a
    /// loop's header or a continue target.
    may_join: Vec<bool>,
}

/// A construct whose merge block has not been reached yet.
#[derive(Clone, Copy)]
struct OpenConstruct {
    header: Node,
    merge: Node,
}

/// The nodes of a loop that a branch may jump to.
#[derive(Clone, Copy)]
struct JumpTargets {
    header: Node,
    merge: Node,
    latch: Node,
}

/// Checks all the rules, and gives the nesting that it found on the way.
pub(super) fn check<'a>(listing: &'a Listing<'a>) -> Result<ConstructTree<'a>, Fault> {
    let tree = ConstructTree::new(listing)?;
    let mut arrivals = vec![0; listing.nodes().len()];
    for (node, _) in listing.nodes() {
        tree.check_branch(node, &mut arrivals)?;
    }
    Ok(tree)
}

impl<'a> ConstructTree<'a> {
    /// Finds the construct around each node, and checks that the constructs nest.
    fn new(listing: &'a Listing<'a>) -> Result<Self, Fault> {
        let count = listing.nodes().len();
        let mut parent = Vec::with_capacity(count);
        let mut may_join = vec![false; count];
        let mut open: Vec<OpenConstruct> = Vec::new();
        for (node, data) in listing.nodes() {
            if open.last().is_some_and(|innermost| innermost.merge == node) {
                open.pop();
                may_join[node.index()] = true;
            }
            parent.push(open.last().map(|innermost| innermost.header));

            let Some(construct) = data.construct else { continue };
            let merge = merge_of(construct);
            let limit = open.last().map_or(count, |outer| outer.merge.index());
            let nests = node < merge && merge.index() < limit;
            require(nests, node, "a merge block is not its header's own")?;
            open.push(OpenConstruct { header: node, merge });
            require(open.len() <= DEEPEST, node, "constructs nest too deeply")?;

            if let Construct::Loop { latch, .. } = construct {
                let last = &listing[latch];
                let closes = node < latch
                    && latch.index() + 1 == merge.index()
                    && last.targets[..] == [node];
                require(closes, node, "a loop does not end in its continue target")?;
                may_join[node.index()] = true;
                may_join[latch.index()] = true;
            }
        }
        Ok(Self { listing, parent, may_join })
    }

    /// The constructs that a node's branch is in, innermost first, each with its header.
    fn constructs(&self, node: Node) -> impl Iterator<Item = (Node, Construct)> + '_ {
        std::iter::successors(Some(node), |node| self.parent[node.index()])
            .filter_map(|node| Some((node, self.listing[node].construct?)))
    }

    /// The graph's header for each loop around a node, innermost first.
    pub fn loops_around(&self, node: Node) -> impl Iterator<Item = Block> + '_ {
        self.constructs(node).filter_map(|(_, construct)| match construct {
            Construct::Loop { header, .. } => Some(header),
            Construct::Selection { .. } => None,
        })
    }

    /// The loop that a node's branch may break or continue: the innermost, unless a switch is
    /// nearer.
    fn jump_targets(&self, node: Node) -> Option<JumpTargets> {
        for (header, construct) in self.constructs(node) {
            if matches!(self.listing[header].exit, Exit::Switch(_)) {
                return None;
            }
            if let Construct::Loop { merge, latch, .. } = construct {
                return Some(JumpTargets { header, merge, latch });
            }
        }
        None
    }

    /// Checks where a node's branch leads, and that it has the merge instruction that it needs.
    /// `arrivals` counts the edges that have been seen to lead to each node.
    fn check_branch(&self, node: Node, arrivals: &mut [u32]) -> Result<(), Fault> {
        let data = &self.listing[node];
        let innermost = self.constructs(node).next();
        let in_loop = self.jump_targets(node);
        let is_jump = |to: Node| in_loop.is_some_and(|it| to == it.merge || to == it.latch);
        for &to in &data.targets {
            let stays = to > node && self.parent[to.index()] == innermost.map(|(header, _)| header);
            let merges = innermost.is_some_and(|(_, construct)| merge_of(construct) == to);
            let repeats = in_loop.is_some_and(|it| node == it.latch && to == it.header);
            let is_allowed = stays || merges || repeats || is_jump(to);
            require(is_allowed, node, "a branch leaves its construct")?;

            arrivals[to.index()] += 1;
            let may_arrive = arrivals[to.index()] == 1 || self.may_join[to.index()];
            require(may_arrive, to, "paths join in a plain block")?;
        }

        let selects = matches!(data.construct, Some(Construct::Selection { .. }));
        let fits = match (&data.exit, &data.targets[..]) {
            (Exit::Jump, [_]) => !selects,
            // A conditional `break` or `continue` may go without a merge block.
            (Exit::If(_), &[yes, no]) => yes != no && (selects || is_jump(yes) || is_jump(no)),
            (Exit::Idle, &[out, _]) => {
                matches!(data.construct, Some(Construct::Loop { merge, .. }) if merge == out)
            }
            // Each case has a block of its own.
            (Exit::Switch(tests), targets) => {
                selects
                    && targets.len() == tests.len() + 1
                    && targets.iter().all(|to| !self.may_join[to.index()])
            }
            (Exit::Leave(_) | Exit::Unreachable, []) => data.construct.is_none(),
            _ => false,
        };
        require(fits, node, "a branch and its merge instruction do not fit")
    }
}

fn merge_of(construct: Construct) -> Node {
    let (Construct::Selection { merge } | Construct::Loop { merge, .. }) = construct;
    merge
}

fn require(holds: bool, node: Node, rule: &'static str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::Nesting(node, rule)) }
}
