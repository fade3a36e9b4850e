//! Proves from their subscripts that the iterations of `par` loops are independent, where that is plain to see.
//!
//! In `par for i in 0..n { y[i] += x[i + 1]; }` each iteration keeps to its own element of the one buffer that is
//! written. Many loops are like that. They need no run by one lane for [`super::independence`] to watch, and that
//! run takes twice as long as the kernel's own.

use reknit_cfg::Block;
use reknit_ir::par::LoopParts;
use reknit_ir::{Function, ImageOp, Inst, Kernel, Module, Op, Terminator, Value, Var};
use rustc_hash::{FxHashMap, FxHashSet};

/// What holds for all of a loop's accesses to one buffer. If any of these does, no two iterations conflict there.
struct Accesses {
    only_read: bool,
    are_atomic: bool,
    /// Each is inside the element that has the number of its iteration.
    keep_to_own_element: bool,
}

/// Whether no run can find two iterations that depend on each other. `module` has the loops as they are written.
pub fn are_plainly_independent(module: &Module, kernel: &Kernel) -> bool {
    module.call_order([kernel.function]).into_iter().all(|func| {
        let function = &module.functions[func];
        let mut loops = function.blocks.keys().filter_map(|block| function.par_loop(block));
        loops.all(|par_loop| is_plainly_independent(module, function, &par_loop))
    })
}

fn is_plainly_independent(module: &Module, function: &Function, par_loop: &LoopParts) -> bool {
    // A reduction into a buffer stands in the exit. Only the run by one lane is sure to check its index, since the
    // divided loop leaves out an update that changes nothing.
    let exit = &function.blocks[par_loop.exit];
    if !exit.insts.is_empty() || !matches!(exit.terminator, Terminator::Jump(_)) {
        return false;
    }
    let index = function.blocks[par_loop.header].params[0];
    let mut buffers = FxHashMap::default();
    let mut callees = Vec::new();
    for block in body(function, par_loop) {
        for &value in &function.blocks[block].insts {
            match function[value].op {
                Op::Call { callee, .. } => callees.push(callee),
                _ => note(module, &function[value], Some(index), &mut buffers),
            }
        }
    }
    for func in module.call_order(callees) {
        for inst in module.functions[func].insts() {
            note(module, inst, None, &mut buffers);
        }
    }
    buffers.values().all(|all| all.only_read || all.are_atomic || all.keep_to_own_element)
}

/// The blocks of one iteration. They lead nowhere but back to the header.
fn body(function: &Function, par_loop: &LoopParts) -> FxHashSet<Block> {
    let mut blocks = FxHashSet::default();
    let mut stack = vec![par_loop.body];
    while let Some(block) = stack.pop() {
        if block != par_loop.header && blocks.insert(block) {
            stack.extend(function.blocks[block].terminator.edges().iter().map(|edge| edge.target));
        }
    }
    blocks
}

/// Adds an instruction, if it accesses a buffer that can be written. `index` numbers the iterations; a helper does not see it.
fn note(
    module: &Module,
    inst: &Inst,
    index: Option<Value>,
    buffers: &mut FxHashMap<Var, Accesses>,
) {
    let Some(var) = inst.op.var() else { return };
    let buffer = module.owner(var);
    let is_size = matches!(inst.op, Op::Len(_) | Op::Image(ImageOp::Size | ImageOp::Levels, _));
    if is_size || !module.vars[buffer].is_writable_buffer() {
        return;
    }
    let all = buffers.entry(buffer).or_insert(Accesses {
        only_read: true,
        are_atomic: true,
        keep_to_own_element: true,
    });
    all.only_read &= matches!(inst.op, Op::Load(_) | Op::Image(ImageOp::Load, _));
    all.are_atomic &= matches!(inst.op, Op::Atomic(..));
    // The elements of a view have another size, and a tile reaches past the element at which it starts.
    all.keep_to_own_element &= var == buffer
        && matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Atomic(..))
        && index.is_some_and(|index| inst.path().0.first() == Some(&index));
}
