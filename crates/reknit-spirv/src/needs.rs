//! Reads from a SPIR-V module what it needs of a device.
//!
//! Most features follow from the capabilities and extensions that the module declares. A few have
//! no capability of their own: a subgroup operation on 16-bit or 64-bit integers or on `f16` needs
//! one, and a 64-bit atomic needs one that depends on the memory that it points into. So a single
//! pass over the instructions also follows types and pointers. The same pass sizes the workgroup
//! variables, and notes which functions use them.

use std::collections::{BTreeSet, HashMap, HashSet};

use spirv::{Capability, ExecutionMode, ExecutionModel, Op, StorageClass};

use crate::tile_shapes::ShapeReader;
use crate::{Error, Feature, TileShape};

/// What one kernel of a module needs.
#[derive(Default)]
#[non_exhaustive]
pub struct Needs {
    /// The least minor version of Vulkan that takes the module's version of SPIR-V.
    pub vulkan_minor: u32,
    /// The optional features.
    pub features: BTreeSet<Feature>,
    /// The capabilities and extensions that no [`Feature`] stands for.
    pub unknown: Vec<String>,
    /// The cooperative matrices, of all the module's kernels.
    pub tile_shapes: BTreeSet<TileShape>,
    /// The bytes of workgroup memory, without the padding that a driver may add.
    pub shared_bytes: u64,
}

/// What the instructions so far say about the ids.
#[derive(Default)]
struct Reader {
    /// The result so far.
    needs: Needs,
    /// The size in bytes of each type. A pointer into workgroup memory has that of its pointee.
    sizes: HashMap<u32, u64>,
    /// The low word of each scalar constant, for the lengths of arrays.
    constants: HashMap<u32, u32>,
    /// The scalar and vector types that subgroup operations and atomics take only with a feature.
    /// Pointer types to them, and the variables and access chains of those, are here too.
    extended: HashSet<u32>,
    /// The pointer types into workgroup memory, and the access chains of those types.
    shared: HashSet<u32>,
    /// The sizes of the workgroup variables.
    variables: HashMap<u32, u64>,
    shapes: ShapeReader,
    /// The function being read.
    function: u32,
    /// For each function, the functions and pointers that it names.
    uses: HashMap<u32, Vec<u32>>,
}

impl Needs {
    /// Reads `words`, which must hold the compute entry point `entry`.
    pub fn of(words: &[u32], entry: &str) -> Result<Self, Error> {
        let malformed = || Error { span: None, message: "the module is not SPIR-V".into() };
        let [spirv::MAGIC_NUMBER, version, _, _, _, rest @ ..] = words else {
            return Err(malformed());
        };
        let mut reader = Reader::default();
        let mut rest = rest;
        let mut kernel = None;
        // The second byte of the version word is SPIR-V's minor version.
        reader.needs.vulkan_minor = match (version >> 8) & 0xFF {
            0..=3 => 1,
            4 | 5 => 2,
            _ => 3,
        };
        while let Some(&first) = rest.first() {
            let (instruction, after) =
                rest.split_at_checked(first as usize >> 16).ok_or_else(malformed)?;
            match (Op::from_u32(first & 0xFFFF), instruction.get(1..).ok_or_else(malformed)?) {
                (Some(Op::EntryPoint), [model, function, name @ ..]) => {
                    if *model == ExecutionModel::GLCompute as u32 && string(name) == entry {
                        kernel = Some(*function);
                    }
                }
                (Some(op), operands) => reader.read(op, operands),
                (None, _) => {}
            }
            rest = after;
        }
        let Some(kernel) = kernel else {
            let message = format!("the module has no kernel named `{entry}`");
            return Err(Error { span: None, message });
        };
        reader.needs.shared_bytes = reader.shared_bytes(kernel);
        reader.needs.tile_shapes = reader.shapes.finish();
        Ok(reader.needs)
    }

