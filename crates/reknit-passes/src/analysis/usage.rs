//! Finds out what a back end must know of the whole module before it writes the first function.
//!
//! Most of that is how the live functions use each variable, which decides how it is declared. In
//! particular, a buffer is a *channel* if the lanes of a kernel may pass data to each other
//! through it:
//!
//! ```text
//! data[i] = x;  barrier();  y = data[i + 1];
//! ```
//!
//! Only a channel is declared `Coherent`, and only in a kernel with a channel do barriers order the
//! accesses to buffers.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_cfg::Cfg;
use reknit_ir::{
    Atomic, Func, Function, Group, ImageOp, Inst, Kernel, Module, Op, Prim, Scalar, TileAccess,
    Type, Var,
};

/// How many functions name a variable.
#[derive(Clone, Copy, Default, PartialEq)]
#[allow(missing_docs)]
pub enum Users {
    #[default]
    None,
    One,
    Several,
}

/// How one variable is used. What concerns its memory, and not its type, is noted for its
/// [owner](Module::owner).
#[derive(Clone, Default)]
pub struct VariableUsage {
    /// How many functions name it.
    pub users: Users,
    /// The function of the last access. Functions are visited one after another, so an access in
    /// any other is that function's first.
    last_user: Option<Func>,
    /// Whether a plain load or store touches it; atomics are coherent anyway.
    is_plain: bool,
    is_read: bool,
    is_written: bool,
    /// Whether a barrier or a fence may follow a write, and so order it before another lane's.
    is_written_early: bool,
    /// Whether it is a buffer through which the lanes of its kernel may pass data to each other.
    is_channel: bool,
    /// Whether some access goes through a view of it.
    pub has_views: bool,
    /// Whether some access takes all of it.
    pub is_whole: bool,
    /// Whether an atomic acts on a float in it. Its floats are then declared as integers.
    pub holds_bits: bool,
}

/// What the live functions of a module use.
#[derive(Default)]
pub struct Usage {
    /// How each variable is used.
    pub of: SecondaryMap<Var, VariableUsage>,
    /// The variables that each function names, each once.
    pub vars: SecondaryMap<Func, Vec<Var>>,
    /// For a kernel's body, the kernel's index.
    pub kernels: SecondaryMap<Func, Option<usize>>,
    /// Whether some load or store takes an array or a struct.
    pub copies_aggregates: bool,
    /// Whether some instruction is an atomic.
    pub has_atomics: bool,
    /// Whether some instruction is `fence()`.
    pub has_fences: bool,
    /// Whether some value is or holds a tile.
    pub has_tiles: bool,
    /// Whether some instruction stores to an image.
    pub writes_images: bool,
    /// Whether some instruction is a subgroup operation.
    pub has_subgroup_operations: bool,
    /// Whether some instruction is `lane_id()` or `subgroup_id()`.
    pub locates_subgroups: bool,
    /// Whether some instruction asks which of two `i64`s is less.
    pub orders_i64: bool,
    /// The functions whose barriers must order accesses to buffers: those that a kernel with a
    /// channel reaches.
    pub orders_buffers: EntitySet<Func>,
    /// The functions that may run a barrier or a fence, themselves or through a call.
    synchronising: EntitySet<Func>,
    /// The callee of each call in a function.
    callees: SecondaryMap<Func, Vec<Func>>,
}

fn is_barrier_or_fence(prim: Prim) -> bool {
    matches!(prim.group(), Group::Barrier | Group::Fence)
}

impl Usage {
    /// Looks over a module. Also returns its live functions, each after those that it calls.
    pub fn new(module: &Module) -> (Self, Vec<Func>) {
        let mut usage = Self::default();
        for (index, kernel) in module.kernels.iter().enumerate() {
            usage.kernels[kernel.function] = Some(index);
        }
        let functions = module.visit_live(|func, inst| usage.note(module, func, inst));
        if module.types.iter().any(|ty| module.types.has_tile(ty)) {
            let mut values =
                functions.iter().flat_map(|&func| module.functions[func].values.values());
            usage.has_tiles = values.any(|inst| module.types.has_tile(inst.ty));
        }
        if !usage.synchronising.is_empty() {
            usage.find_channels(module, &functions);
        }
        (usage, functions)
    }

    /// Records what one instruction uses.
    fn note(&mut self, module: &Module, func: Func, inst: &Inst) {
        let function = &module.functions[func];
        match inst.op {
            Op::Prim(Prim::Lt | Prim::Le | Prim::Gt | Prim::Ge) => {
                self.orders_i64 |= function[inst.args[0]].ty.scalar() == Some(Scalar::I64);
            }
            Op::Prim(prim) if is_barrier_or_fence(prim) => {
                self.has_fences |= prim == Prim::Fence;
                self.synchronising.insert(func);
            }
            Op::Prim(Prim::LaneId | Prim::SubgroupId) => self.locates_subgroups = true,
            Op::Prim(prim) => self.has_subgroup_operations |= prim.group() == Group::Subgroup,
            Op::Call { callee, .. } => self.callees[func].push(callee),
            Op::Sample { texture, sampler } => {
                self.note_user(func, texture);
                self.note_user(func, sampler);
            }
            op => {
                if let Some(var) = op.var() {
                    self.note_user(func, var);
                    self.note_access(function, inst, var, module.owner(var));
                }
            }
        }
    }

