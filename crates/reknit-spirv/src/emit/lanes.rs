//! Writes the built-ins by which a lane learns its position, and the barriers and fences by which
//! it keeps in step with other lanes.

use reknit_ir::prim::{Barrier, Position};
use reknit_ir::{Kernel, Scalar, Type};
use rspirv::dr::Operand;
use spirv::{BuiltIn, Capability, Decoration, MemorySemantics, Op, Scope, StorageClass, Word};

use super::code::Val;
use super::function::FunctionEmitter;
use super::{Emitter, GlobalVariable};
use crate::Target;

/// The type of a workgroup's size.
const SIZE: Type = Type::of(Scalar::U32, 3);

impl Emitter<'_> {
    /// Whether each workgroup is declared as one row of lanes. naga gives no `lane_id()` or
    /// `subgroup_id()` in any other, and it must read a module for WebGPU.
    pub(super) fn flattens_workgroups(&self) -> bool {
        self.options.target == Target::WebGpu
            && self.usage.locates_subgroups
            && self.module.kernels.iter().any(|kernel| kernel.workgroup[1..] != [1, 1])
    }
}

impl FunctionEmitter<'_, '_> {
    /// The id of a `u32` constant.
    pub(super) fn u32_constant(&mut self, value: Word) -> Word {
        self.emitter.number(Type::U32, value.into())
    }

    /// Reads a position, such as `global_id()`.
    pub(super) fn position(&mut self, position: Position, ty: Type) -> Val {
        let (built_in, is_of_subgroup) = match position {
            Position::LocalId | Position::GlobalId if self.emitter.flattens_workgroups() => {
                return self.id_in_flat_workgroup(position);
            }
            Position::GlobalId => (BuiltIn::GlobalInvocationId, false),
            Position::LocalId => (BuiltIn::LocalInvocationId, false),
            Position::WorkgroupId => (BuiltIn::WorkgroupId, false),
            Position::NumWorkgroups => (BuiltIn::NumWorkgroups, false),
            Position::LocalIndex => (BuiltIn::LocalInvocationIndex, false),
            Position::LaneId => (BuiltIn::SubgroupLocalInvocationId, true),
            Position::SubgroupId => (BuiltIn::SubgroupId, true),
            Position::NumSubgroups => (BuiltIn::NumSubgroups, true),
            Position::SubgroupSize => (BuiltIn::SubgroupSize, true),
            Position::WorkgroupSize => return self.workgroup_size(),
        };
        if is_of_subgroup {
            self.emitter.require(Capability::GroupNonUniform);
        }
        self.load_position(position, ty, Some(built_in))
    }

    /// `local_id()` or `global_id()`, where the device takes the workgroup for one row.
    fn id_in_flat_workgroup(&mut self, position: Position) -> Val {
        let size = self.workgroup_size();
        let mut rest = self.position(Position::LocalIndex, Type::U32);
        let mut ids = Vec::new();
        for len in self.emitter.components(size) {
            ids.push(self.emitter.op(Op::UMod, rest, len).id);
            rest = self.emitter.op(Op::UDiv, rest, len);
        }
        let local = self.emitter.raw(Op::CompositeConstruct, SIZE, &ids);
        if position == Position::LocalId {
            return local;
        }
        let group = self.position(Position::WorkgroupId, SIZE);
        let first = self.emitter.op(Op::IMul, group, size);
        self.emitter.op(Op::IAdd, first, local)
    }

    /// Reads the variable for a position, which is declared when it is first needed: an input with
    /// this built-in, or without one, a private variable.
    fn load_position(&mut self, position: Position, ty: Type, built_in: Option<BuiltIn>) -> Val {
        let emitter = &mut *self.emitter;
        let is_input = built_in.is_some();
        if !emitter.ids.positions.contains_key(&position) {
            let class = if is_input { StorageClass::Input } else { StorageClass::Private };
            let type_id = emitter.ty(ty);
            let pointer = emitter.pointer(class, type_id);
            let id = emitter.declare(Op::Variable, Some(pointer), [class.into()]);
            if let Some(built_in) = built_in {
                emitter.decorate(id, None, Decoration::BuiltIn, Some(Operand::BuiltIn(built_in)));
            }
            emitter.ids.positions.insert(position, id);
        }
        let id = emitter.ids.positions[&position];
        emitter.ids.globals[self.func].push(GlobalVariable { id, is_input });
        emitter.raw(Op::Load, ty, &[id])
    }

    /// SPIR-V's built-in for this would apply to every entry point of the module. So the size is
    /// spelt out, and a helper that kernels of several sizes may call reads a variable instead.
    fn workgroup_size(&mut self) -> Val {
        let kernels = &self.emitter.module.kernels;
        let size = |kernel: &Kernel| (kernel.workgroup, kernel.overridden);
        // A helper knows the size too if all kernels have the same.
        let kernel = self.emitter.kernel(self.func).or_else(|| {
            let first = kernels.first()?;
            kernels.iter().all(|other| size(other) == size(first)).then_some(first)
        });
        match kernel {
            Some(kernel) => self.size_of(kernel),
            None => self.load_position(Position::WorkgroupSize, SIZE, None),
        }
    }

    fn size_of(&mut self, kernel: &Kernel) -> Val {
        let sizes = self.emitter.workgroup(kernel);
        self.emitter.raw(Op::CompositeConstruct, SIZE, &sizes)
    }

    /// At the start of a kernel, sets the variable from which helpers read the workgroup's size.
    /// Its helpers are written before it, so the variable exists by then if any of them needs it.
    pub(super) fn announce_workgroup_size(&mut self) {
        if let Some(&variable) = self.emitter.ids.positions.get(&Position::WorkgroupSize)
            && let Some(kernel) = self.emitter.kernel(self.func)
        {
            let size = self.size_of(kernel);
            self.emitter.stream.inst(Op::Store, &[variable, size.id]);
            self.emitter.ids.globals[self.func]
                .push(GlobalVariable { id: variable, is_input: false });
        }
    }

    /// The kinds of memory that the host binds, and that a kernel of this module may write.
    fn bound_memory(&self) -> MemorySemantics {
        let mut kinds = MemorySemantics::UNIFORM_MEMORY;
        kinds.set(MemorySemantics::IMAGE_MEMORY, self.emitter.usage.writes_images);
        kinds
    }

    /// Orders a lane's accesses to buffers and to shared memory, as the whole device sees them.
    pub(super) fn fence(&mut self) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::WORKGROUP_MEMORY
            | self.bound_memory();
        let operands = [
            self.u32_constant(self.emitter.widest_scope() as Word),
            self.u32_constant(semantics.bits()),
        ];
        self.emitter.stream.inst(Op::MemoryBarrier, &operands);
    }

    /// Makes the lanes of a workgroup or of a subgroup wait for each other.
    pub(super) fn barrier(&mut self, barrier: Barrier) {
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        // Ordering buffers too is dearer, so it is asked for only where lanes share one.
        if self.emitter.usage.orders_buffers.contains(self.func) {
            semantics |= self.bound_memory();
        }
        let scope = match barrier {
            Barrier::Barrier => Scope::Workgroup,
            Barrier::SubgroupBarrier => {
                self.emitter.require(Capability::GroupNonUniform);
                // Vulkan ignores this bit, but without it naga makes the whole workgroup wait.
                semantics |= MemorySemantics::SUBGROUP_MEMORY;
                Scope::Subgroup
            }
        };
        let scope = self.u32_constant(scope as Word);
        let semantics = self.u32_constant(semantics.bits());
        self.emitter.stream.inst(Op::ControlBarrier, &[scope, scope, semantics]);
    }
}
