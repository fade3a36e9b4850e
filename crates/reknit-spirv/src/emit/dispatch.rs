//! Picks the code for an instruction of the IR by its operation.
//!
//! An operation that is a single instruction of SPIR-V, such as taking a member of a struct, is
//! written here. The others are handed to the file for their family.

use reknit_ir::prim::{Family, Fence, Maths, Subgroup};
use reknit_ir::{Inst, Op, Prim, Scalar, Value};
use smallvec::SmallVec;
use spirv::{Op as Spv, Word};

use super::arithmetic::opcode;
use super::code::{Arg, ByKind, Val};
use super::function::FunctionEmitter;

impl FunctionEmitter<'_, '_> {
    /// The id and the type of a value, for a use in the block that is being written.
    pub(super) fn val(&mut self, value: Value) -> Val {
        Val { id: self.arg(value), ty: self.function[value].ty }
    }

    /// The same, but a constant is not declared yet.
    fn lazy_arg(&mut self, value: Value) -> Arg {
        match self.ids[value] {
            0 if let Some(constant) = self.function.as_const(value) => Arg::Const(constant),
            _ => Arg::Val(self.val(value)),
        }
    }

    /// Writes an instruction, and gives the id of its value, or 0 if it has none.
    pub(super) fn inst(&mut self, value: Value) -> Word {
        let inst = &self.function[value];
        match inst.op {
            _ if self.function.unguarded.contains(value) => self.unguarded(inst).id,
            Op::Prim(prim) => self.prim(prim, inst),
            Op::Precise(prim) => self.precise(prim, inst),
            Op::Load(var) | Op::Store(var) | Op::Atomic(_, var) | Op::Len(var) => {
                self.access(value, var)
            }
            Op::Image(operation, var) => self.image(operation, var, inst),
            Op::Sample { texture, sampler } => self.sample(texture, sampler, inst),
            Op::Tile(operation) => self.tile_operation(operation, inst),
            Op::TileAccess(access, var) => self.tile_access(access, var, inst),
            Op::Convert => {
                let x = self.val(inst.args[0]);
                self.emitter.convert(x, inst.ty).id
            }
            Op::FromBits => {
                let bits = self.val(inst.args[0]);
                self.emitter.float_from_bits(bits, inst.ty).id
            }
            Op::Uniform => self.arg(inst.args[0]),
            Op::Override(spec) => self.emitter.spec(spec),
            Op::Print(message) => self.print(inst, message),
            Op::Construct | Op::Extract(_) if let Some(id) = self.in_buffer_form(value) => id,
            Op::Construct => self.plain(Spv::CompositeConstruct, inst, &[]),
            Op::Extract(member) => self.plain(Spv::CompositeExtract, inst, &[member]),
            Op::ExtractAt => self.plain(Spv::VectorExtractDynamic, inst, &[]),
            Op::InsertAt => self.plain(Spv::VectorInsertDynamic, inst, &[]),
            Op::Insert(member) => {
                let whole = self.arg(inst.args[0]);
                let part = self.arg(inst.args[1]);
                self.emitter.raw(Spv::CompositeInsert, inst.ty, &[part, whole, member]).id
            }
            Op::Swizzle(picks) => {
                // The instruction picks from two vectors.
                let vector = self.arg(inst.args[0]);
                let mut operands = vec![vector, vector];
                let picks = &picks[..inst.ty.components() as usize];
                operands.extend(picks.iter().map(|&pick| Word::from(pick)));
                self.emitter.raw(Spv::VectorShuffle, inst.ty, &operands).id
            }
            Op::Call { callee, .. } => {
                let mut operands = self.args(inst);
                operands.insert(0, self.emitter.ids.functions[callee]);
                self.emitter.raw(Spv::FunctionCall, inst.ty, &operands).id
            }
            Op::Const(_) | Op::Param | Op::Get(_) | Op::Set(_) | Op::Bitcast => {
                unreachable!("{:?} does not stand in a finished block", inst.op)
            }
        }
    }

    pub(super) fn args(&mut self, inst: &Inst) -> SmallVec<[Word; 8]> {
        inst.args.iter().map(|&arg| self.arg(arg)).collect()
    }

    fn vals(&mut self, inst: &Inst) -> SmallVec<[Val; 3]> {
        inst.args.iter().map(|&arg| self.val(arg)).collect()
    }

    /// An instruction of SPIR-V that takes the arguments as they are, and then some literals.
    fn plain(&mut self, op: Spv, inst: &Inst, literals: &[Word]) -> Word {
        let mut operands = self.args(inst);
        operands.extend_from_slice(literals);
        self.emitter.raw(op, inst.ty, &operands).id
    }

    /// A division, a shift or a conversion that the optimizer has shown to be defined.
    fn unguarded(&mut self, inst: &Inst) -> Val {
        let scalar = inst.ty.scalar().unwrap_or(Scalar::U32);
        let op = match inst.op {
            Op::Prim(prim) if let Family::Operator(operator) = prim.family() => {
                opcode(operator, scalar)
            }
            Op::Convert => ByKind::integer(Spv::ConvertFToU, Spv::ConvertFToS).of(scalar),
            op => unreachable!("{op:?} has no guard"),
        };
        let args = self.args(inst);
        self.emitter.raw(op, inst.ty, &args)
    }

    /// An operator or a built-in function. It gives the id of its value, or 0 if it has none.
    fn prim(&mut self, prim: Prim, inst: &Inst) -> Word {
        match prim.family() {
            Family::Operator(operator) => {
                let a = self.val(inst.args[0]);
                match inst.args.get(1) {
                    Some(&b) => {
                        let b = self.lazy_arg(b);
                        self.emitter.operator(operator, inst.ty, a, b).id
                    }
                    None => self.emitter.raw(opcode(operator, a.scalar()), inst.ty, &[a.id]).id,
                }
            }
            // Its code depends on whether the bounds are constants.
            Family::Maths(Maths::Clamp) => {
                let args = [0, 1, 2].map(|index| self.lazy_arg(inst.args[index]));
                self.emitter.clamp(&args).id
            }
            Family::Maths(function) => {
                let args = self.vals(inst);
                self.emitter.maths(function, inst.ty, &args).id
            }
            Family::Position(position) => self.position(position, inst.ty).id,
            Family::Subgroup(mut operation) => {
                // Before SPIR-V 1.5, and for naga, the lane of a broadcast must be a constant.
                if operation == Subgroup::SubgroupBroadcast
                    && self.function.as_const(inst.args[1]).is_none()
                {
                    operation = Subgroup::SubgroupShuffle;
                }
                let args: Vec<Val> = inst.args.iter().map(|&arg| self.val_in_scope(arg)).collect();
                self.subgroup(operation, inst.ty, &args).id
            }
            Family::Fence(Fence::Fence) => {
                self.fence();
                0
            }
            Family::Barrier(barrier) => {
                self.barrier(barrier);
                0
            }
        }
    }

    /// Arithmetic that a driver may neither fuse nor reorder.
    fn precise(&mut self, prim: Prim, inst: &Inst) -> Word {
        // Within one instruction a driver may use any formula, so `mix` and `cross` are spelt out.
        let id = match prim {
            Prim::Mix => {
                let args = self.vals(inst);
                self.emitter.precise_mix(args[0], args[1], args[2]).id
            }
            Prim::Cross => {
                let args = self.vals(inst);
                self.emitter.precise_cross(args[0], args[1]).id
            }
            _ => self.prim(prim, inst),
        };
        self.emitter.forbid_contraction(id);
        id
    }
}
