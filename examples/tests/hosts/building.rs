//! `include_kernels!` as rustc sees it: its errors, its warnings, and the files that it watches.

use std::fs;
use std::process::Command;

/// Checks a crate whose `src/lib.rs` is `code`, beside the files `src/k.rk` and `part.rk`.
/// Gives whether that succeeds, what rustc says, and the files that it tells cargo to watch.
fn check(code: &str, part: &str) -> (bool, String, String) {
    let folder = tempfile::Builder::new().prefix("a \"é\" ").tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::create_dir(path("src")).unwrap();
    fs::write(path("src/lib.rs"), code).unwrap();
    fs::write(path("src/k.rk"), "import \"../part.rk\"; kernel k(x: &mut [P], p: P) { x[0] = p; }")
        .unwrap();
    fs::write(path("part.rk"), part).unwrap();

    // A nested cargo would build the compiler again, so take the crate that this test was given.
    let built = std::env::current_exe().unwrap().with_file_name("");
    let name = if code.contains("reknit_wgpu") { "reknit_wgpu" } else { "reknit_host" };
    let is_host = |file: &str| file.starts_with(&format!("lib{name}-")) && file.ends_with(".rlib");
    let host =
        built.read_dir().unwrap().flatten().filter(|f| is_host(&f.file_name().to_string_lossy()));
    let host = host.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap();
    let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["src/lib.rs", "--edition=2021", "--crate-type=lib", "--emit=metadata,dep-info"])
        .arg(format!("--extern={name}={}", host.path().display()))
        .arg(format!("-Ldependency={}", built.display()))
        .current_dir(&folder)
        .output()
        .unwrap();
    let watched = fs::read_to_string(path("lib.d")).unwrap_or_default();
    (output.status.success(), String::from_utf8(output.stderr).unwrap(), watched)
}

const PLAIN: &str = "reknit_host::include_kernels!(\"k.rk\");";
const PART: &str = "struct P { a: f32, b: vec3<f32> }";

#[test]
fn a_strict_crate_takes_the_code_and_watches_each_file() {
    let lints = "//! A crate.\n#![no_std] #![forbid(unsafe_code)] #![deny(warnings, missing_docs)]";
    let (passes, said, watched) = check(&format!("{lints} {PLAIN}"), PART);
    assert!(passes && said.is_empty(), "{said}");
    assert!(watched.contains("k.rk") && watched.contains("part.rk"), "{watched}");
}

#[test]
fn warnings_are_shown() {
    let (passes, said, _) = check(PLAIN, &format!("{PART}\nfn f() {{ let idle = 1; }}"));
    assert!(passes && said.starts_with("warning") && said.contains("part.rk:2:14"), "{said}");
}

#[test]
fn errors_stop_the_build_and_name_their_cause() {
    let with = |options: &str| PLAIN.replace(");", &format!(", {options});"));
    for (code, part, cause) in [
        (PLAIN.into(), "struct P { a: f33 }", "part.rk:1:15"),
        (PLAIN.replace("k.rk", "src/k.rk"), PART, "starts from the folder of this Rust file"),
        (with("bounds = true"), PART, "the options are `bounds_checks`"),
        (with("target = \"1.3\""), PART, "vulkan1.3"),
        (with("entry = \"other\""), PART, "has no kernel `other`"),
    ] {
        let (passes, said, _) = check(&code, part);
        assert!(!passes && said.contains(cause), "{said}");
    }
}

#[test]
fn a_buffer_of_the_wrong_type_or_mutability_does_not_compile() {
    let with = |buffer: &str| {
        let function =
            format!("pub fn f(x: {buffer}) -> reknit_wgpu::Call {{ k(x, P::default()) }}");
        check(
            &format!(
                "reknit_wgpu::include_kernels!(\"k.rk\"); use reknit_wgpu::Buffer; {function}"
            ),
            PART,
        )
    };
    let (passes, said, _) = with("&mut Buffer<P>");
    assert!(passes && said.is_empty(), "{said}");
    for (buffer, cause) in [
        ("&Buffer<P>", "types differ in mutability"),
        ("&mut Buffer<f32>", "found `&mut Buffer<f32>`"),
    ] {
        let (passes, said, _) = with(buffer);
        assert!(!passes && said.contains(cause), "{said}");
    }
}
