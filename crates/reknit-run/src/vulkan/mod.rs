//! Runs a SPIR-V kernel on a Vulkan device.
//!
//! The Vulkan loader is opened at run time, so a program that links this module starts without
//! one. Before a dispatch, the module and its inputs are checked against the device's features and
//! limits. The caller must make sure that the module is valid, and that the interface describes it.
//!
//! [`Device::run`] is the place to start reading. It checks the inputs, creates the pipeline and
//! the buffers, submits the work, and waits for it. So no work is pending when an object is
//! destroyed, which is what the safety comments mean by "a run waits for its work".

#![allow(unsafe_code)]
#![warn(clippy::undocumented_unsafe_blocks)]

mod adapter;
mod argument;
mod check;
mod device;
mod error;
mod features;
mod image;
mod instance;
mod memory;
mod owned;
mod pipeline;
mod statistics;
mod submit;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use adapter::{DeviceInfo, DeviceKind};
pub use device::{Device, bind_values, devices};
pub use error::Error;
pub use reknit_spirv::{Feature, Needs};
pub use statistics::{Figure, Statistics};

/// How long the parts of a run took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// The time of checking the inputs and creating the pipeline.
    pub pipeline: Duration,
    /// The dispatch alone, by the device's clock; `None` on a device without timestamps.
    pub device: Option<Duration>,
}
