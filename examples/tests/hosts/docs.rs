//! The host code in the docs. Each block there is a piece of an example, or of a test here.

use std::fs;
use std::path::Path;

use reknit_wgpu::{Gpu, wgpu};

use crate::DEVICE;

fn read(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

#[test]
fn each_block_is_code_that_runs() {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let files = "build.rs ash/bodies.rs cmake/CMakeLists.txt wgpu/particles.rk wgpu/particles.rs \
        wgpu/saxpy.rs tests/hosts/algorithms.rs tests/hosts/calls.rs tests/hosts/docs.rs tests/hosts/generated.rs";
    let code = squeeze(&files.split(' ').map(read).collect::<String>());
    let docs = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs")).unwrap();
    let docs = docs.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
    let readmes = [
        "README.md",
        "crates/reknit/README.md",
        "crates/reknit-host/README.md",
        "crates/reknit-wgpu/README.md",
    ];
    let mut count = 0;
    for page in docs.filter(|name| name.ends_with(".md")).chain(readmes.map(String::from)) {
        let text = read(&format!("../{page}"));
        for (tag, block) in text.split("```").skip(1).step_by(2).flat_map(|b| b.split_once('\n')) {
            // Other kernels than the tutorial's are compiled as they stand.
            let stands_alone = tag == "rust rk" && page != "docs/tutorial.md";
            if tag == "cmake" || tag.starts_with("rust") && !stands_alone {
                assert!(code.contains(&squeeze(block)), "{page}:\n{block}");
                count += 1;
            }
        }
    }
    assert!(count >= 12, "{count}");
}

#[test]
fn the_library() -> Result<(), Box<dyn std::error::Error>> {
    let mut options = reknit::Options::default();
    options.defines.push(("LANES".into(), "32".into()));
    let (name, mut load) = ("wgpu/radix_sort.rk", |name: &str| std::fs::read(name));
    let compiled = reknit::compile_with(name, load(name)?, &options, &mut load)?;
    assert_eq!(compiled.kernels[0].workgroup, [32, 1, 1]);
    Ok(())
}

mod kernels {
    // kernel saxpy(x: &[f32], y: &mut [f32], a: f32) { … }
    reknit_host::include_kernels!("saxpy.rk");
}
use kernels::saxpy;

#[test]
fn the_readme_of_reknit_host() {
    assert_eq!((saxpy::KERNEL.name, saxpy::KERNEL.workgroup), ("saxpy", [64, 1, 1]));
    let [_, (y, _)] = saxpy::Buffers { x: "a buffer", y: "another" }.bindings();
    assert_eq!((y.set, y.index), (0, 1));
    assert_eq!(reknit_host::bytemuck::bytes_of(&saxpy::Values { a: 2.0 }), 2f32.to_ne_bytes());
}

#[test]
fn the_readme_shows_what_the_interpreter_says() {
    reknit_wgpu::include_kernels!("../../wgpu/saxpy.rk");

    fn saxpy_stays_in_range() -> reknit_wgpu::Result<()> {
        let gpu = Gpu::interpreter();
        let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.upload(&[10.0, 20.0, 30.0])?);
        gpu.run(saxpy(&x, &mut y, 2.0).lanes(3))
    }

    let said = format!("{:?}", saxpy_stays_in_range().unwrap_err());
    let said = said.replace("examples/tests/hosts/../../wgpu/", "src/");
    assert!(read("../README.md").contains(&said), "{said}");
}

#[test]
#[rustfmt::skip]
fn ten_lines_of_wgpu() {
    let ((device, queue), n) = (DEVICE.as_wgpu().unwrap(), 3u32);
    let buffers = [[1f32, 2.0, 3.0], [10.0, 20.0, 30.0]].map(|numbers| DEVICE.upload(&numbers).unwrap());
    let [x, y] = buffers.each_ref().map(|buffer| buffer.as_wgpu().unwrap());
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());

    reknit_host::include_kernels!("saxpy.rk");
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::SpirV(WORDS.into()) });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor { label: None, layout: None, module,
        entry_point: Some(saxpy::KERNEL.name), compilation_options: Default::default(), cache: None });
    let entries = &saxpy::Buffers { x, y }.bindings().map(|(at, b)| wgpu::BindGroupEntry { binding: at.index, resource: b.as_entire_binding() });
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &pipeline.get_bind_group_layout(0), entries });
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.set_immediates(0, reknit_host::bytemuck::bytes_of(&saxpy::Values { a: 2.0 }));
    pass.dispatch_workgroups(n.div_ceil(saxpy::KERNEL.workgroup[0]), 1, 1);

    drop(pass);
    queue.submit([encoder.finish()]);
    assert_eq!(DEVICE.read(&buffers[1]).unwrap(), [12.0, 24.0, 36.0]);
}

/// naga refuses this module, whose workgroup an override sizes.
#[test]
#[allow(unsafe_code)]
fn a_module_passes_by_naga() {
    reknit_host::include_kernels!("../../ash/bodies.rk");
    let (device, queue) =
        &crate::open_device(wgpu::Features::PASSTHROUGH_SHADERS | wgpu::Features::IMMEDIATES);
    let kernel = advance::KERNEL;

    let [x, y, z] = kernel.workgroup;
    let entry =
        wgpu::PassthroughShaderEntryPoint { name: kernel.name.into(), workgroup_size: (x, y, z) };
    // SAFETY: wgpu checks neither the module nor its accesses, so the kernel must stay in bounds.
    let module = unsafe {
        device.create_shader_module_passthrough(wgpu::ShaderModuleDescriptorPassthrough {
            entry_points: vec![entry].into(),
            spirv: Some(kernel.words.into()),
            ..Default::default()
        })
    };

    let gpu = Gpu::from_wgpu(device, queue);
    let body = Body { mass: 2.0, velocity: [1.0, 2.0, 2.0], ..Default::default() };
    let (bodies, energy) = (gpu.upload(&[body]).unwrap(), gpu.upload(&[0f32]).unwrap());
    let bound = advance::Buffers { bodies: bodies.as_wgpu(), energy: energy.as_wgpu() }.bindings();
    let ty = wgpu::BufferBindingType::Storage { read_only: false };
    let entries = &bound.map(|(at, _)| wgpu::BindGroupLayoutEntry {
        binding: at.index,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    });
    let layout =
        &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(layout)],
            immediate_size: kernel.push_size,
        })),
        module: &module,
        entry_point: Some(kernel.name),
        compilation_options: Default::default(),
        cache: None,
    });
    let entries = &bound.map(|(at, buffer)| wgpu::BindGroupEntry {
        binding: at.index,
        resource: buffer.unwrap().as_entire_binding(),
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(
        0,
        &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
        &[],
    );
    pass.set_immediates(0, reknit_host::bytemuck::bytes_of(&advance::Values { dt: 1.0 }));
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    queue.submit([encoder.finish()]);
    assert_eq!(gpu.read(&energy).unwrap(), [9.0]);
}
