//! Tables indexed by value, which several passes use.

use cranelift_entity::EntityRef;
use reknit_ir::{Function, Value};

/// Values that others now stand for.
#[derive(Default)]
pub(super) struct Aliases {
    /// Empty until there is one. Then a value that stays stands for itself.
    to: Vec<Value>,
}

impl Aliases {
    pub fn set(&mut self, old: Value, new: Value) {
        self.to.extend((self.to.len() as u32..old.as_u32() + 1).map(Value::from_u32));
        self.to[old.index()] = new;
    }

    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.to.get(value.index()).is_some_and(|&other| other != value)
    }

    /// The value that stands for this one. It halves the path, as union-find does.
    #[inline]
    pub fn resolve(&mut self, mut value: Value) -> Value {
        while self.contains(value) {
            let next = self.to[value.index()];
            self.to[value.index()] = self.to.get(next.index()).copied().unwrap_or(next);
            value = self.to[value.index()];
        }
        value
    }

    /// Replaces every use, and tells whether there was anything to replace.
    pub fn apply(&mut self, function: &mut Function) -> bool {
        let any = !self.to.is_empty();
        if any {
            function.map_uses(|value| self.resolve(value));
        }
        any
    }
}

/// A list for each value, all in one allocation.
pub(super) struct Chains<T> {
    heads: Vec<u32>,
    links: Vec<(T, u32)>,
}

impl<T: Copy> Chains<T> {
    pub fn new(function: &Function) -> Self {
        Self { heads: vec![u32::MAX; function.values.len()], links: Vec::new() }
    }

    pub fn push(&mut self, value: Value, item: T) {
        let head = &mut self.heads[value.as_u32() as usize];
        self.links.push((item, std::mem::replace(head, self.links.len() as u32)));
    }

    pub fn pop(&mut self, value: Value) -> Option<T> {
        let head = &mut self.heads[value.as_u32() as usize];
        let &(item, next) = self.links.get(*head as usize)?;
        *head = next;
        Some(item)
    }
}
