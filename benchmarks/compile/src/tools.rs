//! The compilers, as commands and as functions.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::measure::{self, beside};

pub fn reknit(input: &Path, output: &Path, optimize: bool) -> Result<Command> {
    let mut command = Command::new(beside("reknit")?);
    command.arg("build").arg(input).arg("-o").arg(output).args((!optimize).then_some("-O0"));
    Ok(command)
}

pub fn naga(input: &Path, output: &Path) -> Result<Command> {
    let mut command = Command::new(beside("naga")?);
    command.args([input, output]);
    Ok(command)
}

pub fn glslang(input: &Path, output: &Path) -> Command {
    let mut command = Command::new("glslangValidator");
    command.args(["--target-env", "vulkan1.1", "-o"]).args([output, input]);
    command
}

/// The module that reknit makes of one kernel.
pub fn compile(source: &str, entry: &str, optimize: bool) -> Result<reknit::Compiled> {
    let mut options = reknit::Options::default();
    options.entry = Some(entry.into());
    options.optimize = optimize;
    Ok(reknit::compile(entry, source, &options)?)
}

/// The module that glslang and then `spirv-opt -O` make. The macro `ENTRY_name` says which kernel
/// it is to be the twin of.
pub fn optimized_glsl(source: &str, entry: &str) -> Result<Vec<u32>> {
    let folder = tempfile::tempdir()?;
    let [input, plain, output] = ["in.comp", "plain.spv", "out.spv"].map(|f| folder.path().join(f));
    fs::write(&input, source)?;
    let mut optimizer = Command::new("spirv-opt");
    optimizer.args(["-O", "--target-env=vulkan1.1", "-o"]).args([&output, &plain]);
    let mut compiler = glslang(&input, &plain);
    compiler.arg(format!("-DENTRY_{entry}"));
    for command in [compiler, optimizer] {
        ensure!(measure::command(&command, 120)?.finished, "{command:?} took too long");
    }
    Ok(words(&fs::read(output)?).collect())
}

/// Slang compiles `length()` of an array in a GLSL buffer block to the constant 2³¹ - 1, which is wrong, and shorter
/// than the right code. So it gets such blocks as its own buffer types, with this for their length.
const SLANG_LENGTHS: &str = "
extension<T> StructuredBuffer<T> { uint length() { uint len, stride; GetDimensions(len, stride); return len; } }
extension<T> RWStructuredBuffer<T> { uint length() { uint len, stride; GetDimensions(len, stride); return len; } }
";

/// A line of GLSL, but with `buffer Name { T items[]; };` as Slang would declare it.
fn with_slang_buffer(line: &str) -> String {
    let words: Vec<&str> = line.split_whitespace().collect();
    let ["layout(binding", "=", binding, .., "buffer", _, "{", element, items, "};"] = words[..]
    else {
        return line.into();
    };
    let kind = if words.contains(&"readonly") { "StructuredBuffer" } else { "RWStructuredBuffer" };
    format!("layout(binding = {binding} {kind}<{element}> {};", items.trim_end_matches("[];"))
}

/// The module that Slang makes of the same GLSL, with its optimizer on, unless it refuses the source.
pub fn slang_from_glsl(source: &str, entry: &str) -> Result<Option<Vec<u32>>> {
    let library = std::env::var("SLANG_LIBRARY").context("run this with scripts/benchmark")?;
    let folder = tempfile::tempdir()?;
    let [input, output, request] =
        ["in.slang", "out.spv", "request"].map(|name| folder.path().join(name));
    let lines: Vec<String> = source.lines().map(with_slang_buffer).collect();
    fs::write(&input, lines.join("\n") + SLANG_LENGTHS)?;
    fs::write(&request, "\n")?;
    let mut slang = Command::new("python3");
    slang
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/../generics/slang.py"), &library])
        .args([&input, &output]);
    slang.args(["-O2", "-allow-glsl", &format!("-DENTRY_{entry}")]).stdin(fs::File::open(request)?);
    let done = slang.output()?;
    if !done.status.success() {
        eprintln!("Slang refuses `{entry}`: {}", String::from_utf8_lossy(&done.stderr));
        return Ok(None);
    }
    Ok(Some(words(&fs::read(output)?).collect()))
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word))
}
