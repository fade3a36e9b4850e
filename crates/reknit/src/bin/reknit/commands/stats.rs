//! `reknit stats` shows what a driver's own compiler makes of each kernel.

use std::env;
use std::path::PathBuf;
use std::process::{self, Command};

use reknit::pipeline::Goal;
use reknit_run::vulkan::{Device, Figure, Statistics};
use reknit_spirv::EntryPoint;
use serde_json::{Map, Value, json};

use super::validate::oldest_target;
use crate::failure::{Outcome, error, human};
use crate::files::{self, Input};
use crate::{flags, validator};

/// Makes RADV, AMD's driver in Mesa, offer a GPU that is not there. It can compile for that, and run nothing.
const FAMILY: &str = "RADV_FORCE_FAMILY";

#[derive(clap::Args)]
pub struct Args {
    /// A source file, or any compiler's module (.spv)
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// Compile for this AMD GPU, such as navi21 or vega10, which need not be present [default: the device at hand]
    #[arg(long, value_name = "NAME")]
    gpu: Option<String>,
    /// Print JSON, with all of the driver's own figures too
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compiler: flags::Compiler,
}

pub fn execute(args: &Args) -> Outcome {
    let device = match args.gpu.as_deref().map(str::to_lowercase) {
        Some(gpu) if env::var(FAMILY).as_ref() != Ok(&gpu) => return run_again(&gpu),
        Some(gpu) => Device::open_matching(&gpu)
            .map_err(|cause| no_such_gpu(&gpu).note(cause.to_string()))?,
        None => Device::open()?,
    };
    let input = Input::read(&args.input)?;
    let name = input.name.clone();
    let oldest = oldest_target(&input.bytes);
    let words = if oldest.is_some() || files::has_extension(&args.input, "spv") {
        let words = forget_source_language(input.words()?);
        // A driver may crash on a module that is not valid.
        validator::module(&name, &files::module_bytes(&words), oldest.unwrap_or_default())?;
        words
    } else {
        input.compile(&args.compiler.options(), Goal::Spirv, human())?.words
    };
    if !device.has_statistics() {
        let message =
            format!("the driver of {} does not tell what its compiler makes", device.info().name);
        let note = "it lacks VK_KHR_pipeline_executable_properties";
        return Err(error(message)
            .note(note)
            .help("ask AMD's compiler, with `--gpu navi21`")
            .into());
    }

    let mut kernels = Vec::new();
    for entry in
        EntryPoint::all(&words).map_err(|cause| error(format!("`{name}`: {}", cause.message)))?
    {
        if args.compiler.entry.as_ref().is_none_or(|wanted| *wanted == entry.name) {
            kernels.push((device.statistics(&words, &entry)?, entry.name));
        }
    }
    if kernels.is_empty() {
        let wanted =
            args.compiler.entry.as_ref().map_or(String::new(), |entry| format!(" `{entry}`"));
        return Err(error(format!("`{name}` has no compute entry point{wanted}")).into());
    }
    let show = if args.json { as_json } else { as_text };
    files::print(show(&device.info().name, &kernels))
}

/// An older spirv-val refuses a language that it has not heard of, such as Slang. A driver takes no notice of it.
fn forget_source_language(mut words: Vec<u32>) -> Vec<u32> {
    const HEADER_WORDS: usize = 5;
    const OP_SOURCE: u32 = 3;
    let mut at = HEADER_WORDS;
    while let Some([first, language, ..]) = words.get_mut(at..) {
        if *first & 0xFFFF == OP_SOURCE {
            *language = 0;
        }
        at += (*first as usize >> 16).max(1);
    }
    words
}

fn no_such_gpu(gpu: &str) -> reknit_syntax::Diagnostic {
    error(format!("no driver here compiles for `{gpu}`"))
        .help("install Mesa's driver RADV, and name one of its chips, such as `navi21`, `navi10`, `vega10` or `polaris10`")
}

/// The driver reads its setting from the environment, which a running program cannot change safely.
fn run_again(gpu: &str) -> Outcome {
    let status = env::current_exe()
        .and_then(|command| {
            Command::new(command).args(env::args_os().skip(1)).env(FAMILY, gpu).status()
        })
        .map_err(|cause| error(format!("cannot start reknit again: {cause}")))?;
    match status.code() {
        Some(code) => process::exit(code),
        // The driver aborts at a name that it does not know.
        None => Err(no_such_gpu(gpu).into()),
    }
}

fn as_json(device: &str, kernels: &[(Statistics, String)]) -> String {
    // Nearly all figures are counts, and a reader in a typed language wants those without a point.
    let number = |value: f64| if value.fract() == 0.0 { json!(value as i64) } else { json!(value) };
    let mut list = Vec::new();
    for (statistics, name) in kernels {
        let own: Map<_, _> =
            statistics.all.iter().map(|(name, value)| (name.clone(), number(*value))).collect();
        let mut kernel = json!({ "name": name, "driver": own });
        for figure in Figure::ALL {
            kernel[figure.name().replace(' ', "_")] =
                statistics.get(figure).map_or(Value::Null, number);
        }
        list.push(kernel);
    }
    format!("{:#}\n", json!({ "device": device, "kernels": list }))
}

fn as_text(device: &str, kernels: &[(Statistics, String)]) -> String {
    let mut text = String::new();
    for (statistics, name) in kernels {
        text += &format!("{name}, on {device}\n");
        for figure in Figure::ALL {
            let value =
                statistics.get(figure).map_or("not given".into(), |value| value.to_string());
            text += &format!("  {:<26}{value:>9}\n", figure.name());
        }
    }
    text
}
