//! The command inside other builds.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Folder, TWO, finish};

#[test]
fn the_command_writes_the_rust_that_the_library_does() {
    let folder = Folder::new();
    folder.run("build two.rk --rust two.rs", 0);
    let compiled = reknit::compile("two.rk", TWO, &Default::default()).unwrap();
    assert_eq!(folder.read("two.rs"), compiled.to_rust().as_bytes());
}

#[test]
fn cmake_builds_the_example_again_when_an_import_changes() {
    let folder = Folder::new();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/cmake");
    for name in ["CMakeLists.txt", "main.c", "kernels/curve.rk", "kernels/shape.rk"] {
        folder.write(&format!("my café/{name}"), fs::read(example.join(name)).unwrap());
    }
    let cmake = |arguments: &[&str]| {
        finish(Command::new("cmake").args(arguments).current_dir(folder.path("my café")), 0).out
    };
    let points = || {
        let mut curve = Command::new(folder.path("my café/build/curve"));
        finish(curve.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"), 0).out
    };
    let compiles = || cmake(&["--build", "build"]).contains("Generating CURVE_SPV.spv");

    cmake(&["-S", ".", "-B", "build", concat!("-DREKNIT=", env!("CARGO_BIN_EXE_reknit"))]);
    assert!(compiles() && !compiles());
    assert_eq!(points(), "0 0.25 1 2.25 4 6.25 9 12.25 16 20.25\n");
    folder.write("my café/kernels/shape.rk", "fn shape(x: f32) -> f32 { 2.0 * x }");
    assert!(compiles());
    assert_eq!(points(), "0 1 2 3 4 5 6 7 8 9\n");
}
