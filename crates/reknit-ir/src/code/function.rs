//! A function is a graph of blocks in any shape. Block 0 is the entry, and no edge leads to it.
//!
//! All of a function's values are defined in one table, and a block lists the handles of its own.
//! To remove an instruction is to take it out of that list; its entry in the table stays.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, packed_option::PackedOption};
use reknit_cfg::{Block, Cfg, Graph};
use rustc_hash::FxHashMap;

use crate::{Args, BlockData, Const, Consts, Inst, Op, Span, Type, Value};

/// The block that defines each value; none for a constant.
pub type Homes = SecondaryMap<Value, PackedOption<Block>>;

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
    /// The instructions that need no guard, because their arguments are known to be in the range
    /// where SPIR-V defines them: a divisor above zero, and a remainder's dividend not below zero;
    /// a shift by less than the width; a float that fits its integer. That may follow from the
    /// branches around an instruction, so it holds only while the instruction stays where it is.
    pub unguarded: EntitySet<Value>,
    /// The value for each constant that it names. Those stand in no block.
    constants: FxHashMap<Const, Value>,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(name: &str, result: Type) -> Self {
        Self {
            name: name.into(),
            result,
            blocks: [BlockData::default()].into_iter().collect(),
            values: PrimaryMap::new(),
            unguarded: EntitySet::new(),
            constants: FxHashMap::default(),
        }
    }

    /// Makes room for so many more values, with the blocks and constants that go with them.
    pub fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
        self.blocks.reserve(values / 4);
        self.constants.reserve((values / 8).min(1 << 10));
    }

    /// Gives back the room that is left.
    pub fn shrink_to_fit(&mut self) {
        self.values.shrink_to_fit();
        self.blocks.shrink_to_fit();
    }

    /// Its graph, without what is convergent or within a loop. That is faster than
    /// `Cfg::new(self)`, since it takes no look at the instructions.
    pub fn bare_cfg(&self) -> Cfg {
        struct Edges<'a>(&'a Function);
        impl Graph for Edges<'_> {
            fn block_count(&self) -> usize {
                self.0.block_count()
            }
            fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
                self.0.successors(block)
            }
        }
        Cfg::new(&Edges(self))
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
            let op = Op::Const(constant);
            let ty = consts.ty(constant);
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

    /// The block that defines each value.
    pub fn homes(&self) -> Homes {
        let mut homes = Homes::new();
        homes.resize(self.values.len());
        for (block, data) in &self.blocks {
            for &value in data.params.iter().chain(&data.insts) {
                homes[value] = block.into();
            }
        }
        homes
    }

    /// The type of the tile that an [`Op::TileAccess`] loads or stores.
    pub fn moved_tile(&self, access: &Inst) -> Type {
        access.path().1.get(2).map_or(access.ty, |&stored| self.values[stored].ty)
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
                for arg in &mut self.values[value].args {
                    *arg = replace(*arg);
                }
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
}
