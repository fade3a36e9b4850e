//! Simplification of the instructions that build vectors, arrays and structs and take them apart.
//!
//! The main rule is that a member is taken from where it was put in, so `vec2(a, b).y` is `b`. The
//! whole value is then often left with no use. These rules are part of `simplify`.

use reknit_ir::{Args, Inst, Op, Value};

use super::context::Context;
use super::simplify::{Simpler, inst, same};

/// How many insertions an extraction looks past, and how many members one instruction is given.
const REACH: usize = 16;

impl Context<'_> {
    /// Applies a rule to `outer`, if it is one of these instructions.
    pub(super) fn simplify_members(&self, outer: &Inst) -> Option<Simpler> {
        let &first = outer.args.first()?;
        let inner = &self.function[first];
        // The argument at this position, if it is a constant index that the vector has.
        let index = |arg: usize| {
            let index = self.bits(outer.args[arg])?;
            (index < inner.ty.components().into()).then_some(index as u32)
        };
        match (outer.op, inner.op) {
            (Op::ExtractAt, _) => inst(Op::Extract(index(1)?), &[first]),
            (Op::InsertAt, _) => inst(Op::Insert(index(2)?), &outer.args[..2]),
            (Op::Extract(member), _) => self.extract(first, member),
            (Op::Insert(member), _) => self.insert(first, member, outer.args[1]),
            (Op::Swizzle(picks), Op::Swizzle(earlier)) => {
                inst(Op::Swizzle(picks.map(|pick| earlier[usize::from(pick) % 4])), &inner.args)
            }
            (Op::Swizzle(picks), _) => {
                let picks = &picks[..outer.ty.components() as usize];
                if inner.ty == outer.ty && picks.iter().copied().eq(0..picks.len() as u8) {
                    return same(first);
                }
                let parts = self.constructed_members(inner)?;
                let args = picks.iter().map(|&pick| parts[usize::from(pick)]).collect();
                Some(Simpler::Inst(Op::Construct, args))
            }
            (Op::Construct, Op::Extract(_)) => self.regroup(outer, inner.args[0]),
            _ => None,
        }
    }

    /// The members of a value that is built from them one by one.
    fn constructed_members<'i>(&self, whole: &'i Inst) -> Option<&'i [Value]> {
        let is_flat = whole.args.len() == self.types.member_count(whole.ty) as usize;
        (whole.op == Op::Construct && is_flat).then_some(&whole.args)
    }

    /// Looks for a member of `first` in the instructions that built it. If only some insertions of
    /// other members can be skipped, it is extracted from the value before those.
    fn extract(&self, first: Value, member: u32) -> Option<Simpler> {
        let mut whole = first;
        for _ in 0..REACH {
            let inner = &self.function[whole];
            match inner.op {
                Op::Insert(at) if at == member => return same(inner.args[1]),
                Op::Insert(_) => whole = inner.args[0],
                Op::Swizzle(picks) => {
                    return inst(Op::Extract(picks[member as usize].into()), &inner.args);
                }
                Op::Construct if self.is_aggregate(inner.ty) => {
                    return same(inner.args[member as usize]);
                }
                Op::Construct => return self.component(&inner.args, member),
                _ => break,
            }
        }
        (whole != first).then(|| Simpler::Inst(Op::Extract(member), Args::from_elem(whole, 1)))
    }

    /// A component of the vector that is made of these scalars and vectors.
    fn component(&self, pieces: &[Value], mut index: u32) -> Option<Simpler> {
        for &piece in pieces {
            match self.function[piece].ty.components() {
                count if index >= count => index -= count,
                1 => return same(piece),
                _ => return inst(Op::Extract(index), &[piece]),
            }
        }
        None
    }

    /// The rules for `whole` with one member replaced by `part`.
    fn insert(&self, whole: Value, member: u32, part: Value) -> Option<Simpler> {
        let inner = &self.function[whole];
        let source = &self.function[part];
        // The member is put back where it was taken from.
        if source.op == Op::Extract(member) && source.args[0] == whole {
            return same(whole);
        }
        // It overwrites what the last insertion put there.
        if inner.op == Op::Insert(member) {
            return inst(inner.op, &[inner.args[0], part]);
        }
        let members = self.constructed_members(inner)?;
        if members.len() > REACH {
            return None;
        }
        let mut args = Args::from_slice(members);
        args[member as usize] = part;
        Some(Simpler::Inst(Op::Construct, args))
    }

    /// A construction from members of `source` alone is `source` itself if they are all in their
    /// places. Otherwise, between vectors, it is a swizzle.
    fn regroup(&self, outer: &Inst, source: Value) -> Option<Simpler> {
        let pick = |&arg: &Value| match self.function[arg].op {
            Op::Extract(member) if self.function[arg].args[0] == source => Some(member),
            _ => None,
        };
        let ty = self.function[source].ty;
        let parts = self.constructed_members(outer)?;
        if ty == outer.ty && (0..).zip(parts).all(|(index, arg)| pick(arg) == Some(index)) {
            return same(source);
        }
        if ty.scalar().is_none() || outer.ty.scalar().is_none() {
            return None;
        }
        let mut picks = [0; 4];
        for (slot, arg) in picks.iter_mut().zip(parts) {
            *slot = pick(arg)? as u8;
        }
        inst(Op::Swizzle(picks), &[source])
    }
}
