//! Name resolution: finds what each name and each label stands for, before any type is known.
//!
//! A name is looked up in the scopes around it from the inside out: the blocks, the function's
//! parameters, the program's items, and last the built-ins. So a program's own names hide the
//! built-in ones. Fields, methods and the `MAX` of `u32::MAX` depend on types, and are left to the
//! checker.
//!
//! A name that is not found is reported here and stands for [`Definition::Error`].

mod labels;
mod not_found;
mod scopes;
mod walk;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use reknit_ir::{Scalar, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{
    Ast, Expr, ExprId, Item, ItemId, ItemKind, LabelId, Name, PatternId, SegmentId, Symbol,
};
use rustc_hash::FxHashMap;

pub use self::labels::{LabelInfo, SideEntry};
pub(crate) use self::not_found::not_found;
pub(crate) use self::scopes::Namespace;
use self::scopes::Scopes;
use crate::built_ins::BuiltIn;

/// A variable or a parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Local(u32);
entity_impl!(Local, "local");

/// Where a local is declared.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Declaration {
    pub name: Name,
    /// How many other locals its function or constant has before it.
    pub number: u32,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Definition {
    Local(Local),
    /// A constant, an override, a struct or a helper.
    Item(ItemId),
    Scalar(Scalar),
    BuiltIn(BuiltIn),
    /// It was not found, or it was declared in text that did not parse. That has been reported.
    Error,
}

/// The result of [`resolve`].
#[derive(Debug, Default)]
pub struct Names<'a> {
    /// What the first segment of each path stands for, and each name in a pattern that declares nothing.
    pub definitions: PrimaryMap<SegmentId, Definition>,
    /// The variable that each pattern declares, if it declares one.
    pub bindings: PrimaryMap<PatternId, Option<Local>>,
    pub(crate) locals: PrimaryMap<Local, Declaration>,
    /// The first top-level item with each name.
    pub(crate) items: SecondaryMap<Symbol, Option<ItemId>>,
    /// For each top-level item that is no function, the top-level items that it names.
    pub(crate) dependencies: SecondaryMap<ItemId, Vec<ItemId>>,
    /// The items that are named anywhere.
    pub(crate) used: EntitySet<ItemId>,
    /// The top-level items in which this pass found an error.
    pub(crate) has_errors: EntitySet<ItemId>,
    /// The loop or block that each `break` and `continue` names.
    pub break_targets: FxHashMap<ExprId, &'a Expr<'a>>,
    /// The label that each `goto` names.
    pub goto_targets: FxHashMap<ExprId, LabelId>,
    /// How each label is used.
    pub labels: SecondaryMap<LabelId, LabelInfo>,
    /// For each function, the labels that a `goto` names, in source order.
    pub goto_labels: SecondaryMap<ItemId, Vec<Span>>,
    /// For each loop that a `goto` enters from outside, that entry.
    pub side_entries: FxHashMap<ExprId, SideEntry>,
}

/// Resolves the names of a whole program, and adds the errors to `diagnostics`.
pub fn resolve<'a>(ast: &'a Ast<'a>, diagnostics: &mut Vec<Diagnostic>) -> Names<'a> {
    let names = Names {
        definitions: vec![Definition::Error; ast.counts.segments as usize].into(),
        bindings: vec![None; ast.counts.patterns as usize].into(),
        ..Names::default()
    };
    let mut resolver = Resolver {
        ast,
        diagnostics,
        names,
        scopes: Scopes::default(),
        body: Body::default(),
        named_items: Vec::new(),
    };
    resolver.declare_items();
    for item in &ast.top_level {
        resolver.top_level_item(item);
    }
    resolver.names
}

struct Resolver<'a, 'd> {
    ast: &'a Ast<'a>,
    diagnostics: &'d mut Vec<Diagnostic>,
    names: Names<'a>,
    scopes: Scopes,
    body: Body<'a>,
    /// The items that the present top-level item has named so far.
    named_items: Vec<ItemId>,
}

/// The function or the constant expression that is being resolved. Neither a variable nor a label
/// can be named from a constant expression inside its function.
#[derive(Default)]
struct Body<'a> {
    /// `None` in a constant expression.
    function: Option<&'a Item<'a>>,
    /// The locals with lower ids belong to a body around this one.
    first_local: u32,
    local_count: u32,
    labels: labels::Labels<'a>,
}

impl<'a> Resolver<'a, '_> {
    /// Fills the scope of the program. Items may be used before they are defined.
    fn declare_items(&mut self) {
        let items = &self.ast.top_level;
        let names = items.iter().map(|item| item.name);
        self.diagnostics.extend(duplicates(self.ast, names, "defined"));
        for item in items {
            if self.names.items[item.name.symbol].is_some() {
                continue;
            }
            self.names.items[item.name.symbol] = Some(item.id);
            // Only the host can call a kernel.
            if !item.is_kernel() {
                self.scopes.declare(Namespace::of(item), item.name, Definition::Item(item.id));
            }
        }
    }

    fn top_level_item(&mut self, item: &'a Item<'a>) {
        let errors_before = self.diagnostics.len();
        self.item(item);
        if self.diagnostics.len() > errors_before {
            self.names.has_errors.insert(item.id);
        }
        if item.as_function().is_none() {
            self.names.dependencies[item.id] = self.named_items.clone();
        }
        if let ItemKind::Const { replaced: Some(value), .. } = item.kind {
            // What this value names is in use without the `-D`, and so gets no warning. The value is
            // never evaluated, so its errors do not count.
            let errors_before = self.diagnostics.len();
            self.constant(value);
            self.diagnostics.truncate(errors_before);
        }
        self.names.used.extend(self.named_items.drain(..));
    }

    /// Resolves a function's body or a constant expression, through `walk`.
    fn in_body(&mut self, function: Option<&'a Item<'a>>, walk: impl FnOnce(&mut Self)) {
        let first_local = self.names.locals.next_key().as_u32();
        let inner = Body { function, first_local, ..Body::default() };
        let outer = std::mem::replace(&mut self.body, inner);
        self.in_scope(walk);
        self.resolve_gotos();
        self.body = outer;
    }

    /// Forgets afterwards what `walk` declares.
    fn in_scope(&mut self, walk: impl FnOnce(&mut Self)) {
        let scope = self.scopes.enter();
        walk(self);
        self.scopes.leave(scope);
    }
}

/// An error for each name that comes a second time, which says that it is `how` twice.
pub(crate) fn duplicates(
    ast: &Ast,
    names: impl Iterator<Item = Name>,
    how: &str,
) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    let mut seen = FxHashMap::default();
    for name in names.filter(|name| name.symbol != Symbol::UNDERSCORE) {
        let first = *seen.entry(name.symbol).or_insert(name.span);
        if first != name.span {
            let error =
                Diagnostic::error(name.span, format!("`{}` is {how} twice", ast.text(name)));
            errors.push(error.label("again here").also(first, "first here"));
        }
    }
    errors
}
