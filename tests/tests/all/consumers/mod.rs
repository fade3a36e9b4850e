//! reknit's output in the programs that read it on the way to a device: wgpu, a browser and SPIRV-Cross.

mod webgpu;
#[cfg(feature = "wgpu")]
mod wgpu;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use reknit::{Compiled, Narrow, Options};
use reknit_ir::host::{Buffer, Dispatch, Interface, Layout};
use reknit_run::data::{Buffers, Run, Step, Test};
use reknit_run::vulkan::{Feature, Needs};
use reknit_tests::{
    Program, Runner, device, is_for_webgpu, is_in_browser, is_through_wgpu, left_out, run_compiled,
};

/// A file of the suite, compiled at one level.
pub struct SuiteFile {
    pub path: PathBuf,
    pub source: String,
    pub compiled: Compiled,
    /// Whether the same source follows, as the other module that `--narrow packed` makes of it.
    pub has_packed_twin: bool,
}

/// The path and the text of each file of `shaders/` and `tests/cases/`.
pub fn suite_sources() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut sources = Vec::new();
    for folder in ["../shaders", "cases", "cases/workarounds"] {
        for entry in root.join(folder).read_dir().unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|end| end == "rk") {
                let source = std::fs::read_to_string(&path).unwrap();
                sources.push((path, source));
            }
        }
    }
    sources
}

/// Each of those files with the optimizer and without, and with `--narrow packed` too where that makes a
/// difference.
pub fn suite() -> Vec<SuiteFile> {
    let mut files = Vec::new();
    for (path, source) in suite_sources() {
        for optimize in [false, true] {
            let [native, packed] = [Narrow::Native, Narrow::Packed].map(|narrow| {
                let mut options = Options::default();
                (options.optimize, options.narrow) = (optimize, narrow);
                reknit::compile(&path.to_string_lossy(), &source, &options).unwrap()
            });
            let has_packed_twin = native.words != packed.words;
            let file = |compiled, has_packed_twin| SuiteFile {
                path: path.clone(),
                source: source.clone(),
                compiled,
                has_packed_twin,
            };
            files.push(file(native, has_packed_twin));
            if has_packed_twin {
                files.push(file(packed, false));
            }
        }
    }
    assert!(files.len() > 60);
    files
}

#[test]
fn spirv_cross_writes_the_suite_as_glsl_and_msl() {
    let folder = tempfile::tempdir().unwrap();
    let mut glsl = Vec::new();
    let run = |line: &str, what: &Path| {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        let output = command.args(words).current_dir(&folder).output().expect("run scripts/test");
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{}: {line}\n{said}", what.display());
        said
    };
    for SuiteFile { path, compiled, .. } in suite() {
        let bytes: Vec<u8> = compiled.words.iter().flat_map(|word| word.to_le_bytes()).collect();
        std::fs::write(folder.path().join("k.spv"), bytes).unwrap();
        let needs = |kernel: &str, feature| {
            Needs::of(&compiled.words, kernel).unwrap().features.contains(&feature)
        };
        // Buffers of 64-bit integers came with MSL 2.3, and a module's kernels share constants.
        let has_long = compiled.kernels.iter().any(|kernel| needs(&kernel.name, Feature::Int64));
        let version = if has_long { 20300 } else { 20100 };
        for kernel in &compiled.kernels {
            // GLSL takes one push-constant block, and a module has one for each kernel.
            let cross =
                format!("spirv-cross k.spv --remove-unused-variables --entry {}", kernel.name);
            // Metal has no `f64`.
            if !needs(&kernel.name, Feature::Float64) {
                let msl = run(&format!("{cross} --msl --msl-version {version}"), &path);
                assert!(msl.contains("kernel void"), "{msl}");
            }
            let name = format!("{}-{}.comp", kernel.name, glsl.len());
            run(&format!("{cross} -V --output {name}"), &path);
            glsl.push(name);
        }
    }
    for name in glsl {
        run(&format!("glslangValidator -V --target-env vulkan1.1 {name}"), name.as_ref());
    }
}

