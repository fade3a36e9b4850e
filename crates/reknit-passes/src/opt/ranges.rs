//! Interval arithmetic for `guards`: the least and the greatest value that an integer can have,
//! given those of its arguments.
//!
//! For example, `x & 15` lies between 0 and 15, so it needs no guard as the amount of a shift.
//! Bounds are computed in `i128`, and a result that does not fit its own type may wrap, so nothing
//! is known of it. A vector has one range for all its components.

use reknit_ir::{Inst, Op, Prim, Scalar, Value};

use super::context::Context;
use crate::Workaround;

/// No subgroup has more lanes.
const MOST_LANES: i128 = 128;
/// How many instructions may lie between a float and the integers that it is made from.
const REACH: u32 = 4;

/// The integers from `lo` to `hi`, both included.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub lo: i128,
    pub hi: i128,
}

impl Range {
    pub fn new(lo: i128, hi: i128) -> Self {
        Self { lo, hi }
    }

    /// The range of just this number.
    pub fn only(number: i128) -> Self {
        Self::new(number, number)
    }

    /// All the values of an integer type.
    pub fn of_type(scalar: Scalar) -> Self {
        let (lo, hi) = scalar.range();
        Self { lo, hi }
    }

    pub fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    /// The smallest range that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// The numbers that are in both.
    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    /// What is left if the value differs from one in the range `other`. That tells something only
    /// if `other` is a single number, at one end of this range.
    pub fn differing_from(mut self, other: Self) -> Self {
        if other.lo == other.hi {
            if self.lo == other.lo {
                self.lo += 1;
            }
            if self.hi == other.lo {
                self.hi -= 1;
            }
        }
        self
    }
}

/// The range of an instruction's result, where `range_of` gives those of other values. `None` if it
/// is no integer, may be anything, or may wrap.
pub(super) fn of_inst(
    cx: &Context,
    inst: &Inst,
    range_of: impl Fn(Value) -> Range,
) -> Option<Range> {
    let scalar = inst.ty.scalar().filter(|scalar| scalar.is_int())?;
    let args = [0, 1, 2].map(|nth| inst.args.get(nth).map_or(Range::only(0), |&arg| range_of(arg)));
    let first_arg = || &cx.function[inst.args[0]];
    let range = match inst.op {
        Op::Convert if first_arg().ty.scalar()?.is_float() => {
            Range::new(0, float_upper_bound(cx, inst.args[0], &range_of, REACH)? as i128)
        }
        Op::Convert => args[0],
        Op::Extract(axis) if first_arg().op == Op::Prim(Prim::LocalId) => {
            let size = cx.facts.workgroups[cx.func]?[axis as usize];
            Range::new(0, i128::from(size) - 1)
        }
        Op::Extract(_) | Op::Swizzle(_) if !cx.is_aggregate(first_arg().ty) => args[0],
        Op::Construct => inst.args.iter().map(|&arg| range_of(arg)).reduce(Range::hull)?,
        Op::Prim(prim) => of_prim(cx, inst, prim, scalar, args)?,
        _ => return None,
    };
    let whole = Range::of_type(scalar);
    let fits = !range.is_empty() && whole.lo <= range.lo && range.hi <= whole.hi;
    fits.then_some(range)
}

