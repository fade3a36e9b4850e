//! Operators. SPIR-V leaves division by zero, `MIN / -1` and oversized shifts undefined, and
//! Vulkan the remainder of a negative number, so those get guards unless a constant rules them out.

use reknit_ir::{Inst, Prim, Scalar, Type};
use spirv::{GlslStd450Op as Glsl, Op, Word};

use super::Emitter;
use super::code::{Arg, Val, by_kind};

impl Emitter<'_> {
    /// An operator that takes two arguments.
    pub(super) fn operator(&mut self, prim: Prim, ty: Type, a: Val, b: Arg) -> Val {
        match prim {
            Prim::Div | Prim::Rem if a.scalar().is_int() => self.divide(prim, a, b),
            Prim::Shl | Prim::Shr => self.shift(prim, a, b),
            Prim::And | Prim::Or if a.scalar() == Scalar::Bool => {
                let b = self.val(b);
                self.logical(prim, a, b)
            }
            _ => {
                let b = self.val(b);
                self.raw(opcode(prim, a.scalar()), ty, &[a.id, b.id])
            }
        }
    }

    /// `And` or `Or` of `bool`s. In `x >= 0.0 && sqrt(x) < 2.0` the second may be poison, which
    /// `OpLogicalAnd` would pass on. Also, naga reads that instruction only for scalars.
    pub(super) fn logical(&mut self, prim: Prim, a: Val, b: Val) -> Val {
        if prim == Prim::And { self.select(a, b, a) } else { self.select(a, a, b) }
    }

    /// A division, a shift or a conversion that the optimizer has shown to be defined.
    pub(super) fn unguarded(&mut self, inst: &Inst, args: &[Word]) -> Val {
        let choices = match inst.op {
            reknit_ir::Op::Prim(Prim::Div) => [Op::UDiv, Op::SDiv],
            reknit_ir::Op::Prim(Prim::Rem) => [Op::UMod, Op::SRem],
            reknit_ir::Op::Prim(Prim::Shl) => [Op::ShiftLeftLogical; 2],
            reknit_ir::Op::Prim(Prim::Shr) => [Op::ShiftRightLogical, Op::ShiftRightArithmetic],
            reknit_ir::Op::Convert => [Op::ConvertFToU, Op::ConvertFToS],
            op => unreachable!("{op:?} has no guard"),
        };
        self.raw(by_kind(inst.ty.scalar().unwrap_or(Scalar::U32), choices), inst.ty, args)
    }

    /// Dividing by 1 instead gives the language's results in all the undefined cases.
    fn divide(&mut self, prim: Prim, a: Val, divisor: Arg) -> Val {
        let scalar = a.scalar();
        let is_safe = |bits: u64| bits != 0 && scalar.to_int(bits) != -1;
        let mut b = self.val(divisor);
        if !(0..a.ty.components()).all(|index| self.known(divisor, index).is_some_and(is_safe)) {
            let one = self.splat(a.ty, 1);
            b = if scalar.is_signed() {
                let is_least = self.compare_with(Op::IEqual, a, scalar.wrap(scalar.range().0));
                let is_minus_one = self.compare_with(Op::IEqual, b, u64::MAX);
                let overflows = self.logical(Prim::And, is_least, is_minus_one);
                let is_zero = self.compare_with(Op::IEqual, b, 0);
                let is_undefined = self.logical(Prim::Or, is_zero, overflows);
                self.select(is_undefined, one, b)
            } else {
                self.glsl(Glsl::UMax, a.ty, &[b, one])
            };
        }
        match (prim, scalar.is_signed()) {
            (Prim::Div, false) => self.op(Op::UDiv, a, b),
            (Prim::Div, true) => self.op(Op::SDiv, a, b),
            (_, false) => self.op(Op::UMod, a, b),
            (_, true) => {
                let quotient = self.op(Op::SDiv, a, b);
                let whole = self.op(Op::IMul, quotient, b);
                self.op(Op::ISub, a, whole)
            }
        }
    }

    pub(super) fn shift(&mut self, prim: Prim, a: Val, amount: Arg) -> Val {
        let mask = u64::from(a.scalar().width() - 1);
        let amount = match self.known(amount, 0) {
            Some(bits) if bits <= mask && a.ty == Type::U32 => self.val(amount),
            Some(bits) if (1..a.ty.components()).all(|i| self.known(amount, i) == Some(bits)) => {
                self.splat(a.ty.with(Scalar::U32), bits & mask)
            }
            _ => {
                let amount = self.val(amount);
                self.op_with(Op::BitwiseAnd, amount, mask)
            }
        };
        self.op(opcode(prim, a.scalar()), a, amount)
    }
}

/// The instruction for an operator, for the arguments where SPIR-V defines it.
#[inline]
pub(super) fn opcode(prim: Prim, scalar: Scalar) -> Op {
    let bitwise = |int, logical| if scalar == Scalar::Bool { logical } else { int };
    match prim {
        Prim::Shl => Op::ShiftLeftLogical,
        Prim::Shr => by_kind(scalar, [Op::ShiftRightLogical, Op::ShiftRightArithmetic]),
        Prim::Add => by_kind(scalar, [Op::IAdd, Op::IAdd, Op::FAdd]),
        Prim::Sub => by_kind(scalar, [Op::ISub, Op::ISub, Op::FSub]),
        Prim::Mul => by_kind(scalar, [Op::IMul, Op::IMul, Op::FMul]),
        Prim::Neg => by_kind(scalar, [Op::SNegate, Op::SNegate, Op::FNegate]),
        Prim::Div => Op::FDiv,
        Prim::Rem => Op::FRem,
        Prim::Scale => Op::VectorTimesScalar,
        Prim::And => bitwise(Op::BitwiseAnd, Op::LogicalAnd),
        Prim::Or => bitwise(Op::BitwiseOr, Op::LogicalOr),
        Prim::Xor => bitwise(Op::BitwiseXor, Op::LogicalNotEqual),
        Prim::Not => bitwise(Op::Not, Op::LogicalNot),
        Prim::Eq => by_kind(scalar, [Op::IEqual, Op::IEqual, Op::FOrdEqual, Op::LogicalEqual]),
        Prim::Ne => {
            by_kind(scalar, [Op::INotEqual, Op::INotEqual, Op::FUnordNotEqual, Op::LogicalNotEqual])
        }
        Prim::Lt => by_kind(scalar, [Op::ULessThan, Op::SLessThan, Op::FOrdLessThan]),
        Prim::Le => {
            by_kind(scalar, [Op::ULessThanEqual, Op::SLessThanEqual, Op::FOrdLessThanEqual])
        }
        Prim::Gt => by_kind(scalar, [Op::UGreaterThan, Op::SGreaterThan, Op::FOrdGreaterThan]),
        Prim::Ge => by_kind(
            scalar,
            [Op::UGreaterThanEqual, Op::SGreaterThanEqual, Op::FOrdGreaterThanEqual],
        ),
        _ => unreachable!("{prim:?} is no operator"),
    }
}
