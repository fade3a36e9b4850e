//! `reknit stats`. These tests need RADV and glslang.

use std::process::Command;

use serde_json::Value;

use crate::{Folder, finish, holds};

const KERNELS: &str = "\
#[workgroup(64)]
kernel small(out: &mut [f32]) { out[local_index()] = 1.0; }

#[workgroup(64)]
kernel large(scale: f32, image: &mut Image2d<R32Float>, x: &[f32]) {
    shared tile: [f32; 256];
    tile[local_index()] = x[local_index()].sin() * scale;
    barrier();
    image.store(global_id().xy, vec4(tile[63 - local_index()]));
}
";

const GLSL: &str = "\
#version 450
layout(local_size_x = 32) in;
layout(set = 1, binding = 3) uniform sampler2D pictures[2];
layout(binding = 0) uniform Settings { vec2 at; };
layout(binding = 1) buffer Out { vec4 colours[]; };
shared vec4 tile[32];
void main() {
    tile[gl_LocalInvocationIndex] = textureLod(pictures[1], at * gl_LocalInvocationIndex, 0);
    barrier();
    colours[gl_LocalInvocationIndex] = tile[31 - gl_LocalInvocationIndex];
}
";

fn kernels(folder: &Folder, arguments: &str) -> Vec<Value> {
    let answer: Value =
        folder.run(&format!("stats {arguments} --gpu navi21 --json"), 0).out.parse().unwrap();
    answer["kernels"].as_array().unwrap().clone()
}

#[test]
fn each_kernel_has_figures_from_source_and_from_its_module() {
    let folder = Folder::new();
    folder.write("k.rk", KERNELS);
    let found = kernels(&folder, "k.rk");
    let [small, large] = &found[..] else { panic!("{found:?}") };
    assert_eq!([&small["name"], &large["name"]], ["small", "large"]);
    assert_eq!([&small["shared_bytes"], &large["shared_bytes"]], [0, 1024]);
    assert!(small["instructions"].as_u64().unwrap() < large["instructions"].as_u64().unwrap());
    assert_eq!(small["vector_registers"], small["driver"]["VGPRs"].as_u64().unwrap());

    folder.run("build k.rk -o k.spv", 0);
    assert_eq!(kernels(&folder, "k.spv"), found);
    assert_eq!(kernels(&folder, "k.spv --entry large"), found[1..]);
    holds(
        &folder.run("stats k.rk --gpu NAVI21", 0).out,
        &["small, on ", "instructions", "occupancy", "large, on "],
    );
}

#[test]
fn another_compilers_module_has_figures() {
    let folder = Folder::new();
    folder.write("k.comp", GLSL);
    finish(
        Command::new("glslangValidator")
            .args(["-V", "k.comp", "-o", "k.spv"])
            .current_dir(&folder.root),
        0,
    );
    let found = kernels(&folder, "k.spv");
    // The same, as if it came from a language that spirv-val does not know.
    let mut bytes = folder.read("k.spv");
    let source = bytes.chunks(4).position(|word| word == [3, 0, 3, 0]).unwrap();
    bytes[4 * source + 4] = 200;
    folder.write("new.spv", bytes);
    assert_eq!(kernels(&folder, "new.spv"), found);
    assert_eq!((&found[0]["name"], &found[0]["shared_bytes"]), (&"main".into(), &512.into()));
}

#[test]
fn what_cannot_be_told_is_an_error_that_says_why() {
    let mut folder = Folder::new();
    holds(
        &folder.run("stats double.rk --gpu navi999", 1).err,
        &["no driver here compiles for `navi999`"],
    );
    holds(&folder.run("stats bad.rk --gpu navi21", 1).err, &["nowhere"]);
    folder.run("build double.rk -o k.spv", 0);
    holds(
        &folder.run("stats k.spv --gpu navi21 --entry other", 1).err,
        &["no compute entry point `other`"],
    );
    folder.write("cut.spv", &folder.read("k.spv")[..100]);
    holds(&folder.run("stats cut.spv --gpu navi21", 1).err, &["cut.spv"]);
    folder.environment.push(("REKNIT_DEVICE", "lavapipe".into()));
    holds(&folder.run("stats double.rk", 1).err, &["does not tell", "--gpu navi21"]);
}
