//! The dispatch on an instruction's operation, and the means to write one as several.

use reknit_ir::prim::{Family, Fence, Maths};
use reknit_ir::{Const, Inst, Op, Prim, Scalar, ScalarKind, Type, Value};
use rspirv::dr;
use smallvec::SmallVec;
use spirv::{GlslStd450Op as Glsl, Op as Spv, Word};

use super::Emitter;
use super::arithmetic::opcode;
use super::function::Body;

/// A value that has been written.
#[derive(Clone, Copy)]
pub(super) struct Val {
    pub id: Word,
    pub ty: Type,
}

impl Val {
    pub fn scalar(self) -> Scalar {
        self.ty.scalar().unwrap_or(Scalar::U32)
    }
}

/// An argument. A constant is declared only if it is needed as it is.
#[derive(Clone, Copy)]
pub(super) enum Arg {
    Val(Val),
    Const(Const),
}

impl Body<'_, '_> {
    pub(super) fn val(&mut self, value: Value) -> Val {
        Val { id: self.arg(value), ty: self.function[value].ty }
    }

    fn lazy(&mut self, value: Value) -> Arg {
        match self.ids[value] {
            0 if let Some(constant) = self.function.as_const(value) => Arg::Const(constant),
            _ => Arg::Val(self.val(value)),
        }
    }

    /// Writes an instruction, and gives the id of its value, or 0 if it has none.
    pub(super) fn inst(&mut self, value: Value) -> Word {
        let inst = &self.function[value];
        match inst.op {
            _ if self.function.unguarded.contains(value) => self.unguarded(inst).id,
            Op::Prim(prim) => self.prim(prim, inst),
            Op::Precise(prim) => self.precise(prim, inst),
            Op::Load(var) | Op::Store(var) | Op::Atomic(_, var) | Op::Len(var) => {
                self.access(value, var)
            }
            Op::Convert => {
                let x = self.val(inst.args[0]);
                self.e.convert(x, inst.ty).id
            }
            Op::FromBits => {
                let bits = self.val(inst.args[0]);
                self.e.float_from_bits(bits, inst.ty).id
            }
            Op::Override(spec) => self.e.spec(spec),
            Op::Print(message) => self.print(inst, message),
            Op::Construct | Op::Extract(_) if let Some(id) = self.in_form(value) => id,
            Op::Construct => self.plain(Spv::CompositeConstruct, inst, &[]),
            Op::Extract(member) => self.plain(Spv::CompositeExtract, inst, &[member]),
            Op::ExtractAt => self.plain(Spv::VectorExtractDynamic, inst, &[]),
            Op::InsertAt => self.plain(Spv::VectorInsertDynamic, inst, &[]),
            Op::Insert(member) => {
                let (whole, part) = (self.arg(inst.args[0]), self.arg(inst.args[1]));
                self.e.raw(Spv::CompositeInsert, inst.ty, &[part, whole, member]).id
            }
            Op::Swizzle(picks) => {
                // The instruction picks from two vectors.
                let vector = self.arg(inst.args[0]);
                let mut operands = vec![vector, vector];
                operands.extend(
                    picks[..inst.ty.components() as usize].iter().map(|&it| Word::from(it)),
                );
                self.e.raw(Spv::VectorShuffle, inst.ty, &operands).id
            }
            Op::Call { callee, .. } => {
                let mut operands = self.args(inst);
                operands.insert(0, self.e.ids.functions[callee]);
                self.e.raw(Spv::FunctionCall, inst.ty, &operands).id
            }
            Op::Const(_) | Op::Param | Op::Get(_) | Op::Set(_) => {
                unreachable!("{:?} does not stand in a finished block", inst.op)
            }
        }
    }

    fn args(&mut self, inst: &Inst) -> SmallVec<[Word; 8]> {
        inst.args.iter().map(|&arg| self.arg(arg)).collect()
    }

    fn vals(&mut self, inst: &Inst) -> SmallVec<[Val; 3]> {
        inst.args.iter().map(|&arg| self.val(arg)).collect()
    }

