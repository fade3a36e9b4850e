//! Overrides: scalars that the host may set when it makes a pipeline.
//!
//! Their values are not known at compile time, so a constant expression cannot name one. The two
//! exceptions are those that SPIR-V makes: the size of a workgroup, and that of a shared array.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ItemId, Name, TypeExpr, TypeKind};

use super::Checker;
use super::body::BodyKind;
use super::written_types::MOST_IN_TYPE;
use crate::program::{ConstValue, OverrideData, OverrideId, Size};
use crate::types::{Ty, TyKind};

impl<'a> Checker<'a, '_> {
    pub(super) fn define_override(
        &mut self,
        name: Name,
        host_id: u32,
        ty: &TypeExpr<'a>,
        default: &'a Expr<'a>,
    ) -> Option<OverrideId> {
        let constant = self.typed_constant(BodyKind::OverrideDefault, ty, default)?;
        let (TyKind::Scalar(scalar), ConstValue::Scalar(default)) =
            (self.kind(constant.ty), constant.value)
        else {
            let error = Diagnostic::error(ty.span, "an override is one number or `bool`");
            self.fail(error.help("declare an override for each part"));
            return None;
        };
        Some(self.program.overrides.push(OverrideData { name, host_id, scalar, default }))
    }

    /// Tells whether the present body may name an override, and reports this use of one if not.
    pub(super) fn may_name_override(&mut self, item: ItemId, name: Name) -> bool {
        let help = match self.body.kind {
            BodyKind::Function { .. } | BodyKind::Size => return true,
            BodyKind::Constant => None,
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
    pub(super) fn shared_type(&mut self, written: &TypeExpr<'a>) -> (Ty, Vec<Size>) {
        let TypeKind::Array { element, len } = written.kind else {
            return (self.value_type(written), Vec::new());
        };
        let size = self.size(len, MOST_IN_TYPE, "an array's length");
        let (element, mut lengths) = self.shared_type(element);
        let ty = match size {
            None => Ty::ERROR,
            Some(Size { default, formula: None }) if lengths.is_empty() => {
                self.program.types.array(element, default)
            }
            Some(size) => {
                lengths.insert(0, size);
                self.program.types.slice(element)
            }
        };
        (self.limit_written_type(written.span, ty), lengths)
    }
}
