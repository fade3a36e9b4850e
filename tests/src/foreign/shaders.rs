//! Modules from Khronos's tools: GLSL through glslang, and assembly through spirv-as.

use std::path::Path;
use std::process::Command;

use super::{bytes, pipe, words};

/// A valid module.
pub struct Shader {
    /// Its source's file name, and how it was compiled.
    pub name: String,
    /// The module.
    pub words: Vec<u32>,
    /// The Vulkan that it is for.
    pub target: &'static str,
}

/// Each wanted GLSL file in a folder: as glslang writes it with these flags, and after `spirv-opt -O`.
pub fn shaders(folder: &Path, flags: &[&str], wanted: impl Fn(&str) -> bool) -> Vec<Shader> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    paths.retain(|path| wanted(path.to_str().unwrap()));
    paths.sort();
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("out.spv");
    let compile = |path: &Path| {
        let target = match path.extension().unwrap().to_str().unwrap() {
            "vert" | "geom" => "vulkan1.0",
            "comp" | "tesc" => "vulkan1.1",
            "frag" | "mesh" | "task" => "vulkan1.3",
            _ => "vulkan1.2",
        };
        let mut glslang = Command::new("glslangValidator");
        glslang.args(flags).args(["--target-env", target, "-o"]).args([&out, path]);
        let said = glslang.output().expect("glslangValidator is missing; scripts/test installs it");
        assert!(said.status.success(), "{}", String::from_utf8_lossy(&said.stdout));
        let plain = words(&std::fs::read(&out).unwrap());
        let optimized = tool("spirv-opt", &["-O", "-", "-o", "-"], &bytes(&plain));
        let name = path.file_name().unwrap().display();
        [(format!("{name}"), plain), (format!("{name} -O"), optimized)]
            .map(|(name, words)| Shader { name, words, target })
    };
    paths.iter().flat_map(|path| compile(path)).collect()
}

/// Assembles a module for Vulkan 1.2. Ids that are numbers keep them.
pub fn assemble(text: &str) -> Vec<u32> {
    let flags = ["--target-env", "vulkan1.2", "--preserve-numeric-ids", "-", "-o", "-"];
    tool("spirv-as", &flags, text.as_bytes())
}

fn tool(program: &str, arguments: &[&str], input: &[u8]) -> Vec<u32> {
    let output = pipe(program, arguments, input);
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    words(&output.stdout)
}
