//! The maths built-ins. Most are one instruction of GLSL.std.450.

use reknit_ir::{Prim, Scalar, Type, eval};
use spirv::{Decoration, GlslStd450Op as Glsl, Op, Word};

use super::Emitter;
use super::code::{Arg, Val, by_kind};

impl Emitter<'_> {
    pub(super) fn maths(&mut self, prim: Prim, ty: Type, args: &[Val]) -> Val {
        let (a, scalar) = (args[0], args[0].scalar());
        let op = match prim {
            Prim::Abs if scalar == scalar.unsigned() => return a,
            Prim::Any | Prim::All if a.ty.components() == 1 => return a,
            Prim::Any => return self.raw(Op::Any, ty, &[a.id]),
            Prim::All => return self.raw(Op::All, ty, &[a.id]),
            Prim::Select => return self.select(args[2], args[1], a),
            Prim::Dot if scalar.is_float() => return self.raw(Op::Dot, ty, &[a.id, args[1].id]),
            Prim::Dot => {
                let products = self.op(Op::IMul, a, args[1]);
                let parts = self.components(products);
                return parts[1..].iter().fold(parts[0], |sum, &part| self.op(Op::IAdd, sum, part));
            }
            Prim::Round if scalar == Scalar::F64 => return self.round_wide(a),
            Prim::Tanh => return self.tanh(a),
            Prim::IsNan => return self.is_nan(a),
            Prim::ToBits => return self.float_to_bits(a),
            Prim::RotateLeft | Prim::RotateRight => return self.rotate(prim, a, args[1]),
            Prim::CountOnes | Prim::LeadingZeros | Prim::TrailingZeros | Prim::ReverseBits => {
                let result = self.bits(prim, a);
                return self.bitcast(result, ty.scalar().unwrap_or(scalar));
            }
            Prim::Abs => by_kind(scalar, [Glsl::SAbs, Glsl::SAbs, Glsl::FAbs]),
            Prim::Sign => by_kind(scalar, [Glsl::SSign, Glsl::SSign, Glsl::FSign]),
            Prim::Min => by_kind(scalar, [Glsl::UMin, Glsl::SMin, Glsl::FMin]),
            Prim::Max => by_kind(scalar, [Glsl::UMax, Glsl::SMax, Glsl::FMax]),
            Prim::Clamp => by_kind(scalar, [Glsl::UClamp, Glsl::SClamp, Glsl::FClamp]),
            Prim::Floor => Glsl::Floor,
            Prim::Ceil => Glsl::Ceil,
            Prim::Round => Glsl::RoundEven,
            Prim::Trunc => Glsl::Trunc,
            Prim::Fract => Glsl::Fract,
            Prim::Sqrt => Glsl::Sqrt,
            Prim::InverseSqrt => Glsl::InverseSqrt,
            Prim::Exp => Glsl::Exp,
            Prim::Exp2 => Glsl::Exp2,
            Prim::Log => Glsl::Log,
            Prim::Log2 => Glsl::Log2,
            Prim::Sin => Glsl::Sin,
            Prim::Cos => Glsl::Cos,
            Prim::Tan => Glsl::Tan,
            Prim::Asin => Glsl::Asin,
            Prim::Acos => Glsl::Acos,
            Prim::Atan => Glsl::Atan,
            Prim::Pow => Glsl::Pow,
            Prim::Atan2 => Glsl::Atan2,
            Prim::Fma => Glsl::Fma,
            Prim::Mix => Glsl::FMix,
            Prim::Cross => Glsl::Cross,
            Prim::Length => Glsl::Length,
            Prim::Distance => Glsl::Distance,
            Prim::Normalize => Glsl::Normalize,
            _ => unreachable!("{prim:?} is not maths"),
        };
        self.glsl(op, ty, args)
    }

    /// Forbids a driver to fuse an instruction with another, or to reorder it.
    pub(super) fn keep_apart(&mut self, id: Word) {
        self.decorate(id, None, Decoration::NoContraction, None);
    }

    /// A precise `cross` or `mix`, but for the mark on its last step. Within one instruction, a
    /// driver may use any formula.
    pub(super) fn formula(&mut self, args: &[Val]) -> Val {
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
        let to_even = self.logical(Prim::And, tie, is_odd);
        let up = self.logical(Prim::Or, over, to_even);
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
            return self.maths(Prim::Clamp, x.ty, &[x, low, high]);
        }
        let raised = self.maths(Prim::Max, x.ty, &[x, low]);
        self.maths(Prim::Min, x.ty, &[raised, high])
    }
}
