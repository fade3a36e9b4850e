//! Type inference, by unification (Robinson, 1965).
//!
//! In `let mut n = 0; n += a.len();` the literal gets an unknown type that can only be an integer.
//! The `+=` requires that and `u32` to be the same, which *solves* the unknown. An unknown that
//! nothing has solved by the end of its body gets a default: `i32`, `f32` or `()`.
//!
//! A solution may be another unknown, so the solutions form a union-find forest.

use reknit_ir::{Class, Scalar};

use super::Checker;
use crate::types::{Ty, TyKind, Unknown};

impl Checker<'_, '_> {
    /// A new unknown type.
    pub(super) fn fresh(&mut self, unknown: Unknown) -> Ty {
        self.program.types.unknown(unknown)
    }

    /// The type, or if it is a solved unknown, its solution. Unknowns inside it stay as they are.
    #[inline]
    pub(super) fn root(&mut self, mut ty: Ty) -> Ty {
        while let Some(next) = self.solutions[ty] {
            // Path halving keeps the chains short.
            if let Some(after) = self.solutions[next] {
                self.solutions[ty] = Some(after);
            }
            ty = next;
        }
        ty
    }

    /// The outermost layer of a type, as far as it is known.
    #[inline]
    pub(super) fn kind(&mut self, ty: Ty) -> TyKind {
        let root = self.root(ty);
        self.program.types[root]
    }

    /// Whether a type is known to be some scalar.
    pub(super) fn is_scalar(&mut self, ty: Ty) -> bool {
        matches!(
            self.kind(ty),
            TyKind::Scalar(_) | TyKind::Unknown(Unknown::Integer | Unknown::Float)
        )
    }

    /// The component type and the size of a vector. Any other type counts as one component.
    pub(super) fn components(&mut self, ty: Ty) -> (Ty, u32) {
        match self.kind(ty) {
            TyKind::Vector { component, size } => (self.root(component), size),
            _ => (self.root(ty), 1),
        }
    }

    /// The vector with so many components, or for one, the component.
    pub(super) fn vector(&mut self, component: Ty, size: u32) -> Ty {
        let component = self.root(component);
        self.program.types.vector(component, size)
    }

    /// Makes two types the same by solving unknowns, and tells whether that was possible.
    #[inline]
    pub(super) fn unify(&mut self, a: Ty, b: Ty) -> bool {
        a == b || self.unify_distinct(a, b)
    }

    fn unify_distinct(&mut self, a: Ty, b: Ty) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        match (self.program.types[a], self.program.types[b]) {
            _ if a == b => true,
            // The less constrained of two unknowns is solved with the other.
            (_, TyKind::Unknown(Unknown::Any)) => self.solve(b, Unknown::Any, a),
            (TyKind::Unknown(unknown), _) => self.solve(a, unknown, b),
            (_, TyKind::Unknown(unknown)) => self.solve(b, unknown, a),
            (TyKind::Error, _) | (_, TyKind::Error) => true,
            (
                TyKind::Vector { component: a, size: n },
                TyKind::Vector { component: b, size: m },
            )
            | (TyKind::Array { element: a, len: n }, TyKind::Array { element: b, len: m }) => {
                n == m && self.unify(a, b)
            }
            (TyKind::Slice(a), TyKind::Slice(b)) => self.unify(a, b),
            _ => false,
        }
    }

    /// Solves the unknown `ty` with another type, if it can be that type.
    fn solve(&mut self, ty: Ty, unknown: Unknown, solution: Ty) -> bool {
        let fits = match (unknown, self.program.types[solution]) {
            (_, TyKind::Error) => true,
            // `let x; x = vec2(x);` would make a type that holds itself.
            (Unknown::Any, _) => self.innermost(solution) != ty,
            (_, TyKind::Unknown(other)) => unknown == other,
            (Unknown::Integer, _) => solution.is_in(Class::INT),
            (Unknown::Float, _) => solution.is_in(Class::FLOAT),
        };
        if fits {
            self.solutions[ty] = Some(solution);
        }
        fits
    }

    /// What is left of a type without its layers of arrays, slices and vectors.
    pub(super) fn innermost(&mut self, mut ty: Ty) -> Ty {
        while let TyKind::Vector { component: inner, .. }
        | TyKind::Array { element: inner, .. }
        | TyKind::Slice(inner) = self.kind(ty)
        {
            ty = inner;
        }
        self.root(ty)
    }

    /// The type with every solved unknown in it replaced by its solution.
    pub(super) fn substitute(&mut self, ty: Ty) -> Ty {
        let ty = self.root(ty);
        if !self.program.types.summary(ty).has_unknown {
            return ty;
        }
        match self.program.types[ty] {
            TyKind::Vector { component, size } => self.vector(component, size),
            TyKind::Array { element, len } => {
                let element = self.substitute(element);
                self.program.types.array(element, len)
            }
            TyKind::Slice(element) => {
                let element = self.substitute(element);
                self.program.types.slice(element)
            }
            _ => ty,
        }
    }

    /// The final type: an unknown that is still in it is solved with its default.
    pub(super) fn settle(&mut self, ty: Ty) -> Ty {
        let innermost = self.innermost(ty);
        if let TyKind::Unknown(unknown) = self.program.types[innermost] {
            self.solutions[innermost] = Some(match unknown {
                Unknown::Any => Ty::UNIT,
                Unknown::Integer => Scalar::I32.into(),
                Unknown::Float => Scalar::F32.into(),
            });
        }
        let settled = self.substitute(ty);
        self.body.has_errors |= settled == Ty::ERROR;
        settled
    }

    /// The type's name as far as it is known, with `{integer}` and `{float}` for the rest.
    pub(super) fn type_name(&mut self, ty: Ty) -> String {
        let known = self.substitute(ty);
        self.program.types.name(known)
    }

    /// The same, in backticks.
    #[cold]
    pub(super) fn show(&mut self, ty: Ty) -> String {
        format!("`{}`", self.type_name(ty))
    }
}
