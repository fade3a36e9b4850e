//! Lists the physical devices that can run kernels, best first, with their features and limits.

use std::fmt;

use ash::vk;

use super::Feature;
use super::error::{Error, failed};
use super::features::Features;
use super::instance::{API_VERSION, Instance};

/// What a device is and has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name that the driver gives it.
    pub name: String,
    /// What kind of hardware it is.
    pub kind: DeviceKind,
    /// Its Vulkan version: major, minor, patch.
    pub api_version: [u32; 3],
    /// The lanes in a subgroup.
    pub subgroup_size: u32,
    /// Its optional features. Opening the device enables all of them.
    pub features: Vec<Feature>,
    /// Its cooperative matrices.
    pub tile_shapes: Vec<reknit_spirv::TileShape>,
}

impl DeviceInfo {
    /// Whether the device has `feature`.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}

/// The kinds of device, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU of a virtual machine.
    Virtual,
    /// A software driver, such as lavapipe.
    Cpu,
    /// None of those.
    Other,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["discrete GPU", "integrated GPU", "virtual GPU", "CPU", "other"][*self as usize])
    }
}

/// A physical device with Vulkan 1.1 and a compute queue.
pub(super) struct Adapter {
    pub physical: vk::PhysicalDevice,
    pub info: DeviceInfo,
    pub limits: vk::PhysicalDeviceLimits,
    /// Its memory types and heaps.
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// The size of the largest allocation.
    pub max_allocation: u64,
    /// The size of the largest buffer, which only a device with `maintenance4` states.
    pub max_buffer: u64,
    /// The most descriptors that a set is sure to take.
    pub max_per_set: u32,
    /// The compute queue's family.
    pub family: u32,
    /// The width of that queue's timestamps; 0 when it has none.
    pub timestamp_bits: u32,
    /// Whether it has `VK_KHR_pipeline_executable_properties`.
    pub has_statistics: bool,
}

/// The usable devices, best first, each with the features to open it with. There is at least one.
pub(super) fn adapters(instance: &Instance) -> Result<Vec<(Adapter, Features)>, Error> {
    // SAFETY: the instance is alive.
    let physical = match unsafe { instance.enumerate_physical_devices() } {
        // The loader's answer when it has drivers, but none for this hardware.
        Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
        result => result.map_err(failed("vkEnumeratePhysicalDevices"))?,
    };
    let mut adapters = Vec::new();
    for physical in physical {
        if let Some(usable) = describe(instance, physical)? {
            adapters.push(usable);
        }
    }
    if adapters.is_empty() {
        return Err(Error::Unavailable("no device has Vulkan 1.1 and a compute queue".into()));
    }
    adapters.sort_by_key(|(adapter, _)| adapter.info.kind);
    Ok(adapters)
}

/// Asks a device what it has. It gives `None` if the device cannot run kernels.
fn describe(
    instance: &Instance,
    physical: vk::PhysicalDevice,
) -> Result<Option<(Adapter, Features)>, Error> {
    // SAFETY: the device belongs to the instance.
    let (properties, families, memory) = unsafe {
        (
            instance.get_physical_device_properties(physical),
            instance.get_physical_device_queue_family_properties(physical),
            instance.get_physical_device_memory_properties(physical),
        )
    };
    let version = properties.api_version;
    let family = families.iter().position(|f| f.queue_flags.contains(vk::QueueFlags::COMPUTE));
    let Some(family) = family else { return Ok(None) };
    if version < vk::API_VERSION_1_1 {
        return Ok(None);
    }

    let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
    let mut sizes = vk::PhysicalDeviceMaintenance3Properties::default();
    let mut chain =
        vk::PhysicalDeviceProperties2::default().push_next(&mut subgroup).push_next(&mut sizes);
    let features = Features::of(instance, physical, version.min(API_VERSION))?;
    // The size stays unlimited unless the device can be asked for it.
    let mut buffers = vk::PhysicalDeviceMaintenance4Properties::default().max_buffer_size(u64::MAX);
    if features.list(Default::default()).contains(&Feature::Maintenance4) {
        chain = chain.push_next(&mut buffers);
    }
    // SAFETY: the command and the structures are part of Vulkan 1.1, or of a feature of the device.
    unsafe { instance.get_physical_device_properties2(physical, &mut chain) };
    if !subgroup.supported_stages.contains(vk::ShaderStageFlags::COMPUTE) {
        subgroup.supported_operations = vk::SubgroupFeatureFlags::empty();
    }

    let has_tiles = features.list(Default::default()).contains(&Feature::CooperativeMatrix);
    let info = DeviceInfo {
        tile_shapes: if has_tiles { instance.tile_shapes(physical)? } else { Vec::new() },
        name: properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into(),
        kind: match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
            vk::PhysicalDeviceType::VIRTUAL_GPU => DeviceKind::Virtual,
            vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
            _ => DeviceKind::Other,
        },
        api_version: [vk::api_version_major, vk::api_version_minor, vk::api_version_patch]
            .map(|part| part(version)),
        subgroup_size: subgroup.subgroup_size,
        features: features.list(subgroup.supported_operations),
    };
    let adapter = Adapter {
        physical,
        info,
        limits: properties.limits,
        memory,
        max_allocation: sizes.max_memory_allocation_size,
        max_buffer: buffers.max_buffer_size,
        max_per_set: sizes.max_per_set_descriptors,
        family: family as u32,
        timestamp_bits: families[family].timestamp_valid_bits,
        has_statistics: features.has_statistics(),
    };
    Ok(Some((adapter, features)))
}
