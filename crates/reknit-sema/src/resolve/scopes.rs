//! The scopes around one point of a program, which may nest to any depth.
//!
//! There is one table that says what each name means here and now, so a lookup takes constant time.
//! A declaration overwrites its entry and logs the old one, and leaving a scope undoes the log.

use cranelift_entity::SecondaryMap;
use reknit_syntax::ast::{Item, ItemKind, Name, Symbol};

use super::Definition;

/// What kind of thing a name must stand for where it is used. A name may mean something else in
/// each, so `let min = min(a, b);` does not hide the function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Namespace {
    /// Variables, constants and overrides.
    Value,
    Function,
    Type,
}

impl Namespace {
    /// The one that an item's name is in.
    pub fn of(item: &Item) -> Self {
        match item.kind {
            ItemKind::Function(_) => Self::Function,
            ItemKind::Struct(_) => Self::Type,
            ItemKind::Const { .. } | ItemKind::Override { .. } => Self::Value,
        }
    }
}

#[derive(Default)]
pub struct Scopes {
    /// What each name means, by namespace.
    visible: SecondaryMap<Symbol, [Option<Definition>; 3]>,
    /// The declarations of all the open scopes, in order.
    log: Vec<LogEntry>,
}

struct LogEntry {
    symbol: Symbol,
    namespace: Namespace,
    /// What the name meant before.
    hidden: Option<Definition>,
}

/// An open scope, as the length that the log had when it was entered.
pub struct Scope(usize);

impl Scopes {
    #[inline]
    pub fn look_up(&self, namespace: Namespace, name: Name) -> Option<Definition> {
        self.visible[name.symbol][namespace as usize]
    }

    /// Gives a name a meaning until the innermost scope ends.
    pub fn declare(&mut self, namespace: Namespace, name: Name, definition: Definition) {
        let hidden = self.visible[name.symbol][namespace as usize].replace(definition);
        self.log.push(LogEntry { symbol: name.symbol, namespace, hidden });
    }

    pub fn enter(&self) -> Scope {
        Scope(self.log.len())
    }

    pub fn leave(&mut self, scope: Scope) {
        for entry in self.log.drain(scope.0..).rev() {
            self.visible[entry.symbol][entry.namespace as usize] = entry.hidden;
        }
    }

    /// The names that the open scopes declare in a namespace.
    pub fn symbols(&self, namespace: Namespace) -> impl Iterator<Item = Symbol> {
        self.log.iter().filter(move |entry| entry.namespace == namespace).map(|entry| entry.symbol)
    }
}
