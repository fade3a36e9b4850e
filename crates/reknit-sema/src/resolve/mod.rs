//! Name resolution: finds what each name and each label stands for, before any type is known.
//!
//! A name is looked up from the inside out: in the blocks and the parameters around it, in its module,
//! in the library's prelude, and last among the built-ins. So a program's own names hide the built-in
//! ones. Fields, methods, and what follows a type in a path (as `new` does in `Pair::new`) depend on
//! types, and are left to the checker.
//!
//! A name that is not found is reported here and stands for [`Definition::Error`].

mod imports;
mod items;
mod labels;
mod locals;
mod not_found;
mod offers;
mod paths;
mod patterns;
mod scopes;
mod walk;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use reknit_ir::{Scalar, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{
    Ast, Expr, ExprId, GenericId, GenericParam, Item, ItemId, LabelId, Name, PatternId, SegmentId,
    Symbol,
};
use rustc_hash::FxHashMap;

pub use self::labels::{LabelInfo, SideEntry};
use self::locals::Locals;
pub(crate) use self::locals::Namespace;
pub(crate) use self::not_found::{not_found, path_of};
pub(crate) use self::scopes::{Scope, Scopes};
use crate::built_ins::BuiltIn;
use crate::editor::Notes;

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
pub(crate) enum Definition {
    Local(Local),
    /// Any item but a module.
    Item(ItemId),
    Module(Scope),
    /// A generic parameter. The `Self` of a trait is one.
    Generic(GenericId),
    /// The `Self` of this `impl`.
    SelfType(ItemId),
    Scalar(Scalar),
    BuiltIn(BuiltIn),
    /// `Fn`, `FnMut` or `FnOnce`.
    CallBound,
    /// `_`, as a type.
    Inferred,
    /// It follows a type or a trait in its path, so the checker looks it up.
    Associated,
    /// It was not found, or it was declared in text that did not parse. That has been reported.
    Error,
}

/// Where an item stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct ItemInfo {
    /// The module or the block that it is in, perhaps by way of its parent.
    pub(crate) scope: Scope,
    /// The item whose generic parameters it can name: a member's trait, `impl` or enum, and for a
    /// constant in a function, that function.
    pub parent: Option<ItemId>,
    /// For a member, its position among those of its parent.
    pub position: u32,
}

/// A generic parameter. The arguments of an item begin with those for its parent's parameters.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GenericInfo<'a> {
    pub param: &'a GenericParam<'a>,
    pub owner: ItemId,
    /// Its position among those arguments.
    pub index: u32,
}

/// The result of [`resolve`].
#[derive(Debug, Default)]
pub struct Names<'a> {
    /// What each segment of a path stands for, and each name in a pattern that declares nothing.
    pub(crate) definitions: PrimaryMap<SegmentId, Definition>,
    /// For a name that is called, the variable that it names. It may name a function too.
    pub(crate) called_variables: FxHashMap<SegmentId, Local>,
    /// The variable that each pattern declares, if it declares one.
    pub bindings: PrimaryMap<PatternId, Option<Local>>,
    pub(crate) locals: PrimaryMap<Local, Declaration>,
    pub(crate) generics: SecondaryMap<GenericId, Option<GenericInfo<'a>>>,
    pub(crate) scopes: Scopes<'a>,
    /// The scope of each block that has items.
    pub(crate) block_scopes: FxHashMap<ExprId, Scope>,
    /// Every item that is not lost in text that did not parse, the program's first and in source order.
    pub all_items: Vec<&'a Item<'a>>,
    /// Where each of those stands.
    pub items: SecondaryMap<ItemId, ItemInfo>,
    /// For each item, the items that it names.
    pub(crate) dependencies: SecondaryMap<ItemId, Vec<ItemId>>,
    /// The items that are named anywhere.
    pub(crate) used: EntitySet<ItemId>,
    /// The items in which this pass found an error.
    pub(crate) has_errors: EntitySet<ItemId>,
    /// The loop or block that each `break` and `continue` names.
    pub break_targets: FxHashMap<ExprId, &'a Expr<'a>>,
    /// The label that each `goto` names.
    pub goto_targets: FxHashMap<ExprId, LabelId>,
    /// How each label is used.
    pub labels: SecondaryMap<LabelId, LabelInfo>,
    /// For the body of each function or closure, the labels that a `goto` names, in source order.
    pub goto_labels: FxHashMap<ExprId, Vec<Span>>,
    /// For each loop that a `goto` enters from outside, that entry.
    pub side_entries: FxHashMap<ExprId, SideEntry>,
    /// What an editor has asked for. The checker goes on with a copy.
    pub(crate) notes: Option<Notes>,
}

