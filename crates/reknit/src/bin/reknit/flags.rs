//! The flags that several subcommands share: those of the compiler, and those of the interpreter.
//! The doc comments on the fields and variants are the text of `--help`.

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use reknit::{Narrow, Options, Target, Workaround};
use reknit_run::Settings;

/// Parses the value of `--target-env`.
pub fn target_parser() -> impl TypedValueParser<Value = Target> {
    one_of(Target::ALL, Target::name)
}

/// Parses the name of one of these values.
fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&value| name(value))).map(move |given| {
        *all.iter().find(|&&value| name(value) == given).expect("clap lets only the names through")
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
    /// The oldest Vulkan that must take the module, or WebGPU [default: vulkan1.1]
    #[arg(long, value_name = "ENV", value_parser = target_parser())]
    pub target_env: Option<Target>,
    /// Whether Vulkan must guarantee which lanes run together
    #[arg(long, value_name = "MODE")]
    pub reconvergence: Option<Reconvergence>,
    /// -Werror makes warnings errors
    #[arg(short = 'W', value_name = "error", value_parser = ["error"], hide_possible_values = true)]
    warnings: Option<String>,
    /// Replace the value of a const, or the type of an alias
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = define)]
    defines: Vec<(String, String)>,
    /// Make reads out of range give zero, and drop writes out of range
    #[arg(long)]
    bounds_checks: bool,
    /// How to get at 8-bit and 16-bit numbers in buffers; `packed` needs no feature of the device
    #[arg(long, value_name = "MODE", value_parser = one_of(Narrow::ALL, Narrow::name), default_value = "native")]
    narrow: Narrow,
    /// Embed the source and its lines, and send print and assert to debug printf
    #[arg(short = 'g')]
    debug: bool,
    /// Do without a workaround for drivers, to learn whether a driver needs it
    #[arg(long, value_name = "NAME", value_parser = one_of(Workaround::ALL, Workaround::name))]
    no_workaround: Vec<Workaround>,
}

/// Parses the value of `-D`.
fn define(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => {
            Ok((name.into(), value.into()))
        }
        _ => Err("write NAME=VALUE"),
    }
}

impl Compiler {
    /// The library's options for these flags.
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.optimize = self.level != "0";
        options.remarks = self.remarks;
        options.entry = self.entry.clone();
        options.target = self.target_env.unwrap_or(options.target);
        options.maximal_reconvergence = self.reconvergence == Some(Reconvergence::Maximal);
        options.warnings_are_errors = self.warnings.is_some();
        options.defines = self.defines.clone();
        options.bounds_checks = self.bounds_checks;
        options.narrow = self.narrow;
        options.debug = self.debug;
        options.no_workarounds = self.no_workaround.clone();
        options
    }
}

// The value of `--on`, which says where a kernel runs.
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
    pub sequential: bool,
}

fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    let size = text.parse().ok().filter(|size: &u32| size.is_power_of_two() && *size <= 128);
    size.ok_or("a subgroup has 1, 2, 4, 8, 16, 32, 64 or 128 lanes")
}

impl Interpreter {
    /// Whether any of the interpreter's flags is on the command line.
    pub fn is_given(&self) -> bool {
        self.subgroup_size.is_some() || self.step_limit.is_some() || self.sequential
    }

    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.subgroup_size = self.subgroup_size.unwrap_or(settings.subgroup_size);
        settings.step_limit = self.step_limit.unwrap_or(settings.step_limit);
        settings
    }
}
