//! Whether some patterns take every value, and whether each takes any (Maranget, 2007).
//!
//! The patterns are the rows of a matrix, which starts with one column. The values of the first column
//! are split into *constructors* that no pattern tells apart: variants, or intervals of numbers. For
//! each, the rows that allow it are kept, with its fields in place of that column. When no column is
//! left, the first row takes the values that led there. If there is no row, those values have no arm.
//!
//! ```text
//! (Some(_), 0)      Some:  _  0      0:   takes it         1..:  no row, so `(Some(_), 1)` is missing
//! (None,    _)      None:     _
//! ```

use reknit_ir::{Class, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Arm, Expr, FieldStyle, ItemId, ItemKind, Pattern, PatternKind};

use crate::check::Checker;
use crate::check::items::lints::Lint;
use crate::program::Meaning;
use crate::types::{Parts, Ty, TyKind};

/// How many cells of matrices one `match` may take. The problem is NP-complete.
const MOST_STEPS: usize = 5_000_000;

/// How many tests one pattern may make, since the search recurses for each.
const MOST_TESTS: usize = 200;

/// A pattern, with only what matters here.
enum Test {
    Any,
    /// An enum's variant by its position, or for 0, any tuple, struct or array. It has those of its
    /// members that test anything, each with its position.
    Variant(u32, Vec<(u32, Test)>),
    Interval(i128, i128),
    /// It takes some values, but not all: a float, or a constant that is no number.
    Opaque,
    Or(Vec<Test>),
}

#[derive(Clone)]
struct Row<'t> {
    /// The first column is last.
    cells: Vec<&'t Test>,
    arm: usize,
    has_guard: bool,
}

struct Search {
    is_useful: Vec<bool>,
    steps: usize,
}

impl Search {
    fn has_given_up(&self) -> bool {
        self.steps > MOST_STEPS
    }
}

/// A value that no row takes: the text for each column, the first last.
type Missing = Vec<String>;

