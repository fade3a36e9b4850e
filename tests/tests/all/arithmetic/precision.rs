//! How near a result must be to Rust's. Integers are exact everywhere. For floats the interpreter
//! follows IEEE 754, infinities and NaNs included, and a device has the precision that Vulkan's
//! appendix "Precision and Operation of SPIR-V Instructions" asks for, on normal numbers only.

use std::f64::consts::PI;

use reknit_ir::Prim::{self, *};
use reknit_ir::Scalar;
use reknit_tests::Runner;

use super::reference::{self, value};
use super::{Operands, Operation};

pub enum Verdict {
    Right,
    /// With the expected bits.
    Wrong(u64),
    /// Any result is allowed.
    Open,
}

/// A float type's epsilon, and its least and greatest normal number.
fn limits(scalar: Scalar) -> [f64; 3] {
    match scalar {
        Scalar::F16 => [2f64.powi(-10), 2f64.powi(-14), 65504.0],
        Scalar::F32 => [f32::EPSILON, f32::MIN_POSITIVE, f32::MAX].map(f64::from),
        _ => [f64::EPSILON, f64::MIN_POSITIVE, f64::MAX],
    }
}

fn is_normal(scalar: Scalar, x: f64) -> bool {
    let [_, least, most] = limits(scalar);
    x == 0.0 || (least..=most).contains(&x.abs())
}

/// Whether products of such numbers, and sums of a few products, are normal.
fn is_modest(scalar: Scalar, x: f64) -> bool {
    let [_, least, most] = limits(scalar);
    x == 0.0 || (least.sqrt()..=most.sqrt() / 4.0).contains(&x.abs())
}

/// Judges component `j` of the result of an operation from one scalar type to another.
pub fn judge(
    runner: Runner,
    operation: Operation,
    [from, to]: [Scalar; 2],
    lane: &[Operands],
    j: usize,
    got: u64,
) -> Verdict {
    let expected = match operation {
        Operation::Prim(prim) => reference::prim(prim, from, lane, j),
        Operation::Convert(_) => Some(reference::convert(from, to, lane[j][0])),
        Operation::FromBits => Some(lane[j][0]),
    };
    let Some(expected) = expected else { return Verdict::Open };
    let on_device = runner == Runner::Device;
    let r = if to.is_float() { value(to, expected) } else { 0.0 };
    let slack = match operation {
        _ if on_device && !is_normal(to, r) => None,
        Operation::Prim(prim) if from.is_float() => slack(on_device, prim, from, lane, j, r.abs()),
        Operation::Convert(_) if on_device && to.is_float() => {
            let normal = !from.is_float() || is_normal(from, value(from, lane[j][0]));
            normal.then_some(r.abs() * limits(to)[0])
        }
        _ => Some(0.0),
    };
    let Some(slack) = slack else { return Verdict::Open };
    let near = |x: f64| x.is_nan() && r.is_nan() || (x - r).abs() <= slack && r.is_finite();
    let zero_may_differ = on_device || matches!(operation, Operation::Prim(Min | Max | Clamp));
    let wrong_zero = r == 0.0 && slack == 0.0 && !zero_may_differ;
    if got == expected || to.is_float() && near(value(to, got)) && !wrong_zero {
        Verdict::Right
    } else {
        Verdict::Wrong(expected)
    }
}

/// How far an operation on floats may be from a result of size `r`; `None` if it may be anything.
fn slack(
    on_device: bool,
    prim: Prim,
    scalar: Scalar,
    lane: &[Operands],
    j: usize,
    r: f64,
) -> Option<f64> {
    let [epsilon, least, most] = limits(scalar);
    let whole = matches!(prim, Scale | Dot | Cross | Length | Distance | Normalize);
    let count = if prim == Select { 2 } else { prim.signature().params.len() };
    let used =
        if whole { lane } else { &lane[j..=j] }.iter().flat_map(|operands| &operands[..count]);
    let used: Vec<f64> = used.map(|&bits| value(scalar, bits)).collect();
    let [x, y, z] = [0, 1, 2].map(|operand| value(scalar, lane[j][operand]));
    let size: f64 = used.iter().map(|x| x.abs()).sum();
    let ulps = |n: f64| n * epsilon * r.max(least);
    let modest = used.iter().all(|&x| is_modest(scalar, x));
    // Sums of products may be computed in several ways, which overflow and cancel differently.
    match prim {
        Mix => return modest.then_some(4.0 * epsilon * (x.abs() + y.abs()) * (1.0 + z.abs())),
        Length | Distance => return modest.then_some(4.0 * epsilon * size),
        Normalize => return (modest && size > 0.0).then_some(8.0 * epsilon),
        Dot | Cross if on_device => return modest.then_some(epsilon * size * size),
        Fma if on_device => return modest.then_some(2.0 * epsilon * ((x * y).abs() + z.abs())),
        _ => {}
    }
    if !on_device {
        let exact = !matches!(prim, InverseSqrt)
            && prim.signature().class != reknit_ir::Class::NARROW_FLOAT;
        return Some(if exact { 0.0 } else { ulps(2.0) });
    }
    if prim != IsNan && !used.iter().all(|&x| is_normal(scalar, x)) {
        return None;
    }
    let (fine, coarse) = match scalar {
        Scalar::F16 => (2f64.powi(-7), 2f64.powi(-7)),
        _ => (2f64.powi(-21), 2f64.powi(-11)),
    };
    // Vulkan asks no more of `f64` than of `f32` in division and square roots.
    let rough = |n: f64| ulps(n).max(n * r * f64::from(f32::EPSILON));
    let quotient = (x / y).abs();
    let (defined, slack) = match prim {
        Add | Sub | Mul | Scale | Fract => (true, ulps(1.0)),
        Div => (y != 0.0 && y.abs() <= most / 4.0, rough(2.5)),
        Rem => (
            modest && quotient < 16.0 && (0.05..0.95).contains(&quotient.fract()),
            4.0 * epsilon * x.abs(),
        ),
        Clamp => (y <= z, 0.0),
        Sqrt | InverseSqrt => (x > 0.0, rough(4.5)),
        Exp | Exp2 => (true, ulps(3.0 + 2.0 * x.abs())),
        Log | Log2 => (x > 0.0, ulps(3.0).max(fine)),
        Pow => (x > 0.0 && modest, ulps(3.0 + 5.0 * (y * x.log2()).abs()) + r * fine * y.abs()),
        Sin | Cos => (x.abs() <= PI, coarse),
        Tan => (x.abs() <= 1.0, 8.0 * coarse),
        Asin | Acos | Atan => (true, coarse * r.max(1.0)),
        Atan2 => (modest && x != 0.0 && y != 0.0, coarse * r.max(1.0)),
        Tanh if x.abs() >= 10.0 => (true, 0.0),
        Tanh => (true, coarse),
        _ => (true, 0.0),
    };
    defined.then_some(slack)
}
