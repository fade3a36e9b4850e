//! Builds tuples, structs and enums, and finds their members and tags. [`crate::translate`] has their layout.

use reknit_ir::{Args, Op, Prim, Scalar, Type, Value};
use reknit_sema::{Meaning, Ty, TyKind};
use reknit_syntax::ast::{Expr, ItemId, ItemKind, StructLiteral};

use super::Lowerer;
use super::places::Place;
use crate::translate::Layout;

impl<'a> Lowerer<'a, '_> {
    fn layout(&mut self, ty: Ty) -> &Layout {
        self.translations.layout(self.program, self.ir.types, ty)
    }

    /// The value of a type that is all zeros.
    pub(crate) fn zero(&mut self, ty: Type) -> Value {
        if ty == Type::UNIT {
            return self.unit;
        }
        let zero = self.ir.consts.zero(ty);
        self.ir.constant(zero)
    }

    /// The position of a variant in its enum, or 0 for a struct.
    pub(crate) fn variant_of(&self, item: ItemId) -> u32 {
        self.program.names.items[item].position
    }

    /// Narrows a place of type `ty` to a field, a member, an element or a component.
    pub(crate) fn step_to_member(&mut self, place: &mut Place, ty: Ty, variant: u32, index: u32) {
        let member = match self.program.types[ty] {
            // A matrix is its one field.
            TyKind::Named { .. } if self.program.is_matrix(ty) => return,
            TyKind::Tuple(_) | TyKind::Named { .. } => {
                self.layout(ty).members[variant as usize][index as usize]
            }
            _ => Some(index),
        };
        match member {
            Some(member) => {
                let member = self.u32(member);
                self.step(place, member);
            }
            None => *place = self.whole(self.unit),
        }
    }

    /// The tag of an enum of type `ty` that is in a place.
    pub(crate) fn tag(&mut self, place: &Place, ty: Ty) -> Value {
        let mut place = place.clone();
        if self.layout(ty).tag != Some(place.ty) {
            let first = self.u32(0);
            self.step(&mut place, first);
        }
        self.read(&place)
    }

    /// The tag that a variant has, where tags have this type.
    fn tag_for(&mut self, variant: ItemId, tag: Type) -> Value {
        match tag {
            Type::BOOL => self.ir.bits(tag, self.variant_of(variant).into()),
            _ => self.ir.bits(tag, Scalar::U32.wrap(self.program.discriminants[variant])),
        }
    }

    /// Whether an enum of type `ty` in a place is this variant.
    pub(crate) fn is_variant(&mut self, place: &Place, ty: Ty, variant: ItemId) -> Value {
        let tag = self.tag(place, ty);
        match self.ir.ty(tag) {
            Type::BOOL if self.variant_of(variant) == 1 => tag,
            Type::BOOL => self.ir.prim(Prim::Not, &[tag]),
            tag_ty => {
                let wanted = self.tag_for(variant, tag_ty);
                self.ir.prim(Prim::Eq, &[tag, wanted])
            }
        }
    }

    /// The value of a tuple, or of the struct or the variant `item`, from those of its fields.
    pub(crate) fn construct(&mut self, ty: Ty, item: Option<ItemId>, fields: &[Value]) -> Value {
        if ty == Ty::UNIT {
            return self.unit;
        } else if self.program.is_matrix(ty) {
            return fields[0];
        }
        let variant = item.map_or(0, |item| self.variant_of(item));
        let layout = self.layout(ty);
        let (whole, tag, own) = (layout.ty, layout.tag, layout.members[variant as usize].clone());
        let tag = tag.zip(item).map(|(tag, variant)| self.tag_for(variant, tag));
        let count = self.ir.types.member_count(whole) as usize;
        if count == 0 {
            return tag.unwrap_or_else(|| self.zero(whole));
        }
        if !self.afford(count.saturating_sub(fields.len())) {
            return self.zero(whole);
        }
        let mut given = vec![None; count];
        given[0] = tag;
        for (member, &value) in own.into_iter().zip(fields) {
            if let Some(member) = member {
                given[member as usize] = Some(value);
            }
        }
        let types: Vec<Type> = self.ir.types.members(whole).collect();
        let members: Args = given
            .into_iter()
            .zip(types)
            .map(|(value, ty)| value.unwrap_or_else(|| self.zero(ty)))
            .collect();
        self.ir.inst(Op::Construct, whole, &members)
    }

    /// Lowers an expression that lists the fields of a tuple, or of the struct or the variant `item`.
    pub(crate) fn construct_from(
        &mut self,
        expr: &Expr,
        item: Option<ItemId>,
        fields: &[&'a Expr<'a>],
    ) -> Value {
        let values: Args = fields.iter().map(|field| self.value(field)).collect();
        self.at(expr);
        self.construct(self.ty(expr), item, &values)
    }

    /// The fields are evaluated in the order that they are written, and `..base` last.
    pub(crate) fn struct_literal(&mut self, expr: &Expr, literal: &StructLiteral<'a>) -> Value {
        let Meaning::Construct(item) = self.program.meaning(expr) else {
            unreachable!("the checker lets only a struct or a variant be written so")
        };
        let ty = self.ty(expr);
        let count = self.program.member_types(ty, self.variant_of(item)).len();
        self.at(expr);
        if !self.afford(count - literal.fields.len()) {
            let ty = self.translate(ty);
            return self.ir.undefined(ty);
        }
        let mut given = vec![None; count];
        for field in literal.fields {
            let index = self
                .program
                .field_index(item, field.name.symbol)
                .expect("the checker found the field");
            given[index as usize] = Some(self.value(field.value));
        }
        let base = literal.base.map(|base| self.value(base));
        self.at(expr);
        let mut fields = Args::new();
        for (index, given) in (0..).zip(given) {
            fields.push(given.unwrap_or_else(|| {
                let mut place = self.whole(base.expect("without a base, every field is given"));
                self.step_to_member(&mut place, ty, 0, index);
                self.read(&place)
            }));
        }
        self.construct(ty, Some(item), &fields)
    }

    /// What `Default::default()` gives for a type.
    pub(crate) fn default_of(&mut self, ty: Ty) -> Value {
        if let Some(&own) = self.program.own_default.get(&ty) {
            return self.call_instance(own, Vec::new());
        }
        let whole = self.translate(ty);
        let item = match self.program.types[ty] {
            TyKind::Array { element, .. } => {
                let element = self.default_of(element);
                return self.repeat(whole, element);
            }
            TyKind::Named { item, .. }
                if let ItemKind::Enum(_) = self.program.ast.items[item].kind =>
            {
                return self.construct(ty, self.program.default_variants.get(&item).copied(), &[]);
            }
            TyKind::Named { item, .. } => Some(item),
            TyKind::Tuple(_) => None,
            _ => return self.zero(whole),
        };
        let types = self.program.member_types(ty, 0);
        if !self.afford(types.len()) {
            return self.zero(whole);
        }
        let fields: Args = types.iter().map(|&field| self.default_of(field)).collect();
        self.construct(ty, item, &fields)
    }

    /// The discriminant of an enum whose variants have no fields, as the integer that it is declared as.
    pub(crate) fn discriminant(&mut self, value: Value, of_enum: ItemId) -> Value {
        let ty = if self.program.unsigned_enums.contains(of_enum) { Type::U32 } else { Type::I32 };
        self.ir.convert(value, ty)
    }
}
