//! What a variable holds while a constant is evaluated.
//!
//! Constants are interned and never change, so to write one element of a constant array is to copy
//! all of it. A variable is therefore taken apart where it is written, and put together again only
//! where it is read whole. Filling a table by a loop then takes time linear in its length.

use reknit_ir::{Const, Consts, Type, Types};

/// A value that can be changed in place.
#[derive(Clone)]
pub(crate) enum Contents {
    Whole(Const),
    /// The members of a vector, an array or a struct of this type.
    Apart(Type, Vec<Contents>),
}

/// The tables that constants live in, and a count of the work on them.
pub(crate) struct Interner<'a> {
    pub types: &'a Types,
    pub consts: &'a mut Consts,
    /// How many members have been taken apart or put together.
    pub members_moved: u64,
}

impl Contents {
    /// The part at the end of a path of indices. `None` if one of them is out of range.
    pub fn read(&mut self, interner: &mut Interner, path: &[u32]) -> Option<Const> {
        match (&mut *self, path) {
            (Self::Whole(whole), _) => path.iter().try_fold(*whole, |part, &index| {
                interner.consts.member(interner.types, part, index)
            }),
            (Self::Apart(_, members), [index, rest @ ..]) => {
                members.get_mut(*index as usize)?.read(interner, rest)
            }
            (Self::Apart(ty, members), []) => {
                interner.members_moved += members.len() as u64;
                let members = members.iter_mut().map(|member| member.read(interner, &[]));
                let members: Vec<Const> = members.collect::<Option<_>>()?;
                let whole = interner.consts.composite(*ty, &members);
                *self = Self::Whole(whole);
                Some(whole)
            }
        }
    }

    /// Replaces the part at the end of a path of indices. `None` if one of them is out of range.
    pub fn write(&mut self, interner: &mut Interner, path: &[u32], value: Const) -> Option<()> {
        let [index, rest @ ..] = path else {
            *self = Self::Whole(value);
            return Some(());
        };
        match self {
            Self::Apart(_, members) => {
                members.get_mut(*index as usize)?.write(interner, rest, value)
            }
            &mut Self::Whole(whole) => {
                let ty = interner.consts.ty(whole);
                let mut members = Vec::new();
                for member in 0..interner.types.member_count(ty) {
                    members.push(Self::Whole(interner.consts.member(
                        interner.types,
                        whole,
                        member,
                    )?));
                }
                interner.members_moved += members.len() as u64;
                *self = Self::Apart(ty, members);
                self.write(interner, path, value)
            }
        }
    }
}
