//! Specialization constants.

use crate::{Folder, holds};

const TILES: &str = "
override W: u32 = 2;
override H: i32 = 3;
fn sum(row: &[u32]) -> u32 { let mut s = 0; for i in 0..row.len() { s += row[i]; } s }
#[workgroup(W, H)]
kernel k(out: &mut [u32]) {
    shared tile: [[u32; W + 1]; H];
    let me = local_id();
    tile[me.y][me.x] = local_index();
    if me.x == 0 { tile[me.y][W] = 100; }
    // All lanes agree on an override.
    if W > 0 { barrier(); }
    if local_index() == 0 {
        for y in 0..tile.len() { out[0] += sum(&tile[y]); }
        out[1] = workgroup_size().x * 10 + workgroup_size().y;
    }
}";

#[test]
fn overrides_size_workgroups_and_shared_arrays() {
    let folder = Folder::new();
    folder.write("k.rk", TILES);
    for flags in ["k.rk", "k.rk --target-env vulkan1.3", "k.rk --bounds-checks"] {
        for (set, w, h) in [("", 2, 3), ("W=8 H=5", 8, 5)] {
            let total = (0..w * h).sum::<u32>() + 100 * h;
            folder.gives(flags, &format!("out=0,0 {set}"), [total, w * 10 + h]);
        }
    }
}

#[test]
fn sizes_follow_the_arithmetic_of_the_language() {
    let (a, b, u) = (-7i32, 2i32, 0x8000_0009u32);
    let cases = [
        ("A / B + 9", a / b + 9),
        ("A % B + 9", a % b + 9),
        ("B / Z", b),
        ("B % Z + 1", 1),
        ("i32::MIN / (Z - 1) - i32::MIN + 3", 3),
        ("U % 10 / (Z as u32)", (u % 10) as i32),
        ("B << (A + 40)", b << 1),
        ("-(A >> 1)", -(a >> 1)),
        ("U >> 29", (u >> 29) as i32),
        ("(!A ^ 3) & 15 | 8", (!a ^ 3) & 15 | 8),
        ("max(A, B) * min(U, 5) as i32", 10),
        ("select(1, 6, A < B && ON) + ON as i32", 7),
        ("(U as u64 * 4 >> 32) + 1", 3),
        ("(A as i64 >> 32) + 5", 4),
    ];
    let line = |(i, (size, _)): (usize, &(&str, i32))| {
        format!(
            "shared s{i}: [u32; {size}]; s{i}[0] = s{i}.len(); barrier(); out[{i}] = s{i}[0];\n"
        )
    };
    let body: String = cases.iter().enumerate().map(line).collect();
    let folder = Folder::new();
    folder.write(
        "k.rk",
        format!(
            "override A: i32 = -1; override B: i32 = 1; override Z: i32 = 0;
            override U: u32 = 0x2000_0001; override ON: bool = false;
            #[workgroup(1)] kernel k(out: &mut [u32]) {{ {body} }}"
        ),
    );
    let arguments = format!("out=zeros:{} A={a} B={b} U={u} ON=true", cases.len());
    folder.gives("k.rk", &arguments, cases.map(|case| case.1).to_vec());
}

#[test]
fn every_scalar_can_be_set() {
    let folder = Folder::new();
    folder.write(
        "k.rk",
        "override B: bool = true; override H: f16 = 0.5; override F: f32 = 1.5;
        override D: f64 = 2.5; override L: i64 = -1 << 40; override N: u32 = 2;
        #[workgroup(1)] kernel k(out: &mut [i64]) {
            if B { out[0] = 1; }
            out[1] = (H as f32 * F * 8.0) as i64 + (D * 100.0) as i64;
            out[2] = L;
            for _ in 0..N { out[3] += 7 / N as i64; }
        }",
    );
    folder.gives("k.rk", "out=zeros:4", [1, 256, -1i64 << 40, 6]);
    folder.gives(
        "k.rk",
        "out=zeros:4 B=false H=2 F=-3 D=0.25 L=8589934593 N=5",
        [0, -23, 8_589_934_593i64, 5],
    );
}

#[test]
fn a_par_kernel_takes_any_workgroup() {
    let folder = Folder::new();
    folder.write(
        "k.rk",
        "override W: u32 = 8;
        #[workgroup(W, 2)] kernel k(x: &[u32], out: &mut [u32]) {
            par for row in 0..4 {
                let mut sum = 0;
                par for i in 0..25 reduce(+: sum) { sum += x[row * 25 + i]; }
                out[row] = sum;
            }
        }",
    );
    let sums = [0, 25, 50, 75].map(|first| (first..first + 25).sum::<u32>());
    for w in [3, 32] {
        folder.gives("k.rk", &format!("x=iota:100 out=zeros:4 W={w}"), sums);
    }
}

#[test]
fn bad_values_are_refused_before_a_run() {
    let folder = Folder::new();
    folder.write("k.rk", TILES);
    for on in ["interpreter", "vulkan"] {
        for (set, cause) in [
            ("H=-1", "the workgroup's size -1"),
            ("W=1.5", "`W`: "),
            ("W=1 0=2", "`W` is given twice"),
            ("X=1", "`W`"),
        ] {
            holds(&folder.run(&format!("run k.rk out=0,0 --on {on} {set}"), 1).err, &[cause]);
        }
    }
    let said = folder.run("run k.rk out=0,0 --on vulkan W=1000000", 1).err;
    holds(&said, &["maxComputeWorkGroupSize", "shared memory is 12000012"]);
}

#[test]
fn below_vulkan_1_3_such_a_kernel_is_alone() {
    let folder = Folder::new();
    folder.write("k.rk", format!("{TILES} kernel other() {{}}"));
    holds(&folder.run("build k.rk", 1).err, &["alone", "`--entry k`"]);
    for flags in ["--entry k", "--entry other", "--target-env vulkan1.3"] {
        folder.run(&format!("validate k.rk {flags}"), 0);
    }
}