    fn note_user(&mut self, func: Func, var: Var) {
        let usage = &mut self.of[var];
        if usage.last_user != Some(func) {
            usage.last_user = Some(func);
            usage.users = if usage.users == Users::None { Users::One } else { Users::Several };
            self.vars[func].push(var);
        }
    }

    fn note_access(&mut self, function: &Function, inst: &Inst, var: Var, owner: Var) {
        let is_store = matches!(
            inst.op,
            Op::Store(_) | Op::Image(ImageOp::Store, _) | Op::TileAccess(TileAccess::Store, _)
        );
        let is_load = !is_store
            && matches!(inst.op, Op::Load(_) | Op::Image(ImageOp::Load, _) | Op::TileAccess(..));
        let is_atomic = matches!(inst.op, Op::Atomic(..));
        let memory = &mut self.of[owner];
        memory.has_views |= var != owner;
        memory.is_plain |= is_load || is_store;
        memory.is_read |= is_load || is_atomic;
        memory.is_written |= is_store || matches!(inst.op, Op::Atomic(op, _) if op != Atomic::Load);
        self.has_atomics |= is_atomic;
        self.writes_images |= matches!(inst.op, Op::Image(ImageOp::Store, _));

        let (path, operands) = inst.path();
        let usage = &mut self.of[var];
        usage.is_whole |= path.is_empty() && !matches!(inst.op, Op::Len(_));
        usage.holds_bits |= is_atomic && inst.ty == Type::F32;
        // The type that is accessed: that of the value that is written, or else of the result.
        let ty = operands.first().map_or(inst.ty, |&operand| function[operand].ty);
        self.copies_aggregates |= ty.scalar().is_none();
    }

    /// Finds the buffers through which lanes may pass data. Each kernel has buffers of its own, and
    /// is judged by itself: without a barrier or a fence in it, its lanes cannot communicate.
    fn find_channels(&mut self, module: &Module, callees_first: &[Func]) {
        for &func in callees_first {
            if self.callees[func].iter().any(|&callee| self.synchronising.contains(callee)) {
                self.synchronising.insert(func);
            }
            self.note_early_writes(module, func);
        }
        for kernel in &module.kernels {
            if self.synchronising.contains(kernel.function) {
                self.mark_channels(kernel);
            }
        }
        // Callers come first here, so the mark passes down to all that a kernel reaches.
        for &func in callees_first.iter().rev() {
            if self.orders_buffers.contains(func) {
                self.orders_buffers.extend(self.callees[func].iter().copied());
            }
        }
    }

    /// Marks the buffers of a kernel that it writes, and either reads or writes before a barrier or
    /// a fence. In the second case another lane's write may have to come after this one's.
    fn mark_channels(&mut self, kernel: &Kernel) {
        for &buffer in &kernel.buffers {
            let usage = &mut self.of[buffer];
            if usage.is_written && (usage.is_read || usage.is_written_early) {
                usage.is_channel = true;
                self.orders_buffers.insert(kernel.function);
            }
        }
    }

    /// Finds the stores that a barrier or a fence may follow. In a helper that is every store,
    /// since its caller may go on to one.
    fn note_early_writes(&mut self, module: &Module, func: Func) {
        let function = &module.functions[func];
        let may_synchronise = |op: Op| match op {
            Op::Prim(prim) => is_barrier_or_fence(prim),
            Op::Call { callee, .. } => self.synchronising.contains(callee),
            _ => false,
        };
        // Whether a barrier or a fence may follow the end of each block, by a backward search.
        let cfg = Cfg::new(function);
        let mut is_followed = vec![self.kernels[func].is_none(); cfg.block_count()];
        let mut work = cfg.order().to_vec();
        work.retain(|&block| {
            function.blocks[block].insts.iter().any(|&value| may_synchronise(function[value].op))
        });
        while let Some(block) = work.pop() {
            for &from in cfg.predecessors(block) {
                if !is_followed[from.index()] {
                    is_followed[from.index()] = true;
                    work.push(from);
                }
            }
        }
        for &block in cfg.order() {
            let mut is_early = is_followed[block.index()];
            for &value in function.blocks[block].insts.iter().rev() {
                match function[value].op {
                    Op::Store(var)
                    | Op::Image(ImageOp::Store, var)
                    | Op::TileAccess(TileAccess::Store, var) => {
                        self.of[module.owner(var)].is_written_early |= is_early;
                    }
                    op => is_early |= may_synchronise(op),
                }
            }
        }
    }

    /// Whether one lane's write to a buffer must be able to reach another lane's read, or
    /// come before its write. Under the GLSL450 memory model that takes the `Coherent` decoration.
    pub fn is_coherent(&self, var: Var) -> bool {
        self.of[var].is_plain && self.of[var].is_channel
    }
}
