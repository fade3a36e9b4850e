//! Gives a module's overrides their values, as a driver does when it makes a pipeline.

use std::borrow::Cow;

use crate::{Formula, Module, TypeData};

impl Module {
    /// The module once some overrides are set, each by its id and its bits. Every override is then
    /// a literal, and every variable that they size an array.
    pub fn specialized(&self, set: &[(u32, u64)]) -> Cow<'_, Self> {
        if self.overrides.specs.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut module = self.clone();
        let bits = self.overrides.evaluate(set);
        // Turn each level of slice into an array, from the innermost outwards.
        for var in self.vars.keys() {
            let mut ty = self.element(var);
            for &len in self.overrides.lengths[var].iter().rev() {
                ty = module.types.intern(TypeData::Array(ty, bits[len] as u32));
            }
            module.vars[var].ty = ty;
        }
        module.overrides.lengths.clear();
        for (spec, (_, formula)) in &mut module.overrides.specs {
            *formula = Formula::Literal(bits[spec]);
        }
        Cow::Owned(module)
    }
}
