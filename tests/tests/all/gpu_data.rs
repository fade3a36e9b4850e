//! What the modules for narrow numbers, views and images ask of a device and of the host, and the faults
//! that the interpreter finds in them. `tests/cases/` has their results.

use reknit::{Compiled, Narrow, Options};
use reknit_host::{BufferKind, Dimension, Header};
use reknit_ir::host::Dispatch;
use serde_json::{Value, json};

use crate::faults::{fails, kernel, passes};

fn compile(source: &str, narrow: Narrow) -> Compiled {
    let mut options = Options::default();
    options.narrow = narrow;
    let compiled =
        reknit::compile("k.rk", source, &options).unwrap_or_else(|error| panic!("{error}"));
    reknit_tests::validate(&compiled.words, "vulkan1.1");
    compiled
}

/// How many of a module's instructions begin with this text.
fn count(compiled: &Compiled, start: &str) -> usize {
    let text = reknit_spirv::disassemble(&compiled.words).unwrap();
    text.lines().filter(|line| line.rsplit("= ").next().unwrap().trim().starts_with(start)).count()
}

#[test]
fn a_module_asks_for_just_the_features_that_it_uses() {
    let stores = "storageBuffer16BitAccess";
    for (source, native, packed) in [
        ("kernel k(x: &[f16], y: &mut [f16]) { y[0] = (x[0] as f32 * 2.0) as f16; }", stores, ""),
        (
            "kernel k(x: &mut [f16]) { x[0] *= x[1]; }",
            "shaderFloat16 storageBuffer16BitAccess",
            "shaderFloat16",
        ),
        ("kernel k(x: &mut [i16]) { x[0] *= x[1]; }", stores, ""),
        ("kernel k(x: &mut [u8]) { x[0] = x[1].rotate_left(3); }", "storageBuffer8BitAccess", ""),
        ("kernel k(x: &mut u32, by: u8) { *x += by as u32; }", "storagePushConstant8", ""),
        (
            "kernel k(#[uniform_buffer] u: &u16, x: &mut u32) { *x = *u as u32; }",
            "uniformAndStorageBuffer16BitAccess",
            "",
        ),
        ("kernel k(x: &mut u32) { *x = (*x as u8 * 3) as u32; }", "", ""),
        (
            "kernel k(x: &mut [u32]) { shared s: [u8; 4]; s[x[1]] = 1; x[0] = s[x[2]] as u32; }",
            "shaderInt8",
            "",
        ),
        ("kernel k(x: &mut [u32]) { x.view::<u8>()[0] = 1; }", "storageBuffer8BitAccess", ""),
        ("kernel k(x: &mut Image2d<Rgba8Unorm>) { x.store(x.size(), vec4(1.0)); }", "", ""),
        (
            "kernel k(x: &mut Image2d<Rg8Uint>) { x.store(vec2(0), vec4(1)); }",
            "shaderStorageImageExtendedFormats",
            "shaderStorageImageExtendedFormats",
        ),
    ] {
        for (narrow, expected) in [(Narrow::Native, native), (Narrow::Packed, packed)] {
            let features: Vec<String> =
                compile(source, narrow).features().iter().map(ToString::to_string).collect();
            assert_eq!(features.join(" "), expected, "{source}, {narrow:?}");
        }
    }
}

#[test]
fn packed_neighbours_share_the_load_of_their_word() {
    let source = "kernel k(x: &[u8], out: &mut u32, i: &u32) {
        let at = 4 * *i;
        for j in 0..4 { *out += x[at + j] as u32; }
    }";
    // One each for `i`, `out` and the word.
    let compiled = compile(source, Narrow::Packed);
    assert_eq!([count(&compiled, "OpLoad"), count(&compiled, "OpLoopMerge")], [3, 0]);
}

#[test]
fn a_word_that_one_lane_writes_whole_takes_no_atomic() {
    for (body, atomics) in [
        ("for j in 0..4 { x[4 * i + j] = j as u8; }", 0),
        ("x.view::<vec4<u8>>()[i] = vec4(1);", 0),
        ("let pairs = x.view::<[f16; 2]>(); pairs[i][1] = 1.0; pairs[i][0] = 2.0;", 0),
        ("for j in 0..3 { x[4 * i + j] = j as u8; }", 2),
        ("x[i] = 1;", 2),
    ] {
        let source = format!("kernel k(x: &mut [u8]) {{ let i = global_id().x; {body} }}");
        assert_eq!(count(&compile(&source, Narrow::Packed), "OpAtomic"), atomics, "{body}");
    }
}

#[test]
fn a_view_is_one_wide_load_and_is_aliased_only_if_it_may_be_written() {
    for (sign, aliased) in [("&", 0), ("&mut ", 2)] {
        let source = format!(
            "kernel k(x: {sign}[f32], out: &mut vec4<f32>) {{ *out = x.view::<vec4<f32>>()[1]; }}"
        );
        let compiled = compile(&source, Narrow::Native);
        assert_eq!(count(&compiled, "OpLoad"), 1);
        assert_eq!(
            reknit_spirv::disassemble(&compiled.words).unwrap().matches("Aliased").count(),
            aliased
        );
    }
}

