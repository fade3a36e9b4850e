//! The analyses of a function's graph, shared by the passes that leave its edges alone.

use reknit_cfg::{Cfg, Dominators, Loop, LoopKind, Loops};
use reknit_ir::{Block, Function, Op, Span, Var};
use rustc_hash::FxHashSet;

use super::context::Context;

pub(super) struct Analyses {
    /// It does not know which blocks are convergent.
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Analyses {
    pub fn new(function: &Function) -> Self {
        let cfg = function.shape();
        Self { dominators: Dominators::new(&cfg), loops: Loops::new(&cfg), cfg }
    }

    /// The one block from which a natural loop is entered, if it leads nowhere else.
    pub fn preheader(&self, id: Loop) -> Option<Block> {
        let mut outside = self.sources(id).filter(|&from| !self.loops.contains(id, from));
        outside.next().filter(|&block| {
            self.loops.kind(id) == LoopKind::Natural
                && outside.next().is_none()
                && self.cfg.successors(block).len() == 1
        })
    }

    /// The blocks that lead back to the loop's header.
    pub fn latches(&self, id: Loop) -> impl Iterator<Item = Block> {
        self.sources(id).filter(move |&from| self.loops.contains(id, from))
    }

    fn sources(&self, id: Loop) -> impl Iterator<Item = Block> {
        self.cfg.predecessors(self.loops.header(id)).iter().copied()
    }

    /// Where a remark on a loop points.
    pub fn span(&self, function: &Function, id: Loop) -> Span {
        let header = &function.blocks[self.loops.header(id)];
        header.label.unwrap_or(header.span)
    }
}

/// The memory that may change while each loop runs.
pub(super) struct Writes {
    /// By loop: the variables that it writes itself.
    pub vars: Vec<Vec<Var>>,
    /// By loop: whether a call, a barrier or a fence may change all that is not private.
    pub all: Vec<bool>,
    pairs: FxHashSet<(Loop, Var)>,
}

impl Writes {
    pub fn new(cx: &Context, analyses: &Analyses) -> Self {
        let (count, pairs) = (analyses.loops.iter().len(), FxHashSet::default());
        let mut writes = Self { vars: vec![Vec::new(); count], all: vec![false; count], pairs };
        for &block in
            analyses.cfg.order().iter().filter(|&&b| analyses.loops.innermost(b).is_some())
        {
            for &value in &cx.function.blocks[block].insts {
                let op = cx.function[value].op;
                if !cx.has_effect(op) {
                    continue;
                }
                for id in analyses.loops.around(block) {
                    match op {
                        Op::Store(var) | Op::Atomic(_, var) if writes.pairs.insert((id, var)) => {
                            writes.vars[id.index()].push(var);
                        }
                        _ if op.var().is_none() && !writes.all[id.index()] => {
                            writes.all[id.index()] = true;
                        }
                        _ => break,
                    }
                }
            }
        }
        writes
    }

    pub fn may_change(&self, cx: &Context, id: Loop, var: Var) -> bool {
        self.all[id.index()] && !cx.is_private(var) || self.pairs.contains(&(id, var))
    }
}
