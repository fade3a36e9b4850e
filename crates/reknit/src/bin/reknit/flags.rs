//! The flags that several subcommands share.

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use reknit::internal::TARGETS;
use reknit::{Options, Target};
use reknit_run::Settings;

use crate::machine::Machine;

/// The name of a target, for reknit and for spirv-val.
pub fn target_name(target: Target) -> &'static str {
    TARGETS.into_iter().find(|row| row.0 == target).expect("every target has a name").1
}

pub fn target_parser() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(TARGETS.map(|row| row.1)).try_map(|name| {
        TARGETS.into_iter().find(|row| row.1 == name).map(|row| row.0).ok_or("no such target")
    })
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Reconvergence {
    /// Ask the driver for nothing
    Default,
    /// Require SPV_KHR_maximal_reconvergence
    Maximal,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Compiler options")]
pub struct Compiler {
    /// -O0 turns the optimizer off
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1"], default_value = "1")]
    level: String,
    /// Tell what the compiler did, and why
    #[arg(long)]
    remarks: bool,
    /// Compile this kernel alone
    #[arg(long, value_name = "KERNEL")]
    pub entry: Option<String>,
    /// The oldest Vulkan that must take the module [default: vulkan1.1]
    #[arg(long, value_name = "ENV", value_parser = target_parser())]
    pub target_env: Option<Target>,
    /// Whether Vulkan must guarantee which lanes run together
    #[arg(long, value_name = "MODE")]
    pub reconvergence: Option<Reconvergence>,
    /// -Werror makes warnings errors
    #[arg(short = 'W', value_name = "error", value_parser = ["error"], hide_possible_values = true)]
    warnings: Option<String>,
    /// Replace the value of a const
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = define)]
    defines: Vec<(String, String)>,
    /// Make reads out of range give zero, and drop writes out of range
    #[arg(long)]
    bounds_checks: bool,
    /// Embed the source and its lines, and send print and assert to debug printf
    #[arg(short = 'g')]
    debug: bool,
}

fn define(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, value)| !name.is_empty() && !value.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("write NAME=VALUE")
}

impl Compiler {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.optimize = self.level != "0";
        options.remarks = self.remarks;
        options.entry = self.entry.clone();
        options.target = self.target_env.unwrap_or(options.target);
        options.maximal_reconvergence = self.reconvergence == Some(Reconvergence::Maximal);
        options.warnings_are_errors = self.warnings.is_some();
        options.defines = self.defines.clone();
        (options.bounds_checks, options.debug) = (self.bounds_checks, self.debug);
        options
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum On {
    Interpreter,
    Vulkan,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Interpreter options")]
pub struct Interpreter {
    /// The lanes in a subgroup: 1, 2, 4, … 128 [default: 32]
    #[arg(long, value_name = "N", value_parser = subgroup_size)]
    subgroup_size: Option<u32>,
    /// Stop a workgroup after this many steps of all its lanes
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    /// Run a kernel with `par` loops only as one thread would, and not as it is compiled
    #[arg(long)]
    sequential: bool,
}

fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    let size = text.parse().ok().filter(|size: &u32| size.is_power_of_two() && *size <= 128);
    size.ok_or("a subgroup has 1, 2, 4, 8, 16, 32, 64 or 128 lanes")
}

impl Interpreter {
    pub fn is_given(&self) -> bool {
        self.subgroup_size.is_some() || self.step_limit.is_some() || self.sequential
    }

    pub fn machine(&self) -> Machine<'static> {
        let mut settings = Settings::default();
        settings.subgroup_size = self.subgroup_size.unwrap_or(settings.subgroup_size);
        settings.step_limit = self.step_limit.unwrap_or(settings.step_limit);
        Machine::Interpreter { settings, sequential: self.sequential }
    }
}
