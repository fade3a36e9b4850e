//! Turns a program of labels and jumps into nested pseudo-code, with `reknit-cfg` alone.
//!
//! `cargo run -p reknit-examples --bin pseudo-code`

use std::convert::Infallible;

use reknit_cfg::{
    Block, Cfg, End, Graph, Jump, Regions, Sequence, Statement, Structured, Test, structurize,
};

/// How one of our blocks ends. Targets are indices into the program.
enum Branch {
    Goto(usize),
    If(&'static str, usize, usize),
    Return,
}

/// Our own IR: each block is a line of code and a branch.
struct Program(&'static [(&'static str, Branch)]);

/// Looks for `key` in a table, and leaves both loops at once when it is found.
const SEARCH: Program = Program(&[
    ("row = 0", Branch::Goto(1)),
    ("column = 0", Branch::Goto(2)),
    ("cell = table[row][column]", Branch::If("cell == key", 5, 3)),
    ("column += 1", Branch::If("column < width", 2, 4)),
    ("row += 1", Branch::If("row < height", 1, 6)),
    ("print(row, column)", Branch::Goto(7)),
    ("print(\"none\")", Branch::Goto(7)),
    ("flush()", Branch::Return),
]);

/// This is all that the structurizer needs to know.
impl Graph for Program {
    fn block_count(&self) -> usize {
        self.0.len()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        let targets = match self.0[block.index()].1 {
            Branch::Goto(target) => vec![target],
            Branch::If(_, yes, no) => vec![yes, no],
            Branch::Return => vec![],
        };
        targets.into_iter().map(Block::new)
    }
}

/// The jumps that a sequence may end in. Outside loops there are none.
trait Keyword: Copy {
    fn keyword(self) -> &'static str;
}

impl Keyword for Jump {
    fn keyword(self) -> &'static str {
        match self {
            Self::Break => "break",
            Self::Continue => "continue",
        }
    }
}

impl Keyword for Infallible {
    fn keyword(self) -> &'static str {
        match self {}
    }
}

struct Printer<'a> {
    program: &'a Program,
    tree: &'a Structured,
}

impl Printer<'_> {
    fn sequence(&self, sequence: &Sequence<impl Keyword>, pad: &str) {
        let inner = &format!("{pad}    ");
        for statement in &sequence.statements {
            match statement {
                Statement::Run(block) => self.block(*block, pad),
                Statement::If(test, [yes, no]) => {
                    let (holds, yes, no) =
                        if is_empty(yes) { (false, no, yes) } else { (true, yes, no) };
                    println!("{pad}if {}:", self.test(test, holds));
                    self.sequence(yes, inner);
                    if !is_empty(no) {
                        println!("{pad}else:");
                        self.sequence(no, inner);
                    }
                }
                Statement::Switch { cases, default } => {
                    for (index, (test, case)) in cases.iter().enumerate() {
                        let word = if index == 0 { "if" } else { "elif" };
                        println!("{pad}{word} {}:", self.test(test, true));
                        self.sequence(case, inner);
                    }
                    println!("{pad}else:");
                    self.sequence(default, inner);
                }
                Statement::Loop { body, latch, .. } => {
                    println!("{pad}loop:");
                    self.sequence(body, inner);
                    if let Some(latch) = latch {
                        println!("{pad}continuing:");
                        self.block(*latch, inner);
                    }
                }
            }
        }
        match sequence.end {
            End::Jump(jump) => println!("{pad}{}", jump.keyword()),
            End::Leave(_) => println!("{pad}return"),
            End::Fall | End::Unreachable => {}
        }
    }

    /// A block's code, and the label for each of its edges that no jump can express.
    fn block(&self, block: Block, pad: &str) {
        println!("{pad}{}", self.program.0[block.index()].0);
        match *self.tree.labels(block) {
            [] => {}
            // The label does not matter on the other edges.
            [(_, label)] => println!("{pad}label = {label}"),
            [(target, yes), (_, no), ..] => {
                println!("{pad}label = {yes} if {} else {no}", self.takes(block, target, true));
            }
        }
    }

    /// The condition that a test holds, or that it does not.
    fn test(&self, test: &Test, holds: bool) -> String {
        match test {
            Test::Takes(block, targets) => self.takes(*block, targets[0], holds),
            Test::Label(range) => format!("label {}in {range:?}", if holds { "" } else { "not " }),
        }
    }

    fn takes(&self, block: Block, target: Block, holds: bool) -> String {
        match self.program.0[block.index()].1 {
            Branch::If(condition, yes, _) if (yes == target.index()) == holds => condition.into(),
            Branch::If(condition, ..) => format!("not ({condition})"),
            Branch::Goto(_) | Branch::Return => unreachable!("only a branch is tested"),
        }
    }
}

fn is_empty<J>(sequence: &Sequence<J>) -> bool {
    sequence.statements.is_empty() && matches!(sequence.end, End::Fall)
}

fn main() {
    let cfg = Cfg::new(&SEARCH);
    let tree = structurize(&cfg, &Regions::new(&cfg));
    Printer { program: &SEARCH, tree: &tree }.sequence(&tree.body, "");
}
