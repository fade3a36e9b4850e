//! Spells bit casts with shifts and conversions, by way of 32-bit words.
//!
//! SPIR-V's own instruction would need the narrow types themselves, and naga does not read one that
//! changes the number of components. Drivers know these shifts, and pick bytes out of a register directly.

use reknit_ir::{Args, Builder, Inst, Module, Op, Prim, Scalar, Type, Value};

use super::rewrite::{Pass, Rewriter};

pub(super) fn run(module: &mut Module) {
    let Module { types, consts, functions, .. } = module;
    for function in functions.values_mut() {
        Rewriter::new(Builder::new(types, consts, function)).run(&mut Bitcasts);
    }
}

struct Bitcasts;

impl Pass for Bitcasts {
    fn replace(&mut self, rewriter: &mut Rewriter, _: Value, old: &Inst) -> Option<Value> {
        if old.op != Op::Bitcast {
            return None;
        }
        let value = rewriter.current(old.args[0]);
        let b = &mut rewriter.b;
        if b.ty(value).components() == old.ty.components() {
            let bits = unsigned_bits(b, value);
            return Some(from_low_bits(b, bits, old.ty));
        }
        let words = to_words(b, value);
        Some(from_words(b, &words, old.ty))
    }
}

fn scalar_of(ty: Type) -> Scalar {
    ty.scalar().expect("only numbers have their bits taken")
}

/// The bits of each component, as an unsigned integer.
fn unsigned_bits(b: &mut Builder, value: Value) -> Value {
    let bits = b.to_bits(value);
    let ty = b.ty(bits);
    b.convert(bits, ty.with(scalar_of(ty).unsigned()))
}

/// The numbers of type `ty` that the low bits of some unsigned integers stand for.
fn from_low_bits(b: &mut Builder, bits: Value, ty: Type) -> Value {
    if !scalar_of(ty).is_float() {
        return b.convert(bits, ty);
    }
    let bits = b.convert(bits, ty.with(scalar_of(ty).unsigned()));
    b.inst(Op::FromBits, ty, &[bits])
}

/// The `u32`s that hold a scalar or a vector in memory. What it leaves of the last is zero.
pub(super) fn to_words(b: &mut Builder, value: Value) -> Args {
    let width = scalar_of(b.ty(value)).width();
    let mut words = Args::new();
    for (index, component) in (0..).zip(b.components(value)) {
        let bits = unsigned_bits(b, component);
        let low = b.convert(bits, Type::U32);
        let shift = index * width % 32;
        if shift > 0
            && let Some(word) = words.last_mut()
        {
            let shifted = b.binary_with(Prim::Shl, low, shift.into());
            *word = b.binary(Prim::Or, *word, shifted);
        } else {
            words.push(low);
        }
        if width == 64 {
            let high = b.binary_with(Prim::Shr, bits, 32);
            words.push(b.convert(high, Type::U32));
        }
    }
    words
}

/// The scalar or the vector that begins at the first of some `u32`s.
pub(super) fn from_words(b: &mut Builder, words: &[Value], ty: Type) -> Value {
    let width = scalar_of(ty).width();
    let mut components = Args::new();
    for index in 0..ty.components() {
        let (at, shift) = ((index * width / 32) as usize, index * width % 32);
        let bits = if width == 64 {
            let [low, high] = [at, at + 1].map(|at| b.convert(words[at], Scalar::U64.into()));
            let high = b.binary_with(Prim::Shl, high, 32);
            b.binary(Prim::Or, low, high)
        } else if shift > 0 {
            b.binary_with(Prim::Shr, words[at], shift.into())
        } else {
            words[at]
        };
        components.push(from_low_bits(b, bits, ty.component()));
    }
    b.vector(&components)
}
