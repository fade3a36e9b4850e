//! Works out in which word, and where in it, a path into a buffer leads.
//!
//! The byte address is a sum of each index times its stride. The constants are gathered apart, so that the
//! addresses of `x[4 * i]` and `x[4 * i + 1]` have the same *terms*. If the terms are known to be a
//! multiple of four, the two are in one word, at places that are known at compile time.

use cranelift_entity::SecondaryMap;
use reknit_ir::layout::Extents;
use reknit_ir::{Builder, Consts, Function, Op, Params, Prim, Type, TypeData, Value};
use smallvec::SmallVec;

/// The bytes of a word.
pub(super) const WORD: u32 = 4;

/// How many additions deep an index is taken apart.
const DEEPEST: u32 = 4;

/// An index that is not a constant, and the bytes that each of its steps moves.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    index: Value,
    stride: u32,
}

/// The sum of the terms and the constant, in wrapping arithmetic.
#[derive(Clone)]
pub(super) struct Address {
    /// They are sorted, so that equal sums are written alike.
    pub terms: SmallVec<[Term; 2]>,
    pub constant: u32,
    /// What the sum of the terms is known to be a multiple of: 1, 2 or 4.
    pub align: u32,
}

impl Address {
    /// The address of the part at `path` in something of type `ty`.
    pub fn new(
        b: &Builder,
        known: &Alignments,
        extents: &Extents,
        mut ty: Type,
        path: &[Value],
    ) -> Self {
        let mut address = Self { terms: SmallVec::new(), constant: 0, align: WORD };
        for &index in path {
            let member = b.as_int(index).unwrap_or(0) as u32;
            if let TypeData::Struct(..) = b.types[ty] {
                address = address.plus(extents[ty].offsets[member as usize] as u32);
            } else {
                address.add_index(
                    b,
                    known,
                    Term { index, stride: extents[ty].stride as u32 },
                    DEEPEST,
                );
            }
            ty = b.types.member(ty, member).expect("a path follows its variable's type");
        }
        address.terms.sort_unstable();
        address
    }

    /// The address so many bytes further on.
    pub fn plus(&self, bytes: u32) -> Self {
        Self { constant: self.constant.wrapping_add(bytes), ..self.clone() }
    }

    fn add_index(&mut self, b: &Builder, known: &Alignments, term: Term, depth: u32) {
        let Term { index, stride } = term;
        if let Some(number) = b.as_int(index) {
            self.constant = self.constant.wrapping_add((number as u32).wrapping_mul(stride));
            return;
        }
        // An index whose steps are whole words says nothing of the place in a word, and stays as it is.
        let may_split = depth > 0 && !stride.is_multiple_of(WORD);
        let inst = &b.function[index];
        match (inst.op, &inst.args[..]) {
            (Op::Prim(Prim::Add), &[left, right]) if may_split => {
                self.add_index(b, known, Term { index: left, stride }, depth - 1);
                self.add_index(b, known, Term { index: right, stride }, depth - 1);
            }
            (Op::Prim(Prim::Sub), &[left, right]) if may_split && b.as_int(right).is_some() => {
                self.add_index(b, known, Term { index: left, stride }, depth - 1);
                self.add_index(b, known, Term { index: right, stride: stride.wrapping_neg() }, 0);
            }
            _ => {
                self.terms.push(term);
                self.align = self.align.min(align_of(stride.into()) * known.0[index]);
            }
        }
    }

    /// Which byte of its word it is, if that is known.
    pub fn known_byte(&self) -> Option<u32> {
        (self.align == WORD).then_some(self.constant % WORD)
    }

    /// Adds the code for the index of its word, and for how many bits into that word it lies.
    pub fn locate(&self, b: &mut Builder) -> (Value, Value) {
        // The constant is rounded down as far as is sure to stay in the word, so that neighbours get the
        // same code for it.
        let within = self.constant % self.align;
        let mut bytes = b.bits(Type::U32, (self.constant - within).into());
        let mut words = b.bits(Type::U32, 0);
        for &Term { index, stride } in &self.terms {
            let index = b.convert(index, Type::U32);
            let (sum, factor) = if stride.is_multiple_of(WORD) {
                (&mut words, stride / WORD)
            } else {
                (&mut bytes, stride)
            };
            let product = b.binary_with(Prim::Mul, index, factor.into());
            *sum = b.binary(Prim::Add, product, *sum);
        }
        let further_words = b.binary_with(Prim::Shr, bytes, 2);
        let word = b.binary(Prim::Add, words, further_words);
        if let Some(byte) = self.known_byte() {
            return (word, b.bits(Type::U32, (8 * byte).into()));
        }
        let byte = b.binary_with(Prim::And, bytes, (WORD - 1).into());
        let bit = b.binary_with(Prim::Shl, byte, 3);
        (word, b.binary_with(Prim::Add, bit, (8 * within).into()))
    }
}

/// The greatest of 1, 2 and 4 that divides a number.
fn align_of(number: u64) -> u32 {
    1 << number.trailing_zeros().min(2)
}

/// For each integer of a function, which of 1, 2 and 4 it is sure to be a multiple of.
pub(super) struct Alignments(SecondaryMap<Value, u32>);

impl Alignments {
    /// How often the function is gone over. Each round carries the facts past one more back edge.
    const MOST_ROUNDS: usize = 8;

    /// Every value starts as a multiple of 4, and is lowered until nothing changes. That optimism is what
    /// shows a loop's variable to be one, if it starts at 0 and advances by 4.
    pub fn new(function: &Function, consts: &Consts) -> Self {
        // A value that is added later is not known.
        let mut known = Self(SecondaryMap::with_default(1));
        for block in function.blocks.values().skip(1) {
            for &param in &block.params {
                known.0[param] = WORD;
            }
        }
        for (value, constant) in function.constants() {
            known.0[value] = consts.component(constant, 0).map_or(1, align_of);
        }
        let params = Params::new(function);
        for _ in 0..Self::MOST_ROUNDS {
            let mut has_changed = false;
            for block in function.blocks.values() {
                for &value in &block.insts {
                    known.0[value] = known.of_inst(function, consts, value);
                }
                for (param, arg) in
                    block.terminator.edges().iter().flat_map(|edge| params.bind(edge))
                {
                    has_changed |= known.0[arg] < known.0[param];
                    known.0[param] = known.0[param].min(known.0[arg]);
                }
            }
            if !has_changed {
                return known;
            }
        }
        Self(SecondaryMap::with_default(1))
    }

    fn of_inst(&self, function: &Function, consts: &Consts, value: Value) -> u32 {
        use Prim::*;
        let inst = &function[value];
        let is_word = |value: Value| [Type::U32, Type::I32].contains(&function[value].ty);
        match (inst.op, &inst.args[..]) {
            _ if !is_word(value) => 1,
            (Op::Convert, &[x]) if is_word(x) => self.0[x],
            (Op::Prim(Add | Sub | Or | Xor | Min | Max | Select), &[x, y, ..]) => {
                self.0[x].min(self.0[y])
            }
            (Op::Prim(And), &[x, y]) => self.0[x].max(self.0[y]),
            (Op::Prim(Mul), &[x, y]) => align_of((self.0[x] * self.0[y]).into()),
            (Op::Prim(Shl), &[x, amount]) => {
                let amount =
                    function.as_const(amount).and_then(|amount| consts.component(amount, 0));
                align_of(u64::from(self.0[x]) << (amount.unwrap_or(0) % 32))
            }
            _ => 1,
        }
    }
}
