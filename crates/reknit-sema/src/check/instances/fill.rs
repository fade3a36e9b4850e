//! Fills the tables of one instance: what each generic type of its body comes to, and where each call
//! leads. Here the rules that only an instance can be held to are applied.

use reknit_ir::Span;
use reknit_syntax::ast::{BinaryOp, ExprId, ItemId, ItemKind};
use rustc_hash::FxHashSet;

use crate::check::Checker;
use crate::check::body::{BodyKind, Call};
use crate::check::items::Phase;
use crate::check::traits::select::{Outcome, Selection};
use crate::check::traits::{KnownTrait, Predicate, TraitRef};
use crate::instance::{Code, Instance, InstanceData, Target};
use crate::types::{ConstValue, Parts, Ty, TyKind, TyList};

impl Checker<'_, '_> {
    pub(super) fn fill(&mut self, instance: Instance) {
        let InstanceData { code, owner, origin, .. } = self.program.instances[instance];
        let Some(body) = self.program.body_of(code) else { return };
        let is_sound = match code {
            Code::Closure(expr) => self.fill_closure(instance, expr),
            Code::Function(_) | Code::Constant(_) => {
                // Nothing here is generic, so the body has no owner whose bounds it could assume.
                let outer = self.begin_body(BodyKind::Head, None, body.span);
                self.body.instance = Some(instance);
                if let Code::Function(item) = code {
                    self.demand(item, Phase::Value, origin.map_or(body.span, |(_, span)| span));
                }
                self.fill_tables(instance, body.id);
                self.end_body(outer).is_sound
            }
        };
        let calls = self.instances.calls[owner].iter().filter(|&&(caller, ..)| caller == body.id);
        let data = &mut self.program.instances[instance];
        data.callees = calls.map(|&(_, callee, span)| (callee, span)).collect();
        data.is_sound = is_sound;
        data.is_convergent |= self.convergent.contains(body.id);
    }

    /// A closure uses the tables of the function around it.
    fn fill_closure(&mut self, instance: Instance, expr: ExprId) -> bool {
        let owner = self.program.instances[instance].owner;
        if !self.program.instances[owner].is_sound {
            return false;
        }
        let info = &self.program.closures[&expr];
        let [params, result] = [info.params, info.result].map(|ty| self.program.ty_in(owner, ty));
        let params = self.tuple_members(params).to_vec();
        let data = &mut self.program.instances[instance];
        (data.params, data.result) = (params, result);
        true
    }

    fn fill_tables(&mut self, instance: Instance, body: ExprId) {
        let Some(checked) = self.checked.get(&body).filter(|checked| checked.is_sound).cloned()
        else {
            self.already_failed();
            return;
        };
        let args = self.listed(self.program.instances[instance].args);
        for (generic, span) in checked.generic_types {
            let ty = self.concrete(generic, &args, span);
            if self.body.has_errors || self.measure(ty, span).is_none() {
                return;
            }
            self.program.instances[instance].types.insert(generic, ty);
        }
        for rule in checked.rules {
            let rule = rule.map(|ty| self.concrete(ty, &args, rule.span()));
            self.body.rules.push(rule);
        }
        self.fill_signature(instance, body, &args);
        for call in checked.calls {
            self.body.span = call.span;
            let target = self.target(self.program.ty_in(instance, call.callee), call);
            match target {
                Target::Instance(callee) => self.note_callee(call, callee),
                Target::Prim(prim) => {
                    self.program.instances[instance].is_convergent |=
                        reknit_ir::Op::Prim(prim).is_convergent();
                }
                _ => {}
            }
            self.program.instances[instance].targets.push(target);
        }
    }

    /// What a generic type that stands at `span` comes to for some arguments.
    fn concrete(&mut self, ty: Ty, args: &[Ty], span: Span) -> Ty {
        self.body.span = span;
        let applied = self.apply(ty, args);
        self.normalize_now(applied, span)
    }

    fn fill_signature(&mut self, instance: Instance, body: ExprId, args: &[Ty]) {
        let Code::Function(item) = self.program.instances[instance].code else {
            let result = self.program.ty_in(instance, self.program.expr_types[body]);
            self.program.instances[instance].result = result;
            return;
        };
        let span = self.ast.items[item].name.span;
        let mut types = self.listed(self.definitions.lists[item]);
        types.push(self.definitions.types[item]);
        for ty in types.iter_mut().filter(|ty| !ty.is_basic()) {
            *ty = self.concrete(*ty, args, span);
            self.measure(*ty, span);
        }
        let data = &mut self.program.instances[instance];
        data.result = types.pop().unwrap_or(Ty::UNIT);
        data.params = types.to_vec();
        if let Some(parent) = self.names.items[item].parent {
            let is_trait = self.trait_of(item).is_some();
            let self_ty = if is_trait {
                args[0]
            } else {
                self.concrete(self.definitions.types[parent], args, span)
            };
            self.program.self_types.insert(instance, self_ty);
        }
    }

