//! Looks a variable up backwards from its uses, and places the phis that it needs on the way.
//!
//! The nodes of a listing are numbered so that only back edges lead to a lower number. That allows
//! three plain steps, with no recursion:
//!
//! 1. Walk back from the uses, and collect the nodes at whose start the variable matters.
//! 2. Go through those in order. Each takes the value that its sources agree on, or gets a phi.
//! 3. Fill in the phis. Only now is it known what the back edges bring.

use smallvec::{SmallVec, smallvec};

use super::{Assignment, Operand, Phi, Repair, as_block, as_node};
use crate::Node;

type Nodes = SmallVec<[Node; 8]>;

/// What to look up.
pub(super) struct Query<'a, V, T> {
    /// The variable's type.
    pub ty: T,
    /// The values that blocks give it.
    pub assignments: &'a [Assignment<V>],
    /// The headers, sorted, along whose back edges the variable keeps its value. It needs none
    /// along any other back edge.
    pub headers: &'a [Node],
    /// The nodes that use it.
    pub users: &'a [Node],
    /// Where in those nodes it is used.
    pub used_at: UsePoint,
    /// How many nodes the lookup may visit, and how many paths it may join at one of them.
    pub budget: usize,
}

/// A point in a node: before its blocks run, or after.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum UsePoint {
    Start,
    End,
}

/// A value of the variable.
#[derive(Clone, Copy, Debug)]
struct Definition<V> {
    value: Operand<V>,
    /// The node that defines it, or the entry if it can be used anywhere.
    home: Node,
}

impl<V> Definition<V> {
    fn undefined() -> Self {
        Self { value: Operand::Undefined, home: Node::default() }
    }
}

/// What the variable in hand holds in one node.
#[derive(Clone, Copy, Debug)]
pub(super) struct NodeValues<V> {
    /// At its start, if the lookup has visited it.
    at_start: Option<Definition<V>>,
    /// At its end, if it assigns the variable.
    assigned: Option<Definition<V>>,
}

impl<V: Copy> NodeValues<V> {
    const NOTHING: Self = Self { at_start: None, assigned: None };

    fn at(self, point: UsePoint) -> Definition<V> {
        let definition = match point {
            UsePoint::Start => self.at_start,
            UsePoint::End => self.assigned.or(self.at_start),
        };
        definition.unwrap_or(Definition::undefined())
    }
}

