//! The checker's [notes for an editor](crate::editor): the names whose meaning depends on a type.

use reknit_ir::{Class, Group, Prim};
use reknit_syntax::ast::{ItemId, ItemKind, Name};

use super::Checker;
use crate::built_ins::{BuiltIn, NumberConstant};
use crate::editor::{CURSOR, Offers, Subject};
use crate::types::{Ty, TyKind};

type Found = Vec<(String, Subject)>;

impl Checker<'_, '_> {
    #[inline]
    pub(super) fn mention(&mut self, name: Name, subject: Subject) {
        if let Some(notes) = &mut self.program.notes {
            notes.mention(name, subject);
        }
    }

    /// Keeps what only the checker's own tables have, once it has finished.
    pub(super) fn finish_notes(&mut self) {
        let Some(notes) = &mut self.program.notes else { return };
        notes.values = self.definitions.values.iter().map(|(item, &value)| (item, value)).collect();
        for (&ty, measure) in &self.measures {
            if let TyKind::Named { item, args } = self.program.types[ty]
                && let ItemKind::Struct(_) = self.ast.items[item].kind
                && self.program.types[args].is_empty()
                && measure.is_some()
            {
                notes.struct_types.insert(item, ty);
            }
        }
    }

    fn is_cursor(&self, name: Name) -> bool {
        self.program.notes.is_some() && self.ast.text(name) == CURSOR
    }

    fn offer(&mut self, names: Found) {
        if let Some(notes) = &mut self.program.notes {
            notes.offers = Some(Offers { names, allows_keywords: false });
        }
    }

    /// If a field of a struct's value or pattern is the cursor, offers the fields.
    pub(super) fn offer_fields(&mut self, item: ItemId, name: Name) {
        if self.is_cursor(name) {
            self.offer(self.visible_fields(item));
        }
    }

    fn visible_fields(&self, item: ItemId) -> Found {
        let (own, scopes) = (self.ast.items[item], &self.names.scopes);
        let mut found = Vec::new();
        for (index, field) in (0..).zip(own.fields().map_or(&[][..], |fields| fields.list)) {
            let is_visible =
                scopes.is_visible(field.visibility, self.names.items[item].scope, self.body.scope);
            if is_visible || matches!(own.kind, ItemKind::Variant { .. }) {
                found.push((self.ast.text(field.name).into(), Subject::Field(item, index)));
            }
        }
        found
    }

    /// If the name after `value.` is the cursor, offers the fields and the methods of that type.
    pub(super) fn offer_after_dot(&mut self, ty: Ty, name: Name) -> bool {
        if !self.is_cursor(name) || ty == Ty::ERROR {
            return false;
        }
        let mut found = self.members(name, |this, name| this.find_method(ty, name));
        let mut add = |names: &[&str], subject| {
            found.extend(names.iter().map(|&name| (name.into(), subject)))
        };
        match self.kind(ty) {
            TyKind::Named { item, .. } => found.extend(self.visible_fields(item)),
            TyKind::Tuple(members) => {
                found.extend(
                    (0..self.program.types[members].len())
                        .map(|index| (index.to_string(), Subject::Component)),
                );
            }
            TyKind::Vector { size, .. } => {
                let size = size as usize;
                add(&["x", "y", "z", "w"][..size], Subject::Component);
                add(&["xy", "xyz", "xyzw"][..size - 1], Subject::Component);
            }
            TyKind::Array { .. } | TyKind::Slice(_) => {
                add(&["len", "iter", "iter_mut", "view"], Subject::Member)
            }
            _ => {}
        }
        if self.is_numeric(ty) {
            found.extend(self.numeric_methods(ty, name));
        }
        self.offer(found);
        true
    }

    /// The same for the name after `Type::`.
    pub(super) fn offer_after_type(&mut self, ty: Ty, name: Name) {
        if !self.is_cursor(name) {
            return;
        }
        let mut found = self.members(name, |this, name| this.find_associated(ty, name));
        if let TyKind::Named { item, .. } = self.kind(ty) {
            let variants = self.ast.items[item].members().iter();
            found
                .extend(variants.map(|variant| {
                    (self.ast.text(variant.name).into(), Subject::Item(variant.id))
                }));
        }
        if let Some(class) = self.class_of(ty) {
            let constants = NumberConstant::ALL.into_iter().filter(|(_, _, of)| of.includes(class));
            found.extend(constants.map(|(name, ..)| (name.into(), Subject::Member)));
            found.extend(
                Class::FLOAT.includes(class).then(|| ("from_bits".into(), Subject::Member)),
            );
        }
        self.offer(found);
    }

    /// Tries each word of the program in the cursor's place.
    fn members(
        &mut self,
        cursor: Name,
        find: impl Fn(&mut Self, Name) -> Option<super::exprs::methods::Found>,
    ) -> Found {
        let mut found = Vec::new();
        for (symbol, &text) in &self.ast.symbols {
            let errors_before = self.diagnostics.len();
            let member = self.probe(|this| find(this, Name { symbol, ..cursor }));
            // One that is private has just been reported.
            if let Some(Ok((member, _))) = member
                && self.diagnostics.len() == errors_before
            {
                found.push((text.into(), Subject::Item(member)));
            }
        }
        found
    }

    /// The built-in functions that take a number or a vector first, and those of the library that are like them.
    fn numeric_methods(&mut self, ty: Ty, cursor: Name) -> Found {
        let (component, _) = self.components(ty);
        let class = self.class_of(component);
        let size = if let TyKind::Vector { size, .. } = self.kind(ty) { size } else { 1 };
        let mut found = Vec::new();
        for &prim in Prim::ALL.iter().filter(|prim| prim.group() == Group::Maths) {
            let signature = prim.signature();
            let (least, most) = signature.components;
            if (least..=most).contains(&size)
                && class.is_none_or(|class| signature.class.meets(class))
            {
                found.push((prim.name().into(), Subject::BuiltIn(BuiltIn::Prim(prim))));
            }
        }
        for (symbol, &text) in &self.ast.symbols {
            found.extend(
                self.global_function(Name { symbol, ..cursor })
                    .map(|item| (text.into(), Subject::Item(item))),
            );
        }
        found
    }
}