    /// An instruction of SPIR-V that takes the arguments as they are, and then some literals.
    fn plain(&mut self, op: Spv, inst: &Inst, literals: &[Word]) -> Word {
        let mut operands = self.args(inst);
        operands.extend_from_slice(literals);
        self.e.raw(op, inst.ty, &operands).id
    }

    /// A division, a shift or a conversion that the optimizer has shown to be defined.
    fn unguarded(&mut self, inst: &Inst) -> Val {
        let scalar = inst.ty.scalar().unwrap_or(Scalar::U32);
        let op = match inst.op {
            Op::Prim(prim) if let Family::Operator(operator) = prim.family() => {
                opcode(operator, scalar)
            }
            Op::Convert => ByKind::integer(Spv::ConvertFToU, Spv::ConvertFToS).of(scalar),
            op => unreachable!("{op:?} has no guard"),
        };
        let args = self.args(inst);
        self.e.raw(op, inst.ty, &args)
    }

    fn prim(&mut self, prim: Prim, inst: &Inst) -> Word {
        match prim.family() {
            Family::Operator(operator) => {
                let a = self.val(inst.args[0]);
                match inst.args.get(1) {
                    Some(&b) => {
                        let b = self.lazy(b);
                        self.e.operator(operator, inst.ty, a, b).id
                    }
                    None => self.e.raw(opcode(operator, a.scalar()), inst.ty, &[a.id]).id,
                }
            }
            // Its code depends on whether the bounds are constants.
            Family::Maths(Maths::Clamp) => {
                let args = [0, 1, 2].map(|index| self.lazy(inst.args[index]));
                self.e.clamp(&args).id
            }
            Family::Maths(function) => {
                let args = self.vals(inst);
                self.e.maths(function, inst.ty, &args).id
            }
            Family::Position(position) => self.position(position, inst.ty).id,
            Family::Subgroup(operation) => {
                let args: Vec<Val> = inst.args.iter().map(|&arg| self.val_in_scope(arg)).collect();
                self.subgroup(operation, inst.ty, &args).id
            }
            Family::Fence(Fence::Fence) => {
                self.fence();
                0
            }
            Family::Barrier(barrier) => {
                self.barrier(barrier);
                0
            }
        }
    }

    /// Arithmetic that a driver may neither fuse nor reorder.
    fn precise(&mut self, prim: Prim, inst: &Inst) -> Word {
        let id = if matches!(prim, Prim::Cross | Prim::Mix) {
            let args = self.vals(inst);
            self.e.spelt_out(&args).id
        } else {
            self.prim(prim, inst)
        };
        self.e.keep_apart(id);
        id
    }
}

