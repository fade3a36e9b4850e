//! Where the two sides of a branch meet in a loop, a parameter that only chooses between values
//! from before the branch becomes a `select`. A driver keeps a parameter in a register that each
//! side writes under its mask; one `select` is cheaper.

use reknit_cfg::Dominators;
use reknit_ir::{Args, Block, Function, Op, Prim, Terminator, Value};

use super::analyses::Analyses;
use super::context::Context;
use super::licm::Homes;

/// A branch, and the edges by which its two sides reach one block.
struct Fork {
    block: Block,
    condition: Value,
    /// For each side, true first: a block, and the index of its edge.
    arrivals: [(Block, usize); 2],
}

pub(super) fn run(cx: &mut Context, analyses: &Analyses, homes: &Homes) {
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
    /// Only one in the join's own loop, where `Homes` knows all that lies between the two.
    fn before(function: &Function, analyses: &Analyses, join: Block) -> Option<Self> {
        let Analyses { cfg, dominators, loops } = analyses;
        let sources: [Block; 2] = cfg.predecessors(join).try_into().ok()?;
        let block = dominators.parent(join)?;
        let &Terminator::Branch(condition, ref sides) = &function.blocks[block].terminator else {
            return None;
        };
        let arrival = |side: usize| {
            let first = sides[side].target;
            if first == join {
                return Some((block, side));
            }
            let last = sources.into_iter().find(|&last| dominators.dominates(first, last))?;
            let edges = function.blocks[last].terminator.edges();
            let index = match edges {
                [_] => 0,
                [yes, no] if yes.target != no.target => usize::from(no.target == join),
                _ => return None,
            };
            (cfg.predecessors(first) == [block]).then_some((last, index))
        };
        (sides[0].target != sides[1].target && loops.innermost(block) == loops.innermost(join))
            .then_some(Self { block, condition, arrivals: [arrival(0)?, arrival(1)?] })
    }

    fn select(&self, cx: &mut Context, dominators: &Dominators, homes: &Homes, join: Block) {
        let is_early =
            |arg: Value| dominators.dominates(homes[arg], self.block) && !cx.is_undefined(arg);
        let [yes, no] =
            self.arrivals.map(|(from, edge)| &cx.function.blocks[from].terminator.edges()[edge]);
        let choices = yes.args.iter().zip(&no.args).enumerate().filter(|&(_, (&yes, &no))| {
            let ty = cx.function[yes].ty;
            let is_scalar = ty.scalar().is_some() && ty.components() == 1;
            yes != no && is_early(yes) && is_early(no) && is_scalar
        });
        let choices: Vec<_> = choices.map(|(at, (&yes, &no))| (at, [no, yes])).collect();
        if !choices.is_empty() {
            let span = cx.function.blocks[self.block].span;
            cx.remark(span, || "used a `select` where this branch only picks a value".into());
        }

        // From the last, so that each index still holds.
        let Function { blocks, values, .. } = &mut *cx.function;
        let mut selects = Vec::new();
        for &(at, [no, yes]) in choices.iter().rev() {
            for (from, edge) in self.arrivals {
                blocks[from].terminator.edges_mut()[edge].args.swap_remove(at);
            }
            let param = blocks[join].params.swap_remove(at);
            values[param].op = Op::Prim(Prim::Select);
            values[param].args = Args::from_slice(&[no, yes, self.condition]);
            selects.push(param);
        }
        blocks[join].insts.splice(..0, selects);
    }
}
