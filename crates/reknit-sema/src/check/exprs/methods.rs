//! Finds the method that `receiver.name(…)` calls, and the member that `Type::name` is.
//!
//! The search is Rust's. It takes the receiver's type, then what that refers to and so on, and for an
//! array last its slice. For each it tries the type itself, a `&` to it and a `&mut`, against each method's
//! `self`. A method of an `impl` with no trait comes before one of a trait. The built-in functions that
//! Rust's numbers have as methods count as the former, and the others come after everything else.

use reknit_syntax::ast::{Expr, Item, ItemId, Name, Segment};
use reknit_syntax::{Diagnostic, Fix, MOST_SUGGESTIONS, is_in_library, suggest};

use super::built_ins::takes_cluster_size;
use super::calls::CallSite;
use crate::built_ins::{BuiltIn, is_rusts_own};
use crate::check::Checker;
use crate::check::items::Phase;
use crate::check::traits::Predicate;
use crate::check::types::written::Omitted;
use crate::editor::Subject;
use crate::resolve::{Namespace, Scopes, not_found, path_of};
use crate::types::{Parts, Ty, TyKind};

/// What a member must fit.
#[derive(Clone, Copy)]
enum Fit {
    /// Its `self` has this type.
    Receiver(Ty),
    /// Its `Self` is this type.
    Owner(Ty),
}

/// A member with the arguments for its trait or its `impl`, or an error that has been reported.
pub type Found = Result<(ItemId, Parts), ()>;

