//! The impls that the compiler has itself. Those of the operators on numbers and vectors would be some
//! thousands if they were written out, and those for tuples have no end.

use reknit_ir::{Class, Scalar};
use reknit_syntax::ast::{BinaryOp, ItemKind, UnaryOp};

use super::select::Outcome;
use super::{Predicate, TraitRef};
use crate::check::Checker;
use crate::types::{Parts, Ty, TyKind, Unknown};

/// A trait of the library for which the compiler has impls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KnownTrait {
    /// `Add` and its like.
    Operator(BinaryOp),
    /// `AddAssign` and its like.
    Assign(BinaryOp),
    Unary(UnaryOp),
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Default,
    Number,
    Integer,
    Float,
}

const OPERATORS: [(BinaryOp, &str); 10] = [
    (BinaryOp::Add, "Add"),
    (BinaryOp::Sub, "Sub"),
    (BinaryOp::Mul, "Mul"),
    (BinaryOp::Div, "Div"),
    (BinaryOp::Rem, "Rem"),
    (BinaryOp::And, "BitAnd"),
    (BinaryOp::Or, "BitOr"),
    (BinaryOp::Xor, "BitXor"),
    (BinaryOp::Shl, "Shl"),
    (BinaryOp::Shr, "Shr"),
];

const OTHERS: [(KnownTrait, &str); 10] = [
    (KnownTrait::Unary(UnaryOp::Neg), "Neg"),
    (KnownTrait::Unary(UnaryOp::Not), "Not"),
    (KnownTrait::PartialEq, "PartialEq"),
    (KnownTrait::Eq, "Eq"),
    (KnownTrait::PartialOrd, "PartialOrd"),
    (KnownTrait::Ord, "Ord"),
    (KnownTrait::Default, "Default"),
    (KnownTrait::Number, "Number"),
    (KnownTrait::Integer, "Integer"),
    (KnownTrait::Float, "Float"),
];

impl KnownTrait {
    pub fn named(name: &str) -> Option<Self> {
        let operator =
            |name| OPERATORS.into_iter().find(|&(_, each)| each == name).map(|(op, _)| op);
        let other = OTHERS.into_iter().find(|&(_, each)| each == name).map(|(known, _)| known);
        other
            .or(operator(name).map(Self::Operator))
            .or_else(|| operator(name.strip_suffix("Assign")?).map(Self::Assign))
    }

    pub fn name(self) -> String {
        let operator =
            |op| OPERATORS.into_iter().find(|&(each, _)| each == op).map_or("", |(_, name)| name);
        match self {
            Self::Operator(op) => operator(op).into(),
            Self::Assign(op) => format!("{}Assign", operator(op)),
            _ => OTHERS
                .into_iter()
                .find(|&(each, _)| each == self)
                .map_or("", |(_, name)| name)
                .into(),
        }
    }

    /// For a trait that only some scalars have, those scalars.
    pub fn class(self) -> Option<Class> {
        match self {
            Self::Number => Some(Class::NUMBER),
            Self::Integer | Self::Ord => Some(Class::INT),
            Self::Float => Some(Class::FLOAT),
            Self::PartialOrd => Some(Class::ANY),
            _ => None,
        }
    }

    /// Whether a program may not write an `impl` of it.
    pub fn is_closed(self) -> bool {
        self.class().is_some()
    }
}

