//! Cooperative matrices, in the interpreter and on the current lavapipe, beside plain Rust.

use serde_json::{Value, json};

use crate::{Folder, holds};

const EXAMPLE: &str = include_str!("../../../../examples/tiles/matmul.rk");

/// `a * b + c` for matrices of 8 by 8.
fn product(a: impl Fn(usize, usize) -> i32, b: impl Fn(usize, usize) -> i32, c: i32) -> Vec<i32> {
    (0..64).map(|at| c + (0..8).map(|k| a(at / 8, k) * b(k, at % 8)).sum::<i32>()).collect()
}

fn floats(numbers: impl IntoIterator<Item = i32>) -> Vec<f32> {
    numbers.into_iter().map(|number| number as f32).collect()
}

#[test]
fn the_example_passes_for_every_target_and_subgroup_size() {
    let Some(folder) = Folder::current() else { return };
    folder.write("k.rk", EXAMPLE);
    for flags in ["", "-O0", "-g", "--bounds-checks", "--target-env vulkan1.3"] {
        folder.run(&format!("test k.rk --validate --on interpreter,vulkan {flags}"), 0);
    }
    for size in [1, 4, 64] {
        folder.run(&format!("test k.rk --on interpreter --subgroup-size {size}"), 0);
    }
    holds(&folder.run("devices", 0).out, &["cooperativeMatrix", "8×8×8 of f16 * f16 + f32"]);
    let arguments = "m=16 k=16 n=16 a=iota:256 b=iota:256 c=zeros:256";
    folder.run(&format!("run k.rk -D TILE=16 {arguments} --on interpreter"), 0);
    holds(
        &folder.run(&format!("run k.rk -D TILE=16 {arguments} --on vulkan"), 1).err,
        &["lacks tiles of 16×16×16"],
    );
}

#[test]
fn operations_by_element_work_through_helpers_arrays_and_shared_memory() {
    let Some(folder) = Folder::current() else { return };
    folder.write(
        "k.rk",
        "type Sum = TileC<f32, 8, 8>;
        fn relu(tile: Sum, floor: f32) -> Sum { tile.map(|x| x.max(floor)) }
        #[workgroup(64)]
        kernel k(x: &[f16], out: &mut [f32], count: &mut u32, floor: f32) {
            shared staged: [f16; 128];
            staged[local_index()] = x[local_index()];
            staged[64 + local_index()] = 1.0;
            atomic_add(&mut *count, 1);
            barrier();
            if subgroup_id() == 0 {
                let a = TileA::<f16, 8, 8>::load(&staged[..], 16);
                let b = TileB::<f16, 8, 8>::load_transposed(x, 8);
                let mut sums = [Sum::splat(1.0); 2];
                for i in 0..x.len() / 32 {
                    sums[i % 2] = a.mul_add(b, sums[i % 2]);
                }
                let mut c = sums[0] * 3.0 - sums[1];
                c += TileC::<f16, 8, 8>::load(x, 8).cast::<f32>();
                let chosen = if floor > 0.0 { Some(relu(c, floor)) } else { None };
                chosen.unwrap_or(c).store(out, 8);
            }
            barrier();
            out[local_index()] += 0.5;
        }",
    );
    let a = |row, k| if row < 4 { (16 * row + k) as i32 } else { 1 };
    let sums = product(a, |k, column| (8 * column + k) as i32, 1);
    let expected = floats((0..64).map(|at| (2 * sums[at] + at as i32).max(900)));
    let expected: Vec<f32> = expected.iter().map(|number| number + 0.5).collect();
    folder.gives("k.rk", "x=iota:64 out=zeros:64 count=0 floor=900", expected);
}

#[test]
fn narrow_integers_keep_their_signs() {
    let Some(folder) = Folder::current() else { return };
    folder.write(
        "k.rk",
        "#[workgroup(64)]
        kernel k(x: &[i8], out: &mut [i32]) {
            if subgroup_id() == 0 {
                let a = TileA::<i8, 8, 8>::load(x, 8).map(|x| x - 40);
                let b = TileB::<i8, 8, 8>::splat(-3) + TileB::<i8, 8, 8>::load(x, 8) * 2;
                a.mul_add(b, TileC::<i32, 8, 8>::splat(-7)).store(out, 8);
            }
        }",
    );
    let expected = product(
        |row, k| (8 * row + k) as i32 - 40,
        |k, column| 2 * (8 * k + column) as i32 - 3,
        -7,
    );
    folder.gives("k.rk", "x=iota:64 out=zeros:64", expected);
}

#[test]
fn with_bounds_checks_a_tile_that_does_not_fit_is_zero_or_dropped() {
    let Some(folder) = Folder::current() else { return };
    folder.write(
        "k.rk",
        "#[workgroup(64)]
        kernel k(x: &[f32], out: &mut [f32]) {
            if subgroup_id() == 0 {
                let tile = TileC::<f32, 8, 8>::load(&x[4..], 8) + TileC::<f32, 8, 8>::load(x, 8);
                tile.store(&mut out[..64], 8);
                tile.store(&mut out[64..], 8);
            }
        }",
    );
    folder.gives("k.rk --bounds-checks", "x=iota:64 out=zeros:72", floats((0..64).chain([0; 8])));
}

