//! Looks a variable up backwards from its uses, and places the phis that it needs on the way.

use smallvec::{SmallVec, smallvec};

use super::{Assignment, Operand, Phi, Repair, as_block, as_node};
use crate::Node;

impl<V: Copy + PartialEq, T: Copy + Ord> Repair<'_, V, T> {
    /// The variable at the start or the end of each of `users`; `None` if that is over budget.
    /// It keeps its value along the back edges of `headers`, which are sorted, and no others.
    pub(super) fn look_up(
        &mut self,
        ty: T,
        assignments: &[Assignment<V>],
        headers: &[Node],
        users: &[Node],
        at_end: bool,
        budget: usize,
    ) -> Option<Vec<Operand<V>>> {
        self.known.resize(self.graph.block_count(), [None; 2]);
        let mut assigned = SmallVec::<[Node; 8]>::new();
        for each in assignments {
            let node = self.listing.home(each.block);
            let home = each.home.map_or(Node::default(), |home| self.listing.home(home));
            self.known[node.index()][1] = Some((each.value, home));
            assigned.push(node);
        }
        assigned.sort_unstable();
        let undefined = (Operand::Undefined, Node::default());
        let first = assigned.first().into_iter().chain(headers.first()).min().copied()?;

        // Find the nodes whose start matters.
        let unknown_end = |known: &[[Option<_>; 2]], node: Node| known[node.index()][1].is_none();
        let mut work: SmallVec<[Node; 8]> = users
            .iter()
            .copied()
            .filter(|&node| !at_end || unknown_end(&self.known, node))
            .collect();
        let mut visited = SmallVec::<[Node; 8]>::new();
        let mut fits = true;
        while let Some(node) = work.pop().filter(|_| fits) {
            if self.known[node.index()][0].replace(undefined).is_none() {
                visited.push(node);
                let sources = self.sources(node, &assigned, headers, budget.saturating_add(1));
                fits = visited.len() <= budget && sources.len() <= budget;
                work.extend(
                    sources.into_iter().filter(|&s| s >= first && unknown_end(&self.known, s)),
                );
            }
        }

        let found = fits.then(|| {
            let end = |this: &Self, node: Node| {
                let [start, end] = this.known[node.index()];
                end.or(start).unwrap_or(undefined)
            };
            visited.sort_unstable();
            let first_phi = self.phis.len();
            for &node in &visited {
                let sources = self.sources(node, &assigned, headers, usize::MAX);
                let mut inputs =
                    sources.iter().map(|&s| end(self, s)).filter(|i| i.0 != Operand::Undefined);
                let one = inputs.next().unwrap_or(undefined);
                let needs_phi = headers.binary_search(&node).is_ok()
                    || inputs.any(|other| other.0 != one.0)
                    || !self.dominators().dominates(as_block(one.1), as_block(node));
                self.known[node.index()][0] = Some(match needs_phi {
                    true => (Operand::Phi(self.phis.len() as u32), node),
                    false => one,
                });
                if needs_phi {
                    let sources = self.graph.predecessors(as_block(node)).iter();
                    let inputs = sources.map(|&from| (as_node(from), Operand::Undefined)).collect();
                    self.phis.push(Phi { node, ty, inputs });
                }
            }
            // Only now is it known what the back edges bring.
            let mut phis = std::mem::take(&mut self.phis);
            for Phi { node, inputs, .. } in &mut phis[first_phi..] {
                for (source, input) in inputs.iter_mut().filter(|i| self.is_taken(i.0, *node)) {
                    *input = end(self, *source).0;
                }
            }
            self.phis = phis;
            let start = |node: Node| self.known[node.index()][0].unwrap_or(undefined);
            users
                .iter()
                .map(|&node| if at_end { end(self, node).0 } else { start(node).0 })
                .collect()
        });
        visited.iter().chain(&assigned).for_each(|node| self.known[node.index()] = [None; 2]);
        found
    }

    /// Up to `most` of the nodes at whose ends the variable is what it is at the start of this one.
    fn sources(
        &self,
        node: Node,
        assigned: &[Node],
        headers: &[Node],
        most: usize,
    ) -> SmallVec<[Node; 4]> {
        let goes_round = headers.binary_search(&node).is_ok();
        if !goes_round {
            let Some(parent) = self.dominators().parent(as_block(node)).map(as_node) else {
                return SmallVec::new();
            };
            let next = assigned.get(assigned.partition_point(|&other| other <= parent));
            if next.is_none_or(|&next| next >= node) {
                return smallvec![parent];
            }
        }
        let sources = self.graph.predecessors(as_block(node)).iter().copied().map(as_node);
        let matters = |&from: &Node| (from < node || goes_round) && self.is_taken(from, node);
        sources.filter(matters).take(most).collect()
    }

    /// Whether an edge is other than an idle exit.
    fn is_taken(&self, from: Node, to: Node) -> bool {
        !self.listing.idle.contains(from) || self.listing[from].targets[0] != to
    }
}
