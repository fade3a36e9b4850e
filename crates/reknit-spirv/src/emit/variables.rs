//! Declares variables: buffers, push constants, shared memory, constant tables and locals.
//!
//! A variable's storage class, its type and its decorations depend on how the whole module uses
//! it, which [`usage`](reknit_passes::analysis::usage) has found out before.

use reknit_ir::host::{Binding, BufferKind};
use reknit_ir::layout::Rules;
use reknit_ir::{Scalar, Space, Type, TypeData, Var};
use reknit_passes::Workaround;
use reknit_passes::analysis::usage::Users;
use rspirv::dr::Operand;
use spirv::{Capability, Decoration, Op, StorageClass, Word};

use super::Emitter;
use super::types::Form;
use crate::Target;

impl Emitter<'_> {
    /// A variable's storage class. The IR has no pointers, so a helper that takes a reference to
    /// its caller's local names that local directly. Such a local must be `Private`.
    pub(super) fn class(&self, var: Var) -> StorageClass {
        match self.module.vars[var].space {
            Space::Buffer(Binding { kind: BufferKind::Uniform, .. }) => StorageClass::Uniform,
            Space::Buffer(Binding { kind: BufferKind::Read | BufferKind::Write, .. }) => {
                StorageClass::StorageBuffer
            }
            Space::Buffer(_) => StorageClass::UniformConstant,
            Space::Push => StorageClass::PushConstant,
            Space::Shared => StorageClass::Workgroup,
            Space::Local if self.usage.of[var].users != Users::Several => StorageClass::Function,
            Space::Local | Space::Constant(_) => StorageClass::Private,
        }
    }

    /// The form that a variable's type has.
    pub(super) fn form(&self, var: Var) -> Form {
        Form {
            rules: Rules::of(self.module.vars[var].space),
            holds_bits: self.usage.of[var].holds_bits,
            // Only constant indices lead into a matrix there, since each value parameter is loaded whole.
            spreads_matrices: self.module.vars[var].space == Space::Push
                && self.has(Workaround::NagaMatrices),
        }
    }

    /// Whether a buffer's contents are the one member of its block. A struct is the block itself,
    /// unless it is also needed as a value.
    pub(super) fn is_wrapped(&self, var: Var) -> bool {
        let data = &self.module.vars[var];
        let is_struct = matches!(self.module.types[data.ty], TypeData::Struct(..));
        matches!(data.space, Space::Buffer(_)) && (!is_struct || self.usage.of[var].is_whole)
    }

    /// The id of a variable, which is declared by the first call. One of the class `Function` is
    /// written to the stream, so that call must come at the start of its function.
    pub(super) fn variable(&mut self, var: Var) -> Word {
        if self.ids.variables[var] != 0 {
            return self.ids.variables[var];
        }
        let data = &self.module.vars[var];
        let class = self.class(var);
        self.require_narrow_storage(data.ty, class);
        let ty = match data.space {
            _ if class == StorageClass::UniformConstant => self.ty(data.ty),
            Space::Buffer(_) | Space::Push => self.block_type(var),
            _ => self.sized_type(var),
        };
        let pointer = self.pointer(class, ty);
        let id = match data.space {
            Space::Constant(table) => {
                let table = Operand::IdRef(self.constant(table));
                self.declare(Op::Variable, Some(pointer), [class.into(), table])
            }
            _ if class == StorageClass::Function => {
                self.ids.local_count += 1;
                self.stream.value(Op::Variable, pointer, &[class as Word])
            }
            _ => self.declare(Op::Variable, Some(pointer), [class.into()]),
        };
        self.name(id, &data.name);
        if let Space::Buffer(binding) = data.space {
            self.decorate(id, None, Decoration::DescriptorSet, Some(binding.set.into()));
            self.decorate(id, None, Decoration::Binding, Some(binding.index.into()));
            match binding.kind {
                BufferKind::Read | BufferKind::ReadImage => {
                    self.decorate(id, None, Decoration::NonWritable, None)
                }
                BufferKind::WriteImage => self.decorate(id, None, Decoration::NonReadable, None),
                _ => {}
            }
            // A driver takes two variables to be apart unless it is told otherwise.
            let owner = self.module.owner(var);
            if self.usage.of[owner].has_views && binding.kind.is_writable() {
                self.decorate(id, None, Decoration::Aliased, None);
            }
            // Without a fence, only the lanes of one workgroup can share an image. They share a cache too,
            // and wgpu's own shaders rely on the barrier alone there.
            let does_without = class == StorageClass::UniformConstant
                && !self.usage.has_fences
                && self.has(Workaround::NagaImages);
            // WebGPU has no such decoration, and no fence either.
            let does_without = does_without || self.options.target == Target::WebGpu;
            if self.usage.is_coherent(owner) && !does_without && !self.has_vulkan_model() {
                self.decorate(id, None, Decoration::Coherent, None);
            }
        }
        self.ids.variables[var] = id;
        id
    }

    /// Asks for what it takes to keep the numbers of 8 and 16 bits in a type in memory of a class.
    fn require_narrow_storage(&mut self, ty: Type, class: StorageClass) {
        use Capability::*;
        for scalar in Scalar::ALL.into_iter().filter(|&scalar| self.module.types.holds(ty, scalar))
        {
            self.require(match (scalar.width(), class) {
                (8, StorageClass::StorageBuffer) => StorageBuffer8BitAccess,
                (8, StorageClass::Uniform) => UniformAndStorageBuffer8BitAccess,
                (8, StorageClass::PushConstant) => StoragePushConstant8,
                (8, _) => Int8,
                (16, StorageClass::StorageBuffer) => StorageBuffer16BitAccess,
                (16, StorageClass::Uniform) => UniformAndStorageBuffer16BitAccess,
                (16, StorageClass::PushConstant) => StoragePushConstant16,
                (16, _) if scalar.is_int() => Int16,
                _ => continue,
            });
        }
    }

    /// The type of a buffer or of the push constants, which must be a struct decorated as `Block`.
    fn block_type(&mut self, var: Var) -> Word {
        let data = &self.module.vars[var];
        let form = self.form(var);
        if let TypeData::Struct(_, fields) = &self.module.types[data.ty]
            && !self.is_wrapped(var)
        {
            // The block gets no name: SPIRV-Cross would take a block with the struct's name for the
            // struct itself.
            let block = self.new_struct(data.ty, fields, form);
            self.decorate(block, None, Decoration::Block, None);
            return block;
        }
        let contents = self.type_in(data.ty, form);
        if let Some(&block) = self.ids.blocks.get(&contents) {
            return block;
        }
        let block = self.declare(Op::TypeStruct, None, [Operand::IdRef(contents)]);
        self.decorate(block, None, Decoration::Block, None);
        self.decorate(block, Some(0), Decoration::Offset, Some(Operand::LiteralBit32(0)));
        self.ids.blocks.insert(contents, block);
        block
    }
}
