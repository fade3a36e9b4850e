//! Constant folding: the constant that an instruction gives when its arguments are constants.
//!
//! The operations that build composites and take them apart are handled here, and arithmetic is
//! passed on to [`eval`].

use smallvec::SmallVec;

use crate::{Const, Consts, Op, Type, Types, eval};

/// The result of `op`, of type `ty`. `None` if it is not a function of its arguments alone, if
/// an index is out of range, or if it looks at something undefined.
pub fn fold(types: &Types, consts: &mut Consts, op: Op, ty: Type, args: &[Const]) -> Option<Const> {
    let op = op.plain();
    let first = *args.first()?;
    let index_in_arg = |arg: usize| Some(consts.component(*args.get(arg)?, 0)? as u32);
    // The arms that do not return give the members of a composite.
    let members: Vec<Const> = match op {
        Op::Prim(_) | Op::Convert | Op::FromBits | Op::Bitcast => {
            return arithmetic(consts, op, ty, args);
        }
        Op::Uniform => return Some(first),
        Op::Extract(member) => return consts.member(types, first, member),
        Op::ExtractAt => {
            let member = index_in_arg(1)?;
            return consts.member(types, first, member);
        }
        Op::InsertAt => {
            let member = index_in_arg(2)?;
            return fold(types, consts, Op::Insert(member), ty, args);
        }
        Op::Insert(member) => {
            let mut members = members_of(types, consts, first)?;
            *members.get_mut(member as usize)? = args[1];
            members
        }
        Op::Swizzle(picks) => picks[..ty.components() as usize]
            .iter()
            .map(|&pick| consts.member(types, first, pick.into()))
            .collect::<Option<_>>()?,
        // A vector may be made of smaller vectors, which are taken apart.
        Op::Construct if ty.scalar().is_some() => {
            let mut components = Vec::new();
            for &arg in args {
                match consts.ty(arg).components() {
                    1 => components.push(arg),
                    _ => components.extend(members_of(types, consts, arg)?),
                }
            }
            components
        }
        Op::Construct => args.to_vec(),
        _ => return None,
    };
    Some(consts.composite(ty, &members))
}

/// All the members of a vector, array or struct.
fn members_of(types: &Types, consts: &mut Consts, whole: Const) -> Option<Vec<Const>> {
    let count = types.member_count(consts.ty(whole));
    (0..count).map(|index| consts.member(types, whole, index)).collect()
}

/// Folds an operator, a maths function or a conversion, which has at least one argument.
fn arithmetic(consts: &mut Consts, op: Op, ty: Type, args: &[Const]) -> Option<Const> {
    let mut inputs = SmallVec::<[eval::Components; 3]>::new();
    for &arg in args {
        let mut input = [0; 4];
        for index in 0..consts.ty(arg).components() {
            input[index as usize] = consts.component(arg, index)?;
        }
        inputs.push(input);
    }
    let output = eval::pure(op, consts.ty(args[0]), ty, &inputs)?;
    if ty.components() == 1 {
        return Some(consts.splat(ty, output[0]));
    }
    let output = &output[..ty.components() as usize];
    let components: Vec<_> =
        output.iter().map(|&bits| consts.splat(ty.component(), bits)).collect();
    Some(consts.composite(ty, &components))
}
