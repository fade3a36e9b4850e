//! The dispatch on an instruction's operation, and the means to write one as several.

use reknit_ir::{Const, Group, Op, Prim, Scalar, Type, Value};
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
    #[inline]
    pub(super) fn val(&mut self, value: Value) -> Val {
        Val { id: self.arg(value), ty: self.function[value].ty }
    }

    #[inline]
    fn lazy(&mut self, value: Value) -> Arg {
        match self.ids[value] {
            0 if let Some(constant) = self.function.as_const(value) => Arg::Const(constant),
            _ => Arg::Val(self.val(value)),
        }
    }

    /// Writes an instruction, and gives the id of its value.
    #[inline]
    pub(super) fn inst(&mut self, value: Value) -> Word {
        let inst = &self.function[value];
        match (inst.op, &inst.args[..]) {
            // Most instructions.
            (Op::Prim(prim @ (Prim::Add | Prim::Sub | Prim::Mul | Prim::Xor)), &[a, b]) => {
                let (op, args) = (
                    opcode(prim, inst.ty.scalar().unwrap_or(Scalar::U32)),
                    [self.arg(a), self.arg(b)],
                );
                self.e.raw(op, inst.ty, &args).id
            }
            _ => self.other(value),
        }
    }

    #[inline(never)]
    fn other(&mut self, value: Value) -> Word {
        let inst = &self.function[value];
        if self.function.unguarded.contains(value) {
            let args: SmallVec<[Word; 2]> = inst.args.iter().map(|&arg| self.arg(arg)).collect();
            return self.e.unguarded(inst, &args).id;
        }
        if let Op::Prim(prim) | Op::Precise(prim) = inst.op {
            let id = match (prim.group(), &inst.args[..]) {
                (Group::Operator, &[a, b]) => {
                    let (a, b) = (self.val(a), self.lazy(b));
                    self.e.operator(prim, inst.ty, a, b).id
                }
                (Group::Operator, &[a]) => {
                    let a = self.val(a);
                    self.e.raw(opcode(prim, a.scalar()), inst.ty, &[a.id]).id
                }
                (_, &[x, low, high]) if prim == Prim::Clamp => {
                    let args = [x, low, high].map(|arg| self.lazy(arg));
                    self.e.clamp(&args).id
                }
                (Group::Subgroup, args) => {
                    let args: SmallVec<[Val; 2]> =
                        args.iter().map(|&arg| self.val_in_scope(arg)).collect();
                    self.lanes(prim, inst.ty, &args)
                }
                (group, args) => {
                    let args: SmallVec<[Val; 3]> = args.iter().map(|&arg| self.val(arg)).collect();
                    if matches!(inst.op, Op::Precise(Prim::Cross | Prim::Mix)) {
                        self.e.formula(&args).id
                    } else if group == Group::Maths {
                        self.e.maths(prim, inst.ty, &args).id
                    } else {
                        self.lanes(prim, inst.ty, &args)
                    }
                }
            };
            if let Op::Precise(_) = inst.op {
                self.e.keep_apart(id);
            }
            return id;
        } else if let Op::Print(message) = inst.op {
            return self.print(inst, message);
        }
        if let Some(var) = inst.op.var() {
            return self.access(value, var);
        } else if let Some(id) = self.in_form(value) {
            return id;
        }
        let mut args: SmallVec<[Word; 8]> = inst.args.iter().map(|&arg| self.arg(arg)).collect();
        let first = || Val { id: args[0], ty: self.function[inst.args[0]].ty };
        let op = match inst.op {
            Op::Convert => return self.e.convert(first(), inst.ty).id,
            Op::FromBits => return self.e.float_from_bits(first(), inst.ty).id,
            Op::Override(spec) => return self.e.spec(spec),
            Op::Construct => Spv::CompositeConstruct,
            Op::ExtractAt => Spv::VectorExtractDynamic,
            Op::InsertAt => Spv::VectorInsertDynamic,
            Op::Extract(member) => {
                args.push(member);
                Spv::CompositeExtract
            }
            Op::Insert(member) => {
                args.swap(0, 1);
                args.push(member);
                Spv::CompositeInsert
            }
            Op::Swizzle(picks) => {
                args.push(args[0]);
                args.extend(
                    picks[..inst.ty.components() as usize].iter().map(|&pick| Word::from(pick)),
                );
                Spv::VectorShuffle
            }
            Op::Call { callee, .. } => {
                args.insert(0, self.e.ids.functions[callee]);
                Spv::FunctionCall
            }
            op => unreachable!("{op:?} does not stand in a finished block"),
        };
        self.e.raw(op, inst.ty, &args).id
    }
}

impl Emitter<'_> {
    #[inline]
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

    #[inline(always)]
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

/// The choice for a type among those for unsigned integers, signed ones, floats and `bool`.
pub(super) fn by_kind<T: Copy, const N: usize>(scalar: Scalar, choices: [T; N]) -> T {
    let kind = match scalar {
        Scalar::U32 | Scalar::U64 => 0,
        Scalar::I32 | Scalar::I64 => 1,
        Scalar::Bool => 3,
        _ => 2,
    };
    choices[kind.min(N - 1)]
}
