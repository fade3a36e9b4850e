//! Declares overrides as specialization constants, and the sizes that depend on them.
//!
//! An override may size a workgroup or a shared array through a formula, such as `2 * N + 1`. The
//! driver evaluates that when it creates the pipeline, from one `OpSpecConstantOp` for each step.
//! That instruction has no `OpBitcast` and no extended instructions, and before SPIR-V 1.4 no
//! `OpUConvert`, so the language's arithmetic is spelt here without them.

use reknit_ir::prim::Family;
use reknit_ir::{Formula, Kernel, Op, Prim, Scalar, Spec, Type, Var};
use rspirv::dr::Operand;
use spirv::{BuiltIn, Decoration, ExecutionMode, Op as Spv, Word};

use super::code::{ByKind, Val};
use super::{Emitter, arithmetic, instruction};
use crate::{Error, Target};

impl Emitter<'_> {
    /// Declares every override, so that the host may set any. It fails if the target cannot give
    /// each kernel its own workgroup size; see [`Self::local_size`].
    pub(super) fn overrides(&mut self) -> Result<(), Error> {
        let module = self.module;
        let overridden = module.kernels.iter().find(|kernel| kernel.overridden.is_some());
        if let Some(kernel) = overridden
            && module.kernels.len() > 1
            && self.options.target < Target::Vulkan1_3
        {
            let name = module.name(kernel);
            let message = format!(
                "an override sizes the workgroup of `{name}`, so below Vulkan 1.3 it must be alone in its module; use `--entry {name}` or `--target-env vulkan1.3`"
            );
            return Err(Error { span: None, message });
        }
        for (spec, (_, formula)) in &module.overrides.specs {
            if let Formula::Given(_) = formula {
                self.spec(spec);
            }
        }
        Ok(())
    }

    /// The id of an override or of a formula. It is declared if need be, after its arguments.
    pub(super) fn spec(&mut self, wanted: Spec) -> Word {
        // An explicit stack, since formulas may build on each other to any depth.
        let mut work = vec![wanted];
        while let Some(&spec) = work.last() {
            let (scalar, ref formula) = self.module.overrides.specs[spec];
            self.ids.specs[spec] = match formula {
                _ if self.ids.specs[spec] != 0 => self.ids.specs[spec],
                Formula::Given(given) => self.given(given),
                Formula::Literal(bits) => self.number(scalar.into(), *bits),
                Formula::Apply(op, args) => {
                    if let Some(&arg) = args.iter().find(|&&arg| self.ids.specs[arg] == 0) {
                        work.push(arg);
                        continue;
                    }
                    let val = |&arg: &Spec| {
                        let (scalar, _) = self.module.overrides.specs[arg];
                        Val { id: self.ids.specs[arg], ty: scalar.into() }
                    };
                    let args: Vec<Val> = args.iter().map(val).collect();
                    match *op {
                        Op::Prim(prim) => self.spec_prim(prim, &args).id,
                        _ => self.spec_convert(args[0], scalar).id,
                    }
                }
            };
            work.pop();
        }
        self.ids.specs[wanted]
    }

    /// Declares an override that the host can set. A width of 1 is that of a `bool`.
    fn given(&mut self, given: &reknit_ir::host::Override) -> Word {
        let ty = Some(self.ty(given.scalar.inner().into()));
        let id = match (given.scalar.width(), given.default) {
            (1, 0) => self.declare(Spv::SpecConstantFalse, ty, []),
            (1, _) => self.declare(Spv::SpecConstantTrue, ty, []),
            (64, bits) => self.declare(Spv::SpecConstant, ty, [Operand::LiteralBit64(bits)]),
            (_, bits) => self.declare(Spv::SpecConstant, ty, [Operand::LiteralBit32(bits as u32)]),
        };
        self.name(id, &given.name);
        self.decorate(id, None, Decoration::SpecId, Some(given.id.into()));
        id
    }

    /// Declares one `OpSpecConstantOp`.
    fn spec_op(&mut self, op: Spv, ty: Type, args: &[Val]) -> Val {
        let type_id = self.ty(ty);
        let mut operands = vec![Operand::LiteralSpecConstantOpInteger(op)];
        operands.extend(args.iter().map(|arg| Operand::IdRef(arg.id)));
        Val { id: self.declare(Spv::SpecConstantOp, Some(type_id), operands), ty }
    }

    /// An operator whose second argument is the constant with these bits.
    fn spec_with(&mut self, prim: Prim, a: Val, bits: u64) -> Val {
        let b = self.splat(a.ty, bits);
        self.spec_prim(prim, &[a, b])
    }

    /// Converts an integer or a `bool` to an integer.
    fn spec_convert(&mut self, value: Val, to: Scalar) -> Val {
        let from = value.scalar();
        let ty = Type::from(to);
        if from == Scalar::Bool {
            let [no, yes] = [0, 1].map(|bits| self.splat(ty, bits));
            return self.spec_prim(Prim::Select, &[no, yes, value]);
        }
        if from.width() == to.width() {
            // Adding 0 stands in for a bitcast, since the sum may have either signedness.
            let zero = self.splat(ty, 0);
            return self.spec_op(Spv::IAdd, ty, &[value, zero]);
        }
        // `OpSConvert` extends the sign, which must be undone for a `u32`.
        let converted = self.spec_op(Spv::SConvert, ty, &[value]);
        if from == Scalar::U32 {
            self.spec_with(Prim::And, converted, from.mask())
        } else {
            converted
        }
    }

    /// An operator, `select`, `min` or `max`, with the language's result for all arguments.
    fn spec_prim(&mut self, prim: Prim, args: &[Val]) -> Val {
        let a = args[0];
        let scalar = a.scalar();
        let ty = prim.signature().result.at(a.ty);
        let opcode = || match prim.family() {
            Family::Operator(operator) => arithmetic::opcode(operator, scalar),
            _ => unreachable!("a formula has no other function than `select`, `min` and `max`"),
        };
        match prim {
            // The language takes the value for false first and the condition last.
            Prim::Select => self.spec_op(Spv::Select, ty, &[args[2], args[1], a]),
            Prim::Min | Prim::Max => {
                let comparison = if prim == Prim::Min { Prim::Gt } else { Prim::Lt };
                let takes_second = self.spec_prim(comparison, args);
                self.spec_prim(Prim::Select, &[a, args[1], takes_second])
            }
            Prim::Shl | Prim::Shr => {
                let amount = self.spec_with(Prim::And, args[1], (scalar.width() - 1).into());
                self.spec_op(opcode(), ty, &[a, amount])
            }
            Prim::Div | Prim::Rem => self.spec_divide(prim, ty, a, args[1]),
            _ => self.spec_op(opcode(), ty, args),
        }
    }

    /// A quotient or a remainder. SPIR-V leaves division by zero and `MIN / -1` undefined, and
    /// dividing by 1 instead gives the language's results in both cases.
    fn spec_divide(&mut self, prim: Prim, ty: Type, a: Val, b: Val) -> Val {
        let scalar = a.scalar();
        let mut is_undefined = self.spec_with(Prim::Eq, b, 0);
        if scalar.is_signed() {
            let (least, _) = scalar.range();
            let is_least = self.spec_with(Prim::Eq, a, scalar.wrap(least));
            let is_minus_one = self.spec_with(Prim::Eq, b, u64::MAX);
            let overflows = self.spec_prim(Prim::And, &[is_least, is_minus_one]);
            is_undefined = self.spec_prim(Prim::Or, &[is_undefined, overflows]);
        }
        let one = self.splat(ty, 1);
        let divisor = self.spec_prim(Prim::Select, &[b, one, is_undefined]);
        let op = ByKind::integer(Spv::UDiv, Spv::SDiv).of(scalar);
        let quotient = self.spec_op(op, ty, &[a, divisor]);
        if prim == Prim::Div {
            return quotient;
        }
        let whole = self.spec_prim(Prim::Mul, &[quotient, divisor]);
        self.spec_prim(Prim::Sub, &[a, whole])
    }

    /// The type of a variable that the host does not see. Overrides may size its outer arrays.
    pub(super) fn sized_type(&mut self, var: Var) -> Word {
        let mut ty = self.type_in(self.module.element(var), self.form(var));
        for &len in self.module.overrides.lengths[var].iter().rev() {
            let len = self.spec(len);
            ty = self.declare(Spv::TypeArray, None, [ty, len].map(Operand::IdRef));
        }
        ty
    }

    /// The ids of a kernel's workgroup size.
    pub(super) fn workgroup(&mut self, kernel: &Kernel) -> [Word; 3] {
        match kernel.overridden {
            Some(sizes) => sizes.map(|size| self.spec(size)),
            None => kernel.workgroup.map(|size| self.number(Type::U32, size.into())),
        }
    }

    /// Says how large the workgroups of an entry point are. Only from Vulkan 1.3 on can an
    /// execution mode name an override; before that, it takes a constant that is the built-in
    /// `WorkgroupSize`.
    pub(super) fn local_size(&mut self, kernel: &Kernel, entry: &Operand) {
        let size =
            if self.flattens_workgroups() { [kernel.lanes(), 1, 1] } else { kernel.workgroup };
        let [x, y, z] = size.map(Operand::LiteralBit32);
        let mut mode = instruction(
            Spv::ExecutionMode,
            [entry.clone(), ExecutionMode::LocalSize.into(), x, y, z],
        );
        if kernel.overridden.is_some() {
            let [x, y, z] = self.workgroup(kernel).map(Operand::IdRef);
            if self.options.target >= Target::Vulkan1_3 {
                mode = instruction(
                    Spv::ExecutionModeId,
                    [entry.clone(), ExecutionMode::LocalSizeId.into(), x, y, z],
                );
            } else {
                // This overrules `LocalSize`, in every entry point of the module.
                let ty = self.ty(Type::of(Scalar::U32, 3));
                let size = self.declare(Spv::SpecConstantComposite, Some(ty), [x, y, z]);
                self.decorate(size, None, Decoration::BuiltIn, Some(BuiltIn::WorkgroupSize.into()));
            }
        }
        self.head.execution_modes.push(mode);
    }
}
