//! Prints an instruction. WGSL gives most operations the language's results for all arguments, so there are
//! fewer guards here than in the SPIR-V back end.
//!
//! But WGSL works out an expression of constants when it reads the module, and refuses it if that overflows or
//! divides by zero. It does not look through a `let`, so such a constant gets one of its own.

use reknit_ir::prim::{Barrier, Family, Maths, Operator, Subgroup};
use reknit_ir::{Atomic, FoldedLanes, Inst, Op, Prim, Scalar, Type, TypeData, Value};

use crate::function::Printer;
use crate::support::{self, Support};

/// The most lanes that a subgroup may have. WGSL refuses a constant lane beyond them.
const MOST_LANES: u64 = 128;

impl Printer<'_, '_> {
    pub fn inst(&mut self, value: Value) {
        let inst = &self.function[value];
        let expression = match inst.op.plain() {
            Op::Prim(prim) => self.prim(prim, inst),
            Op::Load(var) => self.access(inst, Atomic::Load, var),
            Op::Store(var) => self.access(inst, Atomic::Store, var),
            Op::Atomic(atomic, var) => self.access(inst, atomic, var),
            Op::Len(var) => self.len(var),
            Op::Image(operation, var) => self.image(inst, operation, var),
            Op::Sample { texture, sampler } => self.sample(inst, texture, sampler),
            Op::Tile(_) | Op::TileAccess(..) => unreachable!("WebGPU has no tiles"),
            Op::Override(spec) => self.declarations.overridden(spec).into(),
            Op::Convert => self.convert(value),
            Op::FromBits => {
                let bits = self.not_constant(inst.args[0]);
                format!("bitcast<{}>({bits})", self.declarations.ty(inst.ty))
            }
            Op::Uniform => self.operand(inst.args[0]),
            Op::Construct => {
                let members = self.operands(&inst.args).join(", ");
                format!("{}({members})", self.declarations.ty(inst.ty))
            }
            Op::Extract(member) => self.operand(inst.args[0]) + &self.member(inst.args[0], member),
            Op::ExtractAt => {
                let vector = self.function[inst.args[0]].ty;
                format!("{}[{}]", self.operand(inst.args[0]), self.index(inst.args[1], vector))
            }
            Op::Insert(member) => {
                let member = self.member(inst.args[0], member);
                self.insert(inst, &member)
            }
            Op::InsertAt => {
                let index = self.index(inst.args[2], inst.ty);
                self.insert(inst, &format!("[{index}]"))
            }
            Op::Swizzle(picks) => {
                let picks = &picks[..inst.ty.components() as usize];
                let letters: String = picks.iter().map(|&pick| letter(pick.into())).collect();
                format!("{}.{letters}", self.operand(inst.args[0]))
            }
            Op::Call { callee, .. } => {
                let signature = &self.signatures[callee];
                let mut args = self.operands(&inst.args);
                args.extend(
                    signature.positions.iter().map(|&position| self.position(position).into()),
                );
                format!("{}({})", signature.name, args.join(", "))
            }
            // WebGPU has no way to print.
            Op::Print(_) => return,
            op @ (Op::Const(_)
            | Op::Param
            | Op::Precise(_)
            | Op::Bitcast
            | Op::Get(_)
            | Op::Set(_)) => {
                unreachable!("{op:?} does not stand in a finished block")
            }
        };
        if inst.ty == Type::UNIT {
            self.line(expression + ";");
        } else {
            self.define(value, expression);
        }
    }

