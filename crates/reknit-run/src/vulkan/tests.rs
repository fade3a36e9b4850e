//! Runs GLSL that glslang compiles, so that the runner is tested apart from the compiler.

use std::process::Command;

use reknit_ir::host::Scalar;
use reknit_ir::host::{Binding, Buffer, BufferKind, Dispatch, Interface, Layout};

use super::Needs;
use super::{Device, Feature, device, devices};

fn compile(glsl: &str) -> Vec<u32> {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("k.comp"), format!("#version 450\n{glsl}")).unwrap();
    let output = Command::new("glslangValidator")
        .args(["--target-env", "vulkan1.1", "k.comp", "-o", "k.spv"])
        .current_dir(&directory)
        .output()
        .expect("glslangValidator is missing; scripts/test installs it");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    words(&std::fs::read(directory.path().join("k.spv")).unwrap())
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn interface(bindings: &[(u32, u32, BufferKind)], push_size: u32) -> Interface {
    let layout = Layout::array(Layout::Scalar(Scalar::U32), 4, None);
    let buffer = |&(set, index, kind): &_| {
        Buffer::new(format!("b{index}"), Binding::new(set, index, kind), layout.clone())
    };
    let mut interface = Interface::new("main", [2, 1, 1]);
    (interface.buffers, interface.push_size) = (bindings.iter().map(buffer).collect(), push_size);
    interface
}

fn open() -> Device {
    Device::open().unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn on_device_every_kind_of_parameter_arrives() {
    let module = compile(
        "layout(local_size_x = 2) in;
         layout(set = 0, binding = 3) readonly buffer A { uint a[]; };
         layout(set = 2, binding = 0) uniform U { uint scale; };
         layout(set = 2, binding = 1) buffer B { uint b[]; };
         layout(set = 0, binding = 0) buffer Empty { uint empty[]; };
         layout(push_constant) uniform P { uint bias; };
         void main() {
             uint i = gl_GlobalInvocationID.x;
             if (i < a.length()) b[i] += a[i] * scale + bias + 1000 * empty.length();
         }",
    );
    use BufferKind::*;
    let interface = interface(&[(0, 3, Read), (2, 0, Uniform), (2, 1, Write), (0, 0, Write)], 4);
    let mut device = open();
    for staged in [false, true] {
        device.staged = staged;
        // The second round also binds the empty slice without a null descriptor.
        device.adapter.info.features.retain(|&f| !staged || f != Feature::NullDescriptor);
        let run = || {
            let buffers = [&[1, 2, 3][..], &[10], &[100, 200, 300, 400], &[]].map(bytes).into();
            let mut dispatch =
                Dispatch { groups: [2, 1, 1], buffers, push: bytes(&[5]), overrides: Vec::new() };
            let timing = device.run(&module, &interface, &mut dispatch).unwrap();
            assert_eq!(words(&dispatch.buffers[2]), [115, 225, 335, 400]);
            assert_eq!(timing.device.is_some(), device.adapter.timestamp_bits > 0);
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(run)));
    }
}

#[test]
fn on_device_a_kernel_needs_no_parameters() {
    let mut dispatch = Dispatch {
        groups: [0, 1, 1],
        buffers: Vec::new(),
        push: Vec::new(),
        overrides: Vec::new(),
    };
    let result = open().run(&compile("void main() {}"), &interface(&[], 0), &mut dispatch);
    assert_eq!(result.err(), None);
}

#[test]
fn on_device_optional_features_are_enabled() {
    let module = compile(
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
         #extension GL_EXT_shader_subgroup_extended_types_float16 : require
         #extension GL_KHR_shader_subgroup_arithmetic : require
         layout(local_size_x = 2) in;
         layout(binding = 0) buffer B { uint64_t wide; float16_t narrow; };
         void main() {
             float16_t sum = subgroupAdd(1.5hf);
             if (gl_LocalInvocationIndex == 0) { wide = wide << 32; narrow = sum; }
         }",
    );
    let buffers = vec![bytes(&[7, 0, 0])];
    let mut dispatch =
        Dispatch { groups: [1; 3], buffers, push: Vec::new(), overrides: Vec::new() };
    open().run(&module, &interface(&[(0, 0, BufferKind::Write)], 0), &mut dispatch).unwrap();
    assert_eq!(words(&dispatch.buffers[0]), [0, 7, Scalar::F16.round(3.0) as u32]);
}

