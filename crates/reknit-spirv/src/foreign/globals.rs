//! What rewritten functions need outside themselves: new types and constants, and names and
//! decorations that follow the ids which were copied or have gone.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op, StorageClass, Word};

use super::grammar::Inst;
use super::module::{BOUND, HEADER_WORDS, Module};
use crate::stream::Stream;

/// What can be done with the values of a type. A composite has the greatest class of its parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Plain,
    /// Numbers of 8 or 16 bits that the module may only load, store and convert.
    Narrow,
    Pointer,
    /// An image, a sampler or the like.
    Handle,
    Void,
    Unknown,
}

/// An instruction without its result.
type Key = (Op, SmallVec<[Word; 3]>);

pub(super) struct Globals<'a> {
    module: &'a Module<'a>,
    /// The module from its first function on.
    pub code: Stream,
    declarations: Stream,
    decorations: Stream,
    interned: FxHashMap<Key, Word>,
    classes: FxHashMap<Word, Class>,
    /// The types that are or hold one with a layout, which no variable of a function may have.
    pub laid_out: FxHashSet<Word>,
    /// The copies of each instruction.
    copies: FxHashMap<Word, Vec<Word>>,
    /// Pairs of a value and a phi or load that carries it.
    pub carriers: Vec<(Word, Word)>,
    pub gone: FxHashSet<Word>,
}

