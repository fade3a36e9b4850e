//! Reads the declarations of overrides in the text form.

use super::parse::Parser;
use super::tokens::{Parsed, numbered};
use crate::host::Override;
use crate::{Formula, Op, Prim, Scalar, Spec};

impl Parser<'_> {
    /// `o1`, which must have been declared.
    pub(super) fn spec(&mut self) -> Parsed<Spec> {
        let count = self.module.overrides.specs.len();
        let declared = |token| numbered("o", token).filter(|&number| (number as usize) < count);
        self.cursor.take("a declared override", declared).map(Spec::from_u32)
    }

    /// What follows `override`: `o0: u32 = id 0 $N 64u32`, `o1: u32 = 2u32` or
    /// `o2: u32 = mul o0, o1`.
    pub(super) fn formula(&mut self) -> Parsed {
        self.cursor.expect(&self.module.overrides.specs.next_key().to_string())?;
        self.cursor.expect(":")?;
        let scalar = self.cursor.take("a scalar type", Scalar::named)?;
        self.cursor.expect("=")?;
        let op = |name| match name {
            "convert" => Some(Op::Convert),
            _ => Prim::named(name).map(Op::Prim),
        };
        let formula = if let Some(op) = self.cursor.maybe(op) {
            let mut args = vec![self.spec()?];
            while self.cursor.eat(",") {
                args.push(self.spec()?);
            }
            Formula::Apply(op, args)
        } else if self.cursor.eat("id") {
            let id = self.cursor.number()?;
            let name = self.cursor.name('$')?;
            Formula::Given(Override::new(name, id, scalar.into(), self.bits(scalar)?))
        } else {
            Formula::Literal(self.bits(scalar)?)
        };
        self.module.overrides.specs.push((scalar, formula));
        Ok(())
    }

    /// A constant of this type, as its bits.
    fn bits(&mut self, scalar: Scalar) -> Parsed<u64> {
        let constant = self.constant(Some(scalar.into()))?;
        Ok(self.module.consts.component(constant, 0).unwrap_or(0))
    }
}
