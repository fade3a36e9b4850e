//! Does the work of a `Gpu` with wgpu.
//!
//! | file | job |
//! |---|---|
//! | [`pipelines`] | makes each shader module and pipeline once |
//! | [`passes`] | records, submits and times dispatches |
//! | [`transfers`] | makes buffers and images, and moves their bytes |

mod passes;
mod pipelines;
mod transfers;

use std::sync::Mutex;

use wgpu::Features;

use self::pipelines::Pipelines;
pub use self::transfers::view_of;
use crate::{Error, Result};

/// Every feature that some kernel, image or timing may need.
const WANTED: Features = Features::SHADER_F16
    .union(Features::SHADER_F64)
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER)
    .union(Features::IMMEDIATES)
    .union(Features::MEMORY_DECORATION_COHERENT)
    .union(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
    .union(Features::TEXTURE_FORMAT_16BIT_NORM)
    .union(Features::FLOAT32_FILTERABLE)
    .union(Features::TIMESTAMP_QUERY);

#[derive(Debug)]
pub struct Device {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// It knows which formats can be stored to. There is none for a device of the user's own.
    adapter: Option<wgpu::Adapter>,
    pipelines: Mutex<Pipelines>,
    /// The uniform buffer that held the value parameters of the last submission.
    spare_values: Mutex<Option<wgpu::Buffer>>,
    /// The distance between the value parameters of two dispatches in that buffer is a multiple of this.
    values_alignment: usize,
}

impl Device {
    pub async fn open() -> Result<Self> {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let power_preference =
            wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = instance.request_adapter(&options).await;
        let adapter =
            adapter.map_err(|cause| Error::new(format!("wgpu finds no device: {cause}")))?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: WANTED & adapter.features(),
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = adapter.request_device(&descriptor).await.map_err(Error::new)?;
        Ok(Self::new(device, queue, Some(adapter)))
    }

    pub fn new(device: wgpu::Device, queue: wgpu::Queue, adapter: Option<wgpu::Adapter>) -> Self {
        let values_alignment = device.limits().min_uniform_buffer_offset_alignment as usize;
        Self {
            device,
            queue,
            adapter,
            pipelines: Mutex::default(),
            spare_values: Mutex::default(),
            values_alignment,
        }
    }

    /// Gives the error that wgpu finds in some calls, for which it would otherwise panic.
    pub fn checked<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        self.catching(wgpu::ErrorFilter::Validation, calls)
    }

    #[cfg(not(target_family = "wasm"))]
    fn catching<T>(&self, kind: wgpu::ErrorFilter, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        let scope = self.device.push_error_scope(kind);
        let result = calls();
        // Outside a browser the answer is ready at once.
        match pollster::block_on(scope.pop()) {
            Some(error) if result.is_ok() => Err(Error::new(error)),
            _ => result,
        }
    }

    /// A browser answers only later, and nothing may wait for that. It shows the errors in its console.
    #[cfg(target_family = "wasm")]
    fn catching<T>(&self, _: wgpu::ErrorFilter, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        calls()
    }

    /// Names the features that the device lacks, if it does.
    fn require(&self, features: Features) -> std::result::Result<(), String> {
        let missing = features - self.device.features();
        if missing.is_empty() {
            return Ok(());
        }
        let names: Vec<_> =
            missing.iter_names().map(|(name, _)| format!("`Features::{name}`")).collect();
        let cause = if self.adapter.is_some() { "lacks" } else { "was opened without" };
        Err(format!("the device {cause} {}", names.join(" and ")))
    }
}
