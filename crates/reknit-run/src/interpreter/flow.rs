//! Turns a function's blocks and edges into steps. An edge checks what `#[uniform]` claims of it,
//! counts the iteration that it begins, and passes its arguments.

use reknit_cfg::{Block, Cfg, Loop, LoopKind, Regions};
use reknit_ir::{Edge, Function, Scalar, Terminator, Type};
use rustc_hash::FxHashSet;

use super::Fault;
use super::code::{Claim, Label, Reg, Site, Step};
use super::decode::{Callee, Decoder};
use super::independence::{Event, Head};

/// A function with its regions.
struct Flow<'a> {
    function: &'a Function,
    cfg: Cfg,
    regions: Regions,
    /// The iteration count of each region.
    counters: Vec<Reg>,
    /// The label of block 0; those of the others follow it.
    first_label: Label,
    /// The blocks at whose end a `par` loop is over, its reductions included.
    par_ends: FxHashSet<Block>,
}

impl Flow<'_> {
    fn counter(&self, region: Loop) -> Reg {
        self.counters[region.as_u32() as usize]
    }

    /// The site of the `index`th instruction of a block, seen from inside `innermost`.
    fn site(&self, innermost: Option<Loop>, block: Block, index: u32) -> Site {
        let around = std::iter::successors(innermost, |&id| self.regions.parent(id));
        let level = |id| (self.cfg.rank(self.regions.header(id)), self.counter(id));
        let mut regions: Vec<_> = around.clone().map(level).collect();
        regions.reverse();
        let natural = { around }.all(|id| self.regions.kind(id) == LoopKind::Natural);
        Site { regions, at: [self.cfg.rank(block), index], natural }
    }

    /// The claims that bear on going from one block to another, or out of the function.
    fn claims(&self, from: Block, to: Option<Block>) -> Vec<Claim> {
        let (regions, blocks) = (&self.regions, &self.function.blocks);
        let target = to.map_or(u32::MAX, Block::as_u32);
        let mut claims = Vec::new();
        if blocks[from].uniform_branch {
            let site = self.site(regions.innermost(from), from, u32::MAX);
            claims.push(Claim { site, target, iteration: None, span: blocks[from].span });
        }
        for id in regions.around(from) {
            let header = regions.header(id);
            if blocks[header].uniform_loop
                && regions.kind(id) == LoopKind::Natural
                && !to.is_some_and(|to| regions.contains(id, to))
            {
                let site = self.site(regions.parent(id), header, u32::MAX);
                let span = blocks[header].label.unwrap_or(blocks[header].span);
                claims.push(Claim { site, target, iteration: Some(self.counter(id)), span });
            }
        }
        claims
    }
}

impl Decoder<'_, '_> {
    /// Decodes a function whose callees are all decoded.
    pub fn function(&mut self, function: &Function) -> Result<Callee, Fault> {
        let cfg = Cfg::new(function);
        let regions = Regions::new(&cfg);
        let undefined = regions.undefined(&cfg).next();
        if let Some(inst) = undefined.and_then(|(block, _)| function.first_convergent(block)) {
            let message = "a convergent operation in a loop with more than one entry";
            return Err(Fault::new(message, inst.span));
        }
        self.values = vec![None; function.values.len()];
        let counters = regions.iter().map(|_| self.allocate(Type::U32));
        let counters = counters.collect::<Result<_, _>>()?;
        let first_label = self.program.labels.len();
        let par_loops = function.blocks.keys().filter_map(|block| function.par_loop(block));
        let par_ends = par_loops.map(|parts| function.end_of_par_loop(&parts)).collect();
        self.program.labels.resize(first_label + function.blocks.len(), 0);
        let flow = Flow { function, cfg, regions, counters, first_label, par_ends };

        let params = function.params().iter().map(|&param| self.reg(function, param));
        let params = params.collect::<Result<_, _>>()?;
        let result = self.allocate(function.result)?;
        for &block in flow.cfg.order() {
            self.program.labels[first_label + block.index()] = self.program.steps.len();
            for (index, &value) in function.blocks[block].insts.iter().enumerate() {
                let site = || flow.site(flow.regions.innermost(block), block, index as u32);
                self.inst(function, value, site)?;
            }
            self.par_event(&flow, block)?;
            self.terminator(&flow, block, result)?;
        }
        Ok(Callee { entry: first_label, params, result })
    }

