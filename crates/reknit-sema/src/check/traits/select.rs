//! Takes one step towards showing that a predicate holds.
//!
//! For `Pair<f32>: Shape` the step is to find `impl<T: Float> Shape for Pair<T>`. That solves `T`, and
//! leaves the *nested* predicate `f32: Float` for a further step. A step is taken only if there is
//! exactly one candidate, so it is never a guess. With several, the predicate must wait until more of its
//! types are inferred.

use reknit_ir::Operand;
use reknit_syntax::ast::{ItemId, ItemKind};
use reknit_syntax::is_in_library;
use rustc_hash::FxHashSet;

use super::{KnownTrait, Predicate, TraitRef};
use crate::check::Checker;
use crate::check::items::Phase;
use crate::types::{Parts, Ty, TyKind, Unknown};

/// How many steps [`Checker::may_all_hold`] takes before it leaves the question open, and how deep
/// those questions may nest.
const MOST_TRIAL_STEPS: u32 = 10_000;
const MOST_NESTED_TRIALS: u32 = 16;

#[derive(Clone, Copy)]
pub enum Outcome<T> {
    Yes(T),
    No,
    /// It depends on types that are not inferred so far.
    Ambiguous,
}

/// What gives a type a trait.
pub enum Selection {
    /// A bound of the generic code around. Each instance selects anew.
    Bound,
    /// An `impl`, with its arguments.
    Impl(ItemId, Parts),
    /// The compiler, which also knows the trait's associated type if it has one.
    BuiltIn(Option<Ty>),
}

impl Checker<'_, '_> {
    /// Takes one step for a predicate. With `Yes`, it holds if those added to `nested` do.
    pub(super) fn step(
        &mut self,
        predicate: Predicate,
        nested: &mut Vec<Predicate>,
    ) -> Outcome<()> {
        let holds = match predicate {
            Predicate::Implements(of) => self.select(of, nested).map(|_| true),
            Predicate::Equals { alias, ty } => {
                self.project(alias, nested, 0).map(|found| self.unify(ty, found))
            }
            Predicate::Calls { callee, params, result } => {
                self.call_signature(callee, nested).map(|(own_params, own_result)| {
                    self.unify(params, own_params) && self.unify(result, own_result)
                })
            }
        };
        match holds {
            Outcome::Yes(true) => Outcome::Yes(()),
            Outcome::Yes(false) | Outcome::No => Outcome::No,
            Outcome::Ambiguous => Outcome::Ambiguous,
        }
    }

    /// Whether none of some predicates is sure to fail. It may solve unknowns, so it belongs in a probe.
    pub(crate) fn may_all_hold(&mut self, mut work: Vec<Predicate>) -> bool {
        let trials = &mut self.body.obligations.trials;
        if trials.nesting == 0 {
            trials.steps = 0;
        }
        if trials.nesting >= MOST_NESTED_TRIALS {
            return true;
        }
        trials.nesting += 1;
        let mut seen = FxHashSet::default();
        let mut may_hold = true;
        while may_hold
            && self.body.obligations.trials.steps < MOST_TRIAL_STEPS
            && let Some(predicate) = work.pop()
        {
            self.body.obligations.trials.steps += 1;
            let predicate =
                self.map_predicate(predicate, |this, ty| this.normalize_into(ty, &mut work, 0));
            may_hold =
                !seen.insert(predicate) || !matches!(self.step(predicate, &mut work), Outcome::No);
        }
        self.body.obligations.trials.nesting -= 1;
        may_hold
    }

    /// Whether a type may have a trait, for all that is known.
    pub(crate) fn may_implement(&mut self, of: TraitRef) -> bool {
        self.probe(|this| this.may_all_hold(vec![Predicate::Implements(of)]))
    }

    /// Finds what gives a type a trait, and solves the unknowns that follow from that.
    pub(crate) fn select(
        &mut self,
        of: TraitRef,
        nested: &mut Vec<Predicate>,
    ) -> Outcome<Selection> {
        let args = self.listed(of.args);
        if args.iter().any(|&arg| self.substitute(arg) == Ty::ERROR) {
            return Outcome::Yes(Selection::BuiltIn(Some(Ty::ERROR)));
        } else if self.is_open(args[0]) {
            return Outcome::Ambiguous;
        }
        let mut bounds: Vec<Parts> = Vec::new();
        for bound in self.assumptions_for(args[0]).into_iter().filter_map(Predicate::as_trait) {
            let bound_args = self.listed(bound.args);
            if bound.item == of.item
                && !bounds.contains(&bound_args)
                && self.probe(|this| this.unify_all(&args, &bound_args))
            {
                bounds.push(bound_args);
            }
        }
        // As in Rust, a bound comes before any `impl`.
        match &bounds[..] {
            [] => {}
            [only] => {
                self.unify_all(&args, only);
                return Outcome::Yes(Selection::Bound);
            }
            _ => return Outcome::Ambiguous,
        }

        let impls = self.candidate_impls(of);
        // A program may give `Eq` to its own type, which the compiler would do anyway.
        if let Some(known) =
            self.known_as(of.item).filter(|&known| known != KnownTrait::Eq || impls.is_empty())
        {
            let has_rival = !impls.is_empty() && args.iter().any(|&arg| self.is_open(arg));
            let applies = self.probe(|this| this.select_built_in(known, of, &mut Vec::new()));
            match applies {
                Outcome::No => {}
                Outcome::Yes(_) if !has_rival => {
                    return self.select_built_in(known, of, nested).map(Selection::BuiltIn);
                }
                Outcome::Yes(_) | Outcome::Ambiguous => return Outcome::Ambiguous,
            }
        }
        match impls[..] {
            [] => Outcome::No,
            [only] => self
                .match_impl(only, of, nested)
                .map_or(Outcome::No, |args| Outcome::Yes(Selection::Impl(only, args))),
            _ => Outcome::Ambiguous,
        }
    }

