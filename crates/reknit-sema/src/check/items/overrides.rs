//! Overrides: scalars that the host may set when it makes a pipeline.
//!
//! Their values are not known at compile time, so a constant expression cannot name one. The two
//! exceptions are those that SPIR-V makes: the size of a workgroup, and that of a shared array.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, Item, ItemId, ItemKind, Name, TypeExpr, TypeKind};

use crate::check::Checker;
use crate::check::body::BodyKind;
use crate::check::types::measure::MOST_IN_TYPE;
use crate::program::OverrideData;
use crate::types::{ConstValue, Ty, TyKind};

impl<'a> Checker<'a, '_> {
    /// Gives the overrides their ids, in source order.
    pub(super) fn number_overrides(&mut self) {
        let mut overrides = self.names.all_items.clone();
        overrides.retain(|item| matches!(item.kind, ItemKind::Override { .. }));
        self.unique_for_host(&overrides, "an override");
        self.definitions.host_ids = overrides.iter().map(|item| item.id).zip(0..).collect();
    }

    pub(super) fn define_override(
        &mut self,
        item: &Item<'a>,
        written: &TypeExpr<'a>,
        default: &'a Expr<'a>,
    ) {
        let ty = self.constant_type(item);
        let value = self.typed_constant(BodyKind::OverrideDefault, ty, default);
        match (self.kind(ty), self.kind(value)) {
            (TyKind::Scalar(scalar), TyKind::Const(ConstValue::Scalar(default))) => {
                let host_id = self.definitions.host_ids[&item.id];
                let id = self.program.overrides.push(OverrideData {
                    name: item.name,
                    host_id,
                    scalar,
                    default,
                });
                self.definitions.overrides.insert(item.id, id);
            }
            (_, TyKind::Error) => {}
            _ => {
                let error = Diagnostic::error(written.span, "an override is one number or `bool`");
                self.fail(error.help("declare an override for each part"));
            }
        }
    }

    /// Tells whether the present body may name an override, and reports this use of one if not.
    pub(crate) fn may_name_override(&mut self, item: ItemId, name: Name) -> bool {
        let help = match self.body.kind {
            BodyKind::Function | BodyKind::Size => return true,
            BodyKind::Constant | BodyKind::Head => None,
            BodyKind::OverrideDefault => Some(
                "SPIR-V fixes each default; take both defaults from a `const`, or compute this \
                 value in code",
            ),
        };
        let message = format!("`{}` is not a constant", self.ast.text(name));
        let error = Diagnostic::error(name.span, message)
            .label("its value is needed at compile time")
            .also(self.ast.items[item].name.span, "the host may set this override")
            .note("an override may stand in code, and in the size of a workgroup or of a `shared` array")
            .maybe_help(help);
        self.fail(error);
        false
    }

    /// The type of a shared variable, and the lengths of its slices, outermost first.
    ///
    /// An array counts as a slice if an override sizes it or an array in it, since no value could
    /// have its type. So `[[[f32; 4]; N]; 2]` is `[[[f32; 4]]]`, with the lengths 2 and `N`.
    pub(crate) fn shared_type(&mut self, written: &TypeExpr<'a>) -> (Ty, Vec<Ty>) {
        let TypeKind::Array { element, len: len_expr } = written.kind else {
            return (self.value_type(written), Vec::new());
        };
        let len = self.integer(BodyKind::Size, len_expr, 1..=MOST_IN_TYPE, "an array's length");
        let (element, mut lengths) = self.shared_type(element);
        let kind = if len == Ty::ERROR {
            return (len, lengths);
        } else if lengths.is_empty() && !self.instances.formulas.contains(len_expr.id) {
            TyKind::Array { element, len }
        } else {
            lengths.insert(0, len);
            self.body.constants.push((len, len_expr.span));
            TyKind::Slice(element)
        };
        let ty = self.make(kind);
        (if self.measure(ty, written.span).is_some() { ty } else { Ty::ERROR }, lengths)
    }
}
