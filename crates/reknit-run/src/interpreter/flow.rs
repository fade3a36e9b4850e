//! Turns a function's blocks and edges into micro-operations. [`super::decode`] decodes the
//! instructions inside the blocks.
//!
//! A branch does not go straight to a block. Each edge has a short piece of code of its own, which
//! checks what `#[uniform]` claims of the edge, counts the iteration that it begins, copies its
//! arguments to the block's parameters, and only then jumps.

use reknit_cfg::{Block, Cfg, Loop, LoopKind, Regions};
use reknit_ir::{Edge, Function, Op, Scalar, Terminator, Type};
use rustc_hash::FxHashSet;

use super::Fault;
use super::code::{
    Count, EnclosingRegion, Label, MicroOp, Move, Reg, Site, SwitchCase, UniformClaim,
};
use super::decode::{Callee, Decoder};
use super::independence::{ParEvent, ParLoopSource};

/// The control flow of the function that is being decoded.
struct ControlFlow<'a> {
    function: &'a Function,
    cfg: Cfg,
    regions: Regions,
    /// For each region, the register that counts its iterations.
    counters: Vec<Reg>,
    /// The label of block 0; those of the others follow it.
    first_label: Label,
    /// The blocks at whose end a `par` loop is over, its reductions included.
    par_ends: FxHashSet<Block>,
}

impl ControlFlow<'_> {
    fn counter(&self, region: Loop) -> Reg {
        self.counters[region.as_u32() as usize]
    }

    fn label(&self, block: Block) -> Label {
        self.first_label + block.index()
    }

    /// The site of the `index`th instruction of a block. It counts the iterations of `innermost`
    /// and of the regions around that.
    fn site(&self, innermost: Option<Loop>, block: Block, index: u32) -> Site {
        let mut regions = Vec::new();
        let mut natural = true;
        for region in std::iter::successors(innermost, |&region| self.regions.parent(region)) {
            let header_rank = self.cfg.rank(self.regions.header(region));
            regions.push(EnclosingRegion { header_rank, counter: self.counter(region) });
            natural &= self.regions.kind(region) == LoopKind::Natural;
        }
        regions.reverse();
        Site { regions, block_rank: self.cfg.rank(block), index, natural }
    }

    /// The `#[uniform]` claims about the edge from one block to another, or with `None`, about a
    /// return. They are the claim of the branch itself, and that of each loop which the edge
    /// leaves.
    fn claims(&self, from: Block, to: Option<Block>) -> Vec<UniformClaim> {
        let regions = &self.regions;
        let blocks = &self.function.blocks;
        let target = to.map_or(u32::MAX, Block::as_u32);
        let mut claims = Vec::new();
        if blocks[from].uniform_branch {
            let site = self.site(regions.innermost(from), from, Site::END_OF_BLOCK);
            claims.push(UniformClaim { site, target, iteration: None, span: blocks[from].span });
        }
        for region in regions.around(from) {
            let header = regions.header(region);
            if blocks[header].uniform_loop
                && regions.kind(region) == LoopKind::Natural
                && !to.is_some_and(|to| regions.contains(region, to))
            {
                // The site leaves out the loop's own count, so that lanes are compared whichever
                // iteration and exit they leave by.
                let site = self.site(regions.parent(region), header, Site::END_OF_BLOCK);
                let span = blocks[header].label.unwrap_or(blocks[header].span);
                let iteration = Some(self.counter(region));
                claims.push(UniformClaim { site, target, iteration, span });
            }
        }
        claims
    }
}

/// The copy of an edge's argument to a block parameter.
struct ArgumentCopy {
    dst: Reg,
    src: Reg,
    ty: Type,
}

impl Decoder<'_, '_> {
    /// Decodes a function whose callees are all decoded.
    pub fn function(&mut self, function: &Function) -> Result<Callee, Fault> {
        let flow = self.control_flow(function)?;
        self.value_regs = vec![None; function.values.len()];
        let params = function.params().iter().map(|&param| self.reg(function, param));
        let params = params.collect::<Result<_, _>>()?;
        let result = self.allocate(function.result)?;
        for &block in flow.cfg.order() {
            // No jump is needed to the block that comes next.
            if matches!(self.program.code.last(), Some(&MicroOp::Jump(target)) if target == flow.label(block))
            {
                self.program.code.pop();
                self.program.spans.pop();
            }
            self.program.labels[flow.label(block)] = self.program.code.len();
            for (index, &value) in function.blocks[block].insts.iter().enumerate() {
                let site = || flow.site(flow.regions.innermost(block), block, index as u32);
                self.inst(function, value, site)?;
            }
            self.par_events(&flow, block)?;
            self.terminator(&flow, block, result)?;
        }
        Ok(Callee { entry: flow.first_label, params, result })
    }

