//! Basic blocks. Each has parameters, a sequence of instructions, and a terminator with the edges
//! that lead on. Parameters take the place of phis: each edge passes a value for each of them.

use reknit_cfg::Block;

use super::par::ParMark;
use crate::{Args, Function, Span, Value};

/// A branch to a block, with a value for each of its parameters.
#[derive(Clone, Debug)]
pub struct Edge {
    /// Where it leads.
    pub target: Block,
    /// What it passes.
    pub args: Args,
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        Self { target, args: Args::new() }
    }
}

/// A branch on a 32-bit integer.
#[derive(Clone, Debug)]
pub struct Switch {
    /// The integer.
    pub selector: Value,
    /// Each value that has a case, once, with the index of its edge.
    pub cases: Vec<(u32, u32)>,
    /// The edges. The first is for all other values.
    pub edges: Vec<Edge>,
}

/// How a block ends. No two of its edges have the same target.
#[derive(Clone, Debug, Default)]
pub enum Terminator {
    /// Takes the edge.
    Jump(Edge),
    /// Takes the first edge if the value is true, else the second.
    Branch(Value, [Edge; 2]),
    /// Takes one of many edges.
    Switch(Box<Switch>),
    /// Leaves the function, with a value unless its result is `()`.
    Return(Option<Value>),
    /// No lane gets here.
    #[default]
    Unreachable,
}

impl Terminator {
    /// The edges.
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch(switch) => &switch.edges,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    /// The value that it branches on or returns.
    pub fn operand(&self) -> Option<Value> {
        match self {
            Self::Branch(value, _) | Self::Return(Some(value)) => Some(*value),
            Self::Switch(switch) => Some(switch.selector),
            _ => None,
        }
    }

    /// The operand and the edges, to be changed.
    pub fn parts_mut(&mut self) -> (Option<&mut Value>, &mut [Edge]) {
        match self {
            Self::Jump(edge) => (None, std::slice::from_mut(edge)),
            Self::Branch(value, edges) => (Some(value), edges),
            Self::Switch(switch) => (Some(&mut switch.selector), &mut switch.edges),
            Self::Return(value) => (value.as_mut(), &mut []),
            Self::Unreachable => (None, &mut []),
        }
    }

    /// The edges, to be changed.
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        let (_, edges) = self.parts_mut();
        edges
    }

    /// Replaces each use of a value with what `replace` gives for it.
    pub fn map_uses(&mut self, mut replace: impl FnMut(Value) -> Value) {
        let (operand, edges) = self.parts_mut();
        if let Some(value) = operand {
            *value = replace(*value);
        }
        for edge in edges {
            for arg in &mut edge.args {
                *arg = replace(*arg);
            }
        }
    }

    /// Every value that it uses: the operand, then the edges' arguments.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.operand().into_iter().chain(self.edges().iter().flat_map(|e| e.args.iter().copied()))
    }
}

/// How far a loop is to be unrolled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    /// Until no loop is left.
    Fully,
    /// To this many copies of its body. One copy is the loop as it is.
    By(u32),
    /// Until no loop is left, if that takes only a few small copies. The compiler itself asks for this.
    IfShort,
}

/// Instructions that run in sequence.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The values that edges pass in. The entry's are the function's parameters.
    pub params: Args,
    /// The instructions.
    pub insts: Vec<Value>,
    /// How it ends.
    pub terminator: Terminator,
    /// The source of the terminator: for a branch, its condition.
    pub span: Span,
    /// The source of the label or loop that begins here, if one does.
    pub label: Option<Span>,
    /// The header of the source loop that the block belongs to; see [`reknit_cfg::Graph::within`].
    /// Every convergent block in a region has it, and so has every header that is named and lies in
    /// another region. A block that is named must not be removed.
    pub within: Option<Block>,
    /// The author's word that all lanes of a workgroup that get here, through the same calls and
    /// in the same iteration of every loop, take the same edge.
    pub uniform_branch: bool,
    /// The author's word that all lanes of a workgroup that enter the loop with this header
    /// together leave it in the same iteration, for the same place.
    pub uniform_loop: bool,
    /// Present on the header of a `par` loop, until it is lowered.
    pub par: Option<Box<ParMark>>,
    /// The author's wish for the loop with this header.
    pub unroll: Option<Unroll>,
}

impl BlockData {
    /// Replaces each use in a block that has been taken out of its function.
    pub fn rename_uses(
        &mut self,
        function: &mut Function,
        mut rename: impl FnMut(&mut Function, Value) -> Value,
    ) {
        for &value in &self.insts {
            let mut args = std::mem::take(&mut function.values[value].args);
            for arg in &mut args {
                *arg = rename(function, *arg);
            }
            function.values[value].args = args;
        }
        self.terminator.map_uses(|arg| rename(function, arg));
    }
}

/// A copy of every block's parameters. It is small, so a pass over all edges that looks here, and
/// not at their targets, stays in the cache.
pub struct Params {
    /// For each block, where its parameters begin in `values`.
    starts: Vec<u32>,
    /// The parameters of one block after another.
    pub values: Vec<Value>,
}

impl Params {
    /// Copies the parameters of a function's blocks.
    pub fn new(function: &Function) -> Self {
        let mut starts = Vec::with_capacity(function.blocks.len());
        let mut values = Vec::with_capacity(function.blocks.len());
        for block in function.blocks.values() {
            starts.push(values.len() as u32);
            values.extend(block.params.iter().copied());
        }
        Self { starts, values }
    }

    /// Where a block's parameters begin among the values.
    pub fn start(&self, block: Block) -> usize {
        self.starts[block.index()] as usize
    }

    /// Each parameter of an edge's target, with what the edge passes to it.
    pub fn bind(&self, edge: &Edge) -> impl Iterator<Item = (Value, Value)> {
        let params = &self.values[self.start(edge.target)..];
        params.iter().copied().zip(edge.args.iter().copied())
    }
}
