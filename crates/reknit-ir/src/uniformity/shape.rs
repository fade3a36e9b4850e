//! What the analysis needs of a function whatever varies in it, so that all its patterns share it.

use reknit_cfg::Block;

use super::control::Control;
use crate::{Function, Value};

#[derive(Clone, Copy)]
pub(super) enum User {
    /// The instruction at this index of a block.
    Inst(Block, usize),
    Param(Value),
    Terminator(Block),
}

/// A function's control dependence, and the users of its values.
pub(super) struct Shape {
    pub control: Control,
    /// Sorted by value.
    pub users: Vec<(Value, User)>,
}

impl Shape {
    pub fn new(function: &Function) -> Self {
        let control = Control::new(function);
        let mut users: Vec<_> = function
            .param_sources()
            .into_iter()
            .map(|(param, arg)| (arg, User::Param(param)))
            .collect();
        for &block in control.cfg.order() {
            let data = &function.blocks[block];
            for (index, &inst) in data.insts.iter().enumerate() {
                users
                    .extend(function[inst].args.iter().map(|&arg| (arg, User::Inst(block, index))));
            }
            users.extend(
                data.terminator.operand().map(|operand| (operand, User::Terminator(block))),
            );
        }
        users.sort_by_key(|user| user.0);
        Self { control, users }
    }
}
