//! Works out which values each arm of a `match` gets, and requires that every value has an arm.
//!
//! A selector is an integer or a `bool`, so each pattern stands for an interval. The patterns take
//! their values in order from those that are left. For a `u32`,
//!
//! ```text
//! match x { 5 => a, 0..=9 => b, 7 => c }
//! ```
//!
//! gives 5 to `a`, and 0 to 4 and 6 to 9 to `b`. Nothing is left for `c`, which gets a warning, and
//! the values from 10 up have no arm, which is an error.

use std::collections::BTreeMap;

use reknit_ir::{Scalar, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Arm, Expr, ExprKind, Pattern, PatternKind};

use super::Checker;
use crate::program::{Case, ConstValue, Meaning};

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

impl Checker<'_, '_> {
    /// Checks the `match`es of a body whose types are settled and have no errors.
    pub(super) fn check_matches(&mut self) {
        for expr in std::mem::take(&mut self.body.matches) {
            if let ExprKind::Match { selector, arms } = expr.kind {
                let cases = self.divide_values(selector, arms);
                self.program.cases.insert(expr.id, cases);
            }
        }
    }

    fn divide_values(&mut self, selector: &Expr, arms: &[Arm]) -> Vec<Case> {
        let scalar =
            self.program.ty(selector).scalar().expect("a selector is an integer or a `bool`");
        let (least, most) = scalar.range();
        let mut untaken = Untaken(BTreeMap::from([(most, least)]));
        let mut cases = Vec::new();
        for (arm, Arm { pattern, .. }) in arms.iter().enumerate() {
            let alternatives = match pattern.kind {
                PatternKind::Or(alternatives) => alternatives,
                _ => std::slice::from_ref(pattern),
            };
            for pattern in alternatives {
                let (low, high) = self.interval(pattern, scalar);
                if low > high {
                    self.refuse(pattern.span, "this range is empty");
                    continue;
                }
                let cases_before = cases.len();
                untaken.take(Case { low, high, arm }, &mut cases);
                if cases.len() == cases_before {
                    let warning = Diagnostic::warning(pattern.span, "unreachable pattern");
                    self.diagnostics.push(warning.label("the arms before it take all its values"));
                }
            }
        }
        if let Some(missing) = untaken.example() {
            let error = Diagnostic::error(selector.span, "this `match` is not exhaustive");
            self.fail(error.label(format!("no arm takes {missing}")).help("add an arm `_ => …`"));
        }
        cases
    }

    /// The least and the greatest value that a pattern with no `|` takes.
    fn interval(&mut self, pattern: &Pattern, scalar: Scalar) -> (i128, i128) {
        let (least, most) = scalar.range();
        let only = match pattern.kind {
            PatternKind::Wildcard => return (least, most),
            PatternKind::Name { .. } if self.names.bindings[pattern.id].is_some() => {
                return (least, most);
            }
            PatternKind::Name { segment, .. } => {
                constant_number(self.named_value(&segment).1, scalar)
            }
            PatternKind::Value(value) => self.pattern_number(value, scalar),
            PatternKind::Range(range) => {
                let low = range.start.map_or(least, |start| self.pattern_number(start, scalar));
                let high = match range.end {
                    None => most,
                    Some(end) if range.inclusive => self.pattern_number(end, scalar),
                    Some(end) => self.pattern_number(end, scalar) - 1,
                };
                return (low, high);
            }
            PatternKind::Or(_) => unreachable!("the parser flattens alternatives"),
        };
        (only, only)
    }

    /// The number that a literal or a constant in a pattern is, perhaps after a minus sign.
    fn pattern_number(&mut self, expr: &Expr, scalar: Scalar) -> i128 {
        let (sign, magnitude) = match expr.kind {
            ExprKind::Unary { operand, .. } => (-1, operand),
            _ => (1, expr),
        };
        let number = match magnitude.kind {
            ExprKind::Bool(value) => value.into(),
            ExprKind::Int { value, .. } => {
                let number = sign * i128::from(value);
                if let Some(error) = literal_out_of_range(expr.span, number, scalar) {
                    self.fail(error);
                }
                number
            }
            _ => sign * constant_number(self.program.meaning(magnitude), scalar),
        };
        scalar.to_int(scalar.wrap(number))
    }
}

/// The number that a name in a pattern stands for.
fn constant_number(meaning: Meaning, scalar: Scalar) -> i128 {
    let Meaning::Constant(ConstValue::Scalar(bits)) = meaning else {
        unreachable!("a name in a pattern has been checked to be a constant of the selector's type")
    };
    scalar.to_int(bits)
}
