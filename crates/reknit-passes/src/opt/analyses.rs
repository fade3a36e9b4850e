//! The analyses that several passes need: a function's graph with its dominators and loops, and
//! the memory that each loop writes.
//!
//! They stay valid while no edge is added or removed, so the passes that only move and replace
//! instructions share one copy.

use reknit_cfg::{Cfg, Dominators, Loop, LoopKind, Loops};
use reknit_ir::{Block, Function, Span, Var};
use rustc_hash::FxHashSet;

use super::context::Context;

/// The control flow of a function.
pub(super) struct Analyses {
    /// The graph, with its edges alone. It does not know which blocks are convergent.
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Analyses {
    pub fn new(function: &Function) -> Self {
        let cfg = function.bare_cfg();
        Self { dominators: Dominators::new(&cfg), loops: Loops::new(&cfg), cfg }
    }

    /// The blocks that lie in some loop, in reverse postorder.
    pub fn blocks_in_loops(&self) -> impl Iterator<Item = Block> {
        self.cfg.order().iter().copied().filter(|&block| self.loops.innermost(block).is_some())
    }

    /// The one block from which a natural loop is entered, if it leads nowhere else.
    pub fn preheader(&self, id: Loop) -> Option<Block> {
        let mut outside = self.sources(id).filter(|&from| !self.loops.contains(id, from));
        let block = outside.next()?;
        let is_preheader = self.loops.kind(id) == LoopKind::Natural
            && outside.next().is_none()
            && self.cfg.successors(block).len() == 1;
        is_preheader.then_some(block)
    }

    /// The blocks that lead back to the loop's header.
    pub fn latches(&self, id: Loop) -> impl Iterator<Item = Block> {
        self.sources(id).filter(move |&from| self.loops.contains(id, from))
    }

    /// The blocks that lead to the loop's header, from inside or outside.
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
    /// For each loop, the [owners](Context::owner) of what its stores and atomics write, inner loops included.
    pub vars: Vec<Vec<Var>>,
    /// For each loop, whether a call, a barrier or a fence may change all that is not private.
    pub all: Vec<bool>,
    /// The same as `vars`, for looking up one variable.
    pairs: FxHashSet<(Loop, Var)>,
}

impl Writes {
    pub fn new(cx: &Context, analyses: &Analyses) -> Self {
        let count = analyses.loops.iter().len();
        let pairs = FxHashSet::default();
        let mut writes = Self { vars: vec![Vec::new(); count], all: vec![false; count], pairs };
        for block in analyses.blocks_in_loops() {
            for &value in &cx.function.blocks[block].insts {
                let op = cx.function[value].op;
                if !cx.has_effect(op) {
                    continue;
                }
                // What one loop is known to write, so are all those around it.
                for id in analyses.loops.around(block) {
                    let is_new = writes.add(id, op.var().map(|var| cx.owner(var)));
                    if !is_new {
                        break;
                    }
                }
            }
        }
        writes
    }

    /// Notes that a loop writes a variable, or has some other effect, and tells whether that adds anything.
    fn add(&mut self, id: Loop, written: Option<Var>) -> bool {
        let Some(var) = written else {
            return !std::mem::replace(&mut self.all[id.index()], true);
        };
        let is_new = self.pairs.insert((id, var));
        if is_new {
            self.vars[id.index()].push(var);
        }
        is_new
    }

    /// Whether a variable may change while a loop runs.
    pub fn may_change(&self, cx: &Context, id: Loop, var: Var) -> bool {
        self.all[id.index()] && !cx.is_private(var) || self.pairs.contains(&(id, cx.owner(var)))
    }
}