    /// The impls that may serve. A lone one that fits is kept even if its bounds fail, so that the error
    /// names the bound.
    fn candidate_impls(&mut self, of: TraitRef) -> Vec<ItemId> {
        let mut impls = self.impls_for(of);
        impls.retain(|&each| {
            self.probe(|this| this.match_impl(each, of, &mut Vec::new()).is_some())
        });
        if impls.len() > 1 {
            impls.retain(|&each| {
                self.probe(|this| {
                    let mut nested = Vec::new();
                    this.match_impl(each, of, &mut nested).is_some() && this.may_all_hold(nested)
                })
            });
        }
        // Once the types are known, a program's `impl` comes before the library's for every type.
        if impls.len() > 1 && self.listed(of.args).into_iter().all(|arg| self.is_inferred(arg)) {
            impls.sort_by_key(|&each| is_in_library(self.ast.items[each].span));
            impls.truncate(1);
        }
        impls
    }

    pub(crate) fn is_inferred(&mut self, ty: Ty) -> bool {
        let ty = self.substitute(ty);
        !self.program.types.summary(ty).has_unknown
    }

    /// Unifies the head of an `impl` with a trait and its arguments. If they fit, it gives the impl's own
    /// arguments, and adds its bounds to `nested`.
    pub(crate) fn match_impl(
        &mut self,
        item: ItemId,
        of: TraitRef,
        nested: &mut Vec<Predicate>,
    ) -> Option<Parts> {
        let args = self.fresh_args(item);
        let head = self.apply_to_list(self.definitions.lists[item], &args);
        let head: Parts = head.into_iter().map(|ty| self.normalize_into(ty, nested, 0)).collect();
        if !self.unify_all(&head, &self.listed(of.args)) {
            return None;
        }
        nested.extend(self.own_bounds(item, &args).iter().map(|bound| bound.predicate));
        Some(args)
    }

    /// The parameters, as a tuple, and the result of a type that can be called.
    pub(crate) fn call_signature(
        &mut self,
        callee: Ty,
        nested: &mut Vec<Predicate>,
    ) -> Outcome<(Ty, Ty)> {
        let callee = self.peel(callee);
        let (params, result) = match self.kind(callee) {
            TyKind::Unknown(Unknown::Any) => return Outcome::Ambiguous,
            TyKind::Error => (Ty::ERROR, Ty::ERROR),
            TyKind::Closure { expr, args } => {
                // A closure is not known while its own body is being checked.
                let Some(info) = self.program.closures.get(&expr) else { return Outcome::No };
                let (params, result, args) = (info.params, info.result, self.listed(args));
                (self.apply(params, &args), self.apply(result, &args))
            }
            TyKind::Function { item, args } => match self.signature_for(item, &self.listed(args)) {
                Some((params, result)) => (self.tuple(&params), result),
                None => (Ty::ERROR, Ty::ERROR),
            },
            TyKind::Prim { prim, operand } => {
                let signature = prim.signature();
                // Such a function takes scalars, or vectors of one size.
                let params: Parts = signature
                    .params
                    .iter()
                    .map(|&param| match param {
                        Operand::Amount => Ty::U32,
                        _ => self.operand_type(param, operand),
                    })
                    .collect();
                (self.tuple(&params), self.operand_type(signature.result, operand))
            }
            _ => {
                let bound = self.bounds_on(callee).into_iter().find_map(|bound| match bound {
                    Predicate::Calls { params, result, .. } => Some((params, result)),
                    _ => None,
                });
                return bound.map_or(Outcome::No, Outcome::Yes);
            }
        };
        Outcome::Yes((
            self.normalize_into(params, nested, 0),
            self.normalize_into(result, nested, 0),
        ))
    }

    /// The parameters and the result of a function, or of a tuple struct or a variant as one, for these
    /// arguments. They are not normalized. `None` if the item's head has errors.
    pub(crate) fn signature_for(&mut self, item: ItemId, args: &[Ty]) -> Option<(Parts, Ty)> {
        if !self.demand(item, Phase::Head, self.body.span) {
            return None;
        }
        let result = match self.ast.items[item].kind {
            ItemKind::Struct(_) | ItemKind::Variant { .. } => self.constructed_type(item, args),
            _ => self.apply(self.definitions.types[item], args),
        };
        Some((self.apply_to_list(self.definitions.lists[item], args), result))
    }

    /// The type of the values of a struct or a variant.
    pub(crate) fn constructed_type(&mut self, holder: ItemId, args: &[Ty]) -> Ty {
        let (item, args) = (self.names.items[holder].parent.unwrap_or(holder), self.list(args));
        self.make(TyKind::Named { item, args })
    }
}

impl<T> Outcome<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Outcome<U> {
        match self {
            Self::Yes(value) => Outcome::Yes(convert(value)),
            Self::No => Outcome::No,
            Self::Ambiguous => Outcome::Ambiguous,
        }
    }
}
