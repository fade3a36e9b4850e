//! Arrays whose lengths depend on overrides, in shared memory or in a lane's own.
//!
//! No value has the type of such an array, so its variable is a slice. The module keeps the formula for the
//! length beside it.

use reknit_ir::{Space, TypeData, Value};
use reknit_sema::{Local, Size};
use reknit_syntax::ast::{Expr, ExprKind};

use super::Lowerer;
use super::bundles::Bundle;
use super::places::{Home, Place, Root};
use crate::translate::size_formula;

impl<'a> Lowerer<'a, '_> {
    /// Gives the variable of a local its lengths, if overrides size it.
    pub(crate) fn record_lengths(&mut self, local: Local, variable: &Place) {
        if let (Some(lengths), Root::Memory(var)) =
            (self.program.lengths.get(&local), variable.root)
            && self.shared.overrides.lengths[var].is_empty()
        {
            for &len in lengths {
                let size = Size::of(self.constant_value(len));
                let formula = size_formula(&mut self.shared.overrides, size);
                self.shared.overrides.lengths[var].push(formula);
            }
        }
    }

    /// `let a = [x; N];`, where `N` depends on an override. `x` may be such an array again.
    pub(crate) fn declare_sized_array(&mut self, local: Local, repeat: &'a Expr<'a>) {
        let mut element = repeat;
        for _ in &self.program.lengths[&local] {
            let ExprKind::Repeat { element: inner, .. } = element.kind else {
                unreachable!("each length is that of a repeated array")
            };
            element = inner;
        }
        let value = self.value(element);
        self.at(repeat);
        let data = &self.program.locals[local];
        let ty = self.translate(self.concrete(data.ty));
        let array = self.variable(data.name, ty, Space::Local);
        self.record_lengths(local, &array);
        self.fill_slices(&array, value);
        let is_assigned = self.may_skip().then(|| self.new_flag(true));
        self.set_home(local, Home { bundle: Bundle::Data(array), is_assigned });
    }

    /// Writes a value to each element, with a loop for each level of slice.
    fn fill_slices(&mut self, place: &Place, value: Value) {
        if !matches!(self.ir.types[place.ty], TypeData::Slice(_)) {
            return self.write(place, value);
        }
        let len = self.len(place);
        self.counted_loop(len, |this, index| {
            let mut element = place.clone();
            this.step(&mut element, index);
            this.fill_slices(&element, value);
        });
    }
}
