//! The statements that are printed. They are the structurizer's, with what WGSL's rules ask of each.

use cranelift_entity::EntitySet;
use reknit_cfg::{Block, Cfg, End, Jump, Regions, Sequence, Structured, Test, structurize};
use reknit_ir::{Func, Function};

use crate::Error;
use crate::shape::{WithoutLatches, waits};

/// How deeply statements may nest. WGSL promises 127 levels, and Chromium counts two for each statement.
const DEEPEST: usize = 60;

#[derive(Clone, Debug)]
pub enum Statement {
    /// The instructions of a block, and what it passes to its targets.
    Run {
        block: Block,
        /// The value that the label must take for each target that needs one.
        labels: Vec<(Block, u32)>,
        /// Whether it may run a barrier.
        waits: bool,
    },
    Branch(Branch),
    Loop {
        header: Block,
        body: Vec<Statement>,
        /// What runs last in each iteration: nothing, or one block.
        latch: Vec<Statement>,
    },
    /// Statements that `break` leaves, as it would a loop.
    Once(Vec<Statement>),
    Jump(Jump),
    /// Returns as this block does.
    Return(Block),
}

/// An `if` or a `switch`.
#[derive(Clone, Debug)]
pub struct Branch {
    /// The test of each arm but the last. They all ask about the same thing.
    pub tests: Vec<Test>,
    pub arms: Vec<Vec<Statement>>,
    /// Whether the lanes pass what is tested through shared memory; see [`crate::agreement`].
    pub is_shared: bool,
}

/// What WGSL's rules want to know of some statements.
#[derive(Clone, Copy, Default)]
pub struct Behaviour {
    /// Whether they may run a barrier.
    pub waits: bool,
    /// Whether a lane may go on after them.
    pub falls: bool,
    /// Whether they hold such a jump, other than in a loop of their own.
    pub breaks: bool,
    pub continues: bool,
    pub returns: bool,
}

impl Behaviour {
    /// That of statements in sequence.
    pub fn of(statements: &[Statement]) -> Self {
        let mut all = Self { falls: true, ..Self::default() };
        for statement in statements {
            let own = statement.behaviour();
            all = Self { falls: all.falls && own.falls, ..all.or(own) };
        }
        all
    }

    fn or(self, other: Self) -> Self {
        Self {
            waits: self.waits || other.waits,
            falls: self.falls || other.falls,
            breaks: self.breaks || other.breaks,
            continues: self.continues || other.continues,
            returns: self.returns || other.returns,
        }
    }
}

impl Statement {
    pub fn behaviour(&self) -> Behaviour {
        let none = Behaviour::default();
        match self {
            Self::Run { waits, .. } => Behaviour { waits: *waits, falls: true, ..none },
            Self::Branch(branch) => {
                branch.arms.iter().fold(none, |all, arm| all.or(Behaviour::of(arm)))
            }
            Self::Loop { body, .. } | Self::Once(body) => {
                let inside = Behaviour::of(body);
                // A loop with no way out is printed with a `break` that is never taken.
                let falls = inside.breaks || !inside.returns;
                Behaviour { waits: inside.waits, returns: inside.returns, falls, ..none }
            }
            Self::Jump(Jump::Break) => Behaviour { breaks: true, ..none },
            Self::Jump(Jump::Continue) => Behaviour { continues: true, ..none },
            Self::Return(_) => Behaviour { returns: true, ..none },
        }
    }
}

/// Structurizes a function. `waiting` are the functions that may run a barrier.
pub fn of(function: &Function, waiting: &EntitySet<Func>) -> Result<Vec<Statement>, Error> {
    let cfg = Cfg::new(&WithoutLatches::new(function, waiting));
    let tree = structurize(&cfg, &Regions::new(&cfg));
    Converter { function, waiting, tree: &tree }.sequence(&tree.body, |never| match never {}, 0)
}

struct Converter<'a> {
    function: &'a Function,
    waiting: &'a EntitySet<Func>,
    tree: &'a Structured,
}

impl Converter<'_> {
    fn run(&self, block: Block) -> Statement {
        let labels = self.tree.labels(block).to_vec();
        Statement::Run { block, labels, waits: waits(self.function, block, self.waiting) }
    }

    /// `as_jump` tells which jump one of the sequence's is. `depth` statements are around it.
    fn sequence<J: Copy>(
        &self,
        sequence: &Sequence<J>,
        as_jump: fn(J) -> Jump,
        depth: usize,
    ) -> Result<Vec<Statement>, Error> {
        use reknit_cfg::Statement as Structured;
        let mut out = Vec::new();
        for statement in &sequence.statements {
            out.push(match statement {
                Structured::Run(block) if depth > DEEPEST => {
                    return Err(Error::TooDeep(self.function.blocks[*block].span));
                }
                Structured::Run(block) => self.run(*block),
                Structured::If(test, [yes, no]) => {
                    let yes = self.sequence(yes, as_jump, depth + 1)?;
                    let no = self.sequence(no, as_jump, depth + 1)?;
                    let tests = vec![test.clone()];
                    Statement::Branch(Branch { tests, arms: vec![yes, no], is_shared: false })
                }
                Structured::Switch { cases, default } => {
                    let mut arms = Vec::new();
                    for arm in cases.iter().map(|(_, arm)| arm).chain([default]) {
                        arms.push(self.sequence(arm, |never| match never {}, depth + 1)?);
                    }
                    let tests = cases.iter().map(|(test, _)| test.clone()).collect();
                    Statement::Branch(Branch { tests, arms, is_shared: false })
                }
                Structured::Loop { header, body, latch } => {
                    let mut body = self.sequence(body, |jump| jump, depth + 1)?;
                    if Behaviour::of(&body).waits {
                        gather_breaks(&mut body);
                    }
                    let latch = latch.iter().map(|&block| self.run(block)).collect();
                    Statement::Loop { header: *header, body, latch }
                }
            });
        }
        match sequence.end {
            End::Fall | End::Unreachable => {}
            End::Jump(jump) => out.push(Statement::Jump(as_jump(jump))),
            End::Leave(block) => out.push(Statement::Return(block)),
        }
        Ok(out)
    }
}

/// Lets the lanes that leave a loop with a barrier meet before they do, where they may have parted on the
/// way out:
///
/// ```text
/// if done { if varying { break; } work(); break; }
/// if done { once { if varying { break; } work(); break; } break; }
/// ```
fn gather_breaks(statements: &mut Vec<Statement>) {
    let waiting = statements.iter().rposition(|statement| statement.behaviour().waits);
    let tail = waiting.map_or(0, |last| last + 1);
    let Behaviour { falls, continues, returns, .. } = Behaviour::of(&statements[tail..]);
    let branches_out = |statement: &Statement| {
        matches!(statement, Statement::Branch(_)) && statement.behaviour().breaks
    };
    if !falls && !continues && !returns && statements[tail..].iter().any(branches_out) {
        let once = Statement::Once(statements.split_off(tail));
        statements.extend([once, Statement::Jump(Jump::Break)]);
    }
    for statement in statements {
        if let Statement::Branch(branch) = statement {
            for arm in &mut branch.arms {
                gather_breaks(arm);
            }
        }
    }
}
