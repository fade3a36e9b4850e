//! Inlines the helpers that have no branch and several subgroup operations.
//!
//! NVIDIA's driver 580.178 gave wrong results on an H100 where a block calls such a helper twice:
//!
//! ```text
//! fn mix(x: u32) -> u32 { subgroup_add(x) ^ subgroup_max(x) }
//! out[i] = mix(a) + mix(b);
//! ```
//!
//! The cause is not known, and this workaround has not been tried there. It takes every call of
//! such a helper, since a driver may merge blocks, or unroll a loop, and so bring two together.

use std::borrow::Cow;

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::{Func, Function, Group, Module, Op};

/// How many values and blocks the copies may add to a module. Helpers that each call the one before
/// twice would otherwise grow without bound. Past this, the calls stay.
const MOST_ADDED: usize = 100_000;

/// Inlines the calls of such helpers. Callees come before their callers, so a helper is measured
/// after its own calls have been inlined.
pub(super) fn inline(module: &mut Cow<Module>) {
    if !has_candidate(module) {
        return;
    }
    // How many subgroup operations each function holds, those in its callees included.
    let mut operations = SecondaryMap::<Func, u32>::new();
    // The size of each helper that is to be inlined.
    let mut sizes = SecondaryMap::<Func, Option<usize>>::new();
    let mut room = MOST_ADDED;
    for func in module.live_functions() {
        let mut calls_straight_helper = false;
        for inst in module.functions[func].insts() {
            let more = match inst.op {
                Op::Prim(prim) if prim.group() == Group::Subgroup => 1,
                Op::Call { callee, .. } => {
                    calls_straight_helper |= sizes[callee].is_some();
                    operations[callee]
                }
                _ => 0,
            };
            operations[func] = operations[func].saturating_add(more);
        }
        if calls_straight_helper {
            reknit_passes::inline(module.to_mut(), func, |callee, _| match sizes[callee] {
                Some(size) if size <= room => {
                    room -= size;
                    true
                }
                _ => false,
            });
        }
        let function = &module.functions[func];
        if operations[func] >= 2 && has_no_branch(function) {
            sizes[func] = Some(function.values.len() + function.blocks.len());
        }
    }
}

/// Whether any helper without a branch has a convergent instruction. This quick test spares most
/// modules the walk over all their instructions.
fn has_candidate(module: &Module) -> bool {
    let mut kernels = EntitySet::new();
    kernels.extend(module.kernels.iter().map(|kernel| kernel.function));
    module.functions.iter().any(|(func, function)| {
        !kernels.contains(func)
            && has_no_branch(function)
            && function.insts().any(|inst| inst.op.is_convergent())
    })
}

fn has_no_branch(function: &Function) -> bool {
    function.blocks.values().all(|block| block.terminator.edges().len() <= 1)
}
