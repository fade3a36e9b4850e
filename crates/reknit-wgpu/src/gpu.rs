//! The handle to a device or to the interpreter. Its methods for data are in `buffer.rs` and `image.rs`.

use crate::device::Device;
#[cfg(feature = "interpreter")]
use crate::interpreter::Interpreter;
use crate::{Batch, Call, Result};

/// What holds buffers and runs kernels: a wgpu device, or the interpreter. It makes each pipeline once, so keep it.
#[derive(Debug)]
pub struct Gpu {
    pub(crate) backend: Backend,
    pub(crate) limits: wgpu::Limits,
}

#[derive(Debug)]
pub enum Backend {
    Device(Box<Device>),
    #[cfg(feature = "interpreter")]
    Interpreter(Interpreter),
}

impl Gpu {
    /// Opens the fastest device, with its greatest limits and with each feature that it has and that a kernel may
    /// need. wgpu's variables `WGPU_BACKEND` and `WGPU_POWER_PREF` choose another.
    #[cfg(not(target_family = "wasm"))]
    pub fn new() -> Result<Self> {
        pollster::block_on(Self::new_async())
    }

    /// The same, for browsers.
    pub async fn new_async() -> Result<Self> {
        Device::open().await.map(Self::on)
    }

    /// Uses a device of your own. Ask it for the `FEATURES` that `include_kernels!` defines.
    pub fn from_wgpu(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self::on(Device::new(device.clone(), queue.clone(), None))
    }

    fn on(device: Device) -> Self {
        Self { limits: device.device.limits(), backend: Backend::Device(Box::new(device)) }
    }

    /// Runs kernels in reknit's interpreter, which needs no GPU and no driver. A data race, an index out of range
    /// or a false `assert` is an error that shows the kernel's source. Subgroups have 32 lanes.
    #[cfg(feature = "interpreter")]
    pub fn interpreter() -> Self {
        Self::interpreter_with_subgroups(32)
    }

    /// The same with subgroups of this size, which is a power of two up to 128.
    #[cfg(feature = "interpreter")]
    pub fn interpreter_with_subgroups(lanes: u32) -> Self {
        // The interpreter addresses a buffer with 32 bits.
        let limits = wgpu::Limits { max_buffer_size: u32::MAX.into(), ..Default::default() };
        Self { backend: Backend::Interpreter(Interpreter::new(lanes)), limits }
    }

    /// The device and its queue, for your own wgpu code. The interpreter has none.
    pub fn as_wgpu(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        match &self.backend {
            Backend::Device(device) => Some((&device.device, &device.queue)),
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(_) => None,
        }
    }

    /// Submits one dispatch, which sees what the earlier ones wrote. It does not wait for a device.
    pub fn run(&self, call: Call) -> Result<()> {
        self.batch().add(call).submit()
    }

    /// Begins a list of dispatches.
    pub fn batch(&self) -> Batch<'_> {
        Batch { gpu: self, calls: Vec::new() }
    }
}
