//! Two tables indexed by value, which several passes use.
//!
//! The IR keeps no list of a value's uses. So a pass that replaces values notes them in
//! [`Aliases`], and changes all uses in one walk. A pass that needs a list for each value builds
//! its own in [`ValueLists`].

use cranelift_entity::EntityRef;
use reknit_ir::{Function, Value};

/// Values that others now stand for.
#[derive(Default)]
pub(super) struct Aliases {
    /// What stands for each value, up to the last that was replaced. One that stays has itself.
    replacements: Vec<Value>,
}

impl Aliases {
    /// Notes that `new` takes the place of `old`.
    pub fn set(&mut self, old: Value, new: Value) {
        let missing = self.replacements.len() as u32..old.as_u32() + 1;
        self.replacements.extend(missing.map(Value::from_u32));
        self.replacements[old.index()] = new;
    }

    /// Whether a value has been replaced.
    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.replacements.get(value.index()).is_some_and(|&other| other != value)
    }

    /// The value that stands for this one. It halves the path, as union-find does.
    #[inline]
    pub fn resolve(&mut self, mut value: Value) -> Value {
        while self.contains(value) {
            let next = self.replacements[value.index()];
            self.replacements[value.index()] =
                self.replacements.get(next.index()).copied().unwrap_or(next);
            value = self.replacements[value.index()];
        }
        value
    }

    /// Replaces every use, and tells whether there was anything to replace.
    pub fn apply(&mut self, function: &mut Function) -> bool {
        let any = !self.replacements.is_empty();
        if any {
            function.map_uses(|value| self.resolve(value));
        }
        any
    }
}

/// A linked list for each value, all in one allocation. The last item pushed is the first popped.
pub(super) struct ValueLists<T> {
    /// For each value, the index of its first link. An empty list has an index that no link has.
    heads: Vec<u32>,
    links: Vec<Link<T>>,
}

struct Link<T> {
    item: T,
    next: u32,
}

impl<T: Copy> ValueLists<T> {
    /// An empty list for each value that the function has.
    pub fn new(function: &Function) -> Self {
        Self { heads: vec![u32::MAX; function.values.len()], links: Vec::new() }
    }

    pub fn push(&mut self, value: Value, item: T) {
        let next = std::mem::replace(&mut self.heads[value.index()], self.links.len() as u32);
        self.links.push(Link { item, next });
    }

    pub fn pop(&mut self, value: Value) -> Option<T> {
        let head = &mut self.heads[value.index()];
        let &Link { item, next } = self.links.get(*head as usize)?;
        *head = next;
        Some(item)
    }
}