impl<'a> Checker<'a, '_> {
    /// Checks a method call whose receiver has been checked, and has the type `receiver`.
    pub(crate) fn method_call(
        &mut self,
        expr: &'a Expr<'a>,
        method: &Segment<'a>,
        args: &'a [&'a Expr<'a>],
        receiver: Ty,
    ) -> Ty {
        let name = method.name;
        let site = CallSite {
            expr,
            name,
            generic_args: method.arg_list(),
            args,
            receiver: Some(receiver),
        };
        let text = self.ast.text(name);
        let inner = self.reveal(receiver);
        let built_in = BuiltIn::named(text)
            .filter(|each| matches!(each, BuiltIn::Prim(_) | BuiltIn::Atomic(_)));
        if self.offer_after_dot(inner, name) {
            return self.skip_call(site);
        }
        // If it turns out to be a member of an `impl`, that replaces this.
        self.mention(name, built_in.map_or(Subject::Member, Subject::BuiltIn));
        let is_sequence = matches!(self.kind(inner), TyKind::Array { .. } | TyKind::Slice(_));
        if text == "len" && is_sequence {
            return self.len(site);
        }
        let is_own = matches!(built_in, Some(BuiltIn::Prim(prim)) if is_rusts_own(prim))
            && !self.is_opaque(inner)
            && self.is_scalar(inner);
        if inner != Ty::ERROR && !is_own && !self.is_open(inner) {
            match self.find_method(receiver, name) {
                Some(Ok((member, parent_args))) => {
                    self.mention(name, Subject::Item(member));
                    let args = self.generic_args(member, parent_args, method, Omitted::Inferred);
                    return self.call_function(site, member, &args);
                }
                Some(Err(())) => return self.skip_call(site),
                None => {}
            }
        }
        if text == "view" && is_sequence {
            return self.view(site, receiver);
        }
        let may_be_built_in = !matches!(self.kind(inner), TyKind::Named { .. } | TyKind::Tuple(_));
        match built_in {
            Some(built_in) if may_be_built_in => {
                if !matches!(built_in, BuiltIn::Prim(prim) if takes_cluster_size(prim)) {
                    self.no_args(method);
                }
                return self.call_built_in(site, built_in, None);
            }
            _ if self.is_numeric(inner)
                && let Some(function) = self.global_function(name) =>
            {
                self.mention(name, Subject::Item(function));
                return self.call_as_method(site, method, function, inner);
            }
            _ if inner == Ty::ERROR => {}
            _ if self.is_open(inner) => _ = self.must_be_known(args[0].span),
            _ => self.no_such_member(inner, name, true),
        }
        self.skip_call(site)
    }

    /// The function of the library with this name, if it needs no `use`.
    pub(crate) fn global_function(&self, name: Name) -> Option<ItemId> {
        let mut items = self.names.scopes.items_named(Scopes::PRELUDE, name.symbol);
        let has_params =
            |item: &&Item| item.as_function().is_some_and(|function| !function.params.is_empty());
        items.find(has_params).map(|item| item.id)
    }

    /// Checks `x.sinh()` as `sinh(x)`. To the author, such a function is built in like any other.
    fn call_as_method(
        &mut self,
        site: CallSite<'a>,
        method: &Segment<'a>,
        function: ItemId,
        receiver: Ty,
    ) -> Ty {
        let args = self.generic_args(function, Parts::new(), method, Omitted::Inferred);
        if let Some((params, _)) = self.signature_for(function, &args) {
            self.agree(site.args[0], receiver, params[0]);
        }
        self.call_function(site, function, &args)
    }

    pub(crate) fn find_method(&mut self, receiver: Ty, name: Name) -> Option<Found> {
        let inner = self.peel(receiver);
        let mut steps = vec![self.root(receiver)];
        while let TyKind::Reference { referent, .. } = self.kind(steps[steps.len() - 1]) {
            steps.push(self.root(referent));
        }
        if let TyKind::Array { element, .. } = self.kind(inner) {
            steps.push(self.make(TyKind::Slice(element)));
        }
        let mut inherent: Vec<ItemId> = steps
            .clone()
            .into_iter()
            .flat_map(|step| self.inherent_members(step, name.symbol))
            .collect();
        inherent.sort_unstable();
        inherent.dedup();
        let groups = self.candidates(inner, inherent, name);
        if groups.iter().all(Vec::is_empty) {
            return None;
        }
        for step in steps {
            let by_value = (!matches!(self.kind(step), TyKind::Slice(_))).then_some(step);
            for adjusted in by_value
                .into_iter()
                .chain([false, true].map(|mutable| self.reference(mutable, step)))
            {
                if let Some(found) = self.choose(&groups, Fit::Receiver(adjusted), name) {
                    return Some(found);
                }
            }
        }
        None
    }

    /// The function or the constant that `ty::name` is, unless it is built in.
    pub(crate) fn find_associated(&mut self, ty: Ty, name: Name) -> Option<Found> {
        let inherent = self.inherent_members(ty, name.symbol);
        let groups = self.candidates(ty, inherent, name);
        self.choose(&groups, Fit::Owner(ty), name)
    }

    /// The members with a name that a type may have, in groups of which the earlier come first: those of
    /// a generic type's bounds, the `inherent` ones, and those of the other traits that are in scope.
    fn candidates(&mut self, ty: Ty, inherent: Vec<ItemId>, name: Name) -> [Vec<ItemId>; 3] {
        let Some(declared) = self.traits.declared.get(&name.symbol).cloned() else {
            return [Vec::new(), inherent, Vec::new()];
        };
        let bounds = if self.is_opaque(ty) { self.bounds_on(ty) } else { Vec::new() };
        let bounds: Vec<ItemId> =
            bounds.into_iter().filter_map(Predicate::as_trait).map(|of| of.item).collect();
        let (mut of_bounds, mut in_scope) = (Vec::new(), Vec::new());
        for member in declared {
            match self.trait_of(member) {
                Some(of_trait) if bounds.contains(&of_trait) => of_bounds.push(member),
                Some(of_trait) if self.is_in_scope(of_trait) => in_scope.push(member),
                _ => {}
            }
        }
        [of_bounds, inherent, in_scope]
    }

    /// Whether the methods of a trait can be called here.
    fn is_in_scope(&self, of_trait: ItemId) -> bool {
        let scopes = &self.names.scopes;
        let mut around = scopes.outwards(self.body.scope).chain([Scopes::PRELUDE]);
        // So they can in an `impl` of that trait.
        let mut owners =
            std::iter::successors(self.body.owner, |&item| self.names.items[item].parent);
        around.any(|scope| scopes.all[scope].traits.contains(&of_trait))
            || owners.any(|owner| {
                matches!(self.ast.items[owner].kind, reknit_syntax::ast::ItemKind::Impl { of_trait: Some(path), .. }
                    if self.named_trait(path) == Some(of_trait))
            })
    }

    /// The member that fits, from the first group that has one.
    fn choose(&mut self, groups: &[Vec<ItemId>], fit: Fit, name: Name) -> Option<Found> {
        for group in groups {
            let mut fitting = group.clone();
            fitting.retain(|&member| self.may_fit(member, fit, name));
            // A program's own method hides the library's.
            let is_own = |&member: &ItemId| !is_in_library(self.ast.items[member].span);
            if fitting.iter().any(is_own) {
                fitting.retain(is_own);
            }
            match fitting[..] {
                [] => {}
                [only] => {
                    let item = self.ast.items[only];
                    if self.trait_of(only).is_none() {
                        self.require_visible(item.visibility, only, item.name, name);
                    }
                    return Some(self.fit(only, fit, name).map(|args| (only, args)).ok_or(()));
                }
                _ => {
                    let mut error = Diagnostic::error(name.span, format!("`{}` is ambiguous", self.ast.text(name)))
                        .help("name the one that is meant, as in `Trait::name(x)` or `Type::<u32>::name(x)`");
                    for &member in fitting.iter().take(4) {
                        error = error.also(self.ast.items[member].name.span, "it may be this one");
                    }
                    self.fail(error);
                    return Some(Err(()));
                }
            }
        }
        None
    }

    /// Whether a member fits, and the bounds of its trait or its `impl` may hold.
    fn may_fit(&mut self, member: ItemId, fit: Fit, name: Name) -> bool {
        self.probe(|this| {
            let Some((mut args, parent)) =
                this.fit(member, fit, name).zip(this.names.items[member].parent)
            else {
                return false;
            };
            if this.trait_of(member).is_some() {
                let args = this.list(&args);
                return this.may_all_hold(vec![Predicate::Implements(
                    crate::check::traits::TraitRef { item: parent, args },
                )]);
            }
            args.truncate(this.ast.items[parent].generics.params.len());
            let bounds = this.own_bounds(parent, &args);
            this.may_all_hold(bounds.iter().map(|bound| bound.predicate).collect())
        })
    }

    /// Unifies a member with what it must fit, and gives the arguments for its trait or its `impl`.
    fn fit(&mut self, member: ItemId, fit: Fit, name: Name) -> Option<Parts> {
        let parent = self.names.items[member].parent?;
        let mut args = self.fresh_args(member);
        let (own, wanted) = match fit {
            Fit::Owner(ty) if self.trait_of(member).is_some() => (args[0], ty),
            Fit::Owner(ty) => (self.apply(self.definitions.types[parent], &args), ty),
            Fit::Receiver(ty) => {
                self.ast.items[member].as_function().filter(|function| function.has_self)?;
                self.demand(member, Phase::Head, name.span);
                let first = *self.program.types[self.definitions.lists[member]].first()?;
                (self.apply(first, &args), ty)
            }
        };
        let own = self.normalize_into(own, &mut Vec::new(), 0);
        args.truncate(self.ast.items[parent].generics.params.len());
        self.unify(own, wanted).then_some(args)
    }

    /// Reports that a type has no method, or no member at all, of this name.
    #[cold]
    pub(crate) fn no_such_member(&mut self, ty: Ty, name: Name, is_method: bool) {
        if self.ast.lost_names.contains(name.symbol) {
            self.already_failed();
            return;
        }
        let text = self.ast.text(name);
        let what = if is_method { "method " } else { "" };
        let error =
            Diagnostic::error(name.span, format!("{} has no {what}`{text}`", self.show(ty)));
        let error = self.explain_missing_member(error, ty, name, is_method);
        self.fail(error);
    }

    fn explain_missing_member(
        &mut self,
        error: Diagnostic,
        ty: Ty,
        name: Name,
        is_method: bool,
    ) -> Diagnostic {
        let text = self.ast.text(name);
        // A trait may have it.
        for member in self.traits.declared.get(&name.symbol).cloned().unwrap_or_default() {
            let Some(of_trait) = self.trait_of(member) else { continue };
            let mut args = self.fresh_args(of_trait);
            args[0] = ty;
            let of = crate::check::traits::TraitRef { item: of_trait, args: self.list(&args) };
            let (scopes, trait_name) =
                (&self.names.scopes, self.program.item_name(of_trait).to_owned());
            let path = path_of(self.ast, scopes, self.names.items[of_trait].scope);
            if !self.may_implement(of) {
                return self
                    .suggest_impl(error.label(format!("the trait `{trait_name}` has it")), of);
            } else if !self.is_in_scope(of_trait) {
                return error
                    .label(format!("the trait `{trait_name}` is not in scope"))
                    .help(format!("write `use {path}::{trait_name};`"))
                    .fix(Fix::Use(format!("{path}::{trait_name}")));
            }
        }
        if is_method && self.find_associated(ty, name).is_some() {
            return error
                .label("it takes no `self`")
                .help(format!("call it as `{}::{text}(…)`", self.type_name(ty)));
        }
        let is_sequence = matches!(self.kind(ty), TyKind::Array { .. } | TyKind::Slice(_));
        if is_method && is_sequence && (text.starts_with("iter") || text == "into_iter") {
            let message = format!("`.{text}()` can only stand in the head of a `for`");
            return super::iterators::no_iterators(Diagnostic::error(name.span, message));
        } else if self.is_opaque(ty) {
            let is_for_numbers = BuiltIn::named(text).is_some()
                || crate::built_ins::NumberConstant::named(text).is_some();
            let is_in_library = !self.inherent_members(ty, name.symbol).is_empty();
            let help = "a generic type has only what its bounds give it; numbers get theirs from `Number`, `Integer` or `Float`";
            return if is_for_numbers || is_in_library {
                error.help(help)
            } else {
                error.note("a generic type has only what its bounds give it")
            };
        } else if is_method && self.is_numeric(ty) {
            let scopes = &self.names.scopes;
            if scopes.outwards(self.body.scope).any(|scope| {
                scopes.items_named(scope, name.symbol).any(|item| item.as_function().is_some())
            }) {
                return error.label("a helper is no method").help(format!("write `{text}(x, …)`"));
            }
            let mut advice = not_found(
                self.ast,
                scopes,
                self.body.scope,
                name,
                Namespace::Function,
                std::iter::empty(),
                false,
            );
            return error.maybe_help(advice.take_help());
        }
        let mut others = if self.diagnostics.len() < MOST_SUGGESTIONS {
            self.inherent_names(ty)
        } else {
            Vec::new()
        };
        if let TyKind::Named { item, .. } = self.kind(ty) {
            others.extend(
                self.ast.items[item].members().iter().map(|variant| self.ast.text(variant.name)),
            );
        }
        others.retain(|&other| other != text);
        suggest(error, text, others.into_iter())
    }
}
