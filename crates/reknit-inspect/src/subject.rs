//! The description of an input that all the views read.
//!
//! A [`Subject`] is some lines of text, and functions whose blocks point into those lines. For a
//! program the text is its source, and for a SPIR-V module its disassembly. Nothing here depends on
//! which of the two it is.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use reknit_cfg::{Block, Cfg, Regions, Structured};
use reknit_passes::analysis::uniformity::Level;

/// A program or a SPIR-V module, in the form that the views show.
pub struct Subject {
    /// What the views call the input.
    pub(crate) name: String,
    /// The lines of all its files, one file after another.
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
    /// The structurizer's result.
    pub tree: Structured,
    /// The headers of the loops that begin with an exit that no lane takes, for a driver's sake.
    pub idle_exits: BTreeSet<Block>,
    /// One for each block, by its number.
    pub blocks: Vec<BlockInfo>,
}

/// What is known of a block.
#[derive(Default)]
pub struct BlockInfo {
    /// Its name in all views: `b3` in a program, or a label such as `%17` in SPIR-V.
    pub name: String,
    /// Where the loop or label that begins here is written.
    pub place: Option<String>,
    /// The lines that it came from, in the order of the text.
    pub parts: Vec<LinePart>,
    /// The lanes that reach it together; `None` if the input has no uniformity analysis.
    pub control: Option<Level>,
    /// The lanes that take the same edge from it, if it has several.
    pub branch: Option<Level>,
    /// When it takes the edge to each target: `true`, `false`, or the cases of a switch.
    pub labels: BTreeMap<Block, String>,
    /// Its instructions in the IR. It is empty for SPIR-V, whose lines are its instructions.
    pub code: String,
}

/// A block's share of one line.
#[derive(Default)]
pub struct LinePart {
    /// An index into [`Subject::lines`].
    pub line: usize,
    /// Where the share lies in the line.
    pub bytes: Range<usize>,
    /// The lanes that agree on the last value that it computes or stores.
    pub value: Option<Level>,
    /// Whether the block's branch is written here.
    pub has_branch: bool,
    /// Whether a convergent operation is written here.
    pub is_convergent: bool,
}

impl Subject {
    /// Shows each function under its name, with the text from `show` indented.
    pub(crate) fn each_function(&self, show: impl Fn(&Flow) -> String) -> String {
        let shown = self.functions.iter().map(|flow| {
            let lines: String = show(flow).lines().flat_map(|line| ["    ", line, "\n"]).collect();
            format!("fn {}\n{lines}", printable(&flow.name))
        });
        shown.collect::<Vec<_>>().join("\n")
    }
}

impl Flow {
    /// The name of each of these blocks.
    pub fn names(&self, blocks: impl IntoIterator<Item = Block>) -> Vec<String> {
        blocks.into_iter().map(|block| self[block].name.clone()).collect()
    }
}

impl std::ops::Index<Block> for Flow {
    type Output = BlockInfo;

    fn index(&self, block: Block) -> &BlockInfo {
        &self.blocks[block.index()]
    }
}

/// Makes text safe to show: the result cannot act on a terminal or end a line, and XML allows it.
/// A tab becomes spaces, and any other such character becomes U+FFFD.
pub fn printable(text: &str) -> String {
    let is_bad = |c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    text.replace('\t', "    ").replace(is_bad, "\u{FFFD}")
}

/// Shortens text to `most` characters. If anything is cut off, the last of them is an ellipsis.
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
