#![doc = include_str!("../README.md")]

// The generated code in `kernels` names this crate as its users do.
extern crate self as reknit_wgpu;

mod algorithms;
mod batch;
mod buffer;
mod call;
mod device;
mod error;
#[doc(hidden)]
pub mod generated;
mod gpu;
mod image;
#[cfg(feature = "interpreter")]
mod interpreter;
mod resource;

pub use batch::Batch;
pub use buffer::{Buffer, HeaderBuffer};
pub use call::{Call, OverrideType};
pub use error::{Error, Result};
pub use gpu::Gpu;
pub use image::{Image, Sampler};
pub use reknit_host as host;
pub use reknit_macros::include_kernels_for_wgpu as include_kernels;
pub use wgpu;

/// Instances of the kernels in `std::device`, for the methods of [`Batch`]. For another type or operation, name an
/// instance in a file of your own, as in `kernel least = std::device::reduce::<f32, std::device::Min>;`.
pub mod kernels {
    mod all {
        crate::include_kernels!("kernels.rk");
    }

    pub use self::all::{
        compact_f32, compact_i32, compact_u32, running_sum_f32, running_sum_i32, running_sum_u32,
        sort_f32, sort_i32, sort_u32, sum_f32, sum_i32, sum_u32,
    };
}
