//! What the tests share: compiling source, validating the result, and running it in the
//! interpreter or on a Vulkan device. Whatever goes wrong, a missing tool included, is a panic.

pub mod foreign;
mod launch;
mod number;
mod program;
pub mod random;
mod tools;

pub use launch::{Launch, Output, Runner};
pub use number::Number;
pub use program::Program;
pub use tools::{current_tools, device, rerun, validate};