impl<'a> Names<'a> {
    /// The generic parameters that an item can name: its parent's, and then its own.
    pub(crate) fn generic_params(&self, ast: &Ast<'a>, item: ItemId) -> Vec<&'a GenericParam<'a>> {
        let mut params = Vec::new();
        let mut next = Some(item);
        while let Some(item) = next {
            params.extend(ast.items[item].generics.params.iter().rev());
            next = self.items[item].parent;
        }
        params.reverse();
        params
    }

    /// What is known of a generic parameter that a name was resolved to.
    pub(crate) fn generic(&self, id: GenericId) -> GenericInfo<'a> {
        self.generics[id].expect("a parameter is declared before it is named")
    }
}

/// Resolves the names of a whole program, and adds the errors to `diagnostics`.
pub fn resolve<'a>(ast: &'a Ast<'a>, diagnostics: &mut Vec<Diagnostic>) -> Names<'a> {
    resolve_with(ast, None, diagnostics)
}

/// The same, and has both passes take [notes](crate::editor).
pub fn resolve_for_editor<'a>(ast: &'a Ast<'a>, diagnostics: &mut Vec<Diagnostic>) -> Names<'a> {
    let mut names = resolve_with(ast, Some(Notes::default()), diagnostics);
    let mut notes = names.notes.take().expect("it is kept");
    notes.declarations(ast, &names);
    Names { notes: Some(notes), ..names }
}

fn resolve_with<'a>(
    ast: &'a Ast<'a>,
    notes: Option<Notes>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Names<'a> {
    let names = Names {
        notes,
        definitions: vec![Definition::Error; ast.counts.segments as usize].into(),
        bindings: vec![None; ast.counts.patterns as usize].into(),
        ..Names::default()
    };
    let mut resolver = Resolver {
        ast,
        diagnostics,
        names,
        locals: Locals::default(),
        scope: Scopes::ROOT,
        item: None,
        body: Body::default(),
        named_items: Vec::new(),
    };
    resolver.declare_program();
    resolver.items_of(Scopes::ROOT, &ast.top_level);
    resolver.items_of(Scopes::LIBRARY, &ast.library);
    resolver.names
}

struct Resolver<'a, 'd> {
    ast: &'a Ast<'a>,
    diagnostics: &'d mut Vec<Diagnostic>,
    names: Names<'a>,
    locals: Locals,
    /// The innermost module, or block with items, around this point.
    scope: Scope,
    /// The innermost item around it.
    item: Option<&'a Item<'a>>,
    body: Body<'a>,
    /// The items that the present item has named so far.
    named_items: Vec<ItemId>,
}

/// The function or the constant expression that is being resolved. Neither a variable nor a label
/// can be named from another body inside it.
#[derive(Default)]
struct Body<'a> {
    is_function: bool,
    /// The locals with lower ids belong to a body around this one.
    first_local: u32,
    local_count: u32,
    /// Those of the function, or of the innermost closure around this point.
    labels: labels::Labels<'a>,
}

impl<'a> Resolver<'a, '_> {
    /// Resolves a constant expression, or the parameters and the `code` of a function, through `walk`.
    fn in_body(&mut self, code: Option<&Expr>, walk: impl FnOnce(&mut Self)) {
        let first_local = self.names.locals.next_key().as_u32();
        let inner = Body { is_function: code.is_some(), first_local, ..Body::default() };
        let outer = std::mem::replace(&mut self.body, inner);
        self.in_scope(walk);
        if let Some(code) = code {
            self.resolve_gotos(code);
        }
        self.body = outer;
    }

    /// Forgets afterwards what `walk` declares.
    fn in_scope(&mut self, walk: impl FnOnce(&mut Self)) {
        let start = self.locals.here();
        walk(self);
        self.locals.forget_from(start);
    }
}

/// The error for a name that comes `again`, which says that it is `how` twice.
fn duplicate(ast: &Ast, first: Span, again: Name, how: &str) -> Diagnostic {
    let error = Diagnostic::error(again.span, format!("`{}` is {how} twice", ast.text(again)));
    error.label("again here").also(first, "first here")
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
            errors.push(duplicate(ast, first, name, how));
        }
    }
    errors
}
