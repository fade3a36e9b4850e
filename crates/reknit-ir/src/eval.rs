//! Computes the results of the pure operations. Constant folding and the interpreter both use this
//! file, so they cannot disagree.
//!
//! Results do not depend on the machine: floats are computed in `f64` with `libm`, and rounded.

use crate::prim::{Family, Maths, Operator};
use crate::{Op, Prim, Scalar, ScalarKind, Type};

/// The bits of a scalar, or of each component of a vector.
pub type Components = [u64; 4];

/// The result, of type `result`, of an operator, a maths function or a conversion whose first
/// argument has type `first`. `None` for any other operation.
pub fn pure(op: Op, first: Type, result: Type, args: &[Components]) -> Option<Components> {
    let scalar = first.scalar()?;
    let to = result.scalar()?;
    let vectors = Vectors { scalar, len: first.components() as usize };
    // No operation has more than three arguments, and those that it lacks read as zero.
    let [a, b, c] = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or_default());
    match op {
        Op::Convert => Some(vectors.each(|i| convert(scalar, to, a[i]))),
        Op::FromBits => Some(vectors.each(|i| a[i] & to.mask())),
        Op::Bitcast => Some(vectors.bitcast(a, to)),
        Op::Uniform => Some(a),
        Op::Prim(prim) if prim.acts_by_component() => {
            let mut out = [0; 4];
            for i in 0..vectors.len {
                out[i] = component(prim, scalar, a[i], b[i], c[i])?;
            }
            Some(out)
        }
        Op::Prim(prim) => vectors.across_components(prim, a, b),
        _ => None,
    }
}

/// Arithmetic on the vectors of one type.
#[derive(Clone, Copy)]
struct Vectors {
    scalar: Scalar,
    len: usize,
}

impl Vectors {
    /// The vector whose components are what `component` gives for their indices.
    fn each(self, component: impl Fn(usize) -> u64) -> Components {
        std::array::from_fn(|i| if i < self.len { component(i) } else { 0 })
    }

    fn binary(self, prim: Prim, a: u64, b: u64) -> u64 {
        component(prim, self.scalar, a, b, 0).unwrap_or_default()
    }

    /// The components of type `to` that have the same bytes in memory.
    fn bitcast(self, from: Components, to: Scalar) -> Components {
        let (from_size, to_size) = (self.scalar.width() as usize / 8, to.width() as usize / 8);
        let mut result = [0; 4];
        for at in 0..self.len * from_size {
            let byte = from[at / from_size] >> (at % from_size * 8) & 0xFF;
            result[at / to_size] |= byte << (at % to_size * 8);
        }
        result
    }

    fn dot(self, a: Components, b: Components) -> u64 {
        let product = |i: usize| self.binary(Prim::Mul, a[i], b[i]);
        (1..self.len).fold(product(0), |sum, i| self.binary(Prim::Add, sum, product(i)))
    }

    /// The length of a vector, by way of `hypot`, so that the squares do not overflow.
    fn length(self, v: Components) -> u64 {
        let floats = v[..self.len].iter().map(|&bits| self.scalar.to_float(bits));
        self.scalar.round(floats.fold(0.0, libm::hypot))
    }

    /// An operation that does not [act by component](Prim::acts_by_component).
    fn across_components(self, prim: Prim, a: Components, b: Components) -> Option<Components> {
        let one = |bits| [bits, 0, 0, 0];
        Some(match prim {
            Prim::Scale => self.each(|i| self.binary(Prim::Mul, a[i], b[0])),
            Prim::Dot => one(self.dot(a, b)),
            Prim::Length => one(self.length(a)),
            Prim::Distance => one(self.length(self.each(|i| self.binary(Prim::Sub, a[i], b[i])))),
            Prim::Normalize => self.each(|i| self.binary(Prim::Div, a[i], self.length(a))),
            Prim::Cross => self.each(|i| {
                let (j, k) = ((i + 1) % 3, (i + 2) % 3);
                let product = |x: u64, y: u64| self.binary(Prim::Mul, x, y);
                self.binary(Prim::Sub, product(a[j], b[k]), product(a[k], b[j]))
            }),
            Prim::PackHalves => {
                let [low, high] = [a[0], a[1]].map(|bits| convert(Scalar::F32, Scalar::F16, bits));
                one(low | high << 16)
            }
            Prim::UnpackHalves => [a[0] & 0xFFFF, a[0] >> 16, 0, 0]
                .map(|bits| convert(Scalar::F16, Scalar::F32, bits)),
            Prim::Any => one(a[..self.len].contains(&1).into()),
            Prim::All => one((!a[..self.len].contains(&0)).into()),
            _ if matches!(prim.family(), Family::Operator(_) | Family::Maths(_)) => {
                unreachable!("`{}` mixes components, and has no meaning here yet", prim.name())
            }
            _ => return None,
        })
    }
}

