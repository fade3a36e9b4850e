//! lavapipe 22.3 fills a subgroup up with lanes that do not exist, and runs loops for them too.
//! If a loop would not end for such a lane, it uses up the driver's budget of iterations, and the
//! loops after it are cut short. A `return` that no real lane takes sends those lanes away.
//!
//! A kernel with a barrier gets none, since static checks in other tools would refuse it. Nor
//! does one that is a single lane wide, where the driver knows the position and folds the test.
//!
//! That driver also leaves such a subgroup out of `num_subgroups()`.

use reknit_cfg::{Cfg, Loops};
use reknit_ir::{Builder, Func, Kernel, Module, Op, Prim, Terminator, Type};

/// That driver's subgroups run along x, and have at most this many lanes.
const WIDEST: u32 = 8;

pub(super) fn need_guard(module: &Module, kernel: &Kernel) -> bool {
    if kernel.overridden.is_none()
        && (kernel.workgroup[0] == 1 || kernel.workgroup[0].is_multiple_of(WIDEST))
    {
        return false;
    }
    let reached = module.call_order([kernel.function]);
    let mut functions = reached.iter().map(|&func| &module.functions[func]);
    functions.clone().any(|function| Loops::new(&Cfg::new(function)).iter().len() > 0)
        && !functions
            .any(|function| function.insts().any(|inst| inst.op == Op::Prim(Prim::Barrier)))
}

pub(super) fn guard(mut b: Builder, kernel: &Kernel) {
    let (entry, leave) = (b.block, b.function.add_block());
    let body = std::mem::take(&mut b.function.blocks[entry]);
    let body = b.function.blocks.push(body);
    for within in b.function.blocks.values_mut().filter_map(|block| block.within.as_mut()) {
        *within = if *within == entry { body } else { *within };
    }
    let position = b.prim(Prim::LocalId, &[]);
    let (x, width) = (
        b.inst(Op::Extract(0), Type::U32, &[position]),
        match kernel.overridden {
            Some([x, ..]) => b.inst(Op::Override(x), Type::U32, &[]),
            None => b.bits(Type::U32, kernel.workgroup[0].into()),
        },
    );
    let is_missing = b.prim(Prim::Ge, &[x, width]);
    b.branch(is_missing, leave, body);
    b.move_to(leave);
    b.end(Terminator::Return(None));
}

/// The functions that ask for the number of subgroups where the last may be partly filled.
pub(super) fn miscounting(module: &Module) -> Vec<Func> {
    let odd = module.kernels.iter().filter(|kernel| {
        kernel.overridden.is_some() || !kernel.workgroup[0].is_multiple_of(WIDEST)
    });
    let mut reached = module.call_order(odd.map(|kernel| kernel.function));
    reached.retain(|&func| {
        module.functions[func].insts().any(|inst| inst.op == Op::Prim(Prim::NumSubgroups))
    });
    reached
}

/// Raises the number to what one row of a workgroup needs, which on a sound driver it has.
pub(super) fn recount(mut b: Builder) {
    for block in b.function.blocks.keys() {
        b.block = block;
        for value in std::mem::take(&mut b.function.blocks[block].insts) {
            if b.function[value].op == Op::Prim(Prim::NumSubgroups) {
                let [told, size, lanes] =
                    [Prim::NumSubgroups, Prim::WorkgroupSize, Prim::SubgroupSize]
                        .map(|prim| b.prim(prim, &[]));
                let (width, one) =
                    (b.inst(Op::Extract(0), Type::U32, &[size]), b.bits(Type::U32, 1));
                let last = b.prim(Prim::Sub, &[width, one]);
                let before_last = b.prim(Prim::Div, &[last, lanes]);
                let needed = b.prim(Prim::Add, &[before_last, one]);
                let inst = &mut b.function.values[value];
                (inst.op, inst.args) = (Op::Prim(Prim::Max), [told, needed][..].into());
            }
            b.function.blocks[block].insts.push(value);
        }
    }
}
