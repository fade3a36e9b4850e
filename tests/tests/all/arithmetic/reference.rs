//! Edge values, and what Rust's own operations make of them. Values are passed as their bits.

use half::f16;
use reknit_ir::Prim::{self, *};
use reknit_ir::Scalar;
use reknit_tests::Number;

use super::Operands;

/// The values at which operations on a type tend to go wrong, and some plain ones.
pub fn edges(scalar: Scalar) -> Vec<u64> {
    macro_rules! limits {
        ($t:ty) => {
            [<$t>::MAX, <$t>::MIN, <$t>::MIN_POSITIVE, <$t>::with_bits(1), <$t>::EPSILON]
                .map(Number::bits)
        };
    }
    let limits = match scalar {
        Scalar::Bool => return vec![0, 1],
        Scalar::F16 => limits!(f16),
        Scalar::F32 => limits!(f32),
        Scalar::F64 => limits!(f64),
        _ => {
            let top = 1 << (scalar.width() - 1);
            let small = [0, 1, 2, 7, 31, 32, 33, 63, 64, 768, -1, -2, -7, -768, (1 << 24) + 1];
            let large = [top, top + 1, top - 1, 1 << 31, u32::MAX.into(), 0x1234_5678_9ABC_DEF0];
            let all = small.map(i64::cast_unsigned).into_iter().chain(large);
            let widths: &[u64] = if scalar.width() < 32 { &[8, 9, 15, 16, 17] } else { &[] };
            return all.chain(widths.iter().copied()).map(|bits| bits & scalar.mask()).collect();
        }
    };
    let plain = [0.0, -0.0, 1.0, -1.0, 0.5, -0.75, 1.5, 2.5, -2.5, 3.1, -7.3, 100.0];
    let integer_limits = [7, 8, 15, 16, 31, 32, 63, 64].map(|power| 2f64.powi(power));
    let others = [-3e9, -1e19, 2147483520.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let all = plain.into_iter().chain(integer_limits).chain(others);
    let mut all: Vec<u64> =
        all.map(|x| convert(Scalar::F64, scalar, x.bits())).chain(limits).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// Operands of modest size.
pub fn ordinary(scalar: Scalar, count: usize) -> Vec<Operands> {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut one = |is_flag: bool| match scalar {
        _ if is_flag || scalar == Scalar::Bool => rng.u64(..2),
        _ => convert(Scalar::F64, scalar, (rng.f64() * 8.0 - 4.0).bits()),
    };
    (0..count).map(|_| [false, false, false, true].map(&mut one)).collect()
}

/// `bits as to`.
pub fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    macro_rules! cast {
        ($x:expr) => {
            match to {
                Scalar::I8 => ($x as i8).bits(),
                Scalar::U8 => ($x as u8).bits(),
                Scalar::I16 => ($x as i16).bits(),
                Scalar::U16 => ($x as u16).bits(),
                Scalar::I32 => ($x as i32).bits(),
                Scalar::U32 | Scalar::Bool => ($x as u32).bits(),
                Scalar::F32 => ($x as f32).bits(),
                Scalar::I64 => ($x as i64).bits(),
                Scalar::U64 => ($x as u64).bits(),
                Scalar::F16 => nearest_f16($x as f64).bits(),
                Scalar::F64 => ($x as f64).bits(),
            }
        };
    }
    match from {
        Scalar::I8 => cast!(i8::with_bits(bits)),
        Scalar::U8 => cast!(u8::with_bits(bits)),
        Scalar::I16 => cast!(i16::with_bits(bits)),
        Scalar::U16 => cast!(u16::with_bits(bits)),
        Scalar::I32 => cast!(i32::with_bits(bits)),
        Scalar::U32 | Scalar::Bool => cast!(u32::with_bits(bits)),
        Scalar::F32 => cast!(f32::with_bits(bits)),
        Scalar::I64 => cast!(i64::with_bits(bits)),
        Scalar::U64 => cast!(bits),
        Scalar::F16 => cast!(f16::with_bits(bits).to_f32()),
        Scalar::F64 => cast!(f64::with_bits(bits)),
    }
}

/// The number that a float's bits stand for.
pub fn value(scalar: Scalar, bits: u64) -> f64 {
    f64::from_bits(convert(scalar, Scalar::F64, bits))
}

fn compare<T: PartialOrd>(prim: Prim, a: T, b: T) -> Option<u64> {
    let table = [(Eq, a == b), (Ne, a != b), (Lt, a < b), (Le, a <= b), (Gt, a > b), (Ge, a >= b)];
    table.into_iter().find(|row| row.0 == prim).map(|row| row.1.into())
}

macro_rules! integer {
    ($t:ty, $prim:expr, $operands:expr) => {{
        let [a, b, c, _] = $operands.map(<$t>::with_bits);
        let amount = $operands[1] as u32;
        let result: $t = match $prim {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            Div if b == 0 => a,
            Div => a.wrapping_div(b),
            Rem if b == 0 => 0,
            Rem => a.wrapping_rem(b),
            Neg => a.wrapping_neg(),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Not => !a,
            Shl => a.wrapping_shl(amount),
            Shr => a.wrapping_shr(amount),
            Abs => a.abs_diff(0) as $t,
            Sign => a.cmp(&0) as $t,
            Min => a.min(b),
            Max => a.max(b),
            Clamp => a.max(b).min(c),
            ReverseBits => a.reverse_bits(),
            RotateLeft => a.rotate_left(amount),
            RotateRight => a.rotate_right(amount),
            MulHigh if <$t>::MIN == 0 => ((a as u128 * b as u128) >> <$t>::BITS) as $t,
            MulHigh => ((a as i128 * b as i128) >> <$t>::BITS) as $t,
            Dot4Packed => {
                let byte = |byte: u8| if <$t>::MIN == 0 { byte as i32 } else { byte as i8 as i32 };
                let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
                pairs.map(|(a, b)| byte(a) * byte(b)).sum::<i32>() as $t
            }
            CountOnes => return Some(a.count_ones().into()),
            LeadingZeros => return Some(a.leading_zeros().into()),
            TrailingZeros => return Some(a.trailing_zeros().into()),
            other => return compare(other, a, b),
        };
        result.bits()
    }};
}

macro_rules! float {
    ($t:ty, $prim:expr, $operands:expr) => {{
        let [a, b, c, _]: [$t; 4] = $operands;
        match $prim {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            Rem => a % b,
            Neg => -a,
            Abs => a.abs(),
            Sign if a.is_nan() => return None,
            Sign if a == 0.0 => 0.0,
            Sign => a.signum(),
            Min => a.min(b),
            Max => a.max(b),
            Clamp => a.max(b).min(c),
            Floor => a.floor(),
            Ceil => a.ceil(),
            Round => a.round_ties_even(),
            Trunc => a.trunc(),
            Fract => a - a.floor(),
            Sqrt => a.sqrt(),
            InverseSqrt => a.sqrt().recip(),
            Exp => a.exp(),
            Exp2 => a.exp2(),
            Log => a.ln(),
            Log2 => a.log2(),
            Sin => a.sin(),
            Cos => a.cos(),
            Tan => a.tan(),
            Asin => a.asin(),
            Acos => a.acos(),
            Atan => a.atan(),
            Tanh => a.tanh(),
            Pow => a.powf(b),
            Atan2 => a.atan2(b),
            Fma => a.mul_add(b, c),
            Mix => a * (1.0 - c) + b * c,
            IsNan => return Some(a.is_nan().into()),
            other => return compare(other, a, b),
        }
    }};
}

/// The result of an operation on one component, unless the language leaves it open.
fn component(prim: Prim, scalar: Scalar, operands: Operands) -> Option<u64> {
    let [a, b, _, m] = operands;
    Some(match (prim, scalar) {
        (Select, _) => [a, b][m as usize],
        (ToBits, _) => a,
        (_, Scalar::Bool) => integer!(u32, prim, operands) & 1,
        (_, Scalar::I8) => integer!(i8, prim, operands),
        (_, Scalar::U8) => integer!(u8, prim, operands),
        (_, Scalar::I16) => integer!(i16, prim, operands),
        (_, Scalar::U16) => integer!(u16, prim, operands),
        (_, Scalar::I32) => integer!(i32, prim, operands),
        (_, Scalar::U32) => integer!(u32, prim, operands),
        (_, Scalar::I64) => integer!(i64, prim, operands),
        (_, Scalar::U64) => integer!(u64, prim, operands),
        (_, Scalar::F32) => float!(f32, prim, operands.map(f32::with_bits)).bits(),
        (_, Scalar::F16 | Scalar::F64) => {
            let wide = float!(f64, prim, operands.map(|bits| value(scalar, bits)));
            convert(Scalar::F64, scalar, wide.bits())
        }
    })
}

/// Component `j` of an operation's result, unless the language leaves it open.
pub fn prim(prim: Prim, scalar: Scalar, lane: &[Operands], j: usize) -> Option<u64> {
    let two = |prim, a, b| component(prim, scalar, [a, b, 0, 0]).unwrap();
    let [a, b] = [0, 1].map(|operand| move |i: usize| lane[i % lane.len()][operand]);
    let sum = |term: &dyn Fn(usize) -> u64| (0..lane.len()).map(term).reduce(|x, y| two(Add, x, y));
    let length = |part: &dyn Fn(usize) -> u64| {
        sum(&|i| two(Mul, part(i), part(i))).map(|square| two(Sqrt, square, 0))
    };
    match prim {
        Scale => Some(two(Mul, a(j), b(0))),
        Dot => sum(&|i| two(Mul, a(i), b(i))),
        Cross => Some(two(Sub, two(Mul, a(j + 1), b(j + 2)), two(Mul, a(j + 2), b(j + 1)))),
        Length => length(&a),
        Distance => length(&|i| two(Sub, a(i), b(i))),
        Normalize => length(&a).map(|length| two(Div, a(j), length)),
        Any => Some(lane.iter().any(|operands| operands[0] == 1).into()),
        All => Some(lane.iter().all(|operands| operands[0] == 1).into()),
        _ => component(prim, scalar, lane[j]),
    }
}

/// `half` drops the low 32 bits before it rounds, and so takes some numbers for ties. The next bit stands in for them.
fn nearest_f16(number: f64) -> f16 {
    let has_low_bits = number.to_bits() as u32 != 0;
    f16::from_f64_const(f64::from_bits(number.to_bits() | u64::from(has_low_bits) << 32))
}