    /// Records what an `OpCapability` needs.
    fn capability(&mut self, number: u32) {
        use Capability as C;
        self.features.insert(match Capability::from_u32(number) {
            // Which feature 64-bit atomics need depends on where they point.
            Some(C::Shader | C::Matrix | C::Int64Atomics) => return,
            // Every device has these.
            Some(C::ImageQuery | C::Image1D | C::Sampled1D) => return,
            Some(C::StorageImageExtendedFormats) => Feature::ExtendedImageFormats,
            Some(C::StorageImageReadWithoutFormat) => Feature::ImageReadWithoutFormat,
            Some(C::StorageImageWriteWithoutFormat) => Feature::ImageWriteWithoutFormat,
            Some(C::VulkanMemoryModel) => Feature::VulkanMemoryModel,
            Some(C::CooperativeMatrixKHR) => Feature::CooperativeMatrix,
            Some(C::Int8) => Feature::Int8,
            Some(C::StorageBuffer8BitAccess) => Feature::StorageBuffer8,
            Some(C::UniformAndStorageBuffer8BitAccess) => Feature::UniformBuffer8,
            Some(C::StoragePushConstant8) => Feature::PushConstant8,
            Some(C::DotProduct | C::DotProductInput4x8BitPacked) => Feature::IntegerDotProduct,
            Some(C::Int16) => Feature::Int16,
            Some(C::Int64) => Feature::Int64,
            Some(C::Float16) => Feature::Float16,
            Some(C::Float64) => Feature::Float64,
            Some(C::StorageBuffer16BitAccess) => Feature::StorageBuffer16,
            Some(C::UniformAndStorageBuffer16BitAccess) => Feature::UniformBuffer16,
            Some(C::StoragePushConstant16) => Feature::PushConstant16,
            Some(C::GroupNonUniform) => Feature::SubgroupBasic,
            Some(C::GroupNonUniformVote) => Feature::SubgroupVote,
            Some(C::GroupNonUniformArithmetic) => Feature::SubgroupArithmetic,
            Some(C::GroupNonUniformBallot) => Feature::SubgroupBallot,
            Some(C::GroupNonUniformShuffle) => Feature::SubgroupShuffle,
            Some(C::GroupNonUniformShuffleRelative) => Feature::SubgroupShuffleRelative,
            Some(C::GroupNonUniformClustered) => Feature::SubgroupClustered,
            Some(C::GroupNonUniformQuad) => Feature::SubgroupQuad,
            Some(other) => return self.unknown.push(format!("the capability {other:?}")),
            None => return self.unknown.push(format!("capability {number}")),
        });
    }

    /// Records what an `OpExtension` needs.
    fn extension(&mut self, name: &str) {
        self.features.insert(match name {
            // These are part of Vulkan 1.1.
            "SPV_KHR_storage_buffer_storage_class" | "SPV_KHR_16bit_storage" => return,
            // Their capabilities say which features they need.
            "SPV_KHR_8bit_storage"
            | "SPV_KHR_vulkan_memory_model"
            | "SPV_KHR_cooperative_matrix" => return,
            "SPV_KHR_maximal_reconvergence" => Feature::MaximalReconvergence,
            "SPV_KHR_non_semantic_info" => Feature::NonSemanticInfo,
            _ => return self.unknown.push(format!("the extension {name}")),
        });
    }
}

