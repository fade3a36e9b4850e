//! rustc as the reference for programs that are both Rust and reknit.
//!
//! Such a program has a `fn run(input: &[u32], out: &mut [u32])`. Unlike the interpreter, rustc
//! shares nothing with reknit's front end, so a comparison with it finds the faults of that too.

use std::fmt::Write;
use std::process::Command;

use crate::{Program, Runner};

/// What every program gets as `input`.
const INPUT: [u32; 8] = [3, 5, 8, 13, 6, 9, 14, 12];

/// The length of `out`, which starts as zeros.
const OUTPUT_WORDS: usize = 64;

/// A program, with what it writes when rustc has compiled it.
pub struct Judged {
    /// Its text.
    pub source: String,
    /// `out` after the run.
    pub expected: Vec<u32>,
}

/// Compiles and runs programs with rustc, with overflow checks off. They become the modules of one
/// crate, since rustc takes longer to start than to compile one.
pub fn judge(sources: Vec<String>) -> Vec<Judged> {
    let mut text = String::new();
    let mut calls = String::new();
    for (number, source) in sources.iter().enumerate() {
        let source = source.replace("crate::", &format!("crate::program_{number}::"));
        let body = format!("let mut out = [0; {OUTPUT_WORDS}]; run(&{INPUT:?}, &mut out);");
        let show = format!("pub fn show() {{ {body} println!(\"{{out:?}}\"); }}");
        writeln!(text, "mod program_{number} {{\n{source}\n{show}\n}}").unwrap();
        writeln!(calls, "program_{number}::show();").unwrap();
    }
    writeln!(text, "fn main() {{\n{calls}}}").unwrap();

    let folder = tempfile::tempdir().unwrap();
    let (file, binary) = (folder.path().join("programs.rs"), folder.path().join("programs"));
    std::fs::write(&file, text).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition", "2024", "--cap-lints", "allow", "-C", "overflow-checks=off", "-o"]);
    output_of(rustc.args([&binary, &file]));

    let printed = output_of(&mut Command::new(binary));
    assert_eq!(printed.lines().count(), sources.len());
    let mut judged = Vec::new();
    for (source, line) in sources.into_iter().zip(printed.lines()) {
        let numbers = line.trim_matches(['[', ']']).split(", ");
        judged.push(Judged { source, expected: numbers.map(|n| n.parse().unwrap()).collect() });
    }
    judged
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Judged {
    /// Demands the same of reknit, with and without the optimizer.
    pub fn compare(&self, runner: Runner) {
        let kernel = "#[workgroup(1)] kernel main(input: &[u32], out: &mut [u32])";
        let source = format!("{}\n{kernel} {{ run(input, out); }}", self.source);
        for optimize in [false, true] {
            let program = Program::new(&source).with_optimizer(optimize);
            let launch = program.launch("main", &[1]).buffer(&INPUT).zeros(OUTPUT_WORDS);
            let got = launch.run(runner).get::<u32>(1);
            assert_eq!(got, self.expected, "{runner:?}, optimize: {optimize}\n{source}");
        }
    }
}
