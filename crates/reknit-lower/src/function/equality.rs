//! `==` and `!=` on arrays. SPIR-V has no such comparison, so the elements are compared one by one:
//! those of a short array in straight code, and those of a long one by a loop.

use reknit_ir::{Prim, Slot, Span, Type, TypeData, Value};

use super::Lowerer;
use super::places::Place;

impl Lowerer<'_, '_> {
    /// `prim` is `Eq` or `Ne`, and `right_span` is where the right side stands.
    pub(crate) fn compare_arrays(
        &mut self,
        prim: Prim,
        left: Value,
        right: Value,
        right_span: Span,
    ) -> Value {
        let mut left = self.whole(left);
        let mut right = self.whole(right);
        if self.is_long(left.ty) {
            // A loop needs both in memory. A temporary is known by its span, so each needs its own.
            let span = std::mem::replace(&mut self.ir.span, right_span);
            right = self.in_memory(right, false);
            self.ir.span = span;
            left = self.in_memory(left, false);
        }
        let all_equal = self.slots.add(Type::BOOL);
        let yes = self.ir.bits(Type::BOOL, 1);
        self.set(all_equal, yes);
        self.compare(all_equal, &left, &right);
        let equal = self.get(all_equal);
        if prim == Prim::Eq { equal } else { self.ir.prim(Prim::Not, &[equal]) }
    }

    /// Clears `all_equal` unless two places hold equal values.
    fn compare(&mut self, all_equal: Slot, left: &Place, right: &Place) {
        if let TypeData::Array(..) = self.ir.types[left.ty] {
            return self.for_each_member(left, right, |this, a, b| this.compare(all_equal, a, b));
        }
        let sides = [self.read(left), self.read(right)];
        let mut equal = self.ir.prim(Prim::Eq, &sides);
        if left.ty.components() > 1 {
            equal = self.ir.prim(Prim::All, &[equal]);
        }
        let so_far = self.get(all_equal);
        let still = self.ir.prim(Prim::And, &[so_far, equal]);
        self.set(all_equal, still);
    }
}
