//! Resolves paths. The first name is looked up in the scopes around it, and each further one in the
//! module or the enum before it. What follows any other type is left to the checker.

use reknit_syntax::ast::{
    GenericArg, GenericId, Item, ItemKind, Name, Path, Segment, Symbol, TypeKind, scalar_named,
};
use reknit_syntax::{Diagnostic, MOST_SUGGESTIONS, is_in_library, suggest};

use super::{Definition, Local, Namespace, Resolver, Scope, Scopes, not_found};
use crate::built_ins::{BuiltIn, Intrinsic};
use crate::habits;

/// The namespaces in which a path is looked up, in order.
pub(super) type Wanted = &'static [Namespace];

/// The name of a helper is a value too, since it may stand for a closure.
pub(super) const VALUE: Wanted = &[Namespace::Value, Namespace::Function];
pub(super) const FUNCTION: Wanted = &[Namespace::Function];
pub(super) const TYPE: Wanted = &[Namespace::Type];
pub(super) const KERNEL: Wanted = &[Namespace::Kernel];
/// A generic argument may be a type or a constant.
const TYPE_OR_VALUE: Wanted = &[Namespace::Type, Namespace::Value];

impl<'a> Resolver<'a, '_> {
    /// Resolves a path that stands as an expression.
    #[inline]
    pub(super) fn value_path(&mut self, path: Path<'a>) {
        // Most are a variable, in a function that has no items.
        if let Some(segment) = path.as_lone()
            && let Some((Definition::Local(local), point)) =
                self.locals.look_up(Namespace::Value, segment.name.symbol)
            && local.as_u32() >= self.body.first_local
            && point >= self.names.scopes.all[self.scope].start
        {
            self.names.definitions[segment.id] = Definition::Local(local);
            self.mention(segment.name, Definition::Local(local));
        } else {
            self.path(VALUE, path);
        }
    }

    /// Resolves a path that is called. A lone name may be both a function and a variable. It means the
    /// variable only if that is a closure, which the checker finds out.
    pub(super) fn called_path(&mut self, path: Path<'a>) {
        let Some(&Segment { id, name, .. }) = path.as_lone() else {
            return self.path(FUNCTION, path);
        };
        let Some((Definition::Local(local), point)) =
            self.locals.look_up(Namespace::Value, name.symbol)
        else {
            return self.path(FUNCTION, path);
        };
        let function = self.look_up(Namespace::Function, name);
        // A function in a block hides the variables from outside that block.
        let is_hidden = matches!(function, Some(Definition::Item(item))
        if self.names.scopes.outwards(self.scope).any(|scope| {
            let scopes = &self.names.scopes;
            point < scopes.all[scope].start
                && scopes.items_named(scope, name.symbol).any(|each| each.id == item)
        }));
        if local.as_u32() >= self.body.first_local && !is_hidden {
            self.names.called_variables.insert(id, local);
        }
        self.names.definitions[id] =
            self.note_use(function.unwrap_or(Definition::Local(local)), name);
    }

    pub(super) fn path(&mut self, wanted: Wanted, path: Path<'a>) {
        for &arg in path.segments.iter().flat_map(Segment::arg_list) {
            self.generic_arg(arg);
        }
        let mut previous = None;
        if let Some(root) = path.root {
            self.ty(root.ty);
            if let Some(as_trait) = root.as_trait {
                self.path(TYPE, as_trait);
            }
            previous = Some(Definition::Associated);
        }
        for (position, segment) in path.segments.iter().enumerate() {
            let next = path.segments.get(position + 1);
            let wanted = if next.is_some() { TYPE } else { wanted };
            let mut definition = match previous {
                None => self.first_segment(wanted, segment.name),
                Some(previous) => self.further_segment(previous, wanted, segment.name),
            };
            // After `use std::f32;` that name is a module, but `f32` and `f32::MAX` still mean the type.
            if let (None, Definition::Module(module)) = (previous, definition)
                && let Some(scalar) = scalar_named(self.ast.text(segment.name))
                && next.is_none_or(|next| {
                    !self.names.scopes.all[module].entries.contains_key(&next.name.symbol)
                })
            {
                definition = Definition::Scalar(scalar);
            }
            self.names.definitions[segment.id] = self.note_use(definition, segment.name);
            previous = Some(self.names.definitions[segment.id]);
        }
    }

    pub(super) fn generic_arg(&mut self, arg: GenericArg<'a>) {
        match arg {
            GenericArg::Type(ty) if let TypeKind::Path(path) = ty.kind => {
                self.in_body(None, |this| this.path(TYPE_OR_VALUE, path));
            }
            GenericArg::Type(ty) | GenericArg::Binding { ty, .. } => self.ty(ty),
            GenericArg::Const(value) => self.constant(value),
        }
    }

    pub(super) fn first_segment(&mut self, wanted: Wanted, name: Name) -> Definition {
        for &namespace in wanted {
            if let Some(definition) = self.look_up(namespace, name) {
                return definition;
            }
        }
        if !self.ast.lost_names.contains(name.symbol) {
            self.report_not_found(wanted[0], name);
        }
        Definition::Error
    }

    fn further_segment(&mut self, previous: Definition, wanted: Wanted, name: Name) -> Definition {
        let scope = match previous {
            Definition::Error => return previous,
            Definition::Module(scope) => scope,
            // What an enum has beside its variants is in its `impl`s.
            Definition::Item(item)
                if let Some(scope) = self.names.scopes.inside[item]
                    && let Some(variant) =
                        self.names.scopes.items_named(scope, name.symbol).next() =>
            {
                return Definition::Item(variant.id);
            }
            _ => return Definition::Associated,
        };
        let namespace =
            wanted.iter().find(|&&namespace| self.find(scope, namespace, name).is_some());
        self.member(scope, self.scope, *namespace.unwrap_or(&wanted[0]), name)
    }

    /// What `module::name` means, where it is written in the scope `from`.
    pub(super) fn member(
        &mut self,
        module: Scope,
        from: Scope,
        namespace: Namespace,
        name: Name,
    ) -> Definition {
        let found = self.find(module, namespace, name);
        let scopes = &self.names.scopes;
        match (found, scopes.parent_module(module)) {
            (Some(found), _) if scopes.is_visible(found.visibility, module, from) => {
                found.definition
            }
            (None, Some(parent)) if self.ast.text(name) == "super" => Definition::Module(parent),
            _ => {
                self.report_member(module, from, name);
                Definition::Error
            }
        }
    }

    /// What a lone name means here, if anything.
    pub(super) fn look_up(&mut self, namespace: Namespace, name: Name) -> Option<Definition> {
        self.look_up_declared(namespace, name)
            .or_else(|| self.begin_path(self.scope, namespace, name))
            .or_else(|| self.built_in(namespace, name))
    }

    /// The same among what the program itself declares. That leaves out a constant which is declared
    /// further down in a block: it hides nothing before that point.
    pub(super) fn look_up_declared(
        &mut self,
        namespace: Namespace,
        name: Name,
    ) -> Option<Definition> {
        let local = self.locals.look_up(namespace, name.symbol);
        let mut scope = self.scope;
        loop {
            let data = &self.names.scopes.all[scope];
            let outer_scope = if data.module == scope { None } else { data.parent };
            if let Some((definition, point)) = local
                && point >= data.start
            {
                return Some(definition);
            }
            let is_own_constant = |item: &Item| matches!(item.kind, ItemKind::Const { .. });
            let is_later_constant = outer_scope.is_some()
                && namespace == Namespace::Value
                && self.names.scopes.items_named(scope, name.symbol).any(is_own_constant);
            if !is_later_constant && let Some(found) = self.find(scope, namespace, name) {
                return Some(found.definition);
            }
            scope = outer_scope?;
        }
    }

    /// Looks a name up in the outermost scope.
    fn built_in(&self, namespace: Namespace, name: Name) -> Option<Definition> {
        match (namespace, self.ast.text(name)) {
            // As a value or a function, `Self` builds a struct.
            (_, "Self") => Some(self.locals.look_up(Namespace::Type, Symbol::SELF_TYPE)?.0),
            (Namespace::Function, text)
                if is_in_library(name.span)
                    && let Some(intrinsic) = Intrinsic::named(text) =>
            {
                Some(Definition::BuiltIn(BuiltIn::Intrinsic(intrinsic)))
            }
            (Namespace::Function, text) => BuiltIn::named(text).map(Definition::BuiltIn),
            (Namespace::Type, "_") => Some(Definition::Inferred),
            (Namespace::Type, "Fn" | "FnMut" | "FnOnce") => Some(Definition::CallBound),
            (Namespace::Type, text) => scalar_named(text).map(Definition::Scalar),
            (Namespace::Value | Namespace::Kernel, _) => None,
        }
    }

    /// Notes that something is named here, and gives it back unless it is out of reach.
    pub(super) fn note_use(&mut self, definition: Definition, name: Name) -> Definition {
        match definition {
            Definition::Local(local) if local.as_u32() < self.body.first_local => {
                return self.report_outer_variable(name, local);
            }
            Definition::Generic(id) if !self.can_name_generic(id) => {
                return self.report_outer_generic(name);
            }
            Definition::SelfType(owner) if !self.is_in(owner) => {
                return self.report_outer_generic(name);
            }
            Definition::Item(item) => self.named_items.push(item),
            _ => {}
        }
        self.mention(name, definition);
        definition
    }

    fn can_name_generic(&self, id: GenericId) -> bool {
        self.is_in(self.names.generic(id).owner)
    }

    /// Whether the present item is `owner`, or has its generic parameters.
    fn is_in(&self, owner: reknit_syntax::ast::ItemId) -> bool {
        let own = self.item.map(|item| item.id);
        std::iter::successors(own, |&item| self.names.items[item].parent).any(|item| item == owner)
    }

    // ---- Errors

    #[cold]
    fn report_outer_variable(&mut self, name: Name, local: Local) -> Definition {
        let text = self.ast.text(name);
        let error = if self.body.is_function {
            Diagnostic::error(name.span, format!("a function cannot name the `{text}` of another"))
                .help("pass it as a parameter, or write a closure: `let f = |x| …;`")
        } else {
            Diagnostic::error(name.span, format!("`{text}` is not a constant"))
                .label("its value is needed at compile time")
        };
        self.diagnostics.push(error.also(self.names.locals[local].name.span, "this is a variable"));
        Definition::Error
    }

    #[cold]
    fn report_outer_generic(&mut self, name: Name) -> Definition {
        let message = format!("`{}` belongs to the item around this one", self.ast.text(name));
        let help = "give this item a generic parameter of its own";
        self.diagnostics.push(Diagnostic::error(name.span, message).help(help));
        Definition::Error
    }

    #[cold]
    fn report_not_found(&mut self, namespace: Namespace, name: Name) {
        self.offer_in_scope(namespace, name);
        let scopes = &self.names.scopes;
        let mut visible = Vec::new();
        if self.diagnostics.len() < MOST_SUGGESTIONS {
            visible.extend(self.locals.symbols(namespace));
            for scope in scopes.outwards(self.scope) {
                let is_wanted = |&symbol: &Symbol| {
                    scopes.items_named(scope, symbol).any(|item| namespace.holds(item))
                };
                visible.extend(scopes.all[scope].entries.keys().copied().filter(is_wanted));
            }
        }
        let visible = visible.into_iter().map(|symbol| self.ast.symbols[symbol]);
        let may_search = self.diagnostics.len() < MOST_SUGGESTIONS;
        let error = not_found(self.ast, scopes, self.scope, name, namespace, visible, may_search);
        self.diagnostics.push(error);
    }

    /// Reports that `module::name` is private, is another kind of thing, or is not there.
    #[cold]
    pub(super) fn report_member(&mut self, module: Scope, from: Scope, name: Name) {
        self.offer_members(module, from, name);
        if self.ast.lost_names.contains(name.symbol) {
            return;
        }
        let text = self.ast.text(name);
        let found =
            Namespace::ALL.into_iter().find_map(|namespace| self.find(module, namespace, name));
        let scopes = &self.names.scopes;
        let own_item = scopes.items_named(module, name.symbol).next();
        let module_name = match scopes.all[module].name {
            Some(name) => self.ast.text(name),
            None if module == Scopes::LIBRARY => "std",
            None => "crate",
        };
        let error = match (found, own_item) {
            (Some(found), _) if !scopes.is_visible(found.visibility, module, from) => {
                let error =
                    Diagnostic::error(name.span, format!("`{text}` is private to `{module_name}`"));
                match own_item {
                    Some(item) => error.also(item.name.span, "declare it `pub`"),
                    None => error.help("bring it into that module with `pub use`"),
                }
            }
            (Some(_), Some(item)) => {
                Diagnostic::error(name.span, format!("`{text}` cannot stand here"))
                    .also(item.name.span, format!("it is {}", item.description()))
            }
            _ => {
                let error = Diagnostic::error(
                    name.span,
                    format!("cannot find `{text}` in `{module_name}`"),
                );
                let others =
                    scopes.all[module].entries.keys().map(|&symbol| self.ast.symbols[symbol]);
                match habits::advice(text) {
                    Some(advice) => error.help(advice),
                    None if self.diagnostics.len() < MOST_SUGGESTIONS => {
                        suggest(error, text, others)
                    }
                    None => error,
                }
            }
        };
        self.diagnostics.push(error);
    }
}
