//! What an unsigned integer cannot exceed, as far as its own definition shows.
//!
//! A counter that ends at `a.len()` has room to step past that end, so its loop needs no care against wrapping.
//! Loops are built before the optimizer runs, and ask here.

use cranelift_entity::PrimaryMap;

use crate::{Builder, Class, Op, Prim, Scalar, Value, Var, VarData};

/// How many instructions are looked through.
const REACH: u32 = 4;

impl Builder<'_> {
    /// The greatest number that a scalar integer may hold. `vars` are the module's.
    pub fn upper_bound(&self, value: Value, vars: &PrimaryMap<Var, VarData>) -> i128 {
        self.upper_bound_within(value, vars, REACH)
    }

    fn upper_bound_within(
        &self,
        value: Value,
        vars: &PrimaryMap<Var, VarData>,
        reach: u32,
    ) -> i128 {
        if let Some(number) = self.as_int(value) {
            return number;
        }
        let inst = &self.function[value];
        let scalar = inst.ty.scalar().expect("it is an integer");
        let (_, greatest) = scalar.range();
        if scalar.is_signed() || reach == 0 {
            return greatest;
        }
        let bound = |nth: usize| self.upper_bound_within(inst.args[nth], vars, reach - 1);
        let bytes = Class::only(Scalar::U8).or(Class::only(Scalar::I8));
        match inst.op {
            // A buffer has fewer than 2³² bytes, and here an element has two or more.
            Op::Len(buffer) if !self.types.holds_any(vars[buffer].ty, bytes) => greatest / 2,
            // To divide by zero gives the dividend.
            Op::Prim(Prim::Div) => bound(0) / self.as_int(inst.args[1]).unwrap_or(1).max(1),
            Op::Prim(Prim::Min) => bound(0).min(bound(1)),
            _ => greatest,
        }
    }
}
