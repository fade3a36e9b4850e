//! Places one block, and turns its branch into an `if`, a switch, a bare jump or nothing.

use std::convert::Infallible;

use smallvec::{SmallVec, smallvec};

use super::{Builder, DEPTH_BUDGET, Place};
use crate::structurize::flow::{Flow, Way};
use crate::structurize::plan::{Node, Target};
use crate::tree::Jumps;
use crate::{Block, End, Sequence, Statement, Test};

impl Builder<'_> {
    /// The node that can stand in an arm for this edge.
    fn private_target(&self, edge: usize, place: Place) -> Option<Node> {
        let Target::Node(node) = self.plan.targets[edge] else { return None };
        let fits = self.plan.arrivals[node.index()] == 1 && self.way(edge, place) == Way::Forward;
        (fits && place.depth < DEPTH_BUDGET).then_some(node)
    }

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
        // The edges that get an arm, and the others.
        let mut private = SmallVec::<[(usize, Node); 2]>::new();
        let mut shared = SmallVec::<[usize; 2]>::new();
        for edge in edges.clone() {
            match self.private_target(edge, place).filter(|_| edges.len() > 1) {
                Some(node) => private.push((edge, node)),
                None => shared.push(edge),
            }
        }
        let follows = |child: &Node| private.is_empty() || plan.arrivals[child.index()] > 1;
        self.queue(plan.dominators.children(block).filter(follows));
        let inner = self.inside(place, base);
        let takes = |edge: usize| Test::Takes(block, smallvec![cfg.target(edge)]);

        if private.len() + shared.len().min(1) > 2 {
            let mut case = |&(edge, node): &(usize, Node)| -> (Test, Sequence<Infallible>) {
                (takes(edge), self.arm(node, inner, &mut flow))
            };
            let mut cases: Vec<_> = private.iter().map(&mut case).collect();
            shared.iter().for_each(|&edge| self.take(edge, place, &mut flow));
            let default =
                if shared.is_empty() { cases.remove(0).1 } else { Sequence::just(End::Fall) };
            out.statements.push(Statement::Switch { cases, default });
            return flow;
        }

        // If one side never falls out, the other follows the `if`, and the tree stays shallow.
        private.sort_by_key(|&(_, node)| plan.dominators.span(node).len());
        let (test, first, other) = match private[..] {
            [(edge, light), heavy] => (takes(edge), self.arm(light, inner, &mut flow), Some(heavy)),
            _ => {
                let (jump, jumping) = self.jumping_edges(block, &shared, private.is_empty(), inner);
                let targets = jumping.iter().map(|&edge| cfg.target(edge)).collect();
                jumping.iter().for_each(|&edge| self.take(edge, place, &mut Flow::default()));
                shared.retain(|edge| jumping.binary_search(edge).is_err());
                shared.iter().for_each(|&edge| self.take(edge, place, &mut flow));
                match (jump, private.first()) {
                    (Some(jump), other) => (
                        Test::Takes(block, targets),
                        Sequence::just(End::Jump(jump)),
                        other.copied(),
                    ),
                    (None, Some(&(edge, node))) => {
                        (takes(edge), self.arm(node, inner, &mut flow), None)
                    }
                    (None, None) => return flow,
                }
            }
        };
        let second = match other {
            Some((_, node)) if flow.total() > 0 => self.arm(node, inner, &mut flow),
            Some((edge, node)) => {
                self.take(edge, place, &mut flow);
                self.waiting.push(node);
                Sequence::just(End::Fall)
            }
            None => Sequence::just(End::Fall),
        };
        out.statements.push(Statement::If(test, [first, second]));
        flow
    }

    /// Those of a block's edges that make up one arm which is a bare jump. The other arm takes
    /// the remaining ones if it `is_free`; if not, none may remain.
    fn jumping_edges<J: Jumps>(
        &self,
        block: Block,
        edges: &[usize],
        is_free: bool,
        place: Place,
    ) -> (Option<J>, SmallVec<[usize; 2]>) {
        let on_exit_path = place.within.is_some_and(|id| !self.plan.cycles.contains(id, block));
        let arm = |way: Way| {
            let jump =
                self.direct(way, place).filter(|_| !(on_exit_path && self.rejoins(place)))?;
            let jumping: SmallVec<_> =
                edges.iter().copied().filter(|&edge| self.way(edge, place) == way).collect();
            (!jumping.is_empty() && (jumping.len() < edges.len()) == is_free)
                .then_some((Some(jump), jumping))
        };
        arm(Way::Break).or_else(|| arm(Way::Continue)).unwrap_or_default()
    }
}
