//! Writes one function anew, by the same path as the compiler's own: the structurizer, SSA repair
//! and [`flow`]. Every result that is reachable keeps its id, and so does each label that still
//! begins a block.

use reknit_cfg::{Block, Cfg, Listing, Operand, Regions, Repair, structurize};
use smallvec::SmallVec;
use spirv::{Op, StorageClass, Word};

use super::function::{Body, cases};
use super::globals::{Carrier, Globals};
use super::grammar::{Inst, Role, literal};
use super::module::Module;
use super::quiet::{quiet_blocks, tests_first};
use super::values::{Analysis, Values};
use crate::Error;
use crate::flow::{self, Ids, Selector, Source};
use crate::stream::Stream;

/// Supplies the blocks of a foreign function to [`flow`].
struct Writer<'a, 'g> {
    module: &'a Module<'a>,
    body: &'a Body,
    globals: &'g mut Globals<'a>,
    values: Values,
    /// The terminator of the block that was written last, with its operands renamed.
    terminator: SmallVec<[Word; 8]>,
}

/// Appends a structured version of `body` to `globals.code`.
pub(super) fn function<'a>(
    module: &'a Module<'a>,
    body: &'a Body,
    cfg: &Cfg,
    regions: &Regions,
    globals: &mut Globals<'a>,
) -> Result<(), Error> {
    let structured = structurize(cfg, regions);
    let quiet = quiet_blocks(module, body);
    let listing = Listing::with_idle_exits(cfg, &structured, |_, body| !tests_first(body, &quiet));
    debug_assert_eq!(reknit_cfg::check(cfg, regions, &listing), Ok(()));
    let mut repair = Repair::new(&listing, regions);
    repair.keep_out_of_slots(globals.laid_out.iter().copied());
    let values = Analysis { module, body, cfg }.repair(globals, &listing, &mut repair)?;

    // Names and decorations must not outlive their ids. Unreachable blocks are dropped whole, and a
    // block that runs in the middle of a node loses its label.
    for (block, data) in (0..).map(Block::new).zip(&body.blocks) {
        if !cfg.is_reachable(block) {
            let insts = module.insts(data.words.clone());
            globals.gone.extend(insts.filter_map(|inst| module.result(inst)));
        } else if listing.blocks(listing.home(block))[0] != block {
            globals.gone.insert(data.label);
        }
    }
    // What stands before the first block and after the last is copied as it is.
    let [first, last] = [0, body.blocks.len() - 1].map(|index| &body.blocks[index].words);
    globals.code.words.extend(&module.words[body.words.start..first.start]);
    let mut writer = Writer { module, body, globals, values, terminator: SmallVec::new() };
    flow::write(&mut writer, cfg, &listing, repair);
    globals.code.words.extend(&module.words[last.end..body.words.end]);
    Ok(())
}

impl Writer<'_, '_> {
    /// An instruction's words, with a stand-in for each value that no longer reaches `block`.
    fn renamed(&mut self, inst: Inst, block: Block, ids: &Ids) -> SmallVec<[Word; 8]> {
        let mut words = SmallVec::from_slice(inst.words);
        inst.uses(|index, role| {
            let value = inst.words[index];
            if role == Role::Id
                && let Some(&operand) = self.values.stand_ins.get(&(block, value))
            {
                let ty = self.module.type_of(value).unwrap_or_default();
                words[index] = ids.of(self, operand, ty);
                if matches!(operand, Operand::Phi(_) | Operand::Load(_)) {
                    self.globals.carriers.push(Carrier { value, carrier: words[index] });
                }
            }
        });
        words
    }

    /// Writes the instructions that a block begins with, to make again the values that could not be
    /// carried to it as they are.
    fn write_copies(&mut self, block: Block, ids: &Ids) {
        let module = self.module;
        for value in self.values.copies.remove(&block).unwrap_or_default() {
            let Some(inst) = module.definition(value) else { continue };
            let ty = inst.words[1];
            let copy = ids.of(self, self.values.stand_ins[&(block, value)], ty);
            if let Some(&wide) = self.values.widened.get(&value) {
                let carried = ids.of(self, self.values.stand_ins[&(block, wide.id)], wide.ty);
                self.globals.code.inst(wide.convert, &[ty, copy, carried]);
            } else {
                let mut words = self.renamed(inst, block, ids);
                words[2] = copy;
                self.globals.code.words.extend(words);
            }
        }
    }

