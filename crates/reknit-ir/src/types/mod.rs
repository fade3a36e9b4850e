//! The types of the IR. They are interned, so two are equal exactly when their handles are.
//!
//! The first handles are the same in every module: four for each scalar, which are the scalar
//! itself and its vectors of two to four, and then `()`. Arrays, slices and structs follow as they
//! are made.

mod class;
mod float16;
pub(crate) mod host_scalar;
pub(crate) mod opaque;
mod scalar;
mod tile;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

pub use self::class::Class;
use self::opaque::Opaque;
pub use self::opaque::{Encoding, FormatRow};
pub use self::scalar::{Scalar, ScalarKind};
pub use self::tile::{Tile, TileRole};

/// A type. Scalars and vectors have fixed handles, so they need no table to be read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u32);
entity_impl!(Type, "type");

/// How many scalar and vector types there are.
const NUMERIC_TYPES: u32 = 4 * Scalar::ALL.len() as u32;

#[allow(missing_docs)]
impl Type {
    pub const UNIT: Self = Self(NUMERIC_TYPES);
    pub const BOOL: Self = Self::of(Scalar::Bool, 1);
    pub const I32: Self = Self::of(Scalar::I32, 1);
    pub const U32: Self = Self::of(Scalar::U32, 1);
    pub const F32: Self = Self::of(Scalar::F32, 1);
}

impl Type {
    /// The scalar, for one component, or the vector of two to four.
    pub const fn of(scalar: Scalar, components: u32) -> Self {
        Self(scalar as u32 * 4 + components - 1)
    }

    /// The type of a scalar, or of a vector's components.
    pub fn scalar(self) -> Option<Scalar> {
        Scalar::ALL.get(self.0 as usize / 4).copied()
    }

    /// The size of a vector; 1 for any other type.
    pub fn components(self) -> u32 {
        if self.0 < NUMERIC_TYPES { self.0 % 4 + 1 } else { 1 }
    }

    /// How many bits a scalar or a vector has in all.
    pub fn width(self) -> Option<u32> {
        Some(self.scalar()?.width() * self.components())
    }

    /// The type with as many components, of another scalar.
    pub fn with(self, scalar: Scalar) -> Self {
        Self::of(scalar, self.components())
    }

    /// The type of a vector's components; any other type itself.
    pub fn component(self) -> Self {
        self.scalar().map_or(self, Self::from)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::of(scalar, 1)
    }
}

/// What a type is made of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeData {
    /// The result of something that gives no value.
    Unit,
    /// One number or truth value.
    Scalar(Scalar),
    /// Two to four scalars.
    Vector(Scalar, u32),
    /// One or more elements.
    Array(Type, u32),
    /// As many elements as a buffer holds. Only a variable has this type, never a value.
    Slice(Type),
    /// A name, and one or more named fields. If the last is a slice, only a buffer has this type.
    Struct(Box<str>, Box<[(Box<str>, Type)]>),
    /// An image, a texture or a sampler. Only a variable has this type.
    Opaque(Opaque),
    /// A matrix that a subgroup holds together. It has no members, and lies in no memory but a local variable.
    Tile(Tile),
}

/// A type, with some answers about it that would otherwise take a walk over all its members.
#[derive(Clone, Debug)]
struct TypeInfo {
    data: TypeData,
    scalar_count: u64,
    depth: u32,
    has_array: bool,
    has_tile: bool,
    /// The scalar types that occur in it.
    scalars: Class,
}

impl TypeInfo {
    /// The answers for a type that has no members, to which those of any members can be added.
    fn empty(data: TypeData) -> Self {
        let has_array = matches!(data, TypeData::Array(..) | TypeData::Slice(_));
        let has_tile = matches!(data, TypeData::Tile(_));
        Self { data, scalar_count: 0, depth: 0, has_array, has_tile, scalars: Class::default() }
    }

    /// Takes account of `count` members of one type.
    fn add_members(&mut self, member: &Self, count: u32) {
        let added = member.scalar_count.saturating_mul(count.into());
        self.scalar_count = self.scalar_count.saturating_add(added);
        self.depth = self.depth.max(member.depth + 1);
        self.has_array |= member.has_array;
        self.has_tile |= member.has_tile;
        self.scalars = self.scalars.or(member.scalars);
    }
}

/// The types of a module.
#[derive(Clone, Debug)]
pub struct Types {
    entries: PrimaryMap<Type, TypeInfo>,
    /// The handle of each array, slice and struct.
    known: FxHashMap<TypeData, Type>,
}

impl Default for Types {
    /// A table with the types that have fixed handles, in the order that [`Type::of`] relies on.
    fn default() -> Self {
        let mut entries = PrimaryMap::with_capacity(NUMERIC_TYPES as usize + 1);
        for scalar in Scalar::ALL {
            for components in 1..=4 {
                let data = match components {
                    1 => TypeData::Scalar(scalar),
                    _ => TypeData::Vector(scalar, components),
                };
                entries.push(TypeInfo {
                    scalar_count: components.into(),
                    scalars: Class::only(scalar),
                    ..TypeInfo::empty(data)
                });
            }
        }
        entries.push(TypeInfo::empty(TypeData::Unit));
        Self { entries, known: FxHashMap::default() }
    }
}

