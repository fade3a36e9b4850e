//! Finds a name in one scope, and follows the `use`s that may lead from there to others.
//!
//! A `use` may depend on any other, so each is resolved when it is first needed and then remembered.
//! One that is met again while it is being resolved counts as giving nothing, which ends any cycle.

use cranelift_entity::{EntitySet, entity_impl};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Import, Item, ItemKind, Name, Symbol, Visibility};
use smallvec::SmallVec;

use super::scopes::Entry;
use super::{Definition, Namespace, Resolver, Scope, Scopes, duplicate};

/// How long a chain of `use`s may be in which each needs the next.
const LONGEST_CHAIN: u32 = 128;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ImportId(u32);
entity_impl!(ImportId, "import");

#[derive(Debug)]
pub(super) struct ImportData<'a> {
    import: Import<'a>,
    scope: Scope,
    visibility: Visibility,
    /// Where its last name is looked up, or for a `*`, what it takes all of. The outer `None` means
    /// that this has not been worked out, and the inner one that there is none.
    source: Option<Option<Scope>>,
    /// What it stands for in each namespace, in the same way.
    meanings: [Option<Option<Definition>>; 4],
}

impl<'a> ImportData<'a> {
    pub fn new(import: Import<'a>, scope: Scope, visibility: Visibility) -> Self {
        Self { import, scope, visibility, source: None, meanings: [None; 4] }
    }
}

/// What a scope has under a name.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub definition: Definition,
    /// That of the item, or of the `use` that brings it in.
    pub visibility: Visibility,
}

