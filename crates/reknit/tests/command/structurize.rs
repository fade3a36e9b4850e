//! `structurize`, and `inspect` on a module.

use super::{Folder, holds};

/// A folder with `valid.spv`, and with `bare.spv`, which lacks its merge instructions.
fn modules() -> Folder {
    let folder = Folder::new();
    folder.write(
        "loop.rk",
        "kernel k(x: &mut [u32]) { while x[0] < 9 { if x[1] > 0 { x[1] -= 1; } x[0] += 1; } }",
    );
    folder.run("build loop.rk -O0 -o valid.spv", 0);
    let valid = folder.read("valid.spv");
    let (mut bare, mut rest) = (valid[..20].to_vec(), &valid[20..]);
    while let [low, high, words, ..] = *rest {
        let inst = rest.split_off(..4 * usize::from(words)).unwrap();
        if !matches!([low, high], [246 | 247, 0]) {
            bare.extend(inst);
        }
    }
    folder.write("bare.spv", bare);
    folder
}

#[test]
fn a_module_is_mended_in_place_or_kept_as_it_is() {
    let folder = modules();
    assert!(folder.pipe("valid.spv", "structurize -", 0).bytes == folder.read("valid.spv"));
    folder.run("validate bare.spv", 1);
    folder.run("structurize bare.spv -o bare.spv --validate", 0);
    folder.run("validate bare.spv", 0);
}

#[test]
fn a_bad_module_is_status_1_with_its_offset_and_nothing_is_written() {
    let folder = modules();
    folder.write("cut.spv", &folder.read("bare.spv")[..26]);
    holds(&folder.run("structurize cut.spv -o out.spv", 1).err, &["`cut.spv`, word 6"]);
    holds(&folder.run("structurize loop.rk -o out.spv", 1).err, &["word 0", "not SPIR-V"]);
    holds(&folder.run("structurize bare.spv -o loop.rk", 1).err, &["source file"]);
    assert!(!folder.path("out.spv").exists());
}

#[test]
fn inspect_takes_a_module() {
    let folder = modules();
    let show = |stage: &str| folder.run(&format!("inspect bare.spv --show {stage}"), 0).out;
    assert!(show("ir").contains("OpBranch") && !show("ir").contains("OpLoopMerge"));
    holds(&show("asm"), &["OpEntryPoint", "OpLoopMerge", "OpSelectionMerge"]);
    holds(&show("regions"), &["fn k", "region", "entries: %"]);
    holds(&show("structured"), &["loop {", "break"]);
    holds(&show("svg"), &["<svg", "OpStore"]);
    folder.run("inspect bare.spv --show uniformity", 2);
}
