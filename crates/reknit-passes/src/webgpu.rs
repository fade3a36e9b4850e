//! Prepares a module for WebGPU, which has no push constants, and which must itself be able to see
//! that all lanes reach each barrier.

use reknit_cfg::{Cfg, Loops};
use reknit_ir::host::{Binding, BufferKind};
use reknit_ir::{Args, Block, Function, Inst, Module, Op, Space};

use crate::analysis::uniformity::{
    Level, Uniformity, deciding_branches, may_wait, waiting_functions,
};

/// Makes each kernel's value parameters a uniform buffer, in set 0 at the lowest binding that is free.
pub fn move_values_to_buffers(module: &mut Module) {
    for kernel in &module.kernels {
        let Some(values) = kernel.push else { continue };
        let mut taken = Vec::new();
        for &buffer in &kernel.buffers {
            if let Space::Buffer(Binding { set: 0, index, .. }) = module.vars[buffer].space {
                taken.push(index);
            }
        }
        taken.sort_unstable();
        let mut free = 0;
        for index in taken {
            if index == free {
                free += 1;
            }
        }
        module.vars[values].space = Space::Buffer(Binding::new(0, free, BufferKind::Uniform));
    }
}

/// Wraps each condition that decides whether a barrier runs in an [`Op::Uniform`].
///
/// The WGSL back end needs to know that all lanes agree on those. Without the wrapping, the optimizer
/// would forget `#[uniform]`, and might test a loop's varying counter instead of its uniform one.
pub fn mark_uniform_conditions(module: &mut Module) {
    let waiting = waiting_functions(module);
    if waiting.is_empty() {
        return;
    }
    let uniformity = Uniformity::new(module);
    for func in waiting.iter() {
        let function = &mut module.functions[func];
        let mut barriers: Vec<Block> = function.blocks.keys().collect();
        barriers.retain(|&block| {
            function.blocks[block].insts.iter().any(|&value| may_wait(function[value].op, &waiting))
        });
        let deciding = deciding_branches(function, barriers);
        let promised = promised_loop_tests(function);
        for block in function.blocks.keys() {
            let is_agreed = deciding.contains(block)
                && uniformity.branch(func, block) == Level::Workgroup
                || promised.contains(&block);
            if is_agreed && uniformity.control(func, block) == Level::Workgroup {
                wrap_condition(function, block);
            }
        }
    }
}

/// The blocks whose branches are uniform because they leave a `#[uniform]` loop. The author promises that
/// the lanes leave for the same place, so that holds for a branch that is the only way there.
fn promised_loop_tests(function: &Function) -> Vec<Block> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg);
    let mut tests = Vec::new();
    for (id, exits) in loops.iter().zip(loops.exits(&cfg)) {
        if !function.blocks[loops.header(id)].uniform_loop {
            continue;
        }
        for &(from, to) in &exits {
            let is_only_way = exits.iter().filter(|&&(_, other)| other == to).count() == 1;
            if is_only_way && cfg.successors(from).len() == 2 {
                tests.push(from);
            }
        }
    }
    tests
}

fn wrap_condition(function: &mut Function, block: Block) {
    let data = &mut function.blocks[block];
    let (Some(condition), [_, _, ..]) = data.terminator.parts_mut() else { return };
    let ty = function.values[*condition].ty;
    let args = Args::from_elem(*condition, 1);
    *condition = function.values.push(Inst { op: Op::Uniform, ty, args, span: data.span });
    data.insts.push(*condition);
}
