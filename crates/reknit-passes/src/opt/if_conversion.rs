//! If-conversion: where a branch only skips a few cheap instructions, all lanes run them, and a
//! `select` picks the values. Two tests in a row with a target in common become one.
//!
//! ```text
//! if c { x = a + 1; }        becomes    x = select(x, a + 1, c);
//! if c { if d { f(); } }     becomes    if c & d { f(); }
//! ```
//!
//! It takes the blocks as `simplify_cfg` leaves them, and goes from the last to the first, so that
//! inner branches vanish before the outer ones are judged. Only what `speculation` allows is moved,
//! and that is never a convergent operation.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::{Block, BlockData, Edge, Op, Prim, Scalar, Terminator, Type, Value};

use super::context::Context;
use super::simplify_cfg::{IncomingEdges, join};
use super::tables::Aliases;

/// The most that the instructions may cost which lanes will run in place of skipping them.
const BUDGET: u32 = 10;
/// A block with more instructions is not looked at.
const LONGEST: usize = 12;
/// The most values that are selected in the place of one branch.
const MOST_SELECTED: usize = 6;

struct Converter<'a, 'c> {
    cx: &'a mut Context<'c>,
    /// How many edges lead to each block. It is kept up to date as branches vanish.
    counts: SecondaryMap<Block, u32>,
    /// The headers of loops.
    headers: EntitySet<Block>,
    /// The parameters that only one edge is left to pass a value to, with those values.
    aliases: Aliases,
}

/// One side of a branch.
struct Side<'a> {
    /// The block on this side that all lanes could run, if there is one.
    arm: Option<Block>,
    /// The edge that leaves that block, or else the branch's own.
    onward: &'a Edge,
    /// The cost of that block.
    cost: u32,
}

/// A branch that one edge of another leads to, where the two have a target in common.
struct SecondTest {
    /// The index of the first branch's edge that leads to it.
    reached_by: usize,
    condition: Value,
    edges: [Edge; 2],
    /// The index of its edge to the common target.
    common: usize,
}

/// Gives the number of branches that it removed.
pub(super) fn run(cx: &mut Context) -> usize {
    let IncomingEdges { counts, headers, .. } = IncomingEdges::new(cx.function);
    let mut converter = Converter { cx, counts, headers, aliases: Aliases::default() };
    let mut removed = 0;
    for block in converter.cx.function.blocks.keys().rev() {
        while converter.remove_branch(block) || converter.merge_tests(block) {
            removed += 1;
        }
    }
    converter.aliases.apply(converter.cx.function);
    removed
}

impl Converter<'_, '_> {
    /// An edge's target, if nothing else leads there and it takes no values.
    fn arm(&self, edge: &Edge) -> Option<&BlockData> {
        let is_private = edge.args.is_empty() && self.counts[edge.target] <= 1;
        is_private.then(|| &self.cx.function.blocks[edge.target])
    }

    /// The cost of running an edge's target in all lanes, if that may be done within the budget.
    fn arm_cost(&self, edge: &Edge) -> Option<u32> {
        let arm = self.arm(edge)?;
        if arm.insts.len() > LONGEST {
            return None;
        }
        let mut cost = 0;
        for &value in &arm.insts {
            let inst = &self.cx.function[value];
            cost += self.cx.cost(inst);
            if cost > BUDGET || !self.cx.can_speculate(inst) {
                return None;
            }
        }
        Some(cost)
    }

    /// The side of a branch that begins with this edge.
    fn side<'s>(&'s self, edge: &'s Edge) -> Side<'s> {
        if let Some(arm) = self.arm(edge)
            && let Terminator::Jump(onward) = &arm.terminator
            && let Some(cost) = self.arm_cost(edge)
        {
            Side { arm: Some(edge.target), onward, cost }
        } else {
            Side { arm: None, onward: edge, cost: 0 }
        }
    }

    /// Moves an arm's instructions to the end of the block before it, and empties the arm.
    fn absorb(&mut self, block: Block, arm: Block) {
        let blocks = &mut self.cx.function.blocks;
        let insts = std::mem::take(&mut blocks[arm]).insts;
        blocks[block].insts.extend(insts);
    }

    /// Whether two edges to one block differ in only a few arguments, all scalars or vectors.
    fn can_select(&self, yes: &Edge, no: &Edge) -> bool {
        let mut differing = yes.args.iter().zip(&no.args).filter(|(yes, no)| yes != no);
        differing.clone().count() <= MOST_SELECTED
            && differing.all(|(&arg, _)| self.cx.function[arg].ty.scalar().is_some())
    }

