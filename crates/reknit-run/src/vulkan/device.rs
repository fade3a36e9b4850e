//! Chooses and opens a device, and takes a kernel through the steps of one run on it.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use ash::vk;
use reknit_ir::host::{Dispatch, Interface};

use super::Needs;
use super::adapter::{Adapter, DeviceInfo, DeviceKind, adapters};
use super::argument::Argument;
use super::instance::Instance;
use super::pipeline::{Pipeline, Recipe};
use super::{Error, Feature, Timing, check, submit};

/// The devices that can run kernels, best first. Having none is [`Error::Unavailable`].
pub fn devices() -> Result<Vec<DeviceInfo>, Error> {
    Ok(adapters(&Instance::new()?)?.into_iter().map(|(adapter, _)| adapter.info).collect())
}

/// An open device. It serves any number of runs, from any number of threads.
pub struct Device {
    pub(super) raw: ash::Device,
    pub(super) adapter: Adapter,
    /// The one compute queue, which Vulkan lets only one thread use at a time.
    pub(super) queue: Mutex<vk::Queue>,
    /// Whether buffers live in memory that the host reaches only by copying.
    pub(super) staged: bool,
    /// It must outlive `raw`.
    pub(super) instance: Instance,
}

impl Device {
    /// Opens the device that the variable `REKNIT_DEVICE` names, or else the best one.
    pub fn open() -> Result<Self, Error> {
        Self::open_matching(
            &std::env::var_os("REKNIT_DEVICE").unwrap_or_default().to_string_lossy(),
        )
    }

    /// Opens the device with this number in [`devices`], or else the best one whose name holds
    /// `wanted`, in upper or lower case.
    pub fn open_matching(wanted: &str) -> Result<Self, Error> {
        let instance = Instance::new()?;
        let mut adapters = adapters(&instance)?;
        let found: Vec<_> = adapters.iter().map(|(adapter, _)| adapter.info.name.clone()).collect();
        let Some(index) = choose(&found, wanted) else {
            return Err(Error::NoSuchDevice { wanted: wanted.into(), found });
        };
        let (adapter, features) = adapters.swap_remove(index);
        let raw = features.enable(&instance, adapter.physical, adapter.family)?;
        // SAFETY: the device was created with one queue of this family.
        let queue = Mutex::new(unsafe { raw.get_device_queue(adapter.family, 0) });
        let staged = !matches!(adapter.info.kind, DeviceKind::Integrated | DeviceKind::Cpu);
        Ok(Self { raw, adapter, queue, staged, instance })
    }

    /// What the device is and has.
    pub fn info(&self) -> &DeviceInfo {
        &self.adapter.info
    }

    /// Whether the device takes modules with `SPV_KHR_maximal_reconvergence`.
    pub fn supports_maximal_reconvergence(&self) -> bool {
        self.info().has(Feature::MaximalReconvergence)
    }

    /// Runs the kernel of `words` that `interface` describes, waits for it, and updates the
    /// writable buffers of `dispatch`.
    ///
    /// Drivers trust their input, so `words` must be a module that spirv-val accepts for Vulkan.
    pub fn run(
        &self,
        words: &[u32],
        interface: &Interface,
        dispatch: &mut Dispatch,
    ) -> Result<Timing, Error> {
        if let Some((interface, mut bound)) = bind_values(interface, dispatch) {
            let timing = self.run(words, &interface, &mut bound)?;
            bound.buffers.pop();
            dispatch.buffers = bound.buffers;
            return Ok(timing);
        }
        let start = Instant::now();
        let pipeline = self.pipeline(words, interface, dispatch)?;
        let pipeline_time = start.elapsed();
        let arguments = self.arguments(interface, dispatch)?;
        let device_time = submit::dispatch(self, &pipeline, &arguments, dispatch)?;
        for (argument, bytes) in arguments.iter().zip(&mut dispatch.buffers) {
            if argument.binding.kind.is_writable() {
                argument.read(bytes)?;
            }
        }
        Ok(Timing { pipeline: pipeline_time, device: device_time })
    }

    /// Like [`run`](Self::run), for a benchmark: the pipeline is created once. Each call of the
    /// result runs it on fresh copies of the buffers, and gives [`Timing::device`].
    pub fn timer(
        &self,
        words: &[u32],
        interface: &Interface,
        dispatch: &Dispatch,
    ) -> Result<impl Fn() -> Result<Option<Duration>, Error>, Error> {
        let (interface, dispatch) = bind_values(interface, dispatch)
            .unwrap_or_else(|| (interface.clone(), dispatch.clone()));
        let pipeline = self.pipeline(words, &interface, &dispatch)?;
        Ok(move || {
            submit::dispatch(self, &pipeline, &self.arguments(&interface, &dispatch)?, &dispatch)
        })
    }

    /// Checks the inputs, and creates the pipeline.
    fn pipeline(
        &self,
        words: &[u32],
        interface: &Interface,
        dispatch: &Dispatch,
    ) -> Result<Pipeline<'_>, Error> {
        check::inputs(interface, dispatch)?;
        let needs =
            Needs::of(words, &interface.name).map_err(|error| Error::Input(error.message))?;
        check::support(self, &needs, interface, dispatch)?;
        Pipeline::new(&self.raw, &Recipe::new(words, interface, &dispatch.overrides))
    }

    /// Makes a buffer on the device for each buffer of the dispatch.
    fn arguments(
        &self,
        interface: &Interface,
        dispatch: &Dispatch,
    ) -> Result<Vec<Argument<'_>>, Error> {
        std::iter::zip(&interface.buffers, &dispatch.buffers)
            .map(|(buffer, bytes)| Argument::new(self, buffer, bytes))
            .collect()
    }
}

/// If a kernel's values are in a buffer, the same run with that as its last buffer, and with no values.
pub fn bind_values(interface: &Interface, dispatch: &Dispatch) -> Option<(Interface, Dispatch)> {
    let buffer = interface.value_buffer.clone()?;
    let (mut interface, mut dispatch) = (interface.clone(), dispatch.clone());
    interface.buffers.push(buffer);
    interface.value_buffer = None;
    interface.values.clear();
    dispatch.buffers.push(std::mem::take(&mut dispatch.push));
    Some((interface, dispatch))
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: every object of the device borrows it and so is gone, and every run has waited.
        unsafe { self.raw.destroy_device(None) }
    }
}

/// The index of the device that `wanted` stands for: a number, or a part of a name. The empty text
/// is a part of every name, and so chooses the first.
pub(super) fn choose(names: &[String], wanted: &str) -> Option<usize> {
    let wanted = wanted.trim().to_lowercase();
    // lavapipe calls its device llvmpipe.
    let wanted = if wanted == "lavapipe" { "llvmpipe" } else { &wanted };
    match wanted.parse::<usize>() {
        // Longer numbers are models, such as 4090.
        Ok(index) if wanted.len() <= 2 => (index < names.len()).then_some(index),
        _ => names.iter().position(|name| name.to_lowercase().contains(wanted)),
    }
}
