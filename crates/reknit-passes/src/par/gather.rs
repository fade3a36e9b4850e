//! Brings into a kernel's own body all that the lowering must see or change: the `par` loops of
//! its helpers, and whatever the code beside those loops does to buffers.

use reknit_ir::{Atomic, Block, Func, Function, Group, Inst, Module, Op, Space, Terminator, Type};

use super::Finding;
use super::effects::{Effects, Summaries};
use super::tree::Tree;
use crate::inline;

/// How many values inlining may add to a kernel.
const MOST_INLINED: usize = 1_000_000;

/// Reports what would let the kernel tell one lane or workgroup from another.
pub fn forbid_lanes(
    module: &Module,
    kernel: Func,
    summaries: &Summaries,
    findings: &mut Vec<Finding>,
) {
    let head = summaries[kernel].first_par.unwrap_or_default();
    for inst in
        module.call_order([kernel]).into_iter().flat_map(|func| module.functions[func].insts())
    {
        match (inst.op, inst.op.var().map(|var| &module.vars[var])) {
            (Op::Prim(prim), _)
                if matches!(prim.group(), Group::Position | Group::Fence)
                    || inst.op.is_convergent() =>
            {
                findings.push(Finding::Forbidden { at: inst.span, prim: Some(prim), head });
            }
            (_, Some(var)) if var.space == Space::Shared => {
                findings.push(Finding::Forbidden { at: var.span, prim: None, head });
            }
            _ => {}
        }
    }
}

pub fn gather(module: &mut Module, kernel: Func, summaries: &Summaries) -> Option<Finding> {
    let sizes: Vec<usize> = module
        .functions
        .values()
        .map(|function| function.values.len() + function.blocks.len())
        .collect();
    let (mut added, mut too_large) = (0, None);
    let mut inline_if = |module: &mut Module, wanted: fn(&Effects) -> bool| {
        inline(module, kernel, |callee, call| {
            if !wanted(&summaries[callee]) || too_large.is_some() {
                return false;
            }
            added += sizes[callee.as_u32() as usize];
            too_large = (added > MOST_INLINED).then_some(Finding::TooLarge(call.span));
            true
        });
    };
    inline_if(module, |callee| callee.first_par.is_some());

    // One lane runs each iteration of an innermost loop, so the calls there stay as they are.
    let function = &mut module.functions[kernel];
    let innermost: Vec<Block> = Tree::new(function).innermost_blocks().collect();
    let hidden: Vec<_> =
        innermost.iter().map(|&block| std::mem::take(&mut function.blocks[block].insts)).collect();
    inline_if(module, |callee| callee.first_act.is_some() || !callee.touches.is_empty());
    let function = &mut module.functions[kernel];
    for (block, insts) in innermost.into_iter().zip(hidden) {
        function.blocks[block].insts = insts;
    }

    for block in function.blocks.keys() {
        contract_float_atomic(function, block);
    }
    for block in function.blocks.values_mut() {
        (block.within, block.uniform_branch, block.uniform_loop) = (None, false, false);
    }
    function.sort_blocks();
    too_large
}

/// Turns what [`atomic_loop`](reknit_ir::Builder::atomic_loop) makes of adding to an `f32` into one
/// instruction, which a leader can run alone. [`super::beside`] makes the loop again.
fn contract_float_atomic(function: &mut Function, block: Block) -> Option<()> {
    let data = &function.blocks[block];
    let Inst { op: Op::Atomic(Atomic::Load, var), ty: Type::F32, .. } =
        function[*data.insts.last()?]
    else {
        return None;
    };
    let retry = &function.blocks[data.terminator.edges().first()?.target];
    let (&[old], &[sum, exchange, ..], Terminator::Branch(_, [done, _])) =
        (&retry.params[..], &retry.insts[..], &retry.terminator)
    else {
        return None;
    };
    let args =
        function[exchange].path().0.iter().chain(function[sum].args.get(1)).copied().collect();
    let end = Terminator::Jump(done.clone());
    (function.values[old].op, function.values[old].args) = (Op::Atomic(Atomic::Add, var), args);
    let data = &mut function.blocks[block];
    (*data.insts.last_mut()?, data.terminator) = (old, end);
    Some(())
}
