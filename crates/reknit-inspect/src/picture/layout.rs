//! Places the cards, arrows and frames of a picture. The `dagre` crate does the work: Sugiyama's
//! layered drawing, with nested clusters after Sander. It takes more than linear time, so it gets
//! only pictures of a bounded size, and a bounded time.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{Align, EdgeLabel, LayoutOptions, NodeLabel};

use super::model::{Arrow, ArrowKind, Picture};

/// A picture with more cards or arrows than these is not drawn.
const MOST_CARDS: usize = 200;
const MOST_ARROWS: usize = 320;
/// A picture with no more cards than this is laid out in several ways.
const FEW_CARDS: usize = 32;
/// The sizes above are the usual limit. These stop what is slow within them, and leave room for a
/// busy machine.
const TIME_FOR_ONE: Duration = Duration::from_secs(20);
const TIME_FOR_ALL: Duration = Duration::from_secs(45);
/// The stack for the layout's thread. The library recurses on the size of the graph.
const STACK_BYTES: usize = 64 << 20;
/// The room beside a card for an arrow to itself.
pub const CURL: f64 = 26.0;

/// A position in pixels, with `y` growing downwards.
#[derive(Clone, Copy, Default)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub width: f64,
    pub height: f64,
}

/// A rectangle, with `x` and `y` at its top left corner.
#[derive(Clone, Copy, Default)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// A place for each thing in a [`Picture`], in its order.
pub struct Layout {
    /// The size of the whole.
    pub size: Size,
    pub cards: Vec<Rect>,
    pub frames: Vec<Rect>,
    pub paths: Vec<Path>,
}

/// The course of an arrow.
#[derive(Default)]
pub struct Path {
    /// The points that it passes vertically, from its tail to its head. An arrow from a card to
    /// itself has none.
    pub points: Vec<Point>,
    /// The centre of its label.
    pub label: Point,
}

/// The time that is left for the pictures of one command.
pub struct Budget {
    deadline: Instant,
}

impl Budget {
    pub fn new() -> Self {
        Self { deadline: Instant::now() + TIME_FOR_ALL }
    }
}

