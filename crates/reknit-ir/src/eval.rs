//! What the pure operations compute. Constant folding and the interpreter both ask here.
//!
//! Results do not depend on the machine: floats are computed in `f64` with `libm`, and rounded.

use crate::{Op, Prim, Scalar, Type};

/// The bits of a scalar, or of each component of a vector.
pub type Components = [u64; 4];

/// The result, of type `result`, of an operator, a maths function or a conversion whose first
/// argument has type `t`. `None` for any other operation.
pub fn pure(op: Op, t: Type, result: Type, args: &[Components]) -> Option<Components> {
    let (scalar, to) = (t.scalar()?, result.scalar()?);
    let n = t.components() as usize;
    let [a, b, c] = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or_default());
    let each = |f: &dyn Fn(usize) -> u64| std::array::from_fn(|i| if i < n { f(i) } else { 0 });
    let two = |prim, a, b| component(prim, scalar, a, b, 0).unwrap_or_default();
    let dot = |a: Components, b: Components| {
        (1..n).fold(two(Prim::Mul, a[0], b[0]), |sum, i| {
            two(Prim::Add, sum, two(Prim::Mul, a[i], b[i]))
        })
    };
    let length = |v: Components| {
        scalar.round(v[..n].iter().fold(0.0, |sum, &x| libm::hypot(sum, scalar.to_float(x))))
    };
    let one = |bits| [bits, 0, 0, 0];
    Some(match op {
        Op::Convert => each(&|i| convert(scalar, to, a[i])),
        Op::FromBits => each(&|i| a[i] & to.mask()),
        Op::Prim(Prim::Scale) => each(&|i| two(Prim::Mul, a[i], b[0])),
        Op::Prim(Prim::Dot) => one(dot(a, b)),
        Op::Prim(Prim::Length) => one(length(a)),
        Op::Prim(Prim::Distance) => one(length(each(&|i| two(Prim::Sub, a[i], b[i])))),
        Op::Prim(Prim::Normalize) => each(&|i| two(Prim::Div, a[i], length(a))),
        Op::Prim(Prim::Cross) => each(&|i| {
            let (j, k) = ((i + 1) % 3, (i + 2) % 3);
            two(Prim::Sub, two(Prim::Mul, a[j], b[k]), two(Prim::Mul, a[k], b[j]))
        }),
        Op::Prim(Prim::Any) => one(a[..n].contains(&1).into()),
        Op::Prim(Prim::All) => one((!a[..n].contains(&0)).into()),
        Op::Prim(prim) => {
            let mut out = [0; 4];
            for i in 0..n {
                out[i] = component(prim, scalar, a[i], b[i], c[i])?;
            }
            out
        }
        _ => return None,
    })
}

/// One component of an operation that acts on each by itself. `None` for any other operation.
pub fn component(prim: Prim, scalar: Scalar, a: u64, b: u64, c: u64) -> Option<u64> {
    match prim {
        Prim::Select => Some(if c != 0 { b } else { a }),
        _ if scalar.is_float() => float(prim, scalar, a, b, c),
        _ => integer(prim, scalar, a, b, c),
    }
}

/// `bits as to`.
pub fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    match (from.is_float(), to) {
        (true, _) if to.is_float() => to.round(from.to_float(bits)),
        (true, _) => to.wrap((from.to_float(bits) as i128).clamp(to.range().0, to.range().1)),
        // Going through `f64` would round a 64-bit integer twice.
        (false, Scalar::F32) => (from.to_int(bits) as f32).to_bits().into(),
        (false, _) if to.is_float() => to.round(from.to_int(bits) as f64),
        (false, _) => to.wrap(from.to_int(bits)),
    }
}

fn compare<T: PartialOrd>(prim: Prim, x: T, y: T) -> Option<u64> {
    let holds = match prim {
        Prim::Eq => x == y,
        Prim::Ne => x != y,
        Prim::Lt => x < y,
        Prim::Le => x <= y,
        Prim::Gt => x > y,
        Prim::Ge => x >= y,
        _ => return None,
    };
    Some(holds.into())
}

