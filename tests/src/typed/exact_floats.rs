//! Float code that has one result on every device.
//!
//! Every float in such a program is a whole number from -31 to 31. Each expression here computes
//! something below 2,048 from those, in steps of a power of two that even an `f16` holds exactly,
//! and then brings it back into that range. So nothing is ever rounded, however a driver fuses or
//! reorders the operations. Only the sign of a zero may differ, and nothing here depends on it.

use reknit_ir::Scalar;

use super::types::Ty;
use super::{Generator, Lanes};

/// The greatest size of a float.
pub const LARGEST_EXACT: i32 = 31;

impl Generator<'_> {
    pub(super) fn exact_float(&mut self, scalar: Scalar, len: usize, d: usize) -> String {
        let ty = Ty::Numbers(scalar, len);
        let rounding = self.word("floor ceil round trunc");
        let mut any = || self.expr(&ty, d);
        let (a, b) = (any(), any());
        match self.below(14) {
            12 if len > 1 => format!("{rounding}(mat2x{len}({a}, {b}) * vec2(0.5, -0.25))"),
            13 if len == 2 => format!("{rounding}(sign({b}) * transpose(mat2({a}, {b})) * 0.5)"),
            0 | 1 => format!("{rounding}(({a} {} {b}) * 0.5)", self.word("+ -")),
            2 | 3 => format!("{rounding}({a} * {b} * 0.03125)"),
            4 => format!("{rounding}(fma({a}, {b}, {}) * 0.03125)", self.expr(&ty, d)),
            5 => format!("{rounding}(mix({a}, {b}, {}))", self.word("0.5 0.25 0.0 1.0")),
            6 => format!("(fract({a} * 0.125) * 8.0 * sign({b}))"),
            7 => format!("{}({a}, {b})", self.word("min max")),
            8 => format!("clamp({a}, {b}, {})", self.expr(&ty, d)),
            9 if len == 3 => format!("{rounding}(cross({a}, sign({b})) * 0.5)"),
            9 if len > 1 => format!("{ty}({rounding}(dot({a}, sign({b})) * 0.25))"),
            // With one lane in the subgroup, each gives its argument or zero.
            10 if self.lanes == Lanes::One => {
                let name = self.word("add mul min max first inclusive_add exclusive_add");
                format!("subgroup_{name}({a})")
            }
            _ => format!("({}({a}) * sign({b}))", self.word("abs -")),
        }
    }

    /// `value as to`, where one of the two types is a float.
    pub(super) fn exact_conversion(&mut self, value: &str, from: Scalar, to: &Ty) -> String {
        let Ty::Numbers(scalar, _) = *to else { unreachable!("only numbers are converted") };
        if !from.is_float() {
            format!("(({value} % {}) as {to})", LARGEST_EXACT + 1)
        } else if scalar.is_float() || from == Scalar::F16 {
            format!("({value} as {to})")
        } else {
            // With a fraction to cut off, or beyond the integer's range.
            let factor = self.word("1.0 0.25 268435456.0 1152921504606846976.0");
            format!("(({value} * {factor}) as {to})")
        }
    }
}
