use crate::{DOUBLE, Folder, finish, holds};

fn has(module: &[u8], text: &str) -> bool {
    module.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn a_module_is_the_same_by_every_route() {
    let folder = Folder::bare();
    let said = folder.run("build double.rk", 0);
    assert_eq!((&*said.out, &*said.err), ("", ""));
    let module = folder.read("double.spv");
    let words = reknit::compile("", DOUBLE, &Default::default()).unwrap().words;
    assert_eq!(module, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());

    assert_eq!(folder.run("build double.rk -o -", 0).bytes, module);
    assert_eq!(folder.pipe("double.rk", "build -", 0).bytes, module);
    let saved = format!("\u{FEFF}{}", DOUBLE.replace('\n', "\r\n"));
    folder
        .write("my café/k.rk", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    finish(folder.command("build").arg("my café/k.rk"), 0);
    assert_eq!(folder.read("my café/k.spv"), module);
}

#[test]
fn flags_reach_the_module() {
    let folder = Folder::new();
    let build = |flags: &str| folder.run(&format!("build two.rk -o - {flags}"), 0).bytes;
    let plain = build("--validate -O0");
    assert!(has(&plain, "first\0") && has(&plain, "second\0"));
    let one = build("--validate --entry second");
    assert!(!has(&one, "first\0") && has(&one, "second\0"));
    assert_eq!(build("--entry first -O1 --entry second -O1"), one);
    let extension = "SPV_KHR_maximal_reconvergence";
    assert!(!has(&plain, extension) && has(&build("--reconvergence maximal"), extension));
    let minor = |vulkan| build(&format!("--target-env vulkan1.{vulkan}"))[5];
    assert_eq!((plain[5], [1, 2, 3, 4].map(minor)), (3, [3, 5, 6, 6]));
}

#[test]
fn a_failure_says_why_and_keeps_the_old_output() {
    let folder = Folder::bare();
    folder.write("old.spv", "old");
    folder.write("folder/file", "");
    for (line, parts) in [
        ("bad.rk", &["error: ", "bad.rk:2:14", "out[0] = nowhere;"][..]),
        ("warns.rk -Werror", &["error: ", "warns.rk:2:9", "-Werror"]),
        ("helpers.rk", &["`helpers.rk` has no kernel"]),
        ("two.rk --entry third", &["no kernel `third`", "`first`, `second`"]),
        ("missing.rk", &["cannot read `missing.rk`"]),
        ("folder", &["cannot read `folder`"]),
        ("double.rk --validate", &["cannot run `spirv-val`", "spirv-tools", "REKNIT_SPIRV_VAL"]),
    ] {
        let said = folder.run(&format!("build {line} -o old.spv"), 1);
        holds(&said.err, parts);
        assert!(said.out.is_empty() && !said.err.contains('\x1b'));
        assert_eq!(folder.read("old.spv"), b"old");
    }
}

#[test]
fn a_warning_is_shown_and_stops_nothing() {
    let said = Folder::new().run("build warns.rk -o -", 0);
    holds(&said.err, &["warning: ", "warns.rk:2:9"]);
    assert!(has(&said.bytes, "k\0"));
}
