//! The analyses, which change nothing. The pipeline puts the faults that they find into words.

mod spin_loops;
pub mod uniformity;
pub mod usage;

pub use spin_loops::{SpinLoop, spin_loops};
