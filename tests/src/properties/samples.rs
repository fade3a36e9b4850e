//! Inputs from which the fuzzers and the seeded tests start.

use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::foreign::{Kind, RandomGraph, bytes, is_merge, shaders, without};

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

fn files(folders: &[&str], extension: &str) -> Vec<Vec<u8>> {
    let entries = folders.iter().flat_map(|name| folder(name).read_dir().unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths.iter().map(|path| std::fs::read(path).unwrap()).collect()
}

/// The suite, the files with errors, and the examples in the language's manual.
pub fn source() -> Vec<Vec<u8>> {
    let manual = std::fs::read_to_string(folder("docs/language.md")).unwrap();
    let examples = manual.split("```rust rk").skip(1).filter_map(|rest| rest.split_once("```"));
    let files = files(&["shaders", "tests/cases", "tests/errors", "tests/rust"], "rk");
    examples.map(|(example, _)| example.into()).chain(files).collect()
}

/// Random choices.
pub fn program() -> Vec<Vec<u8>> {
    let mut rng = Rng::with_seed(1);
    (1..40).map(|size| (0..25 * size).map(|_| rng.u8(..)).collect()).collect()
}

/// A text with every form, and the IR of the sources.
pub fn ir() -> Vec<Vec<u8>> {
    let compile = |source: Vec<u8>| {
        let goal = reknit::pipeline::Goal::Ir;
        let program = reknit::pipeline::compile("", &source, &Default::default(), goal).ok()?;
        Some(program.module.to_string().into_bytes())
    };
    let compiled = source().into_iter().filter_map(compile);
    files(&["crates/reknit-ir/tests"], "ir").into_iter().chain(compiled).collect()
}

/// Shaders with and without their merge instructions, and random graphs.
pub fn spirv() -> Vec<Vec<u8>> {
    let shaders = shaders(&folder("tests/glsl"), &[], |_| true).into_iter();
    let shaders = shaders.flat_map(|shader| [without(&shader.words, is_merge), shader.words]);
    let mut rng = Rng::with_seed(1);
    let graphs = Kind::ALL.map(|kind| RandomGraph::new(&mut rng, kind, 8).module());
    shaders.chain(graphs).map(|words| bytes(&words)).collect()
}

/// Each text for each type and reader, and what those give when saved by NumPy's rules.
pub fn data() -> Vec<Vec<u8>> {
    let texts = [
        "1, 2, 3, 4, 5, 6",
        "x;y;z\r\n1.5;-2e3;inf\r\n# note\r\n",
        "[[1, 0x2], [3, 4], [5, 6]]",
        "1 2 3 4 5",
        "7",
        "iota:3",
        "// run: --groups 2,1 x=iota:3\n// tolerance: 1e-3\n// expect: x ~ 0, 1,\n//  2\n",
    ];
    let texts =
        texts.iter().flat_map(|text| (0..56).map(|choice| [&[choice], text.as_bytes()].concat()));
    texts.chain(super::data::npy_samples()).collect()
}
