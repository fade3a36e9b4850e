//! Counts the edges that are *pending* at a point of the tree: a branch before that point has taken
//! them, and their lanes have not yet reached their targets.
//!
//! The builder compares these counts with the number of edges that lead to the next block. If they
//! are equal, every lane here is on its way to that block, which then needs no guard.

/// Where an edge leads, as seen from the innermost loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    /// To a later vertex of the same iteration.
    Forward,
    /// Out of the loop.
    Break,
    /// To the loop's next iteration.
    Continue,
}

/// The edges that are pending at one point.
#[derive(Default)]
pub(super) struct Pending {
    /// How many lead in each [`Direction`].
    counts: [u32; 3],
    /// The numbers of those that have met no test of the label so far, and so need not set it yet.
    untested: smallvec::SmallVec<[u32; 4]>,
}

impl Pending {
    /// So many forward edges at the start of an arm or a loop's body. They are only counted, since
    /// what leads into the arm or the loop decides whether they set the label.
    pub fn arrived(count: u32) -> Self {
        Self { counts: [count, 0, 0], ..Self::default() }
    }

    pub fn count(&self, direction: Direction) -> u32 {
        self.counts[direction as usize]
    }

    pub fn total(&self) -> u32 {
        self.counts.iter().sum()
    }

    pub fn add(&mut self, direction: Direction, edge: usize) {
        self.counts[direction as usize] += 1;
        self.untested.push(edge as u32);
    }

    /// Adds the edges of another path that meets this one.
    pub fn join(&mut self, other: Self) {
        for (count, more) in self.counts.iter_mut().zip(other.counts) {
            *count += more;
        }
        self.untested.extend(other.untested);
    }

    /// Passes a test of the label, which takes away `count` of the edges in one direction. The test
    /// reads the label of every lane here, so all the pending edges are marked in `sets_label`.
    pub fn pass_test(&mut self, direction: Direction, count: u32, sets_label: &mut [bool]) {
        self.counts[direction as usize] -= count;
        for edge in self.untested.drain(..) {
            sets_label[edge as usize] = true;
        }
    }
}
