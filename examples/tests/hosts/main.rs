//! The examples, and the generated Rust that they rest on. These tests need a Vulkan driver.

mod building;
mod docs;
mod generated;
#[path = "../../wgpu/gpu.rs"]
mod gpu;
mod output;
