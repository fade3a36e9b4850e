//! Finds out which optional features of Vulkan a device has, and turns them on.
//!
//! Vulkan does both with one chain of structures: the device fills the chain in when it is asked,
//! and the same chain then says what to enable. A device is opened before any module is known, so
//! every feature that a module could need is enabled.

use std::ffi::CStr;

use ash::{ext, khr, vk};
use reknit_spirv::Feature;

use super::error::{Error, failed};

/// The feature structures of one device. One that the device does not know is `None`.
pub(super) struct Features {
    core: vk::PhysicalDeviceFeatures,
    storage16: vk::PhysicalDevice16BitStorageFeatures<'static>,
    storage8: Option<vk::PhysicalDevice8BitStorageFeatures<'static>>,
    dot_product: Option<vk::PhysicalDeviceShaderIntegerDotProductFeatures<'static>>,
    float16: Option<vk::PhysicalDeviceShaderFloat16Int8Features<'static>>,
    atomics: Option<vk::PhysicalDeviceShaderAtomicInt64Features<'static>>,
    extended: Option<vk::PhysicalDeviceShaderSubgroupExtendedTypesFeatures<'static>>,
    maximal: Option<vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>>,
    maintenance4: Option<vk::PhysicalDeviceMaintenance4Features<'static>>,
    robustness: Option<vk::PhysicalDeviceRobustness2FeaturesEXT<'static>>,
    statistics: Option<vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR<'static>>,
    memory_model: Option<vk::PhysicalDeviceVulkanMemoryModelFeatures<'static>>,
    tiles: Option<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>>,
    /// Whether it takes non-semantic instructions. That extension has no structure.
    non_semantic: bool,
    /// The extensions to enable: those that it offers and that are not part of its version.
    extensions: Vec<&'static CStr>,
}

