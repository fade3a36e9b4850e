//! Warnings, and `#[allow(…)]`, which turns them off by the names that Rust has for them.

use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Attribute, Item, ItemKind, Visibility};

use super::attributes::words_of;
use crate::check::Checker;

/// A kind of warning.
#[derive(Clone, Copy)]
pub enum Lint {
    UnusedVariables,
    UnusedMut,
    UnusedLabels,
    DeadCode,
    UnreachableCode,
    UnreachablePatterns,
}

impl Lint {
    fn name(self) -> &'static str {
        match self {
            Self::UnusedVariables => "unused_variables",
            Self::UnusedMut => "unused_mut",
            Self::UnusedLabels => "unused_labels",
            Self::DeadCode => "dead_code",
            Self::UnreachableCode => "unreachable_code",
            Self::UnreachablePatterns => "unreachable_patterns",
        }
    }
}

/// The text that each name in an `#[allow]` covers. Names that are unknown here, such as Clippy's, do nothing.
#[derive(Default)]
pub struct Allowances(Vec<(String, Span)>);

impl<'a> Checker<'a, '_> {
    pub(super) fn read_allowances(&mut self) {
        for &(attribute, file) in &self.ast.file_attributes {
            self.allow(&[attribute], file);
            self.no_attributes(&[attribute]);
        }
        for item in &self.names.all_items {
            self.allow(item.attributes, item.span);
            // The items of a `mod name;` are in a file of their own.
            for member in item.members().iter().filter(|member| !item.span.contains(member.span)) {
                self.allow(item.attributes, member.span);
            }
        }
    }

    /// Notes the `#[allow]`s among the attributes of what stands at `span`.
    pub(crate) fn allow(&mut self, attributes: &[Attribute<'a>], span: Span) {
        for name in words_of(self.ast, attributes, "allow") {
            self.allowances.0.push((name.into(), span));
        }
    }

    /// Reports a warning, unless it is allowed where it stands.
    pub(crate) fn warn(&mut self, lint: Lint, warning: Diagnostic) {
        let Some(at) = warning.span().filter(|&at| !reknit_syntax::is_in_library(at)) else {
            return;
        };
        // All of these lints are in both groups.
        let names = [lint.name(), "unused", "warnings"];
        if !self
            .allowances
            .0
            .iter()
            .any(|(name, span)| span.contains(at) && names.contains(&name.as_str()))
        {
            self.diagnostics.push(warning);
        }
    }

    pub(super) fn warn_of_unused_items(&mut self, items: &[&Item]) {
        // A file with no kernel is a library, or is not finished. After an error, the use of an item
        // may be in the code that was wrong.
        if !items.iter().any(|item| item.is_kernel())
            || self.diagnostics.iter().any(Diagnostic::is_error)
        {
            return;
        }
        for item in items {
            let name = self.ast.text(item.name);
            let is_entry_point = item.is_kernel() && item.generics.params.is_empty();
            // Members are used through types, which name resolution does not see.
            let is_exempt = matches!(item.kind, ItemKind::Module(_))
                || self.names.items[item.id].parent.is_some()
                || item.visibility != Visibility::Private
                || name.starts_with('_');
            if !is_entry_point
                && !is_exempt
                && !self.names.used.contains(item.id)
                && !self.ast.imported.iter().any(|file| file.contains(item.span))
            {
                let help = item
                    .is_kernel()
                    .then(|| format!("name an instance of it: `kernel {name}_1 = {name}::<…>;`"));
                let warning =
                    Diagnostic::warning(item.name.span, format!("`{name}` is never used"));
                self.warn(Lint::DeadCode, warning.maybe_help(help));
            }
        }
    }
}
