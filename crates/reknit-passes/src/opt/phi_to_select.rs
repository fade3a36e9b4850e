//! Replaces a block parameter with a `select`, where the two sides of a branch in a loop meet and
//! the parameter only chooses between values from before the branch:
//!
//! ```text
//! if c { f(); x = a; } else { x = b; }     becomes     if c { f(); }  x = select(b, a, c);
//! ```
//!
//! Unlike in `if_conversion`, the branch stays. A driver keeps a parameter in a register that each
//! side writes under its mask, and one `select` is cheaper.

use reknit_cfg::Dominators;
use reknit_ir::{Args, Block, Function, Op, Prim, Terminator, Value};

use super::analyses::Analyses;
use super::context::Context;
use super::licm::LoopHomes;

/// A branch, and the edges by which its two sides reach one block.
struct Fork {
    /// The block that ends with the branch.
    block: Block,
    condition: Value,
    /// The last edge of each side, that for true first.
    arrivals: [Arrival; 2],
}

/// An edge into the block where the sides meet.
#[derive(Clone, Copy)]
struct Arrival {
    from: Block,
    /// Its index among that block's edges.
    edge: usize,
}

/// A parameter that can become a `select`.
struct Choice {
    /// Its position among the parameters.
    position: usize,
    yes: Value,
    no: Value,
}

pub(super) fn run(cx: &mut Context, analyses: &Analyses, homes: &LoopHomes) {
    for &join in analyses.cfg.order() {
        if analyses.loops.innermost(join).is_some()
            && !cx.function.blocks[join].params.is_empty()
            && let Some(fork) = Fork::before(cx.function, analyses, join)
        {
            fork.select(cx, &analyses.dominators, homes, join);
        }
    }
}

impl Fork {
    /// The branch whose two sides are the only ways to `join`. It must lie in the join's own loop,
    /// because [`LoopHomes`] knows only the values that are defined in loops.
    fn before(function: &Function, analyses: &Analyses, join: Block) -> Option<Self> {
        let Analyses { cfg, dominators, loops } = analyses;
        let sources: [Block; 2] = cfg.predecessors(join).try_into().ok()?;
        let block = dominators.parent(join)?;
        let &Terminator::Branch(condition, ref sides) = &function.blocks[block].terminator else {
            return None;
        };
        if sides[0].target == sides[1].target || loops.innermost(block) != loops.innermost(join) {
            return None;
        }
        let arrival = |side: usize| {
            let first = sides[side].target;
            if first == join {
                return Some(Arrival { from: block, edge: side });
            }
            // The edge tells the branch's outcome only if all paths to it begin with this side.
            if cfg.predecessors(first) != [block] {
                return None;
            }
            let last = sources.into_iter().find(|&last| dominators.dominates(first, last))?;
            let edge = match function.blocks[last].terminator.edges() {
                [_] => 0,
                [yes, no] if yes.target == no.target => return None,
                [_, no] if no.target == join => 1,
                [_, _] => 0,
                _ => return None,
            };
            Some(Arrival { from: last, edge })
        };
        Some(Self { block, condition, arrivals: [arrival(0)?, arrival(1)?] })
    }

    /// The scalar parameters for which the two sides pass different values from before the branch.
    fn choices(&self, cx: &Context, dominators: &Dominators, homes: &LoopHomes) -> Vec<Choice> {
        let is_early =
            |arg: Value| dominators.dominates(homes[arg], self.block) && !cx.is_undefined(arg);
        let [yes, no] = self
            .arrivals
            .map(|Arrival { from, edge }| &cx.function.blocks[from].terminator.edges()[edge]);
        let mut choices = Vec::new();
        for (position, (&yes, &no)) in yes.args.iter().zip(&no.args).enumerate() {
            let ty = cx.function[yes].ty;
            let is_scalar = ty.scalar().is_some() && ty.components() == 1;
            if yes != no && is_early(yes) && is_early(no) && is_scalar {
                choices.push(Choice { position, yes, no });
            }
        }
        choices
    }

    /// Turns each of those parameters into a `select` at the start of `join`.
    fn select(&self, cx: &mut Context, dominators: &Dominators, homes: &LoopHomes, join: Block) {
        let choices = self.choices(cx, dominators, homes);
        if !choices.is_empty() {
            let span = cx.function.blocks[self.block].span;
            cx.remark(span, || "used a `select` where this branch only picks a value".into());
        }

        // From the last to the first, so that removing one leaves the others' positions alone.
        let Function { blocks, values, .. } = &mut *cx.function;
        let mut selects = Vec::new();
        for &Choice { position, yes, no } in choices.iter().rev() {
            for Arrival { from, edge } in self.arrivals {
                blocks[from].terminator.edges_mut()[edge].args.swap_remove(position);
            }
            let param = blocks[join].params.swap_remove(position);
            values[param].op = Op::Prim(Prim::Select);
            values[param].args = Args::from_slice(&[no, yes, self.condition]);
            selects.push(param);
        }
        blocks[join].insts.splice(..0, selects);
    }
}
