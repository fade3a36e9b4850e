//! The tables that the analysis looks things up in for one function.
//!
//! A helper may be analysed many times, once for each pattern of varying arguments. These tables do
//! not depend on what varies, so they are built once, and all those analyses share them.

use reknit_cfg::Block;
use reknit_ir::{Function, Value};

use super::control::ControlDependence;
use super::origins::Origins;
use super::parts::PartLayout;

/// Where an instruction stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Point {
    pub block: Block,
    /// Its index among the block's instructions. One past the last stands for the terminator.
    pub index: usize,
}

impl Point {
    /// The point of a block's first instruction.
    pub fn start_of(block: Block) -> Self {
        Self { block, index: 0 }
    }

    /// The point after this one in its block.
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
pub(super) struct FunctionIndex {
    pub control: ControlDependence,
    pub origins: Origins,
    /// Each use with the value that it uses, sorted by that value.
    users: Vec<(Value, User)>,
}

impl FunctionIndex {
    pub fn new(layout: &PartLayout, function: &Function) -> Self {
        let control = ControlDependence::new(function);
        let origins = Origins::new(layout, function, &control.cfg);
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

    /// All uses of a value.
    pub fn users(&self, value: Value) -> impl Iterator<Item = User> + '_ {
        let first = self.users.partition_point(|&(other, _)| other < value);
        self.users[first..]
            .iter()
            .take_while(move |&&(other, _)| other == value)
            .map(|&(_, user)| user)
    }
}