/// One component of an operation that acts on each by itself. `None` for any other operation, and
/// for a type that it does not take.
#[inline(always)]
pub fn component(prim: Prim, scalar: Scalar, a: u64, b: u64, c: u64) -> Option<u64> {
    match prim.family() {
        Family::Operator(operator) if scalar.is_float() => float_operator(operator, scalar, a, b),
        Family::Operator(operator) => integer_operator(operator, scalar, a, b),
        Family::Maths(function) => maths(function, scalar, a, b, c),
        Family::Position(_) | Family::Fence(_) | Family::Barrier(_) | Family::Subgroup(_) => None,
    }
}

/// `bits as to`. As in Rust, a float saturates to an integer's range, and a NaN becomes 0.
pub fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    match (from.is_float(), to.is_float()) {
        (true, true) => to.round(from.to_float(bits)),
        (true, false) => {
            let (least, most) = to.range();
            to.wrap((from.to_float(bits) as i128).clamp(least, most))
        }
        // Going through `f64` would round a 64-bit integer twice.
        (false, true) if to == Scalar::F32 => (from.to_int(bits) as f32).to_bits().into(),
        (false, true) => to.round(from.to_int(bits) as f64),
        (false, false) => to.wrap(from.to_int(bits)),
    }
}

/// An operator on integers or `bool`s. It wraps around, and takes a shift's amount modulo the
/// width. Division by zero gives the dividend, with a remainder of 0.
#[inline(always)]
fn integer_operator(operator: Operator, scalar: Scalar, a: u64, b: u64) -> Option<u64> {
    let (x, y) = (scalar.to_int(a), scalar.to_int(b));
    let amount = b as u32 & (scalar.width() - 1);
    let bits = match operator {
        Operator::Add => a.wrapping_add(b),
        Operator::Sub => a.wrapping_sub(b),
        Operator::Mul => a.wrapping_mul(b),
        Operator::Div => x.checked_div(y).unwrap_or(x) as u64,
        Operator::Rem => x.checked_rem(y).unwrap_or(0) as u64,
        Operator::Neg => a.wrapping_neg(),
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::Not => !a,
        Operator::Shl => a << amount,
        Operator::Shr => (x >> amount) as u64,
        Operator::Eq => (x == y).into(),
        Operator::Ne => (x != y).into(),
        Operator::Lt => (x < y).into(),
        Operator::Le => (x <= y).into(),
        Operator::Gt => (x > y).into(),
        Operator::Ge => (x >= y).into(),
        Operator::Scale => return None,
    };
    Some(bits & scalar.mask())
}

#[inline(always)]
fn float_operator(operator: Operator, scalar: Scalar, a: u64, b: u64) -> Option<u64> {
    use Operator::*;
    let (x, y) = (scalar.to_float(a), scalar.to_float(b));
    Some(match operator {
        Add => scalar.round(x + y),
        Sub => scalar.round(x - y),
        Mul => scalar.round(x * y),
        Div => scalar.round(x / y),
        Rem => scalar.round(libm::fmod(x, y)),
        // Only the sign bit changes, so a NaN keeps its payload.
        Neg => a ^ sign_bit(scalar),
        Eq => (x == y).into(),
        Ne => (x != y).into(),
        Lt => (x < y).into(),
        Le => (x <= y).into(),
        Gt => (x > y).into(),
        Ge => (x >= y).into(),
        Scale | And | Or | Xor | Not | Shl | Shr => return None,
    })
}

fn sign_bit(scalar: Scalar) -> u64 {
    1 << (scalar.width() - 1)
}

