//! What the checker does with types, apart from any one kind of expression or item.

pub mod infer;
pub mod measure;
pub mod mismatch;
pub mod rules;
mod substitute;
pub mod written;
