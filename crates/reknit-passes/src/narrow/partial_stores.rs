//! Gathers the stores to parts of a word, so that a word which one lane writes whole takes a plain store.
//!
//! A store to a part must leave the other bytes alone, though another lane may be writing those. So it
//! takes two atomics: one clears its bytes, and one sets their bits. That is dear, and often needless:
//!
//! ```text
//! out[4 * i] = r;  out[4 * i + 1] = g;  out[4 * i + 2] = b;  out[4 * i + 3] = a;
//! ```
//!
//! Each part therefore waits for the rest of its word, until the block ends or something could tell.

use reknit_ir::{Atomic, Builder, Op, Prim, Type, Value, Var};

use super::address::{Address, WORD};
use super::words::path_to_word;

/// How many words may wait at once. It keeps the time linear.
const MOST_WAITING: usize = 64;

/// Some bytes of a word that have not been stored yet.
struct Waiting {
    var: Var,
    /// The address of the whole word.
    word: Address,
    /// The bits that have been given, and their values.
    mask: u32,
    bits: Value,
}

#[derive(Default)]
pub(super) struct PartialStores {
    waiting: Vec<Waiting>,
}

/// All the bits of the first so many bytes of a word.
fn low_bytes(count: u32) -> u32 {
    u32::MAX >> (8 * (WORD - count))
}

impl PartialStores {
    /// Stores `size` bytes, which lie in one word. They are the low ones of `bits`, whose others are zero.
    pub fn store(
        &mut self,
        b: &mut Builder,
        var: Var,
        ty: Type,
        at: &Address,
        size: u32,
        bits: Value,
    ) {
        self.before_access(b, var, ty, at, size);
        let Some(byte) = at.known_byte() else {
            let (word, shift) = at.locate(b);
            let mask = b.bits(Type::U32, low_bytes(size).into());
            let [mask, bits] = [mask, bits].map(|low| b.binary(Prim::Shl, low, shift));
            return write(b, var, ty, word, mask, bits);
        };
        let word = at.plus(byte.wrapping_neg());
        let mut part = Waiting { var, word, mask: low_bytes(size) << (8 * byte), bits };
        if byte > 0 {
            part.bits = b.binary_with(Prim::Shl, bits, (8 * byte).into());
        }
        let is_same_word =
            |other: &Waiting| other.var == var && other.word.constant == part.word.constant;
        if let Some(position) = self.waiting.iter().position(is_same_word) {
            let earlier = self.waiting.remove(position);
            part.mask |= earlier.mask;
            part.bits = b.binary(Prim::Or, earlier.bits, part.bits);
        }
        if part.mask == u32::MAX || self.waiting.len() == MOST_WAITING {
            part.write(b, ty);
        } else {
            self.waiting.push(part);
        }
    }

    /// Writes what waits for the bytes of an access, or may do so. What still waits for that variable
    /// afterwards has the access's own terms.
    pub fn before_access(&mut self, b: &mut Builder, var: Var, ty: Type, at: &Address, size: u32) {
        let may_overlap = |part: &mut Waiting| {
            let is_given = |byte: u32| part.mask >> (8 * byte) & 1 == 1;
            let is_accessed =
                |byte: u32| part.word.plus(byte).constant.wrapping_sub(at.constant) < size;
            let shares_byte = (0..WORD).any(|byte| is_given(byte) && is_accessed(byte));
            part.var == var && (part.word.terms != at.terms || shares_byte)
        };
        for part in self.waiting.extract_if(.., may_overlap) {
            part.write(b, ty);
        }
    }

    /// Writes all that waits. `type_of` gives a variable's type as words.
    pub fn flush(&mut self, b: &mut Builder, type_of: impl Fn(Var) -> Type) {
        for part in self.waiting.drain(..) {
            let ty = type_of(part.var);
            part.write(b, ty);
        }
    }
}

impl Waiting {
    fn write(self, b: &mut Builder, ty: Type) {
        let (word, _) = self.word.locate(b);
        let mask = b.bits(Type::U32, self.mask.into());
        write(b, self.var, ty, word, mask, self.bits);
    }
}

/// Gives the bits under a mask new values, in one word of a variable of type `ty`.
fn write(b: &mut Builder, var: Var, ty: Type, word: Value, mask: Value, bits: Value) {
    let path = path_to_word(b, ty, word);
    if b.as_int(mask) == Some(u32::MAX.into()) {
        b.access(Op::Store(var), Type::UNIT, &path, &[bits]);
        return;
    }
    let others = b.prim(Prim::Not, &[mask]);
    b.access(Op::Atomic(Atomic::And, var), Type::U32, &path, &[others]);
    b.access(Op::Atomic(Atomic::Or, var), Type::U32, &path, &[bits]);
}