/// The runs in the suite's comments. `reknit test` does the same with the runner.
#[test]
#[ignore = "the tests on SwiftShader, through wgpu and in a browser run it"]
fn comments_of_the_suite_hold() {
    let mut failures = Vec::new();
    let mut not_run = BTreeSet::new();
    for file in if is_for_webgpu() { webgpu::suite() } else { suite() } {
        // Of the narrow types, naga and SwiftShader have at most `f16`.
        let is_beyond = Runner::Device.narrow() == Narrow::Packed
            && !file.compiled.features().contains(&Feature::Float16);
        if file.has_packed_twin && is_beyond {
            continue;
        }
        let Test::Runs(runs) = Test::parse(&file.source).unwrap() else {
            unreachable!("it compiles")
        };
        for run in runs {
            let place = format!("{}:{}", file.name(), run.steps[0].line);
            match file.run(&run) {
                Ok(None) => {}
                Ok(Some(obstacle)) => _ = not_run.insert(format!("{place} ({obstacle})")),
                Err(why) => failures.push(format!("{place}: {why}")),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    if !not_run.is_empty() {
        let way = match (is_in_browser(), is_through_wgpu()) {
            (true, _) => "in a browser",
            (false, true) => "through wgpu",
            (false, false) => "directly",
        };
        let runs = Vec::from_iter(not_run).join(", ");
        left_out(&format!("on {}, {way}: {runs}", device().info().name));
    }
}

impl SuiteFile {
    fn name(&self) -> &str {
        self.path.file_name().unwrap().to_str().unwrap()
    }

    /// Does the dispatches of a run, and checks them. Gives the obstacle if the device cannot do one.
    fn run(&self, run: &Run) -> Result<Option<String>, String> {
        let folder = self.path.parent().unwrap();
        let mut buffers = Buffers::default();
        for step in &run.steps {
            let mut kernels = self.compiled.kernels.iter();
            let kernel =
                kernels.find(|k| step.entry.as_ref().is_none_or(|name| *name == k.name)).unwrap();
            let mut dispatch =
                step.dispatch(kernel, &buffers, folder).map_err(|error| error.to_string())?;
            if let Some(reason) =
                obstacle(self.name(), step, &self.compiled.words, kernel, &dispatch)
            {
                return Ok(Some(reason));
            }
            run_compiled(&self.compiled, kernel, &mut dispatch)?;
            buffers.keep(step, kernel, dispatch);
            step.check(&buffers, folder).map_err(|error| error.to_string())?;
        }
        Ok(None)
    }
}

/// The files with something from the table in `docs/wgpu.md`.
const NOT_FOR_NAGA: [&str; 2] = ["layer_counts.rk", "sized_by_overrides.rk"];

/// Why the device cannot do a run in a file, if it cannot.
fn obstacle(
    file: &str,
    step: &Step,
    words: &[u32],
    kernel: &Interface,
    dispatch: &Dispatch,
) -> Option<String> {
    let info = device().info();
    if let Some(size) = step.subgroup_size
        && size != info.subgroup_size
    {
        return Some(format!("subgroups of {size}"));
    }
    let needs = Needs::of(words, &kernel.name).unwrap();
    if let Some(feature) = needs.features.iter().find(|&&feature| !info.has(feature)) {
        return Some(feature.to_string());
    }
    if is_through_wgpu() && NOT_FOR_NAGA.contains(&file) {
        return Some("naga does not read it".into());
    }
    let is_empty = |(buffer, bytes): (&Buffer, &Vec<u8>)| match buffer.layout {
        Layout::Struct { size, .. } if buffer.layout.size().is_none() => {
            bytes.len() == size as usize
        }
        _ => bytes.is_empty(),
    };
    let has_empty_slice = kernel.buffers.iter().zip(&dispatch.buffers).any(is_empty);
    (has_empty_slice && (is_through_wgpu() || is_in_browser())).then(|| "an empty slice".into())
}

fn break_of_a_loop_from_a_match_arm(runner: Runner) {
    let program = Program::new(
        "#[workgroup(1)] kernel k(codes: &[u32], out: &mut [u32]) {
            for i in 0..codes.len() {
                match codes[i] { 0 => break, 1 => continue, 2 | 5 => out[0] += 10, _ => out[0] += 1 }
                out[1] += 1;
            }
        }",
    );
    let output = program.launch("k", &[1]).buffer(&[2u32, 1, 7, 5, 0, 2, 3]).zeros(2).run(runner);
    assert_eq!(output.get::<u32>(1), [21, 3]);
}

fn return_from_a_loop_in_a_helper(runner: Runner) {
    let program = Program::new(
        "fn find(xs: &[u32], x: u32) -> u32 { for i in 0..xs.len() { if xs[i] == x { return i; } } 99 }
        #[workgroup(3)] kernel k(xs: &[u32], out: &mut [u32]) {
            out[local_index()] = 100 + find(xs, local_index());
        }",
    );
    let output = program.launch("k", &[1]).buffer(&[7u32, 2, 0, 2]).zeros(3).run(runner);
    assert_eq!(output.get::<u32>(1), [102, 199, 101]);
}

fn signed_division_at_its_edges(runner: Runner) {
    let program = Program::new(
        "#[workgroup(1)] kernel k(x: &[i32], out: &mut [i32]) {
            out[0] = x[0] % x[1];
            out[1] = x[2] / x[0];
            out[2] = -2147483648;
            out[3] = x[2] % x[0];
        }",
    );
    let output = program.launch("k", &[1]).buffer(&[-1, 768, i32::MIN]).zeros(4).run(runner);
    assert_eq!(output.get::<i32>(1), [-1, i32::MIN, i32::MIN, 0]);
}

on_both!(
    break_of_a_loop_from_a_match_arm,
    return_from_a_loop_in_a_helper,
    signed_division_at_its_edges
);
