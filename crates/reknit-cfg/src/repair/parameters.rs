//! Gives each block's parameters their values.
//!
//! Most parameters become one phi, or need none. The rest belong to blocks that lanes now reach by
//! way of guards, where each guard needs a phi for each value that passes it:
//!
//! ```text
//! if a { x = 1; goto p(x) }   if b { y = 2; goto q(y) }   …   guard p: …   guard q: …
//! ```
//!
//! A lane is on its way to one block at a time, so the parameters of `p` and `q` can share a
//! variable. One phi at each guard then serves all the blocks that lie behind it.

use smallvec::SmallVec;

use super::{Assignment, Inputs, Operand, Phi, Repair, as_block, as_node};
use crate::{Block, LoopKind, Node};

/// The most edges for which [`Repair::passed_directly`] looks. Its search is quadratic in them.
const MOST_DIRECT_EDGES: usize = 4;

/// A parameter of a block, or in other terms, a phi of the client's.
#[derive(Clone, Debug)]
pub struct Parameter<V, T> {
    /// The block.
    pub block: Block,
    /// Its type.
    pub ty: T,
    /// What each reachable predecessor passes.
    pub passed: SmallVec<[Assignment<V>; 2]>,
}

/// A parameter that may share a variable with those of the same type and rank. The order of the
/// fields is the order to sort them in.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate<T> {
    ty: T,
    /// How many candidates of its block and type come before it.
    rank: usize,
    /// Its index among all parameters.
    index: usize,
}

impl<V: Copy + PartialEq, T: Copy + Ord> Repair<'_, V, T> {
    /// The value of each of a function's parameters. Those of one block must stand together.
    pub fn parameters(&mut self, all: &[Parameter<V, T>]) -> Vec<Operand<V>> {
        let mut values = vec![Operand::Undefined; all.len()];
        let mut candidates = Vec::new();
        for (index, parameter) in all.iter().enumerate() {
            let Parameter { block, ty, ref passed } = *parameter;
            let node = self.listing.home(block);
            let entered = self.loops.entered_at(block);
            if self.needs_no_phi(parameter) {
                values[index] = passed[0].value;
            } else if let Some(inputs) = self.passed_directly(node, passed) {
                values[index] = Operand::Phi(self.phis.len() as u32);
                self.phis.push(Phi { node, ty, inputs });
            } else if entered.is_some_and(|id| self.loops.kind(id) == LoopKind::Natural) {
                // A header's parameter is carried around its loop, so it gets a variable to itself.
                self.look_up_together(all, &[index], passed, &mut values);
            } else {
                candidates.push(Candidate { ty, rank: 0, index });
            }
        }
        if candidates.is_empty() {
            return values;
        }

        // Two parameters of one block are live together. So the n-th of a type may share only with
        // the n-th of that type in another block.
        for of_block in candidates.chunk_by_mut(|a, b| all[a.index].block == all[b.index].block) {
            of_block.sort_unstable();
            for of_type in of_block.chunk_by_mut(|a, b| a.ty == b.ty) {
                for (rank, candidate) in of_type.iter_mut().enumerate() {
                    candidate.rank = rank;
                }
            }
        }
        candidates.sort_unstable();
        let mut assigned = vec![None; self.graph.block_count()];
        for group in candidates.chunk_by(|a, b| (a.ty, a.rank) == (b.ty, b.rank)) {
            self.share(all, group, &mut assigned, &mut values);
        }
        values
    }

    /// Gives one variable to as many of a group as can agree on it. `assigned` is room for what
    /// each node assigns to the variable, and is empty before and after.
    fn share(
        &mut self,
        all: &[Parameter<V, T>],
        group: &[Candidate<T>],
        assigned: &mut [Option<Operand<V>>],
        values: &mut [Operand<V>],
    ) {
        let listing = self.listing;
        let node_of = |assignment: &Assignment<V>| listing.home(assignment.block).index();
        let mut members = Vec::new();
        let mut assignments = Vec::new();
        for &Candidate { index, .. } in group {
            let passed = &all[index].passed;
            // A block with several targets can assign only one value to the variable.
            let clashes = |assignment: &Assignment<V>| {
                assigned[node_of(assignment)].is_some_and(|value| value != assignment.value)
            };
            if passed.iter().any(clashes) {
                self.look_up_together(all, &[index], passed, values);
                continue;
            }
            members.push(index);
            for assignment in passed {
                let earlier = assigned[node_of(assignment)].replace(assignment.value);
                if earlier.is_none() {
                    assignments.push(*assignment);
                }
            }
        }
        self.look_up_together(all, &members, &assignments, values);
        for assignment in &assignments {
            assigned[node_of(assignment)] = None;
        }
    }

    /// Looks up some parameters as one variable, and enters the results in `values`.
    fn look_up_together(
        &mut self,
        all: &[Parameter<V, T>],
        members: &[usize],
        assignments: &[Assignment<V>],
        values: &mut [Operand<V>],
    ) {
        let users: SmallVec<[Block; 2]> = members.iter().map(|&index| all[index].block).collect();
        // A value for a loop's entry may come along that loop's back edge.
        let entered = users.iter().filter_map(|&block| self.loops.entered_at(block));
        let mut headers: SmallVec<[Node; 2]> = entered.map(|id| self.headers[id.index()]).collect();
        headers.sort_unstable();
        let found = self.variable(all[members[0]].ty, assignments, &headers, &users);
        for (&index, value) in members.iter().zip(found) {
            values[index] = value;
        }
    }

    /// Whether the block has one predecessor, whose values are all still at hand in it.
    fn needs_no_phi(&self, parameter: &Parameter<V, T>) -> bool {
        let block = parameter.block;
        let follows_predecessor_in_node = self.listing.blocks(self.listing.home(block))[0] != block;
        if follows_predecessor_in_node {
            return true;
        }
        let [only] = parameter.passed[..] else { return false };
        self.loops.entered_at(block).is_none()
            && (!self.listing.adds_paths() || self.reaches(only.block, block))
    }

    /// The inputs of a phi, in the usual case that needs no lookup: a node joins a few edges of the
    /// graph and nothing else.
    fn passed_directly(&self, node: Node, passed: &[Assignment<V>]) -> Option<Inputs<V>> {
        let sources = self.graph.predecessors(as_block(node));
        if sources.len() != passed.len() || !(2..=MOST_DIRECT_EDGES).contains(&passed.len()) {
            return None;
        }
        let mut inputs = Inputs::new();
        for &source in sources {
            let sender = self.last_block(as_node(source))?;
            let assignment = passed.iter().find(|assignment| assignment.block == sender)?;
            inputs.push((as_node(source), assignment.value));
        }
        // If all pass the same value, the lookup finds out whether it needs a phi at all.
        let (_, first) = inputs[0];
        inputs.iter().any(|&(_, value)| value != first).then_some(inputs)
    }

    /// The block that has just run when a node ends. An empty node may stand after it, as a
    /// continue target does.
    fn last_block(&self, node: Node) -> Option<Block> {
        match (self.listing.blocks(node), self.graph.predecessors(as_block(node))) {
            ([], &[before]) => self.listing.blocks(as_node(before)).last().copied(),
            (blocks, _) => blocks.last().copied(),
        }
    }
}
