//! Overrides: scalars that the host may set when it makes a pipeline.
//!
//! Their values are not known at compile time, so most constant expressions cannot name one. SPIR-V
//! allows it for the size of a workgroup, and for that of an array in a variable. A `const` may name one
//! too, and then may stand only where the override itself could.

use reknit_ir::Class;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind, Item, ItemId, ItemKind, Name, TypeExpr, TypeKind};

use crate::check::Checker;
use crate::check::body::BodyKind;
use crate::check::types::measure::MOST_IN_TYPE;
use crate::program::OverrideData;
use crate::resolve::Local;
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
            _ if ty.is_in(Class::NARROW_INT) => {
                let error = Diagnostic::error(
                    written.span,
                    "an override cannot be an integer of 8 or 16 bits",
                );
                self.fail(error.help("declare it `u32` or `i32`, and convert it with `as`"));
            }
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

    /// Tells whether the present body may name an override, or a `const` that depends on one, and reports
    /// this use of it if not.
    pub(crate) fn may_name_override(&mut self, item: ItemId, name: Name) -> bool {
        let help = match self.body.kind {
            BodyKind::Function | BodyKind::Size | BodyKind::FreeConstant => {
                self.body.names_override = true;
                return true;
            }
            BodyKind::Constant | BodyKind::Head => None,
            BodyKind::OverrideDefault => Some(
                "SPIR-V fixes each default; take both defaults from a `const`, or compute this \
                 value in code",
            ),
        };
        let message = format!("`{}` is not a constant", self.ast.text(name));
        let cause = match self.ast.items[item].kind {
            ItemKind::Override { .. } => "the host may set this override",
            _ => "this depends on an override, which the host may set",
        };
        let error = Diagnostic::error(name.span, message)
            .label("its value is needed at compile time")
            .also(self.ast.items[item].name.span, cause)
            .note(
                "an override may stand in code, in a `const` outside an `impl`, and in the size of a workgroup, \
                 of a `shared` array, or of an array in `let a = [x; N];`",
            )
            .maybe_help(help);
        self.fail(error);
        false
    }

    /// Checks `let local: written = repeat;`, where `repeat` is `[x; n]`, and gives the variable's type.
    /// Overrides may size such an array.
    pub(crate) fn repeated_array(
        &mut self,
        local: Local,
        written: Option<&TypeExpr<'a>>,
        repeat: &'a Expr<'a>,
    ) -> Ty {
        let declared = written.map(|written| (self.shared_type(written), written.span));
        let (mut ty, lengths) = self.repeat_with_lengths(repeat);
        if let Some(((declared, declared_lengths), span)) = declared {
            let declared = self.normalize(declared, span);
            if declared_lengths != lengths && declared != Ty::ERROR && ty != Ty::ERROR {
                let error = Diagnostic::error(repeat.span, "mismatched types")
                    .label("this may have another length, for some values of the overrides")
                    .also(span, "the variable's type");
                return self.fail(error);
            }
            self.agree(repeat, ty, declared);
            ty = declared;
        }
        if !lengths.is_empty() {
            self.program.lengths.insert(local, lengths);
        }
        ty
    }

    /// What [`Self::shared_type`] gives for a type, this gives for a value.
    fn repeat_with_lengths(&mut self, expr: &'a Expr<'a>) -> (Ty, Vec<Ty>) {
        let ExprKind::Repeat { element, len: len_expr } = expr.kind else {
            return (self.value(expr), Vec::new());
        };
        let (element, mut lengths) = self.repeat_with_lengths(element);
        let len = self.integer(BodyKind::Size, len_expr, 1..=MOST_IN_TYPE, "an array's length");
        let ty = if len == Ty::ERROR
            || lengths.is_empty() && !self.instances.formulas.contains(len_expr.id)
        {
            let len = self.normalize(len, expr.span);
            self.array_value_type(expr.span, element, len)
        } else {
            lengths.insert(0, len);
            self.body.constants.push((len, len_expr.span));
            self.make(TyKind::Slice(element))
        };
        (self.record(expr, ty), lengths)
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
