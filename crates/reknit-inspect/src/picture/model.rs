//! The contents of a picture of a function, without any positions.
//!
//! A picture has *cards* for blocks, *arrows* for the edges between them, and *frames* around the
//! cards of a loop or a region. They refer to each other by their indices in the [`Picture`].

use std::collections::BTreeSet;

use reknit_cfg::Block;
use reknit_passes::analysis::uniformity::Level;

/// A function before or after structurization.
#[derive(Clone, Default)]
pub struct Picture {
    /// The cards, in an order in which every arrow but a [`ArrowKind::Back`] leads to a later one.
    pub cards: Vec<Card>,
    pub arrows: Vec<Arrow>,
    pub frames: Vec<Frame>,
}

/// A box for a block of the graph, or for a node of the structurizer's listing.
#[derive(Clone, Default)]
pub struct Card {
    /// The names of its blocks.
    pub title: String,
    /// The parts that it plays in the structure, such as "header" or "merge".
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

/// A line of text in a card.
#[derive(Clone, Default)]
pub struct Row {
    /// Its line's number, if it is from the input.
    pub number: Option<usize>,
    pub text: String,
    pub is_convergent: bool,
}

/// An arrow between two cards.
#[derive(Clone)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub kind: ArrowKind,
    /// Whether lanes can take it. If not, it only names a merge block or a continue target.
    pub is_branch: bool,
    /// When lanes take it, such as `true` or the cases of a switch. It may be empty.
    pub label: String,
}

/// What an arrow means, which decides its colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArrowKind {
    /// An ordinary branch.
    Forward,
    /// A branch to the same card or to an earlier one.
    Back,
    /// From a header to its merge block.
    Merge,
    /// From a loop's header to its continue target.
    Continue,
}

/// A box around the cards of a loop or a region.
#[derive(Clone)]
pub struct Frame {
    pub title: String,
    /// The frame directly around it.
    pub parent: Option<usize>,
}

impl Picture {
    /// This frame and those around it, innermost first.
    pub fn around(&self, frame: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(frame, |&inner| self.frames[inner].parent)
    }

    /// Pairs of cards of which the second should stand below the first. What follows a frame reads
    /// best below it, not beside it. So if an arrow leaves a frame for a later card, that card is
    /// paired with the frame's last.
    pub fn sequels(&self) -> BTreeSet<(usize, usize)> {
        // The last card in each frame.
        let mut last = vec![0; self.frames.len()];
        for (index, card) in self.cards.iter().enumerate() {
            for frame in self.around(card.frame) {
                last[frame] = index;
            }
        }
        let mut pairs = BTreeSet::new();
        for arrow in &self.arrows {
            // Of the frames that end before the arrow's target, the outermost counts. If the arrow
            // starts at its last card, the arrow alone puts the target below it.
            let lasts = self.around(self.cards[arrow.from].frame).map(|frame| last[frame]);
            if let Some(upper) = lasts.take_while(|&last| last < arrow.to).last()
                && upper != arrow.from
            {
                pairs.insert((upper, arrow.to));
            }
        }
        pairs
    }
}
