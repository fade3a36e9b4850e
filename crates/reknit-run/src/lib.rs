//! Runs reknit kernels, in an interpreter or on a Vulkan device.

mod bits;
pub mod data;
pub mod image;
mod interpreter;
pub mod vulkan;

pub use interpreter::{Fault, Settings, interpret, interpret_both_ways, interpret_printing};