impl<V: Copy + PartialEq, T: Copy + Ord> Repair<'_, V, T> {
    /// The variable in each of its users; `None` if finding that is over budget.
    pub(super) fn look_up(&mut self, query: &Query<V, T>) -> Option<Vec<Operand<V>>> {
        self.node_values.resize(self.graph.block_count(), NodeValues::NOTHING);
        let mut assigners = Nodes::new();
        for assignment in query.assignments {
            let node = self.listing.home(assignment.block);
            let home = assignment.home.map_or(Node::default(), |home| self.listing.home(home));
            self.node_values[node.index()].assigned =
                Some(Definition { value: assignment.value, home });
            assigners.push(node);
        }
        assigners.sort_unstable();

        let mut visited = Nodes::new();
        let mut found = None;
        if self.walk_back(query, &assigners, &mut visited) {
            visited.sort_unstable();
            let first_phi = self.phis.len();
            for &node in &visited {
                self.node_values[node.index()].at_start = Some(self.join(query, &assigners, node));
            }
            self.fill_phis(first_phi);
            let value = |user: &Node| self.node_values[user.index()].at(query.used_at).value;
            found = Some(query.users.iter().map(value).collect());
        }
        // Only what was touched is cleared, so that a lookup takes no time for the rest.
        for node in visited.iter().chain(&assigners) {
            self.node_values[node.index()] = NodeValues::NOTHING;
        }
        found
    }

    /// Step 1: collects the nodes at whose start the variable matters. Tells whether that ended
    /// within the budget.
    fn walk_back(&mut self, query: &Query<V, T>, assigners: &[Node], visited: &mut Nodes) -> bool {
        // Before its first assignment, or the first loop that carries it, the variable has no
        // value.
        let firsts = assigners.first().into_iter().chain(query.headers.first());
        let Some(&earliest) = firsts.min() else { return false };

        let mut work = Nodes::new();
        for &user in query.users {
            // A use at the end of a node sees that node's own assignment, if it has one.
            if query.used_at == UsePoint::Start || self.node_values[user.index()].assigned.is_none()
            {
                work.push(user);
            }
        }
        while let Some(node) = work.pop() {
            let at_start = &mut self.node_values[node.index()].at_start;
            if at_start.is_some() {
                continue;
            }
            // This only marks the node as visited. Step 2 finds the value.
            *at_start = Some(Definition::undefined());
            visited.push(node);
            let sources = self.sources(query, assigners, node);
            if visited.len() > query.budget || sources.len() > query.budget {
                return false;
            }
            for source in sources {
                if source >= earliest && self.node_values[source.index()].assigned.is_none() {
                    work.push(source);
                }
            }
        }
        true
    }

    /// Step 2: the variable at the start of a node, once it is known in all earlier ones.
    fn join(&mut self, query: &Query<V, T>, assigners: &[Node], node: Node) -> Definition<V> {
        let sources = self.sources(query, assigners, node);
        // On a path where the variable is undefined, it may as well be what it is on the others.
        let at_end = |source: &Node| self.node_values[source.index()].at(UsePoint::End);
        let mut inputs =
            sources.iter().map(at_end).filter(|input| input.value != Operand::Undefined);
        let first = inputs.next().unwrap_or(Definition::undefined());
        // A header needs a phi because its back edge may bring another value. Even sources that
        // agree need one if their value cannot be used here, as when some path avoids its
        // definition.
        let needs_phi = query.headers.binary_search(&node).is_ok()
            || inputs.any(|other| other.value != first.value)
            || !self.dominators().dominates(as_block(first.home), as_block(node));
        if !needs_phi {
            return first;
        }
        let predecessors = self.graph.predecessors(as_block(node)).iter();
        let inputs = predecessors.map(|&from| (as_node(from), Operand::Undefined)).collect();
        let value = Operand::Phi(self.phis.len() as u32);
        self.phis.push(Phi { node, ty: query.ty, inputs });
        Definition { value, home: node }
    }

    /// Step 3: gives their inputs to the phis from this one on.
    fn fill_phis(&mut self, first: usize) {
        // They are taken out so that `self` can be read while they change.
        let mut phis = std::mem::take(&mut self.phis);
        for phi in &mut phis[first..] {
            for (source, input) in &mut phi.inputs {
                if self.is_taken(*source, phi.node) {
                    *input = self.node_values[source.index()].at(UsePoint::End).value;
                }
            }
        }
        self.phis = phis;
    }

    /// The nodes at whose ends the variable is what it is at the start of this one. The list stops
    /// at one more than the budget.
    fn sources(&self, query: &Query<V, T>, assigners: &[Node], node: Node) -> SmallVec<[Node; 4]> {
        let follows_back_edge = query.headers.binary_search(&node).is_ok();
        if !follows_back_edge {
            let Some(dominator) = self.dominators().parent(as_block(node)).map(as_node) else {
                return SmallVec::new();
            };
            // If nothing between the two assigns the variable, the walk skips all that lies there.
            let after_dominator = assigners.partition_point(|&assigner| assigner <= dominator);
            let next_assigner = assigners.get(after_dominator);
            if next_assigner.is_none_or(|&next| next >= node) {
                return smallvec![dominator];
            }
        }
        let predecessors = self.graph.predecessors(as_block(node)).iter().copied().map(as_node);
        let matters =
            |&from: &Node| (from < node || follows_back_edge) && self.is_taken(from, node);
        predecessors.filter(matters).take(query.budget.saturating_add(1)).collect()
    }

    /// Whether lanes may take an edge. They take all but the idle exits.
    fn is_taken(&self, from: Node, to: Node) -> bool {
        !self.listing.idle.contains(from) || self.listing[from].targets[0] != to
    }
}
