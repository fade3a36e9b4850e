//! Writes loads, stores and atomics.
//!
//! An access of the IR names a variable and a path of indices. SPIR-V first makes a pointer of
//! those with `OpAccessChain`. A block keeps its last few pointers, so that `a[i] += 1` makes only
//! one for its load and its store.

use reknit_ir::{Args, Atomic, Op, Space, Type, Value, Var};
use smallvec::SmallVec;
use spirv::{Capability, Op as Spv, Scope, Word};

use super::code::ByKind;
use super::function::FunctionEmitter;

/// How many of a block's pointers are kept for use again.
const MOST_CHAINS: usize = 8;

/// A pointer, with the variable and the path that it was made from.
pub(super) struct Chain {
    var: Var,
    path: Args,
    id: Word,
}

impl FunctionEmitter<'_, '_> {
    /// Writes an instruction that names `var`, and gives the id of its value, or 0 if it has none.
    pub(super) fn access(&mut self, value: Value, var: Var) -> Word {
        let inst = &self.function[value];
        if let Op::Len(_) = inst.op {
            // The slice is the last member of its block.
            let module = self.emitter.module;
            let member = module.types.member_count(module.vars[var].ty).saturating_sub(1);
            return self
                .emitter
                .raw(Spv::ArrayLength, Type::U32, &[self.emitter.ids.variables[var], member])
                .id;
        }
        let (path, operands) = inst.path();
        // The type that is accessed: that of the value that is written, or else of the result.
        let ty = operands.first().map_or(inst.ty, |&operand| self.function[operand].ty);
        let form = self.emitter.form(var);
        let pointee = self.emitter.type_in(ty, form);
        let pointer = self.pointer(var, path, pointee);
        let mut values = SmallVec::<[Word; 2]>::new();
        for &operand in operands {
            let id = match inst.op {
                // naga may lose the operand of these; see `naga_scopes`.
                Op::Atomic(op, _) if op != Atomic::Store && op.operands() == 1 => {
                    self.val_in_scope(operand).id
                }
                _ => self.arg(operand),
            };
            values.push(self.change_form(id, ty, self.form_of(operand), form));
        }
        let result = match inst.op {
            Op::Atomic(atomic, _) => self.atomic(atomic, var, ty, pointee, pointer, &values),
            Op::Load(_) => {
                let mut words = SmallVec::<[Word; 4]>::from_slice(&[pointer]);
                words.extend(self.emitter.memory_operands(var, false));
                Some(self.emitter.stream.value(Spv::Load, pointee, &words))
            }
            _ => {
                let mut words = SmallVec::<[Word; 4]>::from_slice(&[pointer, values[0]]);
                words.extend(self.emitter.memory_operands(var, true));
                self.emitter.stream.inst(Spv::Store, &words);
                None
            }
        };
        match result {
            Some(id) => self.change_form(id, ty, form, self.form_of(value)),
            None => 0,
        }
    }

    /// A pointer to the part of a variable at `path`, whose type is `pointee`.
    pub(super) fn pointer(&mut self, var: Var, path: &[Value], pointee: Word) -> Word {
        if let Some(chain) =
            self.chains.iter().find(|chain| chain.var == var && chain.path[..] == *path)
        {
            return chain.id;
        }
        let mut operands = SmallVec::<[Word; 8]>::from_slice(&[self.emitter.ids.variables[var]]);
        if self.emitter.is_wrapped(var) {
            operands.push(self.u32_constant(0));
        }
        operands.extend(path.iter().map(|&index| self.arg(index)));
        if let [whole] = operands[..] {
            return whole;
        }
        let ty = self.emitter.pointer(self.emitter.class(var), pointee);
        let id = self.emitter.stream.value(Spv::AccessChain, ty, &operands);
        self.chains.truncate(MOST_CHAINS - 1);
        self.chains.push_front(Chain { var, path: Args::from_slice(path), id });
        id
    }

    /// Writes a relaxed atomic, and gives the id of its result if it has one. `ty` is the type that
    /// it acts on in the IR, and `pointee` is that type as the variable declares it.
    fn atomic(
        &mut self,
        atomic: Atomic,
        var: Var,
        ty: Type,
        pointee: Word,
        pointer: Word,
        values: &[Word],
    ) -> Option<Word> {
        let scalar = ty.scalar()?;
        if scalar.width() == 64 {
            self.emitter.require(Capability::Int64Atomics);
        }
        let scope = if self.emitter.module.vars[var].space == Space::Shared {
            Scope::Workgroup
        } else {
            self.emitter.widest_scope()
        };
        let scope = self.u32_constant(scope as Word);
        let relaxed = self.u32_constant(0);
        let mut operands = SmallVec::<[Word; 6]>::from_slice(&[pointer, scope, relaxed]);
        if atomic == Atomic::CompareExchange {
            // It has a second memory order, for when the comparison fails.
            operands.push(relaxed);
        }
        // SPIR-V takes the new value before the expected one.
        operands.extend(values.iter().rev().copied());
        let op = match atomic {
            Atomic::Store => {
                self.emitter.stream.inst(Spv::AtomicStore, &operands);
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
        Some(self.emitter.stream.value(op, pointee, &operands))
    }
}
