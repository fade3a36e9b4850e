//! Loads, stores and atomics.

use reknit_ir::{Args, Atomic, Inst, Op, Space, Type, Var};
use smallvec::SmallVec;
use spirv::{Capability, Op as Spv, Scope, Word};

use super::code::by_kind;
use super::function::Body;
use super::types::Form;

/// A pointer, with the variable and the path that it was made from.
pub(super) struct Chain {
    var: Var,
    path: Args,
    id: Word,
}

impl Body<'_, '_> {
    pub(super) fn access(&mut self, inst: &Inst, var: Var) -> Word {
        if let Op::Len(_) = inst.op {
            return self.e.raw(Spv::ArrayLength, Type::U32, &[self.e.ids.variables[var], 0]).id;
        }
        let (path, operands) = inst.path();
        let ty = operands.first().map_or(inst.ty, |&operand| self.function[operand].ty);
        let (form, plain) = (self.e.form(var), Form::default());
        let stored = self.e.type_in(ty, form);
        let pointer = self.pointer(var, path, stored);
        let mut values = SmallVec::<[Word; 2]>::new();
        for &operand in operands {
            let id = self.arg(operand);
            values.push(self.reform(id, ty, plain, form));
        }
        let found = match inst.op {
            Op::Atomic(atomic, _) => self.atomic(atomic, var, ty, [stored, pointer], &values),
            Op::Load(_) => Some(self.e.stream.value(Spv::Load, stored, &[pointer])),
            _ => {
                self.e.stream.inst(Spv::Store, &[pointer, values[0]]);
                None
            }
        };
        found.map_or(0, |id| self.reform(id, ty, form, plain))
    }

    fn pointer(&mut self, var: Var, path: &[reknit_ir::Value], to: Word) -> Word {
        if let Some(chain) =
            self.chain.as_ref().filter(|chain| chain.var == var && chain.path[..] == *path)
        {
            return chain.id;
        }
        let mut operands = SmallVec::<[Word; 8]>::from_slice(&[self.e.ids.variables[var]]);
        if let Space::Buffer(_) = self.e.module.vars[var].space {
            operands.push(self.word(0));
        }
        operands.extend(path.iter().map(|&index| self.arg(index)));
        if let [whole] = operands[..] {
            return whole;
        }
        let ty = self.e.pointer(self.e.class(var), to);
        let id = self.e.stream.value(Spv::AccessChain, ty, &operands);
        self.chain.insert(Chain { var, path: Args::from_slice(path), id }).id
    }

    /// Turns a value of one form into the other, member by member.
    fn reform(&mut self, id: Word, ty: Type, from: Form, to: Form) -> Word {
        let [old, new] = [from, to].map(|form| self.e.type_in(ty, form));
        if old == new {
            return id;
        } else if ty.scalar().is_some() {
            return self.e.stream.value(Spv::Bitcast, new, &[id]);
        }
        let module = self.e.module;
        let members = (0..).zip(module.types.members(ty)).map(|(index, member)| {
            let member_type = self.e.type_in(member, from);
            let part = self.e.stream.value(Spv::CompositeExtract, member_type, &[id, index]);
            self.reform(part, member, from, to)
        });
        let members: Vec<Word> = members.collect();
        self.e.stream.value(Spv::CompositeConstruct, new, &members)
    }

    fn atomic(
        &mut self,
        atomic: Atomic,
        var: Var,
        ty: Type,
        [stored, pointer]: [Word; 2],
        values: &[Word],
    ) -> Option<Word> {
        let scalar = ty.scalar()?;
        if scalar.width() == 64 {
            self.e.require(Capability::Int64Atomics);
        }
        let scope = if self.e.module.vars[var].space == Space::Shared {
            Scope::Workgroup
        } else {
            Scope::Device
        };
        let [scope, relaxed] = [scope as Word, 0].map(|value| self.word(value));
        let mut operands = SmallVec::<[Word; 6]>::from_slice(&[pointer, scope, relaxed]);
        operands.extend((atomic == Atomic::CompareExchange).then_some(relaxed));
        // SPIR-V takes the new value before the expected one.
        operands.extend(values.iter().rev().copied());
        let op = match atomic {
            Atomic::Store => {
                self.e.stream.inst(Spv::AtomicStore, &operands);
                return None;
            }
            Atomic::Load => Spv::AtomicLoad,
            Atomic::Add => Spv::AtomicIAdd,
            Atomic::Sub => Spv::AtomicISub,
            Atomic::Min => by_kind(scalar, [Spv::AtomicUMin, Spv::AtomicSMin]),
            Atomic::Max => by_kind(scalar, [Spv::AtomicUMax, Spv::AtomicSMax]),
            Atomic::And => Spv::AtomicAnd,
            Atomic::Or => Spv::AtomicOr,
            Atomic::Xor => Spv::AtomicXor,
            Atomic::Exchange => Spv::AtomicExchange,
            Atomic::CompareExchange => Spv::AtomicCompareExchange,
        };
        Some(self.e.stream.value(op, stored, &operands))
    }
}
