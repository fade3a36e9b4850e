//! Type inference, by unification (Robinson, 1965).
//!
//! In `let mut n = 0; n += a.len();` the literal gets an unknown type that can only be an integer.
//! The `+=` requires that and `u32` to be the same, which *solves* the unknown. An unknown that
//! nothing has solved by the end of its body gets a default: `i32`, `f32` or `()`.
//!
//! A solution may be another unknown, so the solutions form a union-find forest. To choose among
//! impls, the checker must also try a unification and take it back. That is a [probe](Checker::probe).

use reknit_ir::{Class, Scalar};

use super::substitute::DEEPEST;
use crate::check::Checker;
use crate::check::types::rules::Rule;
use crate::types::{Ty, TyKind, Unknown};

/// How many pairs of parts one unification may look at. Through solved unknowns, a few lines can make
/// a type whose parts are exponentially many.
const MOST_STEPS: u32 = 100_000;

#[derive(Default)]
pub struct Inference {
    /// How many probes are under way.
    probes: u32,
    /// The unknowns that those have solved.
    trail: Vec<Ty>,
    /// The steps of the present unification.
    steps: u32,
}

impl Inference {
    pub fn is_probing(&self) -> bool {
        self.probes > 0
    }
}

impl Checker<'_, '_> {
    /// A new unknown type.
    #[inline]
    pub(crate) fn fresh(&mut self, unknown: Unknown) -> Ty {
        self.program.types.unknown(unknown)
    }

    /// The type, or if it is a solved unknown, its solution. Unknowns inside it stay as they are.
    #[inline]
    pub(crate) fn root(&mut self, mut ty: Ty) -> Ty {
        while let Some(next) = self.solutions[ty] {
            // Path halving keeps the chains short. A probe could not take that back.
            if let Some(after) = self.solutions[next]
                && !self.body.inference.is_probing()
            {
                self.solutions[ty] = Some(after);
            }
            ty = next;
        }
        ty
    }

    /// The outermost layer of a type, as far as it is known.
    #[inline]
    pub(crate) fn kind(&mut self, ty: Ty) -> TyKind {
        let root = self.root(ty);
        self.program.types[root]
    }

    /// Whether nothing at all is known of a type so far.
    pub(crate) fn is_open(&mut self, ty: Ty) -> bool {
        self.kind(ty) == TyKind::Unknown(Unknown::Any)
    }

    /// What is left of a type without the references around it.
    #[inline]
    pub(crate) fn peel(&mut self, mut ty: Ty) -> Ty {
        if ty.is_basic() {
            return ty;
        }
        while let TyKind::Reference { referent, .. } = self.kind(ty) {
            ty = referent;
        }
        self.root(ty)
    }

    /// The component type and the size of a vector. Any other type counts as one component.
    pub(crate) fn components(&mut self, ty: Ty) -> (Ty, u32) {
        match self.kind(ty) {
            TyKind::Vector { component, size } => (self.root(component), size),
            _ => (self.root(ty), 1),
        }
    }

    /// The vector with so many components, or for one, the component.
    pub(crate) fn vector(&mut self, component: Ty, size: u32) -> Ty {
        let component = self.root(component);
        match self.program.types[component] {
            _ if size == 1 => component,
            TyKind::Scalar(_)
            | TyKind::Unknown(_)
            | TyKind::Param(_)
            | TyKind::Associated { .. } => {
                self.program.types.intern(TyKind::Vector { component, size })
            }
            _ => Ty::ERROR,
        }
    }

    /// Runs `attempt`, and then forgets the solutions that it found.
    pub(crate) fn probe<T>(&mut self, attempt: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.body.inference.trail.len();
        self.body.inference.probes += 1;
        let result = attempt(self);
        self.body.inference.probes -= 1;
        for solved in self.body.inference.trail.drain(start..) {
            self.solutions[solved] = None;
        }
        result
    }

    /// Makes two types the same by solving unknowns, and tells whether that was possible.
    #[inline]
    pub(crate) fn unify(&mut self, a: Ty, b: Ty) -> bool {
        a == b || {
            self.body.inference.steps = 0;
            self.unify_at(a, b, 0)
        }
    }

