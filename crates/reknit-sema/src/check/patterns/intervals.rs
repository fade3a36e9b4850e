//! Works out which values each arm of a `match` gets, and requires that every value has an arm.
//!
//! This is for a `match` that one number decides: an integer, a `bool`, or the variant of an enum, with
//! no guards. It can become a switch. Each pattern stands for an interval, and the patterns take
//! their values in order from those that are left. For a `u32`,
//!
//! ```text
//! match x { 5 => a, 0..=9 => b, 7 => c }
//! ```
//!
//! gives 5 to `a`, and 0 to 4 and 6 to 9 to `b`. Nothing is left for `c`, which gets a warning, and
//! the values from 10 up have no arm, which is an error.

use std::collections::BTreeMap;

use reknit_ir::{Class, Scalar, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Arm, Expr, ExprKind, ItemKind, Pattern, PatternKind};

use crate::check::Checker;
use crate::program::{Case, Meaning};
use crate::types::{ConstValue, Ty, TyKind};

/// The error for an integer literal at `span`, if its value, with its sign, does not fit its type.
pub fn literal_out_of_range(span: Span, value: i128, scalar: Scalar) -> Option<Diagnostic> {
    let (least, most) = scalar.range();
    if (least..=most).contains(&value) {
        return None;
    }
    let error = Diagnostic::error(span, format!("this literal does not fit `{}`", scalar.name()));
    Some(error.label(format!("the range is {least} to {most}")))
}

/// The values that no arm has taken so far: intervals that do not overlap, with the low end of each
/// under the key of its high end.
struct Untaken(BTreeMap<i128, i128>);

impl Untaken {
    /// Gives to an arm what is left of the values that it asks for.
    fn take(&mut self, wanted: Case, cases: &mut Vec<Case>) {
        while let Some((&high, &low)) = self.0.range(wanted.low..).next()
            && low <= wanted.high
        {
            // The interval overlaps the wanted one. What lies on either side of that stays.
            self.0.remove(&high);
            if low < wanted.low {
                self.0.insert(wanted.low - 1, low);
            }
            if wanted.high < high {
                self.0.insert(high, wanted.high + 1);
            }
            cases.push(Case { low: low.max(wanted.low), high: high.min(wanted.high), ..wanted });
        }
    }

    /// Of the values that are left, the one nearest to zero.
    fn example(&self) -> Option<i128> {
        self.0.iter().map(|(&high, &low)| 0.clamp(low, high)).min_by_key(|value| value.abs())
    }
}

