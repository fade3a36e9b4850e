//! The checker's types. They are interned, so two known types are equal exactly if their handles are.
//!
//! They are not the IR's types: a struct is known by its definition and not by its fields, and a
//! type may be unknown so far or stand for an error. Lowering maps each finished one to the IR's.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use reknit_ir::{Class, Scalar};
use reknit_syntax::ast::{ItemId, Symbol};
use rustc_hash::FxHashMap;

/// A type. Scalars, vectors, `()` and the error type have fixed handles, and need no table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ty(u32);
entity_impl!(Ty, "ty");

/// Each scalar has four handles in a row: its own, and those of its three vectors.
const NUMERIC_HANDLES: u32 = 4 * Scalar::ALL.len() as u32;

#[allow(missing_docs)]
impl Ty {
    pub const BOOL: Self = Self::of(Scalar::Bool, 1);
    pub const U32: Self = Self::of(Scalar::U32, 1);
    pub const UNIT: Self = Self(NUMERIC_HANDLES);
    pub const ERROR: Self = Self(NUMERIC_HANDLES + 1);
}

impl Ty {
    /// The scalar, for one component, or the vector of two to four.
    pub const fn of(scalar: Scalar, components: u32) -> Self {
        Self(scalar as u32 * 4 + components - 1)
    }

    /// The scalar that this type is, or is a vector of.
    #[inline]
    pub fn scalar(self) -> Option<Scalar> {
        Scalar::ALL.get(self.0 as usize / 4).copied()
    }

    /// The size of a vector of a known scalar, and 1 for any other type.
    #[inline]
    pub fn components(self) -> u32 {
        if self.0 < NUMERIC_HANDLES { self.0 % 4 + 1 } else { 1 }
    }

    /// Whether this is one of the scalars of a class.
    #[inline]
    pub fn is_in(self, class: Class) -> bool {
        self.components() == 1 && self.scalar().is_some_and(|scalar| class.contains(scalar))
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Self {
        Self::of(scalar, 1)
    }
}

/// The outermost layer of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum TyKind {
    /// `()`, the type of what gives no value.
    Unit,
    Scalar(Scalar),
    Vector {
        component: Ty,
        size: u32,
    },
    Array {
        element: Ty,
        len: u32,
    },
    /// `[T]`. Only a place has this type, never a value.
    Slice(Ty),
    Struct(ItemId),
    /// A type that inference has yet to find. Each has a handle of its own.
    Unknown(Unknown),
    /// The type of something that has been reported. It agrees with every type, so that one mistake
    /// gives one error.
    Error,
}

/// What an unknown type may turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unknown {
    /// Anything: the type of `let x;`, or of an expression that never gives a value.
    Any,
    /// The type of an integer literal with no suffix.
    Integer,
    /// The type of a float literal with no suffix.
    Float,
}

/// A field of a struct.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Field<'a> {
    pub name: &'a str,
    pub symbol: Symbol,
    pub ty: Ty,
}

#[derive(Clone, Debug, Default)]
struct StructData<'a> {
    name: &'a str,
    fields: Vec<Field<'a>>,
}

/// What is worked out once for each type, since a walk over it could take exponential time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Summary {
    /// How many scalars a value holds; for a slice, how many an element holds.
    pub scalar_count: u64,
    /// How deep arrays and structs nest in it.
    pub depth: u32,
    pub has_bool: bool,
    pub has_unknown: bool,
}

/// The types of a program.
#[derive(Debug)]
pub struct Types<'a> {
    kinds: PrimaryMap<Ty, TyKind>,
    summaries: PrimaryMap<Ty, Summary>,
    interned: FxHashMap<TyKind, Ty>,
    structs: SecondaryMap<ItemId, StructData<'a>>,
    field_indices: FxHashMap<(ItemId, Symbol), u32>,
}

impl std::ops::Index<Ty> for Types<'_> {
    type Output = TyKind;

    #[inline]
    fn index(&self, ty: Ty) -> &TyKind {
        &self.kinds[ty]
    }
}

impl<'a> Types<'a> {
    /// A table with the types that have fixed handles.
    pub(crate) fn new() -> Self {
        let mut types = Self {
            kinds: PrimaryMap::new(),
            summaries: PrimaryMap::new(),
            interned: FxHashMap::default(),
            structs: SecondaryMap::new(),
            field_indices: FxHashMap::default(),
        };
        for scalar in Scalar::ALL {
            let component = types.add(TyKind::Scalar(scalar));
            for size in 2..=4 {
                types.add(TyKind::Vector { component, size });
            }
        }
        types.add(TyKind::Unit);
        types.add(TyKind::Error);
        types
    }