    fn note_callee(&mut self, call: Call, callee: Instance) {
        if let Some(caller) = self.body.instance {
            self.instances.calls[caller].push((call.code, callee, call.span));
        }
    }

    /// Where a call of something with this type leads.
    fn target(&mut self, callee: Ty, call: Call) -> Target {
        match self.program.types[self.program.types.peel(callee)] {
            TyKind::Closure { expr, args } => {
                Target::Instance(self.instance(Code::Closure(expr), args, call.span))
            }
            TyKind::Const(ConstValue::Computed(expr)) => {
                Target::Instance(self.instance(Code::Constant(expr), TyList::default(), call.span))
            }
            TyKind::Prim { prim, .. } => Target::Prim(prim),
            TyKind::Function { item, args } => match self.ast.items[item].kind {
                ItemKind::Struct(_) | ItemKind::Variant { .. } => Target::Construct(item),
                _ if self.trait_of(item).is_some() => self.trait_target(item, args, call),
                _ => Target::Instance(self.instance(Code::Function(item), args, call.span)),
            },
            _ => {
                let message = format!("{} cannot be called", self.show(callee));
                self.refuse(call.span, message);
                Target::Error
            }
        }
    }

    /// Where a call of a trait's method leads.
    fn trait_target(&mut self, method: ItemId, args: TyList, call: Call) -> Target {
        let Some(of_trait) = self.trait_of(method) else { return Target::Error };
        let trait_args = &self.listed(args)[..self.ast.items[of_trait].generics.params.len()];
        let of = TraitRef { item: of_trait, args: self.list(trait_args) };
        let mut nested = Vec::new();
        let selection = self.select(of, &mut nested);
        // These may solve arguments of the `impl` that only its bounds name.
        for predicate in nested {
            self.oblige(predicate, call.span);
        }
        self.meet_ready_obligations();
        match (selection, self.known_as(of_trait)) {
            _ if self.body.has_errors => Target::Error,
            (Outcome::Yes(Selection::Impl(of_impl, impl_args)), _) => {
                let (item, args) = self.member_of_impl(of_impl, impl_args, method, args);
                let args: Parts = args.into_iter().map(|arg| self.settle(arg)).collect();
                let args = self.list(&args);
                Target::Instance(self.instance(Code::Function(item), args, call.span))
            }
            (Outcome::Yes(Selection::BuiltIn(_)), Some(known)) => {
                self.built_in_target(known, method, trait_args[0], call)
            }
            _ => {
                // This reports it.
                self.oblige(Predicate::Implements(of), call.span);
                Target::Error
            }
        }
    }

    fn built_in_target(
        &mut self,
        known: KnownTrait,
        method: ItemId,
        subject: Ty,
        call: Call,
    ) -> Target {
        match known {
            KnownTrait::Operator(op) => Target::Operator(op),
            KnownTrait::Assign(op) => Target::Assign(op),
            KnownTrait::Unary(op) => Target::Unary(op),
            KnownTrait::Default => {
                self.find_own_impls(known, subject, call);
                Target::Default
            }
            KnownTrait::PartialEq => {
                self.find_own_impls(known, subject, call);
                Target::Compare(if self.program.item_name(method) == "eq" {
                    BinaryOp::Eq
                } else {
                    BinaryOp::Ne
                })
            }
            _ => unreachable!("the other traits have no methods"),
        }
    }

    /// For a type that has `PartialEq` or `Default` through its parts, finds the parts whose `impl` the
    /// program has written.
    fn find_own_impls(&mut self, known: KnownTrait, whole: Ty, call: Call) {
        let mut seen = FxHashSet::default();
        let mut work = vec![whole];
        while let Some(ty) = work.pop() {
            let ty = self.normalize_now(ty, call.span);
            if ty.is_basic() || !seen.insert(ty) {
                continue;
            }
            if let Some(parts) = self.parts_with_trait(known, ty) {
                work.extend(parts);
            } else if let Some(of) = self.known_ref(known, &[ty])
                && let Target::Instance(callee) =
                    self.trait_target(self.ast.items[of.item].members()[0].id, of.args, call)
            {
                self.note_callee(call, callee);
                let table = match known {
                    KnownTrait::Default => &mut self.program.own_default,
                    _ => &mut self.program.own_equality,
                };
                table.insert(ty, callee);
            }
        }
    }
}
