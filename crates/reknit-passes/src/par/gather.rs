//! Brings into a kernel's own body all that the lowering must see or change.
//!
//! The later steps work on one function. So a helper is inlined if it holds a `par` loop. It is
//! also inlined if it is called outside the innermost `par` loops and has a side effect or touches
//! a buffer, since a whole team runs such a call, and its accesses may need a leader or a barrier.

use reknit_ir::{
    Atomic, Block, Func, Function, Group, Inst, Module, Op, Space, Terminator, Type, Value,
};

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
    for func in module.call_order([kernel]) {
        for inst in module.functions[func].insts() {
            if let Op::Prim(prim) = inst.op
                && (matches!(prim.group(), Group::Position | Group::Fence)
                    || inst.op.is_convergent())
            {
                findings.push(Finding::Forbidden { at: inst.span, prim: Some(prim), head });
            } else if matches!(inst.op, Op::Tile(_) | Op::TileAccess(..)) {
                findings.push(Finding::Tile { at: inst.span, head });
            } else if let Some(var) = inst.op.var()
                && module.vars[var].space == Space::Shared
            {
                findings.push(Finding::Forbidden { at: module.vars[var].span, prim: None, head });
            }
        }
    }
}

/// Inlines the helpers that the lowering must see into. Gives an error if the kernel grows too
/// large; no further calls are inlined then.
pub fn gather(module: &mut Module, kernel: Func, summaries: &Summaries) -> Option<Finding> {
    let sizes: Vec<usize> = module
        .functions
        .values()
        .map(|function| function.values.len() + function.blocks.len())
        .collect();
    let mut added = 0;
    let mut too_large = None;
    let mut inline_if = |module: &mut Module, wanted: fn(&Effects) -> bool| {
        inline(module, kernel, |callee, call| {
            if !wanted(&summaries[callee]) || too_large.is_some() {
                return false;
            }
            added += sizes[callee.as_u32() as usize];
            if added > MOST_INLINED {
                too_large = Some(Finding::TooLarge(call.span));
            }
            true
        });
    };
    inline_if(module, |callee| callee.first_par.is_some());

    // One lane runs each iteration of an innermost loop, so the calls there stay as they are. Those
    // blocks are emptied while the others' calls are inlined, and filled again afterwards.
    let function = &mut module.functions[kernel];
    let innermost: Vec<Block> = Tree::new(function).innermost_blocks().collect();
    let hidden: Vec<Vec<Value>> =
        innermost.iter().map(|&block| std::mem::take(&mut function.blocks[block].insts)).collect();
    inline_if(module, |callee| callee.first_side_effect.is_some() || !callee.touches.is_empty());
    let function = &mut module.functions[kernel];
    for (block, insts) in innermost.into_iter().zip(hidden) {
        function.blocks[block].insts = insts;
    }

    for block in function.blocks.keys() {
        contract_float_atomic(function, block);
    }
    // These marks describe the source. The lowering sets its own where it needs them.
    for block in function.blocks.values_mut() {
        block.within = None;
        block.uniform_branch = false;
        block.uniform_loop = false;
    }
    function.sort_blocks();
    too_large
}

/// Turns what [`atomic_loop`](reknit_ir::Builder::atomic_loop) makes of updating an `f32` into one
/// instruction, which a leader can run alone. [`super::beside`] makes the loop again. The loop is:
///
/// ```text
/// block:
///     first = atomic_load $var[path]
///     jump retry(first)
/// retry(old):
///     sum = add old, operand
///     found = compare_exchange $var[path], old, sum
///     …
///     branch same, done, retry(found)
/// ```
fn contract_float_atomic(function: &mut Function, block: Block) {
    let data = &function.blocks[block];
    let Some(&first) = data.insts.last() else { return };
    let Inst { op: Op::Atomic(Atomic::Load, var), ty: Type::F32, .. } = function[first] else {
        return;
    };
    let Some(to_retry) = data.terminator.edges().first() else { return };
    let retry = &function.blocks[to_retry.target];
    let [old] = retry.params[..] else { return };
    let [sum, exchange, ..] = retry.insts[..] else { return };
    let Terminator::Branch(_, [done, _]) = &retry.terminator else { return };
    let Op::Prim(prim) = function[sum].op else { return };
    let Some(atomic) = super::effects::atomic_for(prim) else { return };
    let to_done = Terminator::Jump(done.clone());

    // `old` is the loop's result, so it becomes the new instruction, and its uses need not change.
    let (path, _) = function[exchange].path();
    let operand = function[sum].args.get(1);
    function.values[old].args = path.iter().chain(operand).copied().collect();
    function.values[old].op = Op::Atomic(atomic, var);
    let data = &mut function.blocks[block];
    data.insts.pop();
    data.insts.push(old);
    data.terminator = to_done;
}
