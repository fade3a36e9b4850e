//! Runs the operations that only compute. Their meaning is in [`eval`], and this file adds what becomes of poison.

use reknit_ir::{Prim, Scalar, eval};

use super::code::{Poison, Reg, VectorOp, Word};
use super::registers::{LaneId, Registers};

/// An operation on one component.
pub fn component(prim: Prim, scalar: Scalar, [a, b, c]: [Word; 3]) -> Word {
    let poison = match (a.poison, b.poison, c.poison) {
        (None, None, None) => None,
        _ => propagate_poison(prim, scalar, [a, b, c]),
    };
    Word { bits: eval::component(prim, scalar, a.bits, b.bits, c.bits).unwrap_or(0), poison }
}

/// The poison of a result, given some in the arguments. An argument that cannot affect the
/// result does not count, as in `0 * poisoned`, or in the arm that a select does not choose.
fn propagate_poison(prim: Prim, scalar: Scalar, [a, b, c]: [Word; 3]) -> Option<Poison> {
    let either_is = |bits| [a, b].iter().any(|word| word.poison.is_none() && word.bits == bits);
    match prim {
        Prim::Select => c.poison.or(if c.bits != 0 { b.poison } else { a.poison }),
        Prim::And if either_is(0) => None,
        Prim::Or if either_is(scalar.mask()) => None,
        Prim::Mul if scalar.is_int() && either_is(0) => None,
        _ => a.poison.or(b.poison).or(c.poison),
    }
}

pub fn convert(from: Scalar, to: Scalar, Word { bits, poison }: Word) -> Word {
    Word { bits: eval::convert(from, to, bits), poison }
}

/// Runs an operation on whole vectors. Poison in any component poisons all of the result.
pub fn vector(op: &VectorOp, regs: &mut Registers, id: LaneId) {
    let mut inputs = [[0; 4]; 2];
    let mut poison = None;
    for i in 0..op.arg_ty.components() as usize {
        for (input, arg) in inputs.iter_mut().zip(op.args) {
            input[i] = regs.bits(arg + i, id);
            poison = poison.or(regs.poison(arg + i, id));
        }
    }
    let output = eval::pure(op.op, op.arg_ty, op.result_ty, &inputs).unwrap_or_default();
    for (reg, &bits) in (op.dst..).zip(&output[..op.result_ty.components() as usize]) {
        regs.set(reg, id, Word { bits, poison });
    }
}

/// Runs one operation for some lanes, given the registers of its result and of its two arguments. It ignores poison.
pub type Operator = fn(&Registers, &[LaneId], Reg, Reg, Reg);

/// The [`Operator`] for a common operation on a common type.
///
/// [`eval::component`] decides on every call what the operation and the type are. Here the Rust compiler makes copies
/// of it with those two fixed, which come to an instruction or two. So the meaning still has one source.
pub fn specialized(prim: Prim, scalar: Scalar) -> Option<Operator> {
    macro_rules! copies {
        ($scalar:ident: $($prim:ident)*) => {
            match prim {
                $(Prim::$prim => |regs, ids, dst, a, b| {
                    let (dst, a, b) = (regs.row(dst), regs.row(a), regs.row(b));
                    for &id in ids {
                        let bits = eval::component(Prim::$prim, Scalar::$scalar, a[id].get(), b[id].get(), 0);
                        dst[id].set(bits.unwrap_or(0));
                    }
                },)*
                _ => return None,
            }
        };
    }
    Some(match scalar {
        Scalar::U32 => copies!(U32: Add Sub Mul Div Rem And Or Xor Shl Shr Eq Ne Lt Le Gt Ge),
        Scalar::I32 => copies!(I32: Add Sub Mul Div Rem And Or Xor Shl Shr Eq Ne Lt Le Gt Ge),
        Scalar::U64 => copies!(U64: Add Sub Mul And Or Xor Shl Shr Eq Ne Lt Le Gt Ge),
        Scalar::F32 => copies!(F32: Add Sub Mul Div Eq Ne Lt Le Gt Ge),
        Scalar::Bool => copies!(Bool: And Or Xor Not),
        _ => return None,
    })
}
