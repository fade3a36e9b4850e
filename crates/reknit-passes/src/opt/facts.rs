//! What the passes know of the module beyond the function that they work on.
//!
//! A pass sees one function at a time. To remove a call or a store it must also know what the
//! callee does, or who else can reach the variable. Those facts are gathered once, after inlining.
//! Only the effects of calls are filled in later, as each function is finished.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::{Func, Kernel, Module, Op, Space, Var};

use super::context::Context;
use super::guards::has_guard;
use super::sroa::is_assembly;
use crate::Workarounds;

/// What a call may do.
#[derive(Clone, Copy)]
pub(super) struct CallEffects {
    /// It writes memory that others see, synchronises, or does anything else that must be done.
    pub has_effect: bool,
    /// It reads memory that may change.
    pub reads: bool,
}

/// A function that has not been looked at may do anything.
impl Default for CallEffects {
    fn default() -> Self {
        Self { has_effect: true, reads: true }
    }
}

impl CallEffects {
    /// The effects of calling the function. What it does to its private variables does not count.
    pub fn of(cx: &Context) -> Self {
        let mut effects = Self { has_effect: false, reads: false };
        for inst in cx.function.insts().filter(|inst| !cx.is_pure(inst.op)) {
            if !inst.op.var().is_some_and(|var| cx.is_private(var)) {
                effects.has_effect |= cx.has_effect(inst.op);
                effects.reads = true;
            }
        }
        effects
    }

    /// Whether a call gives a value that depends on its arguments alone, and does nothing more.
    pub fn is_pure(self) -> bool {
        !self.has_effect && !self.reads
    }
}

/// The functions that access a variable.
#[derive(Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    None,
    One(Func),
    /// Functions that nothing calls, so that no two of them ever run together.
    Kernels,
    /// Functions that may run together, or the host, which sees every buffer.
    Several,
}

/// Which kinds of instruction a function held before any pass ran. No pass adds these to a function
/// that has none, so a pass whose kind is missing can return without a look at the instructions.
#[derive(Clone, Copy, Default)]
pub(super) struct Contents {
    /// An access to a local variable, for `mem2reg`.
    pub locals: bool,
    /// One that puts members into an array or a struct, for `sroa`.
    pub assembles: bool,
    /// An instruction with a guard, for `guards`.
    pub guards: bool,
}

/// The facts about one module.
#[derive(Default)]
pub(super) struct ModuleFacts {
    users: SecondaryMap<Var, Users>,
    /// The functions that some other calls.
    pub called: EntitySet<Func>,
    pub contents: SecondaryMap<Func, Contents>,
    /// What a call of each function may do. That is anything, until it has been optimized.
    pub effects: SecondaryMap<Func, CallEffects>,
    /// The size of the workgroups that run each function, where it has only one.
    pub workgroups: SecondaryMap<Func, Option<[u32; 3]>>,
    /// The faults of drivers that the passes must steer clear of.
    pub workarounds: Workarounds,
}

impl ModuleFacts {
    pub fn new(module: &Module, workarounds: Workarounds) -> Self {
        let mut called = EntitySet::new();
        let mut contents = SecondaryMap::<Func, Contents>::new();
        let mut accesses = Vec::new();
        for (func, function) in &module.functions {
            let contents = &mut contents[func];
            for inst in function.insts() {
                match inst.op {
                    Op::Call { callee, .. } => _ = called.insert(callee),
                    Op::Load(var)
                    | Op::Store(var)
                    | Op::Atomic(_, var)
                    | Op::TileAccess(_, var) => accesses.push((func, var)),
                    Op::Insert(_) | Op::Construct => {
                        contents.assembles |= is_assembly(&module.types, inst)
                    }
                    _ => contents.guards |= has_guard(function, inst),
                }
            }
        }

        // The users of a variable can be judged only once it is known which functions are called.
        accesses.dedup();
        let mut users = SecondaryMap::new();
        for (func, var) in accesses {
            contents[func].locals |= module.vars[var].space == Space::Local;
            users[var] = match (module.vars[var].space, users[var]) {
                (Space::Buffer(_), _) | (_, Users::Several) => Users::Several,
                (_, Users::None) => Users::One(func),
                (_, Users::One(first)) if first == func => continue,
                (_, Users::One(first)) if called.contains(first) => Users::Several,
                _ if called.contains(func) => Users::Several,
                _ => Users::Kernels,
            };
        }
        let workgroups = workgroup_sizes(module, &called);
        Self { users, called, contents, effects: SecondaryMap::new(), workgroups, workarounds }
    }

    /// Whether a function that names the variable sees every access to it.
    pub fn is_owned(&self, var: Var) -> bool {
        self.users[var] != Users::Several
    }
}

/// A kernel that nothing calls has its own size, unless an override sets that. Any other function
/// has a size only if all kernels have the same.
fn workgroup_sizes(
    module: &Module,
    called: &EntitySet<Func>,
) -> SecondaryMap<Func, Option<[u32; 3]>> {
    let size_of = |kernel: &Kernel| kernel.overridden.is_none().then_some(kernel.workgroup);
    let first = module.kernels.first().and_then(size_of);
    let all_agree = module.kernels.iter().all(|kernel| size_of(kernel) == first);
    let mut sizes = SecondaryMap::with_default(if all_agree { first } else { None });
    for kernel in &module.kernels {
        if !called.contains(kernel.function) {
            sizes[kernel.function] = size_of(kernel);
        }
    }
    sizes
}
