//! What the command does with `par` loops.

use super::Folder;

const ROWS: &str = "\
kernel rows(m: &[u32], out: &mut [u32]) {
    par for row in 0..out.len() {
        par for c in 0..3 reduce(+: out[row]) { out[row] += m[row * 3 + c]; }
    }
}
";

#[test]
fn the_levels_are_shown() {
    let folder = Folder::new();
    folder.write("rows.rk", ROWS);
    let tree = "par loops of rows\n    par(gang, worker) for row at rows.rk:2:5\n        par(vector) for c at rows.rk:3:9\n";
    assert!(folder.run("inspect rows.rk --show loops", 0).out.starts_with(tree));
    assert!(folder.run("build rows.rk --remarks", 0).err.contains("runs as `par(vector) for c`"));
    assert_eq!(folder.run("build rows.rk", 0).err, "");
}

#[test]
fn independence_is_checked_with_bounds_checks_too() {
    let folder = Folder::new();
    let kernel = |body: &str| {
        format!(
            "kernel k(a: &mut [u32], sums: &mut [u32], n: u32) {{
                par for i in 0..2u32 reduce(+: sums[n]) {{ {body} }}
            }}"
        )
    };
    for flags in ["", "--bounds-checks"] {
        let run = format!("run k.rk --sequential {flags} a=0,0 sums=5 n=0");
        folder.write("k.rk", kernel("a[i] = i; sums[n] += i;"));
        assert_eq!(folder.run(&run, 0).out, "a = 0, 1\nsums = 6\n");
        folder.write("k.rk", kernel("a[0] = i; sums[n] += i;"));
        crate::holds(&folder.run(&run, 1).err, &["iteration `i` = 1 writes it"]);
        folder.write("k.rk", kernel("a[i] = sums[n * 2]; sums[n] += i;"));
        crate::holds(&folder.run(&run, 1).err, &["the reduction"]);
    }
}

#[test]
fn every_machine_gives_the_result_and_the_interpreter_checks_independence() {
    let folder = Folder::new();
    folder.write("rows.rk", ROWS);
    for how in ["--on vulkan", "--on interpreter", "--sequential"] {
        assert_eq!(
            folder.run(&format!("run rows.rk {how} m=iota:6 out=10,20"), 0).out,
            "out = 13, 32\n"
        );
    }
    // With one lane the compiled kernel has no race.
    folder.write(
        "last.rk",
        "#[workgroup(1)] kernel k(a: &mut [i32]) { par for i in 0..2 { a[0] = i; } }",
    );
    for how in ["--on interpreter --groups 1", "--sequential"] {
        let said = folder.run(&format!("run last.rk {how} a=0"), 1).err;
        assert!(
            said.contains("iteration `i` = 0 writes `a[0]`, and iteration `i` = 1 writes it"),
            "{said}"
        );
    }
}
