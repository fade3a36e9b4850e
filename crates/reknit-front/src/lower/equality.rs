//! `==` and `!=` on arrays.

use reknit_ir::{Prim, Slot, Span, Type, TypeData, Value};

use super::Lowerer;
use super::places::Place;

impl Lowerer<'_> {
    /// `right_span` is not the builder's span, so that each side gets a temporary of its own.
    #[inline(never)]
    pub(super) fn compare_arrays(
        &mut self,
        prim: Prim,
        sides: [Value; 2],
        right_span: Span,
    ) -> Value {
        let [mut left, mut right] = sides.map(|side| self.whole(side));
        if self.is_long(left.ty) {
            let span = std::mem::replace(&mut self.b.span, right_span);
            right = self.in_memory(right, false);
            self.b.span = span;
            left = self.in_memory(left, false);
        }
        let (all, yes) = (self.slots.add(Type::BOOL), self.b.bits(Type::BOOL, 1));
        self.set(all, yes);
        self.compare(all, &left, &right);
        let equal = self.get(all);
        if prim == Prim::Eq { equal } else { self.b.prim(Prim::Not, &[equal]) }
    }

    /// Clears `all` unless two places hold equal values.
    fn compare(&mut self, all: Slot, left: &Place, right: &Place) {
        if let TypeData::Array(..) = self.b.types[left.ty] {
            return self.for_each_member(left, right, |this, a, b| this.compare(all, a, b));
        }
        let sides = [left, right].map(|side| self.read(side));
        let mut equal = self.b.prim(Prim::Eq, &sides);
        if left.ty.components() > 1 {
            equal = self.b.prim(Prim::All, &[equal]);
        }
        let so_far = self.get(all);
        let still = self.b.prim(Prim::And, &[so_far, equal]);
        self.set(all, still);
    }
}
