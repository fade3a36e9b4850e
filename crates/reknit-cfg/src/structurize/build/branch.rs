//! Places one block, and turns its branch into an `if`, a switch, a bare jump or nothing.
//!
//! An edge is *private* if it is the only way to its target, which can then stand in an arm. The
//! other edges are *shared*: their lanes `break`, `continue`, or fall out of the statement and
//! travel on to a later vertex.
//!
//! | private edges | shared edges | statement |
//! |---|---|---|
//! | three or more, or two with shared ones | | a switch; the shared edges are its default |
//! | two | none | an `if` with an arm for each |
//! | one | some | an `if` whose other arm is a jump, or is empty |
//! | none | some | an `if` that lets some of them jump, or nothing |

use std::convert::Infallible;

use smallvec::{SmallVec, smallvec};

use super::{Builder, DEPTH_BUDGET, Nesting};
use crate::structurize::pending::{Direction, Pending};
use crate::structurize::plan::{Target, Vertex};
use crate::tree::Jumps;
use crate::{Block, End, Sequence, Statement, Test};

/// Edges of the graph, by their numbers, in order.
type Edges = SmallVec<[usize; 2]>;

/// An edge that is the only way to its target.
#[derive(Clone, Copy)]
struct PrivateEdge {
    edge: usize,
    target: Vertex,
}

/// The branch at the end of a block.
struct Branch {
    block: Block,
    private: SmallVec<[PrivateEdge; 2]>,
    shared: Edges,
    /// Where the block stands.
    nesting: Nesting,
    /// Where its arms stand.
    inside: Nesting,
}

