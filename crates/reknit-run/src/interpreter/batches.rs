//! Keeps lanes in step, so that picking a micro-operation is paid for once and not by each lane.
//!
//! A *batch* is some lanes of a subgroup that are about to run the same micro-operation. A branch may split it. The
//! batch with the least `pc` goes first, and stops when it gets to another, so the parts mostly join again where their
//! paths do.
//!
//! This is for speed alone. It has no say in which lanes run a convergent operation together, and it changes no result:
//! up to its next atomic operation, no lane can tell how far another has come without a data race.

use super::machine::Cursor;
use super::registers::LaneId;

/// The batch that is running.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// Its lanes, in rising order.
    pub ids: &'a [LaneId],
    /// The `local_index()` of the subgroup's first lane.
    pub first_lane: u32,
    pub pc: usize,
}

impl Batch<'_> {
    #[inline]
    pub fn cursor(self, id: LaneId) -> Cursor {
        Cursor { lane: self.first_lane + id as u32, id, pc: self.pc }
    }
}

struct WaitingBatch {
    pc: usize,
    /// A bit for each `lane_id()`.
    lanes: u128,
}

/// The batches of a subgroup that are waiting for their turn.
#[derive(Default)]
pub struct Batches {
    /// The one with the least `pc` is last.
    sorted: Vec<WaitingBatch>,
}

impl Batches {
    /// Adds lanes that are to go on at `pc`.
    pub fn add(&mut self, pc: usize, ids: &[LaneId]) {
        let lanes = ids.iter().fold(0, |lanes, id| lanes | 1 << id);
        match self.sorted.binary_search_by(|batch| pc.cmp(&batch.pc)) {
            Ok(same) => self.sorted[same].lanes |= lanes,
            Err(place) => self.sorted.insert(place, WaitingBatch { pc, lanes }),
        }
    }

    pub fn least_pc(&self) -> Option<usize> {
        self.sorted.last().map(|batch| batch.pc)
    }

    /// Removes the batch whose turn it is. It gives its `pc`, and overwrites `ids` with its lanes, in rising order.
    pub fn take_next(&mut self, ids: &mut Vec<LaneId>) -> Option<usize> {
        let WaitingBatch { pc, mut lanes } = self.sorted.pop()?;
        ids.clear();
        while lanes != 0 {
            ids.push(lanes.trailing_zeros() as LaneId);
            lanes &= lanes - 1;
        }
        Some(pc)
    }

    /// Sends each lane of the running batch to the `pc` that `target` gives for it. If they all go to one, that is
    /// the result, and the batch runs on. Otherwise its parts are added.
    #[inline]
    pub fn send(
        &mut self,
        ids: &[LaneId],
        mut target: impl FnMut(LaneId) -> usize,
    ) -> Option<usize> {
        let mut pc = target(ids[0]);
        // The lanes from here up to the present one go to `pc`.
        let mut start = 0;
        for (nth, &id) in ids.iter().enumerate().skip(1) {
            let own = target(id);
            if own != pc {
                self.add(pc, &ids[start..nth]);
                (pc, start) = (own, nth);
            }
        }
        if start == 0 {
            return Some(pc);
        }
        self.add(pc, &ids[start..]);
        None
    }
}
