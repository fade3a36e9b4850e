//! Keeps the rest of a foreign module in step with its rewritten functions.
//!
//! A rewritten function may need types and constants that the module lacks, such as those of the
//! label. It also copies some instructions and drops others, and names and decorations must follow
//! those ids. [`Globals`] collects all this while the functions are written, and
//! [`Globals::finish`] puts the module together.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op, StorageClass, Word};

use super::grammar::Inst;
use super::module::{BOUND, HEADER_WORDS, Module};
use crate::stream::Stream;

/// What can be done with the values of a type. A composite has the greatest class of its parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TypeClass {
    /// Its values may pass through a phi.
    Plain,
    /// Numbers of 8 or 16 bits that the module may only load, store and convert.
    Narrow,
    Pointer,
    /// An image, a sampler or the like.
    Handle,
    Void,
    /// A type that the grammar does not know.
    Unknown,
}

/// An instruction without its result.
type Key = (Op, SmallVec<[Word; 3]>);

/// A new phi or load that carries an old value to a use.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Carrier {
    pub value: Word,
    pub carrier: Word,
}

/// The new module while it is being written, and what is known of the old one's declarations.
pub(super) struct Globals<'a> {
    module: &'a Module<'a>,
    /// The new module from its first function on. All new ids come from this stream.
    pub code: Stream,
    /// The new types and constants.
    declarations: Stream,
    /// The decorations of new variables.
    decorations: Stream,
    /// The id of each simple type and constant, old or new.
    interned: FxHashMap<Key, Word>,
    /// The class of each of the old module's types.
    classes: FxHashMap<Word, TypeClass>,
    /// The types that are or hold one with a layout, which no variable of a function may have.
    pub laid_out: FxHashSet<Word>,
    /// For the result of each copied instruction, the results of its copies.
    copies: FxHashMap<Word, Vec<Word>>,
    /// A carrier needs the decoration `NonUniform` if its value has that.
    pub carriers: Vec<Carrier>,
    /// The ids that the new module no longer defines.
    pub gone: FxHashSet<Word>,
}

impl<'a> Globals<'a> {
    /// Reads the declarations of a module.
    pub fn new(module: &'a Module<'a>) -> Self {
        let mut globals = Self {
            module,
            code: Stream::new(module.words[BOUND]),
            declarations: Stream::new(0),
            decorations: Stream::new(0),
            interned: FxHashMap::default(),
            classes: FxHashMap::default(),
            laid_out: FxHashSet::default(),
            copies: FxHashMap::default(),
            carriers: Vec::new(),
            gone: FxHashSet::default(),
        };
        for inst in module.globals() {
            globals.read(inst);
        }
        globals
    }