    fn add(&mut self, kind: TyKind) -> Ty {
        self.summaries.push(self.summarize(kind));
        self.kinds.push(kind)
    }

    fn summarize(&self, kind: TyKind) -> Summary {
        let one_scalar = Summary { scalar_count: 1, ..Summary::default() };
        let repeated = |part: Ty, count: u32, levels: u32| {
            let part = self.summaries[part];
            let scalar_count = part.scalar_count.saturating_mul(count.into());
            Summary { scalar_count, depth: part.depth + levels, ..part }
        };
        match kind {
            TyKind::Unit | TyKind::Error => Summary::default(),
            TyKind::Scalar(scalar) => Summary { has_bool: scalar == Scalar::Bool, ..one_scalar },
            TyKind::Unknown(_) => Summary { has_unknown: true, ..one_scalar },
            TyKind::Vector { component, size } => repeated(component, size, 0),
            TyKind::Array { element, len } => repeated(element, len, 1),
            TyKind::Slice(element) => repeated(element, 1, 1),
            TyKind::Struct(item) => {
                let mut whole = Summary::default();
                for field in self.fields(item) {
                    let part = self.summaries[field.ty];
                    whole.scalar_count = whole.scalar_count.saturating_add(part.scalar_count);
                    whole.depth = whole.depth.max(part.depth + 1);
                    whole.has_bool |= part.has_bool;
                }
                whole
            }
        }
    }

    fn intern(&mut self, kind: TyKind) -> Ty {
        if let Some(&ty) = self.interned.get(&kind) {
            return ty;
        }
        let ty = self.add(kind);
        self.interned.insert(kind, ty);
        ty
    }

    /// A new unknown type.
    pub(crate) fn unknown(&mut self, unknown: Unknown) -> Ty {
        self.add(TyKind::Unknown(unknown))
    }

    /// The vector of two to four such components, or for a size of 1, the component itself.
    pub(crate) fn vector(&mut self, component: Ty, size: u32) -> Ty {
        match self[component] {
            _ if size == 1 => component,
            TyKind::Scalar(scalar) => Ty::of(scalar, size),
            TyKind::Unknown(_) => self.intern(TyKind::Vector { component, size }),
            _ => Ty::ERROR,
        }
    }

    pub(crate) fn array(&mut self, element: Ty, len: u32) -> Ty {
        if element == Ty::ERROR { element } else { self.intern(TyKind::Array { element, len }) }
    }

    pub(crate) fn slice(&mut self, element: Ty) -> Ty {
        if element == Ty::ERROR { element } else { self.intern(TyKind::Slice(element)) }
    }

    /// The type of the struct that an item defines. Its fields' types have no errors.
    pub(crate) fn define_struct(
        &mut self,
        item: ItemId,
        name: &'a str,
        fields: Vec<Field<'a>>,
    ) -> Ty {
        for (index, field) in (0..).zip(&fields) {
            self.field_indices.insert((item, field.symbol), index);
        }
        self.structs[item] = StructData { name, fields };
        self.intern(TyKind::Struct(item))
    }

    /// The fields of a struct, in order.
    pub fn fields(&self, item: ItemId) -> &[Field<'a>] {
        &self.structs[item].fields
    }

    /// Where a struct has the field with this name.
    pub fn field_index(&self, item: ItemId, name: Symbol) -> Option<u32> {
        self.field_indices.get(&(item, name)).copied()
    }

    #[inline]
    pub(crate) fn summary(&self, ty: Ty) -> Summary {
        self.summaries[ty]
    }

    /// The type as it is written in source.
    pub fn name(&self, ty: Ty) -> String {
        match self[ty] {
            TyKind::Unit => "()".into(),
            TyKind::Scalar(scalar) => scalar.name().into(),
            TyKind::Vector { component, size } => format!("vec{size}<{}>", self.name(component)),
            TyKind::Array { element, len } => format!("[{}; {len}]", self.name(element)),
            TyKind::Slice(element) => format!("[{}]", self.name(element)),
            TyKind::Struct(item) => self.structs[item].name.into(),
            TyKind::Unknown(Unknown::Integer) => "{integer}".into(),
            TyKind::Unknown(Unknown::Float) => "{float}".into(),
            TyKind::Unknown(Unknown::Any) | TyKind::Error => "_".into(),
        }
    }
}