#[test]
fn races_are_found_by_the_byte() {
    passes(&kernel("data.view::<u8>()[me] = me as u8;"), 1, &[0x03020100, 0x07060504]);
    fails(&kernel("data.view::<u8>()[me / 2] = 1; // here"), 1, "data race on `data[0]`");
    let two_widths = "if me == 0 { data.view::<u8>()[7] = 1; } // there\nif me == 1 { data[2] = data[1]; } // here";
    fails(&kernel(two_widths), 1, "data race on `data[1]`");
}

#[test]
fn a_view_has_its_own_range() {
    fails(
        &kernel("_ = data.view::<u16>()[2048 + me]; // here"),
        1,
        "index 2048 is out of range for `data.view::<u16>()`",
    );
    fails(
        &kernel("_ = data[..7].view::<vec4<u32>>()[1]; // here"),
        1,
        "out of range for a sub-slice, where the length is 1",
    );
    fails(
        &kernel("_ = data[1 + me..].view::<vec2<u32>>(); // here"),
        1,
        "it starts at byte 4, which is no multiple of 8",
    );
}

#[test]
fn a_local_array_needs_an_element() {
    let compiled = compile(
        "override N: u32 = 4; kernel k(x: &mut u32) { let a = [1; N - 1]; *x = a[*x]; }",
        Narrow::Native,
    );
    let mut dispatch = Dispatch {
        groups: [1; 3],
        buffers: vec![vec![0; 4]],
        push: vec![],
        overrides: vec![(0, 1)],
    };
    let error = reknit_tests::device()
        .run(&compiled.words, &compiled.kernels[0], &mut dispatch)
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "the overrides make the length of `a` 0, and it must be at least 1"
    );
}

#[test]
fn a_released_program_may_have_the_new_names() {
    let source = "struct Sampler { u8: u32 } struct Image2d { mat4: Sampler } const R32Float: u32 = 1;
        fn step(view: u32) -> u32 { view + R32Float }
        #[workgroup(1)] kernel k(data: &mut [u32]) { let bitcast = Image2d { mat4: Sampler { u8: 4 } }; data[0] = step(bitcast.mat4.u8); }";
    passes(source, 1, &[5]);
}

mod generated {
    reknit_host::include_kernels!("../../interfaces/gpu_data.rk", narrow = "packed");
}

#[test]
fn generated_rust_describes_headers_and_images() {
    use generated::{Log, everything};
    assert_eq!((size_of::<Log>(), size_of::<<Log as Header>::Item>()), (12, 2));
    let _: everything::types::log = Log { time: 1, count: 2 };
    let _: everything::types::pose = [[0.0f32; 4]; 3];

    let bindings = everything::KERNEL.bindings;
    use BufferKind::*;
    let kinds: Vec<_> = bindings.iter().map(|binding| binding.kind).collect();
    assert_eq!(kinds, [Write, ReadImage, WriteImage, ReadWriteImage, Texture, Sampler, Read]);
    assert!(bindings[0].is_packed && !bindings[6].is_packed);
    let [image, texture] = [2, 4].map(|index| bindings[index].image.unwrap());
    assert_eq!(
        (image.dimension, image.texel, image.vk_format),
        (Dimension::D2Array, "Rgba16Float", 97)
    );
    assert_eq!((texture.dimension, texture.texel), (Dimension::Cube, "f32"));
}

#[test]
fn reflection_describes_them_too() {
    let compiled = compile(include_str!("../../interfaces/gpu_data.rk"), Narrow::Packed);
    let whole: Value = serde_json::from_str(&compiled.to_json()).unwrap();
    let buffers = &whole["kernels"][0]["buffers"];
    let (log, items) = (&buffers[0], &buffers[0]["type"]["fields"][2]);
    assert_eq!([&log["packed"], &log["type"]["size"]], [&json!(true), &Value::Null]);
    assert_eq!(
        [&items["offset"], &items["type"]["stride"], &items["type"]["length"]],
        [&json!(12), &json!(2), &Value::Null]
    );
    let image = json!({
        "name": "written", "set": 0, "binding": 2, "descriptor": "storage_image", "writable": true, "readable": false,
        "type": {"kind": "image", "size": null, "dimension": "2dArray", "format": "Rgba16Float", "vk_format": 97},
    });
    assert_eq!(buffers[2], image);
    assert_eq!(
        buffers[4]["type"],
        json!({"kind": "texture", "size": null, "dimension": "Cube", "scalar": "f32"})
    );
    assert_eq!(
        [&buffers[4]["descriptor"], &buffers[5]["descriptor"]],
        ["sampled_image", "sampler"]
    );
    assert_eq!(
        reknit_spirv::disassemble(&compiled.words).unwrap().matches("NonReadable").count(),
        1
    );
}