impl<'a> Resolver<'a, '_> {
    /// What a name means in one scope: an item, a named import, or else what a `*` brings in.
    pub(super) fn find(&mut self, scope: Scope, namespace: Namespace, name: Name) -> Option<Found> {
        self.find_named(scope, namespace, name.symbol)
            .or_else(|| self.find_in_globs(scope, namespace, name))
    }

    fn find_named(&mut self, scope: Scope, namespace: Namespace, symbol: Symbol) -> Option<Found> {
        for entry in self.names.scopes.all[scope].entries.get(&symbol)?.clone() {
            match entry {
                Entry::Item(item) if namespace.holds(item) => {
                    return Some(Found {
                        definition: self.definition_of(item),
                        visibility: item.visibility,
                    });
                }
                Entry::Import(id) if let Some(definition) = self.follow(id, namespace) => {
                    return Some(Found {
                        definition,
                        visibility: self.names.scopes.imports[id].visibility,
                    });
                }
                Entry::Item(_) | Entry::Import(_) => {}
            }
        }
        None
    }

    fn definition_of(&self, item: &Item) -> Definition {
        match (item.kind, self.names.scopes.inside[item.id]) {
            (ItemKind::Module(_), Some(scope)) => Definition::Module(scope),
            _ => Definition::Item(item.id),
        }
    }

    /// Searches the scopes that a scope's `*`s lead to, and where those lack the name, theirs.
    fn find_in_globs(&mut self, start: Scope, namespace: Namespace, name: Name) -> Option<Found> {
        if self.names.scopes.all[start].globs.is_empty() {
            return None;
        }
        let mut result: Option<Found> = None;
        let mut seen = EntitySet::new();
        seen.insert(start);
        // Each scope comes with the visibility of the `*` in `start` that it was reached by.
        let mut work = vec![(start, None)];
        while let Some((scope, first_visibility)) = work.pop() {
            for glob in self.names.scopes.all[scope].globs.clone() {
                let own_visibility = self.names.scopes.imports[glob].visibility;
                let visibility = first_visibility.unwrap_or(own_visibility);
                if !self.names.scopes.is_visible(own_visibility, scope, start) {
                    continue;
                }
                let Some(source) = self.source_of(glob).filter(|&source| seen.insert(source))
                else {
                    continue;
                };
                let Some(found) = self.find_named(source, namespace, name.symbol) else {
                    work.push((source, Some(visibility)));
                    continue;
                };
                if !self.names.scopes.is_visible(found.visibility, source, start) {
                    continue;
                }
                if result.is_some_and(|earlier| earlier.definition != found.definition) {
                    return Some(self.report_ambiguous(name));
                }
                let is_public = found.visibility == Visibility::Public;
                let visibility = if is_public { visibility } else { Visibility::Private };
                result = Some(Found { visibility, ..found });
            }
        }
        result
    }

    fn report_ambiguous(&mut self, name: Name) -> Found {
        let error = Diagnostic::error(name.span, format!("`{}` is ambiguous", self.ast.text(name)))
            .label("two `use …::*` bring in this name")
            .help("write its path, or `use` the one that is meant by its name");
        self.diagnostics.push(error);
        Found { definition: Definition::Error, visibility: Visibility::Public }
    }

    /// The scope that an import takes from. `None` after an error, and for `use a;`, which has none.
    fn source_of(&mut self, id: ImportId) -> Option<Scope> {
        let data = &mut self.names.scopes.imports[id];
        if let Some(known) = data.source {
            return known;
        }
        data.source = Some(None);
        let (Import { path, name }, from) = (data.import, data.scope);
        let (&first, rest) = path[..path.len() - usize::from(name.is_some())].split_first()?;
        let source = self.one_step_further(first, |this| {
            let mut definition = this.begin_path(from, Namespace::Type, first);
            let mut scope = this.scope_of(definition, first)?;
            for &next in rest {
                definition = Some(this.member(scope, from, Namespace::Type, next));
                scope = this.scope_of(definition, next)?;
            }
            Some(scope)
        });
        self.names.scopes.imports[id].source = Some(source);
        source
    }

    /// The scope of the module or the enum that a name in a `use` stands for.
    fn scope_of(&mut self, definition: Option<Definition>, name: Name) -> Option<Scope> {
        match definition {
            Some(definition) => self.mention(name, definition),
            None => self.offer_in_scope(Namespace::Type, name),
        }
        let text = self.ast.text(name);
        let message = match definition {
            Some(Definition::Module(scope)) => return Some(scope),
            Some(Definition::Item(item)) if let Some(scope) = self.names.scopes.inside[item] => {
                self.names.used.insert(item);
                return Some(scope);
            }
            Some(Definition::Error) => return None,
            None if self.ast.lost_names.contains(name.symbol) => return None,
            None => format!("cannot find the module `{text}`"),
            Some(_) => format!("`use` takes from a module or an enum, and `{text}` is neither"),
        };
        self.diagnostics.push(Diagnostic::error(name.span, message));
        None
    }

    /// What an import with a name stands for in a namespace.
    fn follow(&mut self, id: ImportId, namespace: Namespace) -> Option<Definition> {
        let data = &mut self.names.scopes.imports[id];
        if let Some(known) = data.meanings[namespace as usize] {
            return known;
        }
        data.meanings[namespace as usize] = Some(None);
        let (path, from) = (data.import.path, data.scope);
        let last = *path.last()?;
        let meaning = self.one_step_further(last, |this| {
            if path.len() == 1 {
                return this.begin_path(from, namespace, last);
            }
            let source = this.source_of(id)?;
            let found = this.find(source, namespace, last)?;
            this.names.scopes.is_visible(found.visibility, source, from).then_some(found.definition)
        });
        self.names.scopes.imports[id].meanings[namespace as usize] = Some(meaning);
        meaning
    }

    /// Runs a lookup that an import at `name` needs, unless too many wait for it already.
    fn one_step_further<T>(
        &mut self,
        name: Name,
        look_up: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        if self.names.scopes.imports_followed >= LONGEST_CHAIN {
            let message = format!("a chain of `use`s has at most {LONGEST_CHAIN} steps");
            self.diagnostics.push(Diagnostic::error(name.span, message));
            return None;
        }
        self.names.scopes.imports_followed += 1;
        let result = look_up(self);
        self.names.scopes.imports_followed -= 1;
        result
    }

    /// Resolves all the imports of a scope, reports those that are wrong, and notes the traits that
    /// they bring in.
    pub(super) fn check_imports(&mut self, scope: Scope) {
        let data = &self.names.scopes.all[scope];
        let mut named = Vec::new();
        for &entry in data.entries.values().flatten() {
            if let Entry::Import(id) = entry {
                named.push(id);
            }
        }
        named.sort_unstable();
        let globs = data.globs.clone();
        for id in named {
            self.check_named_import(id);
        }
        for glob in globs {
            self.import_traits(glob);
        }
    }

    fn check_named_import(&mut self, id: ImportId) {
        let ImportData { import: Import { path, name }, scope, .. } = self.names.scopes.imports[id];
        let (Some(name), Some(&last)) = (name, path.last()) else { return };
        let mut is_found = false;
        for namespace in Namespace::ALL {
            let Some(definition) = self.follow(id, namespace) else { continue };
            is_found = true;
            self.mention(last, definition);
            if let Definition::Item(item) = definition
                && let ItemKind::Trait(_) = self.ast.items[item].kind
            {
                self.names.scopes.all[scope].traits.push(item);
                self.names.used.insert(item);
            }
            let first =
                self.find_named(scope, namespace, name.symbol).map(|found| found.definition);
            let mut items = self.names.scopes.items_named(scope, name.symbol);
            let rival = items.find(|item| namespace.holds(item)).map(|item| item.name.span);
            if name.symbol != Symbol::UNDERSCORE && (rival.is_some() || first != Some(definition)) {
                let error = duplicate(self.ast, rival.unwrap_or(name.span), name, "defined");
                return self.diagnostics.push(error.help("rename it with `as`"));
            }
        }
        if !is_found {
            match self.source_of(id) {
                Some(source) => self.report_member(source, scope, last),
                None if path.len() == 1 => _ = self.scope_of(None, last),
                None => {}
            }
            // The uses of the name are no further errors.
            self.names.scopes.imports[id].meanings = [Some(Some(Definition::Error)); 4];
        }
    }

    /// Notes the traits that a `*` brings in: those of its source, and of the source's own `*`s.
    fn import_traits(&mut self, glob: ImportId) {
        let scope = self.names.scopes.imports[glob].scope;
        let mut seen = EntitySet::new();
        let mut work = vec![glob];
        while let Some(glob) = work.pop() {
            let Some(source) = self.source_of(glob).filter(|&source| seen.insert(source)) else {
                continue;
            };
            work.extend(&self.names.scopes.all[source].globs);
            let symbols: Vec<Symbol> =
                self.names.scopes.all[source].entries.keys().copied().collect();
            for symbol in symbols {
                if let Some(Found { definition: Definition::Item(item), visibility }) =
                    self.find_named(source, Namespace::Type, symbol)
                    && let ItemKind::Trait(_) = self.ast.items[item].kind
                    && self.names.scopes.is_visible(visibility, source, scope)
                {
                    self.names.scopes.all[scope].traits.push(item);
                }
            }
        }
    }

    /// What the first name of a path means in a scope, leaving aside variables and built-ins.
    pub(super) fn begin_path(
        &mut self,
        from: Scope,
        namespace: Namespace,
        name: Name,
    ) -> Option<Definition> {
        let around: SmallVec<[Scope; 4]> = self.names.scopes.outwards(from).collect();
        for scope in around.into_iter().chain([Scopes::PRELUDE]) {
            if let Some(found) = self.find(scope, namespace, name) {
                return Some(found.definition);
            }
        }
        let scopes = &self.names.scopes;
        let module = match self.ast.text(name) {
            _ if namespace != Namespace::Type => return None,
            "crate" => Scopes::ROOT,
            "self" => scopes.all[from].module,
            "super" => scopes.parent_module(from)?,
            "std" | "core" => Scopes::LIBRARY,
            _ => return None,
        };
        Some(Definition::Module(module))
    }
}
