//! Checks a run before any of it reaches the driver.
//!
//! Vulkan does not check its input: to exceed a limit is undefined behaviour. After these checks,
//! every count and size that Vulkan is given is legal, and the module's `unsafe` code relies on
//! that.

use std::collections::{BTreeMap, HashMap};

use reknit_ir::host::{Buffer, BufferKind, Dispatch, Interface};

use super::Error;
use super::Needs;
use super::adapter::Adapter;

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
    for buffer in &interface.buffers {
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
    adapter: &Adapter,
    needs: &Needs,
    interface: &Interface,
    dispatch: &Dispatch,
) -> Result<(), Error> {
    let sizes =
        interface.sizes(&dispatch.overrides).map_err(|error| Error::Input(error.to_string()))?;
    let mut check = SupportCheck { adapter, lacks: Vec::new() };
    check.features(needs);
    check.workgroups(sizes.workgroup, dispatch.groups);
    check.memory_sizes(sizes.shared_bytes.unwrap_or(needs.shared_bytes), interface.push_size);
    for (buffer, bytes) in interface.buffers.iter().zip(&dispatch.buffers) {
        check.buffer(buffer, bytes.len() as u64);
    }
    check.descriptors(&interface.buffers);

    if check.lacks.is_empty() {
        Ok(())
    } else {
        Err(Error::Unsupported { device: adapter.info.name.clone(), lacks: check.lacks })
    }
}

/// Compares a run with a device, and collects what the device lacks.
struct SupportCheck<'a> {
    adapter: &'a Adapter,
    /// One line of the error for each missing feature, and for each limit that is too low.
    lacks: Vec<String>,
}

impl SupportCheck<'_> {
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
                self.lacks.push(format!("it lacks the feature {feature}"));
            }
        }
        for what in &needs.unknown {
            self.lacks.push(format!("the runner does not enable {what}"));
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
        if buffer.binding.kind == BufferKind::Uniform {
            self.limit(&what, size, "maxUniformBufferRange", limits.max_uniform_buffer_range);
        } else {
            self.limit(&what, size, "maxStorageBufferRange", limits.max_storage_buffer_range);
        }
        self.limit(&what, size, "maxMemoryAllocationSize", *max_allocation);
        self.limit(&what, size, "maxBufferSize", *max_buffer);
        let what = format!("the binding of `{}`", buffer.name);
        self.limit(&what, buffer.binding.index, "the runner's limit", MAX_BINDING);
    }

    /// Checks how many descriptor sets, descriptors and allocations the buffers take.
    fn descriptors(&mut self, buffers: &[Buffer]) {
        let Adapter { limits, max_per_set, .. } = self.adapter;
        let mut per_set = BTreeMap::<u64, u64>::new();
        let (mut storage, mut uniform) = (0_u64, 0_u64);
        for buffer in buffers {
            *per_set.entry(buffer.binding.set.into()).or_default() += 1;
            match buffer.binding.kind {
                BufferKind::Uniform => uniform += 1,
                _ => storage += 1,
            }
        }
        // The pipeline has every set up to the highest, whether it is used or not.
        let sets = per_set.keys().last().map_or(0, |highest| highest + 1);
        let fullest = per_set.into_values().max().unwrap_or(0);
        let all = storage + uniform;

        let mut count = |what: &str, count: u64, name: &str, most: u32| {
            self.limit(&format!("the number of {what}"), count, name, most);
        };
        count("descriptor sets", sets, "maxBoundDescriptorSets", limits.max_bound_descriptor_sets);
        let most = limits.max_per_stage_descriptor_storage_buffers;
        count("storage buffers", storage, "maxPerStageDescriptorStorageBuffers", most);
        let most = limits.max_descriptor_set_storage_buffers;
        count("storage buffers", storage, "maxDescriptorSetStorageBuffers", most);
        let most = limits.max_per_stage_descriptor_uniform_buffers;
        count("uniform buffers", uniform, "maxPerStageDescriptorUniformBuffers", most);
        let most = limits.max_descriptor_set_uniform_buffers;
        count("uniform buffers", uniform, "maxDescriptorSetUniformBuffers", most);
        count("buffers", all, "maxPerStageResources", limits.max_per_stage_resources);
        count("buffers in a set", fullest, "maxPerSetDescriptors", *max_per_set);
        // Each buffer may have a staging buffer too.
        let most = limits.max_memory_allocation_count;
        count("allocations", 2 * all, "maxMemoryAllocationCount", most);
    }
}
