use crate::{Folder, holds};

#[test]
fn modules_and_sources_are_judged_one_by_one() {
    let folder = Folder::new();
    folder.run("build double.rk --target-env vulkan1.3", 0);
    let module = folder.read("double.spv");
    folder.write("cut.spv", &module[..module.len() - 4]);
    folder.write("empty.spv", "");
    let said = folder.run("validate cut.spv double.spv empty.spv bad.rk two.rk", 1);
    assert_eq!(said.out, "double.spv: valid for vulkan1.3\ntwo.rk: valid for vulkan1.1\n");
    holds(&said.err, &["rejects `cut.spv`", "OpFunctionEnd", "rejects `empty.spv`", "bad.rk:2:14"]);
    assert_eq!(folder.pipe("double.spv", "validate -", 0).out, "<stdin>: valid for vulkan1.3\n");
    holds(&folder.run("validate double.spv --target-env vulkan1.1", 1).err, &["version"]);
}

#[test]
fn a_current_validator_takes_the_newest_modules() {
    let Some(folder) = Folder::current() else { return };
    let said = folder.run("validate double.rk --target-env vulkan1.4 --reconvergence maximal", 0);
    assert_eq!(said.out, "double.rk: valid for vulkan1.4\n");
}

#[test]
#[cfg(unix)]
fn nothing_is_written_without_the_validators_word() {
    let complain = |text| format!("echo 'error: {text}' >&2; exit 1");
    for (script, parts) in [
        (complain("Unrecognized target env: vulkan1.4"), ["too old", "REKNIT_SPIRV_VAL"]),
        (complain("line 6: Invalid execution mode operand: 6023"), ["maximal", "conda-forge"]),
        (complain("line 9: no good"), ["note: line 9: no good", "a bug in reknit"]),
        ("kill -9 $$".into(), ["no verdict", "signal"]),
    ] {
        let mut folder = Folder::new();
        folder.fake_validator(&script);
        holds(&folder.run("build double.rk --validate", 1).err, &parts);
        assert!(!folder.path("double.spv").exists());
        holds(&folder.run("test double.rk --on interpreter", 1).out, &["0 passed, 1 failed"]);
    }
}
