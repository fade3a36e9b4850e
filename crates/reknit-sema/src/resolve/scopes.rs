//! The scopes that hold items: modules, enums, and blocks. An item is visible in all of its scope, so
//! each scope is filled before any name in it is looked up.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use reknit_syntax::ast::{Import, Item, ItemId, ItemKind, Name, Symbol, Visibility};
use rustc_hash::FxHashMap;

use super::imports::{ImportData, ImportId};
use super::locals::Point;
use super::{Namespace, Resolver, duplicate};

/// Identifies a scope.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope(u32);
entity_impl!(Scope, "scope");

/// The items of the library that need no `use`, beside those of its global files.
const PRELUDE: [&str; 18] = [
    "Option",
    "Some",
    "None",
    "Clone",
    "Copy",
    "Sized",
    "Send",
    "Sync",
    "PartialEq",
    "Eq",
    "PartialOrd",
    "Ord",
    "Default",
    "From",
    "Into",
    "Number",
    "Integer",
    "Float",
];

#[derive(Debug, Default)]
pub struct Scopes<'a> {
    pub all: PrimaryMap<Scope, ScopeData<'a>>,
    /// The scope inside each module and each enum.
    pub inside: SecondaryMap<ItemId, Option<Scope>>,
    pub(super) imports: PrimaryMap<ImportId, ImportData<'a>>,
    /// How many imports are being followed, one for the sake of another.
    pub(super) imports_followed: u32,
}

#[derive(Debug, Default)]
pub struct ScopeData<'a> {
    /// The scope that it stands in.
    pub parent: Option<Scope>,
    /// The innermost module around it, or itself if it is one. A block also sees the names of its
    /// parent, and a module does not.
    pub module: Scope,
    /// The name of a module or an enum.
    pub name: Option<Name>,
    /// For a block, where it begins. The variables that are declared after that hide its items.
    pub(super) start: Point,
    pub(super) entries: FxHashMap<Symbol, Vec<Entry<'a>>>,
    /// Its `use a::*`s.
    pub(super) globs: Vec<ImportId>,
    /// The traits that it declares or imports, whose methods can be called in it.
    pub traits: Vec<ItemId>,
}

/// What gives a name a meaning in a scope.
#[derive(Clone, Copy, Debug)]
pub(super) enum Entry<'a> {
    Item(&'a Item<'a>),
    Import(ImportId),
}

impl<'a> Scopes<'a> {
    /// `crate`.
    pub const ROOT: Scope = Scope(0);
    /// `std`.
    pub const LIBRARY: Scope = Scope(1);
    pub const PRELUDE: Scope = Scope(2);

    fn add_module(&mut self, parent: Option<Scope>, name: Option<Name>) -> Scope {
        let module = self.all.next_key();
        self.all.push(ScopeData { parent, module, name, ..ScopeData::default() })
    }

    /// The module around the module of a scope.
    pub fn parent_module(&self, scope: Scope) -> Option<Scope> {
        let parent = self.all[self.all[scope].module].parent?;
        Some(self.all[parent].module)
    }

    /// A scope, and for a block, the scopes around it up to its module.
    pub fn outwards(&self, scope: Scope) -> impl Iterator<Item = Scope> {
        std::iter::successors(Some(scope), |&scope| {
            if self.all[scope].module == scope { None } else { self.all[scope].parent }
        })
    }

    /// Whether something that is declared in the scope `home` may be named in the scope `from`.
    pub fn is_visible(&self, visibility: Visibility, home: Scope, from: Scope) -> bool {
        let module = self.all[home].module;
        let limit = match visibility {
            Visibility::Public => return true,
            Visibility::Parent => self.parent_module(module).unwrap_or(module),
            Visibility::Private => module,
        };
        let mut around = std::iter::successors(Some(from), |&scope| self.all[scope].parent);
        around.any(|scope| scope == limit)
    }

    /// The items that a scope declares itself with this name.
    pub fn items_named(&self, scope: Scope, symbol: Symbol) -> impl Iterator<Item = &'a Item<'a>> {
        self.all[scope].entries.get(&symbol).into_iter().flatten().filter_map(
            |&entry| match entry {
                Entry::Item(item) => Some(item),
                Entry::Import(_) => None,
            },
        )
    }
}

