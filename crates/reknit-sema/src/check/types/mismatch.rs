//! The two things that the checker asks of an expression's type, and the errors if it falls short:
//! that it is a certain type, or that it is in a class of scalars such as the integers.

use reknit_ir::{Class, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind};

use super::rules::Rule;
use crate::check::Checker;
use crate::types::{Ty, TyKind, Unknown};

/// The types that an index may have.
pub const INDEX: Class = Class::WORD;

/// The types that `atomic_add` takes.
pub const ATOMIC_OR_F32: Class = Class::ATOMIC.or(Class::F32);

impl<'a> Checker<'a, '_> {
    /// Checks an expression that must give a value of this type.
    pub(crate) fn expect(&mut self, expr: &'a Expr<'a>, wanted: Ty) {
        let found = match expr.kind {
            // Each member may be coerced on its own.
            ExprKind::Tuple(members @ [_, ..])
                if self.tuple_members(wanted).len() == members.len() =>
            {
                for (member, ty) in members.iter().zip(self.tuple_members(wanted)) {
                    self.expect(member, ty);
                }
                self.record(expr, wanted)
            }
            _ => self.value_like(expr, wanted),
        };
        self.agree(expr, found, wanted);
    }

    /// Requires that an expression which was found to have one type can stand for another.
    #[inline]
    pub(crate) fn agree(&mut self, expr: &Expr, found: Ty, wanted: Ty) -> bool {
        found == wanted || self.agree_distinct(expr, found, wanted)
    }

    fn agree_distinct(&mut self, expr: &Expr, found: Ty, wanted: Ty) -> bool {
        self.body.span = expr.span;
        let agrees = self.coerce(found, wanted);
        if !agrees {
            // Of a block, the expression that gives its value is to blame.
            let mut culprit = expr;
            while let ExprKind::Block(block) = culprit.kind
                && let Some(tail) = block.tail()
            {
                culprit = tail;
            }
            self.mismatch(culprit.span, Some(culprit), found, wanted);
        }
        agrees
    }

    /// Unifies two types, but lets one reference stand for another as Rust does: `&mut T` for `&T`,
    /// `&&T` for `&T`, and `&[T; N]` for `&[T]`. None of these takes any code.
    pub(crate) fn coerce(&mut self, found: Ty, wanted: Ty) -> bool {
        let (
            TyKind::Reference { mutable: is_mutable, referent: mut inner },
            TyKind::Reference { mutable, referent },
        ) = (self.kind(found), self.kind(wanted))
        else {
            return self.unify(wanted, found);
        };
        let mut may_write = is_mutable;
        while let TyKind::Reference { mutable: is_mutable, referent: next } = self.kind(inner)
            && !matches!(
                self.kind(referent),
                TyKind::Reference { .. } | TyKind::Unknown(Unknown::Any)
            )
        {
            may_write &= is_mutable;
            inner = next;
        }
        match (self.kind(inner), self.kind(referent)) {
            _ if mutable && !may_write => false,
            (TyKind::Array { element, .. }, TyKind::Slice(wanted)) => self.unify(wanted, element),
            _ => self.unify(referent, inner),
        }
    }

    /// The type of an `if` or a `match` whose arms so far have the type `so_far`, after one more.
    pub(crate) fn merge(&mut self, so_far: Ty, arm: &Expr, found: Ty) -> Ty {
        // `&a[1..]` after `&a` makes both a slice, and `&x` after `&mut y` makes both read-only.
        if so_far != found
            && let TyKind::Reference { .. } = self.kind(so_far)
            && !self.probe(|this| this.coerce(found, so_far))
            && self.coerce(so_far, found)
        {
            return found;
        }
        self.agree(arm, found, so_far);
        so_far
    }

    /// Reports that what stands at `span` has the wrong type.
    #[cold]
    pub(crate) fn mismatch(&mut self, span: Span, expr: Option<&Expr>, found: Ty, wanted: Ty) {
        let label = format!("expected {}, found {}", self.show(wanted), self.show(found));
        let help = self.reference_advice(found, wanted);
        let help = help.or_else(|| self.conversion_advice(expr, found, wanted));
        self.fail(Diagnostic::error(span, "mismatched types").label(label).maybe_help(help));
    }

    /// What to write where a type has a reference or an `Option` too few or too many.
    fn reference_advice(&mut self, found: Ty, wanted: Ty) -> Option<String> {
        let advice = match (self.kind(found), self.kind(wanted)) {
            (TyKind::Reference { mutable: false, .. }, TyKind::Reference { mutable: true, .. }) => {
                "take the reference with `&mut`"
            }
            (TyKind::Reference { .. }, TyKind::Reference { .. }) => return None,
            (_, TyKind::Reference { mutable: true, .. }) => {
                "write `&mut` before the place, or to assign through a reference, `*` before that"
            }
            (_, TyKind::Reference { mutable: false, .. }) => "write `&` before the place",
            (TyKind::Reference { referent, .. }, _)
                if self.probe(|this| this.unify(referent, wanted)) =>
            {
                "write `*` before it, for the value that it refers to"
            }
            (TyKind::Closure { .. }, TyKind::Closure { .. }) => {
                "each closure has a type of its own; choose inside one closure, or call each where it stands"
            }
            _ if self
                .payload_of(wanted)
                .is_some_and(|inner| self.probe(|this| this.unify(inner, found))) =>
            {
                "write `Some(…)` around it"
            }
            _ if self
                .payload_of(found)
                .is_some_and(|inner| self.probe(|this| this.unify(inner, wanted))) =>
            {
                "say what `None` gives, with `.unwrap_or(…)`, `if let` or `?`"
            }
            _ => return None,
        };
        Some(advice.into())
    }

    /// How to give an expression the type that it lacks.
    pub(crate) fn conversion_advice(
        &mut self,
        expr: Option<&Expr>,
        found: Ty,
        wanted: Ty,
    ) -> Option<String> {
        let (found_component, found_size) = self.components(found);
        let (component, size) = self.components(wanted);
        let converts =
            found_size == size && self.is_scalar(found_component) && self.is_scalar(component);
        let kind = self.kind(component);
        let wants_float =
            self.class_of(component).is_some_and(|class| Class::FLOAT.includes(class));
        let is_literal = matches!(self.kind(found_component), TyKind::Unknown(_));
        match expr.map(|expr| expr.kind) {
            Some(ExprKind::Block(_)) => {
                Some("a block gives a value only if it ends without `;`".into())
            }
            _ if !converts => None,
            Some(ExprKind::Int { value, suffix: None }) if wants_float => {
                Some(format!("write `{value}.0`"))
            }
            _ if component == Ty::BOOL && size == 1 => Some("compare it, as in `x != 0`".into()),
            _ if matches!(kind, TyKind::Unknown(_)) => None,
            _ if is_literal && self.bounded_class(component) == Some(Class::NUMBER) => {
                let name = self.type_name(component);
                Some(format!(
                    "a `Number` may be an integer or a float; write `{name}::ZERO`, `{name}::ONE` or `2 as {name}`"
                ))
            }
            _ => {
                let name = self.type_name(wanted);
                Some(format!("there are no implicit conversions; use `as {name}`"))
            }
        }
    }

    /// The scalars that a type may be, if it is known to be a scalar with the operators of one.
    pub(crate) fn class_of(&mut self, ty: Ty) -> Option<Class> {
        match self.kind(ty) {
            TyKind::Scalar(scalar) => Some(Class::only(scalar)),
            TyKind::Unknown(Unknown::Integer) => Some(Class::INT),
            TyKind::Unknown(Unknown::Float) => Some(Class::FLOAT),
            _ => self.bounded_class(ty),
        }
    }

    pub(crate) fn is_scalar(&mut self, ty: Ty) -> bool {
        self.class_of(ty).is_some()
    }

    /// Whether a type is known to be a scalar or a vector.
    pub(crate) fn is_numeric(&mut self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Vector { .. }) || self.is_scalar(ty)
    }

    /// Requires that a type is a scalar of a class, and gives `false` if it is known not to be. If
    /// that cannot be told yet, it is checked later. See [`Rule::InClass`].
    #[inline]
    pub(crate) fn require(&mut self, span: Span, ty: Ty, class: Class, user: &'static str) -> bool {
        ty.is_in(class) || self.require_slowly(span, ty, class, user)
    }

    fn require_slowly(&mut self, span: Span, ty: Ty, class: Class, user: &'static str) -> bool {
        if self.class_of(ty).is_some_and(|possible| class.includes(possible)) {
            return true;
        }
        let may_hold =
            matches!(self.kind(ty), TyKind::Unknown(_)) || self.check_class(span, ty, class, user);
        if may_hold {
            self.body.rules.push(Rule::InClass { ty, class, user, span });
        }
        may_hold
    }

    /// Tells whether a known type is in a class, or for a generic one, may be. It reports it if not.
    pub(crate) fn check_class(
        &mut self,
        span: Span,
        ty: Ty,
        class: Class,
        user: &'static str,
    ) -> bool {
        // The bound that a generic type needs. What that leaves open is for its instances to show.
        let (bound, bound_class) = if Class::FLOAT.includes(class) {
            ("Float", Class::FLOAT)
        } else if Class::BITS.includes(class) {
            ("Integer", Class::INT)
        } else {
            ("Number", Class::NUMBER)
        };
        if class == Class::ANY && self.is_comparable(ty) {
            return true;
        }
        let possible = self.class_of(ty).or_else(|| self.ordered_class(ty));
        let is_generic = self.is_opaque(ty);
        let holds = match possible {
            _ if self.root(ty) == Ty::ERROR => true,
            Some(possible) if is_generic => bound_class.includes(possible) && class != Class::BOOL,
            Some(possible) => class.includes(possible),
            None => false,
        };
        if !holds {
            let found = self.show(ty);
            let user = if user.contains(' ') { user.into() } else { format!("`{user}`") };
            let message = format!("{user} takes {}, not {found}", describe(class));
            let mut error =
                Diagnostic::error(span, message).label(format!("this has type {found}"));
            if is_generic && class != Class::BOOL {
                error = self.suggest_bound(error, ty, bound);
            }
            self.fail(error);
        }
        holds
    }
}

fn describe(class: Class) -> &'static str {
    match class {
        Class::INT => "integers",
        Class::FLOAT => "floats",
        Class::NARROW_FLOAT => "`f32` or `f16`",
        Class::NUMBER => "numbers",
        Class::SIGNED => "signed integers or floats",
        Class::BITS => "integers or `bool`",
        Class::BOOL => "`bool`",
        Class::ANY => "numbers or `bool`",
        Class::U32 => "`u32`",
        Class::F32 => "`f32`",
        Class::ATOMIC => "integers of 32 or 64 bits",
        ATOMIC_OR_F32 => "integers of 32 or 64 bits, or `f32`",
        INDEX => "`u32` or `i32`",
        _ => "other types",
    }
}
