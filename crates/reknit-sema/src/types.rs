//! The checker's types. They are interned, so two known types are equal exactly if their handles are.
//!
//! They are not the IR's types: a struct is known by its definition and not by its fields, and a type
//! may be generic, be unknown so far, or stand for an error. Lowering maps each finished one to the IR's.
//!
//! A constant that stands in a type, as `N` does in `[T; N]`, is a [`Ty`] too. So generic arguments
//! are one list, and inference and substitution serve types and constants alike.

use cranelift_entity::{PrimaryMap, entity_impl};
use reknit_ir::{Class, Const, Prim, Scalar, Spec};
use reknit_syntax::ast::{ExprId, GenericId, ItemId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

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

    /// Whether it is a scalar, a vector of a known scalar, or `()`. Most types are.
    #[inline]
    pub fn is_basic(self) -> bool {
        self.0 <= Self::UNIT.0
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Self {
        Self::of(scalar, 1)
    }
}

impl Default for Ty {
    fn default() -> Self {
        Self::ERROR
    }
}

/// An interned list of types: generic arguments, or the members of a tuple. The default is empty.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TyList(u32);
entity_impl!(TyList, "list");

/// Some types, copied out of their table.
pub(crate) type Parts = SmallVec<[Ty; 4]>;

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
        len: Ty,
    },
    /// `[T]`. Only a place has this type, never a value.
    Slice(Ty),
    /// One or more members.
    Tuple(TyList),
    /// A struct or an enum.
    Named {
        item: ItemId,
        args: TyList,
    },
    Reference {
        mutable: bool,
        referent: Ty,
    },
    /// The type of one closure in the source. `args` are those of the function around it.
    Closure {
        expr: ExprId,
        args: TyList,
    },
    /// The type of the name of a helper, a trait's method, a tuple struct or a tuple variant.
    Function {
        item: ItemId,
        args: TyList,
    },
    /// The type of the name of a built-in function, whose first argument has the type `operand`.
    Prim {
        prim: Prim,
        operand: Ty,
    },
    /// A generic parameter, which is a type or a constant.
    Param(GenericId),
    /// A type or a constant of a trait, as `T::Output` is. The first of the `args` is `Self`.
    Associated {
        item: ItemId,
        args: TyList,
    },
    /// A constant expression that names generic parameters, as `N * 2` does, with the arguments for
    /// the item that it stands in.
    Unevaluated {
        expr: ExprId,
        args: TyList,
    },
    /// A constant whose value is known.
    Const(ConstValue),
    /// A type that inference has yet to find. Each has a handle of its own.
    Unknown(Unknown),
    /// The type of something that has been reported. It agrees with every type, so that one mistake
    /// gives one error. No other type has it as a part.
    Error,
}

/// What an unknown type may turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unknown {
    /// Anything: the type of `let x;`, a generic argument that is left out, or the type of an
    /// expression that never gives a value.
    Any,
    /// The type of an integer literal with no suffix.
    Integer,
    /// The type of a float literal with no suffix.
    Float,
}

/// The value of a constant expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ConstValue {
    /// The bits of a scalar. The checker needs those, for lengths and for patterns.
    Scalar(u64),
    /// Any other value, as the [evaluator](crate::Evaluate) has interned it.
    Interned(Const),
    /// A size that depends on overrides, with the bits that it has when the host sets none.
    Formula { formula: Spec, default: u64 },
    /// A `const` that depends on overrides. Each use of it is a call of this expression.
    Computed(ExprId),
}

/// What is worked out once for each type, since a walk over it could take exponential time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Summary {
    /// How many names and brackets it takes to write.
    pub size: u32,
    /// How deep those nest.
    pub depth: u8,
    pub has_unknown: bool,
    pub has_param: bool,
    /// Whether it has a part that may stand for another type: an associated one, or an unevaluated
    /// constant.
    pub has_alias: bool,
    /// See [`Types::is_indirect`].
    pub is_indirect: bool,
}

/// The types of a program.
#[derive(Debug)]
pub struct Types {
    kinds: PrimaryMap<Ty, TyKind>,
    summaries: PrimaryMap<Ty, Summary>,
    interned: FxHashMap<TyKind, Ty>,
    lists: PrimaryMap<TyList, Parts>,
    interned_lists: FxHashMap<Parts, TyList>,
}

impl std::ops::Index<Ty> for Types {
    type Output = TyKind;

    #[inline]
    fn index(&self, ty: Ty) -> &TyKind {
        &self.kinds[ty]
    }
}

impl std::ops::Index<TyList> for Types {
    type Output = [Ty];

    fn index(&self, list: TyList) -> &[Ty] {
        &self.lists[list]
    }
}

impl Types {
    /// A table with the types that have fixed handles.
    pub(crate) fn new() -> Self {
        let mut types = Self {
            kinds: PrimaryMap::new(),
            summaries: PrimaryMap::new(),
            interned: FxHashMap::default(),
            lists: [Parts::new()].into_iter().collect(),
            interned_lists: FxHashMap::default(),
        };
        let leaf = Summary { size: 1, ..Summary::default() };
        for scalar in Scalar::ALL {
            let component = types.add(TyKind::Scalar(scalar), leaf);
            for size in 2..=4 {
                types.add(TyKind::Vector { component, size }, leaf);
            }
        }
        types.add(TyKind::Unit, leaf);
        types.add(TyKind::Error, leaf);
        types
    }

