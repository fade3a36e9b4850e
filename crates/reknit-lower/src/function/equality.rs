//! `==` and `!=` on what is neither a number nor a vector. SPIR-V has no such comparison, so the members are
//! compared one by one: those of a long array by a loop, and all others in straight code.
//!
//! That serves for an enum too, since the members that its variant does not use are zero. Only where a
//! program has written an `eq` of its own must the comparison follow the source's types, and stop at the
//! first difference.

use reknit_ir::{Prim, Slot, Span, Type, Value};
use reknit_sema::{Ty, TyKind};
use reknit_syntax::ast::ItemKind;

use super::Lowerer;
use super::bundles::Bundle;
use super::places::Place;

impl Lowerer<'_, '_> {
    /// Compares two things of type `ty`. `prim` is `Eq` or `Ne`, and `right_span` is where the second stands.
    pub(crate) fn compare(
        &mut self,
        prim: Prim,
        left: Bundle,
        right: Bundle,
        ty: Ty,
        right_span: Span,
    ) -> Value {
        let all_equal = self.slots.add(Type::BOOL);
        let yes = self.ir.bits(Type::BOOL, 1);
        self.set(all_equal, yes);
        let span = std::mem::replace(&mut self.ir.span, right_span);
        let right = self.comparable(right);
        self.ir.span = span;
        let left = self.comparable(left);
        self.compare_bundles(all_equal, left, right, ty);
        let equal = self.get(all_equal);
        if prim == Prim::Eq { equal } else { self.ir.prim(Prim::Not, &[equal]) }
    }

    /// A loop over a long array needs it in memory.
    fn comparable(&mut self, bundle: Bundle) -> Bundle {
        match self.follow(bundle) {
            Bundle::Data(place) if self.is_long(place.ty) => {
                Bundle::Data(self.in_memory(place, false))
            }
            other => other,
        }
    }

    /// Clears `all_equal` unless two bundles hold equal values.
    fn compare_bundles(&mut self, all_equal: Slot, left: Bundle, right: Bundle, ty: Ty) {
        let program = self.program;
        let ty = program.types.peel(ty);
        let (left, right) = (self.comparable(left), self.comparable(right));
        if let Some(&own) = program.own_equality.get(&ty) {
            let so_far = self.get(all_equal);
            return self.only_if(so_far, |this| {
                let params = &program.instances[own].params;
                let args = [left, right]
                    .into_iter()
                    .zip(params)
                    .map(|(side, &param)| this.conform(side, param))
                    .collect();
                let equal = this.call_instance(own, args);
                this.set(all_equal, equal);
            });
        }
        let has_no_own = program.own_equality.is_empty() || ty.is_basic();
        match (&left, &right, program.types[ty]) {
            (Bundle::Data(left), Bundle::Data(right), _) if has_no_own => {
                self.compare_places(all_equal, left, right)
            }
            (Bundle::Data(left), Bundle::Data(right), TyKind::Array { element, .. }) => {
                self.for_each_member(left, right, |this, a, b| {
                    this.compare_bundles(
                        all_equal,
                        Bundle::Data(a.clone()),
                        Bundle::Data(b.clone()),
                        element,
                    );
                });
            }
            (Bundle::Data(a), Bundle::Data(b), TyKind::Named { item, .. })
                if let ItemKind::Enum(variants) = program.ast.items[item].kind =>
            {
                let tags = [a, b].map(|place| self.tag(place, ty)).map(|tag| self.whole(tag));
                self.compare_places(all_equal, &tags[0], &tags[1]);
                for (position, variant) in (0..)
                    .zip(variants)
                    .filter(|&(position, _)| !program.member_types(ty, position).is_empty())
                {
                    let is_this = self.is_variant(a, ty, variant.id);
                    self.only_if(is_this, |this| {
                        this.compare_members(all_equal, &left, &right, ty, position)
                    });
                }
            }
            _ => self.compare_members(all_equal, &left, &right, ty, 0),
        }
    }

    fn compare_members(
        &mut self,
        all_equal: Slot,
        left: &Bundle,
        right: &Bundle,
        ty: Ty,
        variant: u32,
    ) {
        let types = self.program.member_types(ty, variant);
        if self.afford(types.len()) {
            for (index, &member) in (0..).zip(types) {
                let [a, b] =
                    [left, right].map(|whole| self.member_of(whole.clone(), ty, variant, index));
                self.compare_bundles(all_equal, a, b, member);
            }
        }
    }

    fn compare_places(&mut self, all_equal: Slot, left: &Place, right: &Place) {
        if left.ty.scalar().is_none() {
            return self
                .for_each_member(left, right, |this, a, b| this.compare_places(all_equal, a, b));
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
