//! Writes operators.
//!
//! The language defines each operator for all arguments. SPIR-V leaves division by zero, `MIN / -1`
//! and oversized shifts undefined, and Vulkan does the same with the remainder of a negative
//! number. Those operators get guards, unless a constant argument rules the case out. An unsigned
//! `a / b`, for example, is written as `a / max(b, 1)`.

use reknit_ir::prim::Operator;
use reknit_ir::{Scalar, Type};
use spirv::{GlslStd450Op as Glsl, Op};

use super::Emitter;
use super::code::{Arg, ByKind, Val};

impl Emitter<'_> {
    /// An operator that takes two arguments.
    pub(super) fn operator(&mut self, operator: Operator, ty: Type, a: Val, b: Arg) -> Val {
        match operator {
            Operator::Div | Operator::Rem if a.scalar().is_int() => self.divide(operator, a, b),
            Operator::Shl | Operator::Shr => self.shift(operator, a, b),
            Operator::And | Operator::Or if a.scalar() == Scalar::Bool => {
                let b = self.val(b);
                self.logical(operator, a, b)
            }
            _ => {
                let b = self.val(b);
                self.raw(opcode(operator, a.scalar()), ty, &[a.id, b.id])
            }
        }
    }

    /// `And` or `Or` of `bool`s. In `x >= 0.0 && sqrt(x) < 2.0` the second may be poison, which
    /// `OpLogicalAnd` would pass on. Also, naga reads that instruction only for scalars.
    pub(super) fn logical(&mut self, operator: Operator, a: Val, b: Val) -> Val {
        if operator == Operator::And { self.select(a, b, a) } else { self.select(a, a, b) }
    }

    /// The quotient or the remainder of integers. Where SPIR-V leaves the division undefined,
    /// dividing by 1 instead gives the language's results.
    fn divide(&mut self, operator: Operator, a: Val, divisor: Arg) -> Val {
        let scalar = a.scalar();
        let is_safe = |bits: u64| bits != 0 && scalar.to_int(bits) != -1;
        let mut b = self.val(divisor);
        if !(0..a.ty.components())
            .all(|index| self.constant_component(divisor, index).is_some_and(is_safe))
        {
            let one = self.splat(a.ty, 1);
            b = if scalar.is_signed() {
                let (least, _) = scalar.range();
                let is_least = self.compare_with(Op::IEqual, a, scalar.wrap(least));
                let is_minus_one = self.compare_with(Op::IEqual, b, u64::MAX);
                let overflows = self.logical(Operator::And, is_least, is_minus_one);
                let is_zero = self.compare_with(Op::IEqual, b, 0);
                let is_undefined = self.logical(Operator::Or, is_zero, overflows);
                self.select(is_undefined, one, b)
            } else {
                self.glsl(Glsl::UMax, a.ty, &[b, one])
            };
        }
        if operator == Operator::Div || !scalar.is_signed() {
            return self.op(opcode(operator, scalar), a, b);
        }
        // The dividend may be negative, so the remainder comes from the quotient.
        let quotient = self.op(Op::SDiv, a, b);
        let whole = self.op(Op::IMul, quotient, b);
        self.op(Op::ISub, a, whole)
    }

    /// A shift, whose amount is taken modulo the width. A constant amount is reduced here if all
    /// its components are the same.
    pub(super) fn shift(&mut self, operator: Operator, a: Val, amount: Arg) -> Val {
        let mask = u64::from(a.scalar().width() - 1);
        let amount = match self.constant_component(amount, 0) {
            Some(bits) if bits <= mask && a.ty == Type::U32 => self.val(amount),
            Some(bits)
                if (1..a.ty.components())
                    .all(|i| self.constant_component(amount, i) == Some(bits)) =>
            {
                self.splat(a.ty.with(Scalar::U32), bits & mask)
            }
            _ => {
                let amount = self.val(amount);
                self.op_with(Op::BitwiseAnd, amount, mask)
            }
        };
        self.op(opcode(operator, a.scalar()), a, amount)
    }
}

/// The instruction for an operator, for the arguments where SPIR-V defines it.
pub(super) fn opcode(operator: Operator, scalar: Scalar) -> Op {
    let choices = match operator {
        Operator::Add => ByKind::number(Op::IAdd, Op::FAdd),
        Operator::Sub => ByKind::number(Op::ISub, Op::FSub),
        Operator::Mul => ByKind::number(Op::IMul, Op::FMul),
        Operator::Div => ByKind::ordered(Op::UDiv, Op::SDiv, Op::FDiv),
        Operator::Rem => ByKind::ordered(Op::UMod, Op::SRem, Op::FRem),
        Operator::Neg => ByKind::number(Op::SNegate, Op::FNegate),
        Operator::Scale => return Op::VectorTimesScalar,
        Operator::And => ByKind::bits(Op::BitwiseAnd, Op::LogicalAnd),
        Operator::Or => ByKind::bits(Op::BitwiseOr, Op::LogicalOr),
        Operator::Xor => ByKind::bits(Op::BitwiseXor, Op::LogicalNotEqual),
        Operator::Not => ByKind::bits(Op::Not, Op::LogicalNot),
        Operator::Shl => return Op::ShiftLeftLogical,
        Operator::Shr => ByKind::integer(Op::ShiftRightLogical, Op::ShiftRightArithmetic),
        Operator::Eq => ByKind::any(Op::IEqual, Op::FOrdEqual, Op::LogicalEqual),
        Operator::Ne => ByKind::any(Op::INotEqual, Op::FUnordNotEqual, Op::LogicalNotEqual),
        Operator::Lt => ByKind::ordered(Op::ULessThan, Op::SLessThan, Op::FOrdLessThan),
        Operator::Le => {
            ByKind::ordered(Op::ULessThanEqual, Op::SLessThanEqual, Op::FOrdLessThanEqual)
        }
        Operator::Gt => ByKind::ordered(Op::UGreaterThan, Op::SGreaterThan, Op::FOrdGreaterThan),
        Operator::Ge => {
            ByKind::ordered(Op::UGreaterThanEqual, Op::SGreaterThanEqual, Op::FOrdGreaterThanEqual)
        }
    };
    choices.of(scalar)
}
