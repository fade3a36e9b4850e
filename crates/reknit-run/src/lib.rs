//! Runs reknit kernels, in an interpreter or on a Vulkan device.

pub mod vulkan;
