//! The types of the random programs.

use std::fmt;

use super::Generator;

#[derive(Clone, PartialEq)]
pub(super) enum Ty {
    U32,
    I32,
    Bool,
    Tuple(Box<Ty>, Box<Ty>),
    Array(Box<Ty>, usize),
    Option(Box<Ty>),
    Pair(Box<Ty>),
    Either(Box<Ty>, Box<Ty>),
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::U32 => write!(f, "u32"),
            Self::I32 => write!(f, "i32"),
            Self::Bool => write!(f, "bool"),
            Self::Tuple(a, b) => write!(f, "({a}, {b})"),
            Self::Array(element, length) => write!(f, "[{element}; {length}]"),
            // With `::`, a type can also begin a path in an expression.
            Self::Option(payload) => write!(f, "Option::<{payload}>"),
            Self::Pair(field) => write!(f, "Pair::<{field}>"),
            Self::Either(a, b) => write!(f, "Either::<{a}, {b}>"),
        }
    }
}

impl Generator {
    /// A type that nests at most this deep. Half are those of variables, so that these get used.
    pub(super) fn ty(&mut self, depth: u32) -> Ty {
        match self.rng.choice(&self.in_sight) {
            Some(variable) if depth > 0 && self.rng.bool() => variable.ty.clone(),
            _ => self.new_type(depth),
        }
    }

    fn new_type(&mut self, depth: u32) -> Ty {
        let kinds = if depth == 0 { 4 } else { 12 };
        let kind = self.rng.u32(0..kinds);
        let length = self.rng.usize(1..=4);
        let mut part = || Box::new(self.new_type(depth - 1));
        match kind {
            0 | 1 => Ty::U32,
            2 => Ty::I32,
            3 => Ty::Bool,
            4 | 5 => Ty::Tuple(part(), part()),
            6 | 7 => Ty::Array(part(), length),
            8 | 9 => Ty::Option(part()),
            10 => Ty::Pair(part()),
            _ => Ty::Either(part(), part()),
        }
    }
}
