//! Places one block, and turns its branch into an `if`, a switch, a bare jump or nothing.
//!
//! An edge is *private* if it is the only way to its target, which can then stand in an arm. The
//! other edges are *shared*: their lanes `break`, `continue`, or fall out of the statement and
//! travel on to a later node.
//!
//! | private edges | shared edges | statement |
//! |---|---|---|
//! | three or more, or two with shared ones | | a switch; the shared edges are its default |
//! | two | none | an `if` with an arm for each |
//! | one | some | an `if` whose other arm is a jump, or is empty |
//! | none | some | an `if` that lets some of them jump, or nothing |

use std::convert::Infallible;

use smallvec::{SmallVec, smallvec};

use super::{Builder, DEPTH_BUDGET, Place};
use crate::structurize::flow::{Flow, Way};
use crate::structurize::plan::{Node, Target};
use crate::tree::Jumps;
use crate::{Block, End, Sequence, Statement, Test};

/// Edges of the graph, by their numbers, in order.
type Edges = SmallVec<[usize; 2]>;

/// A private edge.
#[derive(Clone, Copy)]
struct Private {
    edge: usize,
    target: Node,
}

/// The branch at the end of a block.
struct Branch {
    block: Block,
    private: SmallVec<[Private; 2]>,
    shared: Edges,
    /// Where the block stands.
    place: Place,
    /// Where its arms stand.
    inside: Place,
}