    /// Gives one edge to take the place of two that have the same target. The `select`s for its
    /// arguments are added to `block`.
    fn merge_edges(&mut self, block: Block, condition: Value, yes: &Edge, no: &Edge) -> Edge {
        let mut merged = Edge::from(yes.target);
        for (&yes, &no) in yes.args.iter().zip(&no.args) {
            if yes == no {
                merged.args.push(yes);
                continue;
            }
            // To select a vector takes a condition for each component.
            let ty = self.cx.function[yes].ty;
            let choice = match ty.components() as usize {
                1 => condition,
                n => self.cx.add(block, Op::Construct, ty.with(Scalar::Bool), &[condition; 4][..n]),
            };
            merged.args.push(self.cx.add(block, Op::Prim(Prim::Select), ty, &[no, yes, choice]));
        }
        self.counts[merged.target] -= 1;
        merged
    }

    /// Removes a block's branch if its two sides meet at once. Tells whether it did.
    fn remove_branch(&mut self, block: Block) -> bool {
        let terminator = &self.cx.function.blocks[block].terminator;
        let &Terminator::Branch(condition, ref edges) = terminator else { return false };
        let [yes, no] = edges.each_ref().map(|edge| self.side(edge));
        if yes.onward.target != no.onward.target
            || yes.cost + no.cost > BUDGET
            || !self.can_select(yes.onward, no.onward)
        {
            return false;
        }
        let arms = [yes.arm, no.arm];
        let [yes, no] = [yes.onward.clone(), no.onward.clone()];
        for arm in arms.into_iter().flatten() {
            self.absorb(block, arm);
        }
        let mut edge = self.merge_edges(block, condition, &yes, &no);

        // If nothing else leads to the next block, it needs no parameters and can join this one.
        // The whole may then be an arm of the branch around it.
        let function = &mut *self.cx.function;
        let next = edge.target;
        let is_only_edge = self.counts[next] == 1;
        if is_only_edge {
            for (param, arg) in function.blocks[next].params.drain(..).zip(edge.args.drain(..)) {
                self.aliases.set(param, arg);
            }
        }
        function.blocks[block].terminator = Terminator::Jump(edge);
        // Joining long blocks from the last to the first would take quadratic time.
        if is_only_edge && function.blocks[next].insts.len() <= LONGEST {
            join(function, block, next);
        }
        true
    }

    /// Makes one test of this block's and the next one's, and tells whether it did.
    fn merge_tests(&mut self, block: Block) -> bool {
        let terminator = &self.cx.function.blocks[block].terminator;
        let &Terminator::Branch(first, ref first_edges) = terminator else { return false };
        // A loop's own test is left for drivers to recognise.
        if self.headers.contains(block) {
            return false;
        }
        let Some(second) = (0..2).find_map(|side| self.second_test(first_edges, side)) else {
            return false;
        };
        let SecondTest { reached_by, condition, mut edges, common } = second;
        let arm = first_edges[reached_by].target;
        let direct = first_edges[1 - reached_by].clone();
        self.absorb(block, arm);

        // The first test still tells which of the two edges to the common target a lane took.
        let [yes, no] =
            if reached_by == 0 { [&edges[common], &direct] } else { [&direct, &edges[common]] };
        edges[common] = self.merge_edges(block, first, yes, no);

        // The first test is negated, if need be, to lead to the common target by the same outcome
        // as the second. If that outcome is true, either test suffices to go there; if it is
        // false, both must hold to go elsewhere.
        let mut logic = |prim, args: &[Value]| self.cx.add(block, Op::Prim(prim), Type::BOOL, args);
        let first = if reached_by == common { logic(Prim::Not, &[first]) } else { first };
        let both = logic(if common == 0 { Prim::Or } else { Prim::And }, &[first, condition]);
        self.cx.function.blocks[block].terminator = Terminator::Branch(both, edges);
        true
    }

    /// The test that one edge of a branch leads to, if the two can be merged.
    fn second_test(&self, first_edges: &[Edge; 2], reached_by: usize) -> Option<SecondTest> {
        let to_second = &first_edges[reached_by];
        let direct = &first_edges[1 - reached_by];
        let &Terminator::Branch(condition, ref edges) = &self.arm(to_second)?.terminator else {
            return None;
        };
        let common = edges.iter().position(|edge| edge.target == direct.target)?;
        let is_cheap =
            self.arm_cost(to_second).is_some() && self.can_select(direct, &edges[common]);
        is_cheap.then(|| SecondTest { reached_by, condition, edges: edges.clone(), common })
    }
}
