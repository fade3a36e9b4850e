//! Algebraic simplification of one instruction, whose arguments are simple already.
//!
//! A rule gives a value that exists, or rewrites the instruction in place; none adds another.
//! Every rule gives the same bits for all arguments: floats are not reordered, and nothing is
//! assumed of infinities, NaNs or the sign of zero.
//!
//! In the rules, `a` and `b` are the instruction's arguments, and `x` and `y` those of the
//! instructions that define them. The rules for vectors, arrays and structs are in `members`.

use reknit_ir::{Args, Function, Op, Prim, Scalar, Type, Value, eval};

use super::context::Context;
use super::ranges::Range;

/// How often one instruction is rewritten.
const MOST_STEPS: usize = 8;

/// What a rule makes of an instruction.
pub(super) enum Simpler {
    /// This value takes its place.
    Value(Value),
    /// It keeps its type, and gets this operation and these arguments.
    Inst(Op, Args),
}

/// The result of a rule that rewrites the instruction.
pub(super) fn inst(op: Op, args: &[Value]) -> Option<Simpler> {
    Some(Simpler::Inst(op, Args::from_slice(args)))
}

/// The result of a rule that rewrites it to an operator or a built-in function.
fn prim(prim: Prim, args: &[Value]) -> Option<Simpler> {
    inst(Op::Prim(prim), args)
}

/// The result of a rule that finds it to be the same as another value.
pub(super) fn same(value: Value) -> Option<Simpler> {
    Some(Simpler::Value(value))
}

