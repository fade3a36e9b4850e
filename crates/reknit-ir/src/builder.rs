//! Appends instructions to a function, and folds those whose arguments are all constants.

use reknit_cfg::Block;
use smallvec::SmallVec;

use crate::{
    Args, Atomic, Const, Consts, Edge, Function, Inst, Op, Prim, Span, Terminator, Type, Types,
    Value, Var, fold,
};

/// Adds instructions at the end of one block of a function.
pub struct Builder<'a> {
    /// The module's types.
    pub types: &'a mut Types,
    /// The module's constants.
    pub consts: &'a mut Consts,
    /// The function.
    pub function: &'a mut Function,
    /// The block that grows.
    pub block: Block,
    /// The source of what is added.
    pub span: Span,
    /// The [`within`](crate::BlockData::within) of the blocks that it moves to.
    pub within: Option<Block>,
}

impl<'a> Builder<'a> {
    /// A builder at the end of the entry block.
    pub fn new(types: &'a mut Types, consts: &'a mut Consts, function: &'a mut Function) -> Self {
        Self { types, consts, function, block: Block::new(0), span: Span::default(), within: None }
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// The value of a constant.
    pub fn constant(&mut self, constant: Const) -> Value {
        self.function.constant(self.consts, constant)
    }

    /// The scalar with these bits, or the vector with them in every component.
    pub fn bits(&mut self, ty: Type, bits: u64) -> Value {
        let constant = self.consts.splat(ty, bits);
        self.constant(constant)
    }

    /// The value that stands where any would do.
    pub fn undefined(&mut self, ty: Type) -> Value {
        let constant = self.consts.undefined(ty);
        self.constant(constant)
    }

    /// The number that a value is, if it is a constant integer.
    pub fn as_int(&self, value: Value) -> Option<i128> {
        let bits = self.consts.component(self.function.as_const(value)?, 0)?;
        Some(self.ty(value).scalar()?.to_int(bits))
    }

    /// Adds an instruction, or gives the constant that it comes to.
    pub fn inst(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.add(op, ty, args)
    }

    /// The body of [`Builder::inst`]. It is inlined so that its loops over the arguments go away
    /// where their number is known.
    #[inline(always)]
    fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if !args.is_empty()
            && args.iter().all(|&arg| self.function.as_const(arg).is_some())
            && let Some(folded) = self.fold(op, ty, args)
        {
            return folded;
        }
        let args = Args::from_slice(args);
        let value = self.function.values.push(Inst { op, ty, args, span: self.span });
        let insts = &mut self.function.blocks[self.block].insts;
        // A vector would start with room for four, and a longer block would then be moved twice.
        if insts.len() == insts.capacity() {
            insts.reserve(14);
        }
        insts.push(value);
        value
    }

