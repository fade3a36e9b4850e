//! The examples print what they should.

use std::process::Command;

#[test]
fn pseudo_code() {
    let output = Command::new(env!("CARGO_BIN_EXE_pseudo-code")).output().unwrap();
    assert!(output.status.success());
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.lines().eq(include_str!("pseudo_code.txt").lines()), "{printed}");
}