impl<'a> Checker<'a, '_> {
    /// The values that go to each arm, unless it takes more than one number to decide that.
    pub(super) fn divide_values(&mut self, selector: &Expr, arms: &[Arm<'a>]) -> Option<Vec<Case>> {
        let ty = self.program.types.peel(self.program.ty(selector));
        let variants = match self.program.types[ty] {
            TyKind::Named { item, .. }
                if let ItemKind::Enum(variants) = self.ast.items[item].kind =>
            {
                variants
            }
            _ if ty.is_in(Class::BITS) => &[],
            _ => return None,
        };
        if !arms.iter().all(|arm| arm.guard.is_none() && self.is_decided_by_number(arm.pattern)) {
            return None;
        }
        let mut untaken = Untaken(
            ty.scalar().map(Scalar::range).map(|(least, most)| (most, least)).into_iter().collect(),
        );
        untaken.0.extend(
            variants
                .iter()
                .map(|variant| self.program.discriminants[variant.id])
                .map(|only| (only, only)),
        );
        let mut cases = Vec::new();
        for (arm, Arm { pattern, .. }) in arms.iter().enumerate() {
            for pattern in alternatives(pattern) {
                let (low, high) =
                    match self.program.patterns.get(&pattern.id).map(|info| info.meaning) {
                        None => (i128::MIN + 1, i128::MAX - 1),
                        Some(Meaning::Construct(item)) => {
                            (self.program.discriminants[item], self.program.discriminants[item])
                        }
                        Some(_) => match self.interval(pattern, ty) {
                            Some(interval) => interval,
                            None => continue,
                        },
                    };
                let cases_before = cases.len();
                untaken.take(Case { low, high, arm }, &mut cases);
                if cases.len() == cases_before {
                    self.warn_of_unreachable_pattern(pattern.span);
                }
            }
        }
        if let Some(missing) = untaken.example() {
            let variant =
                variants.iter().find(|variant| self.program.discriminants[variant.id] == missing);
            let text = match (variant, ty.scalar()) {
                (Some(variant), _) => self.spell_variant(ty, variant.id),
                (None, scalar) => {
                    scalar.map_or(missing.to_string(), |scalar| scalar.show(scalar.wrap(missing)))
                }
            };
            self.report_missing_arm(selector.span, &text, false);
        }
        Some(cases)
    }

    /// Whether a pattern tests no more than the number or the variant that is matched.
    fn is_decided_by_number(&self, pattern: &'a Pattern<'a>) -> bool {
        let is_known = |meaning| match meaning {
            Meaning::Constant(value) => {
                matches!(self.program.types[value], TyKind::Const(ConstValue::Scalar(_)))
            }
            Meaning::NumberConstant(..) => false,
            _ => true,
        };
        alternatives(pattern).into_iter().all(|pattern| {
            let Some(info) = self.program.patterns.get(&pattern.id) else { return true };
            match pattern.kind {
                PatternKind::Range(range) => range
                    .bounds()
                    .all(|bound| is_known(self.program.meaning(without_sign(bound).1))),
                _ => {
                    is_known(info.meaning)
                        && self
                            .program
                            .members_of(pattern)
                            .into_iter()
                            .all(|(_, member)| self.program.takes_all(member))
                }
            }
        })
    }

    /// The least and the greatest value that a literal, a constant or a range takes. `None` if those are not
    /// known integers, and after an error.
    pub(super) fn interval(&mut self, pattern: &Pattern, ty: Ty) -> Option<(i128, i128)> {
        if !ty.is_in(Class::BITS) {
            return None;
        }
        let scalar = ty.scalar()?;
        let (least, most) = scalar.range();
        let (low, high) = match pattern.kind {
            PatternKind::Range(range) => {
                let low =
                    range.start.map_or(Some(least), |start| self.pattern_number(start, scalar))?;
                let high = match range.end {
                    None => most,
                    Some(end) => self.pattern_number(end, scalar)? - i128::from(!range.inclusive),
                };
                (low, high)
            }
            PatternKind::Value(value) => {
                self.pattern_number(value, scalar).map(|only| (only, only))?
            }
            _ => self
                .constant_number(self.program.patterns[&pattern.id].meaning, scalar)
                .map(|only| (only, only))?,
        };
        if low > high {
            self.refuse(pattern.span, "this range is empty");
            return None;
        }
        Some((low, high))
    }

    /// The number that a literal or a constant in a pattern is, perhaps after a minus sign.
    fn pattern_number(&mut self, expr: &Expr, scalar: Scalar) -> Option<i128> {
        let (sign, magnitude) = without_sign(expr);
        let number = match magnitude.kind {
            ExprKind::Bool(value) => value.into(),
            ExprKind::Int { value, .. } => {
                let number = sign * i128::from(value);
                if let Some(error) = literal_out_of_range(expr.span, number, scalar) {
                    self.fail(error);
                }
                number
            }
            _ => sign * self.constant_number(self.program.meaning(magnitude), scalar)?,
        };
        Some(scalar.to_int(scalar.wrap(number)))
    }

    /// The number that a name in a pattern stands for, unless it is generic.
    fn constant_number(&self, meaning: Meaning, scalar: Scalar) -> Option<i128> {
        let Meaning::Constant(value) = meaning else { return None };
        let TyKind::Const(ConstValue::Scalar(bits)) = self.program.types[value] else {
            return None;
        };
        Some(scalar.to_int(bits))
    }
}

/// The sign of an expression in a pattern, and what follows it.
fn without_sign<'a>(expr: &'a Expr<'a>) -> (i128, &'a Expr<'a>) {
    match expr.kind {
        ExprKind::Unary { operand, .. } => (-1, operand),
        _ => (1, expr),
    }
}

/// The alternatives of a pattern, without the `&`s and the `name @`s around them.
fn alternatives<'a>(pattern: &'a Pattern<'a>) -> Vec<&'a Pattern<'a>> {
    match pattern.kind {
        PatternKind::Or(all) => all.iter().flat_map(|&each| alternatives(each)).collect(),
        PatternKind::Reference { inner, .. } | PatternKind::Name { inner: Some(inner), .. } => {
            alternatives(inner)
        }
        _ => vec![pattern],
    }
}
