//! Runs reknit kernels, in an interpreter or on a Vulkan device.

mod interpreter;
pub mod vulkan;

pub use interpreter::{Fault, Settings, interpret};
