//! What the analysis needs of a function whatever varies in it, so that all its patterns share it.

use reknit_cfg::Block;
use reknit_ir::{Function, Value};

use super::control::Control;
use super::origins::Origins;
use super::parts::Anatomy;

/// Where an instruction stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Point {
    pub block: Block,
    /// Its index among the block's instructions. One past the last stands for the terminator.
    pub index: usize,
}

impl Point {
    pub fn start_of(block: Block) -> Self {
        Self { block, index: 0 }
    }

    pub fn next(self) -> Self {
        Self { index: self.index + 1, ..self }
    }
}

/// One use of a value.
#[derive(Clone, Copy)]
pub(super) enum User {
    /// As the argument at this position of an instruction.
    Inst(Point, usize),
    /// On an edge, for this parameter.
    Param(Value),
    /// As what this block branches on or returns.
    Terminator(Block),
}

/// A function's control dependence, and the origins and the users of its values.
pub(super) struct Shape {
    pub control: Control,
    pub origins: Origins,
    /// Sorted by value.
    users: Vec<(Value, User)>,
}

impl Shape {
    pub fn new(anatomy: &Anatomy, function: &Function) -> Self {
        let control = Control::new(function);
        let origins = Origins::new(anatomy, function, &control.cfg);
        let mut users = Vec::new();
        for (param, arg) in function.param_sources() {
            users.push((arg, User::Param(param)));
        }
        for &block in control.cfg.order() {
            let data = &function.blocks[block];
            for (index, &inst) in data.insts.iter().enumerate() {
                for (position, &arg) in function[inst].args.iter().enumerate() {
                    users.push((arg, User::Inst(Point { block, index }, position)));
                }
            }
            if let Some(operand) = data.terminator.operand() {
                users.push((operand, User::Terminator(block)));
            }
        }
        users.sort_by_key(|&(value, _)| value);
        Self { control, origins, users }
    }

    pub fn users(&self, value: Value) -> impl Iterator<Item = User> + '_ {
        let first = self.users.partition_point(|&(other, _)| other < value);
        self.users[first..]
            .iter()
            .take_while(move |&&(other, _)| other == value)
            .map(|&(_, user)| user)
    }
}
