//! What generic code may assume: the bounds of its item and of that item's parent, and all that follows
//! from those through supertraits. That is all there is to know of a type such as `T` or `T::Item`.

use reknit_ir::{Class, Span};
use reknit_syntax::ast::{ItemId, ItemKind};

use super::{KnownTrait, Predicate};
use crate::check::Checker;
use crate::check::items::Phase;
use crate::check::items::bounds::Requirement;
use crate::types::{Ty, TyKind};

/// How many predicates supertraits may add. `trait A<T>: A<(T,)>` would add them without end.
const MOST_IMPLIED: usize = 1000;

impl Checker<'_, '_> {
    /// An item's own bounds, for these arguments.
    pub(crate) fn own_bounds(&mut self, item: ItemId, args: &[Ty]) -> Vec<Requirement> {
        let written = self.ast.items[item];
        let has_none = written.generics.params.is_empty()
            && written.generics.clauses.is_empty()
            && !matches!(written.kind, ItemKind::Alias { .. });
        // A constant in a bound is checked while the bounds are being worked out, and does without them.
        if has_none || self.is_begun(item, Phase::Bounds) {
            return Vec::new();
        }
        self.demand(item, Phase::Bounds, written.name.span);
        let mut bounds = self.definitions.bounds[item].clone();
        for bound in &mut bounds {
            bound.predicate = self.map_predicate(bound.predicate, |this, ty| this.apply(ty, args));
        }
        bounds
    }

    /// What a use of an item requires of its arguments. A member of a trait requires that trait.
    pub(crate) fn bounds_for(&mut self, item: ItemId, args: &[Ty]) -> Vec<Requirement> {
        let mut bounds = match self.names.items[item].parent.map(|parent| self.ast.items[parent]) {
            Some(parent) if matches!(parent.kind, ItemKind::Trait(_)) => {
                let args = self.list(&args[..parent.generics.params.len()]);
                let predicate = Predicate::Implements(super::TraitRef { item: parent.id, args });
                vec![Requirement { predicate, span: Span::default() }]
            }
            Some(parent) => self.own_bounds(parent.id, args),
            None => Vec::new(),
        };
        bounds.extend(self.own_bounds(item, args));
        bounds
    }

    /// What the present body may assume.
    pub(super) fn environment(&mut self) -> Vec<Predicate> {
        if let Some(known) = &self.body.bounds {
            return known.clone();
        }
        let args = self.own_args(self.body.owner);
        let mut written = Vec::new();
        let mut next = if args.is_empty() { None } else { self.body.owner };
        while let Some(item) = next.map(|item| self.ast.items[item]) {
            match item.kind {
                ItemKind::Trait(_) => {
                    written.extend(self.own_trait(item).map(Predicate::Implements))
                }
                // The bounds of an associated type are what its impls must show, not what they may assume.
                ItemKind::Alias { .. } => {
                    next = self.names.items[item.id].parent;
                    continue;
                }
                _ => {}
            }
            written.extend(self.own_bounds(item.id, &args).iter().map(|bound| bound.predicate));
            next = self.names.items[item.id].parent;
        }
        // One bound may say what a type in another is, so they are normalized against themselves.
        let raw = self.with_implied(written);
        self.body.bounds = Some(raw.clone());
        let mut normal = Vec::new();
        for predicate in raw {
            let mut unsettled = Vec::new();
            let replaced = self
                .map_predicate(predicate, |this, ty| this.normalize_into(ty, &mut unsettled, 0));
            let is_settled = !unsettled.iter().any(|each| matches!(each, Predicate::Equals { .. }));
            normal.push(if is_settled {
                self.map_predicate(replaced, Self::substitute)
            } else {
                predicate
            });
        }
        self.body.bounds = Some(normal.clone());
        normal
    }

    /// Some predicates, and what their traits require of `Self`.
    fn with_implied(&mut self, mut all: Vec<Predicate>) -> Vec<Predicate> {
        let mut position = 0;
        while position < all.len().min(MOST_IMPLIED) {
            if let Predicate::Implements(of) = all[position] {
                let args = self.listed(of.args);
                for Requirement { predicate, .. } in self.own_bounds(of.item, &args) {
                    if !all.contains(&predicate) {
                        all.push(predicate);
                    }
                }
            }
            position += 1;
        }
        all
    }

    /// Whether a type is one that generic code knows only by its bounds.
    pub(crate) fn is_opaque(&mut self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Param(_) | TyKind::Associated { .. })
    }

    /// The assumptions that may be about a type. An associated type also has the bounds that its trait
    /// gives it.
    pub(super) fn assumptions_for(&mut self, ty: Ty) -> Vec<Predicate> {
        let mut all = self.environment();
        if let TyKind::Associated { item, args } = self.kind(ty) {
            let declared = self.own_bounds(item, &self.listed(args));
            all.extend(self.with_implied(declared.iter().map(|bound| bound.predicate).collect()));
        }
        all
    }

    /// The assumptions about exactly this type.
    pub(crate) fn bounds_on(&mut self, ty: Ty) -> Vec<Predicate> {
        let ty = self.substitute(ty);
        let mut all = self.assumptions_for(ty);
        all.retain(|&predicate| self.subject(predicate) == ty);
        all
    }

    fn known_bounds(&mut self, ty: Ty) -> Vec<KnownTrait> {
        if !self.is_opaque(ty) {
            return Vec::new();
        }
        self.bounds_on(ty)
            .into_iter()
            .filter_map(|bound| self.known_as(bound.as_trait()?.item))
            .collect()
    }

    /// The scalars that a generic type may be, if it has the bound `Integer`, `Float` or `Number`.
    pub(crate) fn bounded_class(&mut self, ty: Ty) -> Option<Class> {
        let bounds = self.known_bounds(ty);
        [KnownTrait::Integer, KnownTrait::Float, KnownTrait::Number]
            .into_iter()
            .find(|known| bounds.contains(known))
            .and_then(KnownTrait::class)
    }

    /// Whether a generic type has the bound `PartialOrd`. Only scalars meet that, so it may stand in a vector.
    pub(crate) fn is_comparable(&mut self, ty: Ty) -> bool {
        self.known_bounds(ty).contains(&KnownTrait::PartialOrd)
    }

    /// The same for the bound `Ord`, which gives a type the built-in functions but no arithmetic.
    pub(crate) fn ordered_class(&mut self, ty: Ty) -> Option<Class> {
        self.known_bounds(ty).contains(&KnownTrait::Ord).then_some(Class::INT)
    }
}