impl Emitter<'_> {
    pub(super) fn val(&mut self, arg: Arg) -> Val {
        match arg {
            Arg::Val(val) => val,
            Arg::Const(constant) => {
                Val { id: self.constant(constant), ty: self.module.consts.ty(constant) }
            }
        }
    }

    /// The bits of one of an argument's components, if it is a constant.
    pub(super) fn known(&self, arg: Arg, index: u32) -> Option<u64> {
        let Arg::Const(constant) = arg else { return None };
        self.module.consts.component(constant, index)
    }

    /// A constant with these bits in every component.
    pub(super) fn splat(&mut self, ty: Type, bits: u64) -> Val {
        Val { id: self.number(ty, bits & ty.scalar().map_or(0, Scalar::mask)), ty }
    }

    pub(super) fn raw(&mut self, op: Spv, ty: Type, operands: &[Word]) -> Val {
        let type_id = self.ty(ty);
        Val { id: self.stream.value(op, type_id, operands), ty }
    }

    /// An instruction whose result has the type of its first operand.
    pub(super) fn op(&mut self, op: Spv, a: Val, b: Val) -> Val {
        self.raw(op, a.ty, &[a.id, b.id])
    }

    /// The same, with a constant as the second operand.
    pub(super) fn op_with(&mut self, op: Spv, a: Val, bits: u64) -> Val {
        let b = self.splat(a.ty, bits);
        self.op(op, a, b)
    }

    pub(super) fn compare_with(&mut self, op: Spv, a: Val, bits: u64) -> Val {
        let b = self.splat(a.ty, bits);
        self.raw(op, a.ty.with(Scalar::Bool), &[a.id, b.id])
    }

    pub(super) fn select(&mut self, condition: Val, yes: Val, no: Val) -> Val {
        self.raw(Spv::Select, yes.ty, &[condition.id, yes.id, no.id])
    }

    pub(super) fn bitcast(&mut self, val: Val, to: Scalar) -> Val {
        if val.scalar() == to { val } else { self.raw(Spv::Bitcast, val.ty.with(to), &[val.id]) }
    }

    pub(super) fn glsl(&mut self, op: Glsl, ty: Type, args: &[Val]) -> Val {
        let set = *self.ids.glsl.get_or_insert_with(|| {
            let id = self.stream.id();
            let import = dr::Instruction::new(
                Spv::ExtInstImport,
                None,
                Some(id),
                vec!["GLSL.std.450".into()],
            );
            self.head.ext_inst_imports.push(import);
            id
        });
        let operands: SmallVec<[Word; 5]> =
            [set, op as Word].into_iter().chain(args.iter().map(|arg| arg.id)).collect();
        self.raw(Spv::ExtInst, ty, &operands)
    }

    pub(super) fn components(&mut self, val: Val) -> SmallVec<[Val; 4]> {
        let extract = |index| self.raw(Spv::CompositeExtract, val.ty.component(), &[val.id, index]);
        if val.ty.components() == 1 {
            [val].into_iter().collect()
        } else {
            (0..val.ty.components()).map(extract).collect()
        }
    }

    /// Applies an operation on scalars to each component.
    pub(super) fn each(&mut self, val: Val, mut apply: impl FnMut(&mut Self, Val) -> Val) -> Val {
        let parts: SmallVec<[Val; 4]> =
            self.components(val).into_iter().map(|part| apply(self, part)).collect();
        let ids: SmallVec<[Word; 4]> = parts.iter().map(|part| part.id).collect();
        if parts.len() == 1 {
            parts[0]
        } else {
            self.raw(Spv::CompositeConstruct, val.ty.with(parts[0].scalar()), &ids)
        }
    }
}

/// A choice, usually of an opcode, for each kind of scalar that an operation takes.
#[derive(Clone, Copy)]
pub(super) struct ByKind<T> {
    unsigned: T,
    signed: T,
    float: Option<T>,
    bool: Option<T>,
}

impl<T: Copy> ByKind<T> {
    /// For integers alone, where the sign matters.
    pub fn integer(unsigned: T, signed: T) -> Self {
        Self { unsigned, signed, float: None, bool: None }
    }

    /// For numbers, where the sign matters.
    pub fn ordered(unsigned: T, signed: T, float: T) -> Self {
        Self { unsigned, signed, float: Some(float), bool: None }
    }

    /// For numbers, where it does not.
    pub fn number(integer: T, float: T) -> Self {
        Self::ordered(integer, integer, float)
    }

    /// For integers and `bool`.
    pub fn bits(integer: T, bool: T) -> Self {
        Self { unsigned: integer, signed: integer, float: None, bool: Some(bool) }
    }

    /// For every scalar.
    pub fn any(integer: T, float: T, bool: T) -> Self {
        Self { unsigned: integer, signed: integer, float: Some(float), bool: Some(bool) }
    }

    pub fn of(self, scalar: Scalar) -> T {
        let choice = match scalar.kind() {
            ScalarKind::Unsigned => Some(self.unsigned),
            ScalarKind::Signed => Some(self.signed),
            ScalarKind::Float => self.float,
            ScalarKind::Bool => self.bool,
        };
        choice.expect("valid IR gives an operation only the types that it takes")
    }
}