impl<'a> Checker<'a, '_> {
    pub(super) fn check_arms(&mut self, selector: &Expr, arms: &[Arm<'a>]) {
        let patterns: Vec<_> = arms.iter().map(|arm| (arm.pattern, arm.guard.is_some())).collect();
        let Some((missing, is_useful)) =
            self.search(&patterns, self.program.ty(selector), selector.span)
        else {
            return;
        };
        for (arm, is_useful) in arms.iter().zip(is_useful) {
            // The last arm of a `matches!` is not written.
            if !is_useful && !arm.pattern.span.contains(selector.span) {
                self.warn_of_unreachable_pattern(arm.pattern.span);
            }
        }
        if let Some(missing) = missing {
            let has_guard = arms.iter().any(|arm| arm.guard.is_some());
            self.report_missing_arm(selector.span, &missing, has_guard);
        }
    }

    pub(super) fn warn_of_unreachable_pattern(&mut self, span: Span) {
        let warning = Diagnostic::warning(span, "unreachable pattern");
        self.warn(
            Lint::UnreachablePatterns,
            warning.label("the arms before it take all its values"),
        );
    }

    pub(super) fn report_missing_arm(&mut self, selector: Span, missing: &str, has_guard: bool) {
        let error = Diagnostic::error(selector, "this `match` is not exhaustive")
            .label(format!("no arm takes `{missing}`"));
        let error =
            if has_guard { error.note("an arm with a guard does not count") } else { error };
        self.fail(error.help(format!("add an arm `{missing} => …`, or `_ => …` for all the rest")));
    }

    pub(super) fn check_irrefutable(&mut self, pattern: &Pattern<'a>, ty: Ty) {
        if let Some((Some(missing), _)) = self.search(&[(pattern, false)], ty, pattern.span) {
            let error = Diagnostic::error(pattern.span, "this pattern may fail")
                .label(format!("it does not take `{missing}`"));
            self.fail(error.help("write `if let`, or `let … else { … }`"));
        }
    }

    /// Reports the literals and the ranges in a pattern that are wrong.
    pub(super) fn check_literals(&mut self, pattern: &Pattern<'a>) {
        self.test_of(pattern);
    }

    /// A value that no pattern takes, and for each whether it takes any. `None` if that is too hard to tell.
    fn search(
        &mut self,
        patterns: &[(&Pattern<'a>, bool)],
        ty: Ty,
        span: Span,
    ) -> Option<(Option<String>, Vec<bool>)> {
        let tests: Vec<Test> = patterns.iter().map(|(pattern, _)| self.test_of(pattern)).collect();
        let rows = (0..tests.len()).map(|arm| Row {
            cells: vec![&tests[arm]],
            arm,
            has_guard: patterns[arm].1,
        });
        let mut search = Search { is_useful: vec![false; tests.len()], steps: 0 };
        let missing = self.split(rows.collect(), vec![ty], &mut search, 0);
        if search.has_given_up() {
            let note =
                format!("the limit is {MOST_STEPS} steps, and {MOST_TESTS} tests of one value");
            self.fail(
                Diagnostic::error(span, "these patterns are too complex to check")
                    .note(note)
                    .help("split the `match` in two"),
            );
            return None;
        }
        Some((missing.and_then(|mut texts| texts.pop()), search.is_useful))
    }

    fn test_of(&mut self, pattern: &Pattern<'a>) -> Test {
        let info = match pattern.kind {
            PatternKind::Or(alternatives) => {
                return Test::Or(alternatives.iter().map(|each| self.test_of(each)).collect());
            }
            PatternKind::Reference { inner, .. } | PatternKind::Name { inner: Some(inner), .. } => {
                return self.test_of(inner);
            }
            _ => match self.program.patterns.get(&pattern.id) {
                Some(&info) => info,
                None => return Test::Any,
            },
        };
        let is_list = matches!(pattern.kind, PatternKind::Tuple(_) | PatternKind::Array(_));
        let variant = match info.meaning {
            Meaning::Construct(item) => self.names.items[item].position,
            _ if is_list => 0,
            _ => {
                return self
                    .interval(pattern, info.ty)
                    .map_or(Test::Opaque, |(low, high)| Test::Interval(low, high));
            }
        };
        let mut members = Vec::new();
        for (position, member) in self.program.members_of(pattern) {
            match self.test_of(member) {
                Test::Any => {}
                test => members.push((position, test)),
            }
        }
        // What takes every value of a type with one constructor is no test at all.
        if members.is_empty() && self.variant_items(info.ty).len() <= 1 {
            Test::Any
        } else {
            Test::Variant(variant, members)
        }
    }

    /// The variants of an enum, or a struct itself.
    fn variant_items(&self, ty: Ty) -> Vec<ItemId> {
        let TyKind::Named { item, .. } = self.program.types[ty] else { return Vec::new() };
        match self.ast.items[item].kind {
            ItemKind::Enum(variants) => variants.iter().map(|variant| variant.id).collect(),
            _ => vec![item],
        }
    }

    /// Marks the rows that take some value, and gives a value that none takes. `types` are the columns'.
    fn split(
        &mut self,
        mut rows: Vec<Row>,
        mut types: Vec<Ty>,
        search: &mut Search,
        depth: usize,
    ) -> Option<Missing> {
        search.steps += (rows.len() + 1) * (types.len() + 1);
        if depth > MOST_TESTS {
            search.steps = MOST_STEPS + 1;
        }
        // No value gets past a row that tests nothing more.
        let takes_all = |row: &Row| row.cells.iter().all(|cell| matches!(cell, Test::Any));
        let tests_nothing = rows.iter().take_while(|row| takes_all(row)).count();
        for row in &rows[..tests_nothing] {
            search.is_useful[row.arm] = true;
            if !row.has_guard {
                return None;
            }
        }
        if search.has_given_up() {
            return None;
        } else if tests_nothing == rows.len() {
            return Some(vec!["_".into(); types.len()]);
        }
        let ty = self.program.types.peel(types.pop()?);
        rows = expand_alternatives(rows);
        let is_untested =
            rows.iter().all(|row| matches!(row.cells.last(), Some(Test::Any | Test::Opaque)));
        if is_untested {
            self.split_opaque(rows, types, search, depth)
        } else if ty.is_in(Class::BITS) {
            self.split_numbers(&rows, ty, &types, search, depth)
        } else {
            self.split_variants(&rows, ty, &types, search, depth)
        }
    }

    /// A row with an opaque test may take a value, but is never sure to, like one with a guard.
    fn split_opaque(
        &mut self,
        mut rows: Vec<Row>,
        types: Vec<Ty>,
        search: &mut Search,
        depth: usize,
    ) -> Option<Missing> {
        for row in &mut rows {
            row.has_guard |= matches!(row.cells.pop(), Some(Test::Opaque));
        }
        let mut missing = self.split(rows, types, search, depth + 1)?;
        missing.push("_".into());
        Some(missing)
    }

    fn split_numbers(
        &mut self,
        rows: &[Row],
        ty: Ty,
        types: &[Ty],
        search: &mut Search,
        depth: usize,
    ) -> Option<Missing> {
        let scalar = ty.scalar()?;
        let (least, most) = scalar.range();
        // Each interval begins at one of these, and ends before the next.
        let mut starts = vec![least];
        for row in rows {
            if let Some(&&Test::Interval(low, high)) = row.cells.last() {
                starts.extend([low, high + 1]);
            }
        }
        starts.push(most + 1);
        starts.sort_unstable();
        starts.dedup();
        let mut examples: Vec<i128> =
            starts.windows(2).map(|pair| 0.clamp(pair[0], pair[1] - 1)).collect();
        examples.sort_by_key(|value| value.abs());
        let mut first_missing = None;
        for value in examples {
            search.steps += rows.len() / 8;
            let allows = |test: &Test| !matches!(*test, Test::Interval(low, high) if !(low..=high).contains(&value));
            let kept = specialize(rows, allows, &[]);
            if let Some(mut missing) = self.split(kept, types.to_vec(), search, depth + 1) {
                missing.push(scalar.show(scalar.wrap(value)));
                first_missing.get_or_insert(missing);
            }
        }
        first_missing
    }

    fn split_variants(
        &mut self,
        rows: &[Row],
        ty: Ty,
        types: &[Ty],
        search: &mut Search,
        depth: usize,
    ) -> Option<Missing> {
        let items = self.variant_items(ty);
        let mut first_missing = None;
        for variant in 0..items.len().max(1) as u32 {
            search.steps += rows.len() / 8;
            // Only the members that some row tests become columns.
            let mut tested = Vec::new();
            for row in rows {
                if let Some(Test::Variant(own, members)) = row.cells.last()
                    && *own == variant
                {
                    tested.extend(members.iter().map(|&(position, _)| position));
                }
            }
            tested.sort_unstable();
            tested.dedup();
            let item = items.get(variant as usize).copied();
            let (member_types, count) = self.member_types(ty, item);
            let mut types = types.to_vec();
            types.extend(
                tested
                    .iter()
                    .rev()
                    .map(|&position| member_types[(position as usize).min(member_types.len() - 1)]),
            );
            let kept = specialize(
                rows,
                |test| !matches!(*test, Test::Variant(own, _) if own != variant),
                &tested,
            );
            if let Some(mut missing) = self.split(kept, types, search, depth + 1)
                && first_missing.is_none()
            {
                let mut members = vec![String::from("_"); count];
                for &position in &tested {
                    members[position as usize] = missing.pop()?;
                }
                missing.push(self.spell_value(ty, item, &members));
                first_missing = Some(missing);
            }
        }
        first_missing
    }

    /// The types of a value's members and their number. An array has one type for all.
    fn member_types(&mut self, ty: Ty, item: Option<ItemId>) -> (Parts, usize) {
        let types = match (self.kind(ty), item) {
            (TyKind::Array { element, len }, _) => {
                return (
                    Parts::from_slice(&[element]),
                    self.program.types.length(len).unwrap_or(0) as usize,
                );
            }
            (TyKind::Named { args, .. }, Some(item)) => {
                self.field_types(item, &self.listed(args)).unwrap_or_default()
            }
            _ => self.tuple_members(ty),
        };
        let count = types.len();
        (types, count)
    }

    /// The pattern for a value with these members.
    fn spell_value(&self, ty: Ty, item: Option<ItemId>, members: &[String]) -> String {
        let list = members.join(", ");
        let Some((item, fields)) =
            item.and_then(|item| Some((item, self.ast.items[item].fields()?)))
        else {
            return if let TyKind::Array { .. } = self.program.types[ty] {
                format!("[{list}]")
            } else {
                format!("({list})")
            };
        };
        let name = self.program.constructor_name(item);
        match fields.style {
            FieldStyle::Unit => name,
            FieldStyle::Tuple => format!("{name}({list})"),
            FieldStyle::Named => {
                let tested = fields.list.iter().zip(members).filter(|(_, member)| *member != "_");
                let tested: String = tested
                    .map(|(field, member)| format!("{}: {member}, ", self.ast.text(field.name)))
                    .collect();
                format!("{name} {{ {tested}.. }}")
            }
        }
    }

    /// The pattern for every value of a variant.
    pub(super) fn spell_variant(&mut self, ty: Ty, item: ItemId) -> String {
        let (_, count) = self.member_types(ty, Some(item));
        self.spell_value(ty, Some(item), &vec!["_".into(); count])
    }
}

/// Makes a row of each alternative in the first column.
fn expand_alternatives(rows: Vec<Row>) -> Vec<Row> {
    let mut expanded = Vec::new();
    let mut work: Vec<Row> = rows.into_iter().rev().collect();
    while let Some(mut row) = work.pop() {
        let Some(Test::Or(alternatives)) = row.cells.last().copied() else {
            expanded.push(row);
            continue;
        };
        row.cells.pop();
        for alternative in alternatives.iter().rev() {
            let mut own = row.clone();
            own.cells.push(alternative);
            work.push(own);
        }
    }
    expanded
}

/// The rows whose first test `allows` a constructor, with that test's `members` in its place.
fn specialize<'t>(
    rows: &[Row<'t>],
    allows: impl Fn(&Test) -> bool,
    members: &[u32],
) -> Vec<Row<'t>> {
    let mut kept = Vec::new();
    for row in rows.iter().filter(|row| row.cells.last().is_some_and(|first| allows(first))) {
        let mut row = row.clone();
        let first = row.cells.pop();
        row.has_guard |= matches!(first, Some(Test::Opaque));
        let own: &[(u32, Test)] = if let Some(Test::Variant(_, own)) = first { own } else { &[] };
        for position in members.iter().rev() {
            row.cells.push(
                own.iter().find(|(each, _)| each == position).map_or(&Test::Any, |(_, test)| test),
            );
        }
        kept.push(row);
    }
    kept
}
