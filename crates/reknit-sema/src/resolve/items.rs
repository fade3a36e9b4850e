//! The resolver's walk over items, their generic parameters, and the types in them.

use reknit_syntax::ast::{
    Attribute, Bound, Function, GenericKind, Item, ItemKind, Symbol, TypeExpr, TypeKind,
};

use super::paths::{KERNEL, TYPE};
use super::patterns::Position;
use super::{Definition, GenericInfo, ItemInfo, Namespace, Resolver, Scope, duplicates};

/// The attributes whose arguments are constant expressions. Those of the others are mere words.
const TAKE_CONSTANTS: [&str; 3] = ["workgroup", "binding", "unroll"];

impl<'a> Resolver<'a, '_> {
    /// Resolves the items of a module, whose scope has been filled.
    pub(super) fn items_of(&mut self, module: Scope, items: &[&'a Item<'a>]) {
        let outer_scope = std::mem::replace(&mut self.scope, module);
        let here = self.locals.here();
        let outer_start = std::mem::replace(&mut self.locals.module_start, here);
        self.check_imports(module);
        for item in items {
            self.item(item, ItemInfo { scope: module, parent: None, position: 0 });
        }
        self.scope = outer_scope;
        self.locals.module_start = outer_start;
    }

    /// Resolves an item that stands where `info` says.
    pub(super) fn item(&mut self, item: &'a Item<'a>, info: ItemInfo) {
        self.names.items[item.id] = info;
        self.names.all_items.push(item);
        let outer_item = self.item.replace(item);
        let outer_named = std::mem::take(&mut self.named_items);
        let errors_before = self.diagnostics.len();
        self.in_scope(|this| {
            this.generics(item);
            this.attributes(item.attributes);
            this.item_contents(item);
            if this.diagnostics.len() > errors_before {
                this.names.has_errors.insert(item.id);
            }
            this.members(item);
        });
        self.names.dependencies[item.id] = self.named_items.clone();
        if let ItemKind::Const { replaced: Some(value), .. } = item.kind {
            // What this value names is in use without the `-D`, and so gets no warning. The value is
            // never evaluated, so its errors and its items do not count.
            let (errors_before, items_before) =
                (self.diagnostics.len(), self.names.all_items.len());
            self.constant(value);
            self.diagnostics.truncate(errors_before);
            self.names.all_items.truncate(items_before);
        }
        self.names.used.extend(std::mem::replace(&mut self.named_items, outer_named));
        self.item = outer_item;
    }

    /// Declares an item's generic parameters, and resolves their bounds.
    fn generics(&mut self, item: &'a Item<'a>) {
        let params = item.generics.params;
        if let ItemKind::Impl { .. } = item.kind {
            self.locals.declare(Namespace::Type, Symbol::SELF_TYPE, Definition::SelfType(item.id));
        }
        if !params.is_empty() {
            let all = self.names.generic_params(self.ast, item.id);
            let named = all.iter().filter(|param| !matches!(param.kind, GenericKind::Anonymous));
            self.diagnostics.extend(duplicates(
                self.ast,
                named.map(|param| param.name),
                "declared",
            ));
            for (index, &param) in ((all.len() - params.len()) as u32..).zip(params) {
                self.names.generics[param.id] = Some(GenericInfo { param, owner: item.id, index });
                let is_constant = matches!(param.kind, GenericKind::Const(_));
                let namespace = if is_constant { Namespace::Value } else { Namespace::Type };
                self.locals.declare(namespace, param.name.symbol, Definition::Generic(param.id));
            }
        }
        for param in params {
            self.bounds(param.bounds);
            if let GenericKind::Const(ty) = param.kind {
                self.ty(ty);
            }
            if let Some(default) = param.default {
                self.generic_arg(default);
            }
        }
        for clause in item.generics.clauses {
            self.ty(clause.ty);
            self.bounds(clause.bounds);
        }
    }

    fn bounds(&mut self, bounds: &[Bound<'a>]) {
        for bound in bounds {
            self.path(TYPE, bound.path);
            if let Some(signature) = bound.signature {
                for ty in signature.params.iter().copied().chain(signature.result) {
                    self.ty(ty);
                }
            }
        }
    }

    /// Resolves all of an item but its generic parameters and its members.
    fn item_contents(&mut self, item: &'a Item<'a>) {
        for field in item.fields().iter().flat_map(|fields| fields.list) {
            self.ty(field.ty);
        }
        match item.kind {
            ItemKind::Function(function) => self.function(function),
            ItemKind::KernelInstance(path) => self.path(KERNEL, path),
            ItemKind::Variant { discriminant: Some(value), .. } => self.constant(value),
            ItemKind::Const { ty, value, .. } => {
                self.ty(ty);
                if let Some(value) = value {
                    self.constant(value);
                }
            }
            ItemKind::Override { ty, default } => {
                self.ty(ty);
                self.constant(default);
            }
            ItemKind::Alias { bounds, ty } => {
                self.bounds(bounds);
                if let Some(ty) = ty {
                    self.ty(ty);
                }
            }
            ItemKind::Impl { of_trait, ty, .. } => {
                self.ty(ty);
                if let Some(path) = of_trait {
                    self.path(TYPE, path);
                }
            }
            ItemKind::Variant { discriminant: None, .. }
            | ItemKind::Struct(_)
            | ItemKind::Enum(_)
            | ItemKind::Trait(_)
            | ItemKind::Module(_)
            | ItemKind::Use(_) => {}
        }
    }

    fn members(&mut self, item: &'a Item<'a>) {
        if let (ItemKind::Module(members), Some(scope)) =
            (item.kind, self.names.scopes.inside[item.id])
        {
            return self.items_of(scope, members);
        }
        for (position, &member) in (0..).zip(item.members()) {
            self.item(member, ItemInfo { scope: self.scope, parent: Some(item.id), position });
            // An enum is defined with its variants.
            if let ItemKind::Variant { .. } = member.kind {
                self.named_items.extend(&self.names.dependencies[member.id]);
            }
        }
    }

    fn function(&mut self, function: Function<'a>) {
        // The signature's constants, such as the length of an array, see no parameter.
        for param in function.params {
            self.attributes(param.attributes);
            self.ty(param.ty);
        }
        if let Some(result) = function.result {
            self.ty(result);
        }
        self.in_body(function.body, |this| {
            this.patterns(function.params.iter().map(|param| param.pattern), Position::Declaration);
            if let Some(body) = function.body {
                this.expr(body);
            }
        });
    }

    pub(super) fn attributes(&mut self, attributes: &[Attribute<'a>]) {
        for attribute in attributes {
            if TAKE_CONSTANTS.contains(&self.ast.text(attribute.name)) {
                for &arg in attribute.args {
                    self.constant(arg);
                }
            }
        }
    }

    pub(super) fn ty(&mut self, ty: &TypeExpr<'a>) {
        match ty.kind {
            TypeKind::Path(path) => self.path(TYPE, path),
            TypeKind::Array { element, len } => {
                self.ty(element);
                self.constant(len);
            }
            TypeKind::Slice(inner)
            | TypeKind::Reference { referent: inner, .. }
            | TypeKind::Vector { component: Some(inner), .. } => self.ty(inner),
            TypeKind::Tuple(members) => {
                for member in members {
                    self.ty(member);
                }
            }
            // The bounds of an `impl Trait` are resolved with its function's generic parameters.
            TypeKind::Impl(_) | TypeKind::Vector { component: None, .. } | TypeKind::Error => {}
        }
    }
}
