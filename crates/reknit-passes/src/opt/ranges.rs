//! The least and the greatest value that an integer can have, from those of its arguments. A
//! vector has one range for all its components.

use reknit_ir::{Inst, Op, Prim, Scalar, Value};

use super::context::Context;
use crate::Workaround;

/// No subgroup has more lanes.
const MOST_LANES: i128 = 128;
/// How many instructions may lie between a float and the integers that it is made from.
const REACH: u32 = 4;

/// Both ends are included.
pub(super) type Range = (i128, i128);

/// The range of an instruction's result. `None` if it may be anything, or may wrap.
pub(super) fn of_inst(cx: &Context, inst: &Inst, of: impl Fn(Value) -> Range) -> Option<Range> {
    use Prim::*;
    let scalar = inst.ty.scalar().filter(|scalar| scalar.is_int())?;
    let [a, b, c] = [0, 1, 2].map(|index| inst.args.get(index).map_or((0, 0), |&arg| of(arg)));
    let (width, most) = (i128::from(scalar.width()), scalar.range().1);
    let sizes = cx.facts.workgroups[cx.func].map(|sizes| sizes.map(i128::from));
    let range = match inst.op {
        Op::Convert => match cx.function[inst.args[0]].ty.scalar()? {
            from if from.is_float() => (0, ceiling(cx, inst.args[0], &of, REACH)? as i128),
            _ => a,
        },
        Op::Extract(axis) if cx.function[inst.args[0]].op == Op::Prim(LocalId) => {
            (0, sizes?[axis as usize] - 1)
        }
        Op::Extract(_) | Op::Swizzle(_) if !cx.is_aggregate(cx.function[inst.args[0]].ty) => a,
        Op::Construct => inst.args.iter().map(|&arg| of(arg)).reduce(hull)?,
        Op::Prim(prim) => match prim {
            Add => (a.0 + b.0, a.1 + b.1),
            Sub => (a.0 - b.1, a.1 - b.0),
            Mul if a.0 >= 0 && b.0 >= 0 => (a.0.checked_mul(b.0)?, a.1.checked_mul(b.1)?),
            Div if a.0 >= 0 && b.0 >= 0 => (a.0 / b.1.max(1), a.1 / b.0.max(1)),
            Rem if b.0 >= 0 => (a.0.max(1 - b.1).min(0), a.1.min(b.1 - 1).max(0)),
            And => (0, [a, b].into_iter().filter(|r| r.0 >= 0).map(|r| r.1).min()?),
            Or | Xor if a.0 >= 0 && b.0 >= 0 => {
                let ones = (a.1.max(b.1) as u128 + 1).next_power_of_two() as i128 - 1;
                (if prim == Or { a.0.max(b.0) } else { 0 }, ones)
            }
            Shl if a.0 >= 0 && b.0 >= 0 && b.1 < width => (a.0 << b.0, a.1 << b.1),
            Shr if a.0 >= 0 && b.0 >= 0 && b.1 < width => (a.0 >> b.1, a.1 >> b.0),
            Shr => (a.0.min(0), a.1.max(0)),
            Min => (a.0.min(b.0), a.1.min(b.1)),
            Max => (a.0.max(b.0), a.1.max(b.1)),
            Clamp => (a.0.max(b.0).min(c.0), a.1.max(b.1).min(c.1)),
            Abs => (a.0.max(0), a.1.max(-a.0)),
            Select => hull(a, b),
            CountOnes | LeadingZeros | TrailingZeros => {
                (0, cx.function[inst.args[0]].ty.scalar()?.width().into())
            }
            LocalIndex => (0, sizes?.iter().product::<i128>() - 1),
            LaneId | SubgroupRank => (0, MOST_LANES - 1),
            SubgroupCount => (0, MOST_LANES),
            SubgroupSize => (1, MOST_LANES),
            NumSubgroups | NumWorkgroups | WorkgroupSize => (1, most),
            _ => return None,
        },
        _ => return None,
    };
    (scalar.range().0 <= range.0 && range.0 <= range.1 && range.1 <= most).then_some(range)
}

pub(super) fn hull(a: Range, b: Range) -> Range {
    (a.0.min(b.0), a.1.max(b.1))
}

/// A bound on a float that is finite and not negative, wide enough for any rounding that a driver
/// does. Sums that cancel would magnify the rounding, so negative numbers are not followed.
fn ceiling(cx: &Context, value: Value, of: &impl Fn(Value) -> Range, reach: u32) -> Option<f64> {
    let inst = &cx.function[value];
    let scalar = inst.ty.scalar().filter(|&scalar| matches!(scalar, Scalar::F32 | Scalar::F64))?;
    let arg = |index: usize| ceiling(cx, inst.args[index], of, reach.checked_sub(1)?);
    let most = match inst.op {
        Op::Const(_) => scalar.to_float(cx.bits(value)?),
        Op::Convert if cx.function[inst.args[0]].ty.scalar()?.is_int() => {
            let (least, most) = of(inst.args[0]);
            // With no guard between them, Mesa cancels a conversion and its inverse, and the
            // rounding with them. So the guard may go only if the float holds the integer exactly.
            let digits =
                if scalar == Scalar::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
            let may_round = most > 1 << digits;
            if least < 0 || may_round && cx.facts.workarounds.has(Workaround::RoundedConversions) {
                return None;
            }
            most as f64
        }
        Op::Prim(Prim::Add) => arg(0)? + arg(1)?,
        Op::Prim(Prim::Mul) => arg(0)? * arg(1)?,
        Op::Prim(Prim::Floor | Prim::Ceil | Prim::Round | Prim::Trunc) => arg(0)? + 1.0,
        _ => return None,
    };
    (0.0..1e18).contains(&most).then_some(most * 1.001)
}