/// One component of a maths function; `None` for those that mix components.
fn maths(function: Maths, scalar: Scalar, a: u64, b: u64, c: u64) -> Option<u64> {
    use Maths::*;
    let float = |bits| scalar.to_float(bits);
    let unary = |apply: fn(f64) -> f64| scalar.round(apply(float(a)));
    let binary = |apply: fn(f64, f64) -> f64| scalar.round(apply(float(a), float(b)));
    let width = scalar.width();
    let amount = b as u32 & (width - 1);
    let rotate_left = |by: u32| (a << by | a >> ((width - by) % width)) & scalar.mask();
    Some(match function {
        Abs if scalar.is_float() => a & !sign_bit(scalar),
        Abs => scalar.wrap(scalar.to_int(a).abs()),
        Sign if scalar.is_float() => {
            unary(|x| if x == 0.0 || x.is_nan() { 0.0 } else { x.signum() })
        }
        Sign => scalar.wrap(scalar.to_int(a).signum()),
        Min => min(scalar, a, b),
        Max => max(scalar, a, b),
        Clamp => min(scalar, max(scalar, a, b), c),
        Floor => unary(f64::floor),
        Ceil => unary(f64::ceil),
        Round => unary(f64::round_ties_even),
        Trunc => unary(f64::trunc),
        Fract => unary(|x| x - x.floor()),
        Sqrt => unary(f64::sqrt),
        InverseSqrt => unary(|x| 1.0 / x.sqrt()),
        Exp => unary(libm::exp),
        Exp2 => unary(libm::exp2),
        Log => unary(libm::log),
        Log2 => unary(libm::log2),
        Sin => unary(libm::sin),
        Cos => unary(libm::cos),
        Tan => unary(libm::tan),
        Asin => unary(libm::asin),
        Acos => unary(libm::acos),
        Atan => unary(libm::atan),
        Tanh => unary(libm::tanh),
        Pow => binary(libm::pow),
        Atan2 => binary(libm::atan2),
        // In `f64` it would be rounded twice.
        Fma if scalar == Scalar::F32 => {
            scalar.round(libm::fmaf(float(a) as f32, float(b) as f32, float(c) as f32).into())
        }
        Fma => scalar.round(libm::fma(float(a), float(b), float(c))),
        Mix => scalar.round(float(a) * (1.0 - float(c)) + float(b) * float(c)),
        IsNan => float(a).is_nan().into(),
        ToBits => a,
        Select if c != 0 => b,
        Select => a,
        CountOnes => a.count_ones().into(),
        LeadingZeros => (a.leading_zeros() - (64 - width)).into(),
        TrailingZeros => a.trailing_zeros().min(width).into(),
        ReverseBits => a.reverse_bits() >> (64 - width),
        RotateLeft => rotate_left(amount),
        RotateRight => rotate_left((width - amount) % width),
        // The product of two `u64`s may pass `i128::MAX`, but its bits are right even then.
        MulHigh => scalar.wrap(scalar.to_int(a).wrapping_mul(scalar.to_int(b)) >> width),
        Dot4Packed => {
            let byte = if scalar.is_signed() { Scalar::I8 } else { Scalar::U8 };
            let at = |word: u64, shift: u32| byte.to_int(word >> shift & 0xFF);
            scalar.wrap([0, 8, 16, 24].map(|shift| at(a, shift) * at(b, shift)).iter().sum())
        }
        Dot | Cross | Length | Distance | Normalize | Any | All | PackHalves | UnpackHalves => {
            return None;
        }
    })
}

/// The lesser of two scalars. If one of two floats is a NaN, it gives the other, as in Rust.
fn min(scalar: Scalar, a: u64, b: u64) -> u64 {
    match scalar.kind() {
        ScalarKind::Float => {
            let (x, y) = (scalar.to_float(a), scalar.to_float(b));
            scalar.round(if y < x || x.is_nan() { y } else { x })
        }
        ScalarKind::Bool | ScalarKind::Signed | ScalarKind::Unsigned => {
            scalar.wrap(scalar.to_int(a).min(scalar.to_int(b)))
        }
    }
}

/// The greater of two scalars, with NaNs as in [`min`].
fn max(scalar: Scalar, a: u64, b: u64) -> u64 {
    match scalar.kind() {
        ScalarKind::Float => {
            let (x, y) = (scalar.to_float(a), scalar.to_float(b));
            scalar.round(if y > x || x.is_nan() { y } else { x })
        }
        ScalarKind::Bool | ScalarKind::Signed | ScalarKind::Unsigned => {
            scalar.wrap(scalar.to_int(a).max(scalar.to_int(b)))
        }
    }
}