    pub fn operands(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    /// An operand that WGSL does not take for a constant.
    pub fn not_constant(&mut self, value: Value) -> String {
        let operand = self.operand(value);
        if self.function.as_const(value).is_some() {
            self.temporary("let", operand)
        } else {
            operand
        }
    }

    /// An operand, which stays a constant only if WGSL allows the bits of each of its components.
    pub fn constant_if(&mut self, value: Value, is_allowed: impl Fn(u64) -> bool) -> String {
        let consts = &self.declarations.module.consts;
        let is_harmless = self.function.as_const(value).is_some_and(|constant| {
            let mut components = 0..self.function[value].ty.components();
            components.all(|index| consts.component(constant, index).is_some_and(&is_allowed))
        });
        if is_harmless { self.operand(value) } else { self.not_constant(value) }
    }

    /// What follows a vector, an array or a struct to name one of its members.
    fn member(&mut self, whole: Value, member: u32) -> String {
        let ty = self.function[whole].ty;
        match self.declarations.module.types[ty] {
            TypeData::Vector(..) => format!(".{}", letter(member)),
            TypeData::Struct(..) => format!(".{}", self.declarations.field(ty, member)),
            _ => format!("[{member}]"),
        }
    }

    /// A copy of the first argument, in which `member` is the second.
    fn insert(&mut self, inst: &Inst, member: &str) -> String {
        let [whole, part] = [0, 1].map(|index| self.operand(inst.args[index]));
        let copy = self.temporary("var", whole);
        self.line(format!("{copy}{member} = {part};"));
        copy
    }

    /// The operand as another type with as many components, where that needs no guard.
    fn cast(&mut self, operand: &str, from: Type, to: Scalar) -> String {
        if from.scalar() == Some(to) {
            return operand.into();
        }
        format!("{}({operand})", self.declarations.ty(from.with(to)))
    }

    /// Calls a supporting function, whose first argument has this type.
    fn call(&mut self, function: &Support, first: Type, args: &[String]) -> String {
        format!("{}({})", self.declarations.support(function, first), args.join(", "))
    }

    fn convert(&mut self, value: Value) -> String {
        let inst = &self.function[value];
        let (x, from) = (self.not_constant(inst.args[0]), self.function[inst.args[0]].ty);
        let to = inst.ty.scalar().expect("only numbers convert");
        let may_overflow = from.scalar().is_some_and(Scalar::is_float) && to.is_int();
        if !may_overflow || self.function.unguarded.contains(value) {
            return self.cast(&x, from, to);
        }
        let single = self.cast(&x, from, Scalar::F32);
        let function = if to.is_signed() { &support::TO_I32 } else { &support::TO_U32 };
        self.call(function, from.with(Scalar::F32), &[single])
    }

    fn prim(&mut self, prim: Prim, inst: &Inst) -> String {
        let mut args = self.operands(&inst.args);
        let first = inst.args.first().map_or(Type::UNIT, |&first| self.function[first].ty);
        if !args.is_empty() && inst.args.iter().all(|&arg| self.function.as_const(arg).is_some()) {
            args[0] = self.not_constant(inst.args[0]);
        }
        match prim.family() {
            Family::Operator(operator) => self.operator(operator, inst, first, args),
            Family::Maths(function) => self.maths(function, first, args),
            Family::Position(position) => self.position(position).into(),
            Family::Subgroup(operation) => self.subgroup(operation, inst, first, args),
            Family::Barrier(Barrier::Barrier) => {
                let usage = self.declarations.usage;
                // Ordering buffers too is dearer, so it is asked for only where lanes share one.
                if usage.orders_buffers.contains(self.func) {
                    self.line("storageBarrier();");
                    if usage.writes_images {
                        self.line("textureBarrier();");
                    }
                }
                "workgroupBarrier()".into()
            }
            Family::Barrier(Barrier::SubgroupBarrier) | Family::Fence(_) => {
                unreachable!("WebGPU has no `{}`", prim.name())
            }
        }
    }

    fn operator(
        &mut self,
        operator: Operator,
        inst: &Inst,
        ty: Type,
        mut args: Vec<String>,
    ) -> String {
        let scalar = ty.scalar().expect("operators take scalars and vectors");
        let sign = match operator {
            Operator::Neg if scalar == Scalar::U32 => return format!("0u - {}", args[0]),
            Operator::Neg => return format!("-{}", args[0]),
            Operator::Not if scalar == Scalar::Bool => return format!("!{}", args[0]),
            Operator::Not => return format!("~{}", args[0]),
            // A browser's `!=` may be false for a NaN.
            Operator::Ne if scalar.is_float() => return format!("!({} == {})", args[0], args[1]),
            Operator::Div | Operator::Rem => {
                args[1] = self.constant_if(inst.args[1], |divisor| divisor != 0);
                if operator == Operator::Div { "/" } else { "%" }
            }
            Operator::Shl | Operator::Shr => {
                let amount = self.constant_if(inst.args[1], |amount| amount < 32);
                args[1] = self.cast(&amount, ty, Scalar::U32);
                if operator == Operator::Shl { "<<" } else { ">>" }
            }
            Operator::Add => "+",
            Operator::Sub => "-",
            Operator::Mul | Operator::Scale => "*",
            Operator::And => "&",
            Operator::Or => "|",
            Operator::Xor if scalar == Scalar::Bool => "!=",
            Operator::Xor => "^",
            Operator::Eq => "==",
            Operator::Ne => "!=",
            Operator::Lt => "<",
            Operator::Le => "<=",
            Operator::Gt => ">",
            Operator::Ge => ">=",
        };
        format!("{} {sign} {}", args[0], args[1])
    }

    /// A maths function whose first argument has this type.
    fn maths(&mut self, function: Maths, ty: Type, args: Vec<String>) -> String {
        let x = &args[0];
        let mut count = |name: &str| self.cast(&format!("{name}({x})"), ty, Scalar::U32);
        let name = match function {
            Maths::CountOnes => return count("countOneBits"),
            Maths::LeadingZeros => return count("countLeadingZeros"),
            Maths::TrailingZeros => return count("countTrailingZeros"),
            // WGSL's own `clamp` is not defined if the bounds cross.
            Maths::Clamp => return format!("min(max({x}, {}), {})", args[1], args[2]),
            // A quotient of exponentials would be a NaN for a large argument.
            Maths::Tanh => {
                let limit = if ty.scalar() == Some(Scalar::F16) { 4.625 } else { 9.25 };
                let is_large = format!("(abs({x}) > {}({limit}))", self.declarations.ty(ty));
                return format!("select(tanh({x}), sign({x}), {is_large})");
            }
            Maths::IsNan => {
                let single = self.cast(x, ty, Scalar::F32);
                return self.call(&support::IS_NAN, ty.with(Scalar::F32), &[single]);
            }
            Maths::ToBits => {
                return format!("bitcast<{}>({x})", self.declarations.ty(ty.with(Scalar::U32)));
            }
            Maths::RotateLeft => return self.call(&support::ROTATE_LEFT, ty, &args),
            Maths::RotateRight => return self.call(&support::ROTATE_RIGHT, ty, &args),
            Maths::MulHigh => return self.call(&support::MUL_HIGH, ty, &args),
            Maths::Dot4Packed => return self.call(&support::DOT4, ty, &args),
            Maths::InverseSqrt => "inverseSqrt",
            Maths::ReverseBits => "reverseBits",
            Maths::PackHalves => "pack2x16float",
            Maths::UnpackHalves => "unpack2x16float",
            Maths::Abs => "abs",
            Maths::Sign => "sign",
            Maths::Min => "min",
            Maths::Max => "max",
            Maths::Floor => "floor",
            Maths::Ceil => "ceil",
            Maths::Round => "round",
            Maths::Trunc => "trunc",
            Maths::Fract => "fract",
            Maths::Sqrt => "sqrt",
            Maths::Exp => "exp",
            Maths::Exp2 => "exp2",
            Maths::Log => "log",
            Maths::Log2 => "log2",
            Maths::Sin => "sin",
            Maths::Cos => "cos",
            Maths::Tan => "tan",
            Maths::Asin => "asin",
            Maths::Acos => "acos",
            Maths::Atan => "atan",
            Maths::Pow => "pow",
            Maths::Atan2 => "atan2",
            Maths::Fma => "fma",
            Maths::Mix => "mix",
            Maths::Dot => "dot",
            Maths::Cross => "cross",
            Maths::Length => "length",
            Maths::Distance => "distance",
            Maths::Normalize => "normalize",
            Maths::Select => "select",
            Maths::Any => "any",
            Maths::All => "all",
        };
        format!("{name}({})", args.join(", "))
    }

    fn subgroup(
        &mut self,
        operation: Subgroup,
        inst: &Inst,
        ty: Type,
        mut args: Vec<String>,
    ) -> String {
        use Subgroup::*;
        self.declarations.has_subgroups = true;
        let name = match operation {
            SubgroupElect => return "subgroupElect()".into(),
            SubgroupAll => return format!("subgroupAll({})", args[0]),
            SubgroupAny => return format!("subgroupAny({})", args[0]),
            SubgroupBallot => return format!("subgroupBallot({})", args[0]),
            SubgroupCount => return format!("subgroupAdd(u32({}))", args[0]),
            SubgroupRank => return format!("subgroupExclusiveAdd(u32({}))", args[0]),
            SubgroupFirst => "BroadcastFirst".into(),
            // WGSL's own broadcast takes only a constant lane.
            SubgroupBroadcast | SubgroupShuffle => "Shuffle".into(),
            SubgroupShuffleXor => "ShuffleXor".into(),
            SubgroupShuffleUp => "ShuffleUp".into(),
            SubgroupShuffleDown => "ShuffleDown".into(),
            _ => {
                let fold = operation.fold().expect("the others are reductions and scans");
                let lanes = match fold.lanes {
                    FoldedLanes::All => "",
                    FoldedLanes::UpToOwn => "Inclusive",
                    FoldedLanes::BelowOwn => "Exclusive",
                    FoldedLanes::Cluster => unreachable!("WebGPU has no clusters"),
                };
                let (initial, rest) = fold.operation.name().split_at(1);
                format!("{lanes}{}{rest}", initial.to_uppercase())
            }
        };
        if let Some(&lane) = inst.args.get(1) {
            args[1] = self.constant_if(lane, |lane| lane < MOST_LANES);
        }
        // These take no `bool`, so one goes as 0 or 1.
        if ty.scalar() == Some(Scalar::Bool) {
            args[0] = self.cast(&args[0], ty, Scalar::U32);
            return format!("{}(subgroup{name}({}))", self.declarations.ty(ty), args.join(", "));
        }
        format!("subgroup{name}({})", args.join(", "))
    }
}

fn letter(component: u32) -> char {
    ['x', 'y', 'z', 'w'][component as usize]
}
