//! What differs in a module with tiles, which must have Vulkan's memory model. Every other has GLSL's, which naga and
//! all drivers take.
//!
//! Under GLSL's model, shared memory and the variables marked `Coherent` carry one lane's writes to another. Under
//! Vulkan's, each access to such memory says so itself.

use reknit_ir::{Space, Var};
use smallvec::SmallVec;
use spirv::{ImageOperands, MemoryAccess, Scope, Word};

use super::Emitter;

impl Emitter<'_> {
    pub(super) fn has_vulkan_model(&self) -> bool {
        self.usage.has_tiles
    }

    /// The scope of all the lanes of a dispatch. `Device` would need a further feature under Vulkan's model.
    pub(super) fn widest_scope(&self) -> Scope {
        if self.has_vulkan_model() { Scope::QueueFamily } else { Scope::Device }
    }

    /// The id of the scope within which an access to a variable must be seen, if the access has to say so.
    fn stated_scope(&mut self, var: Var) -> Option<Word> {
        let scope = match self.module.vars[var].space {
            _ if !self.has_vulkan_model() => return None,
            Space::Shared => Scope::Workgroup,
            _ if self.usage.is_coherent(self.module.owner(var)) => Scope::QueueFamily,
            _ => return None,
        };
        Some(self.number(reknit_ir::Type::U32, scope as u64))
    }

    /// The last operands of a load or a store.
    pub(super) fn memory_operands(&mut self, var: Var, is_write: bool) -> SmallVec<[Word; 2]> {
        let direction = if is_write {
            MemoryAccess::MAKE_POINTER_AVAILABLE
        } else {
            MemoryAccess::MAKE_POINTER_VISIBLE
        };
        let mask = (direction | MemoryAccess::NON_PRIVATE_POINTER).bits();
        self.stated_scope(var).map_or(SmallVec::new(), |scope| [mask, scope].into())
    }

    /// The same for a storage image.
    pub(super) fn texel_operands(&mut self, var: Var, is_write: bool) -> SmallVec<[Word; 2]> {
        let direction = if is_write {
            ImageOperands::MAKE_TEXEL_AVAILABLE
        } else {
            ImageOperands::MAKE_TEXEL_VISIBLE
        };
        let mask = (direction | ImageOperands::NON_PRIVATE_TEXEL).bits();
        self.stated_scope(var).map_or(SmallVec::new(), |scope| [mask, scope].into())
    }
}
