//! A whole program: its kernels, the functions that they reach, and their memory.

use cranelift_entity::{EntitySet, PrimaryMap};

use crate::host::{Binding, Groups, Narrow};
use crate::{
    Class, Const, Consts, Func, Function, Inst, Message, MessageData, Op, Overrides, Span, Spec,
    Type, Types, Var,
};

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// In a buffer that the host binds. Images, textures and samplers are here too.
    Buffer(Binding),
    /// In the push-constant block. The variable is a struct of a kernel's value parameters.
    Push,
    /// In the workgroup's memory.
    Shared,
    /// In each lane's own memory. Nothing recurses, so one copy a lane is enough; a helper that
    /// takes a reference to it names it just as its owner does.
    Local,
    /// In a table that is only read.
    Constant(Const),
}

/// The declaration of a variable.
#[derive(Clone, Debug)]
pub struct VarData {
    /// Its name in source.
    pub name: Box<str>,
    /// What it holds.
    pub ty: Type,
    /// Where it lives.
    pub space: Space,
    /// Where it is declared.
    pub span: Span,
    /// If it is a *view*, the buffer whose bytes it sees as a slice of another type. It has that buffer's
    /// binding. No other variables share memory.
    pub viewed: Option<Var>,
    /// Whether it has `#[same_value_races]`: lanes may race to write one value to a place in it.
    pub has_same_value_races: bool,
}

impl VarData {
    /// A variable that is no view.
    pub fn new(name: impl Into<Box<str>>, ty: Type, space: Space, span: Span) -> Self {
        Self { name: name.into(), ty, space, span, viewed: None, has_same_value_races: false }
    }

    /// Whether it is a buffer or an image that a kernel may change.
    pub fn is_writable_buffer(&self) -> bool {
        matches!(self.space, Space::Buffer(binding) if binding.kind.is_writable())
    }
}

/// An entry point.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its body, which has its name, no parameters and no result.
    pub function: Func,
    /// Where its name stands.
    pub span: Span,
    /// The lanes in a workgroup, by dimension. If it is `overridden` these are only defaults, on
    /// which no pass may rely.
    pub workgroup: [u32; 3],
    /// The `u32` formula for each dimension of the workgroup, if any depends on an override.
    pub overridden: Option<[Spec; 3]>,
    /// The names of all its parameters, in order.
    pub params: Vec<Box<str>>,
    /// Its reference parameters, in order.
    pub buffers: Vec<Var>,
    /// Its value parameters, if it has any. They are push constants, or for WebGPU a uniform buffer.
    pub push: Option<Var>,
    /// Whether its result depends on the size of the dispatch.
    pub groups: Groups,
}

impl Kernel {
    /// How many lanes a workgroup has, with every override at its default.
    pub fn lanes(&self) -> u32 {
        self.workgroup.into_iter().fold(1, u32::saturating_mul)
    }
}

/// A program.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The types that it names.
    pub types: Types,
    /// The constants that it names.
    pub consts: Consts,
    /// Every variable in memory, the locals of all its functions included.
    pub vars: PrimaryMap<Var, VarData>,
    /// The bodies of its kernels, and its helpers. Some may no longer be called.
    pub functions: PrimaryMap<Func, Function>,
    /// Its entry points.
    pub kernels: Vec<Kernel>,
    /// The constants that the host sets, and what is worked out from them.
    pub overrides: Overrides,
    /// The texts that it prints.
    pub messages: PrimaryMap<Message, MessageData>,
    /// How its buffers hold numbers of 8 and 16 bits.
    pub narrow: Narrow,
    /// Whether it is known only to move and convert `f16`s. It then needs no device that computes with them.
    pub only_stores_halves: bool,
}

impl Module {
    /// The scalars that a device is given as 32-bit ones, wherever their size does not show.
    pub fn widened(&self) -> Class {
        if self.only_stores_halves { Class::NARROW } else { Class::NARROW_INT }
    }

    /// The variable that owns the memory of another: the buffer of a view, and otherwise itself.
    pub fn owner(&self, var: Var) -> Var {
        self.vars[var].viewed.unwrap_or(var)
    }

    /// The name of a kernel.
    pub fn name(&self, kernel: &Kernel) -> &str {
        &self.functions[kernel.function].name
    }

    /// A variable's type without the outer levels of slice whose lengths come from overrides. For
    /// `shared tile: [[f32; 4]; N]`, where `N` is an override, that is `[f32; 4]`.
    pub fn element(&self, var: Var) -> Type {
        let mut ty = self.vars[var].ty;
        for _ in &self.overrides.lengths[var] {
            ty = self.types.member(ty, 0).unwrap_or(ty);
        }
        ty
    }

    /// Whether an instruction is an atomic on a component of a vector. Neither WGSL nor naga has those.
    pub fn is_atomic_on_component(&self, function: &Function, inst: &Inst) -> bool {
        let (Op::Atomic(_, var), ([to_holder @ .., _], _)) = (inst.op, inst.path()) else {
            return false;
        };
        let mut holder = self.vars[var].ty;
        for &index in to_holder {
            // Only a struct looks at the index, and there it is a constant.
            let field = function.as_const(index).and_then(|it| self.consts.component(it, 0));
            holder = self.types.member(holder, field.unwrap_or(0) as u32).unwrap_or(holder);
        }
        holder.components() > 1
    }

    /// The functions that `roots` reach, the roots included, each after those that it calls.
    pub fn call_order(&self, roots: impl IntoIterator<Item = Func>) -> Vec<Func> {
        self.walk_calls(roots, |_, _| {})
    }

    /// Searches the call graph depth first, gives its postorder, and shows each instruction to
    /// `visit`.
    fn walk_calls(
        &self,
        roots: impl IntoIterator<Item = Func>,
        mut visit: impl FnMut(Func, &Inst),
    ) -> Vec<Func> {
        enum Task {
            Enter(Func),
            /// Its callees are done, since their tasks lay above this one.
            Finish(Func),
        }
        let mut order = Vec::new();
        let mut seen = EntitySet::new();
        let mut stack: Vec<Task> = roots.into_iter().map(Task::Enter).collect();
        stack.reverse();
        while let Some(task) = stack.pop() {
            match task {
                Task::Finish(func) => order.push(func),
                Task::Enter(func) => {
                    if !seen.insert(func) {
                        continue;
                    }
                    stack.push(Task::Finish(func));
                    for inst in self.functions[func].insts() {
                        visit(func, inst);
                        if let Op::Call { callee, .. } = inst.op {
                            stack.push(Task::Enter(callee));
                        }
                    }
                }
            }
        }
        order
    }

    /// The functions that the kernels reach, each after those that it calls.
    pub fn live_functions(&self) -> Vec<Func> {
        self.visit_live(|_, _| {})
    }

    /// Gives the [live functions](Module::live_functions), and shows their instructions to `visit`
    /// on the way, one function after another.
    pub fn visit_live(&self, visit: impl FnMut(Func, &Inst)) -> Vec<Func> {
        self.walk_calls(self.kernels.iter().map(|kernel| kernel.function), visit)
    }
}
