//! Ties the operators and built-in functions of the source to the operations of the IR, whose table
//! says what types each takes.

use reknit_ir::{Atomic, Group, Prim};
use reknit_syntax::ast::{BinaryOp, UnaryOp};

/// A function that the language has without a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum BuiltIn {
    Prim(Prim),
    Atomic(Atomic),
    Print,
    Assert,
}

impl BuiltIn {
    /// The built-in function with this name.
    pub fn named(name: &str) -> Option<Self> {
        match (name, Prim::named(name)) {
            // The IR has names for operators too, such as `add`, but the source does not.
            (_, Some(prim)) if prim.group() != Group::Operator => Some(Self::Prim(prim)),
            ("print", _) => Some(Self::Print),
            ("assert", _) => Some(Self::Assert),
            _ => Atomic::named(name).map(Self::Atomic),
        }
    }

    /// The names of all of them.
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        let prims = Prim::ALL.iter().filter(|prim| prim.group() != Group::Operator);
        let atomics = Atomic::ALL.map(|(_, name)| name);
        prims.map(|prim| prim.name()).chain(atomics).chain(["assert", "print"])
    }
}

/// The operation of a binary operator. `&&` and `||` have none, since they branch.
#[inline]
pub fn prim_of(op: BinaryOp) -> Option<Prim> {
    Some(match op {
        BinaryOp::Add => Prim::Add,
        BinaryOp::Sub => Prim::Sub,
        BinaryOp::Mul => Prim::Mul,
        BinaryOp::Div => Prim::Div,
        BinaryOp::Rem => Prim::Rem,
        BinaryOp::And => Prim::And,
        BinaryOp::Or => Prim::Or,
        BinaryOp::Xor => Prim::Xor,
        BinaryOp::Shl => Prim::Shl,
        BinaryOp::Shr => Prim::Shr,
        BinaryOp::Eq => Prim::Eq,
        BinaryOp::Ne => Prim::Ne,
        BinaryOp::Lt => Prim::Lt,
        BinaryOp::Le => Prim::Le,
        BinaryOp::Gt => Prim::Gt,
        BinaryOp::Ge => Prim::Ge,
        BinaryOp::AndAlso | BinaryOp::OrElse => return None,
    })
}

/// The operation of a unary operator.
pub fn prim_of_unary(op: UnaryOp) -> Prim {
    match op {
        UnaryOp::Neg => Prim::Neg,
        UnaryOp::Not => Prim::Not,
    }
}
