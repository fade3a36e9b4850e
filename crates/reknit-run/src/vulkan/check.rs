//! The checks before a run. After them, every count and size that Vulkan is given is legal.

use std::collections::{BTreeMap, HashMap};

use reknit_ir::host::{BufferKind, Dispatch, Interface};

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
    let mut places = HashMap::new();
    for buffer in &interface.buffers {
        let (set, index) = (buffer.binding.set, buffer.binding.index);
        if let Some(first) = places.insert((set, index), &buffer.name) {
            let second = &buffer.name;
            return Err(Error::Input(format!(
                "`{first}` and `{second}` are both at set {set}, binding {index}"
            )));
        }
    }
    Ok(())
}

/// Names everything that the run needs and the device lacks.
pub(super) fn support(
    adapter: &Adapter,
    needs: &Needs,
    interface: &Interface,
    dispatch: &Dispatch,
) -> Result<(), Error> {
    let Adapter { info, limits, .. } = adapter;
    let sizes =
        interface.sizes(&dispatch.overrides).map_err(|error| Error::Input(error.to_string()))?;
    let mut lacks = Vec::new();
    let [major, minor, _] = info.api_version;
    if (major, minor) < (1, needs.vulkan_minor) {
        let needed = needs.vulkan_minor;
        lacks.push(format!("the module is for Vulkan 1.{needed}, but the device has 1.{minor}"));
    }
    let missing = needs.features.iter().filter(|&&feature| !info.has(feature));
    lacks.extend(missing.map(|feature| format!("it lacks the feature {feature}")));
    lacks.extend(needs.unknown.iter().map(|what| format!("the runner does not enable {what}")));

    let mut limit = |what: &str, value: u64, name: &str, most: u64| {
        if value > most {
            lacks.push(format!("{what} is {value}, but {name} is {most}"));
        }
    };
    for (i, axis) in ["x", "y", "z"].into_iter().enumerate() {
        let (size, most) = (sizes.workgroup[i], limits.max_compute_work_group_size[i]);
        let what = format!("the workgroup's size in {axis}");
        limit(&what, size.into(), "maxComputeWorkGroupSize", most.into());
        let (count, most) = (dispatch.groups[i], limits.max_compute_work_group_count[i]);
        let what = format!("the number of workgroups in {axis}");
        limit(&what, count.into(), "maxComputeWorkGroupCount", most.into());
    }
    let lanes = sizes.workgroup.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    let most = limits.max_compute_work_group_invocations.into();
    limit("the number of lanes in a workgroup", lanes, "maxComputeWorkGroupInvocations", most);
    let most = limits.max_compute_shared_memory_size.into();
    let shared = sizes.shared_bytes.unwrap_or(needs.shared_bytes);
    limit("the size of shared memory", shared, "maxComputeSharedMemorySize", most);
    let (size, most) = (interface.push_size.into(), limits.max_push_constants_size.into());
    limit("the size of the value parameters", size, "maxPushConstantsSize", most);

    let (mut sets, mut storage, mut uniform) = (BTreeMap::<u64, u64>::new(), 0, 0);
    for (buffer, bytes) in interface.buffers.iter().zip(&dispatch.buffers) {
        let (count, name, most) = match buffer.binding.kind {
            BufferKind::Uniform => {
                (&mut uniform, "maxUniformBufferRange", limits.max_uniform_buffer_range)
            }
            _ => (&mut storage, "maxStorageBufferRange", limits.max_storage_buffer_range),
        };
        *count += 1;
        *sets.entry(buffer.binding.set.into()).or_default() += 1;
        let (what, size) = (format!("the size of `{}`", buffer.name), bytes.len() as u64);
        limit(&what, size, name, most.into());
        limit(&what, size, "maxMemoryAllocationSize", adapter.max_allocation);
        limit(&what, size, "maxBufferSize", adapter.max_buffer);
        let what = format!("the binding of `{}`", buffer.name);
        limit(&what, buffer.binding.index.into(), "the runner's limit", MAX_BINDING);
    }
    let most = limits.max_bound_descriptor_sets.into();
    limit(
        "the number of descriptor sets",
        sets.keys().last().map_or(0, |set| set + 1),
        "maxBoundDescriptorSets",
        most,
    );
    let fullest = sets.into_values().max().unwrap_or(0);
    let all = storage + uniform;
    for (what, count, name, most) in [
        (
            "storage buffers",
            storage,
            "maxPerStageDescriptorStorageBuffers",
            limits.max_per_stage_descriptor_storage_buffers,
        ),
        (
            "storage buffers",
            storage,
            "maxDescriptorSetStorageBuffers",
            limits.max_descriptor_set_storage_buffers,
        ),
        (
            "uniform buffers",
            uniform,
            "maxPerStageDescriptorUniformBuffers",
            limits.max_per_stage_descriptor_uniform_buffers,
        ),
        (
            "uniform buffers",
            uniform,
            "maxDescriptorSetUniformBuffers",
            limits.max_descriptor_set_uniform_buffers,
        ),
        ("buffers", all, "maxPerStageResources", limits.max_per_stage_resources),
        ("buffers in a set", fullest, "maxPerSetDescriptors", adapter.max_per_set),
        // A buffer may have a twin that the host sees.
        ("allocations", 2 * all, "maxMemoryAllocationCount", limits.max_memory_allocation_count),
    ] {
        limit(&format!("the number of {what}"), count, name, most.into());
    }

    if lacks.is_empty() {
        Ok(())
    } else {
        Err(Error::Unsupported { device: info.name.clone(), lacks })
    }
}
