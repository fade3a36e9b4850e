//! A function's blocks and edges, and the function as a [`Graph`].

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
    pub block: Block,
    /// A loop's continue target.
    pub next: Option<Block>,
}

#[derive(Default)]
pub(super) struct BlockData {
    pub label: Word,
    /// From the end of the block before to the end of the terminator.
    pub words: Range<usize>,
    pub terminator: usize,
    /// The offset of its merge instruction.
    pub control: Option<usize>,
    pub merge: Option<Merge>,
    /// As the terminator lists them.
    pub targets: SmallVec<[Block; 2]>,
    /// The offset of its first convergent instruction.
    pub convergent: Option<usize>,
    pub within: Option<Block>,
    /// lavapipe 22.3 runs vector code in a continue target once more for lanes that have left.
    pub has_vectors: bool,
}

#[derive(Default)]
pub(super) struct Body {
    pub id: Word,
    /// From `OpFunction` to the end of `OpFunctionEnd`.
    pub words: Range<usize>,
    /// The start of the first block, up to its last variable.
    pub variables: Range<usize>,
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

    fn read<'a>(
        first: Inst<'a>,
        insts: &mut impl Iterator<Item = Inst<'a>>,
        end: usize,
    ) -> Result<Self, Error> {
        let mut body = Self { id: first.words[2], ..Self::default() };
        let (mut open, mut last) = (None::<BlockData>, first);
        for inst in insts {
            if inst.is(Op::Label) || inst.is(Op::FunctionEnd) {
                // An unknown instruction that comes last in a block must be its terminator.
                if let Some(block) = open.take() {
                    if last.form().is_some() {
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
                let (label, words) = (inst.words[1], start..start);
                open = Some(BlockData { label, words, ..BlockData::default() });
            } else if inst.is(Op::Function) {
                return Err(fault(inst.offset, "a function begins inside another"));
            } else if let Some(block) = &mut open {
                if inst.is_merge() {
                    body.has_stray_merge |= block.control.replace(inst.offset).is_some();
                } else if inst.op().is_some_and(is_block_terminator) {
                    body.close(open.take().unwrap_or_default(), inst);
                } else if body.blocks.is_empty()
                    && (inst.is(Op::Variable) || inst.is(Op::UntypedVariableKHR))
                {
                    body.variables.end = inst.end();
                }
            } else if !(inst.is_line()
                || inst.is(Op::ExtInst)
                || inst.form().is_none()
                || inst.is(Op::FunctionParameter) && body.blocks.is_empty())
            {
                return Err(fault(inst.offset, format!("{} is outside any block", inst.name())));
            }
            last = if inst.is_line() { last } else { inst };
        }
        Err(fault(end, format!("the module ends inside function %{}", body.id)))
    }

    fn close(&mut self, block: BlockData, terminator: Inst) {
        let words = block.words.start..terminator.end();
        self.blocks.push(BlockData { words, terminator: terminator.offset, ..block });
    }

    /// Resolves the labels in branches and merge instructions.
    pub fn link(&mut self, module: &Module) -> Result<(), Error> {
        let is_vector = |id| {
            module
                .type_of(id)
                .and_then(|ty| module.definition(ty))
                .is_some_and(|ty| ty.is(Op::TypeVector))
        };
        for block in &mut self.blocks {
            block.has_vectors = module
                .insts(block.words.clone())
                .filter_map(|inst| module.result(inst))
                .any(is_vector);
        }
        for index in 0..self.blocks.len() {
            let branch = module.at(self.blocks[index].terminator);
            let block = |label: Word| module.block(self, label);
            let target = |&label: &Word| {
                block(label).ok_or_else(|| {
                    fault(branch.offset, format!("%{label} is not a block of this function"))
                })
            };
            let targets = match branch.op() {
                Some(Op::Branch) => branch.words[1..2].iter().map(target).collect(),
                Some(Op::BranchConditional) => branch.words[2..4].iter().map(target).collect(),
                Some(Op::Switch) => {
                    let labels = cases(module, branch)?.filter_map(<[Word]>::last);
                    branch.words[2..3].iter().chain(labels).map(target).collect()
                }
                _ => Ok(SmallVec::new()),
            }?;
            let control = self.blocks[index].control.map(|offset| module.at(offset));
            let merge = control.filter(|inst| inst.end() == branch.offset).and_then(|inst| {
                let is_loop = inst.is(Op::LoopMerge);
                let other = if is_loop { Op::Branch } else { Op::Switch };
                let next = if is_loop { Some(block(inst.words[2])?) } else { None };
                (branch.is(Op::BranchConditional) || branch.is(other))
                    .then_some(Merge { block: block(inst.words[1])?, next })
            });
            self.has_stray_merge |= control.is_some() && merge.is_none();
            (self.blocks[index].targets, self.blocks[index].merge) = (targets, merge);
        }
        declared::mark_loops(self);
        Ok(())
    }
}

/// The cases of an `OpSwitch`: each is a value of one or two words, and then a label.
pub(super) fn cases<'a>(
    module: &Module,
    switch: Inst<'a>,
) -> Result<std::slice::ChunksExact<'a, Word>, Error> {
    let ty = module.type_of(switch.words[1]).and_then(|ty| module.definition(ty));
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
