//! The SPIR-V back end of the reknit compiler.
