//! The tests on the device again: on the other drivers, and through the release binary.

use std::process::Command;

use reknit_ir::host::{Dispatch, Layout, Opaque};
use reknit_run::image::Shape;
use reknit_tests::{Driver, device, release_binary};

use crate::consumers::suite;

#[test]
fn the_current_lavapipe_gives_the_same_results() {
    if let Some(driver) = Driver::current_lavapipe(4, "the current spirv-val and lavapipe") {
        driver.rerun(&["::on_device::"]);
    }
}

pub const BEYOND_SWIFTSHADER: [&str; 7] = [
    // These need 16-bit or 64-bit types.
    "::f16s",
    "64s",
    "foreign::shapes",
    "whole_values_keep_their_parts",
    "ranges_at_the_ends_of_their_types",
    "reductions_of_each_type",
    // This needs more than 256 lanes in a workgroup.
    "reductions_in_several_rounds",
];

#[test]
fn swiftshader_gives_the_same_results() {
    let tests = ["::on_device::", "::slice_of", "comments_of_the_suite_hold"];
    Driver::swiftshader().rerun_except(&tests, &BEYOND_SWIFTSHADER);
}

#[test]
fn amd_compiles_the_suite() {
    Driver::amd_compiler().rerun(&["each_kernel_of_the_suite_becomes_a_pipeline"]);
}

#[test]
#[ignore = "`amd_compiles_the_suite` runs it"]
fn each_kernel_of_the_suite_becomes_a_pipeline() {
    for file in suite() {
        for kernel in &file.compiled.kernels {
            // The inputs are only checked; nothing runs.
            let least = |layout: &Layout| match *layout {
                Layout::Opaque(Opaque::Sampler) => vec![0; 2],
                Layout::Opaque(ty) => {
                    let shape = Shape::new(ty, [1; 3], 1).or(Shape::new(ty, [1, 1, 6], 1));
                    shape.unwrap().zeros().unwrap()
                }
                _ => vec![0; layout.size().unwrap_or(4) as usize],
            };
            let dispatch = Dispatch {
                groups: [1; 3],
                buffers: kernel.buffers.iter().map(|buffer| least(&buffer.layout)).collect(),
                push: vec![0; kernel.push_size as usize],
                overrides: Vec::new(),
            };
            if let Err(error) = device().timer(&file.compiled.words, kernel, &dispatch) {
                panic!("{}, `{}`: {error}", file.path.display(), kernel.name);
            }
        }
    }
}

/// Both lavapipes, as they come.
fn lavapipes(what: &str) -> Vec<Driver> {
    let mut drivers = vec![Driver::lavapipe(8)];
    drivers.extend(Driver::current_lavapipe(8, what));
    drivers
}

#[test]
fn the_release_binary_passes_the_suite() {
    for driver in lavapipes("the release binary's suite on the current lavapipe") {
        let mut command = Command::new(release_binary());
        command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
        command.args(["test", "shaders", "tests/cases", "benchmarks/abstraction"]);
        command.args(["--on", "interpreter,vulkan"]);
        let output = driver.choose_for(&mut command).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        assert!(output.status.success() && said.contains("ok     shaders/saxpy.rk"), "{said}");
    }
}

#[test]
fn the_programs_that_drivers_get_wrong_are_right_in_the_interpreter() {
    let mut command = Command::new(release_binary());
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    let output = command.args(["test", "driver_faults", "--on", "interpreter"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_release_binary_gives_the_results_of_the_built_ins() {
    for level in ["-O0", "-O1"] {
        for driver in lavapipes("the release binary's built-ins on the current lavapipe") {
            let tests = ["arithmetic::on_device::", "subgroups::on_device::"];
            driver.with("REKNIT_COMMAND", level).rerun(&tests);
        }
    }
}
