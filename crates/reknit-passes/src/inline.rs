//! Replaces calls with copies of their callees, in time linear in the size of the result.
//!
//! The same lanes run together afterwards: what was convergent outside all of the callee's loops
//! now belongs to the loop of the call.

use std::borrow::Cow;

use cranelift_entity::EntitySet;
use reknit_cfg::{Block, Cfg};
use reknit_ir::{
    Args, BlockData, Consts, Edge, Func, Function, Inst, Module, Op, Terminator, Type, Value,
    set_of,
};

/// Inlines the calls of `caller` for which `chosen` holds. It is given the callee and the call,
/// and is asked about the calls in the copies too. The caller's blocks and values keep their
/// numbers; the value of a call becomes a parameter of the block that follows the copy.
pub fn inline(module: &mut Module, caller: Func, chosen: impl FnMut(Func, &Inst) -> bool) {
    inline_moving(module, caller, chosen, &EntitySet::new());
}

/// The same, but a function in `spent` is moved and left empty, so it must have only one copy.
pub(crate) fn inline_moving(
    module: &mut Module,
    caller: Func,
    mut chosen: impl FnMut(Func, &Inst) -> bool,
    spent: &EntitySet<Func>,
) {
    let function = take(module, caller);
    let headers = set_of(convergent_headers(&function));
    let mut inliner = Inliner { function, headers, numbers: Vec::new() };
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
                let callee = match spent.contains(callee) {
                    true => Cow::Owned(take(module, callee)),
                    false => Cow::Borrowed(&module.functions[callee]),
                };
                block = inliner.call(&module.consts, block, value, callee, around);
                work.extend((block.index() + 1..inliner.function.blocks.len()).map(Block::new));
                done = position + 1;
            }
        }
        insts.drain(..done);
        inliner.function.blocks[block].insts = insts;
    }
    module.functions[caller] = inliner.function;
}

/// Takes a function out of its module, and leaves an empty one.
pub(crate) fn take(module: &mut Module, func: Func) -> Function {
    std::mem::replace(&mut module.functions[func], Function::new("", Type::UNIT))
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

struct Inliner {
    function: Function,
    headers: EntitySet<Block>,
    /// For each value of the callee in hand, the caller's.
    numbers: Vec<Value>,
}

impl Inliner {
    /// Ends `block` with a copy of the callee, and gives the block where the rest goes.
    fn call(
        &mut self,
        consts: &Consts,
        block: Block,
        call: Value,
        mut callee: Cow<Function>,
        around: Option<Block>,
    ) -> Block {
        let Self { function, headers, numbers } = self;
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

        headers.extend(convergent_headers(&callee).into_iter().map(copy));
        let named = callee.named_blocks();

        numbers.clear();
        numbers.extend(callee.values.values().map(|inst| match inst.op {
            Op::Const(constant) => function.constant(consts, constant),
            _ => call,
        }));
        let number = |value: Value| value.as_u32() as usize;
        for (&param, arg) in callee.params().iter().zip(args) {
            numbers[number(param)] = arg;
        }
        let mut blocks = match &mut callee {
            Cow::Owned(callee) => std::mem::take(&mut callee.blocks),
            Cow::Borrowed(callee) => callee.blocks.clone(),
        };
        blocks[Block::new(0)].params.clear();
        let mut next = function.values.len() as u32..;
        for data in blocks.values() {
            for values in [&data.params[..], &data.insts] {
                let pairs = values.iter().zip(&mut next);
                for (&old, new) in pairs {
                    numbers[number(old)] = Value::from_u32(new);
                }
            }
        }

        let rename = |value: Value| numbers[number(value)];
        for (old, mut data) in blocks {
            for values in [&mut data.params[..], &mut data.insts] {
                for value in values {
                    let Inst { op, ty, ref args, span } = callee[*value];
                    *value =
                        function.values.push(Inst { op, ty, args: Args::from_slice(args), span });
                    for arg in &mut function.values[*value].args {
                        *arg = rename(*arg);
                    }
                }
            }
            data.terminator.map_uses(rename);
            for edge in data.terminator.edges_mut().iter_mut() {
                edge.target = copy(edge.target);
            }
            if let Terminator::Return(value) = data.terminator {
                data.terminator =
                    Terminator::Jump(Edge { target: rest, args: Args::from_iter(value) });
            }
            let matters = |_: &Block| {
                named.contains(old) || data.insts.iter().any(|&v| function[v].op.is_convergent())
            };
            data.within = data.within.map(copy).or(around.filter(matters));
            function.blocks.push(data);
        }
        rest
    }
}