    /// Finds a function's regions, and reserves a counter for each region and a label for each
    /// block.
    fn control_flow<'f>(&mut self, function: &'f Function) -> Result<ControlFlow<'f>, Fault> {
        let cfg = Cfg::new(function);
        let regions = Regions::new(&cfg);
        // An irreducible loop has no iterations, so nothing says which lanes run together in it.
        let undefined = regions.undefined(&cfg).next();
        if let Some(inst) = undefined.and_then(|(block, _)| function.first_convergent(block)) {
            let message = "a convergent operation in a loop with more than one entry";
            return Err(Fault::new(message, inst.span));
        }
        let counters = regions.iter().map(|_| self.allocate(Type::U32));
        let counters = counters.collect::<Result<_, _>>()?;
        let first_label = self.program.labels.len();
        self.program.labels.resize(first_label + function.blocks.len(), 0);
        let par_loops = function.blocks.keys().filter_map(|block| function.par_loop(block));
        let par_ends = par_loops.map(|par_loop| function.end_of_par_loop(&par_loop)).collect();
        Ok(ControlFlow { function, cfg, regions, counters, first_label, par_ends })
    }

    /// Adds the events at the end of a block that ends a `par` loop, leads into one, or is the
    /// header of one.
    fn par_events(&mut self, flow: &ControlFlow, block: Block) -> Result<(), Fault> {
        let ControlFlow { function, cfg, .. } = flow;
        if flow.par_ends.contains(&block) {
            self.push(MicroOp::Par(ParEvent::Leave));
        }
        // A latch leads to the header too, but only an edge that goes forward enters the loop.
        let next_loop = cfg.successors(block).iter().find_map(|&next| function.par_loop(next));
        if next_loop.is_some_and(|par_loop| cfg.rank(block) < cfg.rank(par_loop.header)) {
            self.push(MicroOp::Par(ParEvent::Enter));
        }
        let data = &function.blocks[block];
        if let (Some(par_loop), Some(mark)) = (function.par_loop(block), &data.par) {
            let more = self.reg(function, data.params[1])?;
            let counter = self.reg(function, par_loop.counter)?;
            let scalar = function[par_loop.counter].ty.scalar().unwrap_or(Scalar::U32);
            let source =
                ParLoopSource { counter: mark.counter.clone(), scalar, span: mark.span }.into();
            self.push(MicroOp::Par(ParEvent::Iterate { more, counter, source }));
        }
        Ok(())
    }

    /// Decodes a block's terminator, and then each of its edges. A return leaves its value in
    /// `result`.
    fn terminator(&mut self, flow: &ControlFlow, block: Block, result: Reg) -> Result<(), Fault> {
        let data = &flow.function.blocks[block];
        self.span = data.span;
        let operand = match data.terminator.operand() {
            Some(value) => self.reg(flow.function, value)?,
            None => 0,
        };
        // The label that the first edge gets below; those of the others follow it.
        let first_edge = self.program.labels.len();
        match &data.terminator {
            // It falls through to the code of its one edge.
            Terminator::Jump(_) => {}
            Terminator::Branch(..) => self.push(MicroOp::Branch {
                condition: operand,
                if_true: first_edge,
                if_false: first_edge + 1,
            }),
            Terminator::Switch(switch) => {
                let mut cases = Vec::new();
                for &(value, edge) in &switch.cases {
                    cases.push(SwitchCase { value, target: first_edge + edge as usize });
                }
                cases.sort_unstable();
                self.push(MicroOp::Switch { selector: operand, cases, default: first_edge });
            }
            Terminator::Return(_) => {
                for claim in flow.claims(block, None) {
                    self.push(MicroOp::CheckUniform(claim));
                }
                self.copy(result, operand, flow.function.result);
                self.push(MicroOp::Return);
            }
            Terminator::Unreachable => self.push(MicroOp::Unreachable),
        }
        for edge in data.terminator.edges() {
            self.program.labels.push(self.program.code.len());
            self.edge(flow, block, edge)?;
        }
        Ok(())
    }

    fn edge(&mut self, flow: &ControlFlow, from: Block, edge: &Edge) -> Result<(), Fault> {
        let function = flow.function;
        for claim in flow.claims(from, Some(edge.target)) {
            self.push(MicroOp::CheckUniform(claim));
        }
        let region = flow.regions.entered_at(edge.target);
        let count = region.map(|region| Count {
            counter: flow.counter(region),
            is_first: !flow.regions.contains(region, from),
        });
        // The parameters change all at once, but the copies run one by one. On a back edge an
        // argument may itself be a parameter of the target, as in a swap, or share the registers
        // of one, so it is saved first.
        let backward = flow.cfg.rank(edge.target) <= flow.cfg.rank(from);
        let mut copies = Vec::new();
        for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
            let ty = function[arg].ty;
            let mut src = self.reg(function, arg)?;
            if param == arg {
                continue;
            }
            if backward && matches!(function[arg].op, Op::Param | Op::Extract(_)) {
                let saved = self.allocate(ty)?;
                self.copy(saved, src, ty);
                src = saved;
            }
            copies.push(ArgumentCopy { dst: self.reg(function, param)?, src, ty });
        }
        let mut moves = Vec::new();
        for ArgumentCopy { dst, src, ty } in copies {
            if ty.scalar().is_none() {
                self.copy(dst, src, ty);
            } else {
                moves.extend(
                    (0..ty.components() as usize).map(|i| Move { dst: dst + i, src: src + i }),
                );
            }
        }
        let target = flow.label(edge.target);
        self.push(if count.is_none() && moves.is_empty() {
            MicroOp::Jump(target)
        } else {
            MicroOp::Edge { count, moves: moves.into(), target }
        });
        Ok(())
    }
}
