//! Compiles the kernel of the ash example, as a build script does in place of `include_kernels!`.

use std::{env, fs, path::Path};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (name, options) = ("ash/bodies.rk", reknit::Options::default());
    let compiled =
        reknit::compile_with(name, fs::read(name)?, &options, &mut |name: &str| fs::read(name))?;
    for file in compiled.imports.iter().map(String::as_str).chain([name]) {
        println!("cargo::rerun-if-changed={file}");
    }
    for line in compiled.warnings.to_string().lines() {
        println!("cargo::warning={line}");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("bodies.rs"), compiled.to_rust())?)
}
