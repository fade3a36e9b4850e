//! Writes the maths built-ins.
//!
//! Most are one instruction of the set `GLSL.std.450`. The others take a short sequence, because
//! that set lacks them, or defines less than the language does, or a driver gets them wrong.

use reknit_ir::prim::{Maths, Operator};
use reknit_ir::{Prim, Scalar, ScalarKind, Type, eval};
use reknit_passes::Workaround;
use spirv::{Decoration, GlslStd450Op as Glsl, Op, Word};

use super::Emitter;
use super::code::{Arg, ByKind, Val};

impl Emitter<'_> {
    /// Writes a maths function whose result has the type `ty`.
    pub(super) fn maths(&mut self, function: Maths, ty: Type, args: &[Val]) -> Val {
        let a = args[0];
        let scalar = a.scalar();
        let op = match function {
            Maths::Abs if scalar.kind() == ScalarKind::Unsigned => return a,
            Maths::Any | Maths::All if a.ty.components() == 1 => return a,
            Maths::Any => return self.raw(Op::Any, ty, &[a.id]),
            Maths::All => return self.raw(Op::All, ty, &[a.id]),
            Maths::Select => return self.select(args[2], args[1], a),
            Maths::Dot if scalar.is_float() => return self.raw(Op::Dot, ty, &[a.id, args[1].id]),
            // `OpDot` takes only floats.
            Maths::Dot => {
                let products = self.op(Op::IMul, a, args[1]);
                let parts = self.components(products);
                let mut sum = parts[0];
                for &part in &parts[1..] {
                    sum = self.op(Op::IAdd, sum, part);
                }
                return sum;
            }
            Maths::Round if scalar == Scalar::F64 && self.has(Workaround::RoundF64) => {
                return self.round_f64(a);
            }
            Maths::MulHigh => return self.mul_high(a, args[1]),
            Maths::Dot4Packed => return self.dot4_packed(a, args[1]),
            Maths::PackHalves => Glsl::PackHalf2x16,
            Maths::UnpackHalves => Glsl::UnpackHalf2x16,
            Maths::Tanh => return self.tanh(a),
            Maths::IsNan => return self.is_nan(a),
            Maths::ToBits => return self.float_to_bits(a),
            Maths::RotateLeft | Maths::RotateRight => return self.rotate(function, a, args[1]),
            Maths::CountOnes | Maths::LeadingZeros | Maths::TrailingZeros | Maths::ReverseBits => {
                let result = self.bits(function, a);
                return self.bitcast(result, ty.scalar().unwrap_or(scalar));
            }
            Maths::Abs => ByKind::number(Glsl::SAbs, Glsl::FAbs).of(scalar),
            Maths::Sign => ByKind::number(Glsl::SSign, Glsl::FSign).of(scalar),
            Maths::Min => ByKind::ordered(Glsl::UMin, Glsl::SMin, Glsl::FMin).of(scalar),
            Maths::Max => ByKind::ordered(Glsl::UMax, Glsl::SMax, Glsl::FMax).of(scalar),
            Maths::Clamp => ByKind::ordered(Glsl::UClamp, Glsl::SClamp, Glsl::FClamp).of(scalar),
            Maths::Floor => Glsl::Floor,
            Maths::Ceil => Glsl::Ceil,
            Maths::Round => Glsl::RoundEven,
            Maths::Trunc => Glsl::Trunc,
            Maths::Fract => Glsl::Fract,
            Maths::Sqrt => Glsl::Sqrt,
            Maths::InverseSqrt => Glsl::InverseSqrt,
            Maths::Exp => Glsl::Exp,
            Maths::Exp2 => Glsl::Exp2,
            Maths::Log => Glsl::Log,
            Maths::Log2 => Glsl::Log2,
            Maths::Sin => Glsl::Sin,
            Maths::Cos => Glsl::Cos,
            Maths::Tan => Glsl::Tan,
            Maths::Asin => Glsl::Asin,
            Maths::Acos => Glsl::Acos,
            Maths::Atan => Glsl::Atan,
            Maths::Pow => Glsl::Pow,
            Maths::Atan2 => Glsl::Atan2,
            Maths::Fma => Glsl::Fma,
            Maths::Mix => Glsl::FMix,
            Maths::Cross => Glsl::Cross,
            Maths::Length => Glsl::Length,
            Maths::Distance => Glsl::Distance,
            Maths::Normalize => Glsl::Normalize,
        };
        self.glsl(op, ty, args)
    }

    /// Forbids a driver to fuse an instruction with another, or to reorder it.
    pub(super) fn forbid_contraction(&mut self, id: Word) {
        self.decorate(id, None, Decoration::NoContraction, None);
    }

    /// `a * (1 - t) + b * t`. Contraction is forbidden for each step but the last, which is left to
    /// the caller.
    pub(super) fn precise_mix(&mut self, a: Val, b: Val, t: Val) -> Val {
        let one = self.splat(t.ty, t.scalar().round(1.0));
        let rest = self.op(Op::FSub, one, t);
        self.forbid_contraction(rest.id);
        let left = self.precise_product(a, rest);
        let right = self.precise_product(b, t);
        self.op(Op::FAdd, left, right)
    }

    /// `a.yzx * b.zxy - a.zxy * b.yzx`. Here too the last step is left to the caller to decorate.
    pub(super) fn precise_cross(&mut self, a: Val, b: Val) -> Val {
        let mut swizzle = |vector: Val, [x, y, z]: [Word; 3]| {
            self.raw(Op::VectorShuffle, vector.ty, &[vector.id, vector.id, x, y, z])
        };
        let a_yzx = swizzle(a, [1, 2, 0]);
        let b_zxy = swizzle(b, [2, 0, 1]);
        let a_zxy = swizzle(a, [2, 0, 1]);
        let b_yzx = swizzle(b, [1, 2, 0]);
        let left = self.precise_product(a_yzx, b_zxy);
        let right = self.precise_product(a_zxy, b_yzx);
        self.op(Op::FSub, left, right)
    }

    fn precise_product(&mut self, a: Val, b: Val) -> Val {
        let product = self.op(Op::FMul, a, b);
        self.forbid_contraction(product.id);
        product
    }

    /// Vulkan lets a driver compute `Tanh` as a quotient of exponentials. For a large argument both
    /// overflow, and the result is NaN. So from where the true result rounds to ±1, that is chosen.
    fn tanh(&mut self, x: Val) -> Val {
        let limit = if x.scalar() == Scalar::F16 { 4.625 } else { 9.25 };
        let size = self.glsl(Glsl::FAbs, x.ty, &[x]);
        let is_large = self.compare_with(Op::FOrdGreaterThan, size, x.scalar().round(limit));
        let sign = self.glsl(Glsl::FSign, x.ty, &[x]);
        let computed = self.glsl(Glsl::Tanh, x.ty, &[x]);
        self.select(is_large, sign, computed)
    }

    /// Rounds an `f64` by way of `Floor`: on lavapipe 22.3, `RoundEven` of 1.5 is 1.
    fn round_f64(&mut self, x: Val) -> Val {
        let [half, one] = [0.5, 1.0].map(f64::to_bits);
        let below = self.glsl(Glsl::Floor, x.ty, &[x]);
        let above = self.op_with(Op::FAdd, below, one);
        let rest = self.op(Op::FSub, x, below);
        // A tie goes up if the integer below is odd, that is, if half of it has a fraction.
        let halved = self.op_with(Op::FMul, below, half);
        let parity = self.glsl(Glsl::Fract, x.ty, &[halved]);
        let is_odd = self.compare_with(Op::FOrdEqual, parity, half);
        let [over, tie] =
            [Op::FOrdGreaterThan, Op::FOrdEqual].map(|op| self.compare_with(op, rest, half));
        let to_even = self.logical(Operator::And, tie, is_odd);
        let up = self.logical(Operator::Or, over, to_even);
        self.select(up, above, below)
    }

    /// GLSL's clamp is undefined if the bounds cross, so it is used only for constant bounds that
    /// are in order. Any other clamp is `min(max(x, low), high)`.
    pub(super) fn clamp(&mut self, args: &[Arg]) -> Val {
        let [x, low, high] = [0, 1, 2].map(|index| self.val(args[index]));
        let in_order = |index| {
            let (low, high) = (
                self.constant_component(args[1], index)?,
                self.constant_component(args[2], index)?,
            );
            eval::component(Prim::Le, x.scalar(), low, high, 0)
        };
        if (0..x.ty.components()).all(|index| in_order(index) == Some(1)) {
            return self.maths(Maths::Clamp, x.ty, &[x, low, high]);
        }
        let raised = self.maths(Maths::Max, x.ty, &[x, low]);
        self.maths(Maths::Min, x.ty, &[raised, high])
    }
}