/// Lays out a picture whose cards and labels have these sizes, or says why not.
pub fn place(
    picture: &Picture,
    cards: Vec<Size>,
    labels: Vec<Size>,
    budget: &Budget,
) -> Result<Layout, String> {
    let size = format!("{} blocks and {} edges", cards.len(), labels.len());
    if cards.len() > MOST_CARDS || labels.len() > MOST_ARROWS {
        return Err(format!("{size} are too many to draw"));
    }
    let time = budget.deadline.saturating_duration_since(Instant::now()).min(TIME_FOR_ONE);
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

/// Tries each of the library's alignments if the picture is small, and keeps the layout that is
/// narrowest and whose arrows go least far sideways.
fn best(picture: &Picture, sizes: &[Size], labels: &[Size]) -> Layout {
    let cost = |layout: &Layout| {
        let steps = layout.paths.iter().flat_map(|path| path.points.array_windows());
        3.0 * layout.size.width + steps.map(|[a, b]| (a.x - b.x).abs()).sum::<f64>()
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

/// Lays out a picture with one alignment.
fn solve(picture: &Picture, sizes: &[Size], labels: &[Size], align: Option<Align>) -> Layout {
    let mut graph = build_graph(picture, sizes, labels);
    let options =
        LayoutOptions { nodesep: 16.0, edgesep: 14.0, ranksep: 36.0, align, ..<_>::default() };
    dagre::layout(&mut graph, Some(options));
    let mut layout = read_positions(&graph, picture, sizes, labels);
    layout.route(picture);
    layout.fit(labels);
    layout
}

/// The name of a card's node. The library knows nodes by strings.
fn card_name(index: usize) -> String {
    format!("c{index:04}")
}

/// The name of a frame's node, which is the parent of those in the frame.
fn frame_name(index: usize) -> String {
    format!("f{index:04}")
}

/// The picture as the library's graph. Each edge runs from the upper card to the lower one, so the
/// graph has no cycle, and an edge is named by the index of its arrow.
fn build_graph(picture: &Picture, sizes: &[Size], labels: &[Size]) -> Graph<NodeLabel, EdgeLabel> {
    let options = GraphOptions { directed: true, multigraph: true, compound: true };
    let mut graph = Graph::with_options(options);
    for index in 0..picture.frames.len() {
        graph.set_node(frame_name(index), Some(NodeLabel::default()));
    }
    for (index, frame) in picture.frames.iter().enumerate() {
        graph.set_parent(&frame_name(index), frame.parent.map(frame_name).as_deref());
    }
    // An arrow from a card to itself gets no edge, only room beside the card. The room is added on
    // both sides, since the card stands in the middle of its node.
    let mut room = sizes.to_vec();
    for (arrow, label) in picture.arrows.iter().zip(labels) {
        if arrow.from == arrow.to {
            room[arrow.from].width += 2.0 * (CURL + label.width);
        }
    }
    for (index, (card, &Size { width, height })) in picture.cards.iter().zip(&room).enumerate() {
        graph.set_node(card_name(index), Some(NodeLabel { width, height, ..NodeLabel::default() }));
        graph.set_parent(&card_name(index), card.frame.map(frame_name).as_deref());
    }
    let mut arrows_from = vec![0; sizes.len()];
    for arrow in &picture.arrows {
        arrows_from[arrow.from] += 1;
    }
    for (index, (arrow, &Size { width, height })) in picture.arrows.iter().zip(labels).enumerate() {
        if arrow.from == arrow.to {
            continue;
        }
        // The library keeps a heavier edge shorter. `minlen` is the least number of layers it
        // spans.
        let mut weight = if arrow.is_branch && arrow.kind != ArrowKind::Back { 4 } else { 1 };
        let mut minlen = 1;
        // The cases of a large switch are narrower in three layers than in one.
        if arrows_from[arrow.from] > 5 {
            minlen += index as i32 % 3;
            weight *= 2;
        }
        let labelpos = LabelPos::Center;
        let label = EdgeLabel { width, height, weight, minlen, labelpos, ..EdgeLabel::default() };
        let [upper, lower] = ends(arrow).map(card_name);
        graph.set_edge(upper, lower, Some(label), Some(&index.to_string()));
    }
    // These edges are never drawn. They only put one card below another.
    for (upper, lower) in picture.sequels() {
        graph.set_edge(card_name(upper), card_name(lower), Some(EdgeLabel::default()), None);
    }
    graph
}

/// Reads the library's result. The paths still have to be routed, and the whole to be measured.
fn read_positions(
    graph: &Graph<NodeLabel, EdgeLabel>,
    picture: &Picture,
    sizes: &[Size],
    labels: &[Size],
) -> Layout {
    // The library gives the centre of each node. A card keeps its own size, without any room that
    // was added, and a frame has the size that the library found.
    let rect = |name: String, size: Option<Size>| {
        let node = graph.node(&name).cloned().unwrap_or_default();
        let Size { width, height } =
            size.unwrap_or(Size { width: node.width, height: node.height });
        let (x, y) = (node.x.unwrap_or_default(), node.y.unwrap_or_default());
        Rect { x: x - width / 2.0, y: y - height / 2.0, width, height }
    };
    let cards: Vec<_> = (0..sizes.len()).map(|at| rect(card_name(at), Some(sizes[at]))).collect();
    let frames = (0..picture.frames.len()).map(|at| rect(frame_name(at), None)).collect();
    let paths = picture.arrows.iter().zip(labels).enumerate().map(|(index, (arrow, label))| {
        let [upper, lower] = ends(arrow).map(card_name);
        let Some(edge) = graph.edge(&upper, &lower, Some(&index.to_string())) else {
            // The arrow leads from a card to itself, and its label stands beside the curl.
            let Rect { x, y, width, height } = cards[arrow.from];
            let label = Point::new(x + width + CURL + label.width / 2.0, y + height / 2.0);
            return Path { points: Vec::new(), label };
        };
        let points: Vec<_> = edge.points.iter().map(|point| Point::new(point.x, point.y)).collect();
        let label = edge.x.zip(edge.y).map_or(points[0], |(x, y)| Point { x, y });
        Path { points, label }
    });
    Layout { size: Size::default(), paths: paths.collect(), cards, frames }
}
