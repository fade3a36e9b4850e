//! Checks a run before any of it reaches the driver.
//!
//! Vulkan does not check its input: to exceed a limit is undefined behaviour. After these checks,
//! every count and size that Vulkan is given is legal, and the module's `unsafe` code relies on
//! that.

use std::collections::{BTreeMap, HashMap};

use ash::vk::{self, DescriptorType};
use reknit_ir::host::{Buffer, BufferKind, Dispatch, Interface, Layout, Opaque};

use super::adapter::Adapter;
use super::image::create_info;
use super::pipeline::Slot;
use super::{Device, DeviceInfo, Error, Feature, Needs};
use crate::image::{self, Sampler, Shape};

/// Drivers size their tables by the highest binding number, and Vulkan states no limit.
const MAX_BINDING: u64 = 65_535;

/// Checks that `dispatch` has the shape that `interface` asks for.
pub(super) fn inputs(interface: &Interface, dispatch: &Dispatch) -> Result<(), Error> {
    let name = &interface.name;
    let (wanted, given) = (interface.buffers.len(), dispatch.buffers.len());
    if wanted != given {
        return Err(Error::Input(format!("`{name}` takes {wanted} buffers, but got {given}")));
    }
    let (wanted, given) = (interface.push_size as usize, dispatch.push.len());
    if wanted != given || given % 4 != 0 {
        return Err(Error::Input(format!(
            "`{name}` takes {wanted} bytes of push constants, in whole words, but got {given}"
        )));
    }
    let mut bound = HashMap::new();
    for (buffer, bytes) in interface.buffers.iter().zip(&dispatch.buffers) {
        if let Layout::Opaque(ty) = buffer.layout {
            image::check(ty, bytes)
                .map_err(|cause| Error::Input(format!("`{}`: {cause}", buffer.name)))?;
        }
        let (set, index) = (buffer.binding.set, buffer.binding.index);
        if let Some(first) = bound.insert((set, index), &buffer.name) {
            let second = &buffer.name;
            return Err(Error::Input(format!(
                "`{first}` and `{second}` are both at set {set}, binding {index}"
            )));
        }
    }
    Ok(())
}

/// Checks that the device has all that the run needs. The error names everything that it lacks.
pub(super) fn support(
    device: &Device,
    needs: &Needs,
    interface: &Interface,
    dispatch: &Dispatch,
) -> Result<(), Error> {
    let sizes =
        interface.sizes(&dispatch.overrides).map_err(|error| Error::Input(error.to_string()))?;
    let adapter = &device.adapter;
    let mut check = SupportCheck { adapter, lacks: Vec::new() };
    check.features(needs);
    check.tiles(needs, sizes.workgroup[0]);
    check.workgroups(sizes.workgroup, dispatch.groups);
    check.memory_sizes(sizes.shared_bytes.unwrap_or(needs.shared_bytes), interface.push_size);
    let arguments = || interface.buffers.iter().zip(&dispatch.buffers);
    let mut samplers =
        arguments().filter(|(buffer, _)| buffer.layout == Layout::Opaque(Opaque::Sampler));
    let is_filtered =
        samplers.any(|(_, bytes)| Sampler::of(bytes).is_ok_and(|sampler| sampler.is_linear));
    for (buffer, bytes) in arguments() {
        check.buffer(buffer, bytes.len() as u64);
        if let Layout::Opaque(ty) = buffer.layout
            && let Ok(shape) = Shape::of(ty, bytes)
        {
            check.image(&device.instance, buffer, shape, is_filtered);
        }
    }
    check.descriptors(&Slot::all_of(interface));
    check.finish()
}

/// The same for a kernel that is only compiled.
pub(super) fn compilation(
    device: &Device,
    needs: &Needs,
    workgroup: [u32; 3],
    slots: &[Slot],
) -> Result<(), Error> {
    let mut check = SupportCheck { adapter: &device.adapter, lacks: Vec::new() };
    check.features(needs);
    check.tiles(needs, workgroup[0]);
    check.workgroups(workgroup, [1; 3]);
    check.memory_sizes(needs.shared_bytes, 0);
    for slot in slots {
        check.limit("a binding", slot.index, "the runner's limit", MAX_BINDING);
    }
    check.descriptors(slots);
    check.finish()
}

/// Compares a run with a device, and collects what the device lacks.
struct SupportCheck<'a> {
    adapter: &'a Adapter,
    /// One line of the error for each missing feature, and for each limit that is too low.
    lacks: Vec<String>,
}

