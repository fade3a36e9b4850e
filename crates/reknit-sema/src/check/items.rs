//! Checks the items of a program, in an order in which each finds ready what it needs: first the
//! constants, overrides and structs, then the signatures of all functions, and then their bodies.

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{
    self, Function, Item, ItemId, ItemKind, Name, Param, PatternKind, TypeKind,
};

use super::Checker;
use super::body::BodyKind;
use super::constants::Constant;
use crate::program::{LocalKind, OverrideId};
use crate::resolve::Local;
use crate::types::{Field, Ty};

/// SPIR-V's limit on the parameters of a function.
const MOST_PARAMS: usize = 255;

/// SPIR-V's limit on the fields of a struct.
pub(super) const MOST_FIELDS: usize = 16_383;

/// What an item other than a function has come to.
#[derive(Clone, Copy, Default)]
pub(super) enum Defined {
    #[default]
    NotYet,
    /// It has errors, which have been reported.
    Failed,
    Const(Constant),
    Override(OverrideId),
    Struct(Ty),
}

impl<'a> Checker<'a, '_> {
    pub(super) fn items(&mut self) {
        let ast = self.ast;
        let mut host_ids = SecondaryMap::new();
        let overrides =
            ast.top_level.iter().filter(|item| matches!(item.kind, ItemKind::Override { .. }));
        for (host_id, item) in (0..).zip(overrides) {
            host_ids[item.id] = host_id;
        }
        for item in self.dependency_order() {
            self.define(ast.items[item], host_ids[item]);
        }

        let functions =
            || ast.top_level.iter().filter_map(|&item| Some((item, item.as_function()?)));
        for (item, function) in functions() {
            self.signature(item, function);
        }
        for (item, function) in functions() {
            self.function_body(item, function);
        }
        self.follow_calls();
        self.spread_precision();
        self.warn_of_unused_items();
    }

    /// The top-level items other than functions, each after those that it names unless they form a
    /// cycle. That is the postorder of a depth-first search, here with a stack of its own.
    fn dependency_order(&self) -> Vec<ItemId> {
        enum Task {
            Enter(ItemId),
            Finish(ItemId),
        }
        let mut stack: Vec<_> =
            self.ast.top_level.iter().rev().map(|item| Task::Enter(item.id)).collect();
        let mut waiting: EntitySet<ItemId> = EntitySet::new();
        waiting.extend(
            self.ast
                .top_level
                .iter()
                .filter(|item| item.as_function().is_none())
                .map(|item| item.id),
        );
        let mut order = Vec::new();
        while let Some(task) = stack.pop() {
            match task {
                Task::Enter(item) if waiting.remove(item) => {
                    stack.push(Task::Finish(item));
                    stack.extend(self.names.dependencies[item].iter().copied().map(Task::Enter));
                }
                Task::Enter(_) => {}
                Task::Finish(item) => order.push(item),
            }
        }
        order
    }

    /// Checks an item other than a function. `host_id` matters only to an override.
    pub(super) fn define(&mut self, item: &Item<'a>, host_id: u32) {
        self.no_attributes(item.attributes);
        let defined = match item.kind {
            ItemKind::Const { ty, value, .. } => {
                self.typed_constant(BodyKind::Constant, ty, value).map(Defined::Const)
            }
            ItemKind::Override { ty, default } => {
                self.define_override(item.name, host_id, ty, default).map(Defined::Override)
            }
            ItemKind::Struct(fields) => self.define_struct(item, fields).map(Defined::Struct),
            ItemKind::Function(_) => unreachable!("functions are checked after all other items"),
        };
        self.defined[item.id] = defined.unwrap_or(Defined::Failed);
    }

    /// What an item has come to, for a use of its `name`. By the order of checking, one that is not
    /// defined yet is in a cycle.
    pub(super) fn use_item(&mut self, item: ItemId, name: Name) -> Defined {
        if let Defined::NotYet = self.defined[item] {
            let message = format!("`{}` depends on itself", self.ast.text(name));
            let error = Diagnostic::error(name.span, message)
                .label("it is needed here")
                .also(self.ast.items[item].name.span, "in order to define it");
            self.fail(error);
        }
        self.defined[item]
    }

    fn define_struct(&mut self, item: &Item, written: &[ast::Field<'a>]) -> Option<Ty> {
        self.distinct(written.iter().map(|field| field.name), "declared");
        if !(1..=MOST_FIELDS).contains(&written.len()) {
            self.refuse(
                item.name.span,
                format!("a struct must have from 1 to {MOST_FIELDS} fields"),
            );
            return None;
        }
        let mut fields = Vec::new();
        for &ast::Field { name, ty } in written {
            let ty = self.value_type(ty);
            fields.push(Field { name: self.ast.text(name), symbol: name.symbol, ty });
        }
        if fields.iter().any(|field| field.ty == Ty::ERROR) {
            return None;
        }
        let ty = self.program.types.define_struct(item.id, self.ast.text(item.name), fields);
        (self.limit_written_type(item.name.span, ty) != Ty::ERROR).then_some(ty)
    }

    fn signature(&mut self, item: &Item<'a>, function: &Function<'a>) {
        // Between bodies, this flag serves to tell whether the signature has errors.
        self.body.has_errors = false;
        let params: Vec<Local> = function.params.iter().map(|param| self.param(param)).collect();
        let names: Vec<Name> =
            params.iter().map(|&param| self.program.locals[param].name).collect();
        self.distinct(names.into_iter(), "declared");
        self.program.functions[item.id].params = params;
        let result = function.result.map_or(Ty::UNIT, |result| self.value_type(result));

        self.function_attributes(item);
        if function.is_kernel {
            self.kernel_signature(item.id, function);
        } else {
            for param in function.params {
                self.no_attributes(param.attributes);
            }
            if function.params.len() > MOST_PARAMS {
                let message = format!("a function takes at most {MOST_PARAMS} parameters");
                self.refuse(item.name.span, message);
            }
        }
        if !self.body.has_errors {
            self.program.functions[item.id].result = Some(result);
        }
    }

    fn param(&mut self, param: &Param<'a>) -> Local {
        let (kind, ty) = match (param.ty.kind, param.pattern.kind) {
            (TypeKind::Reference { mutable, referent }, _) => {
                (LocalKind::Reference { mutable }, self.referent_type(referent))
            }
            (_, PatternKind::Name { mutable: true, .. }) => {
                (LocalKind::Mutable, self.value_type(param.ty))
            }
            _ => (LocalKind::Immutable, self.value_type(param.ty)),
        };
        let local = self.program.declared_by(param.pattern);
        self.program.locals[local].kind = kind;
        self.program.locals[local].ty = ty;
        local
    }

    fn warn_of_unused_items(&mut self) {
        // A file with no kernel is a library, or is not finished. After an error, the use of an item
        // may be in the code that was wrong.
        let has_kernel = self.ast.top_level.iter().any(|item| item.is_kernel());
        if !has_kernel || self.diagnostics.iter().any(Diagnostic::is_error) {
            return;
        }
        for item in &self.ast.top_level {
            let name = self.ast.text(item.name);
            let is_imported = !self.ast.root.contains(item.name.span);
            let is_used = item.is_kernel() || self.names.used.contains(item.id);
            if !is_used && !is_imported && !name.starts_with('_') {
                let message = format!("`{name}` is never used");
                self.diagnostics.push(Diagnostic::warning(item.name.span, message));
            }
        }
    }
}
