//! Places the cards, arrows and frames of a picture. The `dagre` crate does the work: Sugiyama's
//! layered drawing, with nested clusters after Sander. It takes more than linear time, so it gets
//! only pictures of a bounded size, and a bounded time.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{Align, EdgeLabel, LayoutOptions, NodeLabel};

use super::model::{Arrow, Picture, Route};

const MOST_CARDS: usize = 200;
const MOST_ARROWS: usize = 320;
/// A picture with no more cards than this is laid out in several ways.
const FEW_CARDS: usize = 32;
/// The sizes above are the usual limit. These stop what is slow within them, and leave room for a
/// busy machine.
const TIME_FOR_ONE: Duration = Duration::from_secs(20);
const TIME_FOR_ALL: Duration = Duration::from_secs(45);
/// The library recurses on the size of the graph.
const STACK_BYTES: usize = 64 << 20;
/// The room beside a card for an arrow to itself.
pub const CURL: f64 = 26.0;

pub type Point = (f64, f64);

#[derive(Clone, Copy, Default)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// A place for each thing in a [`Picture`], in its order.
pub struct Layout {
    pub size: Point,
    pub cards: Vec<Rect>,
    pub frames: Vec<Rect>,
    pub paths: Vec<Path>,
}

#[derive(Default)]
pub struct Path {
    /// Where the arrow runs vertically, from its tail to its head. None, if it ends at its start.
    pub points: Vec<Point>,
    pub label: Point,
}

/// The time that is left for the pictures of one command.
pub struct Budget(Instant);

impl Budget {
    pub fn new() -> Self {
        Self(Instant::now() + TIME_FOR_ALL)
    }
}

/// Lays out a picture whose cards and labels have these sizes, or says why not.
pub fn place(
    picture: &Picture,
    cards: Vec<Point>,
    labels: Vec<Point>,
    budget: &Budget,
) -> Result<Layout, String> {
    let size = format!("{} blocks and {} edges", cards.len(), labels.len());
    if cards.len() > MOST_CARDS || labels.len() > MOST_ARROWS {
        return Err(format!("{size} are too many to draw"));
    }
    let time = budget.0.saturating_duration_since(Instant::now()).min(TIME_FOR_ONE);
    if time.is_zero() {
        return Err("the other functions took all the time for drawing".into());
    }
    let (sender, receiver) = mpsc::channel();
    let picture = picture.clone();
    // A thread that is late is left behind, and ends with the command.
    let work = move || _ = sender.send(best(&picture, &cards, &labels));
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(|why| why.to_string())?;
    receiver.recv_timeout(time).map_err(|why| match why {
        RecvTimeoutError::Timeout => format!("{size} take too long to draw"),
        RecvTimeoutError::Disconnected => "the layout library failed".into(),
    })
}

/// The arrow's cards, the upper one first.
pub fn ends(arrow: &Arrow) -> [usize; 2] {
    [arrow.from.min(arrow.to), arrow.from.max(arrow.to)]
}

/// The layout that is narrowest, and whose arrows go least far sideways.
fn best(picture: &Picture, sizes: &[Point], labels: &[Point]) -> Layout {
    let cost = |layout: &Layout| {
        let steps = layout.paths.iter().flat_map(|path| path.points.array_windows());
        3.0 * layout.size.0 + steps.map(|[a, b]| (a.0 - b.0).abs()).sum::<f64>()
    };
    let mut best = solve(picture, sizes, labels, None);
    if sizes.len() <= FEW_CARDS {
        for align in [Align::UL, Align::UR, Align::DL, Align::DR] {
            let other = solve(picture, sizes, labels, Some(align));
            if cost(&other) < cost(&best) {
                best = other;
            }
        }
    }
    best
}

fn solve(picture: &Picture, sizes: &[Point], labels: &[Point], align: Option<Align>) -> Layout {
    let options = GraphOptions { directed: true, multigraph: true, compound: true };
    let mut graph = Graph::<NodeLabel, EdgeLabel>::with_options(options);
    let [card, frame] = ['c', 'f'].map(|kind| move |index: usize| format!("{kind}{index:04}"));
    for index in 0..picture.frames.len() {
        graph.set_node(frame(index), Some(NodeLabel::default()));
    }
    for (index, data) in picture.frames.iter().enumerate() {
        graph.set_parent(&frame(index), data.parent.map(frame).as_deref());
    }
    let mut room = sizes.to_vec();
    for (arrow, label) in picture.arrows.iter().zip(labels).filter(|(a, _)| a.from == a.to) {
        room[arrow.from].0 += 2.0 * (CURL + label.0);
    }
    for (index, (data, &(width, height))) in picture.cards.iter().zip(&room).enumerate() {
        graph.set_node(card(index), Some(NodeLabel { width, height, ..NodeLabel::default() }));
        graph.set_parent(&card(index), data.frame.map(frame).as_deref());
    }
    let mut fans = vec![0; sizes.len()];
    for arrow in &picture.arrows {
        fans[arrow.from] += 1;
    }
    for (index, (arrow, &(width, height))) in picture.arrows.iter().zip(labels).enumerate() {
        let [upper, lower] = ends(arrow).map(card);
        let weight = if arrow.is_branch && arrow.route != Route::Back { 4 } else { 1 };
        // The cases of a large switch are narrower in three layers than in one.
        let is_case = fans[arrow.from] > 5;
        let (minlen, weight) =
            if is_case { (1 + index as i32 % 3, 2 * weight) } else { (1, weight) };
        let labelpos = LabelPos::Center;
        let label = EdgeLabel { width, height, weight, minlen, labelpos, ..EdgeLabel::default() };
        if upper != lower {
            graph.set_edge(upper, lower, Some(label), Some(&index.to_string()));
        }
    }
    for (upper, lower) in picture.sequels() {
        graph.set_edge(card(upper), card(lower), Some(EdgeLabel::default()), None);
    }
    let options =
        LayoutOptions { nodesep: 16.0, edgesep: 14.0, ranksep: 36.0, align, ..<_>::default() };
    dagre::layout(&mut graph, Some(options));

    let rect = |name: String, size: Option<Point>| {
        let node = graph.node(&name).cloned().unwrap_or_default();
        let (width, height) = size.unwrap_or((node.width, node.height));
        let (x, y) = (node.x.unwrap_or_default(), node.y.unwrap_or_default());
        Rect { x: x - width / 2.0, y: y - height / 2.0, width, height }
    };
    let cards: Vec<_> = (0..sizes.len()).map(|at| rect(card(at), Some(sizes[at]))).collect();
    let frames = (0..picture.frames.len()).map(|at| rect(frame(at), None)).collect();
    let paths = picture.arrows.iter().zip(labels).enumerate().map(|(index, (arrow, label))| {
        let [upper, lower] = ends(arrow).map(card);
        let Some(edge) = graph.edge(&upper, &lower, Some(&index.to_string())) else {
            let Rect { x, y, width, height } = cards[arrow.from];
            let label = (x + width + CURL + label.0 / 2.0, y + height / 2.0);
            return Path { points: Vec::new(), label };
        };
        let points: Vec<_> = edge.points.iter().map(|point| (point.x, point.y)).collect();
        Path { label: edge.x.zip(edge.y).unwrap_or(points[0]), points }
    });
    let mut layout = Layout { size: (0.0, 0.0), paths: paths.collect(), cards, frames };
    layout.route(picture);
    layout.fit(labels);
    layout
}
