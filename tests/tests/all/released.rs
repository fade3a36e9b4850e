//! What users wrote against a release, and what it wrote for them, on today's code. The files are
//! in `tests/released/`, and never change.

#[rustfmt::skip]
#[path = "../../released/0.1.0/client.rs"]
mod client;

/// The Rust that the release generated, as a user may have kept it.
mod stored_rust {
    include!("../../released/0.1.0/interface.rs");
    include!("../../released/0.1.0/host.rs");
}

/// The same user's code, on the Rust that is generated today.
mod fresh_rust {
    reknit_host::include_kernels!("../../released/0.1.0/interface.rk");
    include!("../../released/0.1.0/host.rs");
}

use std::path::Path;
use std::process::Command;

use reknit_ir::host::Dispatch;
use reknit_tests::{device, release_binary};
use serde_json::Value;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/released/0.1.0");

fn stored(name: &str) -> String {
    std::fs::read_to_string(Path::new(FOLDER).join(name)).unwrap()
}

/// Runs the command, which must succeed, and gives what it prints.
fn reknit(folder: impl AsRef<Path>, line: &str) -> String {
    let mut command = Command::new(release_binary());
    let output = command.args(line.split(' ')).current_dir(folder).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "reknit {line}\n{out}\n{err}");
    out
}

#[test]
fn its_test_comments_hold() {
    let said = reknit(FOLDER, "test kernels --validate --on interpreter,vulkan");
    assert!(said.ends_with("\n41 passed, 0 failed\n"), "{said}");
}

#[test]
fn its_command_lines_are_accepted() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("kernels")).unwrap();
    for name in ["interface.rk", "keep.rk", "kernels/saxpy.rk", "kernels/matmul.rk"] {
        std::fs::write(folder.path().join(name), stored(name)).unwrap();
    }
    for line in stored("commands.txt").lines().skip(1) {
        reknit(&folder, line);
    }
}

#[test]
fn its_data_files_give_the_same_numbers() {
    for end in ["npy", "bin", "json", "csv", "txt"] {
        let files =
            ["floats", "halves", "mixed", "one"].map(|it| format!("_{it}=@data/{it}.{end}"));
        let line = format!("run keep.rk --on interpreter {}", files.join(" "));
        assert_eq!(reknit(FOLDER, &line), stored("data/printed.txt"), "{end}");
    }
}

/// Whether `new` has all that `old` has. Objects may gain keys.
fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| extends(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| extends(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn reflection_says_all_that_it_said() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("interface.rk"), stored("interface.rk")).unwrap();
    let new: Value = reknit(&folder, "build interface.rk --reflect -").parse().unwrap();
    assert!(extends(&new, &stored("interface.json").parse().unwrap()), "{new:#}");
}

/// A host may have kept its structs, its module, or both.
#[test]
fn old_and_new_structs_fit_old_and_new_modules() {
    let compiled = reknit::compile("interface.rk", stored("interface.rk"), &Default::default());
    let kernel = &compiled.unwrap().kernels[0];
    for words in [stored_rust::WORDS, fresh_rust::WORDS] {
        for (buffers, push) in [stored_rust::inputs(), fresh_rust::inputs()] {
            let mut dispatch = Dispatch { groups: [1; 3], buffers, push, overrides: Vec::new() };
            device().run(words, kernel, &mut dispatch).unwrap();
            stored_rust::check(&dispatch.buffers[0]);
            fresh_rust::check(&dispatch.buffers[0]);
        }
    }
}
