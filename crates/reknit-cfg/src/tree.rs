//! The structured tree, which is the structurizer's result: nested `if`s, switches and loops.
//!
//! Nesting that SPIR-V forbids cannot be written in it. A jump names no loop, so it always concerns
//! the innermost one. Outside loops and inside switches, where no jump is allowed, the type of a
//! sequence's jumps is [`Infallible`], which has no values.
//!
//! An edge that no jump can express sets the *label*, one integer for each lane, and falls out
//! of the statements around it; tests of the label then steer the lane to the edge's target.

use std::convert::Infallible;
use std::fmt;
use std::ops::Range;

use crate::Block;
use crate::lists::Lists;

/// A graph as nested statements. Each reachable block runs in exactly one of them.
#[derive(Clone, Debug)]
pub struct Structured {
    /// The statements.
    pub body: Sequence<Infallible>,
    /// For each block, what [`Structured::labels`] gives.
    pub(crate) labels: Lists<(Block, u32)>,
}

impl Structured {
    /// The value that the label must take after `block`, for each target that needs one.
    /// For any other target it may take any value.
    pub fn labels(&self, block: Block) -> &[(Block, u32)] {
        self.labels.get(block.index())
    }
}

/// Statements in order. `J` is the jumps that they may make: [`Jump`], or none.
#[derive(Clone, Debug)]
pub struct Sequence<J> {
    /// The statements.
    pub statements: Vec<Statement<J>>,
    /// What follows the last one.
    pub end: End<J>,
}

impl<J> Sequence<J> {
    /// The sequence with no statements before its end.
    pub(crate) fn just(end: End<J>) -> Self {
        Self { statements: Vec::new(), end }
    }
}

/// A jump in the innermost loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    /// To the statement after it.
    Break,
    /// To its latch, and then its start.
    Continue,
}

/// How a sequence ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End<J> {
    /// It goes on after the statement that holds it. A loop's body goes on to the latch.
    Fall,
    /// It jumps.
    Jump(J),
    /// It leaves the graph, as this block does, which has just run and has no successors.
    Leave(Block),
    /// No lane gets here.
    Unreachable,
}

/// A step of a sequence. Lanes that part in a statement meet again at its end.
#[derive(Clone, Debug)]
pub enum Statement<J> {
    /// Runs a block up to its branch, and sets the label as [`Structured::labels`] says.
    Run(Block),
    /// Runs the first sequence if the test holds, else the second.
    If(Test, [Sequence<J>; 2]),
    /// Runs the first case whose test holds, else the default. The tests exclude each other, and
    /// all ask about the same thing.
    Switch {
        /// The cases.
        cases: Vec<(Test, Sequence<Infallible>)>,
        /// What the other lanes do.
        default: Sequence<Infallible>,
    },
    /// Repeats its body and its latch.
    Loop {
        /// The first entry of the loop in the graph.
        header: Block,
        /// The body.
        body: Sequence<Jump>,
        /// A block that runs last in each iteration, after a `continue` too.
        latch: Option<Block>,
    },
}

/// What a branch asks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// Whether the block that has just run branches to one of these targets.
    Takes(Block, smallvec::SmallVec<[Block; 2]>),
    /// Whether the label is in this range.
    Label(Range<u32>),
}

/// The jumps that a sequence may make. It lets one function serve both kinds of sequence.
pub(crate) trait Jumps: Copy {
    /// The jump, if a sequence of this kind may make it.
    fn allow(jump: Jump) -> Option<Self>;

    /// Which jump this is.
    fn jump(self) -> Jump;
}

impl Jumps for Jump {
    fn allow(jump: Jump) -> Option<Self> {
        Some(jump)
    }

    fn jump(self) -> Jump {
        self
    }
}

impl Jumps for Infallible {
    fn allow(_: Jump) -> Option<Self> {
        None
    }

    fn jump(self) -> Jump {
        match self {}
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Takes(block, targets) => {
                let targets: Vec<_> = targets.iter().map(Block::to_string).collect();
                write!(f, "{block} -> {}", targets.join(" | "))
            }
            Self::Label(range) if range.len() == 1 => write!(f, "label == {}", range.start),
            Self::Label(range) => write!(f, "label in {range:?}"),
        }
    }
}

/// Shows the tree as nested pseudo-code.
impl fmt::Display for Structured {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write(f, &self.body, 0)
    }
}

impl Structured {
    fn write<J: Jumps>(
        &self,
        f: &mut fmt::Formatter,
        sequence: &Sequence<J>,
        depth: usize,
    ) -> fmt::Result {
        let pad = "    ".repeat(depth);
        let is_empty = |s: &Sequence<J>| s.statements.is_empty() && matches!(s.end, End::Fall);
        for statement in &sequence.statements {
            match statement {
                Statement::Run(block) => {
                    writeln!(f, "{pad}{block}")?;
                    for (target, label) in self.labels(*block) {
                        writeln!(f, "{pad}label = {label} if {block} -> {target}")?;
                    }
                    // It is the only statement without a closing brace.
                    continue;
                }
                Statement::If(test, [yes, no]) if is_empty(yes) => {
                    writeln!(f, "{pad}unless {test} {{")?;
                    self.write(f, no, depth + 1)?;
                }
                Statement::If(test, [yes, no]) => {
                    writeln!(f, "{pad}if {test} {{")?;
                    self.write(f, yes, depth + 1)?;
                    if !is_empty(no) {
                        writeln!(f, "{pad}}} else {{")?;
                        self.write(f, no, depth + 1)?;
                    }
                }
                Statement::Switch { cases, default } => {
                    writeln!(f, "{pad}switch {{")?;
                    for (test, case) in cases {
                        writeln!(f, "{pad}case {test}:")?;
                        self.write(f, case, depth + 1)?;
                    }
                    writeln!(f, "{pad}default:")?;
                    self.write(f, default, depth + 1)?;
                }
                Statement::Loop { body, latch, .. } => {
                    writeln!(f, "{pad}loop {{")?;
                    self.write(f, body, depth + 1)?;
                    if let Some(latch) = latch {
                        writeln!(f, "{pad}}} continuing {{\n{pad}    {latch}")?;
                    }
                }
            }
            writeln!(f, "{pad}}}")?;
        }
        match sequence.end {
            End::Fall | End::Unreachable => Ok(()),
            End::Jump(jump) if jump.jump() == Jump::Break => writeln!(f, "{pad}break"),
            End::Jump(_) => writeln!(f, "{pad}continue"),
            End::Leave(_) => writeln!(f, "{pad}return"),
        }
    }
}
