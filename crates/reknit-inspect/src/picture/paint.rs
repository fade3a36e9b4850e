//! Makes the two pictures of a function: its graph with its regions, and the structurizer's
//! listing with its loops, merge blocks and continue targets.

use std::collections::BTreeMap;

use reknit_cfg::{Block, Construct, Exit, Listing, Loop, Node, Test};

use super::model::{Arrow, ArrowKind, Card, Frame, Picture, Row};
use crate::subject::{Flow, Subject, cut, printable};
use crate::text::forest;

/// The characters in a row of a card.
const COLUMNS: usize = 38;
/// A block with more lines than this is shortened, and so is a list of values for the label.
const ROWS: usize = 6;
/// The characters in the label of an arrow.
const LABEL_COLUMNS: usize = 16;

/// The captions of what [`both`] gives.
pub const CAPTIONS: [&str; 2] = ["Before structurization", "After structurization"];

/// The function before and after structurization.
pub fn both(subject: &Subject, flow: &Flow) -> [Picture; 2] {
    let mut sharers = BTreeMap::new();
    for part in flow.cfg.order().iter().flat_map(|&block| &flow[block].parts) {
        *sharers.entry(part.line).or_default() += 1;
    }
    let painter = Painter { subject, flow, sharers };
    [painter.before(), painter.after()]
}

impl Picture {
    /// Adds an arrow that lanes can take.
    fn branch(&mut self, from: usize, to: usize, label: &str) {
        let kind = if to <= from { ArrowKind::Back } else { ArrowKind::Forward };
        let label = cut(label, LABEL_COLUMNS);
        self.arrows.push(Arrow { from, to, kind, is_branch: true, label });
    }

    /// Shows that `to` is the merge block or the continue target of the header `from`, whose arrows
    /// must be the last that were added. A branch between the two is recoloured, or else an arrow
    /// is added that no lane takes.
    fn mark_target(&mut self, from: usize, to: Node, kind: ArrowKind, role: &'static str) {
        let to = to.index();
        self.cards[to].roles.insert(0, role);
        let mut own = self.arrows.iter_mut().rev().take_while(|arrow| arrow.from == from);
        match own.find(|arrow| arrow.to == to) {
            Some(arrow) => arrow.kind = kind,
            None => self.arrows.push(Arrow { from, to, kind, is_branch: false, label: "".into() }),
        }
    }
}

impl Row {
    /// A row that is no line of the input.
    fn added(text: String) -> Self {
        Self { text: cut(&text, COLUMNS), ..Self::default() }
    }
}

/// What is needed to make either picture of a function.
struct Painter<'a> {
    subject: &'a Subject,
    flow: &'a Flow,
    /// How many blocks have a share of each line.
    sharers: BTreeMap<usize, usize>,
}

/// A loop of the listing whose header has been passed, and whose merge block has not.
struct OpenLoop {
    frame: usize,
    merge: Node,
}

