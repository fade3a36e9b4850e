//! The SSA form of the reknit compiler, with its analyses and passes.

pub mod host;
mod scalar;

pub use scalar::Scalar;