impl<'a> Globals<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        let (interned, classes, laid_out, copies, carriers, gone) = Default::default();
        let [code, declarations, decorations] = [module.words[BOUND], 0, 0].map(Stream::new);
        let mut globals = Self {
            module,
            code,
            declarations,
            decorations,
            interned,
            classes,
            laid_out,
            copies,
            carriers,
            gone,
        };
        for inst in module.globals() {
            if inst.is(Op::Decorate) && inst.words[2] == Decoration::ArrayStride as Word
                || inst.is(Op::MemberDecorate) && inst.words[3] == Decoration::Offset as Word
            {
                globals.laid_out.insert(inst.words[1]);
            }
            let (Some(op), Some(index)) = (inst.op(), inst.result()) else { continue };
            let (id, before, after) =
                (inst.words[index], &inst.words[1..index], &inst.words[index + 1..]);
            if matches!(
                op,
                Op::TypeBool
                    | Op::TypeInt
                    | Op::TypeFloat
                    | Op::TypeVector
                    | Op::TypePointer
                    | Op::Constant
                    | Op::Undef
            ) {
                globals
                    .interned
                    .entry((op, before.iter().chain(after).copied().collect()))
                    .or_insert(id);
            }
            if op.is_type() {
                globals.classes.insert(id, globals.classify(op, after));
            }
            if op == Op::TypePointer {
                globals.laid_out.remove(&id);
            } else if matches!(op, Op::TypeArray | Op::TypeStruct)
                && after.iter().any(|part| globals.laid_out.contains(part))
            {
                globals.laid_out.insert(id);
            }
        }
        globals
    }

    fn classify(&self, op: Op, operands: &[Word]) -> Class {
        // A composite is no pointer for holding one. Only a pointer can be declared later.
        let part = |&ty: &Word| match self.classes.get(&ty) {
            Some(Class::Pointer) => Class::Plain,
            Some(&class) => class,
            None if self.module.definition(ty).is_some_and(|ty| ty.form().is_some()) => {
                Class::Plain
            }
            None => Class::Unknown,
        };
        let lacks = |capability| !self.module.has_capability(capability);
        match op {
            Op::TypeInt if operands[0] == 8 && lacks(Capability::Int8) => Class::Narrow,
            Op::TypeInt if operands[0] == 16 && lacks(Capability::Int16) => Class::Narrow,
            Op::TypeFloat if operands == [16] && lacks(Capability::Float16) => Class::Narrow,
            Op::TypeVoid => Class::Void,
            Op::TypePointer | Op::TypeUntypedPointerKHR => Class::Pointer,
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => Class::Handle,
            Op::TypeAccelerationStructureKHR | Op::TypeTensorARM => Class::Handle,
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray => part(&operands[0]),
            Op::TypeStruct => operands.iter().map(part).max().unwrap_or(Class::Plain),
            _ => Class::Plain,
        }
    }

    pub fn class(&self, ty: Word) -> Class {
        self.classes.get(&ty).copied().unwrap_or(Class::Unknown)
    }

    /// The id of a type or constant, which is declared if the module lacks it.
    pub fn declare(&mut self, op: Op, operands: &[Word]) -> Word {
        *self.interned.entry((op, operands.into())).or_insert_with(|| {
            let id = self.code.id();
            match op.is_type() {
                true => self.declarations.parts(op, &[id], operands),
                false => self.declarations.parts(op, &[operands[0], id], &operands[1..]),
            }
            id
        })
    }

    /// For a scalar or a vector, the like of 32 bits, and the conversion to it and back.
    pub fn widen(&mut self, ty: Word) -> Option<(Word, Op)> {
        let inst = self.module.definition(ty)?;
        let is_vector = inst.is(Op::TypeVector);
        let scalar = if is_vector { self.module.definition(inst.words[2])? } else { inst };
        let (wide, op) = match scalar.op()? {
            Op::TypeInt => (self.declare(Op::TypeInt, &[32, 0]), Op::SConvert),
            Op::TypeFloat => (self.declare(Op::TypeFloat, &[32]), Op::FConvert),
            _ => return None,
        };
        Some((
            if is_vector { self.declare(Op::TypeVector, &[wide, inst.words[3]]) } else { wide },
            op,
        ))
    }

    /// Any value of a type. A logical pointer may be null, but not undefined.
    pub fn undefined(&mut self, ty: Word) -> Word {
        let is_logical = self.class(ty) == Class::Pointer && !self.holds_addresses(ty);
        self.declare(if is_logical { Op::ConstantNull } else { Op::Undef }, &[ty])
    }

    /// A null of a type if it surely has one, and else any value.
    pub fn placeholder(&mut self, ty: Word) -> Word {
        let numeric = [Op::TypeBool, Op::TypeInt, Op::TypeFloat, Op::TypeVector, Op::TypeMatrix];
        let has_null =
            self.module.definition(ty).is_none_or(|ty| numeric.iter().any(|&op| ty.is(op)));
        if has_null { self.declare(Op::ConstantNull, &[ty]) } else { self.undefined(ty) }
    }

    /// Whether a type is a physical pointer, or an array of them.
    fn holds_addresses(&self, ty: Word) -> bool {
        let element = |ty: &Inst| {
            let element = ty.is(Op::TypeArray).then(|| self.module.definition(ty.words[2]))??;
            Some(element).filter(|element| element.offset < ty.offset)
        };
        std::iter::successors(self.module.definition(ty), element).any(|ty| {
            ty.is(Op::TypePointer) && ty.words[2] == StorageClass::PhysicalStorageBuffer as Word
        })
    }

    /// Decorates a new variable as its type demands.
    pub fn variable(&mut self, id: Word, ty: Word) {
        if self.holds_addresses(ty) {
            self.decorations.inst(Op::Decorate, &[id, Decoration::AliasedPointer as Word]);
        }
    }

    /// An id for a copy of the instruction that defines `value`.
    pub fn copy_of(&mut self, value: Word) -> Word {
        let id = self.code.id();
        self.copies.entry(value).or_default().push(id);
        id
    }

    /// The whole module; `None` if an instruction has grown too long.
    pub fn finish(mut self) -> Option<Vec<Word>> {
        let mut out = Stream::new(self.code.bound);
        out.words.extend(&self.module.words[..HEADER_WORDS]);
        out.words[BOUND] = out.bound;
        self.carriers.sort_unstable();
        self.carriers.dedup();
        for inst in self.module.globals() {
            let declares = |op: Op| op.is_type() || op == Op::ExtInst || inst.is_line();
            if inst.op().is_some_and(declares) {
                out.words.append(&mut self.decorations.words);
            }
            self.mend(inst, &mut out);
        }
        out.words.extend([self.declarations.words, self.code.words].iter().flatten());
        (!out.overflowed && !self.code.overflowed).then_some(out.words)
    }

    /// Writes an instruction that may name ids of the functions.
    fn mend(&self, inst: Inst, out: &mut Stream) {
        let words = inst.words;
        let heirs = |id: &Word| {
            let copies = self.copies.get(id).into_iter().flatten().copied();
            Some(*id).filter(|id| !self.gone.contains(id)).into_iter().chain(copies)
        };
        match inst.op() {
            Some(op @ (Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString)) => {
                for id in heirs(&words[1]) {
                    out.parts(op, &[id], &words[2..]);
                }
                if op == Op::Decorate && words[2] == Decoration::NonUniform as Word {
                    let first = self.carriers.partition_point(|pair| pair.0 < words[1]);
                    let carriers =
                        self.carriers[first..].iter().take_while(|pair| pair.0 == words[1]);
                    for pair in carriers {
                        out.inst(op, &[pair.1, words[2]]);
                    }
                }
            }
            Some(op @ Op::GroupDecorate) => {
                out.parts(op, &words[1..2], &words[2..].iter().flat_map(heirs).collect::<Vec<_>>());
            }
            _ => out.words.extend(words),
        }
    }
}
