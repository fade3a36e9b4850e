//! The views that are plain text.

pub mod forest;
pub mod loops;
pub mod regions;
pub mod structured;
pub mod uniformity;

pub use loops::par_nests;
