//! The errors for a bound that is not met: which `impl` is missing, or which bound to add and where.

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{GenericKind, Symbol};

use super::obligations::Obligation;
use super::select::Outcome;
use super::{KnownTrait, Predicate, TraitRef};
use crate::check::Checker;
use crate::types::{Ty, TyKind};

/// How many of a trait's impls an error lists.
const IMPLS_SHOWN: usize = 4;

impl Checker<'_, '_> {
    #[cold]
    pub(super) fn report_unmet(
        &mut self,
        Obligation { predicate, span, bound, root, .. }: Obligation,
    ) {
        let error = match predicate {
            Predicate::Implements(of) => {
                let error =
                    Diagnostic::error(span, self.describe_trait_ref(of, "does not implement"));
                self.suggest_impl(error, of)
            }
            Predicate::Equals { alias, ty } => {
                let found = self.probe(|this| {
                    this.project(alias, &mut Vec::new(), 0).map(|found| this.show(found))
                });
                let (name, wanted) = (self.show(alias), self.show(ty));
                self.unify(ty, Ty::ERROR);
                match (found, self.program.types[alias]) {
                    (Outcome::Yes(found), _) => Diagnostic::error(
                        span,
                        format!("{name} is {found}, but must be {wanted} here"),
                    ),
                    // Then the trait itself is missing.
                    (_, TyKind::Associated { item, args })
                        if let Some(item) = self.trait_of(item) =>
                    {
                        return self.oblige(Predicate::Implements(TraitRef { item, args }), span);
                    }
                    _ => {
                        self.already_failed();
                        return;
                    }
                }
            }
            Predicate::Calls { callee, params, result } => {
                let wanted = self.describe_call(params, result);
                match self.call_signature(callee, &mut Vec::new()) {
                    Outcome::Yes((own_params, own_result)) => {
                        Diagnostic::error(span, "mismatched types").label(format!(
                            "expected `{wanted}`, found `{}`",
                            self.describe_call(own_params, own_result)
                        ))
                    }
                    _ => {
                        let error = Diagnostic::error(
                            span,
                            format!("{} cannot be called", self.show(callee)),
                        );
                        self.suggest_bound(
                            error.label(format!("expected a closure or a helper, as `{wanted}`")),
                            callee,
                            &wanted,
                        )
                    }
                }
            }
        };
        let error = match root.and_then(Predicate::as_trait) {
            Some(root) => error
                .note(format!("that is needed so that {}", self.describe_trait_ref(root, "has"))),
            None => error,
        };
        self.fail(match bound {
            Some(bound) => error.also(bound, "required by this bound"),
            None => error,
        });
    }

    #[cold]
    pub(super) fn report_ambiguous(&mut self, Obligation { predicate, span, .. }: Obligation) {
        let error = Diagnostic::error(span, "cannot infer the types here");
        let error = match predicate {
            Predicate::Implements(of) => error.label(format!(
                "more than one way in which {}",
                self.describe_trait_ref(of, "has")
            )),
            Predicate::Equals { .. } | Predicate::Calls { .. } => error,
        };
        self.fail(error.help("write them, as in `f::<u32>(…)`, or give the variable a type"));
    }

    /// "`T` has `Add<U>`", with this `verb`.
    pub(crate) fn describe_trait_ref(&mut self, of: TraitRef, verb: &str) -> String {
        format!("{} {verb} `{}`", self.show(self.program.types[of.args][0]), self.trait_name(of))
    }

    /// The trait with its arguments other than `Self`. If those are all `Self` too, they are left out.
    fn trait_name(&mut self, of: TraitRef) -> String {
        let names: Vec<String> =
            self.listed(of.args).into_iter().map(|arg| self.type_name(arg)).collect();
        let has_defaults = self.ast.items[of.item].generics.params[1..]
            .iter()
            .all(|param| param.default.is_some());
        let name = self.program.item_name(of.item);
        if has_defaults && names.iter().all(|each| *each == names[0]) {
            return name.into();
        }
        format!("{name}<{}>", names[1..].join(", "))
    }

    fn describe_call(&mut self, params: Ty, result: Ty) -> String {
        let params: Vec<String> =
            self.tuple_members(params).into_iter().map(|ty| self.type_name(ty)).collect();
        let arrow = if self.root(result) == Ty::UNIT {
            String::new()
        } else {
            format!(" -> {}", self.type_name(result))
        };
        format!("Fn({}){arrow}", params.join(", "))
    }

    /// Adds to an error how a type may get a trait.
    pub(crate) fn suggest_impl(&mut self, error: Diagnostic, of: TraitRef) -> Diagnostic {
        let subject = self.program.types[of.args][0];
        let (name, known) = (self.trait_name(of), self.known_as(of.item));
        if self.is_opaque(subject) {
            return self.suggest_bound(error, subject, &name);
        }
        match (known, self.kind(subject)) {
            (Some(KnownTrait::Ord), _) => {
                error.note("only integers have it; floats have `PartialOrd`")
            }
            (Some(KnownTrait::Integer), _) => error.note("only integers have it"),
            (Some(KnownTrait::Float), _) => error.note("only floats have it"),
            (Some(known), _) if known.is_closed() => error.note("only numbers have it"),
            (
                Some(KnownTrait::PartialEq | KnownTrait::Eq | KnownTrait::Default),
                TyKind::Named { item, .. },
            ) => error.also(
                self.ast.items[item].name.span,
                format!("add `#[derive({name})]` before this"),
            ),
            _ => {
                let impls = self.traits.all_impls.get(&of.item).cloned().unwrap_or_default();
                let mut others: Vec<_> = impls
                    .iter()
                    .take(IMPLS_SHOWN)
                    .map(|&each| self.show(self.definitions.types[each]))
                    .collect();
                others.dedup();
                let note = format!(
                    "there are impls of `{}` for {}",
                    self.program.item_name(of.item),
                    others.join(", ")
                );
                let error = if others.is_empty() { error } else { error.note(note) };
                error.help(format!("write `impl {name} for {} {{ … }}`", self.type_name(subject)))
            }
        }
    }

    /// Adds to an error the bound that a generic type lacks, and where to write it. For any other type it
    /// adds nothing.
    pub(crate) fn suggest_bound(&mut self, error: Diagnostic, ty: Ty, bound: &str) -> Diagnostic {
        let name = self.type_name(ty);
        match self.kind(ty) {
            TyKind::Param(id) => {
                let param = self.names.generic(id).param;
                let advice = match param.kind {
                    GenericKind::Anonymous => format!("add the bound here: `{name} + {bound}`"),
                    _ if param.name.symbol == Symbol::SELF_TYPE => {
                        format!("add `{bound}` as a supertrait here")
                    }
                    _ => format!("add the bound here: `{name}: {bound}`"),
                };
                error.also(param.name.span, advice)
            }
            TyKind::Associated { .. } => error.help(format!("add `where {name}: {bound}`")),
            _ => error,
        }
    }
}
