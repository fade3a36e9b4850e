//! Takes loads and stores of arrays and structs apart, into those of their scalars and vectors.
//!
//! ```text
//! b = load blocks[i]      becomes      b = construct (load blocks[i].d), (load blocks[i].scales)
//! ```
//!
//! That is done where the value holds a narrow number, since SPIR-V's storage features allow no other
//! access, and in the variables that [`wholly_split`] gives.

use cranelift_entity::{EntitySet, PrimaryMap};
use reknit_cfg::Loops;
use reknit_ir::host::Narrow;
use reknit_ir::{
    Args, Builder, Class, Function, Inst, Module, Op, Space, Type, Unroll, Value, Var, VarData,
};

use super::rewrite::{Pass, Rewriter};
use super::words::packed_variables;

pub(super) fn run(module: &mut Module) {
    let packed = packed_variables(module);
    let wholly_split = wholly_split(module);
    let Module { types, consts, functions, vars, .. } = module;
    for function in functions.values_mut() {
        Rewriter::new(Builder::new(types, consts, function))
            .run(&mut Split { vars, wholly_split: &wholly_split });
        if !packed.is_empty() {
            mark_loops_over_bytes(function, &packed);
        }
    }
}

/// The variables of which no array or struct may be loaded or stored at once: those that will become words,
/// and in a packed module those with atomics. To WGSL and naga an atomic place has a type of its own.
pub(super) fn wholly_split(module: &Module) -> EntitySet<Var> {
    let mut vars = packed_variables(module);
    if module.narrow == Narrow::Packed {
        module.visit_live(|_, inst| {
            if let Op::Atomic(_, var) = inst.op {
                vars.insert(var);
            }
        });
    }
    vars
}

/// Asks for a loop such as `for j in 0..4 { out[4 * i + j] = … }` to be unrolled. Only then can its
/// accesses be seen to share a word.
fn mark_loops_over_bytes(function: &mut Function, packed: &EntitySet<Var>) {
    let loops = Loops::new(&function.bare_cfg());
    for block in function.blocks.keys() {
        let is_to_part_of_word = |&value: &Value| {
            let inst = &function[value];
            let (Op::Load(var) | Op::Store(var)) = inst.op else { return false };
            let ty = inst.path().1.first().map_or(inst.ty, |&stored| function[stored].ty);
            packed.contains(var) && ty.width().is_some_and(|bits| bits < 32)
        };
        if function.blocks[block].insts.iter().any(is_to_part_of_word)
            && let Some(id) = loops.innermost(block)
        {
            function.blocks[loops.header(id)].unroll.get_or_insert(Unroll::IfShort);
        }
    }
}

struct Split<'a> {
    vars: &'a PrimaryMap<Var, VarData>,
    wholly_split: &'a EntitySet<Var>,
}

impl Pass for Split<'_> {
    fn replace(&mut self, rewriter: &mut Rewriter, _: Value, old: &Inst) -> Option<Value> {
        let (Op::Load(var) | Op::Store(var)) = old.op else { return None };
        let (path, operands) = old.path();
        let mut path = rewriter.all_current(path);
        let stored = operands.first().map(|&stored| rewriter.current(stored));
        let b = &mut rewriter.b;
        let ty = stored.map_or(old.ty, |stored| b.ty(stored));
        if !self.must_split(b, var, ty) {
            return None;
        }
        Some(match stored {
            Some(stored) => {
                self.store(b, var, &mut path, stored);
                b.undefined(Type::UNIT)
            }
            None => self.load(b, var, &mut path, ty),
        })
    }
}

impl Split<'_> {
    fn must_split(&self, b: &Builder, var: Var, ty: Type) -> bool {
        // A lane's own variables are widened with its values.
        let is_private = matches!(self.vars[var].space, Space::Local | Space::Constant(_));
        let is_narrow = !is_private && b.types.holds_any(ty, Class::NARROW);
        ty.scalar().is_none() && (is_narrow || self.wholly_split.contains(var))
    }

    fn load(&self, b: &mut Builder, var: Var, path: &mut Args, ty: Type) -> Value {
        if !self.must_split(b, var, ty) {
            return b.inst(Op::Load(var), ty, path);
        }
        let mut members = Vec::new();
        for (index, member) in (0..).zip(b.types.members(ty).collect::<Vec<_>>()) {
            path.push(b.bits(Type::U32, index));
            members.push(self.load(b, var, path, member));
            path.pop();
        }
        b.inst(Op::Construct, ty, &members)
    }

    fn store(&self, b: &mut Builder, var: Var, path: &mut Args, value: Value) {
        let ty = b.ty(value);
        if !self.must_split(b, var, ty) {
            b.access(Op::Store(var), Type::UNIT, path, &[value]);
            return;
        }
        for (index, member) in (0..).zip(b.types.members(ty).collect::<Vec<_>>()) {
            let part = b.inst(Op::Extract(index), member, &[value]);
            path.push(b.bits(Type::U32, index.into()));
            self.store(b, var, path, part);
            path.pop();
        }
    }
}