impl Builder<'_> {
    /// Adds a block and its branch to `out`, and gives the edges that fall out of them. The nodes
    /// that wait above `base` will follow in the same sequence.
    pub(super) fn place_block<J: Jumps>(
        &mut self,
        block: Block,
        base: usize,
        place: Place,
        out: &mut Sequence<J>,
    ) -> Flow {
        let Self { cfg, plan, .. } = *self;
        let edges = cfg.edges(block);
        if out.statements.is_empty() && plan.dominators.span(block).len() <= edges.len().max(1) {
            // Most arms are one block, and a vector would make room for four statements.
            out.statements.reserve_exact(edges.len().clamp(1, 2));
        }
        out.statements.push(Statement::Run(block));
        let mut flow = Flow::default();
        if edges.is_empty() {
            out.end = End::Leave(block);
            return flow;
        }

        let mut private = SmallVec::new();
        let mut shared = Edges::new();
        for edge in edges.clone() {
            match self.private_target(edge, place) {
                // After a plain jump, the target simply comes next.
                Some(target) if edges.len() > 1 => private.push(Private { edge, target }),
                _ => shared.push(edge),
            }
        }
        // What the block dominates follows the statement, unless it stands in an arm.
        let follows = |child: &Node| private.is_empty() || plan.arrivals[child.index()] > 1;
        self.queue(plan.dominators.children(block).filter(follows));

        let branch = Branch { block, private, shared, place, inside: self.inside(place, base) };
        let statement = match (&branch.private[..], branch.shared.is_empty()) {
            ([] | [_], _) => self.with_shared_edges(&branch, &mut flow),
            (&[first, second], true) => Some(self.with_two_arms(&branch, first, second, &mut flow)),
            _ => Some(self.switch(&branch, &mut flow)),
        };
        out.statements.extend(statement);
        flow
    }

    /// The node that can stand in an arm for this edge.
    fn private_target(&self, edge: usize, place: Place) -> Option<Node> {
        let Target::Node(node) = self.plan.targets[edge] else { return None };
        let fits = self.plan.arrivals[node.index()] == 1 && self.way(edge, place) == Way::Forward;
        (fits && place.depth < DEPTH_BUDGET).then_some(node)
    }

    /// The test of whether a lane takes this edge.
    fn takes(&self, branch: &Branch, edge: usize) -> Test {
        Test::Takes(branch.block, smallvec![self.cfg.target(edge)])
    }

    fn switch<J: Jumps>(&mut self, branch: &Branch, flow: &mut Flow) -> Statement<J> {
        // A `break` in a switch would leave the switch, so no case may hold a jump.
        let mut cases: Vec<(Test, Sequence<Infallible>)> = Vec::with_capacity(branch.private.len());
        for &Private { edge, target } in &branch.private {
            cases.push((self.takes(branch, edge), self.arm(target, branch.inside, flow)));
        }
        for &edge in &branch.shared {
            self.take(edge, branch.place, flow);
        }
        let default = if branch.shared.is_empty() {
            let (_, first_case) = cases.remove(0);
            first_case
        } else {
            Sequence::just(End::Fall)
        };
        Statement::Switch { cases, default }
    }

    fn with_two_arms<J: Jumps>(
        &mut self,
        branch: &Branch,
        first: Private,
        second: Private,
        flow: &mut Flow,
    ) -> Statement<J> {
        // The smaller side goes first, since the larger may then get by without an arm.
        let size = |side: Private| self.plan.dominators.span(side.target).len();
        let (small, large) =
            if size(second) < size(first) { (second, first) } else { (first, second) };
        let yes = self.arm(small.target, branch.inside, flow);
        let no = self.else_arm(branch, large, flow);
        Statement::If(self.takes(branch, small.edge), [yes, no])
    }

    /// The second arm of an `if`. If no lane falls out of the first, the target follows the `if`
    /// instead, as it does after an early `return`, and the tree stays shallow.
    fn else_arm<J: Jumps>(
        &mut self,
        branch: &Branch,
        side: Private,
        flow: &mut Flow,
    ) -> Sequence<J> {
        if flow.total() > 0 {
            return self.arm(side.target, branch.inside, flow);
        }
        self.take(side.edge, branch.place, flow);
        self.waiting.push(side.target);
        Sequence::just(End::Fall)
    }

    /// The statement for a branch with at most one private edge. It needs none if all lanes fall
    /// out alike.
    fn with_shared_edges<J: Jumps>(
        &mut self,
        branch: &Branch,
        flow: &mut Flow,
    ) -> Option<Statement<J>> {
        let private = branch.private.first().copied();
        let Some((jump, jumping)) = self.jumping_edges(branch) else {
            for &edge in &branch.shared {
                self.take(edge, branch.place, flow);
            }
            let Private { edge, target } = private?;
            let yes = self.arm(target, branch.inside, flow);
            return Some(Statement::If(self.takes(branch, edge), [yes, Sequence::just(End::Fall)]));
        };

        // The lanes that jump do not fall out, so their edges join no flow.
        for &edge in &jumping {
            self.take(edge, branch.place, &mut Flow::default());
        }
        for &edge in &branch.shared {
            if jumping.binary_search(&edge).is_err() {
                self.take(edge, branch.place, flow);
            }
        }
        let no = match private {
            Some(side) => self.else_arm(branch, side, flow),
            None => Sequence::just(End::Fall),
        };
        let targets = jumping.iter().map(|&edge| self.cfg.target(edge)).collect();
        let yes = Sequence::just(End::Jump(jump));
        Some(Statement::If(Test::Takes(branch.block, targets), [yes, no]))
    }

    /// A `break` or a `continue` that can be one arm of an `if`, with the shared edges that take it.
    fn jumping_edges<J: Jumps>(&self, branch: &Branch) -> Option<(J, Edges)> {
        let place = branch.inside;
        // In a loop whose exit paths must rejoin it, nothing jumps from such a path.
        let is_on_exit_path =
            place.within.is_some_and(|id| !self.plan.cycles.contains(id, branch.block));
        if is_on_exit_path && self.rejoins(place) {
            return None;
        }
        for way in [Way::Break, Way::Continue] {
            let Some(jump) = self.direct(way, place) else { continue };
            let goes_that_way = |&edge: &usize| self.way(edge, place) == way;
            let jumping: Edges = branch.shared.iter().copied().filter(goes_that_way).collect();
            // The other arm is for the private edge, or else for the remaining shared ones. It
            // cannot be for both, and with neither there is nothing to test.
            let some_remain = jumping.len() < branch.shared.len();
            if !jumping.is_empty() && some_remain == branch.private.is_empty() {
                return Some((jump, jumping));
            }
        }
        None
    }
}
