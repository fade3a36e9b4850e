//! Attributes such as `#[precise]` and `#[unroll]`: which there are, and where each may stand. Those
//! that only a kernel has are read in [`kernels`](super::kernels).

use reknit_syntax::ast::{Ast, Attribute, Expr, ExprKind, Item, ItemKind, Pattern, Stmt, StmtKind};
use reknit_syntax::{Diagnostic, suggest};

use crate::check::Checker;
use crate::check::body::BodyKind;

/// Every attribute, with what it may stand before.
const ATTRIBUTES: [(&str, &str); 14] = [
    ("precise", "a function or a kernel"),
    ("workgroup", "a kernel with a body"),
    ("binding", "a reference parameter of a kernel"),
    ("uniform_buffer", "a `&T` parameter of a kernel"),
    ("same_value_races", "`shared`, or a `&mut` parameter of a kernel"),
    ("uniform", "an `if`, a `match` or a loop"),
    ("unroll", "a loop"),
    ("no_unroll", "a loop"),
    ("derive", "a struct or an enum"),
    ("repr", "a struct or an enum"),
    ("default", "a variant"),
    ("inline", "a function"),
    ("must_use", "a function or a type"),
    ("allow", "anything"),
];

/// The traits that `#[derive]` takes. Only `PartialEq` and `Default` have any effect.
const DERIVABLE: [&str; 6] = ["Clone", "Copy", "Debug", "PartialEq", "Eq", "Default"];

/// What `#[repr]` takes. It has an effect only on an enum, whose discriminants it may make unsigned.
const REPRESENTATIONS: [&str; 10] =
    ["C", "transparent", "u8", "u16", "u32", "usize", "i8", "i16", "i32", "isize"];

/// The greatest `n` in `#[unroll(n)]`.
const MOST_COPIES: u32 = 1024;

/// The last name in each argument of the attributes that are called `name`.
pub fn words_of<'a>(
    ast: &'a Ast<'a>,
    attributes: &[Attribute<'a>],
    name: &str,
) -> impl Iterator<Item = &'a str> {
    let named = attributes.iter().filter(move |attribute| ast.text(attribute.name) == name);
    named.flat_map(|attribute| attribute.args).map(|arg| word(ast, arg))
}

/// The last name of a path. Any other expression gives no text.
fn word<'a>(ast: &Ast<'a>, arg: &Expr) -> &'a str {
    if let ExprKind::Path(path) = arg.kind { ast.text(path.last().name) } else { "" }
}

impl<'a> Checker<'a, '_> {
    pub(crate) fn has_attribute(&self, item: &Item, name: &str) -> bool {
        item.attributes.iter().any(|attribute| self.ast.text(attribute.name) == name)
    }

    pub(super) fn attribute_words(
        &self,
        item: &Item<'a>,
        name: &'static str,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        words_of(self.ast, item.attributes, name)
    }

    pub(super) fn item_attributes(&mut self, item: &Item<'a>) {
        let may_repeat =
            |attribute: &&Attribute| matches!(self.ast.text(attribute.name), "allow" | "derive");
        let names: Vec<_> =
            item.attributes.iter().filter(|each| !may_repeat(each)).map(|each| each.name).collect();
        self.distinct(names.into_iter(), "given");
        let is_function = item.as_function().is_some();
        let is_type = matches!(item.kind, ItemKind::Struct(_) | ItemKind::Enum(_));
        for attribute in item.attributes {
            match (self.ast.text(attribute.name), attribute.args) {
                ("precise", [_, ..]) if is_function => {
                    _ = self.refuse(attribute.span, "write `#[precise]`")
                }
                ("precise" | "inline" | "must_use", _) if is_function => {}
                ("must_use", _) if is_type => {}
                ("workgroup", _) if is_function && item.is_kernel() => {}
                ("derive", _) if is_type => self.known_words(attribute, &DERIVABLE),
                ("repr", _) if is_type => self.known_words(attribute, &REPRESENTATIONS),
                ("default", []) if matches!(item.kind, ItemKind::Variant { .. }) => {}
                _ => self.misplaced(attribute),
            }
        }
    }

    /// Reports the arguments of an attribute that are not among some words.
    fn known_words(&mut self, attribute: &Attribute<'a>, known: &[&str]) {
        for arg in attribute.args.iter().filter(|arg| !known.contains(&word(self.ast, arg))) {
            let message = format!("`#[{}]` does not take this", self.ast.text(attribute.name));
            self.fail(
                Diagnostic::error(arg.span, message)
                    .note(format!("it takes `{}`", known.join("`, `"))),
            );
        }
    }

    pub(crate) fn statement_attribute(&mut self, attribute: &Attribute<'a>, statement: &Stmt) {
        self.allow(&[*attribute], statement.span);
        if let (StmtKind::Shared { pattern, .. }, "same_value_races", []) =
            (&statement.kind, self.ast.text(attribute.name), attribute.args)
        {
            return self.allow_same_value_races(pattern);
        }
        let StmtKind::Expr(expr) = statement.kind else { return self.misplaced(attribute) };
        let is_loop = matches!(expr.kind, ExprKind::Loop { .. } | ExprKind::For(_));
        let branches = is_loop || matches!(expr.kind, ExprKind::If { .. } | ExprKind::Match { .. });
        match (self.ast.text(attribute.name), attribute.args) {
            ("uniform", []) if branches => _ = self.program.uniform.insert(expr.id),
            ("unroll" | "no_unroll", _) if is_loop => self.unroll(attribute, expr),
            _ => self.misplaced(attribute),
        }
    }

    pub(super) fn allow_same_value_races(&mut self, variable: &Pattern) {
        self.program.same_value_races.extend(self.program.lone_variable(variable));
    }

    fn unroll(&mut self, attribute: &Attribute<'a>, marked_loop: &Expr) {
        let copies = match (self.ast.text(attribute.name), attribute.args) {
            ("no_unroll", []) => Some(self.number(1)),
            ("unroll", []) => None,
            ("unroll", [count]) => {
                let copies =
                    self.integer(BodyKind::Constant, count, 1..=MOST_COPIES, "a number of copies");
                self.body.constants.push((copies, count.span));
                Some(copies)
            }
            _ => {
                self.refuse(attribute.span, "write `#[unroll]`, `#[unroll(n)]` or `#[no_unroll]`");
                return;
            }
        };
        if self.program.unroll.insert(marked_loop.id, copies).is_some() {
            self.refuse(attribute.span, "a loop takes only one of `#[unroll]` and `#[no_unroll]`");
        }
    }

    /// Reports the attributes of something that takes none but `#[allow]`.
    pub(super) fn no_attributes(&mut self, attributes: &[Attribute]) {
        for attribute in attributes {
            self.misplaced(attribute);
        }
    }

    /// Reports an attribute that has no meaning where it stands.
    pub(super) fn misplaced(&mut self, attribute: &Attribute) {
        let (name, span) = (self.ast.text(attribute.name), attribute.name.span);
        let error = match ATTRIBUTES.iter().find(|(known, _)| *known == name) {
            _ if name == "allow" => return,
            Some((_, place)) => {
                Diagnostic::error(span, format!("`#[{name}]` belongs before {place}"))
            }
            None => {
                let error = Diagnostic::error(span, format!("unknown attribute `{name}`"));
                match name {
                    // WGSL's name for it.
                    "workgroup_size" => error.help("write `#[workgroup(64)]`"),
                    _ => suggest(error, name, ATTRIBUTES.iter().map(|(known, _)| *known)),
                }
            }
        };
        self.fail(error);
    }
}
