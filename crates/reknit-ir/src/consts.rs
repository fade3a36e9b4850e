//! The constants of a module. They are interned, so two have the same type and bits exactly when
//! their handles are equal.
//!
//! For that, each value has only one form: a scalar zero is always [`ConstData::Bits`], and a
//! composite of zeros is always [`ConstData::Zero`], which takes no room however large its type is.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{Type, Types};

/// A value known at compile time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Const(u32);
entity_impl!(Const, "const");

/// What a constant holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstData {
    /// A scalar's bits.
    Bits(u64),
    /// The members of a vector, array or struct, not all of them zero.
    Members(Box<[Const]>),
    /// A vector, array or struct with all bits clear.
    Zero,
    /// Any value at all: no correct program looks at it.
    Undefined,
}

/// A constant in full.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct TypedConst {
    ty: Type,
    data: ConstData,
}

/// The constants of a module.
#[derive(Clone, Debug, Default)]
pub struct Consts {
    entries: PrimaryMap<Const, TypedConst>,
    /// The handle of each scalar, by its type and its bits.
    scalars: FxHashMap<(Type, u64), Const>,
    /// The handle of each constant that is not [`ConstData::Bits`].
    others: FxHashMap<TypedConst, Const>,
}

impl std::ops::Index<Const> for Consts {
    type Output = ConstData;

    fn index(&self, constant: Const) -> &ConstData {
        &self.entries[constant].data
    }
}

impl Consts {
    fn intern(&mut self, ty: Type, data: ConstData) -> Const {
        let add = |constant: &TypedConst| self.entries.push(constant.clone());
        *self.others.entry(TypedConst { ty, data }).or_insert_with_key(add)
    }

    fn scalar(&mut self, ty: Type, bits: u64) -> Const {
        let add = || self.entries.push(TypedConst { ty, data: ConstData::Bits(bits) });
        *self.scalars.entry((ty, bits)).or_insert_with(add)
    }

    /// The scalar with these bits, or the vector with them in every component.
    pub fn splat(&mut self, ty: Type, bits: u64) -> Const {
        let scalar = self.scalar(ty.component(), bits);
        match ty.components() {
            1 => scalar,
            n => self.composite(ty, &[scalar; 4][..n as usize]),
        }
    }

    /// The vector, array or struct with these members.
    pub fn composite(&mut self, ty: Type, members: &[Const]) -> Const {
        let zero = members.iter().all(|&member| self.is_zero(member));
        self.intern(ty, if zero { ConstData::Zero } else { ConstData::Members(members.into()) })
    }

    /// The value of any type with all bits clear.
    pub fn zero(&mut self, ty: Type) -> Const {
        let scalar = ty.scalar().is_some() && ty.components() == 1;
        if scalar { self.scalar(ty, 0) } else { self.intern(ty, ConstData::Zero) }
    }

    /// The value that stands where any would do.
    pub fn undefined(&mut self, ty: Type) -> Const {
        self.intern(ty, ConstData::Undefined)
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// The constant's type.
    pub fn ty(&self, constant: Const) -> Type {
        self.entries[constant].ty
    }

    /// Whether all of the constant's bits are clear.
    pub fn is_zero(&self, constant: Const) -> bool {
        matches!(self[constant], ConstData::Zero | ConstData::Bits(0))
    }

    /// Whether the constant holds no infinity and no NaN.
    pub fn is_finite(&self, constant: Const) -> bool {
        match &self[constant] {
            ConstData::Bits(bits) => {
                let float = self.ty(constant).scalar().filter(|scalar| scalar.is_float());
                float.is_none_or(|scalar| scalar.to_float(*bits).is_finite())
            }
            ConstData::Members(members) => members.iter().all(|&member| self.is_finite(member)),
            ConstData::Zero | ConstData::Undefined => true,
        }
    }

    /// The bits of a scalar, or of one component of a vector. `None` if they are not known.
    pub fn component(&self, constant: Const, index: u32) -> Option<u64> {
        match &self[constant] {
            ConstData::Bits(bits) => Some(*bits),
            ConstData::Zero => Some(0),
            ConstData::Members(members) => self.component(*members.get(index as usize)?, 0),
            ConstData::Undefined => None,
        }
    }

    /// A member of a vector, array or struct, if it has one at that index.
    pub fn member(&mut self, types: &Types, constant: Const, index: u32) -> Option<Const> {
        let whole = self.ty(constant);
        let ty = types.member_in_range(whole, index)?;
        match &self[constant] {
            ConstData::Members(members) => Some(members[index as usize]),
            ConstData::Zero => Some(self.zero(ty)),
            ConstData::Undefined => Some(self.undefined(ty)),
            ConstData::Bits(_) => None,
        }
    }
}
