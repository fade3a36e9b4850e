//! The edges that are under way at a point of the tree: taken, but not yet at their targets.

/// Where an edge leads, as seen from the innermost loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    /// To a later node of the same iteration.
    Forward,
    /// Out of the loop.
    Break,
    /// To the loop's next iteration.
    Continue,
}

#[derive(Default)]
pub(super) struct Flow {
    counts: [u32; 3],
    /// The edges that have met no test of the label so far.
    untested: smallvec::SmallVec<[u32; 4]>,
}

impl Flow {
    /// Edges that have arrived where they lead, and so need no more care.
    pub fn arrived(count: u32) -> Self {
        Self { counts: [count, 0, 0], ..Self::default() }
    }

    pub fn count(&self, way: Way) -> u32 {
        self.counts[way as usize]
    }

    pub fn total(&self) -> u32 {
        self.counts.iter().sum()
    }

    pub fn add(&mut self, way: Way, edge: usize) {
        self.counts[way as usize] += 1;
        self.untested.push(edge as u32);
    }

    pub fn join(&mut self, other: Self) {
        self.counts = std::array::from_fn(|way| self.counts[way] + other.counts[way]);
        self.untested.extend(other.untested);
    }

    /// Passes a test of the label, which takes `count` edges away. All must then set the label.
    pub fn test(&mut self, way: Way, count: u32, sets_label: &mut [bool]) {
        self.counts[way as usize] -= count;
        for edge in self.untested.drain(..) {
            sets_label[edge as usize] = true;
        }
    }
}
