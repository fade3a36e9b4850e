//! Bit counts, reversal and rotation. Vulkan has the first two for 32 bits only.

use reknit_ir::Scalar;
use reknit_ir::prim::{Maths, Operator};
use spirv::{GlslStd450Op as Glsl, Op};

use super::Emitter;
use super::code::{Arg, Val};

impl Emitter<'_> {
    /// The result is unsigned.
    pub(super) fn bits(&mut self, function: Maths, x: Val) -> Val {
        let x = self.bitcast(x, x.scalar().unsigned());
        if x.scalar() == Scalar::U64 {
            return self.bits_by_halves(function, x);
        }
        // Both searches give -1 for 0.
        match function {
            Maths::CountOnes => self.raw(Op::BitCount, x.ty, &[x.id]),
            Maths::ReverseBits => self.raw(Op::BitReverse, x.ty, &[x.id]),
            Maths::LeadingZeros => {
                let (top, highest) = (self.splat(x.ty, 31), self.glsl(Glsl::FindUMsb, x.ty, &[x]));
                self.op(Op::ISub, top, highest)
            }
            Maths::TrailingZeros => {
                let args = [self.glsl(Glsl::FindILsb, x.ty, &[x]), self.splat(x.ty, 32)];
                self.glsl(Glsl::UMin, x.ty, &args)
            }
            _ => unreachable!("{function:?} neither counts nor reverses bits"),
        }
    }

    fn bits_by_halves(&mut self, function: Maths, x: Val) -> Val {
        let halves = [x, self.op_with(Op::ShiftRightLogical, x, 32)];
        let [low, high] = halves.map(|half| {
            let half = self.convert(half, x.ty.with(Scalar::U32));
            self.bits(function, half)
        });
        match function {
            Maths::CountOnes => self.op(Op::IAdd, low, high),
            Maths::ReverseBits => {
                let [top, bottom] = [low, high].map(|half| self.convert(half, x.ty));
                let top = self.op_with(Op::ShiftLeftLogical, top, 32);
                self.op(Op::BitwiseOr, top, bottom)
            }
            _ => {
                let [first, second] =
                    if function == Maths::LeadingZeros { [high, low] } else { [low, high] };
                let (is_empty, both) =
                    (self.compare_with(Op::IEqual, first, 32), self.op(Op::IAdd, first, second));
                self.select(is_empty, both, first)
            }
        }
    }

    pub(super) fn rotate(&mut self, function: Maths, x: Val, amount: Val) -> Val {
        let bits = self.bitcast(x, x.scalar().unsigned());
        let zero = self.splat(amount.ty, 0);
        let rest = self.op(Op::ISub, zero, amount);
        let [left, right] =
            if function == Maths::RotateLeft { [amount, rest] } else { [rest, amount] };
        let (high, low) = (
            self.shift(Operator::Shl, bits, Arg::Val(left)),
            self.shift(Operator::Shr, bits, Arg::Val(right)),
        );
        let rotated = self.op(Op::BitwiseOr, high, low);
        self.bitcast(rotated, x.scalar())
    }
}
