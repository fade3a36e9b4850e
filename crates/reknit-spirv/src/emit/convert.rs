//! Writes conversions between numbers, and between floats and their bits.
//!
//! Drivers may assume that floats are finite. So whatever must hold for infinities and NaNs is
//! decided on the bits, with integer comparisons. Without the sign, the bits of floats are in the
//! order of their values, and those of the NaNs come after infinity.

use reknit_ir::{Scalar, Type};
use reknit_passes::Workaround;
use spirv::Op;

use super::Emitter;
use super::code::{ByKind, Val};

impl Emitter<'_> {
    /// `x as ty`, for a scalar or a vector.
    pub(super) fn convert(&mut self, x: Val, ty: Type) -> Val {
        let from = x.scalar();
        let to = ty.scalar().unwrap_or(Scalar::U32);
        if from == to {
            x
        } else if from == Scalar::Bool {
            let [one, zero] = [1, 0].map(|number| self.splat(ty, to.number(number)));
            self.select(x, one, zero)
        } else if to.is_float() {
            let op = ByKind::ordered(Op::ConvertUToF, Op::ConvertSToF, Op::FConvert).of(from);
            self.raw(op, ty, &[x.id])
        } else if from.is_float() {
            self.saturate(x, ty)
        } else if from.width() == to.width() {
            self.bitcast(x, to)
        } else if from == Scalar::I32
            && to.width() == 64
            && self.usage.orders_i64
            && self.has(Workaround::SignExtension)
        {
            let wide = self.extend_sign_by_shifts(x);
            self.bitcast(wide, to)
        } else {
            // The width changes first, with the sign that the value has.
            let op = ByKind::integer(Op::UConvert, Op::SConvert).of(from);
            let resized = Scalar::with(from.kind(), to.width()).expect("each width has both signs");
            let resized = self.raw(op, ty.with(resized), &[x.id]);
            self.bitcast(resized, to)
        }
    }

    /// Widens an `i32` without `OpSConvert`. lavapipe 22.3 orders that instruction's result wrongly
    /// against a constant: `(x as i64) < 0` is false for -5. The optimizer turns the plain cases
    /// into comparisons of `i32`s, but the driver finds further constants in overrides and by
    /// inlining. So a module that orders any `i64`s has no such instruction at all.
    fn extend_sign_by_shifts(&mut self, x: Val) -> Val {
        let bits = self.bitcast(x, Scalar::U32);
        let low = self.raw(Op::UConvert, x.ty.with(Scalar::U64), &[bits.id]);
        let amount = self.splat(bits.ty, 32);
        let high = self.op(Op::ShiftLeftLogical, low, amount);
        let signed = self.bitcast(high, Scalar::I64);
        self.op(Op::ShiftRightArithmetic, signed, amount)
    }

    /// Converts a float to an integer. A value out of range gives the nearer end of the range, and
    /// a NaN gives 0. SPIR-V leaves those undefined, so they must not even reach its instruction.
    fn saturate(&mut self, x: Val, ty: Type) -> Val {
        let x = self.widen_half(x);
        let from = x.scalar();
        let to = ty.scalar().unwrap_or(Scalar::U32);
        let (least, most) = to.range();
        // The bits of the first float that is too large, and of infinity.
        let [limit, infinity] = [(most + 1) as f64, f64::INFINITY].map(|value| from.round(value));
        let bits = self.float_to_bits(x);
        // For an unsigned result the sign stays. The bits of negative floats then lie above those
        // of the NaNs, so they give 0 as the NaNs do.
        let size = if to.is_signed() {
            self.op_with(Op::BitwiseAnd, bits, from.mask() >> 1)
        } else {
            bits
        };
        let fits = self.compare_with(Op::ULessThan, size, limit);
        let zero = self.splat(x.ty, 0);
        let safe = self.select(fits, x, zero);
        let converted =
            self.raw(ByKind::integer(Op::ConvertFToU, Op::ConvertFToS).of(to), ty, &[safe.id]);
        // One unsigned comparison tests `limit <= size && size <= infinity`.
        let excess = self.op_with(Op::ISub, size, limit);
        let overflows = self.compare_with(Op::ULessThanEqual, excess, infinity - limit);
        let mut end = self.splat(ty, to.wrap(most));
        if to.is_signed() {
            let is_negative = self.compare_with(Op::UGreaterThan, bits, from.mask() >> 1);
            let least = self.splat(ty, to.wrap(least));
            end = self.select(is_negative, least, end);
        }
        self.select(overflows, end, converted)
    }

    /// Turns an `f16` into the `f32` of the same value, since naga 29 and 30 cannot take the bits
    /// of an `f16`. Any other value stays as it is.
    fn widen_half(&mut self, x: Val) -> Val {
        if x.scalar() == Scalar::F16 && self.has(Workaround::NagaHalves) {
            self.convert(x, x.ty.with(Scalar::F32))
        } else {
            x
        }
    }

    pub(super) fn is_nan(&mut self, x: Val) -> Val {
        let x = self.widen_half(x);
        let bits = self.float_to_bits(x);
        let size = self.op_with(Op::BitwiseAnd, bits, x.scalar().mask() >> 1);
        self.compare_with(Op::UGreaterThan, size, x.scalar().round(f64::INFINITY))
    }

    /// The bits of a float. A 16-bit integer would need a feature of its own, so an `f16` is paired with
    /// a zero, and the pair is cast to a `u32`.
    pub(super) fn float_to_bits(&mut self, x: Val) -> Val {
        if x.scalar() != Scalar::F16 {
            return self.bitcast(x, x.scalar().unsigned());
        }
        self.map_components(x, |this, half| {
            let zero = this.splat(half.ty, 0);
            let pair =
                this.raw(Op::CompositeConstruct, Type::of(Scalar::F16, 2), &[half.id, zero.id]);
            this.raw(Op::Bitcast, Type::U32, &[pair.id])
        })
    }

    /// The float of type `ty` with these bits. An `f16` is the low half of a `u32`.
    pub(super) fn float_from_bits(&mut self, bits: Val, ty: Type) -> Val {
        if ty.scalar() != Some(Scalar::F16) {
            return self.raw(Op::Bitcast, ty, &[bits.id]);
        }
        self.map_components(bits, |this, word| {
            let pair = this.raw(Op::Bitcast, Type::of(Scalar::F16, 2), &[word.id]);
            this.raw(Op::CompositeExtract, Scalar::F16.into(), &[pair.id, 0])
        })
    }
}
