//! Replaces calls with copies of their callees, in time linear in the size of the result.
//!
//! The block of a call is split in two. The first half jumps to the copy, and each `return` in the
//! copy jumps to the second half, whose parameter is the call's result.
//!
//! The same lanes run together afterwards: what was convergent outside all of the callee's loops
//! belongs to the loop of the call.

use std::borrow::Cow;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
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

/// The same as [`inline()`], but a callee in `movable` is moved and left empty, which saves cloning
/// its blocks. It must be inlined only once.
pub(crate) fn inline_moving(
    module: &mut Module,
    caller: Func,
    mut chosen: impl FnMut(Func, &Inst) -> bool,
    movable: &EntitySet<Func>,
) {
    let function = take(module, caller);
    let headers = set_of(convergent_headers(&function));
    let mut inliner = Inliner { function, headers, renamed: Vec::new() };
    let mut work: Vec<Block> = inliner.function.blocks.keys().rev().collect();
    while let Some(mut block) = work.pop() {
        let data = &mut inliner.function.blocks[block];
        // The header of the loop that this block's calls belong to.
        let around = if inliner.headers.contains(block) { Some(block) } else { data.within };
        let mut insts = std::mem::take(&mut data.insts);
        // How many of the instructions have been put back, or replaced by a copy.
        let mut done = 0;
        for (position, &value) in insts.iter().enumerate() {
            let inst = &inliner.function[value];
            if let Op::Call { callee, .. } = inst.op
                && chosen(callee, inst)
            {
                inliner.function.blocks[block].insts = insts[done..position].to_vec();
                let callee = if movable.contains(callee) {
                    Cow::Owned(take(module, callee))
                } else {
                    Cow::Borrowed(&module.functions[callee])
                };
                block = inliner.inline_call(&module.consts, block, value, callee, around);
                // The blocks of the copy come right after that one, and may hold further calls.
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

/// The convergent loop headers of a function that has convergent calls. A call in such a block
/// belongs to the header's own loop, whereas the header's `within` names the loop around that.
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

/// Inlines calls into one function.
struct Inliner {
    /// The caller, which is out of its module meanwhile.
    function: Function,
    /// Its [`convergent_headers`], those of the copies included.
    headers: EntitySet<Block>,
    /// For each value of the current callee, the value that stands for it in the caller.
    renamed: Vec<Value>,
}

impl Inliner {
    /// Ends `block` with a copy of the callee, and gives the block for the code after the call.
    /// `around` is the header of the loop that the call belongs to.
    fn inline_call(
        &mut self,
        consts: &Consts,
        block: Block,
        call: Value,
        mut callee: Cow<Function>,
        around: Option<Block>,
    ) -> Block {
        let args = std::mem::take(&mut self.function.values[call].args);
        let rest = self.split(block, call, around);
        let copy_of = |block: Block| Block::new(rest.index() + 1 + block.index());
        self.function.blocks[block].terminator = Terminator::Jump(copy_of(Block::new(0)).into());
        self.headers.extend(convergent_headers(&callee).into_iter().map(copy_of));
        let named = callee.named_blocks();

        self.rename_inputs(consts, &callee, call, &args);
        let mut blocks = match &mut callee {
            Cow::Owned(callee) => std::mem::take(&mut callee.blocks),
            Cow::Borrowed(callee) => callee.blocks.clone(),
        };
        blocks[Block::new(0)].params.clear();
        self.rename_definitions(&blocks);

        for (old, mut data) in blocks {
            self.copy_values(&callee, &mut data);
            for edge in data.terminator.edges_mut() {
                edge.target = copy_of(edge.target);
            }
            if let Terminator::Return(value) = data.terminator {
                data.terminator =
                    Terminator::Jump(Edge { target: rest, args: Args::from_iter(value) });
            }
            // Outside the callee's loops, the blocks that need a `within` get that of the call.
            let is_convergent = |&value: &Value| self.function[value].op.is_convergent();
            if let Some(header) = data.within {
                data.within = Some(copy_of(header));
            } else if around.is_some()
                && (named.contains(old) || data.insts.iter().any(is_convergent))
            {
                data.within = around;
            }
            self.function.blocks.push(data);
        }
        rest
    }

    /// Moves a block's terminator to a new block, and gives that. The call becomes its parameter,
    /// so that the uses of the result need not change.
    fn split(&mut self, block: Block, call: Value, around: Option<Block>) -> Block {
        let inst = &mut self.function.values[call];
        inst.op = Op::Param;
        let data = &mut self.function.blocks[block];
        let rest = BlockData {
            params: if inst.ty == Type::UNIT { Args::new() } else { Args::from_elem(call, 1) },
            terminator: std::mem::take(&mut data.terminator),
            span: std::mem::replace(&mut data.span, inst.span),
            uniform_branch: std::mem::take(&mut data.uniform_branch),
            within: around,
            ..BlockData::default()
        };
        self.function.blocks.push(rest)
    }

    /// Starts `renamed` for a callee: its constants become the caller's, and its parameters become
    /// the arguments. All other entries get `placeholder` for the moment.
    fn rename_inputs(
        &mut self,
        consts: &Consts,
        callee: &Function,
        placeholder: Value,
        args: &[Value],
    ) {
        self.renamed.clear();
        self.renamed.extend(callee.values.values().map(|inst| match inst.op {
            Op::Const(constant) => self.function.constant(consts, constant),
            _ => placeholder,
        }));
        for (&param, &arg) in callee.params().iter().zip(args) {
            self.renamed[param.index()] = arg;
        }
    }

    /// Gives each value that the blocks define the number that [`Inliner::copy_values`] will push
    /// it at. They are needed in advance, since a use may stand in an earlier block.
    fn rename_definitions(&mut self, blocks: &PrimaryMap<Block, BlockData>) {
        let mut next = self.function.values.len();
        for data in blocks.values() {
            for &value in data.params.iter().chain(&data.insts) {
                self.renamed[value.index()] = Value::new(next);
                next += 1;
            }
        }
    }

    /// Adds the values of one of the callee's blocks to the caller, and has the block name those.
    fn copy_values(&mut self, callee: &Function, data: &mut BlockData) {
        let rename = |value: Value| self.renamed[value.index()];
        for values in [&mut data.params[..], &mut data.insts] {
            for value in values {
                let Inst { op, ty, ref args, span } = callee[*value];
                let copy = Inst { op, ty, args: Args::from_slice(args), span };
                *value = self.function.values.push(copy);
                for arg in &mut self.function.values[*value].args {
                    *arg = rename(*arg);
                }
            }
        }
        data.terminator.map_uses(rename);
    }
}