impl Checker<'_, '_> {
    /// Whether the compiler has an `impl` for a known trait, and if so its associated type. The subject
    /// is not unknown.
    pub(crate) fn select_built_in(
        &mut self,
        known: KnownTrait,
        of: TraitRef,
        nested: &mut Vec<Predicate>,
    ) -> Outcome<Option<Ty>> {
        let args = self.listed(of.args);
        let subject = args[0];
        let yes_if = |holds: bool| if holds { Outcome::Yes(None) } else { Outcome::No };
        match known {
            KnownTrait::Operator(op) => self.built_in_operator(op, subject, args[1]).map(Some),
            KnownTrait::Assign(op) => match self.built_in_operator(op, subject, args[1]) {
                Outcome::Yes(result) => yes_if(self.unify(subject, result)),
                other => other.map(Some),
            },
            KnownTrait::Unary(op) => {
                let operand = self.peel(subject);
                if self.may_be_in(operand, unary_class(op)) {
                    Outcome::Yes(Some(operand))
                } else {
                    Outcome::No
                }
            }
            KnownTrait::PartialEq | KnownTrait::Eq | KnownTrait::Default => {
                let Some(parts) = self.parts_with_trait(known, subject) else { return Outcome::No };
                for part in parts {
                    nested.extend(self.known_ref(known, &[part]).map(Predicate::Implements));
                }
                yes_if(args.get(1).is_none_or(|&other| self.unify(subject, other)))
            }
            // References are put in order by what they refer to.
            KnownTrait::PartialOrd => {
                let subject = self.peel(subject);
                match self.known_ref(known, &[subject]).filter(|inner| inner.args != of.args) {
                    Some(inner) if !self.is_scalar(subject) => {
                        nested.push(Predicate::Implements(inner))
                    }
                    _ => return yes_if(self.is_scalar(subject)),
                }
                yes_if(subject != self.root(args[0]))
            }
            KnownTrait::Ord | KnownTrait::Number | KnownTrait::Integer | KnownTrait::Float => {
                let is_in_class = self
                    .class_of(subject)
                    .zip(known.class())
                    .is_some_and(|(own, class)| class.includes(own));
                match self.kind(subject) {
                    _ if !is_in_class => Outcome::No,
                    TyKind::Scalar(scalar) => Outcome::Yes(Some(Scalar::unsigned(scalar).into())),
                    // The trait holds, but its associated type is not known yet.
                    _ if matches!(known, KnownTrait::Integer | KnownTrait::Float) => {
                        Outcome::Ambiguous
                    }
                    _ => Outcome::Yes(None),
                }
            }
        }
    }

    /// Whether a type is a scalar or a vector whose components may be in a class.
    fn may_be_in(&mut self, ty: Ty, class: Class) -> bool {
        let (component, _) = self.components(ty);
        self.class_of(component).is_some_and(|own| {
            Scalar::ALL.into_iter().any(|each| own.contains(each) && class.contains(each))
        })
    }

    /// The result of an operator, if its operands are numbers or vectors that it takes.
    fn built_in_operator(&mut self, op: BinaryOp, left: Ty, right: Ty) -> Outcome<Ty> {
        let (left, right) = (self.peel(left), self.peel(right));
        let class =
            crate::built_ins::prim_of(op).map_or(Class::BOOL, |prim| prim.signature().class);
        if !self.may_be_in(left, class) {
            return Outcome::No;
        } else if self.is_open(right) {
            return Outcome::Ambiguous;
        } else if !self.may_be_in(right, class) {
            return Outcome::No;
        }
        self.by_component(op, left, right).map_or(Outcome::No, Outcome::Yes)
    }

    /// If a type has `PartialEq` or `Default` through its parts, those parts. Numbers have none.
    pub(crate) fn parts_with_trait(&mut self, known: KnownTrait, ty: Ty) -> Option<Parts> {
        match self.kind(ty) {
            TyKind::Unit => Some(Parts::new()),
            TyKind::Unknown(Unknown::Any) => None,
            _ if self.is_numeric(ty) => Some(Parts::new()),
            TyKind::Array { element, .. } => Some(Parts::from_slice(&[element])),
            TyKind::Reference { referent, .. } if known != KnownTrait::Default => {
                Some(Parts::from_slice(&[referent]))
            }
            TyKind::Tuple(members) => Some(self.listed(members)),
            TyKind::Named { item, args } if self.derives(item, known) => {
                // The default of an enum has no fields, and `Eq` says no more than `PartialEq`.
                let is_enum = matches!(self.ast.items[item].kind, ItemKind::Enum(_));
                if is_enum && known == KnownTrait::Default || known == KnownTrait::Eq {
                    return Some(Parts::new());
                }
                let own = self.ast.items[item];
                let mut parts = Parts::new();
                for holder in if is_enum { own.members() } else { std::slice::from_ref(&own) } {
                    parts.extend(
                        self.signature_for(holder.id, &self.listed(args))
                            .map(|(fields, _)| fields)
                            .unwrap_or_default(),
                    );
                }
                Some(parts)
            }
            _ => None,
        }
    }
}

/// The scalars that a unary operator takes.
pub fn unary_class(op: UnaryOp) -> Class {
    match op {
        UnaryOp::Neg => Class::SIGNED,
        UnaryOp::Not => Class::BITS,
    }
}
