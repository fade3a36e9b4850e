//! The [`Context`] that every pass is given: the function, with the parts of the module around it.
//!
//! Its methods answer the questions that many passes ask, such as whether a value is a constant,
//! whether an instruction is pure, and what it costs. `simplify`, `members` and `speculation` add
//! further methods.

use cranelift_entity::PrimaryMap;
use reknit_ir::{
    Args, Block, Const, ConstData, Consts, Func, Function, Group, ImageOp, Inst, Op, Prim, Scalar,
    Space, Span, Type, TypeData, Types, Value, Var, VarData, fold,
};
use smallvec::SmallVec;

use super::facts::ModuleFacts;
use crate::Remark;

/// Folding an insertion copies the whole constant, so one with more members than this is left alone.
const MOST_FOLDED: u32 = 64;

/// A function that is being optimized.
pub(super) struct Context<'a> {
    pub types: &'a mut Types,
    pub consts: &'a mut Consts,
    pub vars: &'a PrimaryMap<Var, VarData>,
    pub facts: &'a ModuleFacts,
    /// The number of `function`, by which `facts` knows it.
    pub func: Func,
    pub function: &'a mut Function,
    /// Where remarks go, if they were asked for.
    pub remarks: Option<&'a mut Vec<Remark>>,
}

impl Context<'_> {
    /// Adds a remark, if remarks were asked for.
    pub fn remark(&mut self, span: Span, message: impl FnOnce() -> String) {
        if let Some(remarks) = &mut self.remarks {
            remarks.push(Remark { span, message: message(), notes: Vec::new() });
        }
    }

    /// The value that stands for a constant in this function.
    pub fn constant(&mut self, constant: Const) -> Value {
        self.function.constant(self.consts, constant)
    }

    /// The constant with these bits, cut to the type's width, in every component.
    pub fn splat(&mut self, ty: Type, bits: u64) -> Value {
        let constant = self.consts.splat(ty, bits & ty.scalar().map_or(0, Scalar::mask));
        self.constant(constant)
    }

    /// The bits of a constant scalar, or of a constant vector whose components are all alike.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        let constant = self.function.as_const(value)?;
        match self.consts[constant] {
            ConstData::Bits(bits) => Some(bits),
            _ => self.splat_bits(constant),
        }
    }

    /// The bits that all components of a constant have in common.
    fn splat_bits(&self, constant: Const) -> Option<u64> {
        let ty = self.consts.ty(constant);
        // An array or a struct has no components.
        ty.scalar()?;
        let first = self.consts.component(constant, 0)?;
        let is_same = |index| self.consts.component(constant, index) == Some(first);
        (1..ty.components()).all(is_same).then_some(first)
    }

    /// The number that a constant integer is.
    pub fn int(&self, value: Value) -> Option<i128> {
        Some(self.function[value].ty.scalar()?.to_int(self.bits(value)?))
    }

    /// Whether a value is undefined, as `undef` is in LLVM: any value may take its place.
    pub fn is_undefined(&self, value: Value) -> bool {
        self.function.as_const(value).is_some_and(|c| self.consts[c] == ConstData::Undefined)
    }

    /// The operation and arguments of a value that an operator or built-in function gives.
    pub fn prim(&self, value: Value) -> Option<(Prim, &[Value])> {
        let inst = &self.function[value];
        if let Op::Prim(prim) = inst.op { Some((prim, &inst.args)) } else { None }
    }

    /// Simplifies an instruction and adds it to the end of a block, unless a value that exists will
    /// do. Gives the value to use.
    pub fn add(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Value {
        let span = self.function.blocks[block].span;
        let value = self.function.values.push(Inst { op, ty, args: Args::from_slice(args), span });
        if let Some(existing) = self.simplify(value) {
            return existing;
        }
        self.function.blocks[block].insts.push(value);
        value
    }

    /// The constant that an instruction gives, if `known` has one for each of its arguments.
    #[inline]
    pub fn evaluate(
        &mut self,
        value: Value,
        known: impl Fn(&Function, Value) -> Option<Const>,
    ) -> Option<Const> {
        let args = &self.function[value].args;
        if args.iter().any(|&arg| known(self.function, arg).is_none()) {
            return None;
        }
        let args: SmallVec<[Const; 4]> =
            args.iter().filter_map(|&arg| known(self.function, arg)).collect();
        self.evaluate_on(value, &args)
    }

    /// The constant that an instruction gives for these arguments. Beyond what [`fold`] does, it
    /// knows the size of the workgroup and the contents of constant tables.
    pub fn evaluate_on(&mut self, value: Value, args: &[Const]) -> Option<Const> {
        let inst = &self.function[value];
        match inst.op {
            Op::Prim(Prim::WorkgroupSize) => {
                let sizes = self.facts.workgroups[self.func]?;
                let sizes = sizes.map(|size| self.consts.splat(Type::U32, size.into()));
                Some(self.consts.composite(inst.ty, &sizes))
            }
            Op::Load(var) => {
                let Space::Constant(table) = self.vars[var].space else { return None };
                args.iter().try_fold(table, |whole, &index| {
                    let index = self.consts.component(index, 0)? as u32;
                    self.consts.member(self.types, whole, index)
                })
            }
            Op::Insert(_) if self.types.member_count(inst.ty) > MOST_FOLDED => None,
            op => fold(self.types, self.consts, op, inst.ty, args),
        }
    }

    /// Whether nothing writes the variable while a kernel runs. That holds for a read-only buffer,
    /// because the host must not let it overlap one that is written.
    pub fn is_read_only(&self, var: Var) -> bool {
        match self.vars[var].space {
            Space::Buffer(binding) => !binding.kind.is_writable(),
            Space::Push | Space::Constant(_) => true,
            Space::Shared | Space::Local => false,
        }
    }

    /// The buffer of a view, and any other variable itself. Two variables share memory only if this is the
    /// same for both.
    pub fn owner(&self, var: Var) -> Var {
        self.vars[var].viewed.unwrap_or(var)
    }

    /// Whether no other lane and no other function can reach the variable. A helper that takes a
    /// reference to a local names that local itself.
    pub fn is_private(&self, var: Var) -> bool {
        self.vars[var].space == Space::Local && self.facts.is_owned(var)
    }

    /// Whether, in one lane, the same arguments always give the same value and nothing more.
    #[inline]
    pub fn is_pure(&self, op: Op) -> bool {
        match op {
            Op::Prim(prim) => {
                matches!(prim.group(), Group::Operator | Group::Maths | Group::Position)
            }
            Op::Convert | Op::FromBits | Op::Construct | Op::Swizzle(_) | Op::Len(_) => true,
            Op::Extract(_) | Op::Insert(_) | Op::ExtractAt | Op::InsertAt => true,
            Op::Precise(_) | Op::Override(_) | Op::Bitcast => true,
            Op::Image(ImageOp::Size | ImageOp::Levels, _) | Op::Sample { .. } => true,
            Op::Load(var) | Op::Image(ImageOp::Load, var) => self.is_read_only(var),
            Op::Call { callee, convergent } => !convergent && self.facts.effects[callee].is_pure(),
            _ => false,
        }
    }

    /// Whether it must run even if nothing uses its value.
    #[inline]
    pub fn has_effect(&self, op: Op) -> bool {
        match op {
            Op::Call { callee, .. } => self.facts.effects[callee].has_effect,
            _ => op.has_effect(),
        }
    }

    /// Whether the indices of an access to a variable are all constants that are in range.
    pub fn is_in_range(&self, var: Var, path: &[Value]) -> bool {
        let step = |ty: Type, &index: &Value| {
            let index = self.bits(index)? as u32;
            self.types.member_in_range(ty, index)
        };
        path.iter().try_fold(self.vars[var].ty, step).is_some()
    }

    /// Whether the type is an array or a struct.
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.types[ty], TypeData::Array(..) | TypeData::Struct(..))
    }

    /// Roughly the time that an instruction takes on a GPU, where an addition takes 1. The figures
    /// are estimates, and serve only to compare one piece of code with another.
    pub fn cost(&self, inst: &Inst) -> u32 {
        let is_int = inst.ty.scalar().is_some_and(Scalar::is_int);
        let per_component = match inst.op.plain() {
            Op::Override(_) => 0,
            Op::Construct | Op::Extract(_) | Op::Insert(_) | Op::Swizzle(_) | Op::FromBits => 0,
            Op::Prim(Prim::Mul) if is_int => self.multiplication_cost(self.bits(inst.args[1])),
            Op::Prim(Prim::Div | Prim::Rem) => match self.bits(inst.args[1]) {
                // A shift or a mask.
                Some(bits) if is_int && bits.is_power_of_two() => 1,
                None if is_int => 20,
                _ => 4,
            },
            // The exponential and trigonometric functions, which are those that take no `f64`.
            Op::Prim(prim) if prim.signature().class == reknit_ir::Class::NARROW_FLOAT => 8,
            Op::Prim(Prim::Sqrt | Prim::InverseSqrt | Prim::Length | Prim::Distance) => 6,
            Op::Prim(Prim::Normalize | Prim::Cross | Prim::Dot) => 3,
            _ => 1,
        };
        per_component * inst.ty.components()
    }

    /// The cost of multiplying an integer by a factor, which may be known.
    pub fn multiplication_cost(&self, factor: Option<u64>) -> u32 {
        if factor.is_some_and(u64::is_power_of_two) { 1 } else { 4 }
    }
}
