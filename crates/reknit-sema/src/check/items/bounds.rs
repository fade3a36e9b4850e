//! Turns bounds as they are written into [`Predicate`]s, and finds the trait that an associated type
//! such as `T::Output` belongs to.

use cranelift_entity::EntitySet;
use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{
    Bound, GenericArg, GenericId, Item, ItemId, ItemKind, Name, Path, Segment, Symbol, TypeKind,
};
use smallvec::smallvec;

use super::Phase;
use crate::check::Checker;
use crate::check::traits::{Predicate, TraitRef};
use crate::check::types::written::Omitted;
use crate::resolve::Definition;
use crate::types::{Parts, Ty, TyKind};

/// Something that an item requires, with the bound that says so.
#[derive(Clone, Copy)]
pub struct Requirement {
    pub predicate: Predicate,
    pub span: Span,
}

impl<'a> Checker<'a, '_> {
    /// What an item requires of its own generic arguments, or an associated type of the type given for it.
    pub(super) fn written_bounds(&mut self, item: &Item<'a>) -> Vec<Requirement> {
        let mut all = Vec::new();
        for param in item.generics.params {
            let subject = self.make(TyKind::Param(param.id));
            self.add_bounds(subject, param.bounds, &mut all);
        }
        for clause in item.generics.clauses {
            let subject = self.written_type(clause.ty);
            self.add_bounds(subject, clause.bounds, &mut all);
        }
        if let ItemKind::Alias { bounds: bounds @ [first, ..], .. } = item.kind {
            if self.trait_of(item.id).is_none() {
                self.refuse(first.path.span(), "only a type in a trait can have bounds");
            }
            let args = self.own_args(Some(item.id));
            let args = self.list(&args);
            let subject = self.make(TyKind::Associated { item: item.id, args });
            self.add_bounds(subject, bounds, &mut all);
        }
        all
    }

    fn add_bounds(&mut self, subject: Ty, bounds: &[Bound<'a>], all: &mut Vec<Requirement>) {
        for &Bound { path, signature } in bounds {
            let span = path.span();
            let is_call_bound = self.names.definitions[path.last().id] == Definition::CallBound;
            match (signature, is_call_bound) {
                (Some(signature), true) => {
                    let params: Parts =
                        signature.params.iter().map(|ty| self.sized_type(ty)).collect();
                    let params = self.tuple(&params);
                    let result = signature.result.map_or(Ty::UNIT, |ty| self.sized_type(ty));
                    all.push(Requirement {
                        predicate: Predicate::Calls { callee: subject, params, result },
                        span,
                    });
                }
                (None, true) => _ = self.refuse(span, "write this bound as in `Fn(u32) -> f32`"),
                (Some(_), false) => {
                    _ = self.refuse(span, "only `Fn`, `FnMut` and `FnOnce` take parentheses")
                }
                (None, false) => self.add_trait_bound(subject, path, all),
            }
        }
    }

    /// Adds `subject: Trait<A, Name = B>`, which says that `subject` has the trait, and what `Name` is.
    fn add_trait_bound(&mut self, subject: Ty, path: Path<'a>, all: &mut Vec<Requirement>) {
        let Some(of) = self.trait_ref(subject, path, Omitted::Default) else { return };
        all.push(Requirement { predicate: Predicate::Implements(of), span: path.span() });
        for &arg in path.last().arg_list() {
            let GenericArg::Binding { name, ty } = arg else { continue };
            let alias =
                self.type_in_trait(of, name).unwrap_or_else(|| self.no_such_type(of.item, name));
            let ty = self.written_type(ty);
            all.push(Requirement { predicate: Predicate::Equals { alias, ty }, span: arg.span() });
        }
    }

    /// The trait that a path names, if it names one.
    pub(crate) fn named_trait(&self, path: Path) -> Option<ItemId> {
        let Definition::Item(item) = self.names.definitions[path.last().id] else { return None };
        matches!(self.ast.items[item].kind, ItemKind::Trait(_)).then_some(item)
    }

    /// That `subject` has the trait which a path names.
    pub(crate) fn trait_ref(
        &mut self,
        subject: Ty,
        path: Path<'a>,
        omitted: Omitted,
    ) -> Option<TraitRef> {
        let last = path.last();
        let Some(item) = self.named_trait(path) else {
            match self.names.definitions[last.id] {
                Definition::Error => self.already_failed(),
                Definition::CallBound => {
                    self.refuse(last.name.span, "only closures and helpers can be called")
                }
                _ => self.refuse(
                    last.name.span,
                    format!("`{}` is not a trait", self.ast.text(last.name)),
                ),
            };
            return None;
        };
        let args = self.generic_args(item, smallvec![subject], last, omitted);
        (!args.contains(&Ty::ERROR)).then(|| TraitRef { item, args: self.list(&args) })
    }

    /// `<ty as as_trait>::name`.
    pub(crate) fn type_of_trait(
        &mut self,
        ty: Ty,
        as_trait: Path<'a>,
        segment: &Segment<'a>,
    ) -> Ty {
        self.no_args(segment);
        let Some(of) = self.trait_ref(ty, as_trait, Omitted::Default) else { return Ty::ERROR };
        self.type_in_trait(of, segment.name)
            .unwrap_or_else(|| self.no_such_type(of.item, segment.name))
    }

    fn no_such_type(&mut self, of_trait: ItemId, name: Name) -> Ty {
        let message =
            format!("`{}` has no type `{}`", self.program.item_name(of_trait), self.ast.text(name));
        self.refuse(name.span, message)
    }

    /// `ty::name`, where no trait is written. It is found among the bounds of `ty`.
    ///
    /// A bound may itself have such a type, as in `T: Vector + Mul<T::Scalar>`. So this reads the bounds
    /// as they are written, and works out only those whose trait has the name.
    pub(crate) fn associated_type(&mut self, ty: Ty, name: Name) -> Ty {
        let mut traits = Vec::new();
        let owners = std::iter::successors(self.body.owner, |&item| self.names.items[item].parent);
        for owner in owners.map(|owner| self.ast.items[owner]).collect::<Vec<_>>() {
            traits.extend(self.own_trait(owner).filter(|of| self.program.types[of.args][0] == ty));
            let TyKind::Param(id) = self.kind(ty) else { continue };
            for path in self.bounds_written_on(owner, id) {
                if self.named_trait(path).is_some_and(|item| self.leads_to_type(item, name.symbol))
                {
                    traits.extend(
                        self.nested(name.span, |this| this.trait_ref(ty, path, Omitted::Default))
                            .flatten(),
                    );
                }
            }
        }
        if let TyKind::Associated { .. } = self.kind(ty) {
            traits.extend(self.bounds_on(ty).into_iter().filter_map(Predicate::as_trait));
        }
        let mut found: Vec<Ty> =
            traits.into_iter().filter_map(|of| self.type_in_trait(of, name)).collect();
        found.dedup();
        let (owner, text) = (self.type_name(ty), self.ast.text(name));
        let error = match found[..] {
            [only] => return only,
            _ if ty == Ty::ERROR || self.body.has_errors => return self.already_failed(),
            [] => {
                Diagnostic::error(name.span, format!("no bound of `{owner}` has a type `{text}`"))
            }
            _ => Diagnostic::error(
                name.span,
                format!("several bounds of `{owner}` have a type `{text}`"),
            ),
        };
        self.fail(error.help(format!("name the trait, as in `<{owner} as Trait>::{text}`")))
    }

    /// Inside a trait or an `impl` of one, that `Self` has this trait.
    pub(crate) fn own_trait(&mut self, owner: &Item<'a>) -> Option<TraitRef> {
        match owner.kind {
            ItemKind::Trait(_) => {
                let args = self.own_args(Some(owner.id));
                Some(TraitRef { item: owner.id, args: self.list(&args) })
            }
            ItemKind::Impl { of_trait: Some(path), .. }
                if !self.is_begun(owner.id, Phase::Head)
                    && self.demand(owner.id, Phase::Head, owner.name.span) =>
            {
                Some(TraitRef {
                    item: self.named_trait(path)?,
                    args: self.definitions.lists[owner.id],
                })
            }
            _ => None,
        }
    }

    /// The traits that an item writes as bounds of a parameter, beside it or after `where`.
    fn bounds_written_on(&self, item: &Item<'a>, param: GenericId) -> Vec<Path<'a>> {
        let mut bounds = Vec::new();
        for own in item.generics.params.iter().filter(|own| own.id == param) {
            bounds.extend(own.bounds);
        }
        for clause in item.generics.clauses {
            if let TypeKind::Path(path) = clause.ty.kind
                && self.names.definitions[path.last().id] == Definition::Generic(param)
            {
                bounds.extend(clause.bounds);
            }
        }
        bounds.into_iter().map(|bound: &Bound| bound.path).collect()
    }

    fn written_supertraits(&self, of_trait: ItemId) -> Vec<Path<'a>> {
        let item = self.ast.items[of_trait];
        self.bounds_written_on(item, item.generics.params[0].id)
    }

    fn own_type(&self, of_trait: ItemId, name: Symbol) -> Option<ItemId> {
        let member = self.member(of_trait, name)?;
        matches!(member.kind, ItemKind::Alias { .. }).then_some(member.id)
    }

    /// Whether a trait or one of its supertraits has a type with this name.
    fn leads_to_type(&self, of_trait: ItemId, name: Symbol) -> bool {
        let mut seen = EntitySet::new();
        let mut work = vec![of_trait];
        while let Some(next) = work.pop() {
            if self.own_type(next, name).is_some() {
                return true;
            }
            if seen.insert(next) {
                work.extend(
                    self.written_supertraits(next)
                        .into_iter()
                        .filter_map(|path| self.named_trait(path)),
                );
            }
        }
        false
    }

    /// The associated type with this name, of a trait or of one of its supertraits.
    fn type_in_trait(&mut self, of: TraitRef, name: Name) -> Option<Ty> {
        let mut seen = EntitySet::new();
        let mut work = vec![of];
        while let Some(TraitRef { item: of_trait, args }) = work.pop() {
            if let Some(item) = self.own_type(of_trait, name.symbol) {
                self.mention(name, crate::editor::Subject::Item(item));
                return Some(self.make(TyKind::Associated { item, args }));
            }
            for path in self.written_supertraits(of_trait) {
                if !self
                    .named_trait(path)
                    .is_some_and(|item| self.leads_to_type(item, name.symbol) && seen.insert(item))
                {
                    continue;
                }
                let above = self.in_head(of_trait, name.span, |this| {
                    let self_ty = this.own_args(Some(of_trait))[0];
                    this.trait_ref(self_ty, path, Omitted::Default)
                })??;
                let above_args = self.apply_to_list(above.args, &self.listed(args));
                work.push(TraitRef { item: above.item, args: self.list(&above_args) });
            }
        }
        None
    }
}
