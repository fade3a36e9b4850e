//! The analyses that find faults in a program. The front end puts their findings into words.

mod spin_loops;
pub mod uniformity;

pub use spin_loops::{SpinLoop, spin_loops};
