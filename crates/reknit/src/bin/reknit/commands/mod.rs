//! The subcommands. Each has a function `execute`, and most have a struct `Args` that clap fills
//! in.

pub mod build;
pub mod check;
pub mod devices;
pub mod fmt;
pub mod inspect;
pub mod lsp;
pub mod run;
pub mod stats;
pub mod structurize;
pub mod test;
pub mod validate;
