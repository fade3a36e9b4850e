//! Structs and enums: their fields, their discriminants, and what they derive.

use reknit_ir::{Class, Scalar};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{FieldStyle, Fields, Item, ItemId, ItemKind, TypeKind};
use rustc_hash::FxHashMap;

use super::Phase;
use crate::check::Checker;
use crate::check::body::BodyKind;
use crate::check::traits::{KnownTrait, Predicate};
use crate::types::{ConstValue, Parts, Ty, TyKind};

/// SPIR-V's limit on the fields of a struct.
pub const MOST_FIELDS: usize = 16_383;

impl<'a> Checker<'a, '_> {
    /// Works out the fields of a struct or a variant.
    pub(super) fn fields(&mut self, item: &Item, fields: Fields<'a>) {
        self.distinct(fields.list.iter().map(|field| field.name), "declared");
        if fields.list.len() > MOST_FIELDS {
            self.refuse(item.name.span, format!("a struct has at most {MOST_FIELDS} fields"));
        }
        let mut types = Parts::new();
        for (index, field) in (0..).zip(fields.list) {
            self.no_attributes(field.attributes);
            self.program.field_indices.insert((item.id, field.name.symbol), index);
            let may_be_items = matches!(item.kind, ItemKind::Struct(_))
                && index as usize + 1 == fields.list.len()
                && matches!(field.ty.kind, TypeKind::Slice(_));
            types.push(if may_be_items {
                self.written_type(field.ty)
            } else {
                self.sized_type(field.ty)
            });
        }
        self.definitions.lists[item.id] = self.list(&types);
    }

    /// The types of the fields of a struct or a variant, for these arguments.
    pub(crate) fn field_types(&mut self, holder: ItemId, args: &[Ty]) -> Option<Parts> {
        let span = self.body.span;
        let parent = self.names.items[holder].parent;
        if !self.demand(holder, Phase::Head, span)
            || parent.is_some_and(|of| !self.demand(of, Phase::Value, span))
        {
            return None;
        }
        let types = self.apply_to_list(self.definitions.lists[holder], args);
        Some(types.into_iter().map(|ty| self.normalize_now(ty, span)).collect())
    }

    /// Numbers the variants of an enum. One with no `= n` follows the one before it.
    pub(super) fn discriminants(&mut self, item: &Item<'a>, variants: &[&Item<'a>]) {
        let is_unsigned = self.attribute_words(item, "repr").any(|word| word.starts_with('u'));
        let scalar = if is_unsigned { Scalar::U32 } else { Scalar::I32 };
        if is_unsigned {
            self.program.unsigned_enums.insert(item.id);
        }
        if variants.is_empty() {
            self.refuse(item.name.span, "an enum needs at least one variant");
        }
        let (least, most) = scalar.range();
        let mut taken = FxHashMap::default();
        let mut next = 0;
        for variant in variants {
            let span = variant.name.span;
            if let ItemKind::Variant { discriminant: Some(expr), .. } = variant.kind {
                let value = self.evaluate(BodyKind::Constant, expr, |this, found| {
                    this.body.likely_same.push((found, scalar.into()));
                    this.require(expr.span, found, Class::INT, "a discriminant");
                });
                match (self.kind(value), self.program.ty(expr).scalar()) {
                    (TyKind::Const(ConstValue::Scalar(bits)), Some(own)) => next = own.to_int(bits),
                    (TyKind::Error, _) => return,
                    _ => {
                        self.refuse(expr.span, "a discriminant cannot be generic");
                        return;
                    }
                }
            }
            if !(least..=most).contains(&next) {
                self.refuse(
                    span,
                    format!("the discriminant {next} does not fit `{}`", scalar.name()),
                );
            } else if let Some(first) = taken.insert(next, span) {
                let error =
                    Diagnostic::error(span, format!("the discriminant {next} is used twice"));
                self.fail(error.label("again here").also(first, "first here"));
            }
            self.program.discriminants[variant.id] = next;
            if self.has_attribute(variant, "default") {
                self.program.default_variants.insert(item.id, variant.id);
            }
            next += 1;
        }
    }

    /// Checks that a struct or an enum has a size, and has what it takes to derive its traits.
    pub(super) fn check_data_type(&mut self, item: &'a Item<'a>) {
        let holders = if let ItemKind::Enum(variants) = item.kind { variants } else { &[item] };
        let args = self.own_args(Some(item.id));
        // Field by field first, so that an error points at its cause.
        for holder in holders {
            let Some(types) = self.field_types(holder.id, &args) else { return };
            for (field, ty) in holder.fields().iter().flat_map(|fields| fields.list).zip(types) {
                if self.measure(ty, field.ty.span).is_none() {
                    return;
                }
            }
        }
        let ty = self.item_type(item.id, &args, item.name);
        if self.measure(ty, item.name.span).is_none() {
            return;
        }
        if let ItemKind::Enum(variants) = item.kind {
            self.check_default_variant(item, variants);
        }
        // With generic parameters, each use decides whether the fields have the trait.
        for known in [KnownTrait::PartialEq, KnownTrait::Default] {
            if args.is_empty()
                && self.derives(item.id, known)
                && let Some(of) = self.known_ref(known, &[ty])
            {
                self.oblige(Predicate::Implements(of), item.name.span);
            }
        }
    }

    fn check_default_variant(&mut self, item: &Item, variants: &[&Item]) {
        let marked: Vec<_> =
            variants.iter().filter(|variant| self.has_attribute(variant, "default")).collect();
        let is_unit = |variant: &Item| {
            variant.fields().is_some_and(|fields| fields.style == FieldStyle::Unit)
        };
        match (&marked[..], self.derives(item.id, KnownTrait::Default)) {
            ([], false) => {}
            ([only], true) if is_unit(only) => {}
            ([first, ..], false) => {
                _ = self
                    .refuse(first.name.span, "`#[default]` needs `#[derive(Default)]` on the enum")
            }
            (_, true) => {
                let message = "to derive `Default`, one variant with no fields needs `#[default]`";
                self.refuse(item.name.span, message);
            }
        }
    }

    /// Whether a struct or an enum has `#[derive]` for a trait.
    pub(crate) fn derives(&self, item: ItemId, known: KnownTrait) -> bool {
        self.attribute_words(self.ast.items[item], "derive").any(|word| word == known.name())
    }
}
