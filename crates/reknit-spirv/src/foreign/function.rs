//! Divides a foreign function into blocks, and presents it to the structurizer as a [`Graph`].
//!
//! That takes two passes, because a branch may name a label that comes later. [`Body::read_all`]
//! finds where each block begins and ends, and [`Body::link`] then turns labels into blocks. No
//! instruction is copied: a block holds only offsets into the module's words.

use std::ops::Range;

use reknit_cfg::{Block, Graph};
use rspirv::grammar::reflect::is_block_terminator;
use smallvec::SmallVec;
use spirv::{Op, Word};

use super::grammar::Inst;
use super::module::{HEADER_WORDS, Module};
use super::{declared, fault};
use crate::Error;

/// A merge instruction whose operands are blocks of the function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Merge {
    /// The merge block.
    pub block: Block,
    /// The continue target of a loop; `None` for a selection.
    pub continue_target: Option<Block>,
}

/// A block of a foreign function.
#[derive(Default)]
pub(super) struct BlockData {
    /// The id of its `OpLabel`.
    pub label: Word,
    /// Its words, from the end of the block before it to the end of its terminator.
    pub words: Range<usize>,
    /// The offset of its terminator.
    pub terminator: usize,
    /// The offset of its merge instruction, even if that is malformed.
    pub merge_offset: Option<usize>,
    /// What its merge instruction declares, if that is well-formed.
    pub merge: Option<Merge>,
    /// Its targets as the terminator lists them, repeats included. A switch's default comes first.
    pub targets: SmallVec<[Block; 2]>,
    /// The offset of its first convergent instruction.
    pub convergent: Option<usize>,
    /// The header of the innermost loop that the merge instructions put it in; see [`declared`].
    pub within: Option<Block>,
    /// Whether it computes a vector. Such a block is kept out of continue targets, where lavapipe
    /// 22.3 runs vector code once more for the lanes that have left.
    pub has_vectors: bool,
}

impl BlockData {
    /// Whether it has a well-formed `OpLoopMerge`.
    pub fn declares_loop(&self) -> bool {
        self.merge.is_some_and(|merge| merge.continue_target.is_some())
    }
}

/// A function of a foreign module.
#[derive(Default)]
pub(super) struct Body {
    /// The result of its `OpFunction`.
    pub id: Word,
    /// Its words, from `OpFunction` to the end of `OpFunctionEnd`.
    pub words: Range<usize>,
    /// The words of the first block from after its label to the end of its last variable.
    pub variables: Range<usize>,
    /// Its blocks, in the module's order.
    pub blocks: Vec<BlockData>,
    /// Whether a merge instruction is out of place, or names something other than a block.
    pub has_stray_merge: bool,
    /// Whether an entry point that asks for maximal reconvergence can reach it.
    pub is_maximal: bool,
}

impl Body {
    /// Divides the module's functions into blocks.
    pub fn read_all(module: &Module) -> Result<Vec<Self>, Error> {
        let mut insts = module.insts(HEADER_WORDS..module.words.len());
        let mut bodies = Vec::new();
        while let Some(inst) = insts.next() {
            if inst.is(Op::Function) {
                bodies.push(Self::read(inst, &mut insts, module.words.len())?);
            } else if inst.is(Op::Label) || inst.is(Op::FunctionEnd) {
                return Err(fault(inst.offset, format!("{} is outside any function", inst.name())));
            }
        }
        Ok(bodies)
    }

