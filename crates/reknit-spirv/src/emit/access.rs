//! Loads, stores and atomics.

use reknit_ir::{Args, Atomic, Op, Space, Type, Value, Var};
use smallvec::SmallVec;
use spirv::{Capability, Op as Spv, Scope, Word};

use super::code::ByKind;
use super::function::Body;

/// How many of a block's pointers are kept for use again.
const MOST_CHAINS: usize = 8;

/// A pointer, with the variable and the path that it was made from.
pub(super) struct Chain {
    var: Var,
    path: Args,
    id: Word,
}

impl Body<'_, '_> {
    pub(super) fn access(&mut self, value: Value, var: Var) -> Word {
        let inst = &self.function[value];
        if let Op::Len(_) = inst.op {
            return self.e.raw(Spv::ArrayLength, Type::U32, &[self.e.ids.variables[var], 0]).id;
        }
        let (path, operands) = inst.path();
        let ty = operands.first().map_or(inst.ty, |&operand| self.function[operand].ty);
        let form = self.e.form(var);
        let stored = self.e.type_in(ty, form);
        let pointer = self.pointer(var, path, stored);
        let mut values = SmallVec::<[Word; 2]>::new();
        for &operand in operands {
            let id = match inst.op {
                Op::Atomic(op, _) if op != Atomic::Store && op.operands() == 1 => {
                    self.val_in_scope(operand).id
                }
                _ => self.arg(operand),
            };
            values.push(self.reform(id, ty, self.form_of(operand), form));
        }
        let found = match inst.op {
            Op::Atomic(atomic, _) => self.atomic(atomic, var, ty, [stored, pointer], &values),
            Op::Load(_) => Some(self.e.stream.value(Spv::Load, stored, &[pointer])),
            _ => {
                self.e.stream.inst(Spv::Store, &[pointer, values[0]]);
                None
            }
        };
        found.map_or(0, |id| self.reform(id, ty, form, self.form_of(value)))
    }

    fn pointer(&mut self, var: Var, path: &[Value], to: Word) -> Word {
        if let Some(chain) =
            self.chains.iter().find(|chain| chain.var == var && chain.path[..] == *path)
        {
            return chain.id;
        }
        let mut operands = SmallVec::<[Word; 8]>::from_slice(&[self.e.ids.variables[var]]);
        if self.e.is_wrapped(var) {
            operands.push(self.word(0));
        }
        operands.extend(path.iter().map(|&index| self.arg(index)));
        if let [whole] = operands[..] {
            return whole;
        }
        let ty = self.e.pointer(self.e.class(var), to);
        let id = self.e.stream.value(Spv::AccessChain, ty, &operands);
        self.chains.truncate(MOST_CHAINS - 1);
        self.chains.push_front(Chain { var, path: Args::from_slice(path), id });
        id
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
        if atomic == Atomic::CompareExchange {
            operands.push(relaxed);
        }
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
            Atomic::Min => ByKind::integer(Spv::AtomicUMin, Spv::AtomicSMin).of(scalar),
            Atomic::Max => ByKind::integer(Spv::AtomicUMax, Spv::AtomicSMax).of(scalar),
            Atomic::And => Spv::AtomicAnd,
            Atomic::Or => Spv::AtomicOr,
            Atomic::Xor => Spv::AtomicXor,
            Atomic::Exchange => Spv::AtomicExchange,
            Atomic::CompareExchange => Spv::AtomicCompareExchange,
        };
        Some(self.e.stream.value(op, stored, &operands))
    }
}