impl SupportCheck<'_> {
    fn finish(self) -> Result<(), Error> {
        if self.lacks.is_empty() {
            Ok(())
        } else {
            Err(Error::Unsupported { device: self.adapter.info.name.clone(), lacks: self.lacks })
        }
    }

    /// Checks that `what`, which is `value`, is within the limit that Vulkan calls `name`.
    fn limit(&mut self, what: &str, value: impl Into<u64>, name: &str, most: impl Into<u64>) {
        let (value, most): (u64, u64) = (value.into(), most.into());
        if value > most {
            self.lacks.push(format!("{what} is {value}, but {name} is {most}"));
        }
    }

    /// Checks the version of Vulkan and the optional features.
    fn features(&mut self, needs: &Needs) {
        let info = &self.adapter.info;
        let [major, minor, _] = info.api_version;
        let needed = needs.vulkan_minor;
        if (major, minor) < (1, needed) {
            self.lacks
                .push(format!("the module is for Vulkan 1.{needed}, but the device has 1.{minor}"));
        }
        for &feature in &needs.features {
            if !info.has(feature) {
                let way_round =
                    feature.way_round().map(|way| format!("; {way}")).unwrap_or_default();
                self.lacks.push(format!("it lacks the feature {feature}{way_round}"));
            }
        }
        for what in &needs.unknown {
            self.lacks.push(format!("the runner does not enable {what}"));
        }
    }

    /// Checks the shapes of the cooperative matrices, and the width of the workgroup that has them.
    fn tiles(&mut self, needs: &Needs, width: u32) {
        let DeviceInfo { tile_shapes: offered, subgroup_size, .. } = &self.adapter.info;
        if needs.tile_shapes.is_empty() || !self.adapter.info.has(Feature::CooperativeMatrix) {
            return;
        }
        for shape in &needs.tile_shapes {
            if !offered.iter().any(|offered| shape.is_met_by(offered)) {
                self.lacks.push(format!(
                    "it lacks tiles of {shape}; `reknit devices` lists those that it has"
                ));
            }
        }
        if !width.is_multiple_of(*subgroup_size) {
            self.lacks.push(format!("tiles need a workgroup whose width is a multiple of {subgroup_size}, but it is {width}"));
        }
    }

    /// Checks the size of a workgroup, and the number of workgroups.
    fn workgroups(&mut self, size: [u32; 3], count: [u32; 3]) {
        let limits = &self.adapter.limits;
        for (i, axis) in ["x", "y", "z"].into_iter().enumerate() {
            let what = format!("the workgroup's size in {axis}");
            let most = limits.max_compute_work_group_size[i];
            self.limit(&what, size[i], "maxComputeWorkGroupSize", most);
            let what = format!("the number of workgroups in {axis}");
            let most = limits.max_compute_work_group_count[i];
            self.limit(&what, count[i], "maxComputeWorkGroupCount", most);
        }
        let what = "the number of lanes in a workgroup";
        let lanes = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let most = limits.max_compute_work_group_invocations;
        self.limit(what, lanes, "maxComputeWorkGroupInvocations", most);
    }

    /// Checks the bytes of shared memory, and those of the push constants.
    fn memory_sizes(&mut self, shared: u64, push: u32) {
        let limits = &self.adapter.limits;
        let most = limits.max_compute_shared_memory_size;
        self.limit("the size of shared memory", shared, "maxComputeSharedMemorySize", most);
        let most = limits.max_push_constants_size;
        self.limit("the size of the value parameters", push, "maxPushConstantsSize", most);
    }

    /// Checks the size and the binding number of one buffer.
    fn buffer(&mut self, buffer: &Buffer, size: u64) {
        let Adapter { limits, max_allocation, max_buffer, .. } = self.adapter;
        let what = format!("the size of `{}`", buffer.name);
        match buffer.binding.kind {
            BufferKind::Uniform => {
                self.limit(&what, size, "maxUniformBufferRange", limits.max_uniform_buffer_range)
            }
            BufferKind::Read | BufferKind::Write => {
                self.limit(&what, size, "maxStorageBufferRange", limits.max_storage_buffer_range);
            }
            _ => {}
        }
        self.limit(&what, size, "maxMemoryAllocationSize", *max_allocation);
        self.limit(&what, size, "maxBufferSize", *max_buffer);
        // Without a null descriptor, an empty buffer is bound as one byte.
        let has_bytes =
            matches!(buffer.layout, Layout::Array { stride: 1, .. }) && !buffer.is_packed;
        if size == 0 && has_bytes && !self.adapter.info.has(Feature::NullDescriptor) {
            let name = &buffer.name;
            self.lacks.push(format!(
                "`{name}` is empty, which needs nullDescriptor or `--narrow packed`"
            ));
        }
        let what = format!("the binding of `{}`", buffer.name);
        self.limit(&what, buffer.binding.index, "the runner's limit", MAX_BINDING);
    }

    /// Checks the format and the size of an image or a texture. `is_filtered` says that the run has a
    /// linear sampler.
    fn image(
        &mut self,
        instance: &ash::Instance,
        parameter: &Buffer,
        shape: Shape,
        is_filtered: bool,
    ) {
        let (physical, name, format) =
            (self.adapter.physical, &parameter.name, shape.format.name());
        let info = create_info(shape, parameter.binding.kind);
        // SAFETY: the device belongs to the instance, and Vulkan 1.0 has all these values.
        let (abilities, limits) = unsafe {
            let vk::ImageCreateInfo { format, image_type, tiling, usage, flags, .. } = info;
            (
                instance
                    .get_physical_device_format_properties(physical, format)
                    .optimal_tiling_features,
                instance.get_physical_device_image_format_properties(
                    physical, format, image_type, tiling, usage, flags,
                ),
            )
        };
        let Ok(limits) = limits else {
            let way_round = "every device has `Rgba8Unorm`, `Rgba16Float` and `R32Float`";
            return self
                .lacks
                .push(format!("it lacks the format {format} for `{name}`; {way_round}"));
        };
        let most = limits.max_extent;
        self.limit(
            &format!("the width of `{name}`"),
            info.extent.width,
            "its maxExtent",
            most.width,
        );
        self.limit(
            &format!("the height of `{name}`"),
            info.extent.height,
            "its maxExtent",
            most.height,
        );
        self.limit(
            &format!("the depth of `{name}`"),
            info.extent.depth,
            "its maxExtent",
            most.depth,
        );
        let what = format!("the number of layers of `{name}`");
        self.limit(&what, info.array_layers, "its maxArrayLayers", limits.max_array_layers);
        self.limit(
            &format!("the number of levels of `{name}`"),
            info.mip_levels,
            "its maxMipLevels",
            limits.max_mip_levels,
        );
        let is_sampled = matches!(parameter.layout, Layout::Opaque(Opaque::Texture(_, scalar)) if scalar.is_float());
        if is_sampled
            && is_filtered
            && !abilities.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR)
        {
            self.lacks.push(format!(
                "it cannot filter {format}, which the runner gives `{name}`; use `nearest`"
            ));
        }
    }

    /// Checks how many descriptor sets, descriptors and allocations the buffers take.
    fn descriptors(&mut self, slots: &[Slot]) {
        let Adapter { limits, max_per_set, .. } = self.adapter;
        let mut per_set = BTreeMap::<u64, u64>::new();
        for slot in slots {
            *per_set.entry(slot.set.into()).or_default() += u64::from(slot.count);
        }
        // The pipeline has every set up to the highest, whether it is used or not.
        let sets = per_set.keys().last().map_or(0, |highest| highest + 1);
        let fullest = per_set.into_values().max().unwrap_or(0);
        let all = slots.iter().map(|slot| u64::from(slot.count)).sum();

        let mut count = |what: &str, count: u64, name: &str, most: u32| {
            self.limit(&format!("the number of {what}"), count, name, most);
        };
        count("descriptor sets", sets, "maxBoundDescriptorSets", limits.max_bound_descriptor_sets);
        // Each type of descriptor, with the end of its limits' names, and its limits for a stage and for all sets.
        let types = [
            (
                DescriptorType::STORAGE_BUFFER,
                "storage buffers",
                "StorageBuffers",
                [
                    limits.max_per_stage_descriptor_storage_buffers,
                    limits.max_descriptor_set_storage_buffers,
                ],
            ),
            (
                DescriptorType::UNIFORM_BUFFER,
                "uniform buffers",
                "UniformBuffers",
                [
                    limits.max_per_stage_descriptor_uniform_buffers,
                    limits.max_descriptor_set_uniform_buffers,
                ],
            ),
            (
                DescriptorType::STORAGE_IMAGE,
                "images",
                "StorageImages",
                [
                    limits.max_per_stage_descriptor_storage_images,
                    limits.max_descriptor_set_storage_images,
                ],
            ),
            (
                DescriptorType::SAMPLED_IMAGE,
                "textures",
                "SampledImages",
                [
                    limits.max_per_stage_descriptor_sampled_images,
                    limits.max_descriptor_set_sampled_images,
                ],
            ),
            (
                DescriptorType::SAMPLER,
                "samplers",
                "Samplers",
                [limits.max_per_stage_descriptor_samplers, limits.max_descriptor_set_samplers],
            ),
        ];
        for (ty, what, name, [in_stage, in_sets]) in types {
            let found =
                slots.iter().filter(|slot| slot.ty == ty).map(|slot| u64::from(slot.count)).sum();
            count(what, found, &format!("maxPerStageDescriptor{name}"), in_stage);
            count(what, found, &format!("maxDescriptorSet{name}"), in_sets);
        }
        count("buffers", all, "maxPerStageResources", limits.max_per_stage_resources);
        count("buffers in a set", fullest, "maxPerSetDescriptors", *max_per_set);
        // Each buffer may have a staging buffer too.
        let most = limits.max_memory_allocation_count;
        count("allocations", 2 * all, "maxMemoryAllocationCount", most);
    }
}