impl std::ops::Index<Type> for Types {
    type Output = TypeData;

    fn index(&self, ty: Type) -> &TypeData {
        &self.entries[ty].data
    }
}

impl Types {
    /// The handle for a type.
    pub fn intern(&mut self, data: TypeData) -> Type {
        if let Some(&ty) = self.known.get(&data) {
            return ty;
        }
        let mut info = TypeInfo::empty(data.clone());
        match data {
            TypeData::Unit => return Type::UNIT,
            TypeData::Scalar(scalar) => return scalar.into(),
            TypeData::Vector(scalar, components) => return Type::of(scalar, components),
            TypeData::Opaque(_) => {}
            TypeData::Tile(tile) => {
                info.scalar_count = u64::from(tile.rows) * u64::from(tile.columns)
            }
            TypeData::Array(element, len) => info.add_members(&self.entries[element], len),
            TypeData::Slice(element) => info.add_members(&self.entries[element], 1),
            TypeData::Struct(_, ref fields) => {
                for &(_, field) in fields {
                    info.add_members(&self.entries[field], 1);
                }
            }
        }
        let ty = self.entries.push(info);
        self.known.insert(data, ty);
        ty
    }

    /// Every type, each after the ones that it is made of.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Type> + use<> {
        self.entries.keys()
    }

    /// How many components, elements or fields a value of this type has.
    pub fn member_count(&self, ty: Type) -> u32 {
        match &self[ty] {
            TypeData::Vector(_, len) | TypeData::Array(_, len) => *len,
            TypeData::Struct(_, fields) => fields.len() as u32,
            TypeData::Unit
            | TypeData::Scalar(_)
            | TypeData::Slice(_)
            | TypeData::Opaque(_)
            | TypeData::Tile(_) => 0,
        }
    }

    /// The type of a component, element or field. Only a struct looks at the index.
    pub fn member(&self, ty: Type, index: u32) -> Option<Type> {
        match &self[ty] {
            TypeData::Vector(scalar, _) => Some((*scalar).into()),
            TypeData::Array(element, _) | TypeData::Slice(element) => Some(*element),
            TypeData::Struct(_, fields) => fields.get(index as usize).map(|&(_, field)| field),
            TypeData::Unit | TypeData::Scalar(_) | TypeData::Opaque(_) | TypeData::Tile(_) => None,
        }
    }

    /// The slice that a type is, or that is its last field.
    pub fn items(&self, ty: Type) -> Option<Type> {
        let last = match &self[ty] {
            TypeData::Struct(_, fields) => fields.last()?.1,
            _ => ty,
        };
        matches!(self[last], TypeData::Slice(_)).then_some(last)
    }

    /// Whether only a variable can have the type, and no value.
    pub fn is_unsized(&self, ty: Type) -> bool {
        self.items(ty).is_some() || matches!(self[ty], TypeData::Opaque(_))
    }

    /// Like [`Types::member`], but `None` unless the type is known to have a member at that index.
    pub fn member_in_range(&self, ty: Type, index: u32) -> Option<Type> {
        if index < self.member_count(ty) { self.member(ty, index) } else { None }
    }

    /// The types of all the members of a value, in order.
    pub fn members(&self, ty: Type) -> impl Iterator<Item = Type> + '_ {
        (0..self.member_count(ty)).filter_map(move |index| self.member(ty, index))
    }

    /// How many scalars a value holds in all; for a slice, one element.
    pub fn scalar_count(&self, ty: Type) -> u64 {
        self.entries[ty].scalar_count
    }

    /// How deep arrays and structs nest in the type.
    pub fn depth(&self, ty: Type) -> u32 {
        self.entries[ty].depth
    }

    /// Whether the type is or holds an array or a slice.
    pub fn has_array(&self, ty: Type) -> bool {
        self.entries[ty].has_array
    }

    /// The tile that a type is, if it is one.
    pub fn tile(&self, ty: Type) -> Option<Tile> {
        if let TypeData::Tile(tile) = self[ty] { Some(tile) } else { None }
    }

    /// Whether the type is or holds a tile.
    pub fn has_tile(&self, ty: Type) -> bool {
        self.entries[ty].has_tile
    }

    /// Whether the scalar occurs anywhere in the type, but for in a tile.
    pub fn holds(&self, ty: Type, scalar: Scalar) -> bool {
        self.entries[ty].scalars.contains(scalar)
    }

    /// Whether any scalar of a class occurs in the type.
    pub fn holds_any(&self, ty: Type, class: Class) -> bool {
        self.entries[ty].scalars.meets(class)
    }

    /// The type as it is written in source.
    pub fn name(&self, ty: Type) -> String {
        match &self[ty] {
            TypeData::Unit => "()".into(),
            TypeData::Scalar(scalar) => scalar.name().into(),
            TypeData::Vector(scalar, n) => format!("vec{n}<{}>", scalar.name()),
            TypeData::Array(element, len) => format!("[{}; {len}]", self.name(*element)),
            TypeData::Slice(element) => format!("[{}]", self.name(*element)),
            TypeData::Struct(name, _) => name.to_string(),
            TypeData::Opaque(opaque) => opaque.to_string(),
            TypeData::Tile(tile) => tile.to_string(),
        }
    }
}
