//! A lane's position, and barriers and fences.

use reknit_ir::prim::{Barrier, Position};
use reknit_ir::{Kernel, Scalar, Type};
use rspirv::dr::Operand;
use spirv::{BuiltIn, Capability, Decoration, MemorySemantics, Op, Scope, StorageClass, Word};

use super::code::Val;
use super::function::Body;

const SIZE: Type = Type::of(Scalar::U32, 3);

impl Body<'_, '_> {
    /// The id of a `u32` constant.
    pub(super) fn word(&mut self, value: Word) -> Word {
        self.e.number(Type::U32, value.into())
    }

    pub(super) fn position(&mut self, position: Position, ty: Type) -> Val {
        let (built_in, is_of_subgroup) = match position {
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
            self.e.require(Capability::GroupNonUniform);
        }
        self.load_position(position, ty, Some(built_in))
    }

    /// Reads the variable for a position, which is declared when it is first needed: an input with
    /// this built-in, or without one, a private variable.
    fn load_position(&mut self, position: Position, ty: Type, built_in: Option<BuiltIn>) -> Val {
        let e = &mut *self.e;
        if !e.ids.positions.contains_key(&position) {
            let class =
                if built_in.is_some() { StorageClass::Input } else { StorageClass::Private };
            let type_id = e.ty(ty);
            let pointer = e.pointer(class, type_id);
            let id = e.declare(Op::Variable, Some(pointer), [class.into()]);
            if let Some(built_in) = built_in {
                e.decorate(id, None, Decoration::BuiltIn, Some(Operand::BuiltIn(built_in)));
            }
            e.ids.positions.insert(position, id);
        }
        let variable = e.ids.positions[&position];
        e.ids.globals[self.func].push((variable, built_in.is_some()));
        e.raw(Op::Load, ty, &[variable])
    }

    /// SPIR-V's built-in for this would apply to every entry point of the module. So the size is
    /// spelt out, and a helper that kernels of several sizes may call reads a variable instead.
    fn workgroup_size(&mut self) -> Val {
        let kernels = &self.e.module.kernels;
        let size = |kernel: &Kernel| (kernel.workgroup, kernel.overridden);
        let kernel = self.e.kernel(self.func).or_else(|| {
            let first = kernels.first()?;
            kernels.iter().all(|other| size(other) == size(first)).then_some(first)
        });
        match kernel {
            Some(kernel) => self.size_of(kernel),
            None => self.load_position(Position::WorkgroupSize, SIZE, None),
        }
    }

    fn size_of(&mut self, kernel: &Kernel) -> Val {
        let sizes = self.e.workgroup(kernel);
        self.e.raw(Op::CompositeConstruct, SIZE, &sizes)
    }

    /// At the start of a kernel, sets the variable that helpers read, if they have asked for it.
    /// They are written before it.
    pub(super) fn announce_workgroup_size(&mut self) {
        if let Some(&variable) = self.e.ids.positions.get(&Position::WorkgroupSize)
            && let Some(kernel) = self.e.kernel(self.func)
        {
            let size = self.size_of(kernel);
            self.e.stream.inst(Op::Store, &[variable, size.id]);
            self.e.ids.globals[self.func].push((variable, false));
        }
    }

    pub(super) fn fence(&mut self) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::WORKGROUP_MEMORY
            | MemorySemantics::UNIFORM_MEMORY;
        let operands = [self.word(Scope::Device as Word), self.word(semantics.bits())];
        self.e.stream.inst(Op::MemoryBarrier, &operands);
    }

    pub(super) fn barrier(&mut self, barrier: Barrier) {
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        // Ordering buffers too is dearer, so it is asked for only where lanes share one.
        if self.e.usage.orders_buffers.contains(self.func) {
            semantics |= MemorySemantics::UNIFORM_MEMORY;
        }
        let scope = match barrier {
            Barrier::Barrier => Scope::Workgroup,
            Barrier::SubgroupBarrier => {
                self.e.require(Capability::GroupNonUniform);
                // Vulkan ignores this bit, but without it naga makes the whole workgroup wait.
                semantics |= MemorySemantics::SUBGROUP_MEMORY;
                Scope::Subgroup
            }
        };
        let (scope, semantics) = (self.word(scope as Word), self.word(semantics.bits()));
        self.e.stream.inst(Op::ControlBarrier, &[scope, scope, semantics]);
    }
}
