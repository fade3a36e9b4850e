//! The types of paths: variables, constants and overrides, whose names are resolved already, and
//! what belongs to a scalar type, as `u32::MAX` and `f32::from_bits` do.

use reknit_ir::Scalar;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ItemId, ItemKind, Name, Path, Segment};

use super::Checker;
use super::items::Defined;
use crate::program::{ConstValue, Meaning};
use crate::resolve::Definition;
use crate::types::Ty;

impl<'a> Checker<'a, '_> {
    /// Checks a path that stands as an expression.
    pub(super) fn path(&mut self, expr: &Expr, path: Path) -> Ty {
        let (ty, meaning) = match path.segments {
            [only] => self.named_value(only),
            _ => self.associated_constant(&path.segments[0], path.last().name),
        };
        self.program.meanings[expr.id] = meaning;
        ty
    }

    /// The type and the meaning of a lone name.
    #[inline]
    pub(super) fn named_value(&mut self, segment: &Segment) -> (Ty, Meaning) {
        match self.names.definitions[segment.id] {
            Definition::Local(local) => {
                let data = &mut self.program.locals[local];
                data.is_used = true;
                (data.ty, Meaning::Local(local))
            }
            Definition::Item(item) => self.item_value(item, segment.name),
            _ => (self.already_failed(), Meaning::Nothing),
        }
    }

    fn item_value(&mut self, item: ItemId, name: Name) -> (Ty, Meaning) {
        let is_override = matches!(self.ast.items[item].kind, ItemKind::Override { .. });
        if is_override && !self.may_name_override(item, name) {
            return (Ty::ERROR, Meaning::Nothing);
        }
        match self.use_item(item, name) {
            Defined::Const(constant) => (constant.ty, Meaning::Constant(constant.value)),
            Defined::Override(id) => {
                self.body.names_override = true;
                (self.program.overrides[id].scalar.into(), Meaning::Override(id))
            }
            _ => (self.already_failed(), Meaning::Nothing),
        }
    }

    /// The type and the meaning of `owner::name`.
    fn associated_constant(&mut self, owner: &Segment, name: Name) -> (Ty, Meaning) {
        let Some(scalar) = self.scalar_type(owner) else { return (Ty::ERROR, Meaning::Nothing) };
        match constant_of(scalar, self.ast.text(name)) {
            Some(bits) => (scalar.into(), Meaning::Constant(ConstValue::Scalar(bits))),
            None => (self.no_such_associated(scalar, name), Meaning::Nothing),
        }
    }

    /// Checks the call `owner::name(args)`.
    pub(super) fn associated_call(
        &mut self,
        call: &Expr,
        owner: &Segment,
        name: Name,
        args: &[&'a Expr<'a>],
    ) -> Ty {
        let Some(scalar) = self.scalar_type(owner) else { return Ty::ERROR };
        if self.ast.text(name) != "from_bits" || !scalar.is_float() {
            return self.no_such_associated(scalar, name);
        }
        if let [bits] = args {
            self.expect(bits, scalar.unsigned().into());
        } else {
            self.fail(self.wrong_count(name, 1, args.len()));
        }
        self.program.meanings[call.id] = Meaning::FromBits;
        scalar.into()
    }

    fn no_such_associated(&mut self, scalar: Scalar, name: Name) -> Ty {
        let message = format!("`{}` has no `{}`", scalar.name(), self.ast.text(name));
        let note = "numbers have `MIN` and `MAX`; floats also `INFINITY`, `NEG_INFINITY`, `NAN`, \
            `EPSILON` and `from_bits(x)`";
        self.fail(Diagnostic::error(name.span, message).note(note))
    }
}

/// The bits of a scalar type's constant with this name.
fn constant_of(scalar: Scalar, name: &str) -> Option<u64> {
    if scalar.is_int() {
        let (least, most) = scalar.range();
        return match name {
            "MIN" => Some(scalar.wrap(least)),
            "MAX" => Some(scalar.wrap(most)),
            _ => None,
        };
    }
    if !scalar.is_float() {
        return None;
    }
    // The bits of positive floats are in the order of their values, so neighbours differ by 1.
    let infinity = scalar.round(f64::INFINITY);
    let after_one = scalar.to_float(scalar.round(1.0) + 1);
    let sign = 1 << (scalar.width() - 1);
    match name {
        "MIN" => Some((infinity - 1) | sign),
        "MAX" => Some(infinity - 1),
        "INFINITY" => Some(infinity),
        "NEG_INFINITY" => Some(infinity | sign),
        "NAN" => Some(scalar.round(f64::NAN)),
        "EPSILON" => Some(scalar.round(after_one - 1.0)),
        _ => None,
    }
}
