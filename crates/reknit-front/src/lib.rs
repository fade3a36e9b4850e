//! The front end of the reknit compiler: source text to SSA.