    /// Reports the end of a block that comes before a `par` loop, or is its header or its exit.
    fn par_event(&mut self, flow: &Flow, block: Block) -> Result<(), Fault> {
        let (function, cfg) = (flow.function, &flow.cfg);
        let loops = |blocks: &[Block]| blocks.iter().find_map(|&block| function.par_loop(block));
        if flow.par_ends.contains(&block) {
            self.push(Step::Par(Event::Leave));
        }
        if loops(cfg.successors(block))
            .is_some_and(|parts| cfg.rank(block) < cfg.rank(parts.header))
        {
            self.push(Step::Par(Event::Enter));
        }
        let data = &function.blocks[block];
        if let (Some(parts), Some(mark)) = (function.par_loop(block), &data.par) {
            let (more, counter) =
                (self.reg(function, data.params[1])?, self.reg(function, parts.counter)?);
            let scalar = function[parts.counter].ty.scalar().unwrap_or(Scalar::U32);
            let head = Head { counter: mark.counter.clone(), span: mark.span }.into();
            self.push(Step::Par(Event::Iterate { more, counter, scalar, head }));
        }
        Ok(())
    }

    fn terminator(&mut self, flow: &Flow, block: Block, result: Reg) -> Result<(), Fault> {
        let data = &flow.function.blocks[block];
        self.span = data.span;
        let operand = data.terminator.operand().map(|value| self.reg(flow.function, value));
        let operand = operand.transpose()?.unwrap_or_default();
        // The label of the first edge; those of the others follow it.
        let first = self.program.labels.len();
        match &data.terminator {
            Terminator::Jump(_) => {}
            Terminator::Branch(..) => self.push(Step::Branch(operand, [first, first + 1])),
            Terminator::Switch(switch) => {
                let cases = switch.cases.iter().map(|&(case, edge)| (case, first + edge as usize));
                let mut cases: Vec<_> = cases.collect();
                cases.sort_unstable();
                self.push(Step::Switch(operand, cases, first));
            }
            Terminator::Return(_) => {
                for c in flow.claims(block, None) {
                    self.push(Step::Check(c));
                }
                self.copy(result, operand, flow.function.result);
                self.push(Step::Return);
            }
            Terminator::Unreachable => self.push(Step::Unreachable),
        }
        for edge in data.terminator.edges() {
            self.program.labels.push(self.program.steps.len());
            self.edge(flow, block, edge)?;
        }
        Ok(())
    }

    fn edge(&mut self, flow: &Flow, from: Block, edge: &Edge) -> Result<(), Fault> {
        let function = flow.function;
        for c in flow.claims(from, Some(edge.target)) {
            self.push(Step::Check(c));
        }
        if let Some(id) = flow.regions.entered_at(edge.target) {
            let first = !flow.regions.contains(id, from);
            self.push(Step::Count { counter: flow.counter(id), first });
        }
        // The parameters change all at once, so an argument that may be one is set aside first.
        let backward = flow.cfg.rank(edge.target) <= flow.cfg.rank(from);
        let mut moves = Vec::new();
        for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
            let (ty, mut source) = (function[arg].ty, self.reg(function, arg)?);
            if param == arg {
                continue;
            }
            if backward && function[arg].op == reknit_ir::Op::Param {
                let aside = self.allocate(ty)?;
                self.copy(aside, source, ty);
                source = aside;
            }
            moves.push((self.reg(function, param)?, source, ty));
        }
        for (to, source, ty) in moves {
            self.copy(to, source, ty);
        }
        self.push(Step::Jump(flow.first_label + edge.target.index()));
        Ok(())
    }
}
