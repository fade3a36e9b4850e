//! Helpers for writing short sequences of instructions.
//!
//! Many operations of the IR take several instructions in SPIR-V. The helpers pass a [`Val`], which
//! is an id with its type in the IR, so they can work out result types and constants themselves,
//! for scalars and vectors alike. For example, `if x == 0 { y } else { x }` is
//!
//! ```text
//! let is_zero = self.compare_with(Op::IEqual, x, 0);
//! self.select(is_zero, y, x)
//! ```

use reknit_ir::{Const, Scalar, ScalarKind, Type};
use smallvec::{SmallVec, smallvec};
use spirv::{GlslStd450Op as Glsl, Op as Spv, Word};

use super::{Emitter, import};

/// A value that has been written: its id in SPIR-V, and its type in the IR.
#[derive(Clone, Copy)]
pub(super) struct Val {
    pub id: Word,
    pub ty: Type,
}

impl Val {
    /// The type of its components. It is meant only for scalars and vectors.
    pub fn scalar(self) -> Scalar {
        self.ty.scalar().unwrap_or(Scalar::U32)
    }
}

/// An argument that may be a constant which has not been declared yet. The code for an operation
/// can look at such a constant's bits, and declares it only if it uses the constant as it is.
#[derive(Clone, Copy)]
pub(super) enum Arg {
    Val(Val),
    Const(Const),
}

impl Emitter<'_> {
    /// The value of an argument. This declares a constant.
    pub(super) fn val(&mut self, arg: Arg) -> Val {
        match arg {
            Arg::Val(val) => val,
            Arg::Const(constant) => {
                Val { id: self.constant(constant), ty: self.module.consts.ty(constant) }
            }
        }
    }

    /// The bits of one of an argument's components, if it is a constant.
    pub(super) fn constant_component(&self, arg: Arg, index: u32) -> Option<u64> {
        let Arg::Const(constant) = arg else { return None };
        self.module.consts.component(constant, index)
    }

    /// A constant with these bits in every component.
    pub(super) fn splat(&mut self, ty: Type, bits: u64) -> Val {
        Val { id: self.number(ty, bits & ty.scalar().map_or(0, Scalar::mask)), ty }
    }

    /// Writes any instruction that has a result of type `ty`.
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

    /// Compares each component with the constant that has these bits.
    pub(super) fn compare_with(&mut self, op: Spv, a: Val, bits: u64) -> Val {
        let b = self.splat(a.ty, bits);
        self.raw(op, a.ty.with(Scalar::Bool), &[a.id, b.id])
    }

    pub(super) fn select(&mut self, condition: Val, yes: Val, no: Val) -> Val {
        self.raw(Spv::Select, yes.ty, &[condition.id, yes.id, no.id])
    }

    /// The same bits, with components of type `to`. It writes nothing if they have that type.
    pub(super) fn bitcast(&mut self, val: Val, to: Scalar) -> Val {
        if val.scalar() == to { val } else { self.raw(Spv::Bitcast, val.ty.with(to), &[val.id]) }
    }

    /// An instruction of the set `GLSL.std.450`, which is imported when it is first needed.
    pub(super) fn glsl(&mut self, op: Glsl, ty: Type, args: &[Val]) -> Val {
        let set = *self.ids.glsl.get_or_insert_with(|| {
            let id = self.stream.id();
            self.head.ext_inst_imports.push(import(id, "GLSL.std.450"));
            id
        });
        let operands: SmallVec<[Word; 5]> =
            [set, op as Word].into_iter().chain(args.iter().map(|arg| arg.id)).collect();
        self.raw(Spv::ExtInst, ty, &operands)
    }

    /// Takes a vector apart. A scalar is its own only component.
    pub(super) fn components(&mut self, val: Val) -> SmallVec<[Val; 4]> {
        if val.ty.components() == 1 {
            return smallvec![val];
        }
        let extract = |index| self.raw(Spv::CompositeExtract, val.ty.component(), &[val.id, index]);
        (0..val.ty.components()).map(extract).collect()
    }

    /// Applies an operation on scalars to each component.
    pub(super) fn map_components(
        &mut self,
        val: Val,
        mut apply: impl FnMut(&mut Self, Val) -> Val,
    ) -> Val {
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

    /// The choice for a scalar, which must be of a kind that has one.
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