impl<'a> Resolver<'a, '_> {
    /// Makes the scopes of the program's modules and of the library's, and fills them.
    pub(super) fn declare_program(&mut self) {
        for _ in [Scopes::ROOT, Scopes::LIBRARY, Scopes::PRELUDE] {
            self.names.scopes.add_module(None, None);
        }
        self.declare_items(Scopes::ROOT, &self.ast.top_level);
        self.declare_items(Scopes::LIBRARY, &self.ast.library);
        for item in self.ast.library.iter().flat_map(|module| module.members()) {
            let variants = if let ItemKind::Enum(variants) = item.kind { variants } else { &[] };
            for &item in variants.iter().chain([item]) {
                let name = self.ast.text(item.name);
                if PRELUDE.contains(&name)
                    || reknit_syntax::global_names().any(|global| global == name)
                {
                    self.add_item(Scopes::PRELUDE, item);
                }
            }
        }
    }

    /// Makes the scope for the items of a block that begins here.
    pub(super) fn declare_block(&mut self, items: &[&'a Item<'a>]) -> Scope {
        let scopes = &mut self.names.scopes;
        let module = scopes.all[self.scope].module;
        let start = self.locals.here();
        let block = ScopeData { parent: Some(self.scope), module, start, ..ScopeData::default() };
        let scope = scopes.all.push(block);
        self.declare_items(scope, items);
        scope
    }

    /// Fills a scope, and those of the modules and enums in it.
    fn declare_items(&mut self, scope: Scope, items: &[&'a Item<'a>]) {
        let mut work = vec![(scope, items)];
        while let Some((scope, items)) = work.pop() {
            for &item in items {
                match item.kind {
                    ItemKind::Use(imports) => self.add_imports(scope, item.visibility, imports),
                    ItemKind::Impl { .. } => {}
                    _ => self.add_item(scope, item),
                }
                if let ItemKind::Module(members) | ItemKind::Enum(members) = item.kind {
                    let inner = self.names.scopes.add_module(Some(scope), Some(item.name));
                    self.names.scopes.inside[item.id] = Some(inner);
                    work.push((inner, members));
                }
            }
        }
    }

    fn add_item(&mut self, scope: Scope, item: &'a Item<'a>) {
        let data = &self.names.scopes.all[scope];
        // In a block, a constant hides an earlier one as a variable does.
        let may_repeat = item.name.symbol == Symbol::UNDERSCORE
            || data.module != scope && matches!(item.kind, ItemKind::Const { .. });
        let mut others = self.names.scopes.items_named(scope, item.name.symbol);
        let rival = others.find(|other| are_rivals(other, item));
        drop(others);
        if let Some(first) = rival {
            if !may_repeat {
                self.diagnostics.push(duplicate(self.ast, first.name.span, item.name, "defined"));
            }
            return;
        }
        let data = &mut self.names.scopes.all[scope];
        data.entries.entry(item.name.symbol).or_default().push(Entry::Item(item));
        if let ItemKind::Trait(_) = item.kind {
            data.traits.push(item.id);
        }
    }

    fn add_imports(&mut self, scope: Scope, visibility: Visibility, imports: &[Import<'a>]) {
        let scopes = &mut self.names.scopes;
        for &import in imports {
            let id = scopes.imports.push(ImportData::new(import, scope, visibility));
            let data = &mut scopes.all[scope];
            match import.name {
                Some(name) => data.entries.entry(name.symbol).or_default().push(Entry::Import(id)),
                None => data.globs.push(id),
            }
        }
    }
}

/// Whether two items cannot have the same name. As in Rust, only a type and a value can.
fn are_rivals(a: &Item, b: &Item) -> bool {
    let is_type = |item| Namespace::Type.holds(item);
    let is_value =
        |item| Namespace::ALL.iter().any(|&each| each != Namespace::Type && each.holds(item));
    is_type(a) && is_type(b) || is_value(a) && is_value(b)
}
