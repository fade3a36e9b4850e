//! The constant that an instruction gives when its arguments are constants.

use smallvec::SmallVec;

use crate::{Const, Consts, Op, Type, Types, eval};

/// The result of `op`, of type `ty`. `None` if it is not a function of its arguments alone, if
/// an index is out of range, or if it looks at something undefined.
pub fn fold(types: &Types, consts: &mut Consts, op: Op, ty: Type, args: &[Const]) -> Option<Const> {
    let (op, &first) = (op.plain(), args.first()?);
    let index = |consts: &Consts, arg: usize| Some(consts.component(*args.get(arg)?, 0)? as u32);
    let members = |consts: &mut Consts, whole: Const| -> Option<Vec<Const>> {
        (0..types.member_count(consts.ty(whole))).map(|i| consts.member(types, whole, i)).collect()
    };
    let members: Vec<Const> = match op {
        Op::Extract(member) => return consts.member(types, first, member),
        Op::ExtractAt => return fold(types, consts, Op::Extract(index(consts, 1)?), ty, args),
        Op::InsertAt => return fold(types, consts, Op::Insert(index(consts, 2)?), ty, args),
        Op::Insert(member) => {
            let mut members = members(consts, first)?;
            *members.get_mut(member as usize)? = args[1];
            members
        }
        Op::Swizzle(picks) => picks[..ty.components() as usize]
            .iter()
            .map(|&pick| consts.member(types, first, pick.into()))
            .collect::<Option<_>>()?,
        Op::Construct if ty.scalar().is_some() => {
            let mut components = Vec::new();
            for &arg in args {
                match consts.ty(arg).components() {
                    1 => components.push(arg),
                    _ => components.extend(members(consts, arg)?),
                }
            }
            components
        }
        Op::Construct => args.to_vec(),
        Op::Prim(_) | Op::Convert | Op::FromBits => {
            let mut inputs = SmallVec::<[eval::Components; 3]>::new();
            for &arg in args {
                let mut input = [0; 4];
                for i in 0..consts.ty(arg).components() {
                    input[i as usize] = consts.component(arg, i)?;
                }
                inputs.push(input);
            }
            let output = eval::pure(op, consts.ty(first), ty, &inputs)?;
            match ty.components() as usize {
                1 => return Some(consts.splat(ty, output[0])),
                n => output[..n].iter().map(|&bits| consts.splat(ty.component(), bits)).collect(),
            }
        }
        _ => return None,
    };
    Some(consts.composite(ty, &members))
}
