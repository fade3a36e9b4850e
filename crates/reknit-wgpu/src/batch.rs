//! Several dispatches that go to the device together.

use std::time::Duration;

use crate::gpu::Backend;
use crate::{Call, Gpu, Result};

/// Dispatches in order, of which each sees what the earlier ones wrote. Nothing runs until the batch is submitted,
/// and it may be submitted any number of times. If a call does not suit its kernel or the device, none is run.
#[derive(Debug)]
#[must_use = "a batch does nothing until it is submitted"]
pub struct Batch<'a> {
    pub(crate) gpu: &'a Gpu,
    pub(crate) calls: Vec<Call>,
}

impl Batch<'_> {
    /// Adds a dispatch.
    pub fn add(&mut self, call: Call) -> &mut Self {
        // Skipping it here lets a call on empty buffers do nothing, although wgpu could not bind them.
        if !call.is_idle() {
            self.calls.push(call);
        }
        self
    }

    /// Runs the dispatches in one submission. It does not wait for a device.
    pub fn submit(&self) -> Result<()> {
        self.check()?;
        match &self.gpu.backend {
            Backend::Device(device) => device.submit(&self.calls, None),
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(interpreter) => interpreter.run(&self.calls),
        }
    }

    /// Records the dispatches as a compute pass in an encoder of your own, for you to submit.
    pub fn record(&self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.check()?;
        match &self.gpu.backend {
            Backend::Device(device) => device.record(&self.calls, encoder),
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(_) => {
                Err(crate::Error::new("the interpreter has no encoders; use `submit`"))
            }
        }
    }

    /// Submits the dispatches, waits for them, and gives their time by the device's clock.
    #[cfg(not(target_family = "wasm"))]
    pub fn time(&self) -> Result<Duration> {
        pollster::block_on(self.time_async())
    }

    /// The same, for browsers.
    pub async fn time_async(&self) -> Result<Duration> {
        self.check()?;
        match &self.gpu.backend {
            Backend::Device(device) => device.time(&self.calls).await,
            #[cfg(feature = "interpreter")]
            Backend::Interpreter(interpreter) => {
                let start = std::time::Instant::now();
                interpreter.run(&self.calls)?;
                Ok(start.elapsed())
            }
        }
    }

    fn check(&self) -> Result<()> {
        self.calls.iter().try_for_each(|call| call.check(&self.gpu.limits))
    }
}
