//! Replaces calls with copies of their callees, in time linear in the size of the result.
//!
//! The same lanes run together afterwards: what was convergent outside all of the callee's loops
//! now belongs to the loop of the call.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use reknit_cfg::{Block, Cfg};
use rustc_hash::FxHashMap;

use crate::prune::set_of;
use crate::{Args, BlockData, Edge, Func, Function, Inst, Module, Op, Terminator, Type, Value};

/// Inlines the calls of `caller` for which `chosen` holds. It is given the callee and the call,
/// and is asked about the calls in the copies too. The caller's blocks and values keep their
/// numbers; the value of a call becomes a parameter of the block that follows the copy.
pub fn inline(module: &mut Module, caller: Func, mut chosen: impl FnMut(Func, &Inst) -> bool) {
    if module.functions[caller].callees().next().is_none() {
        return;
    }
    let function = std::mem::replace(&mut module.functions[caller], Function::new("", Type::UNIT));
    let headers = set_of(convergent_headers(&function));
    let mut inliner = Inliner { module, function, headers, callee_headers: FxHashMap::default() };
    let mut work: Vec<Block> = inliner.function.blocks.keys().rev().collect();
    while let Some(mut block) = work.pop() {
        let data = &mut inliner.function.blocks[block];
        let around = if inliner.headers.contains(block) { Some(block) } else { data.within };
        let mut insts = std::mem::take(&mut data.insts);
        let mut done = 0;
        for (position, &value) in insts.iter().enumerate() {
            let inst = &inliner.function[value];
            if let Op::Call { callee, .. } = inst.op
                && chosen(callee, inst)
            {
                inliner.function.blocks[block].insts = insts[done..position].to_vec();
                block = inliner.call(block, value, callee, around);
                work.extend((block.index() + 1..inliner.function.blocks.len()).map(Block::new));
                done = position + 1;
            }
        }
        insts.drain(..done);
        inliner.function.blocks[block].insts = insts;
    }
    module.functions[caller] = inliner.function;
}

/// The loop headers that hold a convergent call. Their `within` is not the loop of that call.
fn convergent_headers(function: &Function) -> Vec<Block> {
    if !function.insts().any(|inst| matches!(inst.op, Op::Call { convergent: true, .. })) {
        return Vec::new();
    }
    let cfg = Cfg::new(function);
    let blocks = cfg.order().iter().copied();
    blocks.filter(|&block| cfg.is_convergent(block) && is_header(&cfg, block)).collect()
}

/// Whether an edge leads back to the block.
pub(crate) fn is_header(cfg: &Cfg, block: Block) -> bool {
    cfg.predecessors(block).last().is_some_and(|&from| cfg.rank(from) >= cfg.rank(block))
}

struct Inliner<'a> {
    module: &'a Module,
    function: Function,
    headers: EntitySet<Block>,
    callee_headers: FxHashMap<Func, Vec<Block>>,
}

impl Inliner<'_> {
    /// Ends `block` with a copy of the callee, and gives the block where the rest goes.
    fn call(&mut self, block: Block, call: Value, func: Func, around: Option<Block>) -> Block {
        let (function, callee) = (&mut self.function, &self.module.functions[func]);
        let rest = function.add_block();
        let copy = |block: Block| Block::new(rest.index() + 1 + block.index());
        let inst = &mut function.values[call];
        let (args, span) = (std::mem::take(&mut inst.args), inst.span);
        inst.op = Op::Param;
        let params = Args::from_iter((inst.ty != Type::UNIT).then_some(call));
        let data = &mut function.blocks[block];
        let enter = Terminator::Jump(copy(Block::new(0)).into());
        function.blocks[rest] = BlockData {
            params,
            terminator: std::mem::replace(&mut data.terminator, enter),
            span: std::mem::replace(&mut data.span, span),
            uniform_branch: std::mem::take(&mut data.uniform_branch),
            within: around,
            ..BlockData::default()
        };

        let mut values = SecondaryMap::<Value, PackedOption<Value>>::new();
        values.resize(callee.values.len());
        callee.params().iter().zip(args).for_each(|(&param, arg)| values[param] = arg.into());
        let mut rename = |function: &mut Function, value: &mut Value| {
            *value = values[*value].expand().unwrap_or_else(|| match callee.as_const(*value) {
                Some(constant) => function.constant(&self.module.consts, constant),
                None => {
                    let new = function.values.push(callee[*value].clone());
                    values[*value] = new.into();
                    new
                }
            });
        };
        let named = callee.named_blocks();
        for (old, data) in callee.blocks.iter() {
            let mut data = data.clone();
            if old.index() == 0 {
                data.params.clear();
            }
            data.params.iter_mut().chain(&mut data.insts).for_each(|value| rename(function, value));
            data.rename_uses(function, &mut rename);
            data.terminator.edges_mut().iter_mut().for_each(|edge| edge.target = copy(edge.target));
            if let Terminator::Return(value) = data.terminator {
                data.terminator =
                    Terminator::Jump(Edge { target: rest, args: Args::from_iter(value) });
            }
            let matters = |_: &Block| named.contains(old) || callee.first_convergent(old).is_some();
            data.within = data.within.map(copy).or(around.filter(matters));
            function.blocks.push(data);
        }
        let headers = self.callee_headers.entry(func).or_insert_with(|| convergent_headers(callee));
        self.headers.extend(headers.iter().map(|&header| copy(header)));
        rest
    }
}