fn integer(prim: Prim, scalar: Scalar, a: u64, b: u64, c: u64) -> Option<u64> {
    let width = scalar.width();
    let (x, y) = (scalar.to_int(a), scalar.to_int(b));
    let amount = b as u32 & (width - 1);
    let rotate = |left: u32| a << left | a >> ((width - left) % width);
    let bits = match prim {
        Prim::Add => a.wrapping_add(b),
        Prim::Sub => a.wrapping_sub(b),
        Prim::Mul => a.wrapping_mul(b),
        Prim::Div => x.checked_div(y).unwrap_or(x) as u64,
        Prim::Rem => x.checked_rem(y).unwrap_or(0) as u64,
        Prim::Neg => a.wrapping_neg(),
        Prim::And => a & b,
        Prim::Or => a | b,
        Prim::Xor => a ^ b,
        Prim::Not => !a,
        Prim::Shl => a << amount,
        Prim::Shr => (x >> amount) as u64,
        Prim::Abs => x.unsigned_abs() as u64,
        Prim::Sign => x.signum() as u64,
        Prim::Min => x.min(y) as u64,
        Prim::Max => x.max(y) as u64,
        Prim::Clamp => x.max(y).min(scalar.to_int(c)) as u64,
        Prim::CountOnes => a.count_ones().into(),
        Prim::LeadingZeros => (a.leading_zeros() - (64 - width)).into(),
        Prim::TrailingZeros => a.trailing_zeros().min(width).into(),
        Prim::ReverseBits => a.reverse_bits() >> (64 - width),
        Prim::RotateLeft => rotate(amount),
        Prim::RotateRight => rotate((width - amount) % width),
        _ => return compare(prim, x, y),
    };
    Some(bits & scalar.mask())
}

fn float(prim: Prim, scalar: Scalar, a: u64, b: u64, c: u64) -> Option<u64> {
    let [x, y, z] = [a, b, c].map(|bits| scalar.to_float(bits));
    let sign_bit = 1 << (scalar.width() - 1);
    let min = |x: f64, y: f64| if y < x || x.is_nan() { y } else { x };
    let max = |x: f64, y: f64| if y > x || x.is_nan() { y } else { x };
    Some(scalar.round(match prim {
        Prim::Neg => return Some(a ^ sign_bit),
        Prim::Abs => return Some(a & !sign_bit),
        Prim::ToBits => return Some(a),
        Prim::IsNan => return Some(x.is_nan().into()),
        Prim::Add => x + y,
        Prim::Sub => x - y,
        Prim::Mul => x * y,
        Prim::Div => x / y,
        Prim::Rem => libm::fmod(x, y),
        Prim::Sign => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        Prim::Min => min(x, y),
        Prim::Max => max(x, y),
        Prim::Clamp => min(max(x, y), z),
        Prim::Floor => x.floor(),
        Prim::Ceil => x.ceil(),
        Prim::Round => x.round_ties_even(),
        Prim::Trunc => x.trunc(),
        Prim::Fract => x - x.floor(),
        Prim::Sqrt => x.sqrt(),
        Prim::InverseSqrt => 1.0 / x.sqrt(),
        Prim::Exp => libm::exp(x),
        Prim::Exp2 => libm::exp2(x),
        Prim::Log => libm::log(x),
        Prim::Log2 => libm::log2(x),
        Prim::Sin => libm::sin(x),
        Prim::Cos => libm::cos(x),
        Prim::Tan => libm::tan(x),
        Prim::Asin => libm::asin(x),
        Prim::Acos => libm::acos(x),
        Prim::Atan => libm::atan(x),
        Prim::Tanh => libm::tanh(x),
        Prim::Pow => libm::pow(x, y),
        Prim::Atan2 => libm::atan2(x, y),
        Prim::Fma if scalar == Scalar::F32 => libm::fmaf(x as f32, y as f32, z as f32).into(),
        Prim::Fma => libm::fma(x, y, z),
        Prim::Mix => x * (1.0 - z) + y * z,
        _ => return compare(prim, x, y),
    }))
}
