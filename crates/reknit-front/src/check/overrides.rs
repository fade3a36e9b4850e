//! Overrides, and the sizes that may depend on them: a workgroup's, and a shared array's.

use reknit_ir::host::Override;
use reknit_ir::{Class, Formula, Module, Scalar, Spec, Type, TypeData};

use super::infer::Ty;
use super::items::State;
use super::types::MOST_IN_TYPE;
use super::{Checker, Meaning};
use crate::Diagnostic;
use crate::syntax::ast::{Expr, Item, Kind, Name};

const WHERE_ALLOWED: &str =
    "an override may stand in code, and in the size of a workgroup or of a `shared` array";
const NO_DERIVED_DEFAULT: &str =
    "SPIR-V fixes each default; take both defaults from a `const`, or compute this value in code";

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub default: u32,
    /// The `u32` that it is, if it depends on overrides.
    pub spec: Option<Spec>,
}

impl Size {
    pub const ONE: Self = Self { default: 1, spec: None };
}

impl Checker<'_> {
    pub(super) fn define_override(
        &mut self,
        name: Name,
        id: u32,
        ty: Expr,
        value: Expr,
    ) -> Option<Spec> {
        let before = self.diagnostics.len();
        let Some(constant) = self.typed_constant(ty, value) else {
            let found = self.diagnostics[before..].iter_mut();
            for error in found.filter(|error| error.notes.iter().any(|note| note == WHERE_ALLOWED))
            {
                error.helps.push(NO_DERIVED_DEFAULT.into());
            }
            return None;
        };
        let Module { types, consts, overrides, .. } = self.module;
        let TypeData::Scalar(scalar) = types[consts.ty(constant)] else {
            let error = Diagnostic::error(self.ast.span(ty), "an override is one number or `bool`");
            self.fail(error.help("declare an override for each part"));
            return None;
        };
        let given = Override::new(
            self.ast.text(name),
            id,
            scalar.into(),
            consts.component(constant, 0).unwrap_or(0),
        );
        Some(overrides.specs.push((scalar, Formula::Given(given))))
    }

    pub(super) fn name_override(&mut self, expr: Expr, name: Name, item: Item) -> Ty {
        if self.body.function.is_none() && self.body.names_override.is_none() {
            self.used.insert(item);
            let error = Diagnostic::error(
                name.span,
                format!("`{}` is not a constant", self.ast.text(name)),
            )
            .label("its value is needed at compile time")
            .also(self.ast.items[item].name.span, "the host may set this override")
            .note(WHERE_ALLOWED);
            return self.fail(error);
        }
        let State::Override(spec) = self.state(item, name) else {
            self.body.has_errors = true;
            return Ty::Error;
        };
        self.body.names_override = self.body.names_override.map(|_| true);
        self.tables.meanings[expr] = Meaning::Override(spec);
        Ty::Known(self.module.overrides.specs[spec].0.into())
    }

    /// Checks a size, which with the overrides at their defaults must be from 1 to `most`.
    pub(super) fn size(&mut self, expr: Expr, most: u32, what: &'static str) -> Option<Size> {
        let (span, outer) = (self.ast.span(expr), self.begin(None));
        self.body.names_override = Some(false);
        let found = self.value(expr);
        self.body.likely_same.push((found, Ty::Known(Scalar::U32.into())));
        self.body.has_errors |= !self.require(span, found, Class::INT, what);
        let names_override = self.body.names_override == Some(true);
        let is_sound = self.end(outer);
        let evaluated = if !is_sound {
            None
        } else if names_override {
            self.evaluate_formula(expr).map(|(spec, default)| (Some(spec), default))
        } else {
            self.evaluate_constant(expr).map(|constant| (None, constant))
        };
        self.body.has_errors |= evaluated.is_none();
        let (spec, default) = evaluated?;
        Some(Size { default: self.constant_in(default, span, 1..=most, what)?, spec })
    }

    pub(super) fn spec(&mut self, size: Size) -> Spec {
        let literal = (Scalar::U32, Formula::Literal(size.default.into()));
        size.spec.unwrap_or_else(|| self.module.overrides.specs.push(literal))
    }

    /// The type of a shared variable, and the lengths of its slices. An array is a slice if an
    /// override sizes it or an array in it, since no value could have its type.
    pub(super) fn shared_type(&mut self, mut expr: Expr) -> Option<(Type, Vec<Spec>)> {
        let mut levels = Vec::new();
        while let Kind::Repeat(element, len) = self.ast[expr]
            && !self.module.overrides.specs.is_empty()
        {
            levels.push((self.size(len, MOST_IN_TYPE, "an array's length"), self.ast.span(expr)));
            expr = element;
        }
        let (mut ty, mut lengths) = (self.value_type(expr)?, Vec::new());
        for (size, span) in levels.into_iter().rev() {
            let size = size?;
            if size.spec.is_none() && lengths.is_empty() {
                ty = self.intern(TypeData::Array(ty, size.default), span)?;
            } else {
                ty = self.intern(TypeData::Slice(ty), span)?;
                lengths.insert(0, self.spec(size));
            }
        }
        Some((ty, lengths))
    }
}
