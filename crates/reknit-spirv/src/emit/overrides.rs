//! Specialization constants, and the sizes that `OpSpecConstantOp` works out from them.
//!
//! That instruction has no `OpBitcast` and no extended instructions, and before SPIR-V 1.4 no
//! `OpUConvert`, so the language's arithmetic is spelt here without them.

use reknit_ir::prim::Family;
use reknit_ir::{Formula, Kernel, Op, Prim, Scalar, Spec, Type, Var};
use rspirv::dr::Operand;
use spirv::{BuiltIn, Decoration, ExecutionMode, Op as Spv, Word};

use super::code::{ByKind, Val};
use super::{Emitter, instruction};
use crate::{Error, Target};

impl Emitter<'_> {
    /// Declares every override, so that the host may set any, and the formulas that may be needed.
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

    pub(super) fn spec(&mut self, wanted: Spec) -> Word {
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
                    let val = |&arg: &Spec| Val {
                        id: self.ids.specs[arg],
                        ty: self.module.overrides.specs[arg].0.into(),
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

    fn spec_op(&mut self, op: Spv, ty: Type, args: &[Val]) -> Val {
        let (type_id, args) = (self.ty(ty), args.iter().map(|arg| Operand::IdRef(arg.id)));
        let operands = [Operand::LiteralSpecConstantOpInteger(op)].into_iter().chain(args);
        Val {
            id: self.declare(Spv::SpecConstantOp, Some(type_id), operands.collect::<Vec<_>>()),
            ty,
        }
    }

    fn spec_with(&mut self, prim: Prim, a: Val, bits: u64) -> Val {
        let b = self.splat(a.ty, bits);
        self.spec_prim(prim, &[a, b])
    }

    fn spec_convert(&mut self, from: Val, to: Scalar) -> Val {
        let (scalar, ty) = (from.scalar(), Type::from(to));
        if scalar == Scalar::Bool {
            let [no, yes] = [0, 1].map(|bits| self.splat(ty, bits));
            return self.spec_prim(Prim::Select, &[no, yes, from]);
        } else if scalar.width() == to.width() {
            let zero = self.splat(ty, 0);
            return self.spec_op(Spv::IAdd, ty, &[from, zero]);
        }
        let converted = self.spec_op(Spv::SConvert, ty, &[from]);
        if scalar == Scalar::U32 {
            self.spec_with(Prim::And, converted, scalar.mask())
        } else {
            converted
        }
    }

    fn spec_prim(&mut self, prim: Prim, args: &[Val]) -> Val {
        let (a, mut b) = (args[0], args[args.len().min(2) - 1]);
        let (scalar, ty) = (a.scalar(), prim.signature().result.at(a.ty));
        match prim {
            Prim::Select => return self.spec_op(Spv::Select, ty, &[args[2], b, a]),
            Prim::Min | Prim::Max => {
                let takes_b =
                    self.spec_prim(if prim == Prim::Min { Prim::Gt } else { Prim::Lt }, args);
                return self.spec_prim(Prim::Select, &[a, b, takes_b]);
            }
            Prim::Shl | Prim::Shr => b = self.spec_with(Prim::And, b, (scalar.width() - 1).into()),
            // Dividing by 1 instead gives the language's results in all the undefined cases.
            Prim::Div | Prim::Rem => {
                let mut is_undefined = self.spec_with(Prim::Eq, b, 0);
                if scalar.is_signed() {
                    let overflows = [(a, scalar.wrap(scalar.range().0)), (b, u64::MAX)];
                    let overflows =
                        overflows.map(|(val, bits)| self.spec_with(Prim::Eq, val, bits));
                    let overflows = self.spec_prim(Prim::And, &overflows);
                    is_undefined = self.spec_prim(Prim::Or, &[is_undefined, overflows]);
                }
                let one = self.splat(ty, 1);
                b = self.spec_prim(Prim::Select, &[b, one, is_undefined]);
                let quotient =
                    self.spec_op(ByKind::integer(Spv::UDiv, Spv::SDiv).of(scalar), ty, &[a, b]);
                if prim == Prim::Div {
                    return quotient;
                }
                let whole = self.spec_prim(Prim::Mul, &[quotient, b]);
                return self.spec_prim(Prim::Sub, &[a, whole]);
            }
            _ => {}
        }
        let Family::Operator(operator) = prim.family() else {
            unreachable!("a formula has no other function than those above")
        };
        self.spec_op(super::arithmetic::opcode(operator, scalar), ty, &[a, b][..args.len()])
    }

    /// The type of a variable that the host does not see.
    pub(super) fn sized_type(&mut self, var: Var) -> Word {
        let element = self.type_in(self.module.element(var), self.form(var));
        self.module.overrides.lengths[var].iter().rfold(element, |element, &len| {
            let len = self.spec(len);
            self.declare(Spv::TypeArray, None, [element, len].map(Operand::IdRef))
        })
    }

    /// The ids of a kernel's workgroup size.
    pub(super) fn workgroup(&mut self, kernel: &Kernel) -> [Word; 3] {
        match kernel.overridden {
            Some(sizes) => sizes.map(|size| self.spec(size)),
            None => kernel.workgroup.map(|size| self.number(Type::U32, size.into())),
        }
    }

    /// Says how large the workgroups of an entry point are.
    pub(super) fn local_size(&mut self, kernel: &Kernel, entry: &Operand) {
        let [x, y, z] = kernel.workgroup.map(Operand::LiteralBit32);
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
