//! What a picture of a function holds: cards for blocks, arrows between them, and frames around
//! them. It says nothing of where they stand.

use std::collections::BTreeSet;

use reknit_cfg::Block;
use reknit_passes::analysis::uniformity::Level;

#[derive(Clone, Default)]
pub struct Picture {
    /// Only a [`Route::Back`] leads to a card that is not later in this list.
    pub cards: Vec<Card>,
    pub arrows: Vec<Arrow>,
    pub frames: Vec<Frame>,
}

#[derive(Clone, Default)]
pub struct Card {
    pub title: String,
    /// The parts that it plays in the structure.
    pub roles: Vec<&'static str>,
    pub rows: Vec<Row>,
    /// The blocks that run in it; none if the structurizer added it.
    pub blocks: Vec<Block>,
    /// The innermost frame around it.
    pub frame: Option<usize>,
    /// The lanes that take the same arrow from it.
    pub branch: Option<Level>,
    pub is_convergent: bool,
    /// Whether it branches on the structurizer's label.
    pub is_guard: bool,
}

#[derive(Clone, Default)]
pub struct Row {
    /// Its line's number, if it is from the input.
    pub number: Option<usize>,
    pub text: String,
    pub is_convergent: bool,
}

#[derive(Clone)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub route: Route,
    /// Whether lanes can take it. If not, it only names a merge block or a continue target.
    pub is_branch: bool,
    pub label: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Forward,
    Back,
    /// From a header to its merge block.
    Merge,
    /// From a loop's header to its continue target.
    Continue,
}

#[derive(Clone)]
pub struct Frame {
    pub title: String,
    pub parent: Option<usize>,
}

impl Picture {
    /// This frame and those around it, innermost first.
    pub fn around(&self, frame: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(frame, |&inner| self.frames[inner].parent)
    }

    /// The last card of each frame, with each later card that an arrow leaves the frame for.
    /// These read best below the frame, not beside it.
    pub fn sequels(&self) -> BTreeSet<(usize, usize)> {
        let mut last = vec![0; self.frames.len()];
        for (index, card) in self.cards.iter().enumerate() {
            for frame in self.around(card.frame) {
                last[frame] = index;
            }
        }
        let leaving = self.arrows.iter().filter_map(|arrow| {
            let lasts = self.around(self.cards[arrow.from].frame).map(|frame| last[frame]);
            let upper = lasts.take_while(|&last| last < arrow.to).last()?;
            (upper != arrow.from).then_some((upper, arrow.to))
        });
        leaving.collect()
    }
}
