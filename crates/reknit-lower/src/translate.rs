//! The IR's forms of the checker's types, overrides and sizes.

use cranelift_entity::PrimaryMap;
use reknit_ir::host::Override;
use reknit_ir::{Formula, Scalar, Spec, Type, TypeData, Types};
use reknit_sema::{OverrideId, Program, Size, Ty, TyKind};
use rustc_hash::FxHashMap;

use crate::Lowering;

/// What has been translated so far.
#[derive(Default)]
pub(crate) struct Translations {
    /// The arrays, slices and structs. Scalars and vectors need no table.
    aggregates: FxHashMap<Ty, Type>,
    pub overrides: PrimaryMap<OverrideId, Spec>,
}

impl Translations {
    /// The IR's type for one of the checker's that is settled and has no errors.
    #[inline]
    pub fn ty(&mut self, program: &Program, types: &mut Types, ty: Ty) -> Type {
        match ty.scalar() {
            Some(scalar) => Type::of(scalar, ty.components()),
            None if ty == Ty::UNIT => Type::UNIT,
            None => self.aggregate(program, types, ty),
        }
    }

    fn aggregate(&mut self, program: &Program, types: &mut Types, ty: Ty) -> Type {
        if let Some(&known) = self.aggregates.get(&ty) {
            return known;
        }
        let data = match program.types[ty] {
            TyKind::Array { element, len } => {
                TypeData::Array(self.ty(program, types, element), len)
            }
            TyKind::Slice(element) => TypeData::Slice(self.ty(program, types, element)),
            TyKind::Struct(item) => {
                let mut fields = Vec::new();
                for field in program.types.fields(item) {
                    fields.push((field.name.into(), self.ty(program, types, field.ty)));
                }
                TypeData::Struct(program.types.name(ty).into(), fields.into())
            }
            TyKind::Unit
            | TyKind::Scalar(_)
            | TyKind::Vector { .. }
            | TyKind::Unknown(_)
            | TyKind::Error => {
                unreachable!("`{}` is no aggregate", program.types.name(ty))
            }
        };
        let translated = types.intern(data);
        self.aggregates.insert(ty, translated);
        translated
    }
}

impl Lowering {
    /// Adds to the module the overrides that the checker has defined since the last call.
    pub(crate) fn declare_overrides(&mut self, program: &Program) {
        let declared = &mut self.translations.overrides;
        while let Some(data) = program.overrides.get(declared.next_key()) {
            let name = program.ast.text(data.name);
            let given = Override::new(name, data.host_id, data.scalar.into(), data.default);
            declared.push(self.module.overrides.specs.push((data.scalar, Formula::Given(given))));
        }
    }

    /// A size as a formula of the overrides, even if it depends on none.
    pub(crate) fn size_formula(&mut self, size: Size) -> Spec {
        let literal = (Scalar::U32, Formula::Literal(size.default.into()));
        size.formula.unwrap_or_else(|| self.module.overrides.specs.push(literal))
    }
}