    /// Reads one instruction from before the first function. Decorations come before types there,
    /// and a type comes after its parts.
    fn read(&mut self, inst: Inst) {
        if inst.is(Op::Decorate) && inst.words[2] == Decoration::ArrayStride as Word
            || inst.is(Op::MemberDecorate) && inst.words[3] == Decoration::Offset as Word
        {
            self.laid_out.insert(inst.words[1]);
        }
        let (Some(op), Some(index)) = (inst.op(), inst.result()) else { return };
        let id = inst.words[index];
        let result_type = &inst.words[1..index];
        let operands = &inst.words[index + 1..];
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
            let key = (op, result_type.iter().chain(operands).copied().collect());
            self.interned.entry(key).or_insert(id);
        }
        if op.is_type() {
            self.classes.insert(id, self.classify(op, operands));
        }
        if op == Op::TypePointer {
            // A pointer's `ArrayStride` is for pointer arithmetic, and is no layout of its own.
            self.laid_out.remove(&id);
        } else if matches!(op, Op::TypeArray | Op::TypeStruct)
            && operands.iter().any(|part| self.laid_out.contains(part))
        {
            self.laid_out.insert(id);
        }
    }

    /// The class of the type that `op` declares. `operands` are the words after its result.
    fn classify(&self, op: Op, operands: &[Word]) -> TypeClass {
        // A composite is no pointer for holding one. A known type that has no class yet is declared
        // later, which only a pointer can be.
        let part = |&ty: &Word| match self.classes.get(&ty) {
            Some(TypeClass::Pointer) => TypeClass::Plain,
            Some(&class) => class,
            None if self.module.definition(ty).is_some_and(|ty| ty.info().is_some()) => {
                TypeClass::Plain
            }
            None => TypeClass::Unknown,
        };
        let lacks = |capability| !self.module.has_capability(capability);
        match op {
            Op::TypeInt if operands[0] == 8 && lacks(Capability::Int8) => TypeClass::Narrow,
            Op::TypeInt if operands[0] == 16 && lacks(Capability::Int16) => TypeClass::Narrow,
            Op::TypeFloat if operands == [16] && lacks(Capability::Float16) => TypeClass::Narrow,
            Op::TypeVoid => TypeClass::Void,
            Op::TypePointer | Op::TypeUntypedPointerKHR => TypeClass::Pointer,
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => TypeClass::Handle,
            Op::TypeAccelerationStructureKHR | Op::TypeTensorARM => TypeClass::Handle,
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray => part(&operands[0]),
            Op::TypeStruct => operands.iter().map(part).max().unwrap_or(TypeClass::Plain),
            _ => TypeClass::Plain,
        }
    }

    pub fn class(&self, ty: Word) -> TypeClass {
        self.classes.get(&ty).copied().unwrap_or(TypeClass::Unknown)
    }

    /// The id of a type or constant, which is declared if the module lacks it. `operands` are all
    /// but the result, so those of a constant begin with its type.
    pub fn declare(&mut self, op: Op, operands: &[Word]) -> Word {
        *self.interned.entry((op, operands.into())).or_insert_with(|| {
            let id = self.code.id();
            if op.is_type() {
                self.declarations.parts(op, &[id], operands);
            } else {
                self.declarations.parts(op, &[operands[0], id], &operands[1..]);
            }
            id
        })
    }

    /// For a scalar or a vector type, the same with components of 32 bits, and the instruction that
    /// converts between the two.
    pub fn widen(&mut self, ty: Word) -> Option<(Word, Op)> {
        let inst = self.module.definition(ty)?;
        let is_vector = inst.is(Op::TypeVector);
        let scalar = if is_vector { self.module.definition(inst.words[2])? } else { inst };
        let (wide, op) = match scalar.op()? {
            Op::TypeInt => (self.declare(Op::TypeInt, &[32, 0]), Op::SConvert),
            Op::TypeFloat => (self.declare(Op::TypeFloat, &[32]), Op::FConvert),
            _ => return None,
        };
        if is_vector {
            return Some((self.declare(Op::TypeVector, &[wide, inst.words[3]]), op));
        }
        Some((wide, op))
    }

    /// Any value of a type. A logical pointer may be null, but not undefined.
    pub fn undefined(&mut self, ty: Word) -> Word {
        let is_logical = self.class(ty) == TypeClass::Pointer && !self.holds_addresses(ty);
        self.declare(if is_logical { Op::ConstantNull } else { Op::Undef }, &[ty])
    }

    /// A null of a type if it surely has one, and else any value.
    pub fn placeholder(&mut self, ty: Word) -> Word {
        let numeric = [Op::TypeBool, Op::TypeInt, Op::TypeFloat, Op::TypeVector, Op::TypeMatrix];
        // The old module does not define the types that were added here, which are all numeric.
        let has_null =
            self.module.definition(ty).is_none_or(|ty| numeric.iter().any(|&op| ty.is(op)));
        if has_null { self.declare(Op::ConstantNull, &[ty]) } else { self.undefined(ty) }
    }

    /// Whether a type is a physical pointer, or an array of them.
    fn holds_addresses(&self, ty: Word) -> bool {
        let element = |ty: &Inst| {
            if !ty.is(Op::TypeArray) {
                return None;
            }
            // The walk must end even if a malformed array holds itself.
            self.module.definition(ty.words[2]).filter(|element| element.offset < ty.offset)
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
            // The new decorations go after the old ones, so before the first declaration.
            let declares = |op: Op| op.is_type() || op == Op::ExtInst || inst.is_line();
            if inst.op().is_some_and(declares) {
                out.words.append(&mut self.decorations.words);
            }
            self.write_global(inst, &mut out);
        }
        out.words.extend([self.declarations.words, self.code.words].iter().flatten());
        (!out.overflowed && !self.code.overflowed).then_some(out.words)
    }

    /// Writes an instruction from before the first function. A name or a decoration is dropped if
    /// its id has gone, and is repeated for each copy of that id.
    fn write_global(&self, inst: Inst, out: &mut Stream) {
        let words = inst.words;
        // The ids that take the place of an old one: itself unless it has gone, and its copies.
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
                    let value = words[1];
                    let first = self.carriers.partition_point(|entry| entry.value < value);
                    for entry in
                        self.carriers[first..].iter().take_while(|entry| entry.value == value)
                    {
                        out.inst(op, &[entry.carrier, words[2]]);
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
