//! The subcommands, each with its arguments and an `execute`.

pub mod build;
pub mod check;
pub mod devices;
pub mod inspect;
pub mod run;
pub mod structurize;
pub mod test;
pub mod validate;
