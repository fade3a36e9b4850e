//! Random graphs as kernels without merge instructions, and what those kernels must compute.
//!
//! A block has one to three forward edges, each at most eight blocks ahead; four in five of those
//! with one also have a back edge, which burns fuel. Each block hashes its number into a running
//! value that picks the next edge, so any wrong path or phi changes the result.

use std::sync::LazyLock;

use fastrand::Rng;
use reknit_cfg::{Block, Cfg, Dominators};
use spirv::Op;

use super::{assemble, instructions, is};

// As in `HEAD`.
const FUEL: u32 = 24;
const FACTOR: u32 = 0x9E37_79B1;
/// How far back an edge goes at most: in blocks, or if the graph is reducible, in dominators.
const FARTHEST_BACK: usize = 32;

/// Which cycles a graph has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// None.
    Acyclic,
    /// Some, and each back edge leads to a dominator.
    Reducible,
    /// At least one with several entries.
    Irreducible,
}

/// A graph. Block 0 is its entry, and the last block is its exit.
#[derive(Clone, Debug)]
pub struct RandomGraph {
    /// A back edge comes second.
    targets: Vec<Vec<usize>>,
    /// For each block, one that dominates it, whose value it hashes too; by default the entry.
    sources: Vec<usize>,
}

impl Kind {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Acyclic, Self::Reducible, Self::Irreducible];
}

impl RandomGraph {
    /// A graph with this many blocks, at least 5, which are all reachable.
    pub fn new(rng: &mut Rng, kind: Kind, blocks: usize) -> Self {
        loop {
            let mut graph = Self::acyclic(rng, blocks);
            let dominators = graph.dominators();
            let mut back_edges = Vec::new();
            for (from, targets) in graph.targets.iter_mut().enumerate().skip(1) {
                if kind != Kind::Acyclic && targets.len() == 1 && rng.usize(0..5) > 0 {
                    let above = std::iter::successors(Some(Block::new(from)), |&b| match kind {
                        Kind::Reducible => dominators.parent(b),
                        _ => b.index().checked_sub(1).map(Block::new),
                    });
                    let above: Vec<_> =
                        above.take(FARTHEST_BACK).filter(|b| b.index() > 0).collect();
                    let to = rng.choice(above).unwrap();
                    targets.push(to.index());
                    back_edges.push((Block::new(from), to));
                }
            }
            if kind == graph.kind(&back_edges) {
                return graph;
            }
        }
    }

    fn acyclic(rng: &mut Rng, blocks: usize) -> Self {
        let mut reached = vec![false; blocks + 1];
        let targets = (0..blocks).map(|from| {
            let mut targets: Vec<usize> = (from + 1..blocks).take(8).collect();
            let fixed = usize::from(!reached[from + 1]).min(targets.len());
            rng.shuffle(&mut targets[fixed..]);
            targets.truncate(rng.usize(1..=3));
            rng.shuffle(&mut targets);
            for &to in &targets {
                reached[to] = true;
            }
            targets
        });
        Self { targets: targets.collect(), sources: vec![0; blocks] }
    }

    fn kind(&self, back_edges: &[(Block, Block)]) -> Kind {
        let (cfg, dominators) = (self.cfg(), self.dominators());
        let enters = |&from: &Block| {
            let retreats = |to: &&Block| cfg.rank(**to) <= cfg.rank(from);
            cfg.successors(from).iter().filter(retreats).any(|&to| !dominators.dominates(to, from))
        };
        match cfg.order().iter().any(enters) {
            true => Kind::Irreducible,
            false if back_edges.is_empty() => Kind::Acyclic,
            false => Kind::Reducible,
        }
    }

    fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        let targets = self.targets.iter().enumerate();
        targets.flat_map(|(from, targets)| targets.iter().map(move |&to| (from, to)))
    }

    fn cfg(&self) -> Cfg {
        let edges: Vec<_> = self.edges().map(|(a, b)| (Block::new(a), Block::new(b))).collect();
        Cfg::from_edges(self.targets.len(), Block::new(0), &edges)
    }

    fn dominators(&self) -> Dominators {
        Dominators::new(&self.cfg())
    }

    /// Makes each block use a value of its immediate dominator, with no phi between them.
    pub fn with_distant_uses(self) -> Self {
        let dominators = self.dominators();
        let parent = |block| dominators.parent(Block::new(block)).map_or(0, Block::index);
        Self { sources: (0..self.targets.len()).map(parent).collect(), ..self }
    }

    /// What the kernel turns a lane's word into.
    pub fn result(&self, word: u32) -> u32 {
        let mut values = vec![word; self.targets.len()];
        let (mut block, mut value, mut fuel) = (0, word, FUEL);
        loop {
            let mixed = value.wrapping_add(block as u32) ^ values[self.sources[block]] >> 16;
            value = mixed.wrapping_mul(FACTOR);
            values[block] = value;
            let draw = value >> 16;
            block = match self.targets[block][..] {
                [] => return value,
                [forward, back] if back <= block => {
                    let repeats = draw % 2 == 1 && fuel > 0;
                    fuel -= u32::from(repeats);
                    if repeats { back } else { forward }
                }
                ref targets => targets[draw as usize % targets.len()],
            };
        }
    }

    /// The kernel.
    pub fn module(&self) -> Vec<u32> {
        // The ids that `HEAD` fixes. Then come the constant, label, value and fuel of each block.
        let [int, boolean, factor, sixteen, full, word, place] = [1, 2, 3, 4, 5, 6, 7];
        let count = self.targets.len();
        let id = |which: usize| move |block: usize| (100 + which * count + block) as u32;
        let [number, label, value, fuel] = [0, 1, 2, 3].map(id);
        let mut sources = vec![Vec::new(); count];
        for (from, to) in self.edges() {
            sources[to].push(from);
        }

        let mut out = Writer { words: Vec::new(), bound: id(4)(0) };
        for inst in instructions(&HEAD).filter(|inst| !is(inst, Op::FunctionEnd)) {
            if is(inst, Op::Function) {
                for n in 0..count {
                    out.inst(Op::Constant, &[int, number(n), n as u32]);
                }
            }
            match is(inst, Op::Label) {
                true => out.inst(Op::Label, &[label(0)]),
                false => out.words.extend(inst),
            }
        }
        for (block, targets) in self.targets.iter().enumerate() {
            let (mut old, mut left, mut distant) = (word, full, word);
            if block > 0 {
                out.inst(Op::Label, &[label(block)]);
                [old, left] = [value, fuel].map(|of| {
                    let inputs = sources[block].iter().flat_map(|&from| [of(from), label(from)]);
                    out.value(Op::Phi, int, &inputs.collect::<Vec<_>>())
                });
                distant = value(self.sources[block]);
            }
            let sum = out.value(Op::IAdd, int, &[old, number(block)]);
            let high = out.value(Op::ShiftRightLogical, int, &[distant, sixteen]);
            let mixed = out.value(Op::BitwiseXor, int, &[sum, high]);
            out.inst(Op::IMul, &[int, value(block), mixed, factor]);
            let draw = out.value(Op::ShiftRightLogical, int, &[value(block), sixteen]);
            let mut pick = out.value(Op::UMod, int, &[draw, number(targets.len().max(1))]);
            let mut burnt = number(0);
            if targets.last().is_some_and(|&to| to <= block) {
                let has_fuel = out.value(Op::INotEqual, boolean, &[left, number(0)]);
                pick = out.value(Op::Select, int, &[has_fuel, pick, number(0)]);
                burnt = pick;
            }
            out.inst(Op::ISub, &[int, fuel(block), left, burnt]);
            match targets.iter().map(|&to| label(to)).collect::<Vec<_>>()[..] {
                [a] => out.inst(Op::Branch, &[a]),
                [a, b] => {
                    let is_first = out.value(Op::IEqual, boolean, &[pick, number(0)]);
                    out.inst(Op::BranchConditional, &[is_first, a, b]);
                }
                [a, b, c] => out.inst(Op::Switch, &[pick, a, 1, b, 2, c]),
                _ => {
                    out.inst(Op::Store, &[place, value(block)]);
                    out.inst(Op::Return, &[]);
                }
            }
        }
        out.inst(Op::FunctionEnd, &[]);
        [spirv::MAGIC_NUMBER, 0x0001_0300, 0, out.bound, 0].into_iter().chain(out.words).collect()
    }
}

static HEAD: LazyLock<Vec<u32>> = LazyLock::new(|| assemble(include_str!("head.spvasm")));

struct Writer {
    words: Vec<u32>,
    bound: u32,
}

impl Writer {
    fn inst(&mut self, op: Op, operands: &[u32]) {
        self.words.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.words.extend(operands);
    }

    fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        self.inst(op, &[&[ty, self.bound], operands].concat());
        self.bound += 1;
        self.bound - 1
    }
}
