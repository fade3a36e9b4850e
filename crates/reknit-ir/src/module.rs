//! A whole program: its kernels, the functions that they reach, and their memory.

use cranelift_entity::{EntitySet, PrimaryMap};

use crate::host::{Binding, Groups};
use crate::{
    Const, Consts, Func, Function, Inst, Message, MessageData, Op, Overrides, Span, Spec, Type,
    Types, Var,
};

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// In a buffer that the host binds.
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
}

/// An entry point.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its body, which has its name, no parameters and no result.
    pub function: Func,
    /// The lanes in a workgroup, by dimension. If it is `overridden` these are only defaults, on
    /// which no pass may rely.
    pub workgroup: [u32; 3],
    /// The lanes in a workgroup as `u32`s, if overrides have a say in them.
    pub overridden: Option<[Spec; 3]>,
    /// Its reference parameters, in order.
    pub buffers: Vec<Var>,
    /// Its value parameters, if it has any.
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
#[allow(missing_docs)]
pub struct Module {
    pub types: Types,
    pub consts: Consts,
    pub vars: PrimaryMap<Var, VarData>,
    pub functions: PrimaryMap<Func, Function>,
    pub kernels: Vec<Kernel>,
    pub overrides: Overrides,
    pub messages: PrimaryMap<Message, MessageData>,
}

impl Module {
    /// The name of a kernel.
    pub fn name(&self, kernel: &Kernel) -> &str {
        &self.functions[kernel.function].name
    }

    /// What a variable holds inside the slices that overrides size.
    pub fn element(&self, var: Var) -> Type {
        let lengths = self.overrides.lengths[var].iter();
        lengths.fold(self.vars[var].ty, |ty, _| self.types.member(ty, 0).unwrap_or(ty))
    }

    /// The functions that `roots` reach, the roots included, each after those that it calls.
    pub fn call_order(&self, roots: impl IntoIterator<Item = Func>) -> Vec<Func> {
        self.walk(roots, |_, _| {})
    }

    fn walk(
        &self,
        roots: impl IntoIterator<Item = Func>,
        mut visit: impl FnMut(Func, &Inst),
    ) -> Vec<Func> {
        let mut order = Vec::new();
        let mut seen = EntitySet::new();
        let mut stack: Vec<(Func, bool)> = roots.into_iter().map(|root| (root, false)).collect();
        stack.reverse();
        while let Some((func, callees_done)) = stack.pop() {
            if callees_done {
                order.push(func);
            } else if seen.insert(func) {
                stack.push((func, true));
                for inst in self.functions[func].insts() {
                    visit(func, inst);
                    if let Op::Call { callee, .. } = inst.op {
                        stack.push((callee, false));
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

    /// The same, and shows their instructions on the way, one function after another.
    pub fn visit_live(&self, visit: impl FnMut(Func, &Inst)) -> Vec<Func> {
        self.walk(self.kernels.iter().map(|kernel| kernel.function), visit)
    }
}