    fn add(&mut self, kind: TyKind, summary: Summary) -> Ty {
        self.summaries.push(summary);
        self.kinds.push(kind)
    }

    /// A new unknown type.
    #[inline]
    pub(crate) fn unknown(&mut self, unknown: Unknown) -> Ty {
        self.add(
            TyKind::Unknown(unknown),
            Summary { size: 1, has_unknown: true, ..Summary::default() },
        )
    }

    /// The handle of a type. One with an error in it is an error as a whole.
    pub(crate) fn intern(&mut self, kind: TyKind) -> Ty {
        match kind {
            TyKind::Vector { component, size } if let TyKind::Scalar(scalar) = self[component] => {
                return Ty::of(scalar, size);
            }
            TyKind::Tuple(members) if self[members].is_empty() => return Ty::UNIT,
            _ if let Some(&ty) = self.interned.get(&kind) => return ty,
            _ => {}
        }
        let mut summary = Summary {
            size: 1,
            has_param: matches!(kind, TyKind::Param(_)),
            has_alias: matches!(kind, TyKind::Associated { .. } | TyKind::Unevaluated { .. }),
            is_indirect: matches!(kind, TyKind::Reference { .. } | TyKind::Closure { .. }),
            ..Summary::default()
        };
        for part in self.parts(kind) {
            if part == Ty::ERROR {
                return part;
            }
            let part = self.summaries[part];
            summary.size = summary.size.saturating_add(part.size);
            summary.depth = summary.depth.max(part.depth.saturating_add(1));
            summary.has_unknown |= part.has_unknown;
            summary.has_param |= part.has_param;
            summary.has_alias |= part.has_alias;
            summary.is_indirect |= part.is_indirect && matches!(kind, TyKind::Tuple(_));
        }
        let ty = self.add(kind, summary);
        self.interned.insert(kind, ty);
        ty
    }

    pub(crate) fn list(&mut self, types: &[Ty]) -> TyList {
        if types.is_empty() {
            return TyList::default();
        }
        let entry = self.interned_lists.entry(Parts::from_slice(types));
        *entry.or_insert_with_key(|parts| self.lists.push(parts.clone()))
    }

    /// The types and constants directly inside a type.
    pub(crate) fn parts(&self, kind: TyKind) -> Parts {
        match kind {
            TyKind::Vector { component: only, .. }
            | TyKind::Slice(only)
            | TyKind::Reference { referent: only, .. }
            | TyKind::Prim { operand: only, .. } => smallvec![only],
            TyKind::Array { element, len } => smallvec![element, len],
            TyKind::Tuple(list)
            | TyKind::Named { args: list, .. }
            | TyKind::Closure { args: list, .. }
            | TyKind::Function { args: list, .. }
            | TyKind::Associated { args: list, .. }
            | TyKind::Unevaluated { args: list, .. } => self.lists[list].clone(),
            TyKind::Unit
            | TyKind::Scalar(_)
            | TyKind::Param(_)
            | TyKind::Const(_)
            | TyKind::Unknown(_)
            | TyKind::Error => Parts::new(),
        }
    }

    /// The same layer around other [parts](Self::parts).
    pub(crate) fn with_parts(&mut self, mut kind: TyKind, parts: &[Ty]) -> TyKind {
        match &mut kind {
            TyKind::Vector { component: only, .. }
            | TyKind::Slice(only)
            | TyKind::Reference { referent: only, .. }
            | TyKind::Prim { operand: only, .. } => *only = parts[0],
            TyKind::Array { element, len } => (*element, *len) = (parts[0], parts[1]),
            TyKind::Tuple(list)
            | TyKind::Named { args: list, .. }
            | TyKind::Closure { args: list, .. }
            | TyKind::Function { args: list, .. }
            | TyKind::Associated { args: list, .. }
            | TyKind::Unevaluated { args: list, .. } => *list = self.list(parts),
            TyKind::Unit
            | TyKind::Scalar(_)
            | TyKind::Param(_)
            | TyKind::Const(_)
            | TyKind::Unknown(_)
            | TyKind::Error => {}
        }
        kind
    }

    #[inline]
    pub(crate) fn summary(&self, ty: Ty) -> Summary {
        self.summaries[ty]
    }

    /// Whether it is a reference or a closure, or a tuple that holds one. The IR has no value of such
    /// a type, so it cannot be returned, or stored in a struct, an enum or an array.
    #[inline]
    pub fn is_indirect(&self, ty: Ty) -> bool {
        self.summaries[ty].is_indirect
    }

    /// Whether it names a generic parameter.
    #[inline]
    pub fn is_generic(&self, ty: Ty) -> bool {
        self.summaries[ty].has_param
    }

    /// What is left of a settled type without the references around it.
    pub fn peel(&self, mut ty: Ty) -> Ty {
        while let TyKind::Reference { referent, .. } = self[ty] {
            ty = referent;
        }
        ty
    }

    /// The number that a length is, if it is known.
    pub fn length(&self, len: Ty) -> Option<u32> {
        let TyKind::Const(ConstValue::Scalar(bits)) = self[len] else { return None };
        u32::try_from(bits).ok()
    }
}