#[test]
fn the_validation_layer_has_no_complaint() {
    let output = Command::new(std::env::current_exe().unwrap())
        .arg("vulkan::tests::on_device")
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT")
        .env("VK_LOADER_DEBUG", "layer")
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let loaded = |line: &str| line.contains("Insert") && line.contains("KHRONOS_validation");
    assert!(log.lines().any(loaded), "the layer is missing; scripts/test installs it\n{log}");
    // A layer older than VK_KHR_shader_maximal_reconvergence does not know its structure.
    let complaint = |line: &str| line.contains("Validation Error") && !line.contains("1000434000");
    assert!(log.contains("ok. 3 passed") && !log.lines().any(complaint), "{log}");
}

#[test]
fn what_the_device_lacks_is_named() {
    let module = compile(
        "shared double tile[1 << 20];
         void main() { tile[gl_LocalInvocationIndex] = 1.0; }",
    );
    let mut device = open();
    device.adapter.info.features.clear();
    let mut interface = interface(&[(u32::MAX, u32::MAX, BufferKind::Write)], 1 << 16);
    interface.workgroup = [1 << 16, 1, 1];
    let buffers = vec![Vec::new()];
    let mut dispatch = Dispatch {
        groups: [1, u32::MAX, 1],
        buffers,
        push: vec![0; 1 << 16],
        overrides: Vec::new(),
    };
    let message = device.run(&module, &interface, &mut dispatch).unwrap_err().to_string();
    for part in [
        "lacks the feature shaderFloat64",
        "size in x is 65536, but maxComputeWorkGroupSize",
        "workgroups in y is 4294967295",
        "maxComputeWorkGroupInvocations",
        "shared memory is 8388608",
        "maxPushConstantsSize",
        "maxBoundDescriptorSets",
        "the runner's limit",
    ] {
        assert!(message.contains(part), "{part}: {message}");
    }
}

#[test]
fn needs_follow_the_instructions() {
    let module = compile(
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
         #extension GL_EXT_shader_atomic_int64 : require
         #extension GL_EXT_shader_subgroup_extended_types_int64 : require
         #extension GL_KHR_shader_subgroup_arithmetic : require
         shared uint64_t used[3];
         shared uint unused[100];
         void add() { atomicAdd(used[1], subgroupAdd(uint64_t(1))); }
         void main() { add(); }",
    );
    let needs = Needs::of(&module, "main").unwrap();
    use Feature::*;
    let features =
        [Int64, SharedInt64Atomics, SubgroupBasic, SubgroupArithmetic, SubgroupExtendedTypes];
    assert_eq!((needs.features, needs.shared_bytes), (features.into(), 24));
    let refusal = |words, entry| Needs::of(words, entry).err().unwrap().message;
    assert_eq!(refusal(&module, "other"), "the module has no kernel named `other`");
    assert_eq!(refusal(&module[..6], "main"), "the module is not SPIR-V");
}

#[test]
fn a_device_is_chosen_by_number_or_name() {
    let names = ["NVIDIA GeForce RTX 4090".to_owned(), "llvmpipe (LLVM 15.0.6)".to_owned()];
    let chosen = ["", "1", "5", "4090", "nvidia", "lavapipe"].map(|w| device::choose(&names, w));
    assert_eq!(chosen, [Some(0), Some(1), None, Some(0), Some(0), Some(1)]);

    let message = Device::open_matching("no such thing").err().unwrap().to_string();
    assert!(message.contains(&devices().unwrap()[0].name), "{message}");
}
