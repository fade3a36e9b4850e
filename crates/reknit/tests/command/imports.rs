//! `import`, `--depfile` and `-D`.

use std::process::Command;

use crate::{Folder, finish, holds};

fn project() -> Folder {
    let folder = Folder::new();
    folder.write(
        "app/main.rk",
        r#"override FIRST: u32 = 1;
        import "../my lib/a.rk";
        import "./../my lib/deep/../b#$.rk";
        override LAST: u32 = 3;
        #[workgroup(1)] kernel main(out: &mut [u32]) { out[0] = a(FIRST) + b(LAST) + SCALE; }"#,
    );
    folder.write(
        "my lib/a.rk",
        "import \"deep/é.rk\"; fn a(x: u32) -> u32 { x * SCALE } fn spare() {}",
    );
    folder.write(
        "my lib/b#$.rk",
        "import \"../my lib/deep/é.rk\"; fn b(x: u32) -> u32 { x * MIDDLE }",
    );
    folder.write("my lib/deep/é.rk", "const SCALE: u32 = 100; override MIDDLE: u32 = 2;");
    folder
}

#[test]
fn a_file_comes_in_once_and_its_overrides_stand_where_it_is_imported() {
    let folder = project();
    folder.gives("app/main.rk -Werror", "out=0", [100 + 3 * 2 + 100]);
    folder.gives("app/main.rk", "out=0 0=4 1=5 2=6", [4 * 100 + 6 * 5 + 100]);
}

#[cfg(unix)]
#[test]
fn symbolic_links_lead_where_the_system_says() {
    let folder = project();
    std::os::unix::fs::symlink("my lib/deep", folder.path("link")).unwrap();
    folder.write("a.rk", "not this one");
    folder.write(
        "k.rk",
        r#"import "link/é.rk"; import "link/../a.rk"; import "my lib/a.rk";
        #[workgroup(1)] kernel k(out: &mut [u32]) { out[0] = a(7); }"#,
    );
    folder.gives("k.rk", "out=0", [700]);
}

#[test]
fn imported_kernels_are_entry_points() {
    let folder = Folder::new();
    folder.write("all.rk", "import \"two.rk\";");
    folder.gives("all.rk --entry second", "out=0", [2]);
}

#[test]
fn cycles_clashes_and_missing_files_are_errors() {
    let folder = Folder::new();
    folder.write("a.rk", "import \"sub/b.rk\";");
    folder.write("sub/b.rk", "\nimport \"../a.rk\";");
    let said = folder.run("check ./a.rk", 1).err;
    holds(&said, &["`./a.rk` imports itself", "sub/b.rk:2:8", "`sub/b.rk` is imported here"]);

    folder.write("clash.rk", "import \"two.rk\";\nfn first() {}");
    holds(
        &folder.run("check clash.rk", 1).err,
        &["`first` is defined twice", "clash.rk:2:4", "two.rk:1:"],
    );

    folder.write("sub/lost.rk", "import \"nowhere.rk\";");
    holds(
        &folder.run("check sub/lost.rk", 1).err,
        &["cannot import `sub/nowhere.rk`", "lost.rk:1:8"],
    );

    folder.write("wrong.rk", "import \"bad.rk\";");
    holds(&folder.run("check wrong.rk", 1).err, &["`nowhere`", "bad.rk:2:14"]);
}

#[test]
fn imports_nest_64_deep() {
    let folder = Folder::new();
    for i in 0..65 {
        folder.write(&format!("{i}.rk"), format!("import \"{}.rk\";", i + 1));
    }
    folder.write("65.rk", "");
    folder.run("check 1.rk", 0);
    holds(&folder.run("check 0.rk", 1).err, &["imports nest at most 64 deep"]);
}

#[test]
fn no_output_replaces_an_import_or_another_output() {
    let folder = Folder::new();
    folder.write("part.inc", "const N: u32 = 1;");
    folder.write("k.rk", "import \"part.inc\"; kernel k() {}");
    for flag in ["-o", "--reflect", "--depfile"] {
        folder.run(&format!("build k.rk {flag} part.inc"), 1);
    }
    assert_eq!(folder.read("part.inc"), b"const N: u32 = 1;");
    folder.run("build k.rk --reflect k.spv", 2);
    folder.run("build k.rk --reflect nowhere/k.json", 1);
    assert!(!folder.path("k.spv").exists());
}

#[cfg(unix)]
#[test]
fn a_name_that_make_would_misread_is_refused() {
    let folder = Folder::new();
    folder.run("build double.rk -o k.spv --depfile k.d", 0);
    let before = [folder.read("k.spv"), folder.read("k.d")];
    for sign in [';', '|'] {
        folder.write(&format!("a{sign}b.rk"), "kernel other() {}");
        folder.write("k.rk", format!("import \"a{sign}b.rk\";"));
        let said = folder.run("build k.rk --depfile k.d", 1);
        holds(&said.err, &["a depfile cannot hold", &format!("its `{sign}`")]);
        assert_eq!([folder.read("k.spv"), folder.read("k.d")], before);
    }
}

#[cfg(unix)]
#[test]
fn make_reads_the_depfile() {
    let folder = project();
    finish(folder.command("build app/main.rk --depfile k.d -o").arg("the k.spv"), 0);
    let rule = r"the\ k.spv: app/main.rk my\ lib/a.rk my\ lib/deep/é.rk my\ lib/b\#$$.rk";
    assert_eq!(String::from_utf8(folder.read("k.d")).unwrap().lines().next(), Some(rule));

    folder.write("Makefile", "the\\ k.spv:\n\tfalse\ninclude k.d\n");
    let is_stale = |status| finish(Command::new("make").arg("-qC").arg(folder.path("")), status);
    is_stale(0);
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    std::fs::File::open(folder.path("my lib/b#$.rk")).unwrap().set_modified(later).unwrap();
    is_stale(1);
}

#[test]
fn a_define_replaces_a_constant() {
    let folder = project();
    folder.gives("app/main.rk -D SCALE=1 -DSCALE=2*5", "out=0", [10 + 3 * 2 + 10]);
    folder.write(
        "k.rk",
        "const OLD: u32 = 2; const N: u32 = OLD; const T: [i32; 2] = [0; 2]; const LATE: u32 = 3;
        #[workgroup(N)] kernel k(out: &mut [i32]) { out[local_index()] = T[1] * LATE as i32; }",
    );
    folder.gives("k.rk -Werror -D N=LATE -D T=[1,-2]", "out=zeros:4", [-6, -6, -6, 0]);
    for (define, cause) in [
        ("SCAL=1", "did you mean `SCALE`"),
        ("SCALE=1.5", "expected `u32`"),
        ("SCALE=-", "<-D SCALE>"),
        ("LAST=1", "which is an `override`"),
    ] {
        holds(&folder.run(&format!("check app/main.rk -D {define}"), 1).err, &[cause]);
    }
    folder.run("check app/main.rk -D SCALE", 2);
}
