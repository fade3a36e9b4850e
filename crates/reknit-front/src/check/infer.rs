//! Types that are not known yet, and their unification. Only literals and `let x;` bring them in.

use cranelift_entity::{PrimaryMap, entity_impl};
use reknit_ir::{Class, Type, TypeData, Types};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Unknown(u32);
entity_impl!(Unknown, "?");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Known(Type),
    Open(Unknown),
    /// The type of something already reported. It agrees with all, so that errors do not spread.
    Error,
}

impl Ty {
    pub const UNIT: Self = Self::Known(Type::UNIT);
    pub const BOOL: Self = Self::Known(Type::BOOL);

    /// Whether it is known to be a scalar of a class.
    pub fn is_in(self, class: Class) -> bool {
        let is_it =
            |ty: Type| ty.components() == 1 && ty.scalar().is_some_and(|s| class.contains(s));
        matches!(self, Self::Known(ty) if is_it(ty))
    }
}

/// What is known about an open type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Open {
    Any,
    Int,
    Float,
    Vector(Ty, u32),
    Array(Ty, u32),
    Slice(Ty),
    Same(Ty),
}

/// The outermost layer of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    Vector(Ty, u32),
    Array(Ty, u32),
    Slice(Ty),
    /// A struct, or `()`.
    Other(Type),
    Unknown,
    Error,
}

#[derive(Default)]
pub struct Inference {
    open: PrimaryMap<Unknown, Open>,
}

impl Inference {
    pub fn fresh(&mut self, open: Open) -> Ty {
        Ty::Open(self.open.push(open))
    }

    /// The scalar, for one component, or the vector.
    pub fn vector(&mut self, component: Ty, n: u32) -> Ty {
        match self.root(component) {
            open @ Ty::Open(_) if n > 1 => self.fresh(Open::Vector(open, n)),
            Ty::Known(ty) => Ty::Known(ty.scalar().map_or(ty, |scalar| Type::of(scalar, n))),
            other => other,
        }
    }

    pub fn root(&mut self, mut ty: Ty) -> Ty {
        while let Ty::Open(id) = ty
            && let Open::Same(next) = self.open[id]
        {
            // Path halving.
            if let Ty::Open(after) = next
                && let further @ Open::Same(_) = self.open[after]
            {
                self.open[id] = further;
            }
            ty = next;
        }
        ty
    }

    /// What is known about a type, if it is open.
    pub fn as_open(&mut self, ty: Ty) -> Option<Open> {
        match self.root(ty) {
            Ty::Open(id) => Some(self.open[id]),
            _ => None,
        }
    }

    pub fn shape(&mut self, types: &Types, ty: Ty) -> Shape {
        match self.root(ty) {
            Ty::Error => Shape::Error,
            Ty::Known(ty) => match types[ty] {
                TypeData::Scalar(_) => Shape::Scalar,
                TypeData::Vector(scalar, n) => Shape::Vector(Ty::Known(scalar.into()), n),
                TypeData::Array(element, n) => Shape::Array(Ty::Known(element), n),
                TypeData::Slice(element) => Shape::Slice(Ty::Known(element)),
                TypeData::Unit | TypeData::Struct(..) => Shape::Other(ty),
            },
            Ty::Open(id) => match self.open[id] {
                Open::Int | Open::Float => Shape::Scalar,
                Open::Vector(component, n) => Shape::Vector(component, n),
                Open::Array(element, n) => Shape::Array(element, n),
                Open::Slice(element) => Shape::Slice(element),
                Open::Any | Open::Same(_) => Shape::Unknown,
            },
        }
    }

    /// Makes two types the same, if they can be.
    pub fn unify(&mut self, types: &Types, a: Ty, b: Ty) -> bool {
        let (id, other) = match (self.root(a), self.root(b)) {
            (a, b) if a == b => return true,
            (other, Ty::Open(id)) if self.open[id] == Open::Any => (id, other),
            (Ty::Open(id), other) | (other, Ty::Open(id)) => (id, other),
            (a, b) => return a == Ty::Error || b == Ty::Error,
        };
        let fits = match (self.open[id], self.shape(types, other)) {
            (Open::Any, _) | (_, Shape::Error) => true,
            (Open::Int, _) => other.is_in(Class::INT) || self.as_open(other) == Some(Open::Int),
            (Open::Float, _) => {
                other.is_in(Class::FLOAT) || self.as_open(other) == Some(Open::Float)
            }
            (Open::Vector(a, n), Shape::Vector(b, m)) | (Open::Array(a, n), Shape::Array(b, m)) => {
                n == m && self.unify(types, a, b)
            }
            (Open::Slice(a), Shape::Slice(b)) => self.unify(types, a, b),
            _ => false,
        };
        if fits {
            self.open[id] = Open::Same(other);
        }
        fits
    }

    /// The type, with the defaults for what is still open. `None` if it has an error.
    pub fn settle(&mut self, types: &mut Types, ty: Ty) -> Option<Type> {
        let id = match self.root(ty) {
            Ty::Known(ty) => return Some(ty),
            Ty::Open(id) => id,
            Ty::Error => return None,
        };
        let settled = match self.open[id] {
            Open::Int => Type::I32,
            Open::Float => Type::F32,
            Open::Any | Open::Same(_) => Type::UNIT,
            Open::Vector(component, n) => Type::of(self.settle(types, component)?.scalar()?, n),
            Open::Array(element, n) => {
                let element = self.settle(types, element)?;
                types.intern(TypeData::Array(element, n))
            }
            Open::Slice(element) => {
                let element = self.settle(types, element)?;
                types.intern(TypeData::Slice(element))
            }
        };
        self.open[id] = Open::Same(Ty::Known(settled));
        Some(settled)
    }

    pub fn name(&mut self, types: &Types, ty: Ty) -> String {
        match (self.root(ty), self.as_open(ty)) {
            (Ty::Known(ty), _) => types.name(ty),
            (_, Some(Open::Int)) => "{integer}".into(),
            (_, Some(Open::Float)) => "{float}".into(),
            (_, Some(Open::Vector(component, n))) => {
                format!("vec{n}<{}>", self.name(types, component))
            }
            (_, Some(Open::Array(element, n))) => format!("[{}; {n}]", self.name(types, element)),
            (_, Some(Open::Slice(element))) => format!("[{}]", self.name(types, element)),
            _ => "_".into(),
        }
    }
}
