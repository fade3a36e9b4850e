//! Reads a module as far as restructuring needs: its instructions, where each id is defined, and
//! its functions. What is read here is checked here, so the later steps can index freely.

use std::borrow::Cow;
use std::ops::Range;

use reknit_cfg::Block;
use spirv::{Capability, MAGIC_NUMBER, Op, Word};

use super::function::Body;
use super::grammar::{Inst, Role};
use super::{calls, fault};
use crate::Error;
use crate::stream::MOST_IDS;

/// The length of a module's header.
pub(super) const HEADER_WORDS: usize = 5;
/// The index of the id bound in the header.
pub(super) const BOUND: usize = 3;

/// Where an id is defined.
#[derive(Clone, Copy, Default)]
struct Definition {
    /// The instruction's offset; 0 if there is none.
    offset: u32,
    /// The id of its type; 0 if there is none.
    ty: Word,
    /// Its block, if the instruction is in a function.
    block: Block,
}

/// A SPIR-V module from any compiler.
pub struct Module<'a> {
    /// The whole module, in this machine's byte order.
    pub(super) words: Cow<'a, [Word]>,
    /// Whether the input had the other byte order.
    pub(super) is_swapped: bool,
    /// One for each id below the bound.
    definitions: Vec<Definition>,
    /// All the functions, in order. An imported one has no blocks.
    pub(super) bodies: Vec<Body>,
}

impl<'a> Module<'a> {
    /// Reads a module in either byte order.
    ///
    /// # Errors
    /// If it is truncated or malformed; the message gives the offset in words.
    pub fn read(words: &'a [Word]) -> Result<Self, Error> {
        let is_swapped = words.first() == Some(&MAGIC_NUMBER.swap_bytes());
        let words: Cow<[Word]> = if is_swapped {
            words.iter().map(|word| word.swap_bytes()).collect()
        } else {
            words.into()
        };
        check_framing(&words)?;
        let definitions = vec![Definition::default(); words[BOUND] as usize];
        let mut module = Self { words, is_swapped, definitions, bodies: Vec::new() };
        let knows_all = module.define()?;
        module.bodies = Body::read_all(&module)?;
        module.assign_blocks();
        // An unknown instruction might define an id that seems to be missing.
        if knows_all {
            module.check_references()?;
        }
        // The bodies are taken out so that they can change while the rest of the module is read.
        let mut bodies = std::mem::take(&mut module.bodies);
        for body in &mut bodies {
            body.link(&module)?;
        }
        calls::mark(&module, &mut bodies);
        Ok(Self { bodies, ..module })
    }

    /// Records the block of each id that is defined in one, labels included.
    fn assign_blocks(&mut self) {
        for body in &self.bodies {
            for (index, block) in body.blocks.iter().enumerate() {
                for inst in insts(&self.words, block.words.clone()) {
                    if let Some(id) = result(&self.definitions, inst) {
                        self.definitions[id as usize].block = Block::new(index);
                    }
                }
            }
        }
    }

    /// Records the definitions, and tells whether every opcode is known.
    fn define(&mut self) -> Result<bool, Error> {
        let mut unknown = Vec::new();
        for inst in insts(&self.words, HEADER_WORDS..self.words.len()) {
            if inst.info().is_none() {
                unknown.push(inst);
            }
            let Some(index) = inst.result() else { continue };
            let id = inst.words[index];
            if id == 0 || id as usize >= self.definitions.len() {
                return Err(fault(inst.offset, format!("%{id} is outside the id bound")));
            }
            let slot = &mut self.definitions[id as usize];
            if slot.offset != 0 {
                return Err(fault(inst.offset, format!("%{id} is defined twice")));
            }
            *slot = definition(inst, index);
        }
        // An id is defined once, so one that nothing else defines is an unknown instruction's
        // result if it stands where a result would: first, or after a type.
        for &inst in &unknown {
            let is_free = |index: usize| {
                let slot = inst.words.get(index).and_then(|&id| self.definitions.get(id as usize));
                slot.is_some_and(|slot| slot.offset == 0) && inst.words[index] != 0
            };
            let is_typed = is_free(2)
                && self.type_of(inst.words[1]).is_none()
                && self.definition(inst.words[1]).is_some_and(|ty| ty.op().is_none_or(Op::is_type));
            if is_free(1) || is_typed {
                let index = if is_typed { 2 } else { 1 };
                self.definitions[inst.words[index] as usize] = definition(inst, index);
            }
        }
        Ok(unknown.is_empty())
    }

    /// Finds what is missing from a module that was cut between two instructions.
    fn check_references(&self) -> Result<(), Error> {
        let end = self.words.len();
        let can_run = self.has_capability(Capability::Linkage)
            || self.globals().any(|inst| inst.is(Op::EntryPoint));
        if !can_run {
            return Err(fault(end, "the module ends without an entry point"));
        }
        // The error is for the first id that is missing.
        let mut outcome = Ok(());
        let mut need = |inst: Inst, index: usize| {
            let id = inst.words[index];
            if outcome.is_ok() && self.definition(id).is_none() {
                let name = inst.name();
                let cause =
                    format!("{name} names %{id}, and the module ends at word {end} without it");
                outcome = Err(fault(inst.offset, cause));
            }
        };
        for inst in self.globals() {
            match inst.op() {
                Some(Op::EntryPoint) => need(inst, 2),
                Some(Op::Name | Op::Decorate) => need(inst, 1),
                _ => {}
            }
        }
        // A merge instruction that is wrong is no error, since it can be written anew. Which
        // operands of an extended instruction are ids depends on its set.
        let code = self.bodies.iter().flat_map(|body| self.insts(body.words.clone()));
        for inst in code.filter(|inst| !inst.is_merge() && !inst.is(Op::ExtInst)) {
            inst.uses(|index, role| {
                if role == Role::Id {
                    need(inst, index)
                }
            });
        }
        outcome
    }

