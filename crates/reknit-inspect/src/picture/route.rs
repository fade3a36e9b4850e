//! Finishes a layout: leads the arrows past the cards, and trims the margins.
//!
//! The layout library puts the cards in horizontal *layers*, and gives an arrow a point in the
//! middle of each layer that it passes. A line straight through those points could cut across a
//! tall card. So each arrow is made to run vertically through the whole height of a layer, and to
//! move sideways only between layers. It also gets a *port* of its own on each of its two cards.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::{Layout, Point, Rect, Size, ends};
use super::model::{ArrowKind, Picture};

/// The space that is left around a picture.
const MARGIN: f64 = 10.0;

/// For the middle of each layer, as a [`pixel_row`], half the height of its tallest card.
type Layers = BTreeMap<i64, f64>;

/// The ends of arrows that meet one card.
#[derive(Clone, Default)]
struct CardEnds {
    top: Vec<ArrowEnd>,
    bottom: Vec<ArrowEnd>,
}

/// One end of an arrow, which needs a port.
#[derive(Clone, Copy)]
struct ArrowEnd {
    /// The index of the arrow.
    arrow: usize,
    /// Where its port should be: in line with the nearest point of its path.
    x: f64,
}

/// Rounds a height, so that it can be compared and be a key.
fn pixel_row(y: f64) -> i64 {
    y.round() as i64
}

fn middle(card: &Rect) -> f64 {
    card.y + card.height / 2.0
}

impl Layout {
    /// Gives each arrow its own place on the bottom of one card and the top of the other, and
    /// makes it pass each layer of cards vertically, so that it crosses none.
    pub fn route(&mut self, picture: &Picture) {
        let mut layers = Layers::new();
        for card in &self.cards {
            let reach = layers.entry(pixel_row(middle(card))).or_insert(0.0);
            *reach = f64::max(*reach, card.height / 2.0);
        }
        let card_ends = self.pass_layers(picture, &layers);
        self.attach_to_cards(card_ends, &layers);
        for (arrow, path) in picture.arrows.iter().zip(&mut self.paths) {
            path.points.dedup_by(|a, b| a.x == b.x && pixel_row(a.y) == pixel_row(b.y));
            // Up to here, every path runs from its upper card to its lower one.
            if arrow.kind == ArrowKind::Back {
                path.points.reverse();
            }
        }
    }

    /// Replaces each path with the points that it needs between its two cards, and returns the ends
    /// that each card must find ports for.
    fn pass_layers(&mut self, picture: &Picture, layers: &Layers) -> Vec<CardEnds> {
        let mut rows_with_labels = BTreeSet::new();
        for (arrow, path) in picture.arrows.iter().zip(&self.paths) {
            if !arrow.label.is_empty() {
                rows_with_labels.insert(pixel_row(path.label.y));
            }
        }
        let mut card_ends = vec![CardEnds::default(); self.cards.len()];
        for (index, (arrow, path)) in picture.arrows.iter().zip(&mut self.paths).enumerate() {
            // The library's first and last points, on the cards, give way to the ports.
            let [_, between @ .., _] = &path.points[..] else { continue };
            let [upper, lower] = ends(arrow);
            let stays_in_frame = picture.cards[upper].frame == picture.cards[lower].frame;
            let mut points = Vec::new();
            for &Point { x, y } in between {
                match layers.get(&pixel_row(y)) {
                    Some(reach) => {
                        points.extend([Point::new(x, y - reach), Point::new(x, y + reach)]);
                    }
                    // Between layers it curves freely, unless a label or a frame is near.
                    None if stays_in_frame && !rows_with_labels.contains(&pixel_row(y)) => {}
                    None => points.push(Point { x, y }),
                }
            }
            let first_x = between.first().map_or(0.0, |point| point.x);
            let last_x = between.last().map_or(0.0, |point| point.x);
            card_ends[upper].bottom.push(ArrowEnd { arrow: index, x: first_x });
            card_ends[lower].top.push(ArrowEnd { arrow: index, x: last_x });
            path.points = points;
        }
        card_ends
    }

    /// Extends each path to its two ports. From a port it runs vertically to the edge of the layer.
    fn attach_to_cards(&mut self, card_ends: Vec<CardEnds>, layers: &Layers) {
        for (card, CardEnds { mut top, mut bottom }) in self.cards.iter().zip(card_ends) {
            let y = middle(card);
            let reach = layers[&pixel_row(y)];
            spread_ports(card, &mut bottom);
            for ArrowEnd { arrow, x } in bottom {
                let start = [Point::new(x, card.y + card.height), Point::new(x, y + reach)];
                self.paths[arrow].points.splice(..0, start);
            }
            spread_ports(card, &mut top);
            for ArrowEnd { arrow, x } in top {
                self.paths[arrow].points.extend([Point::new(x, y - reach), Point::new(x, card.y)]);
            }
        }
    }

    /// Moves everything to the origin, and measures it. `labels` are the sizes of the arrows'
    /// labels.
    pub fn fit(&mut self, labels: &[Size]) {
        let mut least = Point::new(f64::MAX, f64::MAX);
        let mut most = Point::new(f64::MIN, f64::MIN);
        let mut include = |x: f64, y: f64| {
            least = Point::new(least.x.min(x - MARGIN), least.y.min(y - MARGIN));
            most = Point::new(most.x.max(x + MARGIN), most.y.max(y + MARGIN));
        };
        for rect in self.cards.iter().chain(&self.frames) {
            include(rect.x, rect.y);
            include(rect.x + rect.width, rect.y + rect.height);
        }
        for (path, label) in self.paths.iter().zip(labels) {
            for point in &path.points {
                include(point.x, point.y);
            }
            include(path.label.x - label.width / 2.0, path.label.y);
            include(path.label.x + label.width / 2.0, path.label.y);
        }
        for rect in self.cards.iter_mut().chain(&mut self.frames) {
            rect.x -= least.x;
            rect.y -= least.y;
        }
        for path in &mut self.paths {
            for point in path.points.iter_mut().chain([&mut path.label]) {
                point.x -= least.x;
                point.y -= least.y;
            }
        }
        self.size = Size { width: most.x - least.x, height: most.y - least.y };
    }
}

/// Sorts the ends on one side of a card from left to right, and moves them as far as they must to
/// lie on the card and to keep apart.
fn spread_ports(card: &Rect, ends: &mut [ArrowEnd]) {
    ends.sort_by(|a, b| a.x.total_cmp(&b.x));
    let count = ends.len() as f64;
    let gap = f64::min(14.0, card.width / (count + 1.0));
    let mut previous = card.x;
    for (index, end) in ends.iter_mut().enumerate() {
        // The ends that follow need room too.
        let rightmost = card.x + card.width - gap * (count - index as f64);
        end.x = end.x.max(previous + gap).min(rightmost);
        previous = end.x;
    }
}
