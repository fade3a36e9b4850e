//! The analyses and passes of the reknit compiler. Each takes a module of `reknit-ir`.
//!
//! | module | does |
//! |---|---|
//! | [`analysis`] | finds what is wrong with a program, and changes nothing |
//! | [`par`] | divides `par` loops among workgroups, subgroups and lanes |
//! | [`check_bounds`] | guards every index, for `--bounds-checks` |
//! | [`optimize`] | makes the code smaller and faster |
//! | [`narrow`] | rewrites the numbers of 8 and 16 bits into what a device has |
//! | [`webgpu`] | prepares a module for WebGPU |
//! | [`inline()`] | replaces calls with their callees, for the passes that choose which |
//! | [`Workaround`] | names the faults of drivers that the passes and the emitter steer clear of |

pub mod analysis;
mod bounds;
mod inline;
pub mod narrow;
mod opt;
pub mod par;
mod remark;
pub mod webgpu;
mod workarounds;

pub use bounds::check_bounds;
pub use inline::inline;
pub use opt::{live_blocks, optimize};
pub use remark::Remark;
pub use workarounds::{Workaround, Workarounds};
