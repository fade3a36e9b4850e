//! Checks an `impl`: that it has what its trait asks for, with the trait's types, and that no other
//! `impl` could serve the same call.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{GenericKind, Item, ItemId, ItemKind, Path, TypeExpr};

use super::Phase;
use crate::check::Checker;
use crate::check::traits::select::Outcome;
use crate::check::traits::{KnownTrait, Predicate, TraitRef};
use crate::check::types::written::Omitted;
use crate::types::{Parts, Ty, TyKind};

impl<'a> Checker<'a, '_> {
    pub(super) fn impl_head(
        &mut self,
        item: ItemId,
        of_trait: Option<Path<'a>>,
        ty: &TypeExpr<'a>,
    ) {
        let ty = self.written_type(ty);
        self.definitions.types[item] = ty;
        if let Some(of) = of_trait.and_then(|path| self.trait_ref(ty, path, Omitted::Default)) {
            self.definitions.lists[item] = of.args;
        }
        self.body.has_errors |= ty == Ty::ERROR;
    }

    /// Reports what cannot stand in a trait or an `impl`.
    pub(super) fn check_members(&mut self, item: &Item<'a>) {
        self.distinct(item.members().iter().map(|member| member.name), "defined");
        let is_inherent = matches!(item.kind, ItemKind::Impl { of_trait: None, .. });
        for member in item.members() {
            let message = match member.kind {
                ItemKind::Alias { .. } if is_inherent => {
                    "only a trait and its impls can have a type".into()
                }
                ItemKind::Alias { .. } if !member.generics.params.is_empty() => {
                    "an associated type cannot be generic".into()
                }
                ItemKind::Const { .. } | ItemKind::Alias { .. } => continue,
                ItemKind::Function(_) if !member.is_kernel() => continue,
                _ => format!("{} cannot stand in {}", member.description(), item.description()),
            };
            self.refuse(member.name.span, message);
        }
    }

    pub(super) fn check_impl(&mut self, item: &'a Item<'a>) {
        self.check_members(item);
        if !self.demand(item.id, Phase::Head, item.name.span) {
            return;
        }
        self.check_params_are_constrained(item);
        let Some(of) = self.own_trait(item) else {
            if let TyKind::Param(_) = self.kind(self.definitions.types[item.id]) {
                let error =
                    Diagnostic::error(item.name.span, "an `impl` for every type needs a trait");
                self.fail(
                    error.help(
                        "declare a trait with these methods, and write `impl<T> Trait for T`",
                    ),
                );
            }
            return;
        };
        if let Some(known) = self.known_as(of.item).filter(|known| known.is_closed()) {
            let error = Diagnostic::error(
                item.name.span,
                format!("only numbers can have `{}`", known.name()),
            );
            self.fail(error.help("write a method, or pass a closure that compares"));
            return;
        }
        self.check_overlap(item, of);
        self.oblige_own_bounds(of.item, &self.listed(of.args), item.name.span);
        self.check_missing_members(item, of.item);
        for member in item.members() {
            let wanted = self.member(of.item, member.name.symbol);
            match wanted.filter(|wanted| wanted.description() == member.description()) {
                Some(wanted) => {
                    _ = self.in_head(member.id, member.name.span, |this| {
                        this.compare_member(member, wanted, of)
                    })
                }
                None if self.ast.lost_names.contains(member.name.symbol) => {}
                None => {
                    let (name, owner) =
                        (self.ast.text(member.name), self.program.item_name(of.item));
                    let error = Diagnostic::error(
                        member.name.span,
                        format!("`{name}` is not a member of `{owner}`"),
                    );
                    self.fail(error.help("move it to an `impl` with no trait"));
                }
            }
        }
    }

    /// Reports a parameter that no call could infer, as `T` in `impl<T> Shape for Circle`.
    fn check_params_are_constrained(&mut self, item: &Item<'a>) {
        let mut work = self.listed(self.definitions.lists[item.id]);
        work.push(self.definitions.types[item.id]);
        for requirement in &self.definitions.bounds[item.id] {
            if let Predicate::Equals { ty, .. } | Predicate::Calls { result: ty, .. } =
                requirement.predicate
            {
                work.push(ty);
            }
        }
        let mut constrained = Vec::new();
        while let Some(ty) = work.pop() {
            match self.program.types[ty] {
                TyKind::Param(id) => constrained.push(id),
                TyKind::Associated { .. } | TyKind::Unevaluated { .. } => {}
                kind => work.extend(self.program.types.parts(kind)),
            }
        }
        for param in item.generics.params.iter().filter(|param| !constrained.contains(&param.id)) {
            let message = format!(
                "`{}` is in neither the type nor the trait of this `impl`",
                self.ast.text(param.name)
            );
            self.fail(
                Diagnostic::error(param.name.span, message)
                    .help("move it to the methods that need it"),
            );
        }
    }

    fn check_missing_members(&mut self, item: &Item<'a>, of_trait: ItemId) {
        for wanted in self.ast.items[of_trait].members() {
            let symbol = wanted.name.symbol;
            if !has_default(wanted)
                && self.member(item.id, symbol).is_none()
                && !self.ast.lost_names.contains(symbol)
            {
                let (name, owner) = (self.ast.text(wanted.name), self.program.item_name(of_trait));
                let error =
                    Diagnostic::error(item.name.span, format!("this `impl` lacks `{name}`"))
                        .label(format!("`{owner}` needs {} `{name}`", wanted.description()));
                self.fail(error.also(wanted.name.span, "declared here"));
            }
        }
    }

    /// Requires that a member has the types that its trait gives it.
    fn compare_member(&mut self, member: &'a Item<'a>, wanted: &'a Item<'a>, of: TraitRef) {
        let span = member.name.span;
        let mut args = self.listed(of.args);
        if let ItemKind::Alias { .. } = member.kind {
            return self.oblige_own_bounds(wanted.id, &args, span);
        }
        if !self.demand(member.id, Phase::Head, span) || !self.demand(wanted.id, Phase::Head, span)
        {
            return;
        }
        let outline = |item: &Item| {
            let params = item.generics.params.iter();
            let are_constants: Vec<_> =
                params.map(|param| matches!(param.kind, GenericKind::Const(_))).collect();
            (are_constants, item.as_function().map(|function| function.has_self))
        };
        let error = Diagnostic::error(
            span,
            format!("`{}` is not as its trait declares it", self.ast.text(member.name)),
        )
        .also(wanted.name.span, "declared here");
        if outline(member) != outline(wanted) {
            self.fail(
                error
                    .label("it must have the same generic parameters, and `self` only if that has"),
            );
            return;
        }
        for param in member.generics.params {
            args.push(self.make(TyKind::Param(param.id)));
        }
        let own_args = self.own_args(Some(member.id));
        let [found, wanted] = [(member, own_args), (wanted, args)].map(|(item, args)| {
            let mut types = self.apply_to_list(self.definitions.lists[item.id], &args);
            types.push(self.apply(self.definitions.types[item.id], &args));
            types.into_iter().map(|ty| self.normalize_now(ty, span)).collect::<Parts>()
        });
        if !self.unify_all(&found, &wanted) {
            let [wanted, found] = [wanted, found].map(|types| {
                let (result, params) =
                    (self.program.type_name(types[types.len() - 1]), &types[..types.len() - 1]);
                match member.kind {
                    ItemKind::Function(_) => {
                        format!("`fn({}) -> {result}`", self.program.type_names(params))
                    }
                    _ => format!("`{result}`"),
                }
            });
            self.fail(error.label(format!("expected {wanted}, found {found}")));
        }
    }

    /// Reports an `impl` that serves some type which an earlier one, or the compiler, serves too.
    fn check_overlap(&mut self, item: &Item<'a>, of: TraitRef) {
        let error = Diagnostic::error(
            item.name.span,
            format!("{} twice", self.describe_trait_ref(of, "has")),
        );
        // With unknowns for the parameters, this stands for every type that the `impl` serves.
        let args = self.fresh_args(item.id);
        let any_args = self.apply_to_list(of.args, &args);
        let any = TraitRef { item: of.item, args: self.list(&any_args) };
        let own_bounds = self.bounds_for(item.id, &args);

        let is_built_in = self.known_as(of.item).is_some_and(|known| {
            known != KnownTrait::Eq
                && self.probe(|this| {
                    matches!(this.select_built_in(known, any, &mut Vec::new()), Outcome::Yes(_))
                })
        });
        if is_built_in {
            self.fail(error.note("the compiler has that `impl`, or `#[derive]` gives it"));
            return;
        }
        for other in self.impls_for(any) {
            // The library's impls for every type give way to a program's own.
            let is_earlier =
                other < item.id && !reknit_syntax::is_in_library(self.ast.items[other].span);
            let overlaps = is_earlier
                && self.probe(|this| {
                    let mut bounds: Vec<_> =
                        own_bounds.iter().map(|bound| bound.predicate).collect();
                    this.match_impl(other, any, &mut bounds).is_some() && this.may_all_hold(bounds)
                });
            if overlaps {
                self.fail(
                    error.also(
                        self.ast.items[other].name.span,
                        "this `impl` may serve the same type",
                    ),
                );
                return;
            }
        }
    }
}

/// Whether an `impl` may leave out this member of a trait.
fn has_default(member: &Item) -> bool {
    match member.kind {
        ItemKind::Function(function) => function.body.is_some(),
        ItemKind::Const { value, .. } => value.is_some(),
        ItemKind::Alias { ty, .. } => ty.is_some(),
        _ => true,
    }
}
