//! How the live functions use memory, which decides how each variable is declared.

use cranelift_entity::SecondaryMap;
use reknit_ir::{Atomic, Func, Group, Module, Op, Space, Type, Var};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Users {
    #[default]
    None,
    One(Func),
    Several,
}

#[derive(Clone, Default)]
pub(super) struct Use {
    pub users: Users,
    /// Whether a plain load or store touches it; atomics are coherent anyway.
    is_plain: bool,
    is_read: bool,
    is_written: bool,
    /// Whether an atomic acts on a float in it. Its floats are then declared as integers.
    pub holds_bits: bool,
}

#[derive(Default)]
pub(super) struct Usage {
    pub of: SecondaryMap<Var, Use>,
    /// Whether some function holds a barrier or a fence.
    synchronises: bool,
    /// Whether lanes may pass data to each other through some buffer.
    pub through_buffers: bool,
}

impl Usage {
    pub fn new(module: &Module, functions: &[Func]) -> Self {
        let mut usage = Self::default();
        for &func in functions {
            for inst in module.functions[func].insts() {
                if let Op::Prim(prim) = inst.op {
                    usage.synchronises |= matches!(prim.group(), Group::Barrier | Group::Fence);
                }
                let Some(var) = inst.op.var() else { continue };
                let of = &mut usage.of[var];
                of.users = if [Users::None, Users::One(func)].contains(&of.users) {
                    Users::One(func)
                } else {
                    Users::Several
                };
                of.is_plain |= matches!(inst.op, Op::Load(_) | Op::Store(_));
                of.is_read |= matches!(inst.op, Op::Load(_) | Op::Atomic(..));
                of.is_written |= matches!(inst.op, Op::Store(_))
                    || matches!(inst.op, Op::Atomic(op, _) if op != Atomic::Load);
                of.holds_bits |= matches!(inst.op, Op::Atomic(..)) && inst.ty == Type::F32;
            }
        }
        let mut buffers =
            module.vars.iter().filter(|(_, data)| matches!(data.space, Space::Buffer(_)));
        usage.through_buffers = buffers.any(|(var, _)| usage.is_channel(var));
        usage
    }

    /// Whether one lane's write to a buffer must be able to reach another lane's read. Under the
    /// GLSL450 memory model that takes the `Coherent` decoration.
    pub fn is_coherent(&self, var: Var) -> bool {
        self.of[var].is_plain && self.is_channel(var)
    }

    fn is_channel(&self, var: Var) -> bool {
        let of = &self.of[var];
        self.synchronises && of.is_written && of.is_read
    }
}
