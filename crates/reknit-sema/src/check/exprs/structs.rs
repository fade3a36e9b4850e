//! Values of structs and variants that are written with braces, and the fields of a struct.

use reknit_syntax::ast::{Expr, ItemId, ItemKind, Name, Path, StructLiteral};
use reknit_syntax::{Diagnostic, MOST_SUGGESTIONS, suggest};

use super::paths::Named;
use crate::check::Checker;
use crate::check::items::Phase;
use crate::editor::Subject;
use crate::program::Meaning;
use crate::types::{Parts, Ty};

/// How many of the fields that a value or a pattern lacks are listed.
const MISSING_SHOWN: usize = 8;

impl<'a> Checker<'a, '_> {
    /// The struct or the variant that a path before `{` or in a pattern names, with its type's arguments.
    pub(crate) fn constructor(&mut self, path: Path<'a>) -> Option<(ItemId, Parts)> {
        let name = path.last().name;
        match self.named(path) {
            Named::Constructor(item, args) if self.demand(item, Phase::Head, name.span) => {
                return Some((item, args));
            }
            Named::Constructor(..) | Named::Error => self.already_failed(),
            _ => self.refuse(
                name.span,
                format!("`{}` is not a struct or a variant", self.ast.text(name)),
            ),
        };
        None
    }

    pub(crate) fn struct_literal(&mut self, expr: &'a Expr<'a>, literal: &StructLiteral<'a>) -> Ty {
        self.distinct(literal.fields.iter().map(|field| field.name), "given");
        let name = literal.path.last().name;
        let Some((item, args)) = self.constructor(literal.path) else {
            let values: Vec<_> =
                literal.fields.iter().map(|field| field.value).chain(literal.base).collect();
            self.skip(&values);
            return Ty::ERROR;
        };
        self.program.meanings[expr.id] = Meaning::Construct(item);
        let ty = self.constructed_type(item, &args);
        for field in literal.fields {
            let wanted = self.find_field(item, &args, field.name).map_or(Ty::ERROR, |(_, ty)| ty);
            self.expect(field.value, wanted);
        }
        match literal.base {
            Some(base) if matches!(self.ast.items[item].kind, ItemKind::Variant { .. }) => {
                self.refuse(base.span, "`..` gives the other fields only of a struct");
            }
            Some(base) => self.expect(base, ty),
            None => self.require_all_fields(
                item,
                literal.fields.iter().map(|field| field.name),
                name,
                None,
            ),
        }
        ty
    }

    /// Reports the fields of a struct or a variant that are not among those that are `given`.
    pub(crate) fn require_all_fields(
        &mut self,
        item: ItemId,
        given: impl ExactSizeIterator<Item = Name>,
        at: Name,
        help: Option<&str>,
    ) {
        let fields = self.ast.items[item].fields().map_or(&[][..], |fields| fields.list);
        // With as many fields as it needs, one that is missing was misspelt, which has been reported.
        if given.len() >= fields.len() {
            return;
        }
        let mut is_given = vec![false; fields.len()];
        for index in given.filter_map(|name| self.program.field_index(item, name.symbol)) {
            is_given[index as usize] = true;
        }
        let missing =
            fields.iter().zip(is_given).filter(|(_, is_given)| !is_given).take(MISSING_SHOWN);
        let missing: Vec<_> =
            missing.map(|(field, _)| format!("`{}`", self.ast.text(field.name))).collect();
        let message = format!("this `{}` lacks {}", self.ast.text(at), missing.join(", "));
        self.fail(Diagnostic::error(at.span, message).maybe_help(help));
    }

    /// Reports a tuple struct that is built or matched where one of its fields is private.
    pub(crate) fn require_fields_visible(&mut self, item: ItemId, at: Name) {
        if let ItemKind::Struct(fields) = self.ast.items[item].kind {
            for field in fields.list {
                self.require_visible(
                    field.visibility,
                    item,
                    field.name,
                    Name { span: at.span, ..field.name },
                );
            }
        }
    }

    /// The index and the type of a field of a struct or a variant. It is an error if there is none.
    pub(crate) fn find_field(
        &mut self,
        item: ItemId,
        args: &[Ty],
        name: Name,
    ) -> Option<(u32, Ty)> {
        if !self.demand(item, Phase::Head, name.span) {
            return None;
        }
        let own = self.ast.items[item];
        let fields = own.fields().map_or(&[][..], |fields| fields.list);
        let Some(index) = self.program.field_index(item, name.symbol) else {
            self.offer_fields(item, name);
            let text = self.ast.text(name);
            let error = Diagnostic::error(
                name.span,
                format!("`{}` has no field `{text}`", self.program.constructor_name(item)),
            )
            .label("unknown field");
            let most = if self.diagnostics.len() < MOST_SUGGESTIONS { fields.len() } else { 0 };
            let error = match own.kind {
                ItemKind::Enum(_) => error.help("take an enum apart with `match` or `if let`"),
                _ => suggest(
                    error,
                    text,
                    fields[..most].iter().map(|field| self.ast.text(field.name)),
                ),
            };
            self.fail(error);
            return None;
        };
        self.mention(name, Subject::Field(item, index));
        if let ItemKind::Struct(_) = own.kind {
            let field = fields[index as usize];
            self.require_visible(field.visibility, item, field.name, name);
        }
        let ty = self.apply(self.program.types[self.definitions.lists[item]][index as usize], args);
        Some((index, self.normalize_now(ty, name.span)))
    }
}