    /// The instructions in a range of words, which must begin and end between instructions.
    pub(super) fn insts(&self, range: Range<usize>) -> impl Iterator<Item = Inst<'_>> + Clone {
        insts(&self.words, range)
    }

    /// The instruction that starts at an offset.
    pub(super) fn at(&self, offset: usize) -> Inst<'_> {
        at(&self.words, offset)
    }

    /// The instructions before the first function.
    pub(super) fn globals(&self) -> impl Iterator<Item = Inst<'_>> {
        self.insts(HEADER_WORDS..self.words.len()).take_while(|inst| !inst.is(Op::Function))
    }

    pub(super) fn has_capability(&self, capability: Capability) -> bool {
        self.globals().any(|inst| inst.is(Op::Capability) && inst.words[1] == capability as Word)
    }

    /// The instruction that defines an id.
    pub(super) fn definition(&self, id: Word) -> Option<Inst<'_>> {
        let offset = self.definitions.get(id as usize)?.offset as usize;
        (offset != 0).then(|| self.at(offset))
    }

    /// The id of a value's type.
    pub(super) fn type_of(&self, id: Word) -> Option<Word> {
        Some(self.definitions.get(id as usize)?.ty).filter(|&ty| ty != 0)
    }

    /// The instruction that declares a value's type.
    pub(super) fn type_definition(&self, id: Word) -> Option<Inst<'_>> {
        self.definition(self.type_of(id)?)
    }

    /// The id that an instruction defines. Unlike [`Inst::result`], it serves unknown opcodes too.
    pub(super) fn result(&self, inst: Inst) -> Option<Word> {
        result(&self.definitions, inst)
    }

    /// The block that defines `id`, if one of `body` does after its variables.
    pub(super) fn home(&self, body: &Body, id: Word) -> Option<Block> {
        let Definition { offset, block, .. } = *self.definitions.get(id as usize)?;
        (body.variables.end..body.words.end).contains(&(offset as usize)).then_some(block)
    }

    /// The block of `body` that has this label.
    pub(super) fn block(&self, body: &Body, label: Word) -> Option<Block> {
        let block = self.definitions.get(label as usize)?.block;
        (body.blocks.get(block.index())?.label == label).then_some(block)
    }
}

/// The definition by an instruction whose result is its word number `result`. That is 2 if a type
/// comes first, and otherwise 1.
fn definition(inst: Inst, result: usize) -> Definition {
    let ty = if result == 2 { inst.words[1] } else { 0 };
    Definition { offset: inst.offset as u32, ty, block: Block::default() }
}

// These three take a part of a module, so that they can be called while another part is changed.

fn result(definitions: &[Definition], inst: Inst) -> Option<Word> {
    let defines = |id: &Word| {
        definitions.get(*id as usize).is_some_and(|found| found.offset as usize == inst.offset)
    };
    inst.words[1..].iter().copied().take(2).find(defines)
}

fn at(words: &[Word], offset: usize) -> Inst<'_> {
    Inst { offset, words: &words[offset..offset + (words[offset] >> 16) as usize] }
}

fn insts(words: &[Word], mut range: Range<usize>) -> impl Iterator<Item = Inst<'_>> + Clone {
    std::iter::from_fn(move || {
        if range.is_empty() {
            return None;
        }
        let inst = at(words, range.start);
        range.start = inst.end();
        Some(inst)
    })
}

/// Checks the header, and that the rest divides into instructions.
fn check_framing(words: &[Word]) -> Result<(), Error> {
    if words.first() != Some(&MAGIC_NUMBER) {
        return Err(fault(0, "this is not SPIR-V: it does not start with the magic number"));
    }
    let Some(&[_, version, _, bound, _]) = words.first_chunk() else {
        return Err(fault(words.len(), "the module ends inside its header"));
    };
    if version >> 16 != 1 {
        return Err(fault(1, format!("{version:#010x} is not a version of SPIR-V 1")));
    }
    if bound > MOST_IDS {
        return Err(fault(BOUND, format!("the id bound is {bound}; the limit is {MOST_IDS}")));
    }
    if u32::try_from(words.len()).is_err() {
        return Err(fault(u32::MAX as usize, "the module is too long"));
    }
    let mut offset = HEADER_WORDS;
    while let Some(first) = words.get(offset..=offset) {
        // Until its length has been checked, the instruction is only its first word.
        let inst = Inst { offset, words: first };
        let count = first[0] as usize >> 16;
        let fewest = inst.info().map_or(1, |info| info.fewest_words);
        if count < fewest {
            let cause = format!("{} has {count} words, and needs at least {fewest}", inst.name());
            return Err(fault(offset, cause));
        }
        if count > words.len() - offset {
            return Err(fault(offset, format!("the module ends inside {}", inst.name())));
        }
        offset += count;
    }
    Ok(())
}
