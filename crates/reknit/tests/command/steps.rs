//! Several dispatches in a row, and races that a kernel declares.

use crate::{Folder, holds};

const PASSES: &str = "
kernel square(x: &[u32], squares: &mut [u32]) { par for i in 0..x.len() { squares[i] = x[i] * x[i]; } }
#[workgroup(1)] kernel add_up(squares: &[u32], out: &mut u32, start: u32) {
    *out += start;
    for each in squares { *out += *each; }
}
";

#[test]
fn run_goes_on_with_the_earlier_buffers() {
    let folder = Folder::new();
    folder.write("k.rk", PASSES);
    for on in ["interpreter", "vulkan"] {
        let mut command =
            folder.command(&format!("run k.rk --on {on} --entry square x=1,2,3 squares=zeros:3"));
        command.args([
            "--then",
            "--entry square x=squares",
            "--then",
            "--entry add_up out=0 start=100",
        ]);
        assert_eq!(crate::finish(&mut command, 0).out, "squares = 1, 16, 81\nout = 198\n");
    }
}

#[test]
fn comments_go_on_with_the_earlier_buffers_and_nothing_else() {
    let folder = Folder::new();
    let first = "// run: --entry square x=1,2,3 squares=zeros:3\n// then: we add them up\n";
    let test = |rest: &str, status| {
        folder.write("k.rk", format!("{PASSES}{first}{rest}"));
        folder.run("test k.rk", status).err
    };
    let second = "// then: --entry add_up out=0 start=100\n";
    test(
        &format!(
            "// expect: squares = 1, 4, 9\n{second}// expect: out = 114\n// expect: squares = 1, 4, 9"
        ),
        0,
    );
    holds(&test(&format!("{second}// expect: out = 14"), 1), &["is 114, expected 14", "k.rk:10:1"]);
    holds(
        &test(&format!("{second}// then: --entry add_up\n// expect: out = 0"), 1),
        &["`start`", "k.rk:10:1"],
    );
    holds(
        &test(&format!("{second}// then: start=1\n// expect: out = 0"), 1),
        &["several kernels", "k.rk:10:1"],
    );
    holds(
        &test("// then: --entry add_up out=x start=0\n// expect: out = 0", 1),
        &["earlier `x` does not fit `out`"],
    );
}

#[test]
fn a_declared_race_must_write_one_value() {
    let folder = Folder::new();
    let run = |attribute: &str, body: &str, status| {
        let head = format!("#[workgroup(8)] kernel k(x: &[u32], {attribute} found: &mut u32)");
        folder.write("k.rk", format!("{head} {{ let me = local_index(); {body} }}"));
        folder.run("run k.rk --on interpreter --groups 2 x=0,1,0,1,1,0,0,0 found=0", status)
    };
    let (declared, flag) = ("#[same_value_races]", "if x[me] > 0 { *found = 1; }");
    assert_eq!(run(declared, flag, 0).out, "found = 1\n");
    holds(&run("", flag, 1).err, &["race"]);
    holds(&run(declared, "if x[me] > 0 { *found = me; }", 1).err, &["race"]);
    holds(&run(declared, "if x[me] > *found { *found = 1; }", 1).err, &["race"]);
    let in_shared_memory = "#[same_value_races] shared any: u32; any = 0; barrier();
        if x[me] > 0 { any = 7; } barrier();
        if global_id().x == 0 { *found = any; }";
    assert_eq!(run("", in_shared_memory, 0).out, "found = 7\n");

    let in_a_loop = "par for i in 0..x.len() { if x[i] > 0 { *out = 1; } }";
    folder
        .write("k.rk", format!("kernel k(x: &[u32], {declared} out: &mut u32) {{ {in_a_loop} }}"));
    folder.gives("k.rk", "x=0,1,0,1,1 out=0", [1]);
}
