//! Functions: blocks with parameters, joined by edges in any shape. Block 0 is the entry, and no
//! edge leads to it.

use cranelift_entity::{EntitySet, PrimaryMap};
use reknit_cfg::{Block, Cfg, Graph};
use rustc_hash::FxHashMap;

use crate::{Args, Const, Consts, Inst, Op, Span, Type, Value};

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
        self.parts_mut().1
    }

    /// Every use, to be changed.
    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (operand, edges) = self.parts_mut();
        operand.into_iter().chain(edges.iter_mut().flat_map(|edge| &mut edge.args))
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
    /// See [`Graph::within`]. Every convergent block in a region has it, and so has every header
    /// that is named and lies in another region. A block that is named must not be removed.
    pub within: Option<Block>,
    /// The author's word that all lanes of a workgroup that get here, through the same calls and
    /// in the same iteration of every loop, take the same edge.
    pub uniform_branch: bool,
    /// The author's word that all lanes of a workgroup that enter the loop with this header
    /// together leave it in the same iteration, for the same place.
    pub uniform_loop: bool,
    /// Present on the header of a `par` loop, until [`crate::par`] has lowered it.
    pub par: Option<Box<crate::par::Mark>>,
    /// The author's wish for the loop with this header.
    pub unroll: Option<Unroll>,
}

impl BlockData {
    /// Lets `rename` change each use in a block that has been taken out of its function.
    pub(crate) fn rename_uses(
        &mut self,
        function: &mut Function,
        mut rename: impl FnMut(&mut Function, &mut Value),
    ) {
        for &value in &self.insts {
            let mut args = std::mem::take(&mut function.values[value].args);
            args.iter_mut().for_each(|arg| rename(function, arg));
            function.values[value].args = args;
        }
        self.terminator.uses_mut().for_each(|arg| rename(function, arg));
    }
}

/// A kernel's body, or a helper.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its name in source. Copies of one helper, made for different variables, share it.
    pub name: Box<str>,
    /// The type of its result.
    pub result: Type,
    /// Its blocks.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Its values, some of which may no longer be in any block.
    pub values: PrimaryMap<Value, Inst>,
    /// The instructions whose arguments are known to be in the range where SPIR-V defines them: a
    /// divisor above zero, and a remainder's dividend not below it; a shift by less than the width;
    /// a float that fits its integer. It holds only while they stay where they are.
    pub unguarded: EntitySet<Value>,
    constants: FxHashMap<Const, Value>,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(name: &str, result: Type) -> Self {
        let blocks = [BlockData::default()].into_iter().collect();
        let (values, unguarded, constants) = Default::default();
        Self { name: name.into(), result, blocks, values, unguarded, constants }
    }

    /// Makes room for so many more values, with the blocks and constants that go with them.
    pub fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
        self.blocks.reserve(values / 12);
        self.constants.reserve((values / 8).min(1 << 10));
    }

    /// Its graph with the edges alone, which takes no look at the instructions.
    pub fn shape(&self) -> Cfg {
        struct Shape<'a>(&'a Function);
        impl Graph for Shape<'_> {
            fn block_count(&self) -> usize {
                self.0.block_count()
            }
            fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
                self.0.successors(block)
            }
        }
        Cfg::new(&Shape(self))
    }

    /// Its parameters.
    pub fn params(&self) -> &[Value] {
        &self.blocks[self.entry()].params
    }

    /// Adds an empty block.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Adds a parameter to a block.
    pub fn add_param(&mut self, block: Block, ty: Type, span: Span) -> Value {
        let value = self.values.push(Inst { op: Op::Param, ty, args: Args::new(), span });
        self.blocks[block].params.push(value);
        value
    }

    /// The one value that stands for a constant in this function.
    pub fn constant(&mut self, consts: &Consts, constant: Const) -> Value {
        *self.constants.entry(constant).or_insert_with(|| {
            let (op, ty) = (Op::Const(constant), consts.ty(constant));
            self.values.push(Inst { op, ty, args: Args::new(), span: Span::default() })
        })
    }

    /// The values that stand for constants, used or not, in no order.
    pub fn constants(&self) -> impl Iterator<Item = (Value, Const)> + '_ {
        self.constants.iter().map(|(&constant, &value)| (value, constant))
    }

    /// The constant that a value is, if it is one.
    pub fn as_const(&self, value: Value) -> Option<Const> {
        match self.values[value].op {
            Op::Const(constant) => Some(constant),
            _ => None,
        }
    }

    /// Every instruction that stands in a block.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts).map(|&value| &self.values[value])
    }

    /// The function named by each call.
    pub fn callees(&self) -> impl Iterator<Item = crate::Func> + '_ {
        self.insts().filter_map(|inst| match inst.op {
            Op::Call { callee, .. } => Some(callee),
            _ => None,
        })
    }

    /// The first convergent instruction of a block.
    pub fn first_convergent(&self, block: Block) -> Option<&Inst> {
        let insts = self.blocks[block].insts.iter();
        insts.map(|&value| &self.values[value]).find(|inst| inst.op.is_convergent())
    }

    /// Replaces each use of a value with what `replace` gives for it.
    pub fn map_uses(&mut self, mut replace: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            for &value in &block.insts {
                self.values[value].args.iter_mut().for_each(|arg| *arg = replace(*arg));
            }
            block.terminator.uses_mut().for_each(|arg| *arg = replace(*arg));
        }
    }
}

impl std::ops::Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl Graph for Function {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.blocks[block].terminator.edges().iter().map(|edge| edge.target)
    }

    fn is_convergent(&self, block: Block) -> bool {
        self.first_convergent(block).is_some()
    }

    fn within(&self, block: Block) -> Option<Block> {
        self.blocks[block].within
    }

    /// lavapipe 22.3 runs vector code in a continue target once more for lanes that have left.
    fn fits_latch(&self, block: Block) -> bool {
        self.blocks[block].insts.iter().map(|&value| &self[value]).all(|inst| {
            let is_scalar = inst.ty.scalar().is_some() && inst.ty.components() == 1;
            (is_scalar || inst.ty == Type::UNIT) && !matches!(inst.op, Op::Call { .. })
        })
    }
}
