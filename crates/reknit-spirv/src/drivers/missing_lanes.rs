//! Two workarounds for lavapipe 22.3, for workgroups whose last subgroup is only partly filled.
//!
//! That driver fills the subgroup up with lanes that do not exist, and runs loops for them too. If
//! a loop would not end for such a lane, it uses up the driver's budget of iterations, and the
//! loops after it are cut short. So [`guard`] begins the kernel with a `return` that no real lane
//! takes, and that sends those lanes away:
//!
//! ```text
//! if local_id().x >= workgroup_size().x { return; }
//! ```
//!
//! A kernel with a barrier gets no guard, since static checks in other tools would refuse it. Nor
//! does one that is a single lane wide, where the driver knows the position and folds the test.
//!
//! The driver also leaves such a subgroup out of `num_subgroups()`, which [`recount`] corrects.

use reknit_cfg::{Cfg, Loops};
use reknit_ir::{Builder, Func, Function, Kernel, Module, Op, Prim, Terminator, Type};

/// That driver's subgroups run along x, and have at most this many lanes.
const WIDEST: u32 = 8;

/// Whether a kernel may have missing lanes, reaches a loop, and reaches no barrier.
pub(super) fn need_guard(module: &Module, kernel: &Kernel) -> bool {
    if kernel.overridden.is_none()
        && (kernel.workgroup[0] == 1 || kernel.workgroup[0].is_multiple_of(WIDEST))
    {
        return false;
    }
    let reached = module.call_order([kernel.function]);
    let functions = || reached.iter().map(|&func| &module.functions[func]);
    let has_loop = |function: &Function| Loops::new(&Cfg::new(function)).iter().len() > 0;
    let has_barrier =
        |function: &Function| function.insts().any(|inst| inst.op == Op::Prim(Prim::Barrier));
    functions().any(has_loop) && !functions().any(has_barrier)
}

/// Makes the missing lanes return at once. The builder must be at the kernel's entry block.
pub(super) fn guard(mut builder: Builder, kernel: &Kernel) {
    let entry = builder.block;
    let leave = builder.function.add_block();
    // The entry must stay the first block, so its contents move to a new one, and the marks that
    // name it move with them.
    let contents = std::mem::take(&mut builder.function.blocks[entry]);
    let body = builder.function.blocks.push(contents);
    for block in builder.function.blocks.values_mut() {
        if block.within == Some(entry) {
            block.within = Some(body);
        }
    }
    let position = builder.prim(Prim::LocalId, &[]);
    let x = builder.inst(Op::Extract(0), Type::U32, &[position]);
    let width = match kernel.overridden {
        Some([width, ..]) => builder.inst(Op::Override(width), Type::U32, &[]),
        None => builder.bits(Type::U32, kernel.workgroup[0].into()),
    };
    let is_missing = builder.prim(Prim::Ge, &[x, width]);
    builder.branch(is_missing, leave, body);
    builder.move_to(leave);
    builder.end(Terminator::Return(None));
}

/// The functions that ask for the number of subgroups where the last may be partly filled.
pub(super) fn miscounting(module: &Module) -> Vec<Func> {
    let partly_filled = module.kernels.iter().filter(|kernel| {
        kernel.overridden.is_some() || !kernel.workgroup[0].is_multiple_of(WIDEST)
    });
    let mut reached = module.call_order(partly_filled.map(|kernel| kernel.function));
    reached.retain(|&func| {
        module.functions[func].insts().any(|inst| inst.op == Op::Prim(Prim::NumSubgroups))
    });
    reached
}

/// Replaces each `num_subgroups()` with `max(num_subgroups(), ceil(width / subgroup_size()))`. One
/// row of the workgroup needs that many subgroups, so on a sound driver this changes nothing.
pub(super) fn recount(mut builder: Builder) {
    for block in builder.function.blocks.keys() {
        // The builder appends to the block, so the block is emptied and filled again in order.
        builder.block = block;
        for value in std::mem::take(&mut builder.function.blocks[block].insts) {
            if builder.function[value].op == Op::Prim(Prim::NumSubgroups) {
                let reported = builder.prim(Prim::NumSubgroups, &[]);
                let size = builder.prim(Prim::WorkgroupSize, &[]);
                let lanes = builder.prim(Prim::SubgroupSize, &[]);
                let width = builder.inst(Op::Extract(0), Type::U32, &[size]);
                let one = builder.bits(Type::U32, 1);
                let last = builder.prim(Prim::Sub, &[width, one]);
                let before_last = builder.prim(Prim::Div, &[last, lanes]);
                let needed = builder.prim(Prim::Add, &[before_last, one]);
                // The old instruction becomes the `max`, so that its uses need not change.
                let inst = &mut builder.function.values[value];
                inst.op = Op::Prim(Prim::Max);
                inst.args = [reported, needed][..].into();
            }
            builder.function.blocks[block].insts.push(value);
        }
    }
}
