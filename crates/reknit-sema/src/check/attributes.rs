//! Attributes such as `#[precise]` and `#[unroll]`: which there are, and where each may stand. Those
//! that only a kernel has are read in [`kernels`](super::kernels).

use reknit_ir::Unroll;
use reknit_syntax::ast::{Attribute, Expr, ExprKind, Item, Stmt, StmtKind};
use reknit_syntax::{Diagnostic, suggest};

use super::Checker;
use crate::program::Size;

/// Every attribute, with what it may stand before.
const ATTRIBUTES: [(&str, &str); 7] = [
    ("precise", "a function or a kernel"),
    ("workgroup", "a kernel"),
    ("binding", "a reference parameter of a kernel"),
    ("uniform_buffer", "a `&T` parameter of a kernel"),
    ("uniform", "an `if`, a `match` or a loop"),
    ("unroll", "a loop"),
    ("no_unroll", "a loop"),
];

/// The workgroup of a kernel with no `#[workgroup]`.
const DEFAULT_WORKGROUP: [Size; 3] = [Size::fixed(64), Size::fixed(1), Size::fixed(1)];

/// The greatest `n` in `#[unroll(n)]`.
const MOST_COPIES: u32 = 1024;

impl<'a> Checker<'a, '_> {
    pub(super) fn function_attributes(&mut self, item: &Item<'a>) {
        self.program.functions[item.id].workgroup = DEFAULT_WORKGROUP;
        self.distinct(item.attributes.iter().map(|attribute| attribute.name), "given");
        for attribute in item.attributes {
            match (self.ast.text(attribute.name), attribute.args) {
                ("precise", []) => self.program.functions[item.id].is_precise = true,
                ("precise", _) => _ = self.refuse(attribute.span, "write `#[precise]`"),
                ("workgroup", _) if item.is_kernel() => {
                    self.program.functions[item.id].workgroup = self.workgroup(attribute);
                }
                _ => self.misplaced(attribute),
            }
        }
    }

    pub(super) fn statement_attribute(&mut self, attribute: &Attribute<'a>, statement: &Stmt) {
        let StmtKind::Expr(expr) = statement.kind else { return self.misplaced(attribute) };
        let is_loop = matches!(expr.kind, ExprKind::Loop { .. } | ExprKind::For(_));
        let branches = is_loop || matches!(expr.kind, ExprKind::If { .. } | ExprKind::Match { .. });
        match (self.ast.text(attribute.name), attribute.args) {
            ("uniform", []) if branches => _ = self.program.uniform.insert(expr.id),
            ("unroll" | "no_unroll", _) if is_loop => self.unroll(attribute, expr),
            _ => self.misplaced(attribute),
        }
    }

    fn unroll(&mut self, attribute: &Attribute<'a>, marked_loop: &Expr) {
        let unroll = match (self.ast.text(attribute.name), attribute.args) {
            ("no_unroll", []) => Unroll::By(1),
            ("unroll", []) => Unroll::Fully,
            ("unroll", [count]) => {
                Unroll::By(self.number(count, 1..=MOST_COPIES, "a number of copies").unwrap_or(1))
            }
            _ => {
                self.refuse(attribute.span, "write `#[unroll]`, `#[unroll(n)]` or `#[no_unroll]`");
                return;
            }
        };
        if self.program.unroll.insert(marked_loop.id, unroll).is_some() {
            self.refuse(attribute.span, "a loop takes only one of `#[unroll]` and `#[no_unroll]`");
        }
    }

    /// Reports the attributes of something that takes none.
    pub(super) fn no_attributes(&mut self, attributes: &[Attribute]) {
        for attribute in attributes {
            self.misplaced(attribute);
        }
    }

    /// Reports an attribute that has no meaning where it stands.
    pub(super) fn misplaced(&mut self, attribute: &Attribute) {
        let (name, span) = (self.ast.text(attribute.name), attribute.name.span);
        if let Some((_, place)) = ATTRIBUTES.iter().find(|(known, _)| *known == name) {
            self.refuse(span, format!("`#[{name}]` belongs before {place}"));
            return;
        }
        let error = Diagnostic::error(span, format!("unknown attribute `{name}`"));
        self.fail(match name {
            // WGSL's name for it.
            "workgroup_size" => error.help("write `#[workgroup(64)]`"),
            _ => suggest(error, name, ATTRIBUTES.iter().map(|(known, _)| *known)),
        });
    }
}
