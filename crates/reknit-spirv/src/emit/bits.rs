//! Counts, reverses and rotates the bits of an integer.
//!
//! Vulkan counts and reverses only 32-bit integers, so a 64-bit one is taken in two halves. SPIR-V
//! has no rotation, so that is made of two shifts.

use reknit_ir::Scalar;
use reknit_ir::prim::{Maths, Operator};
use spirv::{GlslStd450Op as Glsl, Op};

use super::Emitter;
use super::code::{Arg, Val};

impl Emitter<'_> {
    /// One of the bit counts, or `reverse_bits`. The result is unsigned.
    pub(super) fn bits(&mut self, function: Maths, x: Val) -> Val {
        let x = self.bitcast(x, x.scalar().unsigned());
        if x.scalar() == Scalar::U64 {
            return self.bits_by_halves(function, x);
        }
        // Both searches give -1 for 0, where both counts must be 32. That is `31 - -1`, and also
        // the unsigned minimum of -1 and 32.
        match function {
            Maths::CountOnes => self.raw(Op::BitCount, x.ty, &[x.id]),
            Maths::ReverseBits => self.raw(Op::BitReverse, x.ty, &[x.id]),
            Maths::LeadingZeros => {
                let top = self.splat(x.ty, 31);
                let highest = self.glsl(Glsl::FindUMsb, x.ty, &[x]);
                self.op(Op::ISub, top, highest)
            }
            Maths::TrailingZeros => {
                let args = [self.glsl(Glsl::FindILsb, x.ty, &[x]), self.splat(x.ty, 32)];
                self.glsl(Glsl::UMin, x.ty, &args)
            }
            _ => unreachable!("{function:?} neither counts nor reverses bits"),
        }
    }

    /// The same for a `u64`, from the results for its two halves.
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
                // The zeros of the second half count only if the first half has no bit set.
                let [first, second] =
                    if function == Maths::LeadingZeros { [high, low] } else { [low, high] };
                let is_empty = self.compare_with(Op::IEqual, first, 32);
                let both = self.op(Op::IAdd, first, second);
                self.select(is_empty, both, first)
            }
        }
    }

    /// A rotation to the left is `x << n | x >> -n`, since a shift takes its amount modulo the
    /// width.
    pub(super) fn rotate(&mut self, function: Maths, x: Val, amount: Val) -> Val {
        let bits = self.bitcast(x, x.scalar().unsigned());
        let zero = self.splat(amount.ty, 0);
        let rest = self.op(Op::ISub, zero, amount);
        let [left, right] =
            if function == Maths::RotateLeft { [amount, rest] } else { [rest, amount] };
        let high = self.shift(Operator::Shl, bits, Arg::Val(left));
        let low = self.shift(Operator::Shr, bits, Arg::Val(right));
        let rotated = self.op(Op::BitwiseOr, high, low);
        self.bitcast(rotated, x.scalar())
    }
}
