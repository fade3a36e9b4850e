//! Vector clocks, which map each key to a time.
//!
//! A clock may have an entry for every lane of a dispatch, and every lane has several clocks, so
//! arrays would be too large. A clock is a persistent trie instead. A copy shares all its nodes
//! with the original, and a join visits only the subtrees that the two clocks do not share.

use std::rc::Rc;

/// A time for each key. It is 0 for a key that has not been set.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<TrieNode>>);

/// The entry for one key. The key's digits in base 4, lowest first, are the path from the root.
#[derive(Clone, Default)]
struct TrieNode {
    time: u64,
    children: [Clock; 4],
}

impl Clock {
    pub fn get(&self, mut key: u64) -> u64 {
        let mut clock = self;
        while let Some(node) = &clock.0 {
            if key == 0 {
                return node.time;
            }
            clock = &node.children[key as usize % 4];
            key /= 4;
        }
        0
    }

    /// Sets the time of a key. Shared nodes on its path are copied, so no other clock changes.
    pub fn set(&mut self, mut key: u64, time: u64) {
        let mut node = Rc::make_mut(self.0.get_or_insert_default());
        while key != 0 {
            node = Rc::make_mut(node.children[key as usize % 4].0.get_or_insert_default());
            key /= 4;
        }
        node.time = time;
    }

    /// Takes the later time for every key. It recurses once for each digit of a key.
    pub fn join(&mut self, other: &Self) {
        let Some(theirs) = &other.0 else { return };
        let Some(ours) = &self.0 else { return self.clone_from(other) };
        if Rc::ptr_eq(ours, theirs) {
            return;
        }
        let mut node =
            TrieNode { time: ours.time.max(theirs.time), children: ours.children.clone() };
        for (child, their_child) in node.children.iter_mut().zip(&theirs.children) {
            child.join(their_child);
        }
        // If the result equals one of the two nodes, sharing that node lets later joins stop at it.
        if node.shallow_eq(theirs) {
            self.clone_from(other);
        } else if !node.shallow_eq(ours) {
            self.0 = Some(Rc::new(node));
        }
    }
}

impl TrieNode {
    /// Whether the nodes have the same time, and point to the very same children.
    fn shallow_eq(&self, other: &Self) -> bool {
        let address = |clock: &Clock| clock.0.as_ref().map(Rc::as_ptr);
        self.time == other.time
            && self.children.iter().zip(&other.children).all(|(a, b)| address(a) == address(b))
    }
}
