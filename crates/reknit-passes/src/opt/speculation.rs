//! Which instructions may run in lanes that would not have come to them.
//!
//! Most pure instructions may: at worst they give a useless value, which a `select` then drops. But
//! in SPIR-V, `sqrt` below zero and its like give *poison*, and to convert poison to an integer or
//! to divide by it is undefined behaviour, whatever becomes of the result. The guards that the
//! emitter adds do not help, since a test of poison is poison too. So in
//!
//! ```text
//! if v >= 0.0 { r = sqrt(v) as u32; }
//! ```
//!
//! the square root may leave its branch, and the conversion may not.

use reknit_ir::{Group, ImageOp, Inst, Op, Prim, Scalar, Value};

use super::context::Context;

/// How many instructions may lie between a value and the inputs that show it to be no poison.
const REACH: u32 = 4;

impl Context<'_> {
    /// Whether the instruction may run in lanes that would not have come to it.
    pub fn can_speculate(&self, inst: &Inst) -> bool {
        let gives_integer = inst.ty.scalar().is_some_and(Scalar::is_int);
        match inst.op {
            // The branch may be what keeps an index in range, here or in the callee.
            Op::ExtractAt | Op::InsertAt | Op::Call { .. } => false,
            // A sample is never out of range, but it is dear.
            Op::Image(ImageOp::Load, _) | Op::Sample { .. } => false,
            Op::Load(var) => self.is_read_only(var) && self.is_in_range(var, &inst.args),
            Op::Convert if gives_integer && self.is_float(inst.args[0]) => {
                self.is_no_poison(inst.args[0], REACH)
            }
            Op::Prim(Prim::Div | Prim::Rem) if gives_integer => {
                let dividend = inst.args[0];
                let divisor = inst.args[1];
                // The guard against `MIN / -1` makes the divisor depend on the dividend.
                let looks_at_dividend = inst.ty.scalar().is_some_and(Scalar::is_signed)
                    && self.int(divisor).is_none_or(|number| number == 0 || number == -1);
                self.is_no_poison(divisor, REACH)
                    && (!looks_at_dividend || self.is_no_poison(dividend, REACH))
            }
            op => self.is_pure(op),
        }
    }

    fn is_float(&self, value: Value) -> bool {
        self.function[value].ty.scalar().is_some_and(Scalar::is_float)
    }

    /// Whether a value comes from the kernel's inputs, by operations that are defined for all
    /// arguments. Nothing is known of parameters, of calls, or of memory that the kernel writes.
    fn is_no_poison(&self, value: Value, reach: u32) -> bool {
        use Prim::*;
        let inst = &self.function[value];
        let is_total = match inst.op.plain() {
            Op::Const(_) => return !self.is_undefined(value),
            Op::Override(_) | Op::Len(_) | Op::Image(ImageOp::Size | ImageOp::Levels, _) => {
                return true;
            }
            Op::Load(var) => return self.is_read_only(var),
            Op::Prim(Div | Rem) => !self.is_float(value),
            Op::Prim(Abs | Sign | Floor | Ceil | Round | Trunc | Select | ToBits) => true,
            // Which of two floats is less is not defined for a NaN.
            Op::Prim(Min | Max | Clamp) => !self.is_float(value),
            Op::Prim(prim) => matches!(prim.group(), Group::Operator | Group::Position),
            Op::Convert | Op::FromBits | Op::Bitcast => true,
            Op::Construct | Op::Extract(_) | Op::Swizzle(_) => true,
            _ => false,
        };
        is_total
            && reach > 0
            && inst.args.len() <= 4
            && inst.args.iter().all(|&arg| self.is_no_poison(arg, reach - 1))
    }
}
