//! The names that are visible from their declaration to the end of a block or an item: variables,
//! generic parameters, and the constants in functions.
//!
//! There is one table that says what each name means here and now, so a lookup takes constant time.
//! A declaration overwrites its entry and logs the old one, and leaving a scope undoes the log.

use cranelift_entity::SecondaryMap;
use reknit_syntax::ast::{FieldStyle, Item, ItemKind, Symbol};

use super::Definition;

/// What kind of thing a name must stand for where it is used. A name may mean something else in
/// each, so `let min = min(a, b);` does not hide the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    /// Variables, constants and overrides.
    Value,
    /// Types, traits and modules.
    Type,
    Function,
    /// No code can call a kernel, so its name hides no function.
    Kernel,
}

impl Namespace {
    pub const ALL: [Self; 4] = [Self::Value, Self::Type, Self::Function, Self::Kernel];

    /// Whether an item's name is in this namespace.
    pub fn holds(self, item: &Item) -> bool {
        match item.kind {
            _ if item.is_kernel() => self == Self::Kernel,
            ItemKind::Function(_) | ItemKind::KernelInstance(_) => self == Self::Function,
            ItemKind::Const { .. } | ItemKind::Override { .. } => self == Self::Value,
            ItemKind::Struct(fields) | ItemKind::Variant { fields, .. } => match self {
                Self::Type => true,
                Self::Value => fields.style == FieldStyle::Unit,
                Self::Function => fields.style == FieldStyle::Tuple,
                Self::Kernel => false,
            },
            ItemKind::Enum(_)
            | ItemKind::Alias { .. }
            | ItemKind::Trait(_)
            | ItemKind::Module(_) => self == Self::Type,
            ItemKind::Impl { .. } | ItemKind::Use(_) => false,
        }
    }
}

/// A point in the walk, as the length that the log had there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point(u32);

#[derive(Default)]
pub struct Locals {
    /// Where in the log the present meaning of each name is, as a value and as a type.
    visible: SecondaryMap<Symbol, [Option<Point>; 2]>,
    /// The declarations of all the open scopes, in order.
    log: Vec<LogEntry>,
    /// What was declared before this point is outside the present module.
    pub module_start: Point,
}

struct LogEntry {
    symbol: Symbol,
    namespace: Namespace,
    definition: Definition,
    /// The declaration that this one hides.
    hidden: Option<Point>,
}

impl Locals {
    /// What a name means, and where it was declared.
    #[inline]
    pub fn look_up(&self, namespace: Namespace, symbol: Symbol) -> Option<(Definition, Point)> {
        let point = (*self.visible[symbol].get(namespace as usize)?)?;
        (point >= self.module_start).then(|| (self.log[point.0 as usize].definition, point))
    }

    /// Gives the name of a value or a type a meaning until the innermost scope ends.
    pub fn declare(&mut self, namespace: Namespace, symbol: Symbol, definition: Definition) {
        let here = self.here();
        let hidden = self.visible[symbol][namespace as usize].replace(here);
        self.log.push(LogEntry { symbol, namespace, definition, hidden });
    }

    pub fn here(&self) -> Point {
        Point(self.log.len() as u32)
    }

    pub fn forget_from(&mut self, start: Point) {
        for entry in self.log.drain(start.0 as usize..).rev() {
            self.visible[entry.symbol][entry.namespace as usize] = entry.hidden;
        }
    }

    /// The names that the open scopes declare in a namespace.
    pub fn symbols(&self, namespace: Namespace) -> impl Iterator<Item = Symbol> {
        self.log.iter().filter(move |entry| entry.namespace == namespace).map(|entry| entry.symbol)
    }
}