impl Context<'_> {
    /// Rewrites an instruction, and gives another value if that can take its place.
    pub fn simplify(&mut self, value: Value) -> Option<Value> {
        for _ in 0..MOST_STEPS {
            if let Some(constant) = self.evaluate(value, Function::as_const) {
                return Some(self.constant(constant));
            }
            self.order_args(value);
            let inst = &self.function[value];
            let simpler = match (inst.op, &inst.args[..]) {
                (Op::Prim(Prim::Select), &[no, yes, test]) => self.select(inst.ty, no, yes, test),
                (Op::Prim(prim), &[a, b]) => self.binary(prim, inst.ty, a, b),
                (op @ (Op::Prim(_) | Op::Convert | Op::FromBits | Op::Bitcast), &[a]) => {
                    self.unary(op, inst.ty, a)
                }
                _ => self.simplify_members(inst),
            };
            match simpler? {
                Simpler::Value(other) => return Some(other),
                Simpler::Inst(op, args) => {
                    let inst = &mut self.function.values[value];
                    inst.op = op;
                    inst.args = args;
                }
            }
        }
        None
    }

    /// Puts two arguments in a canonical order, so that `gvn` finds `a + b` and `b + a` equal and
    /// the rules have fewer cases. `>` and `>=` are turned around. Where the order makes no
    /// difference, a constant goes last, and otherwise the older value first.
    fn order_args(&mut self, value: Value) {
        use Prim::*;
        let inst = &self.function[value];
        let (Op::Prim(op), &[a, b]) = (inst.op, &inst.args[..]) else { return };
        let is_constant = |value: Value| self.function.as_const(value).is_some();
        let rank = |value: Value| (is_constant(value), value);
        let turned = match op {
            Gt => Lt,
            Ge => Le,
            // As in `&&`, the first may hide that the second is undefined.
            And | Or if inst.ty == Type::BOOL && !is_constant(a) => return,
            Add | Mul | And | Or | Xor | Eq | Ne if rank(a) > rank(b) => op,
            Min | Max if inst.ty.scalar().is_some_and(Scalar::is_int) && rank(a) > rank(b) => op,
            _ => return,
        };
        let inst = &mut self.function.values[value];
        inst.op = Op::Prim(turned);
        inst.args.swap(0, 1);
    }

    /// The rules for an operation on one argument, which all look at how that is computed.
    fn unary(&self, op: Op, ty: Type, a: Value) -> Option<Simpler> {
        use Prim::*;
        let inner = &self.function[a];
        let x = *inner.args.first()?;
        // The types of `x`, of `a` and of the result.
        let from = self.function[x].ty.scalar()?;
        let via = inner.ty.scalar()?;
        let to = ty.scalar()?;
        match (op, inner.op) {
            (Op::Prim(Not | Neg | ReverseBits), _) if op == inner.op => same(x),
            (Op::Prim(Abs | Floor | Ceil | Trunc | Round), _) if op == inner.op => same(a),
            (Op::Prim(Not), Op::Prim(Eq)) => prim(Ne, &inner.args),
            (Op::Prim(Not), Op::Prim(Ne)) => prim(Eq, &inner.args),
            // With a NaN, both `x < y` and `y <= x` are false, so these hold only for integers.
            (Op::Prim(Not), Op::Prim(Lt)) if from.is_int() => prim(Le, &[inner.args[1], x]),
            (Op::Prim(Not), Op::Prim(Le)) if from.is_int() => prim(Lt, &[inner.args[1], x]),
            (Op::FromBits, Op::Prim(ToBits)) if from == to => same(x),
            (Op::Bitcast, Op::Bitcast) if self.function[x].ty == ty => same(x),
            (Op::Bitcast, Op::Bitcast) => inst(op, &[x]),
            (Op::Prim(ToBits), Op::FromBits) if via != Scalar::F16 => same(x),
            // Two conversions are one if the type between has all the bits that are left in the end.
            (Op::Convert, Op::Convert)
                if [from, via, to].iter().all(|s| s.is_int()) && via.width() >= to.width() =>
            {
                if from == to {
                    same(x)
                } else {
                    inst(op, &[x])
                }
            }
            _ => None,
        }
    }

    /// The rules for an operation on two arguments, whose result has the type `ty`.
    fn binary(&mut self, op: Prim, ty: Type, a: Value, b: Value) -> Option<Simpler> {
        use Prim::*;
        let scalar = self.function[a].ty.scalar()?;
        if scalar.is_float() {
            // The only rule for floats drops a neutral element. That of addition is `-0.0`, since
            // `-0.0 + 0.0` is `0.0`.
            let neutral = match op {
                Mul | Div | Scale => 1.0,
                Add => -0.0,
                Sub => 0.0,
                _ => return None,
            };
            return (self.bits(b)? == scalar.round(neutral)).then_some(Simpler::Value(a));
        }
        if matches!(op, Eq | Ne | Lt | Le)
            && let Some(simpler) = self.narrow_comparison(op, ty, [a, b], scalar)
        {
            return Some(simpler);
        }
        if let Some(bits) = self.bits(b) {
            return self.with_constant(op, ty, [a, b], scalar, bits);
        }
        match (op, self.prim(a), self.prim(b)) {
            (And | Or | Min | Max, ..) if a == b => same(a),
            (Sub | Xor | Rem | Ne | Lt, ..) if a == b => same(self.splat(ty, 0)),
            (Eq | Le, ..) if a == b => same(self.splat(ty, 1)),
            // An operation that undoes the one before it, as in `(x + y) - y`.
            (Sub, Some((Add, &[x, y])), _) | (Xor, Some((Xor, &[x, y])), _) if x == b || y == b => {
                same(if x == b { y } else { x })
            }
            (Xor, _, Some((Xor, &[x, y]))) if x == a || y == a => same(if x == a { y } else { x }),
            (Add, Some((Sub, &[x, y])), _) if y == b => same(x),
            (Add, _, Some((Sub, &[x, y]))) if y == a => same(x),
            (Add, _, Some((Neg, &[y]))) => prim(Sub, &[a, y]),
            (Sub, _, Some((Neg, &[y]))) => prim(Add, &[a, y]),
            (Shl | Shr | Div | Rem, ..) if self.bits(a) == Some(0) => same(a),
            // The least value of a type is at most any other.
            (Le, ..) if self.int(a) == Some(Range::of_type(scalar).lo) => same(self.splat(ty, 1)),
            _ => None,
        }
    }

    /// Compares widened integers as they were before: `(x as i64) < 0` is `x < 0`. GPUs compare
    /// 64 bits in two steps, and the conversion is often left with no use.
    fn narrow_comparison(
        &mut self,
        op: Prim,
        ty: Type,
        [a, b]: [Value; 2],
        wide: Scalar,
    ) -> Option<Simpler> {
        let (narrow, constant, is_on_left) = match (self.unwidened(a), self.unwidened(b)) {
            (Some(x), Some(y)) if self.function[x].ty == self.function[y].ty => {
                return prim(op, &[x, y]);
            }
            (Some(x), None) => (x, self.bits(b)?, true),
            (None, Some(y)) => (y, self.bits(a)?, false),
            _ => return None,
        };
        let narrow_type = self.function[narrow].ty;
        let (least, most) = narrow_type.scalar()?.range();
        if (least..=most).contains(&wide.to_int(constant)) {
            let constant = self.splat(narrow_type, constant);
            return prim(op, &if is_on_left { [narrow, constant] } else { [constant, narrow] });
        }
        // The constant is beyond all narrow values, so each of them compares with it as 0 does.
        let [left, right] = if is_on_left { [0, constant] } else { [constant, 0] };
        same(self.splat(ty, eval::component(op, wide, left, right, 0)?))
    }

    /// The integer that a value is converted from, if that keeps its number and adds bits.
    fn unwidened(&self, value: Value) -> Option<Value> {
        let inst = &self.function[value];
        if inst.op != Op::Convert {
            return None;
        }
        let from = self.function[inst.args[0]].ty.scalar()?;
        let to = inst.ty.scalar()?;
        let keeps_number = from.is_int() && (to.is_signed() || !from.is_signed());
        (keeps_number && from.width() < to.width()).then_some(inst.args[0])
    }

    /// The rules for integers and `bool` whose second argument is a constant with these bits. The
    /// arguments have the type `scalar`. The language defines `a / 0` as `a`, and `a % 0` as 0.
    fn with_constant(
        &mut self,
        op: Prim,
        ty: Type,
        [a, b]: [Value; 2],
        scalar: Scalar,
        bits: u64,
    ) -> Option<Simpler> {
        use Prim::*;
        let ones = scalar.mask();
        let (least, most) = scalar.range();
        let number = scalar.to_int(bits);
        let width = u64::from(scalar.width());
        match op {
            Add | Sub | Or | Xor if bits == 0 => same(a),
            Mul | And if bits == 0 => same(b),
            Mul | Div if bits <= 1 => same(a),
            Shl | Shr | RotateLeft | RotateRight if bits.is_multiple_of(width) => same(a),
            And if bits == ones => same(a),
            Or if bits == ones => same(b),
            Xor if bits == ones => prim(Not, &[a]),
            Rem if bits <= 1 => same(self.splat(ty, 0)),
            Lt if number == least => same(self.splat(ty, 0)),
            Le if number == most => same(self.splat(ty, 1)),
            Min if number == least => same(b),
            Max if number == most => same(b),
            Min | Max if number == least || number == most => same(a),
            // A `bool`, or an integer converted from one, is compared with 0 or 1.
            Eq | Ne if bits <= 1 => {
                let inner = &self.function[a];
                let truth = if inner.op == Op::Convert { inner.args[0] } else { a };
                if self.function[truth].ty != ty {
                    return None;
                }
                if (op == Eq) == (bits == 1) { same(truth) } else { prim(Not, &[truth]) }
            }
            _ => self.merge_constants(op, ty, a, scalar, bits),
        }
    }

    /// Makes one operation of two that each have a constant, as `(x + 1) + 2` becomes `x + 3`.
    /// `bits` is the outer constant.
    fn merge_constants(
        &mut self,
        op: Prim,
        ty: Type,
        a: Value,
        scalar: Scalar,
        bits: u64,
    ) -> Option<Simpler> {
        use Prim::*;
        let (inner, &[x, first]) = self.prim(a)? else { return None };
        let first = self.bits(first)?;
        let width = u64::from(scalar.width());
        let (op, bits) = match (inner, op) {
            (Add, Add) | (Sub, Sub) => (inner, first.wrapping_add(bits)),
            (Add, Sub) | (Sub, Add) if first >= bits => (inner, first - bits),
            (Add, Sub) | (Sub, Add) => (op, bits - first),
            (Shl | Shr, _) if inner == op && first % width + bits % width < width => {
                (op, first % width + bits % width)
            }
            (Mul | And | Or | Xor | Min | Max, _) if inner == op => {
                (op, eval::component(op, scalar, first, bits, 0)?)
            }
            _ => return None,
        };
        prim(op, &[x, self.splat(ty, bits)])
    }

    /// The rules for `if test { yes } else { no }`.
    fn select(&self, ty: Type, no: Value, yes: Value, test: Value) -> Option<Simpler> {
        if let Some(holds) = self.bits(test) {
            return same(if holds == 1 { yes } else { no });
        } else if no == yes || self.is_undefined(no) {
            return same(yes);
        } else if self.is_undefined(yes) {
            return same(no);
        }
        let is_bool = ty.scalar() == Some(Scalar::Bool);
        match (self.bits(no), self.bits(yes), self.prim(test)) {
            (Some(1), Some(0), _) if is_bool => prim(Prim::Not, &[test]),
            (Some(0), ..) if is_bool => prim(Prim::And, &[test, yes]),
            (_, Some(1), _) if is_bool => prim(Prim::Or, &[test, no]),
            (.., Some((Prim::Not, &[opposite]))) => prim(Prim::Select, &[yes, no, opposite]),
            _ => None,
        }
    }
}
