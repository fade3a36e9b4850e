//! The `reknit` command, as a user sees it. These tests need spirv-val and a Vulkan driver.

mod bounds;
mod build;
mod check;
mod debug;
#[cfg(target_os = "linux")]
mod driver;
mod fmt;
mod hosts;
mod imports;
mod inspect;
mod modules;
#[cfg(target_os = "linux")]
mod output;
mod overrides;
mod par;
mod pictures;
mod precise;
mod reflect;
mod run;
#[cfg(target_os = "linux")]
mod stats;
mod steps;
mod structurize;
mod test;
mod tiles;
mod validate;
mod webgpu;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

const DOUBLE: &str = "\
#[workgroup(4)]
kernel double(x: &[u32], y: &mut [u32]) {
    let i = global_id().x;
    y[i] = 2 * x[i];
}
";

const TWO: &str = "\
#[workgroup(1)] kernel first(out: &mut [u32]) { out[0] = 1; }
#[workgroup(1)] kernel second(out: &mut [u32]) { out[0] = 2; }
";

/// A folder of the test's own with a few source files, where commands run.
struct Folder {
    root: TempDir,
    environment: Vec<(&'static str, PathBuf)>,
}

/// What a command wrote.
struct Said {
    bytes: Vec<u8>,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self { root: TempDir::new().unwrap(), environment: Vec::new() };
        folder.write("double.rk", DOUBLE);
        folder.write("two.rk", TWO);
        folder.write("bad.rk", "kernel k(out: &mut [u32]) {\n    out[0] = nowhere;\n}\n");
        folder.write(
            "warns.rk",
            "kernel k(out: &mut [u32]) {\n    let spare = 1;\n    out[0] = 1;\n}\n",
        );
        folder.write("helpers.rk", "fn _half(x: f32) -> f32 { x / 2.0 }\n");
        folder
    }

    /// As on a machine with no Vulkan driver and no programs.
    fn bare() -> Self {
        let mut folder = Self::new();
        for name in ["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "PATH"] {
            folder.environment.push((name, folder.path("nothing.json")));
        }
        folder.environment.push(("REKNIT_SPIRV_VAL", "".into()));
        folder
    }

    /// With the current spirv-val and lavapipe; `None` if the user has chosen to do without.
    fn current() -> Option<Self> {
        let tools = std::env::var_os("REKNIT_CURRENT").expect("run the tests with scripts/test");
        if tools == "none" {
            _ = writeln!(std::io::stderr(), "left out: a test of maximal reconvergence");
            return None;
        }
        let tools = PathBuf::from(tools);
        let driver = format!("share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
        let environment = vec![
            ("REKNIT_SPIRV_VAL", tools.join("bin/spirv-val")),
            ("VK_ICD_FILENAMES", tools.join(&driver)),
            ("VK_DRIVER_FILES", tools.join(&driver)),
        ];
        Some(Self { environment, ..Self::new() })
    }

    /// Puts a shell script in the place of spirv-val.
    #[cfg(unix)]
    fn fake_validator(&mut self, script: &str) {
        // The shell writes it: a file that this process has open for writing could not be run.
        let make = "printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\" && chmod +x \"$0\"";
        let made =
            Command::new("sh").args(["-c", make]).arg(self.path("fake")).arg(script).status();
        assert!(made.unwrap().success());
        self.environment.push(("REKNIT_SPIRV_VAL", self.path("fake")));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The command with these arguments, which are split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_reknit"));
        command.args(line.split_whitespace()).current_dir(&self.root).env_remove("REKNIT_DEVICE");
        command.envs(self.environment.clone()).stdin(Stdio::null());
        command
    }

    /// Runs a command, which must end with this status.
    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Said {
        finish(&mut self.command(line), status)
    }

    /// Validates a file, and runs it on both runners with and without the optimizer. Each must
    /// leave these numbers in `out`.
    #[track_caller]
    fn gives(&self, file_and_flags: &str, arguments: &str, out: impl Into<serde_json::Value>) {
        let out = out.into();
        for level in ["-O0", "-O1"] {
            self.run(&format!("validate {file_and_flags} {level}"), 0);
            for on in ["interpreter", "vulkan"] {
                let line = format!("run {file_and_flags} {level} {arguments} --json --on {on}");
                let found: serde_json::Value = self.run(&line, 0).out.parse().unwrap();
                assert_eq!(found["out"], out, "{line}");
            }
        }
    }

    /// Runs a command with a file as its standard input.
    #[track_caller]
    fn pipe(&self, file: &str, line: &str, status: i32) -> Said {
        finish(self.command(line).stdin(fs::File::open(self.path(file)).unwrap()), status)
    }
}

#[track_caller]
fn finish(command: &mut Command, status: i32) -> Said {
    let output = command.output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s).into());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}\n{err}");
    Said { bytes: output.stdout, out, err }
}

/// Checks that the text holds each part, in order.
#[track_caller]
fn holds(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { panic!("no `{part}` in:\n{text}") };
        rest = after;
    }
}

#[test]
fn bad_usage_is_status_2() {
    let folder = Folder::new();
    for line in [
        "",
        "biuld double.rk",
        "build",
        "build double.rk --target-env vulkan1.0",
        "build double.rk -Wall",
        "inspect double.rk --show nothing",
        "run double.rk --groups 1,1,1,1",
        "run double.rk --subgroup-size 3",
        "run double.rk --on vulkan --subgroup-size 4",
        "run double.rk --out y",
        "test double.rk --entry double",
    ] {
        let said = folder.run(line, 2);
        assert!(said.out.is_empty() && !said.err.is_empty(), "{line}");
    }
}

#[test]
fn the_manual_names_every_subcommand_and_flag() {
    let folder = Folder::new();
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/command-line.md");
    let manual = fs::read_to_string(manual).unwrap();
    let help = folder.run("--help", 0).out;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(names.len() > 6, "{help}");
    for name in names.into_iter().filter(|&name| name != "help") {
        holds(&manual, &[&format!("reknit {name}")]);
        let help = folder.run(&format!("{name} --help"), 0).out;
        let flags = help.lines().filter_map(|line| line.split([' ', ',']).find(|w| !w.is_empty()));
        for flag in flags.filter(|word| word.starts_with('-') && !["-", "-h"].contains(word)) {
            holds(&manual, &[&format!("`{flag}")]);
        }
    }
}

#[test]
fn version_and_completions() {
    let folder = Folder::new();
    assert_eq!(folder.run("--version", 0).out, format!("reknit {}\n", env!("CARGO_PKG_VERSION")));
    for shell in ["bash", "zsh", "fish", "powershell"] {
        holds(&folder.run(&format!("completions {shell}"), 0).out, &["reknit", "target-env"]);
    }
}
