//! The rules that wait for the end of a body, since they need types that may not be inferred before.
//!
//! If the types turn out to be generic, the rule waits longer still, and each instance is held to it:
//! `sin(x)` is right for a `T: Float`, but not in the instance for `f64`.

use reknit_ir::{Class, Prim, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::Name;

use super::measure::MOST_IN_VALUE;
use crate::check::Checker;
use crate::types::{ConstValue, Ty, TyKind};

#[derive(Clone, Copy)]
pub enum Rule {
    /// The type of the expression at `span` is a scalar of a class. `user` is what asks for that: an
    /// operator, a function's name, or a few words such as "an index".
    InClass { ty: Ty, class: Class, user: &'static str, span: Span },
    /// A built-in function that is passed by its name takes the type as its first argument.
    Accepts { prim: Prim, ty: Ty, span: Span },
    /// A variable can hold a value of the type.
    FitsVariable { ty: Ty, name: Name },
    /// So can a value.
    FitsValue { ty: Ty, span: Span },
    /// A buffer can be viewed as a slice of the type.
    HasLayout { ty: Ty, span: Span },
    /// A function or a closure can return a value of the type.
    Returnable { ty: Ty, span: Span },
    /// Two constants are equal.
    SameConstant { a: Ty, b: Ty, span: Span },
    /// A constant integer is from `least` to `most`. `what` says in an error what it is for.
    InRange { value: Ty, least: u32, most: u32, what: &'static str, span: Span },
}

impl Rule {
    pub fn span(self) -> Span {
        match self {
            Self::FitsVariable { name, .. } => name.span,
            Self::InClass { span, .. }
            | Self::Accepts { span, .. }
            | Self::FitsValue { span, .. }
            | Self::HasLayout { span, .. }
            | Self::Returnable { span, .. }
            | Self::SameConstant { span, .. }
            | Self::InRange { span, .. } => span,
        }
    }

    /// The same rule for what `replace` gives for each of its types.
    pub fn map(mut self, mut replace: impl FnMut(Ty) -> Ty) -> Self {
        match &mut self {
            Self::InClass { ty, .. }
            | Self::Accepts { ty, .. }
            | Self::FitsVariable { ty, .. }
            | Self::FitsValue { ty, .. }
            | Self::HasLayout { ty, .. }
            | Self::Returnable { ty, .. }
            | Self::InRange { value: ty, .. } => *ty = replace(*ty),
            Self::SameConstant { a, b, .. } => (*a, *b) = (replace(*a), replace(*b)),
        }
        self
    }
}

impl Checker<'_, '_> {
    /// Applies the rules of a body that has ended, and gives those that are left for its instances.
    pub(crate) fn apply_rules(&mut self) -> Vec<Rule> {
        let mut for_instances = Vec::new();
        for rule in std::mem::take(&mut self.body.rules) {
            self.body.span = rule.span();
            let mut is_generic = false;
            let rule = rule.map(|ty| {
                let settled = self.settle(ty);
                // Once its arguments are inferred, a constant such as `N * 2` has a value.
                let normal = self.normalize_now(settled, rule.span());
                is_generic |= self.program.types.is_generic(normal);
                normal
            });
            self.apply_rule(rule);
            if is_generic {
                for_instances.push(rule);
            }
        }
        for_instances
    }

    /// Reports a rule that is broken, as far as its types tell.
    fn apply_rule(&mut self, rule: Rule) {
        match rule {
            Rule::InClass { ty, class, user, span } => _ = self.check_class(span, ty, class, user),
            _ if self.body.has_errors => {}
            Rule::Accepts { prim, ty, span } => _ = self.accepts(prim.signature(), span, ty),
            Rule::FitsVariable { ty, name } => self.check_variable(ty, name),
            Rule::FitsValue { ty, span } => {
                if self.require_sized(ty, span).is_some()
                    && let Some(measure) = self.measure(ty, span)
                {
                    self.fits(measure.scalar_count, MOST_IN_VALUE, span);
                }
            }
            Rule::HasLayout { ty, span } => self.require_layout(ty, span),
            Rule::Returnable { ty, span } => self.check_returnable(ty, span),
            Rule::SameConstant { a, b, span } => {
                if let (TyKind::Const(_), TyKind::Const(_)) = (self.kind(a), self.kind(b))
                    && a != b
                {
                    let label =
                        format!("one length is {}, and the other {}", self.show(a), self.show(b));
                    self.fail(Diagnostic::error(span, "mismatched types").label(label));
                }
            }
            Rule::InRange { value, least, most, what, span } => {
                if let TyKind::Const(
                    ConstValue::Scalar(bits) | ConstValue::Formula { default: bits, .. },
                ) = self.kind(value)
                {
                    self.in_range(span, bits.into(), least..=most, what);
                }
            }
        }
    }

    fn check_variable(&mut self, ty: Ty, name: Name) {
        self.require_sized(ty, name.span);
        if self.measure(ty, name.span).is_some_and(|measure| measure.scalar_count > MOST_IN_VALUE) {
            let error =
                Diagnostic::error(name.span, format!("`{}` is too large", self.ast.text(name)))
                    .note(format!("a variable holds at most {MOST_IN_VALUE} numbers"))
                    .help("use a buffer");
            self.fail(error);
        }
    }

    pub(crate) fn check_returnable(&mut self, ty: Ty, span: Span) {
        if self.require_sized(ty, span).is_some() && self.program.types.is_indirect(ty) {
            let (what, help) = self.describe_indirect(ty);
            let error = Diagnostic::error(span, format!("{what} cannot be returned"))
                .label(format!("the result would be {}", self.show(ty)))
                .note("the variable that a reference leads into must be known at compile time")
                .help(help);
            self.fail(error);
        }
    }

    /// Tells whether a number is in a range, and reports it if not. `what` says what it is for.
    pub(crate) fn in_range(
        &mut self,
        span: Span,
        value: i128,
        range: std::ops::RangeInclusive<u32>,
        what: &str,
    ) -> bool {
        let holds = u32::try_from(value).is_ok_and(|number| range.contains(&number));
        if !holds {
            let message = format!("{what} must be from {} to {}", range.start(), range.end());
            self.fail(Diagnostic::error(span, message).label(format!("this is {value}")));
        }
        holds
    }
}
