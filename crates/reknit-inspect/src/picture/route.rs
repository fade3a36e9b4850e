//! Finishes a layout: leads the arrows past the cards, and trims the margins.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::{Layout, Point, Rect, ends};
use super::model::{Picture, Route};

const MARGIN: f64 = 10.0;

impl Layout {
    /// Gives each arrow its own place on the bottom of one card and the top of the other, and
    /// makes it pass each layer of cards vertically, so that it crosses none.
    pub fn route(&mut self, picture: &Picture) {
        let key = |y: f64| y.round() as i64;
        let middle = |card: &Rect| card.y + card.height / 2.0;
        let mut layers = BTreeMap::new();
        for card in &self.cards {
            let reach = layers.entry(key(middle(card))).or_insert(0.0);
            *reach = f64::max(*reach, card.height / 2.0);
        }
        let labelled = picture.arrows.iter().zip(&self.paths).filter(|(a, _)| !a.label.is_empty());
        let labelled: BTreeSet<_> = labelled.map(|(_, path)| key(path.label.1)).collect();
        // For the bottom and the top of each card: its arrows, and the x that each heads for.
        let mut sides = vec![[Vec::new(), Vec::new()]; self.cards.len()];
        for (index, (arrow, path)) in picture.arrows.iter().zip(&mut self.paths).enumerate() {
            let [_, between @ .., _] = &path.points[..] else { continue };
            let [upper, lower] = ends(arrow);
            let frame = |card: usize| picture.cards[card].frame;
            let is_plain = frame(upper) == frame(lower);
            let mut points = Vec::new();
            for &(x, y) in between {
                match layers.get(&key(y)) {
                    Some(reach) => points.extend([(x, y - reach), (x, y + reach)]),
                    // Between layers it curves freely, unless a label or a frame is near.
                    None if is_plain && !labelled.contains(&key(y)) => {}
                    None => points.push((x, y)),
                }
            }
            sides[upper][0].push((between.first().map_or(0.0, |point| point.0), index));
            sides[lower][1].push((between.last().map_or(0.0, |point| point.0), index));
            path.points = points;
        }
        for (card, sides) in self.cards.iter().zip(sides) {
            let (y, reach) = (middle(card), layers[&key(middle(card))]);
            for (is_top, mut side) in [false, true].into_iter().zip(sides) {
                side.sort_by(|a, b| a.0.total_cmp(&b.0));
                let wishes: Vec<_> = side.iter().map(|each| each.0).collect();
                for (x, (_, index)) in ports(card, &wishes).into_iter().zip(side) {
                    let points = &mut self.paths[index].points;
                    match is_top {
                        true => points.extend([(x, y - reach), (x, card.y)]),
                        false => {
                            _ = points.splice(..0, [(x, card.y + card.height), (x, y + reach)])
                        }
                    }
                }
            }
        }
        for (arrow, path) in picture.arrows.iter().zip(&mut self.paths) {
            path.points.dedup_by(|a, b| a.0 == b.0 && key(a.1) == key(b.1));
            if arrow.route == Route::Back {
                path.points.reverse();
            }
        }
    }

    /// Moves everything to the origin, and measures it.
    pub fn fit(&mut self, labels: &[Point]) {
        let rects = self.cards.iter().chain(&self.frames);
        let corners = rects.flat_map(|r| [(r.x, r.y), (r.x + r.width, r.y + r.height)]);
        let on_paths = self.paths.iter().zip(labels).flat_map(|(path, size)| {
            let sides = [-0.5, 0.5].map(|side| (path.label.0 + side * size.0, path.label.1));
            path.points.iter().copied().chain(sides)
        });
        let (mut least, mut most) = ((f64::MAX, f64::MAX), (f64::MIN, f64::MIN));
        for (x, y) in corners.chain(on_paths) {
            least = (least.0.min(x - MARGIN), least.1.min(y - MARGIN));
            most = (most.0.max(x + MARGIN), most.1.max(y + MARGIN));
        }
        for rect in self.cards.iter_mut().chain(&mut self.frames) {
            (rect.x, rect.y) = (rect.x - least.0, rect.y - least.1);
        }
        for path in &mut self.paths {
            for point in path.points.iter_mut().chain([&mut path.label]) {
                *point = (point.0 - least.0, point.1 - least.1);
            }
        }
        self.size = (most.0 - least.0, most.1 - least.1);
    }
}

/// Places on a side of a card that keep apart, each as near as it can be to its sorted wish.
fn ports(card: &Rect, wishes: &[f64]) -> Vec<f64> {
    let count = wishes.len() as f64;
    let gap = f64::min(14.0, card.width / (count + 1.0));
    let mut last = card.x;
    let place = |(&wish, index): (&f64, u32)| {
        last = wish.max(last + gap).min(card.x + card.width - gap * (count - f64::from(index)));
        last
    };
    wishes.iter().zip(0..).map(place).collect()
}
