//! What the tests share: compiling source, validating the result, and running it in the
//! interpreter or on a Vulkan device. Whatever goes wrong, a missing tool included, is a panic.

pub mod browser;
mod drivers;
pub mod editor;
pub mod foreign;
mod launch;
mod number;
mod program;
pub mod properties;
pub mod random;
pub mod rustc;
pub mod shared_rust;
mod through_command;
#[cfg(feature = "wgpu")]
pub mod through_wgpu;
mod tools;
pub mod typed;

pub use drivers::Driver;
pub use launch::{Launch, Output, Runner};
pub use number::Number;
pub use program::Program;
pub use through_command::release_binary;
pub use tools::{
    current_tools, device, is_for_webgpu, is_in_browser, is_through_wgpu, left_out, run_compiled,
    run_on_device, validate,
};
