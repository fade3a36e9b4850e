//! Traits: what a bound says, and how the checker finds out whether it holds.
//!
//! A call of a generic function requires the function's bounds of its arguments. Each such
//! [`Predicate`] becomes an [obligation](obligations), which is tried whenever more is known of its
//! types. To try it is to [select](select) what gives the type the trait: a bound of the generic code
//! around the call, an `impl`, or [the compiler itself](built_in). That is how rustc goes about it.
//!
//! This file has the predicates, and the index in which impls and methods are looked up.

mod built_in;
mod environment;
mod explain;
mod normalize;
pub mod obligations;
pub mod select;

use reknit_syntax::ast::{Item, ItemId, ItemKind, Symbol};
use rustc_hash::FxHashMap;

pub use self::built_in::{KnownTrait, unary_class};
use super::Checker;
use super::items::Phase;
use crate::types::{Ty, TyKind, TyList, Unknown};

/// A trait with its arguments, of which the first is the type that has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TraitRef {
    pub item: ItemId,
    pub args: TyList,
}

/// A claim about types.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Predicate {
    /// `T: Trait<…>`.
    Implements(TraitRef),
    /// An associated type, an associated constant or an unevaluated constant comes to `ty`.
    Equals { alias: Ty, ty: Ty },
    /// `callee: Fn(…) -> result`. The parameters are a tuple.
    Calls { callee: Ty, params: Ty, result: Ty },
}

impl Predicate {
    pub fn as_trait(self) -> Option<TraitRef> {
        if let Self::Implements(of) = self { Some(of) } else { None }
    }
}

/// The outermost layer of a type, roughly. Impls are filed under it, so that a search tries few.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Head {
    Scalar,
    Named(ItemId),
    /// A vector, an array, a slice, a tuple or a reference.
    Other(std::mem::Discriminant<TyKind>),
    /// An `impl` for a bare parameter, which may serve any type.
    Any,
}

/// The index of a program's traits and impls.
#[derive(Default)]
pub struct Traits {
    /// The impls of each trait, by the head of their type, and all together.
    impls: FxHashMap<(ItemId, Head), Vec<ItemId>>,
    all_impls: FxHashMap<ItemId, Vec<ItemId>>,
    /// The members of the impls that have no trait, by their names and the head of their type.
    inherent: FxHashMap<(Symbol, Head), Vec<ItemId>>,
    /// The members of traits, by their names.
    pub declared: FxHashMap<Symbol, Vec<ItemId>>,
    /// The members of each trait and each `impl`.
    members: FxHashMap<(ItemId, Symbol), ItemId>,
    /// The library's traits that the compiler knows, as far as they are loaded.
    known: Vec<(KnownTrait, ItemId)>,
    /// The library's `Option`, if it is loaded.
    pub option: Option<ItemId>,
}

