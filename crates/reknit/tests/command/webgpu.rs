//! `--target-env webgpu` and `--wgsl`.

use serde_json::{Value, json};

use crate::{Folder, holds};

#[test]
fn reflection_says_where_the_values_are_and_what_a_kernel_is_called() {
    let folder = Folder::new();
    folder.write(
        "k.rk",
        "kernel scale(#[binding(0, 0)] x: &mut f32, #[binding(0, 2)] y: &f32, a: f32, b: [f32; 2]) { *x = *y * a + b[1]; }
        kernel switch(x: &mut u32) { *x = 1; }",
    );
    folder.run("build k.rk --wgsl k.wgsl --reflect k.json -o k.spv --validate", 0);
    let reflection: Value = serde_json::from_slice(&folder.read("k.json")).unwrap();
    let [scale, switch] = [0, 1].map(|index| &reflection["kernels"][index]);
    assert_eq!(
        (&reflection["target_env"], &scale["push_constants"]["size"]),
        (&json!("webgpu"), &json!(0))
    );
    let values = &scale["value_buffer"];
    assert_eq!(
        [&values["set"], &values["binding"], &values["type"]["fields"][1]["offset"]],
        [0, 1, 16]
    );
    assert!(
        scale["wgsl_name"] == "scale"
            && switch["wgsl_name"] != "switch"
            && switch["value_buffer"].is_null()
    );
    let renamed = format!("fn {}(", switch["wgsl_name"].as_str().unwrap());
    holds(
        &String::from_utf8(folder.read("k.wgsl")).unwrap(),
        &["@binding(1)", "fn scale(", &renamed],
    );
    holds(&folder.run("build k.rk --wgsl k.wgsl --target-env vulkan1.2", 2).err, &["--wgsl"]);
}

#[test]
fn both_runners_take_the_values_from_their_buffer() {
    let folder = Folder::new();
    folder.write(
        "k.rk",
        "#[workgroup(1)] kernel k(out: &mut u32, a: u8, b: [u32; 2]) { *out = a as u32 + b[1]; }",
    );
    folder.gives("k.rk --target-env webgpu", "out=0 a=200 b=1,30", [230]);
}

#[test]
fn what_webgpu_lacks_is_an_error_at_its_line_with_the_way_round() {
    let folder = Folder::new();
    for (source, parts) in [
        (
            "kernel k(x: &mut u32) {\n*x = (*x as u64 * 3 >> 32) as u32; }",
            ["64-bit", "k.rk:2:", "mul_high"],
        ),
        (
            "override N: u32 = 2;\n#[workgroup(N)] kernel k() {}",
            ["size a workgroup", "k.rk:2:", "-D"],
        ),
        (
            "override N: u32 = 2; kernel k() {\nshared s: [u32; N]; s[0] = 1; }",
            ["size an array", "k.rk:2:", "-D"],
        ),
        ("kernel k(x: &mut u32) {\nif *x > 0 { barrier(); } }", ["barrier", "k.rk:2:", "help"]),
        ("kernel k() {\nfence(); }", ["`fence`", "k.rk:2:", "second dispatch"]),
        (
            "kernel k(x: &mut u32) {\n*x = subgroup_inclusive_max(*x); }",
            ["has no", "k.rk:2:", "std::subgroup"],
        ),
        (
            "kernel k(\nx: &mut Image2d<R8Unorm>) { x.store(vec2(0), vec4(0.0)); }",
            ["R8Unorm", "k.rk:2:", "Rgba8Unorm"],
        ),
    ] {
        folder.write("k.rk", source);
        folder.run("check k.rk", 0);
        holds(&folder.run("build k.rk --wgsl k.wgsl", 1).err, &parts);
        assert!(!folder.path("k.wgsl").exists());
    }
}

#[test]
fn a_kernel_over_a_default_limit_gets_a_warning_that_names_it() {
    let folder = Folder::new();
    let buffers = |count| (0..count).map(|n| format!("_b{n}: &u32,")).collect::<String>();
    let with_shared =
        |len| format!("kernel k(x: &mut u32) {{ shared s: [u32; {len}]; s[*x] = 1; *x = s[0]; }}");
    for (within, over, limit) in [
        (
            "#[workgroup(16, 16)] kernel k() {}".into(),
            "#[workgroup(16, 17)] kernel k() {}".into(),
            "maxComputeInvocationsPerWorkgroup",
        ),
        (with_shared(4096), with_shared(4097), "maxComputeWorkgroupStorageSize"),
        (
            format!("kernel k({}) {{}}", buffers(8)),
            format!("kernel k({}) {{}}", buffers(9)),
            "maxStorageBuffersPerShaderStage",
        ),
    ] {
        folder.write("k.rk", within);
        assert_eq!(folder.run("check k.rk --target-env webgpu", 0).err, "");
        folder.write("k.rk", over);
        holds(&folder.run("check k.rk --target-env webgpu", 0).err, &["warning", limit]);
    }
}
