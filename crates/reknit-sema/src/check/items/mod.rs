//! Checks the items of a program.
//!
//! Items may name each other in any order, and a constant may call a function whose body names another
//! constant. So each part of an item is worked out when it is first needed ([`demand`]). This file asks
//! for all of them, in an order that keeps those requests from nesting deeply.

pub mod attributes;
pub mod bounds;
pub mod constants;
mod data;
mod demand;
mod functions;
mod impls;
mod kernels;
pub mod lints;
mod overrides;

use cranelift_entity::EntitySet;
use reknit_syntax::ast::{Item, ItemId, ItemKind};
use reknit_syntax::{Diagnostic, is_in_library};

pub use self::demand::{Definitions, Phase};
use super::Checker;
use super::body::BodyKind;

impl<'a> Checker<'a, '_> {
    pub(super) fn items(&mut self) {
        self.read_allowances();
        self.number_overrides();
        self.index_traits();
        // Of the library, only what the program needs is checked.
        let mut own_items = self.names.all_items.clone();
        own_items.retain(|item| !is_in_library(item.span));
        for item in self.dependency_order(&own_items) {
            self.check_item(self.ast.items[item]);
        }
        for item in own_items.iter().filter(|item| !defines_data(item)) {
            self.check_item(item);
        }
        self.entry_points(&own_items);
        self.instantiate_helpers(&own_items);
        self.warn_of_unused_items(&own_items);
    }

    /// The constants and the types, each after those that it names unless they form a cycle. That is
    /// the postorder of a depth-first search, here with a stack of its own.
    fn dependency_order(&self, items: &[&Item]) -> Vec<ItemId> {
        enum Task {
            Enter(ItemId),
            Finish(ItemId),
        }
        let roots = items.iter().rev().filter(|item| defines_data(item));
        let mut stack: Vec<_> = roots.map(|item| Task::Enter(item.id)).collect();
        let mut seen = EntitySet::new();
        let mut order = Vec::new();
        while let Some(task) = stack.pop() {
            match task {
                Task::Enter(item)
                    if !is_in_library(self.ast.items[item].span) && seen.insert(item) =>
                {
                    stack.push(Task::Finish(item));
                    stack.extend(self.names.dependencies[item].iter().copied().map(Task::Enter));
                }
                Task::Finish(item) if defines_data(self.ast.items[item]) => order.push(item),
                Task::Enter(_) | Task::Finish(_) => {}
            }
        }
        order
    }

    /// Works out all of an item, and applies the rules for it that no use would.
    fn check_item(&mut self, item: &'a Item<'a>) {
        let outer = self.begin_body(BodyKind::Head, Some(item.id), item.name.span);
        self.item_attributes(item);
        self.check_completeness(item);
        if !item.generics.params.is_empty() || !item.generics.clauses.is_empty() {
            for phase in [Phase::ConstParams, Phase::Defaults, Phase::Bounds] {
                self.demand(item.id, phase, item.name.span);
            }
        }
        match item.kind {
            ItemKind::Function(_) => self.check_function(item),
            ItemKind::Const { .. } | ItemKind::Override { .. } => {
                self.demand(item.id, Phase::Value, item.name.span);
            }
            ItemKind::Alias { .. } => {
                self.demand(item.id, Phase::Bounds, item.name.span);
                self.demand(item.id, Phase::Head, item.name.span);
            }
            ItemKind::Struct(_) | ItemKind::Enum(_) => self.check_data_type(item),
            ItemKind::Trait(_) => self.check_members(item),
            ItemKind::Impl { .. } => self.check_impl(item),
            ItemKind::Variant { .. }
            | ItemKind::KernelInstance(_)
            | ItemKind::Module(_)
            | ItemKind::Use(_) => {}
        }
        self.end_body(outer);
    }

    /// Reports a function, a constant or an alias that lacks what only a trait's member may lack.
    fn check_completeness(&mut self, item: &Item) {
        let lack = match item.kind {
            ItemKind::Function(function) if function.body.is_none() => "this function needs a body",
            ItemKind::Const { value: None, .. } => "this constant needs a value",
            ItemKind::Alias { ty: None, .. } => "this alias needs a type",
            _ => return,
        };
        if self.trait_of(item.id).is_none() {
            self.fail(
                Diagnostic::error(item.name.span, lack)
                    .note("only in a trait may that be left out"),
            );
        }
    }

    /// The trait that an item is a member of.
    pub(crate) fn trait_of(&self, item: ItemId) -> Option<ItemId> {
        let parent = self.names.items[item].parent?;
        matches!(self.ast.items[parent].kind, ItemKind::Trait(_)).then_some(parent)
    }
}

/// Whether an item is a constant or a type.
fn defines_data(item: &Item) -> bool {
    use ItemKind::{Alias, Const, Enum, Override, Struct};
    matches!(item.kind, Const { .. } | Override { .. } | Struct(_) | Enum(_) | Alias { .. })
}