    /// Reads the function that begins with `first`, up to its `OpFunctionEnd`. `end` is the length
    /// of the module, for an error.
    fn read<'a>(
        first: Inst<'a>,
        insts: &mut impl Iterator<Item = Inst<'a>>,
        end: usize,
    ) -> Result<Self, Error> {
        let mut body = Self { id: first.words[2], ..Self::default() };
        // The block whose label has been read, and whose terminator has not.
        let mut open: Option<BlockData> = None;
        // The instruction before this one, not counting `OpLine` and `OpNoLine`.
        let mut last = first;
        for inst in insts {
            if inst.is(Op::Label) || inst.is(Op::FunctionEnd) {
                // An unknown instruction that comes last in a block must be its terminator.
                if let Some(block) = open.take() {
                    if last.info().is_some() {
                        let cause = format!("block %{} has no terminator", block.label);
                        return Err(fault(inst.offset, cause));
                    }
                    body.close(block, last);
                }
                if inst.is(Op::FunctionEnd) {
                    return Ok(Self { words: first.offset..inst.end(), ..body });
                }
                let start = body.blocks.last().map_or(inst.offset, |before| before.words.end);
                if body.blocks.is_empty() {
                    body.variables = inst.end()..inst.end();
                }
                let label = inst.words[1];
                open = Some(BlockData { label, words: start..start, ..BlockData::default() });
            } else if inst.is(Op::Function) {
                return Err(fault(inst.offset, "a function begins inside another"));
            } else if let Some(block) = &mut open {
                if inst.is_merge() {
                    body.has_stray_merge |= block.merge_offset.is_some();
                    block.merge_offset = Some(inst.offset);
                } else if inst.op().is_some_and(is_block_terminator) {
                    body.close(open.take().unwrap_or_default(), inst);
                } else if body.blocks.is_empty()
                    && (inst.is(Op::Variable) || inst.is(Op::UntypedVariableKHR))
                {
                    body.variables.end = inst.end();
                }
            } else if !(inst.is_line()
                || inst.is(Op::ExtInst)
                || inst.info().is_none()
                || inst.is(Op::FunctionParameter) && body.blocks.is_empty())
            {
                return Err(fault(inst.offset, format!("{} is outside any block", inst.name())));
            }
            if !inst.is_line() {
                last = inst;
            }
        }
        Err(fault(end, format!("the module ends inside function %{}", body.id)))
    }

    /// Adds a block that ends with this terminator.
    fn close(&mut self, block: BlockData, terminator: Inst) {
        let words = block.words.start..terminator.end();
        self.blocks.push(BlockData { words, terminator: terminator.offset, ..block });
    }

    /// Resolves the labels in branches and merge instructions.
    pub fn link(&mut self, module: &Module) -> Result<(), Error> {
        let is_vector = |id| module.type_definition(id).is_some_and(|ty| ty.is(Op::TypeVector));
        for index in 0..self.blocks.len() {
            let data = &self.blocks[index];
            let branch = module.at(data.terminator);
            let targets = self.read_targets(module, branch)?;
            let merge = data
                .merge_offset
                .and_then(|offset| self.read_merge(module, module.at(offset), branch));
            self.has_stray_merge |= data.merge_offset.is_some() && merge.is_none();

            let data = &mut self.blocks[index];
            data.targets = targets;
            data.merge = merge;
            let insts = module.insts(data.words.clone());
            data.has_vectors = insts.filter_map(|inst| module.result(inst)).any(is_vector);
        }
        declared::mark_loops(self);
        Ok(())
    }

    /// The blocks that a terminator leads to.
    fn read_targets(&self, module: &Module, branch: Inst) -> Result<SmallVec<[Block; 2]>, Error> {
        let target = |&label: &Word| {
            module.block(self, label).ok_or_else(|| {
                fault(branch.offset, format!("%{label} is not a block of this function"))
            })
        };
        match branch.op() {
            Some(Op::Branch) => branch.words[1..2].iter().map(target).collect(),
            Some(Op::BranchConditional) => branch.words[2..4].iter().map(target).collect(),
            Some(Op::Switch) => {
                let labels = cases(module, branch)?.filter_map(<[Word]>::last);
                branch.words[2..3].iter().chain(labels).map(target).collect()
            }
            _ => Ok(SmallVec::new()),
        }
    }

    /// What a merge instruction declares. It is `None` unless the instruction stands right before a
    /// branch that suits it, and names blocks of this function.
    fn read_merge(&self, module: &Module, inst: Inst, branch: Inst) -> Option<Merge> {
        let is_loop = inst.is(Op::LoopMerge);
        let suits = branch.is(Op::BranchConditional)
            || branch.is(if is_loop { Op::Branch } else { Op::Switch });
        if inst.end() != branch.offset || !suits {
            return None;
        }
        let block = module.block(self, inst.words[1])?;
        let continue_target = if is_loop { Some(module.block(self, inst.words[2])?) } else { None };
        Some(Merge { block, continue_target })
    }
}

/// The cases of an `OpSwitch`: each is a value of one or two words, and then a label.
pub(super) fn cases<'a>(
    module: &Module,
    switch: Inst<'a>,
) -> Result<std::slice::ChunksExact<'a, Word>, Error> {
    let ty = module.type_definition(switch.words[1]);
    let Some(ty) = ty.filter(|ty| ty.is(Op::TypeInt)) else {
        return Err(fault(switch.offset, "the selector of OpSwitch is not an integer"));
    };
    let cases = switch.words[3..].chunks_exact(if ty.words[2] > 32 { 3 } else { 2 });
    match cases.remainder() {
        [] => Ok(cases),
        _ => Err(fault(switch.offset, "OpSwitch ends inside a case")),
    }
}

impl std::ops::Index<Block> for Body {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl Graph for Body {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self[block].targets.iter().copied()
    }

    fn is_convergent(&self, block: Block) -> bool {
        self[block].convergent.is_some()
    }

    fn within(&self, block: Block) -> Option<Block> {
        self[block].within
    }

    fn fits_latch(&self, block: Block) -> bool {
        !self[block].has_vectors
    }
}