/// The range of an operator or a built-in function with the result type `scalar`, if it could not
/// wrap. `a`, `b` and `c` are the ranges of its arguments.
fn of_prim(
    cx: &Context,
    inst: &Inst,
    prim: Prim,
    scalar: Scalar,
    [a, b, c]: [Range; 3],
) -> Option<Range> {
    use Prim::*;
    let none_negative = a.lo >= 0 && b.lo >= 0;
    let width = i128::from(scalar.width());
    Some(match prim {
        Add => Range::new(a.lo + b.lo, a.hi + b.hi),
        Sub => Range::new(a.lo - b.hi, a.hi - b.lo),
        Mul if none_negative => Range::new(a.lo.checked_mul(b.lo)?, a.hi.checked_mul(b.hi)?),
        // To divide by zero gives the dividend, as to divide by one does.
        Div if none_negative => Range::new(a.lo / b.hi.max(1), a.hi / b.lo.max(1)),
        // A remainder lies between zero and the dividend, and is smaller than the divisor.
        Rem if b.lo >= 0 => Range::new(a.lo.max(1 - b.hi).min(0), a.hi.min(b.hi - 1).max(0)),
        // Each argument that is not negative bounds the result.
        And => {
            let bounds = [a, b].into_iter().filter(|arg| arg.lo >= 0).map(|arg| arg.hi);
            Range::new(0, bounds.min()?)
        }
        // No bit is set above the highest that an argument can have.
        Or | Xor if none_negative => {
            let all_ones = (a.hi.max(b.hi) as u128 + 1).next_power_of_two() as i128 - 1;
            Range::new(if prim == Or { a.lo.max(b.lo) } else { 0 }, all_ones)
        }
        Shl if none_negative && b.hi < width => Range::new(a.lo << b.lo, a.hi << b.hi),
        Shr if none_negative && b.hi < width => Range::new(a.lo >> b.hi, a.hi >> b.lo),
        // Whatever the amount, the result lies between zero and the argument.
        Shr => a.hull(Range::only(0)),
        Min => Range::new(a.lo.min(b.lo), a.hi.min(b.hi)),
        Max => Range::new(a.lo.max(b.lo), a.hi.max(b.hi)),
        Clamp => Range::new(a.lo.max(b.lo).min(c.lo), a.hi.max(b.hi).min(c.hi)),
        Abs => Range::new(a.lo.max(0), a.hi.max(-a.lo)),
        Select => a.hull(b),
        CountOnes | LeadingZeros | TrailingZeros => {
            Range::new(0, cx.function[inst.args[0]].ty.scalar()?.width().into())
        }
        LocalIndex => {
            let sizes = cx.facts.workgroups[cx.func]?;
            Range::new(0, sizes.into_iter().map(i128::from).product::<i128>() - 1)
        }
        LaneId | SubgroupRank => Range::new(0, MOST_LANES - 1),
        SubgroupCount => Range::new(0, MOST_LANES),
        SubgroupSize => Range::new(1, MOST_LANES),
        NumSubgroups | NumWorkgroups | WorkgroupSize => Range::new(1, Range::of_type(scalar).hi),
        _ => return None,
    })
}

/// An upper bound on a float, if it is known to be finite and not negative. The bound is wide
/// enough for any rounding that a driver does. Sums that cancel would magnify the rounding, so
/// negative numbers are not followed.
fn float_upper_bound(
    cx: &Context,
    value: Value,
    range_of: &impl Fn(Value) -> Range,
    reach: u32,
) -> Option<f64> {
    let inst = &cx.function[value];
    let scalar = inst.ty.scalar().filter(|&scalar| matches!(scalar, Scalar::F32 | Scalar::F64))?;
    let arg = |nth: usize| float_upper_bound(cx, inst.args[nth], range_of, reach.checked_sub(1)?);
    let most = match inst.op {
        Op::Const(_) => scalar.to_float(cx.bits(value)?),
        Op::Convert if cx.function[inst.args[0]].ty.scalar()?.is_int() => {
            let Range { lo, hi } = range_of(inst.args[0]);
            // With no guard between them, Mesa cancels a conversion and its inverse, and the
            // rounding with them. So the guard may go only if the float holds the integer exactly.
            let digits =
                if scalar == Scalar::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
            let may_round = hi > 1 << digits;
            if lo < 0 || may_round && cx.facts.workarounds.has(Workaround::RoundedConversions) {
                return None;
            }
            hi as f64
        }
        Op::Prim(Prim::Add) => arg(0)? + arg(1)?,
        Op::Prim(Prim::Mul) => arg(0)? * arg(1)?,
        Op::Prim(Prim::Floor | Prim::Ceil | Prim::Round | Prim::Trunc) => arg(0)? + 1.0,
        _ => return None,
    };
    // The factor is the margin for this instruction's rounding. A NaN is in no range.
    (0.0..1e18).contains(&most).then_some(most * 1.001)
}