impl Features {
    /// Asks `physical`, a device of `instance` that speaks `version`, 1.1 or later.
    pub fn of(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        version: u32,
    ) -> Result<Self, Error> {
        // SAFETY: the device belongs to the instance.
        let offered = unsafe { instance.enumerate_device_extension_properties(physical) }
            .map_err(failed("vkEnumerateDeviceExtensionProperties"))?;
        let mut extensions = Vec::new();
        // Whether the device has an extension, which is noted in `extensions` if it must be
        // enabled.
        let mut has = |name: &'static CStr, core_since: Option<u32>| {
            let core = core_since.is_some_and(|since| version >= since);
            let listed = offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(name));
            if listed && !core {
                extensions.push(name);
            }
            core || listed
        };
        let (v12, v13) = (Some(vk::API_VERSION_1_2), Some(vk::API_VERSION_1_3));
        // A device that lists this extension must have it enabled.
        has(khr::portability_subset::NAME, None);
        let mut features = Self {
            core: Default::default(),
            storage16: Default::default(),
            storage8: has(khr::_8bit_storage::NAME, v12).then(Default::default),
            dot_product: has(khr::shader_integer_dot_product::NAME, v13).then(Default::default),
            float16: has(khr::shader_float16_int8::NAME, v12).then(Default::default),
            atomics: has(khr::shader_atomic_int64::NAME, v12).then(Default::default),
            extended: has(khr::shader_subgroup_extended_types::NAME, v12).then(Default::default),
            maximal: has(khr::shader_maximal_reconvergence::NAME, None).then(Default::default),
            maintenance4: has(khr::maintenance4::NAME, v13).then(Default::default),
            robustness: has(ext::robustness2::NAME, None).then(Default::default),
            statistics: has(khr::pipeline_executable_properties::NAME, None).then(Default::default),
            memory_model: has(khr::vulkan_memory_model::NAME, v12).then(Default::default),
            tiles: has(khr::cooperative_matrix::NAME, None).then(Default::default),
            non_semantic: has(khr::shader_non_semantic_info::NAME, v13),
            extensions,
        };

        let mut chain = features.chain();
        // SAFETY: the chain holds only structures of the device's version and extensions.
        unsafe { instance.get_physical_device_features2(physical, &mut chain) };
        // Of the core features, only those that a kernel can use are kept.
        let all = chain.features;
        features.core = vk::PhysicalDeviceFeatures {
            // Keeps a kernel's bad index inside its buffer. A software driver shares our memory.
            robust_buffer_access: all.robust_buffer_access,
            shader_storage_image_extended_formats: all.shader_storage_image_extended_formats,
            shader_storage_image_read_without_format: all.shader_storage_image_read_without_format,
            shader_storage_image_write_without_format: all
                .shader_storage_image_write_without_format,
            shader_int16: all.shader_int16,
            shader_int64: all.shader_int64,
            shader_float64: all.shader_float64,
            ..Default::default()
        };
        // This extension is wanted only for its null descriptors, which stand for empty slices.
        if let Some(robustness) = &mut features.robustness {
            robustness.robust_buffer_access2 = vk::FALSE;
            robustness.robust_image_access2 = vk::FALSE;
        }
        Ok(features)
    }

    /// Links the structures into a chain. It clears the old links first, since `self` may have
    /// moved.
    fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
        self.storage16.p_next = std::ptr::null_mut();
        chain = chain.push_next(&mut self.storage16);
        macro_rules! link {
            ($($field:ident),*) => {$(
                if let Some(structure) = &mut self.$field {
                    structure.p_next = std::ptr::null_mut();
                    chain = chain.push_next(structure);
                }
            )*};
        }
        link!(storage8, dot_product, float16, atomics, extended, maximal, maintenance4);
        link!(robustness, statistics, memory_model, tiles);
        chain
    }

    /// Whether the driver tells what its compiler has made of a pipeline.
    pub fn has_statistics(&self) -> bool {
        self.statistics.unwrap_or_default().pipeline_executable_info == vk::TRUE
    }

    /// What the device has, given its subgroup operations in compute shaders.
    pub fn list(&self, subgroup: vk::SubgroupFeatureFlags) -> Vec<Feature> {
        use Feature::*;
        use vk::SubgroupFeatureFlags as Flags;
        let operation = |flag| vk::Bool32::from(subgroup.contains(flag));
        let atomics = self.atomics.unwrap_or_default();
        let storage8 = self.storage8.unwrap_or_default();
        let table = [
            (Int8, self.float16.unwrap_or_default().shader_int8),
            (StorageBuffer8, storage8.storage_buffer8_bit_access),
            (UniformBuffer8, storage8.uniform_and_storage_buffer8_bit_access),
            (PushConstant8, storage8.storage_push_constant8),
            (IntegerDotProduct, self.dot_product.unwrap_or_default().shader_integer_dot_product),
            (ExtendedImageFormats, self.core.shader_storage_image_extended_formats),
            (ImageReadWithoutFormat, self.core.shader_storage_image_read_without_format),
            (ImageWriteWithoutFormat, self.core.shader_storage_image_write_without_format),
            (Int16, self.core.shader_int16),
            (Int64, self.core.shader_int64),
            (Float16, self.float16.unwrap_or_default().shader_float16),
            (Float64, self.core.shader_float64),
            (StorageBuffer16, self.storage16.storage_buffer16_bit_access),
            (UniformBuffer16, self.storage16.uniform_and_storage_buffer16_bit_access),
            (PushConstant16, self.storage16.storage_push_constant16),
            (BufferInt64Atomics, atomics.shader_buffer_int64_atomics),
            (SharedInt64Atomics, atomics.shader_shared_int64_atomics),
            (SubgroupBasic, operation(Flags::BASIC)),
            (SubgroupVote, operation(Flags::VOTE)),
            (SubgroupArithmetic, operation(Flags::ARITHMETIC)),
            (SubgroupBallot, operation(Flags::BALLOT)),
            (SubgroupShuffle, operation(Flags::SHUFFLE)),
            (SubgroupShuffleRelative, operation(Flags::SHUFFLE_RELATIVE)),
            (SubgroupClustered, operation(Flags::CLUSTERED)),
            (SubgroupQuad, operation(Flags::QUAD)),
            (
                SubgroupExtendedTypes,
                self.extended.unwrap_or_default().shader_subgroup_extended_types,
            ),
            (MaximalReconvergence, self.maximal.unwrap_or_default().shader_maximal_reconvergence),
            (VulkanMemoryModel, self.memory_model.unwrap_or_default().vulkan_memory_model),
            (CooperativeMatrix, self.tiles.unwrap_or_default().cooperative_matrix),
            (Maintenance4, self.maintenance4.unwrap_or_default().maintenance4),
            (NonSemanticInfo, self.non_semantic.into()),
            (NullDescriptor, self.robustness.unwrap_or_default().null_descriptor),
        ];
        table.into_iter().filter(|&(_, on)| on == vk::TRUE).map(|(feature, _)| feature).collect()
    }

    /// Creates a logical device with every listed feature, and one queue of `family`.
    pub fn enable(
        mut self,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        family: u32,
    ) -> Result<ash::Device, Error> {
        let names: Vec<_> = self.extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let mut chain = self.chain();
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .push_next(&mut chain);
        // SAFETY: the device reported this family, these extensions and these features.
        unsafe { instance.create_device(physical, &info, None) }.map_err(failed("vkCreateDevice"))
    }
}
