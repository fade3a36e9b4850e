//! Shows a foreign module and its functions as text, for `reknit inspect` and for warnings.
//!
//! rspirv disassembles each instruction by itself, so that one which it cannot read spoils only its
//! own line.

use reknit_cfg::{Block, Graph};
use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_words};
use rspirv::dr::{Instruction, ModuleHeader};
use rustc_hash::FxHashMap;
use spirv::{Op, Word};

use super::function::{Body, cases};
use super::grammar::{Inst, literal};
use super::module::{HEADER_WORDS, Module};

/// A function of a [`Module`] that has a body. Its blocks are numbered in the module's order.
pub struct Function<'a> {
    module: &'a Module<'a>,
    pub(super) body: &'a Body,
    /// Its `OpName`, or else its id as `%4`.
    pub name: String,
}

impl Function<'_> {
    /// A block's label, as `%5`.
    pub fn block_name(&self, block: Block) -> String {
        format!("%{}", self.body[block].label)
    }

    /// The line of [`Function::block_text`] for a block's first convergent instruction.
    pub fn first_convergent(&self, block: Block) -> Option<String> {
        self.body[block].convergent.map(|offset| self.module.line(self.module.at(offset)))
    }

    /// A block's instructions after its label, one line each.
    pub fn block_text(&self, block: Block) -> impl Iterator<Item = String> {
        let insts = self.module.insts(self.body[block].words.clone());
        insts.filter(|inst| !inst.is(Op::Label)).map(|inst| self.module.line(inst))
    }
}

impl Graph for Function<'_> {
    fn block_count(&self) -> usize {
        self.body.block_count()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.body.successors(block)
    }

    fn is_convergent(&self, block: Block) -> bool {
        self.body.is_convergent(block)
    }

    fn within(&self, block: Block) -> Option<Block> {
        self.body.within(block)
    }

    fn fits_latch(&self, block: Block) -> bool {
        self.body.fits_latch(block)
    }
}

/// Keeps the text of the last instruction that rspirv parses.
#[derive(Default)]
struct LastInstruction {
    text: String,
}

impl Consumer for LastInstruction {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
        self.text = inst.disassemble();
        ParseAction::Continue
    }
}

impl Module<'_> {
    /// The functions that have bodies.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        let names = self.globals().filter(|inst| inst.is(Op::Name));
        let names: FxHashMap<Word, _> =
            names.map(|inst| (inst.words[1], &inst.words[2..])).collect();
        self.bodies.iter().filter(|body| !body.blocks.is_empty()).map(move |body| {
            let words = names.get(&body.id).copied().unwrap_or_default();
            let bytes = words.iter().flat_map(|word| word.to_le_bytes());
            let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
            let name = if bytes.is_empty() {
                format!("%{}", body.id)
            } else {
                String::from_utf8_lossy(&bytes).escape_debug().to_string()
            };
            Function { module: self, body, name }
        })
    }

    /// Every instruction, one line each. What the grammar does not know is shown as numbers.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.insts(HEADER_WORDS..self.words.len()).map(|inst| self.line(inst))
    }

    /// One instruction as text.
    fn line(&self, inst: Inst) -> String {
        let words = inst.words;
        let text = match inst.op() {
            // The width of their literals depends on a type, which rspirv would not have seen.
            Some(Op::Switch) => self.switch_text(inst),
            Some(Op::Constant | Op::SpecConstant) => Some(self.constant_text(inst)),
            // rspirv's parser panics on a specialization constant that holds one of these.
            Some(Op::SpecConstantOp)
                if [Op::Switch, Op::Constant, Op::SpecConstant, Op::SpecConstantOp]
                    .iter()
                    .any(|&op| words[3] & 0xFFFF == op as Word) =>
            {
                None
            }
            _ => self.disassemble_alone(inst),
        };
        text.unwrap_or_else(|| {
            words[1..].iter().fold(inst.name(), |line, word| line + &format!(" {word}"))
        })
    }

    fn switch_text(&self, inst: Inst) -> Option<String> {
        let mut text = format!("OpSwitch %{} %{}", inst.words[1], inst.words[2]);
        for (label, value) in cases(self, inst).ok()?.filter_map(<[Word]>::split_last) {
            text += &format!(" {} %{label}", literal(value));
        }
        Some(text)
    }

    fn constant_text(&self, inst: Inst) -> String {
        let words = inst.words;
        let bits = literal(&words[3..]);
        // A type's operands are its id, its width, and for an integer whether it is signed.
        let value = match self.definition(words[1]).map(|ty| (ty.op(), &ty.words[1..])) {
            Some((Some(Op::TypeFloat), [_, 32])) => format!("{:?}", f32::from_bits(words[3])),
            Some((Some(Op::TypeFloat), [_, 64])) => format!("{:?}", f64::from_bits(bits)),
            Some((Some(Op::TypeInt), [_, 64, 1])) => (bits as i64).to_string(),
            Some((Some(Op::TypeInt), [_, _, 1])) => (bits as i32).to_string(),
            Some((Some(Op::TypeInt), _)) => bits.to_string(),
            _ => format!("{bits:#x}"),
        };
        format!("%{} = {} %{} {value}", words[2], inst.name(), words[1])
    }

    /// Has rspirv read a module that consists of the header and this one instruction.
    fn disassemble_alone(&self, inst: Inst) -> Option<String> {
        let module = [&self.words[..HEADER_WORDS], inst.words].concat();
        let mut last = LastInstruction::default();
        parse_words(&module, &mut last).ok()?;
        Some(last.text)
    }
}
