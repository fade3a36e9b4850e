//! What the passes know of the module beyond the function in hand.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::{Func, Module, Op, Space, Var};

use super::context::Context;
use super::guards::has_guard;
use crate::Workarounds;

/// What a call may do.
#[derive(Clone, Copy)]
pub(super) struct Effects {
    /// It writes memory that others see, synchronises, or does anything else that must be done.
    pub acts: bool,
    /// It reads memory that may change.
    pub reads: bool,
}

/// The worst.
impl Default for Effects {
    fn default() -> Self {
        Self { acts: true, reads: true }
    }
}

impl Effects {
    pub fn of(cx: &Context) -> Self {
        let mut effects = Self { acts: false, reads: false };
        for inst in cx.function.insts().filter(|inst| !cx.is_pure(inst.op)) {
            if !inst.op.var().is_some_and(|var| cx.is_private(var)) {
                effects.acts |= cx.has_effect(inst.op);
                effects.reads = true;
            }
        }
        effects
    }

    pub fn is_pure(self) -> bool {
        !self.acts && !self.reads
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    None,
    One(Func),
    /// Functions that nothing calls, so that no two of them ever run together.
    Kernels,
    Several,
}

/// What a function held before any pass, of that which no pass adds. One look at its instructions
/// saves each of these passes its own.
#[derive(Clone, Copy, Default)]
pub(super) struct Holds {
    /// An access to a local variable, for `mem2reg`.
    pub locals: bool,
    /// An insertion into an array or a struct, for `sroa`.
    pub insertions: bool,
    /// An instruction with a guard, for `guards`.
    pub guards: bool,
}

#[derive(Default)]
pub(super) struct Facts {
    users: SecondaryMap<Var, Users>,
    /// The functions that some other calls.
    pub called: EntitySet<Func>,
    pub holds: SecondaryMap<Func, Holds>,
    /// The worst, until the function has been optimized.
    pub effects: SecondaryMap<Func, Effects>,
    /// The size of the workgroups that run each function, where it has only one.
    pub workgroups: SecondaryMap<Func, Option<[u32; 3]>>,
    /// The faults of drivers that the passes must steer clear of.
    pub workarounds: Workarounds,
}

impl Facts {
    pub fn new(module: &Module, workarounds: Workarounds) -> Self {
        let (mut called, mut holds) = (EntitySet::new(), SecondaryMap::<Func, Holds>::new());
        let mut accesses = Vec::new();
        for (func, function) in &module.functions {
            let holds = &mut holds[func];
            for inst in function.insts() {
                match inst.op {
                    Op::Call { callee, .. } => _ = called.insert(callee),
                    Op::Load(var) | Op::Store(var) | Op::Atomic(_, var) => {
                        accesses.push((func, var))
                    }
                    Op::Insert(_) => holds.insertions |= inst.ty.scalar().is_none(),
                    _ => holds.guards |= has_guard(function, inst),
                }
            }
        }
        accesses.dedup();
        let mut users = SecondaryMap::new();
        for (func, var) in accesses {
            holds[func].locals |= module.vars[var].space == Space::Local;
            users[var] = match (module.vars[var].space, users[var]) {
                (Space::Buffer(_), _) | (_, Users::Several) => Users::Several,
                (_, Users::None) => Users::One(func),
                (_, Users::One(first)) if first == func => continue,
                (_, Users::One(first)) if called.contains(first) => Users::Several,
                _ if called.contains(func) => Users::Several,
                _ => Users::Kernels,
            };
        }
        let known =
            |kernel: &reknit_ir::Kernel| kernel.overridden.is_none().then_some(kernel.workgroup);
        let mut sizes = module.kernels.iter().map(known);
        let common = sizes.next().filter(|&first| sizes.all(|size| size == first)).flatten();
        let mut workgroups = SecondaryMap::with_default(common);
        for kernel in module.kernels.iter().filter(|kernel| !called.contains(kernel.function)) {
            workgroups[kernel.function] = known(kernel);
        }
        Self { users, called, holds, effects: SecondaryMap::new(), workgroups, workarounds }
    }

    /// Whether a function that names the variable sees every access to it.
    pub fn is_owned(&self, var: Var) -> bool {
        self.users[var] != Users::Several
    }
}