impl Painter<'_> {
    /// A card for each reachable block, in reverse postorder, and a frame for each region.
    fn before(&self) -> Picture {
        let Flow { cfg, regions, .. } = self.flow;
        let frames = regions.iter().map(|id| Frame {
            title: forest::title(regions, id, "region"),
            parent: regions.parent(id).map(Loop::index),
        });
        let mut picture = Picture { frames: frames.collect(), ..Picture::default() };
        for (from, &block) in cfg.order().iter().enumerate() {
            let mut card = self.card(&[block], |_| Vec::new());
            card.frame = regions.innermost(block).map(Loop::index);
            card.branch = self.flow[block].branch;
            if cfg.successors(block).is_empty() {
                card.roles.push("exit");
            }
            picture.cards.push(card);
            for &target in cfg.successors(block) {
                picture.branch(from, cfg.rank(target) as usize, self.edge_label(block, target));
            }
        }
        picture
    }

    /// A card for each node of the listing, and a frame for each loop.
    fn after(&self) -> Picture {
        let Flow { cfg, tree, idle_exits, .. } = self.flow;
        let listing = Listing::with_idle_exits(cfg, tree, |header, _| idle_exits.contains(&header));
        let cards = listing.nodes().map(|(node, _)| self.node(&listing, node)).collect();
        let mut picture = Picture { cards, ..Picture::default() };
        // A loop is the range of nodes from its header up to its merge block.
        let mut open: Vec<OpenLoop> = Vec::new();
        for (node, data) in listing.nodes() {
            let from = node.index();
            for (target, label) in data.targets.iter().zip(self.exit_labels(&data.exit)) {
                picture.branch(from, target.index(), &label);
            }
            open.pop_if(|innermost| innermost.merge == node);
            if let Some(Construct::Selection { merge } | Construct::Loop { merge, .. }) =
                data.construct
            {
                picture.mark_target(from, merge, ArrowKind::Merge, "merge");
            }
            if let Some(Construct::Loop { merge, latch, .. }) = data.construct {
                picture.mark_target(from, latch, ArrowKind::Continue, "continue");
                picture.cards[from].roles.insert(0, "header");
                let parent = open.last().map(|innermost| innermost.frame);
                open.push(OpenLoop { frame: picture.frames.len(), merge });
                picture.frames.push(Frame { title: "loop".into(), parent });
            }
            picture.cards[from].frame = open.last().map(|innermost| innermost.frame);
        }
        picture
    }

    /// The card for a node of the listing.
    fn node(&self, listing: &Listing, node: Node) -> Card {
        let mut card = self.card(listing.blocks(node), |block| self.label_rows(listing, block));
        let test = match &listing[node].exit {
            Exit::If(test) => Some(*test),
            Exit::Switch(tests) => tests.first().copied(),
            Exit::Jump => None,
            Exit::Idle => {
                card.roles.push("idle exit");
                None
            }
            Exit::Leave(_) => {
                card.roles.push("exit");
                None
            }
            Exit::Unreachable => {
                card.roles.push("unreachable");
                None
            }
        };
        match test {
            Some(Test::Takes(block, _)) => {
                card.branch = self.flow[*block].branch;
                if card.blocks.is_empty() {
                    card.roles.push("branch");
                }
            }
            Some(Test::Label(_)) => {
                card.is_guard = true;
                card.roles.push("guard");
            }
            None => {}
        }
        card
    }

    /// The rows that show which values a block gives to the structurizer's label.
    fn label_rows(&self, listing: &Listing, block: Block) -> Vec<Row> {
        let labels = listing.labels(block);
        let mut rows = Vec::new();
        for &(target, value) in labels.iter().take(ROWS) {
            rows.push(Row::added(match self.edge_label(block, target) {
                "" => format!("label = {value}"),
                case => format!("label = {value} if {case}"),
            }));
        }
        if labels.len() > ROWS {
            rows.push(Row::added("…".into()));
        }
        rows
    }

    /// The card for blocks that run in sequence, each followed by the rows that `more` gives.
    fn card(&self, blocks: &[Block], more: impl Fn(Block) -> Vec<Row>) -> Card {
        Card {
            title: cut(&printable(&self.flow.names(blocks.iter().copied()).join(" ")), COLUMNS),
            rows: blocks.iter().flat_map(|&block| self.rows(block).chain(more(block))).collect(),
            blocks: blocks.into(),
            is_convergent: blocks.iter().any(|&block| self.flow.cfg.is_convergent(block)),
            ..Card::default()
        }
    }

    /// The rows for a block's lines. Of a long block they are the first three, the convergent ones
    /// and the last two, with an ellipsis for each gap.
    fn rows(&self, block: Block) -> impl Iterator<Item = Row> {
        let parts = &self.flow[block].parts;
        let is_shown = move |index: usize| {
            parts.len() <= ROWS
                || index < ROWS - 3
                || index + 2 >= parts.len()
                || parts[index].is_convergent
        };
        parts.iter().enumerate().filter_map(move |(index, part)| {
            if !is_shown(index) {
                return is_shown(index - 1).then(|| Row::added("…".into()));
            }
            let line = &self.subject.lines[part.line];
            // A line that several blocks have a share of is shown only in part.
            let is_shared = self.sharers[&part.line] > 1;
            let share = if is_shared { line.text.get(part.bytes.clone()) } else { None };
            let text = printable(&cut(share.unwrap_or(&line.text).trim(), COLUMNS));
            Some(Row { number: Some(line.number), text, is_convergent: part.is_convergent })
        })
    }

    /// When a block takes the edge to `target`; empty if it has no other.
    fn edge_label(&self, block: Block, target: Block) -> &str {
        self.flow[block].labels.get(&target).map_or("", String::as_str)
    }

    /// The text for the arrow to each target of a node, in the order of the targets.
    fn exit_labels(&self, exit: &Exit) -> Vec<String> {
        let holds = |test: &Test| match test {
            Test::Takes(block, targets) => {
                targets.iter().map(|&to| self.edge_label(*block, to)).collect::<Vec<_>>().join(", ")
            }
            Test::Label(_) => test.to_string(),
        };
        match exit {
            Exit::If(test) => {
                let yes = holds(test);
                let no = match yes.as_str() {
                    "true" => "false",
                    "false" => "true",
                    _ => "else",
                };
                vec![yes, no.into()]
            }
            Exit::Switch(tests) => {
                ["else".into()].into_iter().chain(tests.iter().map(|test| holds(test))).collect()
            }
            Exit::Idle => vec!["never".into(), String::new()],
            Exit::Jump | Exit::Leave(_) | Exit::Unreachable => vec![String::new()],
        }
    }
}
