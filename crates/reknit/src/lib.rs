//! A compiler from a Rust-like kernel language to SPIR-V.
