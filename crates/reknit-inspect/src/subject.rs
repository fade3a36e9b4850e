//! What the views show: a text, and functions whose blocks point into it. Nothing here depends on
//! the language that they came from.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use reknit_cfg::{Block, Cfg, Regions, Structured};
use reknit_passes::analysis::uniformity::Level;

/// An input, described.
pub struct Subject {
    pub(crate) name: String,
    pub(crate) lines: Vec<Line>,
    pub(crate) functions: Vec<Flow>,
}

/// A line of the input's text.
pub struct Line {
    /// Its number in its file.
    pub number: usize,
    pub text: String,
}

/// A function's control flow.
pub struct Flow {
    pub name: String,
    pub cfg: Cfg,
    pub regions: Regions,
    pub tree: Structured,
    /// The headers of the loops that begin with an exit that no lane takes, for a driver's sake.
    pub idle_exits: BTreeSet<Block>,
    /// One for each block, by its number.
    pub blocks: Vec<Facts>,
}

/// What is known of a block.
#[derive(Default)]
pub struct Facts {
    pub name: String,
    /// Where the loop or label that begins here is written.
    pub place: Option<String>,
    /// The lines that it came from, in the order of the text.
    pub parts: Vec<Part>,
    /// The lanes that reach it together.
    pub control: Option<Level>,
    /// The lanes that take the same edge from it, if it has several.
    pub branch: Option<Level>,
    /// When it takes the edge to each target: `true`, `false`, or the cases of a switch.
    pub labels: BTreeMap<Block, String>,
    /// Its instructions, unless the lines are those.
    pub code: String,
}

/// A block's share of one line.
#[derive(Default)]
pub struct Part {
    /// An index into [`Subject::lines`].
    pub line: usize,
    /// Where the share lies in the line.
    pub bytes: Range<usize>,
    /// The lanes that agree on the last value that it computes or stores.
    pub value: Option<Level>,
    /// Whether the block's branch is written here.
    pub has_branch: bool,
    pub is_convergent: bool,
}

impl Subject {
    /// Shows each function under its name.
    pub(crate) fn each_function(&self, show: impl Fn(&Flow) -> String) -> String {
        let shown = self.functions.iter().map(|flow| {
            let lines: String = show(flow).lines().flat_map(|line| ["    ", line, "\n"]).collect();
            format!("fn {}\n{lines}", printable(&flow.name))
        });
        shown.collect::<Vec<_>>().join("\n")
    }
}

impl Flow {
    pub fn names(&self, blocks: impl IntoIterator<Item = Block>) -> Vec<String> {
        blocks.into_iter().map(|block| self[block].name.clone()).collect()
    }
}

impl std::ops::Index<Block> for Flow {
    type Output = Facts;

    fn index(&self, block: Block) -> &Facts {
        &self.blocks[block.index()]
    }
}

/// Text that cannot act on a terminal or end a line, and that XML allows.
pub fn printable(text: &str) -> String {
    let is_bad = |c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    text.replace('\t', "    ").replace(is_bad, "\u{FFFD}")
}

/// The text, with an ellipsis for what is past `most` characters.
pub fn cut(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.into(),
    }
}

/// The label of the edge to each target, given the name of each case and its target.
pub fn labels(cases: impl IntoIterator<Item = (String, Block)>) -> BTreeMap<Block, String> {
    let mut labels = BTreeMap::<Block, String>::new();
    for (case, target) in cases {
        labels.entry(target).and_modify(|all| all.extend([", ", &case])).or_insert(case);
    }
    labels
}
