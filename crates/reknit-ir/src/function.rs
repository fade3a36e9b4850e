//! Functions: blocks with parameters, joined by edges in any shape. Block 0 is the entry, and no
//! edge leads to it.

use std::ops::Range;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, packed_option::PackedOption};
use reknit_cfg::{Block, Cfg, Graph};
use rustc_hash::FxHashMap;

use crate::{Args, BlockData, Const, Consts, Inst, Op, Span, Type, Value};

/// The block that defines each value; none for a constant.
pub type Homes = SecondaryMap<Value, PackedOption<Block>>;

/// Every pass looks at constants from all over a function. After this many they are stored in runs
/// of as many, so that in a large function they stay in the cache.
const MOST_SCATTERED: usize = 256;

/// A function with at most so many values moves them when it is done. All the room that it had
/// then serves the next, which would otherwise take fresh pages.
const MOST_MOVED: usize = 4096;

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
    /// Values that are set aside for the next constants.
    spare: Range<u32>,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(name: &str, result: Type) -> Self {
        let blocks = [BlockData::default()].into_iter().collect();
        let (values, unguarded, constants, spare) = Default::default();
        Self { name: name.into(), result, blocks, values, unguarded, constants, spare }
    }

    /// Makes room for so many more values, with the blocks and constants that go with them.
    pub fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
        self.blocks.reserve(values / 4);
        self.constants.reserve((values / 8).min(1 << 10));
    }

    /// Gives back the room that is left.
    pub fn shrink_to_fit(&mut self) {
        let mut values: Vec<Inst> = std::mem::take(&mut self.values).into();
        if values.len() <= MOST_MOVED {
            values = values.split_off(0);
        }
        values.shrink_to_fit();
        self.values = values.into();
        self.blocks.shrink_to_fit();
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
        let count = self.constants.len();
        *self.constants.entry(constant).or_insert_with(|| {
            let blank = |op, ty| Inst { op, ty, args: Args::new(), span: Span::default() };
            let inst = blank(Op::Const(constant), consts.ty(constant));
            if count < MOST_SCATTERED {
                return self.values.push(inst);
            } else if self.spare.is_empty() {
                let first = self.values.len() as u32;
                self.spare = first..first + MOST_SCATTERED as u32;
                self.spare.clone().for_each(|_| _ = self.values.push(blank(Op::Param, Type::UNIT)));
            }
            let value = Value::from_u32(self.spare.start);
            (self.values[value], self.spare.start) = (inst, self.spare.start + 1);
            value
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

    /// The block that defines each value.
    pub fn homes(&self) -> Homes {
        let mut homes = Homes::new();
        homes.resize(self.values.len());
        for (block, data) in self.blocks.iter() {
            for values in [&data.params[..], &data.insts] {
                values.iter().for_each(|&value| homes[value] = block.into());
            }
        }
        homes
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
            block.terminator.map_uses(&mut replace);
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