    /// The result of an operation on constants, if it can be worked out. It stays out of line to
    /// keep the inlined [`Builder::add`] small.
    #[inline(never)]
    fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let constants: SmallVec<[Const; 4]> =
            args.iter().filter_map(|&arg| self.function.as_const(arg)).collect();
        let constant = fold(self.types, self.consts, op, ty, &constants)?;
        Some(self.constant(constant))
    }

    /// Adds an operator or built-in function.
    #[inline]
    pub fn prim(&mut self, prim: Prim, args: &[Value]) -> Value {
        let t = args.first().map_or(Type::UNIT, |&first| self.ty(first));
        self.inst(Op::Prim(prim), prim.signature().result.at(t), args)
    }

    /// Adds an operator or built-in function that takes two arguments.
    pub fn binary(&mut self, prim: Prim, left: Value, right: Value) -> Value {
        self.add(Op::Prim(prim), prim.signature().result.at(self.ty(left)), &[left, right])
    }

    /// The same, where the second argument is the constant with these bits in every component.
    pub fn binary_with(&mut self, prim: Prim, left: Value, bits: u64) -> Value {
        let ty = self.ty(left);
        let right = self.bits(ty, bits & ty.scalar().map_or(0, crate::Scalar::mask));
        self.binary(prim, left, right)
    }

    /// `if condition { yes } else { no }`, by component.
    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.prim(Prim::Select, &[no, yes, condition])
    }

    /// The components of a vector. A scalar is its own only component.
    pub fn components(&mut self, value: Value) -> Args {
        let ty = self.ty(value);
        if ty.components() == 1 {
            return Args::from_elem(value, 1);
        }
        (0..ty.components())
            .map(|index| self.inst(Op::Extract(index), ty.component(), &[value]))
            .collect()
    }

    /// The vector of two to four scalars, or the one scalar itself.
    pub fn vector(&mut self, components: &[Value]) -> Value {
        match self.ty(components[0]).scalar() {
            Some(scalar) if components.len() > 1 => {
                self.inst(Op::Construct, Type::of(scalar, components.len() as u32), components)
            }
            _ => components[0],
        }
    }

    /// `value as ty`.
    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.inst(Op::Convert, ty, &[value]) }
    }

    /// A scalar repeated to make a vector of `components`; a vector as it is.
    pub fn splat(&mut self, value: Value, components: u32) -> Value {
        match self.ty(value).scalar() {
            Some(scalar) if self.ty(value).components() < components => {
                let ty = Type::of(scalar, components);
                self.inst(Op::Construct, ty, &[value; 4][..components as usize])
            }
            _ => value,
        }
    }

    /// The bits of a float; any other value as it is.
    pub fn to_bits(&mut self, value: Value) -> Value {
        let is_float = self.ty(value).scalar().is_some_and(crate::Scalar::is_float);
        if is_float { self.prim(Prim::ToBits, &[value]) } else { value }
    }

    /// Adds an access to memory.
    pub fn access(&mut self, op: Op, ty: Type, path: &[Value], operands: &[Value]) -> Value {
        self.inst(op, ty, &path.iter().chain(operands).copied().collect::<Args>())
    }

    /// Atomically replaces a number in memory with `prim` of it and `operand`, and gives the
    /// value that it had. This is a loop of compare-exchanges, for the operations that not every
    /// device has an instruction for. The builder ends up in the block after the loop.
    pub fn atomic_loop(&mut self, prim: Prim, var: Var, path: &[Value], operand: Value) -> Value {
        self.atomic_update(var, path, self.ty(operand), |b, old| b.prim(prim, &[old, operand]))
    }

    /// The same for any new value, which `update` works out from the old one, of type `ty`.
    pub fn atomic_update(
        &mut self,
        var: Var,
        path: &[Value],
        ty: Type,
        update: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let first = self.access(Op::Atomic(Atomic::Load, var), ty, path, &[]);
        let retry = self.function.add_block();
        let done = self.function.add_block();
        let expected = self.function.add_param(retry, ty, self.span);
        self.jump(retry, &[first]);
        self.move_to(retry);
        let new = update(self, expected);
        let exchange = Op::Atomic(Atomic::CompareExchange, var);
        let found = self.access(exchange, ty, path, &[expected, new]);
        // The exchange compares bits, so this must too. As floats, a NaN would never be equal.
        let bits = [found, expected].map(|value| self.to_bits(value));
        let same = self.prim(Prim::Eq, &bits);
        let again = Edge { target: retry, args: Args::from_slice(&[found]) };
        self.end(Terminator::Branch(same, [done.into(), again]));
        self.move_to(done);
        expected
    }

    /// Goes on in another block.
    pub fn move_to(&mut self, block: Block) {
        self.block = block;
        self.function.blocks[block].within = self.within;
    }

    /// Ends the block.
    pub fn end(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        block.terminator = terminator;
        block.span = self.span;
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.end(Terminator::Jump(Edge { target, args: Args::from_slice(args) }));
    }

    /// Ends the block with a branch to one of two blocks that have no parameters.
    pub fn branch(&mut self, condition: Value, yes: Block, no: Block) {
        self.end(Terminator::Branch(condition, [yes.into(), no.into()]));
    }
}