impl Reader {
    /// Reads one instruction. `operands` are all its words but the first.
    fn read(&mut self, op: Op, operands: &[u32]) {
        self.shapes.read(op, operands, &self.constants);
        // A pointer type, and a pointer of that type, are extended if the pointee is.
        if let (Op::TypePointer, &[id, _, ty])
        | (Op::Variable | Op::AccessChain | Op::InBoundsAccessChain, &[ty, id, ..]) =
            (op, operands)
            && self.extended.contains(&ty)
        {
            self.extended.insert(id);
        }
        let size = |id: &u32| self.sizes.get(id).copied().unwrap_or(0);
        match (op, operands) {
            (Op::Capability, &[number]) => self.needs.capability(number),
            (Op::Extension, name) => self.needs.extension(&string(name)),
            (Op::ExecutionModeId, &[_, mode, ..]) if mode == ExecutionMode::LocalSizeId as u32 => {
                self.needs.features.insert(Feature::Maintenance4);
            }
            (Op::TypeBool, &[id]) => _ = self.sizes.insert(id, 4),
            (Op::TypeInt | Op::TypeFloat, &[id, width, ..]) => {
                self.sizes.insert(id, u64::from(width / 8));
                let is_plain = width == 32 || op == Op::TypeFloat && width == 64;
                if !is_plain {
                    self.extended.insert(id);
                }
            }
            (Op::TypeVector | Op::TypeMatrix, &[id, part, count]) => {
                self.sizes.insert(id, size(&part).saturating_mul(count.into()));
                if self.extended.contains(&part) {
                    self.extended.insert(id);
                }
            }
            (Op::TypeArray, &[id, element, len]) => {
                let len = self.constants.get(&len).copied().unwrap_or(1);
                self.sizes.insert(id, size(&element).saturating_mul(len.into()));
            }
            (Op::TypeStruct, &[id, ref members @ ..]) => {
                self.sizes.insert(id, members.iter().map(size).fold(0, u64::saturating_add));
            }
            (Op::TypePointer, &[id, class, pointee]) if class == StorageClass::Workgroup as u32 => {
                self.sizes.insert(id, size(&pointee));
                self.shared.insert(id);
            }
            (Op::Constant | Op::SpecConstant, &[_, id, value, ..]) => {
                self.constants.insert(id, value);
            }
            (Op::Variable, &[ty, id, ..]) if self.shared.contains(&ty) => {
                self.variables.insert(id, size(&ty));
            }
            (Op::Function, &[_, id, ..]) => self.function = id,
            _ => self.read_code(op, operands),
        }
    }

    /// Reads an instruction of a function's body: the pointers and functions that it uses, and the
    /// feature that it needs if it is a subgroup operation or an atomic on an extended type.
    fn read_code(&mut self, op: Op, operands: &[u32]) {
        let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
        let atomic = within(Op::AtomicLoad, Op::AtomicXor);
        let used = match (op, operands) {
            (Op::Store | Op::AtomicStore, [pointer, ..]) => std::slice::from_ref(pointer),
            (Op::FunctionCall, [_, _, callee_and_arguments @ ..]) => callee_and_arguments,
            (Op::AccessChain | Op::InBoundsAccessChain, [ty, id, base, ..]) => {
                if self.shared.contains(ty) {
                    self.shared.insert(*id);
                }
                std::slice::from_ref(base)
            }
            (_, [_, _, pointer, ..]) if atomic || op == Op::Load => std::slice::from_ref(pointer),
            _ => &[],
        };
        self.uses.entry(self.function).or_default().extend(used);

        let is_extended = |ids: &[u32]| ids.first().is_some_and(|id| self.extended.contains(id));
        if within(Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap) && is_extended(operands) {
            self.needs.features.insert(Feature::SubgroupExtendedTypes);
        } else if atomic && is_extended(used) {
            let is_shared = self.shared.contains(&used[0]) || self.variables.contains_key(&used[0]);
            self.needs.features.insert(if is_shared {
                Feature::SharedInt64Atomics
            } else {
                Feature::BufferInt64Atomics
            });
        }
    }

    /// The size of the workgroup variables that `kernel` and its callees name.
    fn shared_bytes(&mut self, kernel: u32) -> u64 {
        let mut bytes = 0u64;
        let mut pending = vec![kernel];
        // Each entry is removed when it is first reached, so that nothing counts twice.
        while let Some(id) = pending.pop() {
            bytes = bytes.saturating_add(self.variables.remove(&id).unwrap_or(0));
            pending.extend(self.uses.remove(&id).unwrap_or_default());
        }
        bytes
    }
}

/// The literal string at the start of `words`.
fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into()
}
