//! If-conversion: where a branch only skips a few cheap instructions, all lanes run them, and a
//! `select` picks the values. Two tests in a row with a target in common become one.
//!
//! It takes the blocks as `simplify_cfg` leaves them, and goes from the last to the first, so that inner
//! branches vanish before the outer ones are judged. Nothing convergent is cheap.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::{Block, BlockData, Edge, Op, Prim, Scalar, Terminator, Type, Value};

use super::context::Context;
use super::simplify_cfg::{Arrivals, join};
use super::tables::Aliases;

/// What the lanes may spend on instructions that they used to skip.
const BUDGET: u32 = 10;
/// No longer block is looked at.
const LONGEST: usize = 12;
/// The most values that are selected in the place of one branch.
const MOST_SELECTED: usize = 6;

struct Converter<'a, 'c> {
    cx: &'a mut Context<'c>,
    counts: SecondaryMap<Block, u32>,
    headers: EntitySet<Block>,
    aliases: Aliases,
}

/// Gives the number of branches that it removed.
pub(super) fn run(cx: &mut Context) -> usize {
    let Arrivals { counts, headers, .. } = Arrivals::new(cx.function);
    let mut converter = Converter { cx, counts, headers, aliases: Aliases::default() };
    let mut removed = 0;
    for block in converter.cx.function.blocks.keys().rev() {
        while converter.convert(block).or_else(|| converter.combine(block)).is_some() {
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
    fn price(&self, edge: &Edge) -> Option<u32> {
        let (cx, data) = (&*self.cx, self.arm(edge).filter(|data| data.insts.len() <= LONGEST)?);
        data.insts.iter().map(|&value| &cx.function[value]).try_fold(0, |sum, inst| {
            Some(sum + cx.cost(inst)).filter(|&sum| sum <= BUDGET && cx.can_speculate(inst))
        })
    }

    /// Moves a block's instructions to the end of the one before it, and drops it.
    fn absorb(&mut self, block: Block, arm: Block) {
        let blocks = &mut self.cx.function.blocks;
        let insts = std::mem::take(&mut blocks[arm]).insts;
        blocks[block].insts.extend(insts);
    }

    fn can_select(&self, yes: &Edge, no: &Edge) -> bool {
        let mut differing = yes.args.iter().zip(&no.args).filter(|(yes, no)| yes != no);
        differing.clone().count() <= MOST_SELECTED
            && differing.all(|(&arg, _)| self.cx.function[arg].ty.scalar().is_some())
    }

    /// One edge in the place of two that have the same target.
    fn select(&mut self, block: Block, condition: Value, yes: &Edge, no: &Edge) -> Edge {
        let args = yes.args.iter().zip(&no.args).map(|(&yes, &no)| {
            let ty = self.cx.function[yes].ty;
            let choice = match ty.components() as usize {
                _ if yes == no => return yes,
                1 => condition,
                n => self.cx.add(block, Op::Construct, ty.with(Scalar::Bool), &[condition; 4][..n]),
            };
            self.cx.add(block, Op::Prim(Prim::Select), ty, &[no, yes, choice])
        });
        let edge = Edge { target: yes.target, args: args.collect() };
        self.counts[edge.target] -= 1;
        edge
    }

    /// Removes a branch whose two sides meet at once.
    fn convert(&mut self, block: Block) -> Option<()> {
        let blocks = &self.cx.function.blocks;
        let &Terminator::Branch(condition, ref edges) = &blocks[block].terminator else {
            return None;
        };
        let [yes, no] =
            edges.each_ref().map(|edge| match self.arm(edge).map(|arm| &arm.terminator) {
                Some(Terminator::Jump(next)) if let Some(price) = self.price(edge) => {
                    (Some(edge.target), next, price)
                }
                _ => (None, edge, 0),
            });
        if yes.1.target != no.1.target || yes.2 + no.2 > BUDGET || !self.can_select(yes.1, no.1) {
            return None;
        }
        let (arms, yes, no) = ([yes.0, no.0], yes.1.clone(), no.1.clone());
        for arm in arms.into_iter().flatten() {
            self.absorb(block, arm);
        }
        let mut edge = self.select(block, condition, &yes, &no);
        let (function, next) = (&mut *self.cx.function, edge.target);
        let is_alone = self.counts[next] == 1;
        if is_alone {
            let pairs = function.blocks[next].params.drain(..).zip(edge.args.drain(..));
            for (param, arg) in pairs {
                self.aliases.set(param, arg);
            }
        }
        function.blocks[block].terminator = Terminator::Jump(edge);
        // Joining long blocks from the last to the first would take quadratic time.
        if is_alone && function.blocks[next].insts.len() <= LONGEST {
            join(function, block, next);
        }
        Some(())
    }

    /// Makes one test of this block's and the next one's. A loop's own test is left for drivers
    /// to recognise.
    fn combine(&mut self, block: Block) -> Option<()> {
        let blocks = &self.cx.function.blocks;
        let &Terminator::Branch(first, ref outer) = &blocks[block].terminator else { return None };
        let (side, second, inner, other) = (0..2).find_map(|side| {
            let Terminator::Branch(second, inner) = &self.arm(&outer[side])?.terminator else {
                return None;
            };
            let shared = &outer[1 - side];
            let other = inner.iter().position(|edge| edge.target == shared.target)?;
            let fits = !self.headers.contains(block)
                && self.price(&outer[side]).is_some()
                && self.can_select(shared, &inner[other]);
            fits.then(|| (side, *second, inner.clone(), other))
        })?;
        let (arm, shared) = (outer[side].target, outer[1 - side].clone());
        self.absorb(block, arm);
        let mut edges = inner;
        let [yes, no] = if side == 0 { [&edges[other], &shared] } else { [&shared, &edges[other]] };
        edges[other] = self.select(block, first, yes, no);
        // The first test is turned, if need be, to lead to the shared target as the second does.
        let mut logic = |prim, args: &[Value]| self.cx.add(block, Op::Prim(prim), Type::BOOL, args);
        let first = if side == other { logic(Prim::Not, &[first]) } else { first };
        let both = logic(if other == 0 { Prim::Or } else { Prim::And }, &[first, second]);
        self.cx.function.blocks[block].terminator = Terminator::Branch(both, edges);
        Some(())
    }
}