impl Builder<'_> {
    /// Adds a block and its branch to `out`, and gives the edges that fall out of them. The
    /// vertices that wait above `base` will follow in the same sequence.
    pub(super) fn place_block<J: Jumps>(
        &mut self,
        block: Block,
        base: usize,
        nesting: Nesting,
        out: &mut Sequence<J>,
    ) -> Pending {
        let Self { cfg, plan, .. } = *self;
        let edges = cfg.edges(block);
        if out.statements.is_empty() && plan.dominators.span(block).len() <= edges.len().max(1) {
            // Most arms are one block, and a vector would make room for four statements.
            out.statements.reserve_exact(edges.len().clamp(1, 2));
        }
        out.statements.push(Statement::Run(block));
        let mut pending = Pending::default();
        if edges.is_empty() {
            out.end = End::Leave(block);
            return pending;
        }

        // Sort the edges into private and shared ones.
        let mut private = SmallVec::new();
        let mut shared = Edges::new();
        for edge in edges.clone() {
            match self.private_target(edge, nesting) {
                // After a plain jump, the target simply comes next.
                Some(target) if edges.len() > 1 => private.push(PrivateEdge { edge, target }),
                _ => shared.push(edge),
            }
        }
        // What the block dominates follows the statement, unless it stands in an arm.
        let follows = |child: &Vertex| private.is_empty() || plan.arrivals[child.index()] > 1;
        self.queue(plan.dominators.children(block).filter(follows));

        let branch = Branch { block, private, shared, nesting, inside: self.inside(nesting, base) };
        let statement = match (&branch.private[..], branch.shared.is_empty()) {
            ([] | [_], _) => self.with_shared_edges(&branch, &mut pending),
            (&[first, second], true) => {
                Some(self.with_two_arms(&branch, first, second, &mut pending))
            }
            _ => Some(self.switch(&branch, &mut pending)),
        };
        if let Some(statement) = statement {
            out.statements.push(statement);
        }
        pending
    }

    /// The target of an edge, if it can stand in an arm: no other edge leads to it, it is in the
    /// same loop, and the tree is not too deep yet.
    fn private_target(&self, edge: usize, nesting: Nesting) -> Option<Vertex> {
        let Target::Vertex(vertex) = self.plan.targets[edge] else { return None };
        let fits = self.plan.arrivals[vertex.index()] == 1
            && self.direction(edge, nesting) == Direction::Forward;
        (fits && nesting.depth < DEPTH_BUDGET).then_some(vertex)
    }

    /// The test of whether a lane takes this edge.
    fn takes(&self, branch: &Branch, edge: usize) -> Test {
        Test::Takes(branch.block, smallvec![self.cfg.target(edge)])
    }

    /// A switch with a case for each private edge.
    fn switch<J: Jumps>(&mut self, branch: &Branch, pending: &mut Pending) -> Statement<J> {
        // A `break` in a switch would leave the switch, so no case may hold a jump.
        let mut cases: Vec<(Test, Sequence<Infallible>)> = Vec::with_capacity(branch.private.len());
        for &PrivateEdge { edge, target } in &branch.private {
            cases.push((self.takes(branch, edge), self.arm(target, branch.inside, pending)));
        }
        for &edge in &branch.shared {
            self.take(edge, branch.nesting, pending);
        }
        // The lanes of the shared edges fall out through the default. With none, a case serves as
        // it.
        let default = if branch.shared.is_empty() {
            let (_, first_case) = cases.remove(0);
            first_case
        } else {
            Sequence::just(End::Fall)
        };
        Statement::Switch { cases, default }
    }

    /// The `if` for a branch with two private edges and no others.
    fn with_two_arms<J: Jumps>(
        &mut self,
        branch: &Branch,
        first: PrivateEdge,
        second: PrivateEdge,
        pending: &mut Pending,
    ) -> Statement<J> {
        // The smaller side goes first, since the larger may then get by without an arm.
        let size = |side: PrivateEdge| self.plan.dominators.span(side.target).len();
        let (small, large) =
            if size(second) < size(first) { (second, first) } else { (first, second) };
        let yes = self.arm(small.target, branch.inside, pending);
        let no = self.else_arm(branch, large, pending);
        Statement::If(self.takes(branch, small.edge), [yes, no])
    }

    /// The second arm of an `if`. If no lane falls out of the first, the target follows the `if`
    /// instead, as it does after an early `return`, and the tree stays shallow.
    fn else_arm<J: Jumps>(
        &mut self,
        branch: &Branch,
        side: PrivateEdge,
        pending: &mut Pending,
    ) -> Sequence<J> {
        if pending.total() > 0 {
            return self.arm(side.target, branch.inside, pending);
        }
        self.take(side.edge, branch.nesting, pending);
        self.waiting.push(side.target);
        Sequence::just(End::Fall)
    }

    /// The statement for a branch with at most one private edge. It needs none if all lanes fall
    /// out alike.
    fn with_shared_edges<J: Jumps>(
        &mut self,
        branch: &Branch,
        pending: &mut Pending,
    ) -> Option<Statement<J>> {
        let private = branch.private.first().copied();
        let Some((jump, jumping)) = self.jumping_edges(branch) else {
            // No lane jumps here, so those of all the shared edges fall out.
            for &edge in &branch.shared {
                self.take(edge, branch.nesting, pending);
            }
            let PrivateEdge { edge, target } = private?;
            let yes = self.arm(target, branch.inside, pending);
            return Some(Statement::If(self.takes(branch, edge), [yes, Sequence::just(End::Fall)]));
        };

        // The lanes that jump do not fall out, so their edges are not pending afterwards.
        for &edge in &jumping {
            self.take(edge, branch.nesting, &mut Pending::default());
        }
        for &edge in &branch.shared {
            if jumping.binary_search(&edge).is_err() {
                self.take(edge, branch.nesting, pending);
            }
        }
        let no = match private {
            Some(side) => self.else_arm(branch, side, pending),
            None => Sequence::just(End::Fall),
        };
        let targets = jumping.iter().map(|&edge| self.cfg.target(edge)).collect();
        let yes = Sequence::just(End::Jump(jump));
        Some(Statement::If(Test::Takes(branch.block, targets), [yes, no]))
    }

    /// A `break` or a `continue` that can be one arm of an `if`, with the shared edges that take
    /// it.
    fn jumping_edges<J: Jumps>(&self, branch: &Branch) -> Option<(J, Edges)> {
        let nesting = branch.inside;
        // In a loop whose exit paths must rejoin it, nothing jumps from such a path.
        let is_on_exit_path =
            nesting.within.is_some_and(|id| !self.plan.cycles.contains(id, branch.block));
        if is_on_exit_path && self.rejoins(nesting) {
            return None;
        }
        for direction in [Direction::Break, Direction::Continue] {
            let Some(jump) = self.jump_for(direction, nesting) else { continue };
            let goes_there = |&edge: &usize| self.direction(edge, nesting) == direction;
            let jumping: Edges = branch.shared.iter().copied().filter(goes_there).collect();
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
