//! Turns types as they are written into the checker's types, and holds all types to the limits on
//! their size. A type with an error in it becomes [`Ty::ERROR`] as a whole.

use reknit_ir::{Scalar, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, Segment, TypeExpr, TypeKind};

use super::Checker;
use super::items::Defined;
use crate::resolve::Definition;
use crate::types::{Ty, TyKind, Unknown};

/// How many numbers a type may hold. It keeps every byte offset within 32 bits.
pub(super) const MOST_IN_TYPE: u32 = 1 << 26;

/// How many numbers a variable or a value may hold.
pub(super) const MOST_IN_VALUE: u64 = 1 << 20;

/// How deep arrays and structs may nest.
const DEEPEST_TYPE: u32 = 64;

impl<'a> Checker<'a, '_> {
    /// The type of a variable, a field or a result, which is neither a reference nor a slice.
    pub(super) fn value_type(&mut self, written: &TypeExpr<'a>) -> Ty {
        match written.kind {
            TypeKind::Path(path) => self.named_type(path.last()),
            TypeKind::Vector { size, component } => {
                let scalar = self.scalar_type(component.last());
                scalar.map_or(Ty::ERROR, |scalar| Ty::of(scalar, size.into()))
            }
            TypeKind::Array { element, len } => {
                let element = self.value_type(element);
                let Some(len) = self.array_len(len) else { return Ty::ERROR };
                let array = self.program.types.array(element, len);
                self.limit_written_type(written.span, array)
            }
            TypeKind::Slice(_) => {
                let error = Diagnostic::error(written.span, "a slice has no fixed size");
                self.fail(
                    error.help("a parameter may be `&[T]` or `&mut [T]`; an array is `[T; N]`"),
                )
            }
            TypeKind::Reference { .. } => {
                let error = Diagnostic::error(written.span, "only a parameter can be a reference");
                self.fail(error.note("references are not stored or returned"))
            }
        }
    }

    /// The type behind a reference, which may be a slice.
    pub(super) fn referent_type(&mut self, written: &TypeExpr<'a>) -> Ty {
        let TypeKind::Slice(element) = written.kind else { return self.value_type(written) };
        let element = self.value_type(element);
        let slice = self.program.types.slice(element);
        self.limit_written_type(written.span, slice)
    }

    /// The scalar or the struct that a name stands for.
    pub(super) fn named_type(&mut self, segment: &Segment) -> Ty {
        match self.names.definitions[segment.id] {
            Definition::Scalar(scalar) => scalar.into(),
            Definition::Item(item)
                if let Defined::Struct(ty) = self.use_item(item, segment.name) =>
            {
                ty
            }
            _ => self.already_failed(),
        }
    }

    /// The same, where it must be a scalar.
    pub(super) fn scalar_type(&mut self, segment: &Segment) -> Option<Scalar> {
        let ty = self.named_type(segment);
        if ty != Ty::ERROR && ty.scalar().is_none() {
            self.refuse(segment.name.span, "expected a number type or `bool`, found a struct");
        }
        ty.scalar()
    }

    pub(super) fn array_len(&mut self, len: &'a Expr<'a>) -> Option<u32> {
        self.number(len, 1..=MOST_IN_TYPE, "an array's length")
    }

    /// The type of an array that the expression at `span` builds.
    pub(super) fn array_value_type(&mut self, span: Span, element: Ty, len: u32) -> Ty {
        let element = self.substitute(element);
        if let TyKind::Unit | TyKind::Unknown(Unknown::Any) = self.kind(element) {
            return self.refuse(span, "an array's elements must be values");
        }
        let array = self.program.types.array(element, len);
        self.limit_type(span, array, MOST_IN_VALUE)
    }

    /// The type, if it is within the limits for one that is written at `span`.
    pub(super) fn limit_written_type(&mut self, span: Span, ty: Ty) -> Ty {
        self.limit_type(span, ty, MOST_IN_TYPE.into())
    }

    fn limit_type(&mut self, span: Span, ty: Ty, most_numbers: u64) -> Ty {
        let summary = self.program.types.summary(ty);
        let count = summary.scalar_count;
        if count > most_numbers {
            let note = format!("it holds {count} numbers; the limit is {most_numbers}");
            self.fail(Diagnostic::error(span, "this is too large").note(note))
        } else if summary.depth > DEEPEST_TYPE {
            self.refuse(span, format!("arrays and structs nest at most {DEEPEST_TYPE} deep"))
        } else {
            ty
        }
    }
}