impl<'a> Checker<'a, '_> {
    pub(super) fn index_traits(&mut self) {
        for item in self.ast.library.iter().flat_map(|module| module.members()) {
            match (self.ast.text(item.name), item.kind) {
                ("Option", _) => self.traits.option = Some(item.id),
                (name, ItemKind::Trait(_)) => {
                    self.traits.known.extend(KnownTrait::named(name).map(|known| (known, item.id)))
                }
                _ => {}
            }
        }
        let mut impls = Vec::new();
        for &item in &self.names.all_items {
            let (ItemKind::Trait(members) | ItemKind::Impl { members, .. }) = item.kind else {
                continue;
            };
            for member in members {
                self.traits.members.entry((item.id, member.name.symbol)).or_insert(member.id);
                if let ItemKind::Trait(_) = item.kind {
                    self.traits.declared.entry(member.name.symbol).or_default().push(member.id);
                }
            }
            if let ItemKind::Impl { .. } = item.kind {
                impls.push(item);
            }
        }
        // The library's come first, since the head of a program's `impl` may have a constant that needs them.
        impls.sort_by_key(|item| !reknit_syntax::is_in_library(item.span));
        for item in impls {
            self.index_impl(item);
        }
    }

    fn index_impl(&mut self, item: &'a Item<'a>) {
        if !self.demand(item.id, Phase::Head, item.name.span) {
            return;
        }
        let head = self.head(self.definitions.types[item.id]);
        if let Some(of) = self.own_trait(item) {
            self.traits.impls.entry((of.item, head)).or_default().push(item.id);
            self.traits.all_impls.entry(of.item).or_default().push(item.id);
            return;
        }
        for member in item.members() {
            self.traits.inherent.entry((member.name.symbol, head)).or_default().push(member.id);
        }
    }

    fn head(&mut self, ty: Ty) -> Head {
        match self.kind(ty) {
            TyKind::Scalar(_) | TyKind::Unknown(Unknown::Integer | Unknown::Float) => Head::Scalar,
            TyKind::Named { item, .. } => Head::Named(item),
            TyKind::Param(_) | TyKind::Associated { .. } | TyKind::Unknown(Unknown::Any) => {
                Head::Any
            }
            kind => Head::Other(std::mem::discriminant(&kind)),
        }
    }

    /// The heads under which something for this type may be filed.
    fn heads(&mut self, ty: Ty) -> impl Iterator<Item = Head> + use<> {
        let head = self.head(ty);
        std::iter::once(head).chain((head != Head::Any).then_some(Head::Any))
    }

    /// The impls that may give a type a trait, going by its head alone.
    pub(crate) fn impls_for(&mut self, of: TraitRef) -> Vec<ItemId> {
        let subject = self.program.types[of.args][0];
        if self.is_open(subject) {
            return self.traits.all_impls.get(&of.item).cloned().unwrap_or_default();
        }
        self.heads(subject)
            .filter_map(|head| self.traits.impls.get(&(of.item, head)))
            .flatten()
            .copied()
            .collect()
    }

    /// The members with this name that a type may have without a trait, going by its head alone.
    pub(crate) fn inherent_members(&mut self, ty: Ty, name: Symbol) -> Vec<ItemId> {
        self.heads(ty)
            .filter_map(|head| self.traits.inherent.get(&(name, head)))
            .flatten()
            .copied()
            .collect()
    }

    /// The names of the members of all impls with no trait that a type may have.
    pub(crate) fn inherent_names(&mut self, ty: Ty) -> Vec<&'a str> {
        let head = self.head(ty);
        let keys = self.traits.inherent.keys().filter(|(_, each)| *each == head);
        keys.map(|&(symbol, _)| self.ast.symbols[symbol]).collect()
    }

    /// The member of a trait or an `impl` that has this name.
    pub(crate) fn member(&self, parent: ItemId, name: Symbol) -> Option<&'a Item<'a>> {
        self.traits.members.get(&(parent, name)).map(|&member| self.ast.items[member])
    }

    /// Which of the traits that the compiler knows this is, if any.
    pub(crate) fn known_as(&self, item: ItemId) -> Option<KnownTrait> {
        self.traits.known.iter().find(|&&(_, each)| each == item).map(|&(known, _)| known)
    }

    /// A trait that the compiler knows, with these arguments. If the last is left out it is `Self`, as
    /// in `PartialEq`. `None` if the program has nothing to do with that trait, so that it is not loaded.
    pub(crate) fn known_ref(&mut self, known: KnownTrait, args: &[Ty]) -> Option<TraitRef> {
        let &(_, item) = self.traits.known.iter().find(|&&(each, _)| each == known)?;
        let mut args = args.to_vec();
        args.resize(self.ast.items[item].generics.params.len(), args[0]);
        Some(TraitRef { item, args: self.list(&args) })
    }

    /// The `T` of a type that is `Option<T>`.
    pub(crate) fn payload_of(&mut self, ty: Ty) -> Option<Ty> {
        let TyKind::Named { item, args } = self.kind(ty) else { return None };
        (Some(item) == self.traits.option).then(|| self.program.types[args][0])
    }

    /// A predicate with each of its types replaced. An alias stays one, and only its parts are replaced.
    pub(crate) fn map_predicate(
        &mut self,
        predicate: Predicate,
        mut replace: impl FnMut(&mut Self, Ty) -> Ty,
    ) -> Predicate {
        match predicate {
            Predicate::Implements(TraitRef { item, args }) => {
                let args: Vec<Ty> =
                    self.listed(args).into_iter().map(|arg| replace(self, arg)).collect();
                Predicate::Implements(TraitRef { item, args: self.list(&args) })
            }
            Predicate::Equals { alias, ty } => Predicate::Equals {
                alias: self.map_parts(alias, &mut replace),
                ty: replace(self, ty),
            },
            Predicate::Calls { callee, params, result } => Predicate::Calls {
                callee: replace(self, callee),
                params: replace(self, params),
                result: replace(self, result),
            },
        }
    }

    /// The type that a predicate is about.
    fn subject(&self, predicate: Predicate) -> Ty {
        match predicate {
            Predicate::Implements(of) => self.program.types[of.args][0],
            Predicate::Equals { alias, .. } => self
                .program
                .types
                .parts(self.program.types[alias])
                .first()
                .copied()
                .unwrap_or(alias),
            Predicate::Calls { callee, .. } => callee,
        }
    }
}