    /// The same for two lists.
    pub(crate) fn unify_all(&mut self, a: &[Ty], b: &[Ty]) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| self.unify(a, b))
    }

    fn unify_at(&mut self, a: Ty, b: Ty, depth: u8) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        let (a_kind, b_kind) = (self.program.types[a], self.program.types[b]);
        match (a_kind, b_kind) {
            _ if a == b => return true,
            // The less constrained of two unknowns is solved with the other.
            (_, TyKind::Unknown(Unknown::Any)) => return self.solve(b, Unknown::Any, a),
            (TyKind::Unknown(unknown), _) => return self.solve(a, unknown, b),
            (_, TyKind::Unknown(unknown)) => return self.solve(b, unknown, a),
            (TyKind::Error, _) | (_, TyKind::Error) => return true,
            // Whether `N * 2` here and `2 * N` there are the same is left to each instance.
            (TyKind::Unevaluated { .. }, TyKind::Unevaluated { .. }) => {
                if !self.body.inference.is_probing() {
                    self.body.rules.push(Rule::SameConstant { a, b, span: self.body.span });
                }
                return true;
            }
            _ if std::mem::discriminant(&a_kind) != std::mem::discriminant(&b_kind) => {
                return false;
            }
            _ => {}
        }
        self.body.inference.steps += 1;
        if self.body.inference.steps > MOST_STEPS || depth > DEEPEST {
            self.too_large();
            return true;
        }
        let (a_parts, b_parts) =
            (self.program.types.parts(a_kind), self.program.types.parts(b_kind));
        // The outermost layers are alike if that of the first, around the other's parts, is the other.
        a_parts.len() == b_parts.len()
            && self.program.types.with_parts(a_kind, &b_parts) == b_kind
            && a_parts.into_iter().zip(b_parts).all(|(a, b)| self.unify_at(a, b, depth + 1))
    }

    /// Solves the unknown `ty` with another type, if it can be that type.
    fn solve(&mut self, ty: Ty, unknown: Unknown, mut solution: Ty) -> bool {
        let fits = match (unknown, self.program.types[solution]) {
            (_, TyKind::Error) | (Unknown::Any, TyKind::Unknown(_)) => true,
            (Unknown::Any, _) => {
                // `let x; x = (x, x);` would make a type that holds itself.
                solution = self.substitute(solution);
                !self.unknowns_in(solution).contains(&ty)
            }
            (_, TyKind::Unknown(other)) => unknown == other,
            (Unknown::Integer, _) => {
                solution.is_in(Class::INT) || self.bounded_class(solution) == Some(Class::INT)
            }
            (Unknown::Float, _) => {
                solution.is_in(Class::FLOAT) || self.bounded_class(solution) == Some(Class::FLOAT)
            }
        };
        if fits {
            self.set_solution(ty, solution);
        }
        fits
    }

    #[inline]
    fn set_solution(&mut self, ty: Ty, solution: Ty) {
        self.solutions[ty] = Some(solution);
        if self.body.inference.is_probing() {
            self.body.inference.trail.push(ty);
        } else {
            self.body.obligations.wake(ty);
        }
    }

    /// The unknowns in a type in which none has a solution.
    pub(crate) fn unknowns_in(&self, ty: Ty) -> Vec<Ty> {
        let types = &self.program.types;
        let mut found = Vec::new();
        if !types.summary(ty).has_unknown {
            return found;
        }
        let mut work = vec![ty];
        while let Some(ty) = work.pop() {
            match types[ty] {
                TyKind::Unknown(_) => found.push(ty),
                kind if types.summary(ty).has_unknown => work.extend(types.parts(kind)),
                _ => {}
            }
        }
        found
    }

    /// Solves an unknown with its default.
    pub(crate) fn default_unknown(&mut self, ty: Ty) {
        let default = match self.kind(ty) {
            TyKind::Unknown(Unknown::Any) => Ty::UNIT,
            TyKind::Unknown(Unknown::Integer) => Scalar::I32.into(),
            TyKind::Unknown(Unknown::Float) => Scalar::F32.into(),
            _ => return,
        };
        let root = self.root(ty);
        self.set_solution(root, default);
    }

    /// The final type: the unknowns that are still in it are solved with their defaults.
    pub(crate) fn settle(&mut self, ty: Ty) -> Ty {
        self.default_unknown(ty);
        let mut settled = self.substitute(ty);
        if self.program.types.summary(settled).has_unknown {
            for unknown in self.unknowns_in(settled) {
                self.default_unknown(unknown);
            }
            settled = self.substitute(settled);
        }
        self.body.has_errors |= settled == Ty::ERROR;
        settled
    }

    /// The type's name as far as it is known, with `{integer}` and `{float}` for the rest.
    pub(crate) fn type_name(&mut self, ty: Ty) -> String {
        let known = self.substitute(ty);
        self.program.type_name(known)
    }

    /// The same, in backticks.
    #[cold]
    pub(crate) fn show(&mut self, ty: Ty) -> String {
        format!("`{}`", self.type_name(ty))
    }
}
