//! Makes a [`Subject`](crate::Subject) from each kind of input.

mod module;
mod source;

pub use module::spirv_module;
pub use source::program;
