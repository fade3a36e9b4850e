//! The IR's forms of the checker's types, overrides and sizes.
//!
//! The IR has only scalars, vectors, arrays and structs. A tuple is a struct. An enum is a *tag* that
//! tells the variant, and if any variant has fields, a struct of the tag and those. Variants share the
//! members that have one type, and the members that a value's variant does not use are zero:
//!
//! ```text
//! enum Material { Matte(vec3<f32>), Metal(vec3<f32>, f32), Glass(f32) }     { tag: u32, vec3<f32>, f32 }
//! ```
//!
//! A matrix is the array of its columns, which has the layout that GLSL gives a matrix.
//!
//! A type with no data, such as a unit struct, is `()`, and takes no member in another.

use cranelift_entity::PrimaryMap;
use reknit_ir::host::Override;
use reknit_ir::{Formula, Overrides, Scalar, Spec, Tile, Type, TypeData, Types};
use reknit_sema::{OverrideId, Program, Size, Ty, TyKind};
use reknit_syntax::ast::ItemKind;
use rustc_hash::FxHashMap;

/// What has been translated so far.
#[derive(Default)]
pub(crate) struct Translations {
    /// The types other than scalars and vectors, which need no table.
    layouts: FxHashMap<Ty, Layout>,
    /// What an array has for elements with no data, since it cannot hold `()`.
    pub filler: Option<Type>,
    pub overrides: PrimaryMap<OverrideId, Spec>,
}

pub(crate) struct Layout {
    pub ty: Type,
    /// For each variant, the member that holds each of its fields. A struct and a tuple have one variant.
    pub members: Vec<Vec<Option<u32>>>,
    /// For an enum, the type of its tag: `bool` for two variants with fields, and otherwise the `u32` of
    /// the discriminant. It is the first member, or all of the value.
    pub tag: Option<Type>,
}

impl Translations {
    /// The IR's type for one of the checker's that is not generic and holds no reference.
    #[inline]
    pub fn ty(&mut self, program: &Program, types: &mut Types, ty: Ty) -> Type {
        match ty.scalar() {
            Some(scalar) => Type::of(scalar, ty.components()),
            None if ty == Ty::UNIT => Type::UNIT,
            None => self.layout(program, types, ty).ty,
        }
    }

    pub fn layout(&mut self, program: &Program, types: &mut Types, ty: Ty) -> &Layout {
        if !self.layouts.contains_key(&ty) {
            let layout = self.lay_out(program, types, ty);
            self.layouts.insert(ty, layout);
        }
        &self.layouts[&ty]
    }

    fn lay_out(&mut self, program: &Program, types: &mut Types, ty: Ty) -> Layout {
        let data = match program.types[ty] {
            TyKind::Array { element, len } => {
                let len = program.types.length(len).expect("an instance knows its lengths");
                TypeData::Array(self.element(program, types, element), len)
            }
            TyKind::Slice(element) => TypeData::Slice(self.element(program, types, element)),
            TyKind::Named { .. } if let Some(opaque) = program.opaque(ty) => {
                TypeData::Opaque(opaque)
            }
            TyKind::Named { .. }
                if let Some((role, [element, rows, columns])) = program.tile(ty) =>
            {
                let [rows, columns] = [rows, columns]
                    .map(|len| program.types.length(len).expect("an instance knows its lengths"));
                TypeData::Tile(Tile {
                    role,
                    scalar: element.scalar().expect("an element is a number"),
                    rows,
                    columns,
                })
            }
            TyKind::Named { .. } if program.is_matrix(ty) => {
                let columns = self.ty(program, types, program.member_types(ty, 0)[0]);
                types[columns].clone()
            }
            TyKind::Tuple(_) | TyKind::Named { .. } => {
                return self.lay_out_fields(program, types, ty);
            }
            TyKind::Function { .. } | TyKind::Prim { .. } => TypeData::Unit,
            _ => unreachable!("`{}` has no values in the IR", program.type_name(ty)),
        };
        Layout { ty: types.intern(data), members: Vec::new(), tag: None }
    }

    fn element(&mut self, program: &Program, types: &mut Types, element: Ty) -> Type {
        match self.ty(program, types, element) {
            Type::UNIT => *self.filler.insert(
                types.intern(TypeData::Struct("()".into(), [("0".into(), Type::BOOL)].into())),
            ),
            ty => ty,
        }
    }

    fn lay_out_fields(&mut self, program: &Program, types: &mut Types, ty: Ty) -> Layout {
        let item = if let TyKind::Named { item, .. } = program.types[ty] {
            Some(program.ast.items[item])
        } else {
            None
        };
        let variants =
            item.filter(|item| matches!(item.kind, ItemKind::Enum(_))).map(|item| item.members());
        let mut fields: Vec<(Box<str>, Type)> =
            variants.map(|_| ("tag".into(), Type::U32)).into_iter().collect();
        let mut members = Vec::new();
        // The members of each type that the variants so far have.
        let mut shared: FxHashMap<Type, Vec<u32>> = FxHashMap::default();
        for variant in 0..variants.map_or(1, <[_]>::len) {
            let mut taken: FxHashMap<Type, usize> = FxHashMap::default();
            let mut own = Vec::new();
            for (index, &field) in program.member_types(ty, variant as u32).iter().enumerate() {
                let field = self.ty(program, types, field);
                let (of_type, nth) =
                    (shared.entry(field).or_default(), taken.entry(field).or_default());
                if field != Type::UNIT && *nth == of_type.len() {
                    of_type.push(fields.len() as u32);
                    let name = match item.and_then(|item| item.fields()) {
                        Some(written) => program.ast.text(written.list[index].name).into(),
                        None => fields.len().to_string().into(),
                    };
                    fields.push((name, field));
                }
                own.push(of_type.get(*nth).copied());
                *nth += 1;
            }
            members.push(own);
        }
        let ty = match (variants, &mut fields[..]) {
            (None, []) => Type::UNIT,
            (Some(_), [_]) => return Layout { ty: Type::U32, members, tag: Some(Type::U32) },
            (Some([_, _]), [tag, ..]) => {
                tag.1 = Type::BOOL;
                types.intern(TypeData::Struct(program.type_name(ty).into(), fields.clone().into()))
            }
            _ => {
                types.intern(TypeData::Struct(program.type_name(ty).into(), fields.clone().into()))
            }
        };
        Layout { ty, members, tag: variants.map(|_| fields[0].1) }
    }

    /// Adds to the module the overrides that the checker has defined since the last call.
    pub fn declare_overrides(&mut self, program: &Program, overrides: &mut Overrides) {
        while let Some(data) = program.overrides.get(self.overrides.next_key()) {
            let name = program.ast.text(data.name);
            let given = Override::new(name, data.host_id, data.scalar.into(), data.default);
            let spec = overrides.specs.push((data.scalar, Formula::Given(given)));
            overrides.spans[spec] = data.name.span;
            self.overrides.push(spec);
        }
    }
}

/// A size as a formula of the overrides, even if it depends on none.
pub(crate) fn size_formula(overrides: &mut Overrides, size: Size) -> Spec {
    let literal = (Scalar::U32, Formula::Literal(size.default.into()));
    size.formula.unwrap_or_else(|| overrides.specs.push(literal))
}
