//! Vector clocks as persistent tries. A copy costs nothing, and a join costs only as much as the
//! two differ, so a clock may have an entry for every lane of a dispatch.

use std::rc::Rc;

/// A time for each key; 0 for most.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

/// A key's digits in base 4, lowest first, are the path to its node.
#[derive(Clone, Default)]
struct Node {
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
        let mut node = Node { time: ours.time.max(theirs.time), children: ours.children.clone() };
        for (a, b) in node.children.iter_mut().zip(&theirs.children) {
            a.join(b);
        }
        // Keeping a node that exists lets later joins stop at it.
        if node.is(theirs) {
            self.clone_from(other);
        } else if !node.is(ours) {
            self.0 = Some(Rc::new(node));
        }
    }
}

impl Node {
    fn is(&self, other: &Self) -> bool {
        let address = |clock: &Clock| clock.0.as_ref().map(Rc::as_ptr);
        self.time == other.time
            && self.children.iter().zip(&other.children).all(|(a, b)| address(a) == address(b))
    }
}
