//! Resolves patterns: decides which names in them are new variables, and declares those.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{BindingMode, Name, Pattern, PatternKind, Segment, Symbol};
use smallvec::SmallVec;

use super::paths::{TYPE, VALUE};
use super::{Declaration, Definition, Local, Namespace, Resolver, duplicates};

/// Where a pattern stands, which decides what a lone name in it means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    /// In a `let` without `else`, a `for` or a parameter. If the pattern is a name and no more, that is
    /// a new variable, whatever else has the name.
    Declaration,
    /// Where the pattern may fail. A name in capitals that stands for nothing is taken for a
    /// misspelt constant, since as a variable it would take every value in silence.
    Test,
}

/// The variables of a pattern, so far.
#[derive(Default)]
struct Variables {
    /// Each name with its variable, in order.
    bound: SmallVec<[(Name, Local); 4]>,
    /// In an alternative after the first, the variables of the first, which it must use again.
    of_first_alternatives: Vec<(Name, Local)>,
}

impl<'a> Resolver<'a, '_> {
    /// Resolves a pattern, or the patterns of a list of parameters, and declares their variables.
    pub(super) fn patterns(
        &mut self,
        patterns: impl IntoIterator<Item = &'a Pattern<'a>>,
        position: Position,
    ) {
        let mut variables = Variables::default();
        for pattern in patterns {
            match pattern.kind {
                PatternKind::Name { segment, inner: None, .. }
                    if position == Position::Declaration =>
                {
                    self.bind(pattern, segment.name, &mut variables);
                }
                _ => self.pattern(pattern, position, &mut variables),
            }
        }
        if variables.bound.len() > 1 {
            let names = variables.bound.iter().map(|&(name, _)| name);
            self.diagnostics.extend(duplicates(self.ast, names, "declared"));
        }
        for (name, local) in variables.bound {
            if name.symbol != Symbol::UNDERSCORE {
                self.locals.declare(Namespace::Value, name.symbol, Definition::Local(local));
            }
        }
    }

    fn pattern(&mut self, pattern: &'a Pattern<'a>, position: Position, variables: &mut Variables) {
        match pattern.kind {
            PatternKind::Name { mode: BindingMode::Plain, segment, inner: None }
                if self.names_a_value(segment, position) => {}
            PatternKind::Name { segment, .. } => self.bind(pattern, segment.name, variables),
            PatternKind::Value(value) => self.expr(value),
            PatternKind::Range(range) => {
                for bound in range.bounds() {
                    self.expr(bound);
                }
            }
            PatternKind::Or(alternatives) => {
                return self.alternatives(alternatives, position, variables);
            }
            PatternKind::TupleStruct { path, .. } | PatternKind::Struct { path, .. } => {
                self.path(TYPE, *path);
            }
            PatternKind::Wildcard
            | PatternKind::Tuple(_)
            | PatternKind::Array(_)
            | PatternKind::Reference { .. } => {}
        }
        pattern.kind.for_each_child(|child| self.pattern(child, position, variables));
    }

    /// Resolves a lone name if it is no new variable, and tells whether that is so. As in Rust it is a
    /// new variable unless it names a constant, a variant or a unit struct.
    fn names_a_value(&mut self, segment: Segment<'a>, position: Position) -> bool {
        let name = segment.name;
        let is_capital = self.ast.text(name).starts_with(char::is_uppercase);
        let found = if is_capital {
            self.look_up(Namespace::Value, name)
        } else {
            self.look_up_declared(Namespace::Value, name)
        };
        let is_constant = found.is_some_and(|found| !matches!(found, Definition::Local(_)));
        let names_a_value = is_constant || is_capital && position == Position::Test;
        if names_a_value {
            self.names.definitions[segment.id] = match found {
                Some(found) => self.note_use(found, name),
                None => self.first_segment(VALUE, name),
            };
        }
        names_a_value
    }

    fn bind(&mut self, pattern: &Pattern, name: Name, variables: &mut Variables) {
        let mut earlier = variables.of_first_alternatives.iter();
        let local = match earlier.rfind(|(first, _)| first.symbol == name.symbol) {
            Some(&(_, local)) => local,
            None => {
                self.body.local_count += 1;
                self.names.locals.push(Declaration { name, number: self.body.local_count - 1 })
            }
        };
        self.names.bindings[pattern.id] = Some(local);
        self.mention(name, Definition::Local(local));
        variables.bound.push((name, local));
    }

    /// Resolves `a | b`, whose sides must declare the same names.
    fn alternatives(
        &mut self,
        all: &[&'a Pattern<'a>],
        position: Position,
        variables: &mut Variables,
    ) {
        let start = variables.bound.len();
        self.pattern(all[0], position, variables);
        let first = variables.bound[start..].to_vec();
        let outer_count = variables.of_first_alternatives.len();
        variables.of_first_alternatives.extend(&first);
        for &alternative in &all[1..] {
            self.pattern(alternative, position, variables);
            let own: Vec<_> = variables.bound.drain(start + first.len()..).collect();
            self.diagnostics.extend(duplicates(
                self.ast,
                own.iter().map(|&(name, _)| name),
                "declared",
            ));
            for (these, others, lacking) in [(&first, &own, alternative), (&own, &first, all[0])] {
                for &(name, local) in these {
                    if others.iter().all(|&(_, other)| other != local) {
                        let message =
                            format!("`{}` is not in every alternative", self.ast.text(name));
                        let error = Diagnostic::error(name.span, message);
                        self.diagnostics.push(error.also(lacking.span, "this one lacks it"));
                    }
                }
            }
        }
        variables.of_first_alternatives.truncate(outer_count);
    }
}