fn kernel(width: u32, body: &str) -> String {
    format!(
        "type C = TileC<f32, 8, 8>;\n#[workgroup({width})]\nkernel k(_x: &[f32], _h: &[f16], out: &mut [f32]) {{\n{body}\n}}"
    )
}

#[test]
fn the_interpreter_finds_what_a_device_leaves_undefined() {
    let folder = Folder::new();
    let cases = [
        (
            32,
            "C::load(&_x[2..], 8).store(out, 8);",
            "must start at a multiple of 16 bytes, but starts at 8",
        ),
        (
            32,
            "C::load(_x, 9).store(out, 8);",
            "a stride that is a multiple of 16 bytes, but it is 36",
        ),
        (32, "C::load(&_x[..60], 8).store(out, 8);", "it takes 64 elements, and the slice has 60"),
        (32, "C::load(&_x[lane_id() % 2 * 4..], 8).store(out, 8);", "must agree on"),
        (32, "C::splat(lane_id() as f32).store(out, 8);", "must agree on an argument"),
        (32, "C::splat(1.0).store(out, 4);", "its rows overlap"),
        (
            32,
            "C::splat(-1.0).cast::<u32>().cast::<f32>().store(out, 8);",
            "-1.0 is out of the range of `u32`",
        ),
        (32, "C::splat(1.0).store(out, 8); let _c = C::load(out, 8);", "data race on `out[0]`"),
        (32, "shared s: [f32; 64]; C::load(&s, 8).store(out, 8);", "unwritten shared memory"),
        (64, "C::splat(1.0).store(out, 8);", "data race on `out[0]`"),
        (16, "C::splat(1.0).store(out, 8);", "a multiple of the subgroup size, 32, but it is 16"),
    ];
    for (width, body, fault) in cases {
        folder.write("k.rk", kernel(width, body));
        holds(
            &folder.run("run k.rk --on interpreter _x=iota:128 _h=iota:64 out=zeros:64", 1).err,
            &[fault, "k.rk:4:"],
        );
    }
}

#[test]
fn the_compiler_refuses_what_no_device_could_run() {
    let folder = Folder::new();
    let cases = [
        (
            "if lane_id() < 4 { C::splat(1.0).store(out, 8); }",
            "",
            "some lanes of a subgroup may reach",
        ),
        (
            "let mut c = C::splat(1.0); for _ in 0..lane_id() { c = c.map(|x| x + 1.0); } c.store(out, 8);",
            "",
            "`lane_id()`",
        ),
        (
            "let own = [1.0; 64]; C::load(&own, 8).store(out, 8);",
            "",
            "a storage buffer or shared memory",
        ),
        ("shared s: C; s.store(out, 8);", "", "only a local variable can hold a tile"),
        ("if C::splat(1.0) == C::splat(2.0) { out[0] = 1.0; }", "", "there is no `==`"),
        ("const Z: C = C::splat(0.0); Z.store(out, 8);", "", "not a constant"),
        (
            "let a = TileA::<f16, 8, 4>::splat(1.0); a.mul_add(TileB::<f16, 8, 8>::splat(1.0), C::splat(0.0));",
            "",
            "TileB<f16, 8, 8>",
        ),
        ("par for _ in 0..4 { C::splat(1.0).store(out, 8); }", "", "cannot use tiles"),
        (
            "C::splat(1.0).store(out, 8);",
            "--target-env webgpu",
            "WebGPU has no cooperative matrices",
        ),
        (
            "TileC::<f16, 8, 8>::load(_h, 8).cast::<f32>().store(out, 8);",
            "--narrow packed",
            "`--narrow packed`",
        ),
    ];
    for (body, flags, error) in cases {
        folder.write("k.rk", kernel(32, body));
        holds(&folder.run(&format!("check k.rk {flags}"), 1).err, &[error]);
    }
    folder.write("k.rk", "kernel k(_tiles: &[TileC<f32, 8, 8>]) {}");
    holds(
        &folder.run("check k.rk", 1).err,
        &["`TileC<f32, 8, 8>` cannot cross to the host", "k.rk:1:"],
    );
}

#[test]
fn reflection_lists_the_shapes() {
    let folder = Folder::new();
    let body = "let c = TileA::<f16, 16, 8>::load(_h, 8).mul_add(TileB::<f16, 8, 32>::splat(1.0), TileC::<f16, 16, 32>::splat(0.0));
        c.cast::<f32>().store(out, 32);";
    folder.write("k.rk", kernel(32, body));
    folder.run("build k.rk -o k.spv --reflect k.json", 0);
    let reflection: Value = serde_json::from_slice(&folder.read("k.json")).unwrap();
    let expected = json!([
        { "m": 16, "n": 32, "k": null, "a": null, "b": null, "c": "f32" },
        { "m": 16, "n": 32, "k": 8, "a": "f16", "b": "f16", "c": "f16" },
    ]);
    assert_eq!(reflection["cooperative_matrices"], expected);
    holds(&reflection["features"].to_string(), &["vulkanMemoryModel", "cooperativeMatrix"]);
}
