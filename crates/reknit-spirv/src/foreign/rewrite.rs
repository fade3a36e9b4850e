//! Writes one function anew, by the same path as the compiler's own: the structurizer, SSA repair
//! and [`flow`]. Every result that is reachable keeps its id, and so does each label that still
//! begins a block.

use reknit_cfg::{Block, Cfg, Listing, Operand, Regions, Repair, structurize};
use smallvec::SmallVec;
use spirv::{Op, StorageClass, Word};

use super::function::{Body, cases};
use super::globals::Globals;
use super::grammar::{Inst, Role, literal};
use super::module::Module;
use super::quiet::{quiet_blocks, tests_first};
use super::values::{Analysis, Values, Wide};
use crate::Error;
use crate::flow::{self, Ids, Selector, Source};
use crate::stream::Stream;

struct Writer<'a, 'g> {
    module: &'a Module<'a>,
    body: &'a Body,
    globals: &'g mut Globals<'a>,
    values: Values,
    /// The terminator of the last block, with its operands renamed.
    terminator: SmallVec<[Word; 8]>,
}

pub(super) fn function<'a>(
    module: &'a Module<'a>,
    body: &'a Body,
    (cfg, regions): (&Cfg, &Regions),
    globals: &mut Globals<'a>,
) -> Result<(), Error> {
    let structured = structurize(cfg, regions);
    let quiet = quiet_blocks(module, body);
    let listing = Listing::with_idle_exits(cfg, &structured, |_, body| !tests_first(body, &quiet));
    debug_assert_eq!(reknit_cfg::check(cfg, regions, &listing), Ok(()));
    let mut repair = Repair::new(&listing, regions);
    repair.keep_out_of_slots(globals.laid_out.iter().copied());
    let values = Analysis { module, body, cfg }.repair(globals, &listing, &mut repair)?;

    for (block, data) in (0..).map(Block::new).zip(&body.blocks) {
        if !cfg.is_reachable(block) {
            let insts = module.insts(data.words.clone());
            globals.gone.extend(insts.filter_map(|inst| module.result(inst)));
        } else if listing.blocks(listing.home(block))[0] != block {
            globals.gone.insert(data.label);
        }
    }
    let [first, last] = [0, body.blocks.len() - 1].map(|index| &body.blocks[index].words);
    globals.code.words.extend(&module.words[body.words.start..first.start]);
    let mut writer = Writer { module, body, globals, values, terminator: SmallVec::new() };
    flow::write(&mut writer, cfg, &listing, repair);
    globals.code.words.extend(&module.words[last.end..body.words.end]);
    Ok(())
}

impl Writer<'_, '_> {
    /// An instruction's words, as `block` must have them.
    fn renamed(&mut self, inst: Inst, block: Block, ids: &Ids) -> SmallVec<[Word; 8]> {
        let mut words = SmallVec::from_slice(inst.words);
        inst.uses(|index, role| {
            let value = inst.words[index];
            if let (Role::Id, Some(&operand)) = (role, self.values.stand_ins.get(&(block, value))) {
                words[index] =
                    ids.of(self, operand, self.module.type_of(value).unwrap_or_default());
                if matches!(operand, Operand::Phi(_) | Operand::Load(_)) {
                    self.globals.carriers.push((value, words[index]));
                }
            }
        });
        words
    }

    /// The words that end a block's merge instruction, if that is an `op`.
    fn control(&self, block: Block, op: Op, skip: usize) -> &[Word] {
        let inst = self.body[block].control.map(|offset| self.module.at(offset));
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
        self.globals.declare(Op::Constant, &operands[..2 + usize::from(is_wide)])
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
        for value in self.values.copies.remove(&block).unwrap_or_default() {
            let Some(inst) = module.definition(value) else { continue };
            let copy = ids.of(self, self.values.stand_ins[&(block, value)], inst.words[1]);
            if let Some(&Wide { id, ty, convert }) = self.values.widened.get(&value) {
                let carried = ids.of(self, self.values.stand_ins[&(block, id)], ty);
                self.globals.code.inst(convert, &[inst.words[1], copy, carried]);
            } else {
                let mut words = self.renamed(inst, block, ids);
                words[2] = copy;
                self.globals.code.words.extend(words);
            }
        }
        let data = &body[block];
        for inst in module.insts(data.words.start.max(body.variables.end)..data.terminator) {
            if inst.is(Op::Phi) {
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
        let (branch, targets) =
            (self.module.at(self.body[block].terminator), &self.body[block].targets);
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
        branch.is(Op::BranchConditional).then(|| branch.words[4..].try_into().ok())?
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
