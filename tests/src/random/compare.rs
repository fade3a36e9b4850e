//! Compiles samples at each optimization level, and compares what they compute with the reference.

use std::ops::Range;

use reknit::pipeline::{self, Goal, Program};
use reknit::{Options, Target};
use reknit_ir::host::Dispatch;
use reknit_run::Settings;

use super::{LANES, Sample};
use crate::tools::validate_with_current;
use crate::{current_tools, device, is_for_webgpu, is_through_wgpu, run_compiled, validate};

/// How many programs share a module, so that starting spirv-val does not take most of the time.
const BATCH: u64 = 25;

/// What became of a sample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every way to run it gives the reference's result.
    Agrees,
    /// It runs too long, or is rightly refused for an operation in a loop with several entries.
    Unfit,
    /// Something is wrong, as told here.
    Fails(String),
}

fn compile(
    source: &str,
    optimize: bool,
    maximal: bool,
    goal: Goal,
) -> Result<Program, reknit::Error> {
    let mut options = Options::default();
    (options.optimize, options.maximal_reconvergence) = (optimize, maximal);
    if is_for_webgpu() {
        options.target = Target::WebGpu;
    }
    pipeline::compile("random.rk", source.as_bytes(), &options, goal)
}

fn first_error(error: &reknit::Error) -> String {
    let lines = error.diagnostics().render(reknit::Format::Short);
    lines
        .lines()
        .find_map(|line| line.split_once("error: "))
        .map_or(lines.clone(), |parts| parts.1.into())
}

fn is_refusal(error: &reknit::Error) -> bool {
    !error.is_internal() && error.to_string().contains("loop with more than one entry")
}

/// Passes the programs of these seeds through the compiler, with its verifier and its checker,
/// and through spirv-val, at each level, with and without maximal reconvergence. Gives the number
/// of those that are not refused.
pub fn validate_seeds(seeds: Range<u64>) -> usize {
    let knows_maximal = current_tools("validating with maximal reconvergence").is_some();
    let mut count = 0;
    for first in seeds.clone().step_by(BATCH as usize) {
        let sources = (first..seeds.end.min(first + BATCH))
            .map(|seed| Sample::new(seed).source(&format!("_{seed}")));
        let fit = |source: &String| {
            !compile(source, false, false, Goal::Ir).is_err_and(|error| is_refusal(&error))
        };
        let sources: Vec<String> = sources.filter(fit).collect();
        count += sources.len();
        if sources.is_empty() {
            continue;
        }
        let words = |optimize, maximal| {
            let program = compile(&sources.concat(), optimize, maximal, Goal::Spirv);
            program.unwrap_or_else(|error| panic!("from seed {first}: {error}")).words
        };
        for optimize in [false, true] {
            validate(&words(optimize, false), "vulkan1.1");
            // With that mode, spirv-val has further rules for which blocks may join paths.
            if knows_maximal {
                validate_with_current(&words(optimize, true), "vulkan1.1");
            }
        }
    }
    count
}

impl Sample {
    /// Runs it in the interpreter and on the device, at each level. `maximal` asks for maximal
    /// reconvergence. The lanes of a subgroup are taken to be neighbours, as on known devices.
    pub fn compare(&self, maximal: bool) -> Outcome {
        // naga does not read the extension.
        let maximal = maximal && !is_through_wgpu() && !is_for_webgpu();
        let subgroup_size = device().info().subgroup_size;
        // The rule gives no result for these, and the reference's rounds may never settle.
        if self.has_loop_with_several_entries()
            && compile(&self.source(""), false, maximal, Goal::Ir).is_err_and(|e| is_refusal(&e))
        {
            return Outcome::Unfit;
        }
        let Some(expected) = self.expected(subgroup_size) else { return Outcome::Unfit };
        let expected: Vec<u8> = expected.iter().flat_map(|word| word.to_le_bytes()).collect();
        for optimize in [false, true] {
            let program = match compile(&self.source(""), optimize, maximal, Goal::Spirv) {
                Ok(program) => program,
                Err(error) => {
                    return Outcome::Fails(format!(
                        "it does not compile:\n{}",
                        first_error(&error)
                    ));
                }
            };
            let module = &program.module.clone();
            let compiled = program.into_compiled(if is_for_webgpu() {
                Target::WebGpu
            } else {
                Target::Vulkan1_1
            });
            let settings = Settings { subgroup_size, ..Settings::default() };
            for runner in ["the interpreter", &device().info().name] {
                let mut dispatch = Dispatch {
                    groups: [1; 3],
                    buffers: vec![vec![0; 8 * LANES as usize]],
                    ..Dispatch::default()
                };
                let error = match runner {
                    "the interpreter" => {
                        reknit_run::interpret(module, &module.kernels[0], &mut dispatch, &settings)
                            .err()
                            .map(|fault| fault.message)
                    }
                    _ => run_compiled(&compiled, &compiled.kernels[0], &mut dispatch).err(),
                };
                if error.is_some() || dispatch.buffers[0] != expected {
                    let what = error.unwrap_or("the result is wrong".into());
                    return Outcome::Fails(format!(
                        "on {runner}, with {subgroup_size} lanes, optimize = {optimize}, maximal = {maximal}:\n{what}"
                    ));
                }
            }
        }
        Outcome::Agrees
    }

    /// The source with the reference's results in test comments: a file for `tests/cases/`, which
    /// keeps its meaning when the generator changes, as a seed does not.
    pub fn to_test_file(&self) -> String {
        let mut text = self.source("");
        for size in [4, 8, 32] {
            let Some(expected) = self.expected(size) else { continue };
            let rows = expected
                .chunks(8)
                .map(|row| row.iter().map(u32::to_string).collect::<Vec<_>>().join(", "));
            let numbers = rows.collect::<Vec<_>>().join(",\n//   ");
            text += &format!("\n// run: --subgroup-size {size} out=zeros:{LANES}\n");
            text += &format!("// expect: out =\n//   {numbers}\n");
        }
        text
    }

    /// As [`Sample::compare`], but a failure comes with the smallest test file that shows it.
    pub fn compare_and_shrink(self, maximal: bool) -> Outcome {
        let outcome = self.compare(maximal);
        let Outcome::Fails(how) = outcome else { return outcome };
        let fails_alike = |sample: &Self| matches!(sample.compare(maximal), Outcome::Fails(other) if other.lines().take(2).eq(how.lines().take(2)));
        Outcome::Fails(format!("{how}\n{}", self.shrink(fails_alike).to_test_file()))
    }
}
