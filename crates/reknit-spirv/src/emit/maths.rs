//! The maths built-ins. Most are one instruction of GLSL.std.450.

use reknit_ir::prim::{Maths, Operator};
use reknit_ir::{Prim, Scalar, ScalarKind, Type, eval};
use reknit_passes::Workaround;
use spirv::{Decoration, GlslStd450Op as Glsl, Op, Word};

use super::Emitter;
use super::code::{Arg, ByKind, Val};

impl Emitter<'_> {
    pub(super) fn maths(&mut self, function: Maths, ty: Type, args: &[Val]) -> Val {
        let (a, scalar) = (args[0], args[0].scalar());
        let op = match function {
            Maths::Abs if scalar.kind() == ScalarKind::Unsigned => return a,
            Maths::Any | Maths::All if a.ty.components() == 1 => return a,
            Maths::Any => return self.raw(Op::Any, ty, &[a.id]),
            Maths::All => return self.raw(Op::All, ty, &[a.id]),
            Maths::Select => return self.select(args[2], args[1], a),
            Maths::Dot if scalar.is_float() => return self.raw(Op::Dot, ty, &[a.id, args[1].id]),
            Maths::Dot => {
                let products = self.op(Op::IMul, a, args[1]);
                let parts = self.components(products);
                return parts[1..].iter().fold(parts[0], |sum, &part| self.op(Op::IAdd, sum, part));
            }
            Maths::Round if scalar == Scalar::F64 && self.has(Workaround::RoundF64) => {
                return self.round_wide(a);
            }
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
    pub(super) fn keep_apart(&mut self, id: Word) {
        self.decorate(id, None, Decoration::NoContraction, None);
    }

    /// A precise `cross` or `mix`, but for the mark on its last step. Within one instruction, a
    /// driver may use any formula.
    pub(super) fn spelt_out(&mut self, args: &[Val]) -> Val {
        let (last, factors) = if let [a, b, t] = *args {
            let one = self.splat(t.ty, t.scalar().round(1.0));
            let rest = self.op(Op::FSub, one, t);
            self.keep_apart(rest.id);
            (Op::FAdd, [(a, rest), (b, t)])
        } else {
            let mut turn = |v: Val, by: Word| {
                self.raw(Op::VectorShuffle, v.ty, &[v.id, v.id, by, (by + 1) % 3, (by + 2) % 3])
            };
            (Op::FSub, [1, 2].map(|by| (turn(args[0], by), turn(args[1], 3 - by))))
        };
        let [left, right] = factors.map(|(a, b)| self.op(Op::FMul, a, b));
        self.keep_apart(left.id);
        self.keep_apart(right.id);
        self.op(last, left, right)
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
    fn round_wide(&mut self, x: Val) -> Val {
        let [half, one] = [0.5, 1.0].map(f64::to_bits);
        let below = self.glsl(Glsl::Floor, x.ty, &[x]);
        let (above, rest) = (self.op_with(Op::FAdd, below, one), self.op(Op::FSub, x, below));
        let halved = self.op_with(Op::FMul, below, half);
        let parity = self.glsl(Glsl::Fract, x.ty, &[halved]);
        let is_odd = self.compare_with(Op::FOrdEqual, parity, half);
        let [over, tie] =
            [Op::FOrdGreaterThan, Op::FOrdEqual].map(|op| self.compare_with(op, rest, half));
        let to_even = self.logical(Operator::And, tie, is_odd);
        let up = self.logical(Operator::Or, over, to_even);
        self.select(up, above, below)
    }

    /// GLSL's clamp is undefined if the bounds cross, so it serves only where they cannot.
    pub(super) fn clamp(&mut self, args: &[Arg]) -> Val {
        let [x, low, high] = [0, 1, 2].map(|index| self.val(args[index]));
        let in_order = |index| {
            let (low, high) = (self.known(args[1], index)?, self.known(args[2], index)?);
            eval::component(Prim::Le, x.scalar(), low, high, 0)
        };
        if (0..x.ty.components()).all(|index| in_order(index) == Some(1)) {
            return self.maths(Maths::Clamp, x.ty, &[x, low, high]);
        }
        let raised = self.maths(Maths::Max, x.ty, &[x, low]);
        self.maths(Maths::Min, x.ty, &[raised, high])
    }
}
