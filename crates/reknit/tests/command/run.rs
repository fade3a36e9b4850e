use crate::{Folder, finish, holds};

const EIGHT: &str = "run double.rk x=iota:8 --groups 2 y=zeros:8";
const DOUBLED: &str = "y = 0, 2, 4, 6, 8, 10, 12, 14\n";

#[test]
fn both_machines_give_the_result_and_say_who_they_are() {
    let folder = Folder::new();
    for (flags, says) in [
        ("", ["running on the Vulkan device", "\ndevice time: "]),
        ("--on vulkan -O0", ["running on the Vulkan device", "\ndevice time: "]),
        ("--on interpreter", ["the interpreter, with subgroups of 32", "\ninterpreter time: "]),
        ("--subgroup-size 2", ["the interpreter, with subgroups of 2", "\ninterpreter time: "]),
    ] {
        let said = folder.run(&format!("{EIGHT} --time {flags}"), 0);
        assert_eq!(said.out, DOUBLED);
        holds(&said.err, &says);
    }
    assert_eq!(
        folder.run("run two.rk --entry second out=0,7 --json", 0).out,
        "{\"out\": [2, 7]}\n"
    );
}

#[test]
fn without_a_device_the_interpreter_runs_unless_vulkan_was_asked_for() {
    let folder = Folder::bare();
    let said = folder.run(EIGHT, 0);
    assert_eq!(said.out, DOUBLED);
    holds(&said.err, &["running on the interpreter", "no Vulkan"]);
    for line in [&format!("{EIGHT} --on vulkan"), "devices", "test double.rk --on vulkan"] {
        holds(&folder.run(line, 1).err, &["error: ", "install the Vulkan loader"]);
    }
}

#[test]
fn a_listed_device_can_be_chosen() {
    let folder = Folder::new();
    let list = folder.run("devices", 0).out;
    let name = list.lines().next().unwrap().strip_prefix("0: ").unwrap();
    holds(&finish(folder.command(EIGHT).env("REKNIT_DEVICE", "0"), 0).err, &[name]);
    let said = finish(folder.command(EIGHT).env("REKNIT_DEVICE", "abacus"), 1);
    holds(&said.err, &["no Vulkan device matches `abacus`", name]);
}

#[test]
fn maximal_reconvergence_is_on_where_it_is_offered() {
    let Some(folder) = Folder::current() else { return };
    for (flags, on) in [("", true), ("--reconvergence default", false)] {
        let said = folder.run(&format!("{EIGHT} {flags}"), 0);
        assert_eq!((&*said.out, said.err.contains("maximal reconvergence")), (DOUBLED, on));
    }
}

#[test]
fn results_go_to_files_all_or_none() {
    let folder = Folder::bare();
    folder.write("x.txt", "1 2 3 4");
    let run = |flags, status| folder.run(&format!("run double.rk x=@x.txt {flags}"), status);
    assert_eq!(run("y=zeros:4 --out y=y.bin --out y=y.npy", 0).out, "");
    assert_eq!(folder.read("y.bin"), [2u32, 4, 6, 8].map(u32::to_le_bytes).concat());
    assert_eq!(run("y=@y.npy --groups 0", 0).out, "y = 2, 4, 6, 8\n");
    assert_eq!(run("y=@y.npy --out y=y.npy --out y=-", 0).out, "2\n4\n6\n8\n");

    holds(&run("y=zeros:4 --out y=x.txt", 1).err, &["`x.txt` is the file of `x`"]);
    holds(&run("y=zeros:4 --out z=z.txt", 1).err, &["no `&mut` buffer `z`"]);
    holds(&run("y=zeros:5 --out y=y.bin --out y=none/y.bin", 1).err, &["cannot write"]);
    assert_eq!((folder.read("y.bin").len(), folder.read("x.txt").len()), (16, 7));
}

#[test]
fn a_fault_or_a_bad_argument_is_status_1() {
    let folder = Folder::bare();
    folder.write("spin.rk", "kernel spin(out: &mut [u32]) {\n    while out[0] == 0 {}\n}\n");
    for (line, parts) in [
        ("double.rk x=1,2 y=zeros:4", &["error: ", "double.rk:4:", "y[i] = 2 * x[i];"][..]),
        ("spin.rk out=0 --step-limit 1000", &["error: ", "1000", "spin.rk:2:"]),
        ("double.rk x=1,2", &["needs `y`"]),
        ("double.rk x=@missing.npy y=0", &["missing.npy"]),
        ("two.rk out=0", &["`--entry`", "`first`, `second`"]),
        ("bad.rk out=0", &["bad.rk:2:14"]),
    ] {
        let said = folder.run(&format!("run {line}"), 1);
        holds(&said.err, parts);
        assert_eq!(said.out, "");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_that_does_not_fit_in_memory_is_refused() {
    let folder = Folder::new();
    // Each store is to another page of the records, which then take 8 times the buffer's 64 MB.
    folder.write("k.rk", "#[workgroup(64)] kernel k(x: &mut [u8]) { x[global_id().x * 256] = 1; }");
    let line =
        "ulimit -v 500000; exec \"$0\" run k.rk --on interpreter --groups 4096 x=zeros:67108864";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", line, env!("CARGO_BIN_EXE_reknit")]).current_dir(&folder.root);
    holds(&finish(&mut shell, 1).err, &["not enough memory for the interpreter"]);
}

#[test]
fn a_device_is_said_to_lose_only_the_authors_own_messages() {
    let folder = Folder::new();
    for (statement, is_said) in
        [("assert(out[0] == 0);", true), ("out[0] = Some(1).unwrap();", false)]
    {
        folder
            .write("k.rk", format!("#[workgroup(1)] kernel k(out: &mut [u32]) {{ {statement} }}"));
        let said = folder.run("run k.rk --on vulkan out=0", 0).err;
        assert_eq!(said.contains("`assert` do nothing here"), is_said, "{said}");
    }
}
