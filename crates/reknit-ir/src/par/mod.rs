//! Parallel loops.

mod form;

pub use form::{Level, Levels, Mark, Parts, Reduction};
