//! Replaces each *alias* in a type with what it stands for. An alias is an associated type such as
//! `<f32 as Add>::Output`, an associated constant, or a constant such as `N * 2`.
//!
//! In generic code an alias may stand for nothing more: `T::Output` is then a type of its own. One whose
//! arguments are not inferred so far becomes a new unknown, with a predicate that ties the two together.

use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{ItemId, ItemKind};

use super::select::{Outcome, Selection};
use super::{Predicate, TraitRef};
use crate::check::Checker;
use crate::check::items::Phase;
use crate::types::{Parts, Ty, TyKind, TyList, Unknown};

/// How many aliases may each stand for the next.
const MOST_STEPS: u32 = 64;

impl Checker<'_, '_> {
    /// Normalizes a type that stands at `span`. What that requires becomes obligations.
    #[inline]
    pub(crate) fn normalize(&mut self, ty: Ty, span: Span) -> Ty {
        if !self.program.types.summary(ty).has_alias {
            return ty;
        }
        self.body.span = span;
        let mut nested = Vec::new();
        let normal = self.normalize_into(ty, &mut nested, 0);
        for predicate in nested {
            self.oblige(predicate, span);
        }
        normal
    }

    /// The same, but it also tries those obligations, so that the result is as well known as it can be.
    pub(crate) fn normalize_now(&mut self, ty: Ty, span: Span) -> Ty {
        if !self.program.types.summary(ty).has_alias {
            return ty;
        }
        let normal = self.normalize(ty, span);
        self.meet_ready_obligations();
        self.substitute(normal)
    }

    /// Normalizes a type, and adds what that requires to `nested`. `steps` aliases have led to it.
    pub(crate) fn normalize_into(&mut self, ty: Ty, nested: &mut Vec<Predicate>, steps: u32) -> Ty {
        if !self.program.types.summary(ty).has_alias {
            return ty;
        }
        let ty = self.map_parts(ty, |this, part| this.normalize_into(part, nested, steps));
        if !matches!(self.program.types[ty], TyKind::Associated { .. } | TyKind::Unevaluated { .. })
        {
            return ty;
        }
        match self.project(ty, nested, steps) {
            Outcome::Yes(normal) => normal,
            Outcome::No | Outcome::Ambiguous => {
                let unknown = self.fresh(Unknown::Any);
                nested.push(Predicate::Equals { alias: ty, ty: unknown });
                unknown
            }
        }
    }

    /// What an alias stands for, whose arguments are normalized.
    pub(super) fn project(
        &mut self,
        alias: Ty,
        nested: &mut Vec<Predicate>,
        steps: u32,
    ) -> Outcome<Ty> {
        if steps > MOST_STEPS {
            if !self.body.has_errors {
                let note = format!(
                    "the limit is {MOST_STEPS} associated types or constants that each name the next"
                );
                self.fail(
                    Diagnostic::error(
                        self.body.span,
                        format!("{} has no end", self.program.type_name(alias)),
                    )
                    .note(note),
                );
            }
            return Outcome::Yes(Ty::ERROR);
        }
        let alias = self.substitute(alias);
        let summary = self.program.types.summary(alias);
        match self.program.types[alias] {
            TyKind::Unevaluated { .. } if summary.has_unknown => Outcome::Ambiguous,
            TyKind::Unevaluated { expr, args } if !summary.has_param => {
                Outcome::Yes(self.value_of(expr, args, self.body.span))
            }
            TyKind::Associated { item, args } => match self.associated(alias, item, args, nested) {
                Outcome::Yes(found) if found != alias => {
                    Outcome::Yes(self.normalize_into(found, nested, steps + 1))
                }
                outcome => outcome,
            },
            _ => Outcome::Yes(alias),
        }
    }

    /// What a bound or an `impl` gives for the member `item` of a trait. That may be another alias.
    fn associated(
        &mut self,
        alias: Ty,
        item: ItemId,
        args: TyList,
        nested: &mut Vec<Predicate>,
    ) -> Outcome<Ty> {
        let Some(of_trait) = self.trait_of(item) else { return Outcome::Yes(Ty::ERROR) };
        self.select(TraitRef { item: of_trait, args }, nested).map(|selection| match selection {
            Selection::BuiltIn(output) => output.unwrap_or(Ty::ERROR),
            Selection::Bound => {
                let alias = self.substitute(alias);
                let fixed = self.assumptions_for(self.program.types[args][0]).into_iter().find_map(
                    |bound| match bound {
                        Predicate::Equals { alias: other, ty } if other == alias => Some(ty),
                        _ => None,
                    },
                );
                fixed.unwrap_or(alias)
            }
            Selection::Impl(of_impl, impl_args) => {
                let (member, args) = self.member_of_impl(of_impl, impl_args, item, args);
                let is_type = matches!(self.ast.items[member].kind, ItemKind::Alias { .. });
                let phase = if is_type { Phase::Head } else { Phase::Value };
                if !self.demand(member, phase, self.body.span) {
                    return Ty::ERROR;
                }
                let definition = if is_type {
                    self.definitions.types[member]
                } else {
                    self.definitions.values[member]
                };
                let found = self.apply(definition, &args);
                // `type A = Self::A;` would otherwise pass for a type of its own.
                if self.substitute(found) == self.substitute(alias) {
                    return self.refuse(self.ast.items[member].name.span, "this depends on itself");
                }
                found
            }
        })
    }

    /// The member of an `impl` that stands for the member `wanted` of its trait, or else `wanted` itself,
    /// for its default. It also gives the arguments for that item, where `args` are those for `wanted`.
    pub(crate) fn member_of_impl(
        &mut self,
        of_impl: ItemId,
        mut impl_args: Parts,
        wanted: ItemId,
        args: TyList,
    ) -> (ItemId, Parts) {
        let (wanted, args) = (self.ast.items[wanted], self.listed(args));
        let own_count = wanted.generics.params.len();
        let member = self.member(of_impl, wanted.name.symbol);
        match member.filter(|own| {
            own.description() == wanted.description() && own.generics.params.len() == own_count
        }) {
            Some(own) => {
                impl_args.extend_from_slice(&args[args.len() - own_count..]);
                (own.id, impl_args)
            }
            None => (wanted.id, args),
        }
    }
}
