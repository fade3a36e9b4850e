//! The two things that the checker asks of an expression's type, and the errors if it falls short:
//! that it is a certain type, or that it is in a class of scalars such as the integers.

use reknit_ir::{Class, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind};

use super::Checker;
use crate::types::{Ty, TyKind, Unknown};

/// That the type of the expression at `span` is in a class.
#[derive(Clone, Copy)]
pub(super) struct Requirement {
    pub span: Span,
    pub ty: Ty,
    pub class: Class,
    /// What asks for it: an operator, a function's name, or a few words such as "an index".
    pub user: &'static str,
}

impl<'a> Checker<'a, '_> {
    /// Checks an expression that must give a value of this type.
    pub(super) fn expect(&mut self, expr: &'a Expr<'a>, wanted: Ty) {
        let found = self.value_like(expr, wanted);
        self.agree(expr, found, wanted);
    }

    /// Requires that an expression which was found to have one type has another.
    #[inline]
    pub(super) fn agree(&mut self, expr: &Expr, found: Ty, wanted: Ty) -> bool {
        let agrees = self.unify(wanted, found);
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

    /// Reports that what stands at `span` has the wrong type.
    #[cold]
    pub(super) fn mismatch(&mut self, span: Span, expr: Option<&Expr>, found: Ty, wanted: Ty) {
        let label = format!("expected {}, found {}", self.show(wanted), self.show(found));
        let help = self.conversion_advice(expr, found, wanted);
        self.fail(Diagnostic::error(span, "mismatched types").label(label).maybe_help(help));
    }

    /// How to give an expression the type that it lacks.
    pub(super) fn conversion_advice(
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
        let wants_float = component.is_in(Class::FLOAT) || kind == TyKind::Unknown(Unknown::Float);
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
            _ => {
                let name = self.type_name(wanted);
                Some(format!("there are no implicit conversions; use `as {name}`"))
            }
        }
    }

    /// Requires that a type is a scalar of a class, and gives `false` if it is known not to be. If
    /// that cannot be told yet, it is checked at the end of the body. See [`Requirement`].
    #[inline]
    pub(super) fn require(&mut self, span: Span, ty: Ty, class: Class, user: &'static str) -> bool {
        ty.is_in(class) || self.meet(Requirement { span, ty, class, user })
    }

    pub(super) fn meet(&mut self, requirement: Requirement) -> bool {
        let Requirement { span, ty, class, user } = requirement;
        let has_all = |others: Class| class.or(others) == class;
        match self.kind(ty) {
            TyKind::Error => return true,
            TyKind::Scalar(scalar) if class.contains(scalar) => return true,
            TyKind::Unknown(Unknown::Integer) if has_all(Class::INT) => return true,
            TyKind::Unknown(Unknown::Float) if has_all(Class::FLOAT) => return true,
            TyKind::Unknown(_) => {
                self.body.requirements.push(requirement);
                return true;
            }
            _ => {}
        }
        let found = self.show(ty);
        let user = if user.contains(' ') { user.into() } else { format!("`{user}`") };
        let message = format!("{user} takes {}, not {found}", describe(class));
        self.fail(Diagnostic::error(span, message).label(format!("this has type {found}")));
        false
    }
}

/// The types that an index may have.
pub(super) const INDEX: Class =
    Class::only(reknit_ir::Scalar::U32).or(Class::only(reknit_ir::Scalar::I32));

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
        INDEX => "`u32` or `i32`",
        _ => "other types",
    }
}
