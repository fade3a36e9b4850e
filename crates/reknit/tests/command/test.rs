use crate::{DOUBLE, Folder, TWO, holds};

const RIGHT: &str = "// run: x=1,2,3,4 y=zeros:4\n// expect: y = 2, 4, 6, 8\n";

#[test]
fn a_folder_is_searched_and_each_file_counted() {
    let folder = Folder::new();
    folder.write("suite/deep/x.txt", "1 2 3 4");
    folder.write("suite/deep/a.rk", DOUBLE.to_owned() + &RIGHT.replace("1,2,3,4", "@x.txt"));
    folder.write("suite/b.rk", format!("{TWO}// run: --entry second out=0\n// expect: out = 2"));
    folder.write("suite/c.rk", "kernel k() { let _x = nowhere; } // error: nowhere");
    folder.write("suite/.hidden/d.rk", "not a program");
    let said = folder.run("test suite double.rk helpers.rk", 0);
    let files = ["b.rk (2 runs)", "c.rk (refused", "a.rk (2 runs)", "double.rk (compiled"];
    holds(&said.out, &[&["the interpreter", "the Vulkan device"], &files[..]].concat());
    assert!(said.out.ends_with("\n5 passed, 0 failed\n") && !said.out.contains("left out"));
    folder.write("empty/notes.txt", "");
    holds(&folder.run("test empty", 1).err, &["no .rk file under `empty`"]);
}

#[test]
fn each_kind_of_failure_is_shown_at_its_line() {
    let folder = Folder::new();
    folder.write("good.rk", format!("{DOUBLE}{RIGHT}"));
    let wrong = format!("{DOUBLE}{}", RIGHT.replace("6, 8", "7, 8"));
    for (on, text, parts) in [
        ("interpreter", &wrong, ["y[2] is 6, expected 7", "t.rk:7:1", "on the interpreter"]),
        ("vulkan", &wrong, ["y[2] is 6, expected 7", "t.rk:7:1", "on the Vulkan device"]),
        (
            "vulkan,interpreter",
            &wrong.replace("x=1,2,", "x="),
            ["t.rk:4:", "t.rk:6", "interpreter"],
        ),
        ("interpreter", &wrong.replace("expect:", "expct:"), ["error: ", "expect:", "t.rk:7:1"]),
        (
            "interpreter",
            &wrong.replace("x=", "--entry k x="),
            ["no kernel `k`", "double", "t.rk:6:1"],
        ),
        ("interpreter", &format!("{DOUBLE}// error: any"), ["error: ", "compiles", "t.rk:6:1"]),
        // The line that a diagnostic quotes holds the comment, which must not meet itself.
        (
            "interpreter",
            &"kernel k() { x; } // error: zebra".into(),
            ["`x`", "no diagnostic", "zebra"],
        ),
    ] {
        folder.write("t.rk", text);
        let said = folder.run(&format!("test t.rk good.rk --on {on}"), 1);
        holds(&said.out, &["FAILED t.rk\n", "ok     good.rk", "1 passed, 1 failed\n"]);
        holds(&said.err, &parts);
    }
}

#[test]
fn what_is_left_out_is_said() {
    let folder = Folder::bare();
    folder.write("t.rk", format!("{DOUBLE}{RIGHT}"));
    let left_out = ["(1 run)", "left out: validation", "left out: runs on Vulkan", "1 passed"];
    holds(&folder.run("test t.rk", 0).out, &left_out);
    holds(&folder.run("test t.rk --validate", 1).err, &["cannot run `spirv-val`"]);

    let folder = Folder::new();
    let size = "kernel k(n: &mut [u32]) { n[local_index()] = subgroup_size(); }";
    let run =
        format!("// run: --subgroup-size 2 n=zeros:64\n// expect: n = {}", ["2"; 64].join(","));
    folder.write("t.rk", format!("{size}\n{run}"));
    holds(&folder.run("test t.rk", 0).out, &["(1 run)", "left out: t.rk:2 on Vulkan"]);
}

#[test]
fn the_examples_and_the_cases_pass_everywhere() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    let levels = [(Some(Folder::new()), ""), (Some(Folder::new()), "-O0")];
    let current = [(Folder::current(), ""), (Folder::current(), "--reconvergence default")];
    for (folder, flags) in levels.into_iter().chain(current) {
        let Some(folder) = folder else { continue };
        let line = format!("test shaders tests/cases --validate --on interpreter,vulkan {flags}");
        let said = super::finish(folder.command(&line).current_dir(root), 0);
        assert!(said.out.contains("ok     shaders/saxpy.rk") && said.out.ends_with(" 0 failed\n"));
    }
}