    /// The hints in a block's merge instruction, which follow its first `skip` words. If the block
    /// has no such `op`, they are an empty mask.
    fn control(&self, block: Block, op: Op, skip: usize) -> &[Word] {
        let inst = self.body[block].merge_offset.map(|offset| self.module.at(offset));
        inst.filter(|inst| inst.is(op)).map_or(&[0], |inst| &inst.words[skip..])
    }
}

impl Source for Writer<'_, '_> {
    type Value = Word;

    fn stream(&mut self) -> &mut Stream {
        &mut self.globals.code
    }

    fn bool_type(&mut self) -> Word {
        self.globals.declare(Op::TypeBool, &[])
    }

    fn label_type(&mut self) -> Word {
        self.globals.declare(Op::TypeInt, &[32, 0])
    }

    fn pointer_type(&mut self, ty: Word) -> Word {
        self.globals.declare(Op::TypePointer, &[StorageClass::Function as Word, ty])
    }

    fn integer(&mut self, ty: Word, is_wide: bool, bits: u64) -> Word {
        let operands = [ty, bits as Word, (bits >> 32) as Word];
        self.globals.declare(Op::Constant, if is_wide { &operands } else { &operands[..2] })
    }

    fn undefined(&mut self, ty: Word) -> Word {
        self.globals.undefined(ty)
    }

    fn placeholder(&mut self, ty: Word) -> Word {
        self.globals.placeholder(ty)
    }

    fn id(&mut self, value: Word) -> Word {
        value
    }

    fn prologue(&mut self) {
        let insts = self.module.insts(self.body.variables.clone()).filter(|inst| !inst.is_merge());
        self.globals.code.words.extend(insts.flat_map(|inst| inst.words));
    }

    fn block(&mut self, block: Block, ids: &Ids) {
        let Self { module, body, .. } = *self;
        self.write_copies(block, ids);
        let data = &body[block];
        // The variables of the first block were written by `prologue`.
        for inst in module.insts(data.words.start.max(body.variables.end)..data.terminator) {
            if inst.is(Op::Phi) {
                // A phi whose id no new phi has taken keeps it as a copy of its new value.
                if let Some(&operand) = self.values.phis.get(&inst.words[2]) {
                    let value = ids.of(self, operand, inst.words[1]);
                    self.globals.code.parts(Op::CopyObject, &inst.words[1..3], &[value]);
                }
            } else if !inst.is(Op::Label) && !inst.is_merge() {
                let words = self.renamed(inst, block, ids);
                self.globals.code.words.extend_from_slice(&words);
                if !self.values.widened.is_empty()
                    && let Some(value) = module.result(inst)
                    && let Some(wide) = self.values.widened.get(&value)
                {
                    self.globals.code.inst(wide.convert, &[wide.ty, wide.id, value]);
                }
            }
        }
        self.terminator = self.renamed(module.at(data.terminator), block, ids);
    }

    fn selector(&mut self, block: Block) -> Selector {
        let branch = self.module.at(self.body[block].terminator);
        let targets = &self.body[block].targets;
        if branch.is(Op::BranchConditional) {
            return Selector::Bool { condition: self.terminator[1], yes: targets[0] };
        }
        let cases = cases(self.module, branch).expect("the switch was read before");
        let is_wide = cases.clone().any(|case| case.len() == 3);
        let value = |case: &[Word]| literal(&case[..case.len() - 1]);
        Selector::Int {
            selector: self.terminator[1],
            ty: self.module.type_of(branch.words[1]).unwrap_or_default(),
            is_wide,
            cases: cases.map(value).zip(targets[1..].iter().copied()).collect(),
            default: targets[0],
        }
    }

    fn leave(&mut self, _: Block) {
        self.globals.code.words.extend_from_slice(&self.terminator);
    }

    fn loop_control(&mut self, header: Block) -> SmallVec<[Word; 2]> {
        self.control(header, Op::LoopMerge, 3).into()
    }

    fn selection_control(&mut self, block: Block) -> Word {
        self.control(block, Op::SelectionMerge, 2)[0]
    }

    fn weights(&mut self, block: Block) -> Option<[Word; 2]> {
        let branch = self.module.at(self.body[block].terminator);
        match *branch.words {
            [_, _, _, _, if_true, if_false] if branch.is(Op::BranchConditional) => {
                Some([if_true, if_false])
            }
            _ => None,
        }
    }

    fn label_id(&mut self, block: Block) -> Option<Word> {
        Some(self.body[block].label)
    }

    fn phi_id(&mut self, phi: u32) -> Option<Word> {
        self.values.phi_ids.get(&phi).copied()
    }

    fn declared_slot(&mut self, id: Word, ty: Word) {
        self.globals.variable(id, ty);
    }
}
