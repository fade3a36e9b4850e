//! Sub-slices, and `--bounds-checks`.

use crate::{Folder, holds};

const HELPERS: &str = "
fn digits(s: &[u32]) -> u32 { let mut n = 0; for i in 0..s.len() { n = n * 10 + s[i]; } n }
fn inner(s: &[u32]) -> u32 { digits(&s[1..s.len() - 1]) }
fn fill(s: &mut [u32], with: u32) { for i in 0..s.len() { s[i] = with; } }
fn set(p: &mut u32) { *p = 9; }
const TABLE: [u32; 4] = [5, 6, 7, 8];
";

fn kernel(body: &str) -> Folder {
    let (folder, head) =
        (Folder::new(), "#[workgroup(1)] kernel k(x: &[u32], out: &mut [u32], n: i32) {");
    folder.write("k.rk", format!("{head}\n{body} }}{HELPERS}"));
    folder
}

#[test]
fn sub_slices_of_buffers_shared_memory_and_locals() {
    let folder = kernel(
        "out[0] = digits(&x[1..4]); out[1] = digits(&x[n..=4]); out[2] = digits(&x[..n]);
        out[3] = digits(&x[..=n]); out[4] = digits(&x[4..]); out[5] = digits(&x[..]);
        out[6] = inner(&x[1..][n - 1..]); out[7] = x[n..][1] + 10 * x[n..n].len() + digits(&x[6..]);
        let mut local = [1; 5];
        fill(&mut local[1..=n], 4); set(&mut local[n..][2]);
        out[8] = digits(&local);
        shared rows: [[u32; 3]; 2];
        fill(&mut rows[1], 2); fill(&mut rows[1][n..], 3);
        out[9] = digits(&rows[n - 1][1..]) + 100 * digits(&TABLE[n..]);
        fill(&mut out[10..][..n], 7); atomic_add(&mut out[11..][1], 5);
        fill(&mut [1, 2, 3][n..], 0);",
    );
    for flags in ["k.rk", "k.rk -g", "k.rk --bounds-checks"] {
        let out = [234, 345, 12, 123, 56, 123456, 45, 4, 14419, 7823, 7, 7, 5];
        folder.gives(flags, "x=1,2,3,4,5,6 out=zeros:13 n=2", out);
    }
}

#[test]
fn the_interpreter_reports_what_leaves_a_sub_slice() {
    for (value, fault) in [
        ("x[1..3][n]", "index 2 is out of range for a sub-slice, where the length is 2"),
        ("x[3..][-n]", "index -2 is out of range for a sub-slice"),
        ("x[..=n + 4].len()", "the sub-slice 0..=6 is out of range, where the length is 6"),
        ("x[..n + 1][n..4].len()", "the sub-slice 2..4 is out of range, where the length is 3"),
        ("{ for _ in (0..4).step_by(n - 2) {} 0 }", "a step must be positive, but this one is 0"),
        ("x[n..1].len()", "the sub-slice 2..1 is out of range"),
        ("x[..=1 - n].len()", "the sub-slice 0..=-1 is out of range"),
    ] {
        let folder = kernel(&format!("out[0] = {value};"));
        let said = folder.run("run k.rk x=iota:6 out=0 n=2 --on interpreter", 1).err;
        holds(&said, &[fault, "lane 0", "k.rk:2:"]);
    }
}

#[test]
fn reads_out_of_range_give_zero_and_writes_are_dropped() {
    let folder = kernel(
        "out[0] = x[n + 4] + x[-n] + x[100] + x[1];
        let mut pair = [[1, 2], [3, 4]];
        pair[0][n] = 7; pair[n][0] = 7; set(&mut pair[0][n]);
        out[1] = pair[0][n] + digits(&pair[1]) + digits(&pair[n]);
        shared tile: [[u32; 2]; 2];
        fill(&mut tile[1], 6); tile[0][n] = 7;
        out[2] = atomic_add(&mut tile[0][n], 1) + tile[1][0] + TABLE[2 * n];
        let mut v = vec2(3, 4);
        v[n] = 7;
        out[3] = v[n] + v.x * v.y;
        out[4] = x[1..3][n] + digits(&x[4..9]) + x[5..n].len() + digits(&x[..n + 1][n..=9]);
        out[5..6][n - 1] = 7; set(&mut out[5..6][n - 1]); out[n + 5] = 7;
        shared floats: [f32; 2];
        out[5] = atomic_add(&mut floats[n], 1.0) as u32;",
    );
    folder.gives(
        "k.rk --bounds-checks",
        "x=1,2,3,4,5,6 out=1,1,1,1,1,1,1 n=2",
        [2, 34, 6, 12, 59, 0, 1],
    );
}

#[test]
fn checks_change_no_result_of_the_example_kernels() {
    let shaders = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shaders");
    let names = ["peel", "bitonic_sort", "reduce_subgroup", "par_softmax", "par_dot_product"];
    let mut command =
        Folder::new().command("test --validate --on interpreter,vulkan --bounds-checks -g");
    crate::finish(command.current_dir(shaders).args(names.map(|name| format!("{name}.rk"))), 0);
}

#[test]
fn a_reduction_knows_that_sub_slices_may_overlap() {
    let sum = |added| {
        format!(
            "let mut a = [1; 3];
        par for i in 0..x.len() reduce(+: a[1..][0]) {{ a[1..][0] += {added}; }}
        out[0] = digits(&a);"
        )
    };
    kernel(&sum("x[i]")).gives("k.rk -g", "x=1,2,3 out=0 n=0", [171]);
    for same in ["a[..][1]", "a[1]"] {
        holds(&kernel(&sum(same)).run("check k.rk", 1).err, &["a reduction's place"]);
    }
}
