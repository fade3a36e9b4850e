//! A function of its own for each common operator on each common type.
//!
//! [`eval::component`] decides on every call what the operation and the type are. Here the Rust compiler makes copies
//! of it with those two fixed, which come to an instruction or two. So the meaning still has one source.

use reknit_ir::{Prim, Scalar, eval};

/// An operation on the bits of two scalars.
pub type Operator = fn(u64, u64) -> u64;

/// The copy for an operation and a type, if there is one.
pub fn specialized(prim: Prim, scalar: Scalar) -> Option<Operator> {
    macro_rules! copies {
        ($scalar:ident: $($prim:ident)*) => {
            match prim {
                $(Prim::$prim => |a, b| eval::component(Prim::$prim, Scalar::$scalar, a, b, 0).unwrap_or(0),)*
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
